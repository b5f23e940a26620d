/* Counting the rows that each pair of labels shares, and how far the two labellings agree. */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/select.h"
#include "cluster/contingency.h"
#include "cluster/match.h"
#include "cluster/sets.h"

#define FIRST_CELLS 16 /* small, since a grouped aggregate has one table for each group */
#define MAX_ROWS (INT64CONST(1) << 60) /* the most that a stored count may be */

typedef struct Pair
{
	uint64 cluster;
	uint64 truth;
} Pair;

typedef struct Slot
{
	Pair pair;
	int64 count;
	char status;
} Slot;

#define SH_PREFIX slots
#define SH_ELEMENT_TYPE Slot
#define SH_KEY_TYPE Pair
#define SH_KEY pair
#define SH_HASH_KEY(table, key) ((uint32) lsh_hash_add(lsh_mix((key).cluster), (key).truth))
#define SH_EQUAL(table, a, b) ((a).cluster == (b).cluster && (a).truth == (b).truth)
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

struct LshContingency
{
	slots_hash *slots;
	int64 rows;
};

/* The cells with each side's labels renumbered from 0, and the rows that each label has. */
typedef struct Margins
{
	int count;
	LshCell *cells;
	int clusters;
	int classes;
	double *cluster_size;
	double *class_size;
} Margins;

LshContingency *
lsh_contingency_create(void)
{
	LshContingency *table = palloc0(sizeof(LshContingency));

	table->slots = slots_create(CurrentMemoryContext, FIRST_CELLS, NULL);
	return table;
}

void
lsh_contingency_add(LshContingency *table, LshCell cell)
{
	bool found;
	Slot *slot = slots_insert(table->slots, (Pair){cell.cluster, cell.truth}, &found);

	table->rows += cell.count;
	slot->count = cell.count + (found ? slot->count : 0);

	/* At each doubling of the cells, allow for the table's next two sizes being held at once. */
	if (!found && (table->slots->members & (table->slots->members - 1)) == 0)
		lsh_require_memory(6.0 * sizeof(Slot) * table->slots->members,
						   "so many distinct pairs of labels");
}

static int
compare_cells(const void *left, const void *right)
{
	const LshCell *a = left, *b = right;

	CHECK_FOR_INTERRUPTS();
	if (a->cluster != b->cluster)
		return a->cluster < b->cluster ? -1 : 1;
	return (a->truth > b->truth) - (a->truth < b->truth);
}

LshCell *
lsh_contingency_cells(const LshContingency *table, int *count)
{
	LshCell *cells =
		palloc_extended((Size) table->slots->members * sizeof(LshCell), MCXT_ALLOC_HUGE);
	slots_iterator iterator;
	Slot *slot;

	*count = 0;
	slots_start_iterate(table->slots, &iterator);
	while ((slot = slots_iterate(table->slots, &iterator)) != NULL)
		cells[(*count)++] = (LshCell){slot->pair.cluster, slot->pair.truth, slot->count};
	qsort(cells, *count, sizeof(LshCell), compare_cells);
	return cells;
}

void
lsh_contingency_walk(LshCodec *codec, LshContingency *table)
{
	bool reading = lsh_codec_reading(codec);
	int count = 0;
	LshCell *cells = reading ? NULL : lsh_contingency_cells(table, &count);

	lsh_codec_int(codec, "cells", &count, 0, PG_INT32_MAX);
	for (int i = 0; i < count; i++)
	{
		LshCell cell = reading ? (LshCell){0} : cells[i];

		CHECK_FOR_INTERRUPTS();
		lsh_codec_uint64(codec, "cluster", &cell.cluster);
		lsh_codec_uint64(codec, "truth", &cell.truth);
		lsh_codec_count(codec, "count", &cell.count);
		lsh_codec_require(codec, cell.count > 0 && cell.count <= MAX_ROWS - table->rows,
						  "A count of rows is out of range.");
		if (reading)
			lsh_contingency_add(table, cell);
	}
	if (!reading)
		pfree(cells);
}

/* Replace one side's labels with their ranks.  Returns how many there are, and each one's rows. */
static int
rank_labels(LshCell *cells, int count, bool truth, double **sizes)
{
	uint64 *labels = lsh_big_array(uint64, count);
	int32 *order;
	int rank = 0;

	for (int i = 0; i < count; i++)
		labels[i] = truth ? cells[i].truth : cells[i].cluster;
	order = lsh_order(labels, count);
	*sizes = lsh_big_array(double, count);
	for (int i = 0; i < count; i++)
	{
		LshCell *cell = &cells[order[i]];

		rank += i > 0 && labels[order[i]] != labels[order[i - 1]];
		*(truth ? &cell->truth : &cell->cluster) = rank;
		(*sizes)[rank] += cell->count;
	}
	lsh_big_free(order);
	lsh_big_free(labels);
	return rank + 1;
}

/* Takes over "cells", of which there is at least one. */
static Margins
margins_of(LshCell *cells, int count)
{
	Margins margins = {.count = count, .cells = cells};

	margins.clusters = rank_labels(cells, count, false, &margins.cluster_size);
	margins.classes = rank_labels(cells, count, true, &margins.class_size);
	return margins;
}

static void
free_margins(Margins *margins)
{
	lsh_big_free(margins->cluster_size);
	lsh_big_free(margins->class_size);
}

