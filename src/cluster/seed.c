/* Choosing rows as first centres: greedy k-means++, farthest first, and coordinate rotation. */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "base/loop.h"
#include "base/memory.h"
#include "base/threads.h"
#include "cluster/kmeans_internal.h"

/* Greedy k-means++ tries 2 + ln k rows for each centre (Arthur and Vassilvitskii, 2007). */
#define MAX_TRIALS 6

/* In a small problem seeding is much of the work, and a centre's few rows leave little to choose.
 */
#define FEW_ROWS 1536
#define ROWS_PER_TRIAL 5

/*
 * Long rows are multiplied with a whole panel of trials at once, which is enough for several
 * centres.  Where centres are many, trials seldom compete, and more of them are taken.
 */
#define LONG_CENTERS_PER_ROUND 4
#define MANY_CENTERS 256
#define MANY_CENTERS_PER_ROUND 8

/* Seeds are only a start, so on a large problem they are chosen among fewer rows. */
#define MIN_SEEDING_ROWS 2048
#define SEEDING_ROWS_PER_CENTER 16
#define ROWS_PER_MANY_CENTERS 8

/* A draw steps through at most this many rows. */
#define SEARCHED_ROWS 32

/* The walk to a far pair of rows nearly always ends within this many steps. */
#define DIAMETER_STEPS 4

typedef struct Seeding
{
	LshKmeans *kmeans;
	const double *weight;
	LshClustering *clustering;
	double *block_cost; /* [blocks] */
	const float *trials;
	int ntrials;
	LshByteCenters coded; /* the trials, if rows are long */
	float *offered;		  /* [blocks][ntrials][stride] squared distances; long rows have bounds */
	int stride;
	double *savings; /* [blocks][ntrials] */
	int taken;		 /* the trial that has just become a centre, or -1 for another row */
	float *measured; /* [count] */
} Seeding;

static Seeding
begin_seeding(LshKmeans *kmeans, const double *weight, LshClustering *clustering)
{
	Seeding seeding = {.kmeans = kmeans, .weight = weight, .clustering = clustering, .taken = -1};

	seeding.block_cost = palloc(sizeof(double) * kmeans->blocks);
	return seeding;
}

static void
cost_block(void *context, int block)
{
	Seeding *seeding = context;
	int start = block * LSH_BLOCK;

	seeding->block_cost[block] = LSH_KERNEL(lsh_weighted_sum)(
		seeding->weight + start, seeding->clustering->distance2 + start,
		lsh_block_rows(seeding->kmeans, block));
}

static float *
offered_to(const Seeding *seeding, int block, int trial)
{
	return seeding->offered + ((Size) block * seeding->ntrials + trial) * seeding->stride;
}

static void
offer_to_block(void *context, int block)
{
	Seeding *seeding = context;
	const LshKmeans *kmeans = seeding->kmeans;
	LshClustering *clustering = seeding->clustering;
	const float *center = lsh_center(kmeans, clustering, clustering->k - 1);
	int start = block * LSH_BLOCK;
	int count = lsh_block_rows(kmeans, block);
	float measured[LSH_BLOCK];
	float *offered = seeding->taken < 0 ? measured : offered_to(seeding, block, seeding->taken);

	if (seeding->taken < 0)
		lsh_block_distances(kmeans, block, center, 1, measured, 0);
	else if (kmeans->long_rows)
		for (int i = 0; i < count; i++)
			if (offered[i] < clustering->distance2[start + i])
				offered[i] = lsh_between(kmeans, lsh_point(&kmeans->points, start + i), center);
	LSH_KERNEL(lsh_offer_center)
	(offered, clustering->k - 1, count, clustering->label + start, clustering->distance2 + start,
	 clustering->second2 + start);
	cost_block(seeding, block);
}

