/* Fetching sampled rows from a query by their ids.  The filter runs where the rows lie. */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "port/pg_bswap.h"

#include "base/memory.h"
#include "pg/compat.h"
#include "pg/key.h"
#include "pg/query.h"
#include "pg/scan_plan.h"

typedef struct Picking
{
	LshRowIds *ids;
	LshPickVisitor visit;
	void *context;
	const uint64 *wanted;
	int count;
	bool *found; /* [count] */
	bool shared; /* some id belongs to two rows */
} Picking;

/* The seed and then the ids, in network order. */
static bytea *
pack_ids(uint64 seed, const uint64 *ids, int count)
{
	StringInfoData bytes;

	pq_begintypsend(&bytes);
	pq_sendint64(&bytes, seed);
	for (int i = 0; i < count; i++)
		pq_sendint64(&bytes, ids[i]);
	return pq_endtypsend(&bytes);
}

static uint64
word_at(const bytea *packed, Size index)
{
	uint64 word;

	memcpy(&word, VARDATA_ANY(packed) + index * sizeof(word), sizeof(word));
	return pg_ntoh64(word);
}

static LshRowIds *
ids_of_arguments(FunctionCallInfo fcinfo, uint64 seed)
{
	MemoryContext caller = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);
	LshLayout layout = {.seed = seed};
	Oid types[FUNC_MAX_ARGS];
	LshRowIds *ids;

	for (int i = 1; i < PG_NARGS(); i++)
	{
		layout.identity = lappend_int(layout.identity, i);
		types[i] = get_fn_expr_argtype(fcinfo->flinfo, i);
	}
	ids = lsh_row_ids_create(&layout, types);
	MemoryContextSwitchTo(caller);
	return ids;
}

PG_FUNCTION_INFO_V1(lsh_sql_scan_picks);
Datum
lsh_sql_scan_picks(PG_FUNCTION_ARGS)
{
	const bytea *packed = PG_ARGISNULL(0) ? NULL : PG_GETARG_BYTEA_PP(0);
	Size end = packed != NULL ? VARSIZE_ANY_EXHDR(packed) / sizeof(uint64) : 0;
	Datum values[FUNC_MAX_ARGS];
	bool nulls[FUNC_MAX_ARGS];
	uint64 id;

	if (end == 0)
		PG_RETURN_BOOL(false);
	if (fcinfo->flinfo->fn_extra == NULL)
		fcinfo->flinfo->fn_extra = ids_of_arguments(fcinfo, word_at(packed, 0));
	for (int i = 1; i < PG_NARGS(); i++)
	{
		values[i] = PG_GETARG_DATUM(i);
		nulls[i] = PG_ARGISNULL(i);
	}
	id = lsh_row_id(fcinfo->flinfo->fn_extra, values, nulls, 0);

	for (Size start = 1; start < end;)
	{
		Size middle = start + (end - start) / 2;

		if (word_at(packed, middle) == id)
			PG_RETURN_BOOL(true);
		if (word_at(packed, middle) < id)
			start = middle + 1;
		else
			end = middle;
	}
	PG_RETURN_BOOL(false);
}

static int
compare_ids(const void *a, const void *b)
{
	return (*(const uint64 *) a > *(const uint64 *) b) -
		   (*(const uint64 *) a < *(const uint64 *) b);
}

static void
visit_row(void *context, const Datum *values, const bool *nulls)
{
	Picking *picking = context;
	uint64 id = lsh_row_id(picking->ids, values, nulls, 0);
	const uint64 *wanted = bsearch(&id, picking->wanted, picking->count, sizeof(id), compare_ids);

	if (wanted == NULL)
		return;
	picking->shared |= picking->found[wanted - picking->wanted];
	picking->found[wanted - picking->wanted] = true;
	picking->visit(picking->context, id, values, nulls);
}

static void
pick_from(const LshSource *source, const LshShard *shard, Picking *picking)
{
	LshLayout layout = lsh_scan_layout(source->plan, shard);
	bytea *packed = pack_ids(layout.seed, picking->wanted, picking->count);
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	appendStringInfo(&sql, "SELECT * FROM (%s) AS source", lsh_scan_query(source, shard, true));
	if (list_length(layout.identity) < FUNC_MAX_ARGS && (shard == NULL || !shard->fenced))
	{
		appendStringInfoString(&sql, " WHERE lshsample.scan_picks($1");
		foreach (cell, layout.identity)
			appendStringInfo(&sql, ", c%d", lfirst_int(cell));
		appendStringInfoChar(&sql, ')');
	}
	picking->ids = lsh_row_ids_create(&layout, lsh_scan_types(source->plan));
	lsh_query_columns(sql.data, packed, source->plan->columns, visit_row, picking);
	pfree(packed);
}

bool
lsh_scan_picked(LshSource *source, const uint64 *ids, int count, LshPickVisitor visit,
				void *context)
{
	const LshSharding *sharding = source->plan->sharding;
	Picking picking = {NULL, visit, context, ids, count, lsh_big_array(bool, count), false};
	ListCell *cell;

	if (sharding == NULL || sharding->citus)
		pick_from(source, NULL, &picking);
	else
		foreach (cell, sharding->shards)
		{
			ErrorContextCallback blame;

			lsh_shard_blame(&blame, lfirst(cell));
			pick_from(source, lfirst(cell), &picking);
			error_context_stack = blame.previous;
		}

	lsh_big_free(picking.found);

	/* A row may have been taken for another with its key. */
	if (source->key_given && picking.shared)
		lsh_check_key(source);
	return !(source->plan->by_address && picking.shared);
}
