/* Forming, merging and averaging groups of sample rows. */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "base/loop.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/select.h"
#include "cluster/groups.h"

static bool
same_point(const float *a, const float *b, int width)
{
	for (int column = 0; column < width; column++)
		if (a[column] != b[column])
			return false;
	return true;
}

/* Releases "leader". */
static LshGroups
group_rows(const LshPoints *points, const double *weight, int32 *leader)
{
	LshGroups rows = {.points = *points, .weight = unconstify(double *, weight)};
	LshGroups groups = lsh_groups_merge(&rows, leader, points->count);

	lsh_big_free(leader);
	return groups;
}

LshGroups
lsh_groups_of_one(const LshPoints *points, const double *weight)
{
	int32 *leader = lsh_big_array(int32, points->count);

	foreach_row (row, points->count)
		leader[row] = weight[row] > 0 ? row : -1;
	return group_rows(points, weight, leader);
}

LshGroups
lsh_groups_of_equals(const LshPoints *points, const double *weight)
{
	Size mask = pg_nextpower2_64((uint64) points->count * 2) - 1;
	int32 *slots = lsh_big_array(int32, mask + 1); /* a row + 1, by linear probing */
	int32 *leader = lsh_big_array(int32, points->count);

	foreach_row (row, points->count)
	{
		const float *point = lsh_point(points, row);
		uint64 slot = 0;

		leader[row] = -1;
		if (weight[row] <= 0)
			continue;
		for (int column = 0; column < points->width; column++)
			slot = lsh_hash_double(slot, point[column]);
		for (slot &= mask; slots[slot] != 0; slot = (slot + 1) & mask)
			if (same_point(lsh_point(points, slots[slot] - 1), point, points->width))
				break;
		if (slots[slot] == 0)
			slots[slot] = row + 1;
		leader[row] = slots[slot] - 1;
	}
	lsh_big_free(slots);
	return group_rows(points, weight, leader);
}

/* Within this file, NULL for "row" and "group_of" means that each row is a group. */
LshGroups
lsh_groups_merge(const LshGroups *groups, const int32 *leader, int rows)
{
	int32 *number = lsh_big_array(int32, groups->points.count);
	int32 *leaders = lsh_big_array(int32, groups->points.count);
	int count = 0;
	LshGroups merged;

	foreach_row (group, groups->points.count)
		if (leader[group] == group)
		{
			number[group] = count;
			leaders[count++] = group;
		}
	merged.points = lsh_points_subset(&groups->points, leaders, count);
	merged.row = lsh_big_array(int32, count);
	merged.weight = lsh_big_array(double, count);
	merged.group_of = lsh_big_array(int32, rows);
	for (int i = 0; i < count; i++)
		merged.row[i] = groups->row ? groups->row[leaders[i]] : leaders[i];
	foreach_row (group, groups->points.count)
		if (leader[group] >= 0)
			merged.weight[number[leader[group]]] += groups->weight[group];
	for (int row = 0; row < rows; row++)
	{
		int group = groups->group_of ? groups->group_of[row] : row;

		CHECK_FOR_INTERRUPTS();
		merged.group_of[row] = group < 0 || leader[group] < 0 ? -1 : number[leader[group]];
	}
	lsh_big_free(number);
	lsh_big_free(leaders);
	return merged;
}

void
lsh_groups_free(LshGroups *groups)
{
	lsh_big_free(groups->points.values);
	lsh_big_free(groups->row);
	lsh_big_free(groups->weight);
	lsh_big_free(groups->group_of);
}

static void
set_mean_numbers(const LshPoints *points, const int32 *label, const double *weight,
				 const LshPoints *means)
{
	int dims = points->dims;
	double *sums = lsh_big_array(double, (Size) means->count *(dims + 1));

	foreach_row (row, points->count)
	{
		double *sum = sums + (Size) label[row] * (dims + 1);

		for (int column = 0; column < dims; column++)
			sum[column] += weight[row] * lsh_point(points, row)[column];
		sum[dims] += weight[row];
	}
	for (int cluster = 0; cluster < means->count; cluster++)
	{
		const double *sum = sums + (Size) cluster * (dims + 1);
		double length2 = 0;
		double divisor;

		for (int column = 0; column < dims; column++)
			length2 += sum[column] * sum[column];
		divisor = points->spherical ? sqrt(length2) : sum[dims];
		for (int column = 0; column < dims && divisor > 0; column++)
			lsh_point(means, cluster)[column] = (float) (sum[column] / divisor);
	}
	lsh_big_free(sums);
}

static void
set_commonest_category(const LshPoints *points, const int32 *label, const double *weight,
					   const LshPoints *means, int column)
{
	uint64 *keys = lsh_big_array(uint64, points->count);
	double *most = lsh_big_array(double, means->count);
	double run = 0;
	int32 *order;

	foreach_row (row, points->count)
		keys[row] = (uint64) label[row] << 32 | (uint32) lsh_point(points, row)[column];
	order = lsh_order(keys, points->count);
	foreach_row (i, points->count)
	{
		int row = order[i];

		run = weight[row] + (i > 0 && keys[order[i - 1]] == keys[row] ? run : 0);
		if (run > most[label[row]])
		{
			most[label[row]] = run;
			lsh_point(means, label[row])[column] = lsh_point(points, row)[column];
		}
	}
	lsh_big_free(keys);
	lsh_big_free(most);
	lsh_big_free(order);
}

float *
lsh_label_means(const LshPoints *points, const int32 *label, const double *weight, int k)
{
	LshPoints means = *points;

	means.count = k;
	means.values = lsh_big_array(float, (Size) k * points->width);
	set_mean_numbers(points, label, weight, &means);
	for (int column = points->dims; column < points->width; column++)
		set_commonest_category(points, label, weight, &means, column);
	return means.values;
}

int32 *
lsh_rows_by_label(const int32 *label, int count, int k, int *start)
{
	int32 *rows = lsh_big_array(int32, count);

	foreach_row (row, count)
		start[label[row]]++;
	for (int j = 0; j < k; j++)
		start[j + 1] += start[j];
	for (int row = count - 1; lsh_goes_on(row >= 0); row--)
		rows[--start[label[row]]] = row;
	return rows;
}

LshPoints
lsh_without_mismatch(const LshPoints *points)
{
	LshPoints numbers = *points;

	numbers.mismatch = palloc0(sizeof(float) * points->ncat);
	return numbers;
}
