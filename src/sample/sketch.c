/* Filling a sketch. */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "base/bounds.h"
#include "base/loop.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/select.h"
#include "sample/sketch.h"

/* Pairs of equal ids per row.  Below this they add next to nothing to the sample's variance. */
#define HARMLESS_REPEATS 0.05

/* A trim visits every row kept, so a sketch of up to this size takes more memory to trim less
 * often. */
#define SMALL_SKETCH 32768

LshSketch *
lsh_sketch_create(const LshDesign *design)
{
	LshSketch *sketch = palloc0(sizeof(LshSketch));
	const LshSpace *space = design->space;

	sketch->context = CurrentMemoryContext;
	sketch->design = *design;
	sketch->threshold = design->threshold;
	lsh_tally_init(&sketch->tally, space);
	sketch->entries = lsh_big_array(LshEntry, 0);
	lsh_store_init(&sketch->points, space->width);
	if (space->nsparse > 0)
		sketch->notes = lsh_big_array(LshTermNote, 0);
	sketch->names = lsh_names_create();
	if (design->hashed || design->strata.npivots > 0)
		sketch->folder = lsh_folder_create(space, design->hashing.seed);
	if (design->hashed)
	{
		sketch->hasher = lsh_hasher_create(space, &design->hashing);
		sketch->counters = lsh_counters_create(&design->hashing);
		sketch->slots = lsh_big_array(uint32, 0);
	}
	if (design->sampler == LSH_STRATIFIED)
		sketch->strata = lsh_strata_create(&sketch->design.strata);
	if (design->strata.npivots > 0)
		sketch->pivots = lsh_pivots_create(design->strata.pivots, design->strata.npivots,
										   lsh_folded_dims(space));
	if (design->count_repeats)
		sketch->id_counts = lsh_big_array(uint32, LSH_ID_COUNTERS);
	return sketch;
}

void
lsh_sketch_free(LshSketch *sketch)
{
	lsh_big_free(sketch->entries);
	lsh_big_free(sketch->slots);
	lsh_big_free(sketch->points.numbers);
	lsh_big_free(sketch->notes);
	lsh_big_free(sketch->id_counts);
	if (sketch->counters != NULL)
		lsh_big_free(sketch->counters->counts);
}

static double
priority_of(const LshSketch *sketch, const LshEntry *entry, const uint32 *slots, int stride)
{
	double priority = lsh_uniform(entry->id);

	if (sketch->strata != NULL)
	{
		const LshStratum *stratum = &sketch->strata->items[(int) entry->group];
		double rows = (double) Max(stratum->rows, 1);

		return priority * (rows / lsh_stratum_claim(sketch->strata, stratum, rows));
	}
	if (sketch->design.sampler == LSH_DENSITY)
		priority *= lsh_crowding(&sketch->design.hashing,
								 lsh_counters_density(sketch->counters, slots, stride));
	priority /= entry->weight;
	return Min(priority, DBL_MAX);
}

static void
move_entry(LshSketch *sketch, int from, int to)
{
	LshStore *points = &sketch->points;

	sketch->entries[to] = sketch->entries[from];
	if (sketch->slots != NULL)
		memcpy(lsh_sketch_slots(sketch, to), lsh_sketch_slots(sketch, from),
			   sizeof(uint32) * sketch->design.hashing.tables);
	if (!sketch->design.deferred)
		memcpy(lsh_store_row(points, to), lsh_store_row(points, from),
			   (Size) points->width * points->number_size);
	if (!sketch->design.deferred && sketch->notes != NULL)
		memcpy(lsh_sketch_notes(sketch, to), lsh_sketch_notes(sketch, from),
			   sizeof(LshTermNote) * sketch->design.space->nsparse);
}

static void
forget_unused_names(LshSketch *sketch)
{
	const LshSpace *space = sketch->design.space;
	MemoryContext caller = MemoryContextSwitchTo(sketch->context);
	LshNames *used = lsh_names_create();

	MemoryContextSwitchTo(caller);
	for (int e = 0; e < sketch->count; e++)
	{
		CHECK_FOR_INTERRUPTS();
		for (int i = space->dims; i < space->width; i++)
			lsh_names_copy(used, sketch->names, lsh_store_number(&sketch->points, e, i));
		if (sketch->notes != NULL)
			lsh_notes_copy_names(used, sketch->names, lsh_sketch_notes(sketch, e), space->nsparse);
	}
	lsh_names_free(sketch->names);
	sketch->names = used;
}

