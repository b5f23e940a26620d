/* Replacing the rows of an output's table, by a swap of storage or by DML. */
#include "postgres.h"

#include "access/heapam.h"
#include "access/multixact.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "access/xloginsert.h"
#include "catalog/catalog.h"
#include "catalog/dependency.h"
#include "catalog/index.h"
#include "catalog/pg_am.h"
#include "catalog/pg_inherits.h"
#include "commands/cluster.h"
#include "commands/trigger.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "replication/slot.h"
#include "storage/bufmgr.h"
#include "storage/predicate.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"
#include "utils/typcache.h"

#include "pg/compat.h"
#include "pg/output_rows.h"

/* COPY's limits on one multi-row insert. */
#define MAX_PENDING_ROWS 1000
#define MAX_PENDING_BYTES 65535

struct LshRows
{
	const LshPart *part;
	MemoryContext context;
	TupleDesc layout; /* the table's own, with any dropped and added columns */
	int *positions;	  /* in "layout", of each column written */
	Datum *values;
	bool *nulls;
	int64 count;

	Oid heap; /* for a swap */
	Relation open_heap;
	BulkInsertState bulk;
	CommandId command;
	TupleTableSlot *pending[MAX_PENDING_ROWS];
	int npending;
	Size pending_bytes;

	Tuplestorestate *store; /* for DML, which reads it as "fresh" */
};

static bool
may_replace_storage(Relation table)
{
	Oid relid = RelationGetRelid(table);

	return table->rd_rel->relam == HEAP_TABLE_AM_OID && table->rd_refcnt == 1 &&
		   !AfterTriggerPendingOnRel(relid) &&
		   object_ownercheck(RelationRelationId, relid, GetUserId());
}

static bool
has_triggers(Relation table, bool only_deferrable)
{
	for (int i = 0; table->trigdesc && i < table->trigdesc->numtriggers; i++)
	{
		const Trigger *trigger = &table->trigdesc->triggers[i];

		if (only_deferrable ? trigger->tgdeferrable : !lsh_is_mark(trigger->tgfoid))
			return true;
	}
	return false;
}

/* Whether a slot of this database is read by a plugin that takes no notice of publications. */
static bool
decodes_every_table(void)
{
	bool found = false;

	LWLockAcquire(ReplicationSlotControlLock, LW_SHARED);
	for (int i = 0; i < max_replication_slots && !found; i++)
	{
		ReplicationSlot *slot = &ReplicationSlotCtl->replication_slots[i];

		SpinLockAcquire(&slot->mutex);

		ReplicationSlotPersistentData data = slot->data;

		SpinLockRelease(&slot->mutex);
		found = slot->in_use && data.database == MyDatabaseId &&
				namestrcmp(&data.plugin, "pgoutput") != 0;
	}
	LWLockRelease(ReplicationSlotControlLock);
	return found;
}

static bool
is_published(Relation table)
{
	PublicationDesc published;

	if (RelationIsLogicallyLogged(table) && decodes_every_table())
		return true;
	RelationBuildPublicationDesc(table, &published);
	return published.pubactions.pubinsert || published.pubactions.pubupdate ||
		   published.pubactions.pubdelete || published.pubactions.pubtruncate;
}

/* Whether a user added a column, or made one of ours NOT NULL. */
static bool
has_added_columns(Relation table, const LshPart *part)
{
	for (int i = 0; i < table->rd_att->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(table->rd_att, i);
		int place = lsh_name_position(part->written, NameStr(column->attname));

		if (!column->attisdropped && (place < 0 || (column->attnotnull && place >= part->nkey)))
			return true;
	}
	return false;
}

bool
lsh_part_can_swap(const LshPart *part)
{
	Relation table = table_open(part->relid, NoLock);
	const TupleConstr *constraints = table->rd_att->constr;
	bool can = may_replace_storage(table) && !has_triggers(table, false) && !table->rd_rules &&
			   !(constraints && constraints->num_check > 0) && !has_added_columns(table, part) &&
			   !has_subclass(part->relid) && !has_superclass(part->relid) && !is_published(table) &&
			   check_enable_rls(part->relid, InvalidOid, true) != RLS_ENABLED;

	table_close(table, NoLock);
	return can;
}

bool
lsh_part_can_freeze(const LshPart *part)
{
	Relation table = table_open(part->relid, NoLock);
	bool can = may_replace_storage(table) && !has_triggers(table, true);

	table_close(table, NoLock);
	return can;
}

