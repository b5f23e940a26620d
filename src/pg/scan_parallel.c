/* Sharing the blocks of a direct plan between parallel workers. */
#include "postgres.h"

#include <fcntl.h>

#include "access/parallel.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "optimizer/cost.h"
#include "optimizer/paths.h"
#include "port/atomics.h"
#include "storage/sharedfileset.h"

#include "pg/progress.h"
#include "pg/scan_heap.h"

#define KEY_SHARED 1
#define KEY_SETUP 2

/* Blocks are handed out in runs: long enough to read ahead, and enough of them to end together. */
#define LONGEST_RUN 512
#define LEAST_RUNS 64

typedef struct Shared
{
	pg_atomic_uint64 next_run;
	Size setup_length;
	SharedFileSet results; /* a file from each worker */
} Shared;

PGDLLEXPORT void lsh_scan_worker(dsm_segment *segment, shm_toc *toc);

static uint64
total_blocks(List *heaps)
{
	uint64 blocks = 0;
	ListCell *cell;

	foreach (cell, heaps)
		blocks += ((LshHeap *) lfirst(cell))->blocks;
	return blocks;
}

/* Take runs until none is left. */
static void
participate(List *heaps, const LshLayout *layout, pg_atomic_uint64 *next_run, const LshJob *job,
			void *state)
{
	uint64 total = total_blocks(heaps);
	uint64 length = Max(Min(total / LEAST_RUNS, LONGEST_RUN), 1);
	uint64 run = pg_atomic_fetch_add_u64(next_run, 1);
	uint64 runs_before = 0;
	ListCell *cell;

	foreach (cell, heaps)
	{
		const LshHeap *heap = lfirst(cell);
		uint64 runs = (heap->blocks + length - 1) / length;
		LshHeapCursor *cursor = NULL;

		for (; run < runs_before + runs; run = pg_atomic_fetch_add_u64(next_run, 1))
		{
			uint64 first = (run - runs_before) * length;

			if (cursor == NULL)
				cursor = lsh_heap_open(heap, foreach_current_index(cell), layout, job, state);
			lsh_progress_update((int64) Min(run * length, total), (int64) total);
			lsh_heap_read(cursor, (BlockNumber) first,
						  (BlockNumber) Min(length, heap->blocks - first));
		}
		if (cursor != NULL)
			lsh_heap_close(cursor);
		runs_before += runs;
	}
}

static void
walk_nodes(LshCodec *codec, List **nodes)
{
	char *text = lsh_codec_reading(codec) ? NULL : nodeToString(*nodes);
	int length = text != NULL ? (int) strlen(text) : 0;

	lsh_codec_int(codec, "length", &length, 0, PG_INT32_MAX);
	if (text == NULL)
		text = palloc0(length + 1);
	lsh_codec_words(codec, text, length, 1);
	if (lsh_codec_reading(codec))
		*nodes = stringToNode(text);
}

/* Only from a leader to its workers, so the expressions can be trusted. */
static void
walk_heaps(LshCodec *codec, List **heaps)
{
	int count = list_length(*heaps);

	lsh_codec_int(codec, "heaps", &count, 0, PG_INT32_MAX);
	for (int h = 0; h < count; h++)
	{
		LshHeap *heap;

		if (lsh_codec_reading(codec))
			*heaps = lappend(*heaps, palloc0(sizeof(LshHeap)));
		heap = list_nth(*heaps, h);
		lsh_codec_words(codec, &heap->relid, 1, sizeof(Oid));
		lsh_codec_words(codec, &heap->blocks, 1, sizeof(BlockNumber));
		walk_nodes(codec, &heap->filter);
		walk_nodes(codec, &heap->expressions);
	}
}

static char *
result_name(int worker)
{
	return psprintf("lshsample%d", worker);
}

