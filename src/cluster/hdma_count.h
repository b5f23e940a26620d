/* HDMA's maximum-distance rule for the number of clusters. */
#ifndef LSH_HDMA_COUNT_H
#define LSH_HDMA_COUNT_H

#include "cluster/solver.h"

extern int lsh_count_by_distance(LshSolver *solver);

#endif
