/* A check for every kernel.  test/run fails if one is declared and not called here. */
#include <math.h>

#include "harness.h"
#include "kernel/boxes.h"
#include "kernel/hash.h"
#include "kernel/keys.h"
#include "kernel/messages.h"
#include "kernel/moments.h"
#include "kernel/nearest_bounds.h"
#include "kernel/nearest_bytes.h"
#include "kernel/pairwise.h"
#include "kernel/rows.h"
#include "kernel/score.h"
#include "kernel/score_digits.h"

/* Past every unrolling, and mostly not a multiple of any. */
#define MOST_DIMS 150
#define MOST_ROWS 90

static bool
close_to(double value, double exact)
{
	return fabs(value - exact) <= 1e-5 * fabs(exact);
}

static void
check_rows(void)
{
	int count = some(1, MOST_DIMS);
	double *values = some_doubles(count);
	double *scaled = zeros(count, sizeof(double));
	double *scale = positive_doubles(count);
	int odd = count - some(1, count);
	double length2 = 0;

	LSH_KERNEL(lsh_widen)(some_floats(count), count, scaled);
	REQUIRE(LSH_KERNEL(lsh_narrow)(scaled, count, zeros(count, sizeof(float))));
	note(LSH_KERNEL(lsh_narrow)(values, count, zeros(count, sizeof(float))));

	values[odd] = some(0, 1) ? 1e200 : 7;
	LSH_KERNEL(lsh_scale_numbers)
	(values, some_doubles(count), scale, count, scaled);
	LSH_KERNEL(lsh_round_to_floats)(scaled, 4, count, zeros(count, sizeof(float)));
	LSH_KERNEL(lsh_to_unit_length)(scaled, count);
	for (int i = 0; i < count; i++)
		length2 += scaled[i] * scaled[i];
	REQUIRE(close_to(length2, 1));

	REQUIRE(LSH_KERNEL(lsh_all_finite)(values, count));
	values[odd] = some(0, 1) ? NAN : -INFINITY;
	REQUIRE(!LSH_KERNEL(lsh_all_finite)(values, count));
}

static void
check_hashing(void)
{
	int dims = some(1, MOST_DIMS), ncat = some(0, 2), rows = some(1, LSH_TILE);
	int folded = some(0, 1) ? some(1, LSH_FOLD_BLOCK) : some(2, 4) * LSH_FOLD_BLOCK;
	int hashes = some(1, 3) * LSH_DIRECTION_GROUP, tables = some(1, 9);
	double *multiplier = some_doubles(LSH_PADDED(dims));
	float *tile = zeros(LSH_PADDED(folded) * LSH_TILE, sizeof(float));
	float *directions = some_floats(hashes * tables * (folded + 1));
	LshFolding folding = {.dims = dims,
						  .ncat = ncat,
						  .folded = folded,
						  .origin = some_doubles(LSH_PADDED(dims)),
						  .multiplier = multiplier};

	folding.category = positive_floats(ncat);
	for (int i = dims; i < LSH_PADDED(dims); i++)
		multiplier[i] = 0;
	LSH_KERNEL(lsh_fold_tile)
	(&folding, some_doubles(rows * (dims + ncat) + LSH_FOLD_BLOCK), rows, tile);
	LSH_KERNEL(lsh_hash_tile)
	(tile, folded, directions, hashes, tables, 18, zeros(tables * LSH_TILE, 4));
	LSH_KERNEL(lsh_least_direction)(tile, folded, directions, hashes * tables, zeros(LSH_TILE, 4));
}

static LshRowShape
some_shape(void)
{
	LshRowShape shape = {.dims = some(1, MOST_DIMS)};

	shape.width = shape.dims + some(0, 2);
	shape.mismatch = positive_floats(shape.width - shape.dims);
	return shape;
}

static double
distance2(const LshRowShape *shape, const float *a, const float *b)
{
	double sum = 0;

	for (int i = 0; i < shape->dims; i++)
		sum += ((double) a[i] - b[i]) * ((double) a[i] - b[i]);
	for (int i = shape->dims; i < shape->width; i++)
		sum += a[i] == b[i] ? 0 : shape->mismatch[i - shape->dims];
	return sum;
}

