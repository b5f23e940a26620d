/* From a source to a sample and a model. */
#ifndef LSH_FIT_H
#define LSH_FIT_H

#include "cluster/model.h"
#include "pg/source.h"

/* A source with no usable row is an error.  A source->space that is already scaled stays so. */
extern LshSample *lsh_draw(LshSource *source, const LshOptions *options);

/* Draw, solve and refine. */
extern LshModel *lsh_fit(LshSource *source, const LshOptions *options);

#endif
