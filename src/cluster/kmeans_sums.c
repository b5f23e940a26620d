/* Running sums by cluster in float8, and the means and modes that follow from them. */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "base/loop.h"
#include "base/memory.h"
#include "cluster/kmeans_sums.h"
#include "kernel/nearest_bounds.h"

/* A column with more levels is not tallied for every cluster, but counted afresh for one. */
#define MAX_TALLIED_LEVELS 64

/*
 * A huge row that leaves a cluster leaves its rounding error behind.  The cluster is summed afresh
 * once its weight or bulk is down to this share of its peak, so nine good digits always remain.
 */
#define MIN_SHARE_OF_PEAK 1e-6

/* A mode changes only for a level that is heavier by more than rounding could make it. */
#define MODE_MARGIN (1 + 1e-9)

#define NOT_SUMMED (-1)

/* A cluster's sums are this many doubles, then its numbers, then its tallies. */
enum
{
	MASS,
	BULK, /* of weight times the largest magnitude in the row */
	PEAK_MASS,
	PEAK_BULK,
	NUMBERS
};

/* Rows chained by cluster, and room to count the levels of one column. */
typedef struct Recount
{
	int32 *head;
	int32 *next;
	double *tally;
} Recount;

struct LshClusterSums
{
	LshKmeans *kmeans;
	const double *weight;
	int32 *summed; /* [count] the cluster whose sums hold each row */
	int stride;
	double *sums;	 /* [capacity * stride] */
	bool *changed;	 /* [capacity] since its centre was placed */
	int *tally_at;	 /* [ncat] the index of a column's tallies in the sums, or 0 */
	Recount recount; /* if any column has no tallies */
	float *placed;	 /* [width] scratch */
};

static inline double *
sums_of(const LshClusterSums *sums, int cluster)
{
	return sums->sums + (Size) cluster * sums->stride;
}

LshClusterSums *
lsh_cluster_sums_create(LshKmeans *kmeans, const double *weight, int capacity)
{
	const LshPoints *points = &kmeans->points;
	LshClusterSums *sums = palloc0(sizeof(LshClusterSums));
	int most_levels = 0;

	sums->kmeans = kmeans;
	sums->weight = weight;
	sums->stride = NUMBERS + points->dims;
	sums->tally_at = palloc0(sizeof(int) * points->ncat);
	for (int c = 0; c < points->ncat; c++)
		if (points->levels[c] <= MAX_TALLIED_LEVELS)
		{
			sums->tally_at[c] = sums->stride;
			sums->stride += points->levels[c];
		}
		else
			most_levels = Max(most_levels, points->levels[c]);
	if (most_levels > 0)
		sums->recount =
			(Recount){lsh_big_array(int32, capacity), lsh_big_array(int32, points->count),
					  lsh_big_array(double, most_levels)};
	sums->sums = lsh_big_array(double, (Size) capacity * sums->stride);
	sums->changed = palloc0(sizeof(bool) * capacity);
	sums->placed = palloc(sizeof(float) * points->width);
	sums->summed = lsh_big_array(int32, LSH_PADDED(points->count));
	memset(sums->summed, NOT_SUMMED, sizeof(int32) * points->count);
	return sums;
}

void
lsh_cluster_sums_free(LshClusterSums *sums)
{
	lsh_big_free(sums->recount.head);
	lsh_big_free(sums->recount.next);
	lsh_big_free(sums->recount.tally);
	lsh_big_free(sums->summed);
	lsh_big_free(sums->sums);
	pfree(sums->placed);
	pfree(sums->changed);
	pfree(sums->tally_at);
	pfree(sums);
}

double
lsh_cluster_mass(const LshClusterSums *sums, int cluster)
{
	return sums_of(sums, cluster)[MASS];
}

static inline void
add_row(LshClusterSums *sums, const float *row, double weight, int cluster)
{
	const LshPoints *points = &sums->kmeans->points;
	double *sum = sums_of(sums, cluster);

	sum[BULK] += weight * LSH_KERNEL(lsh_add_row)(row, points->dims, weight, sum + NUMBERS);
	sum[MASS] += weight;
	for (int c = 0; c < points->ncat; c++)
		if (sums->tally_at[c])
			sum[sums->tally_at[c] + (int) row[points->dims + c]] += weight;
	sums->changed[cluster] = true;
}

static void
move_rows(LshClusterSums *sums, const int32 *label)
{
	LshKmeans *kmeans = sums->kmeans;

	for (int block = 0; block < kmeans->blocks; block++)
	{
		int32 moved[LSH_BLOCK];
		int count = LSH_KERNEL(lsh_list_changes)(sums->summed, label, block * LSH_BLOCK,
												 lsh_block_rows(kmeans, block), moved);

		CHECK_FOR_INTERRUPTS();
		for (int i = 0; i < count; i++)
		{
			lsh_prefetch_row(kmeans, moved[i]);
			__builtin_prefetch(&sums->weight[moved[i]]);
		}
		for (int i = 0; i < count; i++)
		{
			int row = moved[i];
			const float *point = lsh_point(&kmeans->points, row);

			if (sums->weight[row] > 0)
			{
				if (sums->summed[row] != NOT_SUMMED)
					add_row(sums, point, -sums->weight[row], sums->summed[row]);
				add_row(sums, point, sums->weight[row], label[row]);
			}
			sums->summed[row] = label[row];
		}
		kmeans->effort += count * (10 + kmeans->points.width / 2.0);
	}
}

