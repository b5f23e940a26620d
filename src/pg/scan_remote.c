/*
 * Shards that work at the same time.
 *
 * An Append node would only overlap them if each server had the option async_capable, and could not
 * say which of them failed.  So we make the wrapper's asynchronous calls ourselves: ask every
 * server, then wait for one after another.  A connection takes one request at a time, so tables
 * that share a server take turns.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "foreign/fdwapi.h"
#include "nodes/nodeFuncs.h"
#include "utils/guc.h"

#include "pg/progress.h"
#include "pg/query.h"
#include "pg/scan_part.h"
#include "pg/scan_remote.h"

typedef struct Request
{
	const LshShard *shard;
	QueryDesc *query;
	AsyncRequest async;
} Request;

typedef struct ShardScan
{
	const LshSource *source;
	const LshJob *job;
	void *state;
	int done;
} ShardScan;

static bytea *
setup_for(const ShardScan *scan, const LshShard *shard)
{
	LshLayout layout = lsh_scan_layout(scan->source->plan, shard);

	return lsh_part_setup(&layout, scan->job, scan->state);
}

static void
count_done(ShardScan *scan)
{
	lsh_progress_update(++scan->done, list_length(scan->source->plan->sharding->shards));
}

/*
 * postgres_fdw keeps back any expression on a column whose type is not built in, such as an enum, a
 * domain or a vector.  But it sends only the column's name, and the shard looks up the type itself.
 * So the planner is told another type, and the plan must be run only if all of it is sent.
 */
static bool
hide_types(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, hide_types, context, 0);
	if (IsA(node, TargetEntry))
	{
		Var *column = (Var *) ((TargetEntry *) node)->expr;

		if (IsA(column, Var) && column->vartype >= FirstGenbkiObjectId)
			column->vartype = TEXTOID;
	}
	return expression_tree_walker(node, hide_types, context);
}

/* A table that seems small, as one never analyzed does, could look cheaper to aggregate here. */
static PlannedStmt *
plan_remotely(Query *query, const char *sql, const bytea *setup)
{
	int level = NewGUCNestLevel();
	PlannedStmt *statement;

	lsh_set_for_now("cpu_tuple_cost", "1000");
	lsh_set_for_now("jit", "off");
	statement = lsh_query_plan(query, sql, setup);
	AtEOXact_GUC(true, level);
	return statement;
}

/* NULL if the planner would not send the whole query. */
static Request *
send_request(const ShardScan *scan, LshShard *shard)
{
	char *sql = lsh_part_query(scan->source, shard);
	bytea *setup = setup_for(scan, shard);
	Query *query = lsh_query_analyze(sql, setup);
	PlannedStmt *statement;
	ErrorContextCallback blame;
	Request *request;

	hide_types((Node *) query, NULL);
	lsh_shard_blame(&blame, shard);
	statement = plan_remotely(query, sql, setup);
	error_context_stack = blame.previous;
	if (!IsA(statement->planTree, ForeignScan))
	{
		lsh_shard_read_rows(
			shard,
			scan->source->relkind == RELKIND_VIEW
				? "The server lacks the option, or the view uses a type or function that is not sent there."
				: "The server lacks the option, or there are too many columns of mixed types.");
		return NULL;
	}
	statement->planTree->async_capable = true;
	request = palloc0(sizeof(Request));
	request->shard = shard;

	lsh_shard_blame(&blame, shard);
	request->query = lsh_query_start(statement, sql);
	request->async.requestee = request->query->planstate;
	((ForeignScanState *) request->async.requestee)
		->fdwroutine->ForeignAsyncRequest(&request->async);
	error_context_stack = blame.previous;
	return request;
}

/* postgres_fdw's notify callback waits for the rest of an answer, and can be cancelled. */
static void
receive_answer(ShardScan *scan, Request *request)
{
	AsyncRequest *async = &request->async;
	ErrorContextCallback blame;
	bool is_null = true;
	Datum result = 0;

	lsh_shard_blame(&blame, request->shard);
	while (!async->request_complete)
	{
		async->callback_pending = false;
		((ForeignScanState *) async->requestee)->fdwroutine->ForeignAsyncNotify(async);
	}
	if (!TupIsNull(async->result))
		result = slot_getattr(async->result, 1, &is_null);
	if (!is_null)
		lsh_part_add(result, scan->job, scan->state);
	lsh_query_end(request->query);
	error_context_stack = blame.previous;
	count_done(scan);
}

static void
scan_here(ShardScan *scan, const LshShard *shard)
{
	ErrorContextCallback blame;

	lsh_shard_blame(&blame, shard);
	lsh_part_run(lsh_part_query(scan->source, shard), setup_for(scan, shard), scan->job,
				 scan->state);
	error_context_stack = blame.previous;
	count_done(scan);
}

/* Scan one table of each server, and the local ones meanwhile.  Returns those that are left. */
static List *
scan_round(ShardScan *scan, List *shards)
{
	List *busy = NIL;
	List *requests = NIL;
	List *here = NIL;
	List *left = NIL;
	ListCell *cell;

	foreach (cell, shards)
	{
		LshShard *shard = lfirst(cell);
		Request *request = NULL;

		if (OidIsValid(shard->server) && list_member_oid(busy, shard->server))
		{
			left = lappend(left, shard);
			continue;
		}
		busy = lappend_oid(busy, shard->server);
		if (shard->runs_scans)
			request = send_request(scan, shard);
		if (request != NULL)
			requests = lappend(requests, request);
		else
			here = lappend(here, shard);
	}
	foreach (cell, here)
		scan_here(scan, lfirst(cell));
	foreach (cell, requests)
		receive_answer(scan, lfirst(cell));
	return left;
}

void
lsh_scan_shards(const LshSource *source, const LshJob *job, void *state)
{
	ShardScan scan = {source, job, state, 0};

	for (List *left = source->plan->sharding->shards; left != NIL;)
		left = scan_round(&scan, left);
}
