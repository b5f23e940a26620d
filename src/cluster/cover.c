/*
 * Finding noise without knowing k.
 *
 * 1. The rows in the fullest buckets are the core.  Many small balls cover it, in any shape.
 * 2. Rare and sparse clusters outside the core get balls of their own (cover_groups.c).
 * 3. Going outwards from the balls, rows thin out.  They are a tail, and are kept, until there is
 *    a gap or their number rises again, as it does where a background begins.
 *
 * What lies past the tail is noise.  docs/noise.md shows where this works and where it does not.
 */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "miscadmin.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/select.h"
#include "cluster/cover.h"
#include "cluster/neighbors.h"

/* Too few rows to call any of them unusual. */
#define LEAST_SAMPLE 16

/* A bucket is dense with this many times the rows of a background bucket. */
#define DENSE_FACTOR 3.0

/* Quantiles of the density are taken over at most this many rows. */
#define LEVEL_ROWS 2048

/* If the dense rows hold less of the weight than the first, the core is the second's worth. */
#define LEAST_DENSE_SHARE 0.1
#define FALLBACK_CORE_SHARE 0.5

/* The balls of the core are fitted to so many rows each. */
#define MOST_BALL_ROWS 32
#define LEAST_BALL_ROWS 10

/* A cell this many times wider than the typical one may span empty space, and gets no ball. */
#define WIDEST_BALL 3.0

/* Groups are first sought this many radii out, where few tails are still thick. */
#define GROUP_REMOTENESS 2.0

/* Remoteness is counted in shells, two to each doubling. */
#define SHELLS 48

/* A rise ends the tail if it is this many standard errors, from this little of what is inside. */
#define RISE_ERRORS 3.0
#define VALLEY_SHARE 0.08

static double
dense_level(const LshSample *sample)
{
	int rows = Min(sample->points.count, LEVEL_ROWS), count = 0;
	double *sparse = palloc(rows * sizeof(double));
	double background = sample->background;

	/* A row is likelier to be in a full bucket than the median counter shows. */
	for (int row = 0; row < rows; row++)
		if (sample->density[row] <= DENSE_FACTOR * background)
			sparse[count++] = sample->density[row];
	if (count > 0)
	{
		double median = lsh_select(sparse, count, count / 2);

		background = Max(background, median);
	}
	pfree(sparse);
	return DENSE_FACTOR * background;
}

/* The least density of a core row. */
static double
core_level(const LshCover *cover)
{
	const LshSample *sample = cover->sample;
	int rows = Min(sample->points.count, LEVEL_ROWS);
	LshWeighted *items = palloc(rows * sizeof(LshWeighted));
	double level = nextafter(cover->dense_level, DBL_MAX), surplus = 0;

	for (int row = 0; row < rows; row++)
	{
		items[row] = (LshWeighted){sample->density[row], sample->weight[row]};
		surplus += sample->weight[row] * ((sample->density[row] >= level) - LEAST_DENSE_SHARE);
	}
	if (surplus < 0)
		level = lsh_weighted_quantile(items, rows, 1 - FALLBACK_CORE_SHARE);
	pfree(items);
	return level;
}

LshSpread *
lsh_cover_fit(const LshSample *sample, const int32 *rows, int count, int *k, pg_prng_state *random,
			  float **centers)
{
	LshPoints points = lsh_points_subset(&sample->points, rows, count);
	LshKmeans *kmeans = lsh_kmeans_prepare(&points);
	double *weight = palloc(count * sizeof(double));

	for (int i = 0; i < count; i++)
		weight[i] = sample->weight[rows[i]];

	LshClustering *cells = random != NULL
							   ? lsh_kmeans_seed(kmeans, weight, *k, LSH_INIT_PLUS_PLUS, random)
							   : lsh_kmeans_assign(kmeans, weight, points.values, *k);

	lsh_kmeans_lloyd(kmeans, weight, cells, 1);

	LshSpread *spread = lsh_measure_spread(cells->label, cells->distance2, weight, count, cells->k);

	*k = cells->k;
	*centers = lsh_big_array(float, (Size) cells->k * points.width);
	memcpy(*centers, cells->centers, (Size) cells->k * points.width * sizeof(float));
	lsh_clustering_free(cells);
	lsh_kmeans_free(kmeans);
	lsh_big_free(points.values);
	pfree(weight);
	return spread;
}

void
lsh_cover_add_ball(LshCover *cover, const float *center, double radius)
{
	LshPoints *balls = &cover->balls;

	/* The arrays are full at every power of two. */
	if (balls->count > 0 && (balls->count & (balls->count - 1)) == 0)
	{
		balls->values =
			lsh_big_resize(balls->values, 2 * (Size) balls->count * balls->width, sizeof(float));
		cover->radius = repalloc(cover->radius, 2 * sizeof(float) * balls->count);
	}
	memcpy(lsh_point(balls, balls->count), center, balls->width * sizeof(float));
	cover->radius[balls->count++] = (float) radius;
}

