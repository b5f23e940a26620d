/*
 * Fitting the parts of a model that rank rows.
 *
 * Distance to the nearest centre misses a burst of anomalies that has a centre of its own.  So each
 * cluster also has an isolation: the root mean square distance from its centre to the nearest part
 * of the table (the "distance to a measure" of Chazal, Cohen-Steiner and Mérigot).  For a large
 * cluster that is its own radius; a small one has to reach its neighbours.
 */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "miscadmin.h"

#include "base/loop.h"
#include "base/memory.h"
#include "base/select.h"
#include "cluster/anomaly.h"

/* A group with this share of the rows is ordinary, however far it lies from the others. */
#define ORDINARY_SHARE 0.15

/* So is one with this fraction of the rows that a usual neighbourhood has. */
#define SMALL_BESIDE_USUAL 0.3

/* Rows within this many radii of a centre are its neighbourhood. */
#define NEIGHBORHOOD_RADII 3

/* Isolation is measured against at most this many clusters, drawn by size. */
#define MOST_REFERENCES 128

/* Numbers tend to vary together, so that a distance has only about this many free terms. */
#define FREE_DIMENSIONS 4

/* Distances are cut to this many working units, so that their squares add up safely. */
#define FARTHEST 1e100

/* The least typical distance in working units; float4 could not see a smaller one. */
#define LEAST_TYPICAL 1e-9

/* A lone row is half of its own centre at most, as far as the threshold is concerned. */
#define MOST_LEVERAGE 0.5

typedef struct Ranking
{
	LshModel *model;
	LshRuler *ruler;
	double *centers; /* [k * width] placed */
	double *spread2; /* [k] the mean squared distance of a cluster's rows, in working units */
	double *share;	 /* [k] of the rows */
	int nreferences;
	int *references;
	double *reference_share; /* [nreferences] adding up to 1 */
} Ranking;

static double
square(double distance)
{
	distance = Min(distance, FARTHEST);
	return distance * distance;
}

static void
measure_clusters(Ranking *ranking, const LshSample *sample, const LshAssignment *results)
{
	const LshModel *model = ranking->model;
	double *weight = palloc0(sizeof(double) * model->k);
	double rows = 0;

	/* A running mean, since weights may be too large to multiply by. */
	foreach_row (row, sample->points.count)
	{
		int cluster = results[row].cluster;

		if (results[row].score > 1 || !(sample->weight[row] > 0))
			continue;
		weight[cluster] += sample->weight[row];
		ranking->spread2[cluster] +=
			(square(lsh_ruler_working(ranking->ruler, results[row].distance)) -
			 ranking->spread2[cluster]) *
			(sample->weight[row] / weight[cluster]);
	}
	for (int cluster = 0; cluster < model->k; cluster++)
		rows += (double) model->clusters[cluster].size;
	for (int cluster = 0; cluster < model->k; cluster++)
		ranking->share[cluster] =
			rows > 0 ? (double) model->clusters[cluster].size / rows : 1.0 / model->k;
	pfree(weight);
}

/* The median over the rows of a figure that their clusters have. */
static double
median_by_rows(const double *values, const double *shares, int count)
{
	LshWeighted *items = palloc(sizeof(LshWeighted) * count);

	for (int at = 0; at < count; at++)
		items[at] = (LshWeighted){values[at], shares[at]};

	double median = lsh_weighted_quantile(items, count, 0.5);

	pfree(items);
	return median;
}

/* Take the mismatches out of each spread, since scores count a category by its rarity instead. */
static void
keep_numeric_spread(Ranking *ranking)
{
	const LshSpace *space = ranking->model->space;

	for (int index = 0; index < ranking->model->k; index++)
	{
		const double *matching = ranking->model->clusters[index].category_share;
		double spread2 = ranking->spread2[index];

		for (int column = 0; column < space->ncat; column++)
			spread2 -= square(ranking->ruler->scale[space->dims + column]) * (1 - matching[column]);
		ranking->spread2[index] = spread2 > FLT_EPSILON * ranking->spread2[index] ? spread2 : 0;
	}
}

