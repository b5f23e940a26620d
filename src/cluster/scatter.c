/* Placing a model and some of its rows on a plane, to be drawn. */
#include "postgres.h"

#include <math.h>

#include "datatype/timestamp.h"
#include "miscadmin.h"

#include "base/memory.h"
#include "base/random.h"
#include "cluster/principal.h"
#include "cluster/scatter.h"
#include "cluster/summary.h"

#define MARGIN 0.04		 /* of the range, on each side, so that no cluster touches the frame */
#define NOISE_MARGIN 0.5 /* the most that noise widens it; noise further out goes to the edge */
#define WANTED_TICKS 6
#define JITTER 0.6		   /* of the gap between categories, over which their rows are spread */
#define PLANE_NUMBERS 1e6  /* read for each step towards the principal components, at most */
#define CENTER_WEIGHT 1e-6 /* in rows, when finding them */
#define NAMED_LOADINGS 3   /* features named in a component's title */
#define LEAST_LOADING 0.25 /* of the largest, for a feature to be named */

/* The commonest values of a category have a place each, and all others share the next. */
#define MAX_LEVELS (LSH_MAX_TICKS - 1)

typedef struct Levels
{
	int count;
	double codes[MAX_LEVELS];
} Levels;

/* The centres come first among the dots, and then the rows. */
typedef struct Layout
{
	const LshModel *model;
	const LshSpace *space;
	const LshSurveyRows *rows;
	int count;
	LshDot *dots;
	Levels *levels; /* [ncat] */
} Layout;

static const double *
raw_point(const Layout *layout, int dot)
{
	int k = layout->model->k;

	return dot < k ? layout->model->clusters[dot].center
				   : layout->rows->points + (Size) (dot - k) * layout->space->width;
}

static int
level_of(const Levels *levels, double code)
{
	int level = 0;

	while (level < levels->count && levels->codes[level] != code)
		level++;
	return level;
}

/* The centres' categories, and then those met first among rows in random order. */
static Levels
find_levels(const Layout *layout, int position)
{
	Levels levels = {0};

	for (int dot = 0; dot < layout->count && levels.count < MAX_LEVELS; dot++)
		if (level_of(&levels, raw_point(layout, dot)[position]) == levels.count)
			levels.codes[levels.count++] = raw_point(layout, dot)[position];
	return levels;
}

static const char *
level_name(const Layout *layout, const Levels *levels, int level)
{
	const char *name;

	if (level == levels->count)
		return "(other)";
	name = lsh_names_text(layout->model->names, levels->codes[level]);
	if (name == NULL)
		name = lsh_names_text(layout->rows->names, levels->codes[level]);
	return name != NULL ? name : "NULL";
}

/* A step of at least "least" that is round for this kind of number. */
static double
round_step(LshFeatureKind kind, double least)
{
	static const double clock[] = {1,	2,	  5,	15,	  30,	 60,	120,  300,
								   900, 1800, 3600, 7200, 10800, 21600, 43200};
	double unit = 1, power;

	if (kind != LSH_NUMBER && kind != LSH_ARRAY && least > 1)
	{
		for (size_t i = 0; kind != LSH_DATE && i < lengthof(clock); i++)
			if (clock[i] >= least)
				return clock[i];
		unit = least > SECS_PER_YEAR / 2 ? SECS_PER_YEAR : SECS_PER_DAY;
		least = fmax(least / unit, 1);
	}
	power = pow(10, floor(log10(least)));
	return unit * power *
		   (least <= power		 ? 1
			: least <= 2 * power ? 2
			: least <= 5 * power ? 5
								 : 10);
}

/* The extent of the centres and clusters along an axis, and of the noise from "least" to "most". */
static void
find_extent(const Layout *layout, int side, double least, double most, double *low, double *high)
{
	*low = INFINITY;
	*high = -INFINITY;
	for (int i = 0; i < layout->count; i++)
	{
		double value = layout->dots[i].place[side];

		if (layout->dots[i].noise && !(value >= least && value <= most))
			continue;
		*low = fmin(*low, value);
		*high = fmax(*high, value);
	}
}

