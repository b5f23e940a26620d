/*
 * Finding noise without knowing k.
 *
 * 1. The rows in the fullest buckets are the core.  Many small balls cover it, in any shape.
 * 2. Going outwards from the balls, rows thin out.  They are a tail, and are kept, until there is
 *    a gap or their number rises again, as it does where a background begins.
 * 3. Rare and sparse clusters further out get balls of their own (cover_groups.c).
 *
 * What lies past the tail is noise.  docs/noise.md shows where this works and where it does not.
 */
#include "postgres.h"

#include <math.h>

#include "base/loop.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/select.h"
#include "cluster/cover.h"
#include "cluster/neighbors.h"

/* Too few rows to call any of them unusual. */
#define LEAST_SAMPLE 16

/* Where the dense rows hold less of the weight than this, the core is the densest half. */
#define LEAST_DENSE_SHARE 0.1

/* A second try takes this share of the weight as the core. */
#define BROAD_CORE_SHARE 0.9

/* More repeated values than this are a lattice, and share balls. */
#define MOST_HEAPS 5

/* The balls of the core are fitted to so many rows each. */
#define MOST_BALL_ROWS 32
#define LEAST_BALL_ROWS 10

/* The typical cell is at this quantile of the fences, by weight. */
#define TIGHT_SHARE 0.25

/* A cell this many times wider than the typical one may span empty space, and gets no ball. */
#define WIDEST_BALL 3.0

/* So few rows further out than that are quickly given their best ball. */
#define FEW_FAR_ROWS 64

/* Groups are also sought this many radii out in a longer tail, so that they can be sites. */
#define GROUP_REMOTENESS 2.0

/* Less of the sample's rows than this are outliers, and no background. */
#define BACKGROUND_SHARE 0.01

/* Remoteness is counted in shells, two to each doubling. */
#define SHELLS 48

/* A rise ends the tail if it is this many standard errors, from this little of what is inside. */
#define RISE_ERRORS 3.0
#define VALLEY_SHARE 0.08

/*
 * In few dimensions the balls crowd each other, so that a background only levels off.  It does if
 * two shells further out hold this share still, where even Cauchy's tail has fallen to half.
 */
#define PLATEAU_SHARE 0.6

/* It may also begin after one of so many shells, if two further keep this share and lie evenly. */
#define EVEN_SHELLS 3
#define EVEN_SHARE 0.4
#define EVEN_THINNING 1.3

/* From this shell on, which ends 5.7 radii out, a tail also ends where so little is left. */
#define LONG_TAIL_SHELL 4
#define LONG_TAIL_SHARE 0.01

/* What is left of it is pruned only this many times further out than the core is wide. */
#define GROSS_EXTENTS 4.0

LshSpread *
lsh_cover_fit(const LshCover *cover, const int32 *rows, int count, int *k, pg_prng_state *random,
			  float **centers)
{
	LshPoints points = lsh_points_subset(&cover->points, rows, count);
	LshKmeans *kmeans = lsh_kmeans_prepare(&points);
	double *weight = palloc(count * sizeof(double));

	for (int i = 0; i < count; i++)
		weight[i] = cover->sample->weight[rows[i]];

	LshClustering *cells = random != NULL
							   ? lsh_kmeans_seed(kmeans, weight, *k, LSH_INIT_PLUS_PLUS, random)
							   : lsh_kmeans_assign(kmeans, weight, points.values, *k);

	lsh_kmeans_lloyd(kmeans, weight, cells, 1);

	LshSpread *spread = lsh_measure_spread(cells->label, cells->distance2, weight, count, cells->k);

	*k = cells->k;
	*centers = lsh_big_array(float, (Size) cells->k *points.width);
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
lsh_cover_claim(LshCover *cover, int first, double from, double limit)
{
	const LshPoints *points = &cover->sample->points;
	LshPoints added = cover->balls;

	added.count -= first;
	added.values = lsh_point(&cover->balls, first);

	LshNeighbors *index = NULL;

	foreach_row (row, points->count)
	{
		if (cover->remoteness[row] <= 1 || cover->remoteness[row] > from)
			continue;
		if (index == NULL)
			index = lsh_neighbors_build(&added, cover->radius + first);

		LshNeighbor found = lsh_neighbors_nearest(index, lsh_point(points, row));

		if (found.distance2 <= limit * limit)
		{
			cover->ball[row] = first + found.row;
			cover->remoteness[row] = sqrtf(found.distance2);
		}
	}
	if (index != NULL)
		lsh_neighbors_free(index);
}

static double
shell_end(int shell)
{
	return sqrt(ldexp(2, shell));
}

/* The remoteness at which rows stop thinning out. */
static double
find_tail_end(const LshCover *cover)
{
	double weight[SHELLS] = {0}, variance[SHELLS] = {0}, inside = 0, outside = 0;
	int valley = 0;

	foreach_row (row, cover->sample->points.count)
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
			outside += own;
		}
	}

	/* On a line the balls are so small that any tail outlasts many shells, and only a gap tells. */
	bool line = lsh_cover_dims(cover) == 1;
	bool plane = lsh_cover_dims(cover) <= LSH_FEW_DIMS;

	for (int shell = 1; shell < SHELLS && weight[valley] > 0; shell++)
	{
		double level = weight[valley] * (plane ? PLATEAU_SHARE : 1);
		double to_beat = shell > valley + 1 ? level : weight[valley];

		if (line || weight[shell] < level || weight[valley] > VALLEY_SHARE * inside)
			valley = shell;
		else if (weight[shell] - to_beat > RISE_ERRORS * sqrt(variance[shell] + variance[valley]))
			break;
	}

	/* Among many clusters a background has little room, so that its shells shrink like a tail's. */
	for (int shell = 0; plane && !line && shell < Min(valley - 1, EVEN_SHELLS); shell++)
		if (weight[shell] <= VALLEY_SHARE * inside &&
			weight[shell + 3] >= EVEN_SHARE * weight[shell + 1] &&
			lsh_cover_thinning(cover, shell_end(shell), shell_end(valley)) < EVEN_THINNING)
			return shell_end(shell);

	/* The last of a very long tail would take the centres, as outliers do. */
	double far = outside - weight[0];
	int last = 0;

	while (last < valley && (last < LONG_TAIL_SHELL || far > LONG_TAIL_SHARE * (inside + outside)))
		far -= weight[++last];
	return shell_end(last);
}

