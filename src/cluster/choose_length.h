/* The measure by which k is chosen. */
#ifndef LSH_CHOOSE_LENGTH_H
#define LSH_CHOOSE_LENGTH_H

#include "cluster/solver.h"

/* The nats needed to send the clusters and then each of the solver's rows, less a constant. */
extern double lsh_description_length(const LshSolver *solver, const LshClustering *clustering);

#endif
