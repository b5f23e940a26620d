/*
 * Exact squared distances from rows to centres, and the sums that k-means takes over rows.
 *
 * Distances are sums of squared differences, so nothing cancels however far the points lie from
 * the origin.  A tile holds LSH_TILE rows column by column, which gives every row a lane.
 */
#ifndef LSH_NEAREST_H
#define LSH_NEAREST_H

#include "kernel/isa.h"

#define LSH_TILE LSH_MAX_LANES

/* A row or centre is "dims" numbers and then width - dims categories. */
typedef struct LshRowShape
{
	int dims;
	int width;
	const float *mismatch; /* what each unequal category adds to the squared distance */
} LshRowShape;

/*
 * Lay out "count" rows of "values" as tiles: those listed, or with no list the first ones.  The
 * last tile is filled up with copies of the last row.
 */
LSH_DECLARE_KERNEL(void, lsh_make_tiles,
				   (const float *values, int width, const int32_t *rows, int count, float *tiles));

/*
 * For each tiled row, the nearest of the "k" centres listed (with no list, of the first k), the
 * first of equals, and the two least squared distances.  Whole tiles of results are written.
 */
LSH_DECLARE_KERNEL(void, lsh_tiles_nearest,
				   (const LshRowShape *shape, const float *tiles, int count, const float *centers,
					const int32_t *listed, int k, int32_t *label, float *first, float *second));

/* The squared distances to "k" centres: centre j's start at out + j * stride, in whole tiles. */
LSH_DECLARE_KERNEL(void, lsh_tiles_distances,
				   (const LshRowShape *shape, const float *tiles, int count, const float *centers,
					int k, float *out, int stride));

/* The squared distance between two untiled rows. */
LSH_DECLARE_KERNEL(float, lsh_row_distance,
				   (const LshRowShape *shape, const float *a, const float *b));

/* The sum of weight * max(0, current - offered): what a new centre would save. */
LSH_DECLARE_KERNEL(double, lsh_saving,
				   (const double *weight, const float *current, const float *offered, int count));

/* The sum of weight * value. */
LSH_DECLARE_KERNEL(double, lsh_weighted_sum, (const double *weight, const float *value, int count));

/* Enter one more centre, at these squared distances, in the rows' nearest two.  Whole tiles. */
LSH_DECLARE_KERNEL(void, lsh_offer_center,
				   (const float *offered, int32_t center, int count, int32_t *label, float *first,
					float *second));

/* sum += weight * row.  Returns the largest magnitude in the row. */
LSH_DECLARE_KERNEL(float, lsh_add_row, (const float *row, int dims, double weight, double *sum));

#endif
