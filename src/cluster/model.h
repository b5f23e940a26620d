/* A fitted model: all that is needed to label a point, and nothing that refers to a table. */
#ifndef LSH_MODEL_H
#define LSH_MODEL_H

#include "cluster/solution.h"

/* A cluster lists at most this many categories of a column. */
#define LSH_LISTED_CATEGORIES 12

/* The commonest categories of one column in one cluster, as the sample had them. */
typedef struct LshCategories
{
	int count;
	double *codes;	/* [count] commonest first */
	double *shares; /* [count] */
} LshCategories;

/* A cluster lists at most this many terms of a sparse feature. */
#define LSH_LISTED_TERMS 20

/* As the sample had it.  Under the cosine metric each row's terms are first of unit length. */
typedef struct LshTopTerm
{
	char *text;
	double mean;	/* in the cluster */
	double overall; /* the mean and deviation of all rows that are not noise */
	double deviation;
	double share; /* of the cluster's rows that have it */
} LshTopTerm;

/* The terms whose mean in a cluster is furthest beyond that in the others, furthest first. */
typedef struct LshTopTerms
{
	int count;
	LshTopTerm *terms;
} LshTopTerms;

/* Distances here are in scaled units, as users see them. */
typedef struct LshCluster
{
	int number; /* what users see; unique, from 1 */
	int64 size; /* rows that are not noise */
	double radius;
	double reach;			   /* DBL_MAX if it has no limit */
	double outlier_factor;	   /* its isolation, in typical distances */
	double *center;			   /* [width] raw: means, then the commonest categories */
	double *category_share;	   /* [ncat] the share of its rows in the centre's category */
	double *category_overall;  /* [ncat] the share of all rows in that category */
	LshCategories *categories; /* [ncat] */
	LshTopTerms *top_terms;	   /* [nsparse] */
} LshCluster;

/* LshSites as a model keeps them. */
typedef struct LshModelSites
{
	int count;
	double *points; /* [count * width] raw */
	double *reach;	/* [count] */
	int *cluster;	/* [count] an index into the model's clusters */
} LshModelSites;

/* What turns distances into scores; see docs/anomalies.md. */
typedef struct LshAnomaly
{
	double typical;	 /* the distance that counts as 1 */
	double surprise; /* what a category adds to the squared strangeness for each e-fold of rarity */
	double threshold; /* rows stranger than this are noise; if 0, those beyond every reach are */
} LshAnomaly;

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
	int highest_number;	  /* ever given to a cluster, in this model or those that it replaced */
	LshCluster *clusters; /* by ascending number */
	LshModelSites sites;
	LshAnomaly anomaly;
} LshModel;

/* Run options->algorithm on the sample. */
extern LshModel *lsh_solve(const LshSample *sample, const LshOptions *options);

/* Centres are recomputed from the raw rows in float8, and numbered from the largest. */
extern LshModel *lsh_model_build(const LshSample *sample, const LshOptions *options,
								 const LshSolution *solution);

/* A model of k clusters, numbered in their order, whose centres and figures are zero. */
extern LshModel *lsh_model_create(LshSpace *space, int k);

/* A model from k raw centres, numbered in their order. */
extern LshModel *lsh_model_from_centers(LshSpace *space, const double *centers, int k);

/* Give cluster i the number numbers[i], and restore the order. */
extern void lsh_model_renumber(LshModel *model, const int *numbers);

/* The share of all rows in a category, as far as the clusters' lists tell. */
extern double lsh_model_category_share(const LshModel *model, int column, double code);

/* A category's place in the list, or -1. */
static inline int
lsh_categories_find(const LshCategories *list, double code)
{
	int found = -1;

	for (int listed = 0; listed < list->count; listed++)
		found = list->codes[listed] == code ? listed : found;
	return found;
}

/* Walks fields into the enclosing object, version first.  Reading allocates *model. */
extern void lsh_model_walk(LshCodec *codec, LshModel **stored);

#endif
