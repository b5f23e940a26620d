/* Placing a model and some of its rows on a plane, to be drawn. */
#ifndef LSH_SCATTER_H
#define LSH_SCATTER_H

#include "cluster/survey.h"

/* Places run from 0 to 1, rightwards and upwards. */
typedef struct LshTick
{
	double place;
	char *label;
} LshTick;

#define LSH_MAX_TICKS 16

typedef struct LshAxis
{
	char *title;
	int nticks;
	LshTick ticks[LSH_MAX_TICKS]; /* ascending */
} LshAxis;

typedef struct LshDot
{
	double place[2];
	int cluster; /* an index into model->clusters */
	bool noise;
} LshDot;

typedef struct LshScatter
{
	const LshModel *model;
	LshAxis axes[2];
	LshDot *centers; /* [model->k] */
	int count;
	LshDot *dots;
} LshScatter;

/* The axes are the features, or past two the first principal components of the scaled rows. */
extern LshScatter *lsh_scatter(const LshModel *model, const LshSurveyRows *rows);

#endif
