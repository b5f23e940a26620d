/* Choosing k: the search for the clustering that describes the sample most briefly. */
#include "postgres.h"

#include <math.h>

#include "base/loop.h"
#include "base/memory.h"
#include "cluster/choose.h"
#include "cluster/gaps.h"
#include "cluster/groups.h"
#include "cluster/pieces.h"

#define DEFAULT_MAX_K 128

/* The ladder of k climbs to at least this, and to this multiple of the best so far. */
#define LEAST_TOP 8
#define TOP_FACTOR 3

/*
 * It climbs on unless rows have become this much longer.  Clusters side by side look like one mass
 * until nearly each has its centre, but cutting a mass in few dimensions costs less than this.
 */
#define HOPELESS_NATS 0.35

/* More clusters must save this share of what they add to the labels, over steps of STEP_RATIO. */
#define LABEL_TAX 0.2
#define STEP_RATIO 1.6

/* All steps together give up at most this share of what the shortest description saves. */
#define GAIN_GIVEN_UP 0.25

/* Cutting a flat mass breaks even, give or take this much a row.  Such a saving may all go. */
#define TRIVIAL_NATS 0.05

/* A cluster has at least this many rows on average. */
#define LEAST_MEAN_ROWS 2

/* Enough of Lloyd's iterations to tell which k are worth a search. */
#define ROUGH_ITERATIONS 4

/* In a sample of no more values than this, a search is too quick to be worth saving. */
#define CHEAP_VALUES 65536

/* More repeated values than this are a lattice, and no clusters. */
#define MOST_PURE 16

/* Among more columns than this, one alone cannot keep its clusters from the others' noise. */
#define MOST_GAP_COLUMNS 12

typedef struct Search
{
	LshSolver *solver;
	LshDescriber *describer;
	LshChoice *choice;
	int max_k;
	int ceiling; /* trials with more clusters than this only cut masses up */
} Search;

/*
 * More clusters always describe a lopsided mass a little better.  So from the shortest description,
 * step down to fewer for as long as that costs little for the rows that it joins.
 */
static int
find_best(const Search *search)
{
	const LshChoice *choice = search->choice;
	int rows = search->solver->points.count;
	const LshTrial *trials = choice->trials;
	int best = 0;

	for (int i = 1; i < choice->count && trials[i].k <= search->ceiling; i++)
		if (trials[i].description.length < trials[best].description.length)
			best = i;

	double shortest = trials[best].description.length;
	double gain = trials[0].description.length - shortest;
	double longest = shortest + GAIN_GIVEN_UP * gain;

	if (gain < TRIVIAL_NATS * rows &&
		gain < LABEL_TAX * (trials[best].description.labels - trials[0].description.labels))
		return 0;

	for (int i = best - 1; i >= 0 && (i == best - 1 || trials[i].k * STEP_RATIO >= trials[best].k);
		 i--)
	{
		const LshDescription *fewer = &trials[i].description, *more = &trials[best].description;

		if (fewer->length < longest &&
			fewer->length - more->length < LABEL_TAX * (more->labels - fewer->labels))
			best = i;
	}
	return best;
}

/* Keep the clustering if it is the first or the shortest with its k, and note the best of all. */
static void
record(Search *search, const LshClustering *clustering, bool polished)
{
	LshChoice *choice = search->choice;
	Size values = (Size) clustering->k * search->solver->points.width;
	LshDescription description = lsh_description(search->describer, clustering);
	int at = 0;

	while (at < choice->count && choice->trials[at].k < clustering->k)
		at++;
	if (at == choice->count || choice->trials[at].k != clustering->k)
	{
		choice->trials = repalloc(choice->trials, (choice->count + 1) * sizeof(LshTrial));
		memmove(choice->trials + at + 1, choice->trials + at,
				(choice->count++ - at) * sizeof(LshTrial));
		choice->trials[at] = (LshTrial){.k = clustering->k,
										.centers = lsh_big_array(float, values),
										.description.length = INFINITY};
	}

