/* What sets a cluster apart, in words.  The text depends on the model alone, not on any setting. */
#include "postgres.h"

#include <float.h>
#include <math.h>
#include <time.h>

#include "datatype/timestamp.h"
#include "mb/pg_wchar.h"

#include "cluster/summary.h"

#define MAX_TERMS 3			  /* more do not fit beside the other columns in psql */
#define MAX_CATEGORY_CHARS 30 /* nor does a longer category */
#define MAX_TOP_TERMS 5		  /* of a sparse feature */
#define NOTABLE 0.5			  /* deviations from the other rows that are worth a word */
#define EXTREME 3.0			  /* deviations from all rows that earn "very" */
#define LONG_VECTOR 16		  /* a longer one is told by its highest and lowest elements only */
#define NEARLY_ALL 0.9		  /* a category with this share is stated without a hedge */
#define LAST_INSTANT 1e15	  /* seconds; beyond any date in PostgreSQL, within gmtime's range */

typedef struct Term
{
	const LshFeature *feature;
	int position;
	double contrast;
} Term;

/* The strongest terms so far, in the order of the features. */
typedef struct Terms
{
	int count;
	Term items[MAX_TERMS];
} Terms;

static char *
number_text(double value, double step)
{
	int digits = 4;

	if (step > 0 && value != 0)
	{
		double magnitude = floor(log10(fabs(value)));

		digits = (int) fmax(1, fmin(magnitude - floor(log10(step)) + 1, DBL_DIG));
		if (magnitude < 9) /* spell out whole numbers that are still easy to read */
			digits = Max(digits, (int) magnitude + 1);
	}
	return psprintf("%.*g", digits, value + 0.0);
}

static char *
instant_text(LshFeatureKind kind, double seconds, double step)
{
	bool date_only = kind == LSH_DATE || step >= SECS_PER_DAY;
	time_t whole = (time_t) floor(seconds + (kind == LSH_DATE ? SECS_PER_DAY / 2 : 0.5));
	struct tm parts;
	StringInfoData text;
	int year;

	gmtime_r(&whole, &parts);
	year = parts.tm_year + 1900;
	initStringInfo(&text);
	appendStringInfo(&text, "%04d-%02d-%02d", year > 0 ? year : 1 - year, parts.tm_mon + 1,
					 parts.tm_mday);
	if (!date_only)
		appendStringInfo(&text, " %02d:%02d", parts.tm_hour, parts.tm_min);
	if (!date_only && step < SECS_PER_MINUTE)
		appendStringInfo(&text, ":%02d", parts.tm_sec);
	if (!date_only && kind == LSH_TIMESTAMPTZ)
		appendStringInfoString(&text, " UTC");
	if (year <= 0)
		appendStringInfoString(&text, " BC");
	return text.data;
}

static char *
interval_text(double seconds, double step)
{
	static const struct
	{
		const char *name;
		double seconds;
	} units[] = {{"years", SECS_PER_YEAR},
				 {"days", SECS_PER_DAY},
				 {"hours", SECS_PER_HOUR},
				 {"minutes", SECS_PER_MINUTE},
				 {"seconds", 1}};
	size_t unit = 0;

	while (unit < lengthof(units) - 1 && fabs(seconds) < 2 * units[unit].seconds)
		unit++;
	return psprintf("%s %s", number_text(seconds / units[unit].seconds, step / units[unit].seconds),
					units[unit].name);
}

static bool
is_instant(LshFeatureKind kind)
{
	return kind == LSH_DATE || kind == LSH_TIMESTAMP || kind == LSH_TIMESTAMPTZ;
}

char *
lsh_value_text(LshFeatureKind kind, double value, double step)
{
	if (is_instant(kind) && fabs(value) < LAST_INSTANT)
		return instant_text(kind, value, step);
	if (kind == LSH_INTERVAL)
		return interval_text(value, step);
	return number_text(value, step);
}

double
lsh_contrast(const LshModel *model, int cluster, int position)
{
	const LshCluster *own = &model->clusters[cluster];
	int category = position - model->space->dims;
	double difference, deviation;

	if (category < 0)
	{
		difference = own->center[position] - model->overall_mean[position];
		deviation = model->overall_deviation[position];
	}
	else
	{
		double overall = own->category_overall[category];

		difference = own->category_share[category] - overall;
		deviation = sqrt(overall * (1 - overall));
	}
	return deviation > 0 ? difference / deviation : 0;
}

/* Keep the term if it reaches "least" and is among the strongest.  The first of equals stays. */
static void
offer_term(Terms *terms, Term term, double least)
{
	int weakest = 0;

	if (!(fabs(term.contrast) >= least) || term.contrast == 0)
		return;
	if (terms->count == MAX_TERMS)
	{
		for (int i = 1; i < MAX_TERMS; i++)
			if (fabs(terms->items[i].contrast) <= fabs(terms->items[weakest].contrast))
				weakest = i;
		if (fabs(term.contrast) <= fabs(terms->items[weakest].contrast))
			return;
		terms->count--;
		memmove(&terms->items[weakest], &terms->items[weakest + 1],
				(terms->count - weakest) * sizeof(Term));
	}
	terms->items[terms->count++] = term;
}

