/* Drawing a scatter plot. */
#ifndef LSH_PLOT_H
#define LSH_PLOT_H

#include "cluster/scatter.h"

/* Lines of at most about 100 characters, for psql. */
extern char *lsh_plot_text(const LshScatter *scatter, const char *title);

/* A picture that stands alone: it has no scripts and refers to nothing else. */
extern char *lsh_plot_svg(const LshScatter *scatter, const char *title);

/* Users' text with control characters blanked, cut with "..." to "limit" characters. */
extern char *lsh_plot_label(const char *text, int limit);

/* "61.2%", for so many of the model's rows. */
extern char *lsh_plot_share(const LshModel *model, int64 rows);

/* "readings: 1000 rows, 8 clusters" */
extern char *lsh_plot_title(const LshModel *model, const char *source);

#endif