	LshTrial *trial = &choice->trials[at];

	trial->polished |= polished;
	if (!(description.length > trial->description.length))
	{
		memcpy(trial->centers, clustering->centers, values * sizeof(float));
		trial->description = description;
		trial->overlapping = 2 * lsh_count_separate(search->solver, clustering) <= clustering->k;
	}
	choice->best = find_best(search);
}

/* Fit k clusters, from trial "from" if that is not -1.  Returns whether there could be so many. */
static bool
try_k(Search *search, int k, int from, bool polish)
{
	LshSolver *solver = search->solver;
	LshClustering *clustering;

	if (from < 0)
		clustering = lsh_solver_seed(solver, k);
	else
	{
		const LshTrial *start = &search->choice->trials[from];

		clustering = lsh_kmeans_assign(solver->kmeans, solver->balanced, start->centers, start->k);
		lsh_kmeans_resize(solver->kmeans, solver->balanced, clustering, k, &solver->random);
	}
	if (polish)
	{
		lsh_solver_improve(solver, clustering);
		lsh_prefer_fewer_features(solver, clustering);
	}
	else
		lsh_kmeans_lloyd(solver->kmeans, solver->weight, clustering, ROUGH_ITERATIONS);
	record(search, clustering, polish);

	bool met = clustering->k == k;

	lsh_clustering_free(clustering);
	return met;
}

/* Try 1, 2, 3, 4, 6, 9, 13 ... until well past the best. */
static void
climb(Search *search)
{
	LshChoice *choice = search->choice;

	for (int k = 1; try_k(search, k, choice->count - 1, false) && k < search->max_k;
		 k = Min(search->max_k, Max(k + 1, k * 3 / 2)))
	{
		const LshTrial *best = &choice->trials[choice->best];
		double excess =
			choice->trials[choice->count - 1].description.length - best->description.length;

		if (k >= Max(LEAST_TOP, TOP_FACTOR * best->k) &&
			excess > HOPELESS_NATS * search->solver->points.count)
			return;
	}
}

/* Make one more trial near the best.  Returns false if none is left to make. */
static bool
close_in(Search *search)
{
	const LshPoints *points = &search->solver->points;
	const LshTrial *trials = search->choice->trials;
	int count = search->choice->count, best = search->choice->best, k = trials[best].k;
	int below = best > 0 ? k - trials[best - 1].k : 0;
	int above = best + 1 < count ? trials[best + 1].k - k : 0;

	/* Where clusters overlap, rough centres mislead. */
	bool polish = trials[best].overlapping || (Size) points->count * points->width <= CHEAP_VALUES;

	for (int i = 0; polish && i < count; i++)
		if (!trials[i].polished && Max(trials[i].k, k) <= STEP_RATIO * Min(trials[i].k, k))
			return try_k(search, trials[i].k, i, true);

	/* Halve the wider gap.  Removing centres goes wrong less often than adding them. */
	if (above > Max(below, 1))
		return try_k(search, k + above / 2, best + 1, polish);
	if (below > 1)
		return try_k(search, k - below / 2, best, polish);
	if (!trials[best].polished)
		return try_k(search, k, best, true);
	if (above == 1 && !trials[best + 1].polished)
		return try_k(search, k + 1, best, true);

	/* Three clusters that share a centre may gain little from a second, and much from a third. */
	if (polish && best + 2 < count && trials[best + 2].k > k + 2)
		return try_k(search, k + 2, best + 1, true);
	return false;
}

/*
 * Naming a row's cluster costs just what it saves when clusters are the values of one column.  So
 * if nothing else divides the rows, a few repeated values do.
 */
static void
prefer_pure(LshChoice *choice, int max_k)
{
	for (int i = 0; i < choice->count && choice->trials[choice->best].k == 1; i++)
		if (choice->trials[i].description.pure && choice->trials[i].k <= max_k)
		{
			choice->best = i;
			return;
		}
}

