/* k-means on a sample: which rows place the centres, and with what weights. */
#include "postgres.h"

#include <math.h>

#include "base/memory.h"
#include "cluster/cover.h"
#include "cluster/prune.h"
#include "cluster/solver.h"

/*
 * A cluster is clearly separate if this share of its weight is less than SEPARATE_RATIO times as
 * far from its centre as from the next.
 */
#define SEPARATE_SHARE 0.75
#define SEPARATE_RATIO 0.4

static void
set_rows(LshSolver *solver, const bool *noise)
{
	const LshPoints *points = &solver->sample->points;
	int count = 0;

	solver->points = *points;
	if (noise == NULL || memchr(noise, true, points->count) == NULL)
		return;
	solver->rows = lsh_big_array(int32, points->count);
	for (int row = 0; row < points->count; row++)
		if (!noise[row])
			solver->rows[count++] = row;
	solver->points = lsh_points_subset(points, solver->rows, count);
}

LshSolver *
lsh_solver_create(const LshSample *sample, const LshOptions *options, bool prune)
{
	LshSolver *solver = palloc0(sizeof(LshSolver));
	bool *noise = prune ? lsh_find_noise(sample, options) : NULL;
	double balance = isnan(options->balance) ? 1 : options->balance;

	solver->sample = sample;
	solver->options = options;
	pg_prng_seed(&solver->random, options->seed);
	set_rows(solver, noise);
	if (noise != NULL)
		lsh_big_free(noise);

	solver->kmeans = lsh_kmeans_prepare(&solver->points);
	solver->weight = lsh_big_array(double, solver->points.count);
	solver->balanced = lsh_big_array(double, solver->points.count);
	for (int i = 0; i < solver->points.count; i++)
	{
		int row = solver->rows != NULL ? solver->rows[i] : i;
		double crowding = sample->crowding[row];

		solver->weight[i] = sample->weight[row];
		solver->balanced[i] = sample->weight[row] / (balance == 1	? crowding
													 : balance == 0 ? 1
																	: pow(crowding, balance));
	}
	return solver;
}

void
lsh_solver_free(LshSolver *solver)
{
	lsh_kmeans_free(solver->kmeans);
	lsh_big_free(solver->weight);
	lsh_big_free(solver->balanced);
	if (solver->rows != NULL)
	{
		lsh_big_free(solver->rows);
		lsh_big_free(solver->points.values);
	}
	pfree(solver);
}

/* The weight that gives the centres their final places. */
static const double *
final_weight(const LshSolver *solver)
{
	return isnan(solver->options->balance) ? solver->weight : solver->balanced;
}

static int
count_separate(const LshSolver *solver, const LshClustering *clustering)
{
	double *surplus = palloc0(clustering->k * sizeof(double));
	int count = 0;

	for (int i = 0; i < solver->points.count; i++)
	{
		bool clear =
			clustering->distance2[i] < SEPARATE_RATIO * SEPARATE_RATIO * clustering->second2[i];

		surplus[clustering->label[i]] += solver->weight[i] * (clear - SEPARATE_SHARE);
	}
	for (int j = 0; j < clustering->k; j++)
		count += surplus[j] > 0;
	pfree(surplus);
	return count;
}

LshClustering *
lsh_solver_seed(LshSolver *solver, int k)
{
	LshInit init = solver->options->init;

	return lsh_kmeans_seed(solver->kmeans, solver->balanced, k,
						   init == LSH_INIT_AUTO ? LSH_INIT_PLUS_PLUS : init, &solver->random);
}

void
lsh_solver_improve(LshSolver *solver, LshClustering *clustering)
{
	int max_iter = solver->options->max_iter;

	lsh_kmeans_improve(solver->kmeans, solver->balanced, clustering, max_iter, &solver->random);
	if (!isnan(solver->options->balance))
		return;

	int separate = count_separate(solver, clustering);

	if (separate == clustering->k || (separate >= 3 && 4 * separate >= clustering->k))
		lsh_kmeans_lloyd(solver->kmeans, solver->weight, clustering, max_iter);
	else
		lsh_kmeans_improve(solver->kmeans, solver->weight, clustering, max_iter, &solver->random);
}

static void
adopt(LshSolution *solution, const LshClustering *clustering, const LshPoints *points)
{
	solution->k = clustering->k;
	solution->centers = lsh_big_array(float, (Size) clustering->k * points->width);
	solution->label = lsh_big_array(int32, points->count);
	memcpy(solution->centers, clustering->centers,
		   (Size) clustering->k * points->width * sizeof(float));
	memcpy(solution->label, clustering->label, points->count * sizeof(int32));
}

LshSolution *
lsh_solver_finish(LshSolver *solver, const LshClustering *clustering)
{
	const LshSample *sample = solver->sample;
	const double *weight = final_weight(solver);
	LshSolution *solution = palloc0(sizeof(LshSolution));

	solution->kind = LSH_CENTER_MEAN;
	solution->iterations = clustering->iterations;
	solution->converged = clustering->converged;
	solution->pull = lsh_big_array(double, sample->points.count);
	for (int i = 0; i < solver->points.count; i++)
		solution->pull[solver->rows != NULL ? solver->rows[i] : i] = weight[i];

	if (solver->rows == NULL)
		adopt(solution, clustering, &sample->points);
	else
	{
		LshKmeans *kmeans = lsh_kmeans_prepare(&sample->points);
		LshClustering *all =
			lsh_kmeans_assign(kmeans, solution->pull, clustering->centers, clustering->k);

		adopt(solution, all, &sample->points);
		lsh_clustering_free(all);
		lsh_kmeans_free(kmeans);
	}
	lsh_set_reach(sample, solution);
	return solution;
}

void
lsh_solution_free(LshSolution *solution)
{
	lsh_sites_free(&solution->sites);
	lsh_big_free(solution->centers);
	lsh_big_free(solution->label);
	lsh_big_free(solution->pull);
	pfree(solution->reach);
	pfree(solution);
}
