/* Turning what an algorithm found in a sample into a model, in float8 and the columns' units. */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "miscadmin.h"

#include "base/loop.h"
#include "base/memory.h"
#include "base/select.h"
#include "cluster/anomaly.h"
#include "cluster/top_terms.h"
#include "cluster/totals.h"
#include "kernel/score.h"

/* How far rounding to float4 can have moved a distance, for each unit of a point's length. */
#define WORKING_ERROR (4 * (double) FLT_EPSILON)

/* Listed shares are rounded to 1 / this, which keeps their text short. */
#define SHARE_STEPS 1e5

/* Weighted sums about a reference point, which keep a large offset from costing digits. */
typedef struct Moments
{
	double weight;
	double *reference; /* [dims] the first point added */
	double *sums;	   /* [dims] */
	double *squares;   /* [dims] */
} Moments;

typedef struct Builder
{
	const LshSample *sample;
	const LshSolution *solution;
	LshModel *model;
	LshRuler *ruler;
	double weight_gain;		/* brings the heaviest row's weight near 1 */
	double *raw;			/* [width] scratch */
	double *placed;			/* [width] scratch */
	LshAssignment *results; /* [count] */
} Builder;

static Moments
moments_create(int dims)
{
	double *memory = palloc0(sizeof(double) * 3 * dims);

	return (Moments){.reference = memory, .sums = memory + dims, .squares = memory + dims + dims};
}

static void
add_point(const Builder *builder, Moments *moments, double *raw, double weight)
{
	int dims = builder->model->space->dims;
	const double *point = lsh_ruler_place(builder->ruler, raw, 1, builder->placed);

	if (moments->weight == 0)
		memcpy(moments->reference, point, sizeof(double) * dims);
	moments->weight += weight;
	LSH_KERNEL(lsh_add_moments)
	(point, moments->reference, builder->ruler->exact, weight, dims, moments->sums,
	 moments->squares);
}

/* A power of two that brings the largest of the weights near 1. */
static double
gain_of(const double *weights, int count)
{
	double largest = DBL_MIN;

	foreach_row (row, count)
		largest = Max(largest, weights[row]);
	return ldexp(1, -ilogb(Min(largest, DBL_MAX)));
}

/* Categories come from the solution, which has them exactly; numbers are averaged afresh. */
static void
place_means(const Builder *builder)
{
	const LshSolution *solution = builder->solution;
	int count = builder->sample->points.count;
	int dims = builder->model->space->dims;
	double gain = gain_of(solution->pull, count);
	Moments *means = palloc(sizeof(Moments) * solution->k);

	for (int cluster = 0; cluster < solution->k; cluster++)
		means[cluster] = moments_create(dims);
	for (int row = 0; row < count; row++)
	{
		CHECK_FOR_INTERRUPTS();
		if (!(solution->pull[row] > 0))
			continue;
		lsh_sample_raw(builder->sample, row, builder->raw);
		add_point(builder, &means[solution->label[row]], builder->raw, solution->pull[row] * gain);
	}
	for (int cluster = 0; cluster < solution->k; cluster++)
	{
		Moments *mean = &means[cluster];

		if (mean->weight > 0)
		{
			for (int dim = 0; dim < dims; dim++)
				mean->sums[dim] /= mean->weight;
			lsh_ruler_shift(builder->ruler, mean->reference, mean->sums,
							builder->model->clusters[cluster].center);
		}
		pfree(mean->reference);
	}
	pfree(means);
}

static void
keep_names(const Builder *builder, const double *codes, int count)
{
	for (int at = 0; at < count; at++)
		lsh_names_copy(builder->model->names, builder->sample->names, codes[at]);
}

/* A reach around a working point as the model keeps it, widened by what float4 could not tell. */
static double
shown_reach(const Builder *builder, const float *point, double reach)
{
	double length2 = 0;

	if (!(reach < FLT_MAX))
		return DBL_MAX;
	for (int dim = 0; dim < builder->model->space->dims; dim++)
		length2 += (double) point[dim] * point[dim];
	return lsh_ruler_shown(builder->ruler, reach + WORKING_ERROR * (1 + reach + sqrt(length2)));
}

static void
place_centers(const Builder *builder)
{
	const LshSolution *solution = builder->solution;
	const LshSpace *space = builder->model->space;

	for (int index = 0; index < solution->k; index++)
	{
		LshCluster *cluster = &builder->model->clusters[index];
		const float *working = solution->centers + (Size) index * space->width;

		CHECK_FOR_INTERRUPTS();
		if (solution->kind == LSH_CENTER_EXEMPLAR)
			lsh_sample_raw(builder->sample, solution->exemplar[index], cluster->center);
		else
			lsh_sample_to_raw(builder->sample, working, cluster->center);
		keep_names(builder, cluster->center + space->dims, space->ncat);
		if (solution->reach)
			cluster->reach = shown_reach(builder, working, solution->reach[index]);
	}
	if (solution->kind != LSH_CENTER_EXEMPLAR)
		place_means(builder);
}

