/* Clusters of any shape: Canopy with nearest-neighbour absorption, and absorption alone (NNAF). */
#include "postgres.h"

#include <math.h>

#include "base/bounds.h"
#include "base/loop.h"
#include "base/memory.h"
#include "cluster/canopy.h"
#include "cluster/lattice.h"

/* Unless min_size is given, a cluster has this many sample rows, or fewer in a tiny sample. */
#define DEFAULT_MIN_ROWS 8

/* T1 / T2 when only one of them is given. */
#define THRESHOLD_RATIO 2

/* Values that each repeat this often on average are categories of a kind, not scattered rows. */
#define MANY_REPEATS 4

/* So are the places of a lattice, if they are so few and none is this many times as common. */
#define FEW_PLACES 16
#define LIKE_SIZE 3

/* Among more numbers than this, a spike in one changes the distances between rows little. */
#define MOST_SPIKED_DIMS 4

static LshPlaces
find_places(const LshSample *sample, const LshPoints *points, const LshOptions *options)
{
	int rows = sample->points.count;
	int enough = Max(2, Min(lsh_canopy_neighbors(rows), DEFAULT_MIN_ROWS));
	LshPlaces places = {
		.groups = lsh_groups_of_equals(points, sample->weight),
		.min_size = options->min_size ? options->min_size : enough,
	};
	int32 *repeats = lsh_big_array(int32, places.groups.points.count);

	places.index = lsh_neighbors_build(&places.groups.points, NULL);
	places.size = lsh_big_array(double, places.groups.points.count);
	places.repeated = lsh_big_array(bool, places.groups.points.count);
	for (int row = 0; row < rows; row++)
	{
		int place = places.groups.group_of[row];

		places.size[place] += options->min_size ? sample->stands_for[row] : 1;
		places.repeated[place] = ++repeats[place] >= enough;
	}
	lsh_big_free(repeats);
	return places;
}

/* All but the index, which is released sooner. */
static void
free_places(LshPlaces *places)
{
	lsh_big_free(places->size);
	lsh_big_free(places->repeated);
	lsh_groups_free(&places->groups);
}

static bool
are_few_and_alike(const LshGroups *groups)
{
	double least = INFINITY, most = 0;

	if (groups->points.count > FEW_PLACES)
		return false;
	foreach_row (group, groups->points.count)
	{
		least = Min(least, groups->weight[group]);
		most = Max(most, groups->weight[group]);
	}
	return most <= LIKE_SIZE * least;
}

/* The gaps between the values of whole numbers are no valleys, so fill them. */
static void
fill_lattices(const LshSample *sample, const LshOptions *options, LshPlaces *places)
{
	LshPoints spread;

	if (are_few_and_alike(&places->groups) ||
		!lsh_spread_lattices(&sample->points, options->seed, &spread))
		return;
	lsh_neighbors_free(places->index);
	free_places(places);
	*places = find_places(sample, &spread, options);
	places->spread = true;
	lsh_big_free(spread.values);
}

/* On a line, or beside a spike such as a column's zeros, all other rows seem sparse. */
static bool
is_sloping(const LshPoints *points)
{
	bool sloping = points->dims == 1;

	for (int column = 0; column < points->dims && points->dims <= MOST_SPIKED_DIMS && !sloping;
		 column++)
		sloping = lsh_column_steps(points, column).spiked;
	return sloping;
}

static LshCanopies
canopies_from_data(const LshPlaces *places, const LshPoints *points, bool every_place)
{
	int rows = points->count;
	int count = places->groups.points.count;
	LshTerrain terrain;
	LshCanopies canopies;

	/* A handful of repeated values has no shape to follow: each is a cluster. */
	if (count == 1 || (count <= lsh_canopy_neighbors(rows) && rows >= MANY_REPEATS * count))
		return lsh_canopy_by_links(places, 0, 0, 0);

	canopies = lsh_canopy_cover(places, every_place, &terrain);
	lsh_canopy_join(&canopies, &terrain);
	lsh_canopy_find_noise(&canopies, &terrain, is_sloping(points));
	lsh_big_free(terrain.thinness);
	lsh_big_free(terrain.level);
	lsh_big_free(terrain.weight);
	lsh_big_free(terrain.places);
	lsh_big_free(terrain.overlaps);
	return canopies;
}

