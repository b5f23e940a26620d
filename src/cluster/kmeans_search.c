/*
 * The search out of local optima: breathe in, iterate, breathe out, iterate, and keep the best.
 *
 * Its limits are in estimated nanoseconds, counted from the work done and never read from a clock,
 * so the result is the same on any machine.
 */
#include "postgres.h"

#include "base/memory.h"
#include "cluster/breathe.h"

/* A breath splits this many clusters at first, or with many centres this share of them. */
#define USUAL_DEPTH 5
#define CENTERS_PER_SPLIT 6

/* Descents stop at a step that saves this share of the cost; sooner if centres are to spare. */
#define TOLERANCE 1e-3
#define SPARE_TOLERANCE 4e-3

/* A smaller gain does not count as progress. */
#define MIN_PROGRESS 1e-4

/* With few centres breaths tend to end where they began, so every third failure seeds afresh. */
#define MAX_RESEEDED_CENTERS 12
#define FAILURES_PER_RESEEDING 3

/* The search gives up after two failures for each centre, within this limit. */
#define MAX_FAILURES 12

/* Or when it has gone without progress for a time that grows with the problem, up to a limit. */
#define PATIENCE_PER_ROW 250.0
#define PATIENCE_PER_PAIR 2500.0 /* of centres */
#define MAX_PATIENCE 4e6

/* Modes move in jumps, which makes for many more local optima. */
#define CATEGORY_PERSISTENCE 8

/* In all it may take its patience a few times over, or this many passes over its rows. */
#define PATIENCES_IN_ALL 3
#define PASSES_IN_ALL 10
#define MAX_GROUPED_PASS_PER_ROW 150.0 /* where rows meet only the centres around them */

/* Moving single rows at the end may take this share of the patience. */
#define POLISH_SHARE 0.25

/* The bookkeeping of one breath. */
#define BREATH_NANOSECONDS 1000
#define BREATH_NANOSECONDS_PER_ROW 6.0

typedef struct Search
{
	LshDescent *descent;
	int k;
	int max_iter;
	double care;
	pg_prng_state *random;
	float *best;  /* [k * width] */
	double least; /* their cost */
	int depth;
	int failures; /* since the last progress */
} Search;

static int
first_depth(int k)
{
	return Min(k, Max(USUAL_DEPTH, k / CENTERS_PER_SPLIT));
}

static Size
center_bytes(const LshDescent *descent)
{
	return sizeof(float) * descent->clustering->k * descent->kmeans->points.width;
}

static float *
copy_centers(const LshDescent *descent)
{
	Size bytes = center_bytes(descent);

	return memcpy(lsh_big_alloc(1, bytes), descent->clustering->centers, bytes);
}

static void
seed_afresh(Search *search)
{
	LshDescent *descent = search->descent;
	LshClustering *seeds = lsh_kmeans_seed(descent->kmeans, descent->weight, search->k,
										   LSH_INIT_PLUS_PLUS, search->random);

	if (seeds->k == search->k)
		lsh_descent_replace(descent, seeds->centers);
	lsh_clustering_free(seeds);
}

/* Go from the present local optimum, be it the best or not, to another.  True for progress. */
static bool
try_once(Search *search)
{
	LshDescent *descent = search->descent;
	double before = search->least;

	if (search->k <= MAX_RESEEDED_CENTERS && (search->failures + 1) % FAILURES_PER_RESEEDING == 0)
		seed_afresh(search);
	else
	{
		lsh_breathe_in(descent, search->depth, (Min(search->depth, USUAL_DEPTH) + 2) / 2,
					   search->random);
		lsh_descend(descent, search->max_iter, before * SPARE_TOLERANCE / search->care);
		lsh_breathe_out(descent, search->k);
	}
	lsh_descend(descent, search->max_iter, before * TOLERANCE / search->care);
	descent->kmeans->effort +=
		BREATH_NANOSECONDS + descent->kmeans->points.count * BREATH_NANOSECONDS_PER_ROW;
	if (descent->clustering->cost < before)
	{
		search->least = descent->clustering->cost;
		memcpy(search->best, descent->clustering->centers, center_bytes(descent));
	}
	return search->least < before * (1 - MIN_PROGRESS);
}

static void
count_failure(Search *search)
{
	search->failures++;
	if (search->depth > USUAL_DEPTH)
		search->depth /= 2;
	else if (--search->depth == 0)
		search->depth = first_depth(search->k);
}

