/* Thin layers over SPI and the executor. */
#include "postgres.h"

#include "catalog/pg_namespace.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "tcop/tcopprot.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "pg/columns.h"
#include "pg/compat.h"
#include "pg/progress.h"
#include "pg/query.h"

#define REPORT_EVERY 4096

typedef struct RowReceiver
{
	DestReceiver receiver;
	MemoryContext memory;
	List *columns;
	LshRowVisitor visit;
	void *context;
	int64 rows;
} RowReceiver;

/* The planner takes it as a constant, so it can be sent to another server. */
static ParamListInfo
as_parameter(const bytea *argument)
{
	ParamListInfo parameters;

	if (argument == NULL)
		return NULL;
	parameters = makeParamList(1);
	parameters->params[0] =
		(ParamExternData){PointerGetDatum(argument), false, PARAM_FLAG_CONST, BYTEAOID};
	return parameters;
}

static bool
receive_row(TupleTableSlot *slot, DestReceiver *self)
{
	RowReceiver *receiver = (RowReceiver *) self;
	MemoryContext executor;

	slot_getallattrs(slot);
	executor = MemoryContextSwitchTo(receiver->memory);
	receiver->visit(receiver->context, slot->tts_values, slot->tts_isnull);
	MemoryContextSwitchTo(executor);
	if (++receiver->rows % REPORT_EVERY == 0)
		lsh_progress_update(receiver->rows, 0);
	return true;
}

void
lsh_check_types(TupleDesc result, List *columns)
{
	for (int i = 0; i < Min(result->natts, list_length(columns)); i++)
	{
		const LshColumn *column = list_nth(columns, i);

		if (TupleDescAttr(result, i)->atttypid != column->type)
			ereport(ERROR, (errcode(ERRCODE_DATATYPE_MISMATCH),
							errmsg("column \"%s\" changed its type during the call", column->name),
							errhint("Run the call again.")));
	}
}

static void
start_receiving(DestReceiver *self, int operation, TupleDesc result)
{
	lsh_check_types(result, ((RowReceiver *) self)->columns);
}

void
lsh_query_rows(const char *sql, const bytea *argument, LshRowVisitor visit, void *context)
{
	lsh_query_columns(sql, argument, NIL, visit, context);
}

void
lsh_query_columns(const char *sql, const bytea *argument, List *columns, LshRowVisitor visit,
				  void *context)
{
	RowReceiver receiver = {*None_Receiver, CurrentMemoryContext, columns, visit, context, 0};
	SPIExecuteOptions options = {
		.params = as_parameter(argument), .read_only = true, .dest = &receiver.receiver};

	receiver.receiver.rStartup = start_receiving;
	receiver.receiver.receiveSlot = receive_row;
	SPI_connect();
	if (SPI_execute_extended(sql, &options) < 0)
		elog(ERROR, "could not run \"%s\"", sql);
	SPI_finish();
}

bool
lsh_query_value(const char *sql, Datum *value)
{
	bool is_null = true;

	SPI_connect();
	if (SPI_execute(sql, true, 1) != SPI_OK_SELECT)
		elog(ERROR, "could not run \"%s\"", sql);
	if (SPI_processed > 0)
		*value = SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1, &is_null);
	if (!is_null)
	{
		Form_pg_attribute attribute = TupleDescAttr(SPI_tuptable->tupdesc, 0);

		*value = SPI_datumTransfer(*value, attribute->attbyval, attribute->attlen);
	}
	SPI_finish();
	return !is_null;
}

Query *
lsh_query_analyze(const char *sql, const bytea *argument)
{
	static const Oid type = BYTEAOID;

	return linitial(pg_analyze_and_rewrite_fixedparams(linitial(pg_parse_query(sql)), sql, &type,
													   argument != NULL, NULL));
}

PlannedStmt *
lsh_query_plan(Query *query, const char *sql, const bytea *argument)
{
	return pg_plan_query(query, sql, 0, as_parameter(argument));
}

QueryDesc *
lsh_query_start(PlannedStmt *statement, const char *sql)
{
	QueryDesc *query = CreateQueryDesc(statement, sql, GetActiveSnapshot(), InvalidSnapshot,
									   None_Receiver, NULL, NULL, 0);

	ExecutorStart(query, 0);
	return query;
}

void
lsh_query_end(QueryDesc *query)
{
	ExecutorFinish(query);
	ExecutorEnd(query);
	FreeQueryDesc(query);
}

char *
lsh_relation_sql(Oid relid)
{
	return quote_qualified_identifier(get_namespace_name_or_temp(get_rel_namespace(relid)),
									  get_rel_name(relid));
}

bool
lsh_may_select(Oid relid)
{
	return pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK &&
		   object_aclcheck(NamespaceRelationId, get_rel_namespace(relid), GetUserId(), ACL_USAGE) ==
			   ACLCHECK_OK;
}

void
lsh_set_for_now(const char *name, const char *value)
{
	set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

void
lsh_print_exactly(void)
{
	lsh_set_for_now("bytea_output", "hex");
	lsh_set_for_now("datestyle", "ISO");
	lsh_set_for_now("extra_float_digits", "1");
	lsh_set_for_now("intervalstyle", "postgres");
	lsh_set_for_now("timezone", "GMT");
}
