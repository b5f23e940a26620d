/* Lloyd's iterations: move each centre to the middle of its rows, and label the rows again. */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "base/memory.h"
#include "cluster/kmeans_internal.h"

#define DEFAULT_MAX_ITER 300
#define DEFAULT_TOLERANCE 1e-6

/* Set one category of every centre to its heaviest level, the first to get there among equals. */
static void
move_to_modes(const LshPoints *points, const double *weight, LshClustering *clustering)
{
	int32 *head = palloc(sizeof(int32) * clustering->k);
	int32 *next = lsh_big_array(int32, points->count);

	memset(head, -1, sizeof(int32) * clustering->k);
	for (int row = 0; row < points->count; row++)
		if (weight[row] > 0)
		{
			next[row] = head[clustering->label[row]];
			head[clustering->label[row]] = row;
		}
	for (int q = points->dims; q < points->width; q++)
	{
		double *tally = lsh_big_array(double, points->levels[q - points->dims]);

		CHECK_FOR_INTERRUPTS();
		for (int j = 0; j < clustering->k; j++)
		{
			double most = 0;

			for (int row = head[j]; row >= 0; row = next[row])
			{
				int level = (int) lsh_point(points, row)[q];

				tally[level] += weight[row];
				if (tally[level] > most)
				{
					most = tally[level];
					clustering->centers[(Size) j * points->width + q] = (float) level;
				}
			}
			for (int row = head[j]; row >= 0; row = next[row])
				tally[(int) lsh_point(points, row)[q]] = 0;
		}
		lsh_big_free(tally);
	}
	lsh_big_free(next);
	pfree(head);
}

/* An empty cluster takes the row that costs most, the first of equals. */
static void
fill_empty(LshKmeans *kmeans, const double *weight, LshClustering *clustering, int center)
{
	double most = 0;
	int worst = -1;

	for (int row = 0; row < kmeans->points.count; row++)
		if (weight[row] * clustering->distance2[row] > most)
		{
			most = weight[row] * clustering->distance2[row];
			worst = row;
		}
	if (worst < 0)
		return;
	clustering->distance2[worst] = 0;
	memcpy(lsh_center(kmeans, clustering, center), lsh_point(&kmeans->points, worst),
		   sizeof(float) * kmeans->points.width);
}

static void
move_centers(LshKmeans *kmeans, const double *weight, LshClustering *clustering)
{
	const LshPoints *points = &kmeans->points;
	double *mass = lsh_big_array(double, (Size) clustering->k *(points->dims + 1));
	double *sums = mass + clustering->k;

	LSH_KERNEL(lsh_add_rows)
	(&kmeans->shape, points->values, NULL, points->count, weight, clustering->label, sums);
	for (int row = 0; row < points->count; row++)
		mass[clustering->label[row]] += weight[row];
	for (int j = 0; j < clustering->k; j++)
	{
		const double *sum = sums + (Size) j * points->dims;
		double divisor = mass[j];

		if (points->spherical)
		{
			divisor = 0;
			for (int q = 0; q < points->dims; q++)
				divisor += sum[q] * sum[q];
			divisor = sqrt(divisor);
		}
		for (int q = 0; q < points->dims && divisor > 0; q++)
			lsh_center(kmeans, clustering, j)[q] = (float) (sum[q] / divisor);
		if (mass[j] == 0)
			fill_empty(kmeans, weight, clustering, j);
	}
	if (points->ncat > 0)
		move_to_modes(points, weight, clustering);
	lsh_big_free(mass);
}

void
lsh_iterate(LshKmeans *kmeans, const double *weight, LshClustering *clustering, int max_iter,
			double tolerance)
{
	clustering->converged = false;
	for (int i = 0; i < (max_iter > 0 ? max_iter : DEFAULT_MAX_ITER) && !clustering->converged; i++)
	{
		double before = clustering->cost;

		move_centers(kmeans, weight, clustering);
		lsh_relabel(kmeans, weight, clustering);
		clustering->iterations++;
		clustering->converged = before - clustering->cost <= tolerance * before;
	}
}

void
lsh_kmeans_lloyd(LshKmeans *kmeans, const double *weight, LshClustering *clustering, int max_iter)
{
	weight = lsh_kmeans_weights(kmeans, weight);
	clustering->cost =
		LSH_KERNEL(lsh_weighted_sum)(weight, clustering->distance2, kmeans->points.count);
	clustering->iterations = 0;
	lsh_iterate(kmeans, weight, clustering, max_iter, max_iter > 0 ? 0 : DEFAULT_TOLERANCE);
}
