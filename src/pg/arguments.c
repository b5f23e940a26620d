/* Turning a call's arguments and its "options" into checked LshOptions. */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "base/bounds.h"
#include "kernel/rows.h"
#include "pg/compat.h"
#include "pg/jsonb_value.h"
#include "pg/model_type.h"
#include "pg/option_table.h"

#define FIELD(type, options, option) (*(type *) ((char *) (options) + (option)->field))

static void reject_type(const LshOption *option, const char *expected) __attribute__((noreturn));

static void
reject_type(const LshOption *option, const char *expected)
{
	ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("option \"%s\" must be %s", option->name, expected),
					errhint("For example: {\"%s\": %s}.", option->name, option->example)));
}

static char *
describe_range(const LshOption *option)
{
	const char *low = option->above_min ? "greater than" : "at least";

	if (option->min == -DBL_MAX)
		return pstrdup("finite");
	if (option->max == DBL_MAX)
		return psprintf("finite and %s %.15g", low, option->min);
	return psprintf("%s %.15g and %s %.15g", low, option->min,
					option->below_max ? "less than" : "at most", option->max);
}

static double
in_range(const LshOption *option, double value)
{
	bool too_low = option->above_min ? value <= option->min : value < option->min;
	bool too_high = option->below_max ? value >= option->max : value > option->max;

	if (too_low || too_high)
		ereport(
			ERROR,
			(errcode(too_high && option->type == LSH_OPTION_INT ? ERRCODE_PROGRAM_LIMIT_EXCEEDED
																: ERRCODE_INVALID_PARAMETER_VALUE),
			 errmsg("\"%s\" must be %s", option->name, describe_range(option)),
			 errdetail("It is %.15g.", value),
			 errhint("Leave it out for the default, or use a value such as %s.", option->example)));
	return value;
}

static void
check_name_count(const LshOption *option, int count)
{
	if (count > MaxTupleAttributeNumber)
		ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("\"%s\" can name at most %d columns", option->name,
							   MaxTupleAttributeNumber),
						errhint("Put wide points in an array column.")));
}

static List *
add_name(const LshOption *option, List *names, char *name)
{
	ListCell *cell;

	foreach (cell, names)
		if (strcmp(lfirst(cell), name) == 0)
			ereport(ERROR, (errcode(ERRCODE_DUPLICATE_COLUMN),
							errmsg("\"%s\" names column \"%s\" twice", option->name, name),
							errhint("Name each column once.")));
	CHECK_FOR_INTERRUPTS();
	return lappend(names, name);
}

static List *
names_from_array(const LshOption *option, ArrayType *array)
{
	Datum *items;
	int count = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
	List *names = NIL;

	check_name_count(option, count);
	if (count == 0 || array_contains_nulls(array))
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("\"%s\" must not %s", option->name, count ? "contain NULL" : "be empty"),
				 errhint("Name columns, as in '{a,b}', or leave it out for the default.")));
	deconstruct_array(array, TEXTOID, -1, false, TYPALIGN_INT, &items, NULL, &count);
	for (int i = 0; i < count; i++)
		names = add_name(option, names, TextDatumGetCString(items[i]));
	return names;
}

static void
set_from_argument(LshOptions *options, const LshOption *option, Datum value)
{
	switch (option->type)
	{
		case LSH_OPTION_BOOL:
			FIELD(bool, options, option) = DatumGetBool(value);
			break;
		case LSH_OPTION_INT:
			FIELD(int, options, option) = (int) in_range(option, DatumGetInt32(value));
			break;
		case LSH_OPTION_SEED:
			FIELD(uint64, options, option) = (uint64) DatumGetInt64(value);
			break;
		case LSH_OPTION_CHOICE:
			FIELD(int, options, option) = lsh_option_choose(option, TextDatumGetCString(value));
			break;
		case LSH_OPTION_NAMES:
			FIELD(List *, options, option) = names_from_array(option, DatumGetArrayTypeP(value));
			break;
		default:
			elog(ERROR, "option \"%s\" cannot be an argument", option->name);
	}
}

static char *
json_text(const LshOption *option, const JsonbValue *value, const char *expected)
{
	if (value->type != jbvString)
		reject_type(option, expected);
	return pnstrdup(value->val.string.val, value->val.string.len);
}

