/*
 * Lloyd's iterations: move each centre to the middle of its rows, and label the rows again.
 *
 * A row is measured only when bounds on its distances no longer show which centre is nearest.
 * Given a number of iterations, the steps are those of the plain algorithm.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "base/loop.h"
#include "base/memory.h"
#include "base/threads.h"
#include "cluster/lloyd.h"

#define DEFAULT_MAX_ITER 300

/* Keeping a row's bounds costs this much, and measuring it out of turn this much more. */
#define BOUNDS_NANOSECONDS 1.5
#define GATHER_NANOSECONDS 4

/* What a step takes however few the rows. */
#define STEP_NANOSECONDS 300

/* Centres are neighbours within this many times the mean squared distance of a row. */
#define NEIGHBOR_SPREAD 9

/*
 * Centres have settled when their squared step, as a share of their cluster's variance, is below a
 * tolerance.  It grows with the price of a step, so small problems run to the exact fixed point.
 * At its highest a step is still under half the sampling error of a mean of 256 rows.
 */
#define TOLERANCE_PER_NANOSECOND 1e-10
#define MAX_TOLERANCE 7e-4

/*
 * Momentum carries on this share of a step.  It is for creeping centres, whose squared step is a
 * small share of near2, and it ends in time, since it can keep a few rows going back and forth.
 */
#define MOMENTUM 0.85F
#define MAX_CREEP 0.01F
#define MOMENTUM_STEPS 40
#define MOMENTUM_ROWS 512 /* fewer settle in a few steps anyway */

/* Rounding leaves a row of length 1 this far from a centre that has no other rows. */
#define SPHERE_ROUNDING 1e-12F

typedef struct Survey
{
	LshDescent *descent;
	const float *center_tiles;
} Survey;

LshDescent *
lsh_descent_begin(LshKmeans *kmeans, const double *weight, LshClustering *clustering, int capacity)
{
	LshDescent *descent = palloc0(sizeof(LshDescent));
	int count = kmeans->points.count;

	descent->kmeans = kmeans;
	descent->weight = weight;
	descent->clustering = clustering;
	descent->sums = lsh_cluster_sums_create(kmeans, weight, capacity);
	descent->error = palloc(sizeof(double) * capacity);
	descent->drift = palloc0(sizeof(float) * LSH_PADDED(capacity));
	descent->outlooks = palloc0(sizeof(LshOutlook) * capacity);
	descent->doubtful = lsh_big_array(int32, count);
	descent->block_doubtful = palloc(sizeof(int) * kmeans->blocks);
	clustering->cost = LSH_KERNEL(lsh_weighted_sum)(weight, clustering->distance2, count);

	/* Kernels look up the labels that pad the last tile, which may date from a larger k. */
	memset(clustering->label + count, 0, sizeof(int32) * (LSH_PADDED(count) - count));
	return descent;
}

void
lsh_descent_end(LshDescent *descent)
{
	lsh_cluster_sums_free(descent->sums);
	lsh_big_free(descent->doubtful);
	pfree(descent->block_doubtful);
	pfree(descent->outlooks);
	pfree(descent->drift);
	pfree(descent->error);
	pfree(descent);
}

void
lsh_descent_tally(LshDescent *descent)
{
	const LshClustering *clustering = descent->clustering;

	memset(descent->error, 0, sizeof(double) * clustering->k);
	foreach_row (row, descent->kmeans->points.count)
		descent->error[clustering->label[row]] += descent->weight[row] * clustering->distance2[row];
}

static void
look_around(void *context, int task)
{
	const Survey *survey = context;
	const LshDescent *descent = survey->descent;
	const LshKmeans *kmeans = descent->kmeans;
	int k = descent->clustering->k;
	float around[LSH_MAX_STACKED_CENTERS];

	for (int j = task * LSH_TILE; j < Min(k, (task + 1) * LSH_TILE); j++)
	{
		const float *center = lsh_center(kmeans, descent->clustering, j);

		LSH_KERNEL(lsh_tiles_distances)
		(&kmeans->shape, survey->center_tiles, k, center, 1, around, 0);
		around[j] = INFINITY;
		descent->outlooks[j].own_drift = descent->drift[j];
		LSH_KERNEL(lsh_look_around)
		(around, descent->drift, k, descent->near2, &descent->outlooks[j]);
	}
}

