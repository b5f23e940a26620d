/* Kernels for scoring points and summing them; see kernel/score.h. */
#include <math.h>
#include <string.h>

#include "kernel/score.h"
#include "kernel/score_digits.h"
#include "kernel/simd.h"

#if LANES > 4
#include <immintrin.h>
#endif

/* A tile of the screen's product is as large as the registers allow. */
#define TILE_ROWS LSH_SCREEN_TILE
#define TILE_VECTORS (LANES == 16 ? 4 : 2)

/* Exact sums have this many parts on every CPU. */
#define PARTS 8
#define PART_VECTORS (PARTS / DOUBLE_LANES)

#define FLOATS_AT(address) (*(Floats *) (address))
#define DOUBLES_AT(address) (*(Doubles *) (address))

ALWAYS_INLINE Floats
multiply_add(Floats a, Floats b, Floats sum)
{
#if LANES == 16
	return _mm512_fmadd_ps(a, b, sum);
#elif defined(__FMA__) && LANES == 8
	return _mm256_fmadd_ps(a, b, sum);
#else
	return a * b + sum;
#endif
}

ALWAYS_INLINE Floats
lesser(Floats a, Floats b)
{
#if LANES == 16
	return _mm512_min_ps(a, b);
#elif LANES == 8
	return _mm256_min_ps(a, b);
#else
	return select_floats(a < b, a, b);
#endif
}

ALWAYS_INLINE float
least_lane(Floats values)
{
#if LANES == 16
	return _mm512_reduce_min_ps(values);
#else
#if LANES == 8
	values = lesser(values, _mm256_permute2f128_ps(values, values, 1));
#endif
	float low = values[0] < values[1] ? values[0] : values[1];
	float high = values[2] < values[3] ? values[2] : values[3];

	return low < high ? low : high;
#endif
}

/* One bit for each lane that is at most the limit. */
ALWAYS_INLINE unsigned
lanes_within(Floats values, Floats limit)
{
#if LANES == 16
	return _mm512_cmp_ps_mask(values, limit, _CMP_LE_OQ);
#elif LANES == 8
	return (unsigned) _mm256_movemask_ps((Floats) (values <= limit));
#else
	Ints bits = (values <= limit) & (Ints){1, 2, 4, 8};

	return (unsigned) (bits[0] | bits[1] | bits[2] | bits[3]);
#endif
}

ALWAYS_INLINE double
sum_of_parts(const Doubles *vectors)
{
	typedef double Pair VECTOR_OF(double, 2);
	const Pair *pairs = (const Pair *) vectors;
	Pair sum = (pairs[0] + pairs[2]) + (pairs[1] + pairs[3]);

	return sum[0] + sum[1];
}

/* The sum of ((a - b) * scale)^2, where a NULL "b" is zero.  Its terms go to "row" if not NULL. */
ALWAYS_INLINE double
scaled_length2(const double *a, const double *b, const double *scale, int dims, float *row)
{
	Doubles parts[PART_VECTORS] = {0};
	double rest = 0;
	int dim = 0;

	for (; dim + PARTS <= dims; dim += PARTS)
		for (int part = 0; part < PART_VECTORS; part++)
		{
			int at = dim + part * DOUBLE_LANES;
			Doubles term = DOUBLES_AT(a + at);

			if (b)
				term -= DOUBLES_AT(b + at);

			term *= DOUBLES_AT(scale + at);
			parts[part] += term * term;
			if (row)
				*(HalfFloats *) (row + at) = __builtin_convertvector(term, HalfFloats);
		}
	for (int left = 0; left < PARTS - 1 && dim < dims; left++, dim++)
	{
		double term = (b ? a[dim] - b[dim] : a[dim]) * scale[dim];

		rest += term * term;
		if (row)
			row[dim] = (float) term;
	}
	return dims < PARTS ? rest : sum_of_parts(parts) + rest;
}

/* Round a point for the screen.  Returns its share of the error, or NaN if it is out of range. */
ALWAYS_INLINE float
prepare_row(const LshScreen *screen, const double *point, float *row)
{
	if (!screen->origin || !row)
		__builtin_unreachable();

	double length2 = scaled_length2(point, screen->origin, screen->scale, screen->dims, row);

	if (!(length2 <= LSH_SCREEN_RANGE))
		return NAN;
	return 2 * (screen->tolerance * (float) length2 + screen->margin);
}