/* Run a task that compares every block with this many points, or only passes over its distances. */
static void
for_blocks(Seeding *seeding, int points, LshTask task)
{
	LshKmeans *kmeans = seeding->kmeans;
	int count = kmeans->points.count;
	double time = count + (points > 0 ? lsh_compare_time(kmeans, count, points) : 0);

	lsh_parallel_work(kmeans->blocks, time, task, seeding);
	kmeans->effort += time;
}

static void
total_cost(Seeding *seeding)
{
	seeding->clustering->cost = 0;
	for (int block = 0; block < seeding->kmeans->blocks; block++)
		seeding->clustering->cost += seeding->block_cost[block];
}

static void
add_center(Seeding *seeding, int row)
{
	const LshPoints *points = &seeding->kmeans->points;
	LshClustering *clustering = seeding->clustering;

	if (clustering->k == 0)
		foreach_row (i, points->count)
			clustering->distance2[i] = clustering->second2[i] = INFINITY;
	memcpy(lsh_center(seeding->kmeans, clustering, clustering->k++), lsh_point(points, row),
		   sizeof(float) * points->width);
	for_blocks(seeding, seeding->taken < 0, offer_to_block);
	total_cost(seeding);
}

/* The item at which the running sum of weight * factor passes *target, which keeps the rest. */
static int
find_share(const double *weight, const float *factor, int count, double *target)
{
	int last = 0;

	foreach_row (i, count)
	{
		double share = factor ? weight[i] * factor[i] : weight[i];

		if (share > *target)
			return i;
		last = share > 0 ? i : last;
		*target -= share;
	}
	return last;
}

static int
draw_by_weight(const double *weight, int count, pg_prng_state *random)
{
	double target = 0;

	foreach_row (i, count)
		target += weight[i];
	target *= pg_prng_double(random);
	return find_share(weight, NULL, count, &target);
}

/* Draw a row in proportion to its share of the cost, which is above zero. */
static int
draw_by_cost(const Seeding *seeding, pg_prng_state *random)
{
	double target = pg_prng_double(random) * seeding->clustering->cost;
	int block = find_share(seeding->block_cost, NULL, seeding->kmeans->blocks, &target);
	const float *distance2 = seeding->clustering->distance2;
	int start = block * LSH_BLOCK;
	int count = lsh_block_rows(seeding->kmeans, block);

	/* Halve the rows by sums, which kernels take many times faster than a search steps. */
	while (count > SEARCHED_ROWS)
	{
		int half = count / 2;
		double cost =
			LSH_KERNEL(lsh_weighted_sum)(seeding->weight + start, distance2 + start, half);

		if (cost > target)
			count = half;
		else
		{
			target -= cost;
			start += half;
			count -= half;
		}
	}
	return start + find_share(seeding->weight + start, distance2 + start, count, &target);
}

static double
saving_in_block(const Seeding *seeding, int block, int trial)
{
	int start = block * LSH_BLOCK;

	return LSH_KERNEL(lsh_saving)(seeding->weight + start, seeding->clustering->distance2 + start,
								  offered_to(seeding, block, trial),
								  lsh_block_rows(seeding->kmeans, block));
}

static void
bound_trials(const Seeding *seeding, int block)
{
	int count = lsh_block_rows(seeding->kmeans, block);
	float bounds[LSH_BLOCK][LSH_TILE];
	int32 rows[LSH_BLOCK];

	lsh_list_rows(block * LSH_BLOCK, count, rows);
	LSH_KERNEL(lsh_bytes_bounds)(&seeding->kmeans->coded, rows, count, &seeding->coded, bounds[0]);
	for (int trial = 0; trial < seeding->ntrials; trial++)
	{
		float *offered = offered_to(seeding, block, trial);

		for (int i = 0; i < count; i++)
			offered[i] = Max(bounds[i][trial], 0);
	}
}

