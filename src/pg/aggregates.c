/* The aggregates kmeans, sketch and merge, and fit_sketch(). */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "nodes/primnodes.h"

#include "pg/aggregate_state.h"
#include "pg/arguments.h"
#include "pg/caseless.h"
#include "pg/checks.h"
#include "pg/compat.h"
#include "pg/gather.h"
#include "pg/model_type.h"
#include "sample/pick.h"
#include "sample/resample.h"

typedef struct State
{
	LshGathering gathering;

	/* The arguments of kmeans, for the process that ends a parallel plan to read again. */
	NullableDatum k;
	bytea *options;
} State;

static State *
state_argument(FunctionCallInfo fcinfo)
{
	return PG_ARGISNULL(0) ? NULL : (State *) PG_GETARG_POINTER(0);
}

static State *
new_state(FunctionCallInfo fcinfo)
{
	MemoryContext context = lsh_aggregate_context(fcinfo);
	const Aggref *aggregate = AggGetAggref(fcinfo);
	State *state = MemoryContextAllocZero(context, sizeof(State));

	state->gathering.partial = aggregate != NULL && DO_AGGSPLIT_SKIPFINAL(aggregate->aggsplit);
	state->gathering.context = context;
	state->k.isnull = true;
	return state;
}

static void
read_kmeans_arguments(State *state)
{
	LOCAL_FCINFO(call, 2);

	InitFunctionCallInfoData(*call, NULL, 2, InvalidOid, NULL, NULL);
	call->args[0] = state->k;
	call->args[1] = (NullableDatum){PointerGetDatum(state->options), state->options == NULL};
	state->gathering.options =
		lsh_arguments(call, LSH_CALL_KMEANS, (LshPositions){.k = 1, .options = 2});
	state->gathering.for_model = true;
}

/* As with string_agg's delimiter, a group's first row settles k and the options. */
PG_FUNCTION_INFO_V1(lsh_sql_kmeans_step);
Datum
lsh_sql_kmeans_step(PG_FUNCTION_ARGS)
{
	State *state = state_argument(fcinfo);

	if (state == NULL)
	{
		MemoryContext caller;

		state = new_state(fcinfo);
		caller = MemoryContextSwitchTo(state->gathering.context);
		state->k = fcinfo->args[2];
		if (PG_NARGS() > 3 && !PG_ARGISNULL(3))
			state->options = PG_GETARG_BYTEA_P_COPY(3);
		read_kmeans_arguments(state);
		MemoryContextSwitchTo(caller);
	}
	lsh_gather(&state->gathering, fcinfo, 1);
	PG_RETURN_POINTER(state);
}

PG_FUNCTION_INFO_V1(lsh_sql_sketch_step);
Datum
lsh_sql_sketch_step(PG_FUNCTION_ARGS)
{
	State *state = state_argument(fcinfo);

	if (state == NULL)
	{
		LshModel *template =
			PG_NARGS() > 3 && !PG_ARGISNULL(3) ? lsh_model_from_datum(PG_GETARG_DATUM(3)) : NULL;
		MemoryContext caller;

		state = new_state(fcinfo);
		caller = MemoryContextSwitchTo(state->gathering.context);
		state->gathering.options =
			lsh_arguments(fcinfo, LSH_CALL_SKETCH, (LshPositions){.options = 3});
		if (state->gathering.options->sampler == LSH_STRATIFIED)
			ereport(ERROR,
					(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					 errmsg("a sketch cannot be stratified"),
					 errdetail("Sketches that were made apart would not have the same strata."),
					 errhint("To keep rare clusters, pass a model as the template.")));
		if (template != NULL)
			lsh_gather_use_template(&state->gathering, template);
		MemoryContextSwitchTo(caller);
	}
	lsh_gather(&state->gathering, fcinfo, 1);
	PG_RETURN_POINTER(state);
}

PG_FUNCTION_INFO_V1(lsh_sql_merge_step);
Datum
lsh_sql_merge_step(PG_FUNCTION_ARGS)
{
	State *state = state_argument(fcinfo);

	if (PG_ARGISNULL(1))
		return lsh_state_or_null(fcinfo, state);
	if (state == NULL)
		state = new_state(fcinfo);
	lsh_sketch_value_add_datum(PG_GETARG_DATUM(1), &state->gathering.value,
							   state->gathering.context);
	PG_RETURN_POINTER(state);
}

/* The state's sketch with all its rows, or NULL. */
static LshSketch *
finished_sketch(State *state)
{
	LshGathering *gathering = &state->gathering;

	lsh_gather_flush(gathering);
	if (gathering->value.sketch != NULL)
		lsh_check_text_features(gathering->value.sketch, gathering->unlisted_text, 0);
	return gathering->value.sketch;
}

