/* The aggregates ari() and accuracy(), over labels of any hashable types. */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "libpq/pqformat.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/typcache.h"

#include "base/memory.h"
#include "cluster/contingency.h"
#include "pg/aggregate_state.h"
#include "pg/compat.h"

#define FIRST_LABELS 8

/*
 * One argument's distinct values.  A label's code is the Datum of the first value seen that equals
 * it.  A hash would not do: PostgreSQL gives numeric 1 and -1 the same one.
 */
typedef struct Labels
{
	TypeCacheEntry *type;
	FmgrInfo *hash;
	Oid collation;
	struct seen_hash *seen; /* NULL if equal values have equal Datums anyway */
	double bytes;
} Labels;

typedef struct Seen
{
	Datum value;
	uint32 hash;
	char status;
} Seen;

static inline uint32
hash_label(Labels *labels, Datum value)
{
	return DatumGetUInt32(FunctionCall1Coll(labels->hash, labels->collation, value));
}

static inline bool
labels_equal(Labels *labels, Datum a, Datum b)
{
	return DatumGetBool(FunctionCall2Coll(&labels->type->eq_opr_finfo, labels->collation, a, b));
}

#define SH_PREFIX seen
#define SH_ELEMENT_TYPE Seen
#define SH_KEY_TYPE Datum
#define SH_KEY value
#define SH_HASH_KEY(table, key) hash_label((table)->private_data, key)
#define SH_EQUAL(table, a, b) labels_equal((table)->private_data, a, b)
#define SH_STORE_HASH
#define SH_GET_HASH(table, entry) (entry)->hash
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

typedef struct Agreement
{
	Labels sides[2];
	LshContingency *table;
} Agreement;

static void
init_labels(Labels *labels, Oid type, Oid collation)
{
	Oid equality;

	labels->type = lookup_type_cache(type, TYPECACHE_HASH_PROC_FINFO | TYPECACHE_EQ_OPR_FINFO);
	labels->collation = collation;
	equality = labels->type->eq_opr_finfo.fn_oid;
	labels->hash = &labels->type->hash_proc_finfo;

	/* The type cache cannot vouch for an anonymous row, whose columns are checked as it is hashed.
	 */
	if (type == RECORDOID)
	{
		labels->hash = palloc(sizeof(FmgrInfo));
		fmgr_info(F_HASH_RECORD, labels->hash);
	}
	if (!OidIsValid(labels->hash->fn_oid) || !OidIsValid(equality))
		ereport(ERROR,
				(errcode(ERRCODE_UNDEFINED_FUNCTION),
				 errmsg("labels of type %s cannot be compared", format_type_be(type)),
				 errdetail("The type has no hash function."), errhint("Cast the labels to text.")));
	if (equality != F_INT4EQ && !(equality == F_INT8EQ && labels->type->typbyval))
		labels->seen = seen_create(CurrentMemoryContext, FIRST_LABELS, labels);
}

static Agreement *
create_agreement(MemoryContext context, Oid first_type, Oid second_type, Oid collation)
{
	MemoryContext caller = MemoryContextSwitchTo(context);
	Agreement *state = palloc0(sizeof(Agreement));

	init_labels(&state->sides[0], first_type, collation);
	init_labels(&state->sides[1], second_type, collation);
	state->table = lsh_contingency_create();
	MemoryContextSwitchTo(caller);
	return state;
}

static uint64
label_code(Labels *labels, Datum value)
{
	MemoryContext caller;
	Seen *entry;
	bool found;

	if (labels->seen == NULL)
		return labels->type->typlen == sizeof(int32) ? (uint64) DatumGetInt32(value) : value;
	if (labels->type->typlen == -1)
		value = PointerGetDatum(PG_DETOAST_DATUM_PACKED(value));
	entry = seen_insert(labels->seen, value, &found);
	if (found)
		return entry->value;

	caller = MemoryContextSwitchTo(labels->seen->ctx);
	entry->value = datumCopy(value, labels->type->typbyval, labels->type->typlen);
	MemoryContextSwitchTo(caller);
	labels->bytes +=
		2 * sizeof(Seen) + datumGetSize(entry->value, labels->type->typbyval, labels->type->typlen);
	lsh_require_memory(labels->bytes, "so many distinct labels");
	return entry->value;
}

static void
add_pair(Agreement *state, Datum first, Datum second, int64 count)
{
	LshCell cell = {label_code(&state->sides[0], first), label_code(&state->sides[1], second),
					count};

	lsh_contingency_add(state->table, cell);
}

