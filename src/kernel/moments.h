/*
 * Weighted moments of the listed rows of "values" about an origin, added in double and in the order
 * listed.  A row is "width" floats, of which the first "dims" are read; "weight" is by row.
 */
#ifndef LSH_MOMENTS_H
#define LSH_MOMENTS_H

#include "kernel/isa.h"

/* The most columns that lsh_sum_products takes. */
#define LSH_PRODUCT_DIMS 64

/* Add to the sums and the sums of squares of each column. */
LSH_DECLARE_KERNEL(void, lsh_sum_moments,
				   (const float *values, int width, int dims, const int32_t *rows, int count,
					const double *weight, const float *origin, double *sums, double *squares));

/* Set the lower triangle of the dims by dims sums of products. */
LSH_DECLARE_KERNEL(void, lsh_sum_products,
				   (const float *values, int width, int dims, const int32_t *rows, int count,
					const double *weight, const float *origin, double *products));

#endif
