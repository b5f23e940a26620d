/* Finding a source's shards, and what each can do. */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "access/transam.h"
#include "access/xact.h"
#include "catalog/pg_am.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_trigger.h"
#include "catalog/pg_type.h"
#include "foreign/foreign.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/resowner.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "pg/query.h"
#include "pg/scan_part.h"
#include "pg/shards.h"

static LshColumn row_address = {"ctid", SelfItemPointerAttributeNumber, TIDOID, -1, InvalidOid};
static LshColumn table_address = {"tableoid", TableOidAttributeNumber, OIDOID, -1, InvalidOid};

static void
read_distribution(void *context, const Datum *values, const bool *nulls)
{
	LshDistribution **found = context;

	*found = palloc(sizeof(LshDistribution));
	**found = (LshDistribution){TextDatumGetCString(values[0]), DatumGetChar(values[1]) == 'h',
								DatumGetInt32(values[2])};
}

LshDistribution *
lsh_citus_distribution(Oid relid)
{
	LshDistribution *found = NULL;

	if (!OidIsValid(get_relname_relid("pg_dist_partition", PG_CATALOG_NAMESPACE)))
		return NULL;

	/* The table may be newer than the run's snapshot. */
	PushActiveSnapshot(GetLatestSnapshot());
	lsh_query_rows(
		psprintf("SELECT pg_catalog.column_to_column_name(logicalrelid, partkey), partmethod,"
				 " colocationid FROM pg_catalog.pg_dist_partition WHERE partkey IS NOT NULL"
				 " AND logicalrelid OPERATOR(pg_catalog.=) '%u'::pg_catalog.oid",
				 relid),
		NULL, read_distribution, &found);
	PopActiveSnapshot();
	return found;
}

/* Citus gives all its tables an internal trigger on TRUNCATE, and PostgreSQL itself makes none. */
bool
lsh_citus_manages(Relation table)
{
	for (int i = 0; table->trigdesc != NULL && i < table->trigdesc->numtriggers; i++)
		if (table->trigdesc->triggers[i].tgisinternal &&
			TRIGGER_FOR_TRUNCATE(table->trigdesc->triggers[i].tgtype))
			return true;
	return false;
}

static void
describe_shard(void *arg)
{
	const LshShard *shard = arg;

	errcontext("reading %s", shard->name);
}

void
lsh_shard_blame(ErrorContextCallback *callback, const LshShard *shard)
{
	*callback =
		(ErrorContextCallback){error_context_stack, describe_shard, unconstify(LshShard *, shard)};
	error_context_stack = callback;
}

void
lsh_notice_rows_read(const char *name, const char *why, const char *remedy)
{
	ereport(NOTICE, (errmsg("reading the rows of %s over the network", name), errdetail("%s", why),
					 errhint("%s", remedy)));
}

void
lsh_shard_read_rows(LshShard *shard, const char *why)
{
	shard->runs_scans = false;
	shard->fenced = true;
	lsh_notice_rows_read(
		shard->name, why,
		"Install lshsample there, and give the foreign server the option extensions 'lshsample'.");
}

/* Whether the shard can run the query.  Only a missing name or feature is taken for "no". */
static bool
can_run(const LshShard *shard, const char *sql)
{
	MemoryContext caller = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorContextCallback blame;
	volatile bool ran = false;
	Datum ignored;

	lsh_shard_blame(&blame, shard);
	BeginInternalSubTransaction(NULL);
	PG_TRY();
	{
		lsh_query_value(sql, &ignored);
		ReleaseCurrentSubTransaction();
		ran = true;
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
		MemoryContextSwitchTo(caller);
		CurrentResourceOwner = owner;
		if (error->sqlerrcode != ERRCODE_UNDEFINED_SCHEMA &&
			error->sqlerrcode != ERRCODE_UNDEFINED_FUNCTION &&
			error->sqlerrcode != ERRCODE_UNDEFINED_COLUMN &&
			error->sqlerrcode != ERRCODE_INSUFFICIENT_PRIVILEGE &&
			error->sqlerrcode != ERRCODE_FEATURE_NOT_SUPPORTED)
			ReThrowError(error);
	}
	PG_END_TRY();
	MemoryContextSwitchTo(caller);
	CurrentResourceOwner = owner;
	error_context_stack = blame.previous;
	return ran;
}