static double
json_number(const LshOption *option, const JsonbValue *value, const char *expected)
{
	if (value->type != jbvNumeric)
		reject_type(option, expected);
	return lsh_json_double(value->val.numeric);
}

static JsonbValue *
json_item(const JsonbValue *array, int index)
{
	return getIthJsonbValueFromContainer(array->val.binary.data, index);
}

/* Step through an object.  Returns the next key and sets its value, or returns NULL. */
static char *
json_next_member(JsonbIterator **iterator, JsonbValue *value)
{
	JsonbIteratorToken token;
	char *key;

	while ((token = JsonbIteratorNext(iterator, value, true)) != WJB_KEY)
		if (token == WJB_DONE)
			return NULL;
	key = pnstrdup(value->val.string.val, value->val.string.len);
	JsonbIteratorNext(iterator, value, true);
	return key;
}

static List *
names_from_json(const LshOption *option, const JsonbValue *value)
{
	const char *expected = "a column name or an array of them";
	List *names = NIL;
	int count;

	if (!lsh_json_is_array(value))
		return list_make1(json_text(option, value, expected));
	count = JsonContainerSize(value->val.binary.data);
	check_name_count(option, count);
	for (int i = 0; i < count; i++)
		names = add_name(option, names, json_text(option, json_item(value, i), expected));
	return names;
}

static List *
weights_from_json(const LshOption *option, const JsonbValue *object)
{
	const char *expected = "an object of numbers by feature";
	List *weights = NIL;
	JsonbIterator *iterator;
	JsonbValue value;
	char *feature;

	if (!lsh_json_is_object(object))
		reject_type(option, expected);
	check_name_count(option, JsonContainerSize(object->val.binary.data));
	iterator = JsonbIteratorInit(object->val.binary.data);
	while ((feature = json_next_member(&iterator, &value)) != NULL)
	{
		LshFeatureWeight *weight = palloc(sizeof(LshFeatureWeight));

		weight->feature = feature;
		weight->weight = in_range(option, json_number(option, &value, expected));
		weights = lappend(weights, weight);
	}
	return weights;
}

static void
check_center_counts(int count, int dims)
{
	if (count > LSH_MAX_K || dims > LSH_MAX_DIMS)
		ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("a model can have at most %d centres of %d numbers", LSH_MAX_K,
							   LSH_MAX_DIMS),
						errdetail("The array is %d by %d.", count, dims),
						errhint("Give one centre in each row of the array.")));
}

/* A centre is an array of numbers, or a bare number if it has one dimension. */
static int
center_length(const JsonbValue *center)
{
	return lsh_json_is_array(center) ? (int) JsonContainerSize(center->val.binary.data) : 1;
}

static void
read_center(const LshOption *option, const JsonbValue *center, int dims, double *result)
{
	if (center_length(center) != dims)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("the centres in \"init\" have unequal lengths, %d and %d", dims,
							   center_length(center)),
						errhint("Give each centre one number for each feature.")));
	for (int i = 0; i < dims; i++)
	{
		JsonbValue *item = lsh_json_is_array(center) ? json_item(center, i) : NULL;

		result[i] = json_number(option, item ? item : center, "an array of arrays of numbers");
		if (!isfinite(result[i]))
			reject_type(option, "an array of finite centres");
		if (item != NULL)
			pfree(item);
	}
}

static void
set_init_centers(LshOptions *options, const LshOption *option, const JsonbValue *centers)
{
	int count = JsonContainerSize(centers->val.binary.data);
	int dims = count > 0 ? center_length(json_item(centers, 0)) : 0;

	if (dims == 0)
		reject_type(option, "an array of at least one centre");
	check_center_counts(count, dims);

	/* A number takes over a byte, so more numbers than bytes mean that some centre is short. */
	options->init_centers = palloc_extended(
		(Min((Size) count * dims, (Size) centers->val.binary.len) + dims) * sizeof(double),
		MCXT_ALLOC_HUGE);
	options->init_count = count;
	options->init_dims = dims;
	for (int i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		read_center(option, json_item(centers, i), dims, options->init_centers + (Size) i * dims);
	}
}

