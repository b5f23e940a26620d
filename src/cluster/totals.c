/*
 * Exact sums by cluster over a scan.
 *
 * Categories are counted only where the model lists them, which bounds the memory and keeps the
 * counts independent of order.  A cluster's commonest category is all but sure to be in its list.
 */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "miscadmin.h"
#include "utils/memutils.h"

#include "base/bounds.h"
#include "cluster/score_finder.h"
#include "cluster/totals.h"
#include "cluster/totals_sums.h"
#include "kernel/score.h"

/* A centre that moves less than this many of its radii has only been rounded. */
#define SETTLED_MOVE 1e-11

/* Counts of rows, as doubles so that a sample row can stand for a fraction. */
enum
{
	SKIPPED_ROWS,
	NOISE_ROWS,
	CLUSTER_ROWS /* and one more for each further cluster */
};

struct LshTotals
{
	const LshModel *model;
	bool means;
	bool prune;
	LshRuler *ruler;
	LshScorer *scorer;	/* made when first needed */
	double weight_gain; /* powers of two that bring weights and shown distances near 1 */
	double distance_gain;

	double *rows;
	LshSums weight; /* [k] of rows that are not noise */
	LshSums cost;	/* [k] */

	/* Only with "means". */
	LshSums pull;		/* [k] the weight of the rows in the mean */
	LshSums offsets;	/* [k] of dims: placed point less placed centre, times ruler->exact */
	LshSums categories; /* [k * ncat * LSH_LISTED_CATEGORIES] */
	double *centers;	/* [k * width] placed */
	double *placed;		/* [width] scratch */
	double *terms;		/* [dims] scratch */
};

static void
prepare_means(LshTotals *totals)
{
	const LshModel *model = totals->model;
	const LshSpace *space = model->space;

	totals->pull = lsh_sums_create(model->k, 1);
	totals->offsets = lsh_sums_create(model->k, space->dims);
	totals->categories = lsh_sums_create((Size) model->k * space->ncat * LSH_LISTED_CATEGORIES, 1);
	totals->placed = palloc(sizeof(double) * space->width);
	totals->terms = palloc(sizeof(double) * space->dims);
	totals->centers = lsh_placed_centers(model, totals->ruler);
}

LshTotals *
lsh_totals_create(const LshModel *model, bool means, bool prune)
{
	LshTotals *totals = palloc0(sizeof(LshTotals));
	double unit = model->hashing.weight_unit;

	totals->model = model;
	totals->means = means;
	totals->prune = prune;
	totals->ruler = lsh_ruler_create(model->space);
	totals->weight_gain = isnormal(unit) ? ldexp(1, -ilogb(unit)) : 1;
	totals->distance_gain = model->space->metric == LSH_COSINE ? 1 : model->space->gain;
	totals->rows = palloc0(sizeof(double) * (CLUSTER_ROWS + model->k));
	totals->weight = lsh_sums_create(model->k, 1);
	totals->cost = lsh_sums_create(model->k, 1);
	if (means)
		prepare_means(totals);
	return totals;
}

const LshModel *
lsh_totals_model(const LshTotals *totals)
{
	return totals->model;
}

void
lsh_totals_count(LshTotals *totals, const LshAssignment *result, double weight, double rows)
{
	if (result->cluster < 0 || result->score > 1)
	{
		totals->rows[result->cluster < 0 ? SKIPPED_ROWS : NOISE_ROWS] += rows;
		return;
	}

	double distance = result->distance * totals->distance_gain;

	weight *= totals->weight_gain;
	totals->rows[CLUSTER_ROWS + result->cluster] += rows;
	lsh_sums_add(&totals->weight, result->cluster, weight);
	if (weight > 0)
		lsh_sums_add(&totals->cost, result->cluster, weight * distance * distance);
}

static Size
first_category_sum(const LshModel *model, int cluster, int column)
{
	return ((Size) cluster * model->space->ncat + column) * LSH_LISTED_CATEGORIES;
}

static void
add_to_mean(LshTotals *totals, double *point, int cluster, double weight)
{
	const LshModel *model = totals->model;
	const LshSpace *space = model->space;
	double magnitude =
		LSH_KERNEL(lsh_weighted_offset)(lsh_ruler_place(totals->ruler, point, 1, totals->placed),
										totals->centers + (Size) cluster * space->width,
										totals->ruler->exact, weight, space->dims, totals->terms);

	lsh_sums_add(&totals->pull, cluster, weight);
	lsh_sums_add_row(&totals->offsets, cluster, totals->terms, magnitude);
	for (int column = 0; column < space->ncat; column++)
	{
		int listed = lsh_categories_find(&model->clusters[cluster].categories[column],
										 point[space->dims + column]);

		if (listed >= 0)
			lsh_sums_add(&totals->categories, first_category_sum(model, cluster, column) + listed,
						 weight);
	}
}

static LshScorer *
scorer_of(LshTotals *totals)
{
	if (!totals->scorer)
	{
		MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(totals));

		totals->scorer = lsh_scorer_create(totals->model);
		lsh_scorer_flag_only(totals->scorer);
		MemoryContextSwitchTo(caller);
	}
	return totals->scorer;
}

void
lsh_totals_add(LshTotals *totals, LshBatch *batch, LshAssignment *results)
{
	LshAssignment own_results[LSH_BATCH_ROWS];
	Size width = totals->model->space->width;

	if (!results)
		results = own_results;
	lsh_score(scorer_of(totals), batch->points, batch->count, results);
	for (int row = 0; row < batch->count; row++)
	{
		LshAssignment *result = &results[row];
		double weight = batch->weights ? batch->weights[row] : 1;

		if (isnan(weight))
			*result = LSH_UNUSABLE;
		lsh_totals_count(totals, result, weight, 1);
		if (totals->means && result->cluster >= 0 && !(totals->prune && result->score > 1))
			add_to_mean(totals, batch->points + row * width, result->cluster,
						weight * totals->weight_gain);
	}
}

