/* Clusters that one column sets apart. */
#ifndef LSH_GAPS_H
#define LSH_GAPS_H

#include "cluster/solver.h"

/*
 * A cluster for each stretch of this column between wide gaps, if there are from "least" to "most"
 * of them; else NULL.  Standardising stretches a column that holds no clusters as much as one that
 * does, so the least cost may lie elsewhere, in cutting through the idle ones.
 */
extern LshClustering *lsh_cluster_by_gaps(LshSolver *solver, int column, int least, int most);

#endif
