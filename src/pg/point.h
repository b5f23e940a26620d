/* Reading a function's "any" argument as a point: an array, vector, number, row or literal. */
#ifndef LSH_POINT_H
#define LSH_POINT_H

#include "pg/reader.h"

/* What one call site has learnt about its argument.  Keep it with fn_extra. */
typedef struct LshPointArg LshPointArg;

/* Lives in the current memory context. */
extern LshPointArg *lsh_point_arg(FunctionCallInfo fcinfo, int argno);

/*
 * The features of this value, which is not NULL, for callers that have no model.  Honours
 * options->features, categorical, weight_column, metric and missing.  Returns NULL if the value
 * cannot tell, because an array in it is NULL.
 */
extern LshSpace *lsh_point_describe(LshPointArg *arg, Datum value, const LshOptions *options);

/* After lsh_point_describe: for each feature, whether it is text that nobody called categorical. */
extern const bool *lsh_point_unlisted_text(const LshPointArg *arg);

/*
 * Read later values as points of "space".  Call again when the space changes; it must live until
 * then.  "names" may be NULL.
 */
extern void lsh_point_bind(LshPointArg *arg, const LshSpace *space, LshNames *names);

/*
 * Right after lsh_point_bind: take weights from the field that the options name, if any.  What is
 * needed of the options is copied to the current memory context.
 */
extern void lsh_point_bind_weight(LshPointArg *arg, const LshOptions *options);

/* Whether these options would take weights from the same field as those that were bound. */
extern bool lsh_point_weighs_as(const LshPointArg *arg, const LshOptions *options);

/* As lsh_reader_read, from a value that is not NULL.  Returns its weight: 1, or NaN for NULL. */
extern double lsh_point_read(LshPointArg *arg, Datum value, double *point, LshTermNote *notes);

#endif
