/*
 * Everything a caller can ask for, arguments and options alike, already checked.
 * An int left unset is 0 and a double left unset is NaN, unless its comment gives a default.
 */
#ifndef LSH_OPTIONS_H
#define LSH_OPTIONS_H

#include <math.h>

#include "nodes/pg_list.h"

typedef enum LshAlgorithm
{
	LSH_KMEANS,
	LSH_HDMA,
	LSH_AFFINITY,
	LSH_CANOPY,
	LSH_NNAF
} LshAlgorithm;

typedef enum LshSampler
{
	LSH_DENSITY,
	LSH_STRATIFIED,
	LSH_UNIFORM,
	LSH_EVERY_ROW
} LshSampler;

typedef enum LshScaling
{
	LSH_SCALE_AUTO,
	LSH_SCALE_NONE,
	LSH_SCALE_STANDARD,
	LSH_SCALE_MINMAX
} LshScaling;

typedef enum LshMetric
{
	LSH_EUCLIDEAN,
	LSH_COSINE
} LshMetric;

typedef enum LshMissing
{
	LSH_MISSING_SKIP,
	LSH_MISSING_MEAN,
	LSH_MISSING_ERROR
} LshMissing;

typedef enum LshInit
{
	LSH_INIT_AUTO, /* the algorithm's own */
	LSH_INIT_PLUS_PLUS,
	LSH_INIT_FARTHEST,
	LSH_INIT_ROTATION,
	LSH_INIT_GIVEN
} LshInit;

typedef enum LshLabels
{
	LSH_LABELS_AUTO,
	LSH_LABELS_TABLE,
	LSH_LABELS_VIEW,
	LSH_LABELS_NONE
} LshLabels;

typedef enum LshAllocation
{
	LSH_NEYMAN,
	LSH_PROPORTIONAL,
	LSH_EQUAL
} LshAllocation;

/* The SQL spellings of the enums above, in order, each ending with NULL. */
extern const char *const lsh_algorithm_names[];
extern const char *const lsh_sampler_names[];
extern const char *const lsh_scaling_names[];
extern const char *const lsh_metric_names[];
extern const char *const lsh_missing_names[];
extern const char *const lsh_allocation_names[];

typedef struct LshFeatureWeight
{
	char *feature;
	double weight; /* multiplies the feature's squared differences */
} LshFeatureWeight;

typedef struct LshOptions
{
	List *features; /* of C strings, as are the other lists of names; NIL if unset */
	List *key;
	int k;
	LshAlgorithm algorithm;
	LshSampler sampler;
	int sample_size;
	bool prune;		  /* with NULL already resolved */
	bool prune_given; /* it was not NULL */
	uint64 seed;

	LshScaling scale;
	LshMetric metric;
	LshMissing missing;
	char *weight_column;
	List *feature_weights; /* of LshFeatureWeight */
	List *categorical;
	double category_weight;
	int reduced_dims;

	double balance;
	double contamination;
	int refine_passes;
	LshInit init;
	double *init_centers; /* LSH_INIT_GIVEN: init_count rows of init_dims, in the columns' units */
	int init_count;
	int init_dims;
	struct LshModel *init_model; /* or a model to start from */
	int max_k;
	int max_iter;
	double max_drift;
	LshLabels labels;

	double width;
	int hashes;
	int tables;
	double density_exponent;

	int strata;
	double precision;
	List *by;
	LshAllocation allocation;

	double spread;
	int noise_count;

	double damping; /* 0.5 */
	double preference;
	int stable_iter;

	double t1;
	double t2;
	double link_distance;
	int min_size;
} LshOptions;

/* The options of a call that sets nothing. */
extern LshOptions *lsh_default_options(void);

/* Whether rare clusters get more weight.  Given centres need no balanced search to find them. */
static inline bool
lsh_balances(const LshOptions *options)
{
	return isnan(options->balance) ? options->init != LSH_INIT_GIVEN : options->balance > 0;
}

/* Whether the centres can depend on the density of each row. */
static inline bool
lsh_weighs_density(const LshOptions *options)
{
	return options->algorithm != LSH_KMEANS || options->prune || lsh_balances(options);
}

#endif
