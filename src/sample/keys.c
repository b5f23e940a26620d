/*
 * Bucket keys that users store and index: p-stable hashes (Datar and others, 2004) for Euclidean
 * distance, and random hyperplanes (Charikar, 2002) for cosine distance.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "utils/memutils.h"

#include "base/bounds.h"
#include "base/random.h"
#include "kernel/keys.h"
#include "sample/keys.h"

/* The top bits of a key are its table's number. */
#define TABLE_BITS 6
StaticAssertDecl(LSH_MAX_TABLES <= 1 << TABLE_BITS, "a key must hold its table's number");

/* Families kept for the life of the backend, as a statement may hash only one point. */
#define KEPT_FAMILIES 8

/* The most memory that their coefficients take together, as a share of maintenance_work_mem. */
#define KEPT_SHARE 0.5

/* A direction whose numbers are all smaller is scaled up, lest its products underflow. */
#define TINY 0x1p-600

/* What a projection's random stream is used for.  Dimensions count up from the last. */
enum
{
	DRAW_OFFSET,
	DRAW_MULTIPLIER,
	DRAW_FIRST_DIMENSION
};

/* The projections of all tables, one after another.  Arrays are padded to whole panels. */
typedef struct Family
{
	uint64 seed;
	int hashes;
	int count;
	int dims;
	uint64 *streams;
	double *offsets;
	uint64 *multipliers; /* odd; they mix a table's cells into one word */
	double *sums;		 /* scratch, as are the cells */
	uint64 *cells;
	float *panels; /* NULL if they are too large to keep */
	Size panel_bytes;
	MemoryContext context;
} Family;

static Family *kept[KEPT_FAMILIES]; /* the latest used first */

static Size
panel_floats(int dims)
{
	return (Size) dims * LSH_PANEL_LANES;
}

/* A normal draw has 20 bits, so a float holds it exactly. */
static void
draw_lanes(const Family *family, int first, uint64 dim, float *lanes)
{
	CHECK_FOR_INTERRUPTS();
	memset(lanes, 0, sizeof(float) * LSH_PANEL_LANES);
	for (int lane = 0; lane < Min(family->count - first, LSH_PANEL_LANES); lane++)
	{
		uint64 draw = lsh_hash_add(family->streams[first + lane], DRAW_FIRST_DIMENSION + dim);

		lanes[lane] = (float) (lsh_normal(draw) / LSH_KEY_HEADROOM);
	}
}

/* In a child of the current memory context, which an error releases. */
static Family *
draw_family(const LshKeyRequest *request, int dims, Size panel_bytes)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "lshsample keys", ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	Family *family = palloc(sizeof(Family));
	int count = request->hashes * request->tables;
	Size word_bytes = sizeof(uint64) * (Size) LSH_PADDED(count);

	*family = (Family){.seed = request->seed,
					   .hashes = request->hashes,
					   .count = count,
					   .dims = dims,
					   .streams = palloc0(word_bytes),
					   .offsets = palloc0(word_bytes),
					   .multipliers = palloc0(word_bytes),
					   .sums = palloc0(word_bytes),
					   .cells = palloc0(word_bytes),
					   .panels = panel_bytes > 0 ? palloc(panel_bytes) : NULL,
					   .panel_bytes = panel_bytes,
					   .context = context};
	MemoryContextSwitchTo(caller);

	for (int at = 0; at < count; at++)
	{
		uint64 table = lsh_hash_add(lsh_hash_add(0, request->seed), at / request->hashes);
		uint64 stream = lsh_hash_add(table, at % request->hashes);

		family->streams[at] = stream;
		family->offsets[at] = lsh_uniform(lsh_hash_add(stream, DRAW_OFFSET));
		family->multipliers[at] = lsh_hash_add(stream, DRAW_MULTIPLIER) | 1;
	}
	for (int first = 0; first < count && family->panels != NULL; first += LSH_PANEL_LANES)
		for (int dim = 0; dim < dims; dim++)
			draw_lanes(family, first, dim,
					   family->panels + (Size) first * dims + panel_floats(dim));
	return family;
}

static void
drop_family(int place)
{
	if (kept[place] != NULL)
		MemoryContextDelete(kept[place]->context);
	kept[place] = NULL;
}

