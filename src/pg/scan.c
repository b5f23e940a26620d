/* Running a job over a source: directly if its plan allows, or else through a query. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "pg/compat.h"
#include "pg/progress.h"
#include "pg/scan_heap.h"
#include "pg/scan_part.h"

/* A result that travels as one value is in memory several times over. */
#define RESULT_COPIES 4

#define REPORT_EVERY 4096

typedef struct RowReceiver
{
	DestReceiver receiver;
	LshRowVisitor visit;
	void *context;
	int64 rows;
} RowReceiver;

static bool
receive_row(TupleTableSlot *slot, DestReceiver *self)
{
	RowReceiver *receiver = (RowReceiver *) self;

	slot_getallattrs(slot);
	receiver->visit(receiver->context, slot->tts_values, slot->tts_isnull);
	if (++receiver->rows % REPORT_EVERY == 0)
		lsh_progress_update(receiver->rows, 0);
	return true;
}

void
lsh_scan_rows(LshSource *source, bool whole_rows, LshRowVisitor visit, void *context)
{
	RowReceiver receiver = {*None_Receiver, visit, context, 0};
	SPIExecuteOptions options = {.read_only = true, .dest = &receiver.receiver};
	char *sql = lsh_scan_query(source, source->sql_name, whole_rows);

	receiver.receiver.receiveSlot = receive_row;
	SPI_connect();
	if (SPI_execute_extended(sql, &options) < 0)
		elog(ERROR, "could not run \"%s\"", sql);
	SPI_finish();
}

Oid *
lsh_scan_types(const LshSource *source)
{
	List *columns = source->plan->columns;
	Oid *types = palloc(sizeof(Oid) * (list_length(columns) + 1));
	ListCell *cell;

	foreach (cell, columns)
		types[foreach_current_index(cell)] = ((LshColumn *) lfirst(cell))->type;
	types[list_length(columns)] = INT8OID; /* the number, if rows are numbered */
	return types;
}

static void
visit_with_feed(void *feed, const Datum *values, const bool *nulls)
{
	lsh_feed_row(feed, values, nulls, 0);
}

static void
scan_by_aggregate(LshSource *source, const LshJob *job, void *state)
{
	Datum setup = PointerGetDatum(lsh_part_setup(&source->plan->layout, job, state));
	char *sql = lsh_part_query(source, source->sql_name, "$1");
	MemoryContext caller = CurrentMemoryContext;
	Oid setup_type = BYTEAOID;
	Datum result;
	bool is_null;

	SPI_connect();
	if (SPI_execute_with_args(sql, 1, &setup_type, &setup, NULL, true, 0) != SPI_OK_SELECT)
		elog(ERROR, "could not run \"%s\"", sql);
	result = SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1, &is_null);
	if (!is_null)
	{
		MemoryContext inner = MemoryContextSwitchTo(caller);

		lsh_part_add(DatumGetByteaPP(result), job, state);
		MemoryContextSwitchTo(inner);
	}
	SPI_finish();
}

void
lsh_scan(LshSource *source, const LshJob *job, void *state)
{
	const LshScanPlan *plan = lsh_scan_plan(source);
	double room = Min(1024.0 * maintenance_work_mem, MaxAllocSize) / RESULT_COPIES;

	if (plan->direct)
		lsh_heap_scan(plan, job, state);
	else if (job->result_bytes == NULL || job->result_bytes(state) <= room)
		scan_by_aggregate(source, job, state);
	else
	{
		LshFeed *feed = lsh_feed_create(&plan->layout, lsh_scan_types(source), job, state);

		lsh_scan_rows(source, false, visit_with_feed, feed);
		lsh_feed_finish(feed);
	}
}
