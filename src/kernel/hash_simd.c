/* Folding and projecting tiles of rows. */
#include <math.h>
#include <string.h>

#include "kernel/hash.h"
#include "kernel/mix.h"
#include "kernel/nearest_lanes.h"
#include "kernel/rows.h"

#define BLOCK_VECTORS (LSH_FOLD_BLOCK / DOUBLE_LANES)

/* Row vectors projected at once: with a group of directions, as many as the registers hold. */
#define STRIP (LANES == LSH_TILE ? 1 : 2)

/* Adding this rounds a float to a whole number and leaves it in the low bits. */
#define ROUNDER 0x1.8p23F

/* Sum every block that falls on one block of the result, with the signs in the multipliers. */
ALWAYS_INLINE void
fold_numbers(const LshFolding *folding, const double *row, size_t first, size_t vectors, float *out)
{
	size_t step = folding->folded > LSH_FOLD_BLOCK ? folding->folded : LSH_FOLD_BLOCK;
	size_t dims = folding->dims;
	Doubles sums[BLOCK_VECTORS] = {{0}};

	for (size_t i = first; i < dims; i += step)
		for (size_t v = 0; v < vectors; v++)
		{
			size_t at = i + v * DOUBLE_LANES;
			Doubles multiplier = *(const Doubles *) &folding->multiplier[at];
			Doubles offset = *(const Doubles *) &row[at] - *(const Doubles *) &folding->origin[at];

			/* What lies past the row's end may be NaN, so it is masked, not multiplied. */
			sums[v] += (Doubles) ((Longs) (offset * multiplier) & (multiplier != 0));
		}
	for (size_t v = 0; v < vectors; v++)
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

/* Write a block of folded rows dimension by dimension, within the limit.  NaN becomes the limit. */
ALWAYS_INLINE void
store_block(float block[LSH_TILE][LSH_FOLD_BLOCK], int used, float *tile)
{
	const Floats limit = splat_floats((float) LSH_FLOAT_LIMIT);

	for (int r = 0; r < LSH_TILE; r += 4)
	{
		const float *rows[4] = {block[r], block[r + 1], block[r + 2], block[r + 3]};

		for (int i = 0; i < used; i += 4)
			transpose_quads(rows, i, tile + (size_t) i * LSH_TILE + r);
	}
	for (Floats *values = (Floats *) tile; values < (Floats *) (tile + (size_t) used * LSH_TILE);
		 values++)
		*values = greater(select_floats(*values < limit, *values, limit), -limit);
}

void
VARIANT(lsh_fold_tile)(const LshFolding *folding, const double *rows, int count, float *tile)
{
	const LshFolding local = *folding; /* so that stores cannot alias its fields */
	size_t width = local.dims + local.ncat;

	for (int first = 0; first < local.folded; first += LSH_FOLD_BLOCK)
	{
		float block[LSH_TILE][LSH_FOLD_BLOCK];

		if (count < LSH_TILE)
			memset(block, 0, sizeof(block));
		if (local.folded <= LSH_FOLD_BLOCK / 2)
			for (int r = 0; r < count; r++)
				fold_numbers(&local, rows + r * width, 0, BLOCK_VECTORS / 2, block[r]);
		else
			for (int r = 0; r < count; r++)
				fold_numbers(&local, rows + r * width, first, BLOCK_VECTORS, block[r]);
		for (int r = 0; local.ncat > 0 && r < count; r++)
			fold_categories(&local, rows + r * width + local.dims, first, block[r]);
		store_block(block,
					local.folded - first < LSH_FOLD_BLOCK ? local.folded - first : LSH_FOLD_BLOCK,
					tile + (size_t) first * LSH_TILE);
	}
}

/* Project a strip of a tile's rows on a group of directions. */
ALWAYS_INLINE void
project(const float *strip, size_t folded, const float *directions,
		Floats sums[LSH_DIRECTION_GROUP][STRIP])
{
	for (size_t d = 0; d < LSH_DIRECTION_GROUP; d++)
		for (size_t v = 0; v < STRIP; v++)
			sums[d][v] = splat_floats(directions[d * (folded + 1) + folded]);
	for (size_t i = 0; i < folded; i++)
		for (size_t d = 0; d < LSH_DIRECTION_GROUP; d++)
			for (size_t v = 0; v < STRIP; v++)
				sums[d][v] += *(const Floats *) &strip[i * LSH_TILE + v * LANES] *
							  directions[d * (folded + 1) + i];
}

/* The multipliers differ by hash, so that a key is a sum whose terms need not wait for each other.
 */
ALWAYS_INLINE Uints
cell_term(Floats projection, int hash)
{
	static const uint32_t multipliers[LSH_DIRECTION_GROUP] = {
		0x9E3779B1U, 0x85EBCA77U, 0xC2B2AE3DU, 0x27D4EB2FU, 0x165667B1U, 0xD35A2D97U};

	return (Uints) (projection + ROUNDER) * multipliers[hash];
}

ALWAYS_INLINE Uints
slots_of(Uints keys, int table, int bits)
{
	return (((keys ^ (keys >> 15)) * 0x85EBCA6BU) >> (32 - bits)) + ((uint32_t) table << bits);
}

void
VARIANT(lsh_hash_tile)(const float *tile, int folded, const float *directions, int hashes,
					   int tables, int bits, uint32_t *slots)
{
	for (size_t r = 0; r < LSH_TILE; r += (size_t) STRIP * LANES)
		for (int table = 0; table < tables; table += 2)
		{
			Uints keys[2][STRIP] = {{{0}}};

			for (int h = 0; h < hashes; h += LSH_DIRECTION_GROUP)
			{
				Floats sums[LSH_DIRECTION_GROUP][STRIP];

				project(tile + r, folded,
						directions + (size_t) (table / 2 * hashes + h) * (folded + 1), sums);
				for (int v = 0; v < STRIP; v++)
				{
					keys[0][v] ^= keys[0][v] >> 16;
					keys[1][v] ^= keys[1][v] >> 16;
					for (int d = 0; d < LSH_DIRECTION_GROUP; d++)
					{
						keys[0][v] += cell_term(sums[d][v], d);
						keys[1][v] += cell_term(sums[d][v] + 0.5F, d);
					}
				}
			}
			for (int twin = 0; twin < 2 && table + twin < tables; twin++)
				for (size_t v = 0; v < STRIP; v++)
					*(Uints *) &slots[(size_t) (table + twin) * LSH_TILE + r + v * LANES] =
						slots_of(keys[twin][v], table + twin, bits);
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
