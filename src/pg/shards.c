/* Finding a source's shards, and what each can do. */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_type.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/resowner.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "pg/compat.h"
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
lsh_shard_read_rows(LshShard *shard, const char *why)
{
	shard->runs_scans = false;
	shard->fenced = true;
	ereport(
		NOTICE,
		(errmsg("reading the rows of %s over the network", shard->name), errdetail("%s", why),
		 errhint(
			 "Install lshsample there, and give the foreign server the option extensions 'lshsample'.")));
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
		shard->table =
			quote_qualified_identifier(get_namespace_name_or_temp(RelationGetNamespace(relation)),
									   RelationGetRelationName(relation));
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
	return pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK &&
		   object_aclcheck(NamespaceRelationId, get_rel_namespace(relid), GetUserId(), ACL_USAGE) ==
			   ACLCHECK_OK &&
		   check_enable_rls(relid, InvalidOid, true) != RLS_ENABLED;
}

static void
examine_shards(LshSharding *sharding, const LshSource *source)
{
	const char *column = quote_identifier(((LshColumn *) linitial(source->features))->name);
	bool addressed = source->key == NIL;
	ListCell *cell;

	foreach (cell, sharding->shards)
	{
		LshShard *shard = lfirst(cell);

		/* A view on the other server has no ctid, and other wrappers give none. */
		if (addressed && OidIsValid(shard->server))
			addressed = shard->runs_scans &&
						can_run(shard, psprintf("SELECT ctid FROM ONLY %s LIMIT 1", shard->table));
		if (shard->runs_scans && !can_run(shard, lsh_part_probe(shard->table, column)))
			lsh_shard_read_rows(shard, "That server lacks this release of lshsample.");
	}
	sharding->address = addressed ? list_make1(&row_address) : NIL;
}

static LshSharding *
citus_sharding(const LshSource *source, const LshDistribution *distribution)
{
	LshSharding *sharding = palloc0(sizeof(LshSharding));
	ListCell *cell;

	if (pg_class_aclcheck(source->relid, GetUserId(), ACL_SELECT) != ACLCHECK_OK)
	{
		ereport(NOTICE, (errmsg("reading the rows of %s over the network", source->sql_name),
						 errhint("Grant SELECT on the table, not only on its columns.")));
		return NULL;
	}
	sharding->citus = true;

	/* Shards on two workers often have the same oid, but never the same distribution value. */
	sharding->address = list_make2(&table_address, &row_address);
	foreach (cell, source->columns)
		if (strcmp(((LshColumn *) lfirst(cell))->name, distribution->column) == 0)
			sharding->address = lappend(sharding->address, lfirst(cell));
	return sharding;
}

LshSharding *
lsh_find_sharding(const LshSource *source)
{
	LshSharding *sharding = palloc0(sizeof(LshSharding));
	const LshDistribution *distribution = lsh_citus_distribution(source->relid);
	bool remote = false;
	bool readable = true;
	ListCell *cell;

	if (distribution != NULL)
		return citus_sharding(source, distribution);
	if (source->relkind == RELKIND_VIEW ||
		(source->relkind != RELKIND_FOREIGN_TABLE && !has_subclass(source->relid)))
		return NULL;
	foreach (cell, find_all_inheritors(source->relid, AccessShareLock, NULL))
	{
		LshShard *shard = shard_of(lfirst_oid(cell));

		if (shard != NULL)
			sharding->shards = lappend(sharding->shards, shard);
		remote = remote || (shard != NULL && shard->runs_scans);
		if (shard != NULL || lfirst_oid(cell) == source->relid)
			readable = readable && may_read_all(lfirst_oid(cell));
	}
	if (remote && !readable)
		ereport(
			NOTICE,
			(errmsg("reading the rows of %s over the network", source->sql_name),
			 errdetail(
				 "Shards are sketched where they lie only for a role that may read each of them whole."),
			 errhint(
				 "Grant SELECT on the partitions too. Row security cannot be applied to a sketch.")));
	if (!remote || !readable)
		return NULL;
	examine_shards(sharding, source);
	return sharding;
}
