/*
 * LSH affinity propagation.
 *
 * Affinity propagation seeks the exemplars that minimise the rows' weighted squared distances to
 * them plus a price, minus the preference, for each.  Rounds inside small buckets at a low price
 * thin the rows to a few hundred weighted exemplars, which then share one bucket at the real price.
 * So no bucket boundary is left in the result.
 */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "miscadmin.h"

#include "base/bounds.h"
#include "base/loop.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/select.h"
#include "cluster/affinity_round.h"
#include "cluster/affinity_weights.h"
#include "cluster/exemplars.h"
#include "cluster/kmeans.h"
#include "cluster/metrics.h"
#include "cluster/neighbors.h"
#include "cluster/prune.h"

#define DEFAULT_MAX_ITER 1000

/* Thinning stops at this many candidates, or at so many for each cluster asked for. */
#define CANDIDATES 768
#define CANDIDATES_PER_CLUSTER 6

/* Thinning only proposes candidates, so it need not wait for the last of them to settle. */
#define THINNING_MAX_ITER 40
#define THINNING_STABLE_ITER 6

/* Thinning pays at most this share of the real price, to leave several candidates per cluster. */
#define THINNING_SHARE (1.0 / 16)

/* The first price of a thinning round, in typical costs of joining the nearest neighbour. */
#define THINNING_JOINS 6

/* Rows from which a typical distance is estimated, unless all are used. */
#define PROBE_ROWS 256

/* Rows from which a silhouette is estimated. */
#define SILHOUETTE_ROWS 2000

/* The search for a default moves the price by this factor, and gives up after so many misses. */
#define PRICE_STEP 3.0
#define PRICE_MISSES 2

/* Prices tried to meet a given k before the surplus exemplars are removed one by one. */
#define MAX_PRICES 12

/* The share of repeated rows up to which they are not merged. */
#define FEW_EQUALS 0.05

/* Steps that move each exemplar to its cluster's medoid.  Exact affinity propagation takes one. */
#define POLISH_STEPS 4

typedef struct Problem
{
	const LshSample *sample;
	const LshOptions *options;
	const double *weight; /* [sample count] 0 for noise */
	int k;				  /* 0 to follow the preference */
	LshGroups candidates;
	bool thinned;
	uint64 seed; /* changes with every round */
} Problem;

static LshRound
next_round(Problem *problem, double price, int bucket_size)
{
	const LshOptions *options = problem->options;

	problem->seed = lsh_mix(problem->seed + 1);
	return (LshRound){
		.price = Max(Min(price, DBL_MAX), DBL_MIN),
		.bucket_size = bucket_size,
		.seed = problem->seed,
		.damping = options->damping,
		.max_iter = options->max_iter ? options->max_iter : DEFAULT_MAX_ITER,
		.stable_iter = options->stable_iter,
	};
}

/* The median cost at which a group could join its nearest neighbour. */
static double
typical_join(const LshGroups *groups)
{
	LshPoints probes = groups->points;
	double costs[PROBE_ROWS];
	LshNeighbor *near;

	probes.count = Min(probes.count, PROBE_ROWS);
	near = lsh_neighbors_among(&groups->points, &probes, 2, false);
	for (int i = 0; i < probes.count; i++)
		costs[i] = groups->weight[i] * near[2 * i + 1].distance2;
	lsh_big_free(near);
	return lsh_select(costs, probes.count, probes.count / 2);
}

