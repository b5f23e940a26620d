/* Principal components by power iteration, which needs no covariance matrix however wide a row. */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "base/random.h"
#include "cluster/principal.h"

/* Directions that take longer to tell apart hold nearly the same variance, so either will do. */
#define MAX_ITERATIONS 100
#define SETTLED 1e-7 /* the relative gain in variance at which to stop */

/* A component with a smaller share of the variance is rounding error. */
#define LEAST_SHARE 1e-12

static double
dot(const double *a, const double *b, int dims)
{
	double sum = 0;

	for (int i = 0; i < dims; i++)
		sum += a[i] * b[i];
	return sum;
}

static void
add_multiple(double *to, double factor, const double *from, int dims)
{
	for (int i = 0; i < dims; i++)
		to[i] += factor * from[i];
}

/* Returns the weighted sum of squares along the component. */
static double
find_component(LshPrincipal *plane, int component, const double *rows, const double *weight,
			   int count)
{
	int dims = plane->dims;
	double *direction = plane->direction[component];
	double *next = palloc(dims * sizeof(double));
	double variance = 0;

	for (int i = 0; i < dims; i++)
		direction[i] = lsh_normal(lsh_hash_add(component, i));
	for (int iteration = 0; iteration < MAX_ITERATIONS; iteration++)
	{
		double previous = variance;

		memset(next, 0, dims * sizeof(double));
		for (int row = 0; row < count; row++)
		{
			const double *point = rows + (Size) row * dims;

			CHECK_FOR_INTERRUPTS();
			add_multiple(next, weight[row] * dot(point, direction, dims), point, dims);
		}
		if (component > 0)
			add_multiple(next, -dot(next, plane->direction[0], dims), plane->direction[0], dims);
		variance = sqrt(dot(next, next, dims));
		for (int i = 0; i < dims; i++)
			direction[i] = variance > 0 ? next[i] / variance : 0;
		if (fabs(variance - previous) <= SETTLED * variance)
			break;
	}
	pfree(next);
	return variance;
}

/* Centre the rows and bring them within 1, so that no square overflows.  Returns their sum. */
static double
normalize_rows(LshPrincipal *plane, double *rows, const double *weight, int count)
{
	int dims = plane->dims;
	double total = 0, largest = 0, squares = 0;

	for (int row = 0; row < count; row++)
		total += weight[row];
	for (int row = 0; row < count; row++)
		add_multiple(plane->mean, weight[row] / total, rows + (Size) row * dims, dims);
	for (Size i = 0; i < (Size) count * dims; i++)
	{
		rows[i] -= plane->mean[i % dims];
		largest = fmax(largest, fabs(rows[i]));
	}
	for (Size i = 0; largest > 0 && i < (Size) count * dims; i++)
	{
		rows[i] /= largest;
		squares += weight[i / dims] * rows[i] * rows[i];
	}
	return squares;
}

LshPrincipal
lsh_principal(double *rows, const double *weight, int count, int dims)
{
	LshPrincipal plane = {.dims = dims, .mean = palloc0(dims * sizeof(double))};
	double squares = normalize_rows(&plane, rows, weight, count);

	for (int component = 0; component < 2; component++)
	{
		double *direction = plane.direction[component] = palloc(dims * sizeof(double));
		double variance = find_component(&plane, component, rows, weight, count);
		double largest = 0, sign;

		plane.share[component] = variance > LEAST_SHARE * squares ? variance / squares : 0;
		for (int i = 0; i < dims; i++)
			if (fabs(direction[i]) > fabs(largest))
				largest = direction[i];
		sign = plane.share[component] > 0 ? copysign(1, largest) : 0;
		for (int i = 0; i < dims; i++)
			direction[i] *= sign;
	}
	return plane;
}

double
lsh_principal_coordinate(const LshPrincipal *plane, int component, const double *point)
{
	double sum = 0;

	for (int i = 0; i < plane->dims; i++)
		sum += (point[i] - plane->mean[i]) * plane->direction[component][i];
	return sum;
}
