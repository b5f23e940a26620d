/* A fitted model: all that is needed to label a point, and nothing that refers to a table. */
#ifndef LSH_MODEL_H
#define LSH_MODEL_H

#include "cluster/solution.h"

/* Distances here are in scaled units, as users see them. */
typedef struct LshCluster
{
	int number; /* what users see; unique, from 1 */
	int64 size; /* rows that are not noise */
	double radius;
	double reach;
	double outlier_factor;
	double *center;			  /* [width] raw: means, then the commonest categories */
	double *category_share;	  /* [ncat] the share of its rows in the centre's category */
	double *category_overall; /* [ncat] the share of all rows in that category */
} LshCluster;

typedef struct LshModel
{
	LshSpace *space;
	LshNames *names; /* of every category code in the model */
	LshHashing hashing;
	LshAlgorithm algorithm;
	LshSampler sampler;
	LshCenterKind kind;
	int64 rows; /* usable rows */
	int64 skipped;
	int64 noise_rows;
	int sample_size;
	int iterations;
	bool converged;
	double cost;
	double *overall_mean;	   /* [dims] raw, over rows that are not noise */
	double *overall_deviation; /* [dims] */

	int k;
	LshCluster *clusters; /* by ascending number */
} LshModel;

/* Run options->algorithm on the sample. */
extern LshModel *lsh_solve(const LshSample *sample, const LshOptions *options);

/* Centres are recomputed from the raw rows in float8, and numbered from the largest. */
extern LshModel *lsh_model_build(const LshSample *sample, const LshOptions *options,
								 const LshSolution *solution);

/* A model from k raw centres, numbered in their order. */
extern LshModel *lsh_model_from_centers(LshSpace *space, const double *centers, int k);

/* Give cluster i the number numbers[i], and restore the order. */
extern void lsh_model_renumber(LshModel *model, const int *numbers);

/* Walks fields into the enclosing object, version first.  Reading allocates *model. */
extern void lsh_model_walk(LshCodec *codec, LshModel **model);

#endif
