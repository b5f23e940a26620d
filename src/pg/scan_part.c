/* The aggregate that runs a job over any query, in parallel or on another server. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_type.h"
#include "libpq/pqformat.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "pg/aggregate_state.h"
#include "pg/compat.h"
#include "pg/query.h"
#include "pg/scan_part.h"

/* Raised whenever a setup or a result is laid out differently, since shards may run other releases.
 */
#define PROTOCOL 2

/*
 * More columns than an aggregate can take are passed as one row.  postgres_fdw sends no rows, so
 * for a shard the first of them are passed as one array, if that is enough.
 */
#define MOST_ARGUMENTS (FUNC_MAX_ARGS - 2)

typedef struct Part
{
	bytea *setup;
	LshLayout layout;
	const LshJob *job;
	void *state;
	LshFeed *feed;
	TupleDesc row; /* if the columns come as one row */
	int packed;	   /* or how many come in an array */
	ArrayMetaState element;
	Datum *values;
	bool *nulls;
} Part;

static void
walk_protocol(LshCodec *codec)
{
	int protocol = PROTOCOL;

	lsh_codec_int(codec, "protocol", &protocol, 0, PG_INT32_MAX);
	lsh_codec_require(codec, protocol == PROTOCOL,
					  "It comes from a release of lshsample that scans differently.");
}

bytea *
lsh_part_setup(const LshLayout *layout, const LshJob *job, void *state)
{
	LshLayout copy = *layout;
	StringInfoData bytes;
	LshCodec *codec;

	pq_begintypsend(&bytes);
	codec = lsh_codec_to_bytes(&bytes);
	walk_protocol(codec);
	lsh_job_walk(codec, &copy, &job, &state);
	lsh_codec_finish(codec);
	return pq_endtypsend(&bytes);
}

/* "opening" and "closing" go around the first "packed" columns. */
static char *
query_over(const char *rows, int count, int packed, const char *opening, char closing)
{
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql, "SELECT lshsample.scan_part($1, %s", opening);
	for (int i = 0; i < count; i++)
	{
		appendStringInfo(&sql, "%sc%d", i > 0 ? ", " : "", i);
		if (i == packed - 1)
			appendStringInfoChar(&sql, closing);
	}
	appendStringInfo(&sql, ") AS result FROM (%s) AS source", rows);
	return sql.data;
}

char *
lsh_part_query_over(const char *rows, int count)
{
	return count > MOST_ARGUMENTS ? query_over(rows, count, count, "ROW(", ')')
								  : query_over(rows, count, 0, "", 0);
}

/* How many of the first columns one array of a built-in type can hold. */
static int
packable_columns(const LshScanPlan *plan)
{
	const Oid *types = lsh_scan_types(plan);
	int count = 0;

	if (types[0] >= FirstGenbkiObjectId || !OidIsValid(get_array_type(types[0])) ||
		type_is_collatable(types[0]))
		return 0;
	while (count < plan->layout.ncolumns && types[count] == types[0])
		count++;
	return count;
}

char *
lsh_part_query(const LshSource *source, const LshShard *shard)
{
	char *rows = lsh_scan_query(source, shard, false);
	int count = source->plan->layout.ncolumns;
	int packed = count > MOST_ARGUMENTS && shard != NULL ? packable_columns(source->plan) : 0;

	if (packed > 0 && count - packed < MOST_ARGUMENTS)
		return query_over(rows, count, packed, "ARRAY[", ']');
	return lsh_part_query_over(rows, count);
}

/* The column is only there so that the condition is sent to the server. */
char *
lsh_part_probe(const char *table, const char *column)
{
	return psprintf("SELECT true FROM ONLY %s WHERE lshsample.scan_speaks(%d, %s IS NULL) LIMIT 1",
					table, PROTOCOL, column);
}

PG_FUNCTION_INFO_V1(lsh_sql_scan_speaks);
Datum
lsh_sql_scan_speaks(PG_FUNCTION_ARGS)
{
	if (PG_GETARG_INT32(0) != PROTOCOL)
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("the two servers have releases of lshsample that scan differently")));
	PG_RETURN_BOOL(true);
}

