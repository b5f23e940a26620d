/* Reading blocks and rows of heap tables. */
#include "postgres.h"

#include "access/heapam.h"
#include "access/table.h"
#include "access/tableam.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "pgstat.h"
#include "storage/predicate.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "base/random.h"
#include "pg/scan_heap.h"

/* A probe reads no more blocks than this, and so takes few rows from each. */
#define PROBED_BLOCKS 2048

/* The stream of probed blocks that is derived from a seed. */
#define BLOCK_STREAM 4

/* A place is the heap's number, the block and the offset. */
#define HEAP_SHIFT 48
#define BLOCK_SHIFT 16

struct LshHeapCursor
{
	MemoryContext context;
	uint64 heap_bits;
	Relation relation;
	TableScanDesc scan;
	TupleTableSlot *stored;
	ExprContext *expression_context;
	ExprState *filter;
	ProjectionInfo *projection; /* NULL if every column is stored as it is */
	int attributes;				/* of the stored row that are needed, without a projection */
	int *positions;				/* of each column in the row */
	LshLayout layout;			/* of the row */
	Oid *types;
	TupleTableSlot *row;
	LshFeed *feed;
};

static bool
are_attributes(List *expressions)
{
	ListCell *cell;

	foreach (cell, expressions)
		if (!IsA(lfirst(cell), Var) || ((Var *) lfirst(cell))->varattno <= 0)
			return false;
	return true;
}

/* Prepare to give the first "ncolumns" of the plan's columns. */
static void
prepare_row(LshHeapCursor *cursor, const LshHeap *heap, const LshLayout *layout, int ncolumns)
{
	List *expressions = list_truncate(list_copy(heap->expressions), ncolumns);
	bool stored = are_attributes(expressions);
	int width = stored ? RelationGetDescr(cursor->relation)->natts : ncolumns;
	List *targets = NIL;

	cursor->positions = palloc(sizeof(int) * ncolumns);
	cursor->types = palloc0(sizeof(Oid) * width);
	for (int i = 0; i < ncolumns; i++)
	{
		Expr *expression = list_nth(expressions, i);

		cursor->positions[i] = stored ? ((Var *) expression)->varattno - 1 : i;
		cursor->types[cursor->positions[i]] = exprType((Node *) expression);
		cursor->attributes = Max(cursor->attributes, cursor->positions[i] + 1);
		targets = lappend(targets, makeTargetEntry(expression, (AttrNumber) (i + 1), NULL, false));
	}
	cursor->layout = lsh_layout_move(layout, cursor->positions, width);
	cursor->row = cursor->stored;
	if (stored)
		return;
	cursor->row = MakeSingleTupleTableSlot(ExecTypeFromTL(targets), &TTSOpsVirtual);
	cursor->projection = ExecBuildProjectionInfo(targets, cursor->expression_context, cursor->row,
												 NULL, RelationGetDescr(cursor->relation));
}

static LshHeapCursor *
open_cursor(const LshHeap *heap, int number, const LshLayout *layout, int ncolumns)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "lshsample heap", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	LshHeapCursor *cursor = palloc0(sizeof(LshHeapCursor));
	Relation relation = table_open(heap->relid, AccessShareLock);

	cursor->context = context;
	cursor->heap_bits = (uint64) number << HEAP_SHIFT;
	cursor->relation = relation;

	/* As a sequential scan, each range of blocks would count as a scan in the statistics. */
	PredicateLockRelation(relation, GetActiveSnapshot());
	cursor->scan =
		relation->rd_tableam->scan_begin(relation, GetActiveSnapshot(), 0, NULL, NULL,
										 SO_TYPE_TIDRANGESCAN | SO_ALLOW_STRAT | SO_ALLOW_PAGEMODE);
	cursor->stored = table_slot_create(relation, NULL);
	cursor->expression_context = CreateStandaloneExprContext();
	cursor->expression_context->ecxt_scantuple = cursor->stored;
	cursor->filter = ExecInitQual(heap->filter, NULL);
	prepare_row(cursor, heap, layout, ncolumns);
	MemoryContextSwitchTo(caller);
	return cursor;
}

