/* Reading the last run of an output. */
#include "postgres.h"

#include "access/relation.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_namespace.h"
#include "common/hashfn.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "pg/compat.h"
#include "pg/model_type.h"
#include "pg/output.h"

static char *
last_run_sql(const LshPart *runs)
{
	return psprintf("SELECT run::pg_catalog.int8, model::lshsample.model FROM %s"
					" WHERE model IS NOT NULL ORDER BY run DESC LIMIT 1",
					runs->sql_name);
}

/* The result of last_run_sql.  The model is 0 if there has been no run. */
static Datum
fetch_last_run(int64 *run)
{
	bool null;

	*run = 0;
	if (SPI_processed == 0)
		return (Datum) 0;

	Datum number = SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1, &null);

	*run = null ? 0 : DatumGetInt64(number);
	return SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 2, &null);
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

/* The last run's model that the caller's rights and snapshot show, in "context"; or 0. */
static Datum
select_model(const LshPart *runs, MemoryContext context)
{
	int64 run;

	SPI_connect();
	if (SPI_execute(last_run_sql(runs), true, 0) != SPI_OK_SELECT)
		elog(ERROR, "could not read %s", runs->sql_name);

	Datum model = fetch_last_run(&run);

	MemoryContextSwitchTo(context);
	if (model)
		model = PointerGetDatum(PG_DETOAST_DATUM_COPY(model));
	SPI_finish();
	return model;
}

/* What the answer of current_model depends on.  A query may ask again for each of its rows. */
typedef struct Circumstances
{
	TransactionId xmax; /* with the count of running transactions, this changes on every commit */
	uint32 running;
	CommandId command;
	SubTransactionId subtransaction;
	Oid user;
	uint32 search_path;
} Circumstances;

typedef struct Answer
{
	Circumstances circumstances;
	char *output;
	Datum model;
} Answer;

PG_FUNCTION_INFO_V1(lsh_sql_current_model);

Datum
lsh_sql_current_model(PG_FUNCTION_ARGS)
{
	text *argument = PG_GETARG_TEXT_PP(0);
	char *output = text_to_cstring(argument);
	Answer *last = fcinfo->flinfo->fn_extra;
	Snapshot snapshot = GetActiveSnapshot();
	Circumstances now = {snapshot->xmax,
						 snapshot->xcnt + snapshot->subxcnt,
						 snapshot->curcid,
						 GetCurrentSubTransactionId(),
						 GetUserId(),
						 hash_bytes((const unsigned char *) namespace_search_path,
									(int) strlen(namespace_search_path))};

	if (last == NULL || strcmp(last->output, output) != 0 ||
		memcmp(&last->circumstances, &now, sizeof(now)) != 0)
	{
		MemoryContext context = fcinfo->flinfo->fn_mcxt;
		char *name;
		Oid schema = lsh_output_find(argument, false, &name);
		LshPart runs = lsh_part_named(schema, name, LSH_PART_RUNS);
		Answer answer = {now, NULL, select_model(&runs, context)};

		if (last == NULL)
			last = MemoryContextAllocZero(context, sizeof(Answer));
		else
			pfree(last->output);
		if (last->model)
			pfree(DatumGetPointer(last->model));
		answer.output = MemoryContextStrdup(context, output);
		*last = answer;
		fcinfo->flinfo->fn_extra = last;
	}
	if (!last->model)
		PG_RETURN_NULL();
	return datumCopy(last->model, false, -1);
}

/* Whether the caller may read a labels view that the owner of these runs keeps beside them. */
static bool
may_read_labels_view(Relation runs)
{
	const char *name = RelationGetRelationName(runs);
	int length = (int) (strlen(name) - strlen(LSH_RUNS_SUFFIX));

	if (length <= 0 || strcmp(name + length, LSH_RUNS_SUFFIX) != 0)
		return false;

	LshPart labels =
		lsh_part_named(RelationGetNamespace(runs), pnstrdup(name, length), LSH_PART_LABELS);

	labels.relid = get_relname_relid(labels.name, RelationGetNamespace(runs));

	Relation view =
		OidIsValid(labels.relid) ? try_relation_open(labels.relid, AccessShareLock) : NULL;

	if (view == NULL)
		return false;

	bool same_owner = view->rd_rel->relowner == runs->rd_rel->relowner;

	relation_close(view, NoLock);
	return same_owner && lsh_part_read_mark(&labels) && labels.is_view &&
		   object_aclcheck(NamespaceRelationId, RelationGetNamespace(runs), GetUserId(),
						   ACL_USAGE) == ACLCHECK_OK &&
		   (pg_class_aclcheck(labels.relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK ||
			pg_attribute_aclcheck_all(labels.relid, GetUserId(), ACL_SELECT, ACLMASK_ANY) ==
				ACLCHECK_OK);
}

static AttrNumber
column_of_type(Relation relation, const char *name, Oid type)
{
	AttrNumber number = get_attnum(RelationGetRelid(relation), name);

	if (number <= 0 || get_atttype(RelationGetRelid(relation), number) != type)
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_COLUMN),
						errmsg("table \"%s\" has no column \"%s\" of type %s",
							   RelationGetRelationName(relation), name, format_type_be(type))));
	return number;
}

/* The last run's model, with no check of rights; or 0. */
static Datum
scan_model(Relation runs)
{
	AttrNumber run_column = column_of_type(runs, "run", INT8OID);
	AttrNumber model_column = column_of_type(runs, "model", lsh_type_oid("model"));
	TupleTableSlot *row = table_slot_create(runs, NULL);
	TableScanDesc scan = table_beginscan(runs, GetActiveSnapshot(), 0, NULL);
	int64 last = PG_INT64_MIN;
	Datum model = 0;

	while (table_scan_getnextslot(scan, ForwardScanDirection, row))
	{
		slot_getallattrs(row);
		if (row->tts_isnull[run_column - 1] || row->tts_isnull[model_column - 1] ||
			DatumGetInt64(row->tts_values[run_column - 1]) < last)
			continue;
		last = DatumGetInt64(row->tts_values[run_column - 1]);
		model = datumCopy(row->tts_values[model_column - 1], false, -1);
	}
	table_endscan(scan);
	ExecDropSingleTupleTableSlot(row);
	return model;
}

PG_FUNCTION_INFO_V1(lsh_sql_view_model);

/*
 * The model that a labels view applies.  A constant in the view would show the centres to every
 * role and ignore snapshots; a subquery would make each reader need a grant on the runs.
 */
Datum
lsh_sql_view_model(PG_FUNCTION_ARGS)
{
	Relation relation = table_open(PG_GETARG_OID(0), AccessShareLock);
	LshPart runs = {
		.kind = LSH_PART_RUNS,
		.relid = RelationGetRelid(relation),
		.sql_name = quote_qualified_identifier(get_namespace_name(RelationGetNamespace(relation)),
											   RelationGetRelationName(relation))};
	Datum model;

	if (lsh_part_read_mark(&runs) &&
		check_enable_rls(runs.relid, InvalidOid, true) != RLS_ENABLED &&
		!RELATION_IS_OTHER_TEMP(relation) && may_read_labels_view(relation))
		model = scan_model(relation);
	else
		model = select_model(&runs, CurrentMemoryContext);
	table_close(relation, NoLock);
	if (!model)
		PG_RETURN_NULL();
	return model;
}
