/* Which rows are noise: in the sample, and for the rows that a model will meet later. */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "base/loop.h"
#include "base/memory.h"
#include "cluster/cover.h"
#include "cluster/prune.h"

/* The quartiles of fewer rows than this are not trusted to be narrower than the typical ones. */
#define TRUSTED_ROWS 16

/* Where most rows lie on their centres, a cluster reaches this share of the way to another. */
#define FLAT_REACH 0.25

/* A ball of the cover is a site if one in this many of its rows is out of its centre's reach. */
#define STRANDED_ONE_IN 4

/* A ball's radius comes from few rows, so a site reaches a little further. */
#define SITE_MARGIN 1.2

bool *
lsh_find_noise(const LshSample *sample, const LshOptions *options)
{
	LshCover *cover = lsh_cover_create(sample, NULL, options->seed);
	bool *noise = lsh_big_array(bool, sample->points.count);

	foreach_row (row, sample->points.count)
		noise[row] = lsh_cover_is_noise(cover, row);
	lsh_cover_free(cover);
	return noise;
}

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
set_center_reach(const LshSample *sample, LshSolution *solution, const float *distance2, bool tails)
{
	const LshPoints *points = &sample->points;
	double *weight = lsh_big_array(double, points->count);

	foreach_row (row, points->count)
		weight[row] = solution->pull[row] > 0 ? sample->weight[row] : 0;

	LshSpread *spread =
		lsh_measure_spread(solution->label, distance2, weight, points->count, solution->k);
	double typical = lsh_typical_fence(spread, solution->k, 1, 0.5);
	double least = lsh_least_reach(points);

	if (typical == 0)
		typical = flat_reach(points, solution);
	solution->reach = palloc(solution->k * sizeof(float));
	for (int j = 0; j < solution->k; j++)
	{
		bool trusted = spread[j].rows >= TRUSTED_ROWS && spread[j].fence > 0;
		double own = tails ? spread[j].tail : spread[j].fence;
		double reach = trusted ? own : Max(own, typical);

		solution->reach[j] = (float) Max(reach, least);
	}
	pfree(spread);
	lsh_big_free(weight);
}

static bool
is_stranded(const LshSolution *solution, const float *distance2, int row)
{
	double reach = solution->reach[solution->label[row]];

	return solution->pull[row] > 0 && distance2[row] > reach * reach;
}

/* The balls whose rows are real but far from every centre, as when k is too small. */
static void
set_sites(const LshCover *cover, LshSolution *solution, const float *distance2)
{
	const LshPoints *balls = &cover->balls;
	LshSites *sites = &solution->sites;
	int count = cover->sample->points.count;
	double slack = balls->dims > 0 ? lsh_least_reach(&cover->sample->points) : 0;
	int *held = palloc0(balls->count * sizeof(int));
	int *stranded = palloc0(balls->count * sizeof(int));
	int *cluster = palloc0(balls->count * sizeof(int));

	foreach_row (row, count)
	{
		if (cover->remoteness[row] > 1)
			continue;
		held[cover->ball[row]]++;
		if (is_stranded(solution, distance2, row))
		{
			stranded[cover->ball[row]]++;
			cluster[cover->ball[row]] = solution->label[row];
		}
	}
	sites->points = lsh_big_array(float, (Size) balls->count * balls->width);
	sites->reach = lsh_big_array(float, balls->count);
	sites->cluster = lsh_big_array(int32, balls->count);
	for (int ball = 0; ball < balls->count; ball++)
	{
		if (stranded[ball] < Max(lsh_least_group(count), held[ball] / STRANDED_ONE_IN))
			continue;

		double radius = SITE_MARGIN * cover->radius[ball];

		memcpy(sites->points + (Size) sites->count * balls->width, lsh_point(balls, ball),
			   balls->width * sizeof(float));
		sites->reach[sites->count] = (float) sqrt(radius * radius + slack * slack);
		sites->cluster[sites->count++] = cluster[ball];
	}
	pfree(cluster);
	pfree(stranded);
	pfree(held);
}

void
lsh_set_reach_from(const LshSample *sample, LshSolution *solution, const float *distance2,
				   const LshCover *cover)
{
	LshCover *own = NULL;
	int stranded = 0;

	set_center_reach(sample, solution, distance2, cover == NULL || !cover->near_background);
	solution->sites = (LshSites){0};
	foreach_row (row, sample->points.count)
		stranded += is_stranded(solution, distance2, row);
	if (stranded < lsh_least_group(sample->points.count))
		return;

	LshSample prefix = *sample;

	prefix.points.count = Min(sample->points.count, LSH_SITE_ROWS);
	if (cover == NULL)
		cover = own = lsh_cover_create(&prefix, NULL, sample->hashing.seed);
	if (cover != NULL)
		set_sites(cover, solution, distance2);
	lsh_cover_free(own);
}

void
lsh_set_reach(const LshSample *sample, LshSolution *solution)
{
	const LshPoints *points = &sample->points;
	float *distance2 = lsh_big_array(float, points->count);

	foreach_row (row, points->count)
	{
		distance2[row] =
			lsh_distance2(points, lsh_point(points, row),
						  solution->centers + (Size) solution->label[row] * points->width);
	}
	lsh_set_reach_from(sample, solution, distance2, NULL);
	lsh_big_free(distance2);
}