/* Reading allocates in the current memory context. */
static void
walk_arguments(LshCodec *codec, State *state)
{
	int k = state->k.isnull ? 0 : DatumGetInt32(state->k.value);
	int length = state->options != NULL ? (int) VARSIZE(state->options) : 0;

	lsh_codec_bool(codec, "for a model", &state->gathering.for_model);
	lsh_codec_int(codec, "k", &k, 0, LSH_MAX_K);
	state->k = (NullableDatum){Int32GetDatum(k), k == 0};
	lsh_codec_int(codec, "options", &length, 0, PG_INT32_MAX);
	if (lsh_codec_reading(codec) && length > 0)
		state->options = palloc(length);
	if (length > 0)
		lsh_codec_words(codec, state->options, length, 1);
}

PG_FUNCTION_INFO_V1(lsh_sql_sketch_serialize);
Datum
lsh_sql_sketch_serialize(PG_FUNCTION_ARGS)
{
	State *state = state_argument(fcinfo);
	bool has_sketch = finished_sketch(state) != NULL;
	StringInfoData bytes;
	LshCodec *codec;

	pq_begintypsend(&bytes);
	codec = lsh_codec_to_bytes(&bytes);
	walk_arguments(codec, state);
	lsh_count_walk(codec, "NULL rows", &state->gathering.early_nulls);
	lsh_codec_bool(codec, "sketch", &has_sketch);
	if (has_sketch)
		lsh_sketch_value_write(codec, &state->gathering.value);
	lsh_codec_finish(codec);
	PG_RETURN_BYTEA_P(pq_endtypsend(&bytes));
}

/* The second argument is still serialized; see lsh_sql_keep_serialized. */
PG_FUNCTION_INFO_V1(lsh_sql_sketch_combine);
Datum
lsh_sql_sketch_combine(PG_FUNCTION_ARGS)
{
	State *state = state_argument(fcinfo);
	const bytea *serialized;
	LshCodec *codec;
	bool has_sketch;

	if (PG_ARGISNULL(1))
		return lsh_state_or_null(fcinfo, state);
	serialized = (bytea *) PG_GETARG_POINTER(1);
	codec = lsh_codec_from_bytes(VARDATA(serialized), VARSIZE(serialized) - VARHDRSZ,
								 "aggregate state");
	if (state == NULL)
	{
		MemoryContext caller;

		state = new_state(fcinfo);
		caller = MemoryContextSwitchTo(state->gathering.context);
		walk_arguments(codec, state);
		if (state->gathering.for_model)
			read_kmeans_arguments(state);
		MemoryContextSwitchTo(caller);
	}
	else
		walk_arguments(codec, &(State){0});
	lsh_count_walk(codec, "NULL rows", &state->gathering.early_nulls);
	lsh_codec_bool(codec, "sketch", &has_sketch);
	if (has_sketch)
		lsh_sketch_value_add(codec, &state->gathering.value, state->gathering.context);
	if (has_sketch && state->gathering.for_model)
	{
		LshDesign *design = &state->gathering.value.sketch->design;

		design->size = lsh_pool_size(state->gathering.options, design->space, false);
	}
	lsh_codec_finish(codec);
	PG_RETURN_POINTER(state);
}

PG_FUNCTION_INFO_V1(lsh_sql_sketch_final);
Datum
lsh_sql_sketch_final(PG_FUNCTION_ARGS)
{
	State *state = state_argument(fcinfo);

	if (finished_sketch(state) == NULL)
		PG_RETURN_NULL();
	return lsh_sketch_value_to_datum(&state->gathering.value);
}

static Datum
fit_sketch(LshSketch *sketch, int size, const LshOptions *options)
{
	lsh_sketch_settle(sketch);
	lsh_check_skipped(sketch->design.space, &sketch->tally);
	lsh_check_centers_fit(options, sketch->design.space, sketch->count);
	lsh_centers_ignore_case_as(options->init_model, sketch->design.space);
	return lsh_model_to_datum(lsh_solve(lsh_resample(sketch, size, options), options));
}

/* A group with no usable row gets NULL, as from avg, so that it does not fail the others. */
PG_FUNCTION_INFO_V1(lsh_sql_kmeans_final);
Datum
lsh_sql_kmeans_final(PG_FUNCTION_ARGS)
{
	State *state = state_argument(fcinfo);
	LshSketch *sketch = finished_sketch(state);
	const LshOptions *options = state->gathering.options;

	if (sketch == NULL || sketch->count == 0)
		PG_RETURN_NULL();
	return fit_sketch(sketch, lsh_sample_size(options, sketch->design.space), options);
}

PG_FUNCTION_INFO_V1(lsh_sql_fit_sketch);
Datum
lsh_sql_fit_sketch(PG_FUNCTION_ARGS)
{
	const LshPositions positions = {.k = 2, .algorithm = 3, .prune = 4, .seed = 5, .options = 6};
	LshOptions *options = lsh_arguments(fcinfo, LSH_CALL_FIT_SKETCH, positions);
	LshSketchValue value = {0};

	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();
	lsh_sketch_value_add_datum(PG_GETARG_DATUM(0), &value, CurrentMemoryContext);
	lsh_sketch_value_recall(&value, options);
	lsh_sketch_settle(value.sketch);
	if (value.sketch->count == 0)
		lsh_report_no_rows(value.sketch, "the sketch");
	return fit_sketch(value.sketch, value.sketch->count, options);
}
