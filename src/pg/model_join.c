/*
 * Letting a table that is joined to a model be read in parallel.
 *
 * Before PostgreSQL 18 a parallel nested loop can only read its inner table afresh for each outer
 * row.  That is so dear that "FROM readings, models" gets no workers.  We offer the planner the
 * plan that it lacks, in which each process keeps the models' rows.
 */
#include "postgres.h"

#include "fmgr.h"
#include "nodes/nodeFuncs.h"
#include "nodes/supportnodes.h"
#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"

/* Invalid until the first query that scores is planned. */
static Oid model_type;
static set_join_pathlist_hook_type previous_hook;

static bool
gives_model(const RelOptInfo *relation)
{
	ListCell *cell;

	foreach (cell, relation->reltarget->exprs)
		if (exprType(lfirst(cell)) == model_type)
			return true;
	return false;
}

static void
add_parallel_join(PlannerInfo *root, RelOptInfo *join, RelOptInfo *rows, RelOptInfo *models,
				  JoinType type, JoinPathExtraData *extra)
{
	Path *inner = models->cheapest_total_path;

	if (previous_hook != NULL)
		previous_hook(root, join, rows, models, type, extra);
	if ((type != JOIN_INNER && type != JOIN_LEFT) || !enable_material || !join->consider_parallel ||
		!bms_is_empty(join->lateral_relids) || rows->partial_pathlist == NIL || inner == NULL ||
		!inner->parallel_safe || inner->param_info != NULL || !gives_model(models))
		return;

	Path *outer = linitial(rows->partial_pathlist);
	Path *kept = (Path *) create_material_path(models, inner);
	JoinCostWorkspace costs;

	initial_cost_nestloop(root, &costs, type, outer, kept, extra);
	add_partial_path(join, (Path *) create_nestloop_path(root, join, type, &costs, extra, outer,
														 kept, extra->restrictlist, NIL, NULL));
}

/*
 * The planner shows it each call of predict or assign before it considers any join.  It also asks
 * what the step of an aggregate costs, which loads the library in time for aggregate_plan.c.
 */
PG_FUNCTION_INFO_V1(lsh_sql_planner_support);
Datum
lsh_sql_planner_support(PG_FUNCTION_ARGS)
{
	Node *request = (Node *) PG_GETARG_POINTER(0);

	if (IsA(request, SupportRequestSimplify))
	{
		if (!OidIsValid(model_type))
		{
			previous_hook = set_join_pathlist_hook;
			set_join_pathlist_hook = add_parallel_join;
		}
		model_type = exprType(linitial(((SupportRequestSimplify *) request)->fcall->args));
	}
	PG_RETURN_POINTER(NULL);
}
