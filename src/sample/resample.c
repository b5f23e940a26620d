/* Two-phase sampling. */
#include "postgres.h"

#include "miscadmin.h"

#include "base/loop.h"
#include "base/memory.h"
#include "base/random.h"
#include "sample/pick.h"
#include "sample/pilot.h"
#include "sample/resample.h"

/* The pool has this many rows for each one drawn, unless the points are too wide to hold so many.
 */
#define POOL_FACTOR 4
#define POOLED_UP_TO_WIDTH 64

static bool
needs_pilot(const LshOptions *options)
{
	return options->sampler == LSH_DENSITY || options->sampler == LSH_STRATIFIED;
}

int
lsh_pool_size(const LshOptions *options, const LshSpace *space, bool partial)
{
	int size = lsh_sample_size(options, space);

	if (!needs_pilot(options) || space->width > POOLED_UP_TO_WIDTH)
		return size;
	return size * (partial ? POOL_FACTOR / 2 : POOL_FACTOR);
}

/* Each row's place in the new sketch is its index among the picks. */
static void
pour(const LshSketch *pool, const LshPicks *picks, const double *weights, LshSketch *sketch)
{
	const LshSpace *space = sketch->design.space;
	LshBatch *batch = lsh_batch_create(space, sketch->design.weighted, false);

	batch->names = pool->names;
	lsh_batch_take_notes(batch, space);
	for (int i = 0; i < picks->count; i++)
	{
		int row = batch->count++;

		lsh_store_get(&pool->points, picks->entry[i], batch->points + (Size) row * space->width);
		batch->ids[row] = lsh_mix(pool->entries[picks->entry[i]].id);
		batch->places[row] = i;
		if (batch->notes != NULL)
			memcpy(lsh_batch_notes(batch, space, row), lsh_sketch_notes(pool, picks->entry[i]),
				   sizeof(LshTermNote) * space->nsparse);
		if (batch->weights != NULL)
			batch->weights[row] = weights[i];
		if (batch->count == batch->capacity || i == picks->count - 1)
		{
			CHECK_FOR_INTERRUPTS();
			lsh_sketch_add(sketch, batch);
			batch->count = 0;
		}
	}
}

LshSample *
lsh_resample(LshSketch *pool, int size, const LshOptions *options)
{
	LshDesign design = lsh_design_uniform(pool->design.space, size);
	bool two_phases = needs_pilot(options) && !pool->design.hashed && pool->count > size;
	LshPicks first = lsh_pick(pool, two_phases ? pool->count : size, NULL, options->seed);
	LshPicks picks;
	LshSketch *sketch;
	double *weights;

	if (!two_phases)
		return lsh_sample_create(pool, &first, options, false);

	weights = lsh_big_array(double, first.count);
	foreach_row (i, first.count)
		weights[i] = pool->entries[first.entry[i]].weight * first.stands_for[i];
	picks = lsh_pick(pool, LSH_PILOT_ROWS, NULL, options->seed);
	size = lsh_design_from_pilot(&design, lsh_sample_create(pool, &picks, options, false),
								 first.count, options);
	design.spare = design.size;
	design.weighted = pool->design.weighted;
	design.hashing.weight_unit = design.weighted ? lsh_weight_unit(weights, first.count) : 1;
	sketch = lsh_sketch_create(&design);
	pour(pool, &first, weights, sketch);
	lsh_big_free(weights);
	lsh_sketch_settle(sketch);

	picks = lsh_pick(sketch, size, NULL, options->seed);
	foreach_row (i, picks.count)
	{
		LshEntry *entry = &sketch->entries[picks.entry[i]];

		entry->weight = pool->entries[first.entry[entry->place]].weight;
		picks.stands_for[i] *= first.stands_for[entry->place];
	}
	picks.whole = picks.whole && first.whole;
	sketch->tally = pool->tally;
	return lsh_sample_create(sketch, &picks, options, true);
}
