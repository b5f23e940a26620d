/* Finding the nearest anchor: a float4 screen rules most out, and float8 decides among the rest. */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "miscadmin.h"
#include "utils/memutils.h"

#include "cluster/score_finder.h"
#include "kernel/score.h"
#include "kernel/score_digits.h"

/* A call of the screen takes as many rows as keep its scratch in cache and its work short. */
#define SCRATCH_FLOATS (1 << 18)
#define MOST_PRODUCTS 4e8
#define MOST_ROWS 264

/* Beyond any bound of an anchor that the screen can hold. */
#define SCREEN_INFINITY 1e37F

/* Covers products that underflow in float4. */
#define UNDERFLOW_MARGIN 1e-30

/* A sum of squares between these has neither overflowed nor lost terms to underflow. */
#define LEAST_SAFE_SUM 1e-280
#define GREATEST_SAFE_SUM 1e280

/* Distances that agree this closely may be ordered wrongly by rounding. */
#define ROUNDING_TIE 1e-12

struct LshFinder
{
	const LshRuler *ruler;
	const double *anchors;
	int capacity; /* rows that the screen's scratch has room for */
	bool detached;
	LshScreen screen;
};

LshRuler *
lsh_ruler_create(const LshSpace *space)
{
	LshRuler *ruler = palloc(sizeof(LshRuler));
	bool cosine = space->metric == LSH_COSINE;

	ruler->space = space;
	ruler->origin = palloc(sizeof(double) * (2 * space->dims + space->width));
	ruler->exact = ruler->origin + space->dims;
	ruler->scale = ruler->exact + space->dims;
	for (int at = 0; at < space->width; at++)
	{
		double scale = cosine && at < space->dims ? 1 : space->scale[at];

		ruler->scale[at] = Min(scale * space->gain, DBL_MAX);
	}
	for (int dim = 0; dim < space->dims; dim++)
	{
		ruler->origin[dim] = cosine ? 0 : space->origin[dim];

		/* A number that distances ignore is measured by its own size. */
		if (ruler->scale[dim] > 0)
			ruler->exact[dim] = ldexp(1, ilogb(ruler->scale[dim]));
		else
			ruler->exact[dim] = ldexp(1, -ilogb(Max(fabs(ruler->origin[dim]), 1)));
	}
	return ruler;
}

double *
lsh_ruler_place(const LshRuler *ruler, double *points, int count, double *buffer)
{
	const LshSpace *space = ruler->space;

	if (space->metric != LSH_COSINE || space->dims == 0)
		return points;
	for (int row = 0; row < count; row++)
	{
		double *point = points + (Size) row * space->width;
		double *placed = buffer + (Size) row * space->width;

		if (!LSH_KERNEL(lsh_unit_length)(point, space->scale, space->dims, placed))
		{
			if (lsh_space_clean(space, point, false) < 0)
				lsh_space_scale(space, point, placed);
			else
				placed[0] = NAN;
		}
		for (int at = space->dims; at < space->width; at++)
			placed[at] = point[at];
	}
	return buffer;
}

void
lsh_ruler_shift(const LshRuler *ruler, const double *from, const double *offsets, double *raw)
{
	const LshSpace *space = ruler->space;

	for (int dim = 0; dim < space->dims; dim++)
	{
		double value = from[dim] + offsets[dim] / ruler->exact[dim];

		/* The offset alone may overflow where the sum does not. */
		if (!isfinite(value))
			value = (from[dim] * ruler->exact[dim] + offsets[dim]) / ruler->exact[dim];
		raw[dim] = isfinite(value) ? value : from[dim];
	}
	if (space->metric != LSH_COSINE)
		return;

	double *unit = palloc(sizeof(double) * space->width);

	memcpy(unit + space->dims, raw + space->dims, sizeof(double) * space->ncat);
	if (!LSH_KERNEL(lsh_unit_length)(raw, ruler->scale, space->dims, unit))
		memcpy(unit, from, sizeof(double) * space->dims);
	lsh_space_unscale(space, unit, raw);
	pfree(unit);
}

/* Half of what one position contributes to a distance; halved so that a - b cannot overflow. */
static double
half_difference(const LshRuler *ruler, const double *a, const double *b, int at)
{
	double half = at < ruler->space->dims ? 0.5 * a[at] - 0.5 * b[at] : 0.5 * (a[at] != b[at]);

	return half * ruler->scale[at];
}

/* For distances whose squares float8 cannot hold. */
static pg_noinline double
extreme_distance(const LshRuler *ruler, const double *a, const double *b)
{
	int width = ruler->space->width;
	double largest = 0;
	double sum = 0;

	if (memcmp(a, b, sizeof(double) * width) == 0)
		return 0;
	for (int at = 0; at < width; at++)
		largest = fmax(largest, fabs(half_difference(ruler, a, b, at)));
	if (largest == 0 || isinf(largest))
		return Min(largest, DBL_MAX);
	for (int at = 0; at < width; at++)
	{
		double share = half_difference(ruler, a, b, at) / largest;

		sum += share * share;
	}
	return fmin(2 * largest * sqrt(sum), DBL_MAX);
}

