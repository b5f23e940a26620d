/* Choosing k: the search for the clustering that describes the sample most briefly. */
#include "postgres.h"

#include <math.h>

#include "base/memory.h"
#include "cluster/choose.h"
#include "cluster/choose_length.h"

#define DEFAULT_MAX_K 128

/* The ladder of k climbs to at least this, and to this multiple of the best so far. */
#define LEAST_TOP 8
#define TOP_FACTOR 3

/* A cluster has at least this many rows on average. */
#define LEAST_MEAN_ROWS 2

/* The index of the first trial with at least k clusters. */
static int
find_trial(const LshChoice *choice, int k)
{
	int at = 0;

	while (at < choice->count && choice->trials[at].k < k)
		at++;
	return at;
}

/* Fit k clusters, from trial "from" if that is not -1.  Returns how many there could be. */
static int
try_k(LshSolver *solver, LshChoice *choice, int k, int from)
{
	LshClustering *clustering;

	if (from < 0)
		clustering = lsh_solver_seed(solver, k);
	else
	{
		clustering = lsh_kmeans_assign(solver->kmeans, solver->balanced,
									   choice->trials[from].centers, choice->trials[from].k);
		lsh_kmeans_resize(solver->kmeans, solver->balanced, clustering, k, &solver->random);
	}
	lsh_kmeans_improve(solver->kmeans, solver->balanced, clustering, solver->options->max_iter,
					   &solver->random);
	k = clustering->k;

	int at = find_trial(choice, k);

	if (at == choice->count || choice->trials[at].k != k)
	{
		Size values = (Size) k * solver->points.width;
		LshTrial trial = {k, lsh_big_array(float, values),
						  lsh_description_length(solver, clustering)};

		memcpy(trial.centers, clustering->centers, values * sizeof(float));
		choice->trials = repalloc(choice->trials, (choice->count + 1) * sizeof(LshTrial));
		memmove(choice->trials + at + 1, choice->trials + at,
				(choice->count++ - at) * sizeof(LshTrial));
		choice->trials[at] = trial;
		choice->best = 0;
		for (int i = 1; i < choice->count; i++)
			if (choice->trials[i].length < choice->trials[choice->best].length)
				choice->best = i;
	}
	lsh_clustering_free(clustering);
	return k;
}

static void
search(LshSolver *solver, LshChoice *choice)
{
	int max_k = solver->options->max_k > 0 ? solver->options->max_k : DEFAULT_MAX_K;

	max_k = Max(1, Min(max_k, solver->points.count / LEAST_MEAN_ROWS));

	/* 1, 2, 3, 4, 6, 9, 13 ... */
	for (int k = 1; try_k(solver, choice, k, choice->count - 1) == k && k < max_k;
		 k = Min(max_k, Max(k + 1, k * 3 / 2)))
		if (k >= Max(LEAST_TOP, TOP_FACTOR * choice->trials[choice->best].k))
			break;

	/* Halve the wider gap beside the best, until both of its neighbours have been tried. */
	for (;;)
	{
		int best = choice->best, k = choice->trials[best].k, tried = choice->count;
		int below = best > 0 ? k - choice->trials[best - 1].k : 0;
		int above = best + 1 < tried ? choice->trials[best + 1].k - k : 0;

		if (Max(below, above) <= 1)
			break;
		if (above > below)
			try_k(solver, choice, k + above / 2, best + 1);
		else
			try_k(solver, choice, k - below / 2, best);
		if (choice->count == tried)
			break;
	}
}

LshChoice *
lsh_choose(LshSolver *solver, const int *ks, int nks)
{
	LshChoice *choice = palloc0(sizeof(LshChoice));

	choice->trials = palloc(sizeof(LshTrial));
	for (int i = 0; i < nks; i++)
		try_k(solver, choice, Min(ks[i], solver->points.count), choice->count - 1);
	if (nks == 0)
		search(solver, choice);
	return choice;
}

LshClustering *
lsh_trial_improve(LshSolver *solver, const LshTrial *trial)
{
	LshClustering *clustering =
		lsh_kmeans_assign(solver->kmeans, solver->balanced, trial->centers, trial->k);

	lsh_solver_improve(solver, clustering);
	return clustering;
}

void
lsh_choice_free(LshChoice *choice)
{
	for (int i = 0; i < choice->count; i++)
		lsh_big_free(choice->trials[i].centers);
	pfree(choice->trials);
	pfree(choice);
}
