/* Writing read-only queries, and running them under the active snapshot. */
#ifndef LSH_QUERY_H
#define LSH_QUERY_H

#include "executor/execdesc.h"
#include "nodes/parsenodes.h"

typedef void (*LshRowVisitor)(void *context, const Datum *values, const bool *nulls);

/* Show the visitor each row, in the caller's memory context.  "argument" is $1, or NULL. */
extern void lsh_query_rows(const char *sql, const bytea *argument, LshRowVisitor visit,
						   void *context);

/* The same for a query of these LshColumn, whose types are checked. */
extern void lsh_query_columns(const char *sql, const bytea *argument, List *columns,
							  LshRowVisitor visit, void *context);

/*
 * Raise an error unless a query's first columns have the types of these.  No lock keeps a schema
 * from being renamed, so a source's name can come to mean another table during a call.
 */
extern void lsh_check_types(TupleDesc result, List *columns);

/* The first value of a query's first row, copied, or false if there is none or it is NULL. */
extern bool lsh_query_value(const char *sql, Datum *value);

/* For callers that look at the plan: parse and rewrite, then plan without workers. */
extern Query *lsh_query_analyze(const char *sql, const bytea *argument);
extern PlannedStmt *lsh_query_plan(Query *query, const char *sql, const bytea *argument);

/* Starting makes every check of rights that running the query would, and tells auditing hooks. */
extern QueryDesc *lsh_query_start(PlannedStmt *statement, const char *sql);
extern void lsh_query_end(QueryDesc *query);

/* The name of a locked relation, qualified and quoted. */
extern char *lsh_relation_sql(Oid relid);

/* Whether the caller may name the relation and select all its columns. */
extern bool lsh_may_select(Oid relid);

/* Change a setting until AtEOXact_GUC ends the current nest level. */
extern void lsh_set_for_now(const char *name, const char *value);

/* For as long, print values in one way that every session reads back exactly. */
extern void lsh_print_exactly(void);

#endif