static void
try_on_block(void *context, int block)
{
	Seeding *seeding = context;

	if (seeding->kmeans->long_rows)
		bound_trials(seeding, block);
	else
		lsh_block_distances(seeding->kmeans, block, seeding->trials, seeding->ntrials,
							offered_to(seeding, block, 0), seeding->stride);
	for (int trial = 0; trial < seeding->ntrials; trial++)
		seeding->savings[(Size) block * seeding->ntrials + trial] =
			saving_in_block(seeding, block, trial);
}

typedef struct Trial
{
	int row;
	double saving;
	int weighed_at; /* the number of centres then; more can only lower the saving */
} Trial;

/* The trial that saves most, of those that are not centres by now; -1 if there is none. */
static int
best_trial(const Seeding *seeding, Trial *trials)
{
	for (;;)
	{
		int best = -1;

		for (int trial = 0; trial < seeding->ntrials; trial++)
			if (seeding->clustering->distance2[trials[trial].row] > 0 &&
				(best < 0 || trials[trial].saving > trials[best].saving))
				best = trial;
		if (best < 0 || trials[best].weighed_at == seeding->clustering->k)
			return best;
		trials[best].weighed_at = seeding->clustering->k;
		trials[best].saving = 0;
		for (int block = 0; block < seeding->kmeans->blocks; block++)
			trials[best].saving += saving_in_block(seeding, block, best);
	}
}

/* Draw trials, and make centres of the best, "wanted" at most. */
static void
seed_round(Seeding *seeding, float *points, int wanted, pg_prng_state *random)
{
	const LshKmeans *kmeans = seeding->kmeans;
	Size width = kmeans->points.width;
	Trial trials[LSH_TILE] = {0};

	for (int trial = 0; trial < seeding->ntrials; trial++)
	{
		trials[trial] = (Trial){draw_by_cost(seeding, random), 0, seeding->clustering->k};
		memcpy(points + trial * width, lsh_point(&kmeans->points, trials[trial].row),
			   sizeof(float) * width);
	}
	seeding->trials = points;
	if (kmeans->long_rows)
		seeding->coded = lsh_code_centers(kmeans, points, seeding->ntrials);
	for_blocks(seeding, seeding->ntrials, try_on_block);
	if (kmeans->long_rows)
		lsh_coded_centers_free(&seeding->coded);
	for (int block = 0; block < kmeans->blocks; block++)
		for (int trial = 0; trial < seeding->ntrials; trial++)
			trials[trial].saving += seeding->savings[(Size) block * seeding->ntrials + trial];
	while (wanted-- > 0 && (seeding->taken = best_trial(seeding, trials)) >= 0)
		add_center(seeding, trials[seeding->taken].row);
}

static int
trials_for(int rows, int k)
{
	int trials = Min(2 + (int) log(k), MAX_TRIALS);

	return rows < FEW_ROWS ? Min(trials, Max(rows / k / ROWS_PER_TRIAL, 2)) : trials;
}

/* Greedy k-means++ over all the rows.  Long rows are left with only bounds in second2. */
static void
add_greedily(LshKmeans *kmeans, const double *weight, LshClustering *clustering, int k,
			 pg_prng_state *random)
{
	Seeding seeding = begin_seeding(kmeans, weight, clustering);
	int per_round = k > MANY_CENTERS	? MANY_CENTERS_PER_ROUND
					: kmeans->long_rows ? LONG_CENTERS_PER_ROUND
										: 1;
	float *trials;

	seeding.ntrials = per_round > 1 ? LSH_TILE : trials_for(kmeans->points.count, k);
	seeding.savings = palloc(sizeof(double) * seeding.ntrials * kmeans->blocks);
	seeding.stride = Min(LSH_BLOCK, LSH_PADDED(kmeans->points.count));
	seeding.offered =
		lsh_big_alloc(kmeans->blocks, sizeof(float) * seeding.ntrials * seeding.stride);
	trials = palloc(sizeof(float) * seeding.ntrials * kmeans->points.width);
	for_blocks(&seeding, 0, cost_block);
	total_cost(&seeding);
	while (clustering->k < k && clustering->cost > 0)
		seed_round(&seeding, trials, Min(per_round, k - clustering->k), random);
	lsh_big_free(seeding.offered);
	pfree(seeding.savings);
	pfree(seeding.block_cost);
	pfree(trials);
}