/* Append one page that holds as many of the tuples as fit, frozen.  Returns how many that is. */
static int
write_frozen_page(Relation table, HeapTuple *tuples, int count)
{
	Buffer buffer = ReadBuffer(table, P_NEW);
	Page page = BufferGetPage(buffer);
	int written = 0;

	LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
	START_CRIT_SECTION();
	PageInit(page, BLCKSZ, 0);
	for (; written < count && MAXALIGN(tuples[written]->t_len) <= PageGetHeapFreeSpace(page);
		 written++)
	{
		HeapTupleHeader header = tuples[written]->t_data;

		header->t_infomask = (header->t_infomask & ~HEAP_XACT_MASK) | HEAP_XMAX_INVALID;
		header->t_infomask2 &= ~HEAP2_XACT_MASK;
		HeapTupleHeaderSetXminFrozen(header);
		HeapTupleHeaderSetXmax(header, InvalidTransactionId);
		ItemPointerSet(&header->t_ctid, BufferGetBlockNumber(buffer), written + 1);
		if (PageAddItem(page, (Item) header, tuples[written]->t_len, written + 1, false, true) ==
			InvalidOffsetNumber)
			elog(PANIC, "could not add a tuple to a page with room for it");
	}
	MarkBufferDirty(buffer);
	if (RelationNeedsWAL(table))
		log_newpage_buffer(buffer, true);
	END_CRIT_SECTION();
	UnlockReleaseBuffer(buffer);
	return written;
}

/*
 * Only the main heap is replaced, and its tuples keep their TOAST pointers.  heap_insert would copy
 * what they point to, which for the runs is every model so far.
 */
void
lsh_part_freeze(const LshPart *part)
{
	Relation table = table_open(part->relid, NoLock);
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	TableScanDesc scan = table_beginscan_strat(table, snapshot, 0, NULL, false, false);
	int capacity = 64;
	HeapTuple *tuples = palloc_array(HeapTuple, capacity);
	int count = 0;
	HeapTuple tuple;

	while ((tuple = heap_getnext(scan, ForwardScanDirection)) != NULL)
	{
		if (count == capacity)
		{
			capacity *= 2;
			tuples = repalloc_array(tuples, HeapTuple, capacity);
		}
		tuples[count++] = heap_copytuple(tuple);
	}
	table_endscan(scan);
	UnregisterSnapshot(snapshot);

	TransferPredicateLocksToHeapRelation(table);
	RelationSetNewRelfilenumber(table, table->rd_rel->relpersistence);
	for (int done = 0; done < count;)
	{
		CHECK_FOR_INTERRUPTS();
		done += write_frozen_page(table, tuples + done, count - done);
	}
	table_close(table, NoLock);

	ReindexParams params = {0};

	reindex_relation(NULL, part->relid, REINDEX_REL_SUPPRESS_INDEX_USE, &params);
}

LshRows *
lsh_rows_begin(const LshPart *part, bool for_swap)
{
	LshRows *rows = palloc0(sizeof(LshRows));
	Relation table = table_open(part->relid, NoLock);
	ListCell *cell;

	rows->part = part;
	rows->context = CurrentMemoryContext;
	rows->layout = CreateTupleDescCopy(table->rd_att);
	rows->values = palloc0_array(Datum, rows->layout->natts);
	rows->nulls = palloc_array(bool, rows->layout->natts);
	memset(rows->nulls, true, rows->layout->natts * sizeof(bool));
	rows->positions = palloc_array(int, list_length(part->written));
	foreach (cell, part->written)
	{
		AttrNumber number = get_attnum(part->relid, lfirst(cell));

		if (number <= 0)
			elog(ERROR, "%s has no column \"%s\"", part->sql_name, (char *) lfirst(cell));
		rows->positions[foreach_current_index(cell)] = number - 1;
	}

	if (for_swap)
	{
		rows->heap = make_new_heap(part->relid, table->rd_rel->reltablespace, table->rd_rel->relam,
								   table->rd_rel->relpersistence, ShareUpdateExclusiveLock);
		rows->open_heap = table_open(rows->heap, AccessExclusiveLock);
		rows->bulk = GetBulkInsertState();
		rows->command = GetCurrentCommandId(true);
	}
	else
		rows->store = tuplestore_begin_heap(false, false, work_mem);
	table_close(table, NoLock);
	return rows;
}

