/* Labelling rows by exemplar, removing exemplars, and moving them to medoids. */
#include "postgres.h"

#include <math.h>

#include "base/loop.h"
#include "base/memory.h"
#include "base/select.h"
#include "base/sort_key.h"
#include "cluster/exemplars.h"
#include "cluster/kmeans.h"

/* Each pass removes one exemplar and this share of the surplus, so a large one takes few passes. */
#define REMOVAL_SHARE 0.125

/* Messages that have truly settled leave no exemplar that saves only this share of its price. */
#define IDLE_SHARE 0.25

/* Economizing makes at most so many trials, and gives up after so many misses in a row. */
#define ECONOMY_TRIALS 16
#define ECONOMY_MISSES 3

/* A trial removes one exemplar and this share of the others, then moves the rest so many times. */
#define ECONOMY_SHARE 0.02
#define ECONOMY_STEPS 4

static LshNeighbor *
nearest_rows(const LshPoints *points, const int32 *rows, int k, const LshPoints *queries,
			 int wanted, bool exact)
{
	LshPoints centers = lsh_points_subset(points, rows, k);
	LshNeighbor *near = lsh_neighbors_among(&centers, queries, wanted, exact);

	lsh_big_free(centers.values);
	return near;
}

LshNeighbor *
lsh_nearest_exemplars(const LshPoints *points, const int32 *rows, int k, int wanted, bool exact)
{
	return nearest_rows(points, rows, k, points, wanted, exact);
}

/*
 * Remove up to "count" exemplars that save less than "worth", but none that a removed one's groups
 * will fall back on.
 */
static void
remove_least_useful(const LshPoints *points, const LshGroups *groups, LshExemplars *exemplars,
					int count, double worth)
{
	int k = exemplars->k;
	LshNeighbor *near = nearest_rows(points, exemplars->rows, k, &groups->points, 2, true);
	double *loss = lsh_big_array(double, k);
	int32 *heir = lsh_big_array(int32, k);
	bool *needed = lsh_big_array(bool, k);
	uint64 *keys = lsh_big_array(uint64, k);
	int32 *order;

	foreach_row (group, groups->points.count)
	{
		const LshNeighbor *two = near + 2 * (Size) group;

		loss[two[0].row] += groups->weight[group] * (two[1].distance2 - two[0].distance2);
		if (two[0].distance2 == 0)
			heir[two[0].row] = two[1].row;
	}
	for (int i = 0; i < k; i++)
		keys[i] = lsh_sort_key(loss[i]);
	order = lsh_order(keys, k);
	for (int i = 0; i < k && count > 0 && (isinf(worth) || loss[order[i]] < worth); i++)
		if (!needed[order[i]])
		{
			needed[heir[order[i]]] = true;
			exemplars->rows[order[i]] = -1;
			count--;
		}
	exemplars->k = 0;
	for (int i = 0; i < k; i++)
		if (exemplars->rows[i] >= 0)
			exemplars->rows[exemplars->k++] = exemplars->rows[i];
	lsh_big_free(near);
	lsh_big_free(loss);
	lsh_big_free(heir);
	lsh_big_free(needed);
	lsh_big_free(keys);
	lsh_big_free(order);
}

void
lsh_exemplars_remove(const LshPoints *points, const LshGroups *groups, LshExemplars *exemplars,
					 int k)
{
	while (exemplars->k > k)
		remove_least_useful(points, groups, exemplars,
							1 + (int) ((exemplars->k - k - 1) * REMOVAL_SHARE), INFINITY);
}

void
lsh_exemplars_drop_idle(const LshPoints *points, const LshGroups *groups, LshExemplars *exemplars,
						double price)
{
	for (int before = 0; exemplars->k > 1 && exemplars->k != before;)
	{
		before = exemplars->k;
		remove_least_useful(points, groups, exemplars, 1 + (int) (before * REMOVAL_SHARE),
							IDLE_SHARE * price);
	}
}

static void
label_rows(const LshPoints *points, const LshExemplars *exemplars, int32 *label)
{
	LshNeighbor *near = lsh_nearest_exemplars(points, exemplars->rows, exemplars->k, 1, true);

	foreach_row (row, points->count)
		label[row] = near[row].row;
	for (int i = 0; i < exemplars->k; i++)
		label[exemplars->rows[i]] = i; /* even if its distance to another underflows */
	lsh_big_free(near);
}

/*
 * Under squared distances the medoid is the row nearest the mean; with categories that is close to
 * it.  Returns whether any exemplar moved.
 */
static bool
move_to_medoids(const LshPoints *points, const double *weight, const int32 *label,
				LshExemplars *exemplars)
{
	LshPoints means = *points;
	float *least = lsh_big_array(float, exemplars->k);
	bool moved = false;

	means.values = lsh_label_means(points, label, weight, exemplars->k);
	for (int i = 0; i < exemplars->k; i++)
		least[i] =
			lsh_distance2(points, lsh_point(points, exemplars->rows[i]), lsh_point(&means, i));
	foreach_row (row, points->count)
	{
		float distance2 =
			lsh_distance2(points, lsh_point(points, row), lsh_point(&means, label[row]));

		if (weight[row] > 0 && distance2 < least[label[row]])
		{
			least[label[row]] = distance2;
			exemplars->rows[label[row]] = row;
			moved = true;
		}
	}
	lsh_big_free(least);
	lsh_big_free(means.values);
	return moved;
}

int32 *
lsh_exemplars_polish(const LshPoints *points, const double *weight, LshExemplars *exemplars,
					 int steps)
{
	int32 *label = lsh_big_array(int32, points->count);

	label_rows(points, exemplars, label);
	while (steps-- > 0 && move_to_medoids(points, weight, label, exemplars))
		label_rows(points, exemplars, label);
	return label;
}

static double
polished_cost(const LshPoints *points, const double *weight, LshExemplars *exemplars, double price)
{
	int32 *label = lsh_exemplars_polish(points, weight, exemplars, ECONOMY_STEPS);
	double cost = price * exemplars->k;

	foreach_row (row, points->count)
	{
		const float *exemplar = lsh_point(points, exemplars->rows[label[row]]);

		cost += weight[row] * lsh_distance2(points, lsh_point(points, row), exemplar);
	}
	lsh_big_free(label);
	return cost;
}

void
lsh_exemplars_economize(const LshPoints *points, const double *weight, LshExemplars *exemplars,
						double price)
{
	LshGroups rows = {.points = *points, .weight = unconstify(double *, weight)};
	LshExemplars trial = *exemplars;
	double least = polished_cost(points, weight, exemplars, price);

	trial.rows = lsh_big_array(int32, trial.k);
	memcpy(trial.rows, exemplars->rows, sizeof(int32) * trial.k);
	for (int trials = 0, misses = 0;
		 trial.k > 1 && trials < ECONOMY_TRIALS && misses < ECONOMY_MISSES; trials++)
	{
		double cost;

		remove_least_useful(points, &rows, &trial, 1 + (int) (ECONOMY_SHARE * trial.k), INFINITY);
		cost = polished_cost(points, weight, &trial, price);
		misses = cost < least ? 0 : misses + 1;
		if (cost < least)
		{
			least = cost;
			exemplars->k = trial.k;
			memcpy(exemplars->rows, trial.rows, sizeof(int32) * trial.k);
		}
	}
	lsh_big_free(trial.rows);
}
