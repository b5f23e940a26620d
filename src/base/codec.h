/*
 * One description of a stored value serves for writing and reading it, in bytes and in JSON.
 *
 * A type has one "walk" function that visits its fields in order.  When writing, each call takes
 * the field's value; when reading, it sets it.  Reading is checked in every build: a short, damaged
 * or out-of-range input raises an error.  Bytes are little-endian, and names appear only in JSON
 * and in error messages.
 */
#ifndef LSH_CODEC_H
#define LSH_CODEC_H

#include "lib/stringinfo.h"
#include "storage/buffile.h"

typedef struct LshCodec LshCodec;

/* "what" names the value in errors, as in "invalid lshsample model". */
extern LshCodec *lsh_codec_to_bytes(StringInfo out);
extern LshCodec *lsh_codec_from_bytes(const char *bytes, Size length, const char *what);
extern LshCodec *lsh_codec_to_file(BufFile *file);
extern LshCodec *lsh_codec_from_file(BufFile *file, const char *what);

/* Bytes that are fetched as they are needed.  "next" gives the following piece, never an empty one.
 */
typedef struct LshPieces
{
	const char *(*next)(struct LshPieces *pieces, Size *length);
} LshPieces;

extern LshCodec *lsh_codec_from_pieces(LshPieces *pieces, Size length, const char *what);

/* Leave the remaining pieces unfetched.  False for any other codec, which must be read to its end.
 */
extern bool lsh_codec_skip_rest(LshCodec *codec);

/* Release the codec.  When reading bytes, leftover input is an error. */
extern void lsh_codec_finish(LshCodec *codec);

extern bool lsh_codec_reading(const LshCodec *codec);

/* When reading, raise "invalid <what>" with this detail unless "holds". */
extern void lsh_codec_require(LshCodec *codec, bool holds, const char *detail);

/* When reading bytes, check that this many are left.  Call before allocating by a stored count. */
extern void lsh_codec_expect(LshCodec *codec, double bytes);

extern void lsh_codec_bool(LshCodec *codec, const char *name, bool *value);
extern void lsh_codec_int(LshCodec *codec, const char *name, int *value, int min, int max);
extern void lsh_codec_count(LshCodec *codec, const char *name, int64 *value); /* 0 to 2^60 */
extern void lsh_codec_uint64(LshCodec *codec, const char *name, uint64 *value);

/* Within min and max, so never NaN. */
extern void lsh_codec_double(LshCodec *codec, const char *name, double *value, double min,
							 double max);

/* An enum, by its index in "labels", which ends with NULL.  Returns the value read or written. */
extern int lsh_codec_enum(LshCodec *codec, const char *name, int value, const char *const *labels);

/* Valid text in the server's encoding, or NULL.  Reading allocates it. */
extern void lsh_codec_string(LshCodec *codec, const char *name, char **value);

/* "count" numbers within min and max.  Reading allocates them. */
extern void lsh_codec_doubles(LshCodec *codec, const char *name, double **values, Size count,
							  double min, double max);
extern void lsh_codec_ints(LshCodec *codec, const char *name, int **values, Size count, int min,
						   int max);

/* Unchecked words of 1, 2, 4 or 8 bytes, in the caller's memory.  Not for JSON. */
extern void lsh_codec_words(LshCodec *codec, void *words, Size count, int word_size);

/* Nesting.  The items of a list have NULL names.  Each begin is closed by lsh_codec_end. */
extern void lsh_codec_begin_object(LshCodec *codec, const char *name);
extern void lsh_codec_begin_list(LshCodec *codec, const char *name, int *count, int max);
extern void lsh_codec_end(LshCodec *codec);

#endif
