/* Reading SQL values as raw points. */
#ifndef LSH_READER_H
#define LSH_READER_H

#include "fmgr.h"

#include "sample/batch.h"

/* What a column of this type is read as, looking through domains.  False if it cannot be. */
extern bool lsh_type_kind(Oid type, LshFeatureKind *kind);

typedef struct LshReader LshReader;

/*
 * Feature f is values[columns[f]] and has type types[f].  A type that cannot be read as its feature
 * is an error.  The text of the categories read is added to "names", unless that is NULL.
 */
extern LshReader *lsh_reader_create(const LshSpace *space, const Oid *types, const int *columns,
									LshNames *names);

/* Fill "point", with NaN for NULL numbers.  Leaves nothing allocated. */
extern void lsh_reader_read(LshReader *reader, const Datum *values, const bool *nulls,
							double *point);

#endif