static void
set_init(LshOptions *options, const LshOption *option, JsonbValue *value)
{
	options->init = LSH_INIT_GIVEN;
	if (lsh_json_is_array(value))
		set_init_centers(options, option, value);
	else if (lsh_json_is_object(value))
		options->init_model = lsh_model_from_jsonb(JsonbValueToJsonb(value));
	else
	{
		char *text = json_text(option, value, "a method's name, an array of centres, or a model");

		if (text[strspn(text, " \t\r\n")] == '{')
			options->init_model = lsh_model_from_text(text);
		else
			options->init = lsh_option_choose(option, text);
	}
}

static void
set_from_json(LshOptions *options, const LshOption *option, JsonbValue *value)
{
	double number;
	int64 seed;

	switch (option->type)
	{
		case LSH_OPTION_BOOL:
			if (value->type != jbvBool)
				reject_type(option, "true or false");
			FIELD(bool, options, option) = value->val.boolean;
			break;
		case LSH_OPTION_INT:
			number = json_number(option, value, "a whole number");
			if (number != floor(number))
				reject_type(option, "a whole number");
			FIELD(int, options, option) = (int) in_range(option, number);
			break;
		case LSH_OPTION_SEED:
			if (value->type != jbvNumeric || !lsh_json_int64(value->val.numeric, &seed))
				reject_type(option, "a whole number that fits in a bigint");
			FIELD(uint64, options, option) = (uint64) seed;
			break;
		case LSH_OPTION_NUMBER:
			FIELD(double, options, option) =
				in_range(option, json_number(option, value, "a number"));
			break;
		case LSH_OPTION_CHOICE:
			FIELD(int, options, option) =
				lsh_option_choose(option, json_text(option, value, "a string"));
			break;
		case LSH_OPTION_NAME:
			FIELD(char *, options, option) = json_text(option, value, "a column name");
			break;
		case LSH_OPTION_NAMES:
			FIELD(List *, options, option) = names_from_json(option, value);
			break;
		case LSH_OPTION_WEIGHTS:
			FIELD(List *, options, option) = weights_from_json(option, value);
			break;
		case LSH_OPTION_INIT:
			set_init(options, option, value);
			break;
	}
}

/* Returns "given" with the entries of the options that were set. */
static List *
read_options(LshOptions *options, Jsonb *document, LshCall call, const LshPositions *positions,
			 List *given)
{
	JsonbIterator *iterator;
	JsonbValue value;
	char *name;

	if (JsonbExtractScalar(&document->root, &value) && value.type == jbvNull)
		return given;
	if (!JB_ROOT_IS_OBJECT(document))
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("options must be a JSON object"),
				 errhint("For example: '{\"metric\": \"cosine\"}'.")));
	iterator = JsonbIteratorInit(&document->root);
	while ((name = json_next_member(&iterator, &value)) != NULL)
	{
		const LshOption *option = lsh_option_find(name, call, positions);

		if (value.type == jbvNull || (option->takes_auto && lsh_json_is(&value, "auto")))
			continue;
		set_from_json(options, option, &value);
		given = lappend(given, unconstify(LshOption *, option));
	}
	return given;
}

static void
refuse_if(bool conflict, const char *message, const char *hint)
{
	if (conflict)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("%s", message),
						errhint("%s", hint)));
}

void
lsh_inherit_features(LshOptions *options, const LshSpace *space)
{
	bool inherit_kinds = options->categorical == NIL;

	for (int i = 0; i < space->nfeatures && space->features[i].name != NULL; i++)
	{
		options->features = lappend(options->features, space->features[i].name);
		if (inherit_kinds && space->features[i].kind == LSH_CATEGORY)
			options->categorical = lappend(options->categorical, space->features[i].name);
	}
}

/* Centres or a model to start from also say how many clusters there are. */
static void
take_k_from_init(LshOptions *options)
{
	if (options->init != LSH_INIT_GIVEN)
		return;
	if (options->k == 0)
		options->k = options->init_model ? options->init_model->k : options->init_count;
	else if (options->init_model == NULL && options->k != options->init_count)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("k is %d, but the number of centres in \"init\" is %d", options->k,
							   options->init_count),
						errhint("Leave k out.")));
}

