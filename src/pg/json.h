/* The JSON format of stored values.  A walk fills, or reads, one top-level object. */
#ifndef LSH_JSON_H
#define LSH_JSON_H

#include "base/codec.h"

/* Deeper than any walk goes. */
#define LSH_JSON_MAX_DEPTH 16

/*
 * Every number survives a cast to jsonb.  Infinities, which JSON lacks, are written as strings, and
 * so is a uint64, which many JSON readers would round.
 */
extern LshCodec *lsh_codec_to_json(StringInfo out);

/* Keys may come in any order, and unknown ones are ignored.  "text" must outlive the codec. */
extern LshCodec *lsh_codec_from_json(const char *text, const char *what);

#endif
