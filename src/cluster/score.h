/* Scoring points against a model: the one place where a row gets its cluster. */
#ifndef LSH_SCORE_H
#define LSH_SCORE_H

#include <math.h>

#include "cluster/model.h"
#include "cluster/score_finder.h"

typedef struct LshAssignment
{
	int cluster;	 /* an index into model->clusters, or -1 if the point is unusable */
	double distance; /* as users see it */
	double score;	 /* above 1 for noise */
} LshAssignment;

#define LSH_UNUSABLE ((LshAssignment){.cluster = -1, .distance = NAN, .score = INFINITY})

typedef struct LshScorer LshScorer;

/* The model must outlive the scorer. */
extern LshScorer *lsh_scorer_create(const LshModel *model);

/*
 * Score raw points, which may be unusable.  Missing numbers are filled in place.  A point's result
 * does not depend on the points scored with it.
 */
extern void lsh_score(LshScorer *scorer, double *points, int count, LshAssignment *results);

/*
 * Read "count" rows of a sample, from "first" on and at most LSH_BATCH_ROWS, into "points" and
 * score them.  "labels", if not NULL, are trusted to be the sample's nearest centres.
 */
extern void lsh_score_sample(LshScorer *scorer, const LshSample *sample, const int32 *labels,
							 int first, int count, double *points, LshAssignment *results);

/* From now on a score need only lie on the right side of 1, which is quicker to find. */
extern void lsh_scorer_flag_only(LshScorer *scorer);

/* Only the cluster of one point. */
extern int lsh_score_cluster(LshScorer *scorer, double *point);

/*
 * From now on, scoring up to "rows" points neither allocates, reports nor checks for interrupts,
 * so one thread at a time may do it.
 */
extern void lsh_scorer_detach(LshScorer *scorer, int rows);

/* [k * width] the centres as cluster/score_finder.h places them. */
extern double *lsh_placed_centers(const LshModel *model, const LshRuler *ruler);

#endif
