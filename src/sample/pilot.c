/* Planning the scan from a pilot sample. */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "miscadmin.h"

#include "base/memory.h"
#include "base/select.h"
#include "sample/pilot.h"
#include "sample/sketch.h"

/* The width is a multiple of the lower quartile of the distances to the nearest anchor row. */
#define ANCHORS 64
#define WIDTH_FACTOR 4.5
#define CLEAR_GAP 3
#define WIDEST_GAP 10

/* FCASS takes four pivots for each cluster. */
#define PIVOTS_PER_CLUSTER 4
#define PIVOTS_WITHOUT_K 64

/* A stratum's variance is shrunk towards the pooled one as if by this many more pilot rows. */
#define SHRINK_ROWS 2

/*
 * A pivot's stratum claims rows as if it had at least this share of the pooled spread.  Two rows
 * would give the mean of a heap of equal values, but pruning would take them for outliers.
 */
#define LEAST_PIVOT_SPREAD 0.5

/* The lightest row counts as one, unless the median row would then count as more than this. */
#define MEDIAN_UNITS 16

/* Foretold figures allow for a pilot that is out by this factor. */
#define FORETELLING_MARGIN 1.3
#define FORETELLING_ROUNDS 8

/* And for chance, without which a small sample would often take a second scan. */
#define FORETOLD_EXTRA_ROWS 64

/* The first rows of a sample, folded, one after another. */
typedef struct Folded
{
	int count;
	int dims;
	double *points;
} Folded;

int
lsh_fold_sample(const LshSample *sample, LshFolder *folder, int first, LshTile *tile)
{
	int count = Min(LSH_TILE, sample->points.count - first);
	Size width = sample->space->width;

	CHECK_FOR_INTERRUPTS();
	for (int r = 0; r < count; r++)
		lsh_sample_raw(sample, first + r, sample->scratch + r * width);
	lsh_fold(folder, sample->scratch, count, tile);
	return count;
}

static void
get_folded(const LshTile *tile, int row, int dims, double *point)
{
	for (int i = 0; i < dims; i++)
		point[i] = tile->values[i * LSH_TILE + row % LSH_TILE];
}

static Folded
fold_prefix(const LshSample *sample, LshFolder *folder, int count)
{
	Folded folded = {count, lsh_folded_dims(sample->space), NULL};
	LshTile tile;

	folded.points = lsh_big_array(double, (Size) folded.count *folded.dims);
	for (int row = 0; row < folded.count; row++)
	{
		if (row % LSH_TILE == 0)
			lsh_fold_sample(sample, folder, row, &tile);
		get_folded(&tile, row, folded.dims, folded.points + (Size) row * folded.dims);
	}
	return folded;
}

static double
distance2(const double *a, const double *b, int dims)
{
	double sum = 0;

	for (int i = 0; i < dims; i++)
		sum += (a[i] - b[i]) * (a[i] - b[i]);
	return sum;
}

/* The nearest anchor to each of the sample's first rows; "distances2" may be NULL. */
static int32 *
nearest_anchors(const LshSample *sample, LshFolder *folder, int count, const Folded *anchors,
				double *distances2)
{
	LshPivots *pivots = lsh_pivots_create(anchors->points, anchors->count, anchors->dims);
	int32 *nearest = palloc(sizeof(int32) * (count + LSH_TILE));
	double point[LSH_MAX_FOLDED];
	LshTile tile;

	for (int row = 0; row < count; row++)
	{
		if (row % LSH_TILE == 0)
		{
			lsh_fold_sample(sample, folder, row, &tile);
			lsh_nearest_pivots(pivots, &tile, nearest + row);
		}
		if (distances2 == NULL)
			continue;
		get_folded(&tile, row, anchors->dims, point);
		distances2[row] =
			distance2(point, anchors->points + (Size) nearest[row] * anchors->dims, anchors->dims);
	}
	return nearest;
}

/* A width that keeps the anchors apart, for when every row repeats one of them. */
static double
width_between_anchors(const Folded *folded)
{
	double least = INFINITY;

	for (Size a = 0; a < (Size) folded->count; a++)
		for (Size b = 0; b < a; b++)
		{
			double apart = distance2(folded->points + a * folded->dims,
									 folded->points + b * folded->dims, folded->dims);

			least = apart > 0 ? fmin(least, apart) : least;
		}
	return isinf(least) ? 1 : sqrt(least) / 2;
}

/*
 * The lower quartile, unless a twentieth of the rows are far closer than that.  Then the others may
 * be noise, whose distances would blur the clusters.  In a plane such a gap arises by chance.
 */
