/* The numbers of an argument of any type, one field after another. */
#include "postgres.h"

#include "utils/builtins.h"

#include "base/bounds.h"
#include "pg/columns.h"
#include "pg/point_numbers.h"
#include "pg/row_arg.h"
#include "pg/sparse.h"

typedef struct NumberField
{
	int index;
	LshNumberType type;
	int length; /* of its last value, and so most likely of the next */
} NumberField;

struct LshNumbersArg
{
	LshRowArg row;
	NumberField *fields; /* NULL until they are found for the row's shape */
	double *numbers;
	int capacity;
	LshTermList *terms; /* only if a field is sparse, as are the positions */
	uint64 *positions;
};

LshNumbersArg *
lsh_numbers_arg(FunctionCallInfo fcinfo, int argno)
{
	LshNumbersArg *arg = palloc0(sizeof(LshNumbersArg));

	lsh_row_arg_init(&arg->row, fcinfo, argno);
	return arg;
}

static pg_noinline void
find_number_fields(LshNumbersArg *arg)
{
	int count = list_length(arg->row.columns);
	NumberField *fields = palloc(sizeof(NumberField) * count);
	bool sparse = false;
	ListCell *cell;

	foreach (cell, arg->row.columns)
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

	MemoryContext caller = MemoryContextSwitchTo(arg->row.shape_context);

	arg->capacity = count;
	arg->numbers = palloc(sizeof(double) * count);
	arg->terms = sparse ? lsh_term_list_create() : NULL;
	arg->positions = sparse ? palloc(sizeof(uint64) * count) : NULL;
	arg->fields = memcpy(palloc(sizeof(NumberField) * count), fields, sizeof(NumberField) * count);
	MemoryContextSwitchTo(caller);
}

/* Expect an array of another length in this field, and make room for the whole point. */
static pg_noinline void
resize_field(LshNumbersArg *arg, NumberField *field, int before, int length)
{
	int total = length - field->length;

	if (length > LSH_MAX_DIMS - before)
		ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("a point cannot have more than %d dimensions", LSH_MAX_DIMS),
						errdetail("This one has at least %d.", before + length)));
	for (int f = 0; f < list_length(arg->row.columns); f++)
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
sparse_numbers(LshNumbersArg *arg)
{
	LshTermList *list = arg->terms;
	int64 dims = 0;
	int done = 0;

	for (const NumberField *field = arg->fields;
		 field < arg->fields + list_length(arg->row.columns); field++)
	{
		Datum item = arg->row.values[field->index];

		if (arg->row.nulls[field->index])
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
lsh_point_numbers(LshNumbersArg *arg, Datum value)
{
	int done = 0;

	if (lsh_row_arg_take(&arg->row, value))
		arg->fields = NULL;
	if (unlikely(arg->fields == NULL))
		find_number_fields(arg);
	if (arg->terms != NULL)
		return sparse_numbers(arg);
	for (int f = 0; f < list_length(arg->row.columns); f++)
	{
		NumberField *field = &arg->fields[f];
		Datum item = arg->row.values[field->index];
		int length = 1;

		if (arg->row.nulls[field->index])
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
