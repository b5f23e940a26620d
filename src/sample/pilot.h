/* What a small uniform sample tells about the table: bucket widths, strata and their spreads. */
#ifndef LSH_PILOT_H
#define LSH_PILOT_H

#include "sample/hasher.h"
#include "sample/sample.h"

#define LSH_PILOT_ROWS 4096

/* Fold the sample's rows from "first" on, and return how many the tile holds. */
extern int lsh_fold_sample(const LshSample *sample, LshFolder *folder, int first, LshTile *tile);

/* A bucket width, in scaled units, at which neighbours tend to share buckets. */
extern double lsh_pilot_width(const LshSample *pilot, uint64 seed);

/* The weight that counts as one row, among these. */
extern double lsh_weight_unit(const double *weights, int count);

/*
 * Complete a uniform design for options->sampler and a table of about "rows".  Returns how many
 * rows to pick: design->size as it was, unless options->precision says otherwise.
 */
extern int lsh_design_from_pilot(LshDesign *design, const LshSample *pilot, double rows,
								 const LshOptions *options);

/*
 * Set what a complete design can expect of a table of about "rows".  "pilot" may be NULL if the
 * design is uniform.
 */
extern void lsh_design_foretell(LshDesign *design, const LshSample *pilot, double rows);

#endif
