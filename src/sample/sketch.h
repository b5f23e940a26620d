/*
 * The sketch: a bounded summary of rows that merges with others of the same design.
 *
 * Each row has a priority, its id as a uniform number times a factor that can only grow as more
 * rows are counted.  The sketch keeps the rows of lowest priority, and every row that it has
 * dropped has a priority of at least its threshold.  So the rows under the threshold are the same
 * for any order and any split of the input, and a row is among them with a known probability
 * (priority sampling: Duffield, Lund and Thorup, 2007).
 */
#ifndef LSH_SKETCH_H
#define LSH_SKETCH_H

#include "base/bounds.h"
#include "sample/batch.h"
#include "sample/counters.h"
#include "sample/hasher.h"
#include "sample/store.h"
#include "sample/strata.h"

typedef struct LshEntry
{
	uint64 id;
	uint64 place;
	double weight;
	double group; /* in a stratified sketch, the index of the stratum instead */
	double priority;
} LshEntry;

typedef struct LshSketch
{
	MemoryContext context;
	LshDesign design;
	LshTally tally;
	double threshold; /* infinite as long as every row is kept */

	int count;
	int capacity;
	LshEntry *entries;
	uint32 *slots;		/* [capacity * tables], if hashed */
	LshStore points;	/* empty while they are deferred */
	LshTermNote *notes; /* [capacity * nsparse], or NULL; deferred with the points */
	LshNames *names;

	LshFolder *folder;
	LshHasher *hasher;
	LshCounters *counters;
	LshPivots *pivots;
	LshStrata *strata;
	uint32 *id_counts;
} LshSketch;

/* The design's arrays must outlive the sketch. */
extern LshSketch *lsh_sketch_create(const LshDesign *design);

/* Release the large arrays.  The rest goes with the memory context. */
extern void lsh_sketch_free(LshSketch *sketch);

/* Cleans the batch, which has weights and groups just as the design says. */
extern void lsh_sketch_add(LshSketch *sketch, LshBatch *batch);

/* Bring priorities up to date, and keep at most "count" rows besides each stratum's first. */
extern void lsh_sketch_trim(LshSketch *sketch, int count);

/* Writing stores the design; reading makes an empty sketch of it. */
extern void lsh_sketch_walk_design(LshCodec *codec, LshSketch **sketch);

/* Writing stores what was added; reading adds what was stored under the same design. */
extern void lsh_sketch_walk_rows(LshCodec *codec, LshSketch *sketch);

/* Whether so many ids repeat that the sample would be lumpy.  Needs design.count_repeats. */
extern bool lsh_sketch_ids_repeat(const LshSketch *sketch);

/* Whether two of the rows kept have one id. */
extern bool lsh_sketch_has_equal_ids(const LshSketch *sketch);

/* The places of all entries, ascending.  "entries", if not NULL, gets the entry of each. */
extern uint64 *lsh_sketch_places(const LshSketch *sketch, int32 **entries);

/* Give a deferred sketch room for its points, which lsh_sketch_put_point must then set. */
extern void lsh_sketch_undefer(LshSketch *sketch);

/* For the files that implement sketches. */

#define LSH_ID_COUNTERS 65536

/* Below every priority that a row can have. */
#define LSH_LEAST_THRESHOLD (0x1p-80 / LSH_MAX_WEIGHT)

/* Keep the row if it is under the threshold.  "slots" are "stride" apart; "point" may be NULL. */
extern void lsh_sketch_offer(LshSketch *sketch, LshEntry entry, const uint32 *slots, int stride,
							 const double *point, const LshTermNote *notes, const LshNames *names);

/* Set the point of an entry, and its notes, which are empty if NULL. */
extern void lsh_sketch_put_point(LshSketch *sketch, int entry, const double *point,
								 const LshTermNote *notes, const LshNames *names);

static inline uint32 *
lsh_sketch_slots(const LshSketch *sketch, int entry)
{
	if (sketch->slots == NULL)
		return NULL;
	return sketch->slots + (Size) entry * sketch->design.hashing.tables;
}

static inline LshTermNote *
lsh_sketch_notes(const LshSketch *sketch, int entry)
{
	return sketch->notes + (Size) entry * sketch->design.space->nsparse;
}

/* Whether the row is kept whatever its priority. */
static inline bool
lsh_entry_leads_stratum(const LshSketch *sketch, const LshEntry *entry)
{
	return sketch->strata != NULL &&
		   entry->id == sketch->strata->items[(int) entry->group].least_id;
}

#endif
