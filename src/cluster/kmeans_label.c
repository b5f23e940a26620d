/*
 * Finding rows' nearest two centres, in whichever of three ways is quickest: short rows meet every
 * centre, or only those around their old one if there are many; long rows are compared as bytes.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "base/loop.h"
#include "base/threads.h"
#include "cluster/kmeans_internal.h"
#include "kernel/nearest_bounds.h"

/* Tiles made on the way stay in the first-level cache, unless one alone is larger. */
#define SCRATCH_FLOATS 4096

/* A task takes about this long at most, which bounds the wait for an interrupt. */
#define TASK_NANOSECONDS 2e6
#define MIN_TASK_ROWS 32

/* Sorting pays from this much work a row. */
#define MIN_GROUPED_NANOSECONDS 40
#define MIN_GROUP_ROWS 24

/* Covers the rounding of the distances in the triangle inequality. */
#define RADIUS_SLACK 1.001F

typedef struct Labelling
{
	const LshKmeans *kmeans;
	LshClustering *clustering;
	int k;			   /* only this many of the centres are compared */
	const int32 *rows; /* NULL for all, in order */
	int count;
	int task_rows;
	bool exact;
	float *center_tiles;  /* if the rows are grouped by label */
	int64 *compared;	  /* then, [tasks] pairs of a row and a centre */
	LshByteCenters coded; /* if they are long */
} Labelling;

/* A task's results, before they go to their rows.  Kernels write whole tiles from any index. */
typedef struct Results
{
	int32 label[LSH_BLOCK + LSH_TILE];
	float first[LSH_BLOCK + LSH_TILE];
	float second[LSH_BLOCK + LSH_TILE];
} Results;

typedef struct Coding
{
	const LshByteRows *rows;
	const LshByteCenters *centers;
} Coding;

static void
code_panel(void *context, int panel)
{
	Coding *coding = context;

	LSH_KERNEL(lsh_code_panel)(coding->rows, coding->centers, panel);
}

LshByteCenters
lsh_code_centers(const LshKmeans *kmeans, const float *centers, int k)
{
	int panels = LSH_PADDED(k) / LSH_TILE;
	LshByteCenters coded = {.values = centers, .k = k};
	Coding coding = {&kmeans->coded, &coded};

	/* The panels are aligned, so that no load straddles two cache lines. */
	coded.codings = MemoryContextAllocHuge(
		CurrentMemoryContext,
		panels * (LSH_PANEL_BYTES(kmeans->coded.stride) + sizeof(LshCoding) * LSH_TILE) +
			PG_CACHE_LINE_SIZE);
	coded.panels = (int8 *) CACHELINEALIGN((LshCoding *) coded.codings + LSH_PADDED((Size) k));
	lsh_parallel_work(panels, (double) k * kmeans->points.dims / 2, code_panel, &coding);
	return coded;
}

void
lsh_coded_centers_free(LshByteCenters *coded)
{
	pfree(coded->codings);
}

float *
lsh_tile_centers(const LshKmeans *kmeans, const LshClustering *clustering)
{
	int width = kmeans->points.width;
	float *tiles = palloc(sizeof(float) * LSH_PADDED(clustering->k) * width);

	LSH_KERNEL(lsh_make_tiles)(clustering->centers, width, NULL, clustering->k, tiles);
	return tiles;
}

static int
scratch_rows(const LshKmeans *kmeans)
{
	return Max(SCRATCH_FLOATS / kmeans->points.width / LSH_TILE, 1) * LSH_TILE;
}

/* Tiles of the rows from index "start" of a list, or with no list from that row. */
static const float *
get_tiles(const LshKmeans *kmeans, const int32 *rows, int start, int count, float *scratch)
{
	const LshPoints *points = &kmeans->points;

	if (!rows && kmeans->tiles)
		return kmeans->tiles + (Size) start * points->width;
	LSH_KERNEL(lsh_make_tiles)
	(lsh_point(points, rows ? 0 : start), points->width, rows ? rows + start : NULL, count,
	 scratch);
	return scratch;
}

void
lsh_block_distances(const LshKmeans *kmeans, int block, const float *points, int count, float *out,
					int stride)
{
	int start = block * LSH_BLOCK;
	int rows = lsh_block_rows(kmeans, block);

	if (kmeans->long_rows)
	{
		for (int i = 0; i < rows; i++)
			for (int j = 0; j < count; j++)
				out[(Size) j * stride + i] =
					lsh_between(kmeans, lsh_point(&kmeans->points, start + i),
								points + (Size) j * kmeans->points.width);
		return;
	}

	int step = scratch_rows(kmeans);
	float scratch[LSH_TILE * LSH_MAX_SHORT_WIDTH];

	for (int i = 0; i < rows; i += step)
	{
		int part = Min(step, rows - i);
		const float *tiles = get_tiles(kmeans, NULL, start + i, part, scratch);

		LSH_KERNEL(lsh_tiles_distances)
		(&kmeans->shape, tiles, part, points, count, out + i, stride);
	}
}

