/* Resolving column names. */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/formatting.h"

#include "pg/category.h"
#include "pg/columns.h"
#include "pg/reader.h"

/* An error lists no more columns than this. */
#define MOST_LISTED 30

List *
lsh_columns_of(TupleDesc descriptor)
{
	List *columns = NIL;

	for (int i = 0; i < descriptor->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(descriptor, i);
		LshColumn *column;

		if (attribute->attisdropped)
			continue;
		column = palloc(sizeof(LshColumn));
		*column = (LshColumn){pstrdup(NameStr(attribute->attname)), (AttrNumber) (i + 1),
							  attribute->atttypid, attribute->atttypmod, attribute->attcollation};
		columns = lappend(columns, column);
	}
	return columns;
}

LshColumn *
lsh_column_named(List *columns, const char *name)
{
	ListCell *cell;

	foreach (cell, columns)
		if (strcmp(((LshColumn *) lfirst(cell))->name, name) == 0)
			return lfirst(cell);
	return NULL;
}

static char *
lower_case(const char *name)
{
	return str_tolower(name, strlen(name), DEFAULT_COLLATION_OID);
}

LshColumn *
lsh_find_column(List *columns, const char *name, const char *owner)
{
	LshColumn *exact = lsh_column_named(columns, name);
	List *alike = NIL;
	char *lowered;
	ListCell *cell;

	if (exact != NULL)
		return exact;
	lowered = lower_case(name);
	foreach (cell, columns)
		if (strcmp(lower_case(((LshColumn *) lfirst(cell))->name), lowered) == 0)
			alike = lappend(alike, lfirst(cell));
	if (list_length(alike) > 1)
		ereport(ERROR, (errcode(ERRCODE_AMBIGUOUS_COLUMN),
						errmsg("column name \"%s\" is ambiguous in %s", name, owner),
						errhint("Spell it as one of %s.", lsh_column_list(alike, ""))));
	if (alike == NIL)
		ereport(
			ERROR,
			(errcode(ERRCODE_UNDEFINED_COLUMN),
			 errmsg("column \"%s\" does not exist in %s", name, owner),
			 errdetail("Its columns are %s%s.",
					   lsh_column_list(list_truncate(list_copy(columns), MOST_LISTED), ""),
					   list_length(columns) > MOST_LISTED ? " and more" : ""),
			 errhint(
				 "Give the name of a column, not an expression. To compute one, make a view.")));
	return linitial(alike);
}

List *
lsh_find_columns(List *columns, List *names, const char *owner)
{
	List *found = NIL;
	ListCell *cell;

	foreach (cell, names)
	{
		LshColumn *column = lsh_find_column(columns, lfirst(cell), owner);

		if (list_member_ptr(found, column))
			ereport(ERROR, (errcode(ERRCODE_DUPLICATE_COLUMN),
							errmsg("column \"%s\" is named more than once", column->name),
							errhint("Name each column once.")));
		found = lappend(found, column);
	}
	return found;
}

LshFeature *
lsh_features_of(List *chosen, List *categorical)
{
	LshFeature *features = palloc(sizeof(LshFeature) * list_length(chosen));
	ListCell *cell;

	foreach (cell, categorical)
		if (!list_member_ptr(chosen, lfirst(cell)))
			ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
							errmsg("column \"%s\" in \"categorical\" is not one of the features",
								   ((LshColumn *) lfirst(cell))->name),
							errhint("Add it to the features.")));
	foreach (cell, chosen)
	{
		LshColumn *column = lfirst(cell);
		LshFeature *feature = &features[foreach_current_index(cell)];

		*feature = lsh_feature_of(column->name, column->type, list_member_ptr(categorical, column));
		feature->caseless = lsh_ignores_case(column->type, column->collation);
	}
	return features;
}

bool
lsh_is_unlisted_text(const LshColumn *column, List *categorical)
{
	return TypeCategory(column->type) == TYPCATEGORY_STRING &&
		   !list_member_ptr(categorical, column);
}

char *
lsh_column_list(List *columns, const char *prefix)
{
	StringInfoData list;
	ListCell *cell;

	initStringInfo(&list);
	foreach (cell, columns)
		appendStringInfo(&list, "%s%s%s", foreach_current_index(cell) > 0 ? ", " : "", prefix,
						 quote_identifier(((LshColumn *) lfirst(cell))->name));
	return list.data;
}
