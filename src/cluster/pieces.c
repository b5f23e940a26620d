/*
 * Joining the clusters that are only pieces of one mass.
 *
 * Seen along any line, one mass rises and then falls, however skewed it is.  So neighbours are
 * joined unless their rows have a valley along the line through their means.  Then twins are
 * joined: those with the same numbers, which one category parts and nothing bears that out.
 */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "miscadmin.h"

#include "base/loop.h"
#include "base/memory.h"
#include "base/select.h"
#include "base/sort_key.h"
#include "cluster/groups.h"
#include "cluster/neighbors.h"
#include "cluster/pieces.h"
#include "cluster/valleys.h"
#include "kernel/messages.h"

/* Each piece is tried with so many others. */
#define NEIGHBORS 8

/* Masses this many of their standard deviations apart are two, valley or not. */
#define FAR_DEVIATIONS 8

/* The means of twins differ by at most this share of one column's variance, and by chance. */
#define TWIN_VARIANCE 0.5
#define TWIN_CHANCE 4

/* A mass stands clear if this share of its rows is this much nearer its centre than the next. */
#define CLEAR_SHARE 0.75
#define CLEAR_RATIO 0.5

typedef struct Mass
{
	double count;
	double squares; /* the sum of its rows' squared distances from its mean, over the numbers */
} Mass;

typedef struct Joining
{
	const LshDescriber *describer;
	LshPoints pieces;  /* their centres */
	LshPoints numbers; /* for distances that leave the categories out */
	int *start;		   /* [pieces + 1] into "rows" */
	int32 *rows;
	int32 *mass_of; /* [pieces] a mass is named by its first piece */
	Mass *masses;	/* [pieces] */
	LshPoints means;
	double steps2;		/* the squared steps between rounded values, summed over the columns */
	double least_count; /* a smaller piece is only the end of a tail */
	float *direction;	/* [dims] scratch */
} Joining;

/* Whether masses a and b belong together, given that these two of their pieces are neighbours. */
typedef bool (*Rule)(const Joining *joining, int a, int b, int unequal_categories);

static double
gap2_between(const Joining *joining, int a, int b)
{
	return lsh_distance2(&joining->numbers, lsh_point(&joining->means, a),
						 lsh_point(&joining->means, b));
}

static double
radius_of(const Joining *joining, int mass)
{
	const Mass *own = &joining->masses[mass];

	return sqrt(own->squares / own->count + joining->steps2);
}

static bool
has_no_valley(const Joining *joining, int a, int b, int unequal_categories)
{
	const LshPoints *points = joining->describer->points;
	const float *from = lsh_point(&joining->means, a), *to = lsh_point(&joining->means, b);
	double gap2 = gap2_between(joining, a, b), rounding = 0, squares[2] = {0, 0};
	LshProfile profile = {{0}};

	if (Min(joining->masses[a].count, joining->masses[b].count) < joining->least_count)
		return true;
	if (unequal_categories > 0 ||
		sqrt(gap2) > FAR_DEVIATIONS * Max(radius_of(joining, a), radius_of(joining, b)))
		return false;
	if (gap2 == 0)
		return true;
	for (int q = 0; q < points->dims; q++)
	{
		double step = joining->direction[q] = to[q] - from[q];

		rounding += step * step * joining->describer->rounding[q];
	}

	double origin = LSH_KERNEL(lsh_project_row)(from, joining->direction, points->dims);

	for (int piece = 0; piece < joining->pieces.count; piece++)
	{
		int side = joining->mass_of[piece] == b;

		if (joining->mass_of[piece] != a && !side)
			continue;
		for (int i = joining->start[piece]; i < joining->start[piece + 1]; i++)
		{
			int row = joining->rows[i];
			double count = joining->describer->count[row];
			double along = (LSH_KERNEL(lsh_project_row)(lsh_point(points, row), joining->direction,
														points->dims) -
							origin) /
						   gap2;

			CHECK_FOR_INTERRUPTS();
			lsh_profile_add(&profile, along, count);
			squares[side] += count * (along - side) * (along - side);
		}
	}

	/* A few rows cannot prove a valley, but need not if they lie so far off. */
	double step2 = 12 * rounding / (gap2 * gap2);
	double variance =
		Max(squares[0] / joining->masses[a].count, squares[1] / joining->masses[b].count);

	return FAR_DEVIATIONS * FAR_DEVIATIONS * (variance + step2) > 1 &&
		   !lsh_profile_has_valley(&profile, sqrt(step2), joining->pieces.count);
}