/* Turn the dots' values along one axis into places, and give it round ticks. */
static void
fit_numbers(Layout *layout, int side, LshFeatureKind kind, LshAxis *axis)
{
	double low, high, range, step;

	find_extent(layout, side, INFINITY, -INFINITY, &low, &high);
	range = high > low ? NOISE_MARGIN * (high - low) : INFINITY;
	find_extent(layout, side, low - range, high + range, &low, &high);
	range = high > low ? high - low : fmax(fabs(low), 1);
	low -= MARGIN * range;
	high += MARGIN * range;

	/* fmax also takes care of the NaN that a range near the limits of float8 gives. */
	for (int i = 0; i < layout->count; i++)
		layout->dots[i].place[side] =
			fmin(fmax((layout->dots[i].place[side] - low) / (high - low), 0), 1);
	step = round_step(kind, (high - low) / (WANTED_TICKS + 1));
	for (int i = 0; i < LSH_MAX_TICKS && high > low; i++)
	{
		double value = (ceil(low / step) + i) * step;
		double place = (value - low) / (high - low);

		if (place >= 0 && place <= 1)
			axis->ticks[axis->nticks++] = (LshTick){place, lsh_value_text(kind, value, step)};
	}
}

/* The same for values that count from 0 to bands - 1.  Rows are spread across their band. */
static void
fit_bands(Layout *layout, int side, int bands)
{
	for (int i = 0; i < layout->count; i++)
	{
		double shift = i < layout->model->k ? 0 : lsh_uniform(lsh_hash_add(side, i)) - 0.5;

		layout->dots[i].place[side] = (layout->dots[i].place[side] + 0.5 + JITTER * shift) / bands;
	}
}

static void
place_by_category(Layout *layout, int position, LshAxis *axis)
{
	const Levels *levels = &layout->levels[position - layout->space->dims];

	for (int i = 0; i < layout->count; i++)
	{
		int level = level_of(levels, raw_point(layout, i)[position]);

		layout->dots[i].place[position] = level;
		axis->nticks = Max(axis->nticks, level + 1);
	}
	fit_bands(layout, position, axis->nticks);
	for (int level = 0; level < axis->nticks; level++)
		axis->ticks[level] =
			(LshTick){(level + 0.5) / axis->nticks, pstrdup(level_name(layout, levels, level))};
}

static void
place_by_cluster(Layout *layout, int side, LshAxis *axis)
{
	int k = layout->model->k;

	axis->title = "cluster";
	for (int i = 0; i < layout->count; i++)
		layout->dots[i].place[side] = layout->dots[i].cluster;
	fit_bands(layout, side, k);
	for (int c = 0; c < k; c += (k - 1) / LSH_MAX_TICKS + 1)
		axis->ticks[axis->nticks++] =
			(LshTick){(c + 0.5) / k, psprintf("%d", layout->model->clusters[c].number)};
}

static void
place_by_feature(Layout *layout, int position, LshFeatureKind kind, LshAxis *axis)
{
	axis->title = lsh_space_position_name(layout->space, position);
	if (kind == LSH_CATEGORY)
	{
		place_by_category(layout, position, axis);
		return;
	}
	for (int i = 0; i < layout->count; i++)
	{
		const double *point = raw_point(layout, i);
		double scaled[2];

		/* Under the cosine metric only a row's direction counts, so show that. */
		if (layout->space->metric == LSH_COSINE)
		{
			lsh_space_scale(layout->space, point, scaled);
			point = scaled;
		}
		layout->dots[i].place[position] = point[position];
	}
	fit_numbers(layout, position, kind, axis);
}

/* A point has its numbers first, so a category goes up the side, where long names have room. */
static void
place_by_features(Layout *layout, LshAxis *axes)
{
	const LshSpace *space = layout->space;

	for (const LshFeature *f = space->features; f < space->features + space->nfeatures; f++)
		for (int position = f->offset; position < f->offset + f->length; position++)
			place_by_feature(layout, position, f->kind, &axes[position]);
	if (space->width == 1)
		place_by_cluster(layout, 1, &axes[1]);
}

/* Scaled numbers, then an indicator for each level that puts unequal ones their distance apart. */
static void
embed(const Layout *layout, int dot, int length, double *vector)
{
	const LshSpace *space = layout->space;
	const double *point = raw_point(layout, dot);
	int first = space->dims;

	lsh_space_scale(space, point, vector);
	for (int dim = 0; dim < space->dims; dim++) /* so that sums of squares stay finite */
		vector[dim] = fmax(fmin(vector[dim], 1e150), -1e150);
	memset(vector + first, 0, (length - first) * sizeof(double));
	for (int position = space->dims; position < space->width; position++)
	{
		const Levels *levels = &layout->levels[position - space->dims];

		vector[first + level_of(levels, point[position])] = space->scale[position] / M_SQRT2;
		first += levels->count + 1;
	}
}