/* Number the clusters from 0.  Those under min_size become noise, but never the largest. */
static int
number_clusters(const LshPlaces *places, LshCanopies *canopies)
{
	int count = canopies->centers.count;
	double *size = lsh_big_array(double, count);
	int32 *number = lsh_big_array(int32, count);
	int largest = 0;
	int k = 0;

	foreach_row (place, places->groups.points.count)
	{
		int cluster = canopies->cluster[canopies->owner[place]];

		if (cluster != LSH_NO_CLUSTER)
			size[cluster] += places->size[place];
	}
	for (int cluster = 1; cluster < count; cluster++)
		if (size[cluster] > size[largest])
			largest = cluster;
	for (int cluster = 0; cluster < count; cluster++)
		number[cluster] =
			size[cluster] >= places->min_size || cluster == largest ? k++ : LSH_NO_CLUSTER;
	foreach_row (canopy, count)
		if (canopies->cluster[canopy] != LSH_NO_CLUSTER)
			canopies->cluster[canopy] = number[canopies->cluster[canopy]];

	if (size[largest] < places->min_size && places->groups.points.count > 1)
		ereport(WARNING,
				(errmsg("no cluster has %.0f rows", places->min_size),
				 errdetail("The largest was kept, and all other rows are noise."),
				 errhint("Lower the option \"min_size\", or raise \"t1\" or \"link_distance\".")));
	if (k > LSH_MAX_K)
		ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("found %d clusters, more than the limit of %d", k, LSH_MAX_K),
						errhint("Raise the option \"min_size\", \"t1\" or \"link_distance\".")));
	lsh_big_free(size);
	lsh_big_free(number);
	return k;
}

/* Rows are labelled as the model will label them: by the nearest site. */
static void
label_rows(const LshSample *sample, const LshPlaces *places, const LshNeighbor *nearest, bool prune,
		   LshSolution *solution)
{
	const LshSites *sites = &solution->sites;
	LshPoints kept = sample->points;

	kept.count = sites->count;
	kept.values = sites->points;

	LshNeighbor *of_rows =
		places->spread ? lsh_neighbors_among(&kept, &sample->points, 1, true) : NULL;

	solution->label = lsh_big_array(int32, sample->points.count);
	solution->pull = lsh_big_array(double, sample->points.count);
	foreach_row (row, sample->points.count)
	{
		LshNeighbor site = of_rows != NULL ? of_rows[row] : nearest[places->groups.group_of[row]];

		solution->label[row] = sites->cluster[site.row];
		if (!prune || sqrtf(site.distance2) <= sites->reach[site.row])
			solution->pull[row] = sample->weight[row];
	}
	lsh_big_free(of_rows);
}

/* Releases the places and the canopies. */
static LshSolution *
make_solution(const LshSample *sample, const LshOptions *options, LshPlaces *places,
			  LshCanopies *canopies)
{
	LshSolution *solution = palloc0(sizeof(LshSolution));
	LshNeighbor *nearest;

	lsh_neighbors_free(places->index);
	solution->kind = LSH_CENTER_SHAPE;
	solution->iterations = 1;
	solution->converged = true;
	solution->k = number_clusters(places, canopies);
	solution->sites = lsh_canopy_sites(places, canopies, &nearest);
	label_rows(sample, places, nearest, options->prune, solution);
	solution->centers =
		lsh_label_means(&sample->points, solution->label, solution->pull, solution->k);

	lsh_big_free(nearest);
	lsh_big_free(canopies->centers.values);
	lsh_big_free(canopies->owner);
	lsh_big_free(canopies->radius);
	lsh_big_free(canopies->cluster);
	free_places(places);
	return solution;
}

static double
working(const LshSample *sample, double shown)
{
	return isnan(shown) ? NAN : lsh_sample_working_distance(sample, shown);
}

static LshSolution *
solve_shapes(const LshSample *sample, const LshOptions *options, bool every_place)
{
	LshPlaces places = find_places(sample, &sample->points, options);
	double t1 = working(sample, isnan(options->t1) ? options->t2 * THRESHOLD_RATIO : options->t1);
	double t2 = working(sample, isnan(options->t2) ? options->t1 / THRESHOLD_RATIO : options->t2);
	double link = working(sample, options->link_distance);
	LshCanopies canopies;

	if (isnan(t1) && isnan(link))
	{
		fill_lattices(sample, options, &places);
		canopies = canopies_from_data(&places, &sample->points, every_place);
	}
	else if (isnan(link))
		canopies = lsh_canopy_by_thresholds(&places, t1, t2);
	else if (isnan(t1))
		canopies = lsh_canopy_by_links(&places, 1.5 * link, link / 2, link);
	else
		canopies = lsh_canopy_by_links(&places, t1, t2, link);
	return make_solution(sample, options, &places, &canopies);
}

LshSolution *
lsh_solve_canopy(const LshSample *sample, const LshOptions *options)
{
	return solve_shapes(sample, options, false);
}

LshSolution *
lsh_solve_nnaf(const LshSample *sample, const LshOptions *options)
{
	return solve_shapes(sample, options, true);
}
