/* What sets a cluster apart, in words. */
#ifndef LSH_SUMMARY_H
#define LSH_SUMMARY_H

#include "cluster/model.h"

/* "high methane, low airflow", for model->clusters[cluster]. */
extern char *lsh_summary(const LshModel *model, int cluster);

/*
 * How far a cluster lies from all rows at one position of a point, in standard deviations of all
 * rows; 0 where they do not vary.  For a category, it compares the shares of the cluster's own.
 */
extern double lsh_contrast(const LshModel *model, int cluster, int position);

/* A number of this kind as a person reads it, precise enough to tell values "step" apart. */
extern char *lsh_value_text(LshFeatureKind kind, double value, double step);

#endif
