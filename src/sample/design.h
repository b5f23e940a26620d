/* How a table is to be sampled: all that is fixed before the scan, so that its parts can merge. */
#ifndef LSH_DESIGN_H
#define LSH_DESIGN_H

#include "sample/space.h"

#define LSH_DEFAULT_TABLES 8
#define LSH_LEAST_BITS 8
#define LSH_MOST_BITS 17

/* The hash functions and counters of LSH-GD.  A model carries them, to serve as a template. */
typedef struct LshHashing
{
	uint64 seed;
	double width; /* in scaled units */
	int hashes;
	int tables;
	int bits;		 /* each table has 2^bits counters */
	double exponent; /* rows are drawn in proportion to (density + floor)^-exponent */
	double floor;
	double weight_unit; /* the row weight that counts as one row */
} LshHashing;

/* Walks fields into the enclosing object. */
extern void lsh_hashing_walk(LshCodec *codec, LshHashing *hashing);

/* The hash functions of a model that saw no rows, or was told nothing about them. */
extern LshHashing lsh_hashing_default(double width);

/* The same, but for what the options set. */
extern LshHashing lsh_hashing_change(LshHashing hashing, const LshOptions *options);

/* The defaults, as changed by the options, for a table of about this many rows. */
extern LshHashing lsh_hashing_for(const LshOptions *options, double width, double rows);

/* Strata are the cells of pivots or, if there are none, the groups of the rows. */
typedef struct LshStrataPlan
{
	LshAllocation allocation;
	int most; /* more strata than this are an error */
	int npivots;
	double *pivots;	 /* folded points */
	int nknown;		 /* strata that the pilot saw */
	double *codes;	 /* [nknown] ascending; a pivot's code is its index */
	double *spreads; /* [nknown] standard deviations, relative to that of an unknown stratum */
} LshStrataPlan;

typedef struct LshDesign
{
	LshSpace *space;	/* scaled, if rows are hashed or go to pivots */
	LshSampler sampler; /* not LSH_EVERY_ROW, which is a large uniform sample */
	int size;			/* the most rows that can be picked */
	int spare;			/* rows kept beyond those, because priorities change as counts grow */
	bool weighted;		/* rows have weights */
	bool grouped;		/* rows have groups */
	bool placed;		/* rows have places */
	bool ids_from_places;
	bool deferred;		/* only places are kept, and the picked rows are read again */
	bool count_repeats; /* ids may repeat, and the caller wants to know */
	bool hashed;		/* rows are counted in buckets */
	LshHashing hashing;
	LshStrataPlan strata;

	/* What a pilot foretells of a placed design.  They save time, and change no result. */
	int expected;	  /* rows that will be kept at once, or 0 */
	double threshold; /* most likely above the final one; infinite if there is no telling */
} LshDesign;

/* A uniform design, to be filled in further. */
extern LshDesign lsh_design_uniform(LshSpace *space, int size);

/* The sample size for options->sample_size and k. */
extern int lsh_sample_size(const LshOptions *options, const LshSpace *space);

/* The spare rows that nearly always suffice when priorities can grow. */
extern int lsh_spare_rows(int size);

/* Not for JSON. */
extern void lsh_design_walk(LshCodec *codec, LshDesign *design);

#endif
