/*
 * Categories travel as codes: 52-bit hashes of their text, which a double holds exactly.
 * LshNames maps the codes in use back to text.
 */
#ifndef LSH_NAMES_H
#define LSH_NAMES_H

#include "base/codec.h"

#define LSH_NULL_CODE 0.0
#define LSH_MAX_CODE 0x1p52

static inline bool
lsh_is_code(double code)
{
	return code >= 0 && code <= LSH_MAX_CODE;
}

typedef struct LshNames LshNames;

/* Never LSH_NULL_CODE.  The same text has the same code in every server encoding and release. */
extern double lsh_category_code(const char *text, int length);

extern LshNames *lsh_names_create(void);
extern void lsh_names_clear(LshNames *names);
extern void lsh_names_free(LshNames *names);
extern int lsh_names_count(const LshNames *names);

/* Remember the text, and return its code. */
extern double lsh_names_add(LshNames *names, const char *text, int length);

/* Remember whatever "from" knows about this code. */
extern void lsh_names_copy(LshNames *names, const LshNames *from, double code);

/* NULL for the NULL category and for an unknown code. */
extern const char *lsh_names_text(const LshNames *names, double code);

/* Store one category as its text.  Reading sets *code and adds the text to "names". */
extern void lsh_names_walk_code(LshCodec *codec, const char *field, LshNames *names, double *code);

/* Writing stores every name; reading adds the stored ones.  Not for JSON. */
extern void lsh_names_walk(LshCodec *codec, LshNames *names);

/* Sort codes and drop repeats, returning how many are left. */
extern int lsh_codes_distinct(double *codes, int count);

/* The index of a code among sorted ones, or -1. */
extern int lsh_codes_find(const double *codes, int count, double code);

#endif
