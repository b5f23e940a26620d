/* Creating the relations of an output, and changing them when the source has changed. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"

#include "pg/compat.h"
#include "pg/output_citus.h"
#include "pg/output_reshape.h"
#include "pg/output_rows.h"
#include "pg/query.h"

static char *
type_sql(const LshColumn *column)
{
	char *type = format_type_extended(column->type, column->typmod,
									  FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY);

	if (column->collation == get_typcollation(column->type) || !OidIsValid(column->collation))
		return type;
	return psprintf("%s COLLATE %s", type, generate_collation_name(column->collation));
}

static bool
has_type_of(Oid relid, AttrNumber number, const LshColumn *column)
{
	Oid type, collation;
	int32 typmod;

	get_atttypetypmodcoll(relid, number, &type, &typmod, &collation);
	return type == column->type && typmod == column->typmod && collation == column->collation;
}

static char *
key_sql(const LshShape *shape)
{
	return lsh_column_list(list_truncate(list_copy(shape->columns), shape->nkey), "");
}

/* Whether the table was last marked with the first "count" of these names. */
static bool
starts_as_written(const LshPart *part, List *names, int count)
{
	for (int i = 0; i < count; i++)
		if (lsh_name_position(part->written, list_nth(names, i)) != i)
			return false;
	return true;
}

/* The ALTER TABLE actions that give an empty table the shape.  Users' columns stay. */
static List *
table_changes(const LshPart *part, const LshShape *shape)
{
	List *names = lsh_shape_names(shape);
	List *changes = NIL;
	Oid primary_key;
	bool has_key = get_primary_key_attnos(part->relid, true, &primary_key) != NULL;
	bool same_key = part->nkey == shape->nkey && starts_as_written(part, names, shape->nkey);
	ListCell *cell;

	if (has_key && !same_key)
		changes = lappend(changes, psprintf("DROP CONSTRAINT %s",
											quote_identifier(get_constraint_name(primary_key))));
	foreach (cell, part->written)
	{
		const char *name = lfirst(cell);
		int place = lsh_name_position(names, name);

		if (get_attnum(part->relid, name) <= 0)
			continue;
		if (place < 0)
			changes = lappend(changes, psprintf("DROP %s", quote_identifier(name)));
		else if (foreach_current_index(cell) < part->nkey && place >= shape->nkey)
			changes = lappend(changes, psprintf("ALTER %s DROP NOT NULL", quote_identifier(name)));
	}
	foreach (cell, shape->columns)
	{
		const LshColumn *column = lfirst(cell);
		const char *name = quote_identifier(column->name);
		AttrNumber number = get_attnum(part->relid, column->name);

		if (number <= 0)
			changes = lappend(changes, psprintf("ADD %s %s", name, type_sql(column)));
		else if (!has_type_of(part->relid, number, column))
			changes =
				lappend(changes, psprintf("ALTER %s TYPE %s USING NULL", name, type_sql(column)));
	}
	if (shape->nkey > 0 && !(has_key && same_key))
		changes = lappend(changes, psprintf("ADD PRIMARY KEY (%s)", key_sql(shape)));
	return changes;
}

static char *
definitions_sql(const LshShape *shape)
{
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	foreach (cell, shape->columns)
	{
		const LshColumn *column = lfirst(cell);

		appendStringInfo(&sql, "%s%s %s", sql.len > 0 ? ", " : "", quote_identifier(column->name),
						 type_sql(column));
	}
	if (shape->nkey > 0)
		appendStringInfo(&sql, ", PRIMARY KEY (%s)", key_sql(shape));
	return sql.data;
}

/* Without a key, a publication can carry deletes only if the whole row identifies them. */
static void
set_replica_identity(const LshPart *part, const LshShape *shape)
{
	lsh_execute(psprintf("ALTER TABLE %s REPLICA IDENTITY %s", part->sql_name,
						 shape->nkey > 0 ? "DEFAULT" : "FULL"));
}

