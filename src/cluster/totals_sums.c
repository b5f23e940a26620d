/* Rows of sums that have the same bits in any order. */
#include "postgres.h"

#include <math.h>

#include "common/int.h"
#include "miscadmin.h"

#include "base/memory.h"
#include "cluster/totals_sums.h"
#include "kernel/score.h"

static Size
row_words(const LshSums *sums)
{
	return 1 + (Size) LSH_DIGITS * sums->length;
}

LshSums
lsh_sums_create(Size rows, int length)
{
	LshSums sums = {.rows = rows, .length = length};

	if (rows > 0)
		sums.words = lsh_big_array(int64_t, rows * row_words(&sums));
	for (Size row = 0; row < rows; row++)
		sums.words[row * row_words(&sums)] = LSH_LOWEST_TOP;
	return sums;
}

void
lsh_sums_raise(LshSums *sums, Size row, int top)
{
	int64_t *words = sums->words + row * row_words(sums);

	if (top <= words[0])
		return;

	Size fresh = (Size) Min(top - words[0], LSH_DIGITS) * sums->length;

	memmove(words + 1 + fresh, words + 1, sizeof(int64_t) * (row_words(sums) - 1 - fresh));
	memset(words + 1, 0, sizeof(int64_t) * fresh);
	words[0] = top;
}

void
lsh_sums_add_row(LshSums *sums, Size row, double *terms, double magnitude)
{
	int64_t *words = sums->words + row * row_words(sums);

	if (unlikely(!(magnitude <= LSH_LARGEST_TERM)))
	{
		magnitude = LSH_LARGEST_TERM;
		for (int at = 0; at < sums->length; at++)
			terms[at] = isnan(terms[at]) ? 0 : fmax(fmin(terms[at], magnitude), -magnitude);
	}
	if (unlikely(lsh_top_place(magnitude) > words[0]))
		lsh_sums_raise(sums, row, lsh_top_place(magnitude));
	LSH_KERNEL(lsh_add_digits)(terms, sums->length, (int) words[0], words + 1);
}

double
lsh_sums_value(const LshSums *sums, Size row, int position)
{
	const int64_t *words = sums->words + row * row_words(sums);
	int lowest_place = (int) words[0] - (LSH_DIGITS - 1);
	double value = 0;

	for (Size digit = 0; digit < LSH_DIGITS; digit++)
		value = value * (1 << LSH_DIGIT_BITS) + (double) words[1 + digit * sums->length + position];
	return ldexp(value, lowest_place * LSH_DIGIT_BITS + LSH_LOWEST_PLACE_EXPONENT);
}

void
lsh_sums_walk(LshCodec *codec, LshSums *sums)
{
	Size size = row_words(sums);

	if (sums->rows == 0)
		return;
	if (!lsh_codec_reading(codec))
	{
		lsh_codec_words(codec, sums->words, sums->rows * size, sizeof(int64_t));
		return;
	}

	LshSums stored = lsh_sums_create(1, sums->length);

	for (Size row = 0; row < sums->rows; row++)
	{
		int64_t *words = sums->words + row * size;

		CHECK_FOR_INTERRUPTS();
		lsh_codec_words(codec, stored.words, size, sizeof(int64_t));
		lsh_codec_require(codec,
						  stored.words[0] >= LSH_LOWEST_TOP && stored.words[0] <= LSH_HIGHEST_TOP,
						  "A sum is out of range.");
		lsh_sums_raise(sums, row, (int) stored.words[0]);
		lsh_sums_raise(&stored, 0, (int) words[0]);
		for (Size word = 1; word < size; word++)
			lsh_codec_require(
				codec,
				!pg_add_s64_overflow(words[word], stored.words[word], (int64 *) &words[word]),
				"A sum is out of range.");
	}
	lsh_big_free(stored.words);
}
