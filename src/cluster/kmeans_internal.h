/* What the files of k-means share. */
#ifndef LSH_KMEANS_INTERNAL_H
#define LSH_KMEANS_INTERNAL_H

#include "cluster/kmeans.h"
#include "kernel/nearest.h"

/* Rows are worked on in blocks, each a task for a thread.  A multiple of LSH_TILE. */
#define LSH_BLOCK 512

struct LshKmeans
{
	LshPoints points;
	LshRowShape shape;
	int blocks;
	float *tiles;
	double *ones; /* weights for callers that give none; made when first needed */
};

static inline int
lsh_block_rows(const LshKmeans *kmeans, int block)
{
	return Min(LSH_BLOCK, kmeans->points.count - block * LSH_BLOCK);
}

static inline float *
lsh_center(const LshKmeans *kmeans, const LshClustering *clustering, int center)
{
	return clustering->centers + (Size) center * kmeans->points.width;
}

/* Roughly the nanoseconds that comparing this many rows with this many centres takes. */
static inline double
lsh_compare_time(const LshKmeans *kmeans, double rows, double centers)
{
	return rows * (centers + 1) * (kmeans->points.width + 2) / 20;
}

/* kmeans.c */
extern const double *lsh_kmeans_weights(LshKmeans *kmeans, const double *weight);
extern LshClustering *lsh_clustering_create(const LshKmeans *kmeans, int capacity);
extern void lsh_clustering_reserve(const LshKmeans *kmeans, LshClustering *clustering, int k);
extern void lsh_clustering_copy(const LshKmeans *kmeans, LshClustering *to,
								const LshClustering *from);

/* Make the labels, distances and cost agree with the centres. */
extern void lsh_relabel(LshKmeans *kmeans, const double *weight, LshClustering *clustering);

/* Squared distances from a block's rows to some points; point j's start at out[j * LSH_BLOCK]. */
extern void lsh_block_distances(const LshKmeans *kmeans, int block, const float *points, int count,
								float *out);

/* seed.c: add centres by greedy k-means++ until there are k or every row with weight is one. */
extern void lsh_grow(LshKmeans *kmeans, const double *weight, LshClustering *clustering, int k,
					 pg_prng_state *random);

/* lloyd.c: iterate until a step lowers the cost by less than "tolerance" of it. */
extern void lsh_iterate(LshKmeans *kmeans, const double *weight, LshClustering *clustering,
						int max_iter, double tolerance);

#endif
