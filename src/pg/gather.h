/* Gathering an aggregate's points into a sketch. */
#ifndef LSH_GATHER_H
#define LSH_GATHER_H

#include "pg/point.h"
#include "pg/sketch_type.h"

/* One group's rows. */
typedef struct LshGathering
{
	MemoryContext context;
	LshOptions *options;
	bool for_model; /* it is fitted at once, not stored */
	bool partial;	/* other processes have the rest of the group's rows */
	LshSketchValue value;
	int64 early_nulls; /* rows that came before the features were known */
	bool *unlisted_text;

	struct LshCallSite *site; /* where its latest rows may still be waiting */
	MemoryContextCallback forget;
	uint64 salt;
} LshGathering;

/* Start from a model's features, scaling and hash functions, before any row. */
extern void lsh_gather_use_template(LshGathering *gathering, const struct LshModel *model);

/* Add argument "argno" of the transition function. */
extern void lsh_gather(LshGathering *gathering, FunctionCallInfo fcinfo, int argno);

/* Bring the sketch up to date, if there is one. */
extern void lsh_gather_flush(LshGathering *gathering);

#endif