/* Tell each centre which drifts can matter to its rows: those of its neighbours, or else all. */
static void
survey_drifts(LshDescent *descent)
{
	LshKmeans *kmeans = descent->kmeans;
	int k = descent->clustering->k;
	float most = 0;
	float next = 0;

	if (!kmeans->long_rows && k <= LSH_MAX_STACKED_CENTERS && k <= kmeans->points.count / 8)
	{
		float *tiles = lsh_tile_centers(kmeans, descent->clustering);
		Survey survey = {descent, tiles};
		double time = lsh_compare_time(kmeans, 2.0 * k, k);

		lsh_parallel_work(LSH_PADDED(k) / LSH_TILE, time, look_around, &survey);
		kmeans->effort += time;
		pfree(tiles);
		return;
	}
	for (int j = 0; j < k; j++)
	{
		next = Max(next, Min(most, descent->drift[j]));
		most = Max(most, descent->drift[j]);
	}
	for (int j = 0; j < k; j++)
		descent->outlooks[j] =
			(LshOutlook){descent->drift[j], descent->drift[j] == most ? next : most, INFINITY, 0};
}

static void
loosen_block(void *context, int block)
{
	LshDescent *descent = context;
	LshClustering *clustering = descent->clustering;
	int start = block * LSH_BLOCK;

	descent->block_doubtful[block] = LSH_KERNEL(lsh_loosen_bounds)(
		descent->outlooks, clustering->label, start, lsh_block_rows(descent->kmeans, block),
		clustering->distance2, clustering->second2, descent->doubtful + start);
}

static int
list_doubtful(LshDescent *descent)
{
	LshKmeans *kmeans = descent->kmeans;
	double time = kmeans->points.count * BOUNDS_NANOSECONDS;
	int count = 0;

	survey_drifts(descent);
	lsh_parallel_work(kmeans->blocks, time, loosen_block, descent);
	kmeans->effort += time;
	for (int block = 0; block < kmeans->blocks; block++)
	{
		memmove(descent->doubtful + count, descent->doubtful + (Size) block * LSH_BLOCK,
				sizeof(int32) * descent->block_doubtful[block]);
		count += descent->block_doubtful[block];
	}
	return count;
}

void
lsh_descent_follow(LshDescent *descent)
{
	LshKmeans *kmeans = descent->kmeans;
	LshClustering *clustering = descent->clustering;
	double in_turn = lsh_compare_time(kmeans, 1, clustering->k);
	int count = kmeans->points.count;

	if (kmeans->long_rows || in_turn > BOUNDS_NANOSECONDS + GATHER_NANOSECONDS)
	{
		int doubtful = list_doubtful(descent);

		if (kmeans->long_rows || lsh_labels_by_groups(kmeans, clustering->k) ||
			doubtful * (in_turn + GATHER_NANOSECONDS) < count * in_turn)
		{
			lsh_relabel_rows(kmeans, clustering, descent->doubtful, doubtful);
			return;
		}
	}
	lsh_relabel_rows(kmeans, clustering, NULL, count);
}

void
lsh_descent_replace(LshDescent *descent, const float *centers)
{
	LshClustering *clustering = descent->clustering;

	lsh_set_centers(descent->kmeans, descent->weight, clustering, centers, clustering->k);
	for (int j = 0; j < clustering->k; j++)
		lsh_cluster_sums_unsettle(descent->sums, j);
}

