/* Decoding sparse values: sparsevec, jsonb objects and tsvector. */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "tsearch/ts_type.h"
#include "utils/jsonb.h"

#include "pg/compat.h"
#include "pg/sparse.h"

#define FIRST_CAPACITY 64

/* An error shows no more of a key than this. */
#define SHOWN_KEY_BYTES 60

LshTermList *
lsh_term_list_create(void)
{
	LshTermList *list = palloc0(sizeof(LshTermList));

	list->capacity = FIRST_CAPACITY;
	list->terms = palloc(sizeof(LshTerm) * list->capacity);
	return list;
}

static void
reserve(LshTermList *list, int count)
{
	if (count <= list->capacity)
		return;
	list->terms = repalloc_huge(list->terms, sizeof(LshTerm) * count);
	list->capacity = count;
}

static inline void
append(LshTermList *list, LshTerm term)
{
	CHECK_FOR_INTERRUPTS();
	list->terms[list->count] = term;
	list->count += term.value != 0;
}

static void
read_sparsevec(const struct varlena *stored, LshTermList *list)
{
	LshSparsevec vector = lsh_sparsevec(stored);

	reserve(list, vector.count);
	list->dims = vector.dims;
	for (int at = 0; at < vector.count; at++)
		append(list, (LshTerm){.code = -1.0 - lsh_sparsevec_index(&vector, at),
							   .value = lsh_sparsevec_value(&vector, at)});
}

static void
read_dense(const LshNumberType *type, Datum value, LshTermList *list)
{
	int dims = lsh_read_numbers(type, value, -1, NULL);
	double *numbers = palloc_extended(sizeof(double) * dims, MCXT_ALLOC_HUGE);

	lsh_read_numbers(type, value, dims, numbers);
	reserve(list, dims);
	list->dims = dims;
	for (int dim = 0; dim < dims; dim++)
		append(list, (LshTerm){.code = -1.0 - dim, .value = numbers[dim]});
	pfree(numbers);
}

/* A lexeme counts once for each position, or once if its positions were stripped. */
static void
read_tsvector(TSVector vector, LshTermList *list)
{
	reserve(list, vector->size);
	for (WordEntry *word = ARRPTR(vector); word < ARRPTR(vector) + vector->size; word++)
		append(list, lsh_term_of_text(STRPTR(vector) + word->pos, word->len,
									  Max(POSDATALEN(vector, word), 1)));
}

static void
report_jsonb(const char *detail)
{
	ereport(ERROR,
			(errcode(ERRCODE_DATA_EXCEPTION),
			 errmsg("a jsonb point must be an object whose values are numbers"),
			 errdetail_internal("%s", detail),
			 errhint("Build it with jsonb_object_agg(term, count), where count is a number.")));
}

/* An object holds all its keys and then all its values.  Its iterator would double the time. */
static void
read_jsonb(const Jsonb *jsonb, LshTermList *list)
{
	const JsonbContainer *object = &jsonb->root;
	int count = (int) JsonContainerSize(object);

	if (JsonContainerIsScalar(object) && JBE_ISNULL(object->children[0]))
	{
		append(list, (LshTerm){.code = -1, .value = NAN});
		return;
	}
	if (!JsonContainerIsObject(object))
		report_jsonb(JsonContainerIsScalar(object) ? "One is a scalar." : "One is an array.");

	const char *data = (const char *) (object->children + 2 * (Size) count);
	uint32 key_end = 0;
	uint32 value_start = getJsonbOffset(object, count);

	reserve(list, count);
	for (int at = 0; at < count; at++)
	{
		JEntry entry = object->children[count + at];
		const char *key = data + key_end;
		double value = NAN;

		JBE_ADVANCE_OFFSET(key_end, object->children[at]);

		int length = (int) (data + key_end - key);

		if (JBE_ISNUMERIC(entry))
			value = lsh_read_number(NUMERICOID, PointerGetDatum(data + INTALIGN(value_start)));
		else if (!JBE_ISNULL(entry))
			report_jsonb(psprintf("The value of \"%.*s\" is not a number.",
								  pg_mbcliplen(key, length, SHOWN_KEY_BYTES), key));
		JBE_ADVANCE_OFFSET(value_start, entry);
		append(list, lsh_term_of_text(key, length, value));
	}
}

void
lsh_read_terms(const LshNumberType *type, Datum value, LshTermList *list)
{
	struct varlena *plain = PG_DETOAST_DATUM(value);

	list->count = 0;
	list->dims = PG_INT32_MAX;
	list->plain = PointerGetDatum(plain) != value ? plain : NULL;
	if (type->container == LSH_SPARSEVEC)
		read_sparsevec(plain, list);
	else if (type->container == LSH_JSONB)
		read_jsonb((Jsonb *) plain, list);
	else if (type->container == LSH_TSVECTOR)
		read_tsvector((TSVector) plain, list);
	else
		read_dense(type, PointerGetDatum(plain), list);
}

void
lsh_release_terms(LshTermList *list)
{
	if (list->plain != NULL)
		pfree(list->plain);
	list->plain = NULL;
}
