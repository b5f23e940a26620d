/* Balls that hold the ordinary rows of a sample, whatever their shape and however many clusters. */
#ifndef LSH_COVER_H
#define LSH_COVER_H

#include "cluster/kmeans.h"
#include "cluster/solution.h"

/* How far the rows of one centre lie from it.  Distances are not squared. */
typedef struct LshSpread
{
	int rows;
	double weight;
	double median;
	double fence; /* a row beyond it is unusual; 0 if most rows lie on the centre */
	double tail;  /* the fence, or further where a long tail runs on past it */
} LshSpread;

/* The spread of each of k centres, over the rows that have weight.  [k], from palloc. */
extern LshSpread *lsh_measure_spread(const int32 *label, const float *distance2,
									 const double *weight, int count, int k);

/* The median fence by weight, of those above 0; or 0 if there is none. */
extern double lsh_typical_fence(const LshSpread *spread, int k);

/* No ball is smaller than this: it is no wonder if a row differs in one or two categories. */
extern double lsh_least_reach(const LshPoints *points);

/* The fewest rows that make a group, rather than a coincidence, in a sample of "count" rows. */
extern int lsh_least_group(int count);

extern void lsh_sites_add(LshSites *sites, int width, const float *point, double reach,
						  int cluster);
extern void lsh_sites_free(LshSites *sites);

/*
 * Lower remoteness[row] to the row's least distance from a site, counted in that site's reach.
 * Rows already inside a ball, at 1 or less, are passed over.
 */
extern void lsh_sites_measure(const LshSites *sites, int first_site, const LshPoints *points,
							  float *remoteness);

#endif
