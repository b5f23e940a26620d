/* Looking at values inside jsonb. */
#include "postgres.h"

#include "utils/numeric.h"

#include "pg/jsonb_value.h"

double
lsh_json_double(Numeric number)
{
	char *digits = numeric_normalize(number);
	double value = strtod(digits, NULL);

	pfree(digits);
	return value;
}

bool
lsh_json_int64(Numeric number, int64 *result)
{
	char *digits = numeric_normalize(number);
	char *end;
	bool whole;

	errno = 0;
	*result = strtoi64(digits, &end, 10);
	whole = errno == 0 && *end == '\0';
	pfree(digits);
	return whole;
}

bool
lsh_json_is(const JsonbValue *value, const char *text)
{
	return value->type == jbvString && (Size) value->val.string.len == strlen(text) &&
		   memcmp(value->val.string.val, text, value->val.string.len) == 0;
}
