/* The table of arguments and options, and the errors for a name that is unknown or out of place. */
#include "postgres.h"

#include <float.h>

#include "lib/stringinfo.h"
#include "utils/varlena.h"

#include "base/bounds.h"
#include "pg/option_table.h"
#include "sample/terms.h"

#define CALL(name) LSH_BIT(LSH_CALL_##name)
#define FITS_TABLE (CALL(FIT) | CALL(CLUSTER))
#define SCANS (FITS_TABLE | CALL(SAMPLE) | CALL(CHOOSE_K))
#define AGGREGATES (CALL(KMEANS) | CALL(SKETCH))
#define SAMPLES (SCANS | AGGREGATES)
#define SOLVES (FITS_TABLE | CALL(KMEANS) | CALL(FIT_SKETCH))
#define WRITES (CALL(CLUSTER) | CALL(LABEL))

#define MOVES_CENTERS (LSH_BIT(LSH_KMEANS) | LSH_BIT(LSH_HDMA))
#define TAKES_K (MOVES_CENTERS | LSH_BIT(LSH_AFFINITY))
#define LINKS_POINTS (LSH_BIT(LSH_CANOPY) | LSH_BIT(LSH_NNAF))

#define OPTION(member, kind, sample)                                                               \
	.name = #member, .type = LSH_OPTION_##kind, .field = offsetof(LshOptions, member),             \
	.example = (sample)
#define ARGUMENT(member, kind, sample)                                                             \
	OPTION(member, kind, sample), .is_argument = true, .position = offsetof(LshPositions, member)
#define RANGE(low, high) .min = (low), .max = (high)
#define POSITIVE RANGE(0, DBL_MAX), .above_min = true

static const char *const init_names[] = {"kmeans++", "farthest", "rotation", NULL};
static const char *const labels_names[] = {"table", "view", "none", NULL};