/* The first of the rows that cost most, or -1 if none costs anything. */
static int
costliest_row(const LshDescent *descent)
{
	const float *distance2 = descent->clustering->distance2;
	float least = descent->kmeans->points.spherical ? SPHERE_ROUNDING : 0;
	double most = 0;
	int costliest = -1;

	foreach_row (row, descent->kmeans->points.count)
		if (descent->weight[row] * distance2[row] > most && distance2[row] > least)
		{
			most = descent->weight[row] * distance2[row];
			costliest = row;
		}
	return costliest;
}

/*
 * Move each centre without rows, lowest number first, to the row that costs most.  A row's copies
 * are not taken again.  The rows have just been labelled.  Returns whether any centre moved.
 */
static bool
fill_empty_clusters(LshDescent *descent)
{
	LshKmeans *kmeans = descent->kmeans;
	LshClustering *clustering = descent->clustering;
	bool moved = false;

	lsh_cluster_sums_update(descent->sums, clustering);
	for (int j = 0; j < clustering->k; j++)
	{
		int costliest;
		float distance2;

		if (lsh_cluster_mass(descent->sums, j) > 0)
			continue;
		CHECK_FOR_INTERRUPTS();
		costliest = costliest_row(descent);
		if (costliest < 0)
			break;
		memcpy(lsh_center(kmeans, clustering, j), lsh_point(&kmeans->points, costliest),
			   sizeof(float) * kmeans->points.width);
		distance2 = clustering->distance2[costliest];
		foreach_row (row, kmeans->points.count)
			if (clustering->distance2[row] == distance2 &&
				lsh_between(kmeans, lsh_point(&kmeans->points, row),
							lsh_center(kmeans, clustering, j)) == 0)
				clustering->distance2[row] = 0;
		moved = true;
	}
	if (moved)
		lsh_relabel(kmeans, descent->weight, clustering, true);
	return moved;
}

/* What a step of the centres saved, in all and as the mean share of a cluster's error. */
typedef struct Step
{
	double saving;
	double share;
	bool any_moved;
	bool any_empty;
	bool settled;
} Step;

static Step
measure_step(const LshDescent *descent, bool shares)
{
	int k = descent->clustering->k;
	Step step = {0};

	for (int j = 0; j < k; j++)
	{
		double mass = lsh_cluster_mass(descent->sums, j);
		double saving = mass * descent->drift[j] * descent->drift[j];

		step.any_empty |= mass == 0;
		step.any_moved |= descent->drift[j] > 0;
		step.saving += saving;
		if (shares && saving > 0)
			step.share += saving / Max(descent->error[j], saving) / k;
	}
	return step;
}

static Step
move_centers(LshDescent *descent, bool shares)
{
	double mass = 0;

	lsh_cluster_sums_update(descent->sums, descent->clustering);
	lsh_cluster_sums_place(descent->sums, descent->clustering, descent->drift);
	for (int j = 0; j < descent->clustering->k; j++)
		mass += lsh_cluster_mass(descent->sums, j);
	descent->near2 = mass > 0 ? (float) (NEIGHBOR_SPREAD * descent->clustering->cost / mass) : 0;
	descent->clustering->iterations++;
	descent->kmeans->effort += STEP_NANOSECONDS + descent->kmeans->points.count / 2.0;
	return measure_step(descent, shares);
}

/*
 * Carry each centre past its mean by most of the way that the mean has just come (Nesterov's
 * momentum).  Where clusters overlap, centres creep one way for many steps, and this halves them.
 * "labelled" has the centres that the rows last saw, and "means" the means before these.
 */
static void
run_ahead(LshDescent *descent, const float *labelled, float *means)
{
	const LshKmeans *kmeans = descent->kmeans;
	Size width = kmeans->points.width;

	for (int j = 0; j < descent->clustering->k; j++)
	{
		float *center = lsh_center(kmeans, descent->clustering, j);
		float *mean = means + j * width;
		float step2 = lsh_between(kmeans, center, mean);
		float momentum = step2 < descent->near2 * MAX_CREEP ? MOMENTUM : 0;

		for (int q = 0; q < kmeans->points.dims; q++)
		{
			float step = center[q] - mean[q];

			mean[q] = center[q];
			center[q] += momentum * step;
		}
		memcpy(mean + kmeans->points.dims, center + kmeans->points.dims,
			   sizeof(float) * kmeans->points.ncat);
		if (step2 > 0)
			lsh_cluster_sums_unsettle(descent->sums, j);
		descent->drift[j] = sqrtf(lsh_between(kmeans, center, labelled + j * width));
	}
}

