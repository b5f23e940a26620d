/*
 * Searching a model's sites.  They were found in float4 and are searched in float4; their reach
 * allows for that.
 */
#include "postgres.h"

#include <float.h>
#include <limits.h>
#include <math.h>

#include "miscadmin.h"

#include "base/memory.h"
#include "cluster/neighbors.h"
#include "cluster/score_sites.h"
#include "kernel/rows.h"

/* Keeps the square of a reach, and its inverse, within float4. */
#define LEAST_REACH 1e-15
#define GREATEST_REACH 1e18

#define SPACING_SITES 4

struct LshSiteIndex
{
	const LshRuler *ruler;
	int count;
	double *points;		   /* [count * width] placed */
	double *reach;		   /* [count] */
	double widest;		   /* of those */
	double **codes;		   /* [ncat][levels] the sites' categories, ascending */
	int *levels;		   /* [ncat] */
	LshNeighbors *nearest; /* only for a shape */
	LshNeighbors *deepest; /* by distance over reach */
	float *query;		   /* [width] scratch */
};

static void
list_codes(LshSiteIndex *index, int column)
{
	const LshSpace *space = index->ruler->space;
	double *codes = palloc(sizeof(double) * index->count);

	CHECK_FOR_INTERRUPTS();
	for (Size site = 0; site < (Size) index->count; site++)
		codes[site] = index->points[site * space->width + space->dims + column];
	index->levels[column] = lsh_codes_distinct(codes, index->count);
	index->codes[column] = repalloc(codes, sizeof(double) * index->levels[column]);
}

/*
 * A placed point as the index takes it.  Numbers beyond its range are cut to it.
 * Returns false if a number is not finite.
 */
static bool
to_working(const LshSiteIndex *index, const double *point, float *working)
{
	const LshRuler *ruler = index->ruler;
	int dims = ruler->space->dims;

	for (int dim = 0; dim < dims; dim++)
	{
		double value = (point[dim] - ruler->origin[dim]) * ruler->scale[dim];

		if (unlikely(!(fabs(value) <= LSH_FLOAT_LIMIT)))
		{
			if (!isfinite(point[dim]))
				return false;
			value = isnan(value) ? 0 : copysign(LSH_FLOAT_LIMIT, value);
		}
		working[dim] = (float) value;
	}
	for (int column = 0; column < ruler->space->ncat; column++)
		working[dims + column] = (float) lsh_codes_find(index->codes[column], index->levels[column],
														point[dims + column]);
	return true;
}

static void
build_trees(LshSiteIndex *index, bool shape)
{
	const LshSpace *space = index->ruler->space;
	Size width = space->width;
	float *mismatch = palloc(sizeof(float) * space->ncat);
	float *reach = lsh_big_array(float, index->count);
	LshPoints points = {.count = index->count,
						.dims = space->dims,
						.ncat = space->ncat,
						.width = space->width,
						.mismatch = mismatch,
						.values = lsh_big_array(float, index->count *width)};

	for (int column = 0; column < space->ncat; column++)
	{
		double scale = Min(index->ruler->scale[space->dims + column], LSH_FLOAT_LIMIT);

		mismatch[column] = (float) (scale * scale);
	}
	for (int site = 0; site < index->count; site++)
	{
		CHECK_FOR_INTERRUPTS();
		to_working(index, index->points + site * width, lsh_point(&points, site));
		reach[site] = (float) fmax(fmin(index->reach[site], GREATEST_REACH), LEAST_REACH);
	}
	if (shape)
		index->nearest = lsh_neighbors_build(&points, NULL);
	index->deepest = lsh_neighbors_build(&points, reach);
	lsh_big_free(points.values);
	lsh_big_free(reach);
}

LshSiteIndex *
lsh_site_index_create(const LshModel *model, const LshRuler *ruler)
{
	const LshModelSites *sites = &model->sites;
	const LshSpace *space = model->space;
	LshSiteIndex *index = palloc0(sizeof(LshSiteIndex));
	Size buffer = space->metric == LSH_COSINE ? (Size) sites->count * space->width : 0;

	index->ruler = ruler;
	index->count = sites->count;
	index->points = lsh_ruler_place(ruler, sites->points, sites->count,
									palloc_extended(sizeof(double) * buffer, MCXT_ALLOC_HUGE));
	index->reach = palloc(sizeof(double) * sites->count);
	for (int site = 0; site < sites->count; site++)
	{
		index->reach[site] = lsh_ruler_working(ruler, sites->reach[site]);
		index->widest = Max(index->widest, index->reach[site]);
	}
	index->codes = palloc(sizeof(double *) * space->ncat);
	index->levels = palloc(sizeof(int) * space->ncat);
	for (int column = 0; column < space->ncat; column++)
		list_codes(index, column);
	index->query = palloc(sizeof(float) * space->width);
	build_trees(index, model->kind == LSH_CENTER_SHAPE);
	return index;
}

static double
distance_to(const LshSiteIndex *index, const double *point, int site)
{
	return lsh_ruler_distance(index->ruler, point,
							  index->points + (Size) site * index->ruler->space->width);
}

int
lsh_site_nearest(LshSiteIndex *index, const double *point)
{
	if (!to_working(index, point, index->query))
		return -1;
	return lsh_neighbors_nearest(index->nearest, index->query).row;
}

bool
lsh_sites_cover(LshSiteIndex *index, const double *point, int nearest)
{
	LshNeighbor deepest;

	if (nearest >= 0)
	{
		double distance = distance_to(index, point, nearest);

		if (distance <= index->reach[nearest] || distance > index->widest)
			return distance <= index->reach[nearest];
	}
	to_working(index, point, index->query);

	/* The limit leaves room for rounding; float8 has the last word. */
	if (lsh_neighbors_search(index->deepest, index->query, 2, 1, INT_MAX, &deepest) == 0)
		return index->widest > GREATEST_REACH;
	return distance_to(index, point, deepest.row) <= index->reach[deepest.row];
}

double
lsh_site_spacing(LshSiteIndex *index, const double *point)
{
	LshNeighbor found[SPACING_SITES + 1];
	double sum = 0;

	to_working(index, point, index->query);

	int count = lsh_neighbors_search(index->nearest, index->query, FLT_MAX, lengthof(found),
									 INT_MAX, found);

	if (count == 0 || found[0].distance2 > LSH_FLOAT_LIMIT)
		return distance_to(index, point, count > 0 ? found[0].row : 0);

	int first = count > 1 && found[0].distance2 <= FLT_EPSILON * found[1].distance2;

	count = Min(count - first, SPACING_SITES);
	for (int at = first; at < first + count; at++)
		sum += found[at].distance2;
	return sqrt(sum / count);
}
