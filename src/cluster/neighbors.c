/* Building the neighbour index: rows are ordered as by a k-d tree, then boxed 16 at a time. */
#include "postgres.h"

#include <float.h>
#include <limits.h>
#include <math.h>

#include "miscadmin.h"

#include "base/memory.h"
#include "base/select.h"
#include "base/threads.h"
#include "cluster/neighbors.h"

/* Rows looked at to choose the column to split on. */
#define PROBE_ROWS 32

/* Leaves that a bounded search reads.  Up to about six dimensions no search needs as many. */
#define BOUNDED_LEAVES 96

/* Up to this many coordinates, even a search that reads them all takes only microseconds. */
#define SMALL_INDEX 400000

/* Coordinates that one task compares at worst, which takes a few milliseconds. */
#define TASK_WORK 3e7

typedef struct Ordering
{
	const LshPoints *points;
	int32 *rows;
	double *keys;	 /* [count] scratch */
	int32 *parted;	 /* [count] scratch */
	double *spreads; /* [width] scratch */
} Ordering;

typedef struct Queries
{
	const LshNeighbors *index;
	const LshPoints *points;
	int wanted;
	int leaves;
	int per_task;
	LshNeighbor *found;
} Queries;

/* The column that adds most to the squared distances between some of the rows. */
static int
widest_column(Ordering *ordering, const int32 *rows, int count)
{
	const LshPoints *points = ordering->points;
	double *spreads = ordering->spreads;
	int probes = Min(count, PROBE_ROWS);
	const float *last = lsh_point(points, rows[count - 1]);
	int widest = 0;

	memset(spreads, 0, sizeof(double) * points->width);
	for (int probe = 0; probe < probes; probe++)
	{
		const float *point = lsh_point(points, rows[(int64) probe * count / probes]);

		for (int column = 0; column < points->dims; column++)
			spreads[column] +=
				(double) (point[column] - last[column]) * (point[column] - last[column]);
		for (int column = points->dims; column < points->width; column++)
			if (point[column] != last[column])
				spreads[column] += points->mismatch[column - points->dims];
		last = point;
	}
	for (int column = 1; column < points->width; column++)
		if (spreads[column] > spreads[widest])
			widest = column;
	return widest;
}

/* Move the "lower" rows that are least in this column to the front, keeping their order. */
static void
split_rows(Ordering *ordering, int32 *rows, int count, int column, int lower)
{
	const LshPoints *points = ordering->points;
	int next[2] = {0, lower};
	int ties = lower;
	double cut;

	for (int i = 0; i < count; i++)
		ordering->keys[i] = lsh_point(points, rows[i])[column];
	cut = lsh_select(ordering->keys, count, lower);
	for (int i = 0; i < count; i++)
		ties -= ordering->keys[i] < cut;
	for (int i = 0; i < count; i++)
	{
		double key = lsh_point(points, rows[i])[column];
		int side = key > cut;

		if (key == cut)
			side = ties-- <= 0;
		ordering->parted[next[side]++] = rows[i];
	}
	memcpy(rows, ordering->parted, sizeof(int32) * count);
}

/* Splits fall between whole entries, so that only the last block of a level has unused ones. */
static void
order_rows(Ordering *ordering, int32 *rows, int count)
{
	int64 unit = LSH_FANOUT;
	int lower;

	if (count <= LSH_FANOUT)
		return;
	CHECK_FOR_INTERRUPTS();
	while (unit * LSH_FANOUT < count)
		unit *= LSH_FANOUT;
	lower = (int) ((count + unit - 1) / unit / 2 * unit);
	split_rows(ordering, rows, count, widest_column(ordering, rows, count), lower);
	order_rows(ordering, rows, lower);
	order_rows(ordering, rows + lower, count - lower);
}

/* The first coordinate of an entry; its others follow at steps of LSH_FANOUT. */
static float *
entry_start(const LshNeighbors *index, int level, int entry)
{
	return index->blocks[level] + entry / LSH_FANOUT * lsh_box_block_size(index, level) +
		   entry % LSH_FANOUT;
}

static float *
entry_factor(const LshNeighbors *index, int level, int entry)
{
	return entry_start(index, level, entry) + lsh_box_block_size(index, level) - LSH_FANOUT;
}

static void
add_level(LshNeighbors *index, int level, int entries)
{
	int blocks = (entries + LSH_FANOUT - 1) / LSH_FANOUT;

	index->height = level;
	index->entries[level] = entries;
	index->blocks[level] = lsh_big_array(float, blocks *lsh_box_block_size(index, level));
	for (int entry = entries; entry < blocks * LSH_FANOUT; entry++)
		*entry_factor(index, level, entry) = NAN;
}

