/* Creating the relations of an output, and changing them when the source has changed. */
#ifndef LSH_OUTPUT_RESHAPE_H
#define LSH_OUTPUT_RESHAPE_H

#include "pg/output_shape.h"

/* Raise now what lsh_part_reshape is sure to refuse. */
extern void lsh_part_check_shape(const LshOutput *output, LshPartKind kind, const LshShape *shape);

/* Create, alter or drop the part if it differs.  Altering a table empties it. */
extern void lsh_part_reshape(LshOutput *output, LshPartKind kind, const LshShape *shape);

#endif
