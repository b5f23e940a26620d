/* The points that a model keeps of a shape: few inside a cluster, more where another is near. */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "miscadmin.h"

#include "base/loop.h"
#include "base/memory.h"
#include "cluster/canopy.h"
#include "cluster/kmeans.h"

/* A place further than this many radii from its canopy's centre is not one of its ordinary rows. */
#define ORDINARY_RADII 1.5

/* Rows outside the sample lie a little further from a site than any inside it. */
#define REACH_MARGIN 1.25f

/* Sites lie this many radii apart, and then further by steps until few enough are needed. */
#define LEAST_SPACING 0.35
#define SPACING_STEP 1.4
#define SPACING_STEPS 8
#define ENOUGH_SITES 1024

/*
 * A site stands for the canopies of its cluster up to halfway to the nearest other canopy, so
 * each of them is nearer to it than to any site of another cluster, and its reach holds little
 * noise.
 */
static void
cover_canopies(const LshCanopies *canopies, const LshNeighbors *index, int site, double spacing,
			   LshNeighbor *found, bool *covered)
{
	double span = spacing * canopies->radius[site];
	float limit2 = (float) Min(4 * span * span, FLT_MAX);
	int count = lsh_neighbors_within(index, lsh_point(&canopies->centers, site), limit2, found);

	for (int i = 0; i < count; i++)
		if (canopies->cluster[found[i].row] != canopies->cluster[site])
			limit2 = Min(limit2, found[i].distance2);
	for (int i = 0; i < count; i++)
		if (4 * found[i].distance2 < limit2)
			covered[found[i].row] = true;
}

/* Returns the number of canopies put in "chosen". */
static int
choose_sites(const LshCanopies *canopies, int32 *chosen)
{
	int count = canopies->centers.count;
	LshNeighbors *index = lsh_neighbors_build(&canopies->centers, NULL);
	LshNeighbor *found = lsh_big_array(LshNeighbor, count);
	bool *covered = lsh_big_array(bool, count);
	int sites = 0;

	for (int step = 0; step <= SPACING_STEPS && (step == 0 || sites > ENOUGH_SITES); step++)
	{
		double spacing = LEAST_SPACING * pow(SPACING_STEP, step);
		int limit = step < SPACING_STEPS ? ENOUGH_SITES : count;

		sites = 0;
		memset(covered, 0, count);
		for (int canopy = 0; canopy < count && sites <= limit; canopy++)
			if (!covered[canopy] && canopies->cluster[canopy] != LSH_NO_CLUSTER)
			{
				CHECK_FOR_INTERRUPTS();
				chosen[sites++] = canopy;
				cover_canopies(canopies, index, canopy, spacing, found, covered);
			}
	}
	lsh_neighbors_free(index);
	lsh_big_free(found);
	lsh_big_free(covered);
	return sites;
}

static bool
is_ordinary(const LshPoints *points, const LshCanopies *canopies, int place)
{
	int canopy = canopies->owner[place];
	float distance2 =
		lsh_distance2(points, lsh_point(points, place), lsh_point(&canopies->centers, canopy));

	return canopies->cluster[canopy] != LSH_NO_CLUSTER &&
		   sqrtf(distance2) <= ORDINARY_RADII * canopies->radius[canopy];
}

/*
 * A site reaches its ordinary rows with a margin, and at least its canopy's radius.  But where
 * noise lies within that, it reaches only halfway from the last ordinary row to the noise.
 */
static void
set_reach(const LshPoints *points, const LshCanopies *canopies, const LshNeighbor *near,
		  const LshPoints *kept, float *reach)
{
	float *furthest = lsh_big_array(float, kept->count);
	bool *ordinary = lsh_big_array(bool, points->count);
	LshNeighbor *found = lsh_big_array(LshNeighbor, kept->count);
	LshNeighbors *balls;

	foreach_row (place, points->count)
	{
		ordinary[place] = is_ordinary(points, canopies, place);
		if (ordinary[place])
			furthest[near[place].row] =
				fmaxf(furthest[near[place].row], sqrtf(near[place].distance2));
	}
	for (int site = 0; site < kept->count; site++)
		reach[site] = fmaxf(reach[site], REACH_MARGIN * furthest[site]);

	balls = lsh_neighbors_build(kept, reach);
	foreach_row (place, points->count)
	{
		const float *point = lsh_point(points, place);
		int count;

		if (ordinary[place] || sqrtf(near[place].distance2) <= furthest[near[place].row])
			continue;
		count = lsh_neighbors_within(balls, point, 1, found);
		for (int i = 0; i < count; i++)
		{
			int site = found[i].row;
			float distance = sqrtf(lsh_distance2(points, point, lsh_point(kept, site)));

			if (distance > furthest[site])
				reach[site] = fminf(reach[site], (furthest[site] + distance) / 2);
		}
	}
	lsh_neighbors_free(balls);
	lsh_big_free(found);
	lsh_big_free(furthest);
	lsh_big_free(ordinary);
}

LshSites
lsh_canopy_sites(const LshPlaces *places, const LshCanopies *canopies, LshNeighbor **nearest)
{
	const LshPoints *points = &places->groups.points;
	int32 *chosen = lsh_big_array(int32, canopies->centers.count);
	LshPoints kept = lsh_points_subset(&canopies->centers, chosen, choose_sites(canopies, chosen));
	LshNeighbor *near = lsh_neighbors_among(&kept, points, 1, true);
	LshSites sites = {
		.count = kept.count,
		.points = kept.values,
		.reach = lsh_big_array(float, kept.count),
		.cluster = lsh_big_array(int32, kept.count),
	};

	for (int site = 0; site < sites.count; site++)
	{
		sites.reach[site] = canopies->radius[chosen[site]];
		sites.cluster[site] = canopies->cluster[chosen[site]];
	}
	set_reach(points, canopies, near, &kept, sites.reach);
	lsh_big_free(chosen);
	*nearest = near;
	return sites;
}
