/* Telling noise from clusters. */
#ifndef LSH_PRUNE_H
#define LSH_PRUNE_H

#include "cluster/solution.h"

struct LshCover;

/* Which rows of the sample are noise, for callers with no k.  [count], from lsh_big_alloc. */
extern bool *lsh_find_noise(const LshSample *sample, const LshOptions *options);

/* Set the reach and the sites of a solution whose centres, labels and pull are known. */
extern void lsh_set_reach(const LshSample *sample, LshSolution *solution);

/* The same, given each row's squared distance from its centre and, unless NULL, a cover. */
extern void lsh_set_reach_from(const LshSample *sample, LshSolution *solution,
							   const float *distance2, const struct LshCover *cover);

#endif