static void
check_nearest(void)
{
	LshRowShape shape = some_shape();
	int width = shape.width, rows = some(1, MOST_ROWS), k = some(1, 40), padded = LSH_PADDED(rows);
	float *values = some_floats(rows * width);
	float *centers = some_floats(k * width);
	double *weight = positive_doubles(rows);
	int32_t *listed = some(0, 1) ? some_indexes(rows, rows) : NULL;
	float *tiles = zeros(padded * width, sizeof(float));
	float *distances = zeros(padded * k, sizeof(float));
	float *first = zeros(padded, sizeof(float));
	float *second = zeros(padded, sizeof(float));
	int32_t *label = zeros(padded, sizeof(int32_t));

	LSH_KERNEL(lsh_make_tiles)(values, width, listed, rows, tiles);
	LSH_KERNEL(lsh_tiles_nearest)(&shape, tiles, rows, centers, NULL, k, label, first, second);
	LSH_KERNEL(lsh_tiles_distances)(&shape, tiles, rows, centers, k, distances, padded);
	for (int r = 0; r < rows; r++)
		for (int j = 0; j < k; j++)
		{
			const float *row = values + (listed ? listed[r] : r) * width;
			double exact = distance2(&shape, row, centers + j * width);

			REQUIRE(close_to(distances[j * padded + r], exact));
			REQUIRE(j == label[r] ? close_to(first[r], exact) : second[r] <= exact * (1 + 1e-5));
		}
	note(LSH_KERNEL(lsh_row_distance)(&shape, values, centers));
	note(LSH_KERNEL(lsh_saving)(weight, second, distances, rows));
	note(LSH_KERNEL(lsh_weighted_sum)(weight, first, rows));
	note(LSH_KERNEL(lsh_add_row)(values, shape.dims, weight[0], some_doubles(shape.dims)));
	LSH_KERNEL(lsh_offer_center)(positive_floats(padded), k, rows, label, first, second);
}

static void
check_bounds(void)
{
	int rows = some(1, MOST_ROWS), padded = LSH_PADDED(rows), k = some(1, 70);
	float *gaps = positive_floats(LSH_PADDED(k)), *drift = positive_floats(LSH_PADDED(k));
	LshOutlook *outlooks = (LshOutlook *) positive_floats(4 * k);
	int32_t *label = some_indexes(padded, k);
	float *upper = positive_floats(padded), *lower = positive_floats(padded);
	int32_t *unsure = zeros(rows, sizeof(int32_t)), *changed = zeros(rows, sizeof(int32_t));

	LSH_KERNEL(lsh_look_around)(gaps, drift, k, gaps[0], outlooks);
	for (int j = 0; j < k; j++)
		REQUIRE(drift[j] <= outlooks->near_drift || sqrtf(gaps[j]) >= outlooks->far);
	note(LSH_KERNEL(lsh_least)(gaps, k));
	note(LSH_KERNEL(lsh_list_within)(gaps, k, gaps[0], zeros(k, sizeof(int32_t))));
	note(LSH_KERNEL(lsh_loosen_bounds)(outlooks, label, 0, rows, upper, lower, unsure));
	note(LSH_KERNEL(lsh_list_changes)(label, some_indexes(padded, k), 0, rows, changed));
}

static float *
some_dither(int dims, int stride)
{
	float *dither = zeros(stride, sizeof(float));
	int32_t *steps = some_indexes(dims, 1024);

	for (int q = 0; q < dims; q++)
		dither[q] = (float) steps[q] / 1024 - 0.5F;
	return dither;
}

