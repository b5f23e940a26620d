/* Putting columns on a common scale. */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "miscadmin.h"
#include "nodes/bitmapset.h"

#include "base/memory.h"
#include "base/select.h"
#include "sample/scaling.h"
#include "sample/sketch.h"

/* The origin and the gain only guard precision, so a few rows settle them. */
#define ORIGIN_ROWS 33

/* Quantiles are taken over this many rows, and other statistics over up to MOMENT_ROWS. */
#define QUANTILE_ROWS 4096
#define MOMENT_ROWS (1 << 22)

/* Values further outside the middle 90% than three times its width do not count to the spread. */
#define TAIL_SHARE 0.05
#define FENCE_WIDTHS 3

/*
 * Two random rows differ in a numeric column by twice its variance, on average.  By default a
 * mismatch costs the same, so that a category counts about like a column.
 */
#define MISMATCH_VARIANCES 2

/* Typical scaled distances within this factor of 1 need no gain. */
#define PLAIN_RANGE 0x1p12

typedef struct Moments
{
	double mean;
	double deviation;
	double low;
	double high;
} Moments;

static double
value_at(const LshSample *sample, int row, int position)
{
	return lsh_store_number(&sample->sketch->points, sample->entry[row], position);
}

/* Halved before subtracting, and in units of the range, so that nothing overflows. */
static Moments
moments_within(const LshWeighted *items, int count, double low, double high)
{
	Moments moments = {0, 0, INFINITY, -INFINITY};
	double weight = 0;
	double sum = 0;
	double squares = 0;
	double half_range;

	for (int i = 0; i < count; i++)
		if (items[i].value >= low && items[i].value <= high)
		{
			moments.low = Min(moments.low, items[i].value);
			moments.high = Max(moments.high, items[i].value);
		}
	half_range = moments.high / 2 - moments.low / 2;
	moments.mean = moments.low;

	/* A spread in the last digit or two is rounding, not information. */
	if (half_range <= fmax(2 * DBL_EPSILON * fabs(moments.low), DBL_MIN / DBL_EPSILON))
		return moments;

	for (int pass = 0; pass < 2; pass++)
	{
		double center = pass == 0 ? 0 : sum / weight;
		double per_range = 1 / half_range;

		CHECK_FOR_INTERRUPTS();
		weight = sum = squares = 0;
		for (int i = 0; i < count; i++)
			if (items[i].value >= low && items[i].value <= high)
			{
				double z = (items[i].value / 2 - moments.low / 2) * per_range;

				weight += items[i].weight;
				sum += items[i].weight * z;
				squares += items[i].weight * (z - center) * (z - center);
			}
	}
	moments.mean = 2 * (moments.low / 2 + half_range * (sum / weight));
	moments.deviation = half_range * (2 * sqrt(squares / weight));
	return moments;
}

/* A quick proof that the middle of the values is so wide that its fences take in all of them. */
static bool
has_wide_middle(const LshWeighted *items, int count, const Moments *all, double tail)
{
	double step = (all->high / 2 - all->low / 2) / (FENCE_WIDTHS + 0.5);
	double low = all->low + FENCE_WIDTHS * step;
	double high = all->high - FENCE_WIDTHS * step;
	double below = 0;
	double above = 0;
	double total = 0;

	for (int i = 0; i < count; i++)
	{
		below += items[i].weight * (items[i].value <= low);
		above += items[i].weight * (items[i].value >= high);
		total += items[i].weight;
	}
	return below > tail * total && above > tail * total;
}

/* The share of the weight that is not at the median. */
static double
share_off_median(LshWeighted *items, int count)
{
	double median = lsh_weighted_quantile(items, count, 0.5);
	double off = 0;
	double total = 0;

	for (int i = 0; i < count; i++)
	{
		off += items[i].weight * (items[i].value != median);
		total += items[i].weight;
	}
	return off / total;
}

