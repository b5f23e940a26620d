/*
 * Finding noise without knowing k.
 *
 * 1. The rows in the fullest buckets are the core.  Many small balls cover it, in any shape.
 * 2. Going outwards from the balls, rows thin out.  They are a tail, and are kept, until a gap or
 *    until their number rises again, as it does where a background begins.
 * 3. A background is as thick around the core as anywhere.  Remote rows that lie much closer to
 *    each other than any lie to the core are a sparse or rare cluster, and get balls of their own.
 *
 * What no ball holds is noise.  docs/noise.md shows where this works and where it does not.
 */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/select.h"
#include "cluster/cover.h"
#include "cluster/neighbors.h"
#include "cluster/prune.h"

/* Too few rows to call any of them unusual. */
#define LEAST_SAMPLE 16

/* A bucket is dense with this many times the rows of a background bucket. */
#define DENSE_FACTOR 3.0

/* If dense rows hold less of the weight than this, the densest that hold it are the core. */
#define CORE_SHARE 0.3

/* The core is covered by at most this many balls, fitted to so many rows for each. */
#define CORE_BALLS 64
#define MOST_BALL_ROWS 32
#define LEAST_BALL_ROWS 10

/* A ball this many times wider than the typical one spans empty space. */
#define WIDEST_BALL 3.0

/* Remoteness is counted in shells, each this much further out than the last. */
#define SHELL_RATIO M_SQRT2
#define SHELLS 24

/* The rows of each kind, dense and not, that one round searches for groups. */
#define PROBE_ROWS 512
#define RESCUE_ROUNDS 4

typedef struct Search
{
	const LshSample *sample;
	const LshPoints *points;
	pg_prng_state random;
	int least_group;
	double dense_level;
	LshSites balls;
	int core_balls;
	double typical_fence;
	float *remoteness; /* [count] the least distance from a ball, in its radii */
	double tail_end;   /* the remoteness at which the core's tail ends */
} Search;

/* Quantiles of the density are taken over at most this many rows. */
#define LEVEL_ROWS 2048

double
lsh_dense_level(const LshSample *sample)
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
core_level(const Search *search)
{
	const LshSample *sample = search->sample;
	int rows = Min(sample->points.count, LEVEL_ROWS);
	LshWeighted *items = palloc(rows * sizeof(LshWeighted));

	for (int row = 0; row < rows; row++)
		items[row] = (LshWeighted){sample->density[row], sample->weight[row]};

	double level = lsh_weighted_quantile(items, rows, 1 - CORE_SHARE);

	pfree(items);
	return Min(level, nextafter(search->dense_level, DBL_MAX));
}

/* Some rows of the sample, copied out to have centres fitted to them. */
typedef struct Subset
{
	LshPoints points;
	double *weight;
	LshKmeans *kmeans;
} Subset;

static Subset *
subset_create(const LshSample *sample, const int32 *rows, int count)
{
	Subset *subset = palloc(sizeof(Subset));

	subset->points = lsh_points_subset(&sample->points, rows, count);
	subset->weight = palloc(count * sizeof(double));
	for (int i = 0; i < count; i++)
		subset->weight[i] = sample->weight[rows[i]];
	subset->kmeans = lsh_kmeans_prepare(&subset->points);
	return subset;
}

static void
subset_free(Subset *subset)
{
	lsh_kmeans_free(subset->kmeans);
	lsh_big_free(subset->points.values);
	pfree(subset->weight);
	pfree(subset);
}

/* Settle the centres, and return their spread. */
static LshSpread *
subset_spread(Subset *subset, LshClustering *cells)
{
	lsh_kmeans_lloyd(subset->kmeans, subset->weight, cells, 2);
	return lsh_measure_spread(cells->label, cells->distance2, subset->weight, subset->points.count,
							  cells->k);
}

static void
cover_core(Search *search)
{
	const LshPoints *points = search->points;
	double level = core_level(search);
	int32 *rows = palloc(CORE_BALLS * MOST_BALL_ROWS * sizeof(int32));
	int count = 0;

	for (int row = 0; row < points->count && count < CORE_BALLS * MOST_BALL_ROWS; row++)
		if (search->sample->density[row] >= level)
			rows[count++] = row;

	Subset *core = subset_create(search->sample, rows, count);
	int wanted = Max(1, Min(count / LEAST_BALL_ROWS, CORE_BALLS));
	LshClustering *cells =
		lsh_kmeans_seed(core->kmeans, core->weight, wanted, LSH_INIT_PLUS_PLUS, &search->random);
	LshSpread *spread = subset_spread(core, cells);

	search->typical_fence = Max(lsh_typical_fence(spread, cells->k), lsh_least_reach(points));
	for (int j = 0; j < cells->k; j++)
		if (spread[j].rows >= search->least_group &&
			spread[j].fence <= WIDEST_BALL * search->typical_fence)
			lsh_sites_add(&search->balls, points->width, cells->centers + (Size) j * points->width,
						  Max(spread[j].fence, search->typical_fence), j);
	search->core_balls = search->balls.count;
	pfree(spread);
	lsh_clustering_free(cells);
	subset_free(core);
	pfree(rows);
}

/* The remoteness at which rows stop thinning out. */
static double
find_tail_end(const Search *search)
{
	double weight[SHELLS] = {0};

	for (int row = 0; row < search->points->count; row++)
		if (search->remoteness[row] > 1 && search->sample->density[row] <= search->dense_level)
		{
			int shell = (int) (2 * log2f(search->remoteness[row]));

			if (shell < SHELLS)
				weight[shell] += search->sample->weight[row];
		}

	int shell = 0;

	while (shell < SHELLS - 1 && weight[shell + 1] < weight[shell])
		shell++;
	return pow(SHELL_RATIO, shell + 1);
}

