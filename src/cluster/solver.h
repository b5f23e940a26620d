/* k-means on a sample, with its noise set aside once so that many k can be tried. */
#ifndef LSH_SOLVER_H
#define LSH_SOLVER_H

#include "cluster/kmeans.h"
#include "cluster/solution.h"

typedef struct LshSolver
{
	const LshSample *sample;
	const LshOptions *options;
	pg_prng_state random;

	/* The rows that place the centres.  Clusterings and the arrays below are over these alone. */
	LshPoints points;
	int32 *rows; /* each one's row in the sample; NULL if they are all of it */
	LshKmeans *kmeans;
	double *weight;
	double *balanced; /* the weight under options->balance; under a balance of 1 if that is auto */
} LshSolver;

extern LshSolver *lsh_solver_create(const LshSample *sample, const LshOptions *options, bool prune);
extern void lsh_solver_free(LshSolver *solver);

/* First centres, as options->init asks; fewer than k if there are fewer distinct rows. */
extern LshClustering *lsh_solver_seed(LshSolver *solver, int k);

/* The clustering that the centres in options->init lead to. */
extern LshClustering *lsh_start_from_given(LshSolver *solver);

/* Search from these centres for the best under options->balance. */
extern void lsh_solver_improve(LshSolver *solver, LshClustering *clustering);

/* Take back the noise that lies within the clusters, and label the whole sample. */
extern LshSolution *lsh_solver_finish(LshSolver *solver, const LshClustering *clustering);

extern void lsh_solution_free(LshSolution *solution);

#endif