/* The standard deviation without gross outliers, unless nothing else varies. */
static double
robust_deviation(LshWeighted *items, int count, const Moments *all)
{
	int used = Min(count, QUANTILE_ROWS);

	/* In a small table one row is more than the usual tail. */
	double tail = count >= 8 ? fmax(TAIL_SHARE, 1.5 / count) : TAIL_SHARE;

	if (has_wide_middle(items, used, all, tail))
		return all->deviation;

	/* In a column that is nearly all one value, the others are its spread and no tail. */
	tail = fmin(tail, share_off_median(items, used) / 4);
	for (; tail * used >= 1 && all->deviation > 0; tail /= 8)
	{
		double low = lsh_weighted_quantile(items, used, tail);
		double high = lsh_weighted_quantile(items, used, 1 - tail);
		double margin = FENCE_WIDTHS * (high - low);
		Moments inside;

		if (all->low >= low - margin && all->high <= high + margin)
			break;
		inside = moments_within(items, count, low - margin, high + margin);
		if (inside.deviation > 0)
			return inside.deviation;
	}
	return all->deviation;
}

static double
origin_of(const LshSample *sample, int position)
{
	double values[ORIGIN_ROWS];
	int count = 0;

	for (int row = 0; row < sample->points.count && count < ORIGIN_ROWS; row++)
		if (!isnan(values[count] = value_at(sample, row, position)))
			count++;
	if (count == 0)
		ereport(ERROR, (errcode(ERRCODE_DATA_EXCEPTION),
						errmsg("feature \"%s\" has no usable value to take a mean of",
							   lsh_space_position_name(sample->space, position)),
						errhint("Leave it out of the features.")));
	return lsh_select(values, count, count / 2);
}

static double
reciprocal(double spread)
{
	return spread > 0 ? fmin(1 / spread, DBL_MAX) : 1;
}

/* Set one feature's scales and means.  Returns its variance in scaled units. */
static double
fit_feature(LshSample *sample, const LshFeature *feature, LshScaling scaling, LshWeighted *items)
{
	LshSpace *space = sample->space;
	double spread = 0;

	/* A reduced dimension is no term, so its own spread means nothing. */
	if (feature->kind == LSH_SPARSE && scaling != LSH_SCALE_NONE)
		scaling = LSH_SCALE_AUTO;
	for (int i = feature->offset; i < feature->offset + feature->length; i++)
	{
		int count = 0;
		Moments all;

		for (int row = 0; row < sample->points.count && count < MOMENT_ROWS; row++)
		{
			CHECK_FOR_INTERRUPTS();
			items[count] = (LshWeighted){value_at(sample, row, i), sample->weight[row]};
			count += !isnan(items[count].value);
		}
		all = moments_within(items, count, -INFINITY, INFINITY);
		space->mean[i] = all.mean;
		if (scaling == LSH_SCALE_STANDARD)
			space->scale[i] = reciprocal(all.deviation);
		else if (scaling == LSH_SCALE_MINMAX)
			space->scale[i] = all.deviation > 0 ? 0.5 / (all.high / 2 - all.low / 2) : 1;
		if (scaling == LSH_SCALE_AUTO || space->ncat > 0)
			spread = hypot(spread, space->scale[i] * robust_deviation(items, count, &all));
	}
	if (scaling != LSH_SCALE_AUTO)
		return spread * spread;
	for (int i = feature->offset; i < feature->offset + feature->length; i++)
		space->scale[i] = reciprocal(spread);
	return spread > 0;
}

static LshScaling
resolve_scaling(const LshSpace *space, const LshOptions *options)
{
	if (options->scale != LSH_SCALE_AUTO)
		return options->scale;
	if (space->metric == LSH_COSINE)
		return LSH_SCALE_NONE;
	if (options->algorithm == LSH_HDMA)
		return LSH_SCALE_MINMAX;
	if (space->nfeatures == 1 && lsh_is_vector_kind(space->features[0].kind))
		return LSH_SCALE_NONE;
	return LSH_SCALE_AUTO;
}

static int
find_feature(const LshSpace *space, const char *name)
{
	int other_case = -1;
	int matches = 0;

	for (int f = 0; f < space->nfeatures; f++)
	{
		if (strcmp(lsh_space_feature_name(space, f), name) == 0)
			return f;
		if (pg_strcasecmp(lsh_space_feature_name(space, f), name) == 0)
		{
			other_case = f;
			matches++;
		}
	}
	if (matches != 1)
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_COLUMN),
						errmsg("\"%s\" in feature_weights is not one of the features", name),
						errhint("The first feature is \"%s\".", lsh_space_feature_name(space, 0))));
	return other_case;
}

