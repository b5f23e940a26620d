/* Naming an output, knowing its relations for ours, and dropping it. */
#include "postgres.h"

#include "access/table.h"
#include "catalog/namespace.h"
#include "commands/trigger.h"
#include "common/hashfn.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/varlena.h"

#include "pg/arguments.h"
#include "pg/compat.h"
#include "pg/output.h"

#define MARK_TRIGGER "lshsample_output"
#define MARK_FUNCTION "output_mark"

/* The last field of our advisory locks.  pg_advisory_lock uses 1 and 2. */
#define NAME_LOCK_CLASS 0x6C73

static const char *const part_names[] = {"runs", "centers", "labels"};
static const char *const part_suffixes[] = {LSH_RUNS_SUFFIX, "_centers", ""};

#define MAX_NAME_BYTES ((int) (NAMEDATALEN - sizeof("_centers")))

int
lsh_name_position(List *names, const char *name)
{
	ListCell *cell;

	foreach (cell, names)
		if (strcmp(lfirst(cell), name) == 0)
			return foreach_current_index(cell);
	return -1;
}

void
lsh_execute(const char *sql)
{
	int status = SPI_execute(sql, false, 0);

	if (status < 0)
		elog(ERROR, "could not run \"%s\": %s", sql, SPI_result_code_string(status));
}

void
lsh_query_latest(const char *sql)
{
	SPIPlanPtr plan = SPI_prepare(sql, 0, NULL);

	if (SPI_execute_snapshot(plan, NULL, NULL, GetLatestSnapshot(), InvalidSnapshot, true, false,
							 0) != SPI_OK_SELECT)
		elog(ERROR, "could not run \"%s\"", sql);
}

void
lsh_rethrow(MemoryContext context, int code, const char *message, const char *hint)
{
	MemoryContextSwitchTo(context);

	ErrorData *error = CopyErrorData();

	if (error->sqlerrcode != code)
		PG_RE_THROW();

	/* The caller made these in the error's memory, which flushing releases. */
	error->message = pstrdup(message);
	error->hint = pstrdup(hint);
	error->context = NULL;
	FlushErrorState();
	ReThrowError(error);
}

bool
lsh_is_mark(Oid trigger_function)
{
	return get_func_namespace(trigger_function) == get_namespace_oid("lshsample", false) &&
		   strcmp(get_func_name(trigger_function), MARK_FUNCTION) == 0;
}

char *
lsh_part_mark_sql(const LshPart *part, int nkey, List *written)
{
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	appendStringInfo(&sql,
					 "CREATE OR REPLACE TRIGGER " MARK_TRIGGER " AFTER UPDATE ON %s"
					 " EXECUTE FUNCTION lshsample." MARK_FUNCTION "('%s', '%d'",
					 part->sql_name, part_names[part->kind], nkey);
	foreach (cell, written)
		appendStringInfo(&sql, ", %s", quote_literal_cstr(lfirst(cell)));
	appendStringInfoChar(&sql, ')');
	return sql.data;
}

/* Whether part->relid, which is locked, is marked as this part.  If so, fill in the rest. */
static bool
read_mark(LshPart *part)
{
	char relkind = get_rel_relkind(part->relid);
	bool found = false;

	part->is_view = relkind == RELKIND_VIEW;
	if (relkind != RELKIND_RELATION && !(part->is_view && part->kind == LSH_PART_LABELS))
		return false;

	Relation relation = table_open(part->relid, NoLock);

	/* Any look at the catalogs may rebuild the relation's own. */
	TriggerDesc *triggers = CopyTriggerDesc(relation->trigdesc);

	for (int i = 0; triggers != NULL && i < triggers->numtriggers && !found; i++)
	{
		const Trigger *trigger = &triggers->triggers[i];

		if (trigger->tgnargs < 2 || strcmp(trigger->tgargs[0], part_names[part->kind]) != 0 ||
			!lsh_is_mark(trigger->tgfoid))
			continue;
		found = true;
		part->owner = relation->rd_rel->relowner;
		part->written = NIL;
		for (int arg = 2; arg < trigger->tgnargs; arg++)
			part->written = lappend(part->written, pstrdup(trigger->tgargs[arg]));
		part->nkey = Min(Max(pg_strtoint32(trigger->tgargs[1]), 0), list_length(part->written));
	}
	FreeTriggerDesc(triggers);
	table_close(relation, NoLock);
	return found;
}

LshPart
lsh_part_named(Oid schema, const char *name, LshPartKind kind)
{
	LshPart part = {.kind = kind, .name = psprintf("%s%s", name, part_suffixes[kind])};

	part.sql_name = quote_qualified_identifier(get_namespace_name(schema), part.name);
	return part;
}

bool
lsh_part_find(Oid schema, LshPart *part)
{
	RangeVar *name = makeRangeVar(get_namespace_name(schema), part->name, -1);

	part->relid = strlen(part->name) < NAMEDATALEN ? RangeVarGetRelid(name, AccessShareLock, true)
												   : InvalidOid;
	part->is_view = false;
	return OidIsValid(part->relid) && read_mark(part);
}

void
lsh_part_refresh(const LshOutput *output, LshPart *part)
{
	if (!lsh_part_find(output->schema, part) && OidIsValid(part->relid))
		ereport(ERROR,
				(errcode(ERRCODE_DUPLICATE_TABLE),
				 errmsg("relation %s already exists and is not the %s of an lshsample output",
						part->sql_name, part_names[part->kind]),
				 errhint("Choose another output, or rename that relation.")));
}

