/* Reading the bucket counts: which rows are dense enough to start a cover from. */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "base/loop.h"
#include "base/select.h"
#include "cluster/cover.h"

/* A bucket is dense with this many times the rows of a background bucket. */
#define DENSE_FACTOR 3.0

/* Quantiles of the density are taken over at most this many rows. */
#define LEVEL_ROWS 2048

/* Densities are counted by doublings. */
#define OCTAVES 64

/* A valley holds at most this share of the fullest octave on either side. */
#define VALLEY_DEPTH 0.25

/* Less of the weight than this makes neither a background nor a core. */
#define LEAST_SHARE 0.05

/* Three times the count of a background bucket, where most buckets hold background. */
static double
level_from_counters(const LshSample *sample)
{
	int rows = Min(sample->points.count, LEVEL_ROWS), count = 0;
	double sparse[LEVEL_ROWS];
	double background = sample->background;

	/* A row is likelier to be in a full bucket than the median counter shows. */
	for (int row = 0; row < rows; row++)
		if (sample->density[row] <= DENSE_FACTOR * background)
			sparse[count++] = sample->density[row];
	if (count > 0)
	{
		double median = lsh_select(sparse, count, count / 2);

		background = Max(background, median);
	}
	return DENSE_FACTOR * background;
}

static int
octave_of(double density)
{
	return Max(0, Min(ilogb(density), OCTAVES - 1));
}

double
lsh_dense_level(const LshSample *sample, double *share)
{
	double level = level_from_counters(sample);
	double weight[OCTAVES] = {0}, peak_above[OCTAVES + 1] = {0};
	double total = 0, dense = 0;

	foreach_row (row, sample->points.count)
	{
		total += sample->weight[row];
		if (sample->density[row] > level)
		{
			dense += sample->weight[row];
			weight[octave_of(sample->density[row])] += sample->weight[row];
		}
	}
	*share = dense / total;
	for (int octave = OCTAVES - 1; octave >= 0; octave--)
		peak_above[octave] = Max(weight[octave], peak_above[octave + 1]);

	/* A thick background passes that level.  Then the clusters begin after a valley. */
	double below = 0, peak_below = 0;

	for (int octave = 0; octave < OCTAVES - 1; octave++)
	{
		below += weight[octave];
		peak_below = Max(peak_below, weight[octave]);
		if (Min(below, dense - below) >= LEAST_SHARE * total &&
			weight[octave] <= weight[octave + 1] &&
			weight[octave] <= VALLEY_DEPTH * Min(peak_below, peak_above[octave]))
		{
			*share = (dense - below) / total;
			return ldexp(1, octave + 1);
		}
	}
	return level;
}

double
lsh_level_of_densest(const LshSample *sample, double share)
{
	int rows = Min(sample->points.count, LEVEL_ROWS);
	LshWeighted items[LEVEL_ROWS];

	for (int row = 0; row < rows; row++)
		items[row] = (LshWeighted){sample->density[row], sample->weight[row]};
	return nextafter(lsh_weighted_quantile(items, rows, 1 - share), 0);
}
