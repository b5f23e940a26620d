/* Whether a source's key is unique: by the catalogs, or else by reading it. */
#include "postgres.h"

#include "access/genam.h"
#include "access/stratnum.h"
#include "access/table.h"
#include "catalog/pg_am.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/builtins.h"
#include "utils/logtape.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "base/memory.h"
#include "base/random.h"
#include "pg/key.h"
#include "pg/query.h"
#include "pg/view.h"

/* Hashes held in memory: enough that a small source needs no temporary file. */
#define HELD_HASHES 65536

/* More are dealt to tapes by their top bits, so that the hashes of one tape fit in the cache. */
#define TAPE_BITS 7
#define TAPES (1 << TAPE_BITS)

typedef struct KeyHashes
{
	List *key;
	TypeCacheEntry **types;
	MemoryContext scratch; /* for what hash functions leave behind */
	uint64 *held;
	int count;
	LogicalTapeSet *file; /* NULL until more come than are held */
	LogicalTape *tapes[TAPES];
	Size lengths[TAPES];
} KeyHashes;

/* Whether no two values that the column calls equal can stand in this place of a unique index. */
static bool
separates_as_column(Relation index, int place, Form_pg_attribute column)
{
	Oid type = index->rd_opcintype[place];

	return column->attnotnull &&
		   get_opfamily_member(index->rd_opfamily[place], type, type, BTEqualStrategyNumber) ==
			   lookup_type_cache(column->atttypid, TYPECACHE_EQ_OPR)->eq_opr &&
		   (index->rd_indcollation[place] == column->attcollation ||
			get_collation_isdeterministic(column->attcollation));
}

/* A deferrable constraint can be broken until the commit, and for good if triggers are off. */
static bool
index_guarantees(Relation table, Oid index_oid, const Bitmapset *columns)
{
	Relation index = index_open(index_oid, AccessShareLock);
	Form_pg_index form = index->rd_index;
	bool unique = form->indisunique && form->indimmediate && form->indisvalid &&
				  index->rd_rel->relam == BTREE_AM_OID && RelationGetIndexPredicate(index) == NIL;

	for (int i = 0; unique && i < form->indnkeyatts; i++)
	{
		AttrNumber number = form->indkey.values[i];

		unique = number > 0 && bms_is_member(number, columns) &&
				 separates_as_column(index, i, TupleDescAttr(table->rd_att, number - 1));
	}
	index_close(index, AccessShareLock);
	return unique;
}

bool
lsh_has_heirs(Oid relid)
{
	return get_rel_relkind(relid) != RELKIND_PARTITIONED_TABLE &&
		   find_inheritance_children(relid, NoLock) != NIL;
}

bool
lsh_key_is_guaranteed(const LshSource *source)
{
	Bitmapset *columns = NULL;
	List *views = NIL; /* which can be made to read each other */
	Oid relid = source->relid;
	Oid base;
	bool unique = false;
	ListCell *cell;

	foreach (cell, source->key)
		columns = bms_add_member(columns, ((LshColumn *) lfirst(cell))->number);
	while (columns != NULL && !list_member_oid(views, relid) &&
		   OidIsValid(base = lsh_view_base(relid, &columns)))
	{
		views = lappend_oid(views, relid);
		relid = base;
	}
	if (columns == NULL || lsh_has_heirs(relid))
		return false;

	Relation table = table_open(relid, NoLock);

	foreach (cell, RelationGetIndexList(table))
		unique = unique || index_guarantees(table, lfirst_oid(cell), columns);
	table_close(table, NoLock);
	return unique;
}

static void
deal_to_tapes(KeyHashes *hashes)
{
	if (hashes->file == NULL)
	{
		hashes->file = LogicalTapeSetCreate(false, NULL, -1);
		for (int tape = 0; tape < TAPES; tape++)
			hashes->tapes[tape] = LogicalTapeCreate(hashes->file);
	}
	for (int i = 0; i < hashes->count; i++)
	{
		int tape = (int) (hashes->held[i] >> (64 - TAPE_BITS));

		LogicalTapeWrite(hashes->tapes[tape], &hashes->held[i], sizeof(uint64));
		hashes->lengths[tape]++;
	}
	hashes->count = 0;
}

