/* Taking an argument of any type apart as a row.  Whatever is not a row is a row of one field. */
#ifndef LSH_ROW_ARG_H
#define LSH_ROW_ARG_H

#include "access/tupdesc.h"
#include "fmgr.h"
#include "utils/typcache.h"

/* Where a field lies in a row without NULLs. */
typedef struct LshFixedField
{
	int offset;
	int length;
} LshFixedField;

typedef struct LshRowArg
{
	Oid declared;
	bool is_row;
	bool literal_is_text; /* an untyped literal is a category, whatever it looks like */

	/* The shape of the values seen last.  Records can change it from call to call. */
	MemoryContext shape_context; /* reset when it changes */
	Oid type;
	int32 typmod;
	TypeCacheEntry *row_type; /* if it is a named one, which ALTER TABLE may change under us */
	uint64 row_version;
	TupleDesc descriptor;
	List *columns;		  /* of LshColumn */
	bool named;			  /* not an anonymous ROW(a, b) */
	LshFixedField *fixed; /* if all fields are passed by value; else NULL */

	Datum *values;
	bool *nulls;
} LshRowArg;

/* What it allocates lives in the current memory context. */
extern void lsh_row_arg_init(LshRowArg *row, FunctionCallInfo fcinfo, int argno);

/* Set the values and nulls from a value that is not NULL.  Returns whether the shape has changed.
 */
extern bool lsh_row_arg_take(LshRowArg *row, Datum value);

/* An untyped literal as a float8. */
extern Datum lsh_parse_number(const char *literal);

#endif