void
lsh_apply_feature_weights(LshSpace *space, const LshOptions *options)
{
	Bitmapset *weighted = NULL;
	ListCell *cell;

	foreach (cell, options->feature_weights)
	{
		const LshFeatureWeight *weight = lfirst(cell);
		int f = find_feature(space, weight->feature);
		const LshFeature *feature = &space->features[f];

		if (bms_is_member(f, weighted))
			ereport(ERROR, (errcode(ERRCODE_DUPLICATE_COLUMN),
							errmsg("feature_weights names feature \"%s\" twice",
								   lsh_space_feature_name(space, f)),
							errhint("Give each feature one weight.")));
		weighted = bms_add_member(weighted, f);
		for (int i = feature->offset; i < feature->offset + feature->length; i++)
			space->scale[i] = fmin(space->scale[i] * sqrt(weight->weight), DBL_MAX);
	}
}

/* From the median, over rows that are off the origin, of a row's largest scaled coordinate. */
static double
gain_of(const LshSample *sample)
{
	const LshSpace *space = sample->space;
	double sizes[ORIGIN_ROWS];
	double typical = 0;
	int count = 0;

	for (int row = 0; row < sample->points.count && count < ORIGIN_ROWS; row++)
	{
		CHECK_FOR_INTERRUPTS();
		sizes[count] = 0;
		for (int i = 0; i < space->dims; i++)
			sizes[count] = fmax(sizes[count], fabs(value_at(sample, row, i) - space->origin[i]) *
												  space->scale[i]);
		count += sizes[count] > 0;
	}
	if (count > 0)
		typical = lsh_select(sizes, count, (count - 1) / 2);
	for (int i = space->dims; i < space->width; i++)
		typical = fmax(typical, space->scale[i]);
	if (typical == 0 || (typical > 1 / PLAIN_RANGE && typical < PLAIN_RANGE))
		return 1;
	return ldexp(1, -ilogb(fmax(fmin(typical, 0x1p1000), 0x1p-1000)));
}

/* The scan knew no weights, so it kept the rows whose only numbers that are not 0 weigh nothing. */
static void
require_directions(const LshSample *sample)
{
	const LshSpace *space = sample->space;

	for (int row = 0; row < sample->points.count; row++)
	{
		int i = 0;

		CHECK_FOR_INTERRUPTS();
		while (i < space->dims && (space->scale[i] == 0 || value_at(sample, row, i) == 0))
			i++;
		if (i == space->dims)
			ereport(ERROR,
					(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					 errmsg("feature_weights leaves a row with no direction"),
					 errdetail("Under the cosine metric some number with a weight must not be 0."),
					 errhint("Leave a feature out, rather than give it the weight 0.")));
	}
}

void
lsh_fit_scaling(LshSample *sample, const LshOptions *options)
{
	LshSpace *space = sample->space;
	LshScaling scaling = resolve_scaling(space, options);
	bool cosine = space->metric == LSH_COSINE;
	double mismatch = options->category_weight;
	double variance = 0;
	int varying = 0;

	for (int i = 0; i < space->dims; i++)
	{
		space->mean[i] = origin_of(sample, i);
		space->origin[i] = cosine ? 0 : space->mean[i];
		space->scale[i] = 1;
	}
	if (scaling != LSH_SCALE_NONE || space->missing == LSH_MISSING_MEAN || space->ncat > 0)
	{
		LshWeighted *items = lsh_big_array(LshWeighted, Min(sample->points.count, MOMENT_ROWS));

		for (int f = 0; f < space->nfeatures; f++)
			if (space->features[f].kind != LSH_CATEGORY)
			{
				double own = fit_feature(sample, &space->features[f], scaling, items);

				variance += own;
				varying += own > 0;
			}
		lsh_big_free(items);
	}

	if (isnan(mismatch))
		mismatch = varying > 0 && !cosine ? MISMATCH_VARIANCES * variance / varying : 1;
	for (int i = space->dims; i < space->width; i++)
		space->scale[i] = sqrt(fmin(mismatch, DBL_MAX));
	lsh_apply_feature_weights(space, options);
	if (cosine && options->feature_weights != NIL)
		require_directions(sample);
	space->gain = cosine ? 1 : gain_of(sample);
	space->scaled = true;
}
