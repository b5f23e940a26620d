/* A relation to be read, with the caller's column names resolved. */
#ifndef LSH_SOURCE_H
#define LSH_SOURCE_H

#include "access/attnum.h"

#include "sample/space.h"

typedef struct LshColumn
{
	char *name;
	AttrNumber number;
	Oid type;
	int32 typmod;
	Oid collation;
} LshColumn;

typedef struct LshSource
{
	Oid relid; /* locked until the end of the transaction */
	char relkind;
	char *name;			/* unqualified and unquoted */
	char *sql_name;		/* qualified and quoted */
	List *columns;		/* of LshColumn, as are the lists below: all of them */
	List *features;		/* one for each feature of "space" */
	List *key;			/* NIL if there is none */
	bool key_is_unique; /* a constraint says so */
	LshColumn *weight;
	List *groups; /* strata or truth */
	LshSpace *space;
} LshSource;

/* Resolve options->features, key, categorical, weight_column and by, and check the rights. */
extern LshSource *lsh_source_open(Oid relid, const LshOptions *options);

/* The same, but to be read as points of a model's space.  Uses key, weight_column and by. */
extern LshSource *lsh_source_open_as(Oid relid, LshSpace *space, const LshOptions *options);

/* Quoted names with commas between, each after "prefix". */
extern char *lsh_column_list(List *columns, const char *prefix);

#endif
