/* The stored form of a model.  docs/formats.md describes it. */
#include "postgres.h"

#include <float.h>

#include "miscadmin.h"
#include "utils/memutils.h"

#include "base/bounds.h"
#include "cluster/model.h"
#include "cluster/top_terms.h"

#define MODEL_VERSION 1

/* Far above any that a fit gives, and small enough for sums to stay finite. */
#define MOST_SURPRISE 1e6

static const char *const center_kind_names[] = {"mean", "exemplar", "shape", NULL};

/* Under the cosine metric a centre or site of length zero would be at no distance from anything. */
static void
require_usable(LshCodec *codec, const LshSpace *space, double *point)
{
	if (lsh_codec_reading(codec) && space->metric == LSH_COSINE)
		lsh_codec_require(codec, lsh_space_clean(space, point, false) < 0,
						  "A centre or site has no direction.");
}

/* Begin a list whose length is known. */
static void
begin_list_of(LshCodec *codec, const char *name, int length)
{
	int count = length;

	lsh_codec_begin_list(codec, name, &count, length);
	lsh_codec_require(codec, count == length, "A list of categories is too short.");
}

static void
walk_codes(LshCodec *codec, const char *name, LshNames *names, double *codes, int count)
{
	begin_list_of(codec, name, count);
	for (int at = 0; at < count; at++)
		lsh_names_walk_code(codec, NULL, names, &codes[at]);
	lsh_codec_end(codec);
}

static void
walk_category(LshCodec *codec, LshModel *model, LshCluster *cluster, int column)
{
	LshCategories *list = &cluster->categories[column];

	lsh_codec_begin_object(codec, NULL);
	lsh_names_walk_code(codec, "center", model->names,
						&cluster->center[model->space->dims + column]);
	lsh_codec_double(codec, "share", &cluster->category_share[column], 0, 1);
	lsh_codec_double(codec, "overall", &cluster->category_overall[column], 0, 1);
	lsh_codec_begin_list(codec, "commonest", &list->count, LSH_LISTED_CATEGORIES);
	if (lsh_codec_reading(codec))
		list->codes = palloc(sizeof(double) * list->count);
	for (int listed = 0; listed < list->count; listed++)
		lsh_names_walk_code(codec, NULL, model->names, &list->codes[listed]);
	lsh_codec_end(codec);
	lsh_codec_doubles(codec, "shares", &list->shares, list->count, 0, 1);
	lsh_codec_end(codec);
}

static void
walk_cluster(LshCodec *codec, LshModel *model, LshCluster *cluster)
{
	const LshSpace *space = model->space;

	lsh_codec_begin_object(codec, NULL);
	lsh_codec_int(codec, "cluster", &cluster->number, 1, PG_INT32_MAX);
	lsh_codec_count(codec, "size", &cluster->size);
	lsh_codec_double(codec, "radius", &cluster->radius, 0, DBL_MAX);
	lsh_codec_double(codec, "reach", &cluster->reach, 0, DBL_MAX);
	lsh_codec_double(codec, "outlier_factor", &cluster->outlier_factor, 0, DBL_MAX);
	lsh_codec_doubles(codec, "center", &cluster->center, space->dims, -DBL_MAX, DBL_MAX);
	if (space->ncat > 0)
	{
		if (lsh_codec_reading(codec))
		{
			double *center = palloc(sizeof(double) * (space->width + 2 * space->ncat));

			cluster->center = memcpy(center, cluster->center, sizeof(double) * space->dims);
			cluster->category_share = center + space->width;
			cluster->category_overall = cluster->category_share + space->ncat;
			cluster->categories = palloc0(sizeof(LshCategories) * space->ncat);
		}
		begin_list_of(codec, "categories", space->ncat);
		for (int column = 0; column < space->ncat; column++)
			walk_category(codec, model, cluster, column);
		lsh_codec_end(codec);
	}
	if (space->nsparse > 0)
		lsh_top_terms_walk(codec, &cluster->top_terms, space->nsparse);
	require_usable(codec, space, cluster->center);
	lsh_codec_end(codec);
}

static void
walk_clusters(LshCodec *codec, LshModel *model)
{
	lsh_codec_begin_list(codec, "clusters", &model->k, LSH_MAX_K);
	lsh_codec_require(codec, model->k > 0, "It has no clusters.");
	if (lsh_codec_reading(codec))
	{
		lsh_codec_expect(codec, model->k);
		model->clusters = palloc0(sizeof(LshCluster) * model->k);
	}
	for (int index = 0; index < model->k; index++)
	{
		LshCluster *cluster = &model->clusters[index];

		CHECK_FOR_INTERRUPTS();
		walk_cluster(codec, model, cluster);
		lsh_codec_require(codec, index == 0 || cluster[-1].number < cluster->number,
						  "Cluster numbers do not ascend.");
	}
	lsh_codec_end(codec);
	lsh_codec_int(codec, "highest_number", &model->highest_number,
				  model->clusters[model->k - 1].number, PG_INT32_MAX);
}

