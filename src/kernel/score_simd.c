/* Kernels for scoring points and summing them; see kernel/score.h. */
#include <math.h>
#include <string.h>

#include "kernel/least.h"
#include "kernel/score.h"
#include "kernel/score_digits.h"

/* A tile of the screen's product is as large as the registers allow. */
#define TILE_ROWS LSH_SCREEN_TILE
#define TILE_VECTORS (LANES == 16 ? 4 : 2)

/* A single row meets this many vectors of anchors at once. */
#define ROW_VECTORS 2
#define ROW_CHAINS 4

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

/* Adds halves to halves, which is the same order at every vector width. */
ALWAYS_INLINE double
sum_of_parts(const Doubles *parts)
{
#if LANES == 16
	Doubles all = parts[0];

	return ((all[0] + all[4]) + (all[2] + all[6])) + ((all[1] + all[5]) + (all[3] + all[7]));
#elif LANES == 8
	Doubles half = parts[0] + parts[1];

	return (half[0] + half[2]) + (half[1] + half[3]);
#else
	Doubles quarter = (parts[0] + parts[2]) + (parts[1] + parts[3]);

	return quarter[0] + quarter[1];
#endif
}

/* The sum of ((a - b) * scale)^2, where a NULL "b" is zero.  Its terms go to "row" if not NULL. */
ALWAYS_INLINE double
scaled_length2(const double *a, const double *b, const double *scale, size_t dims, float *row)
{
	Doubles parts[PART_VECTORS];
	double rest = 0;
	size_t dim = 0;

	for (int part = 0; part < PART_VECTORS; part++)
		parts[part] = (Doubles){0};

	for (; dim + PARTS <= dims; dim += PARTS)
		for (size_t part = 0; part < PART_VECTORS; part++)
		{
			size_t at = dim + part * DOUBLE_LANES;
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

/* The bounds of the first row for "vectors" vectors of anchors, in chains that hide the latency. */
ALWAYS_INLINE void
multiply_row(const LshScreen *screen, int first, const int vectors)
{
	const float *values = screen->rows;
	const float *panels[ROW_VECTORS];
	Floats sums[ROW_VECTORS][ROW_CHAINS];
	size_t dims = screen->dims;
	size_t dim = 0;

	for (int v = 0; v < vectors; v++)
	{
		panels[v] = panel_of(screen, first + v * LANES);
		sums[v][0] = FLOATS_AT(screen->bias + first + v * LANES);
		sums[v][1] = sums[v][2] = sums[v][3] = (Floats){0};
	}
	for (; dim + ROW_CHAINS <= dims; dim += ROW_CHAINS)
		for (int chain = 0; chain < ROW_CHAINS; chain++)
			for (int v = 0; v < vectors; v++)
				sums[v][chain] = multiply_add(splat_floats(values[dim + chain]),
											  FLOATS_AT(panels[v] + (dim + chain) * LSH_MAX_LANES),
											  sums[v][chain]);
	for (; dim < dims; dim++)
		for (int v = 0; v < vectors; v++)
			sums[v][0] = multiply_add(splat_floats(values[dim]),
									  FLOATS_AT(panels[v] + dim * LSH_MAX_LANES), sums[v][0]);
	for (int v = 0; v < vectors; v++)
		FLOATS_AT(screen->bounds + first + v * LANES) =
			(sums[v][0] + sums[v][1]) + (sums[v][2] + sums[v][3]);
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

		for (int first = 0; first < screen->count; first += LANES)
		{
			Ints differs = (*(Ints *) (low + first) ^ (int32_t) bits) |
						   (*(Ints *) (high + first) ^ (int32_t) (bits >> 32));

			FLOATS_AT(bounds + first) += (Floats) (mismatch & (differs != 0));
		}
	}
}

/* One bit for each of the 64 anchors from "first" on that the limit does not rule out. */
ALWAYS_INLINE uint64_t
anchors_within(const float *bounds, int first, int count, float limit)
{
	uint64_t bits = 0;

	for (int at = 0; at < 64 && first + at < count; at += LANES)
		bits |= (uint64_t) lanes_within(FLOATS_AT(bounds + first + at), splat_floats(limit)) << at;
	return bits;
}

/* Finish a row's bounds and judge them.  "error" is what prepare_row returned. */
ALWAYS_INLINE int
verdict_of(const LshScreen *screen, const double *point, int row, float error, const int count)
{
	float *bounds = screen->bounds + (size_t) row * screen->padded;
	const float *slack = screen->slack;
	int verdict = LSH_SCREEN_SEVERAL;

	if (isnan(error))
		return LSH_SCREEN_BEYOND;
	if (screen->ncat > 0)
		add_mismatches(screen, point + screen->dims, bounds);

	Floats least = FLOATS_AT(bounds) + FLOATS_AT(slack);

	for (int first = LANES; first < count; first += LANES)
		least = lesser(least, FLOATS_AT(bounds + first) + FLOATS_AT(slack + first));

	float limit = least_lane(least) + error;

	screen->limits[row] = limit;
	for (int first = 0; first < count; first += 64)
	{
		uint64_t bits = anchors_within(bounds, first, count, limit);

		if (bits == 0)
			continue;
		if (verdict >= 0 || (bits & (bits - 1)) != 0)
			return LSH_SCREEN_SEVERAL;
		verdict = first + __builtin_ctzll(bits);
	}
	return verdict;
}

ALWAYS_INLINE int
screen_one(const LshScreen *screen, const double *point, const int count)
{
	float error = prepare_row(screen, point, screen->rows);
	int first = 0;

	for (; first + LANES < count; first += ROW_VECTORS * LANES)
		multiply_row(screen, first, ROW_VECTORS);
	if (first < count)
		multiply_row(screen, first, 1);
	return verdict_of(screen, point, 0, error, count);
}

/* Most models have few clusters, and get code without loops over them. */
int
VARIANT(lsh_screen_one)(const LshScreen *screen, const double *point)
{
	if (screen->count <= LANES)
		return screen_one(screen, point, LANES);
	if (screen->count <= 2 * LANES)
		return screen_one(screen, point, 2 * LANES);
	return screen_one(screen, point, screen->count);
}

/* Anchors are the outer loop, so that their panels stay in cache while the rows go by. */
ALWAYS_INLINE int
multiply_columns(const LshScreen *screen, int count, int first, const int vectors)
{
	for (; first + (vectors - 1) * LANES < screen->count; first += vectors * LANES)
		for (int row = 0; row < count; row += TILE_ROWS)
			multiply_tile(screen, row, TILE_ROWS, first, vectors);
	return first;
}

ALWAYS_INLINE void
judge_rows(const LshScreen *screen, const double *points, int rows, int *verdicts, const int count)
{
	size_t width = screen->dims + screen->ncat;

	for (int row = 0; row < rows; row++)
		verdicts[row] = verdict_of(screen, points + row * width, row, screen->limits[row], count);
}

void
VARIANT(lsh_screen_many)(const LshScreen *screen, const double *points, int rows, int *verdicts)
{
	const LshScreen own = *screen; /* a copy, which no store through a vector can alias */
	size_t dims = own.dims;

	for (int row = 0; row < rows; row++)
		own.limits[row] =
			prepare_row(&own, points + row * (dims + own.ncat), own.rows + row * dims);

	int first = multiply_columns(&own, rows, 0, TILE_VECTORS);

	if (TILE_VECTORS > 2)
		first = multiply_columns(&own, rows, first, 2);
	multiply_columns(&own, rows, first, 1);
	if (own.count <= LANES)
		judge_rows(&own, points, rows, verdicts, LANES);
	else if (own.count <= 2 * LANES)
		judge_rows(&own, points, rows, verdicts, 2 * LANES);
	else
		judge_rows(&own, points, rows, verdicts, own.count);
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
