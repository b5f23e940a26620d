/* Reading a stored value from jsonb. */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "utils/numeric.h"

#include "base/codec_format.h"
#include "pg/compat.h"
#include "pg/json.h"

/* An array or object being read. */
typedef struct Level
{
	JsonbContainer *container;
	uint32 next; /* of an array */
} Level;

typedef struct JsonReader
{
	LshCodec base;
	int depth;
	Level levels[LSH_JSON_MAX_DEPTH];
} JsonReader;

double
lsh_json_double(Numeric number)
{
	char *digits = numeric_normalize(number);
	double value = strtod(digits, NULL);

	pfree(digits);
	return value;
}

bool
lsh_json_int64(Numeric number, int64 *result)
{
	char *digits = numeric_normalize(number);
	char *end;
	bool whole;

	errno = 0;
	*result = strtoi64(digits, &end, 10);
	whole = errno == 0 && *end == '\0';
	pfree(digits);
	return whole;
}

bool
lsh_json_is(const JsonbValue *value, const char *text)
{
	return value->type == jbvString && (Size) value->val.string.len == strlen(text) &&
		   memcmp(value->val.string.val, text, value->val.string.len) == 0;
}

/* The named field of the current object, or the next item of the current array. */
static JsonbValue
next_value(LshCodec *codec, const char *name)
{
	JsonReader *reader = (JsonReader *) codec;
	Level *level = &reader->levels[reader->depth - 1];
	JsonbValue *found;
	JsonbValue value;

	if (JsonContainerIsArray(level->container))
		found = getIthJsonbValueFromContainer(level->container, level->next++);
	else if (name != NULL)
		found = getKeyJsonValueFromContainer(level->container, name, (int) strlen(name), NULL);
	else
		elog(ERROR, "a field of a JSON object has no name");
	if (found == NULL)
		lsh_codec_reject(codec, "is missing");
	value = *found;
	pfree(found);
	return value;
}

static int64
to_integer(LshCodec *codec, const JsonbValue *value, int64 limit)
{
	int64 result;

	if (value->type != jbvNumeric || !lsh_json_int64(value->val.numeric, &result))
		lsh_codec_reject(codec, "must be a whole number");
	if (result > limit || result < -limit - 1)
		lsh_codec_reject(codec, "is out of range");
	return result;
}

static uint64
to_uint64(LshCodec *codec, const JsonbValue *value)
{
	if (value->type == jbvString)
	{
		char *digits = pnstrdup(value->val.string.val, value->val.string.len);
		char *end;
		uint64 result;

		errno = 0;
		result = strtou64(digits, &end, 10);
		if (digits[0] >= '0' && digits[0] <= '9' && errno == 0 && *end == '\0')
		{
			pfree(digits);
			return result;
		}
	}
	lsh_codec_reject(codec, "must be a string of digits below 2^64");
}

static double
to_double(LshCodec *codec, const JsonbValue *value)
{
	if (value->type == jbvNumeric)
		return lsh_json_double(value->val.numeric);
	if (lsh_json_is(value, "Infinity"))
		return INFINITY;
	if (lsh_json_is(value, "-Infinity"))
		return -INFINITY;
	lsh_codec_reject(codec, "must be a number");
}

static void
convert(LshCodec *codec, const JsonbValue *value, LshScalar type, void *result)
{
	switch (type)
	{
		case LSH_SCALAR_BOOL:
			if (value->type != jbvBool)
				lsh_codec_reject(codec, "must be true or false");
			*(uint8 *) result = value->val.boolean;
			break;
		case LSH_SCALAR_INT32:
			*(int32 *) result = (int32) to_integer(codec, value, PG_INT32_MAX);
			break;
		case LSH_SCALAR_INT64:
			*(int64 *) result = to_integer(codec, value, PG_INT64_MAX);
			break;
		case LSH_SCALAR_UINT64:
			*(uint64 *) result = to_uint64(codec, value);
			break;
		case LSH_SCALAR_DOUBLE:
			*(double *) result = to_double(codec, value);
			break;
	}
}

static void
read_scalar(LshCodec *codec, const char *name, LshScalar type, void *result)
{
	JsonbValue value = next_value(codec, name);

	convert(codec, &value, type, result);
}

static JsonbContainer *
next_array(LshCodec *codec, const char *name)
{
	JsonbValue value = next_value(codec, name);

	if (!lsh_json_is_array(&value))
		lsh_codec_reject(codec, "must be an array");
	return value.val.binary.data;
}

static void
read_array(LshCodec *codec, const char *name, LshScalar type, void *results, Size count)
{
	JsonbContainer *array = next_array(codec, name);
	char *result = results;
	JsonbIterator *iterator;
	JsonbIteratorToken token;
	JsonbValue value;

	if (JsonContainerSize(array) != count)
		lsh_codec_reject(codec,
						 psprintf("has length %u instead of %zu", JsonContainerSize(array), count));
	iterator = JsonbIteratorInit(array);
	while ((token = JsonbIteratorNext(&iterator, &value, true)) != WJB_DONE)
	{
		CHECK_FOR_INTERRUPTS();
		if (token != WJB_ELEM)
			continue;
		convert(codec, &value, type, result);
		result += lsh_scalar_size(type);
	}
}

static void
read_label(LshCodec *codec, const char *name, int *index, const char *const *labels)
{
	JsonbValue value = next_value(codec, name);

	*index = 0;
	while (labels[*index] != NULL && !lsh_json_is(&value, labels[*index]))
		++*index;
}

static void
read_string(LshCodec *codec, const char *name, char **result)
{
	JsonbValue value = next_value(codec, name);

	if (value.type == jbvNull)
		*result = NULL;
	else if (value.type == jbvString)
		*result = pnstrdup(value.val.string.val, value.val.string.len);
	else
		lsh_codec_reject(codec, "must be a string or null");
}

static void
read_begin(LshCodec *codec, const char *name, int *count)
{
	JsonReader *reader = (JsonReader *) codec;
	JsonbContainer *container;

	if (reader->depth == LSH_JSON_MAX_DEPTH)
		elog(ERROR, "a stored value is nested too deeply");
	if (count != NULL)
	{
		container = next_array(codec, name);
		*count = JsonContainerSize(container);
	}
	else
	{
		JsonbValue value = next_value(codec, name);

		if (!lsh_json_is_object(&value))
			lsh_codec_reject(codec, "must be an object");
		container = value.val.binary.data;
	}
	reader->levels[reader->depth++] = (Level){.container = container};
}

static void
read_end(LshCodec *codec)
{
	JsonReader *reader = (JsonReader *) codec;

	Assert(reader->depth > 0);
	reader->depth--;
}

static const LshFormat json_reader = {.scalar = read_scalar,
									  .array = read_array,
									  .label = read_label,
									  .string = read_string,
									  .begin = read_begin,
									  .end = read_end,
									  .finish = read_end,
									  .sqlstate = ERRCODE_INVALID_TEXT_REPRESENTATION};

LshCodec *
lsh_codec_from_jsonb(Jsonb *document, const char *what)
{
	JsonReader *reader = palloc(sizeof(JsonReader));

	/* No field takes over twice as much room in the binary format as in jsonb. */
	*reader = (JsonReader){.base = {.format = &json_reader,
									.reading = true,
									.what = what,
									.available = (Size) 2 * VARSIZE(document)},
						   .depth = 1,
						   .levels[0].container = &document->root};
	if (!JB_ROOT_IS_OBJECT(document))
		lsh_codec_reject(&reader->base, "must be a JSON object");
	return &reader->base;
}
