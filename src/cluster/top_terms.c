/* Each cluster's top terms, estimated from the notes of the sampled rows. */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "miscadmin.h"

#include "base/memory.h"
#include "base/random.h"
#include "cluster/top_terms.h"
#include "sample/sketch.h"

#define FIRST_TABLE_SIZE 1024

/* Sums over rows whose weights add up to 1, in units of the longest row. */
typedef struct TermSums
{
	uint64 key;
	double overall;
	double squares;
	double within;	/* the cluster at hand */
	double present; /* the weight of its rows that have the term */
	char status;
} TermSums;

#define SH_PREFIX sums
#define SH_ELEMENT_TYPE TermSums
#define SH_KEY_TYPE uint64
#define SH_KEY key
#define SH_HASH_KEY(table, key) ((uint32) lsh_mix(key))
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline pg_attribute_unused()
#define SH_USE_NONDEFAULT_ALLOCATOR
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

static inline void *
sums_allocate(sums_hash *type, Size size)
{
	return lsh_big_alloc(size, 1);
}

static inline void
sums_free(sums_hash *type, void *pointer)
{
	lsh_big_free(pointer);
}

typedef struct Census
{
	const LshSample *sample;
	int sparse; /* which of the sparse features */
	bool cosine;
	double weight;
	double longest;
	sums_hash *table;
} Census;

typedef struct Candidate
{
	double lead; /* over the other rows */
	TermSums sums;
} Candidate;

static const LshTermNote *
note_of(const Census *census, int row)
{
	return lsh_sketch_notes(census->sample->sketch, census->sample->entry[row]) + census->sparse;
}

static TermSums *
sums_of(const Census *census, double code)
{
	bool found;
	TermSums *sums = sums_insert(census->table, (uint64) (int64) code, &found);

	if (!found)
		*sums = (TermSums){.key = sums->key, .status = sums->status};
	return sums;
}

/* Add rows to the overall sums, or to those within a cluster.  Returns their share of the weight.
 */
static double
add_rows(const Census *census, const int32 *rows, int count, bool within)
{
	double share = 0;

	for (int at = 0; at < count; at++)
	{
		const LshTermNote *note = note_of(census, rows[at]);
		double weight = census->sample->weight[rows[at]] / census->weight;
		double length = census->cosine ? 1 : note->length / census->longest;

		CHECK_FOR_INTERRUPTS();
		share += weight;
		for (int t = 0; t < note->count; t++)
		{
			TermSums *sums = sums_of(census, note->codes[t]);
			double value = note->values[t] * length;
			double stands_for = weight * Max((double) note->step / fabsf(note->values[t]), 1);

			if (within)
			{
				sums->within += stands_for * value;
				sums->present += stands_for;
			}
			else
			{
				sums->overall += stands_for * value;
				sums->squares += stands_for * value * value;
			}
		}
	}
	return share;
}

/* Keep the best candidates in order.  The first of equals stays ahead. */
static void
offer(Candidate *best, int *count, Candidate candidate)
{
	int at = *count;

	if (!(candidate.lead > (at == LSH_LISTED_TERMS ? best[at - 1].lead : 0)))
		return;
	*count = Min(at + 1, LSH_LISTED_TERMS);
	for (at = *count - 1; at > 0 && best[at - 1].lead < candidate.lead; at--)
		best[at] = best[at - 1];
	best[at] = candidate;
}

/* Rank the terms of a cluster's rows, and clear their sums for the next.  Returns how many. */
static int
rank_terms(const Census *census, const int32 *rows, int count, double share, double others,
		   Candidate *best)
{
	int listed = 0;

	for (int at = 0; at < count; at++)
	{
		const LshTermNote *note = note_of(census, rows[at]);

		CHECK_FOR_INTERRUPTS();
		for (int t = 0; t < note->count; t++)
		{
			TermSums *sums = sums_of(census, note->codes[t]);

			if (sums->within != 0)
			{
				double lead = sums->within / share -
							  (others > 0 ? (sums->overall - sums->within) / others : 0);

				offer(best, &listed, (Candidate){sums->within > 0 ? lead : -lead, *sums});
			}
			sums->within = sums->present = 0;
		}
	}
	return listed;
}