static void
flush(LshRows *rows)
{
	table_multi_insert(rows->open_heap, rows->pending, rows->npending, rows->command,
					   TABLE_INSERT_SKIP_FSM | TABLE_INSERT_FROZEN, rows->bulk);
	rows->npending = 0;
	rows->pending_bytes = 0;
}

void
lsh_rows_add(LshRows *rows, const Datum *values, const bool *nulls)
{
	for (int i = 0; i < list_length(rows->part->written); i++)
	{
		rows->values[rows->positions[i]] = values[i];
		rows->nulls[rows->positions[i]] = nulls[i];
	}
	rows->count++;
	if (rows->store)
	{
		tuplestore_putvalues(rows->store, rows->layout, rows->values, rows->nulls);
		return;
	}

	MemoryContext outer = MemoryContextSwitchTo(rows->context);
	HeapTuple tuple = heap_form_tuple(rows->layout, rows->values, rows->nulls);
	TupleTableSlot **slot = &rows->pending[rows->npending++];

	if (*slot == NULL)
		*slot = MakeSingleTupleTableSlot(rows->layout, &TTSOpsHeapTuple);
	ExecStoreHeapTuple(tuple, *slot, true);
	MemoryContextSwitchTo(outer);

	/* What flushing allocates goes with the caller's short-lived context. */
	rows->pending_bytes += tuple->t_len;
	if (rows->npending == MAX_PENDING_ROWS || rows->pending_bytes >= MAX_PENDING_BYTES)
		flush(rows);
}

void
lsh_rows_end(LshRows *rows)
{
	if (rows->store)
		return;
	if (rows->npending > 0)
		flush(rows);
	FreeBulkInsertState(rows->bulk);
	table_finish_bulk_insert(rows->open_heap, 0);
	table_close(rows->open_heap, NoLock);
}

void
lsh_rows_swap(LshRows *rows)
{
	Oid relid = rows->part->relid;
	Relation table = table_open(relid, NoLock);

	/* To serializable transactions that read the old rows, this is a write to all of them. */
	CheckTableForSerializableConflictIn(table);
	TransferPredicateLocksToHeapRelation(table);
	table_close(table, NoLock);

	finish_heap_swap(relid, rows->heap, false, false, true, true, RecentXmin, ReadNextMultiXactId(),
					 get_rel_persistence(relid));

	/* Told this, autovacuum sees no dead rows from earlier DML. */
	table = table_open(relid, NoLock);
	pgstat_count_truncate(table);
	pgstat_count_heap_insert(table, rows->count);
	table_close(table, NoLock);
}

/* Turn rows that were gathered for a swap into rows for DML. */
static void
move_to_store(LshRows *rows)
{
	Relation heap = table_open(rows->heap, NoLock);
	TupleTableSlot *row = table_slot_create(heap, NULL);
	TableScanDesc scan = table_beginscan(heap, SnapshotAny, 0, NULL);

	rows->store = tuplestore_begin_heap(false, false, work_mem);
	while (table_scan_getnextslot(scan, ForwardScanDirection, row))
	{
		CHECK_FOR_INTERRUPTS();
		tuplestore_puttupleslot(rows->store, row);
	}
	table_endscan(scan);
	ExecDropSingleTupleTableSlot(row);
	table_close(heap, NoLock);
}

static void
execute_with_fresh(LshRows *rows, const char *sql)
{
	EphemeralNamedRelationData fresh = {.md = {.name = "fresh",
											   .tupdesc = rows->layout,
											   .enrtype = ENR_NAMED_TUPLESTORE,
											   .enrtuples = (double) rows->count},
										.reldata = rows->store};

	SPI_register_relation(&fresh);
	lsh_execute(sql);
	SPI_unregister_relation(fresh.md.name);
}

char *
lsh_written_sql(const LshPart *part, int first, int end, const char *prefix)
{
	StringInfoData sql;

	initStringInfo(&sql);
	for (int i = first; i < end; i++)
		appendStringInfo(&sql, "%s%s%s", i > first ? ", " : "", prefix,
						 quote_identifier(list_nth(part->written, i)));
	return sql.data;
}

char *
lsh_same_key_sql(const LshPart *part)
{
	StringInfoData sql;

	initStringInfo(&sql);
	for (int i = 0; i < part->nkey; i++)
	{
		Oid type = get_atttype(part->relid, get_attnum(part->relid, list_nth(part->written, i)));

		if (i > 0)
			appendStringInfoString(&sql, " AND ");
		generate_operator_clause(&sql, lsh_written_sql(part, i, i + 1, "kept."), type,
								 lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr,
								 lsh_written_sql(part, i, i + 1, "fresh."), type);
	}
	return sql.data;
}

