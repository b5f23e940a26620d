/* Reading the columns of a row as one point. */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/bounds.h"
#include "pg/category.h"
#include "pg/reader.h"
#include "pg/sparse.h"

typedef struct Cell
{
	int column;
	int offset;
	LshNumberType type;
	LshCategoryReader *category;
	LshTermList *terms; /* of a sparse feature */
} Cell;

struct LshReader
{
	const LshSpace *space;
	LshNames *names;
	Oid common_type; /* if every feature is a scalar of one type */
	Cell cells[FLEXIBLE_ARRAY_MEMBER];
};

bool
lsh_type_kind(Oid type, LshFeatureKind *kind)
{
	LshNumberType number;
	bool is_number = lsh_number_type(type, &number);

	*kind = is_number ? number.kind : LSH_CATEGORY;
	return is_number || lsh_is_category_type(type);
}

LshFeature
lsh_feature_of(char *name, Oid type, bool categorical)
{
	LshFeature feature = {.name = name, .kind = LSH_CATEGORY, .length = 1};

	if (!categorical && !lsh_type_kind(type, &feature.kind))
		ereport(
			ERROR,
			(errcode(ERRCODE_DATATYPE_MISMATCH),
			 errmsg("\"%s\" has type %s, which cannot be a feature", name ? name : "x",
					format_type_be(type)),
			 errhint(
				 "Features are numbers, times, numeric arrays, vectors, sparse rows or categories. Cast it in a view, or list it in the option \"categorical\".")));
	return feature;
}

void
lsh_feature_measure(LshFeature *feature, Oid type, Datum value, int reduced_dims)
{
	LshNumberType number;

	if (reduced_dims == 0)
		reduced_dims = LSH_DEFAULT_REDUCED_DIMS;
	lsh_number_type(type, &number);
	if (feature->kind == LSH_ARRAY)
		feature->length = lsh_read_numbers(&number, value, -1, NULL);
	if (number.container == LSH_SPARSEVEC && feature->length > reduced_dims)
		feature->kind = LSH_SPARSE;
	if (feature->kind == LSH_SPARSE)
		feature->length = reduced_dims;
	if (feature->length == 0)
		ereport(ERROR,
				(errcode(ERRCODE_DATA_EXCEPTION),
				 errmsg("\"%s\" holds an array of length 0", feature->name ? feature->name : "x"),
				 errhint("Use NULL for a missing point.")));
}

Oid
lsh_weight_type(const char *column, Oid type)
{
	LshNumberType number;

	if (!lsh_number_type(type, &number) ||
		(number.kind != LSH_NUMBER && number.kind != LSH_INTERVAL))
		ereport(ERROR, (errcode(ERRCODE_DATATYPE_MISMATCH),
						errmsg("weight column \"%s\" has type %s, which is not a number", column,
							   format_type_be(type)),
						errhint("Cast it in a view.")));
	return number.element;
}

double
lsh_read_weight(Oid weight_type, Datum value, bool is_null)
{
	double weight = is_null ? NAN : lsh_read_number(weight_type, value);

	if (weight < 0 || (weight > LSH_MAX_WEIGHT && isfinite(weight)))
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("a row's weight must be between 0 and %g", LSH_MAX_WEIGHT),
						errdetail("A row has weight %g.", weight),
						errhint("Correct the weight, or leave such rows out with a view.")));
	return isfinite(weight) ? weight : NAN;
}

static bool
is_instant(LshFeatureKind kind)
{
	return kind == LSH_DATE || kind == LSH_TIMESTAMP || kind == LSH_TIMESTAMPTZ;
}

/* A time may also be given as its number of seconds. */
static bool
can_read(LshFeatureKind wanted, LshFeatureKind given)
{
	if (wanted == LSH_SPARSE)
		return lsh_is_vector_kind(given);
	return wanted == given || (is_instant(wanted) && is_instant(given)) ||
		   (wanted != LSH_ARRAY && given == LSH_NUMBER);
}

