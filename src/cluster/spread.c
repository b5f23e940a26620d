/* How far rows lie from their centres. */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "base/loop.h"
#include "base/memory.h"
#include "base/select.h"
#include "cluster/spread.h"

/* Quartiles of this many rows are within a few percent, so a centre's other rows are not read. */
#define SPREAD_ROWS 1024

/* Tukey's "far out" fence: this many interquartile ranges above the upper quartile. */
#define FENCE_RANGES 3.0

/* A tail is followed until this share of the weight is held, but for at most so many fences. */
#define TAIL_SHARE 0.99
#define TAIL_FENCES 3.0

static void
measure_one(LshWeighted *items, int count, LshSpread *spread)
{
	double lower = sqrt(lsh_weighted_quantile(items, count, 0.25));
	double upper = sqrt(lsh_weighted_quantile(items, count, 0.75));
	double near_weight = 0, beyond_weight = 0;
	int beyond = 0;

	spread->upper = upper;

	/* Equal rows lie a little off a centre that others pull, but that is no spread. */
	if (lower == upper && count > 2)
		return;

	/* Few rows lie closer to their own mean than new rows will. */
	spread->fence = (upper + FENCE_RANGES * (upper - lower)) * (1 + 3.0 / count);
	spread->tail = spread->fence;

	double fence2 = spread->fence * spread->fence;

	for (int i = 0; i < count; i++)
	{
		if (items[i].value > fence2 * TAIL_FENCES * TAIL_FENCES)
			continue;
		near_weight += items[i].weight;
		if (items[i].value > fence2)
		{
			beyond_weight += items[i].weight;
			items[beyond++] = items[i];
		}
	}

	double spared = (1 - TAIL_SHARE) * near_weight;

	if (beyond_weight > spared)
		spread->tail =
			sqrt(lsh_weighted_quantile(items, beyond, 1 - spared / beyond_weight)) * (1 + 1e-3);
}

LshSpread *
lsh_measure_spread(const int32 *label, const float *distance2, const double *weight, int count,
				   int k)
{
	LshSpread *spread = palloc0(k * sizeof(LshSpread));
	int *start = palloc0((k + 1) * sizeof(int));
	int *filled = palloc0(k * sizeof(int));

	foreach_row (row, count)
	{
		spread[label[row]].rows += weight[row] > 0;
		spread[label[row]].weight += weight[row];
	}
	for (int j = 0; j < k; j++)
		start[j + 1] = start[j] + Min(spread[j].rows, SPREAD_ROWS);

	LshWeighted *items = lsh_big_array(LshWeighted, start[k] + 1);

	foreach_row (row, count)
	{
		int j = label[row];

		if (weight[row] > 0 && filled[j] < SPREAD_ROWS)
			items[start[j] + filled[j]++] = (LshWeighted){distance2[row], weight[row]};
	}
	for (int j = 0; j < k; j++)
	{
		CHECK_FOR_INTERRUPTS();
		if (filled[j] > 0)
			measure_one(items + start[j], filled[j], &spread[j]);
	}
	lsh_big_free(items);
	pfree(filled);
	pfree(start);
	return spread;
}

double
lsh_typical_fence(const LshSpread *spread, int k, int least_rows, double share)
{
	LshWeighted *fences = palloc(k * sizeof(LshWeighted));
	int count = 0;

	for (int j = 0; j < k; j++)
		if (spread[j].fence > 0 && spread[j].rows >= least_rows)
			fences[count++] = (LshWeighted){spread[j].fence, spread[j].weight};

	double typical = count > 0 ? lsh_weighted_quantile(fences, count, share) : 0;

	pfree(fences);
	return typical;
}

double
lsh_least_reach(const LshPoints *points)
{
	/* Typical distances are near 1 in working units, and this is about a float's resolution. */
	double reach2 = 1e-12;

	for (int c = 0; c < points->ncat; c++)
		reach2 = Max(reach2, 2.25 * points->mismatch[c]);
	return sqrt(reach2);
}

int
lsh_least_group(int count)
{
	return Max(2, Min(5, count / 16));
}
