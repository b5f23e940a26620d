/*
 * HDMA's maximum-distance rule: start from the two ends of the data, and add the row furthest from
 * all centres for as long as that gap is at least the share "spread" of the first one.
 *
 * Extreme rows decide every step, so with no spread given the rule is run on the means of small
 * cells instead.  Their gaps fall sharply once every cluster has a centre, and that fall sets k.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "base/select.h"
#include "cluster/hdma_count.h"

/* Without max_k the rule stops here, or later if the spread is given. */
#define DEFAULT_MAX_K 64
#define SPREAD_MAX_K 1024

/* A gap that falls by this factor marks the number of clusters. */
#define CLEAR_FALL 1.5

/* Running out of distinct points counts as this fall, so that a wider gap beats a lattice's step.
 */
#define LAST_FALL 4.0

/* Cells that only cut up one mass lie up to about this many blurs apart. */
#define TOUCHING_BLURS 1.5

/* The spread where there is no such fall. */
#define DEFAULT_SPREAD 0.4

/* Cells are made for each cluster allowed, from this many rows each or at least the fewer. */
#define CELLS_PER_CLUSTER 2
#define ROWS_PER_CELL 32
#define LEAST_ROWS_PER_CELL 8
#define CELL_ITERATIONS 2

/* With fewer cells than this, the rows stand for themselves. */
#define LEAST_CELLS 12

/* A cell under this share is leftover noise if it has few rows or is this much wider than most. */
#define NOISE_CELL_SHARE 0.01
#define NOISE_CELL_ROWS 4
#define NOISE_CELL_WIDTH 2

/* Cells within this many typical radii of each other are in the same place. */
#define SAME_PLACE 2

/* Categories are strays where others, much like them, are this many times as common. */
#define STRAY_RATIO 5

typedef struct Traversal
{
	int count;
	double
		*gaps; /* [count + 1] from the first k centres to the furthest point; 0 if none is left */
} Traversal;

typedef struct Cell
{
	int rows;
	double weight;
	double radius; /* the mean distance of its rows */
} Cell;

static Traversal
traverse(LshSolver *solver, const LshPoints *points, const double *weight, int most)
{
	LshKmeans *kmeans = lsh_kmeans_prepare(points);
	LshClustering *taken =
		lsh_kmeans_seed(kmeans, weight, most + 1, LSH_INIT_FARTHEST, &solver->random);
	Traversal traversal = {Min(taken->k, most), palloc0(sizeof(double) * (most + 1))};
	Size width = points->width;

	for (int k = 1; k < taken->k; k++)
	{
		double gap2 = INFINITY;

		CHECK_FOR_INTERRUPTS();
		for (int before = 0; before < k; before++)
			gap2 = fmin(gap2, lsh_distance2(points, taken->centers + k * width,
											taken->centers + before * width));
		traversal.gaps[k] = sqrt(gap2);
	}
	lsh_clustering_free(taken);
	lsh_kmeans_free(kmeans);
	return traversal;
}

static int
count_down_to(const Traversal *traversal, double least_gap)
{
	int k = 1;

	while (k < traversal->count && traversal->gaps[k] >= least_gap)
		k++;
	return k;
}

/* Gaps under "blur" are within a cluster, and tell nothing. */
static LshCounts
count_by_fall(const Traversal *traversal, double blur)
{
	const double *gaps = traversal->gaps;
	double steepest = CLEAR_FALL;
	int best = count_down_to(traversal, fmax(DEFAULT_SPREAD * gaps[1], blur));
	int last = 0;

	for (int k = 2; k <= traversal->count && gaps[k - 1] >= blur; k++)
	{
		double after = gaps[k] > 0 ? fmax(gaps[k], blur / SAME_PLACE)
								   : fmax(gaps[k - 1] / LAST_FALL, TOUCHING_BLURS * blur);

		if (gaps[k - 1] > CLEAR_FALL * after)
			last = k;
		if (gaps[k - 1] > steepest * after)
		{
			steepest = gaps[k - 1] / after;
			best = k;
		}
	}
	return (LshCounts){best, Max(best, last)};
}

static int
count_by_spread(LshSolver *solver)
{
	const LshOptions *options = solver->options;
	int limit = Min(options->max_k > 0 ? options->max_k : SPREAD_MAX_K, solver->points.count);

	for (int most = Min(DEFAULT_MAX_K, limit);; most = Min(4 * most, limit))
	{
		Traversal traversal = traverse(solver, &solver->points, solver->weight, most);
		int k = count_down_to(&traversal, options->spread * traversal.gaps[1]);

		if (k < most || most == limit)
			return k;
	}
}

static Cell *
measure_cells(const LshClustering *found, const double *weight, int rows)
{
	Cell *cells = palloc0(sizeof(Cell) * found->k);

	for (int row = 0; row < rows; row++)
	{
		Cell *cell = &cells[found->label[row]];

		cell->rows++;
		cell->weight += weight[row];
		cell->radius += (sqrtf(found->distance2[row]) - cell->radius) / cell->rows;
	}
	return cells;
}