void
lsh_part_add(Datum result, const LshJob *job, void *state)
{
	bytea *bytes = DatumGetByteaPP(result);
	LshCodec *codec =
		lsh_codec_from_bytes(VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes), "scan result");

	job->walk_result(codec, state);
	lsh_codec_finish(codec);
}

static void
add_result(void *context, const Datum *values, const bool *nulls)
{
	const Part *whole = context;

	if (!nulls[0])
		lsh_part_add(values[0], whole->job, whole->state);
}

void
lsh_part_run(const char *sql, const bytea *setup, const LshJob *job, void *state)
{
	lsh_query_rows(sql, setup, add_result, &(Part){.job = job, .state = state});
}

static Part *
begin_part(const bytea *setup)
{
	Part *part = palloc0(sizeof(Part));
	LshCodec *codec = lsh_codec_from_bytes(VARDATA_ANY(setup), VARSIZE_ANY_EXHDR(setup), "scan");

	part->setup = memcpy(palloc(VARSIZE_ANY(setup)), setup, VARSIZE_ANY(setup));
	walk_protocol(codec);
	lsh_job_walk(codec, &part->layout, &part->job, &part->state);
	lsh_codec_finish(codec);
	return part;
}

static void
report_columns(void)
{
	ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("the arguments of lshsample.scan_part do not match its setup"),
					errhint("This aggregate is internal. Use lshsample.sketch or lshsample.fit.")));
}

static void
begin_array(Part *part, FunctionCallInfo fcinfo)
{
	ArrayMetaState *element = &part->element;

	element->element_type = get_element_type(get_fn_expr_argtype(fcinfo->flinfo, 2));
	if (!OidIsValid(element->element_type))
		report_columns();
	get_typlenbyvalalign(element->element_type, &element->typlen, &element->typbyval,
						 &element->typalign);
	part->packed = part->layout.ncolumns - (PG_NARGS() - 3);
}

static void
begin_feed(Part *part, FunctionCallInfo fcinfo)
{
	int count = part->layout.ncolumns;
	Oid *types = palloc(sizeof(Oid) * count);

	if (count > MOST_ARGUMENTS && get_fn_expr_argtype(fcinfo->flinfo, 2) == RECORDOID &&
		!PG_ARGISNULL(2))
	{
		HeapTupleHeader row = PG_GETARG_HEAPTUPLEHEADER(2);

		part->row = lookup_rowtype_tupdesc_copy(HeapTupleHeaderGetTypeId(row),
												HeapTupleHeaderGetTypMod(row));
	}
	else if (count > MOST_ARGUMENTS)
		begin_array(part, fcinfo);
	if (part->packed == 0 && count != (part->row != NULL ? part->row->natts : PG_NARGS() - 2))
		report_columns();
	for (int i = 0; i < count; i++)
		types[i] = part->row != NULL  ? TupleDescAttr(part->row, i)->atttypid
				   : i < part->packed ? part->element.element_type
									  : get_fn_expr_argtype(fcinfo->flinfo, i + PG_NARGS() - count);
	part->values = palloc(sizeof(Datum) * count);
	part->nulls = palloc(sizeof(bool) * count);
	part->feed = lsh_feed_create(&part->layout, types, part->job, part->state);
}

static void
take_row_apart(Part *part, FunctionCallInfo fcinfo)
{
	HeapTupleData tuple = {0};

	if (PG_ARGISNULL(2))
		report_columns();
	tuple.t_data = PG_GETARG_HEAPTUPLEHEADER(2);
	tuple.t_len = HeapTupleHeaderGetDatumLength(tuple.t_data);
	if (HeapTupleHeaderGetTypeId(tuple.t_data) != part->row->tdtypeid ||
		HeapTupleHeaderGetTypMod(tuple.t_data) != part->row->tdtypmod)
		report_columns();
	heap_deform_tuple(&tuple, part->row, part->values, part->nulls);
}

