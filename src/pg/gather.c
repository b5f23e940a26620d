/*
 * Batching the rows of aggregates.
 *
 * All groups at one call site share one batch, which is handed over whenever the group changes.  So
 * a large group is hashed in full batches, and a small one costs no batch of its own.
 */
#include "postgres.h"

#include <math.h>

#include "access/parallel.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "base/random.h"
#include "cluster/model.h"
#include "pg/gather.h"
#include "sample/resample.h"
#include "sample/scaling.h"

/* Stored sketches have half the counters of a scan's, since their size matters more. */
#define TEMPLATE_BITS 16

typedef struct LshCallSite
{
	LshPointArg *arg;
	LshGathering *owner; /* of the rows in the batch */

	MemoryContext context; /* of what follows */
	LshSpace *space;
	LshBatch *batch;
} LshCallSite;

/*
 * An aggregate sees no key, so ids count rows.  The count is salted with the values, so that the
 * sketches of different days or shards draw independently.
 */
static void
add_batch(LshGathering *gathering, LshBatch *batch)
{
	LshSketch *sketch = gathering->value.sketch;

	for (int i = 0; i < sketch->design.space->width; i++)
		gathering->salt = lsh_hash_double(gathering->salt, batch->points[i]);
	for (int r = 0; r < batch->count; r++)
		batch->ids[r] = lsh_hash_add(gathering->salt, r);
	lsh_sketch_add(sketch, batch);
	lsh_batch_reset(batch);
}

static void
hand_over(LshCallSite *site)
{
	if (site->owner != NULL && site->batch->count > 0)
		add_batch(site->owner, site->batch);
}

static void
forget_owner(void *arg)
{
	LshGathering *gathering = arg;

	if (gathering->site->owner == gathering)
		gathering->site->owner = NULL;
}

static void
take_over(LshCallSite *site, LshGathering *gathering)
{
	const LshSpace *space = gathering->value.sketch->design.space;
	const LshOptions *options = gathering->options;

	hand_over(site);
	site->owner = NULL;
	if (site->space == NULL || !lsh_space_same_features(site->space, space) ||
		!lsh_point_weighs_as(site->arg, options))
	{
		MemoryContext caller = MemoryContextSwitchTo(site->context);

		site->space = NULL;
		MemoryContextReset(site->context);
		site->batch = lsh_batch_create(space, options->weight_column != NULL, false);
		lsh_batch_take_notes(site->batch, space);
		site->space = lsh_space_copy(space);
		lsh_point_bind(site->arg, site->space, site->batch->names);
		lsh_point_bind_weight(site->arg, options);
		MemoryContextSwitchTo(caller);
	}
	site->batch->count = 0;
	site->owner = gathering;
	if (gathering->site == NULL)
	{
		gathering->site = site;
		gathering->forget = (MemoryContextCallback){.func = forget_owner, .arg = gathering};
		MemoryContextRegisterResetCallback(gathering->context, &gathering->forget);
	}
}

static void
begin_sketch(LshGathering *gathering, LshDesign *design)
{
	const LshOptions *options = gathering->options;

	design->weighted = options->weight_column != NULL;
	gathering->value.sketch = lsh_sketch_create(design);
	gathering->salt = lsh_hash_add(options->seed, gathering->partial ? ParallelWorkerNumber : -1);
}

void
lsh_gather_use_template(LshGathering *gathering, const LshModel *model)
{
	const LshOptions *options = gathering->options;
	LshDesign design =
		lsh_design_uniform(lsh_space_copy(model->space), lsh_sample_size(options, model->space));

	if (lsh_sets_scaling(options) ||
		(options->metric != LSH_EUCLIDEAN && options->metric != model->space->metric))
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("a sketch with a template takes its scaling and metric from the template"),
				 errhint("Give those options when fitting the template.")));
	if (options->missing == LSH_MISSING_MEAN && model->space->missing != LSH_MISSING_MEAN)
		memcpy(design.space->mean, model->overall_mean, sizeof(double) * model->space->dims);
	if (options->missing != LSH_MISSING_SKIP)
		design.space->missing = options->missing;

	design.sampler = options->sampler;
	design.hashed = true;
	design.spare = lsh_spare_rows(design.size);
	design.hashing = lsh_hashing_change(model->hashing, options);
	design.hashing.bits = TEMPLATE_BITS;
	lsh_sketch_value_remember(&gathering->value, lsh_default_options());
	begin_sketch(gathering, &design);
}

