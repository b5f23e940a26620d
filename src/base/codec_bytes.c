/* The binary format of stored values, in memory or in a temporary file.  See docs/formats.md. */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "base/codec_format.h"

/* Bytes copied between checks for interrupts.  A multiple of every word size. */
#define CHUNK_BYTES ((Size) 1 << 20)

/* Stands in for the length of a NULL string. */
#define NULL_LENGTH (-1)

/* One of "out", "next" and "file" is set. */
typedef struct ByteCodec
{
	LshCodec base;
	StringInfo out;
	const char *next;
	BufFile *file;

	Size in_piece; /* bytes at "next" */
	LshPieces *pieces;
} ByteCodec;

static void
read_across_pieces(ByteCodec *codec, char *bytes, Size length)
{
	lsh_codec_require(&codec->base, length <= codec->base.available, "The value ends too soon.");
	while (length > 0)
	{
		Size taken;

		if (codec->in_piece == 0)
			codec->next = codec->pieces->next(codec->pieces, &codec->in_piece);
		taken = Min(length, codec->in_piece);
		memcpy(bytes, codec->next, taken);
		bytes += taken;
		length -= taken;
		codec->next += taken;
		codec->in_piece -= taken;
		codec->base.available -= taken;
	}
}

static inline void
move_bytes(ByteCodec *codec, char *bytes, Size length)
{
	if (codec->out != NULL)
		appendBinaryStringInfo(codec->out, bytes, (int) length);
	else if (!codec->base.reading)
		BufFileWrite(codec->file, bytes, length);
	else if (codec->file != NULL)
		lsh_codec_require(&codec->base, BufFileRead(codec->file, bytes, length) == length,
						  "The file ends too soon.");
	else if (unlikely(length > codec->in_piece))
		read_across_pieces(codec, bytes, length);
	else
	{
		memcpy(bytes, codec->next, length);
		codec->in_piece -= length;
		codec->next += length;
		codec->base.available -= length;
	}
}

static inline void
move_words(ByteCodec *codec, char *words, Size count, int word_size)
{
#ifdef WORDS_BIGENDIAN
	for (Size i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		for (int byte = word_size - 1; byte >= 0; byte--)
			move_bytes(codec, words + i * word_size + byte, 1);
	}
#else
	Size length = count * word_size;

	for (Size done = 0; done < length; done += CHUNK_BYTES)
	{
		CHECK_FOR_INTERRUPTS();
		move_bytes(codec, words + done, Min(length - done, CHUNK_BYTES));
	}
#endif
}

/* jsonb has no negative zero.  Storing none keeps the bytes the same after a trip through it. */
static void
write_doubles(ByteCodec *codec, const double *values, Size count)
{
	double chunk[256];

	for (Size done = 0; done < count; done += lengthof(chunk))
	{
		Size length = Min(count - done, lengthof(chunk));

		for (Size i = 0; i < length; i++)
			chunk[i] = values[done + i] + 0.0;
		move_words(codec, (char *) chunk, length, sizeof(double));
	}
}

static void
walk_array(LshCodec *codec, const char *name, LshScalar type, void *values, Size count)
{
	if (type == LSH_SCALAR_DOUBLE && !codec->reading)
		write_doubles((ByteCodec *) codec, values, count);
	else
		move_words((ByteCodec *) codec, values, count, lsh_scalar_size(type));
}

static void
walk_scalar(LshCodec *codec, const char *name, LshScalar type, void *value)
{
	walk_array(codec, name, type, value, 1);
}

static void
walk_label(LshCodec *codec, const char *name, int *index, const char *const *labels)
{
	uint8 byte = codec->reading ? 0 : (uint8) *index;

	move_bytes((ByteCodec *) codec, (char *) &byte, 1);
	*index = byte;
}

/* A SQL_ASCII database does not know what its bytes mean, so they are stored as they are. */
static bool
text_has_encoding(void)
{
	return GetDatabaseEncoding() != PG_SQL_ASCII;
}

