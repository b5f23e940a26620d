/*
 * Kernels for scoring float8 points against fixed anchors (centres or sites), and for exact sums.
 *
 * A screen works in float4 with a proven bound on its error, and only rules anchors out.  So it may
 * fuse and reorder as it likes; what remains is decided by lsh_exact_distance2.
 */
#ifndef LSH_KERNEL_SCORE_H
#define LSH_KERNEL_SCORE_H

#include "kernel/isa.h"

/* Squared lengths up to this leave float4 products room to spare. */
#define LSH_SCREEN_RANGE 1e30

/* The screen's verdicts, beside the index of the one anchor that it left. */
#define LSH_SCREEN_SEVERAL (-1) /* those whose bound is within the row's limit remain */
#define LSH_SCREEN_BEYOND (-2)	/* the point is too large for it, or not finite */

/* Scratch for a batch has room for a multiple of this many rows. */
#define LSH_SCREEN_TILE 6

/*
 * With x and c as (point - origin) * scale, an anchor's bound is bias - 2 x.c plus its category
 * mismatches.  It is at most the squared distance less |x|^2, and bound + slack is at least that,
 * both give or take tolerance * |x|^2 + margin.
 */
typedef struct LshScreen
{
	int dims;
	int ncat;
	int count;	/* of anchors */
	int padded; /* that, rounded up by LSH_PADDED */
	const double *origin;
	const double *scale;
	float *panels;	 /* [padded / LSH_MAX_LANES][dims][LSH_MAX_LANES] -2 c */
	float *bias;	 /* [padded] */
	float *slack;	 /* [padded] */
	int32_t *codes;	 /* [ncat][2][padded] the low and high halves of each code's bits */
	float *mismatch; /* [ncat] */
	float tolerance;
	float margin;

	/* Scratch, and results for each row of the last call. */
	float *rows;   /* [rows][dims] */
	float *bounds; /* [rows][padded] */
	float *limits; /* [rows] */
} LshScreen;

/* Points are dims + ncat doubles each. */
LSH_DECLARE_KERNEL(int, lsh_screen_one, (const LshScreen *screen, const double *point));
LSH_DECLARE_KERNEL(void, lsh_screen_many,
				   (const LshScreen *screen, const double *points, int rows, int *verdicts));

/* The sum of ((a - b) * scale)^2. */
LSH_DECLARE_KERNEL(double, lsh_exact_distance2,
				   (const double *a, const double *b, const double *scale, int dims));

/* point * scale at length 1.  False if its squared length is not a safe float8. */
LSH_DECLARE_KERNEL(bool, lsh_unit_length,
				   (const double *point, const double *scale, int dims, double *unit));

/* out = (a * scale - b * scale) * weight.  Returns the largest magnitude in it. */
LSH_DECLARE_KERNEL(double, lsh_weighted_offset,
				   (const double *a, const double *b, const double *scale, double weight, int dims,
					double *out));

/* sums += weight * offset and squares += weight * offset^2, for offset = a * scale - b * scale. */
LSH_DECLARE_KERNEL(void, lsh_add_moments,
				   (const double *a, const double *b, const double *scale, double weight, int dims,
					double *sums, double *squares));

/* Split each value into digits, as kernel/score_digits.h describes, and add them to "digits". */
LSH_DECLARE_KERNEL(void, lsh_add_digits,
				   (const double *values, int count, int top, int64_t *digits));

#endif
