/*
 * Searches of a box tree, nearest entry first.
 *
 * The distance to a box is summed in the same order as the distance to a point, and rounding is
 * monotonic, so it is a true lower bound and the searches are exact.
 */
#include <float.h>
#include <math.h>

#include "kernel/boxes.h"
#include "kernel/least.h"

#define PARTS (LSH_FANOUT / LANES)

/* With so few columns an exact search reads few leaves, and is the faster. */
#define FEW_COLUMNS 4

#define QUEUE_BLOCKS 2048
#define LEVEL_SHIFT 28

/* One squared distance for each entry of a block. */
typedef union Distances
{
	Floats part[PARTS];
	float entry[LSH_FANOUT];
} Distances;

typedef union FloatBits
{
	float value;
	uint32_t bits;
} FloatBits;

/* A heap of blocks to read, each packed as its distance's bits, its level and its number. */
typedef struct Queue
{
	int count;
	uint64_t blocks[QUEUE_BLOCKS];
} Queue;

typedef struct Search
{
	const LshBoxes *boxes;
	const float *point;
	float bound; /* only what is nearer is of interest */
	int wanted;
	int count;
	LshNeighbor *found;
} Search;

/* One bit for each entry that is below "bound". */
ALWAYS_INLINE uint32_t
entries_below(const Distances *distances, float bound)
{
	uint32_t bits = 0;

	for (int part = 0; part < PARTS; part++)
	{
		Floats values = distances->part[part];

#if defined(LSH_BUILD_AVX512)
		bits = _mm512_cmp_ps_mask(values, splat_floats(bound), _CMP_LT_OQ);
#elif defined(LSH_BUILD_AVX2)
		bits |= (uint32_t) _mm256_movemask_ps((__m256) (values < bound)) << (part * LANES);
#elif defined(__x86_64__)
		bits |= (uint32_t) _mm_movemask_ps((__m128) (values < bound)) << (part * LANES);
#else
		for (int lane = 0; lane < LANES; lane++)
			bits |= (uint32_t) (values[lane] < bound) << (part * LANES + lane);
#endif
	}
	return bits;
}

/* The first of the least entries. */
ALWAYS_INLINE int
least_entry(const Distances *distances)
{
	Floats lanes = distances->part[0];
	FloatBits least;

	for (int part = 1; part < PARTS; part++)
		lanes = lesser(lanes, distances->part[part]);
	least.value = least_lane(lanes);
	least.bits++; /* the next float up, since distances are finite and not negative */
	return __builtin_ctz(entries_below(distances, least.value));
}

/*
 * Distances to a block's entries, at most FLT_MAX.  Unused entries hold NaN, which becomes FLT_MAX
 * and so is below no bound.
 */
ALWAYS_INLINE Distances
measure(const LshBoxes *boxes, const float *point, int level, size_t block, bool leaf)
{
	const Floats *row =
		(const Floats *) (boxes->blocks[level] + block * lsh_box_block_size(boxes, !leaf));
	int high = leaf ? 0 : PARTS;
	Distances sum = {0};

	for (int column = 0; column < boxes->dims; column++, row += PARTS + high)
		for (int part = 0; part < PARTS; part++)
		{
			Floats gap = row[part] - point[column];

			if (!leaf)
				gap = lesser(lesser(-gap, row[high + part] - point[column]), (Floats){0});
			sum.part[part] += gap * gap;
		}
	for (int column = boxes->dims; column < boxes->width; column++, row += PARTS + high)
		for (int part = 0; part < PARTS; part++)
		{
			Ints outside = (row[part] > point[column]) | (row[high + part] < point[column]);

			sum.part[part] +=
				(Floats) (outside & (Ints) splat_floats(boxes->mismatch[column - boxes->dims]));
		}
	for (int part = 0; part < PARTS; part++)
		sum.part[part] = lesser(sum.part[part] * row[part], splat_floats(FLT_MAX));
	return sum;
}

/* Take the nearest entry out of "distances", or return -1 if none is below the bound. */
ALWAYS_INLINE int
take_nearest(Distances *distances, float bound)
{
	static const int32_t numbers[LSH_FANOUT] = {0, 1, 2,  3,  4,  5,  6,  7,
												8, 9, 10, 11, 12, 13, 14, 15};
	int entry;

	if (entries_below(distances, bound) == 0)
		return -1;
	entry = least_entry(distances);
	for (int part = 0; part < PARTS; part++)
		distances->part[part] = select_floats(((const Ints *) numbers)[part] == entry,
											  splat_floats(FLT_MAX), distances->part[part]);
	return entry;
}

ALWAYS_INLINE LshNeighbor
nearest_in_leaf(const LshBoxes *boxes, const float *point, size_t block, LshNeighbor best)
{
	Distances distances = measure(boxes, point, 0, block, true);
	int entry = least_entry(&distances);
	LshNeighbor here = {distances.entry[entry], (int32_t) (block * LSH_FANOUT) + entry};

	return here.distance2 < best.distance2 ? here : best;
}

static LshNeighbor
nearest_in_branch(const LshBoxes *boxes, const float *point, int level, size_t block,
				  LshNeighbor best)
{
	Distances distances = measure(boxes, point, level, block, false);
	int entry;

	while ((entry = take_nearest(&distances, best.distance2)) >= 0)
		best = level == 1
				   ? nearest_in_leaf(boxes, point, block * LSH_FANOUT + entry, best)
				   : nearest_in_branch(boxes, point, level - 1, block * LSH_FANOUT + entry, best);
	return best;
}

