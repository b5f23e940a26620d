/* Joining the clusters that are only pieces of one mass. */
#ifndef LSH_PIECES_H
#define LSH_PIECES_H

#include "cluster/choose_length.h"

/* Replace the clustering with one that has a centre for each mass.  Returns whether it changed. */
extern bool lsh_join_pieces(LshSolver *solver, const LshDescriber *describer,
							LshClustering *clustering);

#endif
