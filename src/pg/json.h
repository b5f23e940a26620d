/* The JSON format of stored values.  A walk fills, or reads, one top-level object. */
#ifndef LSH_JSON_H
#define LSH_JSON_H

#include "utils/jsonb.h"

#include "base/codec.h"

/* Deeper than any walk goes. */
#define LSH_JSON_MAX_DEPTH 16

/*
 * Every number survives a cast to jsonb.  Infinities, which JSON lacks, are written as strings, and
 * so is a uint64, which many JSON readers would round.
 */
extern LshCodec *lsh_codec_to_json(StringInfo out);

/* Keys may come in any order, and those that the walk does not ask for are ignored. */
extern LshCodec *lsh_codec_from_jsonb(Jsonb *document, const char *what);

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
