/* SQL numbers, times, arrays and vectors as doubles.  Nothing here depends on a setting. */
#ifndef LSH_NUMBER_H
#define LSH_NUMBER_H

#include "sample/space.h"

typedef enum LshContainer
{
	LSH_SCALAR,
	LSH_SQL_ARRAY,
	LSH_VECTOR,
	LSH_HALFVEC,
	LSH_SPARSEVEC, /* of kind LSH_ARRAY, though a long one is fitted as LSH_SPARSE */
	LSH_JSONB,	   /* this and the next are of kind LSH_SPARSE, and only pg/sparse.h reads them */
	LSH_TSVECTOR
} LshContainer;

typedef struct LshNumberType
{
	LshContainer container;
	Oid element; /* with domains looked through */
	LshFeatureKind kind;
} LshNumberType;

/* The entries of a sparsevec where they lie, which may not be aligned.  Indexes count from 0. */
typedef struct LshSparsevec
{
	int32 dims;
	int32 count;
	const char *entries; /* all the indexes, then all the values */
} LshSparsevec;

/* "stored" may have a short header, but is not compressed or external. */
extern LshSparsevec lsh_sparsevec(const struct varlena *stored);

static inline int32
lsh_sparsevec_index(const LshSparsevec *vector, int at)
{
	int32 index;

	memcpy(&index, vector->entries + sizeof(int32) * at, sizeof(index));
	return index;
}

static inline float
lsh_sparsevec_value(const LshSparsevec *vector, int at)
{
	float value;

	memcpy(&value, vector->entries + sizeof(int32) * (vector->count + at), sizeof(value));
	return value;
}

/* Whether a value of this type lists only the terms that it has. */
static inline bool
lsh_is_sparse_type(const LshNumberType *type)
{
	return type->container == LSH_SPARSEVEC || type->kind == LSH_SPARSE;
}

/* False if values of this type are not numbers. */
extern bool lsh_number_type(Oid type, LshNumberType *result);

/* A scalar of a type that is not a domain.  An infinite time is infinite. */
extern double lsh_read_number(Oid type, Datum value);

/* Returns the number of elements, and reads them if there are just "expected".  NULL is NaN. */
extern int lsh_read_numbers(const LshNumberType *type, Datum value, int expected, double *numbers);

#endif
