/* Rows of sums that have the same bits in any order; kernel/score_digits.h has the method. */
#ifndef LSH_TOTALS_SUMS_H
#define LSH_TOTALS_SUMS_H

#include "base/codec.h"
#include "kernel/score_digits.h"

/* The sums of a row share one top place, so they keep the precision of the row's largest term. */
typedef struct LshSums
{
	Size rows;
	int length;
	int64_t *words; /* for each row its top place, then [LSH_DIGITS][length] digits */
} LshSums;

extern LshSums lsh_sums_create(Size rows, int length);

/* Move a row's top place up. */
extern void lsh_sums_raise(LshSums *sums, Size row, int top);

/* Add "length" terms, the largest of this magnitude.  Any beyond LSH_LARGEST_TERM are cut to it. */
extern void lsh_sums_add_row(LshSums *sums, Size row, double *terms, double magnitude);

extern double lsh_sums_value(const LshSums *sums, Size row, int position);

/* Writing stores the sums; reading adds the stored ones. */
extern void lsh_sums_walk(LshCodec *codec, LshSums *sums);

/* Add a term that is not negative, to sums of length 1. */
static inline void
lsh_sums_add(LshSums *sums, Size row, double term)
{
	int64_t *words = sums->words + row * (1 + LSH_DIGITS);

	term = term < LSH_LARGEST_TERM ? term + 0.0 : LSH_LARGEST_TERM;
	if (unlikely(lsh_top_place(term) > words[0]))
		lsh_sums_raise(sums, row, lsh_top_place(term));
	lsh_add_term(term, (int) words[0], words + 1, 1);
}

#endif
