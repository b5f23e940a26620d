/* The stated limits.  Input past one is refused before any work. */
#ifndef LSH_BOUNDS_H
#define LSH_BOUNDS_H

#define LSH_MAX_DIMS 16000 /* numbers in a point; pgvector's own limit */
#define LSH_MAX_CATEGORY_COLUMNS 1000
#define LSH_MAX_K 100000
#define LSH_MAX_HASHES 64
#define LSH_MAX_TABLES 64
#define LSH_MAX_SAMPLE_SIZE 50000000
#define LSH_MAX_STRATA 100000
#define LSH_MAX_WEIGHT 1e50 /* of a row, so that weighted sums stay finite */
#define LSH_MAX_ITERATIONS 1000000
#define LSH_MAX_FEATURE_WEIGHT 1e30 /* so that scales stay finite */

#endif
