/* Running a job inside a query, through the aggregate lshsample.scan_part. */
#ifndef LSH_SCAN_PART_H
#define LSH_SCAN_PART_H

#include "pg/scan_plan.h"

/* The aggregate's first argument. */
extern bytea *lsh_part_setup(const LshLayout *layout, const LshJob *job, void *state);

/* A query that runs the job on the source or one shard.  Its $1 is the setup. */
extern char *lsh_part_query(const LshSource *source, const LshShard *shard);

/* The same over any query whose columns are c0, c1 and so on. */
extern char *lsh_part_query_over(const char *rows, int count);

/* A query that fails if the foreign table's server cannot run parts. */
extern char *lsh_part_probe(const char *table, const char *column);

/* Add the query's result, if it was not NULL, to "state". */
extern void lsh_part_add(Datum result, const LshJob *job, void *state);

/* Run a query whose rows are such results, and add them all. */
extern void lsh_part_run(const char *sql, const bytea *setup, const LshJob *job, void *state);

#endif