LshHeapCursor *
lsh_heap_open(const LshHeap *heap, int number, const LshLayout *layout, const LshJob *job,
			  void *state)
{
	LshHeapCursor *cursor = open_cursor(heap, number, layout, layout->ncolumns);

	cursor->feed = lsh_feed_create(&cursor->layout, cursor->types, job, state);
	return cursor;
}

void
lsh_heap_close(LshHeapCursor *cursor)
{
	if (cursor->feed != NULL)
		lsh_feed_finish(cursor->feed);
	FreeExprContext(cursor->expression_context, true);
	ExecDropSingleTupleTableSlot(cursor->stored);
	table_endscan(cursor->scan);
	table_close(cursor->relation, NoLock);
	MemoryContextDelete(cursor->context);
}

static void
seek(LshHeapCursor *cursor, BlockNumber first, BlockNumber count)
{
	MemoryContext caller = MemoryContextSwitchTo(cursor->context);

	table_rescan(cursor->scan, NULL);
	heap_setscanlimits(cursor->scan, first, count);
	MemoryContextSwitchTo(caller);
}

/* Step to the next stored row that passes the filter. */
static inline bool
advance(LshHeapCursor *cursor)
{
	while (table_scan_getnextslot(cursor->scan, ForwardScanDirection, cursor->stored))
	{
		if (cursor->filter == NULL || ExecQualAndReset(cursor->filter, cursor->expression_context))
			return true;
		CHECK_FOR_INTERRUPTS();
	}
	return false;
}

/* Fill cursor->row from the stored row, and return its place. */
static inline uint64
compute_row(LshHeapCursor *cursor)
{
	ItemPointer tid = &cursor->stored->tts_tid;

	if (cursor->projection != NULL)
	{
		ResetExprContext(cursor->expression_context);
		ExecProject(cursor->projection);
	}
	else
		slot_getsomeattrs(cursor->stored, cursor->attributes);
	return cursor->heap_bits | (uint64) ItemPointerGetBlockNumber(tid) << BLOCK_SHIFT |
		   ItemPointerGetOffsetNumber(tid);
}

static inline void
feed_row(LshHeapCursor *cursor)
{
	uint64 place = compute_row(cursor);

	lsh_feed_row(cursor->feed, cursor->row->tts_values, cursor->row->tts_isnull, place);
}

void
lsh_heap_read(LshHeapCursor *cursor, BlockNumber first, BlockNumber count)
{
	if (first == 0)
		pgstat_count_heap_scan(cursor->relation);
	seek(cursor, first, count);
	while (advance(cursor))
		feed_row(cursor);
}

/* Vacuum may cut empty blocks off the end at any time, so they must not affect the probe. */
static BlockNumber
blocks_in_use(const LshScanPlan *plan, int number)
{
	const LshHeap *heap = list_nth(plan->heaps, number);
	LshHeapCursor *cursor = open_cursor(heap, number, &plan->layout, plan->layout.ncolumns);
	BlockNumber blocks = heap->blocks;

	for (; blocks > 0; blocks--)
	{
		CHECK_FOR_INTERRUPTS();
		seek(cursor, blocks - 1, 1);
		if (table_scan_getnextslot(cursor->scan, ForwardScanDirection, cursor->stored))
			break;
	}
	lsh_heap_close(cursor);
	return blocks;
}

/* A sketch of ids and places alone. */
static LshSketch *
sketch_of_places(int wanted)
{
	LshFeature *feature = palloc(sizeof(LshFeature));
	LshDesign design;

	*feature = (LshFeature){.kind = LSH_NUMBER, .length = 1};
	design =
		lsh_design_uniform(lsh_space_create(feature, 1, LSH_EUCLIDEAN, LSH_MISSING_SKIP), wanted);
	design.deferred = true;
	return lsh_sketch_create(&design);
}

static void
probe_block(LshHeapCursor *cursor, const LshRowIds *ids, BlockNumber block, LshSketch *sketch)
{
	CHECK_FOR_INTERRUPTS();
	seek(cursor, block, 1);
	while (advance(cursor))
	{
		LshEntry entry = {.place = compute_row(cursor), .weight = 1};

		entry.id = lsh_row_id(ids, cursor->row->tts_values, cursor->row->tts_isnull, entry.place);
		sketch->tally.rows++;
		if (lsh_uniform(entry.id) < sketch->threshold)
			lsh_sketch_offer(sketch, entry, NULL, 0, NULL, NULL, NULL);
	}
}