static void
alter_table(const LshPart *part, const LshShape *shape, List *changes)
{
	MemoryContext context = CurrentMemoryContext;
	ListCell *cell;

	PG_TRY();
	{
		lsh_execute(psprintf("TRUNCATE ONLY %s", part->sql_name));
		foreach (cell, changes)
			lsh_execute(psprintf("ALTER TABLE ONLY %s %s", part->sql_name, (char *) lfirst(cell)));
	}
	PG_CATCH();
	{
		int code = geterrcode() == ERRCODE_FEATURE_NOT_SUPPORTED
					   ? ERRCODE_FEATURE_NOT_SUPPORTED
					   : ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST;

		lsh_rethrow(context, code,
					psprintf("the columns of %s must change, but other objects depend on them",
							 part->sql_name),
					"Drop those objects, run again and re-create them, or use another output.");
	}
	PG_END_TRY();
	if ((part->nkey > 0) != (shape->nkey > 0))
		set_replica_identity(part, shape);
}

/* The columns in the order that the view has them, with new ones last; NIL if one is gone. */
static List *
in_view_order(const LshPart *part, const LshShape *shape)
{
	Relation view = table_open(part->relid, NoLock);
	List *names = lsh_shape_names(shape);
	List *ordered = NIL;
	int count = view->rd_att->natts;

	for (int i = 0; i < count; i++)
	{
		int place = lsh_name_position(names, NameStr(TupleDescAttr(view->rd_att, i)->attname));

		if (place >= 0 && has_type_of(part->relid, i + 1, list_nth(shape->columns, place)))
			ordered = lappend(ordered, list_nth(shape->columns, place));
	}
	table_close(view, NoLock);
	return list_length(ordered) == count ? list_concat_unique_ptr(ordered, shape->columns) : NIL;
}

/* The model is looked up as the view is read, so a rerun leaves the definition alone. */
static char *
view_sql(const LshOutput *output, const LshShape *shape, List *columns)
{
	char *model = psprintf("(SELECT lshsample.view_model(%s))",
						   quote_literal_cstr(output->parts[LSH_PART_RUNS].sql_name));

	return psprintf("CREATE OR REPLACE VIEW %s WITH (security_invoker) AS SELECT %s",
					output->parts[LSH_PART_LABELS].sql_name,
					lsh_labels_select_sql(shape->source, columns, model));
}

/* Names in a view follow renames, so the source's oid counts too. */
static List *
fingerprint(const char *sql, const LshShape *shape)
{
	uint64 hash =
		hash_bytes_extended((const unsigned char *) sql, (int) strlen(sql), shape->source->relid);

	return list_make1(psprintf(UINT64_FORMAT, hash));
}

/* GRANT statements for the rights that others have on the part, and on columns that stay. */
static List *
grants_sql(const LshPart *part, const LshShape *shape)
{
	List *names = lsh_shape_names(shape);
	List *grants = NIL;

	lsh_query_latest(psprintf(
		"SELECT a.privilege_type, o.name, a.grantee::pg_catalog.regrole, a.is_grantable"
		" FROM (SELECT NULL, relacl FROM pg_catalog.pg_class WHERE oid OPERATOR(pg_catalog.=) '%u'"
		" UNION ALL SELECT attname, attacl FROM pg_catalog.pg_attribute"
		" WHERE attrelid OPERATOR(pg_catalog.=) '%u') AS o (name, acl), pg_catalog.aclexplode(o.acl) AS a",
		part->relid, part->relid));
	for (uint64 i = 0; i < SPI_processed; i++)
	{
		HeapTuple row = SPI_tuptable->vals[i];
		TupleDesc layout = SPI_tuptable->tupdesc;
		char *column = SPI_getvalue(row, layout, 2);
		char *grantee = SPI_getvalue(row, layout, 3);

		if (column == NULL || lsh_name_position(names, column) >= 0)
			grants = lappend(
				grants, psprintf("GRANT %s %s ON %s TO %s %s", SPI_getvalue(row, layout, 1),
								 column ? psprintf("(%s)", quote_identifier(column)) : "",
								 part->sql_name, strcmp(grantee, "-") == 0 ? "PUBLIC" : grantee,
								 *SPI_getvalue(row, layout, 4) == 't' ? "WITH GRANT OPTION" : ""));
	}
	return grants;
}

