/* The weighted sample that every algorithm works on. */
#ifndef LSH_SAMPLE_H
#define LSH_SAMPLE_H

#include "sample/batch.h"
#include "sample/design.h"

/* The rows of a sample that suffice to find the sites of a model. */
#define LSH_SITE_ROWS 65536

/*
 * Points in working units: scaled units times space->gain, as floats within +-1e15.  A row is
 * "dims" numbers and then "ncat" categories, each a whole number from 0 to levels[c] - 1.
 */
typedef struct LshPoints
{
	int count;
	int dims;
	int ncat;
	int width;			   /* dims + ncat, and the distance between rows of "values" */
	bool spherical;		   /* cosine: the numbers of rows and centres have one length, 1 */
	const float *mismatch; /* [ncat] what unequal categories add to the squared distance */
	const int *levels;	   /* [ncat] */
	float *values;
} LshPoints;

static inline float *
lsh_point(const LshPoints *points, int row)
{
	return points->values + (Size) row * points->width;
}

/*
 * Rows come in a seeded random order that does not depend on how the table was scanned, so any
 * prefix is a smaller sample of the same kind.  There is at least one row.
 */
typedef struct LshSample
{
	LshSpace *space; /* scaled */
	LshHashing hashing;
	LshSampler sampler;
	LshTally tally;
	bool whole; /* every usable row of the table is here */
	LshPoints points;

	double *weight;		/* the weight in the table that each row stands for; above 0 */
	double *stands_for; /* the number of rows in the table that it stands for; at least 1 */

	/*
	 * "density" is how many rows share the row's bucket, itself included: the lower median over the
	 * hash tables.  It counts the table's rows, or only the sample's if the scan hashed nothing.
	 * weight / crowding is a weight under which a rare cluster counts nearly like a common one.
	 * Unless lsh_weighs_density, only the first LSH_SITE_ROWS rows are sure to have them.
	 */
	float *density;
	float *crowding;
	double background; /* the median of the counters that are not zero */
	double counted;	   /* the sum of one table's counters */

	LshNames *names;
	double **codes; /* [ncat][levels] the code of each category number, ascending */

	/* For the rows themselves. */
	struct LshSketch *sketch;
	int32 *entry;	 /* [count] each row's entry in the sketch */
	double *scratch; /* room for a tile of raw points */
} LshSample;

/*
 * The sample of these picks, of which there is at least one.  Scaling is fitted to it if "rescale"
 * or if the sketch has none.  The sketch must outlive the sample, and not change.
 */
struct LshPicks;
extern LshSample *lsh_sample_create(struct LshSketch *sketch, const struct LshPicks *picks,
									const LshOptions *options, bool rescale);

/* Release its large arrays and those of its picks, but not its sketch. */
extern void lsh_sample_free(LshSample *sample);

/* The row as it was read, in float8: "raw" gets space->width doubles. */
extern void lsh_sample_raw(const LshSample *sample, int row, double *raw);

/* A raw point in working units, and back.  A category that the sample lacks becomes -1. */
extern void lsh_sample_to_working(const LshSample *sample, const double *raw, float *working);
extern void lsh_sample_to_raw(const LshSample *sample, const float *working, double *raw);

/* A distance that the user gave, in working units. */
extern double lsh_sample_working_distance(const LshSample *sample, double shown);

/* Copy the rows listed, in that order.  Release the copy's values with lsh_big_free. */
extern LshPoints lsh_points_subset(const LshPoints *points, const int32 *rows, int count);

#endif