PG_FUNCTION_INFO_V1(lsh_sql_agreement_add);
Datum
lsh_sql_agreement_add(PG_FUNCTION_ARGS)
{
	Agreement *state = PG_ARGISNULL(0) ? NULL : (Agreement *) PG_GETARG_POINTER(0);

	/* Arguments whose collations conflict have none in common, and are compared bytewise. */
	if (state == NULL)
		state =
			create_agreement(lsh_aggregate_context(fcinfo), get_fn_expr_argtype(fcinfo->flinfo, 1),
							 get_fn_expr_argtype(fcinfo->flinfo, 2),
							 OidIsValid(PG_GET_COLLATION()) ? PG_GET_COLLATION() : C_COLLATION_OID);
	if (!PG_ARGISNULL(1) && !PG_ARGISNULL(2))
		add_pair(state, PG_GETARG_DATUM(1), PG_GETARG_DATUM(2), 1);
	PG_RETURN_POINTER(state);
}

PG_FUNCTION_INFO_V1(lsh_sql_agreement_combine);
Datum
lsh_sql_agreement_combine(PG_FUNCTION_ARGS)
{
	Agreement *state = PG_ARGISNULL(0) ? NULL : (Agreement *) PG_GETARG_POINTER(0);
	Agreement *part = PG_ARGISNULL(1) ? NULL : (Agreement *) PG_GETARG_POINTER(1);
	LshCell *cells;
	int count;

	if (part == NULL)
		return lsh_state_or_null(fcinfo, state);
	if (state == NULL)
		state = create_agreement(lsh_aggregate_context(fcinfo), part->sides[0].type->type_id,
								 part->sides[1].type->type_id, part->sides[0].collation);
	cells = lsh_contingency_cells(part->table, &count);
	for (int i = 0; i < count; i++)
		add_pair(state, (Datum) cells[i].cluster, (Datum) cells[i].truth, cells[i].count);
	PG_RETURN_POINTER(state);
}

/* What precedes the cells of a state that passes between processes.  Users never see these bytes.
 */
typedef struct Header
{
	Oid types[2];
	Oid collation;
	int count;
} Header;

static void
append_label(StringInfo out, const Labels *labels, Datum value)
{
	char *place;

	enlargeStringInfo(
		out, datumEstimateSpace(value, false, labels->type->typbyval, labels->type->typlen));
	place = out->data + out->len;
	datumSerialize(value, false, labels->type->typbyval, labels->type->typlen, &place);
	out->len = place - out->data;
}

PG_FUNCTION_INFO_V1(lsh_sql_agreement_serialize);
Datum
lsh_sql_agreement_serialize(PG_FUNCTION_ARGS)
{
	Agreement *state = (Agreement *) PG_GETARG_POINTER(0);
	const Labels *sides = state->sides;
	Header header = {{sides[0].type->type_id, sides[1].type->type_id}, sides[0].collation, 0};
	LshCell *cells = lsh_contingency_cells(state->table, &header.count);
	StringInfoData out;

	pq_begintypsend(&out);
	appendBinaryStringInfo(&out, (char *) &header, sizeof(header));
	for (int i = 0; i < header.count; i++)
	{
		append_label(&out, &sides[0], (Datum) cells[i].cluster);
		append_label(&out, &sides[1], (Datum) cells[i].truth);
		appendBinaryStringInfo(&out, (char *) &cells[i].count, sizeof(int64));
	}
	PG_RETURN_BYTEA_P(pq_endtypsend(&out));
}

PG_FUNCTION_INFO_V1(lsh_sql_agreement_deserialize);
Datum
lsh_sql_agreement_deserialize(PG_FUNCTION_ARGS)
{
	char *place = VARDATA(PG_GETARG_BYTEA_P(0));
	Agreement *state;
	Header header;

	memcpy(&header, place, sizeof(header));
	place += sizeof(header);
	state =
		create_agreement(CurrentMemoryContext, header.types[0], header.types[1], header.collation);
	for (int i = 0; i < header.count; i++)
	{
		bool isnull;
		Datum first = datumRestore(&place, &isnull);
		Datum second = datumRestore(&place, &isnull);
		int64 count;

		memcpy(&count, place, sizeof(count));
		place += sizeof(count);
		add_pair(state, first, second, count);
	}
	PG_RETURN_POINTER(state);
}

PG_FUNCTION_INFO_V1(lsh_sql_ari);
Datum
lsh_sql_ari(PG_FUNCTION_ARGS)
{
	double ari = lsh_agreement(((Agreement *) PG_GETARG_POINTER(0))->table).ari;

	fcinfo->isnull = isnan(ari);
	PG_RETURN_FLOAT8(ari);
}

PG_FUNCTION_INFO_V1(lsh_sql_accuracy);
Datum
lsh_sql_accuracy(PG_FUNCTION_ARGS)
{
	double accuracy = lsh_accuracy(((Agreement *) PG_GETARG_POINTER(0))->table);

	fcinfo->isnull = isnan(accuracy);
	PG_RETURN_FLOAT8(accuracy);
}