/* A shape's rows are measured to its sites, which lie about half their reach apart. */
static double
typical_spacing(const Ranking *ranking)
{
	const LshModelSites *sites = &ranking->model->sites;
	double *reach = palloc(sizeof(double) * sites->count);

	memcpy(reach, sites->reach, sizeof(double) * sites->count);

	double median = lsh_select(reach, sites->count, sites->count / 2);

	pfree(reach);
	return median < DBL_MAX ? Min(lsh_ruler_working(ranking->ruler, median) / 2, FARTHEST) : 0;
}

static double
typical_distance(const Ranking *ranking)
{
	const LshModel *model = ranking->model;
	double typical2 = 0;

	if (model->kind == LSH_CENTER_SHAPE)
		typical2 = square(typical_spacing(ranking));
	if (typical2 == 0)
		typical2 = median_by_rows(ranking->spread2, ranking->share, model->k);
	if (typical2 == 0)
		for (int cluster = 0; cluster < model->k; cluster++)
			typical2 += ranking->share[cluster] * ranking->spread2[cluster];
	return typical2 > 0 ? fmax(sqrt(typical2), LEAST_TYPICAL) : 1;
}

/* Systematic sampling by size, when there are too many clusters to take them all. */
static void
choose_references(Ranking *ranking)
{
	int k = ranking->model->k;
	double passed = 0;

	ranking->references = palloc(sizeof(int) * k);
	ranking->reference_share = palloc(sizeof(double) * k);
	for (int cluster = 0; cluster < k; cluster++)
	{
		double share = ranking->share[cluster];
		double before = rint(passed * MOST_REFERENCES);

		passed += share;
		if (k > MOST_REFERENCES)
			share = (rint(passed * MOST_REFERENCES) - before) / MOST_REFERENCES;
		if (share > 0)
		{
			ranking->references[ranking->nreferences] = cluster;
			ranking->reference_share[ranking->nreferences++] = share;
		}
	}
}

/* The mean squared distance from one cluster's centre to another's rows. */
static double
gap2_between(const Ranking *ranking, int from, int to)
{
	Size width = ranking->model->space->width;

	return square(lsh_ruler_distance(ranking->ruler, ranking->centers + from * width,
									 ranking->centers + to * width)) +
		   ranking->spread2[to];
}

/*
 * The share of the rows that a cluster has to reach.  In a table of many separate clusters it is
 * small enough that a usual one need not look beyond itself.
 */
static double
share_to_reach(const Ranking *ranking)
{
	double *near = palloc0(sizeof(double) * ranking->nreferences);

	for (int at = 0; at < ranking->nreferences; at++)
	{
		int cluster = ranking->references[at];
		double limit2 = square(NEIGHBORHOOD_RADII) * ranking->spread2[cluster];

		CHECK_FOR_INTERRUPTS();
		near[at] = ranking->share[cluster];
		for (int other = 0; other < ranking->nreferences; other++)
			if (other != at && gap2_between(ranking, cluster, ranking->references[other]) <= limit2)
				near[at] += ranking->reference_share[other];
	}

	double usual = median_by_rows(near, ranking->reference_share, ranking->nreferences);

	pfree(near);
	return Min(usual * SMALL_BESIDE_USUAL, ORDINARY_SHARE);
}

static int
compare_values(const void *a, const void *b)
{
	const LshWeighted *first = a;
	const LshWeighted *second = b;

	if (first->value != second->value)
		return first->value < second->value ? -1 : 1;
	return (first->weight > second->weight) - (first->weight < second->weight);
}

/* The mean squared distance to the nearest "wanted" share of the rows, its own rows first. */
static double
isolation2_of(const Ranking *ranking, int cluster, double own2, double wanted, LshWeighted *others)
{
	double reached = Min(ranking->share[cluster] / wanted, 1);
	double sum = own2 * reached;
	int count = 0;

	for (int at = 0; at < ranking->nreferences && reached < 1; at++)
		if (ranking->references[at] != cluster)
			others[count++] = (LshWeighted){gap2_between(ranking, cluster, ranking->references[at]),
											ranking->reference_share[at] / wanted};
	qsort(others, count, sizeof(LshWeighted), compare_values);
	for (int at = 0; at < count && reached < 1; at++)
	{
		double next = Min(reached + others[at].weight, 1);

		sum += others[at].value * (next - reached);
		reached = next;
	}
	return sum;
}

