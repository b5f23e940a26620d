/*
 * The assignment problem, by shortest augmenting paths (Jonker and Volgenant, 1987).
 *
 * Rows join one at a time.  A search stops at the first free column, so where most rows prefer
 * different columns, as centres do, the whole costs little more than reading the matrix once.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "cluster/match.h"

typedef enum Visit
{
	UNSEEN,
	OPEN,
	SETTLED
} Visit;

typedef struct Column
{
	double price;
	double distance; /* from the row that is joining, in costs less prices */
	int via;		 /* the row before it on that path */
	int row;		 /* its match, or -1 */
	Visit visit;
} Column;

typedef struct Matching
{
	const double *cost; /* of a row's choice i: cost[row * row_step + i * choice_step] */
	Size row_step;
	Size choice_step;
	const int *targets; /* NULL if choice i is column i */
	int degree;

	Column *columns;
	double *row_price;
	int *row_column;
	int *seen; /* the columns that this search has reached, the settled ones first */
	int nseen;
} Matching;

/* Offer each of the row's choices a path through the row, which is itself at "distance". */
static void
relax(Matching *matching, int row, double distance)
{
	const double *cost = matching->cost + row * matching->row_step;
	const int *targets = matching->targets ? matching->targets + row * matching->row_step : NULL;
	double base = distance - matching->row_price[row];

	for (int i = 0; i < matching->degree; i++)
	{
		int target = targets ? targets[i] : i;

		if (target < 0 || matching->columns[target].visit == SETTLED)
			continue;

		Column *column = &matching->columns[target];
		double offer = base + cost[i * matching->choice_step] - column->price;

		if (column->visit == UNSEEN)
		{
			column->visit = OPEN;
			matching->seen[matching->nseen++] = target;
		}
		else if (!(offer < column->distance))
			continue;
		column->distance = offer;
		column->via = row;
	}
}

/* Settle the nearest open column.  A free one wins a tie, since it ends the search. */
static int
settle(Matching *matching, int nsettled)
{
	int *seen = matching->seen;
	int best = nsettled;

	if (nsettled == matching->nseen)
		elog(ERROR, "a row has no column left to match");

	double least = matching->columns[seen[best]].distance;

	for (int i = nsettled + 1; i < matching->nseen; i++)
	{
		const Column *column = &matching->columns[seen[i]];

		if (column->distance < least || (column->distance == least && column->row < 0))
		{
			least = column->distance;
			best = i;
		}
	}

	int target = seen[best];

	seen[best] = seen[nsettled];
	seen[nsettled] = target;
	matching->columns[target].visit = SETTLED;
	return target;
}

static void
join(Matching *matching, int joining)
{
	int nsettled = 0;
	int target = -1;
	double distance = 0;

	matching->nseen = 0;
	for (int row = joining; row >= 0; row = matching->columns[target].row)
	{
		CHECK_FOR_INTERRUPTS();
		relax(matching, row, distance);
		target = settle(matching, nsettled++);
		distance = matching->columns[target].distance;
	}

	/* New prices keep every cost less prices at or above 0, and those of matches at 0. */
	matching->row_price[joining] += distance;
	for (int i = 0; i < matching->nseen; i++)
	{
		Column *column = &matching->columns[matching->seen[i]];

		if (i < nsettled && column->row >= 0)
		{
			matching->row_price[column->row] += distance - column->distance;
			column->price -= distance - column->distance;
		}
		column->visit = UNSEEN;
	}

	while (target >= 0)
	{
		int row = matching->columns[target].via;
		int released = matching->row_column[row];

		matching->columns[target].row = row;
		matching->row_column[row] = target;
		target = released;
	}
}

static int *
solve(Matching matching, int rows, int columns)
{
	matching.columns = palloc_array(Column, columns);
	matching.seen = palloc_array(int, columns);
	matching.row_price = palloc0_array(double, rows);
	matching.row_column = palloc_array(int, rows);
	for (int column = 0; column < columns; column++)
		matching.columns[column] = (Column){.row = -1, .visit = UNSEEN};

	for (int row = 0; row < rows; row++)
	{
		matching.row_column[row] = -1;
		join(&matching, row);
	}

	pfree(matching.columns);
	pfree(matching.seen);
	pfree(matching.row_price);
	return matching.row_column;
}

int *
lsh_match_sparse(const double *cost, const int *targets, int degree, int rows, int columns)
{
	Matching matching = {
		.cost = cost, .row_step = degree, .choice_step = 1, .targets = targets, .degree = degree};

	return solve(matching, rows, columns);
}

int *
lsh_match(const double *cost, int rows, int columns)
{
	if (rows <= columns)
		return lsh_match_sparse(cost, NULL, columns, rows, columns);

	/* The smaller side must be the one that joins. */
	Matching transposed = {.cost = cost, .row_step = 1, .choice_step = columns, .degree = rows};
	int *column_row = solve(transposed, columns, rows);
	int *row_column = palloc_array(int, rows);

	for (int row = 0; row < rows; row++)
		row_column[row] = -1;
	for (int column = 0; column < columns; column++)
		row_column[column_row[column]] = column;
	pfree(column_row);
	return row_column;
}
