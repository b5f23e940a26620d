/* Exact squared distances from rows to centres, and the sums that k-means takes over rows. */
#include <math.h>

#include "kernel/nearest.h"
#include "kernel/nearest_lanes.h"

/* Rows and centres are compared a few at a time, so that the running sums fill the registers. */
#define ROW_VECTORS (LANES == LSH_TILE ? 1 : 2)
#define CENTERS_AT_ONCE 4

void
VARIANT(lsh_make_tiles)(const float *values, int width, const int32_t *rows, int count,
						float *tiles)
{
	for (int start = 0; start < LSH_PADDED(count); start += 4)
	{
		float *out = tiles + (size_t) (start / LSH_TILE) * LSH_TILE * width + start % LSH_TILE;
		const float *row[4];

		for (int i = 0; i < 4; i++)
		{
			int at = start + i < count ? start + i : count - 1;

			row[i] = values + (size_t) (rows ? rows[at] : at) * width;
		}
		if (width < 4)
		{
			for (int q = 0; q < width; q++)
				*(Quad *) (out + (size_t) q * LSH_TILE) =
					(Quad){row[0][q], row[1][q], row[2][q], row[3][q]};
			continue;
		}
		for (int q = 0; q < width; q += 4)
		{
			int column = q + 4 <= width ? q : width - 4;

			transpose_quads(row, column, out + (size_t) column * LSH_TILE);
		}
	}
}

/* Squared distances from ROW_VECTORS vectors of rows to "n" centres, n being a constant. */
ALWAYS_INLINE void
compare(int dims, int width, const float *mismatch, const float *rows, const float *const *center,
		int n, Floats sum[CENTERS_AT_ONCE][ROW_VECTORS])
{
	for (int j = 0; j < n; j++)
		for (int v = 0; v < ROW_VECTORS; v++)
			sum[j][v] = (Floats){0};
	for (int q = 0; q < dims; q++)
	{
		const Floats *column = (const Floats *) (rows + (size_t) q * LSH_TILE);

		for (int j = 0; j < n; j++)
			for (int v = 0; v < ROW_VECTORS; v++)
			{
				Floats difference = column[v] - center[j][q];

				sum[j][v] += difference * difference;
			}
	}
	for (int q = dims; q < width; q++)
	{
		const Floats *column = (const Floats *) (rows + (size_t) q * LSH_TILE);
		Ints penalty = (Ints) splat_floats(mismatch[q - dims]);

		for (int j = 0; j < n; j++)
			for (int v = 0; v < ROW_VECTORS; v++)
				sum[j][v] += (Floats) ((column[v] != center[j][q]) & penalty);
	}
}

ALWAYS_INLINE const float *
tiled_row(const float *tiles, int width, int row)
{
	return tiles + (size_t) (row / LSH_TILE) * LSH_TILE * width + row % LSH_TILE;
}

ALWAYS_INLINE void
offer_some(int dims, int width, const float *mismatch, const float *rows, const float *centers,
		   const int32_t *listed, int from, int n, NearestTwo *best)
{
	Floats sum[CENTERS_AT_ONCE][ROW_VECTORS];
	const float *center[CENTERS_AT_ONCE];
	int32_t index[CENTERS_AT_ONCE];

	for (int j = 0; j < n; j++)
	{
		index[j] = listed ? listed[from + j] : from + j;
		center[j] = centers + (size_t) index[j] * width;
	}
	compare(dims, width, mismatch, rows, center, n, sum);
	for (int j = 0; j < n; j++)
		for (int v = 0; v < ROW_VECTORS; v++)
			offer(&best[v], sum[j][v], index[j] + (Ints){0});
}

ALWAYS_INLINE void
nearest(int dims, int width, const float *mismatch, const float *tiles, int count,
		const float *centers, const int32_t *listed, int k, int32_t *label, float *first,
		float *second)
{
	for (int row = 0; row < LSH_PADDED(count); row += ROW_VECTORS * LANES)
	{
		const float *rows = tiled_row(tiles, width, row);
		NearestTwo best[ROW_VECTORS];
		int j = 0;

		for (int v = 0; v < ROW_VECTORS; v++)
			best[v] = nothing_offered();
		for (; j + CENTERS_AT_ONCE <= k; j += CENTERS_AT_ONCE)
			offer_some(dims, width, mismatch, rows, centers, listed, j, CENTERS_AT_ONCE, best);
		if (k & 2)
			offer_some(dims, width, mismatch, rows, centers, listed, j, 2, best);
		if (k & 1)
			offer_some(dims, width, mismatch, rows, centers, listed, k - 1, 1, best);
		for (int v = 0; v < ROW_VECTORS; v++)
		{
			((Ints *) (label + row))[v] = best[v].label;
			((Floats *) (first + row))[v] = best[v].first;
			((Floats *) (second + row))[v] = best[v].second;
		}
	}
}

void
VARIANT(lsh_tiles_nearest)(const LshRowShape *shape, const float *tiles, int count,
						   const float *centers, const int32_t *listed, int k, int32_t *label,
						   float *first, float *second)
{
	/* On a map the loop over columns would cost as much as its body. */
	if (shape->dims == 2 && shape->width == 2)
		nearest(2, 2, NULL, tiles, count, centers, listed, k, label, first, second);
	else
		nearest(shape->dims, shape->width, shape->mismatch, tiles, count, centers, listed, k, label,
				first, second);
}

