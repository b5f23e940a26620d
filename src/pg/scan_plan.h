/*
 * How a source is to be read.
 *
 * The planner is asked for a plan of the columns that we need.  If that plan only reads heap tables
 * in sequence, perhaps with a filter and computed columns, we read those tables ourselves: it is
 * faster, lets a pilot read a few blocks, and gives rows an address.  That covers tables,
 * partitions, row security and simple views.  Any other plan is left to the executor.
 */
#ifndef LSH_SCAN_PLAN_H
#define LSH_SCAN_PLAN_H

#include "storage/block.h"

#include "pg/feed.h"
#include "pg/shards.h"

/* One heap table of a direct plan. */
typedef struct LshHeap
{
	Oid relid;
	BlockNumber blocks;
	List *filter;	   /* conditions, in the order in which they must be tested */
	List *expressions; /* one for each of the plan's columns */
} LshHeap;

typedef struct LshScanPlan
{
	List *columns; /* of LshColumn: those of the layout, then any others if whole rows are wanted */
	LshLayout layout; /* if the source is numbered, its last column is the number */
	bool ids_may_repeat;
	LshSharding *sharding;
	bool by_address;

	bool direct;
	List *heaps;
	bool parallel_safe;
	double bytes; /* of the heaps and their toast tables */
} LshScanPlan;

/* The source's plan, made if need be.  Making it checks the caller's rights. */
extern const LshScanPlan *lsh_scan_plan(LshSource *source);

/* The types of all its columns. */
extern Oid *lsh_scan_types(const LshScanPlan *plan);

/* In these two, "shard" is NULL for the source as a whole. */
extern LshLayout lsh_scan_layout(const LshScanPlan *plan, const LshShard *shard);

/* A query for the layout's columns, or for all.  It calls them c0, c1 and so on. */
extern char *lsh_scan_query(const LshSource *source, const LshShard *shard, bool whole_rows);

#endif
