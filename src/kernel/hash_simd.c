/* Folding and projecting tiles of rows. */
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "kernel/hash.h"
#include "kernel/rows.h"
#include "kernel/simd.h"

#define BLOCK_VECTORS (LSH_FOLD_BLOCK / DOUBLE_LANES)

/* Row vectors projected at once: with a group of directions, as many as the registers hold. */
#define STRIP (LANES == LSH_TILE ? 1 : 2)

/* Adding this rounds a float to a whole number and leaves it in the low bits. */
#define ROUNDER 0x1.8p23F

/* Sum every block that falls on one block of the result, with the signs in the multipliers. */
ALWAYS_INLINE void
fold_numbers(const LshFolding *folding, const double *row, int first, float *out)
{
	int step = folding->folded > LSH_FOLD_BLOCK ? folding->folded : LSH_FOLD_BLOCK;
	Doubles sums[BLOCK_VECTORS] = {{0}};

	for (int i = first; i < folding->dims; i += step)
		for (int v = 0; v < BLOCK_VECTORS; v++)
		{
			int at = i + v * DOUBLE_LANES;
			Doubles multiplier = *(const Doubles *) &folding->multiplier[at];
			Doubles offset = *(const Doubles *) &row[at] - *(const Doubles *) &folding->origin[at];

			/* What lies past the row's end may be NaN, so it is masked, not multiplied. */
			sums[v] += (Doubles) ((Longs) (offset * multiplier) & (multiplier != 0));
		}
	for (int v = 0; v < BLOCK_VECTORS; v++)
		((HalfFloats *) out)[v] = __builtin_convertvector(sums[v], HalfFloats);
}

/* Each category steps up or down in every dimension, by the bits of a hash of its code. */
ALWAYS_INLINE void
fold_categories(const LshFolding *folding, const double *codes, int first, float *out)
{
	static const uint32_t lane_bits[LSH_FOLD_BLOCK] = {
		1 << 0, 1 << 1, 1 << 2,	 1 << 3,  1 << 4,  1 << 5,	1 << 6,	 1 << 7,
		1 << 8, 1 << 9, 1 << 10, 1 << 11, 1 << 12, 1 << 13, 1 << 14, 1 << 15};

	for (int c = 0; c < folding->ncat; c++)
	{
		uint32_t bits = (uint32_t) (lsh_hash_double(c, codes[c]) >> first);
		Floats step = splat_floats(folding->category[c]);

		for (int i = 0; i < LSH_FOLD_BLOCK; i += LANES)
			*(Floats *) &out[i] +=
				select_floats((*(const Uints *) &lane_bits[i] & bits) == 0, step, -step);
	}
}

void
VARIANT(lsh_fold_tile)(const LshFolding *folding, const double *rows, int count, float *tile)
{
	const LshFolding local = *folding; /* so that stores cannot alias its fields */
	const float limit = (float) LSH_FLOAT_LIMIT;

	for (int first = 0; first < local.folded; first += LSH_FOLD_BLOCK)
	{
		float block[LSH_TILE][LSH_FOLD_BLOCK];
		int used = local.folded - first < LSH_FOLD_BLOCK ? local.folded - first : LSH_FOLD_BLOCK;

		for (int r = 0; r < count; r++)
		{
			const double *row = rows + (size_t) r * (local.dims + local.ncat);

			fold_numbers(&local, row, first, block[r]);
			fold_categories(&local, row + local.dims, first, block[r]);
		}
		if (count < LSH_TILE)
			memset(block[count], 0, sizeof(block[0]) * (LSH_TILE - count));
		for (int i = 0; i < used; i++)
			for (int r = 0; r < LSH_TILE; r += LANES)
			{
				Floats values = {0};

				for (int lane = 0; lane < LANES; lane++)
					values[lane] = block[r + lane][i];
				values = select_floats(values < limit, values, splat_floats(limit));
				*(Floats *) &tile[(first + i) * LSH_TILE + r] =
					select_floats(values > -limit, values, splat_floats(-limit));
			}
	}
}

/* Project a strip of a tile's rows on a group of directions. */
ALWAYS_INLINE void
project(const float *strip, int folded, const float *directions,
		Floats sums[LSH_DIRECTION_GROUP][STRIP])
{
	for (int d = 0; d < LSH_DIRECTION_GROUP; d++)
		for (int v = 0; v < STRIP; v++)
			sums[d][v] = splat_floats(directions[d * (folded + 1) + folded]);
	for (int i = 0; i < folded; i++)
		for (int d = 0; d < LSH_DIRECTION_GROUP; d++)
			for (int v = 0; v < STRIP; v++)
				sums[d][v] += *(const Floats *) &strip[i * LSH_TILE + v * LANES] *
							  directions[d * (folded + 1) + i];
}

void
VARIANT(lsh_hash_tile)(const float *tile, int folded, const float *directions, int hashes,
					   int tables, int bits, uint32_t *slots)
{
	for (int r = 0; r < LSH_TILE; r += STRIP * LANES)
		for (int table = 0; table < tables; table++)
		{
			Uints keys[STRIP] = {{0}};

			for (int h = 0; h < hashes; h += LSH_DIRECTION_GROUP)
			{
				Floats sums[LSH_DIRECTION_GROUP][STRIP];

				project(tile + r, folded, directions + (size_t) (table * hashes + h) * (folded + 1),
						sums);
				for (int d = 0; d < LSH_DIRECTION_GROUP; d++)
					for (int v = 0; v < STRIP; v++)
						keys[v] = (keys[v] + (Uints) (sums[d][v] + ROUNDER)) * 0x9E3779B1U;
			}
			for (int v = 0; v < STRIP; v++)
			{
				Uints mixed = (keys[v] ^ (keys[v] >> 15)) * 0x85EBCA6BU;

				*(Uints *) &slots[table * LSH_TILE + r + v * LANES] =
					(mixed >> (32 - bits)) + ((uint32_t) table << bits);
			}
		}
}

void
VARIANT(lsh_least_direction)(const float *tile, int folded, const float *directions, int count,
							 int32_t *least)
{
	for (int r = 0; r < LSH_TILE; r += STRIP * LANES)
	{
		Floats best[STRIP];
		Ints index[STRIP] = {{0}};

		for (int v = 0; v < STRIP; v++)
			best[v] = splat_floats(INFINITY);
		for (int first = 0; first < count; first += LSH_DIRECTION_GROUP)
		{
			Floats sums[LSH_DIRECTION_GROUP][STRIP];

			project(tile + r, folded, directions + (size_t) first * (folded + 1), sums);
			for (int d = 0; d < LSH_DIRECTION_GROUP; d++)
				for (int v = 0; v < STRIP; v++)
				{
					Ints less = sums[d][v] < best[v];

					best[v] = select_floats(less, sums[d][v], best[v]);
					index[v] = select_ints(less, (Ints){0} + first + d, index[v]);
				}
		}
		for (int v = 0; v < STRIP; v++)
			*(Ints *) &least[r + v * LANES] = index[v];
	}
}