const LshOption lsh_option_table[] = {
	{ARGUMENT(features, NAMES, "[\"a\", \"b\"]"), .calls = AGGREGATES | CALL(FROM_CENTERS)},
	{ARGUMENT(key, NAMES, "[\"id\"]")},
	{ARGUMENT(k, INT, "8"), RANGE(1, LSH_MAX_K), .algorithms = TAKES_K},
	{ARGUMENT(algorithm, CHOICE, "\"hdma\""), .choices = lsh_algorithm_names,
	 .calls = CALL(KMEANS)},
	{ARGUMENT(sampler, CHOICE, "\"uniform\""), .choices = lsh_sampler_names,
	 .calls = AGGREGATES | CALL(CHOOSE_K)},
	{ARGUMENT(sample_size, INT, "20000"), RANGE(1, LSH_MAX_SAMPLE_SIZE),
	 .calls = AGGREGATES | CALL(CHOOSE_K), .samplers = ~LSH_BIT(LSH_EVERY_ROW)},
	{ARGUMENT(prune, BOOL, "false"), .calls = CALL(KMEANS) | CALL(CHOOSE_K)},
	{ARGUMENT(seed, SEED, "42"), .calls = AGGREGATES | CALL(CHOOSE_K)},

	{OPTION(scale, CHOICE, "\"standard\""), .choices = lsh_scaling_names,
	 .calls = SAMPLES | CALL(FIT_SKETCH) | CALL(FROM_CENTERS)},
	{OPTION(metric, CHOICE, "\"cosine\""), .choices = lsh_metric_names,
	 .calls = SAMPLES | CALL(FROM_CENTERS)},
	{OPTION(missing, CHOICE, "\"mean\""), .choices = lsh_missing_names, .calls = SAMPLES},
	{OPTION(weight_column, NAME, "\"amount\""), .calls = SAMPLES | CALL(LABEL)},
	{OPTION(feature_weights, WEIGHTS, "{\"a\": 2, \"b\": 0.5}"), RANGE(0, LSH_MAX_FEATURE_WEIGHT),
	 .calls = SAMPLES | CALL(FIT_SKETCH) | CALL(FROM_CENTERS)},
	{OPTION(categorical, NAMES, "[\"zip_code\"]"), .calls = SAMPLES},
	{OPTION(category_weight, NUMBER, "0.5"), RANGE(0, LSH_MAX_FEATURE_WEIGHT), .takes_auto = true,
	 .calls = SAMPLES | CALL(FIT_SKETCH)},
	{OPTION(reduced_dims, INT, "2048"), RANGE(LSH_LEAST_REDUCED_DIMS, LSH_MAX_DIMS),
	 .takes_auto = true, .calls = SAMPLES},

	{OPTION(balance, NUMBER, "0"), RANGE(0, 1), .takes_auto = true,
	 .calls = SOLVES | CALL(CHOOSE_K), .algorithms = TAKES_K},
	{OPTION(contamination, NUMBER, "0.01"), RANGE(0, 1), .below_max = true, .takes_auto = true,
	 .calls = SOLVES},
	{OPTION(refine_passes, INT, "2"), RANGE(0, LSH_MAX_ITERATIONS), .calls = FITS_TABLE,
	 .algorithms = MOVES_CENTERS},
	{OPTION(init, INIT, "[[0, 0], [5, 5]]"), .choices = init_names,
	 .first_choice = LSH_INIT_PLUS_PLUS, .takes_auto = true, .calls = SOLVES | CALL(CHOOSE_K),
	 .algorithms = MOVES_CENTERS},
	{OPTION(max_k, INT, "30"), RANGE(1, LSH_MAX_K), .calls = SOLVES | CALL(CHOOSE_K),
	 .algorithms = TAKES_K},
	{OPTION(max_iter, INT, "100"), RANGE(1, LSH_MAX_ITERATIONS), .calls = SOLVES | CALL(CHOOSE_K),
	 .algorithms = TAKES_K},
	{OPTION(max_drift, NUMBER, "0.5"), RANGE(0, DBL_MAX), .calls = WRITES},
	{OPTION(labels, CHOICE, "\"view\""), .choices = labels_names, .first_choice = LSH_LABELS_TABLE,
	 .takes_auto = true, .calls = WRITES},

	{OPTION(width, NUMBER, "1.5"), POSITIVE, .takes_auto = true, .calls = SAMPLES,
	 .samplers = LSH_BIT(LSH_DENSITY), .serves_pruning = true},
	{OPTION(hashes, INT, "6"), RANGE(1, LSH_MAX_HASHES), .calls = SAMPLES,
	 .samplers = LSH_BIT(LSH_DENSITY), .serves_pruning = true},
	{OPTION(tables, INT, "8"), RANGE(1, LSH_MAX_TABLES), .calls = SAMPLES,
	 .samplers = LSH_BIT(LSH_DENSITY), .serves_pruning = true},
	{OPTION(density_exponent, NUMBER, "0.5"), RANGE(0, 1), .calls = SAMPLES,
	 .samplers = LSH_BIT(LSH_DENSITY)},

	{OPTION(strata, INT, "32"), RANGE(1, LSH_MAX_STRATA), .calls = SAMPLES,
	 .samplers = LSH_BIT(LSH_STRATIFIED)},
	{OPTION(precision, NUMBER, "0.01"), POSITIVE, .calls = SAMPLES,
	 .samplers = LSH_BIT(LSH_STRATIFIED)},
	{OPTION(by, NAMES, "[\"site\"]"), .calls = SCANS, .samplers = LSH_BIT(LSH_STRATIFIED)},
	{OPTION(allocation, CHOICE, "\"equal\""), .choices = lsh_allocation_names, .calls = SAMPLES,
	 .samplers = LSH_BIT(LSH_STRATIFIED)},

	{OPTION(spread, NUMBER, "1.5"), POSITIVE, .takes_auto = true, .calls = SOLVES,
	 .algorithms = LSH_BIT(LSH_HDMA)},
	{OPTION(noise_count, INT, "10"), RANGE(1, PG_INT32_MAX), .takes_auto = true, .calls = SOLVES,
	 .algorithms = LSH_BIT(LSH_HDMA)},

	{OPTION(damping, NUMBER, "0.9"), RANGE(0, 1), .below_max = true, .calls = SOLVES,
	 .algorithms = LSH_BIT(LSH_AFFINITY)},
	{OPTION(preference, NUMBER, "-50"), RANGE(-DBL_MAX, DBL_MAX), .takes_auto = true,
	 .calls = SOLVES, .algorithms = LSH_BIT(LSH_AFFINITY)},
	{OPTION(stable_iter, INT, "15"), RANGE(1, LSH_MAX_ITERATIONS), .calls = SOLVES,
	 .algorithms = LSH_BIT(LSH_AFFINITY)},

	{OPTION(t1, NUMBER, "2"), POSITIVE, .takes_auto = true, .calls = SOLVES,
	 .algorithms = LSH_BIT(LSH_CANOPY)},
	{OPTION(t2, NUMBER, "1"), POSITIVE, .takes_auto = true, .calls = SOLVES,
	 .algorithms = LSH_BIT(LSH_CANOPY)},
	{OPTION(link_distance, NUMBER, "0.2"), POSITIVE, .takes_auto = true, .calls = SOLVES,
	 .algorithms = LINKS_POINTS},
	{OPTION(min_size, INT, "10"), RANGE(1, PG_INT32_MAX), .takes_auto = true, .calls = SOLVES,
	 .algorithms = LINKS_POINTS},
	{0}};