/* Merge each group into its exemplar, or into a nearer one from another bucket. */
static LshGroups
merge_round(const Problem *problem, const LshGroups *groups, LshRound *round)
{
	const LshPoints *points = &groups->points;
	int32 *leaders = lsh_big_array(int32, round->exemplars);
	int count = 0;
	LshNeighbor *near;
	LshGroups merged;

	foreach_row (group, points->count)
		if (round->leader[group] == group)
			leaders[count++] = group;
	near = lsh_nearest_exemplars(points, leaders, count, 1, false);
	foreach_row (group, points->count)
	{
		const float *leader = lsh_point(points, round->leader[group]);

		if (near[group].distance2 <= lsh_distance2(points, lsh_point(points, group), leader))
			round->leader[group] = leaders[near[group].row];
	}
	foreach_row (group, points->count)
		round->leader[group] =
			round->leader[round->leader[group]]; /* of equal exemplars one stays */
	merged = lsh_groups_merge(groups, round->leader, problem->sample->points.count);
	lsh_big_free(near);
	lsh_big_free(leaders);
	return merged;
}

/* Thin the candidates to between half of "wanted" and "wanted", if prices up to "limit" do that. */
static void
thin(Problem *problem, int wanted, double limit)
{
	LshGroups *candidates = &problem->candidates;
	double joins = THINNING_JOINS;
	int retries = 0;

	while (candidates->points.count > wanted)
	{
		int count = candidates->points.count;
		double price = Min(Max(joins * typical_join(candidates), FLT_MIN * joins), limit);
		LshRound round = next_round(problem, price, LSH_SMALL_BUCKET);
		bool stalled;

		round.max_iter = (int) (THINNING_MAX_ITER * 0.5 / (1 - Min(round.damping, 0.99)));
		round.stable_iter = THINNING_STABLE_ITER * round.max_iter / THINNING_MAX_ITER;
		lsh_affinity_round(candidates, &round);
		stalled = round.exemplars > count * 0.8;
		if (round.exemplars < wanted / 2 && ++retries < MAX_PRICES)
			joins /= 2;
		else
		{
			LshGroups merged = merge_round(problem, candidates, &round);

			lsh_groups_free(candidates);
			*candidates = merged;
			problem->thinned = true;
			if (stalled)
				joins *= 2;
		}
		lsh_big_free(round.leader);
		if (stalled && (price >= limit || isinf(joins)))
			break;
	}
}

/*
 * The exemplars at one price.  Candidates too many for one bucket go through rounds with new hash
 * functions until they fit, or until a round merges under 1% of them.
 */
static LshExemplars
exemplars_at(Problem *problem, double price)
{
	LshGroups groups = problem->candidates;
	LshExemplars result = {0};
	bool last = false;

	for (bool first = true; !last; first = false)
	{
		int count = groups.points.count;
		bool whole = count <= LSH_WHOLE_BUCKET;
		LshRound round = next_round(problem, price, whole ? count : 4 * LSH_SMALL_BUCKET);
		LshGroups merged;

		lsh_affinity_round(&groups, &round);
		merged = merge_round(problem, &groups, &round);
		lsh_big_free(round.leader);
		if (!first)
			lsh_groups_free(&groups);
		groups = merged;
		result.iterations += round.iterations;
		result.converged = round.converged;
		last = whole || round.exemplars > count * 0.99;
	}
	result.k = groups.points.count;
	result.rows = lsh_big_array(int32, result.k);
	memcpy(result.rows, groups.row, sizeof(int32) * result.k);
	lsh_groups_free(&groups);

	/* In a slow swing of the messages, every row of a tight cluster can be an exemplar at once. */
	lsh_exemplars_drop_idle(&problem->sample->points, &problem->candidates, &result, price);
	return result;
}

/*
 * The median similarity, scikit-learn's default preference, as a price for these weights.  A table
 * counts as at most one bucket of rows, or the clusters would multiply as it grew.
 */
