/* Sketching a source. */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "utils/builtins.h"

#include "base/memory.h"
#include "pg/checks.h"
#include "pg/draw.h"
#include "pg/key.h"
#include "pg/progress.h"
#include "pg/scan_heap.h"
#include "sample/pilot.h"

/* With fewer usable rows than this in the probed blocks, the pilot reads the whole source. */
#define LEAST_PILOT_ROWS 512

/* Wider points are not carried through the scan: most would be dropped again. */
#define DEFERRED_FROM_WIDTH 129

typedef struct Filling
{
	LshSketch *sketch;
	const int32 *next_entry;
} Filling;

static LshDesign
uniform_design(LshSource *source, int size)
{
	const LshScanPlan *plan = lsh_scan_plan(source);
	LshDesign design = lsh_design_uniform(source->space, size);

	design.weighted = source->weight != NULL;
	design.grouped = source->groups != NIL;
	design.placed = plan->direct;
	design.ids_from_places = plan->layout.identity == NIL;
	return design;
}

static void
fill_points(void *state, LshBatch *batch)
{
	Filling *filling = state;
	const LshSpace *space = filling->sketch->design.space;

	for (int r = 0; r < batch->count; r++)
	{
		double *point = batch->points + (Size) r * space->width;

		if (space->missing == LSH_MISSING_MEAN)
			lsh_space_clean(space, point, false);
		lsh_sketch_put_point(filling->sketch, *filling->next_entry++, point,
							 lsh_batch_notes(batch, space, r), batch->names);
	}
}

static const LshSpace *
filling_space(const void *state)
{
	return ((const Filling *) state)->sketch->design.space;
}

static bool
filling_needs_notes(const void *state)
{
	return true;
}

static void
fetch_deferred_points(const LshScanPlan *plan, LshSketch *sketch)
{
	static const LshJob job = {
		.add = fill_points, .space = filling_space, .needs_notes = filling_needs_notes};
	int32 *entries;
	uint64 *places = lsh_sketch_places(sketch, &entries);
	Filling filling = {sketch, entries};

	lsh_sketch_undefer(sketch);
	lsh_heap_fetch(plan, places, sketch->count, &job, &filling);
	lsh_big_free(places);
	lsh_big_free(entries);
}

bool
lsh_needs_other_ids(LshSource *source, const LshSketch *sketch)
{
	if (!source->plan->ids_may_repeat)
		return false;
	if (source->key_given)
	{
		/* Equal ids can also come from chance, so the source has the last word. */
		if (lsh_sketch_ids_repeat(sketch) || lsh_sketch_has_equal_ids(sketch))
			lsh_check_key(source);
		source->plan->ids_may_repeat = false;
		return false;
	}
	if (!lsh_sketch_ids_repeat(sketch))
		return false;
	source->identity++;
	source->plan = NULL;
	return true;
}

/* Scan until the sketch is one that any other plan would also have given. */
static LshSketch *
scan_into_sketch(LshSource *source, LshDesign design)
{
	for (;;)
	{
		const LshScanPlan *plan = lsh_scan_plan(source);
		LshSketch *sketch;
		bool settled;

		design.count_repeats = plan->ids_may_repeat;
		design.deferred = plan->direct && design.space->width >= DEFERRED_FROM_WIDTH &&
						  design.sampler != LSH_UNIFORM;
		sketch = lsh_sketch_create(&design);
		lsh_scan(source, &lsh_sketch_job, sketch);

		/* Weights come from the lowest priority not kept, so the scan must have met that row. */
		settled = lsh_sketch_settle(sketch) &&
				  (isinf(design.threshold) || sketch->threshold < design.threshold);

		if (lsh_needs_other_ids(source, sketch))
		{
			lsh_sketch_free(sketch);
			continue;
		}
		if (settled)
		{
			if (design.deferred)
				fetch_deferred_points(plan, sketch);
			return sketch;
		}
		if (isinf(design.threshold))
			design.spare =
				(int) Min(4 * (int64) design.spare + design.size, 4 * LSH_MAX_SAMPLE_SIZE);
		design.threshold = INFINITY;
		lsh_sketch_free(sketch);
	}
}

/* Not if the blocks cannot hold more than "kept" rows, or are few and their key must be checked. */
static bool
worth_probing(const LshScanPlan *plan, int kept)
{
	double blocks = 0;
	ListCell *cell;

	if (!plan->direct)
		return false;
	foreach (cell, plan->heaps)
		blocks += ((LshHeap *) lfirst(cell))->blocks;
	return blocks * MaxHeapTuplesPerPage > kept &&
		   !(plan->ids_may_repeat && blocks < LSH_PILOT_ROWS);
}