void
lsh_totals_walk_setup(LshCodec *codec, LshTotals **totals)
{
	bool reading = lsh_codec_reading(codec);
	LshModel *model = reading ? NULL : unconstify(LshModel *, (*totals)->model);
	bool means = !reading && (*totals)->means;
	bool prune = !reading && (*totals)->prune;

	lsh_codec_begin_object(codec, "model");
	lsh_model_walk(codec, &model);
	lsh_codec_end(codec);
	lsh_codec_bool(codec, "means", &means);
	lsh_codec_bool(codec, "prune", &prune);
	if (reading)
		*totals = lsh_totals_create(model, means, prune);
}

void
lsh_totals_walk(LshCodec *codec, LshTotals *totals)
{
	for (int at = 0; at < CLUSTER_ROWS + totals->model->k; at++)
	{
		int64 rows = (int64) totals->rows[at];

		lsh_codec_count(codec, "rows", &rows);
		if (lsh_codec_reading(codec))
			totals->rows[at] += (double) rows;
	}
	lsh_sums_walk(codec, &totals->weight);
	lsh_sums_walk(codec, &totals->cost);
	lsh_sums_walk(codec, &totals->pull);
	lsh_sums_walk(codec, &totals->offsets);
	lsh_sums_walk(codec, &totals->categories);
}

static double
radius_of(const LshTotals *totals, int cluster)
{
	double weight = lsh_sums_value(&totals->weight, cluster, 0);
	double cost = lsh_sums_value(&totals->cost, cluster, 0);

	return weight > 0 ? fmin(sqrt(cost / weight) / totals->distance_gain, DBL_MAX) : 0;
}

void
lsh_totals_apply(const LshTotals *totals, LshModel *model)
{
	double rows = totals->rows[NOISE_ROWS];
	double cost = 0;

	model->skipped = llround(totals->rows[SKIPPED_ROWS]);
	model->noise_rows = llround(rows);

	/* Rounding the running total makes estimated sizes add up. */
	for (int cluster = 0; cluster < model->k; cluster++)
	{
		int64 before = llround(rows);

		rows += totals->rows[CLUSTER_ROWS + cluster];
		model->clusters[cluster].size = llround(rows) - before;
		model->clusters[cluster].radius = radius_of(totals, cluster);
		cost += lsh_sums_value(&totals->cost, cluster, 0);
	}
	model->rows = llround(rows);
	model->cost =
		fmin(ldexp(cost, -ilogb(totals->weight_gain) - 2 * ilogb(totals->distance_gain)), DBL_MAX);
}

/* Whether all centres have one value of this category, as they do of an idle one. */
static bool
is_shared(const LshModel *model, int column)
{
	int at = model->space->dims + column;

	for (int cluster = 1; cluster < model->k; cluster++)
		if (model->clusters[cluster].center[at] != model->clusters[0].center[at])
			return false;
	return model->k > 1 && model->space->dims > 0;
}

/* Give a centre its commonest category in one column; on a tie it keeps its own. */
static void
move_category(const LshTotals *totals, LshModel *model, int cluster, int column, bool shared)
{
	LshCluster *target = &model->clusters[cluster];
	const LshCategories *list = &target->categories[column];
	double *code = &target->center[model->space->dims + column];
	Size first = first_category_sum(model, cluster, column);
	int best = Max(lsh_categories_find(list, *code), 0);

	if (list->count == 0)
		return;
	for (int listed = 0; listed < list->count && !shared; listed++)
		if (lsh_sums_value(&totals->categories, first + listed, 0) >
			lsh_sums_value(&totals->categories, first + best, 0))
			best = listed;
	if (*code != list->codes[best])
		target->category_overall[column] =
			lsh_model_category_share(model, column, list->codes[best]);
	*code = list->codes[best];
	target->category_share[column] = fmin(lsh_sums_value(&totals->categories, first + best, 0) /
											  lsh_sums_value(&totals->pull, cluster, 0),
										  1);
}

bool
lsh_totals_move_centers(const LshTotals *totals, LshModel *model)
{
	const LshSpace *space = model->space;
	bool moved = false;

	/* An exemplar is a real row, and stays one. */
	if (model->kind == LSH_CENTER_EXEMPLAR)
		return false;

	bool shared[LSH_MAX_CATEGORY_COLUMNS];

	for (int column = 0; column < space->ncat; column++)
		shared[column] = is_shared(model, column);
	for (int cluster = 0; cluster < model->k; cluster++)
	{
		const double *before = totals->centers + (Size) cluster * space->width;
		double *center = model->clusters[cluster].center;
		double pull = lsh_sums_value(&totals->pull, cluster, 0);

		CHECK_FOR_INTERRUPTS();
		if (!(pull > 0))
			continue;
		for (int dim = 0; dim < space->dims; dim++)
			totals->terms[dim] = lsh_sums_value(&totals->offsets, cluster, dim) / pull;
		lsh_ruler_shift(totals->ruler, before, totals->terms, center);
		for (int column = 0; column < space->ncat; column++)
			move_category(totals, model, cluster, column, shared[column]);

		double move = lsh_ruler_distance(totals->ruler, before,
										 lsh_ruler_place(totals->ruler, center, 1, totals->placed));

		moved |= move > SETTLED_MOVE * lsh_ruler_working(totals->ruler, radius_of(totals, cluster));
	}
	return moved;
}