static double
median_price(const Problem *problem)
{
	const LshPoints *points = &problem->sample->points;
	int limit = points->count <= LSH_WHOLE_BUCKET ? points->count : PROBE_ROWS;
	int32 *rows = palloc(sizeof(int32) * limit);
	double *distances = lsh_big_array(double, limit *limit);
	double total = 0;
	int used = 0;
	int count = 0;
	int pairs = 0;
	int rank;
	double median = 1;

	foreach_row (row, points->count)
	{
		total += problem->weight[row];
		used += problem->weight[row] > 0;
		if (problem->weight[row] > 0 && count < limit)
			rows[count++] = row;
	}
	for (int a = 0; a < count; a++)
	{
		CHECK_FOR_INTERRUPTS();
		for (int b = 0; b < a; b++)
		{
			distances[pairs] =
				lsh_distance2(points, lsh_point(points, rows[a]), lsh_point(points, rows[b]));
			pairs += distances[pairs] > 0;
		}
	}
	/* Where most pairs are equal the median is 0, and a price below every distance stands in. */
	rank = pairs - count * count / 4;
	if (pairs > 0)
		median =
			rank > 0 ? lsh_select(distances, pairs, rank) : lsh_select(distances, pairs, 0) / 2;
	pfree(rows);
	lsh_big_free(distances);
	return median * total / Min(used, LSH_WHOLE_BUCKET);
}

/* The mean silhouette of the first rows of the sample, or -1 for one cluster. */
static double
silhouette(const Problem *problem, const LshExemplars *exemplars)
{
	LshPoints head = problem->sample->points;
	LshPoints centers = lsh_points_subset(&head, exemplars->rows, exemplars->k);
	int32 *label = palloc(sizeof(int32) * SILHOUETTE_ROWS);
	LshNeighbor *near;
	double result;

	head.count = Min(head.count, SILHOUETTE_ROWS);
	near = lsh_neighbors_among(&centers, &head, 1, true);
	for (int row = 0; row < head.count; row++)
		label[row] = near[row].row;
	result = lsh_silhouette(&head, label, problem->weight, exemplars->k, SILHOUETTE_ROWS);
	pfree(label);
	lsh_big_free(near);
	lsh_big_free(centers.values);
	return isnan(result) ? -1 : result;
}

/* Step down from "price", and up if that did not help, to the best separated clusters. */
static LshExemplars
best_separated(Problem *problem, double price)
{
	LshExemplars best = exemplars_at(problem, price);
	double best_score = silhouette(problem, &best);
	bool improved = false;

	for (int direction = -1; direction <= 1 && !improved; direction += 2)
		for (int step = 1, misses = 0; misses < PRICE_MISSES && step < MAX_PRICES; step++)
		{
			LshExemplars trial = exemplars_at(problem, price * pow(PRICE_STEP, direction * step));
			double score = silhouette(problem, &trial);
			bool better = trial.converged != best.converged
							  ? trial.converged
							  : score > best_score && trial.k != best.k;

			/* The same clusters again say nothing about what lies beyond them. */
			misses = better ? 0 : misses + (trial.k != best.k || step > 2 * PRICE_MISSES);
			lsh_big_free(better ? best.rows : trial.rows);
			if (better)
			{
				best = trial;
				best_score = score;
				improved = true;
			}
		}
	return best;
}

/* Search the price for k exemplars.  Their number can jump past k, and the surplus is removed. */
static LshExemplars
exactly(Problem *problem, int k, double price)
{
	const LshGroups *candidates = &problem->candidates;
	LshExemplars best = {.k = candidates->points.count, .converged = true};
	double cheap = 0; /* gave more than k */
	double dear = 0;  /* gave fewer */

	best.rows = lsh_big_array(int32, best.k);
	memcpy(best.rows, candidates->row, sizeof(int32) * best.k);
	if (k == 1)
		best.k = 1; /* any row will do, since it then moves to the medoid */
	for (int tries = 0;
		 (best.k > k || !best.converged) && (tries < MAX_PRICES || cheap == 0) && price > DBL_MIN;
		 tries++)
	{
		LshExemplars trial = exemplars_at(problem, price);
		double excess = (double) trial.k / k;
		bool better = trial.k >= k &&
					  (best.iterations == 0 ||
					   (trial.converged != best.converged ? trial.converged : trial.k <= best.k));

		lsh_big_free(better ? best.rows : trial.rows);
		if (better)
			best = trial;
		*(excess >= 1 ? &cheap : &dear) = price;
		if (cheap > 0 && dear > 0)
			price = sqrt(cheap) * sqrt(dear);
		else /* in a plane, the number of clusters goes with the inverse root of the price */
			price *= excess > 1 ? Max(excess * excess, 2) : Min(excess * excess, 0.5 / (1 + tries));
	}
	lsh_exemplars_remove(&problem->sample->points, candidates, &best, k);
	return best;
}