/* Raise the peaks, and empty the clusters that have fallen far below theirs.  True if any had. */
static bool
empty_worn_sums(LshClusterSums *sums, int k)
{
	bool any = false;

	for (int j = 0; j < k; j++)
	{
		double *sum = sums_of(sums, j);

		sum[PEAK_MASS] = Max(sum[PEAK_MASS], sum[MASS]);
		sum[PEAK_BULK] = Max(sum[PEAK_BULK], sum[BULK]);
		if (sum[MASS] < sum[PEAK_MASS] * MIN_SHARE_OF_PEAK ||
			sum[BULK] < sum[PEAK_BULK] * MIN_SHARE_OF_PEAK)
		{
			memset(sum, 0, sizeof(double) * sums->stride);
			any = true;
		}
	}
	return any;
}

void
lsh_cluster_sums_update(LshClusterSums *sums, const LshClustering *clustering)
{
	move_rows(sums, clustering->label);
	if (!empty_worn_sums(sums, clustering->k))
		return;
	foreach_row (row, sums->kmeans->points.count)
		if (lsh_cluster_mass(sums, sums->summed[row]) == 0)
			sums->summed[row] = NOT_SUMMED;
	move_rows(sums, clustering->label);
	empty_worn_sums(sums, clustering->k);
}

static void
place_numbers(const LshPoints *points, const double *sum, float *center)
{
	double divisor = sum[MASS];

	if (points->spherical)
	{
		double length2 = 0;

		for (int q = 0; q < points->dims; q++)
			length2 += (sum[NUMBERS + q] / divisor) * (sum[NUMBERS + q] / divisor);
		divisor *= sqrt(length2);
	}
	for (int q = 0; q < points->dims && divisor > 0; q++)
		center[q] = (float) (sum[NUMBERS + q] / divisor);
}

/* The heaviest level.  Among equals the centre keeps its own, or else takes the first. */
static int
tallied_mode(const double *tally, int levels, int mode)
{
	double most = mode >= 0 && mode < levels ? tally[mode] : 0;

	for (int level = 0; level < levels; level++)
		if (tally[level] > most * MODE_MARGIN)
		{
			most = tally[level];
			mode = level;
		}
	return mode;
}

static int
recounted_mode(const LshClusterSums *sums, int cluster, int c, int mode)
{
	const Recount *recount = &sums->recount;
	const LshPoints *points = &sums->kmeans->points;
	const float *column = points->values + points->dims + c;
	double most;

	if (!recount->head)
		elog(ERROR, "a category has neither tallies nor chains");
	for (int row = recount->head[cluster]; lsh_goes_on(row >= 0); row = recount->next[row])
		recount->tally[(int) column[(Size) row * points->width]] += sums->weight[row];
	most = mode >= 0 && mode < points->levels[c] ? recount->tally[mode] : 0;
	for (int row = recount->head[cluster]; lsh_goes_on(row >= 0); row = recount->next[row])
	{
		int level = (int) column[(Size) row * points->width];

		if (recount->tally[level] > most * MODE_MARGIN)
		{
			most = recount->tally[level];
			mode = level;
		}
		recount->tally[level] = 0;
	}
	return mode;
}

static void
chain_rows(LshClusterSums *sums, int k)
{
	Recount *recount = &sums->recount;

	memset(recount->head, -1, sizeof(int32) * k);
	for (int row = sums->kmeans->points.count - 1; lsh_goes_on(row >= 0); row--)
	{
		recount->next[row] = recount->head[sums->summed[row]];
		recount->head[sums->summed[row]] = row;
	}
	sums->kmeans->effort += sums->kmeans->points.count * 5.0;
}

void
lsh_cluster_sums_place(LshClusterSums *sums, LshClustering *clustering, float *drift)
{
	const LshPoints *points = &sums->kmeans->points;
	float *placed = sums->placed;

	if (sums->recount.head)
		chain_rows(sums, clustering->k);
	for (int j = 0; j < clustering->k; j++)
	{
		const double *sum = sums_of(sums, j);
		float *center = lsh_center(sums->kmeans, clustering, j);

		drift[j] = 0;
		if (!sums->changed[j] || sum[MASS] == 0)
			continue;
		CHECK_FOR_INTERRUPTS();
		memcpy(placed, center, sizeof(float) * points->width);
		place_numbers(points, sum, placed);
		for (int c = 0; c < points->ncat; c++)
		{
			int mode = (int) center[points->dims + c];

			mode = sums->tally_at[c]
					   ? tallied_mode(sum + sums->tally_at[c], points->levels[c], mode)
					   : recounted_mode(sums, j, c, mode);
			placed[points->dims + c] = (float) mode;
		}
		drift[j] = sqrtf(lsh_between(sums->kmeans, center, placed));
		memcpy(center, placed, sizeof(float) * points->width);
		sums->changed[j] = false;
	}
}

void
lsh_cluster_sums_renumber(LshClusterSums *sums, int k, const int32 *renumber, const bool *dropped)
{
	int kept = 0;

	for (int j = 0; j < k; j++)
		if (!dropped[j])
		{
			memmove(sums_of(sums, kept), sums_of(sums, j), sizeof(double) * sums->stride);
			sums->changed[kept++] = sums->changed[j];
		}
	memset(sums_of(sums, kept), 0, sizeof(double) * sums->stride * (k - kept));
	foreach_row (row, sums->kmeans->points.count)
	{
		int old = sums->summed[row];

		sums->summed[row] = old == NOT_SUMMED || dropped[old] ? NOT_SUMMED : renumber[old];
	}
}

void
lsh_cluster_sums_unsettle(LshClusterSums *sums, int cluster)
{
	sums->changed[cluster] = true;
}
