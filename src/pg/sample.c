/* sample(): rows of a source with their weights. */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/typcache.h"

#include "base/loop.h"
#include "base/memory.h"
#include "base/select.h"
#include "cluster/prune.h"
#include "pg/arguments.h"
#include "pg/checks.h"
#include "pg/compat.h"
#include "pg/draw.h"
#include "pg/progress.h"
#include "pg/scan_heap.h"

/* To prune, draw this many times the rows asked for, and enough to tell noise by. */
#define PRUNING_MARGIN 2
#define PRUNING_ROWS 20000

typedef struct Output
{
	ReturnSetInfo *result;
	const LshSource *source;
	const LshSketch *sketch;
	LshPicks picks;
	int32 *order; /* the picks, by ascending place or id */
	uint64 *keys; /* those places or ids */
	int emitted;

	MemoryContext row_context;
	TupleDesc row_type;
	double *strata; /* their codes, ascending */
	bool *taken;
} Output;

static Oid
source_of(FunctionCallInfo fcinfo)
{
	Oid type = get_fn_expr_argtype(fcinfo->flinfo, 0);
	Oid relid = get_typ_typrelid(type);

	if (!OidIsValid(relid))
		ereport(
			ERROR,
			(errcode(ERRCODE_DATATYPE_MISMATCH),
			 errmsg("the source of a sample must be given by its row type, not as %s",
					format_type_be(type)),
			 errhint("For a table called readings, write lshsample.sample(NULL::readings, ...).")));
	return relid;
}

/* Which entries of the sketch are noise.  "pruned" gets how many of the table's rows that means. */
static bool *
find_noise(LshSketch *sketch, const LshOptions *options, int *clean, double *pruned)
{
	LshPicks all = lsh_pick(sketch, sketch->count, NULL, options->seed);
	LshSample *sample = lsh_sample_create(sketch, &all, options, false);
	bool *noise = lsh_find_noise(sample, options);
	bool *excluded = lsh_big_array(bool, sketch->count);

	*clean = 0;
	*pruned = 0;
	foreach_row (row, all.count)
	{
		excluded[all.entry[row]] = noise[row];
		*clean += !noise[row];
		*pruned += noise[row] ? all.stands_for[row] : 0;
	}
	lsh_big_free(noise);
	lsh_sample_free(sample);
	return excluded;
}

/* Noise is sparse, so it can fill most of a density-biased sketch; then a larger one is drawn. */
static LshSketch *
draw_pruned(LshSource *source, const LshOptions *options, int *size, bool **excluded)
{
	double least = PRUNING_ROWS;

	for (;;)
	{
		LshSketch *sketch = lsh_sketch_source(source, options, PRUNING_MARGIN, (int) least, size);
		bool whole = isinf(sketch->threshold);
		double pruned;
		int clean;

		if (sketch->count == 0)
			return sketch;
		lsh_progress_phase(source->relid, LSH_PHASE_SOLVE);
		*excluded = find_noise(sketch, options, &clean, &pruned);
		if (whole || clean >= *size || least >= 2.0 * LSH_MAX_SAMPLE_SIZE)
		{
			if (pruned > 0)
				ereport(NOTICE,
						(errmsg("pruned %s%.0f of %lld rows as noise", whole ? "" : "about ",
								pruned, (long long) sketch->tally.rows)));
			return sketch;
		}
		least = fmin(1.5 * sketch->count * *size / (clean + 1.0), 2.0 * LSH_MAX_SAMPLE_SIZE);
		lsh_big_free(*excluded);
		lsh_sketch_free(sketch);
	}
}

static int64
stratum_of(const Output *output, int entry)
{
	const LshSketch *sketch = output->sketch;

	if (sketch->strata != NULL)
		return 1 + lsh_codes_find(output->strata, sketch->strata->count,
								  sketch->strata->items[(int) sketch->entries[entry].group].code);
	return sketch->design.hashed ? lsh_sketch_slots(sketch, entry)[0] : 1;
}

static void
emit(Output *output, int pick, const Datum *values, const bool *nulls)
{
	MemoryContext caller = MemoryContextSwitchTo(output->row_context);
	int width = output->row_type->natts;
	Datum *row = palloc0(sizeof(Datum) * width);
	bool *row_nulls = memset(palloc(sizeof(bool) * width), true, sizeof(bool) * width);
	Datum result[3];
	bool result_nulls[3] = {false};
	ListCell *cell;

	foreach (cell, output->source->plan->columns)
	{
		int attribute = ((LshColumn *) lfirst(cell))->number - 1;

		if (attribute < 0)
			continue;
		row[attribute] = values[foreach_current_index(cell)];
		row_nulls[attribute] = nulls[foreach_current_index(cell)];
	}
	result[0] = HeapTupleGetDatum(heap_form_tuple(output->row_type, row, row_nulls));
	result[1] = Float8GetDatum(output->picks.stands_for[pick]);
	result[2] = Int64GetDatum(stratum_of(output, output->picks.entry[pick]));
	tuplestore_putvalues(output->result->setResult, output->result->setDesc, result, result_nulls);
	output->emitted++;
	MemoryContextSwitchTo(caller);
	MemoryContextReset(output->row_context);
}

