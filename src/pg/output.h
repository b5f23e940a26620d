/*
 * An output: the three relations that cluster and label write.
 *
 * A trigger that does nothing marks each as ours.  Unlike an oid it survives dump and restore, and
 * unlike a comment or a set of columns it is not copied by LIKE or CREATE TABLE AS.  Its arguments
 * say which part the relation is, and what a run put there as opposed to a user.
 *
 * Functions that run SQL expect an SPI connection.
 */
#ifndef LSH_OUTPUT_H
#define LSH_OUTPUT_H

#include "storage/lock.h"

#include "cluster/model.h"

#define LSH_RUNS_SUFFIX "_runs"

/* In the order in which they are created: a labels view reads the runs. */
typedef enum LshPartKind
{
	LSH_PART_RUNS,
	LSH_PART_CENTERS,
	LSH_PART_LABELS,
	LSH_PARTS
} LshPartKind;

typedef struct LshPart
{
	LshPartKind kind;
	char *name;		/* unqualified and unquoted */
	char *sql_name; /* qualified and quoted */
	Oid relid;		/* InvalidOid while it does not exist */
	Oid owner;
	bool is_view;
	int nkey;	   /* how many of "written" are the primary key */
	List *written; /* a table: the names of the columns that runs fill; a view: a fingerprint */
} LshPart;

typedef struct LshOutput
{
	Oid schema;
	LOCKTAG name_lock; /* held by the one run that may write */
	LshPart parts[LSH_PARTS];
} LshOutput;

/*
 * Wait for other runs on this name, then find its parts and lock them against changes of
 * definition.  Readers go on.  A relation that is not ours, or not the caller's to write, is an
 * error.
 */
extern LshOutput *lsh_output_open(Oid schema, const char *name);

/* Split an "output" argument.  *schema is InvalidOid if it names none. */
extern char *lsh_output_parse(text *argument, Oid *schema);

/* The schema in which CREATE TABLE would put a name in "schema", which may be NULL. */
extern Oid lsh_creation_schema(char *schema);

/*
 * The schema of the existing output that "argument" names, or InvalidOid.  The current schema comes
 * first, since cluster writes there, and then the whole search path.
 */
extern Oid lsh_output_find(text *argument, bool missing_ok, char **name);

/* A part of the output "name", not yet looked up. */
extern LshPart lsh_part_named(Oid schema, const char *name, LshPartKind kind);

/* Find and lock the relation that has the part's name.  Returns whether it is ours. */
extern bool lsh_part_find(Oid schema, LshPart *part);

extern void lsh_part_drop(const LshPart *part);

/* Look the part up again, after creating, altering or dropping it. */
extern void lsh_part_refresh(const LshOutput *output, LshPart *part);

/* The statement that marks a part as ours, with these values of nkey and written. */
extern char *lsh_part_mark_sql(const LshPart *part, int nkey, List *written);

extern bool lsh_is_mark(Oid trigger_function);

/* The last committed run's model, whatever the isolation level, or NULL.  *run is its number or 0.
 */
extern LshModel *lsh_output_last_run(const LshOutput *output, int64 *run);

/*
 * Take exclusive locks on every part, without ever deadlocking with a reader or holding one up for
 * long.  Returns false, with none taken, if readers stay in the way.
 */
extern bool lsh_output_try_exclusive(const LshOutput *output);

/* The same, but then wait for the readers, as DDL would. */
extern void lsh_output_lock_exclusive(const LshOutput *output);

/* Where a string stands in a list of them, or -1. */
extern int lsh_name_position(List *names, const char *name);

extern void lsh_execute(const char *sql);

/* Run a query with the latest snapshot.  The rows are in SPI_tuptable. */
extern void lsh_query_latest(const char *sql);

/* In PG_CATCH: throw the error again, reworded if it has this code. */
extern void lsh_rethrow(MemoryContext context, int code, const char *message, const char *hint);

#endif
