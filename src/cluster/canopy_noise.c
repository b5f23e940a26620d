/*
 * Which canopies are noise: those much sparser than the rest of their cluster.
 *
 * Where a cluster's density falls in one step, the lower tier is background if it spreads over the
 * table, and otherwise a cluster of its own or a halo.  Where it falls smoothly, a fence cuts it.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "base/loop.h"
#include "base/memory.h"
#include "base/select.h"
#include "base/sort_key.h"
#include "cluster/canopy.h"
#include "cluster/kmeans.h"

/*
 * Above its cluster's upper quartile a canopy's level falls into bands, each half an interquartile
 * range wide.  The first ones show how fast the clusters' own tails fall off, and the last is
 * noise.
 */
#define TAIL_BANDS 3
#define BANDS 13

/* No range is taken to be narrower, so that the last band is at least 2.5 times sparser. */
#define LEAST_RANGE 0.15

/* Rows at the edge of an even shape lack half their neighbours.  Noise must rise more than that. */
#define EDGE_RISE 0.4

/* The bands from some one on are noise if they outweigh the tails' forecast so many times. */
#define NOISE_ODDS 3

/*
 * A cluster's levels form two tiers if that explains this share of their variance.  Levels that
 * change smoothly reach at most 0.75, when they are spread evenly.
 */
#define TWO_TIERS 0.8

/* The step between tiers, in multiples of what chance explains. */
#define TIER_STEP 3

/* Sparse canopies can be a cluster with this many neighbourhoods and this share of their host. */
#define TIER_NEIGHBORHOODS 3
#define TIER_SHARE 0.2

/* Where noise may be only a slope, this share of all the weight is left as noise. */
#define SLOPE_SHARE 0.01

/* Canopies from which the weight inside a ball is estimated. */
#define BACKGROUND_PROBES 4096

/* Canopies by cluster, noise first, and then by ascending level. */
static int32 *
order_canopies(const LshCanopies *canopies, const LshTerrain *terrain, const int32 *cluster)
{
	int count = canopies->centers.count;
	uint64 *keys = lsh_big_array(uint64, count);
	int32 *order;

	foreach_row (canopy, count)
		keys[canopy] =
			(uint64) (cluster[canopy] + 1) << 32 | lsh_sort_key(terrain->level[canopy]) >> 32;
	order = lsh_order(keys, count);
	lsh_big_free(keys);
	return order;
}

/* How many canopies from members[0] on are in its cluster. */
static int
run_length(const int32 *cluster, const int32 *members, int left)
{
	int count = 1;

	CHECK_FOR_INTERRUPTS();
	while (count < left && cluster[members[count]] == cluster[members[0]])
		count++;
	return count;
}

static double
sum_over(const double *values, const int32 *members, int count)
{
	double sum = 0;

	for (int i = 0; i < count; i++)
		sum += values[members[i]];
	return sum;
}

/* The level below which "share" of the members' weight lies.  They come by ascending level. */
static double
level_at(const LshTerrain *terrain, const int32 *members, int count, double share)
{
	double left = share * sum_over(terrain->weight, members, count);
	int i = 0;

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
		if (explained > most && step > TIER_STEP * terrain->chance)
		{
			most = explained;
			split = i + 1;
		}
	}
	return split;
}

/* Background spreads over the table: the ball around it holds most of the clusters' weight. */
static bool
is_background(const LshCanopies *canopies, const LshTerrain *terrain, const int32 *members,
			  int count)
{
	const LshPoints *centers = &canopies->centers;
	LshPoints tier = lsh_points_subset(centers, members, count);
	int32 *label = lsh_big_array(int32, count);
	double *weight = lsh_big_array(double, count);
	float *middle;
	float radius2 = 0;
	double balance = 0;

	for (int i = 0; i < count; i++)
		weight[i] = terrain->weight[members[i]];
	middle = lsh_label_means(&tier, label, weight, 1);
	for (int i = 0; i < count; i++)
		radius2 = fmaxf(radius2, lsh_distance2(centers, lsh_point(&tier, i), middle));
	for (int canopy = 0; canopy < centers->count; canopy += 1 + centers->count / BACKGROUND_PROBES)
		if (canopies->cluster[canopy] != LSH_NO_CLUSTER)
			balance += lsh_distance2(centers, lsh_point(centers, canopy), middle) <= radius2
						   ? terrain->weight[canopy]
						   : -terrain->weight[canopy];
	lsh_big_free(tier.values);
	lsh_big_free(label);
	lsh_big_free(weight);
	lsh_big_free(middle);
	return balance > 0;
}