double
lsh_ruler_distance(const LshRuler *ruler, const double *a, const double *b)
{
	const LshSpace *space = ruler->space;
	double sum = LSH_KERNEL(lsh_exact_distance2)(a, b, ruler->scale, space->dims);

	for (int at = space->dims; at < space->width; at++)
		sum += (a[at] != b[at]) * ruler->scale[at] * ruler->scale[at];
	if (likely(sum >= LEAST_SAFE_SUM && sum <= GREATEST_SAFE_SUM))
		return sqrt(sum);
	return extreme_distance(ruler, a, b);
}

double
lsh_ruler_shown(const LshRuler *ruler, double distance)
{
	double shown = distance / ruler->space->gain;

	if (ruler->space->metric == LSH_COSINE)
		shown = lsh_space_shown_distance(ruler->space, shown * shown);
	return Min(shown, DBL_MAX);
}

double
lsh_ruler_working(const LshRuler *ruler, double shown)
{
	if (shown == DBL_MAX)
		return shown;
	if (ruler->space->metric == LSH_COSINE)
		shown = sqrt(lsh_space_distance2_of_shown(ruler->space, shown));
	return Min(shown * ruler->space->gain, DBL_MAX);
}

static inline void
allow_cancel(const LshFinder *finder)
{
	if (!finder->detached)
		CHECK_FOR_INTERRUPTS();
}

static const double *
anchor_of(const LshFinder *finder, int anchor)
{
	return finder->anchors + (Size) anchor * finder->ruler->space->width;
}

/* One that is too large for the screen is never ruled out, and rules out no other. */
static void
add_to_screen(LshFinder *finder, int anchor)
{
	LshScreen *screen = &finder->screen;
	const double *point = anchor_of(finder, anchor);
	int lane = anchor % LSH_MAX_LANES;
	float *panel = screen->panels + (Size) (anchor - lane) * screen->dims + lane;
	double length2 =
		LSH_KERNEL(lsh_exact_distance2)(point, screen->origin, screen->scale, screen->dims);
	double error = screen->tolerance * length2;

	for (int column = 0; column < screen->ncat; column++)
	{
		int32 *low = screen->codes + (Size) 2 * column * screen->padded + anchor;
		int64 bits = lsh_double_bits(point[screen->dims + column]);

		low[0] = (int32) bits;
		low[screen->padded] = (int32) (bits >> 32);
	}
	if (!(length2 <= LSH_SCREEN_RANGE))
	{
		screen->bias[anchor] = -SCREEN_INFINITY;
		screen->slack[anchor] = 2 * SCREEN_INFINITY;
		return;
	}
	for (int dim = 0; dim < screen->dims; dim++, panel += LSH_MAX_LANES)
		*panel = (float) (-2 * (point[dim] - screen->origin[dim]) * screen->scale[dim]);
	screen->bias[anchor] = (float) (length2 - error);
	screen->slack[anchor] = (float) (2 * error);
}

/* Zeroed floats that start on a cache line. */
static float *
aligned_floats(MemoryContext context, Size count)
{
	Size line = sizeof(float) * LSH_MAX_LANES;
	char *memory = MemoryContextAllocExtended(context, sizeof(float) * count + line,
											  MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);

	return (float *) (memory + (line - (uintptr_t) memory % line) % line);
}

static void
reserve_rows(LshFinder *finder, int rows)
{
	LshScreen *screen = &finder->screen;

	screen->bounds = aligned_floats(GetMemoryChunkContext(finder),
									(Size) rows * (screen->padded + screen->dims + 1));
	screen->rows = screen->bounds + (Size) rows * screen->padded;
	screen->limits = screen->rows + (Size) rows * screen->dims;
	finder->capacity = rows;
}

LshFinder *
lsh_finder_create(const LshRuler *ruler, const double *anchors, int count)
{
	const LshSpace *space = ruler->space;
	LshFinder *finder = palloc(sizeof(LshFinder));
	LshScreen *screen = &finder->screen;
	Size padded = (Size) LSH_PADDED(count);
	double mismatches = 0;

	*finder = (LshFinder){.ruler = ruler, .anchors = anchors};
	screen->count = count;
	screen->dims = space->dims;
	screen->ncat = space->ncat;
	screen->padded = (int) padded;
	screen->origin = ruler->origin;
	screen->scale = ruler->scale;
	screen->bias = aligned_floats(CurrentMemoryContext, padded * (space->dims + 2) + space->ncat);
	screen->slack = screen->bias + padded;
	screen->panels = screen->slack + padded;
	screen->mismatch = screen->panels + padded * space->dims;
	screen->codes = palloc_extended(sizeof(int32) * 2 * padded * space->ncat,
									MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);

	/*
	 * Each of width + 8 roundings is off by at most half an epsilon of a partial sum, and no
	 * partial sum passes twice |x|^2 + |c|^2 + the mismatches.
	 */
	screen->tolerance = (float) (space->width + 8) * FLT_EPSILON;
	for (int column = 0; column < space->ncat; column++)
	{
		double scale = ruler->scale[space->dims + column];

		screen->mismatch[column] = (float) Min(scale * scale, LSH_SCREEN_RANGE);
		mismatches += scale * scale;
	}
	screen->margin = mismatches <= LSH_SCREEN_RANGE
						 ? (float) (screen->tolerance * mismatches + UNDERFLOW_MARGIN)
						 : SCREEN_INFINITY;

	for (int anchor = 0; anchor < count; anchor++)
	{
		CHECK_FOR_INTERRUPTS();
		add_to_screen(finder, anchor);
	}
	for (Size anchor = count; anchor < padded; anchor++)
		screen->bias[anchor] = FLT_MAX;
	reserve_rows(finder, 1);
	return finder;
}