void
lsh_grow(LshKmeans *kmeans, const double *weight, LshClustering *clustering, int k,
		 pg_prng_state *random)
{
	double rows = Max(MIN_SEEDING_ROWS, (double) k * (k > MANY_CENTERS ? ROWS_PER_MANY_CENTERS
																	   : SEEDING_ROWS_PER_CENTER));

	clustering->cost =
		LSH_KERNEL(lsh_weighted_sum)(weight, clustering->distance2, kmeans->points.count);
	if (kmeans->points.count > 2 * rows && clustering->cost > 0 && k > clustering->k + 1)
	{
		LshThinned thinned = lsh_thin(kmeans, weight, clustering, (int) rows, k, random);

		add_greedily(thinned.kmeans, thinned.weight, thinned.clustering, k, random);
		lsh_set_centers(kmeans, weight, clustering, thinned.clustering->centers,
						thinned.clustering->k);
		lsh_thinned_free(&thinned);
	}

	/* Thinning may have left too few distinct rows. */
	if (clustering->k < k && clustering->cost > 0)
	{
		add_greedily(kmeans, weight, clustering, k, random);
		if (kmeans->long_rows)
			lsh_relabel(kmeans, weight, clustering, true);
	}
}

static void
measure_block(void *context, int block)
{
	Seeding *seeding = context;

	lsh_block_distances(seeding->kmeans, block, seeding->trials, 1,
						seeding->measured + (Size) block * LSH_BLOCK, 0);
}

/* Every row's squared distance from a point; valid until the next call. */
static const float *
measure_from(Seeding *seeding, const float *point)
{
	seeding->trials = point;
	for_blocks(seeding, 1, measure_block);
	return seeding->measured;
}

/* The first row with weight that has the greatest distance. */
static int
farthest_row(const Seeding *seeding, const float *distance2)
{
	float most = -1;
	int farthest = 0;

	foreach_row (row, seeding->kmeans->points.count)
		if (distance2[row] > most && seeding->weight[row] > 0)
		{
			most = distance2[row];
			farthest = row;
		}
	return farthest;
}

/* Two rows about as far apart as any, found by walking to the farthest row a few times. */
static void
find_far_pair(Seeding *seeding, int *one, int *other, pg_prng_state *random)
{
	const LshPoints *points = &seeding->kmeans->points;

	*other = draw_by_weight(seeding->weight, points->count, random);
	for (int step = 0; step < DIAMETER_STEPS; step++)
	{
		*one = *other;
		*other = farthest_row(seeding, measure_from(seeding, lsh_point(points, *one)));
	}
}

/*
 * A radius at right angles to "along" and of the same length, towards the row that lies farthest
 * from the line through "middle".  Zero if the rows lie on that line.
 */
static void
find_across(const Seeding *seeding, const double *middle, const double *along, double *across)
{
	const LshPoints *points = &seeding->kmeans->points;
	double radius2 = 0;
	double most = 0;

	for (int q = 0; q < points->dims; q++)
		radius2 += along[q] * along[q];
	for (int row = 0; row < points->count && radius2 > 0; row++)
	{
		const float *point = lsh_point(points, row);
		double length2 = 0;
		double dot = 0;

		CHECK_FOR_INTERRUPTS();
		for (int q = 0; q < points->dims; q++)
		{
			length2 += (point[q] - middle[q]) * (point[q] - middle[q]);
			dot += (point[q] - middle[q]) * along[q];
		}
		length2 -= dot * dot / radius2;
		if (length2 <= Max(most, radius2 * 1e-12) || seeding->weight[row] <= 0)
			continue;
		most = length2;
		for (int q = 0; q < points->dims; q++)
			across[q] = (point[q] - middle[q] - along[q] * dot / radius2) * sqrt(radius2 / length2);
	}
}

