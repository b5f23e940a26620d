/* Scoring points against a model: the one place where a row gets its cluster. */
#ifndef LSH_SCORE_H
#define LSH_SCORE_H

#include "cluster/model.h"

typedef struct LshAssignment
{
	int cluster;	 /* an index into model->clusters, or -1 if the point is unusable */
	double distance; /* as users see it */
	double score;	 /* above 1 for noise */
} LshAssignment;

typedef struct LshScorer LshScorer;

/* The model must outlive the scorer. */
extern LshScorer *lsh_scorer_create(const LshModel *model);

/*
 * Score raw points, which may be unusable.  Missing numbers are filled in place.  A point's result
 * does not depend on the points scored with it.
 */
extern void lsh_score(LshScorer *scorer, double *points, int count, LshAssignment *results);

/* Only the cluster of one point. */
extern int lsh_score_cluster(LshScorer *scorer, double *point);

#endif
