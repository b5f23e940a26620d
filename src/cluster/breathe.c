/*
 * Adding centres where they promise most, and removing them where they are least missed: the two
 * moves of Fritzke's breathing k-means (2020).
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "base/loop.h"
#include "cluster/breathe.h"

/* The halves of a split start this share of a row's distance from the old centre. */
#define SPLIT_STEP 0.0625F

/* Draws that land beside an earlier one are repeated, but not for ever. */
#define DRAW_ATTEMPTS 4

/* Finding a centre's neighbour takes k distances, so only the least useful centres get one. */
#define CANDIDATES_PER_DROP 3

/* Clusters that touch, as on a grid, have a use of about 6 times their error. */
#define PLAIN_RATIO 16

typedef struct Ranked
{
	double value;
	int center;
} Ranked;

#define ST_SORT sort_ranked
#define ST_ELEMENT_TYPE Ranked
#define ST_COMPARE(a, b)                                                                           \
	((a)->value != (b)->value ? ((a)->value < (b)->value ? -1 : 1) : (a)->center - (b)->center)
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* The centres by rising sign * value, and the lower number first among equals. */
static Ranked *
rank_centers(const double *value, int k, int sign)
{
	Ranked *ranked = palloc(sizeof(Ranked) * k);

	for (int j = 0; j < k; j++)
		ranked[j] = (Ranked){sign * value[j], j};
	sort_ranked(ranked, k);
	return ranked;
}

static float *
append_center(LshDescent *descent, int row)
{
	LshClustering *clustering = descent->clustering;
	float *center = lsh_center(descent->kmeans, clustering, clustering->k);

	memcpy(center, lsh_point(&descent->kmeans->points, row),
		   sizeof(float) * descent->kmeans->points.width);
	descent->drift[clustering->k++] = INFINITY;
	return center;
}

/*
 * Cut a cluster in two through its centre, across the line to one of its rows.  Categories have no
 * half way, so with them the row itself becomes a centre, unless it is too long to attract others.
 */
static void
split(LshDescent *descent, int cluster, pg_prng_state *random)
{
	const LshPoints *points = &descent->kmeans->points;
	LshClustering *clustering = descent->clustering;
	float *old = lsh_center(descent->kmeans, clustering, cluster);
	int row = (int) pg_prng_uint64_range(random, 0, points->count - 1);
	float *twin;

	while (lsh_goes_on(clustering->label[row] != cluster ||
					   descent->weight[row] * clustering->distance2[row] <= 0))
		row = row + 1 < points->count ? row + 1 : 0;
	twin = append_center(descent, row);
	if (points->ncat > 0 && !descent->kmeans->long_rows)
		return;
	memcpy(twin + points->dims, old + points->dims, sizeof(float) * points->ncat);
	for (int q = 0; q < points->dims; q++)
	{
		float step = (twin[q] - old[q]) * SPLIT_STEP;

		twin[q] = old[q] + step;
		old[q] -= step;
	}
	descent->drift[cluster] = sqrtf(lsh_between(descent->kmeans, old, twin));
	lsh_cluster_sums_unsettle(descent->sums, cluster);
}

static inline double
remoteness(const LshDescent *descent, int row)
{
	double distance2 = descent->clustering->distance2[row];

	return descent->weight[row] * distance2 * distance2;
}

/* Whether a centre from number "from" on has halved the row's distance. */
static bool
is_covered(const LshDescent *descent, int row, int from)
{
	const LshKmeans *kmeans = descent->kmeans;
	const LshClustering *clustering = descent->clustering;

	for (int j = from; j < clustering->k; j++)
		if (4 * lsh_between(kmeans, lsh_point(&kmeans->points, row),
							lsh_center(kmeans, clustering, j)) <=
			clustering->distance2[row])
			return true;
	return false;
}

