/* Turning the rows of a scan into batches for a job. */
#ifndef LSH_FEED_H
#define LSH_FEED_H

#include "pg/reader.h"
#include "pg/scan.h"

/* The part that each column of a scan plays.  Lists hold indexes of columns, from 0. */
typedef struct LshLayout
{
	int ncolumns;
	List *features;
	List *identity; /* NIL if rows are identified by their places */
	List *groups;
	List *weight; /* one or none */
	uint64 seed;
} LshLayout;

/* The same layout for rows in which column i stands at positions[i]. */
extern LshLayout lsh_layout_move(const LshLayout *layout, const int *positions, int ncolumns);

typedef struct LshRowIds LshRowIds;

/* "types" has one entry for each of the layout's columns. */
extern LshRowIds *lsh_row_ids_create(const LshLayout *layout, const Oid *types);
extern uint64 lsh_row_id(const LshRowIds *ids, const Datum *values, const bool *nulls,
						 uint64 place);

typedef struct LshFeed LshFeed;

/* The job allocates in the memory context that is current now. */
extern LshFeed *lsh_feed_create(const LshLayout *layout, const Oid *types, const LshJob *job,
								void *state);
extern void lsh_feed_row(LshFeed *feed, const Datum *values, const bool *nulls, uint64 place);

/* Hand the last rows to the job, and release the feed. */
extern void lsh_feed_finish(LshFeed *feed);

/* Walk all that another process needs to run a part of a scan.  Reading makes an empty state. */
extern void lsh_job_walk(LshCodec *codec, LshLayout *layout, const LshJob **job, void **state);

#endif
