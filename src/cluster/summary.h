/* What sets a cluster apart, in words. */
#ifndef LSH_SUMMARY_H
#define LSH_SUMMARY_H

#include "cluster/model.h"

/* "high methane, low airflow", for model->clusters[cluster]. */
extern char *lsh_summary(const LshModel *model, int cluster);

#endif