/*
 * If the rows have from 2 to "most" combinations of categories, a cluster for each; else NULL.  The
 * least cost may lie elsewhere, in cutting through numbers that have no clusters.
 */
static LshClustering *
cluster_by_categories(LshSolver *solver, int most)
{
	const LshPoints *points = &solver->points;
	LshPoints categories = *points;
	LshClustering *clustering = NULL;

	for (int c = 0; c < points->ncat; c++)
		if (points->levels[c] > most)
			return NULL;
	if (points->ncat == 0 || points->dims == 0)
		return NULL;
	categories.dims = 0;
	categories.width = points->ncat;
	categories.spherical = false;
	categories.values = lsh_big_array(float, (Size) points->count * points->ncat);
	foreach_row (row, points->count)
		memcpy(lsh_point(&categories, row), lsh_point(points, row) + points->dims,
			   sizeof(float) * points->ncat);

	LshGroups groups = lsh_groups_of_equals(&categories, solver->weight);
	int k = groups.points.count;

	if (k >= 2 && k <= most)
		clustering = lsh_solver_from_labels(solver, groups.group_of, k);
	lsh_groups_free(&groups);
	lsh_big_free(categories.values);
	return clustering;
}

/*
 * The k clusters of the numbers alone, if every one stands apart; else NULL.  The least cost may
 * lie elsewhere, in cutting by a category that has nothing to do with them.
 */
static LshClustering *
cluster_by_numbers(const LshSolver *solver, int k)
{
	if (solver->points.ncat == 0 || solver->points.dims == 0 || k < 2 || k > MOST_PURE)
		return NULL;

	LshPoints numbers = lsh_without_mismatch(&solver->points);
	LshKmeans *kmeans = lsh_kmeans_prepare(&numbers);
	pg_prng_state random = solver->random;
	LshClustering *clustering =
		lsh_kmeans_seed(kmeans, solver->balanced, k, LSH_INIT_PLUS_PLUS, &random);

	lsh_kmeans_lloyd(kmeans, solver->weight, clustering, ROUGH_ITERATIONS);
	lsh_kmeans_free(kmeans);
	if (clustering->k == k && lsh_count_separate(solver, clustering) == k)
		return clustering;
	lsh_clustering_free(clustering);
	return NULL;
}

/* Move the centres to where the rows' labels lead. */
static void
settle_centers(LshSolver *solver, LshClustering *clustering)
{
	lsh_clustering_settle(clustering,
						  lsh_solver_from_labels(solver, clustering->label, clustering->k), true);
}

/* How many columns to search for gaps. */
static int
gap_columns(const LshSolver *solver)
{
	const LshPoints *points = &solver->points;

	return points->dims > 1 && points->dims <= MOST_GAP_COLUMNS && !points->spherical ? points->dims
																					  : 0;
}

/* Returns whether "rival", which may be NULL, took the clustering's place. */
static bool
take_if_shorter(const LshSolver *solver, LshClustering *clustering, LshClustering *rival)
{
	if (rival == NULL)
		return false;

	LshDescriber *describer = lsh_describer_create(solver);
	bool shorter = rival->k == clustering->k && lsh_description(describer, rival).length <
													lsh_description(describer, clustering).length;

	lsh_clustering_settle(clustering, rival, shorter);
	lsh_describer_free(describer);
	return shorter;
}

void
lsh_prefer_fewer_features(LshSolver *solver, LshClustering *clustering)
{
	int k = clustering->k;

	if (!isnan(solver->options->balance))
		return;
	if (take_if_shorter(solver, clustering, cluster_by_numbers(solver, k)))
		settle_centers(solver, clustering);
	if (gap_columns(solver) > 0 && lsh_count_separate(solver, clustering) < k)
		for (int column = 0; column < gap_columns(solver); column++)
			take_if_shorter(solver, clustering, lsh_cluster_by_gaps(solver, column, k, k));
	take_if_shorter(solver, clustering, cluster_by_categories(solver, k));
}

