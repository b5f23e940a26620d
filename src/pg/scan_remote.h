/* Running a job on all the shards behind postgres_fdw at once. */
#ifndef LSH_SCAN_REMOTE_H
#define LSH_SCAN_REMOTE_H

#include "pg/scan_plan.h"

extern void lsh_scan_shards(const LshSource *source, const LshJob *job, void *state);

#endif
