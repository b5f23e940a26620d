/*
 * The description length of a sample under a clustering.
 *
 * A row is sent as its cluster, its numbers under that cluster's Gaussian and its categories by
 * their frequencies there.  Each Gaussian is round, has a variance for each column, or has a full
 * covariance, whichever is shortest once its parameters are paid for as in Schwarz's criterion.
 * Cutting one Gaussian in two costs more in labels than it saves, so only real gaps pay.
 *
 * Sample rows count alike, whatever they stand for, so a rare cluster counts as much as the sampler
 * made it.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "base/loop.h"
#include "base/memory.h"
#include "base/select.h"
#include "cluster/choose_length.h"
#include "cluster/groups.h"
#include "cluster/lattice.h"
#include "kernel/moments.h"

/* A cluster's variances are drawn towards the usual proportions as if by this many more rows. */
#define SHRINK_ROWS 5.0

/* A tail is measured in clusters of this many rows, none nearer than this share of the mean square.
 */
#define TAIL_ROWS 32
#define TAIL_FLOOR 1e-3

/* Equal rows together count for at most this share of the rows, or else this many. */
#define HEAP_SHARE 0.01
#define HEAP_ROWS 16

/* Pooled variances are read from this many rows. */
#define POOL_ROWS 256

/* A float's resolution, squared, at the typical distance of 1. */
#define LEAST_VARIANCE 1e-14

/* The rows of one cluster. */
typedef struct Members
{
	const int32 *rows;
	int size;
	double count;
} Members;

/* Variances within all clusters, which stand in for rows that a small cluster lacks. */
typedef struct Pooled
{
	double round;	   /* one column's share of the median squared distance */
	double *by_column; /* each column's variance as a multiple of their mean */
} Pooled;

/* Whole numbers and rounded readings fall in heaps, which are not clusters. */
static double
rounding_variance(const LshPoints *points, int column)
{
	double step = lsh_column_steps(points, column).least;

	if (step > 0)
		return step * step / 12 + LEAST_VARIANCE;
	for (int row = 1; row < points->count; row++)
		if (lsh_point(points, row)[column] != points->values[column])
			return LEAST_VARIANCE;
	return 0;
}

/* A heap of equal rows is the shorter the smaller its cluster, without end.  So it counts for less.
 */
static void
lighten_heaps(const LshPoints *points, double *count)
{
	LshGroups heaps = lsh_groups_of_equals(points, count);
	double most = Max(HEAP_SHARE * points->count, HEAP_ROWS);

	foreach_row (i, points->count)
		if (count[i] > 0 && heaps.weight[heaps.group_of[i]] > most)
			count[i] *= most / heaps.weight[heaps.group_of[i]];
	lsh_groups_free(&heaps);
}

LshDescriber *
lsh_describer_create(const LshSolver *solver)
{
	const LshSample *sample = solver->sample;
	const LshPoints *points = &solver->points;
	LshDescriber *describer = palloc0(sizeof(LshDescriber));
	double mean = 0;

	describer->points = points;
	describer->count = lsh_big_array(double, points->count);
	describer->rounding = palloc(sizeof(double) * points->dims);
	foreach_row (i, points->count)
	{
		int row = lsh_solver_row(solver, i);

		mean += sample->weight[row] / sample->stands_for[row] / points->count;
	}
	foreach_row (i, points->count)
	{
		int row = lsh_solver_row(solver, i);
		double own = sample->weight[row] / sample->stands_for[row] / mean;

		describer->count[i] = own * lsh_solver_trust(solver, row);
	}
	if (points->dims > 0)
		lighten_heaps(points, describer->count);
	foreach_row (i, points->count)
		describer->total += describer->count[i];
	for (int q = 0; q < points->dims; q++)
	{
		describer->rounding[q] = rounding_variance(points, q);
		describer->varying += describer->rounding[q] > 0;
	}
	return describer;
}

void
lsh_describer_free(LshDescriber *describer)
{
	lsh_big_free(describer->count);
	pfree(describer->rounding);
	pfree(describer);
}

/* The price of this many parameters fitted to this many rows. */
static double
parameter_length(double parameters, double count)
{
	return 0.5 * parameters * log(Max(count, M_E * M_E));
}

