/* Models that this backend has read, kept ready to score. */
#ifndef LSH_MODEL_CACHE_H
#define LSH_MODEL_CACHE_H

#include "cluster/score.h"
#include "pg/model_type.h"

typedef struct LshReadyModel
{
	const LshModel *model;
	LshScorer *scorer;
	LshDigest features; /* equal for models whose points are read alike */
} LshReadyModel;

/* The result lasts until the next call, so run no SQL while using it. */
extern const LshReadyModel *lsh_model_ready(Datum value);

#endif
