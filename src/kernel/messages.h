/* One iteration of affinity propagation (Frey and Dueck, 2007) among the rows of one bucket. */
#ifndef LSH_MESSAGES_H
#define LSH_MESSAGES_H

#include "kernel/isa.h"

/* The cost of the columns that only pad a row: no row ever chooses one. */
#define LSH_UNUSED_COST 1e30f

/* Matrices are "count" rows of "stride" floats.  Messages and sums start at zero. */
typedef struct LshMessages
{
	int count;
	int stride;			   /* LSH_PADDED(count) */
	float *cost;		   /* minus the similarity; on the diagonal, minus the preference */
	float *responsibility; /* how much better a row likes a candidate than its best other one */
	float *availability;   /* how much support a candidate has from the other rows */
	float *support;		   /* [2 * stride] sums of responsibilities by candidate, then scratch */
	float *evidence;	   /* [count] above zero for the rows that are now exemplars */
} LshMessages;

/* Update availabilities, then responsibilities, each keeping "damping" of its old value. */
LSH_DECLARE_KERNEL(void, lsh_pass_messages, (const LshMessages *messages, float damping));

/* The dot product, from 16 partial sums on every CPU. */
LSH_DECLARE_KERNEL(float, lsh_project_row, (const float *row, const float *direction, int dims));

#endif
