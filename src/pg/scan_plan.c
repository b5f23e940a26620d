/* Deciding how to read a source. */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "executor/executor.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "parser/parsetree.h"
#include "storage/bufmgr.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/rel.h"

#include "base/random.h"
#include "pg/key.h"
#include "pg/query.h"
#include "pg/scan_plan.h"

/* A place has 16 bits for the heap. */
#define MOST_HEAPS 65536

/* The index of each of "wanted" in plan->columns, to which those that it lacks are added. */
static List *
add_columns(LshScanPlan *plan, List *wanted)
{
	List *indexes = NIL;
	ListCell *cell;

	foreach (cell, wanted)
	{
		int index = 0;

		plan->columns = list_append_unique_ptr(plan->columns, lfirst(cell));
		while (list_nth(plan->columns, index) != lfirst(cell))
			index++;
		indexes = lappend_int(indexes, index);
	}
	return indexes;
}

/* With indexes ruled out, the shape of the plan does not depend on statistics. */
static PlannedStmt *
plan_sequentially(Query *query, const char *sql)
{
	int level = NewGUCNestLevel();
	PlannedStmt *statement;

	lsh_set_for_now("enable_seqscan", "on");
	lsh_set_for_now("enable_indexscan", "off");
	lsh_set_for_now("enable_indexonlyscan", "off");
	lsh_set_for_now("enable_bitmapscan", "off");
	lsh_set_for_now("jit", "off");
	statement = lsh_query_plan(query, sql, NULL);
	AtEOXact_GUC(true, level);
	return statement;
}

static double
table_bytes(Oid relid)
{
	Relation relation = table_open(relid, AccessShareLock);
	double bytes = (double) RelationGetNumberOfBlocks(relation) * BLCKSZ;

	table_close(relation, AccessShareLock);
	return bytes;
}

/* Add the heaps under this node to the plan.  False if there is anything else there. */
static bool
collect_heaps(LshScanPlan *plan, const PlannedStmt *statement, Plan *node)
{
	Relation relation;
	LshHeap *heap;
	bool is_heap;
	ListCell *cell;

	if (IsA(node, Append))
	{
		foreach (cell, ((Append *) node)->appendplans)
			if (!collect_heaps(plan, statement, lfirst(cell)))
				return false;
		return true;
	}
	if (!IsA(node, SeqScan) || list_length(node->targetlist) != list_length(plan->columns) ||
		list_length(plan->heaps) == MOST_HEAPS)
		return false;

	heap = palloc0(sizeof(LshHeap));
	heap->relid = rt_fetch(((Scan *) node)->scanrelid, statement->rtable)->relid;
	heap->filter = node->qual;
	foreach (cell, node->targetlist)
		heap->expressions = lappend(heap->expressions, ((TargetEntry *) lfirst(cell))->expr);
	plan->heaps = lappend(plan->heaps, heap);

	relation = table_open(heap->relid, NoLock);
	is_heap = relation->rd_tableam == GetHeapamTableAmRoutine();
	if (is_heap)
	{
		heap->blocks = RelationGetNumberOfBlocks(relation);
		plan->bytes += (double) heap->blocks * BLCKSZ;
		if (OidIsValid(relation->rd_rel->reltoastrelid))
			plan->bytes += table_bytes(relation->rd_rel->reltoastrelid);
		if (RelationUsesLocalBuffers(relation) || RelationGetParallelWorkers(relation, -1) == 0)
			plan->parallel_safe = false;
	}
	table_close(relation, NoLock);
	return is_heap;
}

static bool
plan_direct(LshScanPlan *plan, const LshSource *source)
{
	char *sql = psprintf("SELECT %s FROM %s", lsh_column_list(plan->columns, ""), source->sql_name);
	Query *query = lsh_query_analyze(sql, NULL);
	PlannedStmt *statement;

	if (contain_volatile_functions((Node *) query))
		return false;
	plan->parallel_safe = max_parallel_hazard(query) == PROPARALLEL_SAFE;
	statement = plan_sequentially(query, sql);
	if (statement->subplans != NIL || statement->paramExecTypes != NIL ||
		!collect_heaps(plan, statement, statement->planTree))
		return false;
	lsh_check_types(ExecTypeFromTL(statement->planTree->targetlist), plan->columns);
	lsh_query_end(lsh_query_start(statement, sql)); /* to check the rights */
	return true;
}

