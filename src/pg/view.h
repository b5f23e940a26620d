/* Views that only filter the rows of one relation and compute columns from them. */
#ifndef LSH_VIEW_H
#define LSH_VIEW_H

#include "nodes/bitmapset.h"

/*
 * The relation under such a view, now locked, or InvalidOid if "relid" is anything else.  The
 * numbers in *columns become those of the columns that they show unchanged.
 */
extern Oid lsh_view_base(Oid relid, Bitmapset **columns);

/* Put around the name of "table", or of a part of it, the two strings give an item for FROM. */
typedef struct LshUnfolded
{
	Oid table;
	char *before;
	char *after;
} LshUnfolded;

/*
 * A relation as SQL over the table beneath all its views, to be parsed under this session's search
 * path or, if "qualified", under the default one of any server.  Unfolding stops at a view that the
 * caller's own query could not stand in for.
 */
extern LshUnfolded lsh_unfold(Oid relid, bool qualified);

#endif