LshOutput *
lsh_output_open(Oid schema, const char *name)
{
	LshOutput *output = palloc0(sizeof(LshOutput));

	if (strlen(name) > MAX_NAME_BYTES)
		ereport(
			ERROR,
			(errcode(ERRCODE_NAME_TOO_LONG), errmsg("output name \"%s\" is too long", name),
			 errdetail("It can have %d bytes, which leaves room for \"_centers\".", MAX_NAME_BYTES),
			 errhint("Pass a shorter name as \"output\".")));

	output->schema = schema;
	SET_LOCKTAG_ADVISORY(output->name_lock, MyDatabaseId, schema,
						 hash_bytes((const unsigned char *) name, (int) strlen(name)),
						 NAME_LOCK_CLASS);
	(void) LockAcquire(&output->name_lock, ExclusiveLock, false, false);
	AcceptInvalidationMessages();

	for (int kind = LSH_PARTS - 1; kind >= 0; kind--)
	{
		LshPart *part = &output->parts[kind];

		*part = lsh_part_named(schema, name, kind);
		lsh_part_refresh(output, part);
		if (!OidIsValid(part->relid) || part->is_view)
			continue;
		if (pg_class_aclcheck(part->relid, GetUserId(), ACL_INSERT) != ACLCHECK_OK)
			aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, part->name);

		/* This also sends autovacuum away, which a short wait for an exclusive lock would not. */
		LockRelationOid(part->relid, ShareUpdateExclusiveLock);
	}
	return output;
}

Oid
lsh_creation_schema(char *schema)
{
	return RangeVarGetCreationNamespace(makeRangeVar(schema, "", -1));
}

static RangeVar *
parse_name(text *argument)
{
	char *name = text_to_cstring(argument);
	List *parts;

	if (!SplitIdentifierString(pstrdup(name), '.', &parts) || parts == NIL)
		ereport(ERROR, (errcode(ERRCODE_INVALID_NAME), errmsg("\"%s\" is not a table name", name),
						errhint("Write it as in SQL, with double quotes around a name that has "
								"blanks, as in 'results.\"My Clusters\"'.")));
	return makeRangeVarFromNameList(textToQualifiedNameList(argument));
}

char *
lsh_output_parse(text *argument, Oid *schema)
{
	RangeVar *name = parse_name(argument);

	*schema = name->schemaname ? RangeVarGetCreationNamespace(name) : InvalidOid;
	return name->relname;
}

static List *
searched_schemas(void)
{
	if (OidIsValid(LookupExplicitNamespace("pg_temp", true)))
		return list_concat(fetch_search_path(false), fetch_search_path(true));

	/* fetch_search_path may create pg_temp, which a parallel query or a standby cannot. */
	int count = fetch_search_path_array(NULL, 0);
	Oid *path = palloc_array(Oid, count);
	List *schemas = NIL;

	fetch_search_path_array(path, count);
	for (int i = 0; i < count; i++)
		schemas = lappend_oid(schemas, path[i]);
	return schemas;
}

Oid
lsh_output_find(text *argument, bool missing_ok, char **name)
{
	RangeVar *given = parse_name(argument);
	List *schemas;
	ListCell *cell;

	*name = given->relname;
	if (given->schemaname)
		schemas = list_make1_oid(LookupExplicitNamespace(given->schemaname, true));
	else
		schemas = searched_schemas();

	foreach (cell, schemas)
	{
		Oid schema = lfirst_oid(cell);

		for (int kind = 0; kind < LSH_PARTS && OidIsValid(schema); kind++)
		{
			LshPart part = lsh_part_named(schema, *name, kind);

			if (lsh_part_find(schema, &part))
				return schema;
		}
	}
	if (!missing_ok)
		ereport(ERROR,
				(errcode(ERRCODE_UNDEFINED_TABLE),
				 errmsg("there is no lshsample output named %s", text_to_cstring(argument)),
				 errhint("Pass the name that lshsample.cluster or lshsample.label wrote to.")));
	return InvalidOid;
}

void
lsh_part_drop(const LshPart *part)
{
	MemoryContext context = CurrentMemoryContext;

	PG_TRY();
	{
		lsh_execute(psprintf("DROP %s %s", part->is_view ? "VIEW" : "TABLE", part->sql_name));
	}
	PG_CATCH();
	{
		lsh_rethrow(context, ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
					psprintf("cannot drop %s because other objects depend on it", part->sql_name),
					"Drop those objects first.");
	}
	PG_END_TRY();
}

PG_FUNCTION_INFO_V1(lsh_sql_drop_output);

Datum
lsh_sql_drop_output(PG_FUNCTION_ARGS)
{
	lsh_require_argument(fcinfo, 0, "output");
	PreventCommandIfReadOnly("lshsample.drop_output()");

	char *name;
	Oid schema =
		lsh_output_find(PG_GETARG_TEXT_PP(0), !PG_ARGISNULL(1) && PG_GETARG_BOOL(1), &name);

	if (!OidIsValid(schema))
		PG_RETURN_VOID();

	SPI_connect();

	LshOutput *output = lsh_output_open(schema, name);

	for (int kind = 0; kind < LSH_PARTS; kind++)
	{
		const LshPart *part = &output->parts[kind];

		if (OidIsValid(part->relid) &&
			!object_ownercheck(RelationRelationId, part->relid, GetUserId()))
			aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, part->name);
	}

	lsh_output_lock_exclusive(output);
	for (int kind = LSH_PARTS - 1; kind >= 0; kind--)
	{
		const LshPart *part = &output->parts[kind];

		if (OidIsValid(part->relid))
			lsh_part_drop(part);
	}
	SPI_finish();
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(lsh_sql_output_mark);

Datum
lsh_sql_output_mark(PG_FUNCTION_ARGS)
{
	return PointerGetDatum(NULL);
}