/* A source with no blocks to probe is scanned, keeping "scanned_size" rows in case that is all. */
static LshSketch *
take_pilot(LshSource *source, int scanned_size, double *rows)
{
	const LshScanPlan *plan = lsh_scan_plan(source);
	LshDesign design = uniform_design(source, LSH_PILOT_ROWS);
	LshSketch *sketch;

	lsh_progress_phase(source->relid, LSH_PHASE_PILOT);
	if (worth_probing(plan, Max(scanned_size / 2, LSH_PILOT_ROWS)))
	{
		uint64 *places;
		int count;
		bool complete;
		double seen = lsh_heap_probe(plan, LSH_PILOT_ROWS, &places, &count, &complete);

		sketch = lsh_sketch_create(&design);
		lsh_heap_fetch(plan, places, count, &lsh_sketch_job, sketch);
		lsh_big_free(places);
		lsh_sketch_settle(sketch);
		*rows = count > 0 ? seen * (double) sketch->tally.rows / count : 0;
		if (complete && count == seen)
			return sketch;
		if (sketch->count >= LEAST_PILOT_ROWS)
		{
			sketch->threshold = 1; /* finite, since these are not all the rows */
			return sketch;
		}
		lsh_sketch_free(sketch);
	}
	design.size = Max(scanned_size, LSH_PILOT_ROWS);
	sketch = scan_into_sketch(source, design);
	*rows = (double) sketch->tally.rows;
	return sketch;
}

LshSketch *
lsh_pilot_sketch(LshSource *source, double *rows)
{
	return take_pilot(source, LSH_PILOT_ROWS, rows);
}

/* There cannot be more centres than rows, so a large k is refused only if there are many. */
static void
check_memory(const LshSource *source, const LshOptions *options)
{
	Datum rows;

	if (!lsh_centers_fit(options, source->space, LSH_MAX_K) &&
		lsh_query_value(
			psprintf("SELECT pg_catalog.count(*) FROM (SELECT FROM %s LIMIT %d) AS first",
					 source->sql_name, LSH_MAX_K),
			&rows))
		lsh_check_centers_fit(options, source->space, (double) DatumGetInt64(rows));
}

static int
room_for(int size, double margin, int least)
{
	return (int) fmin(fmax(size * margin, least), 2.0 * LSH_MAX_SAMPLE_SIZE);
}

LshSketch *
lsh_sketch_source(LshSource *source, const LshOptions *options, double margin, int least, int *size)
{
	LshDesign design = uniform_design(source, lsh_sample_size(options, source->space));
	bool uniform = options->sampler == LSH_UNIFORM || options->sampler == LSH_EVERY_ROW;

	/* A fit uses a small table whole, but rows that are returned have a bucket or a stratum. */
	bool whole_will_do = uniform || (!source->whole_rows && isnan(options->precision));
	int room = room_for(design.size, margin, least);
	LshSample *sample = NULL;
	double rows;
	LshSketch *pilot;
	bool exact;

	check_memory(source, options);
	pilot = take_pilot(
		source, uniform || (whole_will_do && source->plan->sharding == NULL) ? room : 0, &rows);
	exact = isinf(pilot->threshold);
	*size = design.size;
	lsh_check_text_features(pilot, source->unlisted_text, rows);
	if (pilot->count == 0 || (exact && whole_will_do && (uniform || pilot->count <= design.size)) ||
		(uniform && !source->plan->direct))
		return pilot;

	if (!uniform && !(whole_will_do && rows <= design.size / 2.0))
	{
		LshPicks picks = lsh_pick(pilot, LSH_PILOT_ROWS, NULL, options->seed);

		sample = lsh_sample_create(pilot, &picks, options, false);
		*size = lsh_design_from_pilot(&design, sample, rows, options);
	}
	design.size = room_for(design.size, margin, least);
	if (design.sampler != LSH_UNIFORM)
		design.spare = lsh_spare_rows(design.size);
	if (design.placed)
		lsh_design_foretell(&design, sample, rows);
	if (sample != NULL)
		lsh_sample_free(sample);
	lsh_sketch_free(pilot);
	lsh_progress_phase(source->relid, LSH_PHASE_SCAN);
	return scan_into_sketch(source, design);
}
