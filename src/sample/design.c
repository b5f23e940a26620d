/* Default designs, and their stored form. */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "base/bounds.h"
#include "kernel/rows.h"
#include "sample/hasher.h"
#include "sample/names.h"

#define DEFAULT_HASHES 6
#define DEFAULT_EXPONENT 0.5

/* Buckets with under this share of the rows are drawn alike, or lone rows would fill the sample. */
#define FLOOR_SHARE (1.0 / 65536)

#define LEAST_SAMPLE 20000
#define ROWS_PER_CLUSTER 256
#define MOST_DEFAULT_SAMPLE (1 << 19)

/* Refining cannot leave a local optimum that fits a small sample's accidents, so it gets more. */
#define REFINED_ROWS_PER_CLUSTER 5000

/* A threshold set from this many flagged rows flags within about a tenth of the share asked for. */
#define FLAGGED_ROWS 400

/* Without a sampler, a table of up to this many numbers is held whole; others are rescanned. */
#define MOST_NUMBERS_HELD (1 << 26)

void
lsh_hashing_walk(LshCodec *codec, LshHashing *hashing)
{
	lsh_codec_uint64(codec, "seed", &hashing->seed);
	lsh_codec_double(codec, "width", &hashing->width, DBL_MIN, DBL_MAX);
	lsh_codec_int(codec, "hashes", &hashing->hashes, 1, LSH_MAX_HASHES);
	lsh_codec_int(codec, "tables", &hashing->tables, 1, LSH_MAX_TABLES);
	lsh_codec_int(codec, "bits", &hashing->bits, LSH_LEAST_BITS, LSH_MOST_BITS);
	lsh_codec_double(codec, "density_exponent", &hashing->exponent, 0, 1);
	lsh_codec_double(codec, "density_floor", &hashing->floor, 0, 0x1p60);
	lsh_codec_double(codec, "weight_unit", &hashing->weight_unit, DBL_MIN, DBL_MAX);
}

LshHashing
lsh_hashing_default(double width)
{
	return (LshHashing){.width = fmax(DBL_MIN, fmin(width, DBL_MAX)),
						.hashes = DEFAULT_HASHES,
						.tables = LSH_DEFAULT_TABLES,
						.bits = LSH_MOST_BITS,
						.exponent = DEFAULT_EXPONENT,
						.weight_unit = 1};
}

LshHashing
lsh_hashing_change(LshHashing hashing, const LshOptions *options)
{
	if (!isnan(options->width))
		hashing.width = fmax(options->width, DBL_MIN);
	if (options->hashes > 0)
		hashing.hashes = options->hashes;
	if (options->tables > 0)
		hashing.tables = options->tables;
	if (!isnan(options->density_exponent))
		hashing.exponent = options->density_exponent;
	return hashing;
}

LshHashing
lsh_hashing_for(const LshOptions *options, double width, double rows)
{
	LshHashing hashing = lsh_hashing_change(lsh_hashing_default(width), options);

	hashing.seed = options->seed;
	hashing.floor = rows * FLOOR_SHARE;
	while (hashing.bits > LSH_LEAST_BITS && (1 << hashing.bits) >= 8 * rows)
		hashing.bits--;
	return hashing;
}

LshDesign
lsh_design_uniform(LshSpace *space, int size)
{
	return (LshDesign){.space = space,
					   .sampler = LSH_UNIFORM,
					   .size = size,
					   .hashing = lsh_hashing_default(1),
					   .threshold = INFINITY};
}

int
lsh_sample_size(const LshOptions *options, const LshSpace *space)
{
	int64 k = Max(options->k, options->init_count);
	int64 size = Max(LEAST_SAMPLE, Min(ROWS_PER_CLUSTER * k, Max(MOST_DEFAULT_SAMPLE, 16 * k)));
	double affordable = fmin(MOST_DEFAULT_SAMPLE, MOST_NUMBERS_HELD / 16.0 / space->width);

	if (options->contamination > 0)
		size = Max(size, (int64) fmin(FLAGGED_ROWS / options->contamination, affordable));
	if (options->refine_passes > 0)
		size = Max(size, (int64) fmin(REFINED_ROWS_PER_CLUSTER * (double) k, affordable));
	if (options->sampler == LSH_EVERY_ROW)
		return (int) Max(size, Min(MOST_NUMBERS_HELD / space->width, LSH_MAX_SAMPLE_SIZE));
	return options->sample_size > 0 ? options->sample_size : (int) size;
}

int
lsh_spare_rows(int size)
{
	return (int) fmin(size / 4.0, 40 * sqrt(size)) + 256;
}

static void
walk_strata(LshCodec *codec, LshStrataPlan *plan, int folded)
{
	plan->allocation = lsh_codec_enum(codec, "allocation", plan->allocation, lsh_allocation_names);
	lsh_codec_int(codec, "most strata", &plan->most, 1, LSH_MAX_STRATA);
	lsh_codec_int(codec, "pivots", &plan->npivots, 0, plan->most);
	lsh_codec_doubles(codec, "pivots", &plan->pivots, (Size) plan->npivots * folded,
					  -2 * LSH_FLOAT_LIMIT, 2 * LSH_FLOAT_LIMIT);
	lsh_codec_int(codec, "known strata", &plan->nknown, 0, LSH_MAX_SAMPLE_SIZE);
	lsh_codec_doubles(codec, "strata", &plan->codes, plan->nknown, 0, LSH_MAX_CODE);
	lsh_codec_doubles(codec, "spreads", &plan->spreads, plan->nknown, 1e-6, 1e6);
}

void
lsh_design_walk(LshCodec *codec, LshDesign *design)
{
	if (lsh_codec_reading(codec))
		*design = lsh_design_uniform(NULL, 0);
	lsh_space_walk(codec, &design->space);
	design->sampler = lsh_codec_enum(codec, "sampler", design->sampler, lsh_sampler_names);
	lsh_codec_int(codec, "size", &design->size, 1, 4 * LSH_MAX_SAMPLE_SIZE);
	lsh_codec_int(codec, "spare", &design->spare, 0, 4 * LSH_MAX_SAMPLE_SIZE);
	lsh_codec_bool(codec, "weighted", &design->weighted);
	lsh_codec_bool(codec, "grouped", &design->grouped);
	lsh_codec_bool(codec, "placed", &design->placed);
	lsh_codec_bool(codec, "ids from places", &design->ids_from_places);
	lsh_codec_bool(codec, "deferred", &design->deferred);
	lsh_codec_bool(codec, "count repeats", &design->count_repeats);
	lsh_codec_bool(codec, "hashed", &design->hashed);
	if (design->hashed || design->sampler == LSH_STRATIFIED)
		lsh_hashing_walk(codec, &design->hashing);
	if (design->sampler == LSH_STRATIFIED)
		walk_strata(codec, &design->strata, lsh_folded_dims(design->space));
	if (design->placed)
	{
		lsh_codec_int(codec, "expected rows", &design->expected, 0, 4 * LSH_MAX_SAMPLE_SIZE);
		lsh_codec_double(codec, "threshold", &design->threshold, DBL_MIN, INFINITY);
	}

	lsh_codec_require(
		codec,
		design->sampler != LSH_EVERY_ROW && (design->sampler != LSH_DENSITY || design->hashed) &&
			(design->sampler != LSH_STRATIFIED ||
			 design->grouped == (design->strata.npivots == 0)) &&
			(design->space->scaled || !(design->hashed || design->strata.npivots > 0)),
		"Its sampler and its settings do not agree.");
}
