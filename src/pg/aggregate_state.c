/* Helpers for aggregates with internal states. */
#include "postgres.h"

#include "pg/aggregate_state.h"

MemoryContext
lsh_aggregate_context(FunctionCallInfo fcinfo)
{
	MemoryContext context;

	if (!AggCheckCallContext(fcinfo, &context))
		elog(ERROR, "an aggregate's support function was called on its own");
	return context;
}

Datum
lsh_state_or_null(FunctionCallInfo fcinfo, void *state)
{
	fcinfo->isnull = state == NULL;
	return PointerGetDatum(state);
}

/*
 * A deserial function that leaves the bytes as they are, with a full header.  Our combine functions
 * merge them as they read, so building a second state first would be wasted work.
 */
PG_FUNCTION_INFO_V1(lsh_sql_keep_serialized);
Datum
lsh_sql_keep_serialized(PG_FUNCTION_ARGS)
{
	PG_RETURN_POINTER(PG_GETARG_BYTEA_P(0));
}
