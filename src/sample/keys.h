/*
 * Bucket keys that users store and index.
 *
 * They repeat exactly on every CPU and in every release.  A coefficient depends only on the seed,
 * the table, the hash and the dimension, and a zero adds nothing to a sum, so more tables leave the
 * earlier keys as they were, and so do zeros at the end of a point.
 */
#ifndef LSH_KEYS_H
#define LSH_KEYS_H

typedef struct LshKeyRequest
{
	uint64 seed;
	int hashes;	  /* 1 to LSH_MAX_HASHES */
	int tables;	  /* 1 to LSH_MAX_TABLES */
	double width; /* finite and above zero; or zero, to hash the point's direction alone */
} LshKeyRequest;

typedef struct LshKeyPoint
{
	double *numbers;
	const uint64 *positions; /* the dimension of each number, if zeros are left out; else NULL */
	int count;
	int dims; /* whose coefficients are worth keeping; all of them, without positions */
} LshKeyPoint;

/*
 * One key for each table, none equal to any key of another table.  Returns false if the point has
 * a number that is not finite, or a direction is asked for and it has none.  May rescale it.
 */
extern bool lsh_bucket_keys(const LshKeyRequest *request, const LshKeyPoint *point, int64 *keys);

#endif
