/* From rows to batches. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "base/bounds.h"
#include "base/random.h"
#include "pg/category.h"
#include "pg/compat.h"
#include "pg/feed.h"

/* The stream of row ids that is derived from a seed. */
#define ID_STREAM 3

typedef struct IdColumn
{
	int column;
	int16 length;
	bool by_value;
	LshCategoryReader *as_text; /* NULL if its bytes are the same on every server */
} IdColumn;

struct LshRowIds
{
	uint64 salt;
	int count;
	IdColumn columns[FLEXIBLE_ARRAY_MEMBER];
};

struct LshFeed
{
	MemoryContext context;
	MemoryContext job_context;
	const LshJob *job;
	void *state;
	const LshSpace *space;
	LshBatch *batch;
	LshReader *reader;
	LshRowIds *ids;
	List *groups;
	LshCategoryReader **group_readers;
	int weight;
	Oid weight_type;
};

static void
walk_indexes(LshCodec *codec, const char *name, List **indexes, int most, int ncolumns)
{
	int count = list_length(*indexes);

	lsh_codec_int(codec, name, &count, 0, most);
	for (int i = 0; i < count; i++)
	{
		if (lsh_codec_reading(codec))
			*indexes = lappend_int(*indexes, 0);
		lsh_codec_int(codec, name, &lfirst_int(list_nth_cell(*indexes, i)), 0, ncolumns - 1);
	}
}

static void
walk_layout(LshCodec *codec, LshLayout *layout)
{
	const int most = MaxTupleAttributeNumber;

	if (lsh_codec_reading(codec))
		*layout = (LshLayout){0};
	lsh_codec_int(codec, "columns", &layout->ncolumns, 1, most);
	walk_indexes(codec, "features", &layout->features, most, layout->ncolumns);
	walk_indexes(codec, "identity", &layout->identity, most, layout->ncolumns);
	walk_indexes(codec, "groups", &layout->groups, most, layout->ncolumns);
	walk_indexes(codec, "weight", &layout->weight, 1, layout->ncolumns);
	lsh_codec_uint64(codec, "seed", &layout->seed);
}

void
lsh_job_walk(LshCodec *codec, LshLayout *layout, const LshJob **job, void **state)
{
	static const LshJob *const jobs[] = {&lsh_sketch_job, &lsh_totals_job, &lsh_evaluate_job};
	int number = 0;

	while (!lsh_codec_reading(codec) && number < (int) lengthof(jobs) - 1 && jobs[number] != *job)
		number++;
	lsh_codec_int(codec, "job", &number, 0, lengthof(jobs) - 1);
	*job = jobs[number];
	walk_layout(codec, layout);
	(*job)->walk_setup(codec, state);
	lsh_codec_require(codec, list_length(layout->features) == (*job)->space(*state)->nfeatures,
					  "Its columns do not match its features.");
}

static List *
moved(List *indexes, const int *positions)
{
	List *result = NIL;
	ListCell *cell;

	foreach (cell, indexes)
		result = lappend_int(result, positions[lfirst_int(cell)]);
	return result;
}

LshLayout
lsh_layout_move(const LshLayout *layout, const int *positions, int ncolumns)
{
	return (LshLayout){ncolumns,
					   moved(layout->features, positions),
					   moved(layout->identity, positions),
					   moved(layout->groups, positions),
					   moved(layout->weight, positions),
					   layout->seed};
}

/* Enums, and arrays, rows and ranges that are not built in, hold oids that differ between servers.
 */
static bool
holds_local_oids(Oid type)
{
	type = getBaseType(type);
	return type >= FirstGenbkiObjectId &&
		   (get_typtype(type) != TYPTYPE_BASE || type_is_array(type));
}

LshRowIds *
lsh_row_ids_create(const LshLayout *layout, const Oid *types)
{
	int count = list_length(layout->identity);
	LshRowIds *ids = palloc(offsetof(LshRowIds, columns) + sizeof(IdColumn) * count);

	ids->salt = lsh_hash_add(layout->seed, ID_STREAM);
	ids->count = count;
	for (int i = 0; i < count; i++)
	{
		IdColumn *column = &ids->columns[i];

		column->column = list_nth_int(layout->identity, i);
		get_typlenbyval(types[column->column], &column->length, &column->by_value);
		column->as_text = holds_local_oids(types[column->column])
							  ? lsh_category_reader(types[column->column], false, NULL)
							  : NULL;
	}
	return ids;
}

static uint64
hash_referenced(Datum value, int length)
{
	struct varlena *plain;
	uint64 hash;

	if (length != -1)
		return hash_bytes_extended((unsigned char *) DatumGetPointer(value),
								   (int) datumGetSize(value, false, length), 0);
	plain = PG_DETOAST_DATUM_PACKED(value);
	hash = hash_bytes_extended((unsigned char *) VARDATA_ANY(plain), (int) VARSIZE_ANY_EXHDR(plain),
							   0);
	if (PointerGetDatum(plain) != value)
		pfree(plain);
	return hash;
}

