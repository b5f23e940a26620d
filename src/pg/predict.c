/* predict and assign: scoring one point a call. */
#include "postgres.h"

#include "access/htup_details.h"
#include "utils/memutils.h"

#include "pg/compat.h"
#include "pg/model_cache.h"
#include "pg/point.h"

#define MODEL_ARGUMENT 0
#define POINT_ARGUMENT 1

/* Sets of features that may take turns at one call site before any is bound again. */
#define MOST_BINDINGS 16

/* How the point is read for all models with the same features. */
typedef struct Binding
{
	LshDigest features;
	LshPointArg *arg; /* NULL until it is complete */
	double *point;
	MemoryContext context;
} Binding;

typedef struct CallSite
{
	int count;
	int next_replaced;
	Binding bindings[MOST_BINDINGS];
} CallSite;

static inline CallSite *
call_site(FunctionCallInfo fcinfo)
{
	if (unlikely(fcinfo->flinfo->fn_extra == NULL))
		fcinfo->flinfo->fn_extra =
			MemoryContextAllocZero(fcinfo->flinfo->fn_mcxt, sizeof(CallSite));
	return fcinfo->flinfo->fn_extra;
}

static pg_noinline Binding *
bind_features(FunctionCallInfo fcinfo, CallSite *site, const LshReadyModel *ready)
{
	Binding *binding = &site->bindings[site->next_replaced];

	binding->arg = NULL;
	if (binding->context == NULL)
		binding->context =
			AllocSetContextCreate(fcinfo->flinfo->fn_mcxt, "lshsample point", ALLOCSET_SMALL_SIZES);
	MemoryContextReset(binding->context);

	MemoryContext caller = MemoryContextSwitchTo(binding->context);
	LshPointArg *arg = lsh_point_arg(fcinfo, POINT_ARGUMENT);

	/* A copy, since the cache may drop this model while others with its features are in use. */
	lsh_point_bind(arg, lsh_space_copy(ready->model->space), NULL);
	binding->point = palloc(sizeof(double) * ready->model->space->width);
	MemoryContextSwitchTo(caller);

	binding->features = ready->features;
	binding->arg = arg;
	site->count = Max(site->count, site->next_replaced + 1);
	site->next_replaced = (site->next_replaced + 1) % MOST_BINDINGS;
	return binding;
}

/* A NULL stands for the model's only feature as it would in a table; else it is no point. */
static pg_noinline double *
null_point(const LshSpace *space)
{
	if (space->nfeatures > 1)
		return NULL;

	double *point = palloc(sizeof(double) * space->width);

	for (int at = 0; at < space->width; at++)
		point[at] = at < space->dims ? NAN : LSH_NULL_CODE;
	return point;
}

/* The call's point in the model's space, or NULL if there is none. */
static inline double *
read_point(FunctionCallInfo fcinfo, const LshReadyModel *ready)
{
	if (unlikely(PG_ARGISNULL(POINT_ARGUMENT)))
		return null_point(ready->model->space);

	CallSite *site = call_site(fcinfo);
	Binding *binding = site->bindings;
	Binding *end = binding + site->count;

	while (binding < end && !(binding->arg && lsh_digest_equal(binding->features, ready->features)))
		binding++;
	if (unlikely(binding == end))
		binding = bind_features(fcinfo, site, ready);
	lsh_point_read(binding->arg, PG_GETARG_DATUM(POINT_ARGUMENT), binding->point, NULL);
	return binding->point;
}

PG_FUNCTION_INFO_V1(lsh_sql_predict);
Datum
lsh_sql_predict(PG_FUNCTION_ARGS)
{
	if (PG_ARGISNULL(MODEL_ARGUMENT))
		PG_RETURN_NULL();

	const LshReadyModel *ready = lsh_model_ready(PG_GETARG_DATUM(MODEL_ARGUMENT));
	double *point = read_point(fcinfo, ready);
	int cluster = point ? lsh_score_cluster(ready->scorer, point) : -1;

	if (cluster < 0)
		PG_RETURN_NULL();
	PG_RETURN_INT32(ready->model->clusters[cluster].number);
}

/* Looked up once in a backend, since a trigger's call site may last for only one row. */
static TupleDesc
result_type(FunctionCallInfo fcinfo)
{
	static TupleDesc kept;

	if (unlikely(kept == NULL))
	{
		TupleDesc result;

		if (get_call_result_type(fcinfo, NULL, &result) != TYPEFUNC_COMPOSITE)
			elog(ERROR, "assign must return a row");
		BlessTupleDesc(result);

		MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

		kept = CreateTupleDescCopy(result);
		MemoryContextSwitchTo(caller);
	}
	return kept;
}

PG_FUNCTION_INFO_V1(lsh_sql_assign);
Datum
lsh_sql_assign(PG_FUNCTION_ARGS)
{
	if (PG_ARGISNULL(MODEL_ARGUMENT))
		PG_RETURN_NULL();

	const LshReadyModel *ready = lsh_model_ready(PG_GETARG_DATUM(MODEL_ARGUMENT));
	double *point = read_point(fcinfo, ready);
	LshAssignment found = LSH_UNUSABLE;

	if (point != NULL)
		lsh_score(ready->scorer, point, 1, &found);

	bool unusable = found.cluster < 0;
	Datum values[] = {Int32GetDatum(unusable ? 0 : ready->model->clusters[found.cluster].number),
					  Float8GetDatum(found.distance), Float8GetDatum(found.score),
					  BoolGetDatum(found.score > 1)};
	bool nulls[] = {unusable, unusable, false, false};

	return HeapTupleGetDatum(heap_form_tuple(result_type(fcinfo), values, nulls));
}