/* When to stop: at a step that saves at most "saving", or "share" of the clusters' errors. */
typedef struct Goal
{
	int max_iter; /* 0 for the default, which also allows momentum */
	bool by_share;
	double saving;
	double share;
} Goal;

/* Make the clustering consistent after a step that may be the last.  Returns whether it is. */
static bool
confirm(LshDescent *descent, const Goal *goal, Step step, bool consistent)
{
	bool settled = step.settled;

	if (step.any_moved || !consistent)
		lsh_relabel(descent->kmeans, descent->weight, descent->clustering, true);

	/* The errors may have shrunk a lot since they were tallied. */
	if (goal->by_share && step.any_moved)
	{
		lsh_descent_tally(descent);
		settled = settled && measure_step(descent, true).share <= 2 * goal->share;
	}
	return !fill_empty_clusters(descent) && settled;
}

/* "consistent" tells whether the distances are exact to begin with. */
static void
iterate(LshDescent *descent, Goal goal, bool consistent)
{
	const LshKmeans *kmeans = descent->kmeans;
	LshClustering *clustering = descent->clustering;
	int max_iter = goal.max_iter > 0 ? goal.max_iter : DEFAULT_MAX_ITER;
	Size floats = (Size) clustering->k * kmeans->points.width;
	int hurried = goal.max_iter == 0 && kmeans->points.count >= MOMENTUM_ROWS ? MOMENTUM_STEPS : 0;
	float *labelled = hurried ? lsh_big_array(float, 2 * floats) : NULL;
	int plain_steps = 0;

	clustering->converged = false;
	for (int done = 0; done < max_iter && !clustering->converged; done++)
	{
		Step step;

		if (done < hurried)
			memcpy(labelled, clustering->centers, floats * sizeof(float));
		step = move_centers(descent, goal.by_share);
		step.settled = goal.by_share ? step.share <= goal.share : step.saving <= goal.saving;
		if (step.settled || step.any_empty || done + 1 == max_iter)
		{
			clustering->converged = confirm(descent, &goal, step, consistent);
			consistent = true;
			plain_steps = 0;
			continue;
		}
		if (done < hurried && plain_steps++ > 0)
			run_ahead(descent, labelled, labelled + floats);
		else if (done < hurried)
			memcpy(labelled + floats, clustering->centers, floats * sizeof(float));
		lsh_descent_follow(descent);
		consistent = false;
	}
	lsh_big_free(labelled);
}

void
lsh_descend(LshDescent *descent, int max_iter, double saving)
{
	iterate(descent, (Goal){max_iter, .saving = saving}, false);
}

void
lsh_descent_settle(LshDescent *descent, int max_iter)
{
	const LshKmeans *kmeans = descent->kmeans;
	double price = lsh_compare_time(kmeans, kmeans->points.count, descent->clustering->k);
	double share = Min(price * TOLERANCE_PER_NANOSECOND, MAX_TOLERANCE) /
				   lsh_care(kmeans->points.count, descent->clustering->k);

	descent->clustering->iterations = 0;
	lsh_descent_tally(descent);
	iterate(descent, (Goal){max_iter, true, .share = max_iter > 0 ? 0 : share}, true);
}

void
lsh_kmeans_lloyd(LshKmeans *kmeans, const double *weight, LshClustering *clustering, int max_iter)
{
	LshDescent *descent =
		lsh_descent_begin(kmeans, lsh_kmeans_weights(kmeans, weight), clustering, clustering->k);

	lsh_descent_settle(descent, max_iter);
	lsh_descent_end(descent);
}
