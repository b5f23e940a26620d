/* Sums of distances from a few rows to many, the inner loop of the silhouette. */
#ifndef LSH_PAIRWISE_H
#define LSH_PAIRWISE_H

#include "kernel/isa.h"

/* Rows of "dims" numbers and then "ncat" categories, one after another. */
typedef struct LshPairwise
{
	int dims;
	int ncat;
	const float *mismatch; /* [ncat] what unequal categories add to the squared distance */
	bool squared;		   /* sum the squared distances instead */
	const float *rows;
	const float *weights;
} LshPairwise;

/* Rows are taken this many at a time.  Pad a run with rows of weight 0. */
#define LSH_PAIRWISE_STEP 4

/*
 * "tile" holds LSH_MAX_LANES points, position by position.  sums[i] becomes the weighted sum of
 * distances from its point i to the rows from "first" up to "end".
 */
LSH_DECLARE_KERNEL(void, lsh_sum_distances,
				   (const LshPairwise *pairs, const float *tile, int first, int end, double *sums));

#endif
