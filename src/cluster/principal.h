/* The plane in which points vary most. */
#ifndef LSH_PRINCIPAL_H
#define LSH_PRINCIPAL_H

typedef struct LshPrincipal
{
	int dims;
	double *mean;		  /* [dims] */
	double *direction[2]; /* [dims] of length 1 with the largest element positive, or all 0 */
	double share[2];	  /* of the variance */
} LshPrincipal;

/* The first two principal components of "count" weighted rows, which are centred in place. */
extern LshPrincipal lsh_principal(double *rows, const double *weight, int count, int dims);

/* Where a point lies along component 0 or 1. */
extern double lsh_principal_coordinate(const LshPrincipal *plane, int component,
									   const double *point);

#endif
