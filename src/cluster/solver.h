/* k-means on a sample, with its noise set aside once so that many k can be tried. */
#ifndef LSH_SOLVER_H
#define LSH_SOLVER_H

#include "cluster/cover.h"
#include "cluster/solution.h"

typedef struct LshSolver
{
	const LshSample *sample;
	const LshOptions *options;
	pg_prng_state random;
	bool prune;
	LshKmeans *whole; /* every row of the sample */
	LshCover *cover;  /* NULL if there is none, or no need for one */

	/* The rows that place the centres.  Clusterings and the arrays below are over these alone. */
	LshPoints points;
	int32 *rows; /* each one's row in the sample; NULL if they are all of it */
	LshKmeans *kmeans;
	double *balanced; /* the weight under options->balance; under a balance of 1 if that is auto */
	double *weight;	  /* the weight that gives the centres their final places */
} LshSolver;

static inline int
lsh_solver_row(const LshSolver *solver, int index)
{
	return solver->rows != NULL ? solver->rows[index] : index;
}

extern LshSolver *lsh_solver_create(const LshSample *sample, const LshOptions *options, bool prune);
extern void lsh_solver_free(LshSolver *solver);

/* 1, or less for a row of the sample that is kept but may be noise. */
extern double lsh_solver_trust(const LshSolver *solver, int row);

/* How many clusters clearly stand apart from the others. */
extern int lsh_count_separate(const LshSolver *solver, const LshClustering *clustering);

/* First centres, as options->init asks; fewer than k if there are fewer distinct rows. */
extern LshClustering *lsh_solver_seed(LshSolver *solver, int k);

/* The clustering that the centres in options->init lead to. */
extern LshClustering *lsh_start_from_given(LshSolver *solver);

/* Leave the winner in "held", and free "rival". */
extern void lsh_clustering_settle(LshClustering *held, LshClustering *rival, bool rival_wins);

/* Search from these centres for the best under options->balance. */
extern void lsh_solver_improve(LshSolver *solver, LshClustering *clustering);

/*
 * Many clusters show noise that the first cover was too coarse to see.  If there is any, set it
 * aside, replace *clustering with the same centres over the rows now kept, and return true.
 */
extern bool lsh_solver_prune_again(LshSolver *solver, LshClustering **clustering);

/* Label the whole sample, and set the reach. */
extern LshSolution *lsh_solver_finish(LshSolver *solver, const LshClustering *clustering);

/*
 * In solver_labels.c: where Lloyd's iterations lead from these labels of the solver's rows.  A
 * category that the labels have nothing to do with is given no say.
 */
extern LshClustering *lsh_solver_from_labels(LshSolver *solver, const int32 *label, int k);

#endif
