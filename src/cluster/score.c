/* Scoring points against a model.  docs/anomalies.md gives the formulas. */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "miscadmin.h"

#include "base/random.h"
#include "cluster/score.h"
#include "cluster/score_sites.h"
#include "kernel/score_digits.h"

/* Each list of categories gets one more entry, for a category that is not in it. */
#define SURPRISES (LSH_LISTED_CATEGORIES + 1)

/* The least share credited to a category that a cluster never had, in a sample of any size. */
#define UNSEEN_SHARE 1e-5

/* Scores are shaken by up to this share, so that a threshold can part rows that would tie. */
#define TIE_BREAK 1e-9

/* Past this many typical distances nothing else counts, and squaring could overflow. */
#define FAR_OUT 1e100

struct LshScorer
{
	const LshModel *model;
	LshRuler *ruler;
	double *centers;	 /* [k * width] placed */
	double *reach;		 /* [k] in working units */
	LshFinder *finder;	 /* among the centres; NULL for a shape */
	LshSiteIndex *sites; /* NULL if there are none */
	bool ranks;			 /* false if only the side of 1 that a score lies on is needed */
	double per_typical;	 /* from working units to typical distances */
	double *surprises;	 /* [k * ncat * SURPRISES] in squared typical distances */
	double *buffer;		 /* for placed points */
	int buffer_rows;
	bool detached;
};

static double *
doubles(Size count)
{
	return palloc_extended(sizeof(double) * count, MCXT_ALLOC_HUGE);
}

double *
lsh_placed_centers(const LshModel *model, const LshRuler *ruler)
{
	Size width = model->space->width;
	double *centers = doubles(model->k * width);

	for (int cluster = 0; cluster < model->k; cluster++)
	{
		double *center = centers + cluster * width;

		CHECK_FOR_INTERRUPTS();
		memmove(center, lsh_ruler_place(ruler, model->clusters[cluster].center, 1, center),
				sizeof(double) * width);
	}
	return centers;
}

/* surprises[0] is for a category that is not listed; the listed ones follow. */
static void
list_surprises(const LshModel *model, const LshCategories *list, double weight, double *surprises)
{
	double least = fmax(0.5 / Max(model->sample_size, 1), UNSEEN_SHARE);
	double commonest = list->count > 0 ? fmax(list->shares[0], least) : 1;
	double unlisted = 1;

	for (int listed = 0; listed < list->count; listed++)
	{
		surprises[1 + listed] =
			weight * fmax(log(commonest / fmax(list->shares[listed], least)), 0);
		unlisted -= list->shares[listed];
	}
	if (list->count > 0)
		unlisted = fmin(unlisted, list->shares[list->count - 1]);
	surprises[0] = weight * fmax(log(commonest / fmax(unlisted, least)), 0);
}

static double *
all_surprises(const LshModel *model)
{
	const LshSpace *space = model->space;
	const double *scale = space->scale + space->dims;
	double *surprises = doubles((Size) model->k * space->ncat * SURPRISES);
	double *next = surprises;
	double heaviest = DBL_MIN;

	for (int column = 0; column < space->ncat; column++)
		heaviest = fmax(heaviest, scale[column]);
	for (int cluster = 0; cluster < model->k; cluster++)
		for (int column = 0; column < space->ncat; column++, next += SURPRISES)
		{
			double share = scale[column] / heaviest;

			CHECK_FOR_INTERRUPTS();
			list_surprises(model, &model->clusters[cluster].categories[column],
						   model->anomaly.surprise * share * share, next);
		}
	return surprises;
}

LshScorer *
lsh_scorer_create(const LshModel *model)
{
	LshScorer *scorer = palloc0(sizeof(LshScorer));
	LshRuler *ruler = lsh_ruler_create(model->space);

	scorer->model = model;
	scorer->ruler = ruler;
	scorer->centers = lsh_placed_centers(model, ruler);
	scorer->reach = doubles(model->k);
	for (int cluster = 0; cluster < model->k; cluster++)
		scorer->reach[cluster] = lsh_ruler_working(ruler, model->clusters[cluster].reach);
	if (model->kind != LSH_CENTER_SHAPE)
		scorer->finder = lsh_finder_create(ruler, scorer->centers, model->k);
	if (model->sites.count > 0)
		scorer->sites = lsh_site_index_create(model, ruler);
	scorer->ranks = true;
	scorer->per_typical = 1 / fmax(lsh_ruler_working(ruler, model->anomaly.typical), 1 / FAR_OUT);
	scorer->surprises = all_surprises(model);
	scorer->buffer = doubles(model->space->width);
	scorer->buffer_rows = 1;
	return scorer;
}

