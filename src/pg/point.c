/* Matching an argument of any type to the features of a space. */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/typcache.h"

#include "base/bounds.h"
#include "pg/columns.h"
#include "pg/compat.h"
#include "pg/point.h"
#include "pg/sparse.h"

#define ROW_OWNER "the row"

/* A field as lsh_point_numbers reads it. */
typedef struct NumberField
{
	int index;
	LshNumberType type;
	int length; /* of its last value, and so most likely of the next */
} NumberField;

/* Whatever the argument is, it is treated as a row: anything else is a row of one field. */
struct LshPointArg
{
	MemoryContext context;
	Oid declared;
	bool is_row;

	/* The shape of the values seen last.  Records can change it from call to call. */
	MemoryContext shape_context;
	Oid type;
	int32 typmod;
	TypeCacheEntry *row_type; /* if it is a named one, which ALTER TABLE may change under us */
	uint64 row_version;
	TupleDesc descriptor;
	List *columns;
	bool named;
	Datum *values;
	bool *nulls;
	bool *unlisted_text;
	NumberField *fields; /* NULL until lsh_point_numbers needs them */
	double *numbers;
	int capacity;
	LshTermList *terms; /* only if a field is sparse, as are the positions */
	uint64 *positions;

	MemoryContext reader_context;
	const LshSpace *space;
	LshNames *names;
	const char *weight_name;
	List *field_names;
	LshReader *reader; /* made when the first value is read */
	List *literals;	   /* the row's untyped fields that the reader takes as numbers */
	int weight_field;
	Oid weight_type;
};

LshPointArg *
lsh_point_arg(FunctionCallInfo fcinfo, int argno)
{
	LshPointArg *arg = palloc0(sizeof(LshPointArg));

	arg->context = CurrentMemoryContext;
	arg->declared = get_fn_expr_argtype(fcinfo->flinfo, argno);
	if (!OidIsValid(arg->declared))
		elog(ERROR, "could not determine the type of the point");
	arg->is_row = type_is_rowtype(arg->declared);
	arg->shape_context =
		AllocSetContextCreate(arg->context, "lshsample point", ALLOCSET_SMALL_SIZES);
	arg->reader_context =
		AllocSetContextCreate(arg->context, "lshsample reader", ALLOCSET_SMALL_SIZES);
	return arg;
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

static void
set_shape(LshPointArg *arg, Oid type, int32 typmod)
{
	MemoryContext caller = MemoryContextSwitchTo(arg->shape_context);

	arg->type = InvalidOid;
	arg->reader = NULL;
	arg->fields = NULL;
	MemoryContextReset(arg->shape_context);
	if (arg->is_row)
		arg->descriptor = lookup_rowtype_tupdesc_copy(type, typmod);
	else
	{
		arg->descriptor = CreateTemplateTupleDesc(1);
		TupleDescInitEntry(arg->descriptor, 1, "f1", type, -1, 0);
	}
	arg->row_type =
		arg->is_row && type != RECORDOID ? lookup_type_cache(type, TYPECACHE_TUPDESC) : NULL;
	arg->row_version = arg->row_type ? arg->row_type->tupDesc_identifier : 0;
	arg->columns = lsh_columns_of(arg->descriptor);
	arg->named = has_names(arg->descriptor);
	arg->values = palloc(sizeof(Datum) * arg->descriptor->natts);
	arg->nulls = palloc0(sizeof(bool) * arg->descriptor->natts);
	arg->type = type;
	arg->typmod = typmod;
	MemoryContextSwitchTo(caller);
}

/* Times are not parsed: their text depends on settings, and these functions are immutable. */
static Datum
parse_number(const char *literal)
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
parse_literal(const LshPointArg *arg, const char *literal, Oid *type)
{
	char *copy = pstrdup(literal + strspn(literal, " \t\r\n"));
	char *last = strrchr(copy, ']');

	if (arg->space != NULL && arg->space->dims == 0)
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
	return parse_number(copy);
}

/* Set arg->values and arg->nulls. */
static inline void
take_apart(LshPointArg *arg, Datum value)
{
	HeapTupleData tuple = {0};
	Oid type = arg->declared;
	int32 typmod = -1;

	if (arg->is_row)
	{
		tuple.t_data = DatumGetHeapTupleHeader(value);
		tuple.t_len = HeapTupleHeaderGetDatumLength(tuple.t_data);
		type = HeapTupleHeaderGetTypeId(tuple.t_data);
		typmod = HeapTupleHeaderGetTypMod(tuple.t_data);
	}
	else if (type == UNKNOWNOID)
		value = parse_literal(arg, DatumGetCString(value), &type);

	if (type != arg->type || typmod != arg->typmod ||
		(arg->row_type && arg->row_type->tupDesc_identifier != arg->row_version))
		set_shape(arg, type, typmod);
	if (arg->is_row)
		heap_deform_tuple(&tuple, arg->descriptor, arg->values, arg->nulls);
	else
		arg->values[0] = value;
}

static void
report_count(const char *what, int given, int wanted)
{
	ereport(
		ERROR,
		(errcode(ERRCODE_DATA_EXCEPTION),
		 errmsg("the point has %d values where %d %s are expected", given, wanted, what),
		 errhint("Give one value for each feature, in order, or a row with the features' names.")));
}

/* The row's fields.  Those of an anonymous row take "names", unless that is NIL. */
static List *
name_fields(const LshPointArg *arg, List *names)
{
	List *columns = lsh_columns_of(arg->descriptor);
	ListCell *cell;

	if (arg->named || names == NIL)
		return columns;
	if (list_length(names) != list_length(columns))
		report_count("features", list_length(columns), list_length(names));
	foreach (cell, columns)
		((LshColumn *) lfirst(cell))->name = list_nth(names, foreach_current_index(cell));
	return columns;
}

LshSpace *
lsh_point_describe(LshPointArg *arg, Datum value, const LshOptions *options)
{
	List *columns;
	List *chosen;
	List *categorical;
	LshFeature *features;
	ListCell *cell;

	take_apart(arg, value);
	columns = name_fields(arg, options->features);
	categorical = lsh_find_columns(columns, options->categorical, ROW_OWNER);
	chosen = options->features != NIL ? lsh_find_columns(columns, options->features, ROW_OWNER)
									  : list_copy(columns);
	if (options->weight_column != NULL && (options->features == NIL || !arg->named))
		chosen =
			list_delete_ptr(chosen, lsh_find_column(columns, options->weight_column, ROW_OWNER));
	if (chosen == NIL)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("the point has no features"),
				 errhint("Pass an array, or a row such as ROW(a, b).")));

	features = lsh_features_of(chosen, categorical);
	arg->unlisted_text = palloc(sizeof(bool) * list_length(chosen));
	foreach (cell, chosen)
	{
		const LshColumn *column = lfirst(cell);
		int f = foreach_current_index(cell);

		arg->unlisted_text[f] = lsh_is_unlisted_text(column, categorical);
		if (!arg->named && options->features == NIL)
			features[f].name = NULL;
		if (features[f].kind == LSH_ARRAY && arg->nulls[column->number - 1])
			return NULL;
		if (lsh_is_vector_kind(features[f].kind))
			lsh_feature_measure(&features[f], column->type, arg->values[column->number - 1],
								options->reduced_dims);
	}
	return lsh_space_create(features, list_length(chosen), options->metric, options->missing);
}

