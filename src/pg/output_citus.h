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

/* Refuse a table that Citus manages, but for labels that its workers can write from this source. */
extern void lsh_citus_check_table(const LshPart *part, const LshShape *shape);

/* The statements that give distributed labels the rows of the model in $1, in order. */
extern List *lsh_citus_label_sql(const LshPart *labels, const LshShape *shape);

/*
 * Analyze the shards of distributed labels that lie on this server.  False if there are none.
 * Citus refuses to analyze a table once the transaction has used such a shard.
 */
extern bool lsh_citus_analyze_here(const LshPart *labels);

#endif
