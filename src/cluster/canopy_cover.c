/*
 * Canopies whose thresholds come from the data, and the density at each.
 *
 * T1 is the distance to a centre's k-th neighbour and T2 to a nearer one, so canopies are small
 * where rows are dense, and each measures the density equally well.
 */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "miscadmin.h"

#include "base/loop.h"
#include "base/memory.h"
#include "base/select.h"
#include "cluster/canopy.h"

/* More neighbours measure density better but blur it, so their number grows slowly with the rows.
 */
#define NEIGHBORS_FACTOR 0.8
#define NEIGHBORS_EXPONENT 0.42
#define MAX_NEIGHBORS 128

/* Fewer than this show hills by chance, so a small table takes up to this share of its rows. */
#define FEW_NEIGHBORS 6
#define SMALL_TABLE_SHARE 0.2

/* Overlaps are sought among at least this many neighbours; fewer fall apart by chance. */
#define MIN_SEARCHED 10

/* T2 holds one in so many of the neighbours past those.  Larger canopies blur the valleys. */
#define COVERED_PART 5

/* Up to this many, T2 is 0: it would save milliseconds, and make valleys depend on the seed. */
#define FEW_COORDINATES 32768

/* Neighbours of each centre that are kept to find overlaps. */
#define CONTACTS 16

/* Rows that are this many times further from all others than from each other stand apart. */
#define GAP_RATIO 4
#define MIN_ROWS_APART 8

/* Equal rows stand apart if all others are this many of a neighbouring canopy's radii away. */
#define HEAP_RADII 2

/* Centres whose neighbours are sought together, on all cores. */
#define BATCH 512

/* A valley must be this many times deeper than the roughness of the levels. */
#define VALLEY_ROUGHNESS 1.6

/* However smooth the levels are, rows in a valley must lie this much further apart. */
#define VALLEY_DEPTH 0.08

/* What is measured around one centre; "near" is over a quarter of the neighbours. */
typedef struct Survey
{
	int32 place;
	float radius;
	float dimensions; /* how fast the count of rows grows with the distance */
	float log_distance;
	float log_weight;
	float near_log_distance;
	float near_log_weight;
	LshNeighbor contacts[CONTACTS]; /* row -1 where there is none */
} Survey;

typedef struct Cover
{
	const LshPlaces *places;
	int neighbors;
	int searched;
	int covering; /* the nearest so many lie within T2 */
	bool *covered;
	Survey *surveys;
	int count;
	int capacity;
} Cover;

int
lsh_canopy_neighbors(int count)
{
	double least = Max(1, Min(FEW_NEIGHBORS, SMALL_TABLE_SHARE * count));

	return (int) Max(least, Min(NEIGHBORS_FACTOR * pow(count, NEIGHBORS_EXPONENT), MAX_NEIGHBORS));
}

static double
distance_of(LshNeighbor neighbor)
{
	return sqrtf(Max(neighbor.distance2, FLT_MIN));
}

/* How many of the neighbours come before a wide gap: all, if there is none. */
static int
before_gap(const LshNeighbor *near, int count)
{
	for (int i = MIN_ROWS_APART - 1; i < count; i++)
		if (near[i].distance2 > GAP_RATIO * GAP_RATIO * near[i - 1].distance2)
			return i;
	return count;
}

/* The logarithms of the mean distance to some neighbours and of their mean weight. */
static void
average(const double *weight, int place, const LshNeighbor *near, int count, float *log_distance,
		float *log_weight)
{
	double distances = 0;
	double weights = weight[place];

	for (int i = 0; i < count; i++)
	{
		distances += distance_of(near[i]);
		weights += weight[near[i].row];
	}
	*log_distance = (float) log(distances / count);
	*log_weight = (float) log(weights / (count + 1));
}

