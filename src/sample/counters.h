/* How many rows fell in each bucket of each hash table. */
#ifndef LSH_COUNTERS_H
#define LSH_COUNTERS_H

#include "sample/design.h"

typedef struct LshCounters
{
	LshHashing hashing;
	uint32 *counts; /* they stop at their maximum, which keeps sums independent of order */
} LshCounters;

extern LshCounters *lsh_counters_create(const LshHashing *hashing);

/*
 * Count a tile of rows, whose slots are as lsh_hash gives them.  Bit r of the result says that row
 * r now has a density under limits[r].  "weights" and "limits" may be NULL.
 */
extern uint32 lsh_counters_add(LshCounters *counters, const uint32 *slots, const double *weights,
							   const uint32 *limits, int count);

/* The lower median of the counts at slots[0], slots[stride] ..., one for each table. */
extern uint32 lsh_counters_density(const LshCounters *counters, const uint32 *slots, int stride);

/* (density + floor)^exponent: a row's chance of being drawn falls in this proportion. */
extern double lsh_crowding(const LshHashing *hashing, double density);

/*
 * For each row of a tile, a density from which its priority is certainly over the threshold.  "ids"
 * and "limits" have room for a whole tile, and "weights" may be NULL.
 */
extern void lsh_density_limits(const LshHashing *hashing, double threshold, const uint64 *ids,
							   const double *weights, int count, uint32 *limits);

static inline void
lsh_counters_prefetch(const LshCounters *counters, const uint32 *slots, int count)
{
#pragma GCC unroll 8
	for (int i = 0; i < count; i++)
		__builtin_prefetch(&counters->counts[slots[i]], 1);
}

/* The median of the first table's counts that are not zero, and the sum of its counts. */
extern void lsh_counters_describe(const LshCounters *counters, double *median, double *sum);

/* Writing stores the counts; reading adds the stored ones. */
extern void lsh_counters_walk(LshCodec *codec, LshCounters *counters);

#endif
