/*
 * The search for centres under a balance.
 *
 * The least cost would rather split a large cluster than find a rare one.  Balanced weights find
 * the rare ones, but on data without separate clusters they only distort.  So "auto" keeps what
 * they find where the clusters stand apart, and otherwise seeks the least cost.
 */
#include "postgres.h"

#include <math.h>

#include "base/loop.h"
#include "base/memory.h"
#include "cluster/solver.h"

/*
 * A cluster is clearly separate if this share of its weight is less than SEPARATE_RATIO times as
 * far from its centre as from the next.  Rows lie further from a seed than from a mean.
 */
#define SEPARATE_SHARE 0.75
#define SEPARATE_RATIO 0.4
#define SEPARATE_SEED_RATIO 0.65

/* If "worst" is not NULL, it gets the cluster that is least separate. */
static int
count_separate(const LshSolver *solver, const LshClustering *clustering, double ratio, int *worst)
{
	double *total = palloc0(2 * sizeof(double) * clustering->k), *clear = total + clustering->k;
	int count = 0, least = 0;

	foreach_row (i, solver->points.count)
	{
		total[clustering->label[i]] += solver->weight[i];
		clear[clustering->label[i]] +=
			solver->weight[i] * (clustering->distance2[i] < ratio * ratio * clustering->second2[i]);
	}
	for (int j = 0; j < clustering->k; j++)
	{
		clear[j] = total[j] > 0 ? clear[j] / total[j] : 0;
		count += clear[j] > SEPARATE_SHARE;
		least = clear[j] < clear[least] ? j : least;
	}
	if (worst != NULL)
		*worst = least;
	pfree(total);
	return count;
}

int
lsh_count_separate(const LshSolver *solver, const LshClustering *clustering)
{
	return count_separate(solver, clustering, SEPARATE_RATIO, NULL);
}

/* Not all need be separate: one may be wide, and with k too large the spare centres split some. */
static bool
is_enough(int separate, int k)
{
	return 2 * separate >= k || (separate >= 3 && 4 * separate >= k);
}

/*
 * How many of the cover's balls have no centre near them.  If "furthest" is not NULL, only isolated
 * groups count, and it gets the one that is furthest from any centre.
 */
static int
count_stranded(const LshCover *cover, const LshClustering *clustering, int *furthest)
{
	if (cover == NULL)
		return 0;

	int first = furthest != NULL ? cover->core_balls : 0;
	int end = furthest != NULL ? cover->isolated_balls : cover->balls.count;

	if (first == end)
		return 0;

	LshKmeans *balls = lsh_kmeans_prepare(&cover->balls);
	LshClustering *nearest = lsh_kmeans_assign(balls, NULL, clustering->centers, clustering->k);
	double usual = lsh_cover_usual_radius(cover);
	int count = 0, worst = -1;

	for (int ball = first; ball < end; ball++)
	{
		if (sqrtf(nearest->distance2[ball]) <= Max(cover->radius[ball], usual))
			continue;
		count++;
		if (worst < 0 || nearest->distance2[ball] > nearest->distance2[worst])
			worst = ball;
	}
	if (furthest != NULL)
		*furthest = worst;
	lsh_clustering_free(nearest);
	lsh_kmeans_free(balls);
	return count;
}

void
lsh_clustering_settle(LshClustering *held, LshClustering *rival, bool rival_wins)
{
	if (rival_wins)
	{
		LshClustering loser = *held;

		*held = *rival;
		*rival = loser;
	}
	lsh_clustering_free(rival);
}

/* From balanced centres, search for the least cost, unless that would give up a whole group. */
static void
lower_cost_if_harmless(LshSolver *solver, LshClustering *clustering)
{
	LshClustering *plain =
		lsh_kmeans_assign(solver->kmeans, solver->weight, clustering->centers, clustering->k);

	lsh_kmeans_improve(solver->kmeans, solver->weight, plain, solver->options->max_iter,
					   &solver->random);
	lsh_clustering_settle(clustering, plain,
						  count_stranded(solver->cover, plain, NULL) <=
							  count_stranded(solver->cover, clustering, NULL));
}

/*
 * A group can be too rare even for balanced weights.  Move a centre to it from a cluster that has
 * two, which shows in both of them becoming separate.  Returns whether that worked.
 */
static bool
move_spare_center(LshSolver *solver, LshClustering *clustering)
{
	const LshCover *cover = solver->cover;
	Size width = solver->points.width;
	int spare, ball;

	/* A background has knots by chance. */
	if (cover == NULL || cover->near_background || count_stranded(cover, clustering, &ball) == 0)
		return false;

	int separate = count_separate(solver, clustering, SEPARATE_RATIO, &spare);

	if (separate + 2 > clustering->k)
		return false;

	float *centers = lsh_big_array(float, clustering->k *width);

	memcpy(centers, clustering->centers, clustering->k * width * sizeof(float));
	memcpy(centers + spare * width, lsh_point(&cover->balls, ball), width * sizeof(float));

	LshClustering *moved =
		lsh_kmeans_assign(solver->kmeans, solver->weight, centers, clustering->k);

	lsh_kmeans_lloyd(solver->kmeans, solver->weight, moved, solver->options->max_iter);

	bool better = lsh_count_separate(solver, moved) >= separate + 2;

	lsh_clustering_settle(clustering, moved, better);
	lsh_big_free(centers);
	return better;
}

/* Returns whether balanced weights gave separate clusters. */
static bool
try_balanced(LshSolver *solver, LshClustering *clustering)
{
	int max_iter = solver->options->max_iter, k = clustering->k;

	if (k == 1 || !is_enough(count_separate(solver, clustering, SEPARATE_SEED_RATIO, NULL), k))
		return false;
	lsh_kmeans_improve(solver->kmeans, solver->balanced, clustering, max_iter, &solver->random);

	int separate = lsh_count_separate(solver, clustering);

	if (!is_enough(separate, k))
		return false;
	lsh_kmeans_lloyd(solver->kmeans, solver->weight, clustering, max_iter);
	if (separate < k)
		lower_cost_if_harmless(solver, clustering);
	return true;
}

void
lsh_solver_improve(LshSolver *solver, LshClustering *clustering)
{
	double balance = solver->options->balance;

	if (!isnan(balance) || !try_balanced(solver, clustering))
		lsh_kmeans_improve(solver->kmeans, solver->weight, clustering, solver->options->max_iter,
						   &solver->random);
	while ((isnan(balance) || balance == 1) && move_spare_center(solver, clustering))
		continue;
}
