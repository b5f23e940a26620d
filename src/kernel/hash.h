/*
 * Kernels that hash rows into counters and strata.
 *
 * They work on tiles of LSH_TILE rows, stored dimension by dimension, so that each lane is a row.
 */
#ifndef LSH_HASH_H
#define LSH_HASH_H

#include "kernel/isa.h"

#define LSH_TILE LSH_MAX_LANES

/* Rows are folded by blocks of this many numbers, and may be read that far past their end. */
#define LSH_FOLD_BLOCK 16

/* Directions are applied this many at a time, so their count is padded to a multiple of it. */
#define LSH_DIRECTION_GROUP 6

typedef struct LshFolding
{
	int dims;
	int ncat;
	int folded;				  /* dimensions of the result: at most one block, or whole blocks */
	const double *origin;	  /* [dims], padded with zeros to whole blocks */
	const double *multiplier; /* the same */
	const float *category;	  /* [ncat] the size of a category's step in each dimension */
} LshFolding;

/*
 * Fold "count" rows, at most a tile, each of dims + ncat doubles.  Other lanes become zero.
 * The tile has room for a multiple of four dimensions.
 */
LSH_DECLARE_KERNEL(void, lsh_fold_tile,
				   (const LshFolding *folding, const double *rows, int count, float *tile));

/*
 * A direction is "folded" coefficients and then a constant.  Each pair of tables has "hashes"
 * directions, and the second table's cells are shifted by half their width.  That halves the work,
 * and a row on an edge in one table is in the middle of a cell in the other.  A row's cells give
 * slots[table * LSH_TILE + row], an index into the counters of all tables.
 */
LSH_DECLARE_KERNEL(void, lsh_hash_tile,
				   (const float *tile, int folded, const float *directions, int hashes, int tables,
					int bits, uint32_t *slots));

/* For each row, the first of "count" directions that gives the least projection. */
LSH_DECLARE_KERNEL(void, lsh_least_direction,
				   (const float *tile, int folded, const float *directions, int count,
					int32_t *least));

#endif
