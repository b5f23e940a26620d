/* Whether a source's key is unique. */
#ifndef LSH_KEY_H
#define LSH_KEY_H

#include "pg/source.h"

/* Whether the table has children by inheritance, which its indexes say nothing about. */
extern bool lsh_has_heirs(Oid relid);

/* Whether an index, of the source or of the table under its simple views, guarantees it. */
extern bool lsh_key_is_guaranteed(const LshSource *source);

/* Read the key of every row.  False is sure; true is all but sure, or means that we cannot tell. */
extern bool lsh_key_may_repeat(const LshSource *source);

#endif
