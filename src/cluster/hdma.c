/*
 * HDMA (Geng and Xu): k-prototypes whose k comes from the maximum-distance rule, whose first
 * centres come from coordinate rotation, and whose smallest clusters are noise.  The outlier
 * factors and the marking are common to all algorithms; see anomaly.c.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "base/memory.h"
#include "cluster/solver.h"

/* Without max_k, the maximum-distance rule stops here. */
#define DEFAULT_MAX_K 64

/* Without "spread", a fall in the greatest distance by this factor marks the number of clusters. */
#define CLEAR_FALL 1.5

/* The spread that is used where there is no clear fall. */
#define DEFAULT_SPREAD 0.4

/* Without noise_count, a cluster needs this many rows of the sample, if the sample has plenty. */
#define LEAST_ROWS 5
#define PLENTY_ROWS 200

/* When k is given, centres that are lost to small clusters are placed anew this many times. */
#define REFILLS 3

/* The row with weight that is furthest from its centre, or -1 if all lie on theirs. */
static int
farthest_row(const LshSolver *solver, const float *distance2)
{
	int farthest = -1;
	float greatest = 0;

	for (int row = 0; row < solver->points.count; row++)
		if (distance2[row] > greatest && solver->weight[row] > 0)
		{
			greatest = distance2[row];
			farthest = row;
		}
	return farthest;
}

/* Lower each row's distance to its nearest centre, now that this row is one. */
static void
add_center(const LshSolver *solver, int center, float *distance2)
{
	const LshPoints *points = &solver->points;

	for (int row = 0; row < points->count; row++)
	{
		float offered = lsh_distance2(points, lsh_point(points, row), lsh_point(points, center));

		CHECK_FOR_INTERRUPTS();
		distance2[row] = Min(distance2[row], offered);
	}
}

static void
forget_centers(const LshSolver *solver, float *distance2)
{
	for (int row = 0; row < solver->points.count; row++)
		distance2[row] = INFINITY;
}

/*
 * Add the furthest row as a centre, again and again.  gaps[k] gets its distance from the k centres
 * before it, as a share of the distance between the first two.  It stops once that is below
 * "least", or k is "most", and returns that k.
 */
static int
traverse(const LshSolver *solver, int most, double least, double *gaps)
{
	float *distance2 = lsh_big_array(float, solver->points.count);
	double widest2 = 0;
	int k = 0;

	/* The row furthest from any other is an end of nearly the longest distance of all. */
	forget_centers(solver, distance2);
	add_center(solver, 0, distance2);

	int next = Max(farthest_row(solver, distance2), 0);

	forget_centers(solver, distance2);
	do
	{
		add_center(solver, next, distance2);
		next = farthest_row(solver, distance2);
		if (++k == 1 && next >= 0)
			widest2 = distance2[next];
		gaps[k] = next >= 0 ? sqrt(distance2[next] / widest2) : 0;
	} while (next >= 0 && k < most && gaps[k] >= least);
	lsh_big_free(distance2);
	return k;
}

static int
choose_k(const LshSolver *solver)
{
	const LshOptions *options = solver->options;
	int most = Min(options->max_k > 0 ? options->max_k : DEFAULT_MAX_K, solver->points.count);
	double *gaps = palloc(sizeof(double) * (most + 1));

	if (!isnan(options->spread))
		return traverse(solver, most, options->spread, gaps);

	/* Every set of rows is used up at last, and that fall says nothing unless they repeat. */
	int last = traverse(solver, Max(Min(most, solver->points.count / 2), 1), 0, gaps);
	int best = 1;
	double steepest = CLEAR_FALL;

	while (best < last && gaps[best] >= DEFAULT_SPREAD)
		best++;
	for (int k = 2; k <= last; k++)
		if (gaps[k - 1] > steepest * gaps[k])
		{
			steepest = gaps[k] > 0 ? gaps[k - 1] / gaps[k] : INFINITY;
			best = k;
		}
	return best;
}

/* Which clusters are too small to be anything but noise.  The largest never is. */
static bool *
find_small(const LshSolver *solver, const LshClustering *clustering)
{
	const LshSample *sample = solver->sample;
	int noise_count = solver->options->noise_count;
	double least = noise_count > 0 ? noise_count : 0;
	double *rows = palloc0(sizeof(double) * clustering->k);
	bool *small = palloc(sizeof(bool) * clustering->k);
	int largest = 0;

	if (noise_count == 0 && solver->options->k == 0 && solver->points.count >= PLENTY_ROWS)
		least = LEAST_ROWS;
	for (int at = 0; at < solver->points.count; at++)
		if (solver->weight[at] > 0)
			rows[clustering->label[at]] +=
				noise_count > 0 ? sample->stands_for[solver->rows ? solver->rows[at] : at] : 1;
	for (int cluster = 0; cluster < clustering->k; cluster++)
	{
		small[cluster] = rows[cluster] < least;
		largest = rows[cluster] > rows[largest] ? cluster : largest;
	}
	small[largest] = false;
	pfree(rows);
	return small;
}

/* Take away the small clusters' centres and their rows' weight.  Returns whether there were any. */
static bool
drop_small(LshSolver *solver, LshClustering **clustering)
{
	LshClustering *before = *clustering;
	Size width = solver->points.width;
	bool *small = find_small(solver, before);
	int kept = 0;

	for (int cluster = 0; cluster < before->k; cluster++)
		if (!small[cluster])
			memmove(before->centers + kept++ * width, before->centers + cluster * width,
					sizeof(float) * width);
	if (kept == before->k)
		return false;
	for (int at = 0; at < solver->points.count; at++)
		if (small[before->label[at]])
			solver->weight[at] = solver->balanced[at] = 0;
	*clustering = lsh_kmeans_assign(solver->kmeans, solver->weight, before->centers, kept);
	(*clustering)->iterations = before->iterations;
	(*clustering)->converged = before->converged;
	lsh_clustering_free(before);
	return true;
}

static LshClustering *
find_centers(LshSolver *solver)
{
	const LshOptions *options = solver->options;

	if (options->init == LSH_INIT_GIVEN)
		return lsh_start_from_given(solver);

	int k = options->k > 0 ? Min(options->k, solver->points.count) : choose_k(solver);
	LshInit init = options->init == LSH_INIT_AUTO ? LSH_INIT_ROTATION : options->init;
	LshClustering *clustering =
		lsh_kmeans_seed(solver->kmeans, solver->balanced, k, init, &solver->random);

	lsh_solver_improve(solver, clustering);
	return clustering;
}

LshSolution *
lsh_solve_hdma(const LshSample *sample, const LshOptions *options)
{
	LshSolver *solver = lsh_solver_create(sample, options, options->prune);
	LshClustering *clustering = find_centers(solver);

	for (int refill = 0; drop_small(solver, &clustering) && options->k > 0 && refill < REFILLS;
		 refill++)
	{
		lsh_kmeans_resize(solver->kmeans, solver->balanced, clustering, options->k,
						  &solver->random);
		lsh_solver_improve(solver, clustering);
	}

	LshSolution *solution = lsh_solver_finish(solver, clustering);

	/* A row beyond its cluster's radius is an anomaly, even in dense company. */
	solution->sites.count = 0;
	lsh_clustering_free(clustering);
	lsh_solver_free(solver);
	return solution;
}
