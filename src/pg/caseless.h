/*
 * Going on from a model or sketch that tells letter cases apart, with a column that no longer does.
 * So a change from text to citext costs neither cluster numbers nor stored sketches.
 */
#ifndef LSH_CASELESS_H
#define LSH_CASELESS_H

#include "cluster/model.h"
#include "sample/sketch.h"

/*
 * Ignore case in each category of "space" that does so at its place in "other".  Returns whether
 * any did not yet.
 */
extern bool lsh_space_ignore_case_as(LshSpace *space, const LshSpace *other);

/* The same for a model, which may be NULL.  It is then fit only to be matched or started from. */
extern void lsh_centers_ignore_case_as(LshModel *model, const LshSpace *other);

/* Put the caseless categories of the rows that an unhashed sketch holds into lower case. */
extern void lsh_sketch_lower_case(LshSketch *sketch);

#endif
