/* fit() and suggest_width(). */
#include "postgres.h"

#include <math.h>

#include "utils/datum.h"
#include "utils/memutils.h"

#include "cluster/anomaly.h"
#include "cluster/totals.h"
#include "pg/arguments.h"
#include "pg/checks.h"
#include "pg/draw.h"
#include "pg/fit.h"
#include "pg/model_type.h"
#include "pg/progress.h"
#include "pg/scan.h"
#include "sample/pilot.h"

/* Without a sampler and without max_iter, a table too large to hold is scanned at most this often.
 */
#define MOST_PASSES 100

/*
 * Once glibc has had a block this large back, it keeps twice as much for reuse.  A small fit would
 * otherwise spend a sixth of its time touching fresh pages.
 */
#define FIRST_BLOCK ((Size) 2 * 1024 * 1024)

const LshPositions lsh_fit_positions = {.features = 2,
										.k = 3,
										.algorithm = 4,
										.sampler = 5,
										.sample_size = 6,
										.prune = 7,
										.seed = 8,
										.key = 9,
										.options = 10};

static LshSample *
sample_of(const LshSource *source, LshSketch *sketch, int size, const LshOptions *options)
{
	LshPicks picks;

	if (sketch->count == 0)
		lsh_report_no_rows(sketch, source->sql_name);
	if (sketch->strata != NULL)
		size = Max(size, sketch->strata->count);
	picks = lsh_pick(sketch, size, NULL, options->seed);
	return lsh_sample_create(sketch, &picks, options, !source->space->scaled);
}

LshSample *
lsh_draw(LshSource *source, const LshOptions *options)
{
	int size;
	LshSketch *sketch = lsh_sketch_source(source, options, 1, 0, &size);
	LshSample *sample = sample_of(source, sketch, size, options);

	lsh_check_skipped(source->space, &sketch->tally);
	lsh_progress_phase(source->relid, LSH_PHASE_SOLVE);
	return sample;
}

/* One step of Lloyd's algorithm over every row.  Returns whether a centre moved. */
static bool
refine(LshSource *source, LshModel *model, bool prune)
{
	MemoryContext pass =
		AllocSetContextCreate(CurrentMemoryContext, "lshsample pass", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(pass);
	LshTotals *totals = lsh_totals_create(model, true, prune);
	bool moved;

	lsh_progress_phase(source->relid, LSH_PHASE_REFINE);
	lsh_scan(source, &lsh_totals_job, totals);
	MemoryContextSwitchTo(caller);
	lsh_totals_apply(totals, model);
	moved = lsh_totals_move_centers(totals, model);
	MemoryContextDelete(pass);
	return moved;
}

static Datum
fit_stored(LshSource *source, const LshOptions *options)
{
	MemoryContext work = AllocSetContextCreate(CurrentMemoryContext, "lshsample fit", FIRST_BLOCK,
											   FIRST_BLOCK, ALLOCSET_DEFAULT_MAXSIZE);
	MemoryContext caller = MemoryContextSwitchTo(work);
	LshSource scanned = *source; /* so that its plan can go with the rest */
	LshSample *sample = lsh_draw(&scanned, options);
	LshModel *model = lsh_solve(sample, options);
	bool every_row = options->sampler == LSH_EVERY_ROW && !sample->whole;
	int passes = options->refine_passes;
	bool refined;
	Datum stored;

	if (every_row)
		passes = Max(passes, options->max_iter > 0 ? options->max_iter : MOST_PASSES);
	refined = passes > 0 && model->kind == LSH_CENTER_MEAN;
	for (bool moved = refined; moved && passes > 0; passes--)
	{
		moved = refine(&scanned, model, options->prune);
		if (every_row)
			model->converged = !moved;
	}
	if (refined && options->contamination > 0)
		lsh_fit_threshold(model, sample, NULL, options->contamination);

	stored = lsh_model_to_datum(model);
	MemoryContextSwitchTo(caller);
	stored = datumCopy(stored, false, -1);
	MemoryContextDelete(work);
	return stored;
}

LshModel *
lsh_fit(LshSource *source, const LshOptions *options)
{
	return lsh_model_from_datum(fit_stored(source, options));
}

PG_FUNCTION_INFO_V1(lsh_sql_fit);
Datum
lsh_sql_fit(PG_FUNCTION_ARGS)
{
	LshOptions *options = lsh_arguments(fcinfo, LSH_CALL_FIT, lsh_fit_positions);
	Datum model;

	lsh_require_argument(fcinfo, 0, "source");
	model = fit_stored(lsh_source_open(PG_GETARG_OID(0), options), options);
	lsh_progress_end();
	return model;
}

PG_FUNCTION_INFO_V1(lsh_sql_suggest_width);
Datum
lsh_sql_suggest_width(PG_FUNCTION_ARGS)
{
	LshOptions *options = lsh_arguments(fcinfo, LSH_CALL_FIT, (LshPositions){.features = 2});
	LshSource *source;
	LshSketch *pilot;
	double rows;

	lsh_require_argument(fcinfo, 0, "source");
	options->scale = LSH_SCALE_NONE;
	source = lsh_source_open(PG_GETARG_OID(0), options);
	pilot = lsh_pilot_sketch(source, &rows);
	lsh_check_text_features(pilot, source->unlisted_text, rows);
	lsh_progress_end();
	PG_RETURN_FLOAT8(sample_of(source, pilot, LSH_PILOT_ROWS, options)->hashing.width);
}
