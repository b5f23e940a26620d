/* Looking through simple views. */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/analyze.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteHandler.h"
#include "rewrite/rewriteManip.h"
#include "storage/lmgr.h"
#include "tcop/tcopprot.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"

#include "pg/query.h"
#include "pg/view.h"

#define ALIAS "base"

typedef struct SimpleView
{
	Oid base;
	bool as_caller; /* the base is read with the caller's rights, policies and user mappings */
	bool plain;		/* it reads the base's children too, and has no subquery or row lock */
	List *names;
	List *columns; /* in these and in the filter, the base is relation 1 */
	Node *filter;
} SimpleView;

static void
take_apart(const Query *query, SimpleView *view)
{
	int base = linitial_node(RangeTblRef, query->jointree->fromlist)->rtindex;
	const RangeTblEntry *entry = rt_fetch(base, query->rtable);
	ListCell *cell;

	*view = (SimpleView){.base = entry->relid,
						 .plain = entry->inh && !query->hasSubLinks && query->rowMarks == NIL,
						 .filter = copyObject(query->jointree->quals)};
	foreach (cell, query->targetList)
		if (!lfirst_node(TargetEntry, cell)->resjunk)
			view->columns =
				lappend(view->columns, copyObject(lfirst_node(TargetEntry, cell)->expr));
	ChangeVarNodes((Node *) view->columns, base, 1, 0);
	ChangeVarNodes(view->filter, base, 1, 0);
}

/* The views that PostgreSQL can update are those that have one row for a row of their base. */
static bool
read_view(Oid relid, SimpleView *view)
{
	if (get_rel_relkind(relid) != RELKIND_VIEW)
		return false;

	Relation relation = table_open(relid, NoLock);
	bool simple = view_query_is_auto_updatable(get_view_query(relation), false) == NULL;

	if (simple)
	{
		take_apart(get_view_query(relation), view);
		view->as_caller =
			RelationHasSecurityInvoker(relation) || relation->rd_rel->relowner == GetUserId();
		for (int i = 0; i < relation->rd_att->natts; i++)
			view->names =
				lappend(view->names, pstrdup(NameStr(TupleDescAttr(relation->rd_att, i)->attname)));
		LockRelationOid(view->base, AccessShareLock);
	}
	table_close(relation, NoLock);
	return simple;
}

Oid
lsh_view_base(Oid relid, Bitmapset **columns)
{
	Bitmapset *shown = NULL;
	SimpleView view;
	ListCell *cell;

	if (!read_view(relid, &view))
		return InvalidOid;
	foreach (cell, view.columns)
	{
		const Var *column = lfirst(cell);

		if (bms_is_member(foreach_current_index(cell) + 1, *columns) && IsA(column, Var) &&
			column->varattno > 0)
			shown = bms_add_member(shown, column->varattno);
	}
	*columns = shown;
	return view.base;
}

/* Replace the likes of now() - interval '1 month', which another server may not work out. */
static Node *
settle_times(Node *node, void *context)
{
	/* What lies inside these is not always run, or cannot be run on its own. */
	if (node == NULL || IsA(node, CaseExpr) || IsA(node, CoalesceExpr) ||
		IsA(node, ArrayCoerceExpr))
		return node;
	if (IsA(node, FuncExpr) || IsA(node, OpExpr) || IsA(node, SQLValueFunction))
	{
		Oid type = exprType(node);

		if ((type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID) &&
			!contain_var_clause(node) && !contain_volatile_functions(node))
			return (Node *) evaluate_expr(expression_planner((Expr *) node), type, -1, InvalidOid);
	}
	return expression_tree_mutator(node, settle_times, context);
}

/* Whether the expressions give the same on any server, and for any partition of the base. */
static bool
can_move(List *expressions)
{
	Bitmapset *used = NULL;
	int first;

	pull_varattnos((Node *) expressions, 1, &used);
	first = bms_next_member(used, -1);
	return (first < 0 || first + FirstLowInvalidHeapAttributeNumber > 0) &&
		   !contain_mutable_functions((Node *) expressions);
}

static LshUnfolded
as_sql(const SimpleView *view)
{
	List *context = deparse_context_for(ALIAS, view->base);
	int level = NewGUCNestLevel();
	StringInfoData before;
	ListCell *cell;
	char *filter;

	lsh_print_exactly();
	initStringInfo(&before);
	foreach (cell, view->columns)
		appendStringInfo(&before, "%s%s AS %s", before.len > 0 ? ", " : "",
						 deparse_expression(lfirst(cell), context, true, false),
						 quote_identifier(list_nth(view->names, foreach_current_index(cell))));
	filter = view->filter ? deparse_expression(view->filter, context, true, false) : NULL;
	AtEOXact_GUC(true, level);
	return (LshUnfolded){view->base, psprintf("(SELECT %s FROM ", before.data),
						 filter ? psprintf(" AS " ALIAS " WHERE %s)", filter) : " AS " ALIAS ")"};
}

/* SQL cannot always say which operator was meant, as in IS DISTINCT FROM. */
static bool
reads_back(const SimpleView *view, const LshUnfolded *unfolded)
{
	char *sql = psprintf("%s%s%s", unfolded->before, lsh_relation_sql(view->base), unfolded->after);
	SimpleView parsed;

	take_apart(parse_analyze_fixedparams(linitial(pg_parse_query(sql)), sql, NULL, 0, NULL),
			   &parsed);
	return equal(parsed.columns, view->columns) && equal(parsed.filter, view->filter);
}

static bool
unfold_once(Oid relid, bool qualified, LshUnfolded *layer)
{
	SimpleView view;

	if (!read_view(relid, &view) || !view.plain || !view.as_caller || !lsh_may_select(relid) ||
		!lsh_may_select(view.base))
		return false;
	view.filter = settle_times(view.filter, NULL);
	if (!can_move(lappend(list_copy(view.columns), view.filter)))
		return false;

	int level = NewGUCNestLevel();

	if (qualified)
		lsh_set_for_now("search_path", "pg_catalog");
	*layer = as_sql(&view);

	bool exact = reads_back(&view, layer);

	AtEOXact_GUC(true, level);
	return exact;
}

LshUnfolded
lsh_unfold(Oid relid, bool qualified)
{
	LshUnfolded whole = {relid, "", ""};
	LshUnfolded layer;

	while (unfold_once(whole.table, qualified, &layer))
		whole = (LshUnfolded){layer.table, psprintf("%s%s", whole.before, layer.before),
							  psprintf("%s%s", layer.after, whole.after)};
	return whole;
}
