/* SQL numbers, times, arrays and vectors as doubles.  Nothing here depends on a setting. */
#ifndef LSH_NUMBER_H
#define LSH_NUMBER_H

#include "sample/space.h"

typedef enum LshContainer
{
	LSH_SCALAR,
	LSH_SQL_ARRAY,
	LSH_VECTOR,
	LSH_HALFVEC
} LshContainer;

typedef struct LshNumberType
{
	LshContainer container;
	Oid element; /* with domains looked through */
	LshFeatureKind kind;
} LshNumberType;

/* False if values of this type are not numbers. */
extern bool lsh_number_type(Oid type, LshNumberType *result);

/* A scalar of a type that is not a domain.  An infinite time is infinite. */
extern double lsh_read_number(Oid type, Datum value);

/* Returns the number of elements, and reads them if there are just "expected".  NULL is NaN. */
extern int lsh_read_numbers(const LshNumberType *type, Datum value, int expected, double *numbers);

#endif
