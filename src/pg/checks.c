/* Errors and warnings about the data. */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "base/memory.h"
#include "pg/checks.h"

#define WARNED_SHARE 0.05

/* Text is numbers, or identifiers, if that holds for this share of its values or rows. */
#define NEARLY_ALL 0.9

/* In fewer rows than this, values that are all distinct may well be categories. */
#define LEAST_ROWS_FOR_IDS 20

/* A centre is held as floats by the solver, and as doubles by its sums and by the model. */
#define BYTES_PER_CENTER_NUMBER 16

/* Digits among signs, blanks and the separators of any country, perhaps with an exponent. */
static bool
looks_like_number(const char *text)
{
	const char *rest = text + strspn(text, " \t+-$");
	Size body = strspn(rest, "0123456789.,' ");

	if (strcspn(rest, "0123456789") >= body)
		return false;
	rest += body;
	if ((*rest == 'e' || *rest == 'E') && strcspn(rest, "0123456789") <= 2 && rest[1] != '\0')
		rest += 1 + strspn(rest + 1, "+-0123456789");
	return rest[strspn(rest, " \t\r%")] == '\0';
}

/* What files hold in place of a missing number. */
static bool
looks_missing(const char *text)
{
	static const char *const marks[] = {"-", "?", "na", "n/a", "#n/a", "nan", "null", "none"};

	for (size_t i = 0; i < lengthof(marks); i++)
		if (pg_strcasecmp(text, marks[i]) == 0)
			return true;
	return text[strspn(text, " \t\r")] == '\0';
}

static void
check_text_feature(const LshSketch *sketch, int f, double rows)
{
	const LshSpace *space = sketch->design.space;
	const char *name = lsh_space_feature_name(space, f);
	double *codes = lsh_big_array(double, sketch->count);
	const char *example = NULL;
	int count = 0;
	int distinct;
	int present = 0;
	int numbers = 0;

	for (int e = 0; e < sketch->count; e++)
		if ((codes[count] = lsh_store_number(&sketch->points, e, space->features[f].offset)) !=
			LSH_NULL_CODE)
			count++;
	distinct = lsh_codes_distinct(codes, count);
	for (int i = 0; i < distinct; i++)
	{
		const char *text = lsh_names_text(sketch->names, codes[i]);

		CHECK_FOR_INTERRUPTS();
		present += !looks_missing(text);
		if (looks_like_number(text) && numbers++ == 0)
			example = text;
	}
	lsh_big_free(codes);

	if (numbers > 0 && numbers >= NEARLY_ALL * present)
		ereport(
			ERROR,
			(errcode(ERRCODE_DATATYPE_MISMATCH), errmsg("text column \"%s\" holds numbers", name),
			 errdetail(
				 "One of its values is \"%s\". As categories, 1 would be as far from 2 as from 100.",
				 example),
			 errhint("Cast it to a number in a view, or list it in the option \"categorical\".")));

	/* Both rows of a pair are in the sample with the square of one's chance. */
	if (rows > 0 && count >= LEAST_ROWS_FOR_IDS &&
		count - distinct <= (1 - NEARLY_ALL) * count * fmin(sketch->count / rows, 1))
		ereport(
			ERROR,
			(errcode(ERRCODE_DATATYPE_MISMATCH),
			 errmsg("text column \"%s\" has nearly all distinct values", name),
			 errdetail("%d rows have %d values, so it cannot group them.", count, distinct),
			 errhint("Leave it out of the features, or list it in the option \"categorical\".")));
}

void
lsh_check_text_features(const LshSketch *sketch, const bool *unlisted_text, double rows)
{
	for (int f = 0; unlisted_text != NULL && f < sketch->design.space->nfeatures; f++)
		if (unlisted_text[f])
			check_text_feature(sketch, f, rows);
}

/* The feature that most skipped rows lack, or space->nfeatures for the weight. */
static int
worst_cause(const LshSpace *space, const LshTally *tally)
{
	int worst = 0;

	for (int f = 1; f <= space->nfeatures; f++)
		if (tally->skipped_by[f] > tally->skipped_by[worst])
			worst = f;
	return worst;
}

static const char *
worst_feature(const LshSpace *space, const LshTally *tally)
{
	int worst = worst_cause(space, tally);

	return worst == space->nfeatures ? "the weight"
									 : psprintf("\"%s\"", lsh_space_feature_name(space, worst));
}

static const char *
unusable(const LshSpace *space)
{
	return space->metric == LSH_COSINE ? "NULL, NaN, infinite or a zero vector"
									   : "NULL, NaN or infinite";
}

bool
lsh_many_skipped(int64 rows, int64 skipped)
{
	return (double) skipped > WARNED_SHARE * (double) (rows + skipped);
}

void
lsh_check_skipped(const LshSpace *space, const LshTally *tally)
{
	if (lsh_many_skipped(tally->rows, tally->skipped))
		ereport(
			WARNING,
			(errmsg("skipped %lld of %lld rows, mostly because %s is %s",
					(long long) tally->skipped, (long long) (tally->rows + tally->skipped),
					worst_feature(space, tally), unusable(space)),
			 worst_cause(space, tally) == space->nfeatures
				 ? errhint("Give those rows a weight in a view.")
				 : errhint("Leave that column out, or set the option \"missing\" to \"mean\".")));
}

void
lsh_report_no_rows(const LshSketch *sketch, const char *what)
{
	const LshSpace *space = sketch->design.space;
	const LshTally *tally = &sketch->tally;

	ereport(ERROR, (errcode(ERRCODE_DATA_EXCEPTION), errmsg("%s has no usable rows", what),
					tally->rows > 0 ? errdetail("Every weight is zero.")
					: tally->skipped > 0
						? errdetail("All %lld rows were skipped, mostly because %s is %s.",
									(long long) tally->skipped, worst_feature(space, tally),
									unusable(space))
						: errdetail("It is empty."),
					errhint("A fit needs at least one row with a value for every feature.")));
}

static double
center_count(const LshOptions *options, double rows)
{
	return fmin(Max(options->k, options->init_count), rows);
}

bool
lsh_centers_fit(const LshOptions *options, const LshSpace *space, double rows)
{
	return center_count(options, rows) * space->width * BYTES_PER_CENTER_NUMBER <=
		   1024.0 * maintenance_work_mem;
}

void
lsh_check_centers_fit(const LshOptions *options, const LshSpace *space, double rows)
{
	double k = center_count(options, rows);

	if (!lsh_centers_fit(options, space, rows))
		lsh_require_memory(k * space->width * BYTES_PER_CENTER_NUMBER,
						   psprintf("%.0f centres of %d dimensions", k, space->width));
}