static void
take_array_apart(Part *part, FunctionCallInfo fcinfo)
{
	ArrayType *array = PG_ARGISNULL(2) ? NULL : PG_GETARG_ARRAYTYPE_P(2);

	if (array == NULL || ARR_NDIM(array) != 1 || ARR_DIMS(array)[0] != part->packed)
		report_columns();

	ArrayIterator elements = array_create_iterator(array, 0, &part->element);

	for (int i = 0; i < part->packed; i++)
		array_iterate(elements, &part->values[i], &part->nulls[i]);
}

PG_FUNCTION_INFO_V1(lsh_sql_part_step);
Datum
lsh_sql_part_step(PG_FUNCTION_ARGS)
{
	Part *part = PG_ARGISNULL(0) ? NULL : (Part *) PG_GETARG_POINTER(0);

	if (part == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(lsh_aggregate_context(fcinfo));

		if (PG_ARGISNULL(1))
			report_columns();
		part = begin_part(PG_GETARG_BYTEA_PP(1));
		begin_feed(part, fcinfo);
		MemoryContextSwitchTo(caller);
	}
	if (part->packed > 0)
		take_array_apart(part, fcinfo);
	if (part->row != NULL)
		take_row_apart(part, fcinfo);
	else
		for (int i = part->packed, shift = PG_NARGS() - part->layout.ncolumns;
			 i < part->layout.ncolumns; i++)
		{
			part->values[i] = PG_GETARG_DATUM(i + shift);
			part->nulls[i] = PG_ARGISNULL(i + shift);
		}
	lsh_feed_row(part->feed, part->values, part->nulls, 0);
	PG_RETURN_POINTER(part);
}

static void
write_result(Part *part, StringInfo bytes)
{
	LshCodec *codec = lsh_codec_to_bytes(bytes);

	if (part->feed != NULL)
		lsh_feed_finish(part->feed);
	part->feed = NULL;
	part->job->walk_result(codec, part->state);
	lsh_codec_finish(codec);
}

PG_FUNCTION_INFO_V1(lsh_sql_part_final);
Datum
lsh_sql_part_final(PG_FUNCTION_ARGS)
{
	StringInfoData bytes;

	pq_begintypsend(&bytes);
	write_result((Part *) PG_GETARG_POINTER(0), &bytes);
	PG_RETURN_BYTEA_P(pq_endtypsend(&bytes));
}

/* The setup, with its own header, and then the result. */
PG_FUNCTION_INFO_V1(lsh_sql_part_serialize);
Datum
lsh_sql_part_serialize(PG_FUNCTION_ARGS)
{
	Part *part = (Part *) PG_GETARG_POINTER(0);
	StringInfoData bytes;

	pq_begintypsend(&bytes);
	appendBinaryStringInfo(&bytes, (char *) part->setup, (int) VARSIZE_ANY(part->setup));
	write_result(part, &bytes);
	PG_RETURN_BYTEA_P(pq_endtypsend(&bytes));
}

/* The second argument is still serialized; see lsh_sql_keep_serialized. */
PG_FUNCTION_INFO_V1(lsh_sql_part_combine);
Datum
lsh_sql_part_combine(PG_FUNCTION_ARGS)
{
	Part *part = PG_ARGISNULL(0) ? NULL : (Part *) PG_GETARG_POINTER(0);
	const bytea *serialized;
	const bytea *setup;
	MemoryContext caller;
	LshCodec *codec;

	if (PG_ARGISNULL(1))
		return lsh_state_or_null(fcinfo, part);
	serialized = (bytea *) PG_GETARG_POINTER(1);
	setup = (bytea *) VARDATA(serialized);
	caller = MemoryContextSwitchTo(lsh_aggregate_context(fcinfo));
	if (part == NULL)
		part = begin_part(setup);
	codec =
		lsh_codec_from_bytes((char *) setup + VARSIZE_ANY(setup),
							 VARSIZE(serialized) - VARHDRSZ - VARSIZE_ANY(setup), "scan result");
	part->job->walk_result(codec, part->state);
	lsh_codec_finish(codec);
	MemoryContextSwitchTo(caller);
	PG_RETURN_POINTER(part);
}
