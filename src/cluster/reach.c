/* How far each cluster reaches, and the sites that vouch for real rows further out. */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "miscadmin.h"

#include "base/memory.h"
#include "cluster/cover.h"
#include "cluster/prune.h"

/* The quartiles of fewer rows than this are not trusted to be narrower than the typical ones. */
#define TRUSTED_ROWS 16

/* Sites are fitted in rounds, to at most this many rows in each. */
#define SITE_ROWS 2048
#define SITES_PER_ROUND 64
#define SITE_ROUNDS 4

/* Where most rows lie on their centres, a cluster reaches this share of the way to another. */
#define FLAT_REACH 0.25

/* The reach of clusters none of which has a spread to measure. */
static double
flat_reach(const LshPoints *points, const LshSolution *solution)
{
	double least2 = solution->k > 1 ? DBL_MAX : 1;

	for (int j = 1; j < solution->k; j++)
	{
		double distance2 =
			lsh_distance2(points, solution->centers, solution->centers + (Size) j * points->width);

		least2 = Min(least2, distance2);
	}
	return FLAT_REACH * sqrt(least2);
}

static void
set_center_reach(const LshPoints *points, LshSolution *solution, const float *distance2,
				 const double *weight)
{
	LshSpread *spread =
		lsh_measure_spread(solution->label, distance2, weight, points->count, solution->k);
	double typical = lsh_typical_fence(spread, solution->k);
	double least = lsh_least_reach(points);

	if (typical == 0)
		typical = flat_reach(points, solution);
	solution->reach = palloc(solution->k * sizeof(float));
	for (int j = 0; j < solution->k; j++)
	{
		bool trusted = spread[j].rows >= TRUSTED_ROWS && spread[j].median > 0;
		double reach = trusted ? spread[j].tail : Max(spread[j].tail, typical);

		solution->reach[j] = (float) Max(reach, least);
	}
	pfree(spread);
}

/* Add sites for the groups among these rows: those that are dense, or small for their distance. */
static void
add_sites(const LshSample *sample, LshSolution *solution, const int32 *rows, int count,
		  pg_prng_state *random)
{
	int least_group = lsh_least_group(sample->points.count);
	double dense_level = lsh_dense_level(sample);
	LshPoints points = lsh_points_subset(&sample->points, rows, count);
	LshKmeans *kmeans = lsh_kmeans_prepare(&points);
	double *weight = palloc(count * sizeof(double));

	for (int i = 0; i < count; i++)
		weight[i] = 1;

	int wanted = Max(1, Min(count / (2 * least_group), SITES_PER_ROUND));
	LshClustering *cells = lsh_kmeans_seed(kmeans, weight, wanted, LSH_INIT_PLUS_PLUS, random);

	lsh_kmeans_lloyd(kmeans, weight, cells, 2);

	LshSpread *spread = lsh_measure_spread(cells->label, cells->distance2, weight, count, cells->k);
	int *dense = palloc0(cells->k * sizeof(int));
	int *cluster = palloc0(cells->k * sizeof(int));

	for (int i = 0; i < count; i++)
	{
		dense[cells->label[i]] += sample->density[rows[i]] > dense_level;
		cluster[cells->label[i]] = solution->label[rows[i]];
	}
	for (int j = 0; j < cells->k; j++)
	{
		const float *site = cells->centers + (Size) j * points.width;
		const float *center = solution->centers + (Size) cluster[j] * points.width;
		double distance = sqrt(lsh_distance2(&points, site, center));
		double reach = Max(spread[j].fence, lsh_least_reach(&points));

		if (spread[j].rows >= least_group &&
			reach < distance * (2 * dense[j] > spread[j].rows ? 1 : 0.5))
			lsh_sites_add(&solution->sites, points.width, site, reach, cluster[j]);
	}
	pfree(cluster);
	pfree(dense);
	pfree(spread);
	pfree(weight);
	lsh_clustering_free(cells);
	lsh_kmeans_free(kmeans);
	lsh_big_free(points.values);
}

/* "remoteness" is each row's distance from its centre in reaches, or 0 if it needs no site. */
static void
set_sites(const LshSample *sample, LshSolution *solution, float *remoteness)
{
	int32 *rows = palloc(Min(sample->points.count, SITE_ROWS) * sizeof(int32));
	pg_prng_state random;

	pg_prng_seed(&random, sample->hashing.seed);
	for (int round = 0; round < SITE_ROUNDS; round++)
	{
		int count = 0, first = solution->sites.count;

		for (int row = 0; row < sample->points.count && count < SITE_ROWS; row++)
			if (remoteness[row] > 1)
				rows[count++] = row;
		if (count >= lsh_least_group(sample->points.count))
			add_sites(sample, solution, rows, count, &random);
		if (solution->sites.count == first)
			break;
		lsh_sites_measure(&solution->sites, first, &sample->points, remoteness);
	}
	pfree(rows);
}

void
lsh_set_reach(const LshSample *sample, LshSolution *solution)
{
	const LshPoints *points = &sample->points;
	float *distance = lsh_big_array(float, points->count);
	double *weight = lsh_big_array(double, points->count);

	for (int row = 0; row < points->count; row++)
	{
		if (solution->pull[row] <= 0)
			continue;
		CHECK_FOR_INTERRUPTS();
		weight[row] = sample->weight[row];
		distance[row] =
			lsh_distance2(points, lsh_point(points, row),
						  solution->centers + (Size) solution->label[row] * points->width);
	}
	set_center_reach(points, solution, distance, weight);
	for (int row = 0; row < points->count; row++)
		distance[row] = sqrtf(distance[row]) / solution->reach[solution->label[row]];
	solution->sites = (LshSites){0};
	set_sites(sample, solution, distance);
	lsh_big_free(weight);
	lsh_big_free(distance);
}
