/* The layout of points, and their scaled form. */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "base/bounds.h"
#include "kernel/rows.h"
#include "sample/space.h"
#include "sample/terms.h"

const char *const lsh_feature_kind_names[] = {"number",	  "date",  "timestamp", "timestamptz",
											  "interval", "array", "category",	"sparse",
											  "caseless", NULL};

static double *
filled(int count, double value)
{
	double *values = palloc(sizeof(double) * count);

	for (int i = 0; i < count; i++)
		values[i] = value;
	return values;
}

static double *
copied(const double *values, int count)
{
	return memcpy(palloc(sizeof(double) * count), values, sizeof(double) * count);
}

LshSpace *
lsh_space_create(LshFeature *features, int nfeatures, LshMetric metric, LshMissing missing)
{
	LshSpace *space = palloc0(sizeof(LshSpace));
	int64 dims = 0;

	for (int f = 0; f < nfeatures; f++)
		if (features[f].kind != LSH_CATEGORY)
		{
			features[f].offset = (int) dims;
			dims += features[f].length;
			space->nsparse += features[f].kind == LSH_SPARSE;
		}
	if (dims > LSH_MAX_DIMS)
		ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("a point cannot have more than %d dimensions", LSH_MAX_DIMS),
						errdetail("These points have %lld.", (long long) dims)));
	space->dims = (int) dims;
	for (int f = 0; f < nfeatures; f++)
		if (features[f].kind == LSH_CATEGORY)
			features[f].offset = space->dims + space->ncat++;
	if (space->ncat > LSH_MAX_CATEGORY_COLUMNS)
		ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("a point cannot have more than %d categorical features",
							   LSH_MAX_CATEGORY_COLUMNS)));
	if (metric == LSH_COSINE && dims == 0)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("the cosine metric needs numeric features"),
						errhint("Leave out the option \"metric\" for categories alone.")));

	space->nfeatures = nfeatures;
	space->features = features;
	space->width = space->dims + space->ncat;
	space->metric = metric;
	space->missing = missing;
	space->origin = filled(space->dims, 0);
	space->scale = filled(space->width, 1);
	space->mean = filled(space->dims, 0);
	space->gain = 1;
	return space;
}

LshSpace *
lsh_space_copy(const LshSpace *space)
{
	LshSpace *copy = palloc(sizeof(LshSpace));

	*copy = *space;
	copy->features = palloc(sizeof(LshFeature) * space->nfeatures);
	for (int f = 0; f < space->nfeatures; f++)
	{
		copy->features[f] = space->features[f];
		if (space->features[f].name != NULL)
			copy->features[f].name = pstrdup(space->features[f].name);
	}
	copy->origin = copied(space->origin, space->dims);
	copy->scale = copied(space->scale, space->width);
	copy->mean = copied(space->mean, space->dims);
	return copy;
}

/* Names, kinds and lengths are three lists, so that "features" is a plain list of names. */
static void
walk_features(LshCodec *codec, LshSpace *space)
{
	int count = space->nfeatures;

	lsh_codec_begin_list(codec, "features", &space->nfeatures,
						 LSH_MAX_DIMS + LSH_MAX_CATEGORY_COLUMNS);
	lsh_codec_require(codec, space->nfeatures > 0, "It has no features.");
	if (lsh_codec_reading(codec))
		space->features = palloc0(sizeof(LshFeature) * space->nfeatures);
	for (int f = 0; f < space->nfeatures; f++)
		lsh_codec_string(codec, NULL, &space->features[f].name);
	lsh_codec_end(codec);

	lsh_codec_begin_list(codec, "kinds", &count, space->nfeatures);
	lsh_codec_require(codec, count == space->nfeatures, "A feature has no kind.");
	for (int f = 0; f < count; f++)
	{
		LshFeature *feature = &space->features[f];
		int kind = lsh_codec_enum(codec, NULL, lsh_stored_kind(feature), lsh_feature_kind_names);

		feature->caseless = kind == LSH_STORED_CASELESS;
		feature->kind = feature->caseless ? LSH_CATEGORY : kind;
	}
	lsh_codec_end(codec);

	lsh_codec_begin_list(codec, "lengths", &count, space->nfeatures);
	lsh_codec_require(codec, count == space->nfeatures, "A feature has no length.");
	for (int f = 0; f < count; f++)
		lsh_codec_int(codec, NULL, &space->features[f].length,
					  space->features[f].kind == LSH_SPARSE ? LSH_LEAST_REDUCED_DIMS : 1,
					  lsh_is_vector_kind(space->features[f].kind) ? LSH_MAX_DIMS : 1);
	lsh_codec_end(codec);
}