/* Whatever the bytes rule out, the labels are those of the exact distances. */
static void
check_bytes(void)
{
	int dims = some(65, 400), width = dims + some(0, 2), count = some(1, 50), k = some(1, 70);
	int stride = (dims + LSH_BYTE_STEP - 1) / LSH_BYTE_STEP * LSH_BYTE_STEP;
	int panels = LSH_PADDED(k) / LSH_TILE;
	LshByteRows rows = {.shape = {dims, width, positive_floats(2)}, .stride = stride};
	LshByteCenters centers = {.values = some_floats(k * width), .k = k};
	int32_t *listed = some_indexes(count, count), *label = zeros(count, sizeof(int32_t));
	float *first = zeros(count, sizeof(float)), *second = zeros(count, sizeof(float));
	bool exact = some(0, 1);

	rows.values = some_floats(count * width);
	rows.origin = zeros(stride, sizeof(float));
	rows.row_dither = some_dither(dims, stride);
	rows.center_dither = some_dither(dims, stride);
	rows.bytes = zeros(count, stride);
	rows.codings = zeros(count, sizeof(LshCoding));
	centers.panels = zeros(panels, LSH_PANEL_BYTES(stride));
	centers.codings = zeros(LSH_PADDED(k), sizeof(LshCoding));
	LSH_KERNEL(lsh_code_rows)(&rows, 0, count);
	for (int panel = 0; panel < panels; panel++)
		LSH_KERNEL(lsh_code_panel)(&rows, &centers, panel);
	LSH_KERNEL(lsh_bytes_nearest)(&rows, listed, count, &centers, exact, label, first, second);
	for (int r = 0; r < count; r++)
	{
		const float *row = rows.values + listed[r] * width;
		double own = distance2(&rows.shape, row, centers.values + label[r] * width);

		REQUIRE(!exact || close_to(first[r], own));
		for (int j = 0; j < k; j++)
			REQUIRE(own <= distance2(&rows.shape, row, centers.values + j * width) * (1 + 1e-5));
	}
	centers.k = k < LSH_TILE ? k : LSH_TILE;
	LSH_KERNEL(lsh_bytes_bounds)
	(&rows, listed, count, &centers, zeros(count * LSH_TILE, sizeof(float)));
}

static void
check_pairwise(void)
{
	LshRowShape shape = some_shape();
	int rows = some(1, 30) * LSH_PAIRWISE_STEP;
	LshPairwise pairs = {shape.dims, shape.width - shape.dims, shape.mismatch, some(0, 1), NULL,
						 NULL};
	float *tile = some_floats(shape.width * LSH_MAX_LANES);

	pairs.rows = some_floats(rows * shape.width);
	pairs.weights = positive_floats(rows);
	LSH_KERNEL(lsh_sum_distances)(&pairs, tile, 0, rows, zeros(LSH_MAX_LANES, sizeof(double)));
}

static void
check_messages(void)
{
	int count = some(2, MOST_ROWS), stride = LSH_PADDED(count), dims = some(1, MOST_DIMS);
	float *row = some_floats(dims);
	LshMessages messages = {
		.count = count, .stride = stride, .cost = positive_floats(count * stride)};

	messages.responsibility = scratch(count * stride, sizeof(float));
	messages.availability = scratch(count * stride, sizeof(float));
	messages.support = scratch(2 * stride, sizeof(float));
	messages.evidence = zeros(count, sizeof(float));
	for (int i = 0; i < count * stride; i++)
		if (i % stride >= count)
			messages.cost[i] = LSH_UNUSED_COST;
	for (int iteration = 0; iteration < 4; iteration++)
		LSH_KERNEL(lsh_pass_messages)(&messages, 0.5F);
	note(LSH_KERNEL(lsh_project_row)(row, some_floats(dims), dims));
}

/* A full tree of one branch over random leaves. */
static LshBoxes
some_boxes(const LshRowShape *shape)
{
	LshBoxes boxes = {.dims = shape->dims, .width = shape->width, .height = 1};
	size_t leaf = lsh_box_block_size(&boxes, 0), branch = lsh_box_block_size(&boxes, 1);

	boxes.mismatch = (float *) shape->mismatch;
	boxes.blocks[0] = some_floats(leaf * LSH_FANOUT);
	boxes.blocks[1] = zeros(branch, sizeof(float));
	boxes.rows = zeros(LSH_FANOUT * LSH_FANOUT, sizeof(int32_t));
	for (int row = 0; row < LSH_FANOUT * LSH_FANOUT; row++)
	{
		int block = row / LSH_FANOUT, entry = row % LSH_FANOUT;
		float *values = boxes.blocks[0] + block * leaf + entry;
		float *low = boxes.blocks[1] + block;

		boxes.rows[row] = row;
		for (int i = 0; i < boxes.width; i++, values += LSH_FANOUT, low += 2 * LSH_FANOUT)
		{
			low[0] = entry == 0 ? *values : fminf(low[0], *values);
			low[LSH_FANOUT] = entry == 0 ? *values : fmaxf(low[LSH_FANOUT], *values);
		}
		*values = *low = 1; /* the factors */
	}
	return boxes;
}

