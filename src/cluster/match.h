/* The best one-to-one matching. */
#ifndef LSH_MATCH_H
#define LSH_MATCH_H

#include "cluster/model.h"

/* Minimise the sum of cost[row * columns + column].  Returns each row's column, or -1. */
extern int *lsh_match(const double *cost, int rows, int columns);

/*
 * The same when each row has only "degree" choices: choice i of a row is the column
 * targets[row * degree + i], at cost[row * degree + i].  A target of -1 is no choice.  There must
 * be a way to match every row.
 */
extern int *lsh_match_sparse(const double *cost, const int *targets, int degree, int rows,
							 int columns);

/*
 * Give each cluster the number of its match in "previous", which has the same features, and the
 * others numbers after "highest_used".  Clusters too far apart to be one do not match.  Returns the
 * drift.
 */
extern double lsh_model_keep_numbers(LshModel *model, const LshModel *previous, int highest_used);

/*
 * The furthest that a centre moved from its match, in its radii.  A cluster that vanished while
 * another appeared counts as having moved there.
 */
extern double lsh_model_drift(const LshModel *model, const LshModel *previous);

/* Use up a number that no cluster of this model, or of those before it, has had. */
extern int lsh_model_new_number(LshModel *model);

#endif
