/* Reading the heap tables of a direct plan. */
#ifndef LSH_SCAN_HEAP_H
#define LSH_SCAN_HEAP_H

#include "pg/query.h"
#include "pg/scan_plan.h"
#include "sample/sketch.h"

/* An open heap.  Whoever makes one has checked the caller's rights and holds the table's lock. */
typedef struct LshHeapCursor LshHeapCursor;

/* Its rows go to the job.  "number" is the heap's index in the plan. */
extern LshHeapCursor *lsh_heap_open(const LshHeap *heap, int number, const LshLayout *layout,
									const LshJob *job, void *state);
extern void lsh_heap_read(LshHeapCursor *cursor, BlockNumber first, BlockNumber count);
extern void lsh_heap_close(LshHeapCursor *cursor);

/*
 * Find the places of up to "wanted" random rows in a bounded number of random blocks, reading no
 * features.  Returns an estimate of the number of rows, which is exact if "complete" is set.
 */
extern double lsh_heap_probe(const LshScanPlan *plan, int wanted, uint64 **places, int *count,
							 bool *complete);

/* Give the job the rows at these places, which ascend. */
extern void lsh_heap_fetch(const LshScanPlan *plan, const uint64 *places, int count,
						   const LshJob *job, void *state);

/* The same for all of the plan's columns, as values. */
extern void lsh_heap_fetch_rows(const LshScanPlan *plan, const uint64 *places, int count,
								LshRowVisitor visit, void *context);

/* Read every block, with parallel workers if the plan allows and is large enough. */
extern void lsh_heap_scan(const LshScanPlan *plan, const LshJob *job, void *state);

#endif
