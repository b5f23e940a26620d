/* describe() and ssec(): what a model says without its rows. */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/float.h"
#include "utils/memutils.h"

#include "base/memory.h"
#include "cluster/match.h"
#include "cluster/summary.h"
#include "pg/arguments.h"
#include "pg/compat.h"
#include "pg/model_type.h"

/* A value is shown to this share of its feature's deviation. */
#define SHOWN_STEP 0.01

enum
{
	CLUSTER,
	FEATURE,
	VALUE,
	OVERALL,
	Z,
	CATEGORY,
	CATEGORY_SHARE,
	SHOWN,
	COLUMNS
};

static void
put_position(ReturnSetInfo *result, const LshModel *model, int cluster, LshFeatureKind kind,
			 int position)
{
	const LshCluster *own = &model->clusters[cluster];
	double value = own->center[position];
	Datum values[COLUMNS] = {
		[CLUSTER] = Int32GetDatum(own->number),
		[FEATURE] = CStringGetTextDatum(lsh_space_position_name(model->space, position)),
		[VALUE] = Float8GetDatum(value),
		[Z] = Float8GetDatum(lsh_contrast(model, cluster, position)),
	};
	bool nulls[COLUMNS] = {false};

	if (kind == LSH_CATEGORY)
	{
		const char *category = lsh_names_text(model->names, value);

		nulls[VALUE] = true;
		values[OVERALL] = Float8GetDatum(own->category_overall[position - model->space->dims]);
		values[CATEGORY_SHARE] = Float8GetDatum(own->category_share[position - model->space->dims]);
		values[SHOWN] = values[CATEGORY] = category ? CStringGetTextDatum(category) : (Datum) 0;
		nulls[SHOWN] = nulls[CATEGORY] = category == NULL;
	}
	else
	{
		values[OVERALL] = Float8GetDatum(model->overall_mean[position]);
		nulls[CATEGORY] = nulls[CATEGORY_SHARE] = true;
		values[SHOWN] = CStringGetTextDatum(
			lsh_value_text(kind, value, SHOWN_STEP * model->overall_deviation[position]));
	}
	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

static void
put_top_terms(ReturnSetInfo *result, int number, const char *feature, const LshTopTerms *list)
{
	for (const LshTopTerm *term = list->terms; term < list->terms + list->count; term++)
	{
		double lead = term->mean - term->overall;
		Datum values[COLUMNS] = {
			[CLUSTER] = Int32GetDatum(number),
			[FEATURE] = CStringGetTextDatum(psprintf("%s[%s]", feature, term->text)),
			[VALUE] = Float8GetDatum(term->mean),
			[OVERALL] = Float8GetDatum(term->overall),
			[Z] = Float8GetDatum(term->deviation > 0 ? lead / term->deviation : 0),
			[CATEGORY] = CStringGetTextDatum(term->text),
			[CATEGORY_SHARE] = Float8GetDatum(term->share),
			[SHOWN] = CStringGetTextDatum(
				lsh_value_text(LSH_NUMBER, term->mean, SHOWN_STEP * term->deviation)),
		};
		bool nulls[COLUMNS] = {false};

		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
}

static void
put_cluster(ReturnSetInfo *result, const LshModel *model, int cluster)
{
	const LshCluster *own = &model->clusters[cluster];
	const LshTopTerms *list = own->top_terms;

	for (int f = 0; f < model->space->nfeatures; f++)
	{
		const LshFeature *feature = &model->space->features[f];

		if (feature->kind == LSH_SPARSE)
			put_top_terms(result, own->number, lsh_space_feature_name(model->space, f), list++);
		else
			for (int i = 0; i < feature->length; i++)
				put_position(result, model, cluster, feature->kind, feature->offset + i);
	}
}

PG_FUNCTION_INFO_V1(lsh_sql_describe);

Datum
lsh_sql_describe(PG_FUNCTION_ARGS)
{
	LshModel *model = lsh_model_from_datum(PG_GETARG_DATUM(0));

	InitMaterializedSRF(fcinfo, 0);

	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "lshsample describe", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);

	for (int cluster = 0; cluster < model->k; cluster++)
	{
		CHECK_FOR_INTERRUPTS();
		put_cluster((ReturnSetInfo *) fcinfo->resultinfo, model, cluster);
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return (Datum) 0;
}

static double
squared_error(const double *center, const double *truth, int dims)
{
	double sum = 0;

	for (int dim = 0; dim < dims; dim++)
		sum += (center[dim] - truth[dim]) * (center[dim] - truth[dim]);
	if (isinf(sum))
		float_overflow_error();
	return sum;
}

PG_FUNCTION_INFO_V1(lsh_sql_ssec);

Datum
lsh_sql_ssec(PG_FUNCTION_ARGS)
{
	LshModel *model = lsh_model_from_datum(PG_GETARG_DATUM(0));
	int count, dims;
	double *truth = lsh_centers_from_array(PG_GETARG_ARRAYTYPE_P(1), "true_centers", &count, &dims);

	if (model->space->nsparse > 0)
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("the centres of a sparse feature cannot be compared with true ones"),
						errdetail("The model keeps them in reduced dimensions."),
						errhint("Compare labels with lshsample.evaluate.")));
	if (dims != model->space->dims)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("true_centers do not fit the model"),
						errdetail("Each has %d numbers, and the model's centres have %d.", dims,
								  model->space->dims),
						errhint("Give one row for each centre, as in '{{1,2},{3,4}}'.")));
	lsh_require_memory((double) sizeof(double) * model->k * count, "the pairs of so many centres");

	double *errors = lsh_big_array(double, (Size) model->k *count);
	double sum = 0;

	for (Size pair = 0; pair < (Size) model->k * count; pair++)
	{
		CHECK_FOR_INTERRUPTS();
		errors[pair] =
			squared_error(model->clusters[pair / count].center, truth + pair % count * dims, dims);
	}

	int *match = lsh_match(errors, model->k, count);

	for (int cluster = 0; cluster < model->k; cluster++)
		if (match[cluster] >= 0)
			sum = float8_pl(sum, errors[(Size) cluster * count + match[cluster]]);
	lsh_big_free(errors);
	PG_RETURN_FLOAT8(sum);
}
