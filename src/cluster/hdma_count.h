/* HDMA's maximum-distance rule for the number of clusters. */
#ifndef LSH_HDMA_COUNT_H
#define LSH_HDMA_COUNT_H

#include "cluster/solver.h"

typedef struct LshCounts
{
	int k;
	int finest; /* more than k if the gaps fall again, as they do where clusters lie in groups */
} LshCounts;

extern LshCounts lsh_count_by_distance(LshSolver *solver);

#endif
