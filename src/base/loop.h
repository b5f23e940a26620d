/* Looping over the rows of a sample, which may be so many that one pass outlasts a cancel. */
#ifndef LSH_LOOP_H
#define LSH_LOOP_H

#include "miscadmin.h"

static inline bool
lsh_goes_on(bool more)
{
	CHECK_FOR_INTERRUPTS();
	return more;
}

/* Count "row" from 0 to before "count".  Not for tasks, which run in threads. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): "row" is a name to declare. */
#define foreach_row(row, count) for (int row = 0; lsh_goes_on(row < (count)); row++)

#endif
