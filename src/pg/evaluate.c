/* evaluate(): how well a model fits a source, from one scan. */
#include "postgres.h"

#include "cluster/contingency.h"
#include "cluster/totals.h"
#include "pg/scan.h"

typedef struct Evaluation
{
	LshSpace *space;
	LshTotals *totals;
	LshContingency *agreement;
} Evaluation;

static void
walk_setup(LshCodec *codec, void **state)
{
	Evaluation *evaluation = lsh_codec_reading(codec) ? palloc0(sizeof(Evaluation)) : *state;

	lsh_space_walk(codec, &evaluation->space);
	lsh_totals_walk_setup(codec, &evaluation->totals);
	if (lsh_codec_reading(codec))
		evaluation->agreement = lsh_contingency_create();
	*state = evaluation;
}

static void
add(void *state, LshBatch *batch)
{
	Evaluation *evaluation = state;
	LshAssignment results[LSH_BATCH_ROWS];

	lsh_totals_add(evaluation->totals, batch, results);
	for (int row = 0; batch->groups != NULL && row < batch->count; row++)
		if (results[row].cluster >= 0 && batch->groups[row] != LSH_NULL_CODE)
			lsh_contingency_add(evaluation->agreement,
								(LshCell){results[row].cluster, (uint64) batch->groups[row], 1});
}

static void
walk_result(LshCodec *codec, void *state)
{
	Evaluation *evaluation = state;

	lsh_totals_walk(codec, evaluation->totals);
	lsh_contingency_walk(codec, evaluation->agreement);
}

static const LshSpace *
space(const void *state)
{
	return ((const Evaluation *) state)->space;
}

const LshJob lsh_evaluate_job = {walk_setup, add, walk_result, space};
