/* Decoding stored numbers. */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/cash.h"
#include "utils/date.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "kernel/rows.h"
#include "pg/compat.h"
#include "pg/number.h"

#define EPOCH_DAYS (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE)

/* The true figure depends on lc_monetary, which an immutable function may not read. */
#define CENTS 100.0

/* The first word of a numeric in its short form, which pg_upgrade keeps from changing. */
#define NUMERIC_FORM 0xC000
#define NUMERIC_SHORT 0x8000
#define NUMERIC_NEGATIVE 0x2000
#define NUMERIC_WEIGHT_SIGN 0x0040
#define NUMERIC_WEIGHT 0x003F
#define NUMERIC_BASE 10000

/* A pgvector value is an int16 length, two unused bytes, and the elements. */
#define VECTOR_HEADER 4

/* In bytes: how far ahead rows are fetched, what they hold beside a value, and a cache line. */
#define PREFETCH_DISTANCE 1024
#define ROW_OVERHEAD 48
#define PREFETCH_STEP 64

static bool
scalar_kind(Oid type, LshFeatureKind *kind)
{
	switch (type)
	{
		case INT2OID:
		case INT4OID:
		case INT8OID:
		case FLOAT4OID:
		case FLOAT8OID:
		case NUMERICOID:
		case MONEYOID:
			*kind = LSH_NUMBER;
			return true;
		case DATEOID:
			*kind = LSH_DATE;
			return true;
		case TIMESTAMPOID:
			*kind = LSH_TIMESTAMP;
			return true;
		case TIMESTAMPTZOID:
			*kind = LSH_TIMESTAMPTZ;
			return true;
		case TIMEOID:
		case INTERVALOID:
			*kind = LSH_INTERVAL;
			return true;
		default:
			return false;
	}
}

/* pgvector's types have no fixed oids.  Only a superuser can make a base type of these names. */
static LshContainer
pgvector_container(Oid type)
{
	HeapTuple tuple = SearchSysCache1(TYPEOID, ObjectIdGetDatum(type));
	LshContainer container = LSH_SCALAR;
	Form_pg_type form;

	if (!HeapTupleIsValid(tuple))
		return container;
	form = (Form_pg_type) GETSTRUCT(tuple);
	if (form->typtype == TYPTYPE_BASE && form->typlen == -1)
	{
		if (strcmp(NameStr(form->typname), "vector") == 0)
			container = LSH_VECTOR;
		else if (strcmp(NameStr(form->typname), "halfvec") == 0)
			container = LSH_HALFVEC;
		else if (strcmp(NameStr(form->typname), "sparsevec") == 0)
			container = LSH_SPARSEVEC;
	}
	ReleaseSysCache(tuple);
	return container;
}

bool
lsh_number_type(Oid type, LshNumberType *result)
{
	Oid base = getBaseType(type);
	Oid element = get_element_type(base);
	LshFeatureKind kind;

	*result = (LshNumberType){LSH_SCALAR, base, LSH_ARRAY};
	if (scalar_kind(base, &result->kind))
		return true;
	if (base == JSONBOID || base == TSVECTOROID)
	{
		*result = (LshNumberType){base == JSONBOID ? LSH_JSONB : LSH_TSVECTOR, base, LSH_SPARSE};
		return true;
	}
	if (OidIsValid(element))
	{
		result->container = LSH_SQL_ARRAY;
		result->element = getBaseType(element);
		return scalar_kind(result->element, &kind) && kind == LSH_NUMBER;
	}
	result->container = pgvector_container(base);
	return result->container != LSH_SCALAR;
}

/*
 * PostgreSQL converts a numeric by printing and parsing it, which costs more than the rest of a
 * scan.  Up to 15 or so digits, one exact integer and one exact power of ten give the same double.
 */
