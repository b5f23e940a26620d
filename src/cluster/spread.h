/* How far rows lie from their centres.  Distances here are not squared. */
#ifndef LSH_SPREAD_H
#define LSH_SPREAD_H

#include "sample/sample.h"

typedef struct LshSpread
{
	int rows;
	double weight;
	double upper; /* the upper quartile */
	double fence; /* a row beyond it is unusual; 0 if most rows lie on the centre */
	double tail;  /* the fence, or further where a long tail runs on past it */
} LshSpread;

/* The spread of each of k centres, over the rows that have weight.  [k], from palloc. */
extern LshSpread *lsh_measure_spread(const int32 *label, const float *distance2,
									 const double *weight, int count, int k);

/* A quantile by weight of the fences above 0 that rest on enough rows; 0 if none does. */
extern double lsh_typical_fence(const LshSpread *spread, int k, int least_rows, double share);

/* No ball is smaller than this: it is no wonder if a row differs in one or two categories. */
extern double lsh_least_reach(const LshPoints *points);

/* The fewest rows that make a group, rather than a coincidence, in a sample of "count" rows. */
extern int lsh_least_group(int count);

#endif
