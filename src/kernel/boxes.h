/*
 * Searching a tree of bounding boxes in which every block has 16 entries, one to a lane.
 *
 * A leaf is "width" rows of 16 coordinates.  A branch is "width" pairs of rows, the least and the
 * greatest coordinates under each entry.  Both end with a row of factors by which the squared
 * distances are multiplied.  Entry e of block b covers block 16 b + e of the level below.
 */
#ifndef LSH_BOXES_H
#define LSH_BOXES_H

#include "kernel/isa.h"

#define LSH_FANOUT 16
#define LSH_MAX_BOX_LEVELS 8 /* enough for 2^32 points */

typedef struct LshBoxes
{
	int dims;
	int width; /* the columns after "dims" are categories */
	float *mismatch;
	int height;						   /* the root's level; leaves are level 0 */
	int entries[LSH_MAX_BOX_LEVELS];   /* in use at each level */
	float *blocks[LSH_MAX_BOX_LEVELS]; /* by level */
	int32_t *rows;					   /* the point in each entry of level 0 */
} LshBoxes;

typedef struct LshNeighbor
{
	float distance2;
	int32_t row;
} LshNeighbor;

/* Floats in one block. */
static inline size_t
lsh_box_block_size(const LshBoxes *boxes, int level)
{
	return ((size_t) boxes->width * (level == 0 ? 1 : 2) + 1) * LSH_FANOUT;
}

LSH_DECLARE_KERNEL(LshNeighbor, lsh_boxes_nearest, (const LshBoxes *boxes, const float *point));

/* See lsh_neighbors_search. */
LSH_DECLARE_KERNEL(int, lsh_boxes_search,
				   (const LshBoxes *boxes, const float *point, float limit2, int wanted, int leaves,
					LshNeighbor *found));

/* See lsh_neighbors_within. */
LSH_DECLARE_KERNEL(int, lsh_boxes_within,
				   (const LshBoxes *boxes, const float *point, float limit2, LshNeighbor *found));

#endif