void
lsh_sketch_trim(LshSketch *sketch, int count)
{
	double *priorities = sketch->count > count ? lsh_big_array(double, sketch->count) : NULL;
	int before = sketch->count;
	bool grows = sketch->design.sampler != LSH_UNIFORM;

	if (!grows && priorities == NULL && isinf(sketch->threshold))
		return;
	for (int e = 0; e < sketch->count; e++)
	{
		LshEntry *entry = &sketch->entries[e];

		CHECK_FOR_INTERRUPTS();
		if (sketch->design.sampler == LSH_DENSITY && e + 4 < sketch->count)
			lsh_counters_prefetch(sketch->counters, lsh_sketch_slots(sketch, e + 4),
								  sketch->design.hashing.tables);
		if (grows)
			entry->priority = priority_of(sketch, entry, lsh_sketch_slots(sketch, e), 1);
		if (priorities != NULL)
			priorities[e] = entry->priority;
	}
	if (priorities != NULL)
		sketch->threshold = fmin(sketch->threshold, lsh_select(priorities, sketch->count, count));
	lsh_big_free(priorities);

	/* Going backwards, the last entry is always one that stays. */
	for (int e = sketch->count - 1; e >= 0; e--)
	{
		const LshEntry *entry = &sketch->entries[e];

		CHECK_FOR_INTERRUPTS();
		if (entry->priority < sketch->threshold || lsh_entry_leads_stratum(sketch, entry))
			continue;
		if (e != --sketch->count)
			move_entry(sketch, sketch->count, e);
	}
	if (sketch->count < before && lsh_names_count(sketch->names) > 0)
		forget_unused_names(sketch);
}

static void
resize_points(LshSketch *sketch, int capacity)
{
	lsh_store_resize(&sketch->points, capacity);
	if (sketch->notes != NULL)
		sketch->notes = lsh_big_resize(sketch->notes, capacity,
									   sizeof(LshTermNote) * sketch->design.space->nsparse);
}

/* Grow with the rows up to a limit, and from then on drop rows instead. */
static void
make_room(LshSketch *sketch)
{
	const LshDesign *design = &sketch->design;
	int kept = design->size + design->spare;
	int between_trims = design->size <= SMALL_SKETCH ? design->size : design->size / 2;
	int64 limit = kept + between_trims + 256 + (sketch->strata ? 2 * sketch->strata->count : 0);

	if (sketch->capacity >= limit)
	{
		lsh_sketch_trim(sketch, kept);
		if (sketch->count < sketch->capacity - design->size / 4)
			return;
		limit = 2 * (int64) sketch->capacity; /* only if rows that lead a stratum share an id */
	}
	limit = Min(limit, Max(4 * (int64) sketch->capacity, Max(design->expected, 32)));
	sketch->capacity = (int) Min(limit, PG_INT32_MAX);
	sketch->entries = lsh_big_resize(sketch->entries, sketch->capacity, sizeof(LshEntry));
	if (design->hashed)
		sketch->slots = lsh_big_resize(sketch->slots, sketch->capacity,
									   sizeof(uint32) * design->hashing.tables);
	if (!design->deferred)
		resize_points(sketch, sketch->capacity);
}

void
lsh_sketch_put_point(LshSketch *sketch, int entry, const double *point, const LshTermNote *notes,
					 const LshNames *names)
{
	const LshSpace *space = sketch->design.space;

	lsh_store_put(&sketch->points, entry, point);
	for (int i = space->dims; i < space->width; i++)
		lsh_names_copy(sketch->names, names, point[i]);
	if (sketch->notes != NULL && notes == NULL)
		memset(lsh_sketch_notes(sketch, entry), 0, sizeof(LshTermNote) * space->nsparse);
	else if (sketch->notes != NULL)
	{
		memcpy(lsh_sketch_notes(sketch, entry), notes, sizeof(LshTermNote) * space->nsparse);
		lsh_notes_copy_names(sketch->names, names, notes, space->nsparse);
	}
}

