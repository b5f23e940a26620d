/* A scatter plot in ASCII. */
#include "postgres.h"

#include <math.h>

#include "mb/pg_wchar.h"

#include "cluster/plot.h"
#include "cluster/summary.h"

/* With the labels this fits an 80-column terminal, and looks about 3 by 2. */
#define COLUMNS 66
#define LINES 22
#define TITLE_CHARS 76
#define TICK_CHARS 24
#define SUMMARY_CHARS 80

#define NOISE_MARK '.'
#define OTHER_MARK '#' /* for clusters past the last of these */
static const char marks[] = "123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
#define NMARKS ((int) sizeof(marks) - 1)

typedef char Grid[LINES][COLUMNS];

static int
cell_of(double place, int cells)
{
	return Min((int) (place * cells), cells - 1);
}

static char *
cell_at(Grid grid, const LshDot *dot)
{
	return &grid[cell_of(dot->place[1], LINES)][cell_of(dot->place[0], COLUMNS)];
}

/* Where the numbers allow it, cluster 3 is marked 3. */
static int
mark_index(const LshModel *model, int cluster)
{
	bool by_number = model->clusters[model->k - 1].number <= NMARKS;

	return by_number ? model->clusters[cluster].number - 1 : Min(cluster, NMARKS);
}

static char
mark_at(int index)
{
	return index < NMARKS ? marks[index] : OTHER_MARK;
}

/* A cell shows the cluster with most of its dots there, which lets a rare one through. */
static void
draw_rows(Grid grid, const LshScatter *scatter)
{
	int(*votes)[NMARKS + 1] = palloc0(sizeof(*votes) * LINES * COLUMNS);
	int totals[NMARKS + 1] = {0};
	char *cells = (char *) grid;

	for (int i = 0; i < scatter->count; i++)
	{
		const LshDot *dot = &scatter->dots[i];
		int index = mark_index(scatter->model, dot->cluster);

		if (dot->noise)
			*cell_at(grid, dot) = NOISE_MARK;
		else
		{
			votes[cell_at(grid, dot) - cells][index]++;
			totals[index]++;
		}
	}
	for (int cell = 0; cell < LINES * COLUMNS; cell++)
	{
		double best = 0;

		for (int index = 0; index <= NMARKS; index++)
			if (votes[cell][index] > 0 && (double) votes[cell][index] / totals[index] > best)
			{
				best = (double) votes[cell][index] / totals[index];
				cells[cell] = mark_at(index);
			}
	}
	pfree(votes);
}

/* A centre whose place is taken by another's moves along its line to the nearest free one. */
static void
draw_centers(Grid grid, const LshScatter *scatter)
{
	bool taken[LINES][COLUMNS] = {{false}};

	for (int c = 0; c < Min(scatter->model->k, NMARKS); c++)
	{
		int line = cell_of(scatter->centers[c].place[1], LINES);
		int wanted = cell_of(scatter->centers[c].place[0], COLUMNS);

		for (int attempt = 0; attempt < 2 * COLUMNS; attempt++)
		{
			int column = wanted + (attempt % 2 ? attempt / 2 + 1 : -attempt / 2);

			if (column < 1 || column > COLUMNS - 2 || taken[line][column - 1] ||
				taken[line][column + 1])
				continue;
			grid[line][column - 1] = '[';
			grid[line][column] = mark_at(mark_index(scatter->model, c));
			grid[line][column + 1] = ']';
			memset(&taken[line][column - 1], true, 3);
			break;
		}
	}
}

/* The grid with the vertical axis.  Returns the width of that axis's labels. */
static int
append_grid(StringInfo out, Grid grid, const LshAxis *axis)
{
	char *labels[LINES] = {NULL};
	int indent = 0;

	for (int i = 0; i < axis->nticks; i++)
	{
		char *label = lsh_plot_label(axis->ticks[i].label, TICK_CHARS);

		labels[cell_of(axis->ticks[i].place, LINES)] = label;
		indent = Max(indent, pg_mbstrlen(label));
	}
	for (int line = LINES - 1; line >= 0; line--)
	{
		const char *label = labels[line] != NULL ? labels[line] : "";
		int length = COLUMNS;

		while (length > 0 && grid[line][length - 1] == ' ')
			length--;
		appendStringInfoSpaces(out, indent - pg_mbstrlen(label));
		appendStringInfo(out, "%s %c%.*s\n", label, labels[line] != NULL ? '+' : '|', length,
						 grid[line]);
	}
	return indent;
}

/* A tick whose label would run into the one before is left out. */
static void
append_horizontal_axis(StringInfo out, const LshAxis *axis, int indent)
{
	char *title = lsh_plot_label(axis->title, TITLE_CHARS);
	char rule[COLUMNS];
	StringInfoData labels;
	int used = 0;

	memset(rule, '-', COLUMNS);
	initStringInfo(&labels);
	for (int i = 0; i < axis->nticks; i++)
	{
		char *label = lsh_plot_label(axis->ticks[i].label, TICK_CHARS);
		int column = cell_of(axis->ticks[i].place, COLUMNS);
		int start = Max(indent + 2 + column - pg_mbstrlen(label) / 2, 0);

		if (used > 0 && start <= used)
			continue;
		rule[column] = '+';
		appendStringInfoSpaces(&labels, start - used);
		appendStringInfoString(&labels, label);
		used = start + pg_mbstrlen(label);
	}
	appendStringInfo(out, "%*s +%.*s\n%s\n", indent, "", COLUMNS, rule, labels.data);
	appendStringInfoSpaces(out, indent + 2 + (COLUMNS - pg_mbstrlen(title)) / 2);
	appendStringInfo(out, "%s\n", title);
}

static void
append_legend(StringInfo out, const LshModel *model)
{
	int listed = Min(model->k, NMARKS);
	int digits = strlen(psprintf("%d", model->clusters[listed - 1].number));

	for (int c = 0; c < listed; c++)
		appendStringInfo(out, "\n %c  cluster %-*d %7s  %s", mark_at(mark_index(model, c)), digits,
						 model->clusters[c].number, lsh_plot_share(model, model->clusters[c].size),
						 lsh_plot_label(lsh_summary(model, c), SUMMARY_CHARS));
	if (listed < model->k)
		appendStringInfo(out, "\n %c  %d more", OTHER_MARK, model->k - listed);
	appendStringInfo(out, "\n %c  noise   %*s %7s", NOISE_MARK, digits, "",
					 lsh_plot_share(model, model->noise_rows));
	appendStringInfoString(out, "\n[ ] centre");
}

char *
lsh_plot_text(const LshScatter *scatter, const char *title)
{
	StringInfoData out;
	Grid grid;
	int indent;

	memset(grid, ' ', sizeof(grid));
	draw_rows(grid, scatter);
	draw_centers(grid, scatter);

	initStringInfo(&out);
	appendStringInfo(&out, "%s\n\n%s\n", lsh_plot_label(title, PG_INT32_MAX),
					 lsh_plot_label(scatter->axes[1].title, TITLE_CHARS));
	indent = append_grid(&out, grid, &scatter->axes[1]);
	append_horizontal_axis(&out, &scatter->axes[0], indent);
	append_legend(&out, scatter->model);
	return out.data;
}
