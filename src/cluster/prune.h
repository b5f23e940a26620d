/* Telling noise from clusters. */
#ifndef LSH_PRUNE_H
#define LSH_PRUNE_H

#include "cluster/solution.h"

/* Which rows of the sample are noise, for callers with no k.  [count], from lsh_big_alloc. */
extern bool *lsh_find_noise(const LshSample *sample, const LshOptions *options);

/* The density above which a row's bucket is too full for chance. */
extern double lsh_dense_level(const LshSample *sample);

/* Set the reach and the sites of a solution whose centres, labels and pull are known. */
extern void lsh_set_reach(const LshSample *sample, LshSolution *solution);

#endif
