/* The checks that every stored field gets, whatever its format. */
#include "postgres.h"

#include "miscadmin.h"

#include "base/codec_format.h"

/* Leaves room to add up several counts without overflow. */
#define MAX_COUNT (INT64CONST(1) << 60)

/* Numbers between checks for interrupts. */
#define NUMBERS_PER_CHECK 65536

static void fail(const LshCodec *codec, const char *detail) __attribute__((noreturn));

static void
fail(const LshCodec *codec, const char *detail)
{
	/* Better to fail now than to store a value that can never be read. */
	if (!codec->reading)
		elog(ERROR, "lshsample cannot store an invalid value: %s", detail);
	ereport(ERROR, (errcode(codec->format->sqlstate), errmsg("invalid %s", codec->what),
					errdetail_internal("%s", detail),
					errhint("Use the value exactly as lshsample produced it.")));
}

void
lsh_codec_reject(const LshCodec *codec, const char *problem)
{
	if (codec->field == NULL)
		fail(codec, psprintf("The value %s.", problem));
	fail(codec, psprintf("Field \"%s\" %s.", codec->field, problem));
}

static inline void
enter(LshCodec *codec, const char *name)
{
	CHECK_FOR_INTERRUPTS();
	if (name != NULL)
		codec->field = name;
}

static inline void
check_range(const LshCodec *codec, double value, double min, double max)
{
	if (unlikely(!(value >= min && value <= max)))
		lsh_codec_reject(codec, "is out of range");
}

void
lsh_codec_finish(LshCodec *codec)
{
	codec->format->finish(codec);
	pfree(codec);
}

bool
lsh_codec_reading(const LshCodec *codec)
{
	return codec->reading;
}

void
lsh_codec_require(LshCodec *codec, bool holds, const char *detail)
{
	if (codec->reading && !holds)
		fail(codec, detail);
}

void
lsh_codec_expect(LshCodec *codec, double bytes)
{
	lsh_codec_require(codec, bytes >= 0 && bytes <= (double) codec->available,
					  "The value is shorter than its counts say.");
}

static inline void
walk_scalar(LshCodec *codec, const char *name, LshScalar type, void *value)
{
	enter(codec, name);
	codec->format->scalar(codec, name, type, value);
}

void
lsh_codec_bool(LshCodec *codec, const char *name, bool *value)
{
	uint8 byte = !codec->reading && *value;

	walk_scalar(codec, name, LSH_SCALAR_BOOL, &byte);
	check_range(codec, byte, 0, 1);
	if (codec->reading)
		*value = byte;
}

void
lsh_codec_int(LshCodec *codec, const char *name, int *value, int min, int max)
{
	walk_scalar(codec, name, LSH_SCALAR_INT32, value);
	check_range(codec, *value, min, max);
}

void
lsh_codec_count(LshCodec *codec, const char *name, int64 *value)
{
	walk_scalar(codec, name, LSH_SCALAR_INT64, value);
	if (*value < 0 || *value > MAX_COUNT)
		lsh_codec_reject(codec, "is out of range");
}

void
lsh_codec_uint64(LshCodec *codec, const char *name, uint64 *value)
{
	walk_scalar(codec, name, LSH_SCALAR_UINT64, value);
}

void
lsh_codec_double(LshCodec *codec, const char *name, double *value, double min, double max)
{
	walk_scalar(codec, name, LSH_SCALAR_DOUBLE, value);
	check_range(codec, *value, min, max);
}

int
lsh_codec_enum(LshCodec *codec, const char *name, int value, const char *const *labels)
{
	enter(codec, name);
	codec->format->label(codec, name, &value, labels);
	for (int i = 0; labels[i] != NULL; i++)
		if (i == value)
			return value;
	lsh_codec_reject(codec, "has an unknown value");
}

void
lsh_codec_string(LshCodec *codec, const char *name, char **value)
{
	enter(codec, name);
	codec->format->string(codec, name, value);
}

/* Returns "values" when writing, and a new array when reading. */
static void *
walk_array(LshCodec *codec, const char *name, LshScalar type, void *values, Size count)
{
	enter(codec, name);
	if (codec->reading)
	{
		lsh_codec_expect(codec, (double) count * lsh_scalar_size(type));
		values = palloc_extended(count * lsh_scalar_size(type), MCXT_ALLOC_HUGE);
	}
	codec->format->array(codec, name, type, values, count);
	return values;
}

void
lsh_codec_doubles(LshCodec *codec, const char *name, double **values, Size count, double min,
				  double max)
{
	*values = walk_array(codec, name, LSH_SCALAR_DOUBLE, codec->reading ? NULL : *values, count);
	for (Size i = 0; i < count; i++)
	{
		if (i % NUMBERS_PER_CHECK == 0)
			CHECK_FOR_INTERRUPTS();
		check_range(codec, (*values)[i], min, max);
	}
}

void
lsh_codec_ints(LshCodec *codec, const char *name, int **values, Size count, int min, int max)
{
	*values = walk_array(codec, name, LSH_SCALAR_INT32, codec->reading ? NULL : *values, count);
	for (Size i = 0; i < count; i++)
	{
		if (i % NUMBERS_PER_CHECK == 0)
			CHECK_FOR_INTERRUPTS();
		check_range(codec, (*values)[i], min, max);
	}
}

void
lsh_codec_begin_object(LshCodec *codec, const char *name)
{
	enter(codec, name);
	codec->format->begin(codec, name, NULL);
}

void
lsh_codec_begin_list(LshCodec *codec, const char *name, int *count, int max)
{
	enter(codec, name);
	codec->format->begin(codec, name, count);
	check_range(codec, *count, 0, max);
	lsh_codec_expect(codec, *count); /* an item takes at least a byte */
}

void
lsh_codec_end(LshCodec *codec)
{
	codec->format->end(codec);
}