static void
compare_with_all(const Labelling *labelling, int start, int count, int32 *label, float *first,
				 float *second)
{
	const LshKmeans *kmeans = labelling->kmeans;
	int step = scratch_rows(kmeans);
	float scratch[LSH_TILE * LSH_MAX_SHORT_WIDTH];

	for (int i = 0; i < count; i += step)
	{
		int part = Min(step, count - i);
		const float *tiles = get_tiles(kmeans, labelling->rows, start + i, part, scratch);

		LSH_KERNEL(lsh_tiles_nearest)
		(&kmeans->shape, tiles, part, labelling->clustering->centers, NULL, labelling->k, label + i,
		 first + i, second + i);
	}
}

/* The centres around one of them. */
typedef struct Surroundings
{
	float distance2[LSH_MAX_STACKED_CENTERS];
	float radius2; /* the lists below hold every centre this near */
	int count;
	int32 centers[LSH_MAX_STACKED_CENTERS];
	float listed2[LSH_MAX_STACKED_CENTERS];
} Surroundings;

/* List the centres within a squared radius.  The next tile will ask for about the same. */
static int
list_around(Surroundings *around, int k, float radius2, int32 *listed)
{
	int count;

	if (radius2 > around->radius2)
	{
		around->radius2 = 2 * radius2;
		around->count =
			LSH_KERNEL(lsh_list_within)(around->distance2, k, around->radius2, around->centers);
		for (int i = 0; i < around->count; i++)
			around->listed2[i] = around->distance2[around->centers[i]];
	}
	count = LSH_KERNEL(lsh_list_within)(around->listed2, around->count, radius2, listed);
	for (int i = 0; i < count; i++)
		listed[i] = around->centers[listed[i]];
	return count;
}

/*
 * Label rows that had the same centre.  A row at distance u from it has two centres within u + s,
 * where s is the gap from that centre to the next.  So only centres within 2u + s of it matter
 * (Newling and Fleuret, 2016).  Returns the number of pairs compared.
 */
static int64
compare_with_neighbors(const Labelling *labelling, const int32 *rows, int count, Results *results,
					   int at)
{
	const LshKmeans *kmeans = labelling->kmeans;
	const LshRowShape *shape = &kmeans->shape;
	int k = labelling->k;
	int own = labelling->clustering->label[rows[0]];
	const float *center = lsh_center(kmeans, labelling->clustering, own);
	float tile[LSH_TILE * LSH_MAX_SHORT_WIDTH];
	int32 listed[LSH_MAX_STACKED_CENTERS];
	Surroundings around;
	int64 compared = 2 * (int64) k;
	float gap;

	LSH_KERNEL(lsh_tiles_distances)
	(shape, labelling->center_tiles, k, center, 1, around.distance2, 0);
	around.distance2[own] = INFINITY;
	gap = sqrtf(LSH_KERNEL(lsh_least)(around.distance2, k));
	around.distance2[own] = 0;
	around.radius2 = -1;
	around.count = 0;
	for (int i = 0; i < count; i += LSH_TILE, at += LSH_TILE)
	{
		int part = Min(LSH_TILE, count - i);
		float from_own[LSH_TILE];
		float farthest = 0;
		float radius;
		int near;

		get_tiles(kmeans, rows, i, part, tile);
		LSH_KERNEL(lsh_tiles_distances)(shape, tile, part, center, 1, from_own, 0);
		for (int lane = 0; lane < LSH_TILE; lane++)
			farthest = Max(farthest, from_own[lane]);
		radius = (2 * sqrtf(farthest) + gap) * RADIUS_SLACK;
		near = list_around(&around, k, radius * radius, listed);
		LSH_KERNEL(lsh_tiles_nearest)
		(shape, tile, part, labelling->clustering->centers, listed, near, results->label + at,
		 results->first + at, results->second + at);
		compared += (int64) near * LSH_TILE;
	}
	return compared;
}

static int64
compare_groups(const Labelling *labelling, const int32 *rows, int count, Results *results)
{
	const int32 *label = labelling->clustering->label;
	int64 compared = 0;

	for (int i = 0; i < count; i++)
	{
		lsh_prefetch_row(labelling->kmeans, rows[i]);
		__builtin_prefetch(&labelling->clustering->distance2[rows[i]], 1);
		__builtin_prefetch(&labelling->clustering->second2[rows[i]], 1);
	}
	for (int start = 0, end = 0; start < count; start = end)
	{
		while (end < count && label[rows[end]] == label[rows[start]])
			end++;
		compared += compare_with_neighbors(labelling, rows + start, end - start, results, start);
	}
	return compared;
}

