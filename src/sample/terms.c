/* Reducing sparse rows, and noting their terms. */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "base/random.h"
#include "sample/terms.h"

/* Each takes 16 bits of a term's hash: a sign, and a place in its quarter. */
#define PROBES 4
#define PLACE_BITS 15

#define MOST_DIGITS 10

LshTerm
lsh_term_of_text(const char *text, int length, double value)
{
	LshTerm term = {.value = value, .text = text, .length = length};
	int64 number = 0;
	int digits = 0;

	while (digits < Min(length, MOST_DIGITS) && text[digits] >= '0' && text[digits] <= '9')
		number = 10 * number + (text[digits++] - '0');
	if (length > 0 && digits == length && text[0] != '0' && number <= PG_INT32_MAX)
		term.code = (double) -number;
	else
		term.code = lsh_category_code(text, length);
	return term;
}

char *
lsh_term_text(const LshNames *names, double code)
{
	return code < 0 ? psprintf("%d", (int) -code) : pstrdup(lsh_names_text(names, code));
}

static inline uint64
hash_of(const LshTerm *term)
{
	return lsh_hash_add(0, (uint64) (int64) term->code);
}

static inline int
place_of(uint64 hash, int probe, int dims)
{
	int start = probe * dims / PROBES;
	int end = (probe + 1) * dims / PROBES;
	int bits = (int) (hash >> 16 * probe) & ((1 << PLACE_BITS) - 1);

	return start + (bits * (end - start) >> PLACE_BITS);
}

/* A sample of floats takes half the memory, and the reduction is far less precise than they are. */
static void
round_to_floats(const LshTerm *terms, int count, int dims, double *numbers)
{
	for (int t = 0; t < count; t++)
	{
		uint64 hash = hash_of(&terms[t]);

		for (int probe = 0; probe < PROBES; probe++)
		{
			double *number = &numbers[place_of(hash, probe, dims)];

			if (fabs(*number) >= FLT_MIN && fabs(*number) <= FLT_MAX)
				*number = (float) *number;
		}
	}
}

bool
lsh_terms_reduce(const LshTerm *terms, int count, int dims, double *numbers)
{
	static const double halves[] = {0.5, -0.5};
	bool finite = true;
	bool counts = true;

	memset(numbers, 0, sizeof(double) * dims);
	for (int t = 0; t < count; t++)
	{
		uint64 hash = hash_of(&terms[t]);
		double value = terms[t].value;

		finite &= isfinite(value);
		counts &= fabs(value) <= PG_INT16_MAX && value == (int) value;
#pragma GCC unroll 4
		for (int probe = 0; probe < PROBES; probe++)
			numbers[place_of(hash, probe, dims)] +=
				value * halves[hash >> (16 * probe + PLACE_BITS) & 1];
	}
	for (int dim = 0; !finite && dim < dims; dim++)
		numbers[dim] = NAN;
	if (finite && !counts)
		round_to_floats(terms, count, dims, numbers);
	return finite;
}

/* A long row is sampled systematically: a term is noted if one of evenly spaced marks falls on it.
 */
void
lsh_terms_note(const LshTerm *terms, int count, LshNames *names, LshTermNote *note)
{
	double largest = DBL_MIN;
	double sum = 0;
	double squares = 0;
	uint64 hash = 0;

	for (int t = 0; t < count; t++)
		largest = Max(largest, fabs(terms[t].value));
	for (int t = 0; t < count; t++)
	{
		double size = fabs(terms[t].value) / largest;

		sum += size;
		squares += size * size;
		hash += hash_of(&terms[t]);
	}

	double length = sqrt(squares);
	double step = count > LSH_NOTED_TERMS ? sum / length / LSH_NOTED_TERMS : 0;
	double to_mark = step * lsh_uniform(lsh_mix(hash));

	note->length = fmin(length * largest, DBL_MAX);
	note->step = (float) step;
	note->count = 0;
	for (int t = 0; t < count && note->count < LSH_NOTED_TERMS; t++)
	{
		float value = (float) (terms[t].value / largest / length);

		to_mark -= fabsf(value);
		if (to_mark > 0 || value == 0)
			continue;
		while (to_mark <= 0 && step > 0)
			to_mark += step;
		if (terms[t].code > 0 && lsh_names_text(names, terms[t].code) == NULL)
			lsh_names_add(names, terms[t].text, terms[t].length);
		note->codes[note->count] = terms[t].code;
		note->values[note->count++] = value;
	}
}

void
lsh_notes_copy_names(LshNames *names, const LshNames *from, const LshTermNote *notes, int count)
{
	for (const LshTermNote *note = notes; note < notes + count; note++)
		for (int t = 0; t < note->count; t++)
			if (note->codes[t] > 0 && lsh_names_text(names, note->codes[t]) == NULL)
				lsh_names_copy(names, from, note->codes[t]);
}

static bool
is_valid_term(double code, float value, const LshNames *names)
{
	return code == floor(code) && value != 0 && fabsf(value) <= 1 &&
		   (code < 0 ? code >= -PG_INT32_MAX : lsh_names_text(names, code) != NULL);
}

void
lsh_note_walk(LshCodec *codec, LshTermNote *note, const LshNames *names)
{
	double step = lsh_codec_reading(codec) ? 0 : note->step;

	lsh_codec_double(codec, "length", &note->length, 0, DBL_MAX);
	lsh_codec_double(codec, "step", &step, 0, PG_INT32_MAX);
	note->step = (float) step;
	lsh_codec_int(codec, "terms", &note->count, 0, LSH_NOTED_TERMS);
	lsh_codec_words(codec, note->codes, note->count, sizeof(double));
	lsh_codec_words(codec, note->values, note->count, sizeof(float));
	for (int t = 0; lsh_codec_reading(codec) && t < note->count; t++)
		lsh_codec_require(codec, is_valid_term(note->codes[t], note->values[t], names),
						  "A row has a term that is not valid.");
}
