/*
 * Making a model the result that an output's readers see.
 *
 * The new labels and centres are gathered first.  If the labels can be swapped, and the readers let
 * go in time, every table then changes for all snapshots at once; otherwise all change by DML.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/timestamp.h"

#include "pg/checks.h"
#include "pg/compat.h"
#include "pg/draw.h"
#include "pg/key.h"
#include "pg/label.h"
#include "pg/model_type.h"
#include "pg/output_citus.h"
#include "pg/output_reshape.h"
#include "pg/output_write.h"
#include "pg/progress.h"
#include "pg/scan.h"
#include "pg/shards.h"

static void
execute_with_model(const char *sql, LshModel *model, bool read_only)
{
	Oid type = lsh_type_oid("model");
	Datum value = lsh_model_to_datum(model);

	if (SPI_execute_with_args(sql, 1, &type, &value, NULL, read_only, 0) < 0)
		elog(ERROR, "could not run \"%s\"", sql);
	pfree(DatumGetPointer(value));
}

void
lsh_query_model(const char *sql, LshModel *model)
{
	execute_with_model(sql, model, true);
}

static bool
labels_are_distributed(const LshRun *run)
{
	return run->labels.form == LSH_LABELS_TABLE &&
		   lsh_citus_distribution(run->output->parts[LSH_PART_LABELS].relid) != NULL;
}

/* Whether every table can change for all snapshots at once, given the locks. */
static bool
can_change_at_once(const LshRun *run)
{
	const LshPart *parts = run->output->parts;

	return !labels_are_distributed(run) &&
		   (run->labels.form != LSH_LABELS_TABLE || lsh_part_can_swap(&parts[LSH_PART_LABELS])) &&
		   lsh_part_can_freeze(&parts[LSH_PART_CENTERS]) &&
		   lsh_part_can_freeze(&parts[LSH_PART_RUNS]);
}

/*
 * Score the source, and give the model the exact figures.  Returns the labels that are still to be
 * put in place, or NULL if there are none or the workers of Citus will write them.
 */
static LshRows *
gather_labels(LshRun *run, bool for_swap)
{
	/* A view is there to avoid a second scan, so the estimates of a fit will do. */
	if (run->labels.form == LSH_LABELS_VIEW && run->fitted)
		return NULL;

	LshTotals *totals = lsh_totals_create(run->model, false, false);
	LshRows *rows = NULL;

	if (run->labels.form == LSH_LABELS_TABLE && !labels_are_distributed(run))
	{
		LshTally tally;

		lsh_tally_init(&tally, run->model->space);
		rows = lsh_rows_begin(&run->output->parts[LSH_PART_LABELS], for_swap);
		lsh_label_rows(&run->labels, totals, &tally, rows);
		lsh_rows_end(rows);
		if (!run->fitted)
			lsh_check_skipped(run->model->space, &tally);
	}
	else
	{
		lsh_progress_phase(run->source->relid, LSH_PHASE_LABEL);
		lsh_scan(run->source, &lsh_totals_job, totals);
	}
	lsh_totals_apply(totals, run->model);
	return rows;
}

static LshRows *
gather_centers(const LshRun *run, const LshShape *shape, bool for_swap)
{
	LshRows *rows = lsh_rows_begin(&run->output->parts[LSH_PART_CENTERS], for_swap);
	Datum *values = palloc_array(Datum, list_length(shape->columns));
	bool *nulls = palloc_array(bool, list_length(shape->columns));

	lsh_query_model(
		psprintf("SELECT %s FROM lshsample.centers($1)", lsh_column_list(shape->columns, "")),
		run->model);

	SPITupleTable *centers = SPI_tuptable;

	for (uint64 i = 0; i < centers->numvals; i++)
	{
		CHECK_FOR_INTERRUPTS();
		heap_deform_tuple(centers->vals[i], centers->tupdesc, values, nulls);
		lsh_rows_add(rows, values, nulls);
	}
	lsh_rows_end(rows);
	SPI_freetuptable(centers);
	return rows;
}

