/* Points laid out for k-means, clusterings of them, and smaller problems that stand in for them. */
#include "postgres.h"

#include "miscadmin.h"

#include "base/loop.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/threads.h"
#include "cluster/kmeans_internal.h"

/* With more numbers than this, bytes and a few exact distances beat all the exact distances. */
#define MAX_SHORT_DIMS 64

/* Past this size a tiled copy is read from main memory, and saves less than it costs to make. */
#define MAX_TILED_BYTES ((Size) 16 * 1024 * 1024)

/* The origin of the bytes is the mean of the first rows, without those far longer than most. */
#define ORIGIN_ROWS 256
#define ORIGIN_OUTLIER 16

static LshRowShape
shape_of(const LshPoints *points)
{
	return (LshRowShape){points->dims, points->width, points->mismatch};
}

float
lsh_distance2(const LshPoints *points, const float *a, const float *b)
{
	LshRowShape shape = shape_of(points);

	return LSH_KERNEL(lsh_row_distance)(&shape, a, b);
}

static void
lay_out_block(void *context, int block)
{
	LshKmeans *kmeans = context;
	int start = block * LSH_BLOCK;
	int count = lsh_block_rows(kmeans, block);
	int width = kmeans->points.width;

	if (kmeans->long_rows)
		LSH_KERNEL(lsh_code_rows)(&kmeans->coded, start, count);
	else
		LSH_KERNEL(lsh_make_tiles)
	(lsh_point(&kmeans->points, start), width, NULL, count, kmeans->tiles + (Size) start * width);
}

/* "origin" starts as zeros. */
static void
find_origin(const LshPoints *points, float *origin)
{
	LshRowShape numbers = {points->dims, points->dims, NULL};
	int count = Min(points->count, ORIGIN_ROWS);
	double *sum = palloc0(sizeof(double) * points->dims);
	float length2[ORIGIN_ROWS];
	double limit = 0;
	int used = 0;

	for (int row = 0; row < count; row++)
	{
		length2[row] = LSH_KERNEL(lsh_row_distance)(&numbers, lsh_point(points, row), origin);
		limit += (double) length2[row] * ORIGIN_OUTLIER / count;
	}
	for (int row = 0; row < count; row++)
		if (length2[row] <= limit)
		{
			LSH_KERNEL(lsh_add_row)(lsh_point(points, row), points->dims, 1, sum);
			used++;
		}
	for (int q = 0; q < points->dims && used > 0; q++)
		origin[q] = (float) (sum[q] / used);
	pfree(sum);
}

static LshByteRows
begin_bytes(const LshPoints *points)
{
	LshByteRows coded = {.shape = shape_of(points), .values = points->values};

	coded.stride = (int) TYPEALIGN(LSH_BYTE_STEP, points->dims);
	coded.origin = palloc0(sizeof(float) * 3 * coded.stride);
	coded.row_dither = coded.origin + coded.stride;
	coded.center_dither = coded.row_dither + coded.stride;
	coded.bytes = lsh_big_alloc(points->count, coded.stride);
	coded.codings = lsh_big_array(LshCoding, points->count);
	find_origin(points, coded.origin);
	for (int q = 0; q < points->dims; q++)
	{
		coded.row_dither[q] = (float) (lsh_uniform(lsh_hash_add(1, q)) - 0.5);
		coded.center_dither[q] = (float) (lsh_uniform(lsh_hash_add(2, q)) - 0.5);
	}
	return coded;
}

LshKmeans *
lsh_kmeans_prepare(const LshPoints *points)
{
	LshKmeans *kmeans = palloc0(sizeof(LshKmeans));
	Size floats = (Size) LSH_PADDED(points->count) * points->width;

	kmeans->context = CurrentMemoryContext;
	kmeans->points = *points;
	kmeans->shape = shape_of(points);
	kmeans->blocks = (points->count + LSH_BLOCK - 1) / LSH_BLOCK;
	kmeans->long_rows = points->dims > MAX_SHORT_DIMS || points->width > LSH_MAX_SHORT_WIDTH;
	if (kmeans->long_rows)
		kmeans->coded = begin_bytes(points);
	else if (floats * sizeof(float) <= MAX_TILED_BYTES)
	{
		kmeans->tile_memory = lsh_big_alloc(1, floats * sizeof(float) + PG_CACHE_LINE_SIZE);
		kmeans->tiles = (float *) CACHELINEALIGN(kmeans->tile_memory);
	}
	else
		return kmeans;
	lsh_parallel_work(kmeans->blocks, (double) floats / 2, lay_out_block, kmeans);
	return kmeans;
}

void
lsh_kmeans_free(LshKmeans *kmeans)
{
	if (kmeans->long_rows)
	{
		lsh_big_free(kmeans->coded.bytes);
		lsh_big_free(kmeans->coded.codings);
		pfree(kmeans->coded.origin);
	}
	lsh_big_free(kmeans->tile_memory);
	lsh_big_free(kmeans->ones);
	lsh_big_free(kmeans->sorted);
	pfree(kmeans);
}