static void
offer_feature(Terms *terms, const LshModel *model, int cluster, const LshFeature *feature,
			  double least)
{
	Term highest = {.feature = feature}, lowest = highest;

	if (feature->kind == LSH_SPARSE)
		return;
	for (int position = feature->offset; position < feature->offset + feature->length; position++)
	{
		Term term = {feature, position, lsh_contrast(model, cluster, position)};

		/* A feature of weight 0 formed no cluster; a category must be commoner than elsewhere. */
		if (model->space->scale[position] == 0 ||
			(feature->kind == LSH_CATEGORY && term.contrast < 0))
			continue;
		if (feature->length <= LONG_VECTOR)
			offer_term(terms, term, least);
		else if (term.contrast > highest.contrast)
			highest = term;
		else if (term.contrast < lowest.contrast)
			lowest = term;
	}
	offer_term(terms, highest, least);
	offer_term(terms, lowest, least);
}

static void
append_clipped(StringInfo text, const char *word)
{
	int length = pg_mbcharcliplen(word, strlen(word), MAX_CATEGORY_CHARS);

	appendStringInfo(text, "%.*s%s", length, word,
					 word[0] == '\0'		? "''"
					 : word[length] != '\0' ? "..."
											: "");
}

/* "words: goal, match, league" for each sparse feature. */
static void
append_top_terms(StringInfo text, const LshSpace *space, const LshTopTerms *list)
{
	for (int f = 0; f < space->nfeatures; f++)
	{
		if (space->features[f].kind != LSH_SPARSE)
			continue;
		for (int at = 0;
			 at < Min(list->count, MAX_TOP_TERMS) && space->scale[space->features[f].offset] > 0;
			 at++)
		{
			if (at == 0)
				appendStringInfo(text, "%s%s:", text->len > 0 ? "; " : "",
								 lsh_space_feature_name(space, f));
			appendStringInfoString(text, at > 0 ? ", " : " ");
			append_clipped(text, list->terms[at].text);
		}
		list++;
	}
}

static void
append_category(StringInfo text, const char *name, const char *category, double share)
{
	appendStringInfo(text, "%s%s",
					 share >= NEARLY_ALL ? ""
					 : share > 0.5		 ? "mostly "
										 : "often ",
					 name);
	if (category == NULL)
	{
		appendStringInfoString(text, " is NULL");
		return;
	}
	appendStringInfoString(text, " = ");
	append_clipped(text, category);
}

static void
append_term(StringInfo text, const LshModel *model, const LshCluster *own, Term term)
{
	char *name = lsh_space_position_name(model->space, term.position);
	LshFeatureKind kind = term.feature->kind;
	double value = own->center[term.position];

	if (text->len > 0)
		appendStringInfoString(text, ", ");
	if (kind == LSH_CATEGORY)
		append_category(text, name, lsh_names_text(model->names, value),
						own->category_share[term.position - model->space->dims]);
	else if (is_instant(kind) || kind == LSH_INTERVAL)
		appendStringInfo(text, "%s around %s", name,
						 lsh_value_text(kind, value, model->overall_deviation[term.position] / 10));
	else if (term.contrast == 0)
		appendStringInfo(text, "average %s", name);
	else
		appendStringInfo(text, "%s%s %s", fabs(term.contrast) >= EXTREME ? "very " : "",
						 term.contrast > 0 ? "high" : "low", name);
}

char *
lsh_summary(const LshModel *model, int cluster)
{
	const LshSpace *space = model->space;
	const LshCluster *own = &model->clusters[cluster];
	double rows = Max(model->rows - model->noise_rows, 1);
	Terms terms = {.count = 0};
	StringInfoData text;

	if (model->k == 1)
		return pstrdup("all rows");

	/*
	 * A large cluster draws the overall mean to itself, so judge it against the other rows: its
	 * distance from their mean is its contrast divided by their share.
	 */
	for (int f = 0; f < space->nfeatures; f++)
		offer_feature(&terms, model, cluster, &space->features[f],
					  NOTABLE * (1 - own->size / rows));

	/* With nothing notable, a few features are each called average, and many are summed up. */
	if (terms.count == 0 && space->width < MAX_TERMS)
		for (int f = 0; f < space->nfeatures; f++)
			for (int i = 0; i < space->features[f].length; i++)
				terms.items[terms.count++] =
					(Term){&space->features[f], space->features[f].offset + i, 0};

	initStringInfo(&text);
	for (int i = 0; i < terms.count; i++)
		append_term(&text, model, own, terms.items[i]);
	append_top_terms(&text, space, own->top_terms);
	return text.len > 0 ? text.data : pstrdup("near the overall average");
}