/* Two categories that agree do bear each other out. */
static bool
are_twins(const Joining *joining, int a, int b, int unequal_categories)
{
	const Mass *first = &joining->masses[a], *second = &joining->masses[b];
	double spread2 = (first->squares + second->squares) / (first->count + second->count);

	return unequal_categories == 1 &&
		   gap2_between(joining, a, b) <=
			   spread2 * (TWIN_VARIANCE / joining->describer->varying +
						  TWIN_CHANCE * (1 / first->count + 1 / second->count));
}

static int
count_unequal(const LshPoints *points, int a, int b)
{
	int unequal = 0;

	for (int column = points->dims; column < points->width; column++)
		unequal += lsh_point(points, a)[column] != lsh_point(points, b)[column];
	return unequal;
}

static void
join_masses(Joining *joining, int a, int b)
{
	Mass *kept = &joining->masses[a];
	const Mass *added = &joining->masses[b];
	float *mean = lsh_point(&joining->means, a);
	double share = added->count / (kept->count + added->count);

	kept->squares += added->squares + kept->count * share * gap2_between(joining, a, b);
	kept->count += added->count;
	for (int q = 0; q < joining->means.dims; q++)
		mean[q] += (float) (share * (lsh_point(&joining->means, b)[q] - mean[q]));
	for (int piece = 0; piece < joining->pieces.count; piece++)
		if (joining->mass_of[piece] == b)
			joining->mass_of[piece] = a;
}

/* Try each piece with its neighbours among "places", the closest first, until none joins. */
static void
join_neighbors(Joining *joining, const LshPoints *places, Rule rule)
{
	int wanted = Min(NEIGHBORS + 1, places->count), pairs = places->count * wanted;
	LshNeighbor *near = lsh_neighbors_among(places, places, wanted, true);
	uint64 *keys = lsh_big_array(uint64, pairs);

	for (int pair = 0; pair < pairs; pair++)
		keys[pair] = lsh_sort_key(near[pair].distance2);

	int32 *order = lsh_order(keys, pairs);

	for (bool joined = true; joined;)
	{
		joined = false;
		for (int i = 0; i < pairs; i++)
		{
			int own = order[i] / wanted, other = near[order[i]].row;
			int a = Min(joining->mass_of[own], joining->mass_of[other]);
			int b = Max(joining->mass_of[own], joining->mass_of[other]);

			CHECK_FOR_INTERRUPTS();
			if (a != b && rule(joining, a, b, count_unequal(places, own, other)))
			{
				join_masses(joining, a, b);
				joined = true;
			}
		}
	}
	lsh_big_free(order);
	lsh_big_free(keys);
	lsh_big_free(near);
}

/* Number the masses from 0, and give each piece and row its number.  Returns how many there are. */
static int
number_masses(const Joining *joining, int32 *number, int32 *label)
{
	int masses = 0;

	for (int piece = 0; piece < joining->pieces.count; piece++)
	{
		int mass = joining->mass_of[piece];

		number[piece] = mass == piece ? masses++ : number[mass];
		for (int i = joining->start[piece]; i < joining->start[piece + 1]; i++)
			label[joining->rows[i]] = number[piece];
	}
	return masses;
}

/* Give the rows of each mass a vote on whether it stands clear under these centres. */
static void
vote(const Joining *joining, const int32 *label, const LshClustering *joined, double *votes)
{
	const LshPoints *points = joining->describer->points;

	foreach_row (row, points->count)
	{
		const float *center = joined->centers + (Size) joined->label[row] * points->width;

		/* A category that varies within the mass lengthens both distances alike. */
		double shared = points->ncat == 0
							? 0
							: joined->distance2[row] -
								  lsh_distance2(&joining->numbers, lsh_point(points, row), center);
		bool clear =
			joined->label[row] == label[row] &&
			joined->distance2[row] - shared < CLEAR_RATIO * CLEAR_RATIO * joined->second2[row];

		votes[label[row]] += joining->describer->count[row] * (clear - CLEAR_SHARE);
	}
}

/* How many masses are more than a few outliers. */
static int
count_groups(const Joining *joining, const int32 *number)
{
	int *rows = palloc0(joining->pieces.count * sizeof(int));
	int groups = 0;

	for (int piece = 0; piece < joining->pieces.count; piece++)
		rows[number[piece]] += joining->start[piece + 1] - joining->start[piece];
	for (int mass = 0; mass < joining->pieces.count; mass++)
		groups += rows[mass] >= lsh_least_group(joining->describer->points->count);
	pfree(rows);
	return groups;
}

