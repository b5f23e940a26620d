/*
 * Moving single rows (Hartigan, 1975).  A row draws its own centre towards itself, so Lloyd's
 * iterations can leave it where it would cost less elsewhere once both centres had moved.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "cluster/lloyd.h"

/* A move must save this share of the row's cost, which rounding cannot. */
#define MIN_SAVING 1e-5

/* What a cluster's cost changes by, per unit of weight, when a row joins; or leaves, if negative.
 */
static double
marginal_cost(const LshDescent *descent, const float *row, int cluster, double weight)
{
	const LshKmeans *kmeans = descent->kmeans;
	const float *center = lsh_center(kmeans, descent->clustering, cluster);
	LshRowShape numbers = {kmeans->points.dims, kmeans->points.dims, NULL};
	double mass = lsh_cluster_mass(descent->sums, cluster);
	double moving = LSH_KERNEL(lsh_row_distance)(&numbers, row, center);

	/* The mean follows the row.  Modes are taken to stay, which can only understate a saving. */
	return lsh_between(kmeans, row, center) - moving * weight / (mass + weight);
}

static int
cheapest_cluster(const LshDescent *descent, int row)
{
	const float *point = lsh_point(&descent->kmeans->points, row);
	double weight = descent->weight[row];
	int own = descent->clustering->label[row];
	double least = marginal_cost(descent, point, own, -weight) * (1 - MIN_SAVING);
	int cheapest = own;

	for (int j = 0; j < descent->clustering->k; j++)
	{
		double cost = j == own ? least : marginal_cost(descent, point, j, weight);

		if (cost < least)
		{
			least = cost;
			cheapest = j;
		}
	}
	return cheapest;
}

bool
lsh_polish(LshDescent *descent, double deadline)
{
	LshKmeans *kmeans = descent->kmeans;
	LshClustering *clustering = descent->clustering;
	double lightest = lsh_cluster_mass(descent->sums, 0);
	bool moved = false;

	for (int j = 1; j < clustering->k; j++)
		lightest = Min(lightest, lsh_cluster_mass(descent->sums, j));
	for (int row = 0; row < kmeans->points.count && kmeans->effort < deadline; row++)
	{
		double weight = descent->weight[row];
		double mass = lsh_cluster_mass(descent->sums, clustering->label[row]);
		int cheapest;

		/* A row that is most of its cluster stays, as does one that is far from every other. */
		if (2 * weight > mass || clustering->distance2[row] * mass * (lightest + weight) <=
									 clustering->second2[row] * lightest * (mass - weight))
			continue;
		CHECK_FOR_INTERRUPTS();
		kmeans->effort += clustering->k * (kmeans->points.width + 8.0);
		cheapest = cheapest_cluster(descent, row);
		if (cheapest == clustering->label[row])
			continue;
		clustering->label[row] = cheapest;
		lsh_cluster_sums_update(descent->sums, clustering);
		lsh_cluster_sums_place(descent->sums, clustering, descent->drift);
		kmeans->effort += kmeans->points.count / 4.0;
		moved = true;
	}
	if (moved)
		lsh_relabel(kmeans, descent->weight, clustering, true);
	return moved;
}
