/*
 * The hash functions of LSH-GD, and the pivots of FCASS.
 *
 * Both work on folded points: scaled points whose numbers are added up with random signs into at
 * most 32 dimensions, where each category is a random step.  That keeps squared distances right on
 * average, and makes the cost of a row nearly independent of its width.
 */
#ifndef LSH_HASHER_H
#define LSH_HASHER_H

#include "kernel/hash.h"
#include "sample/design.h"

#define LSH_MAX_FOLDED 32

/* LSH_TILE folded points in working units, as values[dimension * LSH_TILE + row]. */
typedef struct LshTile
{
	float values[LSH_MAX_FOLDED * LSH_TILE];
} LshTile;

typedef struct LshFolder LshFolder;
typedef struct LshHasher LshHasher;
typedef struct LshPivots LshPivots;

extern int lsh_folded_dims(const LshSpace *space);
extern LshFolder *lsh_folder_create(const LshSpace *space, uint64 seed);

/* Fold up to LSH_TILE usable raw points, which are followed by LSH_FOLD_BLOCK readable doubles. */
extern void lsh_fold(LshFolder *folder, const double *points, int count, LshTile *tile);

extern LshHasher *lsh_hasher_create(const LshSpace *space, const LshHashing *hashing);

/* slots[table * LSH_TILE + row] gets the row's index among the counters of all tables. */
extern void lsh_hash(const LshHasher *hasher, const LshTile *tile, uint32 *slots);

/* "points" are "count" folded points, one after another. */
extern LshPivots *lsh_pivots_create(const double *points, int count, int folded);

/* nearest[row] gets the index of a pivot that is nearest, up to rounding. */
extern void lsh_nearest_pivots(const LshPivots *pivots, const LshTile *tile, int32 *nearest);

#endif
