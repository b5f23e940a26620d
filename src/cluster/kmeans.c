/* Points laid out for k-means, clusterings of them, and finding each row's nearest centres. */
#include "postgres.h"

#include "base/memory.h"
#include "base/threads.h"
#include "cluster/kmeans_internal.h"

typedef struct Labelling
{
	const LshKmeans *kmeans;
	LshClustering *clustering;
} Labelling;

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

static float *
block_tiles(const LshKmeans *kmeans, int block)
{
	return kmeans->tiles + (Size) block * LSH_BLOCK * kmeans->points.width;
}

static void
tile_block(void *context, int block)
{
	LshKmeans *kmeans = context;

	LSH_KERNEL(lsh_make_tiles)
	(lsh_point(&kmeans->points, block * LSH_BLOCK), kmeans->points.width, NULL,
	 lsh_block_rows(kmeans, block), block_tiles(kmeans, block));
}

LshKmeans *
lsh_kmeans_prepare(const LshPoints *points)
{
	LshKmeans *kmeans = palloc0(sizeof(LshKmeans));

	kmeans->points = *points;
	kmeans->shape = shape_of(points);
	kmeans->blocks = (points->count + LSH_BLOCK - 1) / LSH_BLOCK;
	kmeans->tiles = lsh_big_array(float, (Size) LSH_PADDED(points->count) * points->width);
	lsh_parallel_work(kmeans->blocks, lsh_compare_time(kmeans, points->count, 8), tile_block,
					  kmeans);
	return kmeans;
}

void
lsh_kmeans_free(LshKmeans *kmeans)
{
	lsh_big_free(kmeans->tiles);
	if (kmeans->ones)
		lsh_big_free(kmeans->ones);
	pfree(kmeans);
}

const double *
lsh_kmeans_weights(LshKmeans *kmeans, const double *weight)
{
	if (weight)
		return weight;
	if (!kmeans->ones)
	{
		kmeans->ones = lsh_big_array(double, kmeans->points.count);
		for (int row = 0; row < kmeans->points.count; row++)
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
lsh_clustering_copy(const LshKmeans *kmeans, LshClustering *to, const LshClustering *from)
{
	Size count = kmeans->points.count;

	memcpy(to->centers, from->centers, (Size) from->k * kmeans->points.width * sizeof(float));
	memcpy(to->label, from->label, count * sizeof(int32));
	memcpy(to->distance2, from->distance2, count * sizeof(float));
	memcpy(to->second2, from->second2, count * sizeof(float));
	to->k = from->k;
	to->cost = from->cost;
	to->iterations = from->iterations;
	to->converged = from->converged;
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
lsh_block_distances(const LshKmeans *kmeans, int block, const float *points, int count, float *out)
{
	LSH_KERNEL(lsh_tiles_distances)
	(&kmeans->shape, block_tiles(kmeans, block), lsh_block_rows(kmeans, block), points, count, out,
	 LSH_BLOCK);
}

static void
label_block(void *context, int block)
{
	const LshKmeans *kmeans = ((Labelling *) context)->kmeans;
	LshClustering *clustering = ((Labelling *) context)->clustering;
	int start = block * LSH_BLOCK;

	LSH_KERNEL(lsh_tiles_nearest)
	(&kmeans->shape, block_tiles(kmeans, block), lsh_block_rows(kmeans, block), clustering->centers,
	 NULL, clustering->k, clustering->label + start, clustering->distance2 + start,
	 clustering->second2 + start);
}

void
lsh_relabel(LshKmeans *kmeans, const double *weight, LshClustering *clustering)
{
	Labelling labelling = {kmeans, clustering};
	int count = kmeans->points.count;

	lsh_parallel_work(kmeans->blocks, lsh_compare_time(kmeans, count, clustering->k), label_block,
					  &labelling);
	clustering->cost = LSH_KERNEL(lsh_weighted_sum)(weight, clustering->distance2, count);
}

LshClustering *
lsh_kmeans_assign(LshKmeans *kmeans, const double *weight, const float *centers, int k)
{
	LshClustering *clustering = lsh_clustering_create(kmeans, k);

	clustering->k = k;
	memcpy(clustering->centers, centers, (Size) k * kmeans->points.width * sizeof(float));
	lsh_relabel(kmeans, lsh_kmeans_weights(kmeans, weight), clustering);
	return clustering;
}