/* The radius of the median row's cell. */
static double
typical_radius(const Cell *cells, int count)
{
	LshWeighted *items = palloc(sizeof(LshWeighted) * count);

	for (int cell = 0; cell < count; cell++)
		items[cell] = (LshWeighted){cells[cell].radius, cells[cell].weight};
	return lsh_weighted_quantile(items, count, 0.5);
}

/* Each cell's weight, or 0 if it is noise.  The heaviest never is. */
static double *
weigh_cells(const Cell *cells, int count, double radius)
{
	double *weight = palloc(sizeof(double) * count);
	double total = 0, heaviest = 0;

	for (int cell = 0; cell < count; cell++)
	{
		total += cells[cell].weight;
		heaviest = Max(heaviest, cells[cell].weight);
	}
	for (int cell = 0; cell < count; cell++)
	{
		bool light = cells[cell].weight < Min(NOISE_CELL_SHARE * total, heaviest);
		bool loose =
			cells[cell].rows < NOISE_CELL_ROWS || cells[cell].radius > NOISE_CELL_WIDTH * radius;

		weight[cell] = light && loose ? 0 : cells[cell].weight;
	}
	return weight;
}

/* How many categories two cells differ in, or -1 if their numbers lie apart. */
static int
compare_cells(const LshPoints *cells, int a, int b, double blur)
{
	LshPoints numbers = {.dims = cells->dims, .width = cells->dims};
	const float *first = lsh_point(cells, a);
	const float *second = lsh_point(cells, b);
	int unequal = 0;

	if (lsh_distance2(&numbers, first, second) > blur * blur)
		return -1;
	for (int at = cells->dims; at < cells->width; at++)
		unequal += first[at] != second[at];
	return unequal;
}

/* A cluster's rows with an odd category or two make cells of their own, but no cluster. */
static void
drop_strays(const LshPoints *cells, double *weight, double blur)
{
	double *alike = palloc0(sizeof(double) * cells->count);

	for (int cell = 0; cell < cells->count; cell++)
	{
		CHECK_FOR_INTERRUPTS();
		for (int other = 0; other < cells->count; other++)
			if (compare_cells(cells, cell, other, blur) == 0)
				alike[cell] += weight[other];
	}
	for (int cell = 0; cell < cells->count; cell++)
	{
		CHECK_FOR_INTERRUPTS();
		for (int other = 0; other < cells->count && weight[cell] > 0; other++)
		{
			int unequal = alike[other] > STRAY_RATIO * alike[cell]
							  ? compare_cells(cells, cell, other, blur)
							  : -1;

			if (unequal > 0 && unequal <= (cells->ncat + 1) / 2)
				weight[cell] = 0;
		}
	}
}

static LshCounts
count_by_cells(LshSolver *solver, int wanted, int most)
{
	LshPoints rows = solver->points;

	rows.count = Min(rows.count, wanted * ROWS_PER_CELL);

	LshKmeans *kmeans = lsh_kmeans_prepare(&rows);
	LshClustering *found =
		lsh_kmeans_seed(kmeans, solver->balanced, wanted, LSH_INIT_PLUS_PLUS, &solver->random);

	lsh_kmeans_lloyd(kmeans, solver->balanced, found, CELL_ITERATIONS);

	Cell *measured = measure_cells(found, solver->weight, rows.count);
	double radius = typical_radius(measured, found->k);
	double *weight = weigh_cells(measured, found->k, radius);
	LshPoints cells = rows;

	cells.count = found->k;
	cells.values = found->centers;
	if (cells.ncat > 0)
		drop_strays(&cells, weight, SAME_PLACE * radius);

	Traversal traversal = traverse(solver, &cells, weight, most);

	lsh_clustering_free(found);
	lsh_kmeans_free(kmeans);
	return count_by_fall(&traversal, SAME_PLACE * radius);
}

LshCounts
lsh_count_by_distance(LshSolver *solver)
{
	const LshOptions *options = solver->options;
	int rows = solver->points.count;
	int most = options->max_k > 0 ? options->max_k : DEFAULT_MAX_K;
	int cells = Min(CELLS_PER_CLUSTER * Max(most, DEFAULT_MAX_K), rows / LEAST_ROWS_PER_CELL);

	if (!isnan(options->spread))
	{
		int k = count_by_spread(solver);

		return (LshCounts){k, k};
	}
	if (cells >= LEAST_CELLS)
		return count_by_cells(solver, cells, Min(most, cells));

	/* Any rows are used up at last, and that fall says nothing unless they repeat. */
	Traversal traversal =
		traverse(solver, &solver->points, solver->weight, Max(Min(most, rows / 2), 1));

	return count_by_fall(&traversal, 0);
}
