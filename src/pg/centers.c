/* centers and from_centers: from a model to its centres, and back. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "cluster/summary.h"
#include "pg/arguments.h"
#include "pg/compat.h"
#include "pg/model_type.h"
#include "sample/scaling.h"

/* cluster, size, share, radius, outlier_factor, summary, center */
#define CENTER_COLUMNS 7

static double
clustered_rows(const LshModel *model)
{
	double total = 0;

	for (int index = 0; index < model->k; index++)
		total += (double) model->clusters[index].size;
	return total;
}

/* Reduced dimensions would be taken for terms, so they are left out.  0 if nothing is left. */
static Datum
center_array(const LshSpace *space, const double *center)
{
	Datum *items = palloc(sizeof(Datum) * space->dims);
	int count = 0;

	for (const LshFeature *feature = space->features; feature < space->features + space->nfeatures;
		 feature++)
		if (feature->kind != LSH_CATEGORY && feature->kind != LSH_SPARSE)
			for (int i = 0; i < feature->length; i++)
				items[count++] = Float8GetDatum(center[feature->offset + i]);
	if (count == 0 && space->nsparse > 0)
		return (Datum) 0;
	return PointerGetDatum(
		construct_array(items, count, FLOAT8OID, sizeof(float8), FLOAT8PASSBYVAL, TYPALIGN_DOUBLE));
}

static void
center_row(const LshModel *model, int index, double total, Datum *values, bool *nulls)
{
	const LshCluster *cluster = &model->clusters[index];

	values[0] = Int32GetDatum(cluster->number);
	values[1] = Int64GetDatum(cluster->size);
	values[2] = Float8GetDatum(total > 0 ? (double) cluster->size / total : 0);
	values[3] = Float8GetDatum(cluster->radius);
	values[4] = Float8GetDatum(cluster->outlier_factor);
	values[5] = CStringGetTextDatum(lsh_summary(model, index));
	values[6] = center_array(model->space, cluster->center);
	nulls[6] = values[6] == (Datum) 0;
}

PG_FUNCTION_INFO_V1(lsh_sql_centers);
Datum
lsh_sql_centers(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	LshModel *model = lsh_model_from_datum(PG_GETARG_DATUM(0));
	double total = clustered_rows(model);

	InitMaterializedSRF(fcinfo, 0);

	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "lshsample centers", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);

	for (int index = 0; index < model->k; index++)
	{
		Datum values[CENTER_COLUMNS];
		bool nulls[CENTER_COLUMNS] = {false};

		CHECK_FOR_INTERRUPTS();
		center_row(model, index, total, values, nulls);
		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return (Datum) 0;
}

/* One array, named or not, or a named number for each dimension. */
static LshSpace *
space_of_centers(const LshOptions *options, int dims)
{
	int names = list_length(options->features);
	int count = Max(names, 1);
	LshFeature *features = palloc0(sizeof(LshFeature) * count);

	if (count != 1 && count != dims)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("\"features\" has %d names, but the centres have length %d", names, dims),
				 errhint("Give a name for each number, or the name of one array column.")));
	for (int f = 0; f < count; f++)
	{
		features[f].name = names > 0 ? list_nth(options->features, f) : NULL;
		features[f].kind = names == dims ? LSH_NUMBER : LSH_ARRAY;
		features[f].length = dims / count;
	}
	return lsh_space_create(features, count, options->metric, LSH_MISSING_SKIP);
}

PG_FUNCTION_INFO_V1(lsh_sql_from_centers);
Datum
lsh_sql_from_centers(PG_FUNCTION_ARGS)
{
	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();

	LshOptions *options =
		lsh_arguments(fcinfo, LSH_CALL_FROM_CENTERS, (LshPositions){.options = 2});
	int k;
	int dims;
	const double *centers = lsh_centers_from_array(PG_GETARG_ARRAYTYPE_P(0), "centers", &k, &dims);
	LshSpace *space = space_of_centers(options, dims);

	lsh_apply_feature_weights(space, options);

	LshModel *model = lsh_model_from_centers(space, centers, k);

	for (int index = 0; index < k; index++)
		if (lsh_space_clean(space, model->clusters[index].center, false) >= 0)
			ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
							errmsg("centre %d has no direction", index + 1),
							errhint("Under the cosine metric a centre must not be all zeros.")));
	return lsh_model_to_datum(model);
}