static bool
read_short_numeric(const char *data, Size bytes, double *result)
{
	static const double powers[] = {1e0,  1e1,	1e2,  1e3,	1e4,  1e5,	1e6,  1e7,
									1e8,  1e9,	1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
									1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
	uint16 word;
	uint64 digits = 0;
	int exponent;
	bool negative;

	memcpy(&word, data, sizeof(word));
	if ((word & NUMERIC_FORM) != NUMERIC_SHORT)
		return false;
	negative = word & NUMERIC_NEGATIVE;
	exponent = 4 * ((word & NUMERIC_WEIGHT) - (word & NUMERIC_WEIGHT_SIGN) + 1);
	for (Size at = sizeof(word); at < bytes; at += sizeof(word), exponent -= 4)
	{
		if (digits >= PG_UINT64_MAX / NUMERIC_BASE)
			return false;
		memcpy(&word, data + at, sizeof(word));
		digits = digits * NUMERIC_BASE + word;
	}
	for (; digits >> 53 != 0 && digits % 10 == 0; exponent++)
		digits /= 10;
	if (digits >> 53 != 0 || abs(exponent) >= (int) lengthof(powers))
		return false;
	*result = (double) (negative ? -(int64) digits : (int64) digits);
	*result = exponent < 0 ? *result / powers[-exponent] : *result * powers[exponent];
	return true;
}

static double
read_numeric(Datum value)
{
	struct varlena *stored = (struct varlena *) DatumGetPointer(value);
	struct varlena *plain;
	double result;
	char *text;

	if (!VARATT_IS_EXTERNAL(stored) && !VARATT_IS_COMPRESSED(stored) &&
		read_short_numeric(VARDATA_ANY(stored), VARSIZE_ANY_EXHDR(stored), &result))
		return result;

	/* Unlike the cast, strtod gives infinity or zero for a number out of range, and no error. */
	plain = pg_detoast_datum(stored);
	text = DatumGetCString(DirectFunctionCall1(numeric_out, PointerGetDatum(plain)));
	result = strtod(text, NULL);
	pfree(text);
	if (plain != stored)
		pfree(plain);
	return result;
}

static double
read_interval(const Interval *interval)
{
	int years = interval->month / MONTHS_PER_YEAR;
	int months = interval->month % MONTHS_PER_YEAR;

	if (INTERVAL_NOT_FINITE(interval))
		return INFINITY;
	return (years * DAYS_PER_YEAR + months * DAYS_PER_MONTH + interval->day) * SECS_PER_DAY +
		   (double) interval->time / USECS_PER_SEC;
}

double
lsh_read_number(Oid type, Datum value)
{
	switch (type)
	{
		case FLOAT8OID:
			return DatumGetFloat8(value);
		case FLOAT4OID:
			return DatumGetFloat4(value);
		case INT2OID:
			return DatumGetInt16(value);
		case INT4OID:
			return DatumGetInt32(value);
		case INT8OID:
			return (double) DatumGetInt64(value);
		case NUMERICOID:
			return read_numeric(value);
		case MONEYOID:
			return (double) DatumGetCash(value) / CENTS;
		case DATEOID:
			if (DATE_NOT_FINITE(DatumGetDateADT(value)))
				return INFINITY;
			return ((double) DatumGetDateADT(value) + EPOCH_DAYS) * SECS_PER_DAY;
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			if (TIMESTAMP_NOT_FINITE(DatumGetTimestamp(value)))
				return INFINITY;
			return (double) DatumGetTimestamp(value) / USECS_PER_SEC +
				   (double) EPOCH_DAYS * SECS_PER_DAY;
		case TIMEOID:
			return (double) DatumGetTimeADT(value) / USECS_PER_SEC;
		case INTERVALOID:
			return read_interval(DatumGetIntervalP(value));
		default:
			elog(ERROR, "type %u is not a number", type);
	}
}

/* Any array: several dimensions, NULLs, elements of any size. */
static int
read_array_slowly(Oid element, struct varlena *stored, int expected, double *numbers)
{
	ArrayType *array = (ArrayType *) pg_detoast_datum(stored);
	int count = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));

	if (count == expected)
	{
		ArrayIterator iterator = array_create_iterator(array, 0, NULL);
		Datum value;
		bool is_null;

		while (array_iterate(iterator, &value, &is_null))
			*numbers++ = is_null ? NAN : lsh_read_number(element, value);
		array_free_iterator(iterator);
	}
	if (array != (ArrayType *) stored)
		pfree(array);
	return count;
}

#define WIDEN_INTEGERS(type)                                                                       \
	for (int i = 0; i < expected; i++)                                                             \
	{                                                                                              \
		type integer;                                                                              \
		memcpy(&integer, data + i * sizeof(type), sizeof(type));                                   \
		numbers[i] = (double) integer;                                                             \
	}

/* Read where it lies.  A small array has a short header, and PostgreSQL would copy it to align it.
 */