/* The pairs of rows, in either order, that share a label. */
static double
pairs_within(const double *sizes, int count)
{
	double pairs = 0;

	for (int i = 0; i < count; i++)
		pairs += sizes[i] * (sizes[i] - 1);
	return pairs;
}

static double
entropy(const double *sizes, int count, double rows)
{
	double sum = 0;

	for (int i = 0; i < count; i++)
		sum += sizes[i] / rows * log(rows / sizes[i]);
	return sum;
}

static double
adjusted_rand(const Margins *margins, double rows)
{
	double all = rows * (rows - 1);
	double clustered = pairs_within(margins->cluster_size, margins->clusters);
	double classed = pairs_within(margins->class_size, margins->classes);
	double both = 0;

	for (int i = 0; i < margins->count; i++)
		both += (double) margins->cells[i].count * (margins->cells[i].count - 1);
	return 2 * (both * all - clustered * classed) /
		   (clustered * (all - classed) + classed * (all - clustered));
}

static double
normalized_information(const Margins *margins, double rows)
{
	double shared = 0;

	for (int i = 0; i < margins->count; i++)
	{
		LshCell cell = margins->cells[i];
		double apart = margins->cluster_size[cell.cluster] * margins->class_size[cell.truth];

		shared += cell.count / rows * log(cell.count * rows / apart);
	}
	return 2 * Max(shared, 0) /
		   (entropy(margins->cluster_size, margins->clusters, rows) +
			entropy(margins->class_size, margins->classes, rows));
}

static double
f_measure(const Margins *margins, double rows)
{
	double *best = lsh_big_array(double, margins->classes);
	double sum = 0;

	for (int i = 0; i < margins->count; i++)
	{
		LshCell cell = margins->cells[i];
		double sizes = margins->cluster_size[cell.cluster] + margins->class_size[cell.truth];

		best[cell.truth] = fmax(best[cell.truth], 2.0 * cell.count / sizes);
	}
	for (int i = 0; i < margins->classes; i++)
		sum += margins->class_size[i] * best[i];
	lsh_big_free(best);
	return sum / rows;
}

LshAgreement
lsh_agreement(const LshContingency *table)
{
	LshAgreement result = {1, 1, 1};
	LshCell *cells;
	Margins margins;
	int count;

	if (table->rows == 0)
		return (LshAgreement){NAN, NAN, NAN};
	cells = lsh_contingency_cells(table, &count);
	margins = margins_of(cells, count);

	/* Equal labellings agree fully, also where the formulas would give 0 / 0. */
	if (margins.clusters < count || margins.classes < count)
		result = (LshAgreement){adjusted_rand(&margins, table->rows),
								normalized_information(&margins, table->rows),
								f_measure(&margins, table->rows)};
	free_margins(&margins);
	pfree(cells);
	return result;
}

/* The rows that the best matching within these cells gets right.  Renumbers their labels. */
static int64
match_cells(LshCell *cells, int count)
{
	Margins margins;
	Size classes;
	double *cost;
	int *match;
	int64 right = 0;

	if (count == 1)
		return cells[0].count;
	margins = margins_of(cells, count);
	classes = margins.classes;
	lsh_require_memory((double) sizeof(double) * margins.clusters * classes,
					   "the pairings of so many distinct labels");
	cost = lsh_big_array(double, classes *margins.clusters);
	for (int i = 0; i < count; i++)
		cost[cells[i].cluster * classes + cells[i].truth] = -cells[i].count;
	match = lsh_match(cost, margins.clusters, margins.classes);
	for (int i = 0; i < count; i++)
		if (match[cells[i].cluster] == (int) cells[i].truth)
			right += cells[i].count;
	pfree(match);
	lsh_big_free(cost);
	free_margins(&margins);
	return right;
}

/* For each cell, a number that it shares with the cells that a chain of labels joins it to. */
static uint64 *
connect_cells(const Margins *margins)
{
	int *parent = lsh_big_array(int, (Size) margins->clusters + margins->classes);
	uint64 *component = lsh_big_array(uint64, margins->count);

	for (int node = 0; node < margins->clusters + margins->classes; node++)
		parent[node] = node;
	for (int i = 0; i < margins->count; i++)
		lsh_unite_sets(parent, margins->cells[i].cluster,
					   margins->clusters + margins->cells[i].truth);
	for (int i = 0; i < margins->count; i++)
		component[i] = lsh_find_set(parent, margins->cells[i].cluster);
	lsh_big_free(parent);
	return component;
}

/* Labels that share no rows are matched apart, so many labels that nearly agree stay cheap. */
double
lsh_accuracy(const LshContingency *table)
{
	LshCell *cells, *part;
	Margins margins;
	uint64 *component;
	int32 *order;
	int64 right = 0;
	int count, held = 0;

	if (table->rows == 0)
		return NAN;
	cells = lsh_contingency_cells(table, &count);
	margins = margins_of(cells, count);
	component = connect_cells(&margins);
	order = lsh_order(component, count);
	part = lsh_big_array(LshCell, count);
	for (int i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		part[held++] = cells[order[i]];
		if (i + 1 == count || component[order[i + 1]] != component[order[i]])
		{
			right += match_cells(part, held);
			held = 0;
		}
	}
	lsh_big_free(part);
	lsh_big_free(order);
	lsh_big_free(component);
	free_margins(&margins);
	pfree(cells);
	return (double) right / table->rows;
}
