/* Storing a sketch, and merging a stored one. */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "miscadmin.h"

#include "base/bounds.h"
#include "base/loop.h"
#include "base/memory.h"
#include "base/select.h"
#include "base/sort_key.h"
#include "kernel/rows.h"
#include "sample/sketch.h"

/* Rows on their way into a sketch, gathered so that they are hashed a tile at a time. */
typedef struct Incoming
{
	int count;
	LshEntry entries[LSH_TILE];
	double *points;
	LshTermNote *notes;
	LshNames *names;
} Incoming;

void
lsh_sketch_walk_design(LshCodec *codec, LshSketch **sketch)
{
	LshDesign design;

	if (!lsh_codec_reading(codec))
		design = (*sketch)->design;
	lsh_design_walk(codec, &design);
	if (lsh_codec_reading(codec))
		*sketch = lsh_sketch_create(&design);
}

static void
walk_id_counts(LshCodec *codec, uint32 *counts)
{
	uint32 *stored;

	if (!lsh_codec_reading(codec))
	{
		lsh_codec_words(codec, counts, LSH_ID_COUNTERS, sizeof(uint32));
		return;
	}
	stored = palloc(sizeof(uint32) * LSH_ID_COUNTERS);
	lsh_codec_words(codec, stored, LSH_ID_COUNTERS, sizeof(uint32));
	for (int i = 0; i < LSH_ID_COUNTERS; i++)
		counts[i] += stored[i];
	pfree(stored);
}

/* All but the point.  Of its slots and its point, a row is stored with the one that it has. */
static void
walk_entry(LshCodec *codec, LshSketch *sketch, LshEntry *entry, uint32 *slots)
{
	const LshDesign *design = &sketch->design;

	lsh_codec_words(codec, &entry->priority, 1, sizeof(double));
	lsh_codec_words(codec, &entry->id, 1, sizeof(uint64));
	if (design->placed)
		lsh_codec_words(codec, &entry->place, 1, sizeof(uint64));
	if (design->weighted)
		lsh_codec_double(codec, "weight", &entry->weight, DBL_TRUE_MIN, LSH_MAX_WEIGHT);
	if (design->grouped || sketch->strata != NULL)
		lsh_codec_double(codec, "group", &entry->group, 0, LSH_MAX_CODE);
	if (design->deferred && design->hashed)
	{
		lsh_codec_words(codec, slots, design->hashing.tables, sizeof(uint32));
		for (int table = 0; table < design->hashing.tables; table++)
			lsh_codec_require(codec, slots[table] >> design->hashing.bits == (uint32) table,
							  "A row is in a bucket that does not exist.");
	}
}

static void
walk_notes(LshCodec *codec, const LshSpace *space, LshTermNote *notes, int row,
		   const LshNames *names)
{
	for (int sparse = 0; sparse < space->nsparse; sparse++)
		lsh_note_walk(codec, &notes[(Size) row * space->nsparse + sparse], names);
}

/* By ascending priority, so that equal sketches are stored alike.  A worker's are not stored. */
static void
write_entries(LshCodec *codec, LshSketch *sketch)
{
	uint64 *keys = lsh_big_array(uint64, sketch->count);
	int32 *order;

	foreach_row (e, sketch->count)
		keys[e] = sketch->design.placed ? 0 : lsh_sort_key(sketch->entries[e].priority);
	order = lsh_order(keys, sketch->count);
	for (int i = 0; i < sketch->count; i++)
	{
		LshEntry entry = sketch->entries[order[i]];

		CHECK_FOR_INTERRUPTS();
		if (sketch->strata != NULL)
			entry.group = sketch->strata->items[(int) entry.group].code;
		walk_entry(codec, sketch, &entry, lsh_sketch_slots(sketch, order[i]));
		if (sketch->design.deferred)
			continue;
		lsh_codec_words(codec, lsh_store_row(&sketch->points, order[i]), sketch->points.width,
						sketch->points.number_size);
		walk_notes(codec, sketch->design.space, sketch->notes, order[i], sketch->names);
	}
	lsh_big_free(keys);
	lsh_big_free(order);
}

static void
offer_incoming(LshSketch *sketch, Incoming *incoming)
{
	uint32 slots[LSH_MAX_TABLES * LSH_TILE];
	LshTile tile;

	if (sketch->hasher != NULL)
	{
		lsh_fold(sketch->folder, incoming->points, incoming->count, &tile);
		lsh_hash(sketch->hasher, &tile, slots);
	}
	for (int r = 0; r < incoming->count; r++)
		lsh_sketch_offer(sketch, incoming->entries[r], slots + r, LSH_TILE,
						 incoming->points + (Size) r * sketch->points.width,
						 incoming->notes + (Size) r * sketch->design.space->nsparse,
						 incoming->names);
	incoming->count = 0;
}

