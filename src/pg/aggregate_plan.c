/*
 * Keeping a plan from running kmeans or sketch once in each parallel process.
 *
 * The planner takes a parallel safe subquery to give the same rows wherever it runs, and so lets
 * each process of a join compute its own.  But these aggregates sample, and processes can meet the
 * rows in different orders, so each would label its share of the join with a different model.
 * Calling the aggregates parallel restricted would also keep workers from sharing their input.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/namespace.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/planner.h"
#include "utils/lsyscache.h"

#include "pg/aggregate_plan.h"

static create_upper_paths_hook_type previous_hook;

static bool
samples_rows(Oid function)
{
	if (function < FirstNormalObjectId ||
		get_func_namespace(function) != get_namespace_oid("lshsample", true))
		return false;

	const char *name = get_func_name(function);

	return strcmp(name, "kmeans") == 0 || strcmp(name, "sketch") == 0;
}

static bool
has_sampling_aggregate(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if ((IsA(node, Aggref) && samples_rows(((Aggref *) node)->aggfnoid)) ||
		(IsA(node, WindowFunc) && samples_rows(((WindowFunc *) node)->winfnoid)))
		return true;
	return expression_tree_walker(node, has_sampling_aggregate, context);
}

static void
keep_in_leader(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input, RelOptInfo *output,
			   void *extra)
{
	const Query *query = root->parse;
	ListCell *cell;

	if (previous_hook != NULL)
		previous_hook(root, stage, input, output, extra);
	if (stage != UPPERREL_FINAL || root->parent_root == NULL || !output->consider_parallel ||
		!(query->hasAggs || query->hasWindowFuncs) ||
		!has_sampling_aggregate((Node *) list_make2(query->targetList, query->havingQual), NULL))
		return;
	output->consider_parallel = false;
	output->partial_pathlist = NIL;
	foreach (cell, output->pathlist)
		((Path *) lfirst(cell))->parallel_safe = false;
}

void
lsh_watch_aggregate_plans(void)
{
	previous_hook = create_upper_paths_hook;
	create_upper_paths_hook = keep_in_leader;
}
