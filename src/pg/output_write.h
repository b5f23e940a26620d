/* Making a model the result that an output's readers see. */
#ifndef LSH_OUTPUT_WRITE_H
#define LSH_OUTPUT_WRITE_H

#include "datatype/timestamp.h"

#include "pg/output_shape.h"

typedef struct LshRun
{
	LshOutput *output;
	int64 number;
	TimestampTz started;
	LshSource *source;
	LshShape labels;
	LshModel *model;
	double drift; /* NaN if there is nothing to compare with */
	bool fitted;  /* the model was just fitted to this source */
} LshRun;

/* Replace the labels and centres, and add the run.  The model gets the figures that were counted.
 */
extern void lsh_output_write(LshRun *run);

/* Run a query on the model, which is $1.  The rows are in SPI_tuptable. */
extern void lsh_query_model(const char *sql, LshModel *model);

#endif
