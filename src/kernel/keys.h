/* The projections behind stored bucket keys.  Their bits must never change. */
#ifndef LSH_KERNEL_KEYS_H
#define LSH_KERNEL_KEYS_H

#include "kernel/isa.h"

/* Projections whose coefficients are stored together, as [dimension][LSH_PANEL_LANES]. */
#define LSH_PANEL_LANES LSH_MAX_LANES

/* Coefficients are stored divided by this, so that no sum over a finite point can overflow. */
#define LSH_KEY_HEADROOM 0x1p20

/*
 * The first "count" projections of a point, each added up in float8 in the order of the dimensions.
 * Panels are "stride" floats apart, and "sums" has room for whole panels.
 */
LSH_DECLARE_KERNEL(void, lsh_key_project,
				   (const double *point, int dims, const float *panels, size_t stride, int count,
					double *sums));

/* For each finite sum, a word that identifies its cell in a grid of this width and offset. */
LSH_DECLARE_KERNEL(void, lsh_key_cells,
				   (const double *sums, const double *offsets, double width, int count,
					uint64_t *cells));

#endif
