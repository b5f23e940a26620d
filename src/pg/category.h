/* SQL values as categories.  Equal text gives an equal code, whatever the type. */
#ifndef LSH_CATEGORY_H
#define LSH_CATEGORY_H

#include "sample/names.h"

typedef struct LshCategoryReader LshCategoryReader;

/* Whether columns of this type are categories without being listed as such. */
extern bool lsh_is_category_type(Oid type);

/* Whether letter case makes no difference to equality, as in citext.  "collation" may be invalid.
 */
extern bool lsh_ignores_case(Oid type, Oid collation);

/* The code of the text in lower case, which is added to "names" unless that is NULL. */
extern double lsh_caseless_code(LshNames *names, const char *text, int length);

/* For values of any type.  Their text is added to "names", unless that is NULL. */
extern LshCategoryReader *lsh_category_reader(Oid type, bool caseless, LshNames *names);

/* The code of a value that is not NULL.  Leaves nothing allocated. */
extern double lsh_read_category(LshCategoryReader *reader, Datum value);

#endif
