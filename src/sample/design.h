/* How a table is to be sampled: all that is fixed before the scan, so that its parts can merge. */
#ifndef LSH_DESIGN_H
#define LSH_DESIGN_H

#include "sample/space.h"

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

extern void lsh_hashing_walk(LshCodec *codec, LshHashing *hashing);

/* The hash functions of a model that saw no rows, or was told nothing about them. */
extern LshHashing lsh_hashing_default(double width);

#endif
