/* Groups of sample rows, each of which one of its rows stands for. */
#ifndef LSH_GROUPS_H
#define LSH_GROUPS_H

#include "sample/sample.h"

typedef struct LshGroups
{
	LshPoints points; /* one for each group */
	int32 *row;		  /* [points.count] the sample row that the point is */
	double *weight;	  /* [points.count] the sum over the group's rows */
	int32 *group_of;  /* [the sample's count] or -1 for a row that was left out */
} LshGroups;

/*
 * Group equal rows, in the order of their first appearance.  Rows of weight 0 are left out; some
 * row has more.
 */
extern LshGroups lsh_groups_of_equals(const LshPoints *points, const double *weight);

/* Make each row of positive weight a group. */
extern LshGroups lsh_groups_of_one(const LshPoints *points, const double *weight);

/*
 * Merge each group g into group leader[g], which is its own leader, or drop it if that is -1.
 * "rows" is the sample's count.  Leaders keep their order.
 */
extern LshGroups lsh_groups_merge(const LshGroups *groups, const int32 *leader, int rows);

extern void lsh_groups_free(LshGroups *groups);

/*
 * The weighted mean and the commonest categories of the rows with each label from 0 to k - 1.
 * [k * width], from lsh_big_alloc.
 */
extern float *lsh_label_means(const LshPoints *points, const int32 *label, const double *weight,
							  int k);

/*
 * The rows in order of their labels, from lsh_big_alloc.  "start" is k + 1 zeros, and gets where
 * each label's rows begin.
 */
extern int32 *lsh_rows_by_label(const int32 *label, int count, int k, int *start);

/* The same rows, with distances to which categories add nothing. */
extern LshPoints lsh_without_mismatch(const LshPoints *points);

#endif