void
lsh_sketch_offer(LshSketch *sketch, LshEntry entry, const uint32 *slots, int stride,
				 const double *point, const LshTermNote *notes, const LshNames *names)
{
	entry.priority = priority_of(sketch, &entry, slots, stride);
	if (entry.priority >= sketch->threshold && !lsh_entry_leads_stratum(sketch, &entry))
		return;
	if (sketch->count == sketch->capacity)
		make_room(sketch);
	sketch->entries[sketch->count] = entry;
	for (int table = 0; sketch->slots != NULL && table < sketch->design.hashing.tables; table++)
		lsh_sketch_slots(sketch, sketch->count)[table] = slots[(Size) table * stride];
	if (!sketch->design.deferred)
		lsh_sketch_put_point(sketch, sketch->count, point, notes, names);
	sketch->count++;
}

static inline double
weight_of(const LshBatch *batch, int row)
{
	return batch->weights != NULL ? batch->weights[row] : 1;
}

/* Count a tile in the buckets.  Returns a bit for each row whose density does not rule it out. */
static uint32
count_in_buckets(LshSketch *sketch, const LshBatch *batch, int first, int count,
				 const uint32 *slots)
{
	const double *weights = batch->weights != NULL ? batch->weights + first : NULL;
	uint32 limits[LSH_TILE];

	if (sketch->design.sampler != LSH_DENSITY || isinf(sketch->threshold))
	{
		lsh_counters_add(sketch->counters, slots, weights, NULL, count);
		return PG_UINT32_MAX;
	}
	lsh_density_limits(&sketch->design.hashing, sketch->threshold, batch->ids + first, weights,
					   count, limits);
	return lsh_counters_add(sketch->counters, slots, weights, limits, count);
}

/* Count a tile in its strata.  Returns a bit for each row that could be worth keeping. */
static uint32
count_in_strata(LshSketch *sketch, const LshBatch *batch, int first, int count,
				const int32 *indexes)
{
	bool equal = sketch->design.strata.allocation == LSH_EQUAL;
	uint32 candidates = 0;

	for (int r = 0; r < count; r++)
	{
		LshStratum *stratum = &sketch->strata->items[indexes[r]];
		uint64 id = batch->ids[first + r];
		double per_row = equal ? (double) stratum->rows : 1;

		if (weight_of(batch, first + r) == 0)
			continue;
		stratum->rows++;
		if (id <= stratum->least_id ||
			lsh_uniform(id) * per_row <= 2 * sketch->threshold * Max(stratum->spread, 1))
		{
			stratum->least_id = Min(stratum->least_id, id);
			candidates |= 1U << r;
		}
	}
	return candidates;
}

typedef struct HashedTile
{
	uint32 slots[LSH_MAX_TABLES * LSH_TILE];
	int32 strata[LSH_TILE];
} HashedTile;

static void
hash_tile(LshSketch *sketch, const LshBatch *batch, int first, HashedTile *hashed)
{
	LshTile tile;

	if (sketch->folder == NULL || first >= batch->count)
		return;
	lsh_fold(sketch->folder, batch->points + (Size) first * sketch->design.space->width,
			 Min(LSH_TILE, batch->count - first), &tile);
	if (sketch->hasher != NULL)
	{
		lsh_hash(sketch->hasher, &tile, hashed->slots);
		lsh_counters_prefetch(sketch->counters, hashed->slots,
							  sketch->design.hashing.tables * LSH_TILE);
	}
	if (sketch->pivots != NULL)
		lsh_nearest_pivots(sketch->pivots, &tile, hashed->strata);
}

