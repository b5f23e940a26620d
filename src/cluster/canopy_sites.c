/* The points that a model keeps of a shape: few inside a cluster, more where another is near. */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "miscadmin.h"

#include "base/memory.h"
#include "cluster/canopy.h"
#include "cluster/kmeans.h"

/* A place further than this many radii from its canopy's centre is not one of its ordinary rows. */
#define ORDINARY_RADII 1.5

/* Rows outside the sample lie a little further from a site than any inside it. */
#define REACH_MARGIN 1.25

/*
 * A site stands for the canopies of its cluster up to halfway to the nearest other cluster's, so
 * each of them is nearer to it than to any site of another cluster.
 */
static void
cover_canopies(const LshCanopies *canopies, const LshNeighbors *index, int site, LshNeighbor *found,
			   bool *covered)
{
	double span = canopies->spacing * canopies->radius[site];
	float limit2 = (float) Min(4 * span * span, FLT_MAX);
	int count = lsh_neighbors_within(index, lsh_point(&canopies->centers, site), limit2, found);

	for (int i = 0; i < count; i++)
	{
		int cluster = canopies->cluster[found[i].row];

		if (cluster != canopies->cluster[site] && cluster != LSH_NO_CLUSTER)
			limit2 = Min(limit2, found[i].distance2);
	}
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

	for (int canopy = 0; canopy < count; canopy++)
		if (!covered[canopy] && canopies->cluster[canopy] != LSH_NO_CLUSTER)
		{
			CHECK_FOR_INTERRUPTS();
			chosen[sites++] = canopy;
			cover_canopies(canopies, index, canopy, found, covered);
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
	for (int place = 0; place < points->count; place++)
	{
		float reach = (float) REACH_MARGIN * sqrtf(near[place].distance2);

		CHECK_FOR_INTERRUPTS();
		if (reach > sites.reach[near[place].row] && is_ordinary(points, canopies, place))
			sites.reach[near[place].row] = reach;
	}
	lsh_big_free(chosen);
	*nearest = near;
	return sites;
}