static void
check_combinations(const LshOptions *options, LshCall call)
{
	refuse_if(options->sampler == LSH_EVERY_ROW &&
				  (call == LSH_CALL_SAMPLE || call == LSH_CALL_SKETCH),
			  "sampler \"none\" draws no sample", "Set sampler to density, stratified or uniform.");
	refuse_if(call == LSH_CALL_CHOOSE_K && options->init == LSH_INIT_GIVEN,
			  "choose_k cannot start from given centres",
			  "Set init to kmeans++, farthest or rotation.");
	refuse_if(call == LSH_CALL_FROM_CENTERS && options->scale != LSH_SCALE_AUTO &&
				  options->scale != LSH_SCALE_NONE,
			  "from_centers has no rows to learn a scale from",
			  "Name the features and give each the weight 1 / variance in feature_weights.");
	refuse_if(options->max_k > 0 && options->k > options->max_k, "k is greater than \"max_k\"",
			  "Leave out max_k, which bounds a k that is chosen from the data.");
	refuse_if(options->sample_size > 0 && options->k > options->sample_size,
			  "k is greater than \"sample_size\"", "Raise sample_size, or leave it out.");
	refuse_if(options->k > 0 && !isnan(options->preference),
			  "k and \"preference\" cannot both be given",
			  "Leave one out: a given k is met by searching the preference.");
	refuse_if(options->sample_size > 0 && !isnan(options->precision),
			  "\"sample_size\" and \"precision\" cannot both be given",
			  "Leave one out: the precision sets the size of the sample.");
	refuse_if(options->strata > 0 && options->by != NIL,
			  "\"strata\" and \"by\" cannot both be given",
			  "Leave one out: with by, each distinct value is a stratum.");
	refuse_if(options->t1 < options->t2, "\"t1\" must not be less than \"t2\"",
			  "t1 is the loose radius of a canopy, and t2 the tight one.");
}

LshOptions *
lsh_arguments(FunctionCallInfo fcinfo, LshCall call, LshPositions positions)
{
	LshOptions *options = lsh_default_options();
	List *given = NIL;
	ListCell *cell;

	for (const LshOption *option = lsh_option_table; option->is_argument; option++)
	{
		int argno = lsh_option_position(option, &positions) - 1;

		if (argno < 0 || argno >= PG_NARGS() || PG_ARGISNULL(argno))
			continue;
		set_from_argument(options, option, PG_GETARG_DATUM(argno));
		given = lappend(given, unconstify(LshOption *, option));
	}
	if (positions.options > 0 && positions.options <= PG_NARGS() &&
		!PG_ARGISNULL(positions.options - 1))
		given = read_options(options, PG_GETARG_JSONB_P(positions.options - 1), call, &positions,
							 given);

	foreach (cell, given)
		options->prune_given |= ((LshOption *) lfirst(cell))->field == offsetof(LshOptions, prune);
	if (!options->prune_given)
		options->prune = options->sampler != LSH_UNIFORM && options->sampler != LSH_EVERY_ROW &&
						 options->by == NIL;

	foreach (cell, given)
		lsh_option_check_applies(lfirst(cell), options);
	list_free(given);
	take_k_from_init(options);
	if (options->init_model != NULL && options->features == NIL && positions.features > 0)
		lsh_inherit_features(options, options->init_model->space);
	check_combinations(options, call);
	return options;
}

void
lsh_require_argument(FunctionCallInfo fcinfo, int argno, const char *name)
{
	if (PG_ARGISNULL(argno))
		ereport(ERROR,
				(errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("\"%s\" must not be NULL", name),
				 errhint("If it comes from a subquery, check that the subquery finds a row.")));
}

double *
lsh_centers_from_array(ArrayType *array, const char *name, int *count, int *dims)
{
	double *centers = (double *) ARR_DATA_PTR(array);

	if (ARR_NDIM(array) != 2)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("\"%s\" must be a two-dimensional array", name),
				 errhint("Give one centre in each row, as in '{{0,0},{5,5}}' or '{{0},{5}}'.")));
	*count = ARR_DIMS(array)[0];
	*dims = ARR_DIMS(array)[1];
	check_center_counts(*count, *dims);
	if (array_contains_nulls(array) || !LSH_KERNEL(lsh_all_finite)(centers, (Size) *count * *dims))
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("\"%s\" must not contain NULL, NaN or infinite numbers", name),
						errhint("Leave out any centre that has them.")));
	return centers;
}
