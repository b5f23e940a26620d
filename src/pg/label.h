/* Scoring every row of a source into the rows of a labels table. */
#ifndef LSH_LABEL_H
#define LSH_LABEL_H

#include "cluster/totals.h"
#include "pg/output_rows.h"
#include "pg/output_shape.h"

/*
 * Add a row of this shape to "rows" for each row of shape->source that the active snapshot sees,
 * and count it in "tally" and in "totals", whose model labels it.  A NULL in the key is an error.
 */
extern void lsh_label_rows(const LshShape *shape, LshTotals *totals, LshTally *tally,
						   LshRows *rows);

#endif