const bool *
lsh_point_unlisted_text(const LshPointArg *arg)
{
	return arg->unlisted_text;
}

void
lsh_point_bind(LshPointArg *arg, const LshSpace *space, LshNames *names)
{
	arg->space = space;
	arg->names = names;
	arg->weight_name = NULL;
	arg->field_names = NIL;
	arg->reader = NULL;
}

void
lsh_point_bind_weight(LshPointArg *arg, const LshOptions *options)
{
	ListCell *cell;

	if (options->weight_column == NULL)
		return;
	arg->weight_name = pstrdup(options->weight_column);
	foreach (cell, options->features)
		arg->field_names = lappend(arg->field_names, pstrdup(lfirst(cell)));
}

bool
lsh_point_weighs_as(const LshPointArg *arg, const LshOptions *options)
{
	ListCell *bound;
	ListCell *given;

	if (arg->weight_name == NULL || options->weight_column == NULL)
		return arg->weight_name == options->weight_column;
	if (list_length(arg->field_names) != list_length(options->features))
		return false;
	forboth (bound, arg->field_names, given, options->features)
	{
		if (strcmp(lfirst(bound), lfirst(given)) != 0)
			return false;
	}
	return strcmp(arg->weight_name, options->weight_column) == 0;
}

static List *
match_by_name(const LshPointArg *arg)
{
	List *matched = NIL;

	for (int f = 0; f < arg->space->nfeatures; f++)
	{
		const char *name = lsh_space_feature_name(arg->space, f);
		LshColumn *column = lsh_column_named(arg->columns, name);

		if (column == NULL)
			ereport(
				ERROR,
				(errcode(ERRCODE_UNDEFINED_COLUMN), errmsg("the row has no column \"%s\"", name),
				 errdetail("Its columns are %s.", lsh_column_list(arg->columns, "")),
				 errhint(
					 "A row is matched to the features by exact name. ROW(a, b) is matched by position.")));
		matched = lappend(matched, column);
	}
	return matched;
}