void
lsh_scan_worker(dsm_segment *segment, shm_toc *toc)
{
	Shared *shared = shm_toc_lookup(toc, KEY_SHARED, false);
	LshCodec *codec =
		lsh_codec_from_bytes(shm_toc_lookup(toc, KEY_SETUP, false), shared->setup_length, "scan");
	List *heaps = NIL;
	LshLayout layout;
	const LshJob *job;
	void *state;
	BufFile *file;

	SharedFileSetAttach(&shared->results, segment);
	walk_heaps(codec, &heaps);
	lsh_job_walk(codec, &layout, &job, &state);
	lsh_codec_finish(codec);
	participate(heaps, &layout, &shared->next_run, job, state);

	file = BufFileCreateFileSet(&shared->results.fs, result_name(ParallelWorkerNumber));
	codec = lsh_codec_to_file(file);
	job->walk_result(codec, state);
	lsh_codec_finish(codec);
	BufFileClose(file);
}

/*
 * The planner's rule, one more worker each time the size triples, but counting toasted values.  A
 * result as large as the table takes as long to hand over as to scan; as for the planner, a least
 * size of 0 means that workers are wanted regardless.
 */
static int
workers_for(const LshScanPlan *plan, double result_bytes)
{
	double threshold = (double) Max(min_parallel_table_scan_size, 1) * BLCKSZ;
	int workers = 0;

	if (!plan->parallel_safe || !IsUnderPostmaster || IsInParallelMode() ||
		(result_bytes >= plan->bytes && min_parallel_table_scan_size > 0))
		return 0;
	for (; workers < max_parallel_workers_per_gather && plan->bytes >= threshold; threshold *= 3)
		workers++;
	return workers;
}

static void
scan_in_parallel(const LshScanPlan *plan, const LshJob *job, void *state, int workers)
{
	LshLayout layout = plan->layout;
	List *heaps = plan->heaps;
	ParallelContext *parallel;
	StringInfoData setup;
	LshCodec *codec;
	Shared *shared;

	initStringInfo(&setup);
	codec = lsh_codec_to_bytes(&setup);
	walk_heaps(codec, &heaps);
	lsh_job_walk(codec, &layout, &job, &state);
	lsh_codec_finish(codec);

	EnterParallelMode();
	parallel = CreateParallelContext("$libdir/lshsample", "lsh_scan_worker", workers);
	shm_toc_estimate_chunk(&parallel->estimator, sizeof(Shared));
	shm_toc_estimate_chunk(&parallel->estimator, setup.len);
	shm_toc_estimate_keys(&parallel->estimator, 2);
	InitializeParallelDSM(parallel);

	shared = shm_toc_allocate(parallel->toc, sizeof(Shared));
	pg_atomic_init_u64(&shared->next_run, 0);
	shared->setup_length = setup.len;
	if (parallel->seg != NULL)
		SharedFileSetInit(&shared->results, parallel->seg);
	shm_toc_insert(parallel->toc, KEY_SHARED, shared);
	shm_toc_insert(parallel->toc, KEY_SETUP,
				   memcpy(shm_toc_allocate(parallel->toc, setup.len), setup.data, setup.len));
	pfree(setup.data);

	LaunchParallelWorkers(parallel);
	elog(DEBUG1, "lshsample scans with %d workers", parallel->nworkers_launched);
	participate(heaps, &layout, &shared->next_run, job, state);
	WaitForParallelWorkersToFinish(parallel);
	for (int worker = 0; worker < parallel->nworkers_launched; worker++)
	{
		BufFile *file =
			BufFileOpenFileSet(&shared->results.fs, result_name(worker), O_RDONLY, false);

		codec = lsh_codec_from_file(file, "scan result");
		job->walk_result(codec, state);
		lsh_codec_finish(codec);
		BufFileClose(file);
	}
	DestroyParallelContext(parallel);
	ExitParallelMode();
}

void
lsh_heap_scan(const LshScanPlan *plan, const LshJob *job, void *state)
{
	int workers = workers_for(plan, job->result_bytes != NULL ? job->result_bytes(state) : 0);
	pg_atomic_uint64 next_run;

	pg_atomic_init_u64(&next_run, 0);
	if (workers > 0)
		scan_in_parallel(plan, job, state, workers);
	else
		participate(plan->heaps, &plan->layout, &next_run, job, state);
}
