/*
 * The view lshsample.progress.
 *
 * A backend reports in the last three of its own progress counters, which no built-in command
 * uses.  So there is no shared memory to preload, and a call inside COPY or CREATE INDEX leaves
 * that command's report alone.  A command that starts inside a call zeroes all the counters, so
 * every report writes all three.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "catalog/pg_authid.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/backend_status.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "pg/compat.h"
#include "pg/progress.h"

enum
{
	SLOT_HEADING = PGSTAT_NUM_PROGRESS_PARAM - 3,
	SLOT_DONE,
	SLOT_TOTAL
};

/* A heading is 24 bits of marker ("lsh"), 8 of phase and 32 of the source's oid. */
#define MARKER 0x6C7368
#define MARKER_SHIFT 40
#define PHASE_SHIFT 32

static const char *const phase_names[] = {
	[LSH_PHASE_PILOT] = "piloting",	 [LSH_PHASE_SCAN] = "scanning",	 [LSH_PHASE_SOLVE] = "solving",
	[LSH_PHASE_REFINE] = "refining", [LSH_PHASE_LABEL] = "labeling", [LSH_PHASE_INDEX] = "indexing",
};

static int64 heading; /* 0 while there is nothing to report */
static int nest_level;

static void
report(int64 done, int64 total)
{
	static const int slots[] = {SLOT_HEADING, SLOT_DONE, SLOT_TOTAL};
	const int64 values[] = {heading, done, total};

	pgstat_progress_update_multi_param(lengthof(slots), slots, values);
}

static void
end_with_transaction(XactEvent event, void *arg)
{
	lsh_progress_end();
}

static void
end_with_subtransaction(SubXactEvent event, SubTransactionId id, SubTransactionId parent, void *arg)
{
	if (event == SUBXACT_EVENT_ABORT_SUB && GetCurrentTransactionNestLevel() <= nest_level)
		lsh_progress_end();
}

void
lsh_progress_phase(Oid source, LshPhase phase)
{
	static bool registered = false;

	if (IsParallelWorker())
		return;
	if (!registered)
	{
		RegisterXactCallback(end_with_transaction, NULL);
		RegisterSubXactCallback(end_with_subtransaction, NULL);
		registered = true;
	}
	heading = (int64) MARKER << MARKER_SHIFT | (int64) phase << PHASE_SHIFT | source;
	nest_level = GetCurrentTransactionNestLevel();
	report(0, 0);
}

void
lsh_progress_update(int64 done, int64 total)
{
	if (heading != 0)
		report(done, total);
}

void
lsh_progress_end(void)
{
	if (heading == 0)
		return;
	heading = 0;
	report(0, 0);
}

PG_FUNCTION_INFO_V1(lsh_sql_progress);

/* One row for each report that the caller could see the query of in pg_stat_activity. */
Datum
lsh_sql_progress(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	bool sees_all = has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS);
	int backends = pgstat_fetch_stat_numbackends();

	InitMaterializedSRF(fcinfo, 0);
	for (int index = 1; index <= backends; index++)
	{
		const PgBackendStatus *backend = &pgstat_get_local_beentry_by_index(index)->backendStatus;
		const int64 *slots = backend->st_progress_param;
		uint8 phase = (uint8) (slots[SLOT_HEADING] >> PHASE_SHIFT);
		Oid source = (Oid) slots[SLOT_HEADING];

		if (slots[SLOT_HEADING] >> MARKER_SHIFT != MARKER || phase >= lengthof(phase_names))
			continue;
		if (!sees_all && !has_privs_of_role(GetUserId(), backend->st_userid))
			continue;

		Datum values[] = {Int32GetDatum(backend->st_procpid),
						  ObjectIdGetDatum(backend->st_databaseid),
						  ObjectIdGetDatum(source),
						  CStringGetTextDatum(phase_names[phase]),
						  Int64GetDatum(slots[SLOT_DONE]),
						  Int64GetDatum(slots[SLOT_TOTAL]),
						  TimestampTzGetDatum(backend->st_activity_start_timestamp)};
		bool nulls[lengthof(values)] = {[2] = !OidIsValid(source), [5] = slots[SLOT_TOTAL] == 0};

		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	return (Datum) 0;
}
