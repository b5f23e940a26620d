/*
 * Labels that stay on the workers of Citus, in a table that is colocated with the source.
 *
 * Each worker labels its own rows with assign(), by DML in the run's distributed transaction.
 */
#ifndef LSH_OUTPUT_CITUS_H
#define LSH_OUTPUT_CITUS_H

#include "pg/output_shape.h"

/* Distribute new, empty labels like their source, if it is distributed and they can be. */
extern void lsh_citus_colocate(const LshOutput *output, const LshShape *shape);

/* Create a labels view.  It reads the runs, which only this server has. */
extern void lsh_citus_keep_local(const char *sql);

/* Refuse distributed labels that the workers could not bring up to date from this source. */
extern void lsh_citus_check_labels(const LshPart *labels, const LshShape *shape);

/* The statements that give distributed labels the rows of the model in $1, in order. */
extern List *lsh_citus_label_sql(const LshPart *labels, const LshShape *shape);

#endif
