/* Looking at values inside jsonb. */
#ifndef LSH_JSONB_VALUE_H
#define LSH_JSONB_VALUE_H

#include "utils/jsonb.h"

/* The nearest double to a jsonb number; infinite if it is too large. */
extern double lsh_json_double(Numeric number);

/* False unless the jsonb number is whole and fits. */
extern bool lsh_json_int64(Numeric number, int64 *result);

/* Whether "value" is a string, and this one. */
extern bool lsh_json_is(const JsonbValue *value, const char *text);

static inline bool
lsh_json_is_array(const JsonbValue *value)
{
	return value->type == jbvBinary && JsonContainerIsArray(value->val.binary.data) &&
		   !JsonContainerIsScalar(value->val.binary.data);
}

static inline bool
lsh_json_is_object(const JsonbValue *value)
{
	return value->type == jbvBinary && JsonContainerIsObject(value->val.binary.data);
}

#endif
