/* The sample of a sketch that was filled without a pilot. */
#ifndef LSH_RESAMPLE_H
#define LSH_RESAMPLE_H

#include "sample/sample.h"
#include "sample/sketch.h"

/*
 * How many rows a uniform sketch should keep if a sample is to be drawn from it as the options say.
 * A "partial" one will be merged with at least one other, so half as many fill the pool.
 */
extern int lsh_pool_size(const LshOptions *options, const LshSpace *space, bool partial);

/*
 * A sample of "size" rows from a settled sketch that has some.  If the sketch is uniform and
 * larger, options->sampler draws them from it as from a table (two-phase sampling).
 */
extern LshSample *lsh_resample(LshSketch *pool, int size, const LshOptions *options);

#endif
