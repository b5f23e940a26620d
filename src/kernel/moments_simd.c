/* Moments of listed rows.  Lanes hold different columns, so every path gives the same bits. */
#include "kernel/moments.h"
#include "kernel/simd.h"

/* Products are summed over this many rows at a time, with each sum held in a register. */
#define CHUNK_ROWS 64

void
VARIANT(lsh_sum_moments)(const float *values, int width, int dims, const int32_t *rows, int count,
						 const double *weight, const float *origin, double *restrict sums,
						 double *restrict squares)
{
	for (int i = 0; i < count; i++)
	{
		const float *row = values + (size_t) rows[i] * width;
		double own = weight[rows[i]];

		for (int q = 0; q < dims; q++)
		{
			double offset = (double) row[q] - origin[q];

			sums[q] += own * offset;
			squares[q] += own * offset * offset;
		}
	}
}

void
VARIANT(lsh_sum_products)(const float *values, int width, int dims, const int32_t *rows, int count,
						  const double *weight, const float *origin, double *products)
{
	double offsets[CHUNK_ROWS][LSH_PRODUCT_DIMS] = {{0}};
	double weighted[CHUNK_ROWS][LSH_PRODUCT_DIMS];
	double sums[LSH_PRODUCT_DIMS][LSH_PRODUCT_DIMS] = {{0}};

	for (int first = 0; first < count; first += CHUNK_ROWS)
	{
		int taken = count - first < CHUNK_ROWS ? count - first : CHUNK_ROWS;

		for (int r = 0; r < taken; r++)
			for (int q = 0; q < dims; q++)
			{
				offsets[r][q] = (double) values[(size_t) rows[first + r] * width + q] - origin[q];
				weighted[r][q] = offsets[r][q] * weight[rows[first + r]];
			}
		for (int i = 0; i < dims; i++)
			for (int j = 0; j <= i; j += DOUBLE_LANES)
			{
				Doubles sum = {0};

				for (int r = 0; r < taken; r++)
					sum += *(const Doubles *) &offsets[r][j] * weighted[r][i];
				*(Doubles *) &sums[i][j] += sum;
			}
	}
	for (int i = 0; i < dims; i++)
		for (int j = 0; j <= i; j++)
			products[i * dims + j] = sums[i][j];
}