/* These types' own hash functions keep only 32 bits, so that large tables would seem to repeat. */
static bool
is_folded(Oid type)
{
	return type == INT8OID || type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

/* The types' own hash functions agree with their equality, so 1.0 repeats 1.00. */
static void
hash_key(void *context, const Datum *values, const bool *nulls)
{
	KeyHashes *hashes = context;
	MemoryContext caller = MemoryContextSwitchTo(hashes->scratch);
	uint64 hash = 0;

	for (int i = 0; i < list_length(hashes->key); i++)
	{
		const LshColumn *column = list_nth(hashes->key, i);

		if (nulls[i])
			hash = lsh_mix(~hash);
		else if (is_folded(hashes->types[i]->type_id))
			hash = lsh_hash_add(hash, DatumGetInt64(values[i]));
		else
			hash = lsh_hash_add(hash, DatumGetUInt64(FunctionCall2Coll(
										  &hashes->types[i]->hash_extended_proc_finfo,
										  column->collation, values[i], UInt64GetDatum(0))));
	}
	MemoryContextSwitchTo(caller);
	MemoryContextReset(hashes->scratch);
	if (hashes->count == HELD_HASHES)
		deal_to_tapes(hashes);
	hashes->held[hashes->count++] = hash;
}

/* Add hashes to an open table in which 0 is a free slot.  True if one was there already. */
static bool
add_or_find(uint64 *slots, Size size, const uint64 *hashes, Size count)
{
	CHECK_FOR_INTERRUPTS();
	for (Size i = 0; i < count; i++)
	{
		uint64 hash = Max(hashes[i], 1);
		Size at = hash & (size - 1);

		while (slots[at] != 0 && slots[at] != hash)
			at = (at + 1) & (size - 1);
		if (slots[at] == hash)
			return true;
		slots[at] = hash;
	}
	return false;
}

/* Among the "count" hashes of a tape or, if that is NULL, among those held. */
static bool
has_repeat(KeyHashes *hashes, LogicalTape *tape, Size count)
{
	Size size = pg_nextpower2_size_t(2 * count + 1);
	uint64 *slots = lsh_big_array(uint64, size);
	bool found = false;

	if (tape != NULL)
		LogicalTapeRewindForRead(tape, BLCKSZ);
	for (Size done = 0; done < count && !found; done += HELD_HASHES)
	{
		Size piece = Min(count - done, HELD_HASHES);

		if (tape != NULL)
			LogicalTapeRead(tape, hashes->held, piece * sizeof(uint64));
		found = add_or_find(slots, size, hashes->held, piece);
	}
	lsh_big_free(slots);
	return found;
}

static bool
hashes_repeat(KeyHashes *hashes)
{
	bool found = false;

	if (hashes->file == NULL)
		return has_repeat(hashes, NULL, hashes->count);
	deal_to_tapes(hashes);
	for (int tape = 0; tape < TAPES && !found; tape++)
		found = has_repeat(hashes, hashes->tapes[tape], hashes->lengths[tape]);
	LogicalTapeSetClose(hashes->file);
	return found;
}

/* False is sure.  True is all but sure, or else the key cannot be hashed. */
static bool
may_repeat(const LshSource *source)
{
	KeyHashes hashes = {.key = source->key,
						.types = palloc_array(TypeCacheEntry *, list_length(source->key))};
	bool hashable = true;
	ListCell *cell;

	foreach (cell, source->key)
	{
		TypeCacheEntry *type =
			lookup_type_cache(getBaseType(((LshColumn *) lfirst(cell))->type),
							  TYPECACHE_EQ_OPR | TYPECACHE_HASH_EXTENDED_PROC_FINFO);

		if (!OidIsValid(type->eq_opr))
			return false; /* nothing equals anything */
		hashable = hashable && OidIsValid(type->hash_extended_proc);
		hashes.types[foreach_current_index(cell)] = type;
	}
	if (!hashable)
		return true;

	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "lshsample key", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);

	hashes.scratch = AllocSetContextCreate(context, "lshsample key row", ALLOCSET_DEFAULT_SIZES);
	hashes.held = palloc_array(uint64, HELD_HASHES);
	lsh_query_columns(
		psprintf("SELECT %s FROM %s", lsh_column_list(source->key, ""), source->sql_name), NULL,
		source->key, hash_key, &hashes);

	bool repeats = hashes_repeat(&hashes);

	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	return repeats;
}

void
lsh_check_key(const LshSource *source)
{
	char *key = lsh_column_list(source->key, "");
	Datum repeated;

	if (lsh_query_value(
			psprintf(
				"SELECT ROW(%s)::pg_catalog.text FROM %s GROUP BY %s HAVING pg_catalog.count(*) OPERATOR(pg_catalog.>) 1 LIMIT 1",
				key, source->sql_name, key),
			&repeated))
		ereport(ERROR, (errcode(ERRCODE_UNIQUE_VIOLATION),
						errmsg("the key of %s is not unique", source->sql_name),
						errdetail("Key (%s)=%s is in more than one row.", key,
								  TextDatumGetCString(repeated)),
						errhint("Give a key that identifies one row.")));
}

/* GROUP BY alone takes several times as long as a whole fit. */
void
lsh_check_key_here(const LshSource *source)
{
	if (may_repeat(source))
		lsh_check_key(source);
}
