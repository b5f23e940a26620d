/*
 * From canopies to clusters.
 *
 * Overlaps are crossed from the densest to the sparsest.  Two groups of canopies that meet stay
 * apart only if both have a peak that rises above the meeting place by more than chance explains
 * (persistence, as in ToMATo by Chazal, Guibas, Oudot and Skraba).
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "base/memory.h"
#include "base/select.h"
#include "base/sort_key.h"
#include "cluster/canopy.h"
#include "cluster/kmeans.h"

/* A canopy is sparse if it lies this many interquartile ranges above its cluster's upper quartile.
 */
#define FENCE_RANGES 3

/*
 * A cluster's levels form two tiers if that explains this share of their variance.  Levels that
 * change smoothly reach at most 0.75, when they are spread evenly.
 */
#define TWO_TIERS 0.8

/* Sparse canopies can be a cluster with this many neighbourhoods and this share of their host. */
#define TIER_NEIGHBORHOODS 3
#define TIER_SHARE 0.2

/* What is known about a connected group of sparse canopies. */
typedef struct Tier
{
	double weight;
	double places;
	double host_weight; /* of the heaviest cluster that they were part of */
} Tier;

static int32 *
singletons(int count)
{
	int32 *parent = lsh_big_array(int32, count);

	for (int item = 0; item < count; item++)
		parent[item] = item;
	return parent;
}

/* Each cluster comes to be named by its peak. */
static void
cross_overlaps(LshCanopies *canopies, const LshTerrain *terrain)
{
	int32 *peak = singletons(canopies->centers.count);
	uint64 *keys = lsh_big_array(uint64, terrain->noverlaps);
	int32 *order;

	for (int i = 0; i < terrain->noverlaps; i++)
		keys[i] = lsh_sort_key(terrain->overlaps[i].level);
	order = lsh_order(keys, terrain->noverlaps);
	for (int i = 0; i < terrain->noverlaps; i++)
	{
		const LshOverlap *overlap = &terrain->overlaps[order[i]];
		int a = lsh_find_set(peak, overlap->canopy[0]);
		int b = lsh_find_set(peak, overlap->canopy[1]);
		int lesser = terrain->level[a] >= terrain->level[b] ? a : b;

		CHECK_FOR_INTERRUPTS();
		if (overlap->level - terrain->level[lesser] <= terrain->chance)
			peak[lesser] = a + b - lesser;
	}
	for (int canopy = 0; canopy < canopies->centers.count; canopy++)
		canopies->cluster[canopy] = lsh_find_set(peak, canopy);
	lsh_big_free(peak);
	lsh_big_free(keys);
	lsh_big_free(order);
}

/* The level below which "share" of the members' weight lies.  They come by ascending level. */
static double
level_at(const LshTerrain *terrain, const int32 *members, int count, double share)
{
	double left = 0;
	int i = 0;

	for (int member = 0; member < count; member++)
		left += share * terrain->weight[members[member]];
	while (i < count - 1 && (left -= terrain->weight[members[i]]) > 0)
		i++;
	return terrain->level[members[i]];
}

/* How many members are in the denser of two tiers (Otsu's split): all, if there is only one. */
static int
denser_tier(const LshTerrain *terrain, const int32 *members, int count)
{
	double total = 0;
	double sum = 0;
	double squares = 0;
	double lower_total = 0;
	double lower_sum = 0;
	double most;
	int split = count;

	for (int i = 0; i < count; i++)
	{
		double rise = terrain->level[members[i]] - terrain->level[members[0]];

		total += terrain->places[members[i]];
		sum += terrain->places[members[i]] * rise;
		squares += terrain->places[members[i]] * rise * rise;
	}
	most = TWO_TIERS * (squares - sum * sum / total);
	for (int i = 0; i < count - 1; i++)
	{
		double step;
		double explained;

		lower_total += terrain->places[members[i]];
		lower_sum +=
			terrain->places[members[i]] * (terrain->level[members[i]] - terrain->level[members[0]]);
		step = (sum - lower_sum) / (total - lower_total) - lower_sum / lower_total;
		explained = step * step * lower_total * (total - lower_total) / total;
		if (explained > most && step > 2 * terrain->chance)
		{
			most = explained;
			split = i + 1;
		}
	}
	return split;
}

/* The level above which a cluster's members are sparse. */
static double
fence(const LshTerrain *terrain, const int32 *members, int count)
{
	int dense = denser_tier(terrain, members, count);
	double lower = level_at(terrain, members, dense, 0.25);
	double upper = level_at(terrain, members, dense, 0.75);
	double limit = upper + Max(FENCE_RANGES * (upper - lower), terrain->chance);

	return dense < count ? Min(limit, terrain->level[members[dense - 1]]) : limit;
}

