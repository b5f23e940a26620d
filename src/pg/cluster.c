/* The functions cluster and label, and what a run takes over from the one before it. */
#include "postgres.h"

#include <math.h>

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "cluster/match.h"
#include "pg/arguments.h"
#include "pg/caseless.h"
#include "pg/compat.h"
#include "pg/fit.h"
#include "pg/model_type.h"
#include "pg/output_citus.h"
#include "pg/output_reshape.h"
#include "pg/output_write.h"
#include "pg/progress.h"

/* Open the output, and take the snapshot for all scans.  Returns the last run's model, or NULL. */
static LshModel *
begin_run(LshRun *run, Oid source, Oid schema, const char *name)
{
	LshShape runs_shape = lsh_runs_shape();
	LshShape centers_shape = lsh_centers_shape();

	run->started = GetCurrentTimestamp();
	run->output = lsh_output_open(schema, name);
	for (int kind = 0; kind < LSH_PARTS; kind++)
		if (run->output->parts[kind].relid == source)
			ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
							errmsg("%s cannot be both the source and part of the output",
								   run->output->parts[kind].sql_name),
							errhint("Choose another output.")));

	if (!OidIsValid(run->output->parts[LSH_PART_RUNS].relid))
		lsh_part_reshape(run->output, LSH_PART_RUNS, &runs_shape);
	lsh_citus_check_table(&run->output->parts[LSH_PART_RUNS], &runs_shape);
	lsh_part_check_shape(run->output, LSH_PART_CENTERS, &centers_shape);

	LshModel *previous = lsh_output_last_run(run->output, &run->number);

	run->number++;
	run->drift = NAN;

	/* After the locks, so that a run that waited for another does not see less than it did. */
	CommandCounterIncrement();
	PushCopiedSnapshot(GetTransactionSnapshot());
	UpdateActiveSnapshotCommandId();
	return previous;
}

static void
set_source(LshRun *run, LshSource *source, const LshOptions *options)
{
	run->source = source;
	run->labels = lsh_labels_shape(source, options->labels);
	source->key_checked_later = run->labels.nkey > 0;
	lsh_part_check_shape(run->output, LSH_PART_LABELS, &run->labels);
}

static void
finish_run(LshRun *run, ReturnSetInfo *result)
{
	lsh_output_write(run);
	lsh_query_model("SELECT cluster, size, share, radius, summary FROM lshsample.centers($1)",
					run->model);
	for (uint64 i = 0; i < SPI_processed; i++)
		tuplestore_puttuple(result->setResult, SPI_tuptable->vals[i]);
	lsh_progress_end();
	PopActiveSnapshot();
}

/* Whether the output is a view of a temporary table, which only a temporary schema can hold. */
static bool
must_be_temporary(Oid source, const LshOptions *options)
{
	if (get_rel_persistence(source) != RELPERSISTENCE_TEMP)
		return false;

	Oid constraint;
	bool has_key = options->key != NIL || get_primary_key_attnos(source, true, &constraint) != NULL;

	return options->labels == LSH_LABELS_VIEW || (options->labels == LSH_LABELS_AUTO && !has_key);
}

/* Lock the source, and resolve argument "argno" to a name and a schema. */
static char *
name_output(FunctionCallInfo fcinfo, int argno, Oid source, const LshOptions *options, Oid *schema)
{
	LockRelationOid(source, AccessShareLock);

	char *name = get_rel_name(source);

	if (name == NULL)
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_TABLE),
						errmsg("relation with OID %u does not exist", source)));

	*schema = InvalidOid;
	if (PG_ARGISNULL(argno))
		name = psprintf("%s_clusters", name);
	else
		name = lsh_output_parse(PG_GETARG_TEXT_PP(argno), schema);
	if (!OidIsValid(*schema))
		*schema = lsh_creation_schema(must_be_temporary(source, options) ? "pg_temp" : NULL);
	return name;
}

static void
explain_inherited_features(void *unused)
{
	errcontext("using the features of the last run; pass \"features\" to change them");
}

static LshSource *
open_source(Oid relid, LshOptions *options, const LshModel *previous)
{
	if (previous == NULL || options->features != NIL)
		return lsh_source_open(relid, options);

	ErrorContextCallback callback = {.previous = error_context_stack,
									 .callback = explain_inherited_features};

	lsh_inherit_features(options, previous->space);
	error_context_stack = &callback;

	LshSource *source = lsh_source_open(relid, options);

	error_context_stack = callback.previous;
	return source;
}

static bool
is_comparable(const LshModel *model, const LshModel *previous)
{
	return previous != NULL && lsh_space_same_features(previous->space, model->space);
}

static bool
has_same_centers(const LshModel *before, const LshModel *after)
{
	return before->k == after->k && is_comparable(after, before) &&
		   lsh_model_drift(after, before) == 0;
}

/*
 * A k left NULL stays as it was.  But a search for k need not end on the same centres as a fit with
 * that k, so if the source looks unchanged and the centres do not, see whether a search gives them.
 */
