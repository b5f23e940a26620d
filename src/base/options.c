/* Defaults and spellings of the options. */
#include "postgres.h"

#include <math.h>

#include "base/options.h"

const char *const lsh_algorithm_names[] = {"kmeans", "hdma", "affinity", "canopy", "nnaf", NULL};
const char *const lsh_sampler_names[] = {"density", "stratified", "uniform", "none", NULL};
const char *const lsh_scaling_names[] = {"auto", "none", "standard", "minmax", NULL};
const char *const lsh_metric_names[] = {"euclidean", "cosine", NULL};
const char *const lsh_missing_names[] = {"skip", "mean", "error", NULL};
const char *const lsh_allocation_names[] = {"neyman", "proportional", "equal", NULL};

LshOptions *
lsh_default_options(void)
{
	LshOptions *options = palloc(sizeof(LshOptions));

	*options = (LshOptions){
		.prune = true,
		.category_weight = NAN,
		.balance = NAN,
		.contamination = NAN,
		.max_drift = NAN,
		.width = NAN,
		.density_exponent = NAN,
		.precision = NAN,
		.spread = NAN,
		.damping = 0.5,
		.preference = NAN,
		.t1 = NAN,
		.t2 = NAN,
		.link_distance = NAN,
	};
	return options;
}
