/* Reading SQL values as raw points. */
#ifndef LSH_READER_H
#define LSH_READER_H

#include "fmgr.h"

#include "pg/number.h"
#include "sample/batch.h"

/* What a column of this type is read as, looking through domains.  False if it cannot be. */
extern bool lsh_type_kind(Oid type, LshFeatureKind *kind);

/*
 * The feature that a column of this type gives, with length 1.  It is a category if "categorical".
 * A type that cannot be read is an error.  "name" may be NULL.
 */
extern LshFeature lsh_feature_of(char *name, Oid type, bool categorical);

/*
 * Set the length of an array or sparse feature.  That of an array comes from "value", which is then
 * not NULL; an empty one is an error.  A sparsevec longer than "reduced_dims", for which 0 is the
 * default, becomes a sparse feature.
 */
extern void lsh_feature_measure(LshFeature *feature, Oid type, Datum value, int reduced_dims);

/* The type of a column of row weights, and its value: NaN for NULL, an error if out of range. */
extern Oid lsh_weight_type(const char *column, Oid type);
extern double lsh_read_weight(Oid weight_type, Datum value, bool is_null);

typedef struct LshReader LshReader;

/*
 * Feature f is values[columns[f]] and has type types[f].  A type that cannot be read as its feature
 * is an error.  The text of the categories read is added to "names", unless that is NULL.
 */
extern LshReader *lsh_reader_create(const LshSpace *space, const Oid *types, const int *columns,
									LshNames *names);

/* Fill "point", with NaN for NULL numbers, and "notes" unless NULL.  Leaves nothing allocated. */
extern void lsh_reader_read(LshReader *reader, const Datum *values, const bool *nulls,
							double *point, LshTermNote *notes);

#endif