static void
place_sites(const Builder *builder)
{
	const LshSites *found = &builder->solution->sites;
	const LshSpace *space = builder->model->space;
	LshModelSites *sites = &builder->model->sites;
	Size width = space->width;

	if (found->count == 0)
		return;
	sites->count = found->count;
	sites->points = palloc_extended(sizeof(double) * found->count * width, MCXT_ALLOC_HUGE);
	sites->reach = palloc(sizeof(double) * found->count);
	sites->cluster = palloc(sizeof(int) * found->count);
	for (int site = 0; site < found->count; site++)
	{
		const float *working = found->points + site * width;

		CHECK_FOR_INTERRUPTS();
		lsh_sample_to_raw(builder->sample, working, sites->points + site * width);
		keep_names(builder, sites->points + site * width + space->dims, space->ncat);
		sites->reach[site] = shown_reach(builder, working, found->reach[site]);
		sites->cluster[site] = found->cluster[site];
	}
}

/* Under the cosine metric these are of the unit vectors, as the centres are. */
static void
describe_numbers(const Builder *builder, const Moments *overall)
{
	LshModel *model = builder->model;
	const LshSpace *space = model->space;

	for (int dim = 0; dim < space->dims && overall->weight > 0; dim++)
	{
		double unit = builder->ruler->exact[dim];
		double offset = overall->sums[dim] / overall->weight;
		double variance = overall->squares[dim] / overall->weight - offset * offset;
		double mean = overall->reference[dim] + offset / unit;
		double deviation = variance <= 0 ? 0 : sqrt(variance) / unit;

		if (space->metric == LSH_COSINE && space->scale[dim] > 0)
		{
			mean /= space->scale[dim];
			deviation /= space->scale[dim];
		}
		model->overall_mean[dim] = isfinite(mean) ? mean : overall->reference[dim];
		model->overall_deviation[dim] = fmin(deviation, DBL_MAX);
	}
}

/* What makes the rows that the sample stands for add up to those that were counted. */
static double
correction_of(const LshSample *sample)
{
	double represented = 0;

	foreach_row (row, sample->points.count)
		represented += sample->stands_for[row];
	return (double) sample->tally.rows / represented;
}

/* Label the sample as a scan would label the table, and take the model's figures from that. */
static void
measure(const Builder *builder)
{
	const LshSample *sample = builder->sample;
	LshModel *model = builder->model;
	int count = sample->points.count;
	Size width = model->space->width;
	LshScorer *scorer = lsh_scorer_create(model);
	LshTotals *totals = lsh_totals_create(model, false, false);
	Moments overall = moments_create(model->space->dims);
	double *points = palloc(sizeof(double) * Min(count, LSH_BATCH_ROWS) * width);
	double correction = correction_of(sample);

	/* Estimates can do with the labels that float4 gave. */
	const int32 *labels = sample->whole ? NULL : builder->solution->label;

	lsh_scorer_flag_only(scorer);
	for (int first = 0; first < count; first += LSH_BATCH_ROWS)
	{
		int rows = Min(LSH_BATCH_ROWS, count - first);

		lsh_score_sample(scorer, sample, labels, first, rows, points, builder->results + first);
		for (int row = first; row < first + rows; row++)
		{
			lsh_totals_count(totals, &builder->results[row],
							 sample->weight[row] * (sample->whole ? 1 : correction),
							 sample->stands_for[row] * correction);
			if (builder->results[row].score <= 1)
				add_point(builder, &overall, points + (row - first) * width,
						  sample->weight[row] * builder->weight_gain);
		}
	}
	pfree(points);
	describe_numbers(builder, &overall);
	lsh_totals_apply(totals, model);
	model->rows = sample->tally.rows;
	model->skipped = sample->tally.skipped;
}

/* The rows that are not noise, cluster by cluster; "ends" gets where each cluster's rows end. */
static int32 *
rows_by_cluster(const Builder *builder, int *ends)
{
	int count = builder->sample->points.count;
	int32 *rows = lsh_big_array(int32, count);
	int start = 0;

	foreach_row (row, count)
		if (builder->results[row].score <= 1)
			ends[builder->results[row].cluster]++;
	for (int cluster = 0; cluster < builder->model->k; cluster++)
	{
		start += ends[cluster];
		ends[cluster] = start - ends[cluster];
	}
	foreach_row (row, count)
		if (builder->results[row].score <= 1)
			rows[ends[builder->results[row].cluster]++] = row;
	return rows;
}

/* Put a category in its place in a list that is ordered by weight, if it is common enough. */
static void
offer_category(LshCategories *list, double code, double weight)
{
	int at = list->count;

	list->count = Min(list->count + 1, LSH_LISTED_CATEGORIES);
	for (; at > 0 && list->shares[at - 1] < weight; at--)
		if (at < LSH_LISTED_CATEGORIES)
		{
			list->codes[at] = list->codes[at - 1];
			list->shares[at] = list->shares[at - 1];
		}
	if (at < LSH_LISTED_CATEGORIES)
	{
		list->codes[at] = code;
		list->shares[at] = weight;
	}
}

static int
level_of(const Builder *builder, int row, int column)
{
	const LshPoints *points = &builder->sample->points;

	return (int) lsh_point(points, row)[points->dims + column];
}

