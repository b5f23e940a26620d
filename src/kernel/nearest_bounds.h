/*
 * The triangle inequality at work: rows whose centre cannot have changed (Hamerly, 2010), and
 * centres that cannot be near a row.  Arrays of floats are read and written in whole tiles.
 */
#ifndef LSH_NEAREST_BOUNDS_H
#define LSH_NEAREST_BOUNDS_H

#include "kernel/nearest.h"

/* How one step of the centres looks from one of them.  None of these is squared. */
typedef struct LshOutlook
{
	float own_drift;
	float near_drift; /* no other centre moved farther, but those at least "far" away */
	float far;
	float nearest; /* no other centre is nearer than this */
} LshOutlook;

/*
 * Fill in all but own_drift from the squared distances to the "k" centres, infinite for the centre
 * itself.  The drifts of centres within the squared distance "near2" set near_drift.
 */
LSH_DECLARE_KERNEL(void, lsh_look_around,
				   (const float *distance2, const float *drift, int k, float near2,
					LshOutlook *outlook));

/*
 * Loosen, for rows "first" onwards, the upper bound on the squared distance to their own centre and
 * the lower one to any other.  Lists the rows whose bounds now overlap, and returns their number.
 */
LSH_DECLARE_KERNEL(int, lsh_loosen_bounds,
				   (const LshOutlook *outlooks, const int32_t *label, int first, int count,
					float *upper2, float *lower2, int32_t *doubtful));

LSH_DECLARE_KERNEL(float, lsh_least, (const float *values, int count));

/* List the indexes of the values that are at most "limit", and return their number. */
LSH_DECLARE_KERNEL(int, lsh_list_within,
				   (const float *values, int count, float limit, int32_t *list));

/* List the indexes, from "first" on, at which two arrays differ, and return their number. */
LSH_DECLARE_KERNEL(int, lsh_list_changes,
				   (const int32_t *a, const int32_t *b, int first, int count, int32_t *list));

#endif