static void
write_string(ByteCodec *codec, char *value)
{
	char *stored = value;
	int32 length = NULL_LENGTH;

	if (value != NULL)
	{
		if (text_has_encoding())
			stored = pg_server_to_any(value, (int) strlen(value), PG_UTF8);
		length = (int32) strlen(stored);
	}
	move_words(codec, (char *) &length, 1, sizeof(length));
	if (stored != NULL)
		move_words(codec, stored, length, 1);
	if (stored != value)
		pfree(stored);
}

static char *
read_string(ByteCodec *codec)
{
	int32 length = 0;
	char *stored;
	char *value;

	move_words(codec, (char *) &length, 1, sizeof(length));
	if (length == NULL_LENGTH)
		return NULL;
	lsh_codec_expect(&codec->base, length);
	stored = palloc((Size) length + 1);
	move_words(codec, stored, length, 1);
	stored[length] = '\0';
	if (!pg_verify_mbstr(text_has_encoding() ? PG_UTF8 : PG_SQL_ASCII, stored, length, true))
		lsh_codec_reject(&codec->base, "is not valid UTF-8 text");
	value = text_has_encoding() ? pg_any_to_server(stored, length, PG_UTF8) : stored;
	if (value != stored)
		pfree(stored);
	return value;
}

static void
walk_string(LshCodec *codec, const char *name, char **value)
{
	if (codec->reading)
		*value = read_string((ByteCodec *) codec);
	else
		write_string((ByteCodec *) codec, *value);
}

static void
walk_begin(LshCodec *codec, const char *name, int *count)
{
	if (count != NULL)
		walk_scalar(codec, name, LSH_SCALAR_INT32, count);
}

static void
walk_end(LshCodec *codec)
{
}

static void
finish(LshCodec *codec)
{
	if (((ByteCodec *) codec)->file == NULL)
		lsh_codec_require(codec, codec->available == 0, "Bytes are left over after the value.");
}

static const LshFormat byte_format = {.scalar = walk_scalar,
									  .array = walk_array,
									  .label = walk_label,
									  .string = walk_string,
									  .begin = walk_begin,
									  .end = walk_end,
									  .finish = finish,
									  .sqlstate = ERRCODE_INVALID_BINARY_REPRESENTATION};

static LshCodec *
create(ByteCodec fields)
{
	ByteCodec *codec = palloc(sizeof(ByteCodec));

	*codec = fields;
	codec->base.format = &byte_format;
	return &codec->base;
}

LshCodec *
lsh_codec_to_bytes(StringInfo out)
{
	return create((ByteCodec){.out = out});
}

LshCodec *
lsh_codec_from_bytes(const char *bytes, Size length, const char *what)
{
	return create((ByteCodec){.base = {.reading = true, .what = what, .available = length},
							  .next = bytes,
							  .in_piece = length});
}

LshCodec *
lsh_codec_from_pieces(LshPieces *pieces, Size length, const char *what)
{
	return create((ByteCodec){.base = {.reading = true, .what = what, .available = length},
							  .pieces = pieces});
}

bool
lsh_codec_skip_rest(LshCodec *codec)
{
	if (codec->format != &byte_format || ((ByteCodec *) codec)->pieces == NULL)
		return false;
	codec->available = ((ByteCodec *) codec)->in_piece = 0;
	return true;
}

LshCodec *
lsh_codec_to_file(BufFile *file)
{
	return create((ByteCodec){.file = file});
}

/* We wrote the file ourselves, so its counts are taken on trust. */
LshCodec *
lsh_codec_from_file(BufFile *file, const char *what)
{
	return create(
		(ByteCodec){.base = {.reading = true, .what = what, .available = SIZE_MAX}, .file = file});
}

void
lsh_codec_words(LshCodec *codec, void *words, Size count, int word_size)
{
	if (codec->format != &byte_format)
		elog(ERROR, "raw words have no JSON form");
	move_words((ByteCodec *) codec, words, count, word_size);
}