static bool
is_postgres_fdw(Oid server)
{
	Oid handler = GetForeignDataWrapper(GetForeignServer(server)->fdwid)->fdwhandler;

	return OidIsValid(handler) && strcmp(get_func_name(handler), "postgres_fdw_handler") == 0;
}

/* NULL if the relation holds no rows of its own. */
static LshShard *
shard_of(Oid relid)
{
	Relation relation = table_open(relid, NoLock);
	char relkind = relation->rd_rel->relkind;
	LshShard *shard = NULL;

	if (relkind != RELKIND_PARTITIONED_TABLE && !RELATION_IS_OTHER_TEMP(relation))
	{
		shard = palloc0(sizeof(LshShard));
		shard->relid = relid;
		shard->table = lsh_relation_sql(relid);
		shard->name = shard->table;
		if (relkind == RELKIND_FOREIGN_TABLE)
		{
			shard->server = GetForeignTable(relid)->serverid;
			shard->runs_scans = is_postgres_fdw(shard->server);
			shard->name = psprintf("shard %s on server %s", shard->table,
								   quote_identifier(GetForeignServer(shard->server)->servername));
		}
	}
	table_close(relation, NoLock);
	return shard;
}

static bool
may_read_all(Oid relid)
{
	return lsh_may_select(relid) && check_enable_rls(relid, InvalidOid, true) != RLS_ENABLED;
}

/* postgres_fdw sends no condition on a column whose type is not built in. */
static const char *
probed_column(const LshShard *shard)
{
	Relation relation = table_open(shard->relid, NoLock);
	List *columns = lsh_columns_of(RelationGetDescr(relation));
	ListCell *cell;

	table_close(relation, NoLock);
	foreach (cell, columns)
		if (((LshColumn *) lfirst(cell))->type < FirstGenbkiObjectId)
			return quote_identifier(((LshColumn *) lfirst(cell))->name);
	return "ctid";
}

static void
examine_shards(LshSharding *sharding, const LshSource *source)
{
	bool addressed = source->key == NIL && source->relkind != RELKIND_VIEW;
	ListCell *cell;

	foreach (cell, sharding->shards)
	{
		LshShard *shard = lfirst(cell);

		/* A view on the other server has no ctid, and other wrappers give none. */
		if (addressed && OidIsValid(shard->server))
			addressed = shard->runs_scans &&
						can_run(shard, psprintf("SELECT ctid FROM ONLY %s LIMIT 1", shard->table));
		if (shard->runs_scans &&
			!can_run(shard, lsh_part_probe(shard->table, probed_column(shard))))
			lsh_shard_read_rows(shard, "That server lacks this release of lshsample.");
	}
	sharding->address = addressed ? list_make1(&row_address) : NIL;
}

bool
lsh_has_addresses(Oid relid)
{
	bool all_heaps = true;
	ListCell *cell;

	foreach (cell, find_all_inheritors(relid, AccessShareLock, NULL))
	{
		Relation table = table_open(lfirst_oid(cell), NoLock);

		if (table->rd_rel->relkind != RELKIND_PARTITIONED_TABLE &&
			table->rd_rel->relam != HEAP_TABLE_AM_OID)
			all_heaps = false;
		table_close(table, NoLock);
	}
	return all_heaps;
}

static LshSharding *
citus_sharding(const LshSource *source, LshUnfolded unfolded, const LshDistribution *distribution)
{
	LshSharding *sharding = palloc0(sizeof(LshSharding));

	if (!lsh_may_select(unfolded.table))
	{
		lsh_notice_rows_read(source->sql_name, "The caller may read only some of its columns.",
							 "Grant SELECT on the table, not only on its columns.");
		return NULL;
	}
	sharding->source = unfolded;
	sharding->citus = true;

	/* Shards on two workers often have the same oid, but never the same distribution value. */
	if (source->relkind != RELKIND_VIEW && lsh_has_addresses(source->relid))
		sharding->address = list_make3(&table_address, &row_address,
									   lsh_column_named(source->columns, distribution->column));
	return sharding;
}

