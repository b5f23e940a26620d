/* Scoring points against a model. */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "miscadmin.h"

#include "cluster/score.h"

struct LshScorer
{
	const LshModel *model;
	LshRuler *ruler;
	double *centers;	 /* [k * width] placed */
	double *reach;		 /* [k] in working units */
	double *site_points; /* placed */
	double *site_reach;	 /* in working units */
	LshFinder *nearest;	 /* among the centres, or the sites of a shape */
	LshFinder *cover;	 /* among the sites of other models, if there are any */
	double *buffer;		 /* for placed points */
	int buffer_rows;
};

static double *
doubles(Size count)
{
	return palloc_extended(sizeof(double) * count, MCXT_ALLOC_HUGE);
}

double *
lsh_placed_centers(const LshModel *model, const LshRuler *ruler)
{
	Size width = model->space->width;
	double *centers = doubles(model->k * width);

	for (int cluster = 0; cluster < model->k; cluster++)
	{
		double *center = centers + cluster * width;

		CHECK_FOR_INTERRUPTS();
		memmove(center, lsh_ruler_place(ruler, model->clusters[cluster].center, 1, center),
				sizeof(double) * width);
	}
	return centers;
}

static void
prepare_sites(LshScorer *scorer)
{
	const LshModelSites *sites = &scorer->model->sites;
	const LshSpace *space = scorer->model->space;
	double *buffer =
		space->metric == LSH_COSINE ? doubles((Size) sites->count * space->width) : NULL;

	scorer->site_points = lsh_ruler_place(scorer->ruler, sites->points, sites->count, buffer);
	scorer->site_reach = doubles(sites->count);
	for (int site = 0; site < sites->count; site++)
		scorer->site_reach[site] = lsh_ruler_working(scorer->ruler, sites->reach[site]);
	if (scorer->model->kind == LSH_CENTER_SHAPE)
		scorer->nearest = lsh_finder_create(scorer->ruler, scorer->site_points, sites->count, NULL);
	else
		scorer->cover =
			lsh_finder_create(scorer->ruler, scorer->site_points, sites->count, scorer->site_reach);
}

LshScorer *
lsh_scorer_create(const LshModel *model)
{
	LshScorer *scorer = palloc0(sizeof(LshScorer));
	Size width = model->space->width;

	scorer->model = model;
	scorer->ruler = lsh_ruler_create(model->space);
	scorer->buffer = doubles(width);
	scorer->buffer_rows = 1;
	scorer->centers = lsh_placed_centers(model, scorer->ruler);
	scorer->reach = doubles(model->k);
	for (int cluster = 0; cluster < model->k; cluster++)
		scorer->reach[cluster] = lsh_ruler_working(scorer->ruler, model->clusters[cluster].reach);
	if (model->kind != LSH_CENTER_SHAPE)
		scorer->nearest = lsh_finder_create(scorer->ruler, scorer->centers, model->k, NULL);
	if (model->sites.count > 0)
		prepare_sites(scorer);
	return scorer;
}

static void
reserve_rows(LshScorer *scorer, int rows)
{
	const LshSpace *space = scorer->model->space;

	if (space->metric == LSH_COSINE && rows > scorer->buffer_rows)
	{
		scorer->buffer = repalloc(scorer->buffer, sizeof(double) * rows * space->width);
		scorer->buffer_rows = rows;
	}
}

void
lsh_scorer_detach(LshScorer *scorer, int rows)
{
	reserve_rows(scorer, Min(rows, LSH_BATCH_ROWS));
	if (scorer->nearest)
		lsh_finder_detach(scorer->nearest);
	if (scorer->cover)
		lsh_finder_detach(scorer->cover);
}

/* Points are checked only once the finder has refused them, which keeps the usual case short. */
static pg_noinline int
find_after_cleaning(LshScorer *scorer, double *point)
{
	const LshSpace *space = scorer->model->space;

	if (space->metric == LSH_COSINE || lsh_space_clean(space, point, false) >= 0)
		return -1;
	return lsh_finder_one(scorer->nearest, point);
}

/* Find the nearest anchor of at most LSH_BATCH_ROWS raw points.  Returns them placed. */
static const double *
find_anchors(LshScorer *scorer, double *points, int count, int *anchors)
{
	const LshSpace *space = scorer->model->space;

	reserve_rows(scorer, count);

	double *placed = lsh_ruler_place(scorer->ruler, points, count, scorer->buffer);

	lsh_finder_many(scorer->nearest, placed, count, anchors);
	for (int row = 0; row < count; row++)
		if (unlikely(anchors[row] < 0))
			anchors[row] = find_after_cleaning(scorer, points + (Size) row * space->width);
	return placed;
}

static int
cluster_of(const LshModel *model, int anchor)
{
	return model->kind == LSH_CENTER_SHAPE && anchor >= 0 ? model->sites.cluster[anchor] : anchor;
}

/* A distance as a multiple of a reach: finite, and above 1 only beyond it. */
static double
stretch_of(double distance, double reach)
{
	double stretch = distance / Max(reach, DBL_MIN);

	return Min(stretch, DBL_MAX);
}

static double
site_stretch(const LshScorer *scorer, const double *point, int site)
{
	const double *place = scorer->site_points + (Size) site * scorer->model->space->width;

	return stretch_of(lsh_ruler_distance(scorer->ruler, point, place), scorer->site_reach[site]);
}

static LshAssignment
assess(LshScorer *scorer, const double *point, int anchor)
{
	const LshModel *model = scorer->model;
	int cluster = cluster_of(model, anchor);

	if (cluster < 0)
		return LSH_UNUSABLE;

	const double *center = scorer->centers + (Size) cluster * model->space->width;
	double distance = lsh_ruler_distance(scorer->ruler, point, center);
	double stretch = model->kind == LSH_CENTER_SHAPE ? site_stretch(scorer, point, anchor)
													 : stretch_of(distance, scorer->reach[cluster]);

	if (stretch > 1 && scorer->cover)
		stretch = fmin(stretch, site_stretch(scorer, point, lsh_finder_one(scorer->cover, point)));
	return (LshAssignment){
		.cluster = cluster, .distance = lsh_ruler_shown(scorer->ruler, distance), .score = stretch};
}

void
lsh_score(LshScorer *scorer, double *points, int count, LshAssignment *results)
{
	Size width = scorer->model->space->width;
	int anchors[LSH_BATCH_ROWS];

	for (int first = 0; first < count; first += LSH_BATCH_ROWS)
	{
		int rows = Min(LSH_BATCH_ROWS, count - first);
		const double *placed = find_anchors(scorer, points + first * width, rows, anchors);

		for (int row = 0; row < rows; row++)
			results[first + row] = assess(scorer, placed + row * width, anchors[row]);
	}
}

int
lsh_score_cluster(LshScorer *scorer, double *point)
{
	int anchor =
		lsh_finder_one(scorer->nearest, lsh_ruler_place(scorer->ruler, point, 1, scorer->buffer));

	return cluster_of(scorer->model,
					  likely(anchor >= 0) ? anchor : find_after_cleaning(scorer, point));
}

void
lsh_score_clusters(LshScorer *scorer, double *points, int count, int *clusters)
{
	Size width = scorer->model->space->width;

	for (int first = 0; first < count; first += LSH_BATCH_ROWS)
		find_anchors(scorer, points + first * width, Min(LSH_BATCH_ROWS, count - first),
					 clusters + first);
	for (int row = 0; row < count; row++)
		clusters[row] = cluster_of(scorer->model, clusters[row]);
}