static double
distance_to(const LshFinder *finder, const double *point, int anchor)
{
	return lsh_ruler_distance(finder->ruler, point, anchor_of(finder, anchor));
}

/*
 * From far enough away all anchors are equally distant in float8.  The side of the plane midway
 * between two of them still tells which is nearer.
 */
static bool
is_nearer_from_afar(const LshFinder *finder, const double *point, int anchor, int rival)
{
	const LshRuler *ruler = finder->ruler;
	const double *a = anchor_of(finder, anchor);
	const double *b = anchor_of(finder, rival);
	double side = 0;

	for (int at = 0; at < ruler->space->width; at++)
	{
		double to_a = half_difference(ruler, point, a, at);
		double to_b = half_difference(ruler, point, b, at);
		double between = at < ruler->space->dims ? half_difference(ruler, a, b, at) : to_b - to_a;

		if (between != 0)
			side += between * (to_a + to_b);
	}
	return side > 0;
}

static int
decide_beyond_screen(const LshFinder *finder, const double *point)
{
	int best = 0;

	for (int dim = 0; dim < finder->screen.dims; dim++)
		if (!isfinite(point[dim]))
			return -1;

	double least = distance_to(finder, point, 0);

	for (int anchor = 1; anchor < finder->screen.count; anchor++)
	{
		double distance = distance_to(finder, point, anchor);
		bool tied = fabs(distance - least) <= ROUNDING_TIE * least;

		allow_cancel(finder);
		if (tied ? is_nearer_from_afar(finder, point, anchor, best) : distance < least)
		{
			least = distance;
			best = anchor;
		}
	}
	return best;
}

static pg_noinline int
decide(const LshFinder *finder, const double *point, int row, int verdict)
{
	const LshScreen *screen = &finder->screen;
	const float *bounds = screen->bounds + (Size) row * screen->padded;
	float limit = screen->limits[row];
	double least = INFINITY;
	int best = 0;

	if (verdict == LSH_SCREEN_BEYOND)
		return decide_beyond_screen(finder, point);
	for (int anchor = 0; anchor < finder->screen.count; anchor++)
	{
		if (bounds[anchor] > limit)
			continue;
		allow_cancel(finder);

		double distance = distance_to(finder, point, anchor);

		if (distance < least)
		{
			least = distance;
			best = anchor;
		}
	}
	return best;
}

int
lsh_finder_one(LshFinder *finder, const double *point)
{
	int verdict = LSH_KERNEL(lsh_screen_one)(&finder->screen, point);

	return likely(verdict >= 0) ? verdict : decide(finder, point, 0, verdict);
}

static int
rows_per_call(const LshScreen *screen)
{
	int fit = Min(SCRATCH_FLOATS / (screen->padded + screen->dims), MOST_ROWS);
	double quick = MOST_PRODUCTS / ((double) screen->padded * (screen->dims + screen->ncat));

	return Max((int) Min(fit, quick) / LSH_SCREEN_TILE, 1) * LSH_SCREEN_TILE;
}

void
lsh_finder_many(LshFinder *finder, const double *points, int count, int *found)
{
	Size width = finder->ruler->space->width;

	if (count == 1)
	{
		found[0] = lsh_finder_one(finder, points);
		return;
	}
	if (finder->capacity == 1)
		reserve_rows(finder, rows_per_call(&finder->screen));
	for (int first = 0; first < count; first += finder->capacity)
	{
		int rows = Min(finder->capacity, count - first);
		const double *chunk = points + first * width;
		int *verdicts = found + first;

		allow_cancel(finder);
		LSH_KERNEL(lsh_screen_many)(&finder->screen, chunk, rows, verdicts);
		for (int row = 0; row < rows; row++)
			if (unlikely(verdicts[row] < 0))
				verdicts[row] = decide(finder, chunk + row * width, row, verdicts[row]);
	}
}

void
lsh_finder_detach(LshFinder *finder)
{
	if (finder->capacity == 1)
		reserve_rows(finder, rows_per_call(&finder->screen));
	finder->detached = true;
}
