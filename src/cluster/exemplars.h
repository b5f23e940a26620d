/* Centres that are rows of the sample. */
#ifndef LSH_EXEMPLARS_H
#define LSH_EXEMPLARS_H

#include "cluster/groups.h"
#include "cluster/neighbors.h"

typedef struct LshExemplars
{
	int k;
	int32 *rows; /* [k] of the sample, no two equal; from lsh_big_alloc */
	int iterations;
	bool converged;
} LshExemplars;

/* For each point, its nearest among the points listed, as from lsh_neighbors_of_all. */
extern LshNeighbor *lsh_nearest_exemplars(const LshPoints *points, const int32 *rows, int k,
										  int wanted, bool exact);

/* Remove the exemplars that the groups would miss least, until at most k are left. */
extern void lsh_exemplars_remove(const LshPoints *points, const LshGroups *groups,
								 LshExemplars *exemplars, int k);

/* Remove the exemplars that save the groups far less than their price. */
extern void lsh_exemplars_drop_idle(const LshPoints *points, const LshGroups *groups,
									LshExemplars *exemplars, double price);

/* Remove exemplars while, once the others have moved, that lowers the cost at this price. */
extern void lsh_exemplars_economize(const LshPoints *points, const double *weight,
									LshExemplars *exemplars, double price);

/* Up to "steps" times, move each exemplar to its cluster's medoid.  Returns the rows' labels. */
extern int32 *lsh_exemplars_polish(const LshPoints *points, const double *weight,
								   LshExemplars *exemplars, int steps);

#endif
