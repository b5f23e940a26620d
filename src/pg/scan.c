/* Running a job over a source: on its heaps, on its shards, or else through a query. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "pg/scan_citus.h"
#include "pg/scan_heap.h"
#include "pg/scan_part.h"
#include "pg/scan_remote.h"

/* A result that travels as one value is in memory several times over. */
#define RESULT_COPIES 4

static void
feed_row(void *feed, const Datum *values, const bool *nulls)
{
	lsh_feed_row(feed, values, nulls, 0);
}

/* In this process alone, so that no result has to travel. */
static void
scan_rows(const LshSource *source, const LshShard *shard, const LshJob *job, void *state)
{
	LshLayout layout = lsh_scan_layout(source->plan, shard);
	LshFeed *feed = lsh_feed_create(&layout, lsh_scan_types(source->plan), job, state);

	lsh_query_columns(lsh_scan_query(source, shard, false), NULL, source->plan->columns, feed_row,
					  feed);
	lsh_feed_finish(feed);
}

void
lsh_scan(LshSource *source, const LshJob *job, void *state)
{
	const LshScanPlan *plan = lsh_scan_plan(source);
	const LshSharding *sharding = plan->sharding;
	double room =
		sharding != NULL ? MaxAllocSize : Min(1024.0 * maintenance_work_mem, MaxAllocSize);
	bool travels = job->result_bytes == NULL || job->result_bytes(state) * RESULT_COPIES <= room;
	ListCell *cell;

	if (sharding != NULL && !travels)
		lsh_notice_rows_read(source->sql_name,
							 "The sample may be too large to be sent as one value.",
							 "Use a sampler, with a smaller sample_size.");
	if (plan->direct)
		lsh_heap_scan(plan, job, state);
	else if (sharding != NULL && !sharding->citus && !travels)
		foreach (cell, sharding->shards)
			scan_rows(source, lfirst(cell), job, state);
	else if (!travels)
		scan_rows(source, NULL, job, state);
	else if (sharding == NULL)
		lsh_part_run(lsh_part_query(source, NULL), lsh_part_setup(&plan->layout, job, state), job,
					 state);
	else if (sharding->citus)
		lsh_scan_citus(source, job, state);
	else
		lsh_scan_shards(source, job, state);
}
