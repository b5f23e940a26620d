/* A clustering on its way down to a local optimum. */
#ifndef LSH_LLOYD_H
#define LSH_LLOYD_H

#include "cluster/kmeans_sums.h"
#include "kernel/nearest_bounds.h"

/*
 * The labels are always right.  Unless a call says that it leaves the clustering consistent,
 * distance2 may be only an upper bound afterwards, and second2 a lower one.
 */
typedef struct LshDescent
{
	LshKmeans *kmeans;
	const double *weight;
	LshClustering *clustering;
	LshClusterSums *sums;
	double *error;		  /* [capacity] each cluster's cost at the last lsh_descent_tally */
	float *drift;		  /* [capacity] how far each centre has moved since rows were labelled */
	LshOutlook *outlooks; /* [capacity] */
	float near2;		  /* centres this close to one another are neighbours */
	int32 *doubtful;	  /* [count] scratch, by block */
	int *block_doubtful;  /* [blocks] */
} LshDescent;

/* The clustering has room for "capacity" centres. */
extern LshDescent *lsh_descent_begin(LshKmeans *kmeans, const double *weight,
									 LshClustering *clustering, int capacity);
extern void lsh_descent_end(LshDescent *descent);

/* Set "error" from a consistent clustering. */
extern void lsh_descent_tally(LshDescent *descent);

/* Label the rows after the centres have moved by "drift", which is infinite for a new one. */
extern void lsh_descent_follow(LshDescent *descent);

/* Go on from as many other centres.  Leaves the clustering consistent. */
extern void lsh_descent_replace(LshDescent *descent, const float *centers);

/* Iterate until a step saves at most "saving", and leave the clustering consistent. */
extern void lsh_descend(LshDescent *descent, int max_iter, double saving);

/* Iterate until the centres have settled, as lsh_kmeans_lloyd does. */
extern void lsh_descent_settle(LshDescent *descent, int max_iter);

/*
 * kmeans_polish.c: move the single rows that lower the cost of a settled clustering, until the
 * effort reaches "deadline".  Not for spherical points.  Returns whether any moved.
 */
extern bool lsh_polish(LshDescent *descent, double deadline);

#endif