/* In the order of LshCall. */
static const char *const call_names[] = {
	"fit",			"cluster", "label",	 "sample",	   "choose_k",
	"from_centers", "kmeans",  "sketch", "fit_sketch", NULL};

/* What scikit-learn, MADlib, BigQuery ML and our own papers call the same things. */
static const struct
{
	const char *theirs;
	const char *ours;
} synonyms[] = {{"n_clusters", "k"},
				{"num_clusters", "k"},
				{"clusters", "k"},
				{"random_state", "seed"},
				{"random_seed", "seed"},
				{"columns", "features"},
				{"max_iterations", "max_iter"},
				{"max_num_iterations", "max_iter"},
				{"iterations", "max_iter"},
				{"sample_weight", "weight_column"},
				{"weight", "weight_column"},
				{"weights", "weight_column"},
				{"distance", "metric"},
				{"distance_type", "metric"},
				{"fn_dist", "metric"},
				{"normalize", "scale"},
				{"standardize", "scale"},
				{"standardize_features", "scale"},
				{"kmeans_init_method", "init"},
				{"initial_centroids", "init"},
				{"warm_start", "init"},
				{"gamma", "category_weight"},
				{"beta", "contamination"},
				{"convergence_iter", "stable_iter"},
				{"eps", "link_distance"},
				{"min_samples", "min_size"},
				{"min_cluster_size", "min_size"},
				{"stratify", "by"}};

/* "a, b or c", from the names whose bits are set. */
static char *
list_names(const char *const *names, unsigned members, const char *last_word)
{
	StringInfoData list;
	int left = 0;

	for (int i = 0; names[i] != NULL; i++)
		left += (members & LSH_BIT(i)) != 0;
	initStringInfo(&list);
	for (int i = 0; names[i] != NULL; i++)
	{
		if (!(members & LSH_BIT(i)))
			continue;
		appendStringInfoString(&list, names[i]);
		if (--left > 1)
			appendStringInfoString(&list, ", ");
		else if (left == 1)
			appendStringInfo(&list, " %s ", last_word);
	}
	return list.data;
}

static const LshOption *
find_exactly(const char *name)
{
	for (const LshOption *option = lsh_option_table; option->name != NULL; option++)
		if (strcmp(option->name, name) == 0)
			return option;
	return NULL;
}

/* The option that an unknown name was most likely meant for, or NULL. */
static const LshOption *
find_intended(const char *name)
{
	char folded[NAMEDATALEN];
	int length = (int) strlen(name);
	const LshOption *best = NULL;
	int fewest_edits = length / 3 + 2;

	if (length >= NAMEDATALEN)
		return NULL;
	for (int i = 0; i <= length; i++)
		folded[i] = (char) pg_ascii_tolower(name[i]);
	for (Size i = 0; i < lengthof(synonyms); i++)
		if (strcmp(synonyms[i].theirs, folded) == 0)
			return find_exactly(synonyms[i].ours);
	for (const LshOption *option = lsh_option_table; option->name != NULL; option++)
	{
		int other = (int) strlen(option->name);
		int edits = varstr_levenshtein(folded, length, option->name, other, 1, 1, 1, true);

		if (edits < fewest_edits && edits < Min(length, other))
		{
			best = option;
			fewest_edits = edits;
		}
	}
	return best;
}

