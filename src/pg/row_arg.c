/* The fields of an argument of any type. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "pg/columns.h"
#include "pg/compat.h"
#include "pg/row_arg.h"

void
lsh_row_arg_init(LshRowArg *row, FunctionCallInfo fcinfo, int argno)
{
	*row = (LshRowArg){.declared = get_fn_expr_argtype(fcinfo->flinfo, argno)};
	if (!OidIsValid(row->declared))
		elog(ERROR, "could not determine the type of the point");
	row->is_row = type_is_rowtype(row->declared);
	row->shape_context =
		AllocSetContextCreate(CurrentMemoryContext, "lshsample point", ALLOCSET_SMALL_SIZES);
}

/* ROW(a, b) calls its fields f1, f2. */
static bool
has_names(TupleDesc descriptor)
{
	for (int i = 0; descriptor->tdtypeid == RECORDOID && i < descriptor->natts; i++)
		if (strcmp(NameStr(TupleDescAttr(descriptor, i)->attname), psprintf("f%d", i + 1)) != 0)
			return true;
	return descriptor->tdtypeid != RECORDOID;
}

static LshFixedField *
fixed_fields(TupleDesc descriptor)
{
	LshFixedField *fields = palloc(sizeof(LshFixedField) * descriptor->natts);
	uintptr_t offset = 0;

	for (int i = 0; i < descriptor->natts; i++)
	{
		Form_pg_attribute field = TupleDescAttr(descriptor, i);

		if (!field->attbyval)
			return NULL;
		offset = att_align_nominal(offset, field->attalign);
		fields[i] = (LshFixedField){(int) offset, field->attlen};
		offset += field->attlen;
	}
	return fields;
}

static pg_noinline void
set_shape(LshRowArg *row, Oid type, int32 typmod)
{
	MemoryContext caller = MemoryContextSwitchTo(row->shape_context);

	row->type = InvalidOid;
	MemoryContextReset(row->shape_context);
	if (row->is_row)
		row->descriptor = lookup_rowtype_tupdesc_copy(type, typmod);
	else
	{
		row->descriptor = CreateTemplateTupleDesc(1);
		TupleDescInitEntry(row->descriptor, 1, "f1", type, -1, 0);
	}
	row->row_type =
		row->is_row && type != RECORDOID ? lookup_type_cache(type, TYPECACHE_TUPDESC) : NULL;
	row->row_version = row->row_type ? row->row_type->tupDesc_identifier : 0;
	row->columns = lsh_columns_of(row->descriptor);
	row->named = has_names(row->descriptor);
	row->fixed = fixed_fields(row->descriptor);
	row->values = palloc(sizeof(Datum) * row->descriptor->natts);
	row->nulls = palloc0(sizeof(bool) * row->descriptor->natts);
	row->type = type;
	row->typmod = typmod;
	MemoryContextSwitchTo(caller);
}

/* Times are not parsed: their text depends on settings, and these functions are immutable. */
Datum
lsh_parse_number(const char *literal)
{
	char *end;

	(void) strtod(literal, &end);
	if (end == literal || end[strspn(end, " \t\r\n")] != '\0')
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
				 errmsg("\"%s\" is not a number", literal),
				 errhint("Write a point as '{1,2}' or ROW(1, 2), and give a time its type, as in "
						 "date '2020-01-31'.")));
	return DirectFunctionCall1(float8in, CStringGetDatum(literal));
}

/* An untyped literal is an array, a vector in pgvector's spelling, an object, a number or a
 * category. */
static Datum
parse_literal(const LshRowArg *row, const char *literal, Oid *type)
{
	char *copy = pstrdup(literal + strspn(literal, " \t\r\n"));
	char *last = strrchr(copy, ']');

	if (row->literal_is_text)
	{
		*type = TEXTOID;
		return CStringGetTextDatum(literal);
	}
	if (copy[0] == '{' && strchr(copy, ':') != NULL && strchr(copy, '"') != NULL)
	{
		*type = JSONBOID;
		return OidInputFunctionCall(F_JSONB_IN, copy, JSONBOID, -1);
	}
	if (copy[0] == '[' && last != NULL && strchr(copy, '{') == NULL)
	{
		copy[0] = '{';
		*last = '}';
	}
	if (copy[0] == '{' || copy[0] == '[')
	{
		*type = FLOAT8ARRAYOID;
		return OidInputFunctionCall(F_ARRAY_IN, copy, FLOAT8OID, -1);
	}
	*type = FLOAT8OID;
	return lsh_parse_number(copy);
}

static inline bool
follow_shape(LshRowArg *row, Oid type, int32 typmod)
{
	if (likely(type == row->type && typmod == row->typmod &&
			   (row->row_type == NULL || row->row_type->tupDesc_identifier == row->row_version)))
		return false;
	set_shape(row, type, typmod);
	return true;
}

/* Most rows are all numbers, which can be picked up in a quarter of heap_deform_tuple's time. */
static void
deform(const LshRowArg *row, HeapTupleHeader header)
{
	HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(header), .t_data = header};
	const char *data = (const char *) header + header->t_hoff;
	const LshFixedField *fixed = row->fixed;
	Datum *values = row->values;
	int count = row->descriptor->natts;

	if (fixed == NULL || HeapTupleHasNulls(&tuple) || (int) HeapTupleHeaderGetNatts(header) < count)
	{
		heap_deform_tuple(&tuple, row->descriptor, values, row->nulls);
		return;
	}
	for (int i = 0; i < count; i++)
		values[i] = likely(fixed[i].length == sizeof(Datum))
						? *(const Datum *) (data + fixed[i].offset)
						: fetch_att(data + fixed[i].offset, true, fixed[i].length);
	memset(row->nulls, 0, sizeof(bool) * count);
}

bool
lsh_row_arg_take(LshRowArg *row, Datum value)
{
	Oid type = row->declared;
	bool changed;

	if (row->is_row)
	{
		HeapTupleHeader header = DatumGetHeapTupleHeader(value);

		changed =
			follow_shape(row, HeapTupleHeaderGetTypeId(header), HeapTupleHeaderGetTypMod(header));
		deform(row, header);
		return changed;
	}
	if (type == UNKNOWNOID)
		value = parse_literal(row, DatumGetCString(value), &type);
	changed = follow_shape(row, type, -1);
	row->values[0] = value;
	return changed;
}
