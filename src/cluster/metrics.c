/* The silhouette and the Davies-Bouldin index. */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "base/loop.h"
#include "base/memory.h"
#include "base/threads.h"
#include "cluster/groups.h"
#include "cluster/kmeans.h"
#include "cluster/metrics.h"
#include "kernel/pairwise.h"

/* Thinning leaves a cluster this many rows, so that a rare one still has a size and a place. */
#define MIN_CLUSTER_ROWS 8

/* The rows that have weight, listed by cluster and otherwise in their order.  None is empty. */
typedef struct Members
{
	int k;
	int *start; /* [k + 1] into "rows" */
	int32 *rows;
	double *weight; /* [k] */
} Members;

/* The rows that are compared.  Each cluster is a run of whole kernel steps. */
typedef struct Silhouette
{
	int k;
	int count;
	int *start;		   /* [k + 1] */
	int32 *cluster;	   /* [count] */
	double *score;	   /* [count] */
	LshPairwise pairs; /* the weights of a cluster add up to 1 */
	float *tiles;
} Silhouette;

static Members
list_members(const LshPoints *points, const int32 *label, const double *weight, int k)
{
	Members members = {.start = palloc0((k + 1) * sizeof(int)),
					   .rows = lsh_big_array(int32, points->count),
					   .weight = palloc0(k * sizeof(double))};
	int *place = palloc0(k * sizeof(int));

	foreach_row (row, points->count)
		place[label[row]] += weight[row] > 0;
	for (int c = 0; c < k; c++)
	{
		int size = place[c];

		place[c] = members.start[members.k];
		if (size > 0)
			members.start[++members.k] = place[c] + size;
	}
	foreach_row (row, points->count)
		if (weight[row] > 0)
			members.rows[place[label[row]]++] = row;
	for (int c = 0; c < members.k; c++)
		for (int i = members.start[c]; i < members.start[c + 1]; i++)
			members.weight[c] += weight[members.rows[i]];
	pfree(place);
	return members;
}

static void
free_members(Members *members)
{
	pfree(members->start);
	lsh_big_free(members->rows);
	pfree(members->weight);
}

/* How many of a cluster's rows are compared. */
static int
quota(const Members *members, int cluster, int max_rows)
{
	int size = members->start[cluster + 1] - members->start[cluster];
	double share = ceil((double) size * max_rows / members->start[members->k]);

	return (int) fmin(size, fmax(share, MIN_CLUSTER_ROWS));
}

static Silhouette
lay_out(const LshPoints *points, const double *weight, const Members *members, int max_rows)
{
	Silhouette s = {.k = members->k, .start = palloc0((members->k + 1) * sizeof(int))};
	Size width = points->width;
	float *rows, *weights;

	for (int c = 0; c < s.k; c++)
		s.start[c + 1] = s.start[c] + TYPEALIGN(LSH_PAIRWISE_STEP, quota(members, c, max_rows));
	s.count = LSH_PADDED(s.start[s.k]);
	s.cluster = lsh_big_array(int32, s.count);
	s.score = lsh_big_array(double, s.count);
	s.tiles = lsh_big_array(float, width *s.count);
	rows = lsh_big_array(float, width *s.count);
	weights = lsh_big_array(float, s.count);
	s.pairs = (LshPairwise){points->dims,	   points->ncat, points->mismatch,
							points->spherical, rows,		 weights};

	for (int c = 0; c < s.k; c++)
	{
		const int32 *own = members->rows + members->start[c];
		int taken = quota(members, c, max_rows);
		double total = 0;

		CHECK_FOR_INTERRUPTS();
		for (int i = 0; i < taken; i++)
			total += weight[own[i]];
		for (int i = 0; i < taken; i++)
		{
			int place = s.start[c] + i;
			int lane = place % LSH_MAX_LANES;
			const float *point = lsh_point(points, own[i]);

			s.cluster[place] = c;
			weights[place] = (float) (weight[own[i]] / total);
			memcpy(rows + place * width, point, width * sizeof(float));
			for (Size position = 0; position < width; position++)
				s.tiles[(place - lane) * width + position * LSH_MAX_LANES + lane] = point[position];
		}
	}
	return s;
}

