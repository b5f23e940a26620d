/*
 * Finding rare and sparse clusters among the rows outside a cover.
 *
 * A background is as thick around the core as anywhere else.  So remote rows that lie much closer
 * to each other than any of them lie to the core are no background but a group.  This is Hopkins's
 * test of clustering, with the core's balls in place of its random points.
 */
#include "postgres.h"

#include <math.h>

#include "base/memory.h"
#include "base/select.h"
#include "cluster/cover.h"
#include "cluster/neighbors.h"
#include "cluster/sets.h"

/* The rows of each kind, dense and not, that one round searches. */
#define PROBE_ROWS 512
#define MOST_ROUNDS 8

/*
 * In a group, neighbours are at most CLOSENESS times as far as in the background, and the rows
 * are at least 1 / THINNESS times as thick again.  The first is the harder test in many dimensions.
 */
#define CLOSENESS 0.75
#define THINNESS 0.1

/* A group's ball leaves room for a tail like the core's. */
#define TAIL_ROOM 1.4

/* Evenness is judged from so many rows, each with so many neighbours. */
#define LEAST_EVEN_ROWS 64
#define MOST_EVEN_ROWS 256
#define EVEN_NEIGHBORS 4

/* The first remote rows: dense ones too, which the rest could crowd out.  Sets *more if any left.
 */
static int
pick_probes(const LshCover *cover, double beyond, int32 *rows, bool *more)
{
	int seen[2] = {0, 0}, count = 0;

	for (int row = 0; row < cover->sample->points.count; row++)
		if (cover->remoteness[row] > beyond &&
			seen[cover->sample->density[row] > cover->dense_level]++ < PROBE_ROWS)
			rows[count++] = row;
	*more = seen[0] + seen[1] > count;
	return count;
}

/*
 * The squared distance within which a probe would find its neighbours, were the probes as thick
 * everywhere as they are around the core.  "near" lists "wanted" probes for each, itself first.
 */
static double
background_distance2(const LshCover *cover, double beyond, const int32 *rows,
					 const LshNeighbors *probes, const LshNeighbor *near, int wanted)
{
	LshPoints centers = cover->balls;
	double distance2[PROBE_ROWS];

	centers.count = Min(cover->core_balls, PROBE_ROWS);

	LshNeighbor *found = lsh_neighbors_of_all(probes, &centers, wanted - 1, true);

	for (int j = 0; j < centers.count; j++)
	{
		const LshNeighbor *own = found + j * (wanted - 1);

		/* No probe lies in a ball or its tail, so discount the hole that they leave. */
		double hole = beyond * cover->radius[j];
		double around = own[wanted - 2].distance2 - hole * hole;

		/* Other balls may widen the hole.  If the nearest probe is at its edge, ask that probe. */
		int row = rows[own[0].row];
		double radius = cover->radius[cover->ball[row]], remoteness = cover->remoteness[row];
		double gap = (remoteness * remoteness - beyond * beyond) * radius * radius;
		double at_edge = Max(gap, near[(own[0].row + 1) * wanted - 1].distance2);

		distance2[j] = Min(around, at_edge);
	}
	lsh_big_free(found);

	/* The upper quartile, since many balls may belong to one cluster that has a group beside it. */
	return lsh_select(distance2, centers.count, centers.count * 3 / 4);
}

/* The squared distance to its neighbours below which a probe is in a group. */
static double
group_distance2(const LshCover *cover, int count, const LshNeighbor *near, int wanted,
				double background2)
{
	/* Rounding to float hides the last bits, in which C libraries differ. */
	double closeness = (float) (CLOSENESS * pow(THINNESS, 1.0 / lsh_cover_dims(cover)));
	double limit2 = closeness * closeness * background2;
	double typical2 = cover->typical_radius * cover->typical_radius;
	int close = 0;

	/* Nor are they a background if most are about as thick as the core itself. */
	for (int i = 0; i < count; i++)
		close += near[(i + 1) * wanted - 1].distance2 < typical2;
	return 2 * close > count && count < PROBE_ROWS ? Max(limit2, 2 * typical2) : limit2;
}

