/* The words that both kinds of plot use. */
#include "postgres.h"

#include <math.h>

#include "mb/pg_wchar.h"

#include "cluster/plot.h"

#define ELLIPSIS "..."

char *
lsh_plot_label(const char *text, int limit)
{
	int length = strlen(text);
	char *label;

	if (pg_mbstrlen(text) <= limit)
		label = pstrdup(text);
	else
		label = psprintf("%.*s" ELLIPSIS,
						 pg_mbcharcliplen(text, length, limit - (int) strlen(ELLIPSIS)), text);
	for (char *c = label; *c != '\0'; c++)
		if ((unsigned char) *c < ' ' || *c == '\x7f')
			*c = ' ';
	return label;
}

char *
lsh_plot_share(const LshModel *model, int64 rows)
{
	double percent = 100.0 * rows / Max(model->rows, 1);

	/* A rare cluster gets the decimals that it needs to differ from an empty one. */
	return psprintf("%.*f%%", percent > 0 && percent < 0.1 ? (int) ceil(-log10(percent)) : 1,
					percent);
}

char *
lsh_plot_title(const LshModel *model, const char *source)
{
	return psprintf("%s: %lld row%s, %d cluster%s", source, (long long) model->rows,
					model->rows == 1 ? "" : "s", model->k, model->k == 1 ? "" : "s");
}