void
lsh_space_walk(LshCodec *codec, LshSpace **result)
{
	bool reading = lsh_codec_reading(codec);
	LshSpace head = reading ? (LshSpace){0} : **result;
	LshSpace *space;

	walk_features(codec, &head);
	head.metric = lsh_codec_enum(codec, "metric", head.metric, lsh_metric_names);
	head.missing = lsh_codec_enum(codec, "missing", head.missing, lsh_missing_names);
	if (reading)
		*result = lsh_space_create(head.features, head.nfeatures, head.metric, head.missing);
	space = *result;

	lsh_codec_bool(codec, "scaled", &space->scaled);
	if (!space->scaled)
		return;
	lsh_codec_doubles(codec, "origin", &space->origin, space->dims, -DBL_MAX, DBL_MAX);
	lsh_codec_doubles(codec, "scale", &space->scale, space->width, 0, DBL_MAX);
	if (space->missing == LSH_MISSING_MEAN)
		lsh_codec_doubles(codec, "fill", &space->mean, space->dims, -DBL_MAX, DBL_MAX);
	lsh_codec_double(codec, "gain", &space->gain, DBL_MIN, 1 / DBL_MIN);
	for (int i = 0; i < space->dims; i++)
		lsh_codec_require(codec, space->metric != LSH_COSINE || space->origin[i] == 0,
						  "The origin must be zero under the cosine metric.");
}

bool
lsh_space_same_features(const LshSpace *a, const LshSpace *b)
{
	if (a->nfeatures != b->nfeatures || a->metric != b->metric)
		return false;
	for (int f = 0; f < a->nfeatures; f++)
	{
		const LshFeature *x = &a->features[f];
		const LshFeature *y = &b->features[f];

		if (lsh_stored_kind(x) != lsh_stored_kind(y) || x->length != y->length ||
			strcmp(x->name ? x->name : "", y->name ? y->name : "") != 0)
			return false;
	}
	return true;
}

static int
feature_at(const LshSpace *space, int position)
{
	int f = 0;

	while (position < space->features[f].offset ||
		   position >= space->features[f].offset + space->features[f].length)
		f++;
	return f;
}

char *
lsh_space_feature_name(const LshSpace *space, int f)
{
	if (space->features[f].name != NULL)
		return space->features[f].name;
	return space->nfeatures == 1 ? "x" : psprintf("x%d", f + 1);
}

char *
lsh_space_position_name(const LshSpace *space, int position)
{
	int f = feature_at(space, position);
	const char *name = lsh_space_feature_name(space, f);

	if (space->features[f].kind == LSH_ARRAY)
		return psprintf("%s[%d]", name, position - space->features[f].offset + 1);
	return pstrdup(name);
}

static bool
has_direction(const LshSpace *space, const double *point)
{
	for (int i = 0; i < space->dims; i++)
		if (point[i] != 0 && !isnan(point[i]) && space->scale[i] != 0)
			return true;
	return false;
}

static int
replace_missing(const LshSpace *space, double *point, bool raise)
{
	for (int i = 0; i < space->dims; i++)
	{
		if (isfinite(point[i]))
			continue;
		if (space->missing == LSH_MISSING_ERROR && raise)
			ereport(ERROR, (errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
							errmsg("feature \"%s\" is NULL, NaN or infinite in a row",
								   lsh_space_position_name(space, i)),
							errhint("Set the option \"missing\" to \"skip\" or \"mean\".")));
		if (space->missing != LSH_MISSING_MEAN)
			return feature_at(space, i);
		point[i] = space->scaled ? space->mean[i] : NAN;
	}
	return -1;
}

int
lsh_space_clean(const LshSpace *space, double *point, bool raise)
{
	int fault = -1;

	if (!LSH_KERNEL(lsh_all_finite)(point, space->dims))
		fault = replace_missing(space, point, raise);
	if (fault < 0 && space->metric == LSH_COSINE && !has_direction(space, point))
		fault = feature_at(space, 0);
	return fault;
}

void
lsh_space_scale(const LshSpace *space, const double *raw, double *scaled)
{
	LSH_KERNEL(lsh_scale_numbers)(raw, space->origin, space->scale, space->dims, scaled);
	if (space->metric == LSH_COSINE)
		LSH_KERNEL(lsh_to_unit_length)(scaled, space->dims);
	for (int i = space->dims; i < space->width; i++)
		scaled[i] = raw[i];
}

void
lsh_space_unscale(const LshSpace *space, const double *scaled, double *raw)
{
	for (int i = 0; i < space->dims; i++)
	{
		double value = space->origin[i] + (space->scale[i] > 0 ? scaled[i] / space->scale[i] : 0);

		raw[i] = fmax(-DBL_MAX, fmin(value, DBL_MAX));
	}
	for (int i = space->dims; i < space->width; i++)
		raw[i] = scaled[i];
}

double
lsh_space_shown_distance(const LshSpace *space, double distance2)
{
	return space->metric == LSH_COSINE ? distance2 / 2 : sqrt(distance2);
}

double
lsh_space_distance2_of_shown(const LshSpace *space, double shown)
{
	return space->metric == LSH_COSINE ? shown * 2 : shown * shown;
}
