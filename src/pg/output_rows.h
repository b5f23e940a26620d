/*
 * Replacing the rows of an output's table.
 *
 * Rows are first gathered aside, while readers go on seeing the old ones, and then take their place
 * in one of two ways.  A swap of storage is fast and leaves no dead rows, but it skips triggers,
 * constraints and logical replication, needs an exclusive lock, and shows the new rows even to
 * older snapshots.  Ordinary DML has none of those traits.  To agree under every snapshot, the
 * tables of an output must all change in the one way or all in the other.
 */
#ifndef LSH_OUTPUT_ROWS_H
#define LSH_OUTPUT_ROWS_H

#include "pg/output.h"

/* Whether a swap would do all that DML would: the table is the caller's, with nothing added. */
extern bool lsh_part_can_swap(const LshPart *part);

/* Whether lsh_part_freeze can be used.  It can for nearly any table of the caller's. */
extern bool lsh_part_can_freeze(const LshPart *part);

/* Make a small table that DML changed look swapped.  Needs the exclusive lock. */
extern void lsh_part_freeze(const LshPart *part);

/* The written columns from "first" up to "end", each after "prefix". */
extern char *lsh_written_sql(const LshPart *part, int first, int end, const char *prefix);

/* That rows "kept" and "fresh" have one key, by the operators of the primary key's index. */
extern char *lsh_same_key_sql(const LshPart *part);

/* That row "kept" differs in any bit from the row whose columns have the prefix "fresh". */
extern char *lsh_differ_sql(const LshPart *part, const char *fresh);

typedef struct LshRows LshRows;

/* Gather rows of the columns part->written, in that order: for a swap, or else for DML. */
extern LshRows *lsh_rows_begin(const LshPart *part, bool for_swap);
extern void lsh_rows_add(LshRows *rows, const Datum *values, const bool *nulls);
extern void lsh_rows_end(LshRows *rows);

/* Needs the exclusive lock.  Rebuilding the indexes checks the key. */
extern void lsh_rows_swap(LshRows *rows);

/*
 * DML that touches only the rows that differ, in two steps so that a foreign key between tables
 * holds throughout.  Rows gathered for a swap will do.
 */
extern void lsh_rows_upsert(LshRows *rows, bool key_is_unique);
extern void lsh_rows_delete_others(LshRows *rows);

#endif
