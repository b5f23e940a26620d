/*
 * Centres from labels.
 *
 * If a category is spread alike over all clusters, chance decides which value is commonest in each.
 * Rows would then leave their cluster for one whose centre happens to share their value.  So all
 * centres get the same value of such an idle category, which adds the same to every distance.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "base/loop.h"
#include "base/memory.h"
#include "cluster/groups.h"
#include "cluster/solver.h"

/* A value that leads another by no more standard errors than this may do so by chance. */
#define CHANCE_ERRORS 3.5

typedef struct Lead
{
	double own;	   /* the weight of a cluster's rows with its commonest value */
	double common; /* and with the value of the heaviest cluster */
	double variance;
} Lead;

/* Whether the centres' values of this category differ, but only by chance. */
static bool
is_idle(const LshSolver *solver, const int32 *label, const LshPoints *centers, int column,
		float common)
{
	Lead *leads = palloc0(centers->count * sizeof(Lead));
	bool differ = false, chance = true;

	CHECK_FOR_INTERRUPTS();
	for (int j = 0; j < centers->count; j++)
		differ |= lsh_point(centers, j)[column] != common;
	for (int row = 0; differ && row < solver->points.count; row++)
	{
		float value = lsh_point(&solver->points, row)[column];
		bool own = value == lsh_point(centers, label[row])[column];
		double weight = solver->weight[row];
		Lead *lead = &leads[label[row]];

		lead->own += weight * own;
		lead->common += weight * (value == common);
		lead->variance += weight * weight * (own != (value == common));
	}
	for (const Lead *lead = leads; lead < leads + centers->count; lead++)
		chance &=
			lead->common > 0 && lead->own - lead->common <= CHANCE_ERRORS * sqrt(lead->variance);
	pfree(leads);
	return differ && chance;
}

static int
heaviest_cluster(const LshSolver *solver, const int32 *label, int k)
{
	double *weight = palloc0(k * sizeof(double));
	int heaviest = 0;

	foreach_row (row, solver->points.count)
		weight[label[row]] += solver->weight[row];
	for (int j = 1; j < k; j++)
		heaviest = weight[j] > weight[heaviest] ? j : heaviest;
	pfree(weight);
	return heaviest;
}

/* Zero the mismatch of each idle category, and copy the others.  Returns whether any is idle. */
static bool
mute_idle(const LshSolver *solver, const int32 *label, const LshPoints *centers,
		  const float *common, float *mismatch)
{
	bool any = false;

	for (int c = 0; c < centers->ncat; c++)
	{
		int column = centers->dims + c;
		bool idle = centers->dims > 0 && is_idle(solver, label, centers, column, common[column]);

		mismatch[c] = idle ? 0 : centers->mismatch[c];
		any |= idle;
	}
	return any;
}

static LshClustering *
iterate_from(const LshSolver *solver, LshKmeans *kmeans, const LshPoints *centers)
{
	LshClustering *clustering =
		lsh_kmeans_assign(kmeans, solver->weight, centers->values, centers->count);

	lsh_kmeans_lloyd(kmeans, solver->weight, clustering, solver->options->max_iter);
	return clustering;
}

/* The same under these mismatches.  Each muted category keeps its value in "common". */
static LshClustering *
iterate_muted(const LshSolver *solver, const LshPoints *centers, const float *common,
			  const float *mismatch)
{
	LshPoints muted = solver->points;

	muted.mismatch = mismatch;

	LshKmeans *kmeans = lsh_kmeans_prepare(&muted);
	LshClustering *moved = iterate_from(solver, kmeans, centers);

	for (int j = 0; j < moved->k; j++)
		for (int column = muted.dims; column < muted.width; column++)
			if (mismatch[column - muted.dims] != centers->mismatch[column - muted.dims])
				moved->centers[(Size) j * muted.width + column] = common[column];

	LshClustering *clustering =
		lsh_kmeans_assign(solver->kmeans, solver->weight, moved->centers, moved->k);

	clustering->iterations = moved->iterations;
	clustering->converged = moved->converged;
	lsh_clustering_free(moved);
	lsh_kmeans_free(kmeans);
	return clustering;
}

LshClustering *
lsh_solver_from_labels(LshSolver *solver, const int32 *label, int k)
{
	LshPoints centers = solver->points;
	float *mismatch = palloc(centers.ncat * sizeof(float));

	centers.count = k;
	centers.values = lsh_label_means(&solver->points, label, solver->weight, k);

	const float *common =
		lsh_point(&centers, centers.ncat > 0 ? heaviest_cluster(solver, label, k) : 0);
	LshClustering *clustering = mute_idle(solver, label, &centers, common, mismatch)
									? iterate_muted(solver, &centers, common, mismatch)
									: iterate_from(solver, solver->kmeans, &centers);

	lsh_big_free(centers.values);
	pfree(mismatch);
	return clustering;
}