static void
fill_leaves(LshNeighbors *index, const LshPoints *points, const float *reach)
{
	add_level(index, 0, points->count);
	for (int entry = 0; entry < points->count; entry++)
	{
		int row = index->rows[entry];
		float *start = entry_start(index, 0, entry);
		double factor = reach ? 1 / Max((double) reach[row] * reach[row], FLT_MIN) : 1;

		CHECK_FOR_INTERRUPTS();
		for (int column = 0; column < points->width; column++)
			start[column * LSH_FANOUT] = lsh_point(points, row)[column];
		*entry_factor(index, 0, entry) = (float) factor;
	}
}

static float
least_of(const float *values, int count, float sign)
{
	float least = sign * values[0];

	for (int i = 1; i < count; i++)
		least = Min(least, sign * values[i]);
	return sign * least;
}

static void
fill_branches(LshNeighbors *index, int level)
{
	int below = index->entries[level - 1];
	int rows_per_column = level == 1 ? 1 : 2;

	add_level(index, level, (below + LSH_FANOUT - 1) / LSH_FANOUT);
	for (int entry = 0; entry < index->entries[level]; entry++)
	{
		int used = Min(LSH_FANOUT, below - entry * LSH_FANOUT);
		const float *from = entry_start(index, level - 1, entry * LSH_FANOUT);
		float *to = entry_start(index, level, entry);

		CHECK_FOR_INTERRUPTS();
		for (int column = 0; column < index->width; column++)
		{
			to[0] = least_of(from, used, 1);
			to[LSH_FANOUT] = least_of(from + (rows_per_column - 1) * LSH_FANOUT, used, -1);
			from += rows_per_column * LSH_FANOUT;
			to += 2 * LSH_FANOUT;
		}
		*to = least_of(from, used, 1);
	}
}

LshNeighbors *
lsh_neighbors_build(const LshPoints *points, const float *reach)
{
	LshNeighbors *index = palloc0(sizeof(LshNeighbors));
	Ordering ordering = {
		.points = points,
		.rows = lsh_big_array(int32, points->count),
		.keys = lsh_big_array(double, points->count),
		.parted = lsh_big_array(int32, points->count),
		.spreads = palloc(sizeof(double) * points->width),
	};

	for (int row = 0; row < points->count; row++)
		ordering.rows[row] = row;
	order_rows(&ordering, ordering.rows, points->count);
	lsh_big_free(ordering.keys);
	lsh_big_free(ordering.parted);
	pfree(ordering.spreads);

	index->dims = points->dims;
	index->width = points->width;
	index->rows = ordering.rows;
	index->mismatch = palloc(sizeof(float) * points->ncat);
	for (int column = 0; column < points->ncat; column++)
		index->mismatch[column] = points->mismatch[column];
	fill_leaves(index, points, reach);
	while (index->entries[index->height] > LSH_FANOUT)
		fill_branches(index, index->height + 1);
	return index;
}

void
lsh_neighbors_free(LshNeighbors *index)
{
	for (int level = 0; level <= index->height; level++)
		lsh_big_free(index->blocks[level]);
	lsh_big_free(index->rows);
	pfree(index->mismatch);
	pfree(index);
}

static void
answer_queries(void *context, int task)
{
	const Queries *queries = context;
	int end = (int) Min((int64) (task + 1) * queries->per_task, queries->points->count);

	for (int row = task * queries->per_task; row < end; row++)
	{
		const float *point = lsh_point(queries->points, row);
		LshNeighbor *found = queries->found + (Size) row * queries->wanted;
		int count;

		if (queries->wanted == 1 && queries->leaves == INT_MAX)
		{
			*found = lsh_neighbors_nearest(queries->index, point);
			continue;
		}
		count = lsh_neighbors_search(queries->index, point, FLT_MAX, queries->wanted,
									 queries->leaves, found);
		for (; count < queries->wanted; count++)
			found[count] = (LshNeighbor){FLT_MAX, 0}; /* the rest are too far for a float */
	}
}

LshNeighbor *
lsh_neighbors_of_all(const LshNeighbors *index, const LshPoints *points, int wanted, bool exact)
{
	int leaves = exact || (double) index->entries[0] * index->width <= SMALL_INDEX
					 ? INT_MAX
					 : BOUNDED_LEAVES + wanted;
	double work = Min((double) leaves * LSH_FANOUT, index->entries[0]) * points->width;
	Queries queries = {
		.index = index,
		.points = points,
		.wanted = wanted,
		.leaves = leaves,
		.per_task = (int) Max(1, Min(TASK_WORK / work, 512)),
		.found = lsh_big_array(LshNeighbor, (Size) points->count * wanted),
	};

	lsh_parallel_for((points->count + queries.per_task - 1) / queries.per_task, answer_queries,
					 &queries);
	return queries.found;
}

LshNeighbor *
lsh_neighbors_among(const LshPoints *among, const LshPoints *points, int wanted, bool exact)
{
	LshNeighbors *index = lsh_neighbors_build(among, NULL);
	LshNeighbor *found = lsh_neighbors_of_all(index, points, wanted, exact);

	lsh_neighbors_free(index);
	return found;
}
