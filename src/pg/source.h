/* A relation to be read, with the caller's column names resolved. */
#ifndef LSH_SOURCE_H
#define LSH_SOURCE_H

#include "pg/columns.h"

/* How rows that have no key are told apart when they come from a query, from cheapest to surest. */
typedef enum LshIdentity
{
	LSH_BY_ADDRESS, /* on a shard */
	LSH_BY_VALUES,
	LSH_BY_NUMBER /* their values and a number among their equals, which takes a sort */
} LshIdentity;

typedef struct LshSource
{
	Oid relid; /* locked until the end of the transaction */
	char relkind;
	char *name;			/* unqualified and unquoted */
	char *sql_name;		/* qualified and quoted */
	List *columns;		/* of LshColumn, as are the lists below: all of them */
	List *features;		/* one for each feature of "space" */
	List *key;			/* NIL if there is none */
	bool key_is_unique; /* an index guarantees it */
	LshColumn *weight;
	List *groups; /* strata or truth */
	LshSpace *space;
	bool *unlisted_text; /* by feature, as lsh_is_unlisted_text; NULL if a model set the features */

	/* How it is scanned; see scan.h. */
	uint64 seed;
	bool key_given;			/* it is said to be unique, so a repeat is an error */
	bool key_checked_later; /* by the labels table, so that the scans need not */
	bool whole_rows;		/* the caller will fetch rows with all their columns */
	LshIdentity identity;	/* the first way to try for a query's rows; raised when ids repeat */
	bool sharding_known;
	struct LshSharding *sharding;
	struct LshScanPlan *plan; /* made by the first scan */
} LshSource;

/* Resolve options->features, key, categorical, weight_column and by, and check the rights. */
extern LshSource *lsh_source_open(Oid relid, const LshOptions *options);

/* The same, to return whole rows.  A sampler that measures no distances needs no features. */
extern LshSource *lsh_source_open_to_sample(Oid relid, const LshOptions *options);

/*
 * The same, but to be read as points of a model's space.  Uses key, weight_column and by.  If the
 * space's features have no names, they become the source's.
 */
extern LshSource *lsh_source_open_as(Oid relid, LshSpace *space, const LshOptions *options);

#endif
