/* Running sums by cluster, from which the centres follow.  Only rows that move cost any work. */
#ifndef LSH_KMEANS_SUMS_H
#define LSH_KMEANS_SUMS_H

#include "cluster/kmeans_internal.h"

typedef struct LshClusterSums LshClusterSums;

/* Empty sums, with room for "capacity" clusters. */
extern LshClusterSums *lsh_cluster_sums_create(LshKmeans *kmeans, const double *weight,
											   int capacity);
extern void lsh_cluster_sums_free(LshClusterSums *sums);

/* Bring the sums in line with the labels. */
extern void lsh_cluster_sums_update(LshClusterSums *sums, const LshClustering *clustering);

/* The weight of a cluster's rows. */
extern double lsh_cluster_mass(const LshClusterSums *sums, int cluster);

/* Move each centre that has rows to their mean and modes, and tell how far each went. */
extern void lsh_cluster_sums_place(LshClusterSums *sums, LshClustering *clustering, float *drift);

/* Have a centre placed again although its rows are the same: something else has moved it. */
extern void lsh_cluster_sums_unsettle(LshClusterSums *sums, int cluster);

/* Close the gaps that "dropped" clusters leave among k; "renumber" has the others' new numbers. */
extern void lsh_cluster_sums_renumber(LshClusterSums *sums, int k, const int32 *renumber,
									  const bool *dropped);

#endif
