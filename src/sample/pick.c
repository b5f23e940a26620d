/* Which rows of a sketch form the sample, and what each stands for. */
#include "postgres.h"

#include <math.h>

#include "common/pg_prng.h"
#include "miscadmin.h"

#include "base/loop.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/select.h"
#include "sample/pick.h"

/*
 * A large table that is used whole is shuffled by runs of neighbouring rows, and only its start row
 * by row.  Reading it is then mostly sequential, and every prefix is still a fair sample.
 */
#define RUNS_FROM (1 << 18)
#define RUN_LENGTH 32
#define SHUFFLED_SINGLY (1 << 15)

typedef struct StratumCounts
{
	int kept;	/* in the sketch */
	int usable; /* of those, not excluded */
	int ranked;
	int picked;
} StratumCounts;

bool
lsh_sketch_settle(LshSketch *sketch)
{
	double threshold = sketch->threshold;
	int under = 0;

	lsh_sketch_trim(sketch, sketch->design.size);
	foreach_row (e, sketch->count)
		under += sketch->entries[e].priority < sketch->threshold;
	return isinf(threshold) || sketch->threshold < threshold || under >= sketch->design.size;
}

/* Every entry, in an order that does not depend on how the sketch was filled. */
static int32 *
canonical_order(const LshSketch *sketch, bool by_place)
{
	uint64 *keys = lsh_big_array(uint64, sketch->count);
	int32 *order;

	foreach_row (e, sketch->count)
		keys[e] = by_place ? sketch->entries[e].place : sketch->entries[e].id;
	order = lsh_order(keys, sketch->count);
	lsh_big_free(keys);
	return order;
}

static int
drop_excluded(int32 *entries, int count, const bool *excluded)
{
	int kept = 0;

	foreach_row (i, count)
		if (excluded == NULL || !excluded[entries[i]])
			entries[kept++] = entries[i];
	return kept;
}

/* Keep the "size" picks of lowest rank, in their order.  Returns the next rank, or infinity. */
static double
keep_lowest(LshPicks *picks, const double *ranks, int size)
{
	double *scratch;
	double next;
	int ties = size;
	int kept = 0;

	if (picks->count <= size)
		return INFINITY;
	scratch = lsh_big_array(double, picks->count);
	memcpy(scratch, ranks, sizeof(double) * picks->count);
	next = lsh_select(scratch, picks->count, size);
	lsh_big_free(scratch);

	foreach_row (i, picks->count)
		ties -= ranks[i] < next;
	foreach_row (i, picks->count)
		if (ranks[i] < next || (ranks[i] == next && ties-- > 0))
			picks->entry[kept++] = picks->entry[i];
	picks->count = kept;
	picks->whole = false;
	return next;
}

/* A row of priority u * g is under the threshold t with probability min(1, t / g). */
static void
pick_by_priority(const LshSketch *sketch, LshPicks *picks, int size, double *ranks)
{
	double threshold;

	foreach_row (i, picks->count)
		ranks[i] = sketch->entries[picks->entry[i]].priority;
	threshold = fmin(sketch->threshold, keep_lowest(picks, ranks, size));
	foreach_row (i, picks->count)
	{
		const LshEntry *entry = &sketch->entries[picks->entry[i]];

		picks->stands_for[i] =
			picks->whole ? 1 : fmax(entry->priority / threshold / lsh_uniform(entry->id), 1);
	}

	/* With equal chances the number of rows is known, and need not be estimated. */
	if (sketch->design.sampler == LSH_UNIFORM && !sketch->design.weighted)
	{
		double rows = (double) sketch->tally.rows * picks->candidates / sketch->count;

		foreach_row (i, picks->count)
			picks->stands_for[i] = rows / picks->count;
	}
}

/*
 * The sketch has a simple random sample of each stratum, and the picks are a smaller one.  Giving
 * the next row to the stratum with the largest claim / sqrt(n (n + 1)) yields the best whole-number
 * allocation (Wright, 2012), and first gives every stratum a row.
 */
static void
pick_by_stratum(const LshSketch *sketch, LshPicks *picks, int size, double *ranks)
{
	const LshStrata *strata = sketch->strata;
	StratumCounts *counts = lsh_big_array(StratumCounts, strata->count);

	foreach_row (e, sketch->count)
		counts[(int) sketch->entries[e].group].kept++;
	foreach_row (i, picks->count)
		counts[(int) sketch->entries[picks->entry[i]].group].usable++;
	foreach_row (i, picks->count)
	{
		int s = (int) sketch->entries[picks->entry[i]].group;
		double rows = (double) strata->items[s].rows * counts[s].usable / counts[s].kept;
		double n = counts[s].ranked++;

		ranks[i] = sqrt(n * (n + 1)) / lsh_stratum_claim(strata, &strata->items[s], rows);
	}
	keep_lowest(picks, ranks, size);

	foreach_row (i, picks->count)
		counts[(int) sketch->entries[picks->entry[i]].group].picked++;
	foreach_row (i, picks->count)
	{
		int s = (int) sketch->entries[picks->entry[i]].group;
		double rows = (double) strata->items[s].rows * counts[s].usable / counts[s].kept;

		picks->stands_for[i] = fmax(rows / counts[s].picked, 1);
	}
	lsh_big_free(counts);
}

static inline void
swap_picks(LshPicks *picks, int i, int j)
{
	int32 entry = picks->entry[i];
	double stands_for = picks->stands_for[i];

	picks->entry[i] = picks->entry[j];
	picks->stands_for[i] = picks->stands_for[j];
	picks->entry[j] = entry;
	picks->stands_for[j] = stands_for;
}

/* Fisher and Yates's shuffle of runs of "length" picks, as far as the first "count" picks. */
static void
shuffle(LshPicks *picks, int length, int count, pg_prng_state *random)
{
	int runs = picks->count / length;

	for (int run = 0; run < count / length; run++)
	{
		int other = (int) pg_prng_uint64_range(random, run, runs - 1);

		CHECK_FOR_INTERRUPTS();
		for (int i = 0; i < length; i++)
			swap_picks(picks, run * length + i, other * length + i);
	}
}

LshPicks
lsh_pick(const LshSketch *sketch, int size, const bool *excluded, uint64 seed)
{
	LshPicks picks = {.whole = isinf(sketch->threshold)};
	double *ranks = lsh_big_array(double, sketch->count);
	bool every_row = picks.whole && sketch->count <= size && sketch->strata == NULL;
	bool by_runs = every_row && sketch->design.placed && sketch->count > RUNS_FROM;
	pg_prng_state random;

	/* The order of places, unlike their hashes, is the same however wide the table's rows are. */
	picks.entry = canonical_order(sketch, by_runs || (every_row && sketch->design.ids_from_places));
	picks.count = picks.candidates = drop_excluded(picks.entry, sketch->count, excluded);
	picks.stands_for = lsh_big_array(double, Min(picks.count, size));
	if (sketch->strata != NULL)
		pick_by_stratum(sketch, &picks, size, ranks);
	else
		pick_by_priority(sketch, &picks, size, ranks);
	lsh_big_free(ranks);

	pg_prng_seed(&random, seed);
	if (by_runs)
		shuffle(&picks, RUN_LENGTH, picks.count, &random);
	shuffle(&picks, 1, by_runs ? Min(SHUFFLED_SINGLY, picks.count) : picks.count, &random);
	return picks;
}
