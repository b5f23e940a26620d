/* Fitting the parts of a model that rank rows.  docs/anomalies.md gives the formulas. */
#ifndef LSH_ANOMALY_H
#define LSH_ANOMALY_H

#include "cluster/score.h"

/*
 * Set the typical distance, the weight of rare categories and the outlier factors of a model whose
 * sizes and categories are known.  "results" has the sample's rows as the model scores them.
 */
extern void lsh_fit_ranking(LshModel *model, const LshSample *sample, const LshAssignment *results);

/*
 * Set the threshold so that this share of the table's rows is noise.  "pull" is the weight with
 * which each row of the sample placed its centre, or NULL if the whole table placed them.
 */
extern void lsh_fit_threshold(LshModel *model, const LshSample *sample, const double *pull,
							  double contamination);

#endif
