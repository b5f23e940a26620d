/*
 * What evaluate() and plot() gather in one scan: exact totals, agreement with a truth column, and a
 * sample of the labelled rows.  It is the same in any order and any split.
 */
#ifndef LSH_SURVEY_H
#define LSH_SURVEY_H

#include "cluster/contingency.h"
#include "cluster/totals.h"

typedef struct LshSurvey
{
	LshTotals *totals;
	LshContingency *agreement; /* of clusters with batch->groups, where that is not NULL */
	struct LshSketch *sketch;
} LshSurvey;

/* Usable rows, noise included, in a fixed random order.  There may be none. */
typedef struct LshSurveyRows
{
	int count;
	double *points; /* [count * width] raw */
	LshPoints working;
	int32 *cluster; /* an index into model->clusters */
	bool *noise;
	double *weight; /* the rows that each stands for */
	LshNames *names;
} LshSurveyRows;

/* Keeps "size" rows.  The model must outlive the survey. */
extern LshSurvey *lsh_survey_create(const LshModel *model, int size);
extern void lsh_survey_add(LshSurvey *survey, LshBatch *batch);

/* Writing stores what an empty survey needs; reading makes one. */
extern void lsh_survey_walk_setup(LshCodec *codec, LshSurvey **survey);

/* Writing stores what was gathered; reading adds what is stored. */
extern void lsh_survey_walk(LshCodec *codec, LshSurvey *survey);

extern LshSurveyRows lsh_survey_rows(LshSurvey *survey);

#endif