/* Add centres at rows drawn by the fourth power of their distance, which finds rare clusters. */
static void
add_remote(LshDescent *descent, int count, pg_prng_state *random)
{
	const LshKmeans *kmeans = descent->kmeans;
	double *before = palloc(sizeof(double) * (kmeans->blocks + 1));
	int from = descent->clustering->k;

	before[0] = 0;
	for (int block = 0; block < kmeans->blocks; block++)
	{
		double sum = 0;

		CHECK_FOR_INTERRUPTS();
		for (int i = 0; i < lsh_block_rows(kmeans, block); i++)
			sum += remoteness(descent, block * LSH_BLOCK + i);
		before[block + 1] = before[block] + sum;
	}
	for (int left = count * DRAW_ATTEMPTS; left > 0 && descent->clustering->k < from + count;
		 left--)
	{
		double target = pg_prng_double(random) * before[kmeans->blocks];
		int block = 0;
		int row;

		CHECK_FOR_INTERRUPTS();
		while (block + 1 < kmeans->blocks && before[block + 1] <= target)
			block++;
		target -= before[block];
		for (row = block * LSH_BLOCK; row + 1 < kmeans->points.count; row++)
			if ((target -= remoteness(descent, row)) < 0)
				break;
		if (remoteness(descent, row) > 0 && !is_covered(descent, row, from))
			append_center(descent, row);
	}
	pfree(before);
}

void
lsh_breathe_in(LshDescent *descent, int splits, int draws, pg_prng_state *random)
{
	int k = descent->clustering->k;
	Ranked *ranked;

	lsh_descent_tally(descent);
	ranked = rank_centers(descent->error, k, -1);
	memset(descent->drift, 0, sizeof(float) * k);
	for (int i = 0; i < splits && ranked[i].value < 0; i++)
		split(descent, ranked[i].center, random);
	add_remote(descent, draws, random);
	lsh_descent_follow(descent);
	pfree(ranked);
}

/* A centre that may be removed. */
typedef struct Candidate
{
	int center;
	int heir;	/* its nearest neighbour */
	float gap2; /* to the heir */
	double use; /* what its rows would lose at their second nearest; infinite once out of date */
} Candidate;

typedef struct Removal
{
	const LshDescent *descent;
	const bool *dropped;
	float *tiles; /* of the centres, if they are short */
	float *gaps2; /* scratch */
} Removal;

static void
find_heir(const Removal *removal, Candidate *candidate)
{
	const LshKmeans *kmeans = removal->descent->kmeans;
	const LshClustering *clustering = removal->descent->clustering;
	const float *center = lsh_center(kmeans, clustering, candidate->center);

	CHECK_FOR_INTERRUPTS();
	if (removal->tiles)
		LSH_KERNEL(lsh_tiles_distances)
	(&kmeans->shape, removal->tiles, clustering->k, center, 1, removal->gaps2, 0);
	candidate->gap2 = INFINITY;
	for (int j = 0; j < clustering->k; j++)
	{
		float gap2 = removal->tiles
						 ? removal->gaps2[j]
						 : lsh_between(kmeans, center, lsh_center(kmeans, clustering, j));

		if (gap2 < candidate->gap2 && j != candidate->center && !removal->dropped[j])
		{
			candidate->gap2 = gap2;
			candidate->heir = j;
		}
	}
}

/* The rows scatter to other centres, or all join the heir, which if heavier meets them half way. */
static double
loss_of(const Candidate *candidate, const double *mass)
{
	double own = mass[candidate->center];
	double other = mass[candidate->heir];
	double joining = own * candidate->gap2;

	if (own > 0 && own <= other)
		joining *= other / (own + other);
	return Min(candidate->use, joining);
}

/* What each centre's rows would lose by going to their second nearest. */
static double *
tally_use(const LshDescent *descent)
{
	const LshClustering *clustering = descent->clustering;
	double *use = palloc0(sizeof(double) * clustering->k);

	foreach_row (row, descent->kmeans->points.count)
		use[clustering->label[row]] +=
			descent->weight[row] * (clustering->second2[row] - clustering->distance2[row]);
	return use;
}

static Candidate *
list_candidates(const Removal *removal, int count)
{
	const LshDescent *descent = removal->descent;
	const LshClustering *clustering = descent->clustering;
	Candidate *candidates = palloc(sizeof(Candidate) * count);
	double *use = tally_use(descent);
	Ranked *ranked;

	ranked = rank_centers(use, clustering->k, 1);
	for (int i = 0; i < count; i++)
	{
		candidates[i] = (Candidate){.center = ranked[i].center, .use = ranked[i].value};
		find_heir(removal, &candidates[i]);
	}
	pfree(ranked);
	pfree(use);
	return candidates;
}

/*
 * Pick the "count" centres that are least missed, one at a time, since two that share a cluster
 * both look useless until one has gone.  An heir may be dropped in its turn.
 */
