/* Finding columns by the names that callers give. */
#ifndef LSH_COLUMNS_H
#define LSH_COLUMNS_H

#include "access/tupdesc.h"

#include "base/options.h"
#include "sample/space.h"

typedef struct LshColumn
{
	char *name;
	AttrNumber number;
	Oid type;
	int32 typmod;
	Oid collation;
} LshColumn;

/* The columns that have not been dropped, as a list of LshColumn. */
extern List *lsh_columns_of(TupleDesc descriptor);

/* The column of exactly this name, or NULL. */
extern LshColumn *lsh_column_named(List *columns, const char *name);

/*
 * The column of this name or, failing that, the one in another letter case.  None is an error that
 * mentions "owner".  The plural form also refuses a column that is named twice.
 */
extern LshColumn *lsh_find_column(List *columns, const char *name, const char *owner);
extern List *lsh_find_columns(List *columns, List *names, const char *owner);

/* The features of these columns.  Arrays have length 1, for the caller to correct. */
extern LshFeature *lsh_features_of(List *chosen, List *categorical);

/* Whether the column is text, so that it may be numbers or ids by mistake, and is not in the list.
 */
extern bool lsh_is_unlisted_text(const LshColumn *column, List *categorical);

/* Quoted names with commas between, each after "prefix". */
extern char *lsh_column_list(List *columns, const char *prefix);

#endif
