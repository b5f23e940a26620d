/* The sample of a sketch that was filled without a pilot. */
#ifndef LSH_RESAMPLE_H
#define LSH_RESAMPLE_H

#include "sample/sample.h"
#include "sample/sketch.h"

/* How many rows a uniform sketch should keep if "size" are to be drawn from it as the options say.
 */
extern int lsh_pool_size(const LshOptions *options, const LshSpace *space, int size);

/*
 * A sample of "size" rows from a settled sketch that has some.  If the sketch is uniform and
 * larger, options->sampler draws them from it as from a table (two-phase sampling).
 */
extern LshSample *lsh_resample(LshSketch *pool, int size, const LshOptions *options);

#endif
