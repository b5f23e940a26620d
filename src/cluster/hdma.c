/*
 * HDMA (Geng and Xu): k-prototypes whose k comes from the maximum-distance rule, whose first
 * centres come from coordinate rotation, and whose smallest clusters are noise.  The outlier
 * factors and the marking are common to all algorithms; see anomaly.c.
 */
#include "postgres.h"

#include <math.h>

#include "base/loop.h"
#include "cluster/choose.h"
#include "cluster/hdma_count.h"
#include "cluster/lattice.h"
#include "cluster/pieces.h"

/* Without noise_count, a cluster needs this many rows of the sample, if the sample has plenty. */
#define LEAST_ROWS 5
#define PLENTY_ROWS 200

/* When k is given, centres that are lost to small clusters are placed anew this many times. */
#define REFILLS 3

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
	foreach_row (at, solver->points.count)
		if (solver->weight[at] > 0)
			rows[clustering->label[at]] +=
				noise_count > 0 ? sample->stands_for[lsh_solver_row(solver, at)] : 1;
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
	foreach_row (at, solver->points.count)
		if (small[before->label[at]])
			solver->weight[at] = solver->balanced[at] = 0;
	*clustering = lsh_kmeans_assign(solver->kmeans, solver->weight, before->centers, kept);
	(*clustering)->iterations = before->iterations;
	(*clustering)->converged = before->converged;
	lsh_clustering_free(before);
	return true;
}

static LshClustering *
search_centers(LshSolver *solver, int k)
{
	LshInit init =
		solver->options->init == LSH_INIT_AUTO ? LSH_INIT_ROTATION : solver->options->init;
	LshClustering *clustering =
		lsh_kmeans_seed(solver->kmeans, solver->balanced, k, init, &solver->random);

	lsh_solver_improve(solver, clustering);
	return clustering;
}

static bool
has_steps(const LshPoints *points)
{
	bool steps = points->ncat > 0;

	for (int column = 0; column < points->dims && !steps; column++)
		steps = lsh_column_steps(points, column).lattice;
	return steps;
}

static void
correct_count(LshSolver *solver, LshClustering *clustering, LshCounts counts)
{
	bool refined = false;

	if (counts.finest > counts.k)
	{
		LshClustering *finer = search_centers(solver, counts.finest);

		refined = lsh_count_separate(solver, finer) == finer->k;
		lsh_clustering_settle(clustering, finer, refined);
	}

	/* Gaps also fall within a cluster, at whole numbers, and at the values of an idle category. */
	if (refined || has_steps(&solver->points))
	{
		LshDescriber *describer = lsh_describer_create(solver);

		lsh_join_pieces(solver, describer, clustering);
		lsh_describer_free(describer);
	}
}

static LshClustering *
find_centers(LshSolver *solver)
{
	const LshOptions *options = solver->options;

	if (options->init == LSH_INIT_GIVEN)
		return lsh_start_from_given(solver);

	int given = Min(options->k, solver->points.count);
	LshCounts counts = given > 0 ? (LshCounts){given, given} : lsh_count_by_distance(solver);
	LshClustering *clustering = search_centers(solver, counts.k);

	if (lsh_solver_prune_again(solver, &clustering))
		lsh_solver_improve(solver, clustering);
	if (given > 0)
		lsh_prefer_fewer_features(solver, clustering);
	else if (isnan(options->spread))
		correct_count(solver, clustering, counts);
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
