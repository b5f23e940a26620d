/* Running a job over every row of a source, in parallel where possible. */
#ifndef LSH_SCAN_H
#define LSH_SCAN_H

#include "pg/source.h"
#include "sample/batch.h"

/*
 * Each part of a scan has a state of its own, and the parts' results are added to the caller's.
 * That sum must not depend on how the rows were split or ordered.  Both walks may be fed
 * arbitrary bytes.
 */
typedef struct LshJob
{
	/* Writing stores what a part needs to start; reading makes an empty *state from that. */
	void (*walk_setup)(LshCodec *codec, void **state);

	/* The batch may hold unusable rows, and may be changed. */
	void (*add)(void *state, LshBatch *batch);

	/* Writing stores a part's result; reading adds a stored result to "state". */
	void (*walk_result)(LshCodec *codec, void *state);

	/* The space that the state expects points in. */
	const LshSpace *(*space)(const void *state);

	/* Roughly the most bytes that a result can take.  May be NULL if results are small. */
	double (*result_bytes)(const void *state);

	/* Whether batches must have notes of sparse features' terms.  May be NULL for never. */
	bool (*needs_notes)(const void *state);
} LshJob;

extern const LshJob lsh_sketch_job;	  /* on LshSketch */
extern const LshJob lsh_totals_job;	  /* on LshTotals */
extern const LshJob lsh_evaluate_job; /* see evaluate.c */

/* Add every row that the active snapshot sees to "state". */
extern void lsh_scan(LshSource *source, const LshJob *job, void *state);

/* Gets a row's columns in the order of its plan; see scan_plan.h. */
typedef void (*LshPickVisitor)(void *context, uint64 id, const Datum *values, const bool *nulls);

/*
 * Show the visitor the rows with these ascending ids.  The plan must not be direct.  False if rows
 * turn out to share an address, as in a table that is partitioned on its shard.
 */
extern bool lsh_scan_picked(LshSource *source, const uint64 *ids, int count, LshPickVisitor visit,
							void *context);

#endif