/* Take the sparse canopies out of their clusters.  "host_weight" gets each canopy's cluster's. */
static void
drop_sparse(LshCanopies *canopies, const LshTerrain *terrain, double *host_weight)
{
	int count = canopies->centers.count;
	uint64 *keys = lsh_big_array(uint64, count);
	int32 *order;

	for (int canopy = 0; canopy < count; canopy++)
		keys[canopy] =
			(uint64) canopies->cluster[canopy] << 32 | lsh_sort_key(terrain->level[canopy]) >> 32;
	order = lsh_order(keys, count);
	for (int first = 0, end = 0; first < count; first = end)
	{
		double weight = 0;
		double limit;

		CHECK_FOR_INTERRUPTS();
		while (end < count && canopies->cluster[order[end]] == canopies->cluster[order[first]])
			weight += terrain->weight[order[end++]];
		limit = fence(terrain, order + first, end - first);
		for (int i = first; i < end; i++)
		{
			host_weight[order[i]] = weight;
			if (terrain->level[order[i]] > limit)
				canopies->cluster[order[i]] = LSH_NO_CLUSTER;
		}
	}
	lsh_big_free(keys);
	lsh_big_free(order);
}

/* Background spreads over the table: the ball around it holds most of the clusters' weight. */
static bool
is_background(const LshCanopies *canopies, const LshTerrain *terrain, const int32 *in_tier)
{
	const LshPoints *centers = &canopies->centers;
	float *means = lsh_label_means(centers, in_tier, terrain->weight, 2);
	const float *middle = means + centers->width;
	float radius2 = 0;
	double balance = 0;

	for (int canopy = 0; canopy < centers->count; canopy++)
		if (in_tier[canopy])
			radius2 = fmaxf(radius2, lsh_distance2(centers, lsh_point(centers, canopy), middle));
	for (int canopy = 0; canopy < centers->count; canopy++)
		if (canopies->cluster[canopy] != LSH_NO_CLUSTER)
			balance += lsh_distance2(centers, lsh_point(centers, canopy), middle) <= radius2
						   ? terrain->weight[canopy]
						   : -terrain->weight[canopy];
	lsh_big_free(means);
	return balance > 0;
}

/* A sparse cluster that touches a dense one has no valley before it, only a step.  Restore those.
 */
static void
restore_tiers(LshCanopies *canopies, const LshTerrain *terrain, const double *host_weight)
{
	int count = canopies->centers.count;
	int32 *parent = singletons(count);
	int32 *in_tier = lsh_big_array(int32, count);
	Tier *tiers = lsh_big_array(Tier, count);

	for (int i = 0; i < terrain->noverlaps; i++)
	{
		const int32 *pair = terrain->overlaps[i].canopy;

		CHECK_FOR_INTERRUPTS();
		if (canopies->cluster[pair[0]] == LSH_NO_CLUSTER &&
			canopies->cluster[pair[1]] == LSH_NO_CLUSTER)
		{
			int set = lsh_find_set(parent, pair[0]);

			parent[set] = lsh_find_set(parent, pair[1]);
		}
	}
	for (int canopy = 0; canopy < count; canopy++)
		if (canopies->cluster[canopy] == LSH_NO_CLUSTER)
		{
			Tier *tier = &tiers[lsh_find_set(parent, canopy)];

			tier->weight += terrain->weight[canopy];
			tier->places += terrain->places[canopy];
			tier->host_weight = Max(tier->host_weight, host_weight[canopy]);
		}
	for (int set = 0; set < count; set++)
	{
		if (tiers[set].places < TIER_NEIGHBORHOODS * terrain->neighbors ||
			tiers[set].weight < TIER_SHARE * tiers[set].host_weight)
			continue;
		CHECK_FOR_INTERRUPTS();
		for (int canopy = 0; canopy < count; canopy++)
			in_tier[canopy] = lsh_find_set(parent, canopy) == set;
		if (!is_background(canopies, terrain, in_tier))
			for (int canopy = 0; canopy < count; canopy++)
				if (in_tier[canopy])
					canopies->cluster[canopy] = set;
	}
	lsh_big_free(parent);
	lsh_big_free(in_tier);
	lsh_big_free(tiers);
}

void
lsh_canopy_join(LshCanopies *canopies, const LshTerrain *terrain)
{
	double *host_weight = lsh_big_array(double, canopies->centers.count);

	cross_overlaps(canopies, terrain);
	drop_sparse(canopies, terrain, host_weight);
	restore_tiers(canopies, terrain, host_weight);
	lsh_big_free(host_weight);
}
