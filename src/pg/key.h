/* Whether a source's key is unique. */
#ifndef LSH_KEY_H
#define LSH_KEY_H

#include "pg/source.h"

/* Whether the table has children by inheritance, which its indexes say nothing about. */
extern bool lsh_has_heirs(Oid relid);

/* Whether an index, of the source or of the table under its simple views, guarantees it. */
extern bool lsh_key_is_guaranteed(const LshSource *source);

/* Raise an error if two rows have the same key. */
extern void lsh_check_key(const LshSource *source);

/* The same by fetching every key, which is faster unless shards hold the rows. */
extern void lsh_check_key_here(const LshSource *source);

#endif
