/*
 * Weighing rows for affinity propagation.
 *
 * On a large table a preference that keeps a rare cluster splits a common one.  So where no
 * preference is given, k-means surveys the sample first, and if it finds clearly separate
 * clusters, each gets the same weight.
 */
#include "postgres.h"

#include <math.h>

#include "base/loop.h"
#include "base/memory.h"
#include "cluster/affinity_round.h"
#include "cluster/affinity_weights.h"
#include "cluster/neighbors.h"
#include "cluster/prune.h"

/* In a clearly separate cluster, this share of the weight is this much nearer its centre than the
 * next.
 */
#define SEPARATE_SHARE 0.75
#define SEPARATE_RATIO 0.55

/* The same, for clusters so plain that they overrule the median preference of a small table. */
#define FAR_APART_RATIO 0.3

/* The share of the clusters that must be so. */
#define SEPARATE_CLUSTERS 0.9

/* Shift weight towards rare clusters as the option "balance" does, keeping the total. */
static void
apply_balance(const LshSample *sample, double balance, double *weight)
{
	double before = 0;
	double after = 0;

	foreach_row (row, sample->points.count)
	{
		before += weight[row];
		weight[row] /= (float) pow(sample->crowding[row], balance);
		after += weight[row];
	}
	foreach_row (row, sample->points.count)
		weight[row] *= before / after;
}

static bool
is_separate(const LshPoints *points, const LshSolution *survey, double ratio)
{
	LshPoints centers = *points;
	LshNeighbor *near;
	double *surplus;
	int separate = 0;

	if (survey->k == 1)
		return true;
	centers.count = survey->k;
	centers.values = survey->centers;
	near = lsh_neighbors_among(&centers, points, 2, true);
	surplus = lsh_big_array(double, survey->k);
	foreach_row (row, points->count)
	{
		const LshNeighbor *two = near + 2 * (Size) row;
		bool clear = two[0].distance2 < ratio * ratio * two[1].distance2;

		surplus[two[0].row] += survey->pull[row] * (clear - SEPARATE_SHARE);
	}
	for (int cluster = 0; cluster < survey->k; cluster++)
		separate += surplus[cluster] > 0;
	lsh_big_free(near);
	lsh_big_free(surplus);
	return separate >= SEPARATE_CLUSTERS * survey->k;
}

/* A category that varies within all clusters lengthens every distance, and hides their gaps. */
static bool
stands_apart(const LshPoints *points, const LshSolution *survey, double ratio)
{
	LshPoints numbers = lsh_without_mismatch(points);

	return is_separate(points, survey, ratio) ||
		   (points->ncat > 0 && points->dims > 0 && is_separate(&numbers, survey, ratio));
}

static void
equalize_clusters(int count, LshSolution *survey)
{
	double *mass = lsh_big_array(double, survey->k);

	foreach_row (row, count)
		mass[survey->label[row]] += survey->pull[row];
	foreach_row (row, count)
		if (survey->pull[row] > 0)
			survey->pull[row] /= mass[survey->label[row]];
	lsh_big_free(mass);
}

static LshSolution *
take_survey(const LshSample *sample, const LshOptions *options)
{
	LshOptions plain = *options;

	plain.algorithm = LSH_KMEANS;
	plain.max_iter = 0;
	return lsh_solve_kmeans(sample, &plain);
}

/* The median preference would cut even clusters that stand far apart.  0 if there are none. */
static int
count_far_apart(const LshSample *sample, const LshOptions *options)
{
	LshSolution *survey = take_survey(sample, options);

	return survey->k > 1 && stands_apart(&sample->points, survey, FAR_APART_RATIO) ? survey->k : 0;
}

static double *
weights_from_survey(const LshSample *sample, const LshOptions *options, int *k)
{
	LshSolution *survey = take_survey(sample, options);

	if (stands_apart(&sample->points, survey, SEPARATE_RATIO))
	{
		equalize_clusters(sample->points.count, survey);
		*k = options->k > 0 ? options->k : survey->k;
	}
	else if (options->k == 0)
		apply_balance(sample, 1, survey->pull);
	lsh_big_free(survey->label);
	return survey->pull;
}

double *
lsh_affinity_weights(const LshSample *sample, const LshOptions *options, int *k)
{
	double *weight;
	bool *noise;

	*k = options->k;
	if (sample->points.count > LSH_WHOLE_BUCKET && isnan(options->preference) &&
		isnan(options->balance))
		return weights_from_survey(sample, options, k);
	if (*k == 0 && isnan(options->preference))
		*k = count_far_apart(sample, options);

	noise = options->prune ? lsh_find_noise(sample, options) : NULL;
	weight = lsh_big_array(double, sample->points.count);
	foreach_row (row, sample->points.count)
		weight[row] = noise && noise[row] ? 0 : sample->weight[row];
	if (noise)
		lsh_big_free(noise);
	if (options->balance > 0)
		apply_balance(sample, options->balance, weight);
	return weight;
}
