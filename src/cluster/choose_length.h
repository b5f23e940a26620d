/* The measure by which k is chosen: how briefly a clustering lets the sample be described. */
#ifndef LSH_CHOOSE_LENGTH_H
#define LSH_CHOOSE_LENGTH_H

#include "cluster/solver.h"

typedef struct LshDescription
{
	double length; /* nats to send the clusters and then each row, less a constant */
	double labels; /* the part of that which says what cluster each row is in */
	bool pure;	   /* each cluster's rows agree in every category or, with none, in every number */
} LshDescription;

/* What all descriptions of one solver's rows share. */
typedef struct LshDescriber
{
	const LshPoints *points;
	double *count; /* [rows] what each row counts for; about 1 */
	double total;

	/* [dims] the variance of rounding to the column's step; 0 if it is constant */
	double *rounding;
	int varying; /* columns that are not constant */
} LshDescriber;

extern LshDescriber *lsh_describer_create(const LshSolver *solver);
extern void lsh_describer_free(LshDescriber *describer);

extern LshDescription lsh_description(const LshDescriber *describer,
									  const LshClustering *clustering);

#endif
