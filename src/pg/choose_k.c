/* choose_k(): how well each number of clusters fits a source, from one scan. */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/memutils.h"

#include "base/bounds.h"
#include "base/memory.h"
#include "cluster/choose.h"
#include "cluster/metrics.h"
#include "pg/arguments.h"
#include "pg/compat.h"
#include "pg/fit.h"
#include "pg/progress.h"

/* Enough rows for a silhouette within about 0.005. */
#define SILHOUETTE_ROWS 2000

/* The distinct members of the array, ascending. */
static int *
read_ks(ArrayType *array, int *count)
{
	bool *listed = palloc0(LSH_MAX_K + 1);
	Datum *values;
	bool *nulls;
	int length;

	deconstruct_array(array, INT4OID, sizeof(int32), true, TYPALIGN_INT, &values, &nulls, &length);
	if (length == 0)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("ks must not be empty"),
						errhint("List the numbers of clusters to try, or leave ks out.")));
	for (int i = 0; i < length; i++)
	{
		int k = nulls[i] ? 0 : DatumGetInt32(values[i]);

		if (k < 1 || k > LSH_MAX_K)
			ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
							errmsg("each of ks must be between 1 and %d", LSH_MAX_K),
							nulls[i] ? errdetail("One is NULL.") : errdetail("One is %d.", k),
							errhint("List the numbers of clusters to try, or leave ks out.")));
		listed[k] = true;
	}

	int *ks = palloc(Min(length, LSH_MAX_K) * sizeof(int));

	*count = 0;
	for (int k = 1; k <= LSH_MAX_K; k++)
		if (listed[k])
			ks[(*count)++] = k;
	pfree(listed);
	return ks;
}

/* Return a row for the model that a fit would make from this trial. */
static void
put_trial(ReturnSetInfo *result, LshSolver *solver, const LshTrial *trial, bool chosen)
{
	const LshSample *sample = solver->sample;
	LshSolution *solution = lsh_solver_finish(solver, lsh_trial_improve(solver, trial));
	LshModel *model = lsh_model_build(sample, solver->options, solution);
	double *weight = lsh_big_array(double, sample->points.count);

	for (int row = 0; row < sample->points.count; row++)
		weight[row] = solution->pull[row] > 0 ? sample->weight[row] : 0;

	double silhouette =
		lsh_silhouette(&sample->points, solution->label, weight, solution->k, SILHOUETTE_ROWS);
	double davies_bouldin =
		lsh_davies_bouldin(&sample->points, solution->label, weight, solution->k);
	Datum values[] = {Int32GetDatum(trial->k), Float8GetDatum(model->cost),
					  Float8GetDatum(silhouette), Float8GetDatum(davies_bouldin),
					  BoolGetDatum(chosen)};
	bool nulls[] = {false, false, isnan(silhouette), isnan(davies_bouldin), false};

	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

PG_FUNCTION_INFO_V1(lsh_sql_choose_k);

Datum
lsh_sql_choose_k(PG_FUNCTION_ARGS)
{
	lsh_require_argument(fcinfo, 0, "source");

	LshOptions *options =
		lsh_arguments(fcinfo, LSH_CALL_CHOOSE_K, (LshPositions){.features = 2, .options = 4});
	int nks = 0;
	int *ks = PG_ARGISNULL(2) ? NULL : read_ks(PG_GETARG_ARRAYTYPE_P(2), &nks);

	if (nks > 0 && options->max_k > 0)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("option \"max_k\" does not apply when ks is given"),
						errhint("Leave out one of them.")));
	InitMaterializedSRF(fcinfo, 0);

	LshSource *source = lsh_source_open(PG_GETARG_OID(0), options);

	/* The sample grows with k, so draw the one that the largest needs. */
	options->max_k = nks > 0 ? ks[nks - 1] : options->max_k;

	LshSample *sample = lsh_draw(source, options);

	lsh_progress_phase(source->relid, LSH_PHASE_SOLVE);

	LshSolver *solver = lsh_solver_create(sample, options, options->prune);
	LshChoice *choice = lsh_choose(solver, ks, nks);
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "lshsample choose_k", ALLOCSET_DEFAULT_SIZES);

	for (int i = 0; i < choice->count; i++)
	{
		MemoryContext caller = MemoryContextSwitchTo(scratch);

		lsh_progress_update(i, choice->count);
		put_trial((ReturnSetInfo *) fcinfo->resultinfo, solver, &choice->trials[i],
				  i == choice->best);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(scratch);
	}
	MemoryContextDelete(scratch);
	lsh_choice_free(choice);
	lsh_solver_free(solver);
	lsh_progress_end();
	return (Datum) 0;
}
