/* Running a job inside a query, through the aggregate lshsample.scan_part. */
#ifndef LSH_SCAN_PART_H
#define LSH_SCAN_PART_H

#include "pg/scan_plan.h"

/* The aggregate's first argument. */
extern bytea *lsh_part_setup(const LshLayout *layout, const LshJob *job, void *state);

/* A query that runs the job on "relation", which has the source's columns.  "setup" is SQL. */
extern char *lsh_part_query(const LshSource *source, const char *relation, const char *setup);

/* Add the query's result, if it was not NULL, to "state". */
extern void lsh_part_add(const bytea *result, const LshJob *job, void *state);

#endif
