/* bucket, buckets and cosine_buckets: the keys of one point. */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "utils/array.h"

#include "base/bounds.h"
#include "pg/compat.h"
#include "pg/point_numbers.h"

static inline double
checked_width(double width)
{
	if (unlikely(!(isfinite(width) && width > 0)))
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("\"width\" must be finite and greater than 0"),
						errdetail("It is %g.", width),
						errhint("lshsample.suggest_width proposes one for a table.")));
	return width;
}

static inline int
checked_count(const char *name, int count, int most)
{
	if (unlikely(count < 1 || count > most))
		ereport(
			ERROR,
			(errcode(count < 1 ? ERRCODE_INVALID_PARAMETER_VALUE : ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			 errmsg("\"%s\" must be at least 1 and at most %d", name, most),
			 errdetail("It is %d.", count), errhint("Values from 4 to 16 suit most data.")));
	return count;
}

/* The keys of the call's first argument.  False if it is an unusable point. */
static inline bool
compute_keys(FunctionCallInfo fcinfo, double width, int hashes, int tables, int64 seed, int64 *keys)
{
	LshKeyRequest request = {.seed = (uint64) seed,
							 .hashes = checked_count("hashes", hashes, LSH_MAX_HASHES),
							 .tables = checked_count("tables", tables, LSH_MAX_TABLES),
							 .width = width};

	if (unlikely(fcinfo->flinfo->fn_extra == NULL))
	{
		MemoryContext caller = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);

		fcinfo->flinfo->fn_extra = lsh_numbers_arg(fcinfo, 0);
		MemoryContextSwitchTo(caller);
	}

	LshKeyPoint point = lsh_point_numbers(fcinfo->flinfo->fn_extra, PG_GETARG_DATUM(0));

	return point.dims > 0 && lsh_bucket_keys(&request, &point, keys);
}

static Datum
key_array(FunctionCallInfo fcinfo, double width, int hashes, int tables, int64 seed)
{
	int64 keys[LSH_MAX_TABLES];
	Datum items[LSH_MAX_TABLES];

	if (!compute_keys(fcinfo, width, hashes, tables, seed, keys))
		PG_RETURN_NULL();
	for (int table = 0; table < tables; table++)
		items[table] = Int64GetDatum(keys[table]);
	PG_RETURN_ARRAYTYPE_P(
		construct_array(items, tables, INT8OID, sizeof(int64), FLOAT8PASSBYVAL, TYPALIGN_DOUBLE));
}

PG_FUNCTION_INFO_V1(lsh_sql_bucket);
Datum
lsh_sql_bucket(PG_FUNCTION_ARGS)
{
	int64 key;

	if (!compute_keys(fcinfo, checked_width(PG_GETARG_FLOAT8(1)), PG_GETARG_INT32(2), 1,
					  PG_GETARG_INT64(3), &key))
		PG_RETURN_NULL();
	PG_RETURN_INT64(key);
}

PG_FUNCTION_INFO_V1(lsh_sql_buckets);
Datum
lsh_sql_buckets(PG_FUNCTION_ARGS)
{
	return key_array(fcinfo, checked_width(PG_GETARG_FLOAT8(1)), PG_GETARG_INT32(2),
					 PG_GETARG_INT32(3), PG_GETARG_INT64(4));
}

PG_FUNCTION_INFO_V1(lsh_sql_cosine_buckets);
Datum
lsh_sql_cosine_buckets(PG_FUNCTION_ARGS)
{
	return key_array(fcinfo, 0, PG_GETARG_INT32(1), PG_GETARG_INT32(2), PG_GETARG_INT64(3));
}