void
lsh_scorer_flag_only(LshScorer *scorer)
{
	scorer->ranks = false;
}

static void
reserve_rows(LshScorer *scorer, int rows)
{
	const LshSpace *space = scorer->model->space;

	if (space->metric == LSH_COSINE && rows > scorer->buffer_rows)
	{
		scorer->buffer = repalloc(scorer->buffer, sizeof(double) * rows * space->width);
		scorer->buffer_rows = rows;
	}
}

void
lsh_scorer_detach(LshScorer *scorer, int rows)
{
	reserve_rows(scorer, Min(rows, LSH_BATCH_ROWS));
	if (scorer->finder)
		lsh_finder_detach(scorer->finder);
	scorer->detached = true;
}

/* A placed point's anchor: its nearest centre, or the nearest site of a shape. */
static inline int
find_anchor(LshScorer *scorer, const double *placed)
{
	if (scorer->finder)
		return lsh_finder_one(scorer->finder, placed);
	if (!scorer->detached)
		CHECK_FOR_INTERRUPTS();
	return lsh_site_nearest(scorer->sites, placed);
}

/* Points are checked only once a search has refused them, which keeps the usual case short. */
static pg_noinline int
find_after_cleaning(LshScorer *scorer, double *point)
{
	const LshSpace *space = scorer->model->space;

	if (space->metric == LSH_COSINE || lsh_space_clean(space, point, false) >= 0)
		return -1;
	return find_anchor(scorer, point);
}

static inline int
anchor_of(LshScorer *scorer, double *point, const double *placed)
{
	int anchor = find_anchor(scorer, placed);

	return likely(anchor >= 0) ? anchor : find_after_cleaning(scorer, point);
}

static inline const double *
place(LshScorer *scorer, double *points, int count)
{
	if (scorer->model->space->metric != LSH_COSINE)
		return points;
	reserve_rows(scorer, count);
	return lsh_ruler_place(scorer->ruler, points, count, scorer->buffer);
}

/* Find the anchors of at most LSH_BATCH_ROWS raw points.  Returns the points placed. */
static const double *
find_anchors(LshScorer *scorer, double *points, int count, int *anchors)
{
	Size width = scorer->model->space->width;
	const double *placed = place(scorer, points, count);

	if (scorer->finder)
		lsh_finder_many(scorer->finder, placed, count, anchors);
	for (int row = 0; row < count; row++)
	{
		if (!scorer->finder)
			anchors[row] = find_anchor(scorer, placed + row * width);
		if (unlikely(anchors[row] < 0))
			anchors[row] = find_after_cleaning(scorer, points + row * width);
	}
	return placed;
}

static inline int
cluster_of(const LshScorer *scorer, int anchor)
{
	return scorer->finder || anchor < 0 ? anchor : scorer->model->sites.cluster[anchor];
}

/*
 * How unusual a point is, in typical distances: its own distance, its cluster's isolation and the
 * rarity of its categories, added as squares.  The rarity replaces the mismatches in the distance.
 */
static double
strangeness_of(LshScorer *scorer, const double *point, int index, double distance)
{
	const LshSpace *space = scorer->model->space;
	const LshCluster *cluster = &scorer->model->clusters[index];
	const double *surprises = scorer->surprises + (Size) index * space->ncat * SURPRISES;
	double own =
		(scorer->finder ? distance : lsh_site_spacing(scorer->sites, point)) * scorer->per_typical;
	double isolation = Min(cluster->outlier_factor, FAR_OUT);
	double own2 = own * own;
	double rarity = 0;

	if (!(own < FAR_OUT))
		return Min(own, DBL_MAX);
	for (int column = 0; column < space->ncat; column++, surprises += SURPRISES)
	{
		int at = space->dims + column;
		double mismatch = scorer->ruler->scale[at] * scorer->per_typical;

		if (scorer->finder && point[at] != cluster->center[at])
			own2 -= mismatch * mismatch;
		rarity += surprises[1 + lsh_categories_find(&cluster->categories[column], point[at])];
	}
	return sqrt(Max(own2, 0) + isolation * isolation + rarity);
}

