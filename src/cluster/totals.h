/* Exact sums by cluster over a scan.  They come out the same in any order and any split. */
#ifndef LSH_TOTALS_H
#define LSH_TOTALS_H

#include "cluster/score.h"

typedef struct LshTotals LshTotals;

/* With "means", also sum what lsh_totals_move_centers needs; with "prune", without noise rows. */
extern LshTotals *lsh_totals_create(const LshModel *model, bool means, bool prune);

/*
 * Score the batch and add it.  "results", if not NULL, gets one entry per row, with a score that
 * tells noise but does not rank.  A row with a NULL weight is unusable.
 */
extern void lsh_totals_add(LshTotals *totals, LshBatch *batch, LshAssignment *results);

/* Add a row that is already scored and stands for "rows" rows.  Not for totals with means. */
extern void lsh_totals_count(LshTotals *totals, const LshAssignment *result, double weight,
							 double rows);

/* The model that rows are scored against. */
extern const LshModel *lsh_totals_model(const LshTotals *totals);

/* Writing stores the arguments of lsh_totals_create; reading makes empty totals from them. */
extern void lsh_totals_walk_setup(LshCodec *codec, LshTotals **totals);

/* Writing stores the sums; reading adds the stored ones. */
extern void lsh_totals_walk(LshCodec *codec, LshTotals *totals);

/* Replace the model's estimates (sizes, radii, cost, row counts) with the exact figures. */
extern void lsh_totals_apply(const LshTotals *totals, LshModel *model);

/* Move the centres to the exact means.  Returns whether any moved noticeably. */
extern bool lsh_totals_move_centers(const LshTotals *totals, LshModel *model);

#endif