static LshSharding *
sharding_of(LshSource *source)
{
	if (!source->sharding_known)
		source->sharding = lsh_find_sharding(source);
	source->sharding_known = true;
	if (source->sharding == NULL || source->identity != LSH_BY_NUMBER)
		return source->sharding;
	lsh_notice_rows_read(source->sql_name, "Many of them are equal, and nothing tells them apart.",
						 "Pass a key.");
	return source->sharding = NULL;
}

const LshScanPlan *
lsh_scan_plan(LshSource *source)
{
	LshScanPlan *plan = source->plan;
	bool keyed = source->key_given;
	LshLayout *layout;
	List *identity = keyed ? source->key : NIL;

	if (plan != NULL)
		return plan;
	plan = palloc0(sizeof(LshScanPlan));
	plan->sharding = sharding_of(source);
	if (!keyed && source->identity == LSH_BY_ADDRESS)
	{
		identity = plan->sharding != NULL ? plan->sharding->address : NIL;
		plan->by_address = identity != NIL;
		if (!plan->by_address)
			source->identity = LSH_BY_VALUES;
	}

	layout = &plan->layout;
	layout->seed = source->seed;
	layout->features = add_columns(plan, source->features);
	layout->groups = add_columns(plan, source->groups);
	layout->weight = add_columns(plan, source->weight != NULL ? list_make1(source->weight) : NIL);
	layout->identity = add_columns(plan, identity);
	layout->ncolumns = list_length(plan->columns);
	if (source->whole_rows)
		add_columns(plan, source->columns);

	plan->direct = plan->sharding == NULL && plan_direct(plan, source);
	plan->ids_may_repeat =
		keyed ? !source->key_is_unique : !plan->direct && source->identity != LSH_BY_NUMBER;
	if (!plan->direct && identity == NIL)
	{
		layout->identity = add_columns(plan, list_copy(plan->columns));
		layout->ncolumns = list_length(plan->columns);
		if (source->identity == LSH_BY_NUMBER)
			layout->identity = lappend_int(layout->identity, layout->ncolumns++);
	}

	/* Shards would have to send every key, so there only the repeats that a sketch shows count. */
	if (keyed && plan->ids_may_repeat && !source->key_checked_later && plan->sharding == NULL)
		lsh_check_key_here(source);
	source->plan = plan;
	return plan;
}

LshLayout
lsh_scan_layout(const LshScanPlan *plan, const LshShard *shard)
{
	LshLayout layout = plan->layout;

	/* Every shard has the same addresses. */
	if (shard != NULL && plan->by_address)
		layout.seed = lsh_hash_bytes(layout.seed, shard->table, strlen(shard->table));
	return layout;
}

char *
lsh_scan_query(const LshSource *source, const LshShard *shard, bool whole_rows)
{
	const LshScanPlan *plan = source->plan;
	bool numbered = source->identity == LSH_BY_NUMBER;
	int count = whole_rows || numbered ? list_length(plan->columns) : plan->layout.ncolumns;
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfoString(&sql, "SELECT ");
	for (int i = 0; i < count; i++)
		appendStringInfo(&sql, "%s%s AS c%d", i > 0 ? ", " : "",
						 quote_identifier(((LshColumn *) list_nth(plan->columns, i))->name), i);
	if (numbered)
		appendStringInfo(
			&sql,
			", pg_catalog.row_number() OVER (PARTITION BY pg_catalog.record_send(ROW(%s))) AS c%d",
			lsh_column_list(plan->columns, ""), count);
	if (shard == NULL)
		appendStringInfo(&sql, " FROM %s", source->sql_name);
	else /* the planner sends nothing from outside an OFFSET to another server */
		appendStringInfo(&sql, " FROM %sONLY %s%s AS shard%s", plan->sharding->source.before,
						 shard->table, plan->sharding->source.after,
						 shard->fenced ? " OFFSET 0" : "");
	return sql.data;
}

Oid *
lsh_scan_types(const LshScanPlan *plan)
{
	Oid *types = palloc(sizeof(Oid) * (list_length(plan->columns) + 1));
	ListCell *cell;

	foreach (cell, plan->columns)
		types[foreach_current_index(cell)] = ((LshColumn *) lfirst(cell))->type;
	types[list_length(plan->columns)] = INT8OID; /* the number, if rows are numbered */
	return types;
}
