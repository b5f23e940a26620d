/* Making and renumbering models. */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "miscadmin.h"

#include "base/memory.h"
#include "base/select.h"
#include "cluster/model.h"

/* Keeps a gain and its square roots well inside float8. */
#define MOST_GAIN_EXPONENT 1000

LshModel *
lsh_model_create(LshSpace *space, int k)
{
	LshModel *model = palloc0(sizeof(LshModel));

	model->space = space;
	model->names = lsh_names_create();
	model->converged = true;
	model->overall_mean = palloc0(sizeof(double) * space->dims);
	model->overall_deviation = palloc0(sizeof(double) * space->dims);
	model->k = k;
	model->highest_number = k;
	model->clusters = palloc0(sizeof(LshCluster) * k);
	for (int index = 0; index < k; index++)
	{
		LshCluster *cluster = &model->clusters[index];

		CHECK_FOR_INTERRUPTS();
		cluster->number = index + 1;
		cluster->reach = DBL_MAX;
		cluster->outlier_factor = 1;
		cluster->center = palloc0(sizeof(double) * (space->width + 2 * space->ncat));
		cluster->category_share = cluster->center + space->width;
		cluster->category_overall = cluster->category_share + space->ncat;
		if (space->ncat > 0)
			cluster->categories = palloc0(sizeof(LshCategories) * space->ncat);
		if (space->nsparse > 0)
			cluster->top_terms = palloc0(sizeof(LshTopTerms) * space->nsparse);
	}
	return model;
}

/* With no rows to go by, the centres stand for them.  Returns their widest scaled deviation. */
static double
describe_centers(LshModel *model)
{
	const LshSpace *space = model->space;
	double widest = 0;

	for (int dim = 0; dim < space->dims; dim++)
	{
		double mean = 0;
		double deviation = 0;

		CHECK_FOR_INTERRUPTS();
		for (int index = 0; index < model->k; index++)
			mean += model->clusters[index].center[dim] / model->k;
		mean = fmax(fmin(mean, DBL_MAX), -DBL_MAX);
		for (int index = 0; index < model->k; index++)
			deviation = hypot(deviation, model->clusters[index].center[dim] - mean);
		model->overall_mean[dim] = mean;
		model->overall_deviation[dim] = fmin(deviation / sqrt(model->k), DBL_MAX);
		widest = fmax(widest, model->overall_deviation[dim] * space->scale[dim]);
	}
	return widest;
}

LshModel *
lsh_model_from_centers(LshSpace *space, const double *centers, int k)
{
	LshModel *model = lsh_model_create(space, k);

	for (int index = 0; index < k; index++)
		memcpy(model->clusters[index].center, centers + (Size) index * space->width,
			   sizeof(double) * space->width);

	double widest = describe_centers(model);

	if (!space->scaled)
	{
		memcpy(space->mean, model->overall_mean, sizeof(double) * space->dims);
		space->gain = 1;
		if (space->metric != LSH_COSINE)
		{
			int exponent = widest > 0 ? ilogb(widest) : 0;

			memcpy(space->origin, model->overall_mean, sizeof(double) * space->dims);
			space->gain = ldexp(1, -Max(Min(exponent, MOST_GAIN_EXPONENT), -MOST_GAIN_EXPONENT));
		}
		space->scaled = true;
	}
	model->anomaly.typical = space->metric == LSH_COSINE ? 1 : 1 / space->gain;
	model->hashing = lsh_hashing_default(1 / space->gain);
	return model;
}

void
lsh_model_renumber(LshModel *model, const int *numbers)
{
	uint64 *keys = palloc(sizeof(uint64) * model->k);
	int *moved_to = palloc(sizeof(int) * model->k);
	LshCluster *before = palloc(sizeof(LshCluster) * model->k);

	memcpy(before, model->clusters, sizeof(LshCluster) * model->k);
	for (int index = 0; index < model->k; index++)
		keys[index] = numbers[index];

	int32 *order = lsh_order(keys, model->k);

	for (int index = 0; index < model->k; index++)
	{
		model->clusters[index] = before[order[index]];
		model->clusters[index].number = numbers[order[index]];
		moved_to[order[index]] = index;
		model->highest_number = Max(model->highest_number, numbers[index]);
	}
	for (int site = 0; site < model->sites.count; site++)
		model->sites.cluster[site] = moved_to[model->sites.cluster[site]];
	lsh_big_free(order);
	pfree(before);
	pfree(moved_to);
	pfree(keys);
}

double
lsh_model_category_share(const LshModel *model, int column, double code)
{
	double rows = 0;
	double matching = 0;

	for (int index = 0; index < model->k; index++)
	{
		const LshCluster *cluster = &model->clusters[index];
		int listed = lsh_categories_find(&cluster->categories[column], code);

		rows += (double) cluster->size;
		if (listed >= 0)
			matching += (double) cluster->size * cluster->categories[column].shares[listed];
	}
	return rows > 0 ? fmin(matching / rows, 1) : 0;
}