/*
 * The space to read these fields as.  Where they are not one for each feature, they are read as
 * what they are, provided that they come to the same numbers and categories.
 */
static const LshSpace *
match_by_position(const LshPointArg *arg, List *fields)
{
	const LshSpace *space = arg->space;
	bool alike = list_length(fields) == space->nfeatures;
	LshFeature *features;
	LshSpace *own;
	List *untyped = NIL;
	int arrays = 0;
	ListCell *cell;

	foreach (cell, fields)
	{
		int f = foreach_current_index(cell);
		LshFeatureKind kind;
		bool is_array =
			lsh_type_kind(((LshColumn *) lfirst(cell))->type, &kind) && lsh_is_vector_kind(kind);

		arrays += is_array;
		alike = alike && is_array == lsh_is_vector_kind(space->features[f].kind);
	}
	if (alike || (list_length(fields) == space->nfeatures && space->nsparse > 0))
		return space;
	if (arrays > 1 || space->ncat > 0 || space->nsparse > 0 || fields == NIL)
		report_count("features", list_length(fields), space->nfeatures);

	foreach (cell, fields)
		if (((LshColumn *) lfirst(cell))->type == UNKNOWNOID)
			untyped = lappend(untyped, lfirst(cell));
	features = lsh_features_of(fields, untyped);
	for (int f = 0; f < list_length(fields); f++)
	{
		features[f].name = NULL;
		if (features[f].kind == LSH_CATEGORY || features[f].kind == LSH_SPARSE)
			features[f].kind = LSH_NUMBER; /* for the reader to refuse */
		if (features[f].kind == LSH_ARRAY)
			features[f].length = Max(space->dims - (list_length(fields) - 1), 1);
	}
	own = lsh_space_create(features, list_length(fields), LSH_EUCLIDEAN, LSH_MISSING_SKIP);
	if (own->dims != space->dims)
		report_count("numbers", own->dims, space->dims);
	return own;
}

static void
make_reader(LshPointArg *arg)
{
	MemoryContext caller = MemoryContextSwitchTo(arg->reader_context);
	const LshSpace *space = arg->space;
	List *fields;
	Oid *types;
	int *positions;
	ListCell *cell;

	MemoryContextReset(arg->reader_context);
	fields = name_fields(arg, arg->field_names);
	if (arg->weight_name != NULL)
	{
		LshColumn *weight = lsh_find_column(fields, arg->weight_name, ROW_OWNER);

		fields = list_delete_ptr(fields, weight);
		arg->weight_field = weight->number - 1;
		arg->weight_type = lsh_weight_type(arg->weight_name, weight->type);
	}
	if (arg->named && space->features[0].name != NULL)
		fields = match_by_name(arg);
	else
		space = match_by_position(arg, fields);

	types = palloc(sizeof(Oid) * space->nfeatures);
	positions = palloc(sizeof(int) * space->nfeatures);
	arg->literals = NIL;
	foreach (cell, fields)
	{
		const LshColumn *column = lfirst(cell);
		int f = foreach_current_index(cell);

		types[f] = column->type;
		positions[f] = column->number - 1;
		if (column->type == UNKNOWNOID && space->features[f].kind != LSH_CATEGORY)
		{
			types[f] = FLOAT8OID;
			arg->literals = lappend_int(arg->literals, positions[f]);
		}
	}
	arg->reader = lsh_reader_create(space, types, positions, arg->names);
	MemoryContextSwitchTo(caller);
}

double
lsh_point_read(LshPointArg *arg, Datum value, double *point, LshTermNote *notes)
{
	ListCell *cell;

	take_apart(arg, value);
	if (arg->reader == NULL)
		make_reader(arg);
	foreach (cell, arg->literals)
		if (!arg->nulls[lfirst_int(cell)])
			arg->values[lfirst_int(cell)] =
				parse_number(DatumGetCString(arg->values[lfirst_int(cell)]));
	lsh_reader_read(arg->reader, arg->values, arg->nulls, point, notes);
	if (arg->weight_name == NULL)
		return 1;
	return lsh_read_weight(arg->weight_type, arg->values[arg->weight_field],
						   arg->nulls[arg->weight_field]);
}

