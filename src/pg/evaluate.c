/* evaluate() and plot(): a model against a source, from one scan. */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "utils/builtins.h"

#include "cluster/metrics.h"
#include "cluster/plot.h"
#include "pg/arguments.h"
#include "pg/compat.h"
#include "pg/draw.h"
#include "pg/model_type.h"
#include "pg/progress.h"
#include "pg/scan.h"
#include "sample/sketch.h"

/* The silhouette of this many rows takes about 50 ms, and is within about 0.002 of any table's. */
#define EVALUATE_ROWS 10000
#define PLOT_ROWS 4000 /* more dots only fill in what is already solid */

/* Wide points get fewer rows, and many clusters more. */
#define SAMPLE_NUMBERS 2000000
#define LEAST_ROWS 1000
#define ROWS_PER_CLUSTER 8
#define MOST_ROWS 40000

static void
walk_setup(LshCodec *codec, void **state)
{
	LshSurvey *survey = lsh_codec_reading(codec) ? NULL : *state;

	lsh_survey_walk_setup(codec, &survey);
	*state = survey;
}

static void
add(void *state, LshBatch *batch)
{
	lsh_survey_add(state, batch);
}

static void
walk_result(LshCodec *codec, void *state)
{
	lsh_survey_walk(codec, state);
}

static const LshSpace *
space(const void *state)
{
	return lsh_totals_model(((const LshSurvey *) state)->totals)->space;
}

static double
result_bytes(const void *state)
{
	return lsh_sketch_job.result_bytes(((const LshSurvey *) state)->sketch);
}

const LshJob lsh_evaluate_job = {walk_setup, add, walk_result, space, result_bytes, NULL};

static LshModel *
model_argument(FunctionCallInfo fcinfo)
{
	lsh_require_argument(fcinfo, 0, "model");
	lsh_require_argument(fcinfo, 1, "source");
	return lsh_model_from_datum(PG_GETARG_DATUM(0));
}

/* Scan the source, and give the model its exact sizes and cost there. */
static LshSurvey *
survey_source(LshModel *model, LshSource *source, int rows)
{
	int size = Min(rows, Max(SAMPLE_NUMBERS / model->space->width, LEAST_ROWS));
	LshSurvey *survey =
		lsh_survey_create(model, Min(Max(size, ROWS_PER_CLUSTER * model->k), MOST_ROWS));

	lsh_progress_phase(source->relid, LSH_PHASE_SCAN);
	lsh_scan(source, &lsh_evaluate_job, survey);

	if (lsh_needs_other_ids(source, survey->sketch))
	{
		lsh_sketch_free(survey->sketch);
		return survey_source(model, source, rows);
	}
	lsh_totals_apply(survey->totals, model);
	lsh_progress_end();
	return survey;
}

PG_FUNCTION_INFO_V1(lsh_sql_evaluate);

Datum
lsh_sql_evaluate(PG_FUNCTION_ARGS)
{
	LshModel *model = model_argument(fcinfo);
	LshOptions *options = lsh_default_options();

	if (!PG_ARGISNULL(2))
		options->by = list_make1(text_to_cstring(PG_GETARG_TEXT_PP(2)));

	LshSource *source = lsh_source_open_as(PG_GETARG_OID(1), model->space, options);
	LshSurvey *survey = survey_source(model, source, EVALUATE_ROWS);
	LshSurveyRows rows = lsh_survey_rows(survey);
	LshAgreement agreement = lsh_agreement(survey->agreement);
	double figures[] = {
		model->cost,
		lsh_silhouette(&rows.working, rows.cluster, rows.weight, model->k, rows.count),
		lsh_davies_bouldin(&rows.working, rows.cluster, rows.weight, model->k),
		lsh_accuracy(survey->agreement),
		agreement.ari,
		agreement.nmi,
		agreement.f_measure};
	Datum values[1 + lengthof(figures)] = {Int64GetDatum(model->rows)};
	bool nulls[1 + lengthof(figures)] = {false};
	TupleDesc columns;

	for (size_t i = 0; i < lengthof(figures); i++)
	{
		values[1 + i] = Float8GetDatum(figures[i]);
		nulls[1 + i] = isnan(figures[i]);
	}
	get_call_result_type(fcinfo, NULL, &columns);
	PG_RETURN_DATUM(HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(columns), values, nulls)));
}

PG_FUNCTION_INFO_V1(lsh_sql_plot);

Datum
lsh_sql_plot(PG_FUNCTION_ARGS)
{
	LshModel *model = model_argument(fcinfo);
	char *format = PG_ARGISNULL(2) ? "text" : text_to_cstring(PG_GETARG_TEXT_PP(2));
	bool svg = pg_strcasecmp(format, "svg") == 0;

	if (!svg && pg_strcasecmp(format, "text") != 0)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("unknown format \"%s\"", format),
				 errhint("The formats are \"text\" and \"svg\".")));

	LshSource *source = lsh_source_open_as(PG_GETARG_OID(1), model->space, lsh_default_options());
	LshSurveyRows rows = lsh_survey_rows(survey_source(model, source, PLOT_ROWS));
	LshScatter *scatter = lsh_scatter(model, &rows);
	char *title = lsh_plot_title(model, source->name);

	PG_RETURN_TEXT_P(
		cstring_to_text(svg ? lsh_plot_svg(scatter, title) : lsh_plot_text(scatter, title)));
}