static LshModel *
fit_again(LshSource *source, const LshOptions *options, const LshModel *previous)
{
	if (previous == NULL || options->k != 0 || options->init == LSH_INIT_GIVEN ||
		options->algorithm == LSH_CANOPY || options->algorithm == LSH_NNAF)
		return lsh_fit(source, options);

	LshOptions same_k = *options;
	LshSource again = *source;

	same_k.k = previous->k;
	again.space = lsh_space_copy(source->space);

	LshModel *model = lsh_fit(source, &same_k);

	if (model->rows != previous->rows || model->skipped != previous->skipped ||
		model->algorithm != previous->algorithm || model->hashing.seed != previous->hashing.seed ||
		!is_comparable(model, previous) || has_same_centers(previous, model))
		return model;

	LshModel *searched = lsh_fit(&again, options);

	return has_same_centers(previous, searched) ? searched : model;
}

/* Returns the drift of a model whose numbers are its own, and not the output's to give. */
static double
follow(LshModel *model, const LshModel *previous)
{
	model->highest_number = Max(model->highest_number, previous->highest_number);
	return lsh_model_drift(model, previous);
}

/* Number the clusters of a rerun, and return its drift. */
static double
number_clusters(LshModel *model, const LshModel *previous, const LshModel *warm_start)
{
	if (warm_start == NULL)
		return lsh_model_keep_numbers(model, previous, previous->highest_number);

	/* A warm start keeps its own numbers, but what it adds must be new to the output too. */
	int *numbers = palloc_array(int, model->k);

	model->highest_number = Max(warm_start->highest_number, previous->highest_number);
	for (int i = 0; i < model->k; i++)
	{
		numbers[i] = model->clusters[i].number;
		if (numbers[i] > warm_start->highest_number)
			numbers[i] = lsh_model_new_number(model);
	}
	lsh_model_renumber(model, numbers);
	return follow(model, previous);
}

static void
check_drift(double drift, double max_drift)
{
	if (drift > max_drift)
		ereport(
			ERROR,
			(errcode(ERRCODE_DATA_EXCEPTION), errmsg("clusters drifted further than max_drift"),
			 errdetail("A centre moved %.3g of its radii, and the limit is %g.", drift, max_drift),
			 errhint("The last result is unchanged.  To accept the new one, run again "
					 "with a higher max_drift or none.")));
}

PG_FUNCTION_INFO_V1(lsh_sql_cluster);

Datum
lsh_sql_cluster(PG_FUNCTION_ARGS)
{
	const int output_argument = 10;

	lsh_require_argument(fcinfo, 0, "source");
	PreventCommandIfReadOnly("lshsample.cluster()");
	InitMaterializedSRF(fcinfo, 0);
	SPI_connect();

	Oid source = PG_GETARG_OID(0);
	LshOptions *options = lsh_arguments(fcinfo, LSH_CALL_CLUSTER, lsh_fit_positions);
	Oid schema;
	char *name = name_output(fcinfo, output_argument, source, options, &schema);
	LshRun run = {.fitted = true};
	LshModel *previous = begin_run(&run, source, schema, name);

	set_source(&run, open_source(source, options, previous), options);
	lsh_centers_ignore_case_as(previous, run.source->space);
	run.model = fit_again(run.source, options, previous);
	if (is_comparable(run.model, previous))
		run.drift = number_clusters(run.model, previous, options->init_model);
	else if (previous != NULL)
		ereport(
			NOTICE,
			(errmsg("the features differ from the last run's, so cluster numbers start again")));
	check_drift(run.drift, options->max_drift);
	finish_run(&run, (ReturnSetInfo *) fcinfo->resultinfo);
	SPI_finish();
	return (Datum) 0;
}

PG_FUNCTION_INFO_V1(lsh_sql_label);

/* The model keeps its numbers, so that the labels are what predict gives. */
Datum
lsh_sql_label(PG_FUNCTION_ARGS)
{
	const int output_argument = 2;

	lsh_require_argument(fcinfo, 0, "model");
	lsh_require_argument(fcinfo, 1, "source");
	lsh_require_argument(fcinfo, output_argument, "output");
	PreventCommandIfReadOnly("lshsample.label()");
	InitMaterializedSRF(fcinfo, 0);
	SPI_connect();

	Oid source = PG_GETARG_OID(1);
	LshOptions *options =
		lsh_arguments(fcinfo, LSH_CALL_LABEL, (LshPositions){.key = 4, .options = 5});
	Oid schema;
	char *name = name_output(fcinfo, output_argument, source, options, &schema);
	LshRun run = {.model = lsh_model_from_datum(PG_GETARG_DATUM(0))};
	LshModel *previous = begin_run(&run, source, schema, name);

	set_source(&run, lsh_source_open_as(source, run.model->space, options), options);
	lsh_centers_ignore_case_as(previous, run.model->space);
	if (is_comparable(run.model, previous))
		run.drift = follow(run.model, previous);
	check_drift(run.drift, options->max_drift);
	finish_run(&run, (ReturnSetInfo *) fcinfo->resultinfo);
	SPI_finish();
	return (Datum) 0;
}
