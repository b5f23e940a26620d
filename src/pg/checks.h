/* What a sketch's rows reveal about the caller's input. */
#ifndef LSH_CHECKS_H
#define LSH_CHECKS_H

#include "sample/sketch.h"

/*
 * Refuse text features that are really numbers or, if "rows" is the size of the table and not 0,
 * identifiers.  "unlisted_text" says by feature which to look at, and may be NULL.
 */
extern void lsh_check_text_features(const LshSketch *sketch, const bool *unlisted_text,
									double rows);

extern bool lsh_many_skipped(int64 rows, int64 skipped);

/* Warn if many rows were skipped, and name the main cause. */
extern void lsh_check_skipped(const LshSpace *space, const LshTally *tally);

/* Raise the error for a sketch with no rows to fit.  "what" is the source. */
extern void lsh_report_no_rows(const LshSketch *sketch, const char *what);

/* Whether the centres of a fit would fit in memory if there were that many rows; or else refuse. */
extern bool lsh_centers_fit(const LshOptions *options, const LshSpace *space, double rows);
extern void lsh_check_centers_fit(const LshOptions *options, const LshSpace *space, double rows);

#endif
