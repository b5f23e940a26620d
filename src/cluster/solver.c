/* k-means on a sample: which rows place the centres, and with what weights. */
#include "postgres.h"

#include <math.h>

#include "base/loop.h"
#include "base/memory.h"
#include "cluster/prune.h"
#include "cluster/solver.h"

/* Less of the weight than this hardly moves a centre. */
#define READMIT_SHARE 0.02

/* A second cover is worth making if a row lies this many fences from its centre. */
#define SUSPECT_FENCES 2.0

double
lsh_solver_trust(const LshSolver *solver, int row)
{
	const LshCover *cover = solver->cover;

	if (!solver->prune || cover == NULL || cover->remoteness[row] <= cover->trusted_end)
		return 1;
	return 1 / ((double) cover->remoteness[row] * cover->remoteness[row]);
}

/*
 * What a row's weight is divided by at a balance of 1.  Its crowding makes a rare cluster count
 * like a common one, and the size of its ball makes a tight one count like a wide one.
 */
static double
balance_divisor(const LshSolver *solver, int row, double usual_radius)
{
	const LshCover *cover = solver->cover;
	double stretch = cover != NULL ? Max(1, cover->radius[cover->ball[row]] / usual_radius) : 1;

	return solver->sample->crowding[row] * stretch * stretch / lsh_solver_trust(solver, row);
}

static void
choose_rows(LshSolver *solver)
{
	const LshSample *sample = solver->sample;
	double balance = solver->options->balance;
	const LshCover *cover = solver->cover;
	double usual_radius = cover != NULL ? lsh_cover_usual_radius(cover) : 1;
	int count = 0;

	solver->points = sample->points;
	solver->rows = NULL;
	foreach_row (row, solver->prune ? sample->points.count : 0)
		count += lsh_cover_is_noise(solver->cover, row);
	if (count > 0)
	{
		solver->rows = lsh_big_array(int32, sample->points.count - count);
		count = 0;
		foreach_row (row, sample->points.count)
			if (!lsh_cover_is_noise(solver->cover, row))
				solver->rows[count++] = row;
		solver->points = lsh_points_subset(&sample->points, solver->rows, count);
	}

	solver->kmeans = solver->rows != NULL ? lsh_kmeans_prepare(&solver->points) : solver->whole;
	solver->weight = lsh_big_array(double, solver->points.count);
	solver->balanced = lsh_big_array(double, solver->points.count);
	foreach_row (i, solver->points.count)
	{
		int row = lsh_solver_row(solver, i);
		double divisor = balance == 0 || !lsh_weighs_density(solver->options)
							 ? 1
							 : balance_divisor(solver, row, usual_radius);

		/* Rounding to float hides the last bits, in which C libraries differ. */
		if (balance > 0 && balance < 1)
			divisor = (float) pow(divisor, balance);
		solver->balanced[i] = sample->weight[row] / divisor;
		solver->weight[i] = isnan(balance) ? sample->weight[row] : solver->balanced[i];
	}
}

static void
release_rows(LshSolver *solver)
{
	lsh_cover_free(solver->cover);
	lsh_big_free(solver->weight);
	lsh_big_free(solver->balanced);
	if (solver->rows != NULL)
	{
		lsh_kmeans_free(solver->kmeans);
		lsh_big_free(solver->rows);
		lsh_big_free(solver->points.values);
	}
}

LshSolver *
lsh_solver_create(const LshSample *sample, const LshOptions *options, bool prune)
{
	LshSolver *solver = palloc0(sizeof(LshSolver));

	solver->sample = sample;
	solver->options = options;
	solver->prune = prune;
	pg_prng_seed(&solver->random, options->seed);
	solver->whole = lsh_kmeans_prepare(&sample->points);
	if (prune || lsh_balances(options))
		solver->cover = lsh_cover_create(sample, solver->whole, options->seed);
	choose_rows(solver);
	return solver;
}

void
lsh_solver_free(LshSolver *solver)
{
	release_rows(solver);
	lsh_kmeans_free(solver->whole);
	pfree(solver);
}