static void
check_boxes(void)
{
	LshRowShape shape = some_shape();
	LshBoxes boxes = some_boxes(&shape);
	float *point = some_floats(shape.width);
	int wanted = some(1, 40);
	LshNeighbor *several = zeros(wanted, sizeof(LshNeighbor));
	LshNeighbor *within = zeros(LSH_FANOUT * LSH_FANOUT, sizeof(LshNeighbor));
	LshNeighbor nearest = LSH_KERNEL(lsh_boxes_nearest)(&boxes, point);

	note(nearest.row);
	REQUIRE(LSH_KERNEL(lsh_boxes_search)(&boxes, point, INFINITY, wanted, LSH_FANOUT, several) ==
			wanted);
	REQUIRE(several[0].distance2 == nearest.distance2);
	REQUIRE(LSH_KERNEL(lsh_boxes_within)(&boxes, point, several[wanted - 1].distance2 + 1,
										 within) >= wanted);
}

static void
check_sums(void)
{
	int dims = some(1, MOST_DIMS);
	double *a = some_doubles(dims), *b = some_doubles(dims), *scale = positive_doubles(dims);
	double *offsets = zeros(dims, sizeof(double)), *squares = zeros(dims, sizeof(double));
	int64_t *digits = zeros(dims * LSH_DIGITS, sizeof(int64_t));
	double largest = LSH_KERNEL(lsh_weighted_offset)(a, b, scale, 1.7, dims, offsets);

	note(largest);
	note(LSH_KERNEL(lsh_exact_distance2)(a, b, scale, dims));
	note(LSH_KERNEL(lsh_unit_length)(a, scale, dims, zeros(dims, sizeof(double))));
	LSH_KERNEL(lsh_add_digits)(offsets, dims, lsh_top_place(largest), digits);
	LSH_KERNEL(lsh_add_moments)(a, b, scale, 1.7, dims, some_doubles(dims), squares);
}

static LshScreen
screen_of(const double *anchors, int count, int dims, int rows)
{
	LshScreen screen = {
		.dims = dims, .count = count, .padded = LSH_PADDED(count), .margin = 1e-30F};
	int room = rows + LSH_SCREEN_TILE;

	screen.origin = zeros(dims, sizeof(double));
	screen.scale = positive_doubles(dims);
	screen.tolerance = (float) (dims + 8) * 0x1p-23F;
	screen.panels = scratch(screen.padded * dims, sizeof(float));
	screen.bias = scratch(screen.padded, sizeof(float));
	screen.slack = scratch(screen.padded, sizeof(float));
	screen.rows = scratch(room * dims, sizeof(float));
	screen.bounds = scratch(room * screen.padded, sizeof(float));
	screen.limits = scratch(room, sizeof(float));
	for (int j = 0; j < screen.padded; j++)
	{
		int lane = j % LSH_MAX_LANES;
		double length2 = j < count ? 0 : 1e37;

		for (int i = 0; i < dims && j < count; i++)
		{
			double scaled = anchors[j * dims + i] * screen.scale[i];

			screen.panels[(j - lane) * dims + i * LSH_MAX_LANES + lane] = (float) (-2 * scaled);
			length2 += scaled * scaled;
		}
		screen.bias[j] = (float) (length2 * (1 - screen.tolerance));
		screen.slack[j] = (float) (length2 * 2 * screen.tolerance);
	}
	return screen;
}