static int
persistence_of(const LshDescent *descent)
{
	return descent->kmeans->points.ncat > 0 ? CATEGORY_PERSISTENCE : 1;
}

static double
patience_for(const LshDescent *descent, int rows)
{
	int k = descent->clustering->k;
	double patience = Max(rows * PATIENCE_PER_ROW, PATIENCE_PER_PAIR * k * k);

	return Min(patience, MAX_PATIENCE) * persistence_of(descent);
}

/* Leave the best centres found.  "rows" is the size of the problem before any thinning. */
static void
search_optima(LshDescent *descent, int rows, int max_iter, pg_prng_state *random)
{
	LshKmeans *kmeans = descent->kmeans;
	LshClustering *clustering = descent->clustering;
	int k = clustering->k;
	double care = lsh_care(rows, k);
	double patience = patience_for(descent, rows) * care;
	double pass = lsh_compare_time(kmeans, kmeans->points.count, k);
	Search search = {descent, k, max_iter, care, random, .depth = first_depth(k)};
	double deadline;
	double progressed_at;
	bool done;

	if (lsh_labels_by_groups(kmeans, k))
		pass = Min(pass, kmeans->points.count * MAX_GROUPED_PASS_PER_ROW);
	lsh_descend(descent, max_iter, clustering->cost * TOLERANCE / care);
	search.best = copy_centers(descent);
	search.least = clustering->cost;
	progressed_at = kmeans->effort;
	deadline = kmeans->effort + Max(PATIENCES_IN_ALL * patience, PASSES_IN_ALL * pass);
	done = lsh_is_plainly_best(descent);
	while (!done && kmeans->effort < Min(deadline, progressed_at + patience))
	{
		if (try_once(&search))
		{
			search.failures = 0;
			progressed_at = kmeans->effort;
			done = lsh_is_plainly_best(descent);
		}
		else
		{
			count_failure(&search);
			done = search.failures >= Min(2 * k, MAX_FAILURES) * persistence_of(descent);
		}
	}
	if (clustering->cost > search.least)
		lsh_descent_replace(descent, search.best);
	lsh_big_free(search.best);
}

/* Search a thinned problem, and settle its result on all the rows, unless that ends up worse. */
static void
search_thinned(LshDescent *descent, int rows, int capacity, int max_iter, pg_prng_state *random)
{
	LshClustering *clustering = descent->clustering;
	LshThinned thinned =
		lsh_thin(descent->kmeans, descent->weight, clustering, rows, capacity, random);
	LshDescent *inner =
		lsh_descent_begin(thinned.kmeans, thinned.weight, thinned.clustering, capacity);
	float *start = copy_centers(descent);
	double start_cost = clustering->cost;

	search_optima(inner, descent->kmeans->points.count, max_iter, random);
	lsh_descent_replace(descent, thinned.clustering->centers);
	lsh_descent_end(inner);
	lsh_thinned_free(&thinned);
	lsh_descent_settle(descent, max_iter);
	if (clustering->cost > start_cost)
	{
		lsh_descent_replace(descent, start);
		lsh_descent_settle(descent, max_iter);
	}
	lsh_big_free(start);
}

static void
settle_and_polish(LshDescent *descent, int max_iter)
{
	LshKmeans *kmeans = descent->kmeans;
	double deadline;

	lsh_descent_settle(descent, max_iter);
	if (max_iter > 0 || kmeans->points.spherical)
		return;
	deadline = kmeans->effort + patience_for(descent, kmeans->points.count) * POLISH_SHARE;
	while (lsh_polish(descent, deadline))
		lsh_descent_settle(descent, 0);
}

void
lsh_kmeans_improve(LshKmeans *kmeans, const double *weight, LshClustering *clustering, int max_iter,
				   pg_prng_state *random)
{
	int capacity = clustering->k + 2 * first_depth(clustering->k);
	double rows = lsh_search_rows(clustering->k) * lsh_care(kmeans->points.count, clustering->k);
	LshDescent *descent;

	lsh_clustering_reserve(kmeans, clustering, capacity);
	descent = lsh_descent_begin(kmeans, lsh_kmeans_weights(kmeans, weight), clustering, capacity);
	if (clustering->k == 1 || lsh_is_plainly_best(descent))
		lsh_descent_settle(descent, max_iter);
	else if (kmeans->points.count > 2 * rows)
		search_thinned(descent, (int) rows, capacity, max_iter, random);
	else
	{
		search_optima(descent, kmeans->points.count, max_iter, random);
		settle_and_polish(descent, max_iter);
	}
	lsh_descent_end(descent);
}
