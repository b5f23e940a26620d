/* Reading the last run of an output. */
#include "postgres.h"

#include "access/genam.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_namespace.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "pg/compat.h"
#include "pg/model_type.h"
#include "pg/output.h"
#include "pg/shards.h"

static char *
last_run_sql(const LshPart *runs)
{
	return psprintf("SELECT run::pg_catalog.int8, model::lshsample.model FROM %s"
					" ORDER BY run DESC LIMIT 1",
					runs->sql_name);
}

/* The result of last_run_sql.  The model is 0 if there is none. */
static Datum
fetch_last_run(int64 *run)
{
	bool null;

	*run = 0;
	if (SPI_processed == 0)
		return (Datum) 0;

	Datum number = SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1, &null);

	*run = null ? 0 : DatumGetInt64(number);

	Datum model = SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 2, &null);

	return null ? (Datum) 0 : model;
}

LshModel *
lsh_output_last_run(const LshOutput *output, int64 *run)
{
	char *sql = last_run_sql(&output->parts[LSH_PART_RUNS]);

	lsh_query_latest(sql);

	Datum model = fetch_last_run(run);

	if (IsolationUsesXactSnapshot())
	{
		int64 visible;

		/* Rows that this transaction cannot see, it cannot replace. */
		lsh_execute(sql);
		fetch_last_run(&visible);
		if (visible != *run)
			ereport(ERROR, (errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
							errmsg("could not serialize access due to a concurrent run on %s",
								   output->parts[LSH_PART_LABELS].sql_name),
							errhint("The transaction might succeed if retried.")));
	}
	return model ? lsh_model_from_datum(model) : NULL;
}

/* By a query, so with the caller's rights and row security. */
static Datum
select_model(const LshPart *runs)
{
	int64 run;

	SPI_connect();
	if (SPI_execute(last_run_sql(runs), true, 0) != SPI_OK_SELECT)
		elog(ERROR, "could not read %s", runs->sql_name);

	Datum model = fetch_last_run(&run);

	if (model)
		model = SPI_datumTransfer(model, false, -1);
	SPI_finish();
	return model;
}

/* Straight from the primary key, with no check of rights.  False if the table was altered. */
static bool
look_up_model(Relation runs, Datum *model)
{
	Oid relid = RelationGetRelid(runs);
	AttrNumber column = get_attnum(relid, "model");

	/* This sets rd_pkindex, which any look at the catalogs may clear again. */
	list_free(RelationGetIndexList(runs));

	Oid primary_key = runs->rd_pkindex;

	if (!OidIsValid(primary_key) || column <= 0 ||
		get_atttype(relid, column) != lsh_type_oid("model"))
		return false;

	Relation key = index_open(primary_key, AccessShareLock);
	bool by_run = key->rd_index->indkey.values[0] == get_attnum(relid, "run");

	if (by_run)
	{
		SysScanDesc scan = systable_beginscan_ordered(runs, key, GetActiveSnapshot(), 0, NULL);
		HeapTuple last = systable_getnext_ordered(scan, BackwardScanDirection);
		bool null = true;
		Datum value = last ? heap_getattr(last, column, runs->rd_att, &null) : 0;

		*model = null ? 0 : datumCopy(value, false, -1);
		systable_endscan_ordered(scan);
	}
	index_close(key, NoLock);
	return by_run;
}

/* Whether the caller may read a labels view that the owner of these runs keeps beside them. */
static bool
may_read_labels_view(Relation runs)
{
	const char *name = RelationGetRelationName(runs);
	Oid schema = RelationGetNamespace(runs);
	int length = (int) strlen(name) - (int) strlen(LSH_RUNS_SUFFIX);

	if (length <= 0 || strcmp(name + length, LSH_RUNS_SUFFIX) != 0)
		return false;

	LshPart labels = lsh_part_named(schema, pnstrdup(name, length), LSH_PART_LABELS);

	return lsh_part_find(schema, &labels) && labels.is_view &&
		   labels.owner == runs->rd_rel->relowner &&
		   (pg_class_aclcheck(labels.relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK ||
			pg_attribute_aclcheck_all(labels.relid, GetUserId(), ACL_SELECT, ACLMASK_ANY) ==
				ACLCHECK_OK);
}

/* The last model that the active snapshot sees in runs that are ours, perhaps toasted; or 0. */
static Datum
last_model(const LshPart *runs, bool for_view)
{
	Relation table = table_open(runs->relid, NoLock);
	bool allowed = pg_class_aclcheck(runs->relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK ||
				   (for_view && may_read_labels_view(table));
	Datum model = 0;

	if (!allowed || check_enable_rls(runs->relid, InvalidOid, true) == RLS_ENABLED ||
		RELATION_IS_OTHER_TEMP(table) || lsh_citus_manages(table) || !look_up_model(table, &model))
		model = select_model(runs);
	table_close(table, NoLock);
	return model;
}

/* The last answer at one call site, which saves detoasting it for every row. */
typedef struct Answer
{
	Datum stored;
	Datum model;
} Answer;

PG_FUNCTION_INFO_V1(lsh_sql_current_model);

/* The result is detoasted, so that it outlives the output. */
Datum
lsh_sql_current_model(PG_FUNCTION_ARGS)
{
	char *name;
	Oid schema = lsh_output_find(PG_GETARG_TEXT_PP(0), false, &name);
	LshPart runs = lsh_part_named(schema, name, LSH_PART_RUNS);
	Datum stored = lsh_part_find(schema, &runs) ? last_model(&runs, false) : 0;
	Answer *last = fcinfo->flinfo->fn_extra;

	if (!stored)
		PG_RETURN_NULL();
	if (last != NULL && datumIsEqual(last->stored, stored, false, -1))
		return last->model;

	MemoryContext outer = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);
	Answer *answer = palloc(sizeof(Answer));

	answer->stored = datumCopy(stored, false, -1);
	answer->model = PointerGetDatum(PG_DETOAST_DATUM_COPY(stored));
	MemoryContextSwitchTo(outer);
	fcinfo->flinfo->fn_extra = answer;
	if (last != NULL)
	{
		pfree(DatumGetPointer(last->stored));
		pfree(DatumGetPointer(last->model));
		pfree(last);
	}
	return answer->model;
}

PG_FUNCTION_INFO_V1(lsh_sql_view_model);

/*
 * The model that a labels view applies.  A constant in the view would show the centres to every
 * role and ignore snapshots; a subquery would make each reader need a grant on the runs.
 */
Datum
lsh_sql_view_model(PG_FUNCTION_ARGS)
{
	Relation table = table_open(PG_GETARG_OID(0), AccessShareLock);
	Oid schema = RelationGetNamespace(table);
	LshPart runs = {.kind = LSH_PART_RUNS, .name = pstrdup(RelationGetRelationName(table))};

	table_close(table, NoLock);
	runs.sql_name = quote_qualified_identifier(get_namespace_name(schema), runs.name);
	if (!lsh_part_find(schema, &runs))
		ereport(ERROR, (errcode(ERRCODE_WRONG_OBJECT_TYPE),
						errmsg("%s is not the runs of an lshsample output", runs.sql_name)));

	Datum model = last_model(&runs, true);

	if (!model)
		PG_RETURN_NULL();

	/* The value may be handed to parallel workers, which cannot read a temporary TOAST table. */
	return isAnyTempNamespace(schema) ? PointerGetDatum(PG_DETOAST_DATUM(model)) : model;
}
