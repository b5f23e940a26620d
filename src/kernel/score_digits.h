/*
 * Sums that have the same bits in any order (after Demmel and Nguyen, "Parallel reproducible
 * summation", 2015).
 *
 * A number is split into signed digits at fixed places, place p being worth 2^(26 p - 1014).  A sum
 * keeps one integer for each of the three places from its "top" down, where top is the highest
 * place that any term has reached.  Nothing is carried between places, so dropping a low place when
 * top rises gives what never adding to it would.  Terms keep 52 to 78 bits below the largest.
 */
#ifndef LSH_SCORE_DIGITS_H
#define LSH_SCORE_DIGITS_H

#include <stdint.h>
#include <string.h>

#define LSH_DIGITS 3
#define LSH_DIGIT_BITS 26 /* leaves room in 64 bits for 2^37 terms */
#define LSH_LOWEST_PLACE_EXPONENT (-1014)
#define LSH_LOWEST_TOP (LSH_DIGITS - 1)
#define LSH_HIGHEST_TOP 76
#define LSH_LARGEST_TERM 0x1p980 /* fits LSH_HIGHEST_TOP */

static inline int64_t
lsh_double_bits(double value)
{
	int64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return bits;
}

/* The lowest top such that a term of this magnitude rounds to zero in every higher place. */
static inline int
lsh_top_place(double magnitude)
{
	int exponent = (int) (lsh_double_bits(magnitude) >> 52) - 1023;
	int top = (exponent + 2 - LSH_LOWEST_PLACE_EXPONENT) / LSH_DIGIT_BITS;

	return top > LSH_LOWEST_TOP ? top : LSH_LOWEST_TOP;
}

/* Adding this rounds a term to the place, and leaves its digit in the low bits of the result. */
static inline double
lsh_place_rounder(int place)
{
	int64_t exponent = (int64_t) place * LSH_DIGIT_BITS + LSH_LOWEST_PLACE_EXPONENT + 52 + 1023;
	int64_t bits = exponent << 52 | INT64_C(1) << 51;
	double rounder;

	memcpy(&rounder, &bits, sizeof(rounder));
	return rounder;
}

/* Add one term's digits, highest place first, to integers that lie "stride" apart. */
static inline void
lsh_add_term(double term, int top, int64_t *digits, int stride)
{
	for (int digit = 0; digit < LSH_DIGITS; digit++, digits += stride)
	{
		double rounder = lsh_place_rounder(top - digit);
		double rounded = term + rounder;

		*digits += lsh_double_bits(rounded) - lsh_double_bits(rounder);
		term -= rounded - rounder;
	}
}

#endif