static void
pick_useless(const LshDescent *descent, int count, bool *dropped, int32 *heir)
{
	int k = descent->clustering->k;
	int left = (int) Min(k, (int64) count * CANDIDATES_PER_DROP);
	float *tiles =
		descent->kmeans->long_rows ? NULL : lsh_tile_centers(descent->kmeans, descent->clustering);
	Removal removal = {descent, dropped, tiles, palloc(sizeof(float) * LSH_PADDED(k))};
	Candidate *candidates = list_candidates(&removal, left);
	double *mass = palloc(sizeof(double) * k);

	for (int j = 0; j < k; j++)
		mass[j] = lsh_cluster_mass(descent->sums, j);
	while (count-- > 0)
	{
		Candidate *least = candidates;
		Candidate gone;

		CHECK_FOR_INTERRUPTS();
		for (int i = 1; i < left; i++)
			if (loss_of(&candidates[i], mass) < loss_of(least, mass))
				least = &candidates[i];
		gone = *least;
		*least = candidates[--left];
		dropped[gone.center] = true;
		heir[gone.center] = gone.heir;
		mass[gone.heir] += mass[gone.center];
		for (int i = 0; i < left && count > 0; i++)
		{
			if (candidates[i].center == gone.heir || candidates[i].heir == gone.center)
				candidates[i].use = INFINITY;
			if (candidates[i].heir == gone.center)
				find_heir(&removal, &candidates[i]);
		}
	}
	if (tiles)
		pfree(tiles);
	pfree(removal.gaps2);
	pfree(mass);
	pfree(candidates);
}

void
lsh_breathe_out(LshDescent *descent, int k)
{
	LshKmeans *kmeans = descent->kmeans;
	LshClustering *clustering = descent->clustering;
	int before = clustering->k;
	bool *dropped = palloc0(sizeof(bool) * before);
	int32 *heir = palloc(sizeof(int32) * before);
	int32 *renumber = palloc(sizeof(int32) * before);
	int orphans = 0;

	lsh_cluster_sums_update(descent->sums, clustering);
	pick_useless(descent, before - k, dropped, heir);
	clustering->k = 0;
	for (int j = 0; j < before; j++)
		if (!dropped[j])
		{
			renumber[j] = clustering->k++;
			memmove(lsh_center(kmeans, clustering, renumber[j]), lsh_center(kmeans, clustering, j),
					sizeof(float) * kmeans->points.width);
		}
	for (int j = 0; j < before; j++)
	{
		int survivor = j;

		while (dropped[survivor])
			survivor = heir[survivor];
		renumber[j] = renumber[survivor];
	}
	lsh_cluster_sums_renumber(descent->sums, before, renumber, dropped);
	foreach_row (row, kmeans->points.count)
	{
		descent->doubtful[orphans] = row;
		orphans += dropped[clustering->label[row]];
		clustering->label[row] = renumber[clustering->label[row]];
	}
	lsh_relabel_rows(kmeans, clustering, descent->doubtful, orphans);
	pfree(renumber);
	pfree(heir);
	pfree(dropped);
}

void
lsh_kmeans_resize(LshKmeans *kmeans, const double *weight, LshClustering *clustering, int k,
				  pg_prng_state *random)
{
	weight = lsh_kmeans_weights(kmeans, weight);
	if (k >= clustering->k)
	{
		k = Min(k, clustering->k + kmeans->points.count);
		lsh_clustering_reserve(kmeans, clustering, k);
		lsh_grow(kmeans, weight, clustering, k, random);
	}
	else
	{
		LshDescent *descent = lsh_descent_begin(kmeans, weight, clustering, clustering->k);

		lsh_breathe_out(descent, k);
		lsh_relabel(kmeans, weight, clustering, true);
		lsh_descent_end(descent);
	}
}

bool
lsh_is_plainly_best(LshDescent *descent)
{
	double *use = tally_use(descent);
	double least_use = INFINITY;
	double most_error = 0;

	lsh_descent_tally(descent);
	for (int j = 0; j < descent->clustering->k; j++)
	{
		least_use = Min(least_use, use[j]);
		most_error = Max(most_error, descent->error[j]);
	}
	pfree(use);
	return least_use >= PLAIN_RATIO * most_error;
}
