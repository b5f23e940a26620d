/* From a source to a sample and a model. */
#ifndef LSH_FIT_H
#define LSH_FIT_H

#include "cluster/model.h"
#include "pg/arguments.h"
#include "pg/source.h"

/* The arguments that fit and cluster share. */
extern const LshPositions lsh_fit_positions;

/* A source with no usable row is an error.  A source->space that is already scaled stays so. */
extern LshSample *lsh_draw(LshSource *source, const LshOptions *options);

/* Draw, solve and refine. */
extern LshModel *lsh_fit(LshSource *source, const LshOptions *options);

#endif
