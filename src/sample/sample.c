/* From picked rows to the sample that algorithms work on. */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "base/loop.h"
#include "base/memory.h"
#include "base/threads.h"
#include "kernel/rows.h"
#include "sample/pick.h"
#include "sample/pilot.h"
#include "sample/scaling.h"

/* About a millisecond of converting rows. */
#define NUMBERS_PER_TASK (1 << 20)

/* And of looking up their densities. */
#define LOOKUPS_PER_TASK (1 << 15)

void
lsh_sample_raw(const LshSample *sample, int row, double *raw)
{
	const LshStore *store = &sample->sketch->points;

	/* Callers mostly go through the rows in order, and those lie scattered in the store. */
	if (row + 8 < sample->points.count)
		__builtin_prefetch(lsh_store_row(store, sample->entry[row + 8]));
	lsh_store_get(store, sample->entry[row], raw);
	if (sample->space->missing == LSH_MISSING_MEAN)
		lsh_space_clean(sample->space, raw, false);
}

/* "scaled" is scratch space for a point, and may be "raw". */
static void
to_working(const LshSample *sample, const double *raw, double *scaled, float *working)
{
	const LshSpace *space = sample->space;

	lsh_space_scale(space, raw, scaled);
	LSH_KERNEL(lsh_round_to_floats)(scaled, space->gain, space->dims, working);
	for (int c = 0; c < space->ncat; c++)
		working[space->dims + c] = (float) lsh_codes_find(
			sample->codes[c], sample->points.levels[c], raw[space->dims + c]);
}

void
lsh_sample_to_working(const LshSample *sample, const double *raw, float *working)
{
	to_working(sample, raw, sample->scratch + sample->space->width, working);
}

void
lsh_sample_to_raw(const LshSample *sample, const float *working, double *raw)
{
	const LshSpace *space = sample->space;

	for (int i = 0; i < space->dims; i++)
		raw[i] = working[i] / space->gain;
	for (int c = 0; c < space->ncat; c++)
	{
		int level = (int) working[space->dims + c];

		raw[space->dims + c] = level < 0 ? LSH_NULL_CODE : sample->codes[c][level];
	}
	lsh_space_unscale(space, raw, raw);
}

double
lsh_sample_working_distance(const LshSample *sample, double shown)
{
	const LshSpace *space = sample->space;

	return (space->metric == LSH_COSINE ? sqrt(2 * shown) : shown) * space->gain;
}

LshPoints
lsh_points_subset(const LshPoints *points, const int32 *rows, int count)
{
	LshPoints subset = *points;

	subset.count = count;
	subset.values = lsh_big_array(float, (Size) count * points->width);
	for (int i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		memcpy(lsh_point(&subset, i), lsh_point(points, rows[i]), sizeof(float) * points->width);
	}
	return subset;
}

static void
number_categories(LshSample *sample)
{
	const LshSpace *space = sample->space;
	float *mismatch = palloc(sizeof(float) * space->ncat);
	int *levels = palloc(sizeof(int) * space->ncat);
	int count = sample->points.count;

	sample->codes = palloc(sizeof(double *) * space->ncat);
	for (int c = 0; c < space->ncat; c++)
	{
		double *codes = lsh_big_array(double, count);
		double step = fmin(space->scale[space->dims + c] * space->gain, LSH_FLOAT_LIMIT);
		double recent[64] = {0};
		int listed = 0;

		/* Most columns have few values, and this spares sorting their repeats. */
		foreach_row (row, count)
		{
			double code =
				lsh_store_number(&sample->sketch->points, sample->entry[row], space->dims + c);
			double *seen = &recent[(uint64) code % lengthof(recent)];

			if (*seen != code + 1)
				codes[listed++] = code;
			*seen = code + 1;
		}
		levels[c] = lsh_codes_distinct(codes, listed);
		sample->codes[c] = lsh_big_resize(codes, levels[c], sizeof(double));
		mismatch[c] = (float) (step * step);
	}
	sample->points.mismatch = mismatch;
	sample->points.levels = levels;
}

static int
rows_per_task(const LshSpace *space)
{
	return NUMBERS_PER_TASK / (space->width + LSH_FOLD_BLOCK);
}

static void
convert_rows(void *context, int task)
{
	const LshSample *sample = context;
	int first = task * rows_per_task(sample->space);
	int end = Min(first + rows_per_task(sample->space), sample->points.count);
	double point[LSH_MAX_DIMS + LSH_MAX_CATEGORY_COLUMNS];

	for (int row = first; row < end; row++)
	{
		lsh_sample_raw(sample, row, point);
		to_working(sample, point, point, lsh_point(&sample->points, row));
	}
}

static void
make_working_points(LshSample *sample)
{
	const LshSpace *space = sample->space;
	LshPoints *points = &sample->points;

	points->dims = space->dims;
	points->ncat = space->ncat;
	points->width = space->width;
	points->spherical = space->metric == LSH_COSINE;
	points->values = lsh_big_array(float, (Size) points->count * points->width);
	number_categories(sample);
	lsh_parallel_for((points->count - 1) / rows_per_task(space) + 1, convert_rows, sample);
}

