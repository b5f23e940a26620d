/* SQL values as lists of terms. */
#ifndef LSH_SPARSE_H
#define LSH_SPARSE_H

#include "pg/number.h"
#include "sample/terms.h"

/* The terms of one value after another.  Zeros are left out, and a NULL is NaN. */
typedef struct LshTermList
{
	int count;
	int capacity;
	LshTerm *terms;
	int64 dims;	 /* of an array or vector; of the others, the highest number that a term can have */
	void *plain; /* a detoasted copy that the terms point into, or NULL */
} LshTermList;

/* It grows in the memory context that is current now. */
extern LshTermList *lsh_term_list_create(void);

/* Any type that is not a scalar.  Element i of an array or vector, from 1, is the term numbered i.
 */
extern void lsh_read_terms(const LshNumberType *type, Datum value, LshTermList *list);

/* Call after each lsh_read_terms, once the text of its words is no longer needed. */
extern void lsh_release_terms(LshTermList *list);

#endif