char *
lsh_differ_sql(const LshPart *part, const char *fresh)
{
	int count = list_length(part->written);

	return psprintf("pg_catalog.record_image_ne(ROW(%s), ROW(%s))",
					lsh_written_sql(part, part->nkey, count, "kept."),
					lsh_written_sql(part, part->nkey, count, fresh));
}

void
lsh_rows_upsert(LshRows *rows, bool key_is_unique)
{
	const LshPart *part = rows->part;
	int count = list_length(part->written);
	char *all = lsh_written_sql(part, 0, count, "");
	char *insert = psprintf("INSERT INTO %s (%s) SELECT %s FROM fresh", part->sql_name, all, all);

	if (rows->store == NULL)
		move_to_store(rows);
	if (part->nkey == 0)
	{
		lsh_execute(psprintf("DELETE FROM ONLY %s", part->sql_name));
		execute_with_fresh(rows, insert);
		return;
	}

	if (!key_is_unique)
	{
		char *key = lsh_written_sql(part, 0, part->nkey, "");

		execute_with_fresh(rows, psprintf("SELECT ROW(%s) FROM fresh GROUP BY %s HAVING"
										  " pg_catalog.count(*) OPERATOR(pg_catalog.>) 1 LIMIT 1",
										  key, key));
		if (SPI_processed > 0)
			ereport(ERROR,
					(errcode(ERRCODE_UNIQUE_VIOLATION), errmsg("key is not unique"),
					 errdetail("Key (%s)=%s is duplicated.", key,
							   SPI_getvalue(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1))));
	}
	execute_with_fresh(
		rows, psprintf("UPDATE ONLY %s AS kept SET (%s) = ROW(%s) FROM fresh WHERE %s AND %s",
					   part->sql_name, lsh_written_sql(part, part->nkey, count, ""),
					   lsh_written_sql(part, part->nkey, count, "fresh."), lsh_same_key_sql(part),
					   lsh_differ_sql(part, "fresh.")));
	execute_with_fresh(rows, psprintf("%s WHERE NOT EXISTS (SELECT FROM ONLY %s AS kept WHERE %s)",
									  insert, part->sql_name, lsh_same_key_sql(part)));
}

/* The table's rows, those that row security hides included. */
static int64
count_all_rows(Oid relid)
{
	Relation table = table_open(relid, NoLock);
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	TupleTableSlot *row = table_slot_create(table, NULL);
	TableScanDesc scan = table_beginscan(table, snapshot, 0, NULL);
	int64 count = 0;

	while (table_scan_getnextslot(scan, ForwardScanDirection, row))
		count++;
	table_endscan(scan);
	ExecDropSingleTupleTableSlot(row);
	UnregisterSnapshot(snapshot);
	table_close(table, NoLock);
	return count;
}

/* Policies skip rows in silence, which would leave a mix of two runs. */
static void
check_nothing_was_hidden(LshRows *rows)
{
	const LshPart *part = rows->part;
	bool whole = count_all_rows(part->relid) == rows->count;

	if (whole && part->nkey > 0)
	{
		execute_with_fresh(
			rows, psprintf("SELECT FROM ONLY %s AS kept, fresh WHERE %s AND %s LIMIT 1",
						   part->sql_name, lsh_same_key_sql(part), lsh_differ_sql(part, "fresh.")));
		whole = SPI_processed == 0;
	}
	if (!whole)
		ereport(
			ERROR,
			(errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			 errmsg("row security keeps this run from replacing every row of %s", part->sql_name),
			 errhint("Run as a role that may change all its rows, or use another output.")));
}

void
lsh_rows_delete_others(LshRows *rows)
{
	const LshPart *part = rows->part;

	if (part->nkey > 0)
		execute_with_fresh(
			rows,
			psprintf("DELETE FROM ONLY %s AS kept WHERE NOT EXISTS (SELECT FROM fresh WHERE %s)",
					 part->sql_name, lsh_same_key_sql(part)));
	if (check_enable_rls(part->relid, InvalidOid, true) == RLS_ENABLED)
		check_nothing_was_hidden(rows);
	tuplestore_end(rows->store);

	/* Not sooner, since rows in the store may point into its TOAST table. */
	if (OidIsValid(rows->heap))
	{
		ObjectAddress heap = {RelationRelationId, rows->heap, 0};

		performDeletion(&heap, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
		CommandCounterIncrement();
	}
}