/* Learn the features from a value, if it tells them. */
static void
describe(LshGathering *gathering, LshPointArg *arg, Datum value)
{
	const LshOptions *options = gathering->options;
	LshSpace *seen = lsh_point_describe(arg, value, options);
	MemoryContext caller;
	LshDesign design;
	Size flags;

	if (seen == NULL)
		return;
	lsh_apply_feature_weights(lsh_space_copy(seen), options); /* to check their names now */
	caller = MemoryContextSwitchTo(gathering->context);
	flags = sizeof(bool) * seen->nfeatures;
	gathering->unlisted_text = memcpy(palloc(flags), lsh_point_unlisted_text(arg), flags);
	design = lsh_design_uniform(lsh_space_copy(seen), lsh_sample_size(options, seen));
	if (gathering->for_model)
		design.size = lsh_pool_size(options, seen, gathering->partial);
	lsh_sketch_value_remember(&gathering->value, options);
	begin_sketch(gathering, &design);
	MemoryContextSwitchTo(caller);
}

static void
put_null(LshBatch *batch, const LshSpace *space)
{
	double *point = batch->points + (Size) batch->count * space->width;

	for (int i = 0; i < space->width; i++)
		point[i] = i < space->dims ? NAN : LSH_NULL_CODE;
	if (batch->weights != NULL)
		batch->weights[batch->count] = NAN;
	if (batch->notes != NULL)
		memset(lsh_batch_notes(batch, space, batch->count), 0,
			   sizeof(LshTermNote) * space->nsparse);
}

static LshCallSite *
call_site(FunctionCallInfo fcinfo, int argno)
{
	MemoryContext caller = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);
	LshCallSite *site = palloc0(sizeof(LshCallSite));

	site->arg = lsh_point_arg(fcinfo, argno);
	site->context =
		AllocSetContextCreate(CurrentMemoryContext, "lshsample batch", ALLOCSET_SMALL_SIZES);
	MemoryContextSwitchTo(caller);
	return fcinfo->flinfo->fn_extra = site;
}

void
lsh_gather(LshGathering *gathering, FunctionCallInfo fcinfo, int argno)
{
	LshCallSite *site = fcinfo->flinfo->fn_extra;
	LshBatch *batch;

	if (site == NULL)
		site = call_site(fcinfo, argno);
	if (site->owner != gathering)
	{
		if (gathering->value.sketch == NULL && !PG_ARGISNULL(argno))
			describe(gathering, site->arg, PG_GETARG_DATUM(argno));
		if (gathering->value.sketch == NULL)
		{
			gathering->early_nulls++;
			return;
		}
		take_over(site, gathering);
	}

	batch = site->batch;
	if (PG_ARGISNULL(argno))
		put_null(batch, site->space);
	else
	{
		double weight = lsh_point_read(site->arg, PG_GETARG_DATUM(argno),
									   batch->points + (Size) batch->count * site->space->width,
									   lsh_batch_notes(batch, site->space, batch->count));

		if (batch->weights != NULL)
			batch->weights[batch->count] = weight;
	}
	if (++batch->count == batch->capacity)
		add_batch(gathering, batch);
}

void
lsh_gather_flush(LshGathering *gathering)
{
	LshSketch *sketch = gathering->value.sketch;
	LshBatch *batch;

	if (gathering->site != NULL && gathering->site->owner == gathering)
		hand_over(gathering->site);
	if (sketch == NULL || gathering->early_nulls == 0)
		return;
	batch = lsh_batch_create(sketch->design.space, sketch->design.weighted, false);
	while (gathering->early_nulls > 0)
	{
		CHECK_FOR_INTERRUPTS();
		put_null(batch, sketch->design.space);
		batch->count++;
		if (--gathering->early_nulls == 0 || batch->count == batch->capacity)
			add_batch(gathering, batch);
	}
}
