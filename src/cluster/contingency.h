/* Counting the rows that each pair of labels shares, and how far the two labellings agree. */
#ifndef LSH_CONTINGENCY_H
#define LSH_CONTINGENCY_H

#include "base/codec.h"

typedef struct LshContingency LshContingency;

/* Labels are any 64-bit codes. */
typedef struct LshCell
{
	uint64 cluster;
	uint64 truth;
	int64 count;
} LshCell;

typedef struct LshAgreement
{
	double ari;
	double nmi;		  /* over the arithmetic mean of the entropies */
	double f_measure; /* each class's F1 with its best cluster, weighted by the class's size */
} LshAgreement;

/* Lives in the current memory context.  Growing past maintenance_work_mem is an error. */
extern LshContingency *lsh_contingency_create(void);
extern void lsh_contingency_add(LshContingency *table, LshCell cell);

/* A copy of the cells, by cluster and then by truth. */
extern LshCell *lsh_contingency_cells(const LshContingency *table, int *count);

/* Writing stores the counts; reading adds the stored ones. */
extern void lsh_contingency_walk(LshCodec *codec, LshContingency *table);

/* NaN for an empty table. */
extern LshAgreement lsh_agreement(const LshContingency *table);

/* The share of rows that the best one-to-one matching of clusters to classes gets right. */
extern double lsh_accuracy(const LshContingency *table);

#endif
