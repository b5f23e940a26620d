/* The steps that canopy and nnaf share: cover the rows, join the canopies, keep a few points. */
#ifndef LSH_CANOPY_H
#define LSH_CANOPY_H

#include "cluster/groups.h"
#include "cluster/neighbors.h"
#include "cluster/sets.h"
#include "cluster/solution.h"

/* The cluster of a canopy that is noise. */
#define LSH_NO_CLUSTER (-1)

/* The sample's distinct rows. */
typedef struct LshPlaces
{
	LshGroups groups;
	LshNeighbors *index;
	double *size; /* [count] rows, counted as min_size counts them */
	double min_size;
	bool *repeated; /* [count] the sample has enough equal rows there for a cluster */
	bool spread;	/* rows have been moved off the points of a lattice */
} LshPlaces;

/* Arrays are from lsh_big_alloc.  Until the last step a cluster is named by one of its canopies. */
typedef struct LshCanopies
{
	LshPoints centers;
	int32 *owner;	/* [places] the canopy that absorbed each */
	float *radius;	/* [count] T1 */
	int32 *cluster; /* [count] */
} LshCanopies;

/* Two canopies that overlap, and the level of the sparsest place between their centres. */
typedef struct LshOverlap
{
	int32 canopy[2];
	float level;
	float length; /* squared */
} LshOverlap;

/*
 * A level is the logarithm of the distance between rows, so it is low where they are dense, and
 * does not depend on units or on the number of dimensions.
 */
typedef struct LshTerrain
{
	float *level;	 /* [canopies] */
	double *weight;	 /* [canopies] of the places absorbed */
	double *places;	 /* [canopies] their number */
	float *thinness; /* [canopies] 1 / the dimension there: 1 on a line, 0.5 on a plane */
	LshOverlap *overlaps;
	int noverlaps;
	int neighbors; /* rows that a level is measured over */
	double chance; /* how far chance lifts a level above the mean of a broad cluster */
} LshTerrain;

/* The neighbours over which density is measured among this many rows. */
extern int lsh_canopy_neighbors(int count);

/*
 * Cover two or more places with canopies whose T1 and T2 follow the local density.  With
 * "every_place", T2 is 0 and each place is a canopy.
 */
extern LshCanopies lsh_canopy_cover(const LshPlaces *places, bool every_place, LshTerrain *terrain);

/* Join overlapping canopies unless a valley lies between them. */
extern void lsh_canopy_join(LshCanopies *canopies, const LshTerrain *terrain);

/*
 * Take the canopies that are much sparser than the rest of their cluster out of it.  If "sloping",
 * a cluster's own slope could pass for a background, and only the sparsest are taken.
 */
extern void lsh_canopy_find_noise(LshCanopies *canopies, const LshTerrain *terrain, bool sloping);

/* Canopies with these thresholds, joined where they overlap. */
extern LshCanopies lsh_canopy_by_thresholds(const LshPlaces *places, double t1, double t2);

/*
 * The same, but joined only where a place in the overlap is within "distance" of one of the other
 * canopy's.  With T1 = 1.5 distance and T2 = distance / 2 that is single linkage: the places of a
 * canopy are all linked, and whatever is linked to one of them lies within T1.
 */
extern LshCanopies lsh_canopy_by_links(const LshPlaces *places, double t1, double t2,
									   double distance);

/* Choose the kept points of one or more clusters.  "nearest" gets the nearest to each place. */
extern LshSites lsh_canopy_sites(const LshPlaces *places, const LshCanopies *canopies,
								 LshNeighbor **nearest);

#endif