/* Where the vector of anchors from "first" on has its first dimension. */
ALWAYS_INLINE const float *
panel_of(const LshScreen *screen, int first)
{
	unsigned lane = (unsigned) first % LSH_MAX_LANES;

	return screen->panels + (size_t) (first - lane) * screen->dims + lane;
}

/* The bounds of "rows" rows, from "row" on, for "vectors" vectors of anchors. */
ALWAYS_INLINE void
multiply_tile(const LshScreen *screen, int row, const int rows, int first, const int vectors)
{
	size_t dims = screen->dims;
	const float *values = screen->rows + row * dims;
	float *bounds = screen->bounds + (size_t) row * screen->padded + first;
	const float *panels[TILE_VECTORS];
	Floats sums[TILE_ROWS][TILE_VECTORS];

	for (int v = 0; v < vectors; v++)
	{
		panels[v] = panel_of(screen, first + v * LANES);
		for (int r = 0; r < rows; r++)
			sums[r][v] = FLOATS_AT(screen->bias + first + v * LANES);
	}
	for (size_t dim = 0; dim < dims; dim++)
	{
		Floats anchors[TILE_VECTORS];

		for (int v = 0; v < vectors; v++)
			anchors[v] = FLOATS_AT(panels[v] + dim * LSH_MAX_LANES);
		for (int r = 0; r < rows; r++)
			for (int v = 0; v < vectors; v++)
				sums[r][v] =
					multiply_add(splat_floats(values[r * dims + dim]), anchors[v], sums[r][v]);
	}

	size_t padded = screen->padded;

	for (int r = 0; r < rows; r++)
		for (int v = 0; v < vectors; v++)
			FLOATS_AT(bounds + r * padded + v * LANES) = sums[r][v];
}