void
lsh_fit_ranking(LshModel *model, const LshSample *sample, const LshAssignment *results)
{
	Ranking ranking = {.model = model,
					   .ruler = lsh_ruler_create(model->space),
					   .spread2 = palloc0(sizeof(double) * model->k),
					   .share = palloc(sizeof(double) * model->k)};

	ranking.centers = lsh_placed_centers(model, ranking.ruler);
	measure_clusters(&ranking, sample, results);
	choose_references(&ranking);

	double wanted = share_to_reach(&ranking);

	keep_numeric_spread(&ranking);

	double typical = typical_distance(&ranking);
	LshWeighted *others = palloc(sizeof(LshWeighted) * ranking.nreferences);

	model->anomaly.typical = lsh_ruler_shown(ranking.ruler, typical);

	/* Under a normal law, -2 ln(likelihood) is the squared distance over one dimension's variance.
	 */
	model->anomaly.surprise = 2.0 / Max(Min(model->space->dims, FREE_DIMENSIONS), 1);
	for (int cluster = 0; cluster < model->k; cluster++)
	{
		double own2 = model->kind == LSH_CENTER_SHAPE ? square(typical) : ranking.spread2[cluster];

		CHECK_FOR_INTERRUPTS();
		model->clusters[cluster].outlier_factor =
			sqrt(isolation2_of(&ranking, cluster, own2, wanted, others)) / typical;
	}
}

/*
 * A row drew its own centre towards it, so a new row like it would lie further out.  Give each row
 * the score that it would have had without that.
 */
static void
remove_leverage(const LshModel *model, const LshSample *sample, const double *pull,
				LshAssignment *results)
{
	LshRuler *ruler = lsh_ruler_create(model->space);
	double typical = lsh_ruler_working(ruler, model->anomaly.typical);
	double *total = palloc0(sizeof(double) * model->k);

	foreach_row (row, sample->points.count)
		total[results[row].cluster] += pull[row];
	foreach_row (row, sample->points.count)
	{
		LshAssignment *result = &results[row];

		if (!(pull[row] > 0) || result->score > FARTHEST)
			continue;

		double rest = 1 - Min(pull[row] / total[result->cluster], MOST_LEVERAGE);
		double own2 = fmin(square(lsh_ruler_working(ruler, result->distance) / typical),
						   square(result->score));

		result->score = sqrt(square(result->score) + own2 * (1 / (rest * rest) - 1));
	}
	pfree(total);
}

/* A value between two scores, with as near to this share of the rows above it as ties allow. */
static double
cut_at(const LshSample *sample, const LshAssignment *results, double share)
{
	int count = sample->points.count;
	LshWeighted *items = lsh_big_array(LshWeighted, count);
	double rows = 0, above = 0, level = 0;
	double next_down = 0, next_up = DBL_MAX;

	foreach_row (row, count)
		items[row] = (LshWeighted){results[row].score, sample->stands_for[row]};

	double score = lsh_weighted_quantile(items, count, 1 - share);

	foreach_row (row, count)
	{
		rows += items[row].weight;
		if (items[row].value > score)
		{
			above += items[row].weight;
			next_up = Min(next_up, items[row].value);
		}
		else if (items[row].value < score)
			next_down = Max(next_down, items[row].value);
		else
			level += items[row].weight;
	}
	lsh_big_free(items);
	if (above + level / 2 < share * rows && above + level < rows)
		return next_down + (score - next_down) / 2;
	return above > 0 ? score + (next_up - score) / 2 : score * (1 + FLT_EPSILON);
}

void
lsh_fit_threshold(LshModel *model, const LshSample *sample, const double *pull,
				  double contamination)
{
	int count = sample->points.count;
	LshAssignment *results = lsh_big_array(LshAssignment, count);
	double *points = palloc(sizeof(double) * Min(count, LSH_BATCH_ROWS) * model->space->width);

	/* At a threshold of 1 a score is the row's strangeness. */
	model->anomaly.threshold = 1;

	LshScorer *scorer = lsh_scorer_create(model);

	for (int first = 0; first < count; first += LSH_BATCH_ROWS)
		lsh_score_sample(scorer, sample, NULL, first, Min(LSH_BATCH_ROWS, count - first), points,
						 results + first);
	pfree(points);
	if (pull && !sample->whole && model->kind == LSH_CENTER_MEAN)
		remove_leverage(model, sample, pull, results);
	model->anomaly.threshold = fmax(fmin(cut_at(sample, results, contamination), DBL_MAX), FLT_MIN);
	lsh_big_free(results);
}
