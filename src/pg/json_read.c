/*
 * Reading a stored value from JSON text.
 *
 * PostgreSQL checks the syntax, and the text is then read where it lies.  Going through jsonb would
 * be several times slower, and could not restore a dumped model of over 256 MB.
 */
#include "postgres.h"

#include <math.h>

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "nodes/pg_list.h"
#include "utils/fmgrprotos.h"
#include "utils/jsonb.h"
#include "utils/jsonfuncs.h"

#include "base/codec_format.h"
#include "pg/compat.h"
#include "pg/json.h"

#define SPACES " \t\r\n"

/* Whole numbers below this are exact in a double. */
#define EXACT_LIMIT 0x1p53

typedef struct Member
{
	char *key;
	const char *value;
} Member;

/* An array or object being read. */
typedef struct Level
{
	bool is_array;
	const char *next; /* an array's next item, or its closing bracket */
	List *members;	  /* an object's */
} Level;

typedef struct JsonReader
{
	LshCodec base;
	int depth;
	Level levels[LSH_JSON_MAX_DEPTH];
} JsonReader;

/* Past the closing quote of the string that starts here. */
static const char *
string_end(const char *at)
{
	for (at++; *at != '"'; at++)
		at += *at == '\\';
	return at + 1;
}

static const char *
value_end(const char *at)
{
	int depth = 0;

	if (*at != '"' && *at != '[' && *at != '{')
		return at + strcspn(at, ",]}" SPACES);
	for (;;)
	{
		CHECK_FOR_INTERRUPTS();
		depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
		at = *at == '"' ? string_end(at) : at + 1;
		if (depth == 0)
			return at;
		at += strcspn(at, "\"[]{}");
	}
}

/* The first thing inside a bracket, and the thing after a value or a key. */
static const char *
inside(const char *bracket)
{
	return bracket + 1 + strspn(bracket + 1, SPACES);
}

static const char *
after(const char *value)
{
	const char *end = value_end(value);

	return end + strspn(end, ",:" SPACES);
}

static char *
decode_string(const char *at)
{
	Size length = string_end(at) - at;
	JsonbValue decoded;

	if (memchr(at, '\\', length) == NULL)
		return pnstrdup(at + 1, length - 2);

	Jsonb *scalar =
		DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(pnstrdup(at, length))));

	JsonbExtractScalar(&scalar->root, &decoded);
	return pnstrdup(decoded.val.string.val, decoded.val.string.len);
}

/* The text is valid, so no token has another one of these as its start. */
static bool
is_token(const char *at, const char *token)
{
	return strncmp(at, token, strlen(token)) == 0;
}

static bool
is_number(const char *at)
{
	return *at == '-' || (*at >= '0' && *at <= '9');
}

/* The named field of the current object, or the next item of the current array. */
static const char *
next_value(LshCodec *codec, const char *name)
{
	JsonReader *reader = (JsonReader *) codec;
	Level *level = &reader->levels[reader->depth - 1];
	const char *value = level->next;

	if (level->is_array && *value != ']')
	{
		level->next = after(value);
		return value;
	}
	for (int i = list_length(level->members) - 1; i >= 0 && name != NULL; i--)
	{
		const Member *member = list_nth(level->members, i);

		if (strcmp(member->key, name) == 0)
			return member->value;
	}
	lsh_codec_reject(codec, "is missing");
}

static int64
to_integer(LshCodec *codec, const char *at, int64 limit)
{
	char *end;

	if (!is_number(at))
		lsh_codec_reject(codec, "must be a whole number");
	errno = 0;

	int64 result = strtoi64(at, &end, 10);
	bool fits = errno == 0;

	if (end != value_end(at))
	{
		double number = strtod(at, NULL);

		if (number != floor(number))
			lsh_codec_reject(codec, "must be a whole number");
		fits = fabs(number) < EXACT_LIMIT;
		result = fits ? (int64) number : 0;
	}
	if (!fits || result > limit || result < -limit - 1)
		lsh_codec_reject(codec, "is out of range");
	return result;
}

static uint64
to_uint64(LshCodec *codec, const char *at)
{
	if (at[0] == '"' && at[1] >= '0' && at[1] <= '9')
	{
		char *end;

		errno = 0;

		uint64 result = strtou64(at + 1, &end, 10);

		if (errno == 0 && *end == '"')
			return result;
	}
	lsh_codec_reject(codec, "must be a string of digits below 2^64");
}

static double
to_double(LshCodec *codec, const char *at)
{
	if (is_number(at))
		return strtod(at, NULL);
	if (is_token(at, "\"Infinity\""))
		return INFINITY;
	if (is_token(at, "\"-Infinity\""))
		return -INFINITY;
	lsh_codec_reject(codec, "must be a number");
}