/* Rows' slots are those of their entries in the sketch, or else lie in "tiles". */
typedef struct Lookup
{
	LshSample *sample;
	const LshCounters *counters;
	const uint32 *tiles;
	int count;
} Lookup;

static void
look_up_rows(void *context, int task)
{
	const Lookup *lookup = context;
	LshSample *sample = lookup->sample;
	const LshCounters *counters = lookup->counters;
	Size tile_slots = (Size) counters->hashing.tables * LSH_TILE;
	int end = Min((task + 1) * LOOKUPS_PER_TASK, lookup->count);

	for (int row = task * LOOKUPS_PER_TASK; row < end; row++)
	{
		uint32 count =
			lookup->tiles == NULL
				? lsh_counters_density(counters,
									   lsh_sketch_slots(sample->sketch, sample->entry[row]), 1)
				: lsh_counters_density(counters,
									   lookup->tiles + row / LSH_TILE * tile_slots + row % LSH_TILE,
									   LSH_TILE);

		sample->density[row] = (float) Max(count, 1);
		sample->crowding[row] = (float) lsh_crowding(&counters->hashing, count);
	}
}

static void
set_densities(LshSample *sample, int count, const LshCounters *counters, const uint32 *tiles)
{
	lsh_parallel_for((count - 1) / LOOKUPS_PER_TASK + 1, look_up_rows,
					 &(Lookup){sample, counters, tiles, count});
	lsh_counters_describe(counters, &sample->background, &sample->counted);
}

/* The scan hashed nothing, so count the sample's own rows. */
static void
density_from_sample(LshSample *sample, const LshOptions *options)
{
	int all = sample->points.count;
	int count = lsh_weighs_density(options) ? all : Min(all, LSH_SITE_ROWS);
	bool alike = sample->sampler != LSH_STRATIFIED && !sample->sketch->design.weighted;
	LshFolder *folder = lsh_folder_create(sample->space, options->seed);
	LshHashing hashing = lsh_hashing_for(options, lsh_pilot_width(sample, options->seed), all);
	LshHasher *hasher = lsh_hasher_create(sample->space, &hashing);
	Size tile_slots = (Size) hashing.tables * LSH_TILE;
	uint32 *slots = lsh_big_array(uint32, (count / LSH_TILE + 1) * tile_slots);
	LshCounters *counters;

	sample->hashing = hashing;
	if (!alike)
		hashing.weight_unit = lsh_weight_unit(sample->weight, count);
	counters = lsh_counters_create(&hashing);
	for (int first = 0; first < count; first += LSH_TILE)
	{
		uint32 *own = slots + first / LSH_TILE * tile_slots;
		LshTile tile;
		int rows = lsh_fold_sample(sample, folder, first, &tile);

		lsh_hash(hasher, &tile, own);
		lsh_counters_add(counters, own, alike ? NULL : sample->weight + first, NULL, rows);
	}
	set_densities(sample, count, counters, slots);
	lsh_big_free(counters->counts);
	lsh_big_free(slots);
}

LshSample *
lsh_sample_create(LshSketch *sketch, const LshPicks *picks, const LshOptions *options, bool rescale)
{
	LshSample *sample = palloc0(sizeof(LshSample));
	const LshDesign *design = &sketch->design;
	int count = picks->count;
	double weight_unit = 1;

	sample->space = lsh_space_copy(design->space);
	sample->sampler = options->sampler == LSH_EVERY_ROW ? LSH_EVERY_ROW : design->sampler;
	sample->tally = sketch->tally;
	sample->whole = picks->whole;
	sample->points.count = count;
	sample->stands_for = picks->stands_for;
	sample->names = sketch->names;
	sample->sketch = sketch;
	sample->entry = picks->entry;
	sample->scratch = palloc0(sizeof(double) * (LSH_TILE * design->space->width + LSH_FOLD_BLOCK));

	sample->weight = lsh_big_array(double, count);
	foreach_row (row, count)
		sample->weight[row] = design->weighted ? sketch->entries[picks->entry[row]].weight : 1;
	if (design->weighted)
		weight_unit = lsh_weight_unit(sample->weight, count);
	foreach_row (row, count)
		sample->weight[row] *= sample->stands_for[row];

	if (rescale || !sample->space->scaled)
		lsh_fit_scaling(sample, options);
	make_working_points(sample);

	sample->density = lsh_big_array(float, count);
	sample->crowding = lsh_big_array(float, count);
	if (design->hashed)
	{
		sample->hashing = design->hashing;
		set_densities(sample, count, sketch->counters, NULL);
	}
	else
	{
		density_from_sample(sample, options);
		sample->hashing.weight_unit = weight_unit;
	}
	return sample;
}

void
lsh_sample_free(LshSample *sample)
{
	lsh_big_free(sample->points.values);
	lsh_big_free(sample->weight);
	lsh_big_free(sample->stands_for);
	lsh_big_free(sample->density);
	lsh_big_free(sample->crowding);
	lsh_big_free(sample->entry);
}