/* "read" has the tables that the planner cannot rule out, or is NIL for all. */
static LshSharding *
foreign_sharding(const LshSource *source, LshUnfolded unfolded, List *read)
{
	LshSharding *sharding = palloc0(sizeof(LshSharding));
	bool remote = false;
	bool readable = may_read_all(unfolded.table);
	ListCell *cell;

	sharding->source = unfolded;
	foreach (cell, find_all_inheritors(unfolded.table, AccessShareLock, NULL))
	{
		Oid relid = lfirst_oid(cell);
		LshShard *shard = read == NIL || list_member_oid(read, relid) ? shard_of(relid) : NULL;

		if (shard == NULL)
			continue;
		sharding->shards = lappend(sharding->shards, shard);
		remote = remote || shard->runs_scans;
		readable = readable && may_read_all(relid);
	}
	if (remote && !readable)
		lsh_notice_rows_read(
			source->sql_name,
			"Shards are sketched where they lie only for a role that may read each of them whole.",
			"Grant SELECT on the partitions too. Row security cannot be applied to a sketch.");
	if (!remote || !readable)
		return NULL;
	examine_shards(sharding, source);
	return sharding;
}

/* The relations that a scan of the view would read. */
static List *
relations_under(const LshSource *source)
{
	char *sql =
		psprintf("SELECT %s FROM %s", lsh_column_list(source->features, ""), source->sql_name);
	List *relations = NIL;
	ListCell *cell;

	foreach (cell, lsh_query_plan(lsh_query_analyze(sql, NULL), sql, NULL)->rtable)
		if (lfirst_node(RangeTblEntry, cell)->rtekind == RTE_RELATION)
			relations = lappend_oid(relations, lfirst_node(RangeTblEntry, cell)->relid);
	return relations;
}

static bool
is_remote(Oid relid)
{
	return get_rel_relkind(relid) == RELKIND_FOREIGN_TABLE
			   ? is_postgres_fdw(GetForeignTable(relid)->serverid)
			   : lsh_citus_distribution(relid) != NULL;
}

static LshSharding *
table_sharding(const LshSource *source, LshUnfolded unfolded, List *read)
{
	const LshDistribution *distribution = lsh_citus_distribution(unfolded.table);

	if (distribution != NULL)
		return citus_sharding(source, unfolded, distribution);
	if (get_rel_relkind(unfolded.table) != RELKIND_FOREIGN_TABLE && !has_subclass(unfolded.table))
		return NULL;
	return foreign_sharding(source, unfolded, read);
}

static LshSharding *
view_sharding(const LshSource *source)
{
	List *read = relations_under(source);
	Oid remote = InvalidOid;
	ListCell *cell;

	foreach (cell, read)
		if (!OidIsValid(remote) && is_remote(lfirst_oid(cell)))
			remote = lfirst_oid(cell);
	if (!OidIsValid(remote))
		return NULL;

	/* The SQL for a foreign table is parsed here, and that for Citus on its workers. */
	LshUnfolded unfolded =
		lsh_unfold(source->relid, get_rel_relkind(remote) != RELKIND_FOREIGN_TABLE);

	if (get_rel_relkind(unfolded.table) != RELKIND_VIEW)
		return table_sharding(source, unfolded, read);
	lsh_notice_rows_read(
		source->sql_name,
		"Shards can apply a view only if it filters one table and computes columns, with immutable functions.",
		"Make it such a view, which is the caller's own or has security_invoker.");
	return NULL;
}

LshSharding *
lsh_find_sharding(const LshSource *source)
{
	if (source->relkind == RELKIND_VIEW)
		return view_sharding(source);
	return table_sharding(source, (LshUnfolded){source->relid, "", ""}, NIL);
}
