/* Running a job on the shards of a table that Citus distributes. */
#ifndef LSH_SCAN_CITUS_H
#define LSH_SCAN_CITUS_H

#include "pg/scan.h"

extern void lsh_scan_citus(const LshSource *source, const LshJob *job, void *state);

#endif
