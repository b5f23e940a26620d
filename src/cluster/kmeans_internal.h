/* What the files of k-means share. */
#ifndef LSH_KMEANS_INTERNAL_H
#define LSH_KMEANS_INTERNAL_H

#include "cluster/kmeans.h"
#include "kernel/nearest.h"
#include "kernel/nearest_bytes.h"

/* Rows are worked on in blocks, each a task for a thread.  A multiple of LSH_TILE. */
#define LSH_BLOCK 512

/* Shortcuts that keep a number for every centre on the stack stop here. */
#define LSH_MAX_STACKED_CENTERS 16384

/* A tile of rows up to this wide fits on the stack. */
#define LSH_MAX_SHORT_WIDTH 512

struct LshKmeans
{
	LshPoints points;
	LshRowShape shape;
	int blocks;
	float *tiles; /* of short rows, if they fit in a cache; else tiles are made as needed */
	void *tile_memory;
	bool long_rows;	   /* which are compared as bytes first */
	LshByteRows coded; /* of long rows */
	double *ones;	   /* weights for callers that give none; made when first needed */
	int32 *sorted;	   /* room for a list of rows; likewise */
	MemoryContext context;
	double effort; /* estimated nanoseconds spent so far; the same on every machine */
};

static inline int
lsh_block_rows(const LshKmeans *kmeans, int block)
{
	return Min(LSH_BLOCK, kmeans->points.count - block * LSH_BLOCK);
}

static inline float *
lsh_center(const LshKmeans *kmeans, const LshClustering *clustering, int center)
{
	return clustering->centers + (Size) center * kmeans->points.width;
}

/* Both ends of a row, which is all of a short one. */
static inline void
lsh_prefetch_row(const LshKmeans *kmeans, int row)
{
	__builtin_prefetch(lsh_point(&kmeans->points, row));
	__builtin_prefetch(lsh_point(&kmeans->points, row + 1) - 1);
}

static inline float
lsh_between(const LshKmeans *kmeans, const float *a, const float *b)
{
	return LSH_KERNEL(lsh_row_distance)(&kmeans->shape, a, b);
}

static inline const int32 *
lsh_list_rows(int first, int count, int32 *list)
{
	for (int i = 0; i < count; i++)
		list[i] = first + i;
	return list;
}

/* Roughly the nanoseconds that comparing this many rows with this many centres takes. */
static inline double
lsh_compare_time(const LshKmeans *kmeans, double rows, double centers)
{
	if (kmeans->long_rows)
		return rows * (centers + 24) * (kmeans->points.width + 32) / 150;
	return rows * (centers + 1) * (kmeans->points.width + 2) / 22;
}

/* A large problem is thinned to this many rows for the search out of local optima. */
static inline double
lsh_search_rows(int k)
{
	return Max(4096, 64.0 * k);
}

/*
 * A sample of over eight times as many rows was asked for to lower the cost.  The search then takes
 * this many times the rows and the time, and iterations end at steps as many times smaller.
 */
static inline double
lsh_care(int rows, int k)
{
	return Max(1, Min(rows / (8 * lsh_search_rows(k)), 8));
}

/* kmeans.c */

/* An element for each row, that lasts as long as "kmeans". */
extern void *lsh_kmeans_row_array(const LshKmeans *kmeans, Size element_size);

extern const double *lsh_kmeans_weights(LshKmeans *kmeans, const double *weight);
extern LshClustering *lsh_clustering_create(const LshKmeans *kmeans, int capacity);
extern void lsh_clustering_reserve(const LshKmeans *kmeans, LshClustering *clustering, int k);

/* Replace the centres, for which there is room, and label the rows. */
extern void lsh_set_centers(LshKmeans *kmeans, const double *weight, LshClustering *clustering,
							const float *centers, int k);

/* A smaller problem that stands in for the whole, with the same centres. */
typedef struct LshThinned
{
	LshKmeans *kmeans;
	double *weight;
	LshClustering *clustering; /* has room for "capacity" centres */
} LshThinned;

extern LshThinned lsh_thin(LshKmeans *kmeans, const double *weight, const LshClustering *clustering,
						   int rows, int capacity, pg_prng_state *random);
extern void lsh_thinned_free(LshThinned *thinned);

/* kmeans_label.c */

/* Make the labels, distances and cost agree with the centres.  Old labels below k are hints. */
extern void lsh_relabel(LshKmeans *kmeans, const double *weight, LshClustering *clustering,
						bool hinted);

/* Label the rows listed, or all.  Their distances may be left as bounds. */
extern void lsh_relabel_rows(LshKmeans *kmeans, LshClustering *clustering, const int32 *rows,
							 int count);

/* Whether comparing only the centres around a row's old one is worth sorting the rows for. */
extern bool lsh_labels_by_groups(const LshKmeans *kmeans, int k);

/* Squared distances from a block's rows to some points; point j's start at out + j * stride. */
extern void lsh_block_distances(const LshKmeans *kmeans, int block, const float *points, int count,
								float *out, int stride);

/* Short centres as tiles, and long ones as bytes. */
extern float *lsh_tile_centers(const LshKmeans *kmeans, const LshClustering *clustering);
extern LshByteCenters lsh_code_centers(const LshKmeans *kmeans, const float *centers, int k);
extern void lsh_coded_centers_free(LshByteCenters *coded);

/* seed.c: add centres by greedy k-means++ until there are k or every row with weight is one. */
extern void lsh_grow(LshKmeans *kmeans, const double *weight, LshClustering *clustering, int k,
					 pg_prng_state *random);

#endif