/* The logarithm of the determinant, by Cholesky's method.  Overwrites the lower triangle. */
static double
log_determinant(double *matrix, int size)
{
	double sum = 0;

	for (int i = 0; i < size; i++)
		for (int j = 0; j <= i; j++)
		{
			double rest = matrix[i * size + j];

			for (int q = 0; q < j; q++)
				rest -= matrix[i * size + q] * matrix[j * size + q];
			if (j < i)
				matrix[i * size + j] = rest / matrix[j * size + j];
			else if (rest > 0)
			{
				matrix[i * size + i] = sqrt(rest);
				sum += log(rest);
			}
			else
				return INFINITY;
		}
	return sum;
}

/* "mean" is the offset from the centre, and "variance" is the diagonal, already shrunk. */
static double
full_length(const LshDescriber *describer, const Members *members, const float *center,
			const double *mean, const double *variance)
{
	const LshPoints *points = describer->points;
	int dims = points->dims;
	double *matrix = palloc0(sizeof(double) * dims * dims);

	LSH_KERNEL(lsh_sum_products)
	(points->values, points->width, dims, members->rows, members->size, describer->count, center,
	 matrix);
	for (int i = 0; i < dims; i++)
	{
		for (int j = 0; j < i; j++)
			matrix[i * dims + j] = (matrix[i * dims + j] - members->count * mean[i] * mean[j]) /
								   (members->count + SHRINK_ROWS);
		matrix[i * dims + i] = describer->rounding[i] > 0 ? variance[i] : 1;
	}

	double length = 0.5 * members->count * log_determinant(matrix, dims);

	pfree(matrix);
	return length +
		   parameter_length(describer->varying * (describer->varying + 1) / 2.0, members->count);
}

/*
 * What a row saves if its distance from the centre is sent as log-normal, not as a Gaussian's.  A
 * heavy tail saves so much that no cluster is spent on it.
 */
static double
tail_saving(const LshDescriber *describer, const Members *members, const float *distance2,
			double round, double rounding)
{
	double dims = describer->varying, least = TAIL_FLOOR * round * dims;
	double sum = 0, squares = 0;

	for (int i = 0; i < members->size; i++)
	{
		int row = members->rows[i];
		double log_square = logf((float) Max(distance2[row] + rounding, least));

		sum += describer->count[row] * log_square;
		squares += describer->count[row] * log_square * log_square;
	}

	double mean = sum / members->count;

	/* No narrower than a Gaussian's, for a shell is no cluster. */
	double variance = Max(squares / members->count - mean * mean, 2 / dims + 2 / (dims * dims));
	double as_gaussian = 0.5 * dims * (log(2 * round) + 1);
	double as_log_normal =
		0.5 * dims * mean + 0.5 * log(2 * M_PI * M_E * variance) - lgamma(0.5 * dims);

	return Max(0, as_gaussian - as_log_normal);
}

static double
numbers_length(const LshDescriber *describer, const Members *members, const float *center,
			   const float *distance2, const Pooled *pooled)
{
	const LshPoints *points = describer->points;
	int dims = points->dims, varying = describer->varying;
	double count = members->count;
	double *mean = palloc0(2 * sizeof(double) * dims), *variance = mean + dims;
	double squares = 0, rounding = 0, log_variances = 0;

	LSH_KERNEL(lsh_sum_moments)
	(points->values, points->width, dims, members->rows, members->size, describer->count, center,
	 mean, variance);
	for (int q = 0; q < dims; q++)
	{
		mean[q] /= count;
		variance[q] = Max(0, variance[q] - count * mean[q] * mean[q]);
		squares += variance[q];
		rounding += describer->rounding[q];
	}

	double round = (squares / varying + pooled->round) / count;

	for (int q = 0; q < dims; q++)
	{
		variance[q] =
			(variance[q] + SHRINK_ROWS * round * pooled->by_column[q]) / (count + SHRINK_ROWS) +
			describer->rounding[q];
		log_variances += describer->rounding[q] > 0 ? log(variance[q]) : 0;
	}

	double as_round =
		0.5 * count * varying * log(round + rounding / varying) + parameter_length(1, count);
	double by_column = 0.5 * count * log_variances + parameter_length(varying, count);

	if (points->ncat == 0 && members->size >= TAIL_ROWS)
		as_round -= count * tail_saving(describer, members, distance2, round + rounding / varying,
										rounding);

	double length = Min(as_round, by_column);

	if (varying > 1 && dims <= LSH_PRODUCT_DIMS && members->size > 2 * varying)
	{
		double full = full_length(describer, members, center, mean, variance);

		length = Min(length, full);
	}
	pfree(mean);
	return length + parameter_length(2 * varying, describer->total);
}