void *
lsh_kmeans_row_array(const LshKmeans *kmeans, Size element_size)
{
	MemoryContext caller = MemoryContextSwitchTo(kmeans->context);
	void *array = lsh_big_alloc(kmeans->points.count, element_size);

	MemoryContextSwitchTo(caller);
	return array;
}

const double *
lsh_kmeans_weights(LshKmeans *kmeans, const double *weight)
{
	if (weight)
		return weight;
	if (!kmeans->ones)
	{
		kmeans->ones = lsh_kmeans_row_array(kmeans, sizeof(double));
		foreach_row (row, kmeans->points.count)
			kmeans->ones[row] = 1;
	}
	return kmeans->ones;
}

LshClustering *
lsh_clustering_create(const LshKmeans *kmeans, int capacity)
{
	LshClustering *clustering = palloc0(sizeof(LshClustering));
	int padded = LSH_PADDED(kmeans->points.count);

	clustering->centers = MemoryContextAllocHuge(
		CurrentMemoryContext, (Size) capacity * kmeans->points.width * sizeof(float));
	clustering->label = lsh_big_array(int32, padded);
	clustering->distance2 = lsh_big_array(float, padded);
	clustering->second2 = lsh_big_array(float, padded);
	return clustering;
}

void
lsh_clustering_reserve(const LshKmeans *kmeans, LshClustering *clustering, int k)
{
	clustering->centers =
		repalloc_huge(clustering->centers, (Size) k * kmeans->points.width * sizeof(float));
}

void
lsh_clustering_free(LshClustering *clustering)
{
	lsh_big_free(clustering->label);
	lsh_big_free(clustering->distance2);
	lsh_big_free(clustering->second2);
	pfree(clustering->centers);
	pfree(clustering);
}

void
lsh_set_centers(LshKmeans *kmeans, const double *weight, LshClustering *clustering,
				const float *centers, int k)
{
	clustering->k = k;
	memcpy(clustering->centers, centers, (Size) k * kmeans->points.width * sizeof(float));
	lsh_relabel(kmeans, weight, clustering, false);
}

LshClustering *
lsh_kmeans_assign(LshKmeans *kmeans, const double *weight, const float *centers, int k)
{
	LshClustering *clustering = lsh_clustering_create(kmeans, k);

	lsh_set_centers(kmeans, lsh_kmeans_weights(kmeans, weight), clustering, centers, k);
	return clustering;
}

/*
 * Draw about "rows" rows, half by their share of the cost and half evenly by cluster, and weight
 * them by the inverse of their chance.  So far rows and small clusters survive.  The cost is above
 * zero.
 */
LshThinned
lsh_thin(LshKmeans *kmeans, const double *weight, const LshClustering *clustering, int rows,
		 int capacity, pg_prng_state *random)
{
	LshPoints points = kmeans->points;
	int room = Min(points.count, 2 * rows);
	int32 *kept = lsh_big_array(int32, room);
	double *mass = palloc0(sizeof(double) * clustering->k);
	double due = pg_prng_double(random);
	LshThinned thinned = {.weight = lsh_big_array(double, room)};
	int count = 0;

	foreach_row (row, points.count)
		mass[clustering->label[row]] += weight[row];
	for (int row = 0; row < points.count && count < room; row++)
	{
		double chance;

		CHECK_FOR_INTERRUPTS();
		if (weight[row] <= 0)
			continue;
		chance = weight[row] * clustering->distance2[row] / clustering->cost +
				 weight[row] / mass[clustering->label[row]] / clustering->k;
		chance = Min(chance * rows / 2, 1);
		due += chance;
		if (due < 1)
			continue;
		due -= 1;
		thinned.weight[count] = weight[row] / chance;
		kept[count++] = row;
	}
	points = lsh_points_subset(&points, kept, count);
	thinned.kmeans = lsh_kmeans_prepare(&points);
	thinned.clustering = lsh_clustering_create(thinned.kmeans, capacity);
	thinned.clustering->k = clustering->k;
	memcpy(thinned.clustering->centers, clustering->centers,
		   sizeof(float) * clustering->k * points.width);
	for (int i = 0; i < count; i++)
	{
		thinned.clustering->label[i] = clustering->label[kept[i]];
		thinned.clustering->distance2[i] = clustering->distance2[kept[i]];
		thinned.clustering->second2[i] = clustering->second2[kept[i]];
		thinned.clustering->cost += thinned.weight[i] * clustering->distance2[kept[i]];
	}
	lsh_big_free(kept);
	pfree(mass);
	return thinned;
}

void
lsh_thinned_free(LshThinned *thinned)
{
	lsh_clustering_free(thinned->clustering);
	lsh_big_free(thinned->kmeans->points.values);
	lsh_kmeans_free(thinned->kmeans);
	lsh_big_free(thinned->weight);
}
