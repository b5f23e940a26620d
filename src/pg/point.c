/* Matching an argument of any type to the features of a space. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/memutils.h"

#include "pg/columns.h"
#include "pg/point.h"
#include "pg/row_arg.h"

#define ROW_OWNER "the row"

struct LshPointArg
{
	LshRowArg row;
	bool *unlisted_text;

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

	lsh_row_arg_init(&arg->row, fcinfo, argno);
	arg->reader_context =
		AllocSetContextCreate(CurrentMemoryContext, "lshsample reader", ALLOCSET_SMALL_SIZES);
	return arg;
}

static inline void
take_apart(LshPointArg *arg, Datum value)
{
	if (lsh_row_arg_take(&arg->row, value))
		arg->reader = NULL;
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
	List *columns = lsh_columns_of(arg->row.descriptor);
	ListCell *cell;

	if (arg->row.named || names == NIL)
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
	if (options->weight_column != NULL && (options->features == NIL || !arg->row.named))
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
		if (!arg->row.named && options->features == NIL)
			features[f].name = NULL;
		if (features[f].kind == LSH_ARRAY && arg->row.nulls[column->number - 1])
			return NULL;
		if (lsh_is_vector_kind(features[f].kind))
			lsh_feature_measure(&features[f], column->type, arg->row.values[column->number - 1],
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
	arg->row.literal_is_text = space->dims == 0;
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
		LshColumn *column = lsh_column_named(arg->row.columns, name);

		if (column == NULL)
			ereport(
				ERROR,
				(errcode(ERRCODE_UNDEFINED_COLUMN), errmsg("the row has no column \"%s\"", name),
				 errdetail("Its columns are %s.", lsh_column_list(arg->row.columns, "")),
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
	if (arg->row.named && space->features[0].name != NULL)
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
		if (!arg->row.nulls[lfirst_int(cell)])
			arg->row.values[lfirst_int(cell)] =
				lsh_parse_number(DatumGetCString(arg->row.values[lfirst_int(cell)]));
	lsh_reader_read(arg->reader, arg->row.values, arg->row.nulls, point, notes);
	if (arg->weight_name == NULL)
		return 1;
	return lsh_read_weight(arg->weight_type, arg->row.values[arg->weight_field],
						   arg->row.nulls[arg->weight_field]);
}
