/*
 * An index for finding a point's neighbours without comparing all pairs.
 *
 * Searches allocate nothing and change nothing, so tasks of lsh_parallel_for may share an index.
 * Equally near rows are told apart in the same way on every instruction set.  A point to search for
 * is in working units; its categories may be any number, and -1 differs from all.
 */
#ifndef LSH_NEIGHBORS_H
#define LSH_NEIGHBORS_H

#include "kernel/boxes.h"
#include "sample/sample.h"

typedef LshBoxes LshNeighbors;

/*
 * Index a copy of the points, of which there is at least one; "levels" is not read.  If "reach" is
 * not NULL, every distance to row i is divided by reach[i], so that the nearest row is the one
 * whose ball the point is deepest in, and distance2 is at most 1 inside any ball.
 */
extern LshNeighbors *lsh_neighbors_build(const LshPoints *points, const float *reach);
extern void lsh_neighbors_free(LshNeighbors *index);

/* The nearest row, exactly.  Its distance2 is at most FLT_MAX. */
static inline LshNeighbor
lsh_neighbors_nearest(const LshNeighbors *index, const float *point)
{
	return LSH_KERNEL(lsh_boxes_nearest)(index, point);
}

/*
 * Up to "wanted" rows with distance2 below "limit2", nearest first; returns how many.  The search
 * stops after "leaves" groups of 16 rows, the most promising first, and is exact with INT_MAX.
 */
static inline int
lsh_neighbors_search(const LshNeighbors *index, const float *point, float limit2, int wanted,
					 int leaves, LshNeighbor *found)
{
	return LSH_KERNEL(lsh_boxes_search)(index, point, limit2, wanted, leaves, found);
}

/* Every row with distance2 below "limit2", in no order.  "found" has room for all rows. */
static inline int
lsh_neighbors_within(const LshNeighbors *index, const float *point, float limit2,
					 LshNeighbor *found)
{
	return LSH_KERNEL(lsh_boxes_within)(index, point, limit2, found);
}

/*
 * The "wanted" nearest rows of the index, which has at least that many, for each of "points", on
 * all cores.  [points->count * wanted], from lsh_big_alloc.  Unless "exact", the work for each
 * point is bounded, and in many dimensions a near row may stand in for a nearer one.
 */
extern LshNeighbor *lsh_neighbors_of_all(const LshNeighbors *index, const LshPoints *points,
										 int wanted, bool exact);

/* The same through an index of "among" that lasts for this call. */
extern LshNeighbor *lsh_neighbors_among(const LshPoints *among, const LshPoints *points, int wanted,
										bool exact);

#endif