/* "near" lists the place's neighbours, without itself. */
static void
add_canopy(Cover *cover, int place, const LshNeighbor *near)
{
	const double *weight = cover->places->groups.weight;
	int own = before_gap(near, cover->neighbors);
	int quarter = Max(1, own / 4);
	int covering = Min(cover->covering, own / 3);
	Survey *survey;

	if (cover->count == cover->capacity)
	{
		cover->capacity = Min(2 * cover->capacity, cover->places->groups.points.count);
		cover->surveys = lsh_big_resize(cover->surveys, cover->capacity, sizeof(Survey));
	}
	survey = &cover->surveys[cover->count++];
	survey->place = place;
	survey->radius = (float) distance_of(near[own - 1]);
	survey->dimensions = (float) (log((double) own / quarter) /
								  Max(log(survey->radius / distance_of(near[quarter - 1])), 1e-6));
	average(weight, place, near, own, &survey->log_distance, &survey->log_weight);
	average(weight, place, near, quarter, &survey->near_log_distance, &survey->near_log_weight);

	/* Contacts are spread out to T1, more of them close by. */
	for (int i = 0; i < CONTACTS; i++)
	{
		int rank = Max(i, (cover->searched - 1) * i * i / ((CONTACTS - 1) * (CONTACTS - 1)));

		survey->contacts[i] = rank < cover->searched ? near[rank] : (LshNeighbor){0, -1};
	}
	for (int i = 0; i < covering; i++)
		cover->covered[near[i].row] = !cover->places->repeated[near[i].row];
}

/* In random order, each place that is repeated or within no earlier T2 becomes a centre. */
static void
choose_centers(Cover *cover)
{
	const LshPoints *points = &cover->places->groups.points;
	int32 batch[BATCH];

	for (int next = 0; next < points->count;)
	{
		int count = 0;
		LshPoints queries;
		LshNeighbor *near;

		for (; next < points->count && count < BATCH; next++)
			if (!cover->covered[next])
				batch[count++] = next;
		queries = lsh_points_subset(points, batch, count);
		near = lsh_neighbors_of_all(cover->places->index, &queries, cover->searched + 1, false);
		for (int i = 0; i < count; i++)
			if (!cover->covered[batch[i]])
				add_canopy(cover, batch[i], near + i * (cover->searched + 1) + 1);
		lsh_big_free(near);
		lsh_big_free(queries.values);
		CHECK_FOR_INTERRUPTS();
	}
}

/* A place that several canopies hold is absorbed by the nearest centre. */
static LshCanopies
absorb_places(const Cover *cover)
{
	const LshPoints *points = &cover->places->groups.points;
	int32 *centers = lsh_big_array(int32, cover->count);
	LshCanopies canopies = {
		.owner = lsh_big_array(int32, points->count),
		.radius = lsh_big_array(float, cover->count),
		.cluster = lsh_big_array(int32, cover->count),
	};

	for (int canopy = 0; canopy < cover->count; canopy++)
	{
		centers[canopy] = cover->surveys[canopy].place;
		canopies.radius[canopy] = cover->surveys[canopy].radius;
	}
	canopies.centers = lsh_points_subset(points, centers, cover->count);
	if (cover->count < points->count)
	{
		LshNeighbor *near = lsh_neighbors_among(&canopies.centers, points, 1, false);

		foreach_row (place, points->count)
			canopies.owner[place] = near[place].row;
		lsh_big_free(near);
	}
	for (int canopy = 0; canopy < cover->count; canopy++)
		canopies.owner[centers[canopy]] = canopy;
	lsh_big_free(centers);
	return canopies;
}

/* The dimension of the surface that the rows lie on, which says what a weight is worth in distance.
 */
static double
typical_dimensions(const Cover *cover, double *scratch)
{
	for (int canopy = 0; canopy < cover->count; canopy++)
		scratch[canopy] = cover->surveys[canopy].dimensions;
	return Max(1, Min(lsh_select(scratch, cover->count, cover->count / 2),
					  cover->places->groups.points.width));
}

/*
 * How much levels vary by chance: the robust deviation of the difference between measuring over few
 * neighbours and over all.  It is small for evenly spaced rows and large for random ones.
 */
static double
roughness(const Cover *cover, double dimensions, double *scratch)
{
	double middle;

	for (int canopy = 0; canopy < cover->count; canopy++)
	{
		const Survey *survey = &cover->surveys[canopy];

		scratch[canopy] = survey->near_log_distance - survey->log_distance -
						  (survey->near_log_weight - survey->log_weight) / dimensions;
	}
	middle = lsh_select(scratch, cover->count, cover->count / 2);
	for (int canopy = 0; canopy < cover->count; canopy++)
		scratch[canopy] = fabs(scratch[canopy] - middle);
	return 1.4826 * lsh_select(scratch, cover->count, cover->count / 2);
}

