/* Writing a stored value as JSON text. */
#include "postgres.h"

#include <math.h>

#include "common/shortest_dec.h"
#include "miscadmin.h"
#include "utils/json.h"

#include "base/codec_format.h"
#include "pg/json.h"

typedef struct JsonWriter
{
	LshCodec base;
	StringInfo out;
	bool first; /* nothing has been written inside the innermost bracket */
	int depth;
	char closers[LSH_JSON_MAX_DEPTH];
} JsonWriter;

/* Write all that comes before a value. */
static StringInfo
start_value(LshCodec *codec, const char *name)
{
	JsonWriter *writer = (JsonWriter *) codec;

	if (!writer->first)
		appendStringInfoString(writer->out, ", ");
	writer->first = false;
	if (writer->depth > 0 && writer->closers[writer->depth - 1] == '}')
	{
		if (name == NULL)
			elog(ERROR, "a field of a JSON object has no name");
		escape_json(writer->out, name);
		appendStringInfoString(writer->out, ": ");
	}
	return writer->out;
}

static void
open_bracket(LshCodec *codec, const char *name, bool list)
{
	JsonWriter *writer = (JsonWriter *) codec;

	if (writer->depth == LSH_JSON_MAX_DEPTH)
		elog(ERROR, "a stored value is nested too deeply");
	appendStringInfoChar(start_value(codec, name), list ? '[' : '{');
	writer->closers[writer->depth++] = list ? ']' : '}';
	writer->first = true;
}

static void
close_bracket(LshCodec *codec)
{
	JsonWriter *writer = (JsonWriter *) codec;

	Assert(writer->depth > 0);
	appendStringInfoChar(writer->out, writer->closers[--writer->depth]);
	writer->first = false;
}

static void
append_double(StringInfo out, double value)
{
	char digits[DOUBLE_SHORTEST_DECIMAL_LEN];

	double_to_shortest_decimal_buf(value + 0.0, digits); /* jsonb has no negative zero */
	if (isfinite(value))
		appendStringInfoString(out, digits);
	else
		escape_json(out, digits);
}

static void
write_scalar(LshCodec *codec, const char *name, LshScalar type, void *value)
{
	StringInfo out = start_value(codec, name);

	switch (type)
	{
		case LSH_SCALAR_BOOL:
			appendStringInfoString(out, *(uint8 *) value ? "true" : "false");
			break;
		case LSH_SCALAR_INT32:
			appendStringInfo(out, "%d", *(int32 *) value);
			break;
		case LSH_SCALAR_INT64:
			appendStringInfo(out, INT64_FORMAT, *(int64 *) value);
			break;
		case LSH_SCALAR_UINT64:
			appendStringInfo(out, "\"" UINT64_FORMAT "\"", *(uint64 *) value);
			break;
		case LSH_SCALAR_DOUBLE:
			append_double(out, *(double *) value);
			break;
	}
}

static void
write_array(LshCodec *codec, const char *name, LshScalar type, void *values, Size count)
{
	open_bracket(codec, name, true);
	for (Size i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		write_scalar(codec, NULL, type, (char *) values + i * lsh_scalar_size(type));
	}
	close_bracket(codec);
}

static void
write_label(LshCodec *codec, const char *name, int *index, const char *const *labels)
{
	escape_json(start_value(codec, name), labels[*index]);
}

static void
write_string(LshCodec *codec, const char *name, char **value)
{
	StringInfo out = start_value(codec, name);

	if (*value == NULL)
		appendStringInfoString(out, "null");
	else
		escape_json(out, *value);
}

static void
write_begin(LshCodec *codec, const char *name, int *count)
{
	open_bracket(codec, name, count != NULL);
}

static const LshFormat json_writer = {.scalar = write_scalar,
									  .array = write_array,
									  .label = write_label,
									  .string = write_string,
									  .begin = write_begin,
									  .end = close_bracket,
									  .finish = close_bracket};

LshCodec *
lsh_codec_to_json(StringInfo out)
{
	JsonWriter *writer = palloc(sizeof(JsonWriter));

	*writer = (JsonWriter){.base.format = &json_writer, .out = out, .first = true};
	open_bracket(&writer->base, NULL, false);
	return &writer->base;
}
