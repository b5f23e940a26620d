/*
 * Gathering what evaluate() and plot() need.
 *
 * A uniform sample would lose the rare clusters, which a plot must show and which count as much as
 * the others in the Davies-Bouldin index.  So each cluster is a stratum, noise is one more, and
 * they get rows roughly in proportion to the square roots of their sizes.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "base/memory.h"
#include "cluster/survey.h"
#include "sample/pick.h"

#define NOISE_STRATUM 0 /* cluster i is stratum i + 1 */

/*
 * How much likelier a row is to be drawn than one of the largest cluster.  Sizes are known only
 * from the fit, so a cap keeps a cluster that has grown since from filling the sample.
 */
#define MOST_FAVOUR 30
#define NOISE_FAVOUR 2

static LshStrataPlan
plan_strata(const LshModel *model)
{
	LshStrataPlan plan = {.allocation = LSH_NEYMAN,
						  .most = Min(model->k + 1, LSH_MAX_STRATA),
						  .nknown = model->k + 1,
						  .codes = palloc0(sizeof(double) * (model->k + 1)),
						  .spreads = palloc(sizeof(double) * (model->k + 1))};
	double largest = 1;

	for (int c = 0; c < model->k; c++)
		largest = fmax(largest, model->clusters[c].size);
	plan.spreads[NOISE_STRATUM] = NOISE_FAVOUR;
	for (int c = 0; c < model->k; c++)
	{
		plan.codes[c + 1] = c + 1;
		plan.spreads[c + 1] = fmin(sqrt(largest / Max(model->clusters[c].size, 1)), MOST_FAVOUR);
	}
	return plan;
}

LshSurvey *
lsh_survey_create(const LshModel *model, int size)
{
	LshSurvey *survey = palloc(sizeof(LshSurvey));
	LshDesign design = lsh_design_uniform(model->space, size);

	design.sampler = LSH_STRATIFIED;
	design.grouped = true;
	design.count_repeats = true;
	design.spare = lsh_spare_rows(size);
	design.strata = plan_strata(model);
	*survey = (LshSurvey){lsh_totals_create(model, false, false), lsh_contingency_create(),
						  lsh_sketch_create(&design)};
	return survey;
}

void
lsh_survey_add(LshSurvey *survey, LshBatch *batch)
{
	LshAssignment results[LSH_BATCH_ROWS];
	double strata[LSH_BATCH_ROWS];
	LshBatch by_cluster = *batch;

	lsh_totals_add(survey->totals, batch, results);
	for (int row = 0; row < batch->count; row++)
	{
		strata[row] = results[row].score > 1 ? NOISE_STRATUM : results[row].cluster + 1;
		if (results[row].cluster >= 0 && batch->groups && batch->groups[row] != LSH_NULL_CODE)
			lsh_contingency_add(survey->agreement,
								(LshCell){results[row].cluster, (int64) batch->groups[row], 1});
	}
	by_cluster.groups = strata;
	lsh_sketch_add(survey->sketch, &by_cluster);
}

void
lsh_survey_walk_setup(LshCodec *codec, LshSurvey **survey)
{
	bool reading = lsh_codec_reading(codec);
	LshModel *model = reading ? NULL : unconstify(LshModel *, lsh_totals_model((*survey)->totals));
	int size = reading ? 0 : (*survey)->sketch->design.size;

	lsh_model_walk(codec, &model);
	lsh_codec_int(codec, "size", &size, 1, LSH_MAX_SAMPLE_SIZE);
	if (reading)
		*survey = lsh_survey_create(model, size);
}

void
lsh_survey_walk(LshCodec *codec, LshSurvey *survey)
{
	lsh_totals_walk(codec, survey->totals);
	lsh_contingency_walk(codec, survey->agreement);
	lsh_sketch_walk_rows(codec, survey->sketch);
}

LshSurveyRows
lsh_survey_rows(LshSurvey *survey)
{
	const LshModel *model = lsh_totals_model(survey->totals);
	LshSketch *sketch = survey->sketch;

	if (sketch->count == 0)
		return (LshSurveyRows){.names = sketch->names};
	lsh_sketch_settle(sketch);

	LshPicks picks = lsh_pick(sketch, sketch->design.size, NULL, 0);
	LshSample *sample = lsh_sample_create(sketch, &picks, lsh_default_options(), false);
	LshScorer *scorer = lsh_scorer_create(model);
	LshSurveyRows rows = {.count = picks.count,
						  .points = lsh_big_array(double, (Size) picks.count * model->space->width),
						  .working = sample->points,
						  .cluster = lsh_big_array(int32, picks.count),
						  .noise = lsh_big_array(bool, picks.count),
						  .weight = sample->stands_for,
						  .names = sample->names};

	for (int row = 0; row < rows.count; row++)
	{
		double *point = rows.points + (Size) row * model->space->width;
		LshAssignment result;

		CHECK_FOR_INTERRUPTS();
		lsh_sample_raw(sample, row, point);
		lsh_score(scorer, point, 1, &result);
		if (result.cluster < 0)
			elog(ERROR, "a sampled row has no cluster");
		rows.cluster[row] = result.cluster;
		rows.noise[row] = result.score > 1;
	}
	return rows;
}