/* Take each cluster's lower tier out of it.  Returns their former clusters, and none for others. */
static int32 *
split_tiers(LshCanopies *canopies, const LshTerrain *terrain, double *host_weight)
{
	int count = canopies->centers.count;
	int32 *order = order_canopies(canopies, terrain, canopies->cluster);
	int32 *host = lsh_big_array(int32, count);

	for (int first = 0, run; first < count; first += run)
	{
		const int32 *members = order + first;
		int dense;

		run = run_length(canopies->cluster, members, count - first);
		dense = denser_tier(terrain, members, run);
		host_weight[members[0]] = sum_over(terrain->weight, members, run);
		for (int i = 0; i < run; i++)
		{
			host[members[i]] = i < dense ? LSH_NO_CLUSTER : members[0];
			canopies->cluster[members[i]] = i < dense ? members[0] : LSH_NO_CLUSTER;
		}
	}
	lsh_big_free(order);
	return host;
}

/* Name each canopy that has a host by the connected part of the lower tiers that it is in. */
static int32 *
connected_parts(const LshTerrain *terrain, const int32 *host, int count)
{
	int32 *part = lsh_big_array(int32, count);

	foreach_row (canopy, count)
		part[canopy] = host[canopy] == LSH_NO_CLUSTER ? LSH_NO_CLUSTER : canopy;
	for (int i = 0; i < terrain->noverlaps; i++)
	{
		const int32 *pair = terrain->overlaps[i].canopy;

		CHECK_FOR_INTERRUPTS();
		if (part[pair[0]] != LSH_NO_CLUSTER && part[pair[1]] != LSH_NO_CLUSTER)
			lsh_unite_sets(part, pair[0], pair[1]);
	}
	foreach_row (canopy, count)
		if (part[canopy] != LSH_NO_CLUSTER)
			part[canopy] = lsh_find_set(part, canopy);
	return part;
}

/* A large connected part is background or a cluster.  Either way it no longer has a host. */
static void
settle_large_parts(LshCanopies *canopies, const LshTerrain *terrain, int32 *host,
				   const double *host_weight)
{
	int count = canopies->centers.count;
	int32 *part = connected_parts(terrain, host, count);
	int32 *order = order_canopies(canopies, terrain, part);

	for (int first = 0, run; first < count; first += run)
	{
		const int32 *members = order + first;
		int cluster;

		run = run_length(part, members, count - first);
		if (part[members[0]] == LSH_NO_CLUSTER ||
			sum_over(terrain->places, members, run) < TIER_NEIGHBORHOODS * terrain->neighbors ||
			sum_over(terrain->weight, members, run) < TIER_SHARE * host_weight[host[members[0]]])
			continue;
		cluster = is_background(canopies, terrain, members, run) ? LSH_NO_CLUSTER : members[0];
		for (int i = 0; i < run; i++)
		{
			canopies->cluster[members[i]] = cluster;
			host[members[i]] = LSH_NO_CLUSTER;
		}
	}
	lsh_big_free(part);
	lsh_big_free(order);
}

/* What is left of a cluster's lower tier goes back to it, unless it is background. */
static void
return_halos(LshCanopies *canopies, const LshTerrain *terrain, const int32 *host)
{
	int count = canopies->centers.count;
	int32 *order = order_canopies(canopies, terrain, host);

	for (int first = 0, run; first < count; first += run)
	{
		const int32 *members = order + first;

		run = run_length(host, members, count - first);
		if (host[members[0]] != LSH_NO_CLUSTER && !is_background(canopies, terrain, members, run))
			for (int i = 0; i < run; i++)
				canopies->cluster[members[i]] = host[members[i]];
	}
	lsh_big_free(order);
}