/*
 * Among clusters that overlap a valley may be too shallow to prove, and a lone mass may be curved
 * unless it lies on a line.  So take apart again the masses that do not stand clear of others.
 * Returns whether there were any.
 */
static bool
part_unclear(Joining *joining, const int32 *number, const int32 *label, const LshClustering *joined)
{
	double *votes = palloc0(joining->pieces.count * sizeof(double));
	bool line = joining->describer->varying == 1 && joining->pieces.ncat == 0;
	bool parted = false;

	if (line || count_groups(joining, number) > 1)
		vote(joining, label, joined, votes);
	for (int piece = 0; piece < joining->pieces.count; piece++)
		if (joining->mass_of[piece] != piece && votes[number[piece]] <= 0)
		{
			joining->mass_of[piece] = piece;
			parted = true;
		}
	pfree(votes);
	return parted;
}

/* NULL if each piece is a mass. */
static LshClustering *
cluster_masses(LshSolver *solver, Joining *joining, const LshClustering *pieces)
{
	int32 *number = palloc(joining->pieces.count * sizeof(int32));
	int32 *label = lsh_big_array(int32, solver->points.count);
	LshClustering *joined = NULL;
	int masses;

	while (joined == NULL &&
		   (masses = number_masses(joining, number, label)) < joining->pieces.count)
	{
		joined = lsh_solver_from_labels(solver, label, masses);

		/* Long clusters side by side never stand clear, but are described more briefly whole. */
		if (lsh_description(joining->describer, joined).length >
				lsh_description(joining->describer, pieces).length &&
			part_unclear(joining, number, label, joined))
		{
			lsh_clustering_free(joined);
			joined = NULL;
		}
	}
	lsh_big_free(label);
	pfree(number);
	return joined;
}

/* Each piece is a mass. */
static Joining
begin_joining(const LshDescriber *describer, const LshClustering *clustering)
{
	const LshPoints *points = describer->points;
	int k = clustering->k;
	Joining joining = {.describer = describer,
					   .pieces = *points,
					   .numbers = {.dims = points->dims, .width = points->dims},
					   .start = palloc0((k + 1) * sizeof(int)),
					   .mass_of = palloc(k * sizeof(int32)),
					   .masses = palloc(k * sizeof(Mass)),
					   .direction = palloc(points->dims * sizeof(float))};

	joining.pieces.count = k;
	joining.pieces.values = clustering->centers;
	joining.rows = lsh_rows_by_label(clustering->label, points->count, k, joining.start);
	for (int piece = 0; piece < k; piece++)
	{
		joining.mass_of[piece] = piece;
		joining.masses[piece] = (Mass){.count = FLT_MIN};
	}
	joining.means = lsh_points_subset(&joining.pieces, joining.mass_of, k);
	foreach_row (row, points->count)
	{
		int piece = clustering->label[row];

		joining.masses[piece].count += describer->count[row];
		joining.masses[piece].squares +=
			describer->count[row] * lsh_distance2(&joining.numbers, lsh_point(points, row),
												  lsh_point(&joining.pieces, piece));
	}
	for (int q = 0; q < points->dims; q++)
		joining.steps2 += 12 * describer->rounding[q];
	return joining;
}

bool
lsh_join_pieces(LshSolver *solver, const LshDescriber *describer, LshClustering *clustering)
{
	if (clustering->k == 1 || describer->varying == 0)
		return false;

	Joining joining = begin_joining(describer, clustering);

	/* Rows that are too few for a group, and were not pruned, belong to some cluster's tail. */
	if (solver->prune && solver->cover != NULL)
		joining.least_count = lsh_least_group(solver->points.count) - 0.5;
	join_neighbors(&joining, &joining.pieces, has_no_valley);
	if (joining.pieces.ncat > 0)
	{
		LshPoints places = lsh_without_mismatch(&joining.pieces);

		join_neighbors(&joining, &places, are_twins);
	}

	LshClustering *joined = cluster_masses(solver, &joining, clustering);

	pfree(joining.start);
	lsh_big_free(joining.rows);
	pfree(joining.mass_of);
	pfree(joining.masses);
	lsh_big_free(joining.means.values);
	pfree(joining.direction);
	if (joined == NULL)
		return false;
	lsh_clustering_settle(clustering, joined, true);
	return true;
}
