/* The text and the code of a category. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "common/shortest_dec.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/formatting.h"
#include "utils/guc.h"
#include "utils/json.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/numeric.h"
#include "utils/syscache.h"

#include "base/random.h"
#include "pg/category.h"
#include "pg/compat.h"
#include "pg/number.h"
#include "pg/query.h"

/* Printing an enum or a number is slow, so the codes of this many are remembered. */
#define REMEMBERED 256

typedef struct Remembered
{
	Datum value;
	double code; /* LSH_NULL_CODE while unused */
} Remembered;

struct LshCategoryReader
{
	Oid type;
	bool caseless;
	LshNames *names;
	FmgrInfo output;
	bool ignores_settings; /* its output is the same in every session */
	MemoryContext scratch;
	Remembered *remembered; /* for types passed by value */
};

bool
lsh_is_category_type(Oid type)
{
	TYPCATEGORY category = TypeCategory(getBaseType(type));

	return category == TYPCATEGORY_STRING || category == TYPCATEGORY_ENUM ||
		   category == TYPCATEGORY_BOOLEAN || getBaseType(type) == CHAROID;
}

static bool
is_text(Oid type)
{
	return type == TEXTOID || type == VARCHAROID || type == BPCHAROID;
}

/* It has no fixed oid.  Only a superuser can make a base type. */
static bool
is_citext(Oid type)
{
	HeapTuple tuple = SearchSysCache1(TYPEOID, ObjectIdGetDatum(type));

	if (!HeapTupleIsValid(tuple))
		return false;

	Form_pg_type form = (Form_pg_type) GETSTRUCT(tuple);
	bool found = form->typtype == TYPTYPE_BASE && strcmp(NameStr(form->typname), "citext") == 0;

	ReleaseSysCache(tuple);
	return found;
}

bool
lsh_ignores_case(Oid type, Oid collation)
{
	type = getBaseType(type);
	if (!is_text(type))
		return is_citext(type);
	return OidIsValid(collation) &&
		   DatumGetBool(DirectFunctionCall2Coll(texteq, collation, CStringGetTextDatum("a"),
												CStringGetTextDatum("A")));
}

static bool
ignores_settings(Oid type)
{
	Oid element = get_element_type(type);

	if (OidIsValid(element))
		return ignores_settings(getBaseType(element));
	return lsh_is_category_type(type) || type == INT2OID || type == INT4OID || type == INT8OID ||
		   type == UUIDOID;
}

LshCategoryReader *
lsh_category_reader(Oid type, bool caseless, LshNames *names)
{
	LshCategoryReader *reader = palloc0(sizeof(LshCategoryReader));
	Oid output;
	bool is_varlena;

	reader->type = getBaseType(type);
	reader->caseless = caseless;
	reader->names = names;
	if (is_text(reader->type))
		return reader;
	getTypeOutputInfo(reader->type, &output, &is_varlena);
	fmgr_info(output, &reader->output);
	reader->ignores_settings = ignores_settings(reader->type);
	reader->scratch =
		AllocSetContextCreate(CurrentMemoryContext, "lshsample category", ALLOCSET_SMALL_SIZES);
	if (get_typbyval(reader->type))
		reader->remembered = palloc0(sizeof(Remembered) * REMEMBERED);
	return reader;
}

static double
exact_code(LshNames *names, const char *text, int length)
{
	return names != NULL ? lsh_names_add(names, text, length) : lsh_category_code(text, length);
}

/* Lower case is that of the database, which is how citext compares. */
double
lsh_caseless_code(LshNames *names, const char *text, int length)
{
	char *lowered = str_tolower(text, length, DEFAULT_COLLATION_OID);
	double code = exact_code(names, lowered, (int) strlen(lowered));

	pfree(lowered);
	return code;
}

static double
code_of(const LshCategoryReader *reader, const char *text, int length)
{
	return reader->caseless ? lsh_caseless_code(reader->names, text, length)
							: exact_code(reader->names, text, length);
}

/* Arrays, ranges, rows and the like print their parts as the session's settings say. */
static char *
print_with_fixed_settings(FmgrInfo *output, Datum value)
{
	int level = NewGUCNestLevel();
	char *text;

	lsh_print_exactly();
	lsh_set_for_now("lc_monetary", "C");
	lsh_set_for_now("quote_all_identifiers", "off");
	lsh_set_for_now("search_path", "pg_catalog");
	text = OutputFunctionCall(output, value);
	AtEOXact_GUC(true, level);
	return text;
}

/* Like the type's output, except where that depends on a setting or differs for equal values. */
static const char *
text_of(LshCategoryReader *reader, Datum value)
{
	static const int utc = 0;

	switch (reader->type)
	{
		case BOOLOID:
			return DatumGetBool(value) ? "true" : "false";
		case FLOAT4OID:
			return float_to_shortest_decimal(DatumGetFloat4(value) + 0.0F);
		case FLOAT8OID:
		case MONEYOID:
		case INTERVALOID:
			return double_to_shortest_decimal(lsh_read_number(reader->type, value) + 0.0);
		case NUMERICOID:
			return numeric_normalize(DatumGetNumeric(value));
		case DATEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return JsonEncodeDateTime(NULL, value, reader->type, &utc);
		default:
			return reader->ignores_settings ? OutputFunctionCall(&reader->output, value)
											: print_with_fixed_settings(&reader->output, value);
	}
}

static double
read_text(const LshCategoryReader *reader, Datum value)
{
	text *plain = DatumGetTextPP(value);
	int length = (int) VARSIZE_ANY_EXHDR(plain);
	double code;

	if (reader->type == BPCHAROID)
		length = bpchartruelen(VARDATA_ANY(plain), length);
	code = code_of(reader, VARDATA_ANY(plain), length);
	if (PointerGetDatum(plain) != value)
		pfree(plain);
	return code;
}

double
lsh_read_category(LshCategoryReader *reader, Datum value)
{
	Remembered *slot = NULL;
	MemoryContext caller;
	const char *text;
	double code;

	if (is_text(reader->type))
		return read_text(reader, value);
	if (reader->remembered != NULL)
	{
		slot = &reader->remembered[lsh_mix(value) % REMEMBERED];
		if (slot->value == value && slot->code != LSH_NULL_CODE &&
			(reader->names == NULL || lsh_names_text(reader->names, slot->code) != NULL))
			return slot->code;
	}
	caller = MemoryContextSwitchTo(reader->scratch);
	text = text_of(reader, value);
	code = code_of(reader, text, (int) strlen(text));
	MemoryContextSwitchTo(caller);
	MemoryContextReset(reader->scratch);
	if (slot != NULL)
		*slot = (Remembered){value, code};
	return code;
}
