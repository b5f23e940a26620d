/* The best one-to-one matching. */
#ifndef LSH_MATCH_H
#define LSH_MATCH_H

#include "cluster/model.h"

/* Minimise the sum of cost[row * columns + column].  Returns each row's column, or -1. */
extern int *lsh_match(const double *cost, int rows, int columns);

/*
 * Give each cluster the number of its match in "previous", which has the same features, and the
 * others numbers after "highest_used".  Returns the furthest that a centre moved, in its radii.
 */
extern double lsh_model_keep_numbers(LshModel *model, const LshModel *previous, int highest_used);

#endif