LshClustering *
lsh_solver_seed(LshSolver *solver, int k)
{
	LshInit init = solver->options->init;

	return lsh_kmeans_seed(solver->kmeans, solver->balanced, k,
						   init == LSH_INIT_AUTO ? LSH_INIT_PLUS_PLUS : init, &solver->random);
}

bool
lsh_solver_prune_again(LshSolver *solver, LshClustering **clustering)
{
	const LshClustering *cells = *clustering;

	if (!solver->prune || solver->cover == NULL || solver->points.ncat > 0 ||
		cells->k <= LSH_CORE_BALLS / 2)
		return false;

	LshSpread *spread = lsh_measure_spread(cells->label, cells->distance2, solver->weight,
										   solver->points.count, cells->k);
	double typical = lsh_typical_fence(spread, cells->k, 1, 0.5);
	bool suspect = false;

	for (int i = 0; i < solver->points.count && typical > 0 && !suspect; i++)
	{
		double limit = SUSPECT_FENCES * Max(spread[cells->label[i]].fence, typical);

		suspect = cells->distance2[i] > limit * limit;
	}

	LshCover *cover =
		suspect ? lsh_cover_refit(solver->cover, cells->centers, spread, cells->k) : NULL;
	bool found = false;

	pfree(spread);
	for (int i = 0; i < solver->points.count && !found; i++)
		found = lsh_cover_is_noise(cover, lsh_solver_row(solver, i));
	if (!found)
	{
		lsh_cover_free(cover);
		return false;
	}

	LshClustering *old = *clustering;

	release_rows(solver);
	solver->cover = cover;
	choose_rows(solver);
	*clustering = lsh_kmeans_assign(solver->kmeans, solver->balanced, old->centers, old->k);
	lsh_clustering_free(old);
	return true;
}

/*
 * Pruned rows within a cluster's fence will not be flagged, so they pull like the others.  Returns
 * whether there are enough of them to matter.
 */
static bool
readmit(const LshSolver *solver, const LshClustering *all, double *pull)
{
	const LshSample *sample = solver->sample;
	int count = sample->points.count;
	LshSpread *spread = lsh_measure_spread(all->label, all->distance2, pull, count, all->k);
	bool *within = lsh_big_array(bool, count);
	double surplus = 0;

	foreach_row (row, count)
	{
		double limit = spread[all->label[row]].fence;

		within[row] =
			lsh_cover_is_noise(solver->cover, row) && all->distance2[row] <= limit * limit;
		surplus += sample->weight[row] * (within[row] - READMIT_SHARE);
	}
	for (int row = 0; row < count && surplus > 0; row++)
		if (within[row])
			pull[row] = sample->weight[row];
	lsh_big_free(within);
	pfree(spread);
	return surplus > 0;
}

LshSolution *
lsh_solver_finish(LshSolver *solver, const LshClustering *clustering)
{
	const LshPoints *points = &solver->sample->points;
	LshSolution *solution = palloc0(sizeof(LshSolution));
	LshClustering *all = NULL;
	Size values = (Size) clustering->k * points->width;

	solution->k = clustering->k;
	solution->kind = LSH_CENTER_MEAN;
	solution->iterations = clustering->iterations;
	solution->converged = clustering->converged;
	solution->pull = lsh_big_array(double, points->count);
	foreach_row (i, solver->points.count)
		solution->pull[lsh_solver_row(solver, i)] = solver->weight[i];

	if (solver->rows != NULL)
	{
		clustering = all =
			lsh_kmeans_assign(solver->whole, solution->pull, clustering->centers, clustering->k);
		if (!(solver->options->balance > 0) && readmit(solver, all, solution->pull))
			lsh_kmeans_lloyd(solver->whole, solution->pull, all, solver->options->max_iter);
	}
	solution->centers = lsh_big_array(float, values);
	solution->label = lsh_big_array(int32, points->count);
	memcpy(solution->centers, clustering->centers, values * sizeof(float));
	memcpy(solution->label, clustering->label, points->count * sizeof(int32));
	lsh_set_reach_from(solver->sample, solution, clustering->distance2, solver->cover);
	if (all != NULL)
		lsh_clustering_free(all);
	return solution;
}