static pg_noinline void
find_number_fields(LshPointArg *arg)
{
	int count = list_length(arg->columns);
	NumberField *fields = palloc(sizeof(NumberField) * count);
	bool sparse = false;
	ListCell *cell;

	foreach (cell, arg->columns)
	{
		const LshColumn *column = lfirst(cell);
		NumberField *field = &fields[foreach_current_index(cell)];

		*field = (NumberField){.index = column->number - 1, .length = 1};
		if (!lsh_number_type(column->type, &field->type))
			ereport(ERROR,
					(errcode(ERRCODE_DATATYPE_MISMATCH),
					 errmsg("type %s cannot be read as numbers", format_type_be(column->type)),
					 errhint("Pass a numeric array, or a row of numbers such as ROW(a, b).")));
		sparse |= lsh_is_sparse_type(&field->type);
	}

	MemoryContext caller = MemoryContextSwitchTo(arg->shape_context);

	arg->capacity = count;
	arg->numbers = palloc(sizeof(double) * count);
	arg->terms = sparse ? lsh_term_list_create() : NULL;
	arg->positions = sparse ? palloc(sizeof(uint64) * count) : NULL;
	arg->fields = memcpy(palloc(sizeof(NumberField) * count), fields, sizeof(NumberField) * count);
	MemoryContextSwitchTo(caller);
}

/* Expect an array of another length in this field, and make room for the whole point. */
static pg_noinline void
resize_field(LshPointArg *arg, NumberField *field, int before, int length)
{
	int total = length - field->length;

	if (length > LSH_MAX_DIMS - before)
		ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("a point cannot have more than %d dimensions", LSH_MAX_DIMS),
						errdetail("This one has at least %d.", before + length)));
	for (int f = 0; f < list_length(arg->columns); f++)
		total += arg->fields[f].length;
	if (total > arg->capacity)
	{
		arg->numbers = repalloc(arg->numbers, sizeof(double) * total);
		arg->capacity = total;
	}
	field->length = length;
}

/* The numbers that are not zero.  A word lies at its code, beyond every numbered term. */
static pg_noinline LshKeyPoint
sparse_numbers(LshPointArg *arg)
{
	LshTermList *list = arg->terms;
	int64 dims = 0;
	int done = 0;

	for (const NumberField *field = arg->fields; field < arg->fields + list_length(arg->columns);
		 field++)
	{
		Datum item = arg->values[field->index];

		if (arg->nulls[field->index])
			return (LshKeyPoint){0};
		if (field->type.container != LSH_SCALAR)
			lsh_read_terms(&field->type, item, list);
		else
		{
			list->terms[0] =
				(LshTerm){.code = -1, .value = lsh_read_number(field->type.element, item)};
			list->dims = list->count = 1;
		}
		if (done + list->count > arg->capacity)
		{
			arg->numbers = repalloc(arg->numbers, sizeof(double) * (done + list->count));
			arg->positions = repalloc(arg->positions, sizeof(uint64) * (done + list->count));
			arg->capacity = done + list->count;
		}
		for (const LshTerm *term = list->terms; term < list->terms + list->count; term++)
		{
			arg->positions[done] =
				dims + (int64) (term->code < 0 ? -1 - term->code : term->code + PG_INT32_MAX);
			arg->numbers[done++] = term->value;
		}
		dims += list->dims;
		lsh_release_terms(list);
	}
	return (LshKeyPoint){arg->numbers, arg->positions, done, (int) Min(dims, LSH_MAX_DIMS)};
}

LshKeyPoint
lsh_point_numbers(LshPointArg *arg, Datum value)
{
	int done = 0;

	take_apart(arg, value);
	if (unlikely(arg->fields == NULL))
		find_number_fields(arg);
	if (arg->terms != NULL)
		return sparse_numbers(arg);
	for (int f = 0; f < list_length(arg->columns); f++)
	{
		NumberField *field = &arg->fields[f];
		Datum item = arg->values[field->index];
		int length = 1;

		if (arg->nulls[field->index])
			return (LshKeyPoint){0};
		if (field->type.container == LSH_SCALAR)
			arg->numbers[done] = lsh_read_number(field->type.element, item);
		else
			length = lsh_read_numbers(&field->type, item, field->length, arg->numbers + done);
		if (unlikely(length != field->length || length > LSH_MAX_DIMS - done))
		{
			resize_field(arg, field, done, length);
			lsh_read_numbers(&field->type, item, length, arg->numbers + done);
		}
		done += length;
	}
	return (LshKeyPoint){arg->numbers, NULL, done, done};
}