static LshCover *
begin_cover(const LshSample *sample, LshKmeans *kmeans, double dense_level)
{
	LshCover *cover = palloc0(sizeof(LshCover));

	cover->sample = sample;
	cover->kmeans = kmeans;
	cover->dense_level = dense_level;
	cover->points = sample->points;

	/* One stray category would look as remote as a row that is far off in every number. */
	if (sample->points.dims > 0)
		cover->points.mismatch = cover->no_mismatch = palloc0(sizeof(float) * sample->points.ncat);
	cover->balls = cover->points;
	cover->balls.count = 0;
	cover->balls.values = lsh_big_array(float, sample->points.width);
	cover->radius = palloc(sizeof(float));
	cover->ball = lsh_big_array(int32, sample->points.count);
	cover->remoteness = lsh_big_array(float, sample->points.count);
	return cover;
}

double
lsh_cover_usual_radius(const LshCover *cover)
{
	/* Rounding to float hides the last bits, in which C libraries differ. */
	return cover->typical_radius * (float) pow(LSH_CORE_BALLS, 1.0 / lsh_cover_dims(cover));
}

/* Give every row its ball and remoteness. */
static void
place_rows(LshCover *cover)
{
	const LshPoints *points = &cover->points;
	LshKmeans *kmeans =
		cover->kmeans != NULL && points->ncat == 0 ? cover->kmeans : lsh_kmeans_prepare(points);
	LshClustering *nearest =
		lsh_kmeans_assign(kmeans, NULL, cover->balls.values, cover->balls.count);
	int far = 0;

	foreach_row (row, points->count)
	{
		cover->ball[row] = nearest->label[row];
		cover->remoteness[row] =
			sqrtf(nearest->distance2[row]) / cover->radius[nearest->label[row]];
		far += cover->remoteness[row] > WIDEST_BALL;
	}
	lsh_clustering_free(nearest);
	if (kmeans != cover->kmeans)
		lsh_kmeans_free(kmeans);

	/*
	 * A row just outside its nearest ball may be inside a wider one.  Moving only such rows would
	 * open a false gap in a tail of few rows, so then all are moved.
	 */
	lsh_cover_claim(cover, 0, far <= FEW_FAR_ROWS ? INFINITY : WIDEST_BALL, INFINITY);
}

/* The usual distance between two places in the core. */
static double
core_extent(const LshCover *cover)
{
	const LshPoints *balls = &cover->balls;
	int count = Min(cover->core_balls, LSH_CORE_BALLS);
	double distance2[LSH_CORE_BALLS];

	for (int j = 0; j < count; j++)
		distance2[j] = lsh_distance2(balls, lsh_point(balls, j), lsh_point(balls, (j + 1) % count));
	return sqrt(lsh_select(distance2, count, count / 2));
}

/* Unless the core is "broad", its tighter cells set the scale, and wide ones must prove to be
 * groups. */
