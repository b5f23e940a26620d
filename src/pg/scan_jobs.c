/* Sketches and totals as jobs for a scan. */
#include "postgres.h"

#include "cluster/totals.h"
#include "pg/scan.h"
#include "sample/sketch.h"

static void
sketch_walk_setup(LshCodec *codec, void **state)
{
	lsh_sketch_walk_design(codec, (LshSketch **) state);
}

static void
sketch_add(void *state, LshBatch *batch)
{
	lsh_sketch_add(state, batch);
}

static void
sketch_walk_result(LshCodec *codec, void *state)
{
	lsh_sketch_walk_rows(codec, state);
}

static const LshSpace *
sketch_space(const void *state)
{
	return ((const LshSketch *) state)->design.space;
}

static double
sketch_bytes(const void *state)
{
	const LshDesign *design = &((const LshSketch *) state)->design;
	int rows = design->size + design->spare;
	Size point_bytes =
		sizeof(double) * design->space->width + sizeof(LshTermNote) * design->space->nsparse;

	if (design->expected > 0)
		rows = Min(rows, design->expected);
	return (double) rows * (double) (sizeof(LshEntry) + (design->deferred ? 0 : point_bytes));
}

static bool
sketch_needs_notes(const void *state)
{
	return !((const LshSketch *) state)->design.deferred;
}

const LshJob lsh_sketch_job = {sketch_walk_setup, sketch_add,	sketch_walk_result,
							   sketch_space,	  sketch_bytes, sketch_needs_notes};

static void
totals_walk_setup(LshCodec *codec, void **state)
{
	lsh_totals_walk_setup(codec, (LshTotals **) state);
}

static void
totals_add(void *state, LshBatch *batch)
{
	lsh_totals_add(state, batch, NULL);
}

static void
totals_walk_result(LshCodec *codec, void *state)
{
	lsh_totals_walk(codec, state);
}

static const LshSpace *
totals_space(const void *state)
{
	return lsh_totals_model(state)->space;
}

const LshJob lsh_totals_job = {.walk_setup = totals_walk_setup,
							   .add = totals_add,
							   .walk_result = totals_walk_result,
							   .space = totals_space};
