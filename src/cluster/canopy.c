/* Clusters of any shape: Canopy with nearest-neighbour absorption, and absorption alone (NNAF). */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "base/bounds.h"
#include "base/memory.h"
#include "cluster/canopy.h"

/* Unless min_size is given, a cluster has this many sample rows, or fewer in a tiny sample. */
#define DEFAULT_MIN_ROWS 8

/* T1 / T2 when only one of them is given. */
#define THRESHOLD_RATIO 2

/* Values that each repeat this often on average are categories of a kind, not scattered rows. */
#define MANY_REPEATS 4

static LshPlaces
find_places(const LshSample *sample, const LshOptions *options)
{
	int rows = sample->points.count;
	int enough = Max(2, Min(lsh_canopy_neighbors(rows), DEFAULT_MIN_ROWS));
	LshPlaces places = {
		.groups = lsh_groups_of_equals(&sample->points, sample->weight),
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

static LshCanopies
canopies_from_data(const LshPlaces *places, int rows, bool every_place)
{
	int count = places->groups.points.count;
	LshTerrain terrain;
	LshCanopies canopies;

	/* A handful of repeated values has no shape to follow: each is a cluster. */
	if (count == 1 || (count <= lsh_canopy_neighbors(rows) && rows >= MANY_REPEATS * count))
		return lsh_canopy_by_links(places, 0, 0, 0);

	canopies = lsh_canopy_cover(places, every_place, &terrain);
	lsh_canopy_join(&canopies, &terrain);
	lsh_canopy_find_noise(&canopies, &terrain);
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

	for (int place = 0; place < places->groups.points.count; place++)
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
	for (int canopy = 0; canopy < count; canopy++)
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

	solution->label = lsh_big_array(int32, sample->points.count);
	solution->pull = lsh_big_array(double, sample->points.count);
	for (int row = 0; row < sample->points.count; row++)
	{
		LshNeighbor site = nearest[places->groups.group_of[row]];

		CHECK_FOR_INTERRUPTS();
		solution->label[row] = sites->cluster[site.row];
		if (!prune || sqrtf(site.distance2) <= sites->reach[site.row])
			solution->pull[row] = sample->weight[row];
	}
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
	lsh_big_free(places->size);
	lsh_big_free(places->repeated);
	lsh_groups_free(&places->groups);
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
	LshPlaces places = find_places(sample, options);
	double t1 = working(sample, isnan(options->t1) ? options->t2 * THRESHOLD_RATIO : options->t1);
	double t2 = working(sample, isnan(options->t2) ? options->t1 / THRESHOLD_RATIO : options->t2);
	double link = working(sample, options->link_distance);
	LshCanopies canopies;

	if (isnan(t1) && isnan(link))
		canopies = canopies_from_data(&places, sample->points.count, every_place);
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
