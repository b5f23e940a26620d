/* Sums of distances.  Each lane holds one point of the tile, so any width adds in the same order.
 */
#include "kernel/pairwise.h"
#include "kernel/simd.h"

/* Rows summed in float before the sum moves to double, which keeps six digits. */
#define CHUNK_ROWS 64

ALWAYS_INLINE Floats
square_roots(Floats values)
{
	for (int lane = 0; lane < LANES; lane++)
		values[lane] = __builtin_sqrtf(values[lane]);
	return values;
}

/* The weighted distances from LANES points to LSH_PAIRWISE_STEP rows, added up. */
ALWAYS_INLINE Floats
sum_step(const LshPairwise *pairs, const float *tile, int first)
{
	size_t width = (size_t) pairs->dims + pairs->ncat;
	const float *rows = pairs->rows + first * width;
	Floats squares[LSH_PAIRWISE_STEP] = {{0}};
	Floats sum = {0};

	for (int position = 0; position < pairs->dims; position++)
	{
		Floats own = *(const Floats *) (tile + position * LSH_MAX_LANES);

		for (int row = 0; row < LSH_PAIRWISE_STEP; row++)
		{
			Floats difference = own - rows[row * width + position];

			squares[row] += difference * difference;
		}
	}
	for (size_t position = pairs->dims; position < width; position++)
	{
		Floats own = *(const Floats *) (tile + position * LSH_MAX_LANES);
		Floats mismatch = splat_floats(pairs->mismatch[position - pairs->dims]);

		for (int row = 0; row < LSH_PAIRWISE_STEP; row++)
			squares[row] += select_floats(own != splat_floats(rows[row * width + position]),
										  mismatch, (Floats){0});
	}
	for (int row = 0; row < LSH_PAIRWISE_STEP; row++)
		sum += (pairs->squared ? squares[row] : square_roots(squares[row])) *
			   pairs->weights[first + row];
	return sum;
}

void
VARIANT(lsh_sum_distances)(const LshPairwise *pairs, const float *tile, int first, int end,
						   double *sums)
{
	for (int base = 0; base < LSH_MAX_LANES; base += LANES)
	{
		double totals[LANES] = {0};

		for (int chunk = first; chunk < end; chunk += CHUNK_ROWS)
		{
			Floats sum = {0};

			for (int row = chunk; row < end && row < chunk + CHUNK_ROWS; row += LSH_PAIRWISE_STEP)
				sum += sum_step(pairs, tile + base, row);
			for (int lane = 0; lane < LANES; lane++)
				totals[lane] += sum[lane];
		}
		for (int lane = 0; lane < LANES; lane++)
			sums[base + lane] = totals[lane];
	}
}