/* Nearly all rows are ruled out here in bulk, and lsh_sketch_offer decides on the others. */
static void
add_tile(LshSketch *sketch, const LshBatch *batch, int first, int count, HashedTile *hashed)
{
	Size width = sketch->design.space->width;
	const double *points = batch->points + first * width;
	uint32 candidates = (1U << count) - 1;
	const uint32 *slots = hashed->slots;
	int32 *strata = hashed->strata;

	if (sketch->hasher != NULL)
		candidates &= count_in_buckets(sketch, batch, first, count, slots);
	if (sketch->strata != NULL)
	{
		for (int r = 0; sketch->pivots == NULL && r < count; r++)
			strata[r] = lsh_strata_index(sketch->strata, batch->groups[first + r]);
		candidates = count_in_strata(sketch, batch, first, count, strata);
	}
	else if (sketch->design.sampler == LSH_UNIFORM && batch->weights == NULL)
		for (int r = 0; r < count; r++)
			candidates &=
				~((uint32) (lsh_uniform(batch->ids[first + r]) >= sketch->threshold) << r);

	for (; candidates != 0; candidates &= candidates - 1)
	{
		int r = pg_rightmost_one_pos32(candidates);
		LshEntry entry = {batch->ids[first + r], batch->places[first + r],
						  weight_of(batch, first + r), 0, 0};

		if (sketch->strata != NULL)
			entry.group = strata[r];
		else if (batch->groups != NULL)
			entry.group = batch->groups[first + r];
		if (entry.weight > 0)
			lsh_sketch_offer(sketch, entry, slots + r, LSH_TILE, points + r * width,
							 lsh_batch_notes(batch, sketch->design.space, first + r), batch->names);
	}
}

void
lsh_sketch_add(LshSketch *sketch, LshBatch *batch)
{
	const LshDesign *design = &sketch->design;
	HashedTile hashed[2];

	if (design->weighted != (batch->weights != NULL) ||
		(sketch->pivots == NULL && sketch->strata != NULL && batch->groups == NULL))
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("the rows do not have the weights or strata that the sketch expects")));
	lsh_batch_clean(batch, design->space, &sketch->tally);
	for (int r = 0; sketch->id_counts != NULL && r < batch->count; r++)
		sketch->id_counts[batch->ids[r] % LSH_ID_COUNTERS]++;

	/* Hashing runs a tile ahead, so that the counters have reached the cache when they are needed.
	 */
	hash_tile(sketch, batch, 0, &hashed[0]);
	for (int first = 0, turn = 0; first < batch->count; first += LSH_TILE, turn = !turn)
	{
		hash_tile(sketch, batch, first + LSH_TILE, &hashed[!turn]);
		add_tile(sketch, batch, first, Min(LSH_TILE, batch->count - first), &hashed[turn]);
	}
}

/* Compare the pairs of rows that share a counter with the number that chance would give. */
bool
lsh_sketch_ids_repeat(const LshSketch *sketch)
{
	double rows = (double) sketch->tally.rows;
	double pairs = 0;

	for (int i = 0; i < LSH_ID_COUNTERS; i++)
		pairs += sketch->id_counts[i] * (sketch->id_counts[i] - 1.0) / 2;
	return pairs - rows * (rows - 1) / 2 / LSH_ID_COUNTERS > HARMLESS_REPEATS * rows;
}

bool
lsh_sketch_has_equal_ids(const LshSketch *sketch)
{
	uint64 *ids = lsh_big_array(uint64, sketch->count);
	bool equal = false;
	int32 *order;

	foreach_row (e, sketch->count)
		ids[e] = sketch->entries[e].id;
	order = lsh_order(ids, sketch->count);
	for (int i = 1; i < sketch->count; i++)
		equal |= ids[order[i]] == ids[order[i - 1]];
	lsh_big_free(ids);
	lsh_big_free(order);
	return equal;
}

uint64 *
lsh_sketch_places(const LshSketch *sketch, int32 **entries)
{
	uint64 *places = lsh_big_array(uint64, sketch->count);
	int32 *order;

	foreach_row (e, sketch->count)
		places[e] = sketch->entries[e].place;
	order = lsh_order(places, sketch->count);
	foreach_row (i, sketch->count)
		places[i] = sketch->entries[order[i]].place;
	if (entries != NULL)
		*entries = order;
	else
		lsh_big_free(order);
	return places;
}

void
lsh_sketch_undefer(LshSketch *sketch)
{
	sketch->design.deferred = false;
	resize_points(sketch, sketch->count);
}
