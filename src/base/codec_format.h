/*
 * What a format provides to codec.c.  A format only moves values; the checks on their ranges are
 * made once, in codec.c.  Walk functions have no need of this file.
 */
#ifndef LSH_CODEC_FORMAT_H
#define LSH_CODEC_FORMAT_H

#include "base/codec.h"

typedef enum LshScalar
{
	LSH_SCALAR_BOOL,
	LSH_SCALAR_INT32,
	LSH_SCALAR_INT64,
	LSH_SCALAR_UINT64,
	LSH_SCALAR_DOUBLE
} LshScalar;

static inline int
lsh_scalar_size(LshScalar type)
{
	return type == LSH_SCALAR_BOOL ? 1 : type == LSH_SCALAR_INT32 ? 4 : 8;
}

/* When reading, each of these sets what it is given; when writing, it changes nothing. */
typedef struct LshFormat
{
	void (*scalar)(LshCodec *codec, const char *name, LshScalar type, void *value);
	void (*array)(LshCodec *codec, const char *name, LshScalar type, void *values, Size count);

	/* Reading may set an index outside "labels". */
	void (*label)(LshCodec *codec, const char *name, int *index, const char *const *labels);
	void (*string)(LshCodec *codec, const char *name, char **value);

	/* "count" is NULL for an object. */
	void (*begin)(LshCodec *codec, const char *name, int *count);
	void (*end)(LshCodec *codec);
	void (*finish)(LshCodec *codec);
	int sqlstate; /* of damaged input */
} LshFormat;

/* The first member of a format's own state, which is one palloc'd chunk. */
struct LshCodec
{
	const LshFormat *format;
	bool reading;
	const char *what;
	const char *field; /* the last name seen, which also stands for the unnamed items under it */
	Size available; /* reading: the rest of the input holds no more than this many bytes' worth */
};

/* Raise "invalid <what>" for the current field: "problem" is a predicate, such as "is missing". */
extern void lsh_codec_reject(const LshCodec *codec, const char *problem) __attribute__((noreturn));

#endif