/* The row with weight nearest to "target" that is not a centre yet.  There is one. */
static int
nearest_free_row(Seeding *seeding, const float *target)
{
	const float *distance2 = measure_from(seeding, target);
	int nearest = -1;

	foreach_row (row, seeding->kmeans->points.count)
		if ((nearest < 0 || distance2[row] < distance2[nearest]) &&
			seeding->weight[row] * seeding->clustering->distance2[row] > 0)
			nearest = row;
	return nearest;
}

/*
 * Coordinate rotation: turn the first centre in steps of 2 pi / k on the circle whose diameter
 * ends at row "other", and take the nearest row at each stop.  The circle lies in the plane of that
 * diameter and the row farthest from it.  A stop has no categories, so they favour no row.
 */
static void
rotate(Seeding *seeding, int other, int k)
{
	const LshPoints *points = &seeding->kmeans->points;
	LshClustering *clustering = seeding->clustering;
	double *middle = palloc0(sizeof(double) * 3 * points->dims);
	double *along = middle + points->dims;
	double *across = along + points->dims;
	float *stop = palloc(sizeof(float) * points->width);

	for (int q = 0; q < points->dims; q++)
	{
		middle[q] = ((double) clustering->centers[q] + lsh_point(points, other)[q]) / 2;
		along[q] = clustering->centers[q] - middle[q];
	}
	find_across(seeding, middle, along, across);
	while (clustering->k < k && clustering->cost > 0)
	{
		/* Rounding to float hides the last bits, in which C libraries differ. */
		float cosine = (float) cos(2 * M_PI * clustering->k / k);
		float sine = (float) sin(2 * M_PI * clustering->k / k);

		for (int q = 0; q < points->width; q++)
			stop[q] =
				q < points->dims ? (float) (middle[q] + cosine * along[q] + sine * across[q]) : -1;
		add_center(seeding, nearest_free_row(seeding, stop));
	}
	pfree(middle);
	pfree(stop);
}

/* Both ways start from a far pair.  With no numbers there is nothing to rotate. */
static void
seed_from_far_pair(LshKmeans *kmeans, const double *weight, LshClustering *clustering, int k,
				   LshInit init, pg_prng_state *random)
{
	Seeding seeding = begin_seeding(kmeans, weight, clustering);
	int one;
	int other;

	seeding.measured = lsh_big_array(float, LSH_PADDED(kmeans->points.count));
	find_far_pair(&seeding, &one, &other, random);
	add_center(&seeding, one);
	if (init == LSH_INIT_ROTATION && kmeans->points.dims > 0)
		rotate(&seeding, other, k);
	while (clustering->k < k && clustering->cost > 0)
		add_center(&seeding, farthest_row(&seeding, clustering->distance2));
	lsh_big_free(seeding.measured);
	pfree(seeding.block_cost);
}

LshClustering *
lsh_kmeans_seed(LshKmeans *kmeans, const double *weight, int k, LshInit init, pg_prng_state *random)
{
	LshClustering *clustering;

	k = Min(k, kmeans->points.count);
	clustering = lsh_clustering_create(kmeans, k);
	weight = lsh_kmeans_weights(kmeans, weight);
	if (init == LSH_INIT_FARTHEST || init == LSH_INIT_ROTATION)
		seed_from_far_pair(kmeans, weight, clustering, k, init, random);
	else
	{
		int first = draw_by_weight(weight, kmeans->points.count, random);
		Seeding seeding = begin_seeding(kmeans, weight, clustering);

		add_center(&seeding, first);
		pfree(seeding.block_cost);
		lsh_grow(kmeans, weight, clustering, k, random);
	}
	return clustering;
}