static double
in_own_units(const Census *census, double value)
{
	return fmax(-DBL_MAX, fmin(census->cosine ? value : value * census->longest, DBL_MAX));
}

static void
list_terms(const Census *census, const int32 *rows, int count, bool all_rows, LshTopTerms *list)
{
	Candidate best[LSH_LISTED_TERMS];
	double share = add_rows(census, rows, count, true);

	list->count = rank_terms(census, rows, count, share, all_rows ? 0 : 1 - share, best);
	list->terms = palloc(sizeof(LshTopTerm) * list->count);
	for (int at = 0; at < list->count; at++)
	{
		const TermSums *sums = &best[at].sums;
		double variance = sums->squares - sums->overall * sums->overall;

		list->terms[at] =
			(LshTopTerm){.text = lsh_term_text(census->sample->names, (double) (int64) sums->key),
						 .mean = in_own_units(census, sums->within / share),
						 .overall = in_own_units(census, sums->overall),
						 .deviation = in_own_units(census, sqrt(fmax(variance, 0))),
						 .share = fmin(sums->present / share, 1)};
	}
}

void
lsh_find_top_terms(LshModel *model, const LshSample *sample, const int32 *rows, const int *ends)
{
	int count = ends[model->k - 1];

	for (int sparse = 0; sparse < model->space->nsparse; sparse++)
	{
		Census census = {.sample = sample,
						 .sparse = sparse,
						 .cosine = model->space->metric == LSH_COSINE,
						 .longest = DBL_MIN,
						 .table = sums_create(CurrentMemoryContext, FIRST_TABLE_SIZE, NULL)};

		for (int at = 0; at < count; at++)
		{
			census.weight += sample->weight[rows[at]];
			census.longest = Max(census.longest, note_of(&census, rows[at])->length);
		}
		add_rows(&census, rows, count, false);
		for (int index = 0, start = 0; index < model->k; start = ends[index++])
			list_terms(&census, rows + start, ends[index] - start, ends[index] - start == count,
					   &model->clusters[index].top_terms[sparse]);
		sums_destroy(census.table);
	}
}

static void
walk_term(LshCodec *codec, LshTopTerm *term)
{
	lsh_codec_begin_object(codec, NULL);
	lsh_codec_string(codec, "term", &term->text);
	lsh_codec_require(codec, term->text != NULL, "A term has no text.");
	lsh_codec_double(codec, "mean", &term->mean, -DBL_MAX, DBL_MAX);
	lsh_codec_double(codec, "overall", &term->overall, -DBL_MAX, DBL_MAX);
	lsh_codec_double(codec, "deviation", &term->deviation, 0, DBL_MAX);
	lsh_codec_double(codec, "share", &term->share, 0, 1);
	lsh_codec_end(codec);
}

void
lsh_top_terms_walk(LshCodec *codec, LshTopTerms **lists, int nsparse)
{
	bool reading = lsh_codec_reading(codec);
	int count = nsparse;

	lsh_codec_begin_list(codec, "terms", &count, nsparse);
	lsh_codec_require(codec, count == nsparse, "A sparse feature has no list of terms.");
	if (reading)
		*lists = palloc0(sizeof(LshTopTerms) * nsparse);
	for (LshTopTerms *list = *lists; list < *lists + nsparse; list++)
	{
		lsh_codec_begin_list(codec, NULL, &list->count, LSH_LISTED_TERMS);
		if (reading)
			list->terms = palloc0(sizeof(LshTopTerm) * list->count);
		for (int at = 0; at < list->count; at++)
			walk_term(codec, &list->terms[at]);
		lsh_codec_end(codec);
	}
	lsh_codec_end(codec);
}