static double
near_distance(double *distances2, int count, int dims)
{
	double quartile = sqrt(lsh_select(distances2, count, count / 4));
	double closest = sqrt(lsh_select(distances2, count, count / 20));

	if (dims <= 2 || quartile <= CLEAR_GAP * closest)
		return quartile;
	return fmax(closest, quartile / WIDEST_GAP);
}

double
lsh_pilot_width(const LshSample *pilot, uint64 seed)
{
	LshFolder *folder = lsh_folder_create(pilot->space, seed);
	int rows = Min(pilot->points.count, LSH_PILOT_ROWS);
	Folded anchors = fold_prefix(pilot, folder, Max(Min(ANCHORS, rows / 4), 1));
	double *distances = palloc(sizeof(double) * rows);
	int count = 0;
	double width;

	pfree(nearest_anchors(pilot, folder, rows, &anchors, distances));
	for (int row = anchors.count; row < rows; row++)
	{
		distances[count] = distances[row];
		count += distances[count] > 0;
	}
	width = count > 0 ? WIDTH_FACTOR * near_distance(distances, count, anchors.dims)
					  : width_between_anchors(&anchors);
	pfree(distances);
	lsh_big_free(anchors.points);
	return width / pilot->space->gain;
}

double
lsh_weight_unit(const double *weights, int count)
{
	int used = Min(count, LSH_PILOT_ROWS);
	double *copy = memcpy(palloc(sizeof(double) * used), weights, sizeof(double) * used);
	double unit = fmax(lsh_select(copy, used, 0), lsh_select(copy, used, used / 2) / MEDIAN_UNITS);

	pfree(copy);
	return fmax(unit, DBL_MIN);
}

/* How many strata the options ask for, if they do not come from columns. */
static int
pivot_count(const LshOptions *options, int size)
{
	int usual = options->k > 0 ? PIVOTS_PER_CLUSTER * options->k : PIVOTS_WITHOUT_K;

	if (options->strata > size)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("%d strata do not fit in a sample of %d rows", options->strata, size),
				 errdetail("Every stratum must appear in the sample."),
				 errhint("Raise sample_size or lower \"strata\".")));
	return options->strata > 0 ? options->strata
							   : Max(Min(usual, Min(size / 2, LSH_PILOT_ROWS)), 1);
}

/*
 * Set the plan's known strata and spreads from the code of each folded row.  One sample row
 * gives the mean the variance "neyman" if rows are allocated by those spreads, and "square" if in
 * proportion.
 */
static void
measure_spreads(LshStrataPlan *plan, const Folded *folded, const double *codes, double *neyman,
				double *square)
{
	Size dims = folded->dims;
	double *means;
	double *rows;
	double pooled = 0;
	double claims = 0;

	plan->codes = palloc(sizeof(double) * folded->count);
	memcpy(plan->codes, codes, sizeof(double) * folded->count);
	plan->nknown = lsh_codes_distinct(plan->codes, folded->count);
	plan->spreads = palloc0(sizeof(double) * plan->nknown);
	means = lsh_big_array(double, plan->nknown *dims);
	rows = palloc0(sizeof(double) * plan->nknown);

	/* Welford's update; "spreads" holds sums of squares for now. */
	for (int row = 0; row < folded->count; row++)
	{
		int s = lsh_codes_find(plan->codes, plan->nknown, codes[row]);
		const double *point = folded->points + row * dims;
		double added = distance2(point, means + s * dims, folded->dims) * rows[s] / (rows[s] + 1);

		rows[s]++;
		plan->spreads[s] += added;
		pooled += added;
		for (Size i = 0; i < dims; i++)
			means[s * dims + i] += (point[i] - means[s * dims + i]) / rows[s];
	}
	pooled /= Max(folded->count - plan->nknown, 1);

	*neyman = *square = 0;
	for (int s = 0; s < plan->nknown; s++)
	{
		double variance = (plan->spreads[s] + SHRINK_ROWS * pooled) / (rows[s] - 1 + SHRINK_ROWS);

		plan->spreads[s] = pooled > 0 ? sqrt(variance / pooled) : 1;
		if (plan->npivots > 0)
			plan->spreads[s] = fmax(plan->spreads[s], LEAST_PIVOT_SPREAD);
		claims += plan->spreads[s] * rows[s] / folded->count;
		*neyman += variance / plan->spreads[s] * rows[s] / folded->count;
		*square += variance * rows[s] / folded->count;
	}
	*neyman *= claims;
	lsh_big_free(means);
}