/* Each canopy's band, from 1, or 0 if it is below them. */
static uint8 *
find_bands(const LshCanopies *canopies, const LshTerrain *terrain)
{
	int count = canopies->centers.count;
	int32 *order = order_canopies(canopies, terrain, canopies->cluster);
	uint8 *band = lsh_big_array(uint8, count);

	for (int first = 0, run; first < count; first += run)
	{
		const int32 *members = order + first;
		double upper;
		double range;

		run = run_length(canopies->cluster, members, count - first);
		if (canopies->cluster[members[0]] == LSH_NO_CLUSTER)
			continue;
		upper = level_at(terrain, members, run, 0.75);
		range = Max(upper - level_at(terrain, members, run, 0.25), LEAST_RANGE);
		for (int i = 0; i < run; i++)
		{
			double rise = terrain->level[members[i]] - upper;

			band[members[i]] =
				(uint8) Max(0, Min(ceil(2 * rise / range), rise > EDGE_RISE ? BANDS : TAIL_BANDS));
		}
	}
	lsh_big_free(order);
	return band;
}

/* Noise begins at the first band from which the weight no longer falls off like a tail. */
static void
cut_at_fence(LshCanopies *canopies, const LshTerrain *terrain)
{
	uint8 *band = find_bands(canopies, terrain);
	double weight[BANDS + 1] = {0};
	double total = 0;
	double places = 0;
	double beyond = 0;
	double decay;
	int fence = BANDS;

	foreach_row (canopy, canopies->centers.count)
	{
		weight[band[canopy]] += terrain->weight[canopy];
		total += terrain->weight[canopy];
		places += terrain->places[canopy];
	}
	decay = weight[1] > 0 ? pow(weight[TAIL_BANDS] / weight[1], 1.0 / (TAIL_BANDS - 1)) : 1;
	for (int first = BANDS; first > TAIL_BANDS && decay < 1; first--)
	{
		double forecast = weight[1] * pow(decay, first - 1) / (1 - decay);

		/* Neighbours have like levels, so a couple of neighbourhoods can be sparse by chance. */
		beyond += weight[first];
		if (beyond > NOISE_ODDS * forecast + 2 * total * terrain->neighbors / places)
			fence = first;
	}
	foreach_row (canopy, canopies->centers.count)
		if (band[canopy] >= fence)
			canopies->cluster[canopy] = LSH_NO_CLUSTER;
	lsh_big_free(band);
}

/* Give all but the sparsest of the noise back to the clusters that it was taken from. */
static void
spare_slopes(LshCanopies *canopies, const LshTerrain *terrain, const int32 *home)
{
	int count = canopies->centers.count;
	int32 *order = order_canopies(canopies, terrain, canopies->cluster);
	int noise = canopies->cluster[order[0]] == LSH_NO_CLUSTER
					? run_length(canopies->cluster, order, count)
					: 0;
	double surplus = sum_over(terrain->weight, order, noise) -
					 SLOPE_SHARE * sum_over(terrain->weight, order, count);

	for (int i = 0; i < noise && (surplus -= terrain->weight[order[i]]) > 0; i++)
		canopies->cluster[order[i]] = home[order[i]];
	lsh_big_free(order);
}

void
lsh_canopy_find_noise(LshCanopies *canopies, const LshTerrain *terrain, bool sloping)
{
	double *host_weight = lsh_big_array(double, canopies->centers.count);
	int32 *host = split_tiers(canopies, terrain, host_weight);
	int32 *home = lsh_big_array(int32, canopies->centers.count);

	foreach_row (canopy, canopies->centers.count)
		home[canopy] = host[canopy] != LSH_NO_CLUSTER ? host[canopy] : canopies->cluster[canopy];
	settle_large_parts(canopies, terrain, host, host_weight);
	return_halos(canopies, terrain, host);
	cut_at_fence(canopies, terrain);
	if (sloping)
		spare_slopes(canopies, terrain, home);
	lsh_big_free(home);
	lsh_big_free(host);
	lsh_big_free(host_weight);
}
