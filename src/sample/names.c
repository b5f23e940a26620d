/* The dictionary from category codes to text. */
#include "postgres.h"

#include <limits.h>

#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "base/random.h"
#include "sample/names.h"

typedef struct NameEntry
{
	uint64 code;
	char *text;
	char status;
} NameEntry;

#define SH_PREFIX name_table
#define SH_ELEMENT_TYPE NameEntry
#define SH_KEY_TYPE uint64
#define SH_KEY code
#define SH_HASH_KEY(table, key) ((uint32) (key))
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline pg_attribute_unused()
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

struct LshNames
{
	MemoryContext context;
	name_table_hash *table; /* NULL while empty, since most points have no categories */
};

double
lsh_category_code(const char *text, int length)
{
	int encoding = GetDatabaseEncoding();
	char *converted = NULL;
	uint64 hash;

	if (encoding != PG_UTF8 && encoding != PG_SQL_ASCII)
		converted = pg_server_to_any(text, length, PG_UTF8);
	if (converted != NULL && converted != text)
	{
		hash = lsh_hash_bytes(0, converted, strlen(converted));
		pfree(converted);
	}
	else
		hash = lsh_hash_bytes(0, text, length);
	return (double) (int64) ((hash >> 12) + 1);
}

LshNames *
lsh_names_create(void)
{
	LshNames *names = palloc0(sizeof(LshNames));

	names->context = CurrentMemoryContext;
	return names;
}

void
lsh_names_clear(LshNames *names)
{
	name_table_iterator iterator;
	NameEntry *name;

	if (names->table == NULL)
		return;
	name_table_start_iterate(names->table, &iterator);
	while ((name = name_table_iterate(names->table, &iterator)) != NULL)
		pfree(name->text);
	name_table_destroy(names->table);
	names->table = NULL;
}

void
lsh_names_free(LshNames *names)
{
	lsh_names_clear(names);
	pfree(names);
}

int
lsh_names_count(const LshNames *names)
{
	return names->table == NULL ? 0 : (int) names->table->members;
}

const char *
lsh_names_text(const LshNames *names, double code)
{
	const NameEntry *name;

	if (names->table == NULL || !lsh_is_code(code))
		return NULL;
	name = name_table_lookup(names->table, (uint64) (int64) code);
	return name == NULL ? NULL : name->text;
}

static void
remember(LshNames *names, double code, const char *text, Size length)
{
	char *copy;
	bool found;

	if (lsh_names_text(names, code) != NULL)
		return;
	if (names->table == NULL)
		names->table = name_table_create(names->context, 16, NULL);
	copy = MemoryContextAllocZero(names->context, length + 1);
	memcpy(copy, text, length);
	name_table_insert(names->table, (uint64) (int64) code, &found)->text = copy;
}

double
lsh_names_add(LshNames *names, const char *text, int length)
{
	double code = lsh_category_code(text, length);

	remember(names, code, text, length);
	return code;
}

void
lsh_names_copy(LshNames *names, const LshNames *from, double code)
{
	const char *text = lsh_names_text(from, code);

	if (text != NULL)
		remember(names, code, text, strlen(text));
}

void
lsh_names_walk_code(LshCodec *codec, const char *field, LshNames *names, double *code)
{
	bool reading = lsh_codec_reading(codec);
	char *text = reading ? NULL : unconstify(char *, lsh_names_text(names, *code));

	lsh_codec_string(codec, field, &text);
	if (!reading)
		return;
	*code = LSH_NULL_CODE;
	if (text != NULL)
	{
		*code = lsh_names_add(names, text, (int) strlen(text));
		pfree(text);
	}
}

#define ST_SORT sort_codes
#define ST_ELEMENT_TYPE double
#define ST_COMPARE(a, b) ((*(a) > *(b)) - (*(a) < *(b)))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

int
lsh_codes_distinct(double *codes, int count)
{
	int distinct = 0;

	sort_codes(codes, count);
	for (int i = 0; i < count; i++)
		if (distinct == 0 || codes[i] != codes[distinct - 1])
			codes[distinct++] = codes[i];
	return distinct;
}

int
lsh_codes_find(const double *codes, int count, double code)
{
	int low = 0;

	for (int span = count; span > 1; span -= span / 2)
		low += codes[low + span / 2] <= code ? span / 2 : 0;
	return count > 0 && codes[low] == code ? low : -1;
}

void
lsh_names_walk(LshCodec *codec, LshNames *names)
{
	int count = lsh_names_count(names);
	double *codes = NULL;
	double code = LSH_NULL_CODE;

	if (!lsh_codec_reading(codec) && count > 0)
	{
		name_table_iterator iterator;

		/* In the order of their codes, so that equal dictionaries are stored alike. */
		codes = palloc(sizeof(double) * count);
		name_table_start_iterate(names->table, &iterator);
		for (int i = 0; i < count; i++)
			codes[i] = (double) name_table_iterate(names->table, &iterator)->code;
		sort_codes(codes, count);
	}
	lsh_codec_int(codec, "categories", &count, 0, INT_MAX);
	for (int i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		lsh_names_walk_code(codec, "category", names, codes != NULL ? &codes[i] : &code);
	}
	if (codes != NULL)
		pfree(codes);
}
