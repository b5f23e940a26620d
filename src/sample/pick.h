/* Picking the sample from a sketch. */
#ifndef LSH_PICK_H
#define LSH_PICK_H

#include "sample/sketch.h"

typedef struct LshPicks
{
	int count;
	int candidates;		/* rows of the sketch that were not excluded */
	int32 *entry;		/* [count] in a seeded random order; valid until the sketch changes */
	double *stands_for; /* [count] one over the chance of being picked */
	bool whole;			/* every row that has weight and is not excluded was picked */
} LshPicks;

/*
 * Trim the sketch to the rows that can be picked.  Returns false if it lacks some that a sketch
 * filled in another order would have; a design with more spare rows cures that.
 */
extern bool lsh_sketch_settle(LshSketch *sketch);

/*
 * Pick "size" rows of a settled sketch, or all if it has fewer.  "excluded", by entry, may be NULL.
 * Sums weighted by stands_for estimate sums over the rows not excluded, without bias.
 */
extern LshPicks lsh_pick(const LshSketch *sketch, int size, const bool *excluded, uint64 seed);

#endif