static void
insert_run(const LshRun *run)
{
	const LshModel *model = run->model;
	LshShape shape = lsh_runs_shape();
	Interval duration = {.time = GetCurrentTimestamp() - run->started};
	Datum values[] = {Int64GetDatum(run->number),		 TimestampTzGetDatum(run->started),
					  IntervalPGetDatum(&duration),		 Int64GetDatum(model->rows),
					  Int64GetDatum(model->skipped),	 Int64GetDatum(model->noise_rows),
					  Int32GetDatum(model->sample_size), Int32GetDatum(model->k),
					  Float8GetDatum(model->cost),		 Float8GetDatum(run->drift),
					  lsh_model_to_datum(run->model)};
	Oid types[lengthof(values)];
	char *sql = psprintf("INSERT INTO %s (%s) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, %s, $11)",
						 run->output->parts[LSH_PART_RUNS].sql_name,
						 lsh_column_list(shape.columns, ""), isnan(run->drift) ? "NULL" : "$10");

	for (int i = 0; i < list_length(shape.columns); i++)
		types[i] = ((LshColumn *) list_nth(shape.columns, i))->type;
	if (SPI_execute_with_args(sql, lengthof(values), types, values, NULL, false, 0) < 0)
		elog(ERROR, "could not run \"%s\"", sql);
}

static void
put_labels(const LshRun *run, LshRows *labels, bool swap)
{
	MemoryContext context = CurrentMemoryContext;

	lsh_progress_phase(run->source->relid, LSH_PHASE_INDEX);
	PG_TRY();
	{
		if (swap)
			lsh_rows_swap(labels);
		else
		{
			lsh_rows_upsert(labels, run->source->key_is_unique);
			lsh_rows_delete_others(labels);
		}
	}
	PG_CATCH();
	{
		if (run->source->key_is_unique || run->labels.nkey == 0)
			PG_RE_THROW();
		lsh_rethrow(context, ERRCODE_UNIQUE_VIOLATION,
					psprintf("the key of %s is not unique", run->source->sql_name),
					"Give a key that identifies one row.");
	}
	PG_END_TRY();
}

static void
label_on_workers(const LshRun *run)
{
	ListCell *cell;
	double rows;

	/* The totals do not say why rows were skipped, and a pilot of shards counts every row. */
	if (!run->fitted && lsh_many_skipped(run->model->rows, run->model->skipped))
		lsh_check_skipped(run->model->space, &lsh_pilot_sketch(run->source, &rows)->tally);
	if (run->labels.nkey > 0 && !run->source->key_is_unique)
		lsh_check_key(run->source);
	foreach (cell, lsh_citus_label_sql(&run->output->parts[LSH_PART_LABELS], &run->labels))
		execute_with_model(lfirst(cell), run->model, false);
}

static void
analyze_parts(const LshRun *run)
{
	for (int kind = 0; kind < LSH_PARTS; kind++)
	{
		const LshPart *part = &run->output->parts[kind];

		lsh_progress_phase(run->source->relid, LSH_PHASE_INDEX);
		if (!OidIsValid(part->relid) || part->is_view ||
			!object_ownercheck(RelationRelationId, part->relid, GetUserId()))
			continue;
		if (kind != LSH_PART_LABELS || !labels_are_distributed(run) ||
			!lsh_citus_analyze_here(part))
			lsh_execute(psprintf("ANALYZE %s", part->sql_name));
	}
}

void
lsh_output_write(LshRun *run)
{
	const LshPart *parts = run->output->parts;
	LshShape centers_shape = lsh_centers_shape();

	lsh_part_reshape(run->output, LSH_PART_CENTERS, &centers_shape);
	lsh_part_reshape(run->output, LSH_PART_LABELS, &run->labels);

	bool at_once = can_change_at_once(run);
	bool swap_centers = at_once && lsh_part_can_swap(&parts[LSH_PART_CENTERS]);
	LshRows *labels = gather_labels(run, at_once);
	LshRows *centers = gather_centers(run, &centers_shape, swap_centers);

	/* Look again, since a publication of all tables can be made without locking any. */
	at_once = at_once && lsh_output_try_exclusive(run->output) && can_change_at_once(run);
	swap_centers = swap_centers && at_once;

	/* In this order, a foreign key from the labels to the centres holds after each statement. */
	if (swap_centers)
		lsh_rows_swap(centers);
	else
		lsh_rows_upsert(centers, true);
	if (labels)
		put_labels(run, labels, at_once);
	else if (labels_are_distributed(run))
		label_on_workers(run);
	if (!swap_centers)
		lsh_rows_delete_others(centers);
	insert_run(run);

	if (at_once && !swap_centers)
		lsh_part_freeze(&parts[LSH_PART_CENTERS]);
	if (at_once)
		lsh_part_freeze(&parts[LSH_PART_RUNS]);
	analyze_parts(run);
}