/* "tally" has a zero for each level, and is left so.  Clears *pure if the rows differ. */
static double
category_length(const LshDescriber *describer, const Members *members, int column, double *tally,
				bool *pure)
{
	const LshPoints *points = describer->points;
	double length = 0;
	int used = 0;

	for (int i = 0; i < members->size; i++)
		tally[(int) lsh_point(points, members->rows[i])[column]] +=
			describer->count[members->rows[i]];
	for (int i = 0; i < members->size; i++)
	{
		double *seen = &tally[(int) lsh_point(points, members->rows[i])[column]];

		if (*seen > 0)
		{
			length += *seen * log(members->count / *seen);
			used++;
		}
		*seen = 0;
	}
	*pure &= used == 1;

	/* Each value in use must be named, as well as given a frequency. */
	return length + used * log(points->levels[column - points->dims]) +
		   parameter_length(used - 1, members->count);
}

/* The variances within all clusters, from the first rows. */
static Pooled
pool_variances(const LshDescriber *describer, const LshClustering *clustering)
{
	const LshPoints *points = describer->points;
	Pooled pooled = {.by_column = palloc0(sizeof(double) * points->dims)};
	double distance2[POOL_ROWS];
	int count = Min(points->count, POOL_ROWS);

	for (int row = 0; row < count; row++)
	{
		const float *center = clustering->centers + (Size) clustering->label[row] * points->width;

		distance2[row] = clustering->distance2[row];
		for (int q = 0; q < points->dims; q++)
		{
			double offset = (double) lsh_point(points, row)[q] - center[q];

			pooled.by_column[q] += offset * offset / count;
		}
	}

	double total = 0;

	for (int q = 0; q < points->dims; q++)
		total += pooled.by_column[q];
	for (int q = 0; q < points->dims; q++)
		pooled.by_column[q] = total > 0 ? pooled.by_column[q] * describer->varying / total : 1;
	pooled.round = lsh_select(distance2, count, count / 2) / points->width;
	return pooled;
}

LshDescription
lsh_description(const LshDescriber *describer, const LshClustering *clustering)
{
	const LshPoints *points = describer->points;
	int *start = palloc0(sizeof(int) * (clustering->k + 1));
	int32 *rows = lsh_rows_by_label(clustering->label, points->count, clustering->k, start);
	Pooled pooled = pool_variances(describer, clustering);
	double length = 0, labels = 0;
	int levels = 1;

	for (int c = 0; c < points->ncat; c++)
		levels = Max(levels, points->levels[c]);

	double *tally = lsh_big_array(double, levels);

	bool pure = points->ncat > 0 || clustering->cost == 0;
	for (int j = 0; j < clustering->k; j++)
	{
		Members members = {rows + start[j], start[j + 1] - start[j], 0};

		CHECK_FOR_INTERRUPTS();
		for (int i = 0; i < members.size; i++)
			members.count += describer->count[members.rows[i]];
		length += parameter_length(1, describer->total);
		if (members.count == 0)
			continue;
		labels += members.count * log(describer->total / members.count);
		if (describer->varying > 0)
			length +=
				numbers_length(describer, &members, clustering->centers + (Size) j * points->width,
							   clustering->distance2, &pooled);
		for (int column = points->dims; column < points->width; column++)
			length += category_length(describer, &members, column, tally, &pure);
	}
	lsh_big_free(tally);
	lsh_big_free(rows);
	pfree(start);
	pfree(pooled.by_column);

	/* Rounding to float hides the last bits, in which C libraries differ. */
	return (LshDescription){(float) (length + labels), (float) labels, pure};
}
