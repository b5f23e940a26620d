/* The weights that affinity propagation gives the rows of a sample. */
#ifndef LSH_AFFINITY_WEIGHTS_H
#define LSH_AFFINITY_WEIGHTS_H

#include "sample/sample.h"

/*
 * [count], 0 for noise, from lsh_big_alloc.  *k becomes the number of clusters if that was given or
 * is plain to see, and otherwise 0.
 */
extern double *lsh_affinity_weights(const LshSample *sample, const LshOptions *options, int *k);

#endif
