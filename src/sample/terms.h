/*
 * Sparse rows: terms with values, reduced to a fixed number of dimensions.
 *
 * Each term adds half its value, with a random sign, to one dimension in each quarter of the point
 * (a sparse Johnson-Lindenstrauss transform: Kane and Nelson, 2014).  Inner products are kept
 * without bias, and no two terms are likely to share all four.  Stored models depend on these bits.
 *
 * The reduction cannot be undone, so a sampled row also carries a note of its terms.
 */
#ifndef LSH_TERMS_H
#define LSH_TERMS_H

#include "sample/names.h"

#define LSH_DEFAULT_REDUCED_DIMS 1024
#define LSH_LEAST_REDUCED_DIMS 16

/* A note holds this many terms.  Most abstracts and messages have fewer. */
#define LSH_NOTED_TERMS 64

typedef struct LshTerm
{
	double code; /* a word's category code, or minus the number of a numbered term */
	double value;
	const char *text; /* of a word; not terminated */
	int length;
} LshTerm;

/*
 * A row's terms, or a sample of them in which one is present with probability |value| / step, if
 * that is below 1.  Values and step are relative to the row's Euclidean length.
 */
typedef struct LshTermNote
{
	double length;
	float step;
	int count;
	double codes[LSH_NOTED_TERMS];
	float values[LSH_NOTED_TERMS];
} LshTermNote;

/* Text that spells a number from 1 to 2^31 - 1 in the usual way is that numbered term. */
extern LshTerm lsh_term_of_text(const char *text, int length, double value);

/* The word or number of a noted term. */
extern char *lsh_term_text(const LshNames *names, double code);

/* Fill "dims" numbers.  A value that is not finite makes them all NaN, and returns false. */
extern bool lsh_terms_reduce(const LshTerm *terms, int count, int dims, double *numbers);

/* Values must be finite and not zero.  The noted words are added to "names". */
extern void lsh_terms_note(const LshTerm *terms, int count, LshNames *names, LshTermNote *note);

/* Remember what "from" knows about the words of "count" notes. */
extern void lsh_notes_copy_names(LshNames *names, const LshNames *from, const LshTermNote *notes,
								 int count);

/* "names" must know its words.  Not for JSON. */
extern void lsh_note_walk(LshCodec *codec, LshTermNote *note, const LshNames *names);

#endif
