/* Reading a function's "any" argument as bare numbers, for callers that have no space. */
#ifndef LSH_POINT_NUMBERS_H
#define LSH_POINT_NUMBERS_H

#include "fmgr.h"

#include "sample/keys.h"

/* What one call site has learnt about its argument.  Keep it with fn_extra. */
typedef struct LshNumbersArg LshNumbersArg;

/* Lives in the current memory context. */
extern LshNumbersArg *lsh_numbers_arg(FunctionCallInfo fcinfo, int argno);

/*
 * All the numbers of a value that is not NULL; values may differ in length.  They last until the
 * next call.  A row with a NULL field has a "dims" of 0.
 */
extern LshKeyPoint lsh_point_numbers(LshNumbersArg *arg, Datum value);

#endif