/* The numbers of all sites in one array, then their categories site by site. */
static void
walk_mixed_sites(LshCodec *codec, LshModel *model)
{
	const LshSpace *space = model->space;
	LshModelSites *sites = &model->sites;
	bool reading = lsh_codec_reading(codec);
	Size dims = space->dims;
	Size count = sites->count;
	double *numbers =
		reading ? NULL : palloc_extended(sizeof(double) * count * dims, MCXT_ALLOC_HUGE);

	for (Size site = 0; site < count && !reading; site++)
		memcpy(numbers + site * dims, sites->points + site * space->width, sizeof(double) * dims);
	lsh_codec_doubles(codec, "points", &numbers, count * dims, -DBL_MAX, DBL_MAX);
	begin_list_of(codec, "categories", sites->count);
	if (reading)
	{
		lsh_codec_expect(codec, (double) count * space->ncat);
		lsh_codec_require(codec, AllocSizeIsValid(sizeof(double) * count * space->width),
						  "It has too many sites.");
		sites->points = palloc(sizeof(double) * count * space->width);
	}
	for (Size site = 0; site < count; site++)
	{
		double *point = sites->points + site * space->width;

		CHECK_FOR_INTERRUPTS();
		if (reading)
			memcpy(point, numbers + site * dims, sizeof(double) * dims);
		walk_codes(codec, NULL, model->names, point + dims, space->ncat);
	}
	lsh_codec_end(codec);
}

static void
walk_sites(LshCodec *codec, LshModel *model)
{
	const LshSpace *space = model->space;
	LshModelSites *sites = &model->sites;

	lsh_codec_begin_object(codec, "sites");
	lsh_codec_int(codec, "count", &sites->count, model->kind == LSH_CENTER_SHAPE ? 1 : 0,
				  LSH_MAX_SAMPLE_SIZE);
	if (sites->count > 0)
	{
		lsh_codec_ints(codec, "cluster_index", &sites->cluster, sites->count, 0, model->k - 1);
		lsh_codec_doubles(codec, "reach", &sites->reach, sites->count, 0, DBL_MAX);
		if (space->ncat > 0)
			walk_mixed_sites(codec, model);
		else
			lsh_codec_doubles(codec, "points", &sites->points, (Size) sites->count * space->dims,
							  -DBL_MAX, DBL_MAX);
	}
	for (int site = 0; site < sites->count; site++)
		require_usable(codec, space, sites->points + (Size) site * space->width);
	lsh_codec_end(codec);
}

static void
walk_run(LshCodec *codec, LshModel *model)
{
	model->algorithm = lsh_codec_enum(codec, "algorithm", model->algorithm, lsh_algorithm_names);
	model->sampler = lsh_codec_enum(codec, "sampler", model->sampler, lsh_sampler_names);
	model->kind = lsh_codec_enum(codec, "center_kind", model->kind, center_kind_names);
	lsh_codec_count(codec, "rows", &model->rows);
	lsh_codec_count(codec, "skipped", &model->skipped);
	lsh_codec_count(codec, "noise_rows", &model->noise_rows);
	lsh_codec_int(codec, "sample_size", &model->sample_size, 0, PG_INT32_MAX);
	lsh_codec_int(codec, "iterations", &model->iterations, 0, PG_INT32_MAX);
	lsh_codec_bool(codec, "converged", &model->converged);
	lsh_codec_double(codec, "cost", &model->cost, 0, DBL_MAX);
}

void
lsh_model_walk(LshCodec *codec, LshModel **stored)
{
	int version = MODEL_VERSION;

	lsh_codec_int(codec, "version", &version, 0, PG_INT32_MAX);
	lsh_codec_require(codec, version == MODEL_VERSION,
					  "Its version is not one that this release of lshsample reads.");
	if (lsh_codec_reading(codec))
	{
		*stored = palloc0(sizeof(LshModel));
		(*stored)->names = lsh_names_create();
	}

	LshModel *model = *stored;

	walk_run(codec, model);
	lsh_space_walk(codec, &model->space);
	lsh_codec_require(codec, model->space->scaled, "It has no scaling.");
	lsh_codec_begin_object(codec, "hashing");
	lsh_hashing_walk(codec, &model->hashing);
	lsh_codec_end(codec);
	lsh_codec_doubles(codec, "overall_mean", &model->overall_mean, model->space->dims, -DBL_MAX,
					  DBL_MAX);
	lsh_codec_doubles(codec, "overall_deviation", &model->overall_deviation, model->space->dims, 0,
					  DBL_MAX);
	lsh_codec_begin_object(codec, "anomaly");
	lsh_codec_double(codec, "typical", &model->anomaly.typical, 0, DBL_MAX);
	lsh_codec_double(codec, "surprise", &model->anomaly.surprise, 0, MOST_SURPRISE);
	lsh_codec_double(codec, "threshold", &model->anomaly.threshold, 0, DBL_MAX);
	lsh_codec_end(codec);
	walk_clusters(codec, model);
	walk_sites(codec, model);
}