/* Drop a part that cannot be altered into the shape.  Returns the grants for its successor. */
static List *
discard(const LshOutput *output, LshPart *part, const LshShape *shape)
{
	List *grants = shape->form == LSH_LABELS_NONE ? NIL : grants_sql(part, shape);

	lsh_part_drop(part);

	/* The view showed each reader only what the source would; a table shows every row. */
	if (part->is_view && shape->form == LSH_LABELS_TABLE && grants != NIL)
	{
		ereport(NOTICE, (errmsg("grants on view %s do not pass to the table that replaces it",
								part->sql_name),
						 errdetail("Reading the view also took rights on the source.")));
		grants = NIL;
	}
	lsh_part_refresh(output, part);
	return grants;
}

static bool
changes_form(const LshPart *part, const LshShape *shape)
{
	return shape->form != (part->is_view ? LSH_LABELS_VIEW : LSH_LABELS_TABLE);
}

static void
check_can_create(const LshOutput *output, const LshPart *part)
{
	Oid type = GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid, CStringGetDatum(part->name),
							   ObjectIdGetDatum(output->schema));

	if (object_aclcheck(NamespaceRelationId, output->schema, GetUserId(), ACL_CREATE) !=
		ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_SCHEMA, get_namespace_name(output->schema));

	/* An array type would be renamed out of the way. */
	if (OidIsValid(type) && !OidIsValid(get_element_type(type)))
		ereport(ERROR,
				(errcode(ERRCODE_DUPLICATE_OBJECT),
				 errmsg("type %s already exists, and a table needs its name", part->sql_name),
				 errhint("Choose another output.")));
}

/* Altering a table empties it, before the source is read for its labels. */
static bool
reads(const LshSource *source, const LshPart *part)
{
	Query *query = lsh_query_analyze(psprintf("SELECT FROM %s", source->sql_name), NULL);
	List *relations;
	List *functions;
	bool has_row_security;

	extract_query_dependencies((Node *) query, &relations, &functions, &has_row_security);
	return list_member_oid(relations, part->relid);
}

void
lsh_part_check_shape(const LshOutput *output, LshPartKind kind, const LshShape *shape)
{
	const LshPart *part = &output->parts[kind];

	if (shape->form == LSH_LABELS_VIEW && !isTempNamespace(output->schema) &&
		get_rel_persistence(shape->source->relid) == RELPERSISTENCE_TEMP)
		ereport(ERROR, (errcode(ERRCODE_INVALID_TABLE_DEFINITION),
						errmsg("the labels view of a temporary table must be temporary too"),
						errhint("Name an output in pg_temp, or pass a key.")));
	if (!OidIsValid(part->relid) && shape->form != LSH_LABELS_NONE)
		check_can_create(output, part);
	if (!OidIsValid(part->relid) || part->is_view)
		return;
	if (shape->form == LSH_LABELS_TABLE)
		lsh_citus_check_table(part, shape);
	if (changes_form(part, shape))
	{
		if (!lsh_part_can_swap(part))
			ereport(
				ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("this run would drop table %s", part->sql_name),
				 errdetail("The table has added columns, constraints or triggers, is "
						   "published or in use, or belongs to another role."),
				 errhint(
					 "Pass a key and the option labels = table to keep it, or drop it first.")));
	}
	else if (table_changes(part, shape) != NIL && !lsh_part_can_swap(part))
		ereport(ERROR, (errcode(ERRCODE_DATATYPE_MISMATCH),
						errmsg("the columns of %s no longer fit this run", part->sql_name),
						errdetail("It needs (%s).", definitions_sql(shape)),
						errhint("Alter the table to match, drop it, or use another output.")));
	else if (kind == LSH_PART_LABELS && table_changes(part, shape) != NIL &&
			 reads(shape->source, part))
		ereport(ERROR, (errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
						errmsg("the columns of %s must change, but %s reads them", part->sql_name,
							   shape->source->sql_name),
						errhint("Keep the key as it was, or use another output.")));
}

