/*
 * From canopies to clusters.
 *
 * Overlaps are crossed from the densest to the sparsest.  Two groups of canopies that meet stay
 * apart only if both are denser than the meeting place by more than chance explains.  This is
 * persistence, as in ToMATo (Chazal, Guibas, Oudot and Skraba), but measured from a group's mean
 * level, since the peak of a long, even shape is itself an extreme of chance.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "base/loop.h"
#include "base/memory.h"
#include "base/select.h"
#include "base/sort_key.h"
#include "cluster/canopy.h"

/* What a line adds to the depth of chance valleys, for each factor of e in its length. */
#define LENGTH_ALLOWANCE 0.15

/* A hill of less than a neighbourhood stands only if its rows lie twice as close as the valley's.
 */
#define SMALL_HILL_DEPTH M_LN2

/* Sums over the places of a group of canopies. */
typedef struct Hill
{
	double places;
	double levels;
	double thinness;
} Hill;

/*
 * A broad hill stays connected around a sparse spot.  A thin one is cut by the sparsest spot along
 * it, so the longer it is, the deeper the valleys that chance makes.
 */
static bool
rises_above(const Hill *hill, double level, const LshTerrain *terrain)
{
	double depth = level - hill->levels / hill->places;
	double linearity = Max(0, Min(2 * hill->thinness / hill->places - 1, 1));

	if (hill->places < terrain->neighbors)
		return depth > Max(terrain->chance, SMALL_HILL_DEPTH);
	return depth > terrain->chance &&
		   depth > terrain->chance *
					   (1 + LENGTH_ALLOWANCE * linearity * log(hill->places / terrain->neighbors));
}

void
lsh_canopy_join(LshCanopies *canopies, const LshTerrain *terrain)
{
	int count = canopies->centers.count;
	int32 *parent = canopies->cluster;
	Hill *hills = lsh_big_array(Hill, count);
	uint64 *keys = lsh_big_array(uint64, terrain->noverlaps);
	int32 *order;

	foreach_row (canopy, count)
	{
		double places = terrain->places[canopy];

		parent[canopy] = canopy;
		hills[canopy] =
			(Hill){places, places * terrain->level[canopy], places * terrain->thinness[canopy]};
	}
	/* Among a canopy's overlaps at its own level the nearest comes first, and absorbs it. */
	for (int i = 0; i < terrain->noverlaps; i++)
		keys[i] = lsh_sort_key(terrain->overlaps[i].level) >> 32 << 32 |
				  lsh_sort_key(terrain->overlaps[i].length) >> 32;
	order = lsh_order(keys, terrain->noverlaps);
	for (int i = 0; i < terrain->noverlaps; i++)
	{
		const LshOverlap *overlap = &terrain->overlaps[order[i]];
		int a = lsh_find_set(parent, overlap->canopy[0]);
		int b = lsh_find_set(parent, overlap->canopy[1]);

		CHECK_FOR_INTERRUPTS();
		if (a == b || (rises_above(&hills[a], overlap->level, terrain) &&
					   rises_above(&hills[b], overlap->level, terrain)))
			continue;
		lsh_unite_sets(parent, a, b);
		hills[Min(a, b)] =
			(Hill){hills[a].places + hills[b].places, hills[a].levels + hills[b].levels,
				   hills[a].thinness + hills[b].thinness};
	}
	foreach_row (canopy, count)
		parent[canopy] = lsh_find_set(parent, canopy);
	lsh_big_free(hills);
	lsh_big_free(keys);
	lsh_big_free(order);
}
