/*
 * Scoring every row of a source into the rows of a labels table.
 *
 * Only one process can write, so one reads too, and the rows keep the source's order, which makes
 * the key cheap to index.  They are held a chunk at a time, for threads to share the scoring.
 */
#include "postgres.h"

#include "access/table.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "optimizer/cost.h"
#include "utils/datum.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "base/threads.h"
#include "pg/label.h"
#include "pg/progress.h"
#include "pg/query.h"
#include "pg/reader.h"

/* Scoring one row takes about k * width / this many nanoseconds. */
#define TERMS_PER_NANOSECOND 30.0

/* Below this a row takes longer to write than threads could save. */
#define SHARED_NANOSECONDS 100

/* One thread's share of a chunk: long enough to pay for starting it, small enough for its cache. */
#define SHARE_NANOSECONDS 4e6
#define SHARE_BYTES (1024 * 1024)
#define MIN_SHARE_ROWS 16
#define MAX_SHARE_ROWS 4096

/* A chunk ends early once the columns that it copies take this much. */
#define MAX_COPIED_BYTES (4 * 1024 * 1024)

typedef struct Labeler
{
	DestReceiver receiver;
	const LshShape *shape;
	const LshModel *model;
	LshTotals *totals;
	LshRows *rows;
	List *columns;	   /* of the query */
	LshReader *reader; /* of the features, which follow the copied columns in the query */
	Oid weight_type;   /* of the last column; InvalidOid if rows are not weighted */
	LshTally *tally;
	int ncopied;
	int64 done;
	int64 expected;

	int nshares;
	int share_rows;
	double row_nanoseconds;
	LshScorer **scorers; /* [nshares] */

	MemoryContext chunk_context;
	Size copied_bytes;
	int count;
	double *points;
	double *weights;
	LshAssignment *results;
	Datum *values; /* [count * (ncopied + LSH_LABEL_COLUMNS)] */
	bool *nulls;
} Labeler;

static void
score_share(void *context, int share)
{
	Labeler *labeler = context;
	int first = share * labeler->share_rows;

	lsh_score(labeler->scorers[share],
			  labeler->points + (Size) first * labeler->model->space->width,
			  Min(labeler->share_rows, labeler->count - first), labeler->results + first);
}

static void
blame_skipped_row(Labeler *labeler, int row)
{
	const LshSpace *space = labeler->model->space;
	int feature = lsh_space_clean(space, labeler->points + (Size) row * space->width, false);

	labeler->tally->skipped++;
	labeler->tally->skipped_by[feature >= 0 ? feature : space->nfeatures]++;
}

static void
write_chunk(Labeler *labeler)
{
	Size ncolumns = labeler->ncopied + LSH_LABEL_COLUMNS;

	lsh_parallel_work((labeler->count + labeler->share_rows - 1) / labeler->share_rows,
					  labeler->count * labeler->row_nanoseconds, score_share, labeler);

	MemoryContext outer = MemoryContextSwitchTo(labeler->chunk_context);

	for (int row = 0; row < labeler->count; row++)
	{
		LshAssignment result = isnan(labeler->weights[row]) ? LSH_UNUSABLE : labeler->results[row];
		bool skipped = result.cluster < 0;
		Datum *values = labeler->values + row * ncolumns;
		bool *nulls = labeler->nulls + row * ncolumns;
		int at = labeler->ncopied;

		CHECK_FOR_INTERRUPTS();
		if (skipped)
			blame_skipped_row(labeler, row);
		lsh_totals_count(labeler->totals, &result, labeler->weights[row], 1);
		values[at] = Int32GetDatum(skipped ? 0 : labeler->model->clusters[result.cluster].number);
		values[at + 1] = Float8GetDatum(result.distance);
		values[at + 2] = BoolGetDatum(result.score > 1);
		nulls[at] = nulls[at + 1] = skipped;
		lsh_rows_add(labeler->rows, values, nulls);
	}
	MemoryContextSwitchTo(outer);
	MemoryContextReset(labeler->chunk_context);

	labeler->done += labeler->count;
	labeler->count = 0;
	labeler->copied_bytes = 0;
	lsh_progress_update(labeler->done, labeler->done <= labeler->expected ? labeler->expected : 0);
}

static void
copy_columns(Labeler *labeler, TupleTableSlot *row)
{
	Size first = (Size) labeler->count * (labeler->ncopied + LSH_LABEL_COLUMNS);

	for (int i = 0; i < labeler->ncopied; i++)
	{
		Form_pg_attribute column = TupleDescAttr(row->tts_tupleDescriptor, i);
		Datum value = row->tts_values[i];

		if (row->tts_isnull[i] && i < labeler->shape->nkey)
			ereport(ERROR, (errcode(ERRCODE_NOT_NULL_VIOLATION),
							errmsg("key column \"%s\" of %s holds a NULL", NameStr(column->attname),
								   labeler->shape->source->sql_name),
							errhint("Give a key that identifies one row.")));
		if (!row->tts_isnull[i] && !column->attbyval)
		{
			MemoryContext outer = MemoryContextSwitchTo(labeler->chunk_context);

			value = datumCopy(value, false, column->attlen);
			labeler->copied_bytes += datumGetSize(value, false, column->attlen);
			MemoryContextSwitchTo(outer);
		}
		labeler->values[first + i] = value;
		labeler->nulls[first + i] = row->tts_isnull[i];
	}
}

