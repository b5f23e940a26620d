/* Sketches as SQL values. */
#ifndef LSH_SKETCH_TYPE_H
#define LSH_SKETCH_TYPE_H

#include "sample/sketch.h"

typedef struct LshSketchValue
{
	LshSketch *sketch; /* NULL before the first rows */

	/* The options that were given with the rows but take effect when they are fitted. */
	LshScaling scale;
	double category_weight;
	List *feature_weights;
	double width;
	int hashes;
	int tables;
} LshSketchValue;

/* Whether a call gives an option that a template would settle. */
extern bool lsh_sets_scaling(const LshOptions *options);

/* Copy those options from a call to the value, or back to a call that does not set them itself. */
extern void lsh_sketch_value_remember(LshSketchValue *value, const LshOptions *options);
extern void lsh_sketch_value_recall(const LshSketchValue *value, LshOptions *options);

extern void lsh_sketch_value_write(LshCodec *codec, LshSketchValue *value);

/* Merge a stored sketch into "value", whose own sketch is made in "context" if it has none. */
extern void lsh_sketch_value_add(LshCodec *codec, LshSketchValue *value, MemoryContext context);

/* The same two, for the bytes of a SQL value.  The first settles the sketch. */
extern Datum lsh_sketch_value_to_datum(LshSketchValue *value);
extern void lsh_sketch_value_add_datum(Datum stored, LshSketchValue *value, MemoryContext context);

#endif