static LshCover *
cover_cells(LshCover *cover, const float *centers, const LshSpread *spread, int k, bool broad)
{
	const LshPoints *points = &cover->points;
	int least_group = lsh_least_group(points->count);
	double typical =
			   lsh_typical_fence(spread, k, least_group, broad ? BROAD_CORE_SHARE : TIGHT_SHARE),
		   least = lsh_least_reach(points);

	cover->typical_radius = Max(typical, least);
	for (int j = 0; j < k; j++)
		if (spread[j].rows >= least_group && spread[j].fence <= WIDEST_BALL * cover->typical_radius)
			lsh_cover_add_ball(cover, centers + (Size) j * points->width,
							   lsh_cover_radius(&spread[j], cover->typical_radius));
	cover->core_balls = cover->balls.count;
	if (cover->core_balls == 0)
	{
		lsh_cover_free(cover);
		return NULL;
	}
	place_rows(cover);
	cover->tail_end = cover->trusted_end = find_tail_end(cover);
	lsh_cover_groups(cover, cover->tail_end);
	cover->isolated_balls = cover->balls.count;

	int noise_rows;
	double noise = lsh_cover_noise_share(cover, &noise_rows);
	bool long_tail = cover->tail_end > GROUP_REMOTENESS;

	/* Rounding can leave even a cell's own rows outside its ball. */
	if (noise_rows == points->count)
	{
		lsh_cover_free(cover);
		return NULL;
	}
	if (long_tail)
		lsh_cover_groups(cover, GROUP_REMOTENESS);

	/* A few rows past a long tail, or past a broad core's, are its end unless they are gross. */
	if ((long_tail || (broad && typical > 0)) &&
		(noise <= LONG_TAIL_SHARE || noise_rows < LSH_BACKGROUND_ROWS))
	{
		double gross = GROSS_EXTENTS * core_extent(cover) / cover->typical_radius;

		cover->tail_end = Max(cover->tail_end, gross);
	}
	else if (!long_tail && noise_rows > BACKGROUND_SHARE * points->count)
	{
		cover->near_background = true;
		cover->trusted_end = 1;
	}
	return cover;
}

/* Cover the rows denser than "level".  Unless "broad", NULL if the outcome is not credible. */
static LshCover *
cover_core(const LshSample *sample, LshKmeans *kmeans, double dense_level, double level, bool broad,
		   uint64 seed)
{
	int32 rows[LSH_CORE_BALLS * MOST_BALL_ROWS];
	int count = 0;

	for (int row = 0; row < sample->points.count && count < (int) lengthof(rows); row++)
		if (sample->density[row] > level)
			rows[count++] = row;

	/* Even the fullest buckets may only equal the level. */
	if (count == 0)
		return NULL;

	int k = Max(1, Min(count / LEAST_BALL_ROWS, LSH_CORE_BALLS));
	pg_prng_state random;
	float *centers;

	pg_prng_seed(&random, lsh_mix(seed));

	LshCover *cover = begin_cover(sample, kmeans, dense_level);
	int distinct = broad ? lsh_cover_count_distinct(cover, rows, count) : count;

	/* A ball on each repeated value has no radius, and would make noise of every rarer one. */
	if (distinct > MOST_HEAPS)
		k = Min(k, Max(2, distinct / LEAST_BALL_ROWS));

	LshSpread *spread = lsh_cover_fit(cover, rows, count, &k, &random, &centers);

	cover = cover_cells(cover, centers, spread, k, broad);
	if (cover != NULL && !broad && !lsh_cover_is_credible(cover, rows, count))
	{
		lsh_cover_free(cover);
		cover = NULL;
	}
	lsh_big_free(centers);
	pfree(spread);
	return cover;
}

LshCover *
lsh_cover_create(const LshSample *sample, LshKmeans *kmeans, uint64 seed)
{
	if (sample->points.count < LEAST_SAMPLE)
		return NULL;

	double share;
	double dense = lsh_dense_level(sample, &share);
	double level = share >= LEAST_DENSE_SHARE ? dense : lsh_level_of_densest(sample, 0.5);
	LshCover *cover = cover_core(sample, kmeans, dense, level, false, seed);

	if (cover == NULL)
		cover = cover_core(sample, kmeans, dense, lsh_level_of_densest(sample, BROAD_CORE_SHARE),
						   true, seed);
	return cover;
}

LshCover *
lsh_cover_refit(const LshCover *cover, const float *centers, const LshSpread *spread, int k)
{
	return cover_cells(begin_cover(cover->sample, cover->kmeans, cover->dense_level), centers,
					   spread, k, false);
}

void
lsh_cover_free(LshCover *cover)
{
	if (cover == NULL)
		return;
	lsh_big_free(cover->balls.values);
	lsh_big_free(cover->ball);
	lsh_big_free(cover->remoteness);
	if (cover->no_mismatch != NULL)
		pfree(cover->no_mismatch);
	pfree(cover->radius);
	pfree(cover);
}