LshNeighbor
VARIANT(lsh_boxes_nearest)(const LshBoxes *boxes, const float *point)
{
	LshNeighbor best = {FLT_MAX, 0};

	best = boxes->height == 0 ? nearest_in_leaf(boxes, point, 0, best)
							  : nearest_in_branch(boxes, point, boxes->height, 0, best);
	best.row = boxes->rows[best.row];
	return best;
}

/* Entries are taken in order, so that each moves few of those already found. */
ALWAYS_INLINE void
search_leaf(Search *search, size_t block)
{
	Distances distances = measure(search->boxes, search->point, 0, block, true);
	Distances left = distances;
	LshNeighbor *found = search->found;
	int entry;

	while ((entry = take_nearest(&left, search->bound)) >= 0)
	{
		float distance2 = distances.entry[entry];
		int place = search->count < search->wanted ? search->count++ : search->wanted - 1;

		for (; place > 0 && found[place - 1].distance2 > distance2; place--)
			found[place] = found[place - 1];
		found[place] = (LshNeighbor){distance2, search->boxes->rows[block * LSH_FANOUT + entry]};
		if (search->count == search->wanted)
			search->bound = found[search->wanted - 1].distance2;
	}
}

static void
search_block(Search *search, int level, size_t block)
{
	Distances distances;
	int entry;

	if (level == 0)
	{
		search_leaf(search, block);
		return;
	}
	distances = measure(search->boxes, search->point, level, block, false);
	while ((entry = take_nearest(&distances, search->bound)) >= 0)
		search_block(search, level - 1, block * LSH_FANOUT + entry);
}

static void
push_pending(Queue *queue, uint64_t block)
{
	int place = queue->count++;

	for (; place > 0 && queue->blocks[(place - 1) / 2] > block; place = (place - 1) / 2)
		queue->blocks[place] = queue->blocks[(place - 1) / 2];
	queue->blocks[place] = block;
}

static uint64_t
pop_pending(Queue *queue)
{
	uint64_t first = queue->blocks[0];
	uint64_t last = queue->blocks[--queue->count];
	int place = 0;

	for (int child = 1; child < queue->count; child = 2 * place + 1)
	{
		child += queue->blocks[child + 1] < queue->blocks[child];
		if (queue->blocks[child] >= last)
			break;
		queue->blocks[place] = queue->blocks[child];
		place = child;
	}
	queue->blocks[place] = last;
	return first;
}

/* A depth-first search that stopped early could spend all its leaves in the wrong subtree. */
static void
search_best_first(Search *search, int leaves)
{
	Queue queue;

	queue.count = 0;
	push_pending(&queue, (uint64_t) search->boxes->height << LEVEL_SHIFT);
	while (queue.count > 0 && leaves > 0)
	{
		uint64_t next = pop_pending(&queue);
		FloatBits bound = {.bits = (uint32_t) (next >> 32)};
		uint32_t level = (uint32_t) next >> LEVEL_SHIFT;
		uint32_t block = next & ((1 << LEVEL_SHIFT) - 1);
		Distances distances;

		if (bound.value >= search->bound)
			break;
		if (level == 0)
		{
			search_leaf(search, block);
			leaves--;
			continue;
		}
		if (queue.count + LSH_FANOUT > QUEUE_BLOCKS)
			queue.count = QUEUE_BLOCKS / 2; /* the end of a heap holds far blocks */
		distances = measure(search->boxes, search->point, level, block, false);
		for (uint32_t bits = entries_below(&distances, search->bound); bits != 0; bits &= bits - 1)
		{
			int entry = __builtin_ctz(bits);

			bound.value = distances.entry[entry];
			push_pending(&queue, (uint64_t) bound.bits << 32 | (level - 1) << LEVEL_SHIFT |
									 (block * LSH_FANOUT + entry));
		}
	}
}

int
VARIANT(lsh_boxes_search)(const LshBoxes *boxes, const float *point, float limit2, int wanted,
						  int leaves, LshNeighbor *found)
{
	Search search = {boxes, point, fminf(limit2, FLT_MAX), wanted, 0, found};

	if (leaves > boxes->entries[0] / LSH_FANOUT || boxes->width <= FEW_COLUMNS)
		search_block(&search, boxes->height, 0);
	else
		search_best_first(&search, leaves);
	return search.count;
}

static void
collect_block(Search *search, int level, size_t block)
{
	Distances distances = level == 0 ? measure(search->boxes, search->point, 0, block, true)
									 : measure(search->boxes, search->point, level, block, false);

	for (uint32_t bits = entries_below(&distances, search->bound); bits != 0; bits &= bits - 1)
	{
		int entry = __builtin_ctz(bits);
		size_t below = block * LSH_FANOUT + entry;

		if (level > 0)
			collect_block(search, level - 1, below);
		else
			search->found[search->count++] =
				(LshNeighbor){distances.entry[entry], search->boxes->rows[below]};
	}
}

int
VARIANT(lsh_boxes_within)(const LshBoxes *boxes, const float *point, float limit2,
						  LshNeighbor *found)
{
	Search search = {
		.boxes = boxes, .point = point, .bound = fminf(limit2, FLT_MAX), .found = found};

	collect_block(&search, boxes->height, 0);
	return search.count;
}