static void
record_rival(Search *search, LshClustering *rival)
{
	if (rival == NULL)
		return;
	record(search, rival, true);
	lsh_clustering_free(rival);
}

/* An idle column or category that cuts every cluster alike multiplies their number, or hides them.
 */
static void
try_rivals(Search *search)
{
	LshSolver *solver = search->solver;
	LshChoice *choice = search->choice;
	int most = Min(search->max_k, MOST_PURE);

	for (int k = 2; k < choice->trials[choice->best].k; k++)
	{
		LshClustering *numeric = cluster_by_numbers(solver, k);

		if (numeric != NULL)
			settle_centers(solver, numeric);
		record_rival(search, numeric);
	}
	for (int column = 0; column < gap_columns(solver); column++)
	{
		int k = choice->trials[choice->best].k;

		record_rival(search,
					 lsh_cluster_by_gaps(solver, column, 2, k == 1 ? most : Min(k - 1, most)));
	}
	if (choice->best == 0)
		record_rival(search, cluster_by_categories(solver, most));
}

/*
 * A skewed or spiked cluster is shorter in pieces, however far it stands from the others.  So join
 * the best trial's clusters where no valley parts them, and rule out more clusters than that
 * leaves. Unless "any_k", their number must have been tried.  Returns whether any were joined.
 */
static bool
join_pieces(Search *search, bool any_k)
{
	LshSolver *solver = search->solver;
	LshChoice *choice = search->choice;
	const LshTrial *best = &choice->trials[choice->best];
	LshClustering *joined =
		lsh_kmeans_assign(solver->kmeans, solver->weight, best->centers, best->k);
	bool changed = lsh_join_pieces(solver, search->describer, joined);

	for (int i = 0; changed && i < choice->count; i++)
		if (choice->trials[i].k == joined->k)
		{
			choice->trials[i].description.length = INFINITY;
			any_k = true;
		}
	if (changed && any_k)
	{
		search->ceiling = joined->k;
		record(search, joined, true);
	}
	lsh_clustering_free(joined);
	return changed && any_k;
}

LshChoice *
lsh_choose(LshSolver *solver, const int *ks, int nks)
{
	const LshPoints *points = &solver->points;
	int max_k = solver->options->max_k > 0 ? solver->options->max_k : DEFAULT_MAX_K;
	LshChoice *choice = palloc0(sizeof(LshChoice));
	Search search = {solver, lsh_describer_create(solver), choice,
					 Max(1, Min(max_k, points->count / LEAST_MEAN_ROWS)), PG_INT32_MAX};

	choice->trials = palloc(sizeof(LshTrial));
	for (int i = 0; i < nks; i++)
		try_k(&search, Min(ks[i], points->count), choice->count - 1, true);
	if (nks == 0)
	{
		climb(&search);
		while (close_in(&search))
			continue;
		try_rivals(&search);
	}
	if (join_pieces(&search, nks == 0) && nks == 0)
		try_rivals(&search);
	prefer_pure(choice, Min(search.max_k, MOST_PURE));
	lsh_describer_free(search.describer);
	return choice;
}

LshClustering *
lsh_trial_improve(LshSolver *solver, const LshTrial *trial)
{
	LshClustering *clustering =
		lsh_kmeans_assign(solver->kmeans, solver->weight, trial->centers, trial->k);

	if (trial->polished && solver->points.ncat > 0)
		settle_centers(solver, clustering);
	else if (trial->polished)
		lsh_kmeans_lloyd(solver->kmeans, solver->weight, clustering, solver->options->max_iter);
	else
		lsh_solver_improve(solver, clustering);
	return clustering;
}

void
lsh_choice_free(LshChoice *choice)
{
	for (int i = 0; i < choice->count; i++)
		lsh_big_free(choice->trials[i].centers);
	pfree(choice->trials);
	pfree(choice);
}