LshReader *
lsh_reader_create(const LshSpace *space, const Oid *types, const int *columns, LshNames *names)
{
	LshReader *reader = palloc0(offsetof(LshReader, cells) + sizeof(Cell) * space->nfeatures);

	reader->space = space;
	reader->names = names;
	reader->common_type = getBaseType(types[0]);
	for (int f = 0; f < space->nfeatures; f++)
	{
		const LshFeature *feature = &space->features[f];
		Cell *cell = &reader->cells[f];

		cell->column = columns[f];
		cell->offset = feature->offset;
		if (feature->kind == LSH_CATEGORY)
			cell->category = lsh_category_reader(types[f], feature->caseless, names);
		else if (!lsh_number_type(types[f], &cell->type) ||
				 !can_read(feature->kind, cell->type.kind))
			ereport(ERROR, (errcode(ERRCODE_DATATYPE_MISMATCH),
							errmsg("feature \"%s\" cannot be read from type %s",
								   lsh_space_feature_name(space, f), format_type_be(types[f])),
							errhint("Cast it to %s.",
									feature->kind == LSH_ARRAY	  ? "a numeric array"
									: feature->kind == LSH_SPARSE ? "jsonb, sparsevec or tsvector"
									: feature->kind == LSH_NUMBER ? "a number"
																  : "the type that was fitted")));
		if (feature->kind == LSH_SPARSE)
			cell->terms = lsh_term_list_create();
		if (cell->category != NULL || cell->type.container != LSH_SCALAR ||
			cell->type.element != reader->common_type)
			reader->common_type = InvalidOid;
	}
	return reader;
}

static void
read_array(const LshReader *reader, int f, Datum value, bool is_null, double *numbers)
{
	int expected = reader->space->features[f].length;
	int length;

	if (is_null)
	{
		for (int i = 0; i < expected; i++)
			numbers[i] = NAN;
		return;
	}
	length = lsh_read_numbers(&reader->cells[f].type, value, expected, numbers);
	if (length != expected)
		ereport(ERROR, (errcode(ERRCODE_DATA_EXCEPTION),
						errmsg("\"%s\" has length %d where length %d is expected",
							   lsh_space_feature_name(reader->space, f), length, expected),
						errhint("All points must have the same length.")));
}

static void
read_sparse(const LshReader *reader, int f, Datum value, bool is_null, double *numbers,
			LshTermNote *note)
{
	LshTermList *list = reader->cells[f].terms;
	bool usable = !is_null;

	if (is_null)
		read_array(reader, f, value, is_null, numbers);
	else
	{
		lsh_read_terms(&reader->cells[f].type, value, list);
		usable =
			lsh_terms_reduce(list->terms, list->count, reader->space->features[f].length, numbers);
	}
	if (note != NULL)
		lsh_terms_note(list->terms, usable ? list->count : 0, reader->names, note);
	lsh_release_terms(list);
}

void
lsh_reader_read(LshReader *reader, const Datum *values, const bool *nulls, double *point,
				LshTermNote *notes)
{
	const Cell *cells = reader->cells;
	int count = reader->space->nfeatures;

	if (reader->common_type == FLOAT8OID)
	{
		for (int f = 0; f < count; f++)
			point[f] = nulls[cells[f].column] ? NAN : DatumGetFloat8(values[cells[f].column]);
		return;
	}
	if (reader->common_type == FLOAT4OID)
	{
		for (int f = 0; f < count; f++)
			point[f] = nulls[cells[f].column] ? NAN : DatumGetFloat4(values[cells[f].column]);
		return;
	}
	for (int f = 0; f < count; f++)
	{
		const Cell *cell = &cells[f];
		Datum value = values[cell->column];
		bool is_null = nulls[cell->column];

		if (cell->category != NULL)
			point[cell->offset] =
				is_null ? LSH_NULL_CODE : lsh_read_category(cell->category, value);
		else if (cell->terms != NULL)
			read_sparse(reader, f, value, is_null, point + cell->offset,
						notes != NULL ? notes++ : NULL);
		else if (cell->type.container != LSH_SCALAR)
			read_array(reader, f, value, is_null, point + cell->offset);
		else
			point[cell->offset] = is_null ? NAN : lsh_read_number(cell->type.element, value);
	}
}