/* A screen may round differently on each path, but must never rule out the nearest anchor. */
static void
check_screen(void)
{
	int dims = some(1, MOST_DIMS), rows = some(1, MOST_ROWS), count = some(1, 100);
	double *anchors = some_doubles(count * dims), *points = some_doubles(rows * dims);
	LshScreen screen = screen_of(anchors, count, dims, rows);
	int *verdicts = scratch(rows + LSH_SCREEN_TILE, sizeof(int));
	int *nearest = zeros(rows, sizeof(int));

	LSH_KERNEL(lsh_screen_many)(&screen, points, rows, verdicts);
	for (int r = 0; r < rows; r++)
	{
		double least = INFINITY;

		for (int j = 0; j < count; j++)
		{
			double distance = lsh_exact_distance2_plain(points + r * dims, anchors + j * dims,
														screen.scale, dims);

			if (distance < least)
				least = distance, nearest[r] = j;
		}
		REQUIRE(verdicts[r] == nearest[r] || verdicts[r] == LSH_SCREEN_SEVERAL);
		REQUIRE(screen.bounds[r * screen.padded + nearest[r]] <= screen.limits[r]);
	}
	verdicts[0] = LSH_KERNEL(lsh_screen_one)(&screen, points);
	REQUIRE(verdicts[0] == nearest[0] || verdicts[0] == LSH_SCREEN_SEVERAL);
	REQUIRE(screen.bounds[nearest[0]] <= screen.limits[0]);
}

static void
check_keys(void)
{
	int dims = some(1, MOST_DIMS), count = some(1, MOST_ROWS), padded = LSH_PADDED(count);
	int stride = (dims + some(0, 2)) * LSH_PANEL_LANES;
	float *panels = some_floats(padded / LSH_PANEL_LANES * stride);
	double *point = some_doubles(dims), *sums = scratch(padded, sizeof(double));
	uint64_t *cells = scratch(padded, sizeof(uint64_t));
	double *offsets = some_doubles(padded);

	LSH_KERNEL(lsh_key_project)(point, dims, panels, stride, count, sums);
	LSH_KERNEL(lsh_key_cells)(sums, offsets, some(0, 3) ? 1e5 : 1e-303, count, cells);
	for (int at = 0; at < count; at++)
	{
		const float *lane = panels + at / LSH_PANEL_LANES * stride + at % LSH_PANEL_LANES;
		double sum = 0;

		for (int dim = 0; dim < dims; dim++)
			sum += point[dim] * lane[dim * LSH_PANEL_LANES];
		REQUIRE(sums[at] == sum);
		note((uint32_t) cells[at]);
		note((uint32_t) (cells[at] >> 32));
	}
}

static void
check_halves(void)
{
	int count = some(1, MOST_DIMS);
	uint16_t *halves = zeros(count, sizeof(uint16_t));
	double *widened = zeros(count, sizeof(double));

	for (int i = 0; i < count; i++)
	{
		halves[i] = (uint16_t) some(0, 0x7BFF); /* up to the largest finite one */
		halves[i] |= some(0, 1) << 15;
	}
	LSH_KERNEL(lsh_widen_halves)(halves, count, widened);
	for (int i = 0; i < count; i++)
	{
		int exponent = halves[i] >> 10 & 31, fraction = halves[i] & 1023;
		double size = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);

		REQUIRE(widened[i] == (halves[i] >> 15 ? -size : size));
	}
}

static void
check_moments(void)
{
	int dims = some(1, LSH_PRODUCT_DIMS), width = dims + some(0, 2), rows = some(1, MOST_ROWS);
	float *values = some_floats(rows * width), *origin = some_floats(dims);
	int32_t *listed = some_indexes(rows, rows);
	double *weight = positive_doubles(rows);
	double *sums = zeros(dims, sizeof(double)), *squares = zeros(dims, sizeof(double));
	double *products = scratch(dims * dims, sizeof(double));

	LSH_KERNEL(lsh_sum_moments)(values, width, dims, listed, rows, weight, origin, sums, squares);
	LSH_KERNEL(lsh_sum_products)(values, width, dims, listed, rows, weight, origin, products);
	for (int i = 0; i < dims; i++)
	{
		REQUIRE(close_to(products[i * dims + i], squares[i]));
		for (int j = 0; j <= i; j++)
			note(products[i * dims + j]);
	}
}

const Check checks[] = {{"rows", check_rows},
						{"half precision", check_halves},
						{"moments", check_moments},
						{"bucket keys", check_keys},
						{"hashing", check_hashing},
						{"nearest centres", check_nearest},
						{"bounds on distances", check_bounds},
						{"centres through bytes", check_bytes},
						{"pairwise distances", check_pairwise},
						{"affinity messages", check_messages},
						{"box trees", check_boxes},
						{"exact sums", check_sums},
						{"screens", check_screen},
						{NULL, NULL}};
