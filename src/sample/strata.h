/* The strata that a scan has met, and their sizes. */
#ifndef LSH_STRATA_H
#define LSH_STRATA_H

#include "sample/design.h"

typedef struct LshStratum
{
	double code;
	double spread;
	int64 rows;
	uint64 least_id; /* that row is always kept, so that the stratum appears */
} LshStratum;

typedef struct LshStrata
{
	const LshStrataPlan *plan;
	int count;
	int capacity;
	LshStratum *items; /* pivots in their order, or groups as they were met */
	struct index_table_hash *indexes;
} LshStrata;

extern LshStrata *lsh_strata_create(const LshStrataPlan *plan);

/* The index of the stratum with this code, which is added if it is new. */
extern int lsh_strata_index(LshStrata *strata, double code);

/* The stratum's claim on the sample if it had this many rows. */
extern double lsh_stratum_claim(const LshStrata *strata, const LshStratum *stratum, double rows);

/* Writing stores the sizes; reading adds the stored ones. */
extern void lsh_strata_walk(LshCodec *codec, LshStrata *strata);

#endif
