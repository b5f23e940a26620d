/* Models as SQL values. */
#ifndef LSH_MODEL_TYPE_H
#define LSH_MODEL_TYPE_H

#include "cluster/model.h"

/* A copy that the caller may change. */
extern LshModel *lsh_model_from_datum(Datum value);
extern Datum lsh_model_to_datum(LshModel *model);

/* The oid of a type in schema lshsample. */
extern Oid lsh_type_oid(const char *name);

#endif