/* A part is changed in the catalog at once, so the readers of all parts must be out of the way. */
static void
prepare_to_change(const LshOutput *output, const LshPart *part)
{
	if (!object_ownercheck(RelationRelationId, part->relid, GetUserId()))
		aclcheck_error(ACLCHECK_NOT_OWNER, part->is_view ? OBJECT_VIEW : OBJECT_TABLE, part->name);
	lsh_output_lock_exclusive(output);
}

static void
create(const LshOutput *output, const LshPart *part, const LshShape *shape)
{
	if (shape->form == LSH_LABELS_VIEW)
	{
		char *sql = view_sql(output, shape, shape->columns);

		lsh_citus_keep_local(sql);
		lsh_execute(lsh_part_mark_sql(part, 0, fingerprint(sql, shape)));
	}
	else
	{
		/* The default may be a columnar method, whose rows cannot be updated. */
		lsh_execute(
			psprintf("CREATE TABLE %s (%s) USING heap", part->sql_name, definitions_sql(shape)));
		if (shape->nkey == 0)
			set_replica_identity(part, shape);
		lsh_execute(lsh_part_mark_sql(part, shape->nkey, lsh_shape_names(shape)));
		if (part->kind == LSH_PART_LABELS)
			lsh_citus_colocate(output, shape);
	}

	/* Whoever happens to run, the output keeps one owner. */
	const LshPart *runs = &output->parts[LSH_PART_RUNS];

	if (OidIsValid(runs->relid) && runs->owner != GetUserId())
		lsh_execute(psprintf("ALTER TABLE %s OWNER TO %s", part->sql_name,
							 quote_identifier(GetUserNameFromId(runs->owner, false))));
}

static void
update_view(const LshOutput *output, const LshPart *part, const LshShape *shape, List *columns)
{
	char *sql = view_sql(output, shape, columns);
	List *mark = fingerprint(sql, shape);

	if (starts_as_written(part, mark, 1))
		return;
	prepare_to_change(output, part);
	lsh_citus_keep_local(sql);
	lsh_execute(lsh_part_mark_sql(part, 0, mark));

	/* Fails if the source reads these very labels. */
	lsh_execute(psprintf("SELECT FROM %s LIMIT 0", part->sql_name));
}

static void
update_table(const LshOutput *output, const LshPart *part, const LshShape *shape)
{
	List *changes = table_changes(part, shape);
	List *names = lsh_shape_names(shape);

	if (changes != NIL)
	{
		prepare_to_change(output, part);
		alter_table(part, shape, changes);
	}
	if (part->nkey != shape->nkey || list_length(part->written) != list_length(names) ||
		!starts_as_written(part, names, list_length(names)))
		lsh_execute(lsh_part_mark_sql(part, shape->nkey, names));
}

void
lsh_part_reshape(LshOutput *output, LshPartKind kind, const LshShape *shape)
{
	LshPart *part = &output->parts[kind];
	List *view_columns = part->is_view ? in_view_order(part, shape) : NIL;
	List *grants = NIL;
	ListCell *cell;

	lsh_part_check_shape(output, kind, shape);
	if (OidIsValid(part->relid) && (changes_form(part, shape) || (part->is_view && !view_columns)))
	{
		prepare_to_change(output, part);
		grants = discard(output, part, shape);
	}

	if (shape->form == LSH_LABELS_NONE)
		return;
	if (!OidIsValid(part->relid))
		create(output, part, shape);
	else if (part->is_view)
		update_view(output, part, shape, view_columns);
	else
		update_table(output, part, shape);
	foreach (cell, grants)
		lsh_execute(lfirst(cell));
	lsh_part_refresh(output, part);
}