static char *
embedded_name(const Layout *layout, int index)
{
	int position = layout->space->dims;
	const Levels *levels = layout->levels;

	if (index < position)
		return lsh_space_position_name(layout->space, index);
	for (index -= position; index > levels->count; levels++, position++)
		index -= levels->count + 1;
	return psprintf("%s=%s", lsh_space_position_name(layout->space, position),
					level_name(layout, levels, index));
}

/* "PC1 (62% of variance): +methane -airflow" */
static char *
component_title(const Layout *layout, const LshPrincipal *plane, int component)
{
	const double *loading = plane->direction[component];
	bool *named = palloc0(plane->dims * sizeof(bool));
	double least = 0;
	StringInfoData title;

	initStringInfo(&title);
	appendStringInfo(&title, "PC%d (%.0f%% of variance)", component + 1,
					 100 * plane->share[component]);

	/* A reduced dimension has no name. */
	for (const LshFeature *feature = layout->space->features;
		 feature < layout->space->features + layout->space->nfeatures; feature++)
		if (feature->kind == LSH_SPARSE)
			memset(named + feature->offset, true, feature->length * sizeof(bool));
	for (int rank = 0; rank < NAMED_LOADINGS; rank++)
	{
		int best = -1;

		for (int i = 0; i < plane->dims; i++)
			if (!named[i] && fabs(loading[i]) > (best < 0 ? least : fabs(loading[best])))
				best = i;
		if (best < 0)
			break;
		named[best] = true;
		least = fmax(least, LEAST_LOADING * fabs(loading[best]));
		appendStringInfo(&title, "%s %c%s", rank == 0 ? ":" : "", loading[best] > 0 ? '+' : '-',
						 embedded_name(layout, best));
	}
	return title.data;
}

/* Noise has no say in the plane: one gross outlier would take an axis for itself. */
static LshPrincipal
find_plane(const Layout *layout, int length)
{
	int k = layout->model->k;
	int stride = (int) ceil((double) layout->count * length / PLANE_NUMBERS);
	int capacity = layout->count / stride + 1;
	double *vectors = lsh_big_array(double, (Size) capacity *length);
	double *weight = lsh_big_array(double, capacity);
	LshPrincipal plane;
	int count = 0;

	/* The centres matter only when no row is in a cluster. */
	for (int dot = 0; dot < layout->count; dot += stride)
		if (!layout->dots[dot].noise)
		{
			embed(layout, dot, length, vectors + (Size) count * length);
			weight[count++] = dot < k ? CENTER_WEIGHT : layout->rows->weight[dot - k];
		}
	plane = lsh_principal(vectors, weight, count, length);
	lsh_big_free(weight);
	lsh_big_free(vectors);
	return plane;
}

static void
place_by_components(Layout *layout, LshAxis *axes)
{
	int length = layout->space->dims;
	LshPrincipal plane;
	double *vector;

	for (int category = 0; category < layout->space->ncat; category++)
		length += layout->levels[category].count + 1;
	plane = find_plane(layout, length);
	vector = palloc(length * sizeof(double));
	for (int i = 0; i < layout->count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		embed(layout, i, length, vector);
		for (int side = 0; side < 2; side++)
			layout->dots[i].place[side] = lsh_principal_coordinate(&plane, side, vector);
	}
	for (int side = 0; side < 2; side++)
	{
		axes[side].title = component_title(layout, &plane, side);
		fit_numbers(layout, side, LSH_NUMBER, &axes[side]);
	}
}

LshScatter *
lsh_scatter(const LshModel *model, const LshSurveyRows *rows)
{
	const LshSpace *space = model->space;
	LshScatter *scatter = palloc0(sizeof(LshScatter));
	Layout layout = {model, space, rows, model->k + rows->count, NULL, NULL};

	layout.dots = palloc0(layout.count * sizeof(LshDot));
	for (int c = 0; c < model->k; c++)
		layout.dots[c].cluster = c;
	for (int row = 0; row < rows->count; row++)
		layout.dots[model->k + row] =
			(LshDot){.cluster = rows->cluster[row], .noise = rows->noise[row]};
	layout.levels = palloc(space->ncat * sizeof(Levels));
	for (int category = 0; category < space->ncat; category++)
		layout.levels[category] = find_levels(&layout, space->dims + category);

	if (space->width > 2)
		place_by_components(&layout, scatter->axes);
	else
		place_by_features(&layout, scatter->axes);

	scatter->model = model;
	scatter->centers = layout.dots;
	scatter->count = rows->count;
	scatter->dots = layout.dots + model->k;
	return scatter;
}
