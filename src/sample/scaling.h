/* Fitting a space's origin and scales to a sample. */
#ifndef LSH_SCALING_H
#define LSH_SCALING_H

#include "sample/sample.h"

/* Set sample->space from the sample's raw rows and weights, as the options ask. */
extern void lsh_fit_scaling(LshSample *sample, const LshOptions *options);

/* Apply options->feature_weights to the scales.  A name that is no feature is an error. */
extern void lsh_apply_feature_weights(LshSpace *space, const LshOptions *options);

#endif