ALWAYS_INLINE void
store_some(LshRowShape own, const float *tiles, int count, const float *centers, int from, int n,
		   float *restrict out, int stride)
{
	const float *center[CENTERS_AT_ONCE];

	for (int j = 0; j < n; j++)
		center[j] = centers + (size_t) (from + j) * own.width;
	for (int row = 0; row < LSH_PADDED(count); row += ROW_VECTORS * LANES)
	{
		Floats sum[CENTERS_AT_ONCE][ROW_VECTORS];

		compare(own.dims, own.width, own.mismatch, tiled_row(tiles, own.width, row), center, n,
				sum);
		for (int j = 0; j < n; j++)
			for (int v = 0; v < ROW_VECTORS; v++)
				((Floats *) (out + (size_t) (from + j) * stride + row))[v] = sum[j][v];
	}
}

ALWAYS_INLINE void
store_all(LshRowShape shape, const float *tiles, int count, const float *centers, int k, float *out,
		  int stride)
{
	int j = 0;

	for (; j + CENTERS_AT_ONCE <= k; j += CENTERS_AT_ONCE)
		store_some(shape, tiles, count, centers, j, CENTERS_AT_ONCE, out, stride);
	if (k & 2)
		store_some(shape, tiles, count, centers, j, 2, out, stride);
	if (k & 1)
		store_some(shape, tiles, count, centers, k - 1, 1, out, stride);
}

void
VARIANT(lsh_tiles_distances)(const LshRowShape *shape, const float *tiles, int count,
							 const float *centers, int k, float *out, int stride)
{
	if (shape->dims == 2 && shape->width == 2)
		store_all((LshRowShape){2, 2, NULL}, tiles, count, centers, k, out, stride);
	else
		store_all(*shape, tiles, count, centers, k, out, stride);
}

float
VARIANT(lsh_row_distance)(const LshRowShape *shape, const float *a, const float *b)
{
	float total = 0;
	int q = 0;

	if (shape->dims >= PARTIAL_SUMS)
	{
		Floats sum[PARTIAL_SUMS / LANES] = {0};

		for (; q + PARTIAL_SUMS <= shape->dims; q += PARTIAL_SUMS)
			for (int v = 0; v < PARTIAL_SUMS / LANES; v++)
			{
				Floats difference = ((const Floats *) (a + q))[v] - ((const Floats *) (b + q))[v];

				sum[v] += difference * difference;
			}
		total = add_partial_sums(sum);
	}
	for (; q < shape->dims; q++)
		total += (a[q] - b[q]) * (a[q] - b[q]);
	for (; q < shape->width; q++)
		total += a[q] != b[q] ? shape->mismatch[q - shape->dims] : 0;
	return total;
}

/* The sum of weight * value, or with "offered" of weight * max(0, value - offered). */
ALWAYS_INLINE double
weigh(const double *weight, const float *value, const float *offered, bool saving, int count)
{
	Doubles sum[LSH_TILE / DOUBLE_LANES] = {0};
	double lanes[DOUBLE_LANES];
	double total;
	int i = 0;

	for (; i + LSH_TILE <= count; i += LSH_TILE)
		for (int v = 0; v < LSH_TILE / DOUBLE_LANES; v++)
		{
			HalfFloats term = ((const HalfFloats *) (value + i))[v];

			if (saving)
			{
				term -= ((const HalfFloats *) (offered + i))[v];
				term = (HalfFloats) ((term > 0) & (__typeof__(term > 0)) term);
			}
			sum[v] += ((const Doubles *) (weight + i))[v] * widen(term);
		}
	/* Folding in half is the same order at any width. */
	for (int half = LSH_TILE / DOUBLE_LANES / 2; half > 0; half /= 2)
		for (int v = 0; v < half; v++)
			sum[v] += sum[v + half];
	*(Doubles *) lanes = sum[0];
	for (int half = DOUBLE_LANES / 2; half > 0; half /= 2)
		for (int lane = 0; lane < half; lane++)
			lanes[lane] += lanes[lane + half];
	total = lanes[0];
	for (; i < count; i++)
		total += weight[i] * (!saving				  ? value[i]
							  : value[i] > offered[i] ? value[i] - offered[i]
													  : 0);
	return total;
}

double
VARIANT(lsh_saving)(const double *weight, const float *current, const float *offered, int count)
{
	return weigh(weight, current, offered, true, count);
}

double
VARIANT(lsh_weighted_sum)(const double *weight, const float *value, int count)
{
	return weigh(weight, value, NULL, false, count);
}

void
VARIANT(lsh_offer_center)(const float *offered, int32_t center, int count, int32_t *label,
						  float *first, float *second)
{
	for (int i = 0; i < LSH_PADDED(count); i += LANES)
	{
		NearestTwo best = {*(Ints *) (label + i), *(Floats *) (first + i),
						   *(Floats *) (second + i)};

		offer(&best, *(const Floats *) (offered + i), center + (Ints){0});
		*(Ints *) (label + i) = best.label;
		*(Floats *) (first + i) = best.first;
		*(Floats *) (second + i) = best.second;
	}
}

float
VARIANT(lsh_add_row)(const float *row, int dims, double weight, double *sum)
{
	Floats largest = {0};
	float rest = 0;
	int q = 0;

	for (; q + LANES <= dims; q += LANES)
	{
		largest = greater(largest, magnitude(*(const Floats *) (row + q)));
		for (int half = 0; half < 2; half++)
			((Doubles *) (sum + q))[half] += widen(((const HalfFloats *) (row + q))[half]) * weight;
	}
	if (q > 0)
		rest = greatest_lane(largest);
	for (; q < dims; q++)
	{
		rest = fabsf(row[q]) > rest ? fabsf(row[q]) : rest;
		sum[q] += row[q] * weight;
	}
	return rest;
}