/* Add the rows' weights to "by_level".  Returns their sum, or a tiny one. */
static double
weigh_levels(const Builder *builder, const int32 *rows, int count, int column, double *by_level)
{
	double total = 0;

	for (int at = 0; at < count; at++)
	{
		double weight = builder->sample->weight[rows[at]] * builder->weight_gain;

		CHECK_FOR_INTERRUPTS();
		by_level[level_of(builder, rows[at], column)] += weight;
		total += weight;
	}
	return Max(total, DBL_MIN);
}

static void
describe_column(const Builder *builder, const int32 *rows, const int *ends, int column)
{
	const LshSample *sample = builder->sample;
	const LshSolution *solution = builder->solution;
	const LshPoints *points = &sample->points;
	double *overall = lsh_big_array(double, points->levels[column]);
	double *within = lsh_big_array(double, points->levels[column]);
	double overall_total = weigh_levels(builder, rows, ends[solution->k - 1], column, overall);

	for (int index = 0, start = 0; index < solution->k; start = ends[index++])
	{
		LshCluster *cluster = &builder->model->clusters[index];
		LshCategories *list = &cluster->categories[column];
		int mode = (int) solution->centers[(Size) index * points->width + points->dims + column];
		double total = weigh_levels(builder, rows + start, ends[index] - start, column, within);

		if (mode >= 0)
		{
			cluster->category_share[column] = fmin(within[mode] / total, 1);
			cluster->category_overall[column] = fmin(overall[mode] / overall_total, 1);
		}
		list->codes = palloc(sizeof(double) * 2 * LSH_LISTED_CATEGORIES);
		list->shares = list->codes + LSH_LISTED_CATEGORIES;
		for (int at = start; at < ends[index]; at++)
		{
			int level = level_of(builder, rows[at], column);

			if (within[level] > 0)
				offer_category(list, sample->codes[column][level], within[level]);
			within[level] = 0;
		}
		for (int listed = 0; listed < list->count; listed++)
			list->shares[listed] = rint(list->shares[listed] / total * SHARE_STEPS) / SHARE_STEPS;
		keep_names(builder, list->codes, list->count);
	}
	lsh_big_free(within);
	lsh_big_free(overall);
}

static void
describe_categories_and_terms(const Builder *builder)
{
	int *ends = palloc0(sizeof(int) * builder->model->k);
	int32 *rows = rows_by_cluster(builder, ends);

	for (int column = 0; column < builder->model->space->ncat; column++)
		describe_column(builder, rows, ends, column);
	lsh_find_top_terms(builder->model, builder->sample, rows, ends);
	lsh_big_free(rows);
	pfree(ends);
}

static void
number_by_size(LshModel *model)
{
	uint64 *keys = palloc(sizeof(uint64) * model->k);
	int *numbers = palloc(sizeof(int) * model->k);

	for (int index = 0; index < model->k; index++)
		keys[index] = ~(uint64) model->clusters[index].size;

	int32 *order = lsh_order(keys, model->k);

	for (int place = 0; place < model->k; place++)
		numbers[order[place]] = place + 1;
	lsh_model_renumber(model, numbers);
	lsh_big_free(order);
}

static void
flag_by_share(const Builder *builder, double contamination)
{
	LshModel *model = builder->model;

	if (contamination > 0)
		lsh_fit_threshold(model, builder->sample, builder->solution->pull, contamination);
	else
	{
		for (int cluster = 0; cluster < model->k; cluster++)
			model->clusters[cluster].reach = DBL_MAX;
		for (int site = 0; site < model->sites.count; site++)
			model->sites.reach[site] = DBL_MAX;
	}

	/* Sites then serve only to give a shape its labels. */
	if (model->kind != LSH_CENTER_SHAPE)
		model->sites.count = 0;
	measure(builder);
}

LshModel *
lsh_model_build(const LshSample *sample, const LshOptions *options, const LshSolution *solution)
{
	LshSpace *space = lsh_space_copy(sample->space);
	LshModel *model = lsh_model_create(space, solution->k);
	Builder builder = {.sample = sample,
					   .solution = solution,
					   .model = model,
					   .ruler = lsh_ruler_create(space),
					   .weight_gain = gain_of(sample->weight, sample->points.count),
					   .raw = palloc(sizeof(double) * space->width),
					   .placed = palloc(sizeof(double) * space->width),
					   .results = lsh_big_array(LshAssignment, sample->points.count)};

	model->hashing = sample->hashing;
	model->algorithm = options->algorithm;
	model->sampler = sample->sampler;
	model->kind = solution->kind;
	model->sample_size = sample->points.count;
	model->iterations = solution->iterations;
	model->converged = solution->converged;
	place_centers(&builder);
	place_sites(&builder);
	measure(&builder);
	if (space->ncat > 0 || space->nsparse > 0)
		describe_categories_and_terms(&builder);
	lsh_fit_ranking(model, sample, builder.results);
	if (!isnan(options->contamination))
		flag_by_share(&builder, options->contamination);
	number_by_size(model);
	lsh_big_free(builder.results);
	return model;
}
