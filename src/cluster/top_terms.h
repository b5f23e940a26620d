/* The terms that set each cluster apart, for features that are reduced. */
#ifndef LSH_TOP_TERMS_H
#define LSH_TOP_TERMS_H

#include "cluster/model.h"

/* "rows" are the sample's rows cluster by cluster, and those of cluster i end at ends[i]. */
extern void lsh_find_top_terms(LshModel *model, const LshSample *sample, const int32 *rows,
							   const int *ends);

/* Walks a cluster's field "terms".  Reading allocates *lists. */
extern void lsh_top_terms_walk(LshCodec *codec, LshTopTerms **lists, int nsparse);

#endif
