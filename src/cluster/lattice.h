/* Columns of whole numbers or rounded readings, whose values fall in heaps that are no clusters. */
#ifndef LSH_LATTICE_H
#define LSH_LATTICE_H

#include "sample/sample.h"

typedef struct LshSteps
{
	double least; /* between two of the column's values; 0 if it seems constant */
	bool lattice; /* it has several values, much repeated, and many of them are that far apart */
	bool spiked;  /* it has many values, but one of them is common */
} LshSteps;

/* Judged from the first rows. */
extern LshSteps lsh_column_steps(const LshPoints *points, int column);

/*
 * A copy in which each value of a lattice lies anywhere within half a step, as it might have before
 * it was rounded.  Returns false, and makes none, if no column is a lattice.
 */
extern bool lsh_spread_lattices(const LshPoints *points, uint64 seed, LshPoints *spread);

#endif