/* The bounds of the first row for one vector of anchors, in four chains to hide the latency. */
ALWAYS_INLINE Floats
multiply_vector(const LshScreen *screen, int first)
{
	const float *panel = panel_of(screen, first);
	const float *values = screen->rows;
	Floats sums[4] = {FLOATS_AT(screen->bias + first)};
	int dim = 0;

	for (; dim + 4 <= screen->dims; dim += 4)
		for (int chain = 0; chain < 4; chain++, panel += LSH_MAX_LANES)
			sums[chain] =
				multiply_add(splat_floats(values[dim + chain]), FLOATS_AT(panel), sums[chain]);
	for (int chain = 0; chain < 3 && dim + chain < screen->dims; chain++, panel += LSH_MAX_LANES)
		sums[chain] =
			multiply_add(splat_floats(values[dim + chain]), FLOATS_AT(panel), sums[chain]);
	return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

ALWAYS_INLINE void
add_mismatches(const LshScreen *screen, const double *categories, float *bounds)
{
	int padded = screen->padded;

	for (int column = 0; column < screen->ncat; column++)
	{
		const int32_t *low = screen->codes + (size_t) 2 * column * padded;
		const int32_t *high = low + padded;
		int64_t bits = lsh_double_bits(categories[column]);
		Ints mismatch = (Ints) splat_floats(screen->mismatch[column]);

		for (int first = 0; first < padded; first += LANES)
		{
			Ints differs = (*(Ints *) (low + first) ^ (int32_t) bits) |
						   (*(Ints *) (high + first) ^ (int32_t) (bits >> 32));

			FLOATS_AT(bounds + first) += (Floats) (mismatch & (differs != 0));
		}
	}
}

/* Finish a row's bounds and judge them.  "error" is what prepare_row returned. */
ALWAYS_INLINE int
verdict_of(const LshScreen *screen, const double *point, int row, float error)
{
	int padded = screen->padded;
	float *bounds = screen->bounds + (size_t) row * padded;
	Floats least = splat_floats(INFINITY);
	int verdict = LSH_SCREEN_SEVERAL;
	int remaining = 0;

	if (isnan(error))
		return LSH_SCREEN_BEYOND;
	add_mismatches(screen, point + screen->dims, bounds);
	for (int first = 0; first < padded; first += LANES)
		least = lesser(least, FLOATS_AT(bounds + first) + FLOATS_AT(screen->slack + first));

	float limit = least_lane(least) + error;

	/* Without branches, since where the nearest lies cannot be predicted. */
	for (int first = 0; first < padded; first += LANES)
	{
		unsigned lanes = lanes_within(FLOATS_AT(bounds + first), splat_floats(limit));
		int found = first + __builtin_ctz(lanes | 1U << LANES);

		remaining += (lanes != 0) + ((lanes & (lanes - 1)) != 0);
		verdict ^= (verdict ^ found) & -(lanes != 0);
	}
	screen->limits[row] = limit;
	return remaining == 1 ? verdict : LSH_SCREEN_SEVERAL;
}

int
VARIANT(lsh_screen_one)(const LshScreen *screen, const double *point)
{
	float error = prepare_row(screen, point, screen->rows);

	for (int first = 0; first < screen->padded; first += LANES)
		FLOATS_AT(screen->bounds + first) = multiply_vector(screen, first);
	return verdict_of(screen, point, 0, error);
}

/* Anchors are the outer loop, so that their panels stay in cache while the rows go by. */
ALWAYS_INLINE int
multiply_columns(const LshScreen *screen, int count, int first, const int vectors)
{
	for (; first + vectors * LANES <= screen->padded; first += vectors * LANES)
		for (int row = 0; row < count; row += TILE_ROWS)
			multiply_tile(screen, row, TILE_ROWS, first, vectors);
	return first;
}

void
VARIANT(lsh_screen_many)(const LshScreen *screen, const double *points, int count, int *verdicts)
{
	size_t dims = screen->dims;
	size_t width = dims + screen->ncat;

	for (int row = 0; row < count; row++)
		screen->limits[row] = prepare_row(screen, points + row * width, screen->rows + row * dims);

	int first = multiply_columns(screen, count, 0, TILE_VECTORS);

	if (TILE_VECTORS > 2)
		multiply_columns(screen, count, multiply_columns(screen, count, first, 2), 1);
	for (int row = 0; row < count; row++)
		verdicts[row] = verdict_of(screen, points + row * width, row, screen->limits[row]);
}

double
VARIANT(lsh_exact_distance2)(const double *a, const double *b, const double *scale, int dims)
{
	if (!b)
		__builtin_unreachable();
	return scaled_length2(a, b, scale, dims, NULL);
}

bool
VARIANT(lsh_unit_length)(const double *point, const double *scale, int dims, double *unit)
{
	double length2 = scaled_length2(point, NULL, scale, dims, NULL);

	if (!(length2 >= 1e-280 && length2 <= 1e280))
		return false;

	double shrink = 1 / sqrt(length2);

	for (int dim = 0; dim < dims; dim++)
		unit[dim] = point[dim] * scale[dim] * shrink;
	return true;
}

double
VARIANT(lsh_weighted_offset)(const double *a, const double *b, const double *scale, double weight,
							 int dims, double *restrict out)
{
	int64_t largest = 0;
	double magnitude;

	/* Magnitudes order as their bits do, with NaN above all. */
	for (int dim = 0; dim < dims; dim++)
	{
		out[dim] = (a[dim] * scale[dim] - b[dim] * scale[dim]) * weight;

		int64_t bits = lsh_double_bits(out[dim]) & INT64_MAX;

		largest = bits > largest ? bits : largest;
	}
	memcpy(&magnitude, &largest, sizeof(magnitude));
	return magnitude;
}

void
VARIANT(lsh_add_moments)(const double *a, const double *b, const double *scale, double weight,
						 int dims, double *restrict sums, double *restrict squares)
{
	for (int dim = 0; dim < dims; dim++)
	{
		double offset = a[dim] * scale[dim] - b[dim] * scale[dim];

		sums[dim] += weight * offset;
		squares[dim] += weight * offset * offset;
	}
}

void
VARIANT(lsh_add_digits)(const double *values, int count, int top, int64_t *digits)
{
	int at = 0;

	for (; at + DOUBLE_LANES <= count; at += DOUBLE_LANES)
	{
		Doubles terms = DOUBLES_AT(values + at);

		for (int digit = 0; digit < LSH_DIGITS; digit++)
		{
			Doubles rounder = splat_doubles(lsh_place_rounder(top - digit));
			Doubles rounded = terms + rounder;

			*(Longs *) (digits + (size_t) digit * count + at) += (Longs) rounded - (Longs) rounder;
			terms -= rounded - rounder;
		}
	}
	for (; at < count; at++)
		lsh_add_term(values[at], top, digits + at, count);
}
