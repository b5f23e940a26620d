/* Batches of rows, and the count of those that cannot be used. */
#include "postgres.h"

#include <math.h>

#include "kernel/hash.h"
#include "kernel/rows.h"
#include "sample/batch.h"

/* A batch of this many numbers stays in the first-level cache. */
#define BATCH_NUMBERS 2048

/* A batch remembers up to about this many categories, so that it seldom copies their text. */
#define MOST_NAMES 16384

LshBatch *
lsh_batch_create(const LshSpace *space, bool weights, bool groups)
{
	LshBatch *batch = palloc0(sizeof(LshBatch));
	int rows = Min(Max(BATCH_NUMBERS / space->width / LSH_TILE, 1) * LSH_TILE, LSH_BATCH_ROWS);

	batch->capacity = rows;
	batch->points = palloc0(sizeof(double) * (rows * space->width + LSH_FOLD_BLOCK));
	batch->weights = weights ? palloc(sizeof(double) * rows) : NULL;
	batch->groups = groups ? palloc(sizeof(double) * rows) : NULL;
	batch->ids = palloc0(sizeof(uint64) * rows);
	batch->places = palloc0(sizeof(uint64) * rows);
	batch->names = lsh_names_create();
	return batch;
}

void
lsh_batch_take_notes(LshBatch *batch, const LshSpace *space)
{
	if (space->nsparse > 0)
		batch->notes = palloc0(sizeof(LshTermNote) * batch->capacity * space->nsparse);
}

void
lsh_batch_reset(LshBatch *batch)
{
	batch->count = 0;
	if (lsh_names_count(batch->names) > MOST_NAMES)
		lsh_names_clear(batch->names);
}

static void
move_row(LshBatch *batch, const LshSpace *space, int from, int to)
{
	Size width = space->width;

	memcpy(batch->points + to * width, batch->points + from * width, sizeof(double) * width);
	batch->ids[to] = batch->ids[from];
	batch->places[to] = batch->places[from];
	if (batch->weights != NULL)
		batch->weights[to] = batch->weights[from];
	if (batch->groups != NULL)
		batch->groups[to] = batch->groups[from];
	if (batch->notes != NULL)
		memcpy(lsh_batch_notes(batch, space, to), lsh_batch_notes(batch, space, from),
			   sizeof(LshTermNote) * space->nsparse);
}

void
lsh_batch_clean(LshBatch *batch, const LshSpace *space, LshTally *tally)
{
	Size width = space->width;
	int kept = 0;

	if (space->metric != LSH_COSINE &&
		LSH_KERNEL(lsh_all_finite)(batch->points, batch->count * width) &&
		(batch->weights == NULL || LSH_KERNEL(lsh_all_finite)(batch->weights, batch->count)))
	{
		tally->rows += batch->count;
		return;
	}
	for (int r = 0; r < batch->count; r++)
	{
		int fault = lsh_space_clean(space, batch->points + r * width, true);

		if (fault < 0 && batch->weights != NULL && isnan(batch->weights[r]))
			fault = space->nfeatures;
		if (fault >= 0)
		{
			tally->skipped++;
			tally->skipped_by[fault]++;
		}
		else if (kept++ != r)
			move_row(batch, space, r, kept - 1);
	}
	tally->rows += kept;
	batch->count = kept;
}

void
lsh_tally_init(LshTally *tally, const LshSpace *space)
{
	*tally = (LshTally){.skipped_by = palloc0(sizeof(int64) * (space->nfeatures + 1))};
}

void
lsh_count_walk(LshCodec *codec, const char *name, int64 *count)
{
	int64 stored = *count;

	lsh_codec_count(codec, name, &stored);
	if (!lsh_codec_reading(codec))
		return;
	*count += stored;
	lsh_codec_require(codec, *count <= INT64CONST(1) << 60, "It counts too many rows.");
}

void
lsh_tally_walk(LshCodec *codec, LshTally *tally, const LshSpace *space)
{
	lsh_count_walk(codec, "rows", &tally->rows);
	lsh_count_walk(codec, "skipped", &tally->skipped);
	for (int f = 0; f <= space->nfeatures; f++)
		lsh_count_walk(codec, "skipped by a feature", &tally->skipped_by[f]);
}