static inline bool
serves(const Family *family, const LshKeyRequest *request, int dims)
{
	return family != NULL && family->seed == request->seed && family->hashes == request->hashes &&
		   family->count >= request->hashes * request->tables &&
		   (family->panels != NULL ? family->dims >= dims : family->dims == dims);
}

/* Put a new family in the last place, and drop the oldest until the rest fit beside it. */
static void
add_family(const LshKeyRequest *request, int dims)
{
	double budget = KEPT_SHARE * 1024 * maintenance_work_mem;
	Size bytes = sizeof(float) * dims * (Size) LSH_PADDED(request->hashes * request->tables);
	Size panel_bytes = (double) bytes <= budget ? bytes : 0;
	Size held = panel_bytes;

	for (int place = 0; place < KEPT_FAMILIES; place++)
	{
		held += kept[place] ? kept[place]->panel_bytes : 0;
		if ((double) held > budget || place == KEPT_FAMILIES - 1)
			drop_family(place);
	}

	Family *family = draw_family(request, dims, panel_bytes);

	MemoryContextSetParent(family->context, TopMemoryContext);
	kept[KEPT_FAMILIES - 1] = family;
}

static pg_noinline void
bring_to_front(const LshKeyRequest *request, int dims)
{
	int place = 0;

	while (place < KEPT_FAMILIES && !serves(kept[place], request, dims))
		place++;
	if (place == KEPT_FAMILIES)
	{
		add_family(request, dims);
		place--;
	}

	Family *family = kept[place];

	for (; place > 0; place--)
		kept[place] = kept[place - 1];
	kept[0] = family;
}

/* Gather the coefficients of a point's numbers, a panel at a time.  Those not kept are drawn. */
static pg_noinline void
project_gathering(Family *family, const LshKeyPoint *point, int count)
{
	float *panel = palloc_extended(sizeof(float) * panel_floats(point->count), MCXT_ALLOC_HUGE);
	uint64 kept_dims = family->panels != NULL ? family->dims : 0;

	for (int first = 0; first < count; first += LSH_PANEL_LANES)
	{
		for (int at = 0; at < point->count; at++)
		{
			uint64 dim = point->positions != NULL ? point->positions[at] : (uint64) at;

			if (dim < kept_dims)
				memcpy(panel + panel_floats(at),
					   family->panels + first * kept_dims + panel_floats((int) dim),
					   sizeof(float) * LSH_PANEL_LANES);
			else
				draw_lanes(family, first, dim, panel + panel_floats(at));
		}
		LSH_KERNEL(lsh_key_project)
		(point->numbers, point->count, panel, 0, LSH_PANEL_LANES, family->sums + first);
	}
	pfree(panel);
}

static bool
find_direction(double *point, int dims)
{
	bool found = false;

	for (int dim = 0; dim < dims; dim++)
		if (fabs(point[dim]) >= TINY)
			return true;
	for (int dim = 0; dim < dims; dim++)
	{
		point[dim] /= TINY;
		found |= point[dim] != 0;
	}
	return found;
}

bool
lsh_bucket_keys(const LshKeyRequest *request, const LshKeyPoint *point, int64 *keys)
{
	int dims = point->dims;
	int count = request->hashes * request->tables;

	if (request->width == 0 && !find_direction(point->numbers, point->count))
		return false;
	if (unlikely(!serves(kept[0], request, dims)))
		bring_to_front(request, dims);

	Family *family = kept[0];
	double *sums = family->sums;
	uint64 *cells = family->cells;

	if (unlikely(family->panels == NULL || point->positions != NULL))
		project_gathering(family, point, count);
	else
	{
		Size stride = panel_floats(family->dims);

		LSH_KERNEL(lsh_key_project)(point->numbers, dims, family->panels, stride, count, sums);
	}
	if (!isfinite(sums[0]))
		return false;

	if (request->width > 0)
		LSH_KERNEL(lsh_key_cells)(sums, family->offsets, request->width, count, cells);
	else
		for (int at = 0; at < count; at++)
			cells[at] = sums[at] > 0;

	for (int table = 0, at = 0; table < request->tables; table++)
	{
		uint64 word = family->streams[at];

		/* Folding the high half down lets a sign or an exponent reach all of the product. */
		for (int end = at + request->hashes; at < end; at++)
			word += (cells[at] ^ cells[at] >> 32) * family->multipliers[at];
		keys[table] = (int64) ((uint64) table << (64 - TABLE_BITS) | lsh_mix(word) >> TABLE_BITS);
	}
	return true;
}
