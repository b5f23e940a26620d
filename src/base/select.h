/* Order statistics. */
#ifndef LSH_SELECT_H
#define LSH_SELECT_H

typedef struct LshWeighted
{
	double value;
	double weight;
} LshWeighted;

/* The value that sorting would put at index "rank".  Reorders "values", which hold no NaN. */
extern double lsh_select(double *values, int count, int rank);

/* The least value with at least "share" of the weight at or below it.  Reorders; count > 0. */
extern double lsh_weighted_quantile(LshWeighted *items, int count, double share);

/* The indexes 0 to count - 1 by ascending key, ties by index, as an lsh_big_alloc array. */
extern int32 *lsh_order(const uint64 *keys, int count);

#endif
