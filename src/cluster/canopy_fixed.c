/* Canopies with thresholds that the user gave: T1 and T2, or NNAF's link distance. */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "miscadmin.h"

#include "base/loop.h"
#include "base/memory.h"
#include "cluster/canopy.h"
#include "cluster/kmeans.h"

/* Distances are rounded to floats, and a row exactly at a threshold counts as within it. */
#define ROUNDING (1 + 1e-5)

static float
limit_of(double distance)
{
	return (float) Max(FLT_MIN, Min(distance * distance * ROUNDING, FLT_MAX));
}

/* Each place with no centre within "t2" becomes one.  The nearest of them absorbs a place. */
static LshCanopies
cover(const LshPlaces *places, double radius, double t2, LshNeighbor *found)
{
	const LshPoints *points = &places->groups.points;
	int32 *centers = lsh_big_array(int32, points->count);
	LshNeighbor *nearest = lsh_big_array(LshNeighbor, points->count); /* "row" is a canopy + 1 */
	LshCanopies canopies = {.owner = lsh_big_array(int32, points->count)};
	int count = 0;

	foreach_row (place, points->count)
	{
		int held;

		if (nearest[place].row > 0)
			continue;
		centers[count++] = place;
		held = lsh_neighbors_within(places->index, lsh_point(points, place), limit_of(t2), found);
		for (int i = 0; i < held; i++)
		{
			LshNeighbor *best = &nearest[found[i].row];

			if (best->row == 0 || found[i].distance2 < best->distance2)
				*best = (LshNeighbor){found[i].distance2, count};
		}
	}
	foreach_row (place, points->count)
		canopies.owner[place] = nearest[place].row - 1;
	canopies.centers = lsh_points_subset(points, centers, count);
	canopies.radius = lsh_big_array(float, count);
	canopies.cluster = lsh_big_array(int32, count);
	for (int canopy = 0; canopy < count; canopy++)
	{
		canopies.radius[canopy] = sqrtf(limit_of(radius));
		canopies.cluster[canopy] = canopy;
	}
	lsh_big_free(centers);
	lsh_big_free(nearest);
	return canopies;
}

static void
name_clusters(LshCanopies *canopies)
{
	foreach_row (canopy, canopies->centers.count)
		canopies->cluster[canopy] = lsh_find_set(canopies->cluster, canopy);
}

static int
within_canopy(const LshPlaces *places, const LshCanopies *canopies, int canopy, double distance,
			  LshNeighbor *found)
{
	CHECK_FOR_INTERRUPTS();
	return lsh_neighbors_within(places->index, lsh_point(&canopies->centers, canopy),
								limit_of(distance), found);
}

/* A canopy of under min_size rows joins none, so that scattered rows build no bridges. */
LshCanopies
lsh_canopy_by_thresholds(const LshPlaces *places, double t1, double t2)
{
	LshNeighbor *found = lsh_big_array(LshNeighbor, places->groups.points.count);
	LshCanopies canopies = cover(places, t1, t2, found);
	bool *full = lsh_big_array(bool, canopies.centers.count);

	foreach_row (canopy, canopies.centers.count)
	{
		int held = within_canopy(places, &canopies, canopy, t1, found);
		double size = 0;

		for (int i = 0; i < held; i++)
			size += places->size[found[i].row];
		full[canopy] = size >= places->min_size;
	}
	foreach_row (canopy, canopies.centers.count)
	{
		int held = full[canopy] ? within_canopy(places, &canopies, canopy, t1, found) : 0;

		for (int i = 0; i < held; i++)
			if (full[canopies.owner[found[i].row]])
				lsh_unite_sets(canopies.cluster, canopy, canopies.owner[found[i].row]);
	}
	name_clusters(&canopies);
	lsh_big_free(found);
	lsh_big_free(full);
	return canopies;
}

static bool
any_within(const LshPoints *points, const int32 *members, int count, int place, float limit2)
{
	CHECK_FOR_INTERRUPTS();
	for (int i = 0; i < count; i++)
		if (lsh_distance2(points, lsh_point(points, members[i]), lsh_point(points, place)) < limit2)
			return true;
	return false;
}

LshCanopies
lsh_canopy_by_links(const LshPlaces *places, double t1, double t2, double distance)
{
	const LshPoints *points = &places->groups.points;
	LshNeighbor *found = lsh_big_array(LshNeighbor, points->count);
	int32 *members = lsh_big_array(int32, points->count);
	LshCanopies canopies = cover(places, Max(distance, t2), t2, found);

	foreach_row (canopy, canopies.centers.count)
	{
		int held = within_canopy(places, &canopies, canopy, t1 * ROUNDING, found);
		int count = 0;

		for (int i = 0; i < held; i++)
			if (canopies.owner[found[i].row] == canopy)
				members[count++] = found[i].row;
		for (int i = 0; i < held; i++)
		{
			int other = canopies.owner[found[i].row];

			if (lsh_find_set(canopies.cluster, other) != lsh_find_set(canopies.cluster, canopy) &&
				any_within(points, members, count, found[i].row, limit_of(distance)))
				lsh_unite_sets(canopies.cluster, canopy, other);
		}
	}
	name_clusters(&canopies);
	lsh_big_free(found);
	lsh_big_free(members);
	return canopies;
}
