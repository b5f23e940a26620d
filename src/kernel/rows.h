/* Kernels that check, convert and scale rows of numbers. */
#ifndef LSH_ROWS_H
#define LSH_ROWS_H

#include "kernel/isa.h"

/* Scaled values stop here: doubles so that they stay finite, floats so that their squares do. */
#define LSH_DOUBLE_LIMIT 1e308
#define LSH_FLOAT_LIMIT 1e15

LSH_DECLARE_KERNEL(bool, lsh_all_finite, (const double *values, size_t count));

/* "floats" needs no alignment. */
LSH_DECLARE_KERNEL(void, lsh_widen, (const void *floats, int count, double *doubles));

/* The same for finite half-precision numbers. */
LSH_DECLARE_KERNEL(void, lsh_widen_halves, (const void *halves, int count, double *doubles));

/* Returns whether no value changed. */
LSH_DECLARE_KERNEL(bool, lsh_narrow, (const double *doubles, int count, float *floats));

/* (raw - origin) * scale, within LSH_DOUBLE_LIMIT.  "scaled" may be "raw". */
LSH_DECLARE_KERNEL(void, lsh_scale_numbers,
				   (const double *raw, const double *origin, const double *scale, int count,
					double *scaled));

/* Zeros stay zeros. */
LSH_DECLARE_KERNEL(void, lsh_to_unit_length, (double *values, int count));

/* scaled * gain, within LSH_FLOAT_LIMIT. */
LSH_DECLARE_KERNEL(void, lsh_round_to_floats,
				   (const double *scaled, double gain, int count, float *floats));

#endif
