/* Finding the gaps in one column, from a histogram of the first rows. */
#include "postgres.h"

#include <math.h>

#include "base/loop.h"
#include "base/memory.h"
#include "cluster/gaps.h"

#define BINS 128
#define PROBE_ROWS 256

/* A gap is at least so many bins, and this share of the widest.  Chance leaves narrower ones. */
#define LEAST_GAP_BINS 6
#define GAP_SHARE 0.3

/* The gaps together take up at least this share of the range. */
#define EMPTY_SHARE 0.3

/* Fewer rows beyond a gap are the end of a tail. */
#define LEAST_ROWS 4

/* Fill "cuts" with the middles of the gaps, in bins, and return how many there are. */
static int
cut_histogram(const int *counts, int rows, double *cuts)
{
	int widest = 0, found = 0, empty = 0, since_cut = 0;

	for (int bin = 0, run = 0; bin < BINS; bin++)
	{
		run = counts[bin] == 0 ? run + 1 : 0;
		widest = Max(widest, run);
	}
	for (int bin = 0, run = 0; bin < BINS; bin++)
	{
		if (counts[bin] > 0 && run >= Max(LEAST_GAP_BINS, GAP_SHARE * widest) &&
			Min(since_cut, rows) >= LEAST_ROWS)
		{
			cuts[found++] = bin - run / 2.0;
			empty += run;
			since_cut = 0;
		}
		run = counts[bin] == 0 ? run + 1 : 0;
		since_cut += counts[bin];
		rows -= counts[bin];
	}
	return empty >= EMPTY_SHARE * BINS ? found : 0;
}

/* The same in the column's values.  The steps of a flag or a small count are no gaps. */
static int
find_cuts(const LshPoints *points, int column, double *cuts)
{
	int rows = Min(points->count, PROBE_ROWS), counts[BINS] = {0}, values = 0;
	float low = INFINITY, high = -INFINITY, last[BINS];

	for (int row = 0; row < rows; row++)
	{
		low = Min(low, lsh_point(points, row)[column]);
		high = Max(high, lsh_point(points, row)[column]);
	}
	if (!(high > low))
		return 0;

	double step = ((double) high - low) / BINS;

	for (int row = 0; row < rows; row++)
	{
		float value = lsh_point(points, row)[column];
		int bin = Min((int) (((double) value - low) / step), BINS - 1);

		values += counts[bin]++ == 0 || value != last[bin];
		last[bin] = value;
	}

	int found = cut_histogram(counts, rows, cuts);

	for (int i = 0; i < found; i++)
		cuts[i] = low + cuts[i] * step;
	return values > found + 1 ? found : 0;
}

LshClustering *
lsh_cluster_by_gaps(LshSolver *solver, int column, int least, int most)
{
	const LshPoints *points = &solver->points;
	double cuts[BINS];
	int k = find_cuts(points, column, cuts) + 1;

	if (k < Max(least, 2) || k > most)
		return NULL;

	int32 *label = lsh_big_array(int32, points->count);

	foreach_row (row, points->count)
		for (int i = 0; i < k - 1; i++)
			label[row] += lsh_point(points, row)[column] > cuts[i];

	LshClustering *clustering = lsh_solver_from_labels(solver, label, k);

	lsh_big_free(label);
	return clustering;
}
