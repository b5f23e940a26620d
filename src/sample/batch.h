/* Rows on their way from a scan to whatever consumes them. */
#ifndef LSH_BATCH_H
#define LSH_BATCH_H

#include "sample/names.h"
#include "sample/space.h"
#include "sample/terms.h"

#define LSH_BATCH_ROWS 256 /* at most; fewer when points are wide */

typedef struct LshBatch
{
	int count;
	int capacity;
	double *points;	 /* [count * width] raw; a NULL number is NaN */
	double *weights; /* [count] finite and not negative, or NaN for NULL; NULL if rows weigh 1 */
	double *groups;	 /* [count] the code of the stratum or truth columns; NULL if there are none */
	uint64 *ids;	 /* [count] a hash that identifies the row */
	uint64 *places;	 /* [count] where a heap scan found it, or 0 */
	LshTermNote *notes; /* [count * nsparse], or NULL */
	LshNames *names;	/* knows every category code in "points", and every word in "notes" */
} LshBatch;

/* How many rows were used and how many not.  Sums of integers, so parts add up in any order. */
typedef struct LshTally
{
	int64 rows;
	int64 skipped;
	int64 *skipped_by; /* [nfeatures + 1] by the first feature at fault; last, the weight */
} LshTally;

extern LshBatch *lsh_batch_create(const LshSpace *space, bool weights, bool groups);

/* Make room for notes, if the space has sparse features.  A model's top terms come from them. */
extern void lsh_batch_take_notes(LshBatch *batch, const LshSpace *space);

static inline LshTermNote *
lsh_batch_notes(const LshBatch *batch, const LshSpace *space, int row)
{
	return batch->notes != NULL ? batch->notes + (Size) row * space->nsparse : NULL;
}

/* Empty the batch, and its names too if they have grown many. */
extern void lsh_batch_reset(LshBatch *batch);

/* Drop unusable rows, closing the gaps, and count both kinds in "tally". */
extern void lsh_batch_clean(LshBatch *batch, const LshSpace *space, LshTally *tally);

extern void lsh_tally_init(LshTally *tally, const LshSpace *space);

/* Writing stores the count or tally; reading adds the stored one to it. */
extern void lsh_count_walk(LshCodec *codec, const char *name, int64 *count);
extern void lsh_tally_walk(LshCodec *codec, LshTally *tally, const LshSpace *space);

#endif
