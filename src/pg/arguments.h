/* Checking a call's arguments and options. */
#ifndef LSH_ARGUMENTS_H
#define LSH_ARGUMENTS_H

#include "fmgr.h"
#include "utils/array.h"

#include "base/options.h"
#include "sample/space.h"

typedef enum LshCall
{
	LSH_CALL_FIT,
	LSH_CALL_CLUSTER,
	LSH_CALL_LABEL,
	LSH_CALL_SAMPLE,
	LSH_CALL_CHOOSE_K,
	LSH_CALL_FROM_CENTERS,
	LSH_CALL_KMEANS,
	LSH_CALL_SKETCH,
	LSH_CALL_FIT_SKETCH
} LshCall;

/* Where each argument stands in the call, counting from 1.  0 means that the call lacks it. */
typedef struct LshPositions
{
	int features, k, algorithm, sampler, sample_size, prune, seed, key, options;
} LshPositions;

/* A NULL argument takes its default.  Anything invalid, or idle in this call, is an error. */
extern LshOptions *lsh_arguments(FunctionCallInfo fcinfo, LshCall call, LshPositions positions);

/* Fill options->features, which is NIL, from a model's space, if that has names. */
extern void lsh_inherit_features(LshOptions *options, const LshSpace *space);

/* Raise an error that names the argument if argument "argno", counting from 0, is NULL. */
extern void lsh_require_argument(FunctionCallInfo fcinfo, int argno, const char *name);

/* The numbers inside a float8[] with one centre in each row.  Any other array is an error. */
extern double *lsh_centers_from_array(ArrayType *array, const char *name, int *count, int *dims);

#endif
