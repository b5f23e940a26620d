/* Choosing rows as first centres: greedy k-means++, farthest first, and coordinate rotation. */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "base/memory.h"
#include "base/threads.h"
#include "cluster/kmeans_internal.h"

/* Greedy k-means++ tries 2 + ln k rows for each centre (Arthur and Vassilvitskii, 2007). */
#define MAX_TRIALS 16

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
	double *savings; /* [blocks][MAX_TRIALS] */
	float *measured; /* [count] */
} Seeding;

static Seeding
begin_seeding(LshKmeans *kmeans, const double *weight, LshClustering *clustering)
{
	Seeding seeding = {.kmeans = kmeans, .weight = weight, .clustering = clustering};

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

static void
offer_to_block(void *context, int block)
{
	Seeding *seeding = context;
	LshClustering *clustering = seeding->clustering;
	int center = clustering->k - 1;
	int start = block * LSH_BLOCK;
	float offered[LSH_BLOCK];

	lsh_block_distances(seeding->kmeans, block, lsh_center(seeding->kmeans, clustering, center), 1,
						offered);
	LSH_KERNEL(lsh_offer_center)
	(offered, center, lsh_block_rows(seeding->kmeans, block), clustering->label + start,
	 clustering->distance2 + start, clustering->second2 + start);
	cost_block(seeding, block);
}

/* Run a task that compares every block with this many points. */
static void
for_blocks(Seeding *seeding, int points, LshTask task)
{
	const LshKmeans *kmeans = seeding->kmeans;

	lsh_parallel_work(kmeans->blocks, lsh_compare_time(kmeans, kmeans->points.count, points), task,
					  seeding);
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
		for (int i = 0; i < points->count; i++)
			clustering->distance2[i] = clustering->second2[i] = INFINITY;
	memcpy(lsh_center(seeding->kmeans, clustering, clustering->k++), lsh_point(points, row),
		   sizeof(float) * points->width);
	for_blocks(seeding, 1, offer_to_block);
	total_cost(seeding);
}

/* The item at which the running sum of weight * factor passes *target, which keeps the rest. */
static int
find_share(const double *weight, const float *factor, int count, double *target)
{
	int last = 0;

	for (int i = 0; i < count; i++)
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

	for (int i = 0; i < count; i++)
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
	int start = block * LSH_BLOCK;

	return start + find_share(seeding->weight + start, seeding->clustering->distance2 + start,
							  lsh_block_rows(seeding->kmeans, block), &target);
}

static void
try_on_block(void *context, int block)
{
	Seeding *seeding = context;
	int start = block * LSH_BLOCK;
	float offered[MAX_TRIALS][LSH_BLOCK];

	lsh_block_distances(seeding->kmeans, block, seeding->trials, seeding->ntrials, offered[0]);
	for (int trial = 0; trial < seeding->ntrials; trial++)
		seeding->savings[(Size) block * MAX_TRIALS + trial] =
			LSH_KERNEL(lsh_saving)(seeding->weight + start, seeding->clustering->distance2 + start,
								   offered[trial], lsh_block_rows(seeding->kmeans, block));
}

static int
best_trial(const Seeding *seeding)
{
	double most = -1;
	int best = 0;

	for (int trial = 0; trial < seeding->ntrials; trial++)
	{
		double saving = 0;

		for (int block = 0; block < seeding->kmeans->blocks; block++)
			saving += seeding->savings[(Size) block * MAX_TRIALS + trial];
		if (saving > most)
		{
			most = saving;
			best = trial;
		}
	}
	return best;
}

void
lsh_grow(LshKmeans *kmeans, const double *weight, LshClustering *clustering, int k,
		 pg_prng_state *random)
{
	Seeding seeding = begin_seeding(kmeans, weight, clustering);
	Size width = kmeans->points.width;
	float *trials = palloc(sizeof(float) * MAX_TRIALS * width);
	int rows[MAX_TRIALS];

	seeding.trials = trials;
	seeding.ntrials = Min(2 + (int) log(k), MAX_TRIALS);
	seeding.savings = palloc(sizeof(double) * MAX_TRIALS * kmeans->blocks);
	if (clustering->k == 0)
		add_center(&seeding, draw_by_weight(weight, kmeans->points.count, random));
	else
	{
		for_blocks(&seeding, 0, cost_block);
		total_cost(&seeding);
	}
	while (clustering->k < k && clustering->cost > 0)
	{
		for (int trial = 0; trial < seeding.ntrials; trial++)
		{
			rows[trial] = draw_by_cost(&seeding, random);
			memcpy(trials + trial * width, lsh_point(&kmeans->points, rows[trial]),
				   sizeof(float) * width);
		}
		for_blocks(&seeding, seeding.ntrials, try_on_block);
		add_center(&seeding, rows[best_trial(&seeding)]);
	}
	pfree(seeding.savings);
	pfree(seeding.block_cost);
	pfree(trials);
}

static void
measure_block(void *context, int block)
{
	Seeding *seeding = context;

	lsh_block_distances(seeding->kmeans, block, seeding->trials, 1,
						seeding->measured + (Size) block * LSH_BLOCK);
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

	for (int row = 0; row < seeding->kmeans->points.count; row++)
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

	for (int row = 0; row < seeding->kmeans->points.count; row++)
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
		lsh_grow(kmeans, weight, clustering, k, random);
	return clustering;
}