static int
plan_strata(LshDesign *design, const LshSample *pilot, double rows, const LshOptions *options)
{
	LshStrataPlan *plan = &design->strata;
	LshFolder *folder = lsh_folder_create(pilot->space, options->seed);
	Folded folded = fold_prefix(pilot, folder, pilot->points.count);
	double *codes = palloc(sizeof(double) * folded.count);
	int size = design->size;
	int32 *nearest = NULL;
	double neyman;
	double square;

	plan->allocation = options->allocation;
	plan->most = options->sample_size > 0 ? Min(size, LSH_MAX_STRATA) : LSH_MAX_STRATA;
	if (!design->grouped)
	{
		plan->npivots = Min(pivot_count(options, size), folded.count);
		plan->pivots = palloc(sizeof(double) * plan->npivots * folded.dims);
		memcpy(plan->pivots, folded.points, sizeof(double) * plan->npivots * folded.dims);
		nearest = nearest_anchors(pilot, folder, folded.count,
								  &(Folded){plan->npivots, folded.dims, plan->pivots}, NULL);
	}
	for (int row = 0; row < folded.count; row++)
		codes[row] = nearest ? nearest[row] : pilot->sketch->entries[pilot->entry[row]].group;
	measure_spreads(plan, &folded, codes, &neyman, &square);
	lsh_big_free(folded.points);

	/* Cochran, Sampling Techniques, section 5.9: the size that gives the mean this variance. */
	if (!isnan(options->precision))
	{
		double error = options->precision * pilot->space->gain;
		double per_row = options->allocation == LSH_NEYMAN ? neyman : square;

		size =
			(int) fmax(fmin(ceil(per_row / (error * error + square / rows)), LSH_MAX_SAMPLE_SIZE),
					   Max(plan->npivots, options->k));
	}

	/* Enough that each stratum nearly always has its share to pick from. */
	design->size = Max(size, 1) + Max(size / 2, LSH_PILOT_ROWS);
	return Max(size, 1);
}

int
lsh_design_from_pilot(LshDesign *design, const LshSample *pilot, double rows,
					  const LshOptions *options)
{
	int size = design->size;

	design->space = pilot->space;
	design->sampler = options->sampler;
	design->hashed = options->sampler == LSH_DENSITY;
	design->hashing = lsh_hashing_for(options, pilot->hashing.width, rows);
	design->hashing.weight_unit = pilot->hashing.weight_unit;
	if (options->sampler == LSH_STRATIFIED)
		size = plan_strata(design, pilot, rows, options);
	return size;
}

/* At least what a table row like this pilot row has its uniform number multiplied by. */
static double
priority_factor(const LshDesign *design, const LshSample *pilot, int row, double rows)
{
	double narrowest = 1;

	/* A row counts itself, so a pilot overstates densities. */
	if (design->sampler == LSH_DENSITY)
		return lsh_crowding(&design->hashing, pilot->density[row] * rows / pilot->points.count);
	for (int s = 0; design->strata.allocation == LSH_NEYMAN && s < design->strata.nknown; s++)
		narrowest = Min(narrowest, design->strata.spreads[s]);
	return 1 / narrowest;
}

/* A threshold that this share of the rows is under, or infinity if it is not found at once. */
static double
threshold_for(const double *factors, int count, double share)
{
	double threshold = share;

	for (int round = 0; round < FORETELLING_ROUNDS; round++)
	{
		double under = 0;

		for (int row = 0; row < count; row++)
			under += Min(threshold / factors[row], 1) / count;
		if (under >= 0.99 * share)
			return threshold;
		threshold *= share / under;
	}
	return INFINITY;
}

void
lsh_design_foretell(LshDesign *design, const LshSample *pilot, double rows)
{
	double share = FORETELLING_MARGIN * (design->size + FORETOLD_EXTRA_ROWS) / rows;
	int count = design->sampler == LSH_DENSITY ? Min(pilot->points.count, LSH_PILOT_ROWS) : 1;
	double factors[LSH_PILOT_ROWS];

	design->expected = (int) fmin(FORETELLING_MARGIN * rows, 4.0 * LSH_MAX_SAMPLE_SIZE);

	/* A pilot may have missed the heavy rows, or the small strata that count like large ones. */
	if (share > 0.75 || design->weighted ||
		(design->sampler == LSH_STRATIFIED && design->strata.allocation == LSH_EQUAL))
		return;
	for (int row = 0; row < count; row++)
		factors[row] = priority_factor(design, pilot, row, rows);
	design->threshold = threshold_for(factors, count, share);
}