static bool
receive_row(TupleTableSlot *row, DestReceiver *receiver)
{
	Labeler *labeler = (Labeler *) receiver;
	const LshSpace *space = labeler->model->space;
	double *point = labeler->points + (Size) labeler->count * space->width;
	double *weight = &labeler->weights[labeler->count];
	int last = row->tts_tupleDescriptor->natts - 1;

	slot_getallattrs(row);
	copy_columns(labeler, row);
	lsh_reader_read(labeler->reader, row->tts_values, row->tts_isnull, point, NULL);
	if (space->missing == LSH_MISSING_ERROR)
		lsh_space_clean(space, point, true);
	*weight = 1;
	if (OidIsValid(labeler->weight_type))
		*weight =
			lsh_read_weight(labeler->weight_type, row->tts_values[last], row->tts_isnull[last]);

	if (++labeler->count == labeler->nshares * labeler->share_rows ||
		labeler->copied_bytes > MAX_COPIED_BYTES)
		write_chunk(labeler);
	return true;
}

static void
start_receiving(DestReceiver *receiver, int operation, TupleDesc layout)
{
	lsh_check_types(layout, ((Labeler *) receiver)->columns);
}

static void
stop_receiving(DestReceiver *receiver)
{
}

/* Each share needs a scorer of its own, with a copy of the centres. */
static void
plan_shares(Labeler *labeler)
{
	const LshModel *model = labeler->model;
	double width = model->space->width;
	double anchors = (double) model->k + model->sites.count;
	double scorer_bytes = anchors * width * (sizeof(double) + sizeof(float)) + 2 * SHARE_BYTES;
	double affordable = maintenance_work_mem * 1024.0 / 2 / scorer_bytes;

	labeler->row_nanoseconds = anchors * width / TERMS_PER_NANOSECOND + width;
	labeler->nshares = labeler->row_nanoseconds < SHARED_NANOSECONDS
						   ? 1
						   : (int) Max(1, Min(affordable, max_parallel_workers_per_gather + 1));

	double rows =
		Min(SHARE_NANOSECONDS / labeler->row_nanoseconds, SHARE_BYTES / (width * sizeof(double)));

	labeler->share_rows = (int) Max(MIN_SHARE_ROWS, Min(rows, MAX_SHARE_ROWS));
	labeler->scorers = palloc_array(LshScorer *, labeler->nshares);
	for (int share = 0; share < labeler->nshares; share++)
	{
		labeler->scorers[share] = lsh_scorer_create(model);
		lsh_scorer_flag_only(labeler->scorers[share]);
		if (labeler->nshares > 1)
			lsh_scorer_detach(labeler->scorers[share], labeler->share_rows);
	}
}

/* The query's columns: those copied, the features, and any weight. */
static List *
plan_reading(Labeler *labeler)
{
	const LshSource *source = labeler->shape->source;
	List *columns = list_truncate(list_copy(labeler->shape->columns), labeler->ncopied);
	int nfeatures = list_length(source->features);
	Oid *types = palloc_array(Oid, nfeatures);
	int *places = palloc_array(int, nfeatures);

	for (int i = 0; i < nfeatures; i++)
	{
		types[i] = ((LshColumn *) list_nth(source->features, i))->type;
		places[i] = labeler->ncopied + i;
	}
	labeler->reader = lsh_reader_create(labeler->model->space, types, places, NULL);
	columns = list_concat(columns, source->features);
	if (source->weight)
	{
		labeler->weight_type = lsh_weight_type(source->weight->name, source->weight->type);
		columns = lappend(columns, source->weight);
	}
	return columns;
}

/* As far as the statistics tell, or 0. */
static int64
expected_rows(const LshSource *source)
{
	Relation relation = table_open(source->relid, NoLock);
	double rows = relation->rd_rel->reltuples;

	table_close(relation, NoLock);
	return rows > 0 ? (int64) rows : 0;
}

void
lsh_label_rows(const LshShape *shape, LshTotals *totals, LshTally *tally, LshRows *rows)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "lshsample label", ALLOCSET_DEFAULT_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(context);
	Labeler labeler = {
		.receiver = {receive_row, start_receiving, stop_receiving, stop_receiving, DestNone},
		.shape = shape,
		.model = lsh_totals_model(totals),
		.totals = totals,
		.tally = tally,
		.rows = rows,
		.ncopied = list_length(shape->columns) - LSH_LABEL_COLUMNS,
		.chunk_context =
			AllocSetContextCreate(context, "lshsample label chunk", ALLOCSET_DEFAULT_SIZES)};

	labeler.columns = plan_reading(&labeler);
	plan_shares(&labeler);

	char *query = psprintf("SELECT %s FROM %s", lsh_column_list(labeler.columns, ""),
						   shape->source->sql_name);
	Size capacity = (Size) labeler.nshares * labeler.share_rows;

	labeler.expected = expected_rows(shape->source);
	labeler.points = palloc_array(double, capacity *labeler.model->space->width);
	labeler.weights = palloc_array(double, capacity);
	labeler.results = palloc_array(LshAssignment, capacity);
	labeler.values = palloc_array(Datum, capacity * list_length(shape->columns));
	labeler.nulls = palloc0_array(bool, capacity *list_length(shape->columns));

	SPIExecuteOptions execution = {.read_only = true, .dest = &labeler.receiver};

	lsh_progress_phase(shape->source->relid, LSH_PHASE_LABEL);
	if (SPI_execute_extended(query, &execution) < 0)
		elog(ERROR, "could not read %s", shape->source->sql_name);
	write_chunk(&labeler);
	tally->rows = labeler.done - tally->skipped;
	MemoryContextSwitchTo(outer);
	MemoryContextDelete(context);
}
