/* Models as SQL values. */
#ifndef LSH_MODEL_TYPE_H
#define LSH_MODEL_TYPE_H

#include "utils/jsonb.h"

#include "cluster/model.h"

/*
 * A stored model opens with a digest of the bytes that follow, so that it can be recognised without
 * being read.  The digest is never taken from input, and is not part of the text or binary form.
 */
typedef struct LshDigest
{
	uint64 words[2];
} LshDigest;

/* The first half of SHA-256, so that nobody can make one model pass for another. */
extern LshDigest lsh_digest(const char *bytes, Size length);

/* The digest of a stored model.  Of a toasted one, fetches only the start. */
extern LshDigest lsh_model_digest(Datum value);

static inline bool
lsh_digest_equal(LshDigest a, LshDigest b)
{
	return a.words[0] == b.words[0] && a.words[1] == b.words[1];
}

/* A copy that the caller may change. */
extern LshModel *lsh_model_from_datum(Datum value);
extern Datum lsh_model_to_datum(LshModel *model);

/* From the JSON form.  Damage is an error. */
extern LshModel *lsh_model_from_jsonb(Jsonb *document);
extern LshModel *lsh_model_from_text(const char *json);

/* The oid of a type in schema lshsample. */
extern Oid lsh_type_oid(const char *name);

#endif