void
lsh_cover_claim(LshCover *cover, int first, double limit)
{
	const LshPoints *points = &cover->sample->points;
	LshPoints added = cover->balls;

	added.count -= first;
	added.values = lsh_point(&cover->balls, first);

	LshNeighbors *index = lsh_neighbors_build(&added, cover->radius + first);

	for (int row = 0; row < points->count; row++)
	{
		if (cover->remoteness[row] <= 1)
			continue;
		CHECK_FOR_INTERRUPTS();

		LshNeighbor found = lsh_neighbors_nearest(index, lsh_point(points, row));

		if (found.distance2 <= limit * limit)
		{
			cover->ball[row] = first + found.row;
			cover->remoteness[row] = sqrtf(found.distance2);
		}
	}
	lsh_neighbors_free(index);
}

/* The remoteness at which rows stop thinning out. */
static double
find_tail_end(const LshCover *cover)
{
	double weight[SHELLS] = {0}, variance[SHELLS] = {0}, inside = 0;
	int valley = 0;

	for (int row = 0; row < cover->sample->points.count; row++)
	{
		double own = cover->sample->weight[row];
		int exponent;

		if (cover->remoteness[row] <= 1)
		{
			inside += own;
			continue;
		}
		frexp((double) cover->remoteness[row] * cover->remoteness[row], &exponent);
		if (exponent <= SHELLS)
		{
			weight[exponent - 1] += own;
			variance[exponent - 1] += own * own;
		}
	}
	if (getenv("DBG")) { fprintf(stderr, "balls %d/%d typ %g dense %g in %g:", cover->core_balls, cover->balls.count, cover->typical_radius, cover->dense_level, inside); for (int s = 0; s < 14; s++) fprintf(stderr, " %.0f", weight[s]); fprintf(stderr, "\n"); }
	for (int shell = 1; shell < SHELLS && weight[valley] > 0; shell++)
	{
		if (weight[shell] < weight[valley] || weight[valley] > VALLEY_SHARE * inside)
			valley = shell;
		else if (weight[shell] - weight[valley] >
				 RISE_ERRORS * sqrt(variance[shell] + variance[valley]))
			break;
	}
	return sqrt(ldexp(2, valley));
}

static LshCover *
begin_cover(const LshSample *sample)
{
	LshCover *cover = palloc0(sizeof(LshCover));

	cover->sample = sample;
	cover->dense_level = dense_level(sample);
	cover->balls = sample->points;
	cover->balls.count = 0;
	cover->balls.values = lsh_big_array(float, sample->points.width);
	cover->radius = palloc(sizeof(float));
	cover->ball = lsh_big_array(int32, sample->points.count);
	cover->remoteness = lsh_big_array(float, sample->points.count);
	return cover;
}

static LshCover *
finish_cover(LshCover *cover, const float *centers, const LshSpread *spread, int k)
{
	const LshPoints *points = &cover->sample->points;
	double typical = lsh_typical_fence(spread, k), least = lsh_least_reach(points);

	cover->typical_radius = Max(typical, least);
	for (int j = 0; j < k; j++)
		if (spread[j].rows >= lsh_least_group(points->count) &&
			spread[j].fence <= WIDEST_BALL * cover->typical_radius)
			lsh_cover_add_ball(cover, centers + (Size) j * points->width,
							   Max(spread[j].fence, cover->typical_radius));
	cover->core_balls = cover->balls.count;
	if (cover->core_balls == 0)
	{
		lsh_cover_free(cover);
		return NULL;
	}
	for (int row = 0; row < points->count; row++)
		cover->remoteness[row] = FLT_MAX;
	lsh_cover_claim(cover, 0, INFINITY);
	lsh_cover_groups(cover, GROUP_REMOTENESS);
	cover->tail_end = find_tail_end(cover);

	/* Clear of a long tail, groups stand out that could not be told from it. */
	if (cover->tail_end > GROUP_REMOTENESS)
		lsh_cover_groups(cover, cover->tail_end);
	return cover;
}

LshCover *
lsh_cover_create(const LshSample *sample, uint64 seed)
{
	if (sample->points.count < LEAST_SAMPLE)
		return NULL;

	LshCover *cover = begin_cover(sample);
	double level = core_level(cover);
	int32 rows[LSH_CORE_BALLS * MOST_BALL_ROWS];
	int count = 0;

	for (int row = 0; row < sample->points.count && count < (int) lengthof(rows); row++)
		if (sample->density[row] >= level)
			rows[count++] = row;

	int k = Max(1, Min(count / LEAST_BALL_ROWS, LSH_CORE_BALLS));
	pg_prng_state random;
	float *centers;

	pg_prng_seed(&random, lsh_mix(seed));

	LshSpread *spread = lsh_cover_fit(sample, rows, count, &k, &random, &centers);

	cover = finish_cover(cover, centers, spread, k);
	lsh_big_free(centers);
	pfree(spread);
	return cover;
}

LshCover *
lsh_cover_from_cells(const LshSample *sample, const float *centers, const LshSpread *spread, int k)
{
	return finish_cover(begin_cover(sample), centers, spread, k);
}

void
lsh_cover_free(LshCover *cover)
{
	if (cover == NULL)
		return;
	lsh_big_free(cover->balls.values);
	lsh_big_free(cover->ball);
	lsh_big_free(cover->remoteness);
	pfree(cover->radius);
	pfree(cover);
}
