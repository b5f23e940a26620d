/* From a source to a settled sketch: the pilot, the design and the scan. */
#ifndef LSH_DRAW_H
#define LSH_DRAW_H

#include "pg/source.h"
#include "sample/pick.h"

/* A uniform sketch of a few thousand rows.  "rows" gets an estimate of the usable rows in all. */
extern LshSketch *lsh_pilot_sketch(LshSource *source, double *rows);

/*
 * Sketch the source for a sample of options->sample_size, or the default.  "size" gets the number
 * of rows to pick.  The sketch has "margin" times as many, and at least "least".
 */
extern LshSketch *lsh_sketch_source(LshSource *source, const LshOptions *options, double margin,
									int least, int *size);

/*
 * Rows that share an id are sampled all or none.  If this scan's sketch shows many such, a key is
 * an error; without one the source is set to a surer identity, and true asks for another scan.
 */
extern bool lsh_needs_other_ids(LshSource *source, const LshSketch *sketch);

#endif
