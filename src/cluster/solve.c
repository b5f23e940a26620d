/* From a sample to a model: running the algorithm asked for, and k-means from its first centres. */
#include "postgres.h"

#include "utils/memutils.h"

#include "base/memory.h"
#include "cluster/choose.h"
#include "cluster/match.h"

/* Where either side has no names, numbers are matched by position, as in predict. */
static bool
can_start_from(const LshSpace *given, const LshSpace *space)
{
	if (given->features[0].name != NULL && space->features[0].name != NULL)
		return lsh_space_same_features(given, space);
	return given->dims == space->dims && given->ncat == space->ncat &&
		   given->metric == space->metric;
}

/* How many centres options->init gives, after checking that they fit the call. */
static int
check_given_centers(const LshSpace *space, const LshOptions *options)
{
	const LshModel *model = options->init_model;
	int count = model != NULL ? model->k : options->init_count;

	if (model != NULL && !can_start_from(model->space, space))
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("the model in option \"init\" was fitted to other features"),
						errhint("Use the model's features, in its order and with its metric.")));
	if (model == NULL && space->nsparse > 0)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("option \"init\" cannot give the centres of a sparse feature as numbers"),
				 errhint("Give a model of the same features.")));
	if (model == NULL && options->init_dims != space->dims)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("the centres in option \"init\" do not have the length of a point"),
				 errdetail("A centre has %d numbers and a point has %d.", options->init_dims,
						   space->dims),
				 errhint("Give each centre one number for each numeric feature, in order.")));
	return count;
}

/* Lloyd's iterations alone, so that each cluster is the one that its given centre leads to. */
LshClustering *
lsh_start_from_given(LshSolver *solver)
{
	const LshSample *sample = solver->sample;
	const LshOptions *options = solver->options;
	int k = check_given_centers(sample->space, options);
	int dims = sample->space->dims, width = sample->space->width;
	float *centers = lsh_big_array(float, (Size) k *width);
	double *raw = palloc0(width * sizeof(double));

	for (int j = 0; j < k; j++)
	{
		float *center = centers + (Size) j * width;

		if (options->init_model != NULL)
			memcpy(raw, options->init_model->clusters[j].center, width * sizeof(double));
		else
			memcpy(raw, options->init_centers + (Size) j * dims, dims * sizeof(double));
		if (lsh_space_clean(sample->space, raw, false) >= 0)
			ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
							errmsg("centre %d in option \"init\" is not a usable point", j + 1),
							errhint("Give finite numbers, not all zero under the cosine metric.")));
		lsh_sample_to_working(sample, raw, center);

		/* An array names no categories, so they start out unlike every row's. */
		for (int c = dims; options->init_model == NULL && c < width; c++)
			center[c] = -1;
	}

	LshClustering *clustering = lsh_kmeans_assign(solver->kmeans, solver->weight, centers, k);

	if (options->k != k)
		lsh_kmeans_resize(solver->kmeans, solver->weight, clustering,
						  Min(options->k, solver->points.count), &solver->random);

	/* A model's centres are the means of their rows, so building it is the last step of max_iter.
	 */
	int steps = options->max_iter > 0 && width == dims ? options->max_iter - 1 : options->max_iter;

	if (steps > 0 || options->max_iter == 0)
		lsh_kmeans_lloyd(solver->kmeans, solver->weight, clustering, steps);
	pfree(raw);
	lsh_big_free(centers);
	return clustering;
}

static LshClustering *
find_centers(LshSolver *solver, int k)
{
	LshClustering *clustering;

	if (solver->options->init == LSH_INIT_GIVEN)
		return lsh_start_from_given(solver);
	if (k == 0)
	{
		LshChoice *choice = lsh_choose(solver, NULL, 0);

		clustering = lsh_trial_improve(solver, &choice->trials[choice->best]);
		lsh_choice_free(choice);
		return clustering;
	}
	clustering = lsh_solver_seed(solver, Min(k, solver->points.count));
	lsh_solver_improve(solver, clustering);
	if (lsh_solver_prune_again(solver, &clustering))
		lsh_solver_improve(solver, clustering);
	lsh_prefer_fewer_features(solver, clustering);
	return clustering;
}

LshSolution *
lsh_solve_kmeans(const LshSample *sample, const LshOptions *options)
{
	int k = options->k;
	LshSolver *solver = lsh_solver_create(sample, options, options->prune);
	LshClustering *clustering = find_centers(solver, k);

	/* With centres to spare, outliers can pull none away from the other rows. */
	if (clustering->k < k && solver->rows != NULL)
	{
		lsh_clustering_free(clustering);
		lsh_solver_free(solver);
		solver = lsh_solver_create(sample, options, false);
		clustering = find_centers(solver, k);
	}

	LshSolution *solution = lsh_solver_finish(solver, clustering);

	lsh_clustering_free(clustering);
	lsh_solver_free(solver);
	return solution;
}

static void
notice_few_points(const LshSample *sample, int found, int k)
{
	ereport(NOTICE, (errmsg_plural("found %d cluster, not %d", "found %d clusters, not %d", found,
								   found, k),
					 sample->whole ? errdetail("There are fewer distinct points than k.")
								   : errdetail("The sample has fewer distinct points than k.")));
}

LshModel *
lsh_solve(const LshSample *sample, const LshOptions *options)
{
	static LshSolution *(*const algorithms[])(const LshSample *, const LshOptions *) = {
		[LSH_KMEANS] = lsh_solve_kmeans,	 [LSH_HDMA] = lsh_solve_hdma,
		[LSH_AFFINITY] = lsh_solve_affinity, [LSH_CANOPY] = lsh_solve_canopy,
		[LSH_NNAF] = lsh_solve_nnaf,
	};
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext scratch =
		AllocSetContextCreate(caller, "lshsample solve", ALLOCSET_DEFAULT_SIZES);

	MemoryContextSwitchTo(scratch);

	LshSolution *solution = algorithms[options->algorithm](sample, options);

	MemoryContextSwitchTo(caller);

	LshModel *model = lsh_model_build(sample, options, solution);
	const LshModel *previous = options->init_model;

	MemoryContextDelete(scratch);
	if (model->k < options->k &&
		(options->algorithm == LSH_KMEANS || options->algorithm == LSH_AFFINITY))
		notice_few_points(sample, model->k, options->k);
	if (previous != NULL)
		lsh_model_keep_numbers(model, previous, previous->clusters[previous->k - 1].number);
	return model;
}
