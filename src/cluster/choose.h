/* Choosing the number of clusters. */
#ifndef LSH_CHOOSE_H
#define LSH_CHOOSE_H

#include "cluster/choose_length.h"

/* One number of clusters that was tried. */
typedef struct LshTrial
{
	int k;
	float *centers; /* [k * width] */
	LshDescription description;
	bool overlapping; /* half of the clusters or more are not clearly separate */
	bool polished;	  /* a search out of local optima has been made */
} LshTrial;

typedef struct LshChoice
{
	int count;
	LshTrial *trials; /* by ascending k */
	int best;
} LshChoice;

/*
 * Try each of "ks", which ascend; or, if there are none, search up to options->max_k.  A k above
 * the number of distinct rows is tried as that number.
 */
extern LshChoice *lsh_choose(LshSolver *solver, const int *ks, int nks);

/*
 * Take the clusters of the categories alone, the numbers alone or one column instead, if they are
 * as many and describe the rows more briefly.
 */
extern void lsh_prefer_fewer_features(LshSolver *solver, LshClustering *clustering);

/* The solver's best clustering from a trial's centres. */
extern LshClustering *lsh_trial_improve(LshSolver *solver, const LshTrial *trial);

extern void lsh_choice_free(LshChoice *choice);

#endif
