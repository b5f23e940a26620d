/*
 * How well labelled points are separated, as scikit-learn defines it.
 *
 * "label" is 0 to k - 1 for each point.  "weight" is what a row stands for; a row of weight 0 is
 * left out.  Both measures are NaN if fewer than two clusters have rows.
 */
#ifndef LSH_METRICS_H
#define LSH_METRICS_H

#include "sample/sample.h"

/*
 * The mean silhouette, by cosine distance if the points are spherical.  Exact for up to about
 * "max_rows" rows, at a cost that grows with their square.  Of more it takes each cluster's first
 * rows, so they must come in random order.  The standard error is then about 0.2 / sqrt(max_rows).
 */
extern double lsh_silhouette(const LshPoints *points, const int32 *label, const double *weight,
							 int k, int max_rows);

/* The Davies-Bouldin index, about the mean (and commonest categories) of each cluster's rows. */
extern double lsh_davies_bouldin(const LshPoints *points, const int32 *label, const double *weight,
								 int k);

#endif