static char *
hint_all_options(LshCall call)
{
	StringInfoData hint;
	const char *separator = "";

	initStringInfo(&hint);
	appendStringInfo(&hint, "The options of %s are: ", call_names[call]);
	for (const LshOption *option = lsh_option_table; option->name != NULL; option++)
	{
		if (!(option->calls & LSH_BIT(call)))
			continue;
		appendStringInfo(&hint, "%s%s", separator, option->name);
		separator = ", ";
	}
	appendStringInfoChar(&hint, '.');
	return hint.data;
}

static char *
hint_argument(const LshOption *option, LshCall call)
{
	if (LSH_BIT(call) & AGGREGATES)
		return psprintf("Pass %s as the second argument of %s.", option->name, call_names[call]);
	return psprintf("Pass it as an argument: %s => ...", option->name);
}

static char *
hint_unknown(const char *name, LshCall call, const LshPositions *positions)
{
	const LshOption *intended = find_intended(name);

	if (intended != NULL && lsh_option_position(intended, positions) > 0)
		return hint_argument(intended, call);
	if (intended != NULL && (intended->calls & LSH_BIT(call)))
		return psprintf("Perhaps you meant \"%s\", as in {\"%s\": %s}.", intended->name,
						intended->name, intended->example);
	if (strcmp(name, "output") == 0 && (LSH_BIT(call) & WRITES))
		return pstrdup("Pass it as an argument: output => ...");
	return hint_all_options(call);
}

static char *
hint_misplaced(const LshOption *option, LshCall call)
{
	bool is_for_solving = (option->calls & CALL(KMEANS)) || strcmp(option->name, "k") == 0;

	if (call == LSH_CALL_SKETCH && is_for_solving)
		return pstrdup("Give it to fit_sketch.");
	if (call == LSH_CALL_FIT_SKETCH && (option->calls & CALL(SKETCH)))
		return pstrdup("Give it to the sketch aggregate.");
	if (option->is_argument)
		return hint_all_options(call);
	return psprintf("It is an option of %s. %s", list_names(call_names, option->calls, "and"),
					hint_all_options(call));
}

const LshOption *
lsh_option_find(const char *name, LshCall call, const LshPositions *positions)
{
	const LshOption *option = find_exactly(name);

	if (option == NULL)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("unknown option \"%s\"", name),
				 errhint("%s", hint_unknown(name, call, positions))));
	if (lsh_option_position(option, positions) > 0)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("\"%s\" is an argument of %s, not an option", name, call_names[call]),
				 errhint("%s", hint_argument(option, call))));
	if (!(option->calls & LSH_BIT(call)))
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("option \"%s\" does not apply to %s", name, call_names[call]),
						errhint("%s", hint_misplaced(option, call))));
	return option;
}

void
lsh_option_check_applies(const LshOption *option, const LshOptions *options)
{
	if (option->algorithms != 0 && !(option->algorithms & LSH_BIT(options->algorithm)))
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("\"%s\" does not apply to algorithm \"%s\"", option->name,
							   lsh_algorithm_names[options->algorithm]),
						errhint("Leave it out, or set algorithm to %s.",
								list_names(lsh_algorithm_names, option->algorithms, "or"))));
	if (option->samplers != 0 && !(option->samplers & LSH_BIT(options->sampler)) &&
		!(option->serves_pruning && options->prune))
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("\"%s\" does not apply to sampler \"%s\"", option->name,
							   lsh_sampler_names[options->sampler]),
						errhint("Leave it out, or set sampler to %s.",
								list_names(lsh_sampler_names, option->samplers, "or"))));
}

int
lsh_option_choose(const LshOption *option, const char *text)
{
	for (int i = 0; option->choices[i] != NULL; i++)
		if (pg_strcasecmp(option->choices[i], text) == 0)
			return option->first_choice + i;
	ereport(ERROR,
			(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			 errmsg("invalid value for \"%s\": \"%s\"", option->name, text),
			 errhint("Use %s%s.", list_names(option->choices, ~0U, "or"),
					 option->type == LSH_OPTION_INIT ? ", an array of centres, or a model" : "")));
}