static bool
is_valid_point(const LshSpace *space, double *point, const LshNames *names)
{
	for (int i = space->dims; i < space->width; i++)
		if (point[i] != LSH_NULL_CODE &&
			(lsh_names_text(names, point[i]) == NULL || point[i] != floor(point[i])))
			return false;
	return lsh_space_clean(space, point, false) < 0;
}

static void
read_entries(LshCodec *codec, LshSketch *sketch, int count, int number_size, LshNames *names)
{
	const LshSpace *space = sketch->design.space;
	Incoming incoming = {.names = names};
	float *floats = palloc(sizeof(float) * space->width);
	uint32 slots[LSH_MAX_TABLES];

	incoming.points = palloc0(sizeof(double) * (LSH_TILE * space->width + LSH_FOLD_BLOCK));
	incoming.notes = palloc0(sizeof(LshTermNote) * LSH_TILE * space->nsparse);
	for (int i = 0; i < count; i++)
	{
		double *point = incoming.points + (Size) incoming.count * space->width;
		LshEntry entry = {.weight = 1};

		CHECK_FOR_INTERRUPTS();
		walk_entry(codec, sketch, &entry, slots);
		if (sketch->strata != NULL)
		{
			int index = lsh_strata_index(sketch->strata, entry.group);

			lsh_codec_require(codec, sketch->strata->items[index].rows > 0,
							  "A row is in an empty stratum.");
			entry.group = index;
		}
		if (sketch->design.deferred)
		{
			lsh_sketch_offer(sketch, entry, slots, 1, NULL, NULL, NULL);
			continue;
		}
		lsh_codec_words(codec, number_size == sizeof(float) ? (void *) floats : (void *) point,
						space->width, number_size);
		walk_notes(codec, space, incoming.notes, incoming.count, names);

		/* Merging can only have raised the priority. */
		if (entry.priority >= sketch->threshold && !lsh_entry_leads_stratum(sketch, &entry))
		{
			/* A stored sketch has no strata and ends with its rows, by ascending priority. */
			if (lsh_codec_skip_rest(codec))
				break;
			continue;
		}
		if (number_size == sizeof(float))
			LSH_KERNEL(lsh_widen)(floats, space->width, point);
		lsh_codec_require(codec, is_valid_point(space, point, names), "A row is not usable.");
		incoming.entries[incoming.count++] = entry;
		if (incoming.count == LSH_TILE)
			offer_incoming(sketch, &incoming);
	}
	offer_incoming(sketch, &incoming);
	pfree(incoming.points);
	pfree(incoming.notes);
	pfree(floats);
}

void
lsh_sketch_walk_rows(LshCodec *codec, LshSketch *sketch)
{
	bool reading = lsh_codec_reading(codec);
	int64 rows_before = reading ? sketch->tally.rows : 0;
	LshNames *names;
	double threshold;
	bool wide;
	int count;

	if (!reading)
		lsh_sketch_trim(sketch, sketch->design.size + sketch->design.spare);
	names = reading ? lsh_names_create() : sketch->names;
	threshold = sketch->threshold;
	wide = sketch->points.number_size == sizeof(double);
	count = sketch->count;

	lsh_tally_walk(codec, &sketch->tally, sketch->design.space);
	lsh_codec_double(codec, "threshold", &threshold, LSH_LEAST_THRESHOLD, INFINITY);
	sketch->threshold = Min(sketch->threshold, threshold);
	if (sketch->counters != NULL)
		lsh_counters_walk(codec, sketch->counters);
	if (sketch->strata != NULL)
		lsh_strata_walk(codec, sketch->strata);
	if (sketch->id_counts != NULL)
		walk_id_counts(codec, sketch->id_counts);
	lsh_names_walk(codec, names);
	lsh_codec_bool(codec, "wide", &wide);
	lsh_codec_int(codec, "kept rows", &count, 0,
				  (int) Min(sketch->tally.rows - rows_before, PG_INT32_MAX));
	if (reading)
	{
		read_entries(codec, sketch, count, wide ? sizeof(double) : sizeof(float), names);
		lsh_names_free(names);
	}
	else
		write_entries(codec, sketch);
}
