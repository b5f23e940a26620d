/* Weighted k-means, and k-prototypes where points have categories.  All in working units. */
#ifndef LSH_KMEANS_H
#define LSH_KMEANS_H

#include "common/pg_prng.h"

#include "sample/sample.h"

/* Centres, and each row's place among them. */
typedef struct LshClustering
{
	int k;
	float *centers;	  /* [k * width] */
	int32 *label;	  /* [count] the nearest centre, the first of equals */
	float *distance2; /* [count] */
	float *second2;	  /* [count] to the second nearest centre; infinite if k is 1 */
	double cost;	  /* the weighted sum of distance2 */
	int iterations;
	bool converged;
} LshClustering;

/* Points laid out for the kernels.  Prepare once, then solve many times with any weights and k. */
typedef struct LshKmeans LshKmeans;

extern LshKmeans *lsh_kmeans_prepare(const LshPoints *points);
extern void lsh_kmeans_free(LshKmeans *kmeans);
extern void lsh_clustering_free(LshClustering *clustering);

/*
 * In all that follows a row of weight 0 is labelled but pulls no centre.  Functions that take a
 * clustering update it in place and leave every field consistent with its centres.
 */

/* Copy the centres and label the rows.  "weight" may be NULL for 1. */
extern LshClustering *lsh_kmeans_assign(LshKmeans *kmeans, const double *weight,
										const float *centers, int k);

/* Choose k rows as centres; fewer if fewer distinct rows have weight. */
extern LshClustering *lsh_kmeans_seed(LshKmeans *kmeans, const double *weight, int k, LshInit init,
									  pg_prng_state *random);

/* Add centres by greedy k-means++, or remove the least useful, to have k. */
extern void lsh_kmeans_resize(LshKmeans *kmeans, const double *weight, LshClustering *clustering,
							  int k, pg_prng_state *random);

/*
 * Lloyd's iterations.  With max_iter 0 they have momentum, and end when the centres have settled;
 * otherwise they are plain, and end early only if nothing moves.
 */
extern void lsh_kmeans_lloyd(LshKmeans *kmeans, const double *weight, LshClustering *clustering,
							 int max_iter);

/* Lloyd's iterations and a search out of local optima, with effort fitted to the problem's size. */
extern void lsh_kmeans_improve(LshKmeans *kmeans, const double *weight, LshClustering *clustering,
							   int max_iter, pg_prng_state *random);

/* The squared distance between two rows or centres. */
extern float lsh_distance2(const LshPoints *points, const float *a, const float *b);

#endif
