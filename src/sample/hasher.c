/* Setting up the hash kernels from a seed. */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "base/memory.h"
#include "base/random.h"
#include "sample/hasher.h"

/* Wider points are folded into two blocks instead of one. */
#define ONE_BLOCK_UP_TO 128

/* The streams that are derived from a seed.  Stored sketches depend on these numbers. */
#define SIGN_STREAM 1
#define DIRECTION_STREAM 2

#define WHOLE_GROUPS(n)                                                                            \
	(((n) + LSH_DIRECTION_GROUP - 1) / LSH_DIRECTION_GROUP * LSH_DIRECTION_GROUP)

struct LshFolder
{
	const LshSpace *space;
	LshFolding folding;
	double *unit_rows; /* under the cosine metric, a tile of rows at unit length */
};

struct LshHasher
{
	int folded;
	int hashes; /* padded with directions that give every row the same cell */
	int tables;
	int bits;
	float *directions;
};

struct LshPivots
{
	int folded;
	int count; /* padded with directions that are never the least */
	float *directions;
};

int
lsh_folded_dims(const LshSpace *space)
{
	if (space->ncat == 0 && space->dims <= LSH_FOLD_BLOCK)
		return space->dims;
	return space->width <= ONE_BLOCK_UP_TO ? LSH_FOLD_BLOCK : LSH_MAX_FOLDED;
}

LshFolder *
lsh_folder_create(const LshSpace *space, uint64 seed)
{
	LshFolder *folder = palloc0(sizeof(LshFolder));
	bool cosine = space->metric == LSH_COSINE;
	int folded = lsh_folded_dims(space);
	double *origin = palloc0(sizeof(double) * TYPEALIGN(LSH_FOLD_BLOCK, space->dims));
	double *multiplier = palloc0(sizeof(double) * TYPEALIGN(LSH_FOLD_BLOCK, space->dims));
	float *category = palloc(sizeof(float) * space->ncat);

	for (int i = 0; i < space->dims; i++)
	{
		double sign = lsh_hash_add(lsh_hash_add(seed, SIGN_STREAM), i) & 1 ? -1 : 1;

		origin[i] = space->origin[i];
		multiplier[i] = sign * (cosine ? 1 : space->scale[i]) * space->gain;
	}

	/* Two categories differ by two steps in half of the dimensions. */
	for (int c = 0; c < space->ncat; c++)
		category[c] = (float) (space->scale[space->dims + c] * space->gain / sqrt(2.0 * folded));

	folder->space = space;
	folder->folding = (LshFolding){space->dims, space->ncat, folded, origin, multiplier, category};
	if (cosine)
		folder->unit_rows = palloc0(sizeof(double) * (LSH_TILE * space->width + LSH_FOLD_BLOCK));
	return folder;
}

void
lsh_fold(LshFolder *folder, const double *points, int count, LshTile *tile)
{
	if (folder->unit_rows != NULL)
	{
		Size width = folder->space->width;

		for (int r = 0; r < count; r++)
			lsh_space_scale(folder->space, points + r * width, folder->unit_rows + r * width);
		points = folder->unit_rows;
	}
	LSH_KERNEL(lsh_fold_tile)(&folder->folding, points, count, tile->values);
}

/* Each hash is round(a . x / width + b), with a normal and b uniform (Datar et al., 2004). */
LshHasher *
lsh_hasher_create(const LshSpace *space, const LshHashing *hashing)
{
	LshHasher *hasher = palloc(sizeof(LshHasher));
	int folded = lsh_folded_dims(space);
	double per_width = fmin(1 / (hashing->width * space->gain), 1e20);
	uint64 stream = lsh_hash_add(hashing->seed, DIRECTION_STREAM);
	int pairs = (hashing->tables + 1) / 2;
	uint64 drawn = 0;

	hasher->folded = folded;
	hasher->hashes = WHOLE_GROUPS(hashing->hashes);
	hasher->tables = hashing->tables;
	hasher->bits = hashing->bits;
	hasher->directions = palloc0(sizeof(float) * pairs * hasher->hashes * (folded + 1));
	for (int pair = 0; pair < pairs; pair++)
		for (int h = 0; h < hashing->hashes; h++)
		{
			float *direction =
				hasher->directions + (Size) (pair * hasher->hashes + h) * (folded + 1);

			for (int i = 0; i < folded; i++)
				direction[i] = (float) (lsh_normal(lsh_hash_add(stream, drawn++)) * per_width);
			direction[folded] = (float) lsh_uniform(lsh_hash_add(stream, drawn++));
		}
	return hasher;
}

void
lsh_hash(const LshHasher *hasher, const LshTile *tile, uint32 *slots)
{
	LSH_KERNEL(lsh_hash_tile)
	(tile->values, hasher->folded, hasher->directions, hasher->hashes, hasher->tables, hasher->bits,
	 slots);
}

/* The nearest pivot p has the least |p|^2 / 2 - p . x. */
LshPivots *
lsh_pivots_create(const double *points, int count, int folded)
{
	LshPivots *pivots = palloc(sizeof(LshPivots));

	pivots->folded = folded;
	pivots->count = WHOLE_GROUPS(count);
	pivots->directions = lsh_big_array(float, (Size) pivots->count *(folded + 1));
	for (int p = 0; p < pivots->count; p++)
	{
		float *direction = pivots->directions + (Size) p * (folded + 1);
		double length2 = 0;

		for (int i = 0; i < folded && p < count; i++)
		{
			double value = points[(Size) p * folded + i];

			direction[i] = (float) -value;
			length2 += value * value;
		}
		direction[folded] = p < count ? (float) (length2 / 2) : INFINITY;
	}
	return pivots;
}

void
lsh_nearest_pivots(const LshPivots *pivots, const LshTile *tile, int32 *nearest)
{
	LSH_KERNEL(lsh_least_direction)
	(tile->values, pivots->folded, pivots->directions, pivots->count, nearest);
}
