/* What all our aggregates do with their states. */
#ifndef LSH_AGGREGATE_STATE_H
#define LSH_AGGREGATE_STATE_H

#include "fmgr.h"

/* The memory context for states.  A call from outside an aggregate is an error. */
extern MemoryContext lsh_aggregate_context(FunctionCallInfo fcinfo);

/* The result of a function that returns a state which may still be NULL. */
extern Datum lsh_state_or_null(FunctionCallInfo fcinfo, void *state);

#endif