static void
read_scalar(LshCodec *codec, const char *name, LshScalar type, void *result)
{
	const char *at = next_value(codec, name);

	switch (type)
	{
		case LSH_SCALAR_BOOL:
			if (!is_token(at, "true") && !is_token(at, "false"))
				lsh_codec_reject(codec, "must be true or false");
			*(uint8 *) result = is_token(at, "true");
			break;
		case LSH_SCALAR_INT32:
			*(int32 *) result = (int32) to_integer(codec, at, PG_INT32_MAX);
			break;
		case LSH_SCALAR_INT64:
			*(int64 *) result = to_integer(codec, at, PG_INT64_MAX);
			break;
		case LSH_SCALAR_UINT64:
			*(uint64 *) result = to_uint64(codec, at);
			break;
		case LSH_SCALAR_DOUBLE:
			*(double *) result = to_double(codec, at);
			break;
	}
}

static void
read_label(LshCodec *codec, const char *name, int *index, const char *const *labels)
{
	const char *at = next_value(codec, name);
	const char *text = *at == '"' ? decode_string(at) : "";

	*index = 0;
	while (labels[*index] != NULL && strcmp(text, labels[*index]) != 0)
		++*index;
}

static void
read_string(LshCodec *codec, const char *name, char **result)
{
	const char *at = next_value(codec, name);

	if (*at != '"' && !is_token(at, "null"))
		lsh_codec_reject(codec, "must be a string or null");
	*result = *at == '"' ? decode_string(at) : NULL;
}

/* Enter the array, or if "count" is NULL the object, that starts here. */
static void
enter(JsonReader *reader, const char *at, int *count)
{
	if (reader->depth == LSH_JSON_MAX_DEPTH)
		elog(ERROR, "a stored value is nested too deeply");
	if (*at != (count != NULL ? '[' : '{'))
		lsh_codec_reject(&reader->base, count != NULL ? "must be an array" : "must be an object");

	Level *level = &reader->levels[reader->depth++];

	*level = (Level){.is_array = count != NULL, .next = inside(at)};
	if (count != NULL)
		for (*count = 0, at = level->next; *at != ']'; at = after(at), ++*count)
			CHECK_FOR_INTERRUPTS();
	else
		for (at = level->next; *at != '}';)
		{
			Member *member = palloc(sizeof(Member));

			member->key = decode_string(at);
			member->value = after(at);
			level->members = lappend(level->members, member);
			at = after(member->value);
		}
}

static void
read_begin(LshCodec *codec, const char *name, int *count)
{
	enter((JsonReader *) codec, next_value(codec, name), count);
}

static void
read_end(LshCodec *codec)
{
	JsonReader *reader = (JsonReader *) codec;

	Assert(reader->depth > 0);
	list_free_deep(reader->levels[--reader->depth].members);
}

static void
read_array(LshCodec *codec, const char *name, LshScalar type, void *results, Size count)
{
	int length;

	read_begin(codec, name, &length);
	if ((Size) length != count)
		lsh_codec_reject(codec, psprintf("has length %d instead of %zu", length, count));
	for (Size i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		read_scalar(codec, NULL, type, (char *) results + i * lsh_scalar_size(type));
	}
	read_end(codec);
}

static const LshFormat json_reader = {.scalar = read_scalar,
									  .array = read_array,
									  .label = read_label,
									  .string = read_string,
									  .begin = read_begin,
									  .end = read_end,
									  .finish = read_end,
									  .sqlstate = ERRCODE_INVALID_TEXT_REPRESENTATION};

static LshJsonVerdict
before_element(void *state, bool is_null)
{
	CHECK_FOR_INTERRUPTS();
	LSH_JSON_GO_ON;
}

static LshJsonVerdict
before_field(void *state, char *name, bool is_null)
{
	CHECK_FOR_INTERRUPTS();
	LSH_JSON_GO_ON;
}

/* As json_in does, which cannot be cancelled and copies the text. */
static void
check_syntax(const char *text)
{
	JsonSemAction actions = {.array_element_start = before_element,
							 .object_field_start = before_field};

	pg_parse_json_or_ereport(makeJsonLexContextCstringLen(NULL, unconstify(char *, text),
														  (int) strlen(text), GetDatabaseEncoding(),
														  false),
							 &actions);
}

LshCodec *
lsh_codec_from_json(const char *text, const char *what)
{
	JsonReader *reader = palloc(sizeof(JsonReader));

	check_syntax(text);

	/* No field is denser than "0," for the eight bytes of a double. */
	*reader = (JsonReader){
		.base = {
			.format = &json_reader, .reading = true, .what = what, .available = 4 * strlen(text)}};
	enter(reader, text + strspn(text, SPACES), NULL);
	return &reader->base;
}
