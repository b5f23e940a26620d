/* The columns that each relation of an output should have. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_am.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "pg/model_type.h"
#include "pg/output_shape.h"

static void
add_column(LshShape *shape, const char *name, Oid type)
{
	LshColumn *column = palloc(sizeof(LshColumn));

	*column = (LshColumn){
		.name = pstrdup(name), .type = type, .typmod = -1, .collation = get_typcollation(type)};
	shape->columns = lappend(shape->columns, column);
}

LshShape
lsh_runs_shape(void)
{
	LshShape shape = {.form = LSH_LABELS_TABLE, .nkey = 1};

	add_column(&shape, "run", INT8OID);
	add_column(&shape, "started", TIMESTAMPTZOID);
	add_column(&shape, "duration", INTERVALOID);
	add_column(&shape, "rows", INT8OID);
	add_column(&shape, "skipped", INT8OID);
	add_column(&shape, "noise_rows", INT8OID);
	add_column(&shape, "sample_size", INT4OID);
	add_column(&shape, "k", INT4OID);
	add_column(&shape, "cost", FLOAT8OID);
	add_column(&shape, "drift", FLOAT8OID);
	add_column(&shape, "model", lsh_type_oid("model"));
	return shape;
}

LshShape
lsh_centers_shape(void)
{
	LshShape shape = {.form = LSH_LABELS_TABLE, .nkey = 1};

	add_column(&shape, "cluster", INT4OID);
	add_column(&shape, "size", INT8OID);
	add_column(&shape, "share", FLOAT8OID);
	add_column(&shape, "radius", FLOAT8OID);
	add_column(&shape, "outlier_factor", FLOAT8OID);
	add_column(&shape, "summary", TEXTOID);
	add_column(&shape, "center", FLOAT8ARRAYOID);
	return shape;
}

List *
lsh_shape_names(const LshShape *shape)
{
	List *names = NIL;
	ListCell *cell;

	foreach (cell, shape->columns)
		names = lappend(names, ((LshColumn *) lfirst(cell))->name);
	return names;
}

static void
check_label_columns(const LshShape *shape)
{
	int count = list_length(shape->columns);
	List *copied = list_truncate(lsh_shape_names(shape), count - LSH_LABEL_COLUMNS);

	for (int i = 0; i < count; i++)
	{
		const LshColumn *column = list_nth(shape->columns, i);

		if (i >= list_length(copied) && lsh_name_position(copied, column->name) >= 0)
			ereport(ERROR, (errcode(ERRCODE_DUPLICATE_COLUMN),
							errmsg("column \"%s\" of \"%s\" clashes with a column of the labels",
								   column->name, shape->source->name),
							errhint("Rename it in a view, or pass a key that leaves it out and "
									"write the labels as a table.")));
		if (i < shape->nkey && !OidIsValid(GetDefaultOpClass(column->type, BTREE_AM_OID)))
			ereport(ERROR,
					(errcode(ERRCODE_DATATYPE_MISMATCH),
					 errmsg("column \"%s\" cannot be part of the key", column->name),
					 errdetail("A primary key cannot hold type %s.", format_type_be(column->type)),
					 errhint("Pass other columns as \"key\".")));
	}
	if (count > MaxHeapAttributeNumber || shape->nkey > INDEX_MAX_KEYS)
		ereport(ERROR,
				(errcode(ERRCODE_TOO_MANY_COLUMNS),
				 errmsg("the labels of \"%s\" would have too many columns", shape->source->name),
				 errhint("Pass a key of at most %d columns.", INDEX_MAX_KEYS)));
}

LshShape
lsh_labels_shape(const LshSource *source, LshLabels form)
{
	LshShape shape = {.form = form, .source = source};

	if (form == LSH_LABELS_NONE)
		return shape;
	if (form == LSH_LABELS_AUTO)
		shape.form = source->key ? LSH_LABELS_TABLE : LSH_LABELS_VIEW;
	if (shape.form == LSH_LABELS_TABLE)
		shape.nkey = list_length(source->key);
	shape.columns = list_copy(shape.nkey > 0 ? source->key : source->columns);
	add_column(&shape, "cluster", INT4OID);
	add_column(&shape, "cluster_distance", FLOAT8OID);
	add_column(&shape, "is_noise", BOOLOID);
	check_label_columns(&shape);
	return shape;
}

/* A row is skipped if its weight is NULL or not finite, as in lsh_read_weight. */
static char *
usable_sql(const LshSource *source)
{
	if (source->weight == NULL)
		return "true";

	const char *weight = quote_identifier(source->weight->name);

	switch (getBaseType(source->weight->type))
	{
		case FLOAT4OID:
		case FLOAT8OID:
		case NUMERICOID:
			return psprintf("pg_catalog.abs(source.%s) OPERATOR(pg_catalog.<) 'Infinity'", weight);
		case INTERVALOID:
			return psprintf("pg_catalog.isfinite(source.%s)", weight);
		default:
			return psprintf("source.%s IS NOT NULL", weight);
	}
}

char *
lsh_labels_select_sql(const LshSource *source, List *columns, const char *model)
{
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	foreach (cell, columns)
	{
		const LshColumn *column = lfirst(cell);
		bool assigned = column->number == 0;

		appendStringInfo(&sql, "%s%s.%s", sql.len > 0 ? ", " : "", assigned ? "assigned" : "source",
						 quote_identifier(column->name));
		if (assigned && column->type == BOOLOID && source->weight != NULL)
			appendStringInfo(&sql, " IS NOT FALSE AS %s", column->name);
	}
	appendStringInfo(&sql,
					 " FROM %s AS source LEFT JOIN LATERAL lshsample.assign(%s, ROW(%s))"
					 " AS assigned (cluster, cluster_distance, score, is_noise) ON %s",
					 source->sql_name, model, lsh_column_list(source->features, "source."),
					 usable_sql(source));
	return sql.data;
}
