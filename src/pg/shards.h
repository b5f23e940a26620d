/* Sources whose rows lie on other servers, behind postgres_fdw or Citus. */
#ifndef LSH_SHARDS_H
#define LSH_SHARDS_H

#include "utils/relcache.h"

#include "pg/source.h"
#include "pg/view.h"

/* A table that holds some of a source's rows. */
typedef struct LshShard
{
	Oid relid;
	char *table;	 /* qualified and quoted */
	char *name;		 /* for messages */
	Oid server;		 /* invalid for a local table */
	bool runs_scans; /* it is behind postgres_fdw, and nothing has shown that it lacks lshsample */
	bool fenced;	 /* nothing of ours may be sent to it */
} LshShard;

typedef struct LshSharding
{
	LshUnfolded source; /* the sharded table, and any views over it */
	bool citus;			/* Citus sends a query on the source to its shards */
	List *shards;		/* otherwise, the LshShard to query one by one */
	List *address;		/* of LshColumn: columns that tell a shard's rows apart, or NIL */
} LshSharding;

/* NULL if the source is not sharded, or the caller may only read it as a whole. */
extern LshSharding *lsh_find_sharding(const LshSource *source);

/* How Citus spreads a table over its workers. */
typedef struct LshDistribution
{
	char *column;
	bool by_hash;
	int colocation; /* equal for tables whose shards lie together */
} LshDistribution;

/* NULL unless the table has a distribution column. */
extern LshDistribution *lsh_citus_distribution(Oid relid);

/* Whether Citus keeps the table's rows in shards, as also for its reference and local tables. */
extern bool lsh_citus_manages(Relation table);

/* Whether the table and its partitions are heaps.  A columnar scan gives no ctid or tableoid. */
extern bool lsh_has_addresses(Oid relid);

/* Say that the rows of a source or shard cannot be sketched where they lie. */
extern void lsh_notice_rows_read(const char *name, const char *why, const char *remedy);

/* Say that the shard's rows will be read, and arrange for that. */
extern void lsh_shard_read_rows(LshShard *shard, const char *why);

/* Until the callback is taken off error_context_stack, errors name the shard. */
extern void lsh_shard_blame(ErrorContextCallback *callback, const LshShard *shard);

#endif