/* All heaps' blocks are cut into equal runs, and one random block of each run is read. */
double
lsh_heap_probe(const LshScanPlan *plan, int wanted, uint64 **places, int *count, bool *complete)
{
	int nheaps = list_length(plan->heaps);
	uint64 *ends = palloc0(sizeof(uint64) * (nheaps + 1));
	uint64 stream = lsh_hash_add(plan->layout.seed, BLOCK_STREAM);
	LshSketch *sketch = sketch_of_places(wanted);
	LshHeapCursor *cursor = NULL;
	LshRowIds *ids = NULL;
	int number = 0;
	uint64 total;
	uint64 runs;

	for (int h = 0; h < nheaps; h++)
		ends[h + 1] = ends[h] + blocks_in_use(plan, h);
	total = ends[nheaps];
	runs = Min(total, PROBED_BLOCKS);
	for (uint64 run = 0; run < runs; run++)
	{
		uint64 start = run * total / runs;
		uint64 block = start + lsh_hash_add(stream, run) % ((run + 1) * total / runs - start);

		if (cursor == NULL || block >= ends[number + 1])
		{
			if (cursor != NULL)
				lsh_heap_close(cursor);
			while (block >= ends[number + 1])
				number++;
			cursor = open_cursor(list_nth(plan->heaps, number), number, &plan->layout,
								 plan->layout.ncolumns);
			ids = lsh_row_ids_create(&cursor->layout, cursor->types);
		}
		probe_block(cursor, ids, (BlockNumber) (block - ends[number]), sketch);
	}
	if (cursor != NULL)
		lsh_heap_close(cursor);

	lsh_sketch_trim(sketch, wanted);
	*places = lsh_sketch_places(sketch, NULL);
	*count = sketch->count;
	*complete = runs == total;
	return runs == 0 ? 0 : (double) sketch->tally.rows * (double) total / (double) runs;
}

static void
fetch(LshHeapCursor *cursor, uint64 place)
{
	ItemPointerData tid;

	CHECK_FOR_INTERRUPTS();
	ItemPointerSet(&tid, (BlockNumber) (place >> BLOCK_SHIFT), (OffsetNumber) place);
	if (!table_tuple_fetch_row_version(cursor->relation, &tid, GetActiveSnapshot(), cursor->stored))
		elog(ERROR, "a sampled row is no longer visible");
}

void
lsh_heap_fetch(const LshScanPlan *plan, const uint64 *places, int count, const LshJob *job,
			   void *state)
{
	for (int i = 0; i < count;)
	{
		int number = (int) (places[i] >> HEAP_SHIFT);
		LshHeapCursor *cursor =
			lsh_heap_open(list_nth(plan->heaps, number), number, &plan->layout, job, state);

		for (; i < count && (int) (places[i] >> HEAP_SHIFT) == number; i++)
		{
			fetch(cursor, places[i]);
			feed_row(cursor);
		}
		lsh_heap_close(cursor);
	}
}

void
lsh_heap_fetch_rows(const LshScanPlan *plan, const uint64 *places, int count, LshRowVisitor visit,
					void *context)
{
	int ncolumns = list_length(plan->columns);
	Datum *values = palloc(sizeof(Datum) * ncolumns);
	bool *nulls = palloc(sizeof(bool) * ncolumns);

	for (int i = 0; i < count;)
	{
		int number = (int) (places[i] >> HEAP_SHIFT);
		LshHeapCursor *cursor =
			open_cursor(list_nth(plan->heaps, number), number, &plan->layout, ncolumns);

		for (; i < count && (int) (places[i] >> HEAP_SHIFT) == number; i++)
		{
			fetch(cursor, places[i]);
			compute_row(cursor);
			for (int c = 0; c < ncolumns; c++)
			{
				values[c] = cursor->row->tts_values[cursor->positions[c]];
				nulls[c] = cursor->row->tts_isnull[cursor->positions[c]];
			}
			visit(context, values, nulls);
		}
		lsh_heap_close(cursor);
	}
}
