/*
 * Running a job on the shards of a table that Citus distributes.
 *
 * Citus would fetch every row to compute an aggregate with an internal state.  But under the
 * setting subquery_pushdown it applies a subquery's LIMIT to each shard, so a query can call a
 * function once on every shard that has rows.  That function runs the aggregate there.  Citus calls
 * the shards at once, as the caller and in the caller's transaction.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "pg/query.h"
#include "pg/scan_citus.h"
#include "pg/scan_part.h"

/* The pieces of SQL that come before the columns in the array that scan_shard takes. */
#define AROUND_SHARD 2

/*
 * A shard is known by the type of its rows, since a columnar table gives no tableoid.  Citus wants
 * a LIMIT on the outer query too; this one is never reached.
 */
static char *
shards_query(const LshSource *source)
{
	const LshScanPlan *plan = source->plan;
	const LshUnfolded *unfolded = &plan->sharding->source;
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql, "SELECT lshsample.scan_shard($1, shard, false, ARRAY[%s, %s",
					 quote_literal_cstr(unfolded->before), quote_literal_cstr(unfolded->after));
	for (int i = 0; i < plan->layout.ncolumns; i++)
		appendStringInfo(&sql, ", %s",
						 quote_literal_cstr(((LshColumn *) list_nth(plan->columns, i))->name));
	appendStringInfo(
		&sql,
		"]) FROM (SELECT pg_catalog.pg_typeof(source.*)::pg_catalog.oid FROM %s AS source"
		" LIMIT 1) AS shards (shard) LIMIT %d",
		lsh_relation_sql(unfolded->table), PG_INT32_MAX);
	return sql.data;
}

void
lsh_scan_citus(const LshSource *source, const LshJob *job, void *state)
{
	const char *pushdown = "citus.subquery_pushdown";
	const char *messages = pstrdup(GetConfigOption("client_min_messages", false, false));
	int level = NewGUCNestLevel();

	/* An error if Citus has lost the setting, without which only one shard would be read. */
	(void) GetConfigOption(pushdown, false, false);

	/* Its notice warns of the very effect that we want. */
	lsh_set_for_now("client_min_messages", "warning");
	lsh_set_for_now(pushdown, "on");
	lsh_set_for_now("client_min_messages", messages);
	lsh_part_run(shards_query(source), lsh_part_setup(&source->plan->layout, job, state), job,
				 state);
	AtEOXact_GUC(true, level);
}

static void
keep_result(void *result, const Datum *values, const bool *nulls)
{
	if (!nulls[0])
		*(bytea **) result = DatumGetByteaPCopy(values[0]);
}

static char *
shard_name(Oid row_type)
{
	Oid relid = get_typ_typrelid(row_type);

	if (!OidIsValid(relid))
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_TABLE),
						errmsg("no relation has the row type with OID %u", row_type)));
	return lsh_relation_sql(relid);
}

/*
 * The array has the SQL that goes before and after the shard's name, and then the columns.  The
 * boolean is not used.
 */
PG_FUNCTION_INFO_V1(lsh_sql_scan_shard);
Datum
lsh_sql_scan_shard(PG_FUNCTION_ARGS)
{
	bytea *result = NULL;
	StringInfoData rows;
	Datum *names;
	int count;

	deconstruct_array(PG_GETARG_ARRAYTYPE_P(3), TEXTOID, -1, false, TYPALIGN_INT, &names, NULL,
					  &count);
	if (count <= AROUND_SHARD)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("lshsample.scan_shard was given no columns"),
				 errhint("This function is internal. Use lshsample.sketch or lshsample.fit.")));
	count -= AROUND_SHARD;
	initStringInfo(&rows);
	appendStringInfoString(&rows, "SELECT ");
	for (int i = 0; i < count; i++)
		appendStringInfo(&rows, "%s%s AS c%d", i > 0 ? ", " : "",
						 quote_identifier(TextDatumGetCString(names[AROUND_SHARD + i])), i);
	appendStringInfo(&rows, " FROM %s%s%s AS shard", TextDatumGetCString(names[0]),
					 shard_name(PG_GETARG_OID(1)), TextDatumGetCString(names[1]));

	lsh_query_rows(lsh_part_query_over(rows.data, count), PG_GETARG_BYTEA_P(0), keep_result,
				   &result);
	if (result == NULL)
		PG_RETURN_NULL();
	PG_RETURN_BYTEA_P(result);
}
