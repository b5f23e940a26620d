/* One round of LSH affinity propagation: hash the groups into buckets and pass messages in each. */
#ifndef LSH_AFFINITY_ROUND_H
#define LSH_AFFINITY_ROUND_H

#include "cluster/groups.h"

/* The most groups that go into one bucket whole; its three matrices take 12 MB. */
#define LSH_WHOLE_BUCKET 1024

/* The most in a bucket when there are several; its matrices stay in the first-level cache. */
#define LSH_SMALL_BUCKET 64

typedef struct LshRound
{
	/* Minus the preference: what an exemplar costs, in weight times squared working distance. */
	double price;
	int bucket_size; /* at most */
	uint64 seed;
	double damping;
	int max_iter;
	int stable_iter; /* 0 to follow the damping */

	/* Results. */
	int32 *leader; /* [count] each group's exemplar; from lsh_big_alloc */
	int exemplars;
	int iterations; /* in the slowest bucket */
	bool converged; /* in every bucket */
} LshRound;

extern void lsh_affinity_round(const LshGroups *groups, LshRound *round);

#endif