static int
read_array(Oid element, struct varlena *stored, int expected, double *numbers)
{
	struct
	{
		int32 ndim;
		int32 data_offset; /* 0 if there are no NULLs */
		Oid element;
		int32 length;
		int32 lower_bound;
	} header;
	const char *data = VARDATA_ANY(stored) + sizeof(header);

	if (VARSIZE_ANY_EXHDR(stored) < sizeof(header))
		return read_array_slowly(element, stored, expected, numbers);
	memcpy(&header, VARDATA_ANY(stored), sizeof(header));
	if (header.ndim != 1 || header.data_offset != 0 || header.length != expected)
		return read_array_slowly(element, stored, expected, numbers);

	if (element == FLOAT4OID)
		LSH_KERNEL(lsh_widen)(data, expected, numbers);
	else if (element == FLOAT8OID)
		memcpy(numbers, data, sizeof(double) * expected);
	else if (element == INT2OID)
		WIDEN_INTEGERS(int16)
	else if (element == INT4OID)
		WIDEN_INTEGERS(int32)
	else if (element == INT8OID)
		WIDEN_INTEGERS(int64)
	else
		return read_array_slowly(element, stored, expected, numbers);
	return expected;
}

static int
read_vector(LshContainer container, struct varlena *stored, int expected, double *numbers)
{
	Size element_size = container == LSH_VECTOR ? sizeof(float) : sizeof(uint16);
	Size bytes = VARSIZE_ANY_EXHDR(stored);
	int count = bytes < VECTOR_HEADER ? 0 : (int) ((bytes - VECTOR_HEADER) / element_size);

	if (count == expected && container == LSH_VECTOR)
		LSH_KERNEL(lsh_widen)(VARDATA_ANY(stored) + VECTOR_HEADER, count, numbers);
	else if (count == expected)
		LSH_KERNEL(lsh_widen_halves)(VARDATA_ANY(stored) + VECTOR_HEADER, count, numbers);
	return count;
}

/* The number of dimensions, that of entries and an unused word come first. */
LshSparsevec
lsh_sparsevec(const struct varlena *stored)
{
	const char *data = VARDATA_ANY(stored);
	Size bytes = VARSIZE_ANY_EXHDR(stored);
	int32 header[3] = {0};
	LshSparsevec vector;
	bool valid;

	memcpy(header, data, Min(bytes, sizeof(header)));
	vector = (LshSparsevec){header[0], header[1], data + sizeof(header)};
	valid = vector.dims > 0 && vector.count >= 0 &&
			bytes == sizeof(header) + (sizeof(int32) + sizeof(float)) * vector.count;
	for (int at = 0; valid && at < vector.count; at++)
		valid = (uint32) lsh_sparsevec_index(&vector, at) < (uint32) vector.dims;
	if (!valid)
		ereport(ERROR, (errcode(ERRCODE_DATATYPE_MISMATCH),
						errmsg("a sparsevec is not laid out as pgvector's are")));
	return vector;
}

static int
expand_sparsevec(const struct varlena *stored, int expected, double *numbers)
{
	LshSparsevec vector = lsh_sparsevec(stored);

	if (vector.dims == expected)
	{
		memset(numbers, 0, sizeof(double) * expected);
		for (int at = 0; at < vector.count; at++)
			numbers[lsh_sparsevec_index(&vector, at)] = lsh_sparsevec_value(&vector, at);
	}
	return vector.dims;
}

/*
 * Waiting for memory is most of the cost of reading an array.  A page's rows lie at falling
 * addresses, so fetch as many bytes as this value has from where a later row's are likely to be.
 */
static inline void
prefetch_later_rows(const struct varlena *stored)
{
	uintptr_t first = (uintptr_t) stored - PREFETCH_DISTANCE;
	uintptr_t end = first + Min(VARSIZE_ANY(stored) + ROW_OVERHEAD, PREFETCH_DISTANCE);

	for (uintptr_t at = first; at < end; at += PREFETCH_STEP)
		__builtin_prefetch((const void *) at);
}

int
lsh_read_numbers(const LshNumberType *type, Datum value, int expected, double *numbers)
{
	struct varlena *stored = (struct varlena *) DatumGetPointer(value);
	struct varlena *plain = stored;
	int count;

	if (VARATT_IS_EXTERNAL(stored) || VARATT_IS_COMPRESSED(stored))
		plain = pg_detoast_datum(stored);
	else
		prefetch_later_rows(stored);
	if (type->container == LSH_SQL_ARRAY)
		count = read_array(type->element, plain, expected, numbers);
	else if (type->container == LSH_SPARSEVEC)
		count = expand_sparsevec(plain, expected, numbers);
	else
		count = read_vector(type->container, plain, expected, numbers);
	if (plain != stored)
		pfree(plain);
	return count;
}
