/* Finding the step between a column's values, and undoing it. */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "base/memory.h"
#include "base/random.h"
#include "cluster/lattice.h"

#define STEP_ROWS 256

/* A column with fewer values is a flag or a grade, which may well divide the rows. */
#define LEAST_VALUES 4

/* A lattice's values repeat so often on average, and one gap in so many is a single step. */
#define LEAST_REPEATS 4
#define SINGLE_ONE_IN 3

/* A spike has one row in so many, beside so many other values. */
#define SPIKE_ONE_IN 4
#define LEAST_SPIKED_VALUES 8

static int
compare_floats(const void *a, const void *b)
{
	return (*(const float *) a > *(const float *) b) - (*(const float *) a < *(const float *) b);
}

LshSteps
lsh_column_steps(const LshPoints *points, int column)
{
	float values[STEP_ROWS];
	int count = Min(points->count, STEP_ROWS), gaps = 0, single = 0, longest = 0;
	double least = 0;

	CHECK_FOR_INTERRUPTS();
	for (int row = 0; row < count; row++)
		values[row] = lsh_point(points, row)[column];
	qsort(values, count, sizeof(float), compare_floats);
	for (int i = 1; i < count; i++)
	{
		double gap = (double) values[i] - values[i - 1];

		if (gap > 0 && (gaps++ == 0 || gap < least))
			least = gap;
	}
	for (int i = 1, run = 1; i < count; i++)
	{
		single += values[i] > values[i - 1] && values[i] - values[i - 1] < 1.5 * least;
		run = values[i] == values[i - 1] ? run + 1 : 1;
		longest = Max(longest, run);
	}

	bool lattice = gaps + 1 >= LEAST_VALUES && LEAST_REPEATS * (gaps + 1) <= count &&
				   SINGLE_ONE_IN * single >= gaps;

	return (LshSteps){least, lattice,
					  gaps >= LEAST_SPIKED_VALUES && SPIKE_ONE_IN * longest > count};
}

bool
lsh_spread_lattices(const LshPoints *points, uint64 seed, LshPoints *spread)
{
	double *step = palloc(sizeof(double) * points->dims);
	bool any = false;

	for (int column = 0; column < points->dims && !points->spherical; column++)
	{
		LshSteps steps = lsh_column_steps(points, column);

		step[column] = steps.lattice ? steps.least : 0;
		any |= steps.lattice;
	}
	if (any)
	{
		*spread = *points;
		spread->values = lsh_big_array(float, (Size) points->count * points->width);
	}
	for (int row = 0; any && row < points->count; row++)
	{
		float *point =
			memcpy(lsh_point(spread, row), lsh_point(points, row), sizeof(float) * points->width);
		uint64 hash = lsh_hash_add(seed, row);

		CHECK_FOR_INTERRUPTS();
		for (int column = 0; column < points->dims; column++)
			point[column] +=
				(float) (step[column] * (lsh_uniform(lsh_hash_add(hash, column)) - 0.5));
	}
	pfree(step);
	return any;
}
