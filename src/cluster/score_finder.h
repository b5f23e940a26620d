/*
 * The nearest of a fixed set of anchors, exactly as float8 arithmetic gives it.
 *
 * Points and anchors are "placed": raw, except that under the cosine metric their numbers are
 * scaled and of unit length.  Distances are in working units, scaled units times the space's gain.
 */
#ifndef LSH_SCORE_FINDER_H
#define LSH_SCORE_FINDER_H

#include "sample/space.h"

/* How to measure between placed points. */
typedef struct LshRuler
{
	const LshSpace *space;
	double *origin; /* [dims] */
	double *scale;	/* [width] from placed to working units */
	double *exact; /* [dims] powers of two near "scale", never zero, for sums that must not round */
} LshRuler;

typedef struct LshFinder LshFinder;

extern LshRuler *lsh_ruler_create(const LshSpace *space);

/*
 * The raw points as placed ones: "points" itself, or "buffer", which has room for them under the
 * cosine metric.  There an unusable point begins with NaN.
 */
extern double *lsh_ruler_place(const LshRuler *ruler, double *points, int count, double *buffer);

/*
 * Set the numbers of "raw" to a placed point plus "offsets", which are in ruler->exact units.
 * Under the cosine metric the result has unit length, or is "from" if it has no direction.
 */
extern void lsh_ruler_shift(const LshRuler *ruler, const double *from, const double *offsets,
							double *raw);

/* Not squared, and finite: a distance past the range of float8 is DBL_MAX. */
extern double lsh_ruler_distance(const LshRuler *ruler, const double *a, const double *b);

/* A distance in working units as users see it, and back. */
extern double lsh_ruler_shown(const LshRuler *ruler, double distance);
extern double lsh_ruler_working(const LshRuler *ruler, double shown);

/* The anchors must outlive the finder. */
extern LshFinder *lsh_finder_create(const LshRuler *ruler, const double *anchors, int count);

/* The first of equals, or -1 if the point has a number that is not finite. */
extern int lsh_finder_one(LshFinder *finder, const double *point);
extern void lsh_finder_many(LshFinder *finder, const double *points, int count, int *found);

/* From now on the finder neither allocates nor checks for interrupts. */
extern void lsh_finder_detach(LshFinder *finder);

#endif