uint64
lsh_row_id(const LshRowIds *ids, const Datum *values, const bool *nulls, uint64 place)
{
	uint64 id = ids->salt;

	if (ids->count == 0)
		return lsh_hash_add(id, place);
	for (int i = 0; i < ids->count; i++)
	{
		const IdColumn *column = &ids->columns[i];
		Datum value = values[column->column];

		if (nulls[column->column])
			id = lsh_mix(~id);
		else if (column->as_text != NULL)
			id = lsh_hash_double(id, lsh_read_category(column->as_text, value));
		else if (!column->by_value)
			id = lsh_hash_add(id, hash_referenced(value, column->length));
		else /* the upper bits of a narrow Datum depend on how it was made */
			id = lsh_hash_add(id, (uint64) value & (PG_UINT64_MAX >> (64 - 8 * column->length)));
	}
	return id;
}

LshFeed *
lsh_feed_create(const LshLayout *layout, const Oid *types, const LshJob *job, void *state)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "lshsample feed", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	const LshSpace *space = job->space(state);
	LshFeed *feed = palloc0(sizeof(LshFeed));
	Oid *feature_types = palloc(sizeof(Oid) * space->nfeatures);
	int *feature_columns = palloc(sizeof(int) * space->nfeatures);
	ListCell *cell;

	feed->context = context;
	feed->job_context = caller;
	feed->job = job;
	feed->state = state;
	feed->space = space;
	feed->batch = lsh_batch_create(space, layout->weight != NIL, layout->groups != NIL);
	if (job->needs_notes != NULL && job->needs_notes(state))
		lsh_batch_take_notes(feed->batch, space);
	feed->ids = lsh_row_ids_create(layout, types);
	for (int f = 0; f < space->nfeatures; f++)
	{
		feature_columns[f] = list_nth_int(layout->features, f);
		feature_types[f] = types[feature_columns[f]];
	}
	feed->reader = lsh_reader_create(space, feature_types, feature_columns, feed->batch->names);

	feed->groups = list_copy(layout->groups);
	feed->group_readers = palloc(sizeof(LshCategoryReader *) * list_length(layout->groups));
	foreach (cell, layout->groups)
		feed->group_readers[foreach_current_index(cell)] = lsh_category_reader(
			types[lfirst_int(cell)], lsh_ignores_case(types[lfirst_int(cell)], InvalidOid), NULL);
	if (layout->weight != NIL)
	{
		feed->weight = linitial_int(layout->weight);
		feed->weight_type = lsh_weight_type("weight", types[feed->weight]);
	}
	MemoryContextSwitchTo(caller);
	return feed;
}

static void
flush(LshFeed *feed)
{
	MemoryContext caller = MemoryContextSwitchTo(feed->job_context);

	CHECK_FOR_INTERRUPTS();
	feed->job->add(feed->state, feed->batch);
	lsh_batch_reset(feed->batch);
	MemoryContextSwitchTo(caller);
}

/* One column's group is its category's code; further columns are hashed in. */
static double
group_of(const LshFeed *feed, const Datum *values, const bool *nulls)
{
	double group = LSH_NULL_CODE;
	ListCell *cell;

	foreach (cell, feed->groups)
	{
		int column = lfirst_int(cell);
		int i = foreach_current_index(cell);
		double code = nulls[column] ? LSH_NULL_CODE
									: lsh_read_category(feed->group_readers[i], values[column]);

		group = i == 0 ? code : (double) (lsh_hash_double((uint64) group, code) >> 12);
	}
	return group;
}

void
lsh_feed_row(LshFeed *feed, const Datum *values, const bool *nulls, uint64 place)
{
	LshBatch *batch = feed->batch;
	int row = batch->count;

	lsh_reader_read(feed->reader, values, nulls, batch->points + (Size) row * feed->space->width,
					lsh_batch_notes(batch, feed->space, row));
	batch->ids[row] = lsh_row_id(feed->ids, values, nulls, place);
	batch->places[row] = place;
	if (batch->weights != NULL)
		batch->weights[row] =
			lsh_read_weight(feed->weight_type, values[feed->weight], nulls[feed->weight]);
	if (batch->groups != NULL)
		batch->groups[row] = group_of(feed, values, nulls);
	if (++batch->count == batch->capacity)
		flush(feed);
}

void
lsh_feed_finish(LshFeed *feed)
{
	if (feed->batch->count > 0)
		flush(feed);
	MemoryContextDelete(feed->context);
}
