/* Deciding how to read a source. */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "executor/executor.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "catalog/pg_proc.h"
#include "parser/parsetree.h"
#include "storage/bufmgr.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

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
	static const char *const settings[][2] = {{"enable_seqscan", "on"},
											  {"enable_indexscan", "off"},
											  {"enable_indexonlyscan", "off"},
											  {"enable_bitmapscan", "off"},
											  {"jit", "off"}};
	int level = NewGUCNestLevel();
	PlannedStmt *statement;

	for (size_t i = 0; i < lengthof(settings); i++)
		set_config_option(settings[i][0], settings[i][1], PGC_USERSET, PGC_S_SESSION,
						  GUC_ACTION_SAVE, true, 0, false);
	statement = pg_plan_query(query, sql, 0, NULL);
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
		if (RelationUsesLocalBuffers(relation))
			plan->parallel_safe = false;
	}
	table_close(relation, NoLock);
	return is_heap;
}

/* Starting the executor makes every check that the query would, and tells auditing hooks. */
static void
check_rights(PlannedStmt *statement, const char *sql)
{
	QueryDesc *query = CreateQueryDesc(statement, sql, GetActiveSnapshot(), InvalidSnapshot,
									   None_Receiver, NULL, NULL, 0);

	ExecutorStart(query, 0);
	ExecutorFinish(query);
	ExecutorEnd(query);
	FreeQueryDesc(query);
}

static bool
plan_direct(LshScanPlan *plan, const LshSource *source)
{
	char *sql = psprintf("SELECT %s FROM %s", lsh_column_list(plan->columns, ""), source->sql_name);
	Query *query = linitial(
		pg_analyze_and_rewrite_fixedparams(linitial(pg_parse_query(sql)), sql, NULL, 0, NULL));
	PlannedStmt *statement;

	if (contain_volatile_functions((Node *) query))
		return false;
	plan->parallel_safe = max_parallel_hazard(query) == PROPARALLEL_SAFE;
	statement = plan_sequentially(query, sql);
	if (statement->subplans != NIL || statement->paramExecTypes != NIL ||
		!collect_heaps(plan, statement, statement->planTree))
		return false;
	check_rights(statement, sql);
	return true;
}

const LshScanPlan *
lsh_scan_plan(LshSource *source)
{
	LshScanPlan *plan = source->plan;
	LshLayout *layout;
	bool keyed = source->key_given || source->key_is_unique;

	if (plan != NULL)
		return plan;
	plan = palloc0(sizeof(LshScanPlan));
	layout = &plan->layout;
	layout->seed = source->seed;
	layout->features = add_columns(plan, source->features);
	layout->groups = add_columns(plan, source->groups);
	layout->weight = add_columns(plan, source->weight != NULL ? list_make1(source->weight) : NIL);
	layout->identity = add_columns(plan, keyed ? source->key : NIL);
	layout->ncolumns = list_length(plan->columns);
	if (source->whole_rows)
		add_columns(plan, source->columns);

	plan->direct = plan_direct(plan, source);
	plan->ids_may_repeat = keyed ? !source->key_is_unique : !plan->direct && !source->numbered;
	if (!plan->direct && !keyed)
	{
		/* With neither key nor place, a row is known by its values. */
		layout->identity = add_columns(plan, list_copy(plan->columns));
		layout->ncolumns = list_length(plan->columns);
		if (source->numbered)
			layout->identity = lappend_int(layout->identity, layout->ncolumns++);
	}
	source->plan = plan;
	return plan;
}

char *
lsh_scan_query(const LshSource *source, const char *relation, bool whole_rows)
{
	const LshScanPlan *plan = source->plan;
	int count = whole_rows || source->numbered ? list_length(plan->columns) : plan->layout.ncolumns;
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfoString(&sql, "SELECT ");
	for (int i = 0; i < count; i++)
		appendStringInfo(&sql, "%s%s AS c%d", i > 0 ? ", " : "",
						 quote_identifier(((LshColumn *) list_nth(plan->columns, i))->name), i);
	if (source->numbered)
		appendStringInfo(
			&sql,
			", pg_catalog.row_number() OVER (PARTITION BY pg_catalog.record_send(ROW(%s))) AS c%d",
			lsh_column_list(plan->columns, ""), count);
	appendStringInfo(&sql, " FROM %s", relation);
	return sql.data;
}