/* A factor just above 1 that is the same for equal points. */
static double
tie_break(const double *point, int width)
{
	uint64 hash = 0;

	for (int at = 0; at < width; at++)
	{
		uint64 bits = (uint64) lsh_double_bits(point[at] + 0.0);

		hash = (hash + (bits ^ bits >> 32)) * UINT64CONST(0x9E3779B97F4A7C15);
	}
	return 1 + TIE_BREAK * lsh_uniform(lsh_mix(hash));
}

static bool
is_covered(LshScorer *scorer, const double *point, int anchor, double distance)
{
	if (!scorer->finder)
		return lsh_sites_cover(scorer->sites, point, anchor);
	return distance <= scorer->reach[anchor] ||
		   (scorer->sites && lsh_sites_cover(scorer->sites, point, -1));
}

static double
score_of(LshScorer *scorer, const double *point, int anchor, double distance)
{
	const LshModel *model = scorer->model;
	int cluster = cluster_of(scorer, anchor);

	if (model->anomaly.threshold > 0)
	{
		double score = strangeness_of(scorer, point, cluster, distance) *
					   tie_break(point, model->space->width) / model->anomaly.threshold;

		return Min(score, DBL_MAX);
	}

	/* The balls decide the side of 1, and strangeness the order on each side. */
	double strangeness = scorer->ranks ? strangeness_of(scorer, point, cluster, distance) : 1;

	if (is_covered(scorer, point, anchor, distance))
		return strangeness / (strangeness + 1);
	return 1 + Max(strangeness, DBL_EPSILON);
}

static inline LshAssignment
assess(LshScorer *scorer, const double *point, int anchor)
{
	int cluster = cluster_of(scorer, anchor);

	if (cluster < 0)
		return LSH_UNUSABLE;

	const double *center = scorer->centers + (Size) cluster * scorer->model->space->width;
	double distance = lsh_ruler_distance(scorer->ruler, point, center);

	return (LshAssignment){.cluster = cluster,
						   .distance = lsh_ruler_shown(scorer->ruler, distance),
						   .score = score_of(scorer, point, anchor, distance)};
}

/* "known", if not NULL, has the points' anchors. */
static void
score_batch(LshScorer *scorer, double *points, int count, const int *known, LshAssignment *results)
{
	Size width = scorer->model->space->width;
	int anchors[LSH_BATCH_ROWS];
	const double *placed =
		known ? place(scorer, points, count) : find_anchors(scorer, points, count, anchors);

	for (int row = 0; row < count; row++)
	{
		if (!scorer->finder && !scorer->detached)
			CHECK_FOR_INTERRUPTS();
		results[row] = assess(scorer, placed + row * width, known ? known[row] : anchors[row]);
	}
}

void
lsh_score(LshScorer *scorer, double *points, int count, LshAssignment *results)
{
	Size width = scorer->model->space->width;

	if (count == 1)
	{
		const double *placed = place(scorer, points, 1);

		*results = assess(scorer, placed, anchor_of(scorer, points, placed));
		return;
	}
	for (int first = 0; first < count; first += LSH_BATCH_ROWS)
		score_batch(scorer, points + first * width, Min(LSH_BATCH_ROWS, count - first), NULL,
					results + first);
}

void
lsh_score_sample(LshScorer *scorer, const LshSample *sample, const int32 *labels, int first,
				 int count, double *points, LshAssignment *results)
{
	CHECK_FOR_INTERRUPTS();
	for (int row = 0; row < count; row++)
		lsh_sample_raw(sample, first + row, points + (Size) row * sample->space->width);
	score_batch(scorer, points, count, labels && scorer->finder ? labels + first : NULL, results);
}

int
lsh_score_cluster(LshScorer *scorer, double *point)
{
	return cluster_of(scorer, anchor_of(scorer, point, place(scorer, point, 1)));
}
