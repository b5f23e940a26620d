/* The description length of a sample under a clustering. */
#include "postgres.h"

#include <math.h>

#include "base/memory.h"
#include "cluster/choose_length.h"

double
lsh_description_length(const LshSolver *solver, const LshClustering *clustering)
{
	const LshPoints *points = &solver->points;
	double *rows = palloc0(clustering->k * sizeof(double));
	double *error = palloc0(clustering->k * sizeof(double));
	double length = 0;

	for (int i = 0; i < points->count; i++)
	{
		rows[clustering->label[i]]++;
		error[clustering->label[i]] += clustering->distance2[i];
	}

	double pooled = 1e-12;

	for (int j = 0; j < clustering->k; j++)
		pooled += error[j] / points->count;
	for (int j = 0; j < clustering->k; j++)
		if (rows[j] > 0)
			length += rows[j] * (0.5 * points->width * log((error[j] + pooled) / (rows[j] + 1)) -
								 log(rows[j] / points->count)) +
					  (points->width + 0.5) * log(points->count);
	pfree(error);
	pfree(rows);
	return length;
}
