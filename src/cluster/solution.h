/* What an algorithm makes of a sample, in working units.  lsh_model_build makes it a model. */
#ifndef LSH_SOLUTION_H
#define LSH_SOLUTION_H

#include "sample/sample.h"

/*
 * A point and the ball around it that holds ordinary rows.  A row inside any site's ball, or
 * within reach of its own centre, is not noise.
 */
typedef struct LshSites
{
	int count;
	float *points;	/* [count * width] */
	float *reach;	/* [count] a distance, not squared */
	int32 *cluster; /* [count] */
} LshSites;

typedef enum LshCenterKind
{
	LSH_CENTER_MEAN,	 /* the mean of the rows with pull; a row joins the nearest centre */
	LSH_CENTER_EXEMPLAR, /* a row of the sample; a row joins the nearest centre */
	LSH_CENTER_SHAPE	 /* the mean, for display only; a row joins the nearest site's cluster */
} LshCenterKind;

typedef struct LshSolution
{
	int k;
	LshCenterKind kind;
	float *centers;	 /* [k * width] */
	int32 *exemplar; /* [k] for LSH_CENTER_EXEMPLAR */
	int32 *label;	 /* [count] 0 to k - 1, for noise too */
	double *pull;	 /* [count] the weight with which each row placed its centre; 0 if pruned */
	float *reach;	 /* [k] NULL for LSH_CENTER_SHAPE */
	LshSites sites;	 /* the kept points of a shape, or dense places beyond every centre's reach */
	int iterations;
	bool converged;
} LshSolution;

extern LshSolution *lsh_solve_kmeans(const LshSample *sample, const LshOptions *options);
extern LshSolution *lsh_solve_hdma(const LshSample *sample, const LshOptions *options);
extern LshSolution *lsh_solve_affinity(const LshSample *sample, const LshOptions *options);
extern LshSolution *lsh_solve_canopy(const LshSample *sample, const LshOptions *options);
extern LshSolution *lsh_solve_nnaf(const LshSample *sample, const LshOptions *options);

#endif
