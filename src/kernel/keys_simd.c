/* The projections behind stored bucket keys.  Each lane is one projection. */
#include "kernel/keys.h"
#include "kernel/simd.h"

#define VECTORS_PER_PANEL (LSH_PANEL_LANES / DOUBLE_LANES)

/* Independent sums that hide the latency of an addition, and still fit in registers. */
#define MOST_VECTORS 8

/* Adding this rounds a number below 2^51 to a whole one, and keeps larger ones apart. */
#define ROUNDER 0x1.8p52

ALWAYS_INLINE Doubles
load_widened(const float *floats)
{
	Doubles wide = {0};

	for (int lane = 0; lane < DOUBLE_LANES; lane++)
		wide[lane] = floats[lane];
	return wide;
}

ALWAYS_INLINE void
project_vectors(const double *point, int dims, const float *panels, size_t stride, int vectors,
				double *sums)
{
	Doubles totals[MOST_VECTORS] = {{0}};

	for (int dim = 0; dim < dims; dim++, panels += LSH_PANEL_LANES)
	{
		Doubles value = splat_doubles(point[dim]);

#pragma GCC unroll 8
		for (int v = 0; v < vectors; v++)
			totals[v] += value * load_widened(panels + v / VECTORS_PER_PANEL * stride +
											  (size_t) v % VECTORS_PER_PANEL * DOUBLE_LANES);
	}
#pragma GCC unroll 8
	for (int v = 0; v < vectors; v++)
		((Doubles *) sums)[v] = totals[v];
}

/* A constant number of vectors lets the compiler keep their sums in registers. */
#define PROJECT_CASE(vectors)                                                                      \
	case vectors:                                                                                  \
		project_vectors(point, dims, panels, stride, vectors, sums);                               \
		break

void
VARIANT(lsh_key_project)(const double *point, int dims, const float *panels, size_t stride,
						 int count, double *sums)
{
	for (int left = (count + DOUBLE_LANES - 1) / DOUBLE_LANES; left > 0; left -= MOST_VECTORS)
	{
		switch (left)
		{
			PROJECT_CASE(1);
			PROJECT_CASE(2);
			PROJECT_CASE(3);
			PROJECT_CASE(4);
			PROJECT_CASE(5);
			PROJECT_CASE(6);
			PROJECT_CASE(7);
			default:
				project_vectors(point, dims, panels, stride, MOST_VECTORS, sums);
		}
		if (left <= MOST_VECTORS)
			break;
		panels += MOST_VECTORS / VECTORS_PER_PANEL * stride;
		sums += (size_t) MOST_VECTORS * DOUBLE_LANES;
	}
}

void
VARIANT(lsh_key_cells)(const double *sums, const double *offsets, double width, int count,
					   uint64_t *cells)
{
	for (int at = 0; at < count; at += DOUBLE_LANES)
	{
		Doubles sum = *(const Doubles *) (sums + at);
		Doubles place = sum / width * LSH_KEY_HEADROOM + *(const Doubles *) (offsets + at);

		/* Where the place overflows, cells are far finer than float8: each sum has its own. */
		*(Longs *) (cells + at) = (Longs) select_doubles(place * 0 == 0, place + ROUNDER, sum);
	}
}