/* The first rows beyond the tail: dense ones too, which the rest could crowd out. */
static int
pick_probes(const Search *search, int32 *rows)
{
	int taken[2] = {0, 0}, count = 0;

	for (int row = 0; row < search->points->count && count < 2 * PROBE_ROWS; row++)
		if (search->remoteness[row] > search->tail_end &&
			taken[search->sample->density[row] > search->dense_level]++ < PROBE_ROWS)
			rows[count++] = row;
	return count;
}

/*
 * The squared distance within which a probe would find "wanted" others, were the probes as thick
 * everywhere as they are around the core.
 */
static double
background_distance2(const Search *search, const LshNeighbors *probes, int wanted)
{
	LshPoints centers = *search->points;

	centers.count = search->core_balls;
	centers.values = search->balls.points;

	LshNeighbor *found = lsh_neighbors_of_all(probes, &centers, wanted, true);
	double *distance2 = palloc(centers.count * sizeof(double));

	/* No probe lies in the tail, so discount the hole that it leaves. */
	for (int j = 0; j < centers.count; j++)
		distance2[j] = found[(j + 1) * wanted - 1].distance2 -
					   pow(search->tail_end * search->balls.reach[j], 2);

	double median = lsh_select(distance2, centers.count, centers.count / 2);

	pfree(distance2);
	lsh_big_free(found);
	return median;
}

static int
find_root(int *parent, int item)
{
	while (parent[item] != item)
		item = parent[item] = parent[parent[item]];
	return item;
}

/*
 * Keep the probes that are in groups, moving one of each group to the front.  Returns how many are
 * kept, and sets *groups.
 */
static int
keep_grouped(const Search *search, int32 *rows, int count, int *groups)
{
	int wanted = search->least_group; /* the probe itself is the first */
	LshPoints probes = lsh_points_subset(search->points, rows, count);
	LshNeighbors *index = lsh_neighbors_build(&probes, NULL);
	LshNeighbor *found = lsh_neighbors_of_all(index, &probes, wanted, true);

	/* Chance brings neighbours much closer than usual in few dimensions, and never in many. */
	double closeness = 0.75 * pow(0.15, 1.0 / probes.width);
	double limit2 = closeness * closeness * background_distance2(search, index, wanted - 1);
	int *parent = palloc(count * sizeof(int));
	int *size = palloc0(count * sizeof(int));
	int32 *kept = palloc(count * sizeof(int32));
	int nkept = 0;

	for (int i = 0; i < count; i++)
		parent[i] = i;
	for (int i = 0; i < count; i++)
		if (found[(i + 1) * wanted - 1].distance2 < limit2)
			for (int n = 0; n < wanted; n++)
			{
				int other = find_root(parent, found[i * wanted + n].row);

				parent[find_root(parent, i)] = other;
			}
	for (int i = 0; i < count; i++)
		size[find_root(parent, i)]++;
	for (int i = 0; i < count; i++)
		if (size[i] >= wanted)
			kept[nkept++] = rows[i];
	*groups = nkept;
	for (int i = 0; i < count; i++)
		if (parent[i] != i && size[find_root(parent, i)] >= wanted)
			kept[nkept++] = rows[i];
	memcpy(rows, kept, nkept * sizeof(int32));

	pfree(kept);
	pfree(size);
	pfree(parent);
	lsh_big_free(found);
	lsh_neighbors_free(index);
	lsh_big_free(probes.values);
	return nkept;
}

/* Give balls to the groups among the remote rows.  Returns whether there were any. */
static bool
rescue_groups(Search *search)
{
	const LshPoints *points = search->points;
	int32 *rows = palloc(2 * PROBE_ROWS * sizeof(int32));
	int count = pick_probes(search, rows), groups = 0;

	count = count < search->least_group ? 0 : keep_grouped(search, rows, count, &groups);
	if (count > 0)
	{
		Subset *members = subset_create(search->sample, rows, count);
		LshClustering *cells =
			lsh_kmeans_assign(members->kmeans, members->weight, members->points.values, groups);
		LshSpread *spread = subset_spread(members, cells);
		int first = search->balls.count;

		for (int j = 0; j < cells->k; j++)
			lsh_sites_add(&search->balls, points->width, cells->centers + (Size) j * points->width,
						  Max(spread[j].fence, search->typical_fence) / search->tail_end, j);
		for (int i = 0; i < count; i++)
			search->remoteness[rows[i]] = 0;
		lsh_sites_measure(&search->balls, first, points, search->remoteness);
		pfree(spread);
		lsh_clustering_free(cells);
		subset_free(members);
	}
	pfree(rows);
	return count > 0;
}

bool *
lsh_find_noise(const LshSample *sample, const LshOptions *options)
{
	int count = sample->points.count;
	bool *noise = lsh_big_array(bool, count);
	Search search = {
		.sample = sample,
		.points = &sample->points,
		.least_group = lsh_least_group(count),
		.dense_level = lsh_dense_level(sample),
	};

	if (count < LEAST_SAMPLE)
		return noise;
	pg_prng_seed(&search.random, lsh_mix(options->seed));
	cover_core(&search);
	if (search.balls.count == 0)
		return noise;

	search.remoteness = lsh_big_array(float, count);
	for (int row = 0; row < count; row++)
		search.remoteness[row] = FLT_MAX;
	lsh_sites_measure(&search.balls, 0, search.points, search.remoteness);
	search.tail_end = find_tail_end(&search);
	for (int round = 0; round < RESCUE_ROUNDS && rescue_groups(&search); round++)
		continue;
	for (int row = 0; row < count; row++)
		noise[row] = search.remoteness[row] > search.tail_end;
	lsh_big_free(search.remoteness);
	lsh_sites_free(&search.balls);
	return noise;
}
