/* Leaving local optima by adding and removing centres, after Fritzke's breathing k-means. */
#include "postgres.h"

#include <math.h>

#include "cluster/kmeans_internal.h"

#define FIRST_DEPTH 5
#define SEARCH_TOLERANCE 1e-3
#define MIN_IMPROVEMENT 1e-4

/* Remove the centres whose rows would lose least, sparing the neighbours of those removed. */
static void
shrink(LshKmeans *kmeans, const double *weight, LshClustering *clustering, int k)
{
	while (clustering->k > k)
	{
		double *use = palloc0(sizeof(double) * clustering->k);
		int least = 0;

		for (int row = 0; row < kmeans->points.count; row++)
			use[clustering->label[row]] +=
				weight[row] * (clustering->second2[row] - clustering->distance2[row]);
		for (int j = 1; j < clustering->k; j++)
			least = use[j] < use[least] ? j : least;
		clustering->k--;
		memmove(lsh_center(kmeans, clustering, least), lsh_center(kmeans, clustering, least + 1),
				sizeof(float) * kmeans->points.width * (clustering->k - least));
		lsh_relabel(kmeans, weight, clustering);
		pfree(use);
	}
}

void
lsh_kmeans_resize(LshKmeans *kmeans, const double *weight, LshClustering *clustering, int k,
				  pg_prng_state *random)
{
	weight = lsh_kmeans_weights(kmeans, weight);
	if (k > clustering->k)
	{
		lsh_clustering_reserve(kmeans, clustering, Min(k, clustering->k + kmeans->points.count));
		lsh_grow(kmeans, weight, clustering, k, random);
	}
	else
		shrink(kmeans, weight, clustering, k);
}

void
lsh_kmeans_improve(LshKmeans *kmeans, const double *weight, LshClustering *clustering, int max_iter,
				   pg_prng_state *random)
{
	int k = clustering->k;
	LshClustering *trial = lsh_clustering_create(kmeans, k + FIRST_DEPTH);

	weight = lsh_kmeans_weights(kmeans, weight);
	lsh_relabel(kmeans, weight, clustering);
	lsh_iterate(kmeans, weight, clustering, max_iter, SEARCH_TOLERANCE);
	for (int depth = k > 1 ? Min(k, FIRST_DEPTH) : 0; depth > 0;)
	{
		lsh_clustering_copy(kmeans, trial, clustering);
		lsh_grow(kmeans, weight, trial, k + depth, random);
		lsh_iterate(kmeans, weight, trial, max_iter, SEARCH_TOLERANCE);
		shrink(kmeans, weight, trial, k);
		lsh_iterate(kmeans, weight, trial, max_iter, SEARCH_TOLERANCE);
		if (trial->cost < clustering->cost * (1 - MIN_IMPROVEMENT))
			lsh_clustering_copy(kmeans, clustering, trial);
		else
			depth--;
	}
	lsh_clustering_free(trial);
	lsh_kmeans_lloyd(kmeans, weight, clustering, max_iter);
}