/*
 * Equal rows become one candidate.  That alters the course of the messages, so a few of them stay
 * apart where the result can be that of exact affinity propagation.
 */
static LshGroups
first_candidates(const Problem *problem)
{
	const LshPoints *points = &problem->sample->points;
	LshGroups distinct = lsh_groups_of_equals(points, problem->weight);

	if (points->count > LSH_WHOLE_BUCKET ||
		distinct.points.count < (1 - FEW_EQUALS) * points->count || problem->k > 0 ||
		problem->options->max_k > 0)
		return distinct;
	lsh_groups_free(&distinct);
	return lsh_groups_of_one(points, problem->weight);
}

static LshExemplars
find_exemplars(Problem *problem)
{
	const LshOptions *options = problem->options;
	const LshSample *sample = problem->sample;
	LshExemplars found;

	problem->candidates = first_candidates(problem);
	if (!isnan(options->preference))
	{
		double price = -options->preference * sample->space->gain * sample->space->gain;

		thin(problem, LSH_WHOLE_BUCKET, price * THINNING_SHARE);
		found = exemplars_at(problem, price);
		if (problem->thinned)
			lsh_exemplars_economize(&sample->points, problem->weight, &found, price);
	}
	else
	{
		if (problem->candidates.points.count > LSH_WHOLE_BUCKET)
			thin(problem, Max(CANDIDATES, CANDIDATES_PER_CLUSTER * problem->k), DBL_MAX);
		if (problem->k > 0)
			found = exactly(problem, problem->k, median_price(problem));
		else if (sample->points.count > LSH_WHOLE_BUCKET)
			found = best_separated(problem, median_price(problem));
		else
			found = exemplars_at(problem, median_price(problem));
	}
	if (options->max_k > 0 && found.k > options->max_k)
	{
		lsh_big_free(found.rows);
		found = exactly(problem, options->max_k, median_price(problem));
	}
	lsh_groups_free(&problem->candidates);
	return found;
}

LshSolution *
lsh_solve_affinity(const LshSample *sample, const LshOptions *options)
{
	const LshPoints *points = &sample->points;
	LshSolution *solution = palloc0(sizeof(LshSolution));
	Problem problem = {.sample = sample, .options = options, .seed = options->seed};
	double *weight = lsh_affinity_weights(sample, options, &problem.k);
	LshExemplars found;

	problem.weight = weight;
	found = find_exemplars(&problem);
	if (found.k > LSH_MAX_K)
		ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("found %d exemplars, more than the limit of %d", found.k, LSH_MAX_K),
						errhint("Lower the option \"preference\", or give k.")));
	solution->label =
		lsh_exemplars_polish(points, weight, &found, problem.thinned ? POLISH_STEPS : 1);
	solution->k = found.k;
	solution->kind = LSH_CENTER_EXEMPLAR;
	solution->exemplar = found.rows;
	solution->centers = lsh_points_subset(points, found.rows, found.k).values;
	solution->pull = weight;
	for (int row = 0; isnan(options->balance) && row < points->count; row++)
		weight[row] = weight[row] > 0 ? sample->weight[row] : 0;
	solution->iterations = found.iterations;
	solution->converged = found.converged;
	lsh_set_reach(sample, solution);

	if (!found.converged)
		ereport(WARNING,
				(errmsg("affinity propagation did not converge in %d iterations", found.iterations),
				 errdetail("The exemplars are those of the last iteration."),
				 errhint("Raise the option \"max_iter\" or \"damping\".")));
	return solution;
}