static void
emit_next(void *context, const Datum *values, const bool *nulls)
{
	Output *output = context;

	emit(output, output->order[output->emitted], values, nulls);
}

/* Rows with equal ids are equal, so any of them will do. */
static void
emit_if_picked(void *context, uint64 id, const Datum *values, const bool *nulls)
{
	Output *output = context;
	int at = 0;

	for (int end = output->picks.count; at < end;)
	{
		int middle = at + (end - at) / 2;

		if (output->keys[middle] < id || (output->keys[middle] == id && output->taken[middle]))
			at = middle + 1;
		else
			end = middle;
	}
	if (at == output->picks.count || output->keys[at] != id)
		return;
	output->taken[at] = true;
	emit(output, output->order[at], values, nulls);
}

static void
prepare_output(Output *output, const LshScanPlan *plan)
{
	const LshSketch *sketch = output->sketch;
	int count = output->picks.count;
	uint64 *keys = lsh_big_array(uint64, count);

	foreach_row (i, count)
	{
		const LshEntry *entry = &sketch->entries[output->picks.entry[i]];

		keys[i] = plan->direct ? entry->place : entry->id;
	}
	output->order = lsh_order(keys, count);
	output->keys = lsh_big_array(uint64, count);
	foreach_row (i, count)
		output->keys[i] = keys[output->order[i]];
	lsh_big_free(keys);

	output->row_context =
		AllocSetContextCreate(CurrentMemoryContext, "lshsample row", ALLOCSET_DEFAULT_SIZES);
	output->row_type = lookup_rowtype_tupdesc_copy(get_rel_type_id(output->source->relid), -1);
	if (sketch->strata != NULL)
	{
		output->strata = palloc(sizeof(double) * sketch->strata->count);
		for (int s = 0; s < sketch->strata->count; s++)
			output->strata[s] = sketch->strata->items[s].code;
		lsh_codes_distinct(output->strata, sketch->strata->count);
	}
}

/* False if the rows could not be told apart, so that some may be the wrong ones. */
static bool
emit_picks(Output *output, LshSource *source)
{
	const LshScanPlan *plan = source->plan;

	prepare_output(output, plan);
	if (plan->direct)
	{
		lsh_heap_fetch_rows(plan, output->keys, output->picks.count, emit_next, output);
		return true;
	}
	output->taken = lsh_big_array(bool, output->picks.count);
	if (!lsh_scan_picked(source, output->keys, output->picks.count, emit_if_picked, output))
		return false;
	if (output->emitted < output->picks.count)
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("%s gave other rows when it was read again", source->sql_name),
						errhint("Pass a key, or store its rows in a table first.")));
	return true;
}

static bool
draw_and_emit(LshSource *source, const LshOptions *options, ReturnSetInfo *result)
{
	Output output = {.result = result, .source = source};
	bool *excluded = NULL;
	int size;
	LshSketch *sketch = options->prune ? draw_pruned(source, options, &size, &excluded)
									   : lsh_sketch_source(source, options, 1, 0, &size);
	bool emitted = true;

	lsh_check_skipped(source->space, &sketch->tally);
	if (sketch->count > 0)
	{
		if (sketch->strata != NULL)
			size = Max(size, sketch->strata->count);
		output.sketch = sketch;
		output.picks = lsh_pick(sketch, size, excluded, options->seed);
		emitted = emit_picks(&output, source);
	}
	lsh_sketch_free(sketch);
	return emitted;
}

PG_FUNCTION_INFO_V1(lsh_sql_sample);
Datum
lsh_sql_sample(PG_FUNCTION_ARGS)
{
	const LshPositions positions = {.features = 2,
									.sample_size = 3,
									.sampler = 4,
									.prune = 5,
									.seed = 6,
									.key = 7,
									.options = 8};
	Oid relid = source_of(fcinfo);
	LshOptions *options = lsh_arguments(fcinfo, LSH_CALL_SAMPLE, positions);
	LshSource *source = lsh_source_open_to_sample(relid, options);
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	InitMaterializedSRF(fcinfo, 0);
	while (!draw_and_emit(source, options, result))
	{
		tuplestore_clear(result->setResult);
		source->identity++;
		source->plan = NULL;
	}
	lsh_progress_end();
	return (Datum) 0;
}
