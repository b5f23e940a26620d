/* The columns that each relation of an output should have. */
#ifndef LSH_OUTPUT_SHAPE_H
#define LSH_OUTPUT_SHAPE_H

#include "pg/output.h"
#include "pg/source.h"

/* The columns that follow the source's in the labels: cluster, cluster_distance and is_noise. */
#define LSH_LABEL_COLUMNS 3

/* What a part should be. */
typedef struct LshShape
{
	LshLabels form; /* never LSH_LABELS_AUTO; a table, but for the labels */
	List *columns;	/* of LshColumn */
	int nkey;		/* how many of them are the primary key */
	const LshSource *source;
} LshShape;

extern LshShape lsh_runs_shape(void);
extern LshShape lsh_centers_shape(void);

/* Columns that cannot be in the labels are an error. */
extern LshShape lsh_labels_shape(const LshSource *source, LshLabels form);

extern List *lsh_shape_names(const LshShape *shape);

/* What follows SELECT in a query that gives these columns of the labels.  "model" is SQL. */
extern char *lsh_labels_select_sql(const LshSource *source, List *columns, const char *model);

#endif