static void
score_tile(void *context, int tile)
{
	Silhouette *s = context;
	int first = tile * LSH_MAX_LANES;
	const float *points = s->tiles + (Size) first * (s->pairs.dims + s->pairs.ncat);
	double own[LSH_MAX_LANES] = {0}, other[LSH_MAX_LANES], means[LSH_MAX_LANES];

	for (int lane = 0; lane < LSH_MAX_LANES; lane++)
		other[lane] = INFINITY;
	for (int c = 0; c < s->k; c++)
	{
		LSH_KERNEL(lsh_sum_distances)(&s->pairs, points, s->start[c], s->start[c + 1], means);
		for (int lane = 0; lane < LSH_MAX_LANES; lane++)
			if (s->cluster[first + lane] == c)
				own[lane] = means[lane];
			else
				other[lane] = Min(other[lane], means[lane]);
	}
	for (int lane = 0; lane < LSH_MAX_LANES; lane++)
	{
		/* A row is not its own neighbour.  Alone in its cluster it scores 0, by convention. */
		double rest = 1.0 - s->pairs.weights[first + lane];
		double within = rest > 0 ? own[lane] / rest : other[lane];

		if (within != other[lane])
			s->score[first + lane] = (other[lane] - within) / Max(within, other[lane]);
	}
}

double
lsh_silhouette(const LshPoints *points, const int32 *label, const double *weight, int k,
			   int max_rows)
{
	Members members = list_members(points, label, weight, k);
	double sum = 0, total = 0;
	Silhouette s;

	if (members.k < 2)
	{
		free_members(&members);
		return NAN;
	}
	s = lay_out(points, weight, &members, max_rows);
	lsh_parallel_for(s.count / LSH_MAX_LANES, score_tile, &s);
	for (int i = 0; i < s.count; i++)
	{
		double share = s.pairs.weights[i] * members.weight[s.cluster[i]];

		sum += share * s.score[i];
		total += share;
	}

	pfree(s.start);
	lsh_big_free(s.cluster);
	lsh_big_free(s.score);
	lsh_big_free(s.tiles);
	lsh_big_free(unconstify(float *, s.pairs.rows));
	lsh_big_free(unconstify(float *, s.pairs.weights));
	free_members(&members);
	return sum / total;
}

/* The mean distance of a cluster's rows from its centre. */
static double
mean_distance(const LshPoints *points, const double *weight, const Members *members, int cluster,
			  const float *center)
{
	double sum = 0;

	for (int i = members->start[cluster]; i < members->start[cluster + 1]; i++)
	{
		int row = members->rows[i];

		CHECK_FOR_INTERRUPTS();
		sum += weight[row] * sqrtf(lsh_distance2(points, lsh_point(points, row), center));
	}
	return sum / members->weight[cluster];
}

double
lsh_davies_bouldin(const LshPoints *points, const int32 *label, const double *weight, int k)
{
	Members members = list_members(points, label, weight, k);
	LshPoints centers = *points;
	double *spread = palloc(k * sizeof(double));
	double *worst = palloc0(k * sizeof(double));
	double sum = 0;

	/* Plain means, as scikit-learn takes them, even of directions. */
	centers.spherical = false;

	float *means = lsh_label_means(&centers, label, weight, k);

	centers.values = lsh_big_array(float, (Size) members.k * points->width);

	for (int a = 0; a < members.k; a++)
	{
		float *center = lsh_point(&centers, a);

		memcpy(center, means + (Size) label[members.rows[members.start[a]]] * points->width,
			   points->width * sizeof(float));
		spread[a] = mean_distance(points, weight, &members, a, center);
		for (int b = 0; b < a; b++)
		{
			double apart = sqrtf(lsh_distance2(points, center, lsh_point(&centers, b)));
			double ratio = apart > 0 ? (spread[a] + spread[b]) / apart : 0;

			worst[a] = Max(worst[a], ratio);
			worst[b] = Max(worst[b], ratio);
		}
	}
	for (int c = 0; c < members.k; c++)
		sum += worst[c];

	lsh_big_free(centers.values);
	lsh_big_free(means);
	pfree(worst);
	pfree(spread);
	free_members(&members);
	return members.k < 2 ? NAN : sum / members.k;
}