static void
label_task(void *context, int task)
{
	const Labelling *labelling = context;
	const LshKmeans *kmeans = labelling->kmeans;
	LshClustering *clustering = labelling->clustering;
	int start = task * labelling->task_rows;
	int count = Min(labelling->task_rows, labelling->count - start);
	const int32 *rows;
	int32 in_order[LSH_BLOCK];
	Results results;

	if (!labelling->rows && !kmeans->long_rows)
	{
		compare_with_all(labelling, start, count, clustering->label + start,
						 clustering->distance2 + start, clustering->second2 + start);
		return;
	}
	rows = labelling->rows ? labelling->rows + start : lsh_list_rows(start, count, in_order);
	if (kmeans->long_rows)
		LSH_KERNEL(lsh_bytes_nearest)
	(&kmeans->coded, rows, count, &labelling->coded, labelling->exact, results.label, results.first,
	 results.second);
	else if (labelling->center_tiles) labelling->compared[task] =
		compare_groups(labelling, rows, count, &results);
	else compare_with_all(labelling, start, count, results.label, results.first, results.second);
	for (int i = 0; i < count; i++)
	{
		clustering->label[rows[i]] = results.label[i];
		clustering->distance2[rows[i]] = results.first[i];
		clustering->second2[rows[i]] = results.second[i];
	}
}

bool
lsh_labels_by_groups(const LshKmeans *kmeans, int k)
{
	return !kmeans->long_rows && lsh_compare_time(kmeans, 1, k) >= MIN_GROUPED_NANOSECONDS &&
		   k <= LSH_MAX_STACKED_CENTERS && kmeans->points.count / MIN_GROUP_ROWS >= k;
}

/* The rows listed, or with no list the first ones, in the order of their labels. */
static const int32 *
sort_by_label(LshKmeans *kmeans, const LshClustering *clustering, const int32 *rows, int count)
{
	int *next = palloc0(sizeof(int) * (clustering->k + 1));
	int32 *sorted;

	if (!kmeans->sorted)
		kmeans->sorted = lsh_kmeans_row_array(kmeans, sizeof(int32));
	sorted = kmeans->sorted;

	foreach_row (i, count)
		next[clustering->label[rows ? rows[i] : i] + 1]++;
	for (int j = 1; j < clustering->k; j++)
		next[j] += next[j - 1];
	for (int i = 0; i < count; i++)
	{
		int row = rows ? rows[i] : i;

		CHECK_FOR_INTERRUPTS();
		sorted[next[clustering->label[row]]++] = row;
	}
	pfree(next);
	return sorted;
}

/* Compare rows with the first k centres, or if "grouped" with those of them that matter. */
static void
label_rows(LshKmeans *kmeans, LshClustering *clustering, int k, const int32 *rows, int count,
		   bool grouped, bool exact)
{
	Labelling labelling = {kmeans, clustering, k, rows, count, LSH_BLOCK, exact, NULL, NULL, {0}};
	double time = lsh_compare_time(kmeans, count, k);
	int tasks;

	while (labelling.task_rows > MIN_TASK_ROWS &&
		   lsh_compare_time(kmeans, labelling.task_rows, k) > TASK_NANOSECONDS)
		labelling.task_rows /= 2;
	tasks = (count + labelling.task_rows - 1) / labelling.task_rows;
	if (grouped)
	{
		labelling.rows = sort_by_label(kmeans, clustering, rows, count);
		labelling.center_tiles = lsh_tile_centers(kmeans, clustering);
		labelling.compared = palloc(sizeof(int64) * tasks);
	}
	if (kmeans->long_rows)
		labelling.coded = lsh_code_centers(kmeans, clustering->centers, k);
	lsh_parallel_work(tasks, grouped ? time / 2 : time, label_task, &labelling);
	if (grouped)
	{
		time = (double) count * MIN_GROUPED_NANOSECONDS / 2;
		for (int task = 0; task < tasks; task++)
			time += lsh_compare_time(kmeans, 1, (double) labelling.compared[task]);
		pfree(labelling.center_tiles);
		pfree(labelling.compared);
	}
	if (kmeans->long_rows)
		lsh_coded_centers_free(&labelling.coded);

	kmeans->effort += time;
}

void
lsh_relabel_rows(LshKmeans *kmeans, LshClustering *clustering, const int32 *rows, int count)
{
	int k = clustering->k;

	if (count > 0)
		label_rows(kmeans, clustering, k, rows, count,
				   lsh_labels_by_groups(kmeans, k) && count / (LSH_TILE / 4) >= k, false);
}

void
lsh_relabel(LshKmeans *kmeans, const double *weight, LshClustering *clustering, bool hinted)
{
	int count = kmeans->points.count;
	int k = clustering->k;
	bool grouped = lsh_labels_by_groups(kmeans, hinted ? k : k / 8) && k <= LSH_MAX_STACKED_CENTERS;

	/* The nearest of a few centres is hint enough. */
	if (grouped && !hinted)
		label_rows(kmeans, clustering, k / 8, NULL, count, false, true);
	label_rows(kmeans, clustering, k, NULL, count, grouped, true);
	clustering->cost = LSH_KERNEL(lsh_weighted_sum)(weight, clustering->distance2, count);
}