/* Join each probe that has close neighbours to them.  Returns each probe's root. */
static int *
join_probes(const LshCover *cover, double beyond, const int32 *rows, int count, int wanted)
{
	LshPoints probes = lsh_points_subset(&cover->points, rows, count);
	LshNeighbors *index = lsh_neighbors_build(&probes, NULL);
	LshNeighbor *found = lsh_neighbors_of_all(index, &probes, wanted, true);

	double limit2 =
		group_distance2(cover, count, found, wanted,
						background_distance2(cover, beyond, rows, index, found, wanted));
	int *parent = palloc(count * sizeof(int));

	for (int i = 0; i < count; i++)
		parent[i] = i;
	for (int i = 0; i < count; i++)
		if (found[(i + 1) * wanted - 1].distance2 < limit2)
			for (int n = 0; n < wanted; n++)
			{
				int other = lsh_find_set(parent, found[i * wanted + n].row);

				parent[lsh_find_set(parent, i)] = other;
			}
	for (int i = 0; i < count; i++)
		parent[i] = lsh_find_set(parent, i);
	lsh_big_free(found);
	lsh_neighbors_free(index);
	lsh_big_free(probes.values);
	return parent;
}

/* List the probes that are in groups, one of each group first.  Returns how many there are. */
static int
list_members(const int32 *rows, const int *root, int count, int least, int32 *members, int *groups)
{
	int *size = palloc0(count * sizeof(int));
	int listed = 0;

	for (int i = 0; i < count; i++)
		size[root[i]]++;
	for (int i = 0; i < count; i++)
		if (size[i] >= least)
			members[listed++] = rows[i];
	*groups = listed;
	for (int i = 0; i < count; i++)
		if (root[i] != i && size[root[i]] >= least)
			members[listed++] = rows[i];
	pfree(size);
	return listed;
}

static void
add_balls(LshCover *cover, const int32 *members, int count, int groups)
{
	int first = cover->balls.count;
	float *centers;
	LshSpread *spread = lsh_cover_fit(cover, members, count, &groups, NULL, &centers);

	for (int j = 0; j < groups; j++)
		lsh_cover_add_ball(cover, centers + (Size) j * cover->balls.width,
						   lsh_cover_radius(&spread[j], TAIL_ROOM * cover->typical_radius));
	lsh_cover_claim(cover, first, INFINITY, 1);
	for (int i = 0; i < count; i++)
		cover->remoteness[members[i]] = Min(cover->remoteness[members[i]], 1);
	lsh_big_free(centers);
	pfree(spread);
}

void
lsh_cover_groups(LshCover *cover, double beyond)
{
	int least = lsh_least_group(cover->sample->points.count);
	int32 rows[2 * PROBE_ROWS], members[2 * PROBE_ROWS];
	bool more = true;

	for (int round = 0; round < MOST_ROUNDS && more; round++)
	{
		int count = pick_probes(cover, beyond, rows, &more), groups;

		if (count < least)
			return;

		int *root = join_probes(cover, beyond, rows, count, least);

		count = list_members(rows, root, count, least, members, &groups);
		pfree(root);
		if (count == 0)
			return;
		add_balls(cover, members, count, groups);
	}
}

double
lsh_cover_thinning(const LshCover *cover, double from, double to)
{
	int32 rows[MOST_EVEN_ROWS];
	double remoteness[MOST_EVEN_ROWS], room[2][MOST_EVEN_ROWS];
	int count = 0, half[2] = {0, 0};

	for (int row = 0; row < cover->points.count && count < MOST_EVEN_ROWS; row++)
		if (cover->remoteness[row] > from && cover->remoteness[row] <= to)
		{
			remoteness[count] = cover->remoteness[row];
			rows[count++] = row;
		}
	if (count < LEAST_EVEN_ROWS)
		return NAN;

	LshPoints probes = lsh_points_subset(&cover->points, rows, count);
	LshNeighbor *near = lsh_neighbors_among(&probes, &probes, EVEN_NEIGHBORS + 1, true);
	double middle = lsh_select(remoteness, count, count / 2);

	for (int i = 0; i < count; i++)
	{
		int outer = cover->remoteness[rows[i]] > middle;
		double distance2 = near[i * (EVEN_NEIGHBORS + 1) + EVEN_NEIGHBORS].distance2;

		/* Rounding to float hides the last bits, in which C libraries differ. */
		room[outer][half[outer]++] =
			(float) pow(distance2, lsh_cover_dims(cover) / 2.0) / cover->sample->weight[rows[i]];
	}
	lsh_big_free(near);
	lsh_big_free(probes.values);
	if (half[1] == 0)
		return NAN;
	return lsh_select(room[1], half[1], half[1] / 2) / lsh_select(room[0], half[0], half[0] / 2);
}