/*
 * Equal rows are one place, which looks sparse if the others are far.  A heap of them
 * that lies well outside a neighbouring canopy is a cluster.  Returns which canopies are heaps.
 */
static bool *
find_heaps(const Cover *cover, LshCanopies *canopies)
{
	bool *heap = lsh_big_array(bool, cover->count);

	for (int canopy = 0; canopy < cover->count; canopy++)
	{
		const Survey *survey = &cover->surveys[canopy];
		float clearance = (float) distance_of(survey->contacts[0]) / HEAP_RADII;

		if (!cover->places->repeated[survey->place])
			continue;
		for (int i = 0; i < CONTACTS && survey->contacts[i].row >= 0; i++)
			heap[canopy] |=
				cover->surveys[canopies->owner[survey->contacts[i].row]].radius < clearance;
		if (heap[canopy])
			canopies->radius[canopy] = clearance / HEAP_RADII;
	}
	return heap;
}

static void
find_overlaps(const Cover *cover, LshCanopies *canopies, double dimensions, LshTerrain *terrain)
{
	bool *heap = find_heaps(cover, canopies);

	terrain->overlaps = lsh_big_array(LshOverlap, (Size) cover->count * CONTACTS);
	for (int canopy = 0; canopy < cover->count; canopy++)
	{
		const Survey *survey = &cover->surveys[canopy];
		int first = terrain->noverlaps;

		CHECK_FOR_INTERRUPTS();
		for (int i = 0; i < CONTACTS && survey->contacts[i].row >= 0; i++)
		{
			int other = canopies->owner[survey->contacts[i].row];
			bool skip = other == canopy || heap[canopy] || heap[other];
			float gap;

			for (int earlier = first; earlier < terrain->noverlaps; earlier++)
				skip |= terrain->overlaps[earlier].canopy[1] == other;
			if (skip)
				continue;
			gap = (float) (log(distance_of(survey->contacts[i])) - survey->log_weight / dimensions);
			terrain->overlaps[terrain->noverlaps++] =
				(LshOverlap){{canopy, other},
							 Max(gap, Max(terrain->level[canopy], terrain->level[other])),
							 survey->contacts[i].distance2};
		}
	}
	lsh_big_free(heap);
}

LshCanopies
lsh_canopy_cover(const LshPlaces *places, bool every_place, LshTerrain *terrain)
{
	int count = places->groups.points.count;
	int neighbors = lsh_canopy_neighbors(count);
	Cover cover = {
		.places = places,
		.neighbors = neighbors,
		.searched = Min(Max(neighbors, MIN_SEARCHED), count - 1),
		.covering = every_place || (double) count * places->groups.points.width <= FEW_COORDINATES
						? 0
						: Max(0, neighbors - MIN_SEARCHED) / COVERED_PART,
		.covered = lsh_big_array(bool, count),
		.surveys = lsh_big_array(Survey, Min(count, BATCH)),
		.capacity = Min(count, BATCH),
	};
	LshCanopies canopies;
	double *scratch;
	double dimensions;

	choose_centers(&cover);
	canopies = absorb_places(&cover);
	scratch = lsh_big_array(double, cover.count);
	dimensions = typical_dimensions(&cover, scratch);
	*terrain = (LshTerrain){
		.level = lsh_big_array(float, cover.count),
		.weight = lsh_big_array(double, cover.count),
		.places = lsh_big_array(double, cover.count),
		.thinness = lsh_big_array(float, cover.count),
		.neighbors = neighbors,
		.chance = Max(VALLEY_ROUGHNESS * roughness(&cover, dimensions, scratch), VALLEY_DEPTH),
	};
	for (int canopy = 0; canopy < cover.count; canopy++)
		terrain->level[canopy] = (float) (cover.surveys[canopy].log_distance -
										  cover.surveys[canopy].log_weight / dimensions);
	for (int canopy = 0; canopy < cover.count; canopy++)
		terrain->thinness[canopy] = (float) (1 / Max(cover.surveys[canopy].dimensions, 0.5));
	foreach_row (place, count)
	{
		terrain->weight[canopies.owner[place]] += places->groups.weight[place];
		terrain->places[canopies.owner[place]]++;
	}
	find_overlaps(&cover, &canopies, dimensions, terrain);
	lsh_big_free(scratch);
	lsh_big_free(cover.covered);
	lsh_big_free(cover.surveys);
	return canopies;
}
