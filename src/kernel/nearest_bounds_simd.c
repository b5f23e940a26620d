/* Bounds that spare k-means most of its distances. */
#include "kernel/nearest_bounds.h"
#include "kernel/nearest_lanes.h"

/* The floats from index "at", with "filler" in the lanes at or past "count". */
ALWAYS_INLINE Floats
load_or(const float *values, int at, int count, float filler)
{
	Floats loaded = *(const Floats *) (values + at);

	if (at + LANES <= count)
		return loaded;
	return select_floats(lane_numbers() < count - at, loaded, splat_floats(filler));
}

/* Append the indexes that have a bit, from "start" on and before "end". */
ALWAYS_INLINE int
list_before(uint32_t bits, int start, int end, int32_t *list, int length)
{
	if (end - start < LSH_TILE)
		bits &= (1U << (end - start)) - 1;
	for (; bits; bits &= bits - 1)
		list[length++] = start + __builtin_ctz(bits);
	return length;
}

float
VARIANT(lsh_least)(const float *values, int count)
{
	Floats least = splat_floats(INFINITY);
	int i = 0;

	for (; i + 4 * LANES <= count; i += 4 * LANES)
	{
		const Floats *four = (const Floats *) (values + i);

		least = lesser(least, lesser(lesser(four[0], four[1]), lesser(four[2], four[3])));
	}
	for (; i < count; i += LANES)
		least = lesser(least, load_or(values, i, count, INFINITY));
	return least_lane(least);
}

void
VARIANT(lsh_look_around)(const float *distance2, const float *drift, int k, float near2,
						 LshOutlook *outlook)
{
	Floats near_drift = {0};
	Floats far2 = splat_floats(INFINITY);

	for (int j = 0; j < k; j += LANES)
	{
		Ints near = load_or(distance2, j, k, INFINITY) < near2;

		near_drift = greater(near_drift, (Floats) (near & *(const Ints *) (drift + j)));
	}
	outlook->near_drift = greatest_lane(near_drift);
	for (int j = 0; j < k; j += LANES)
		far2 =
			lesser(far2, blend_floats(*(const Floats *) (drift + j) > outlook->near_drift,
									  load_or(distance2, j, k, INFINITY), splat_floats(INFINITY)));
	outlook->far = sqrtf(least_lane(far2));
	outlook->nearest = sqrtf(VARIANT(lsh_least)(distance2, k));
}

int
VARIANT(lsh_loosen_bounds)(const LshOutlook *outlooks, const int32_t *label, int first, int count,
						   float *upper2, float *lower2, int32_t *doubtful)
{
	int end = first + count;
	int listed = 0;

	for (int start = first; start < end; start += LSH_TILE)
	{
		struct
		{
			Floats own_drift[LSH_TILE / LANES];
			Floats near_drift[LSH_TILE / LANES];
			Floats far[LSH_TILE / LANES];
			Floats nearest[LSH_TILE / LANES];
		} seen;
		uint32_t bits = 0;

		for (int i = 0; i < LSH_TILE; i += 4)
		{
			const float *row[4];

			for (int lane = 0; lane < 4; lane++)
				row[lane] = (const float *) &outlooks[label[start + i + lane]];
			transpose_quads(row, 0, (float *) &seen + i);
		}
		for (int v = 0; v < LSH_TILE / LANES; v++)
		{
			int at = start + v * LANES;
			Floats upper = square_root(*(Floats *) (upper2 + at)) + seen.own_drift[v];
			Floats lower = square_root(*(Floats *) (lower2 + at)) - seen.near_drift[v];

			lower = greater(lesser(lower, seen.far[v] - upper), seen.nearest[v] - upper);
			lower = greater(lower, (Floats){0});
			*(Floats *) (upper2 + at) = upper * upper;
			*(Floats *) (lower2 + at) = lower * lower;
			bits |= mask_bits(upper >= lower) << (v * LANES);
		}
		listed = list_before(bits, start, end, doubtful, listed);
	}
	return listed;
}

int
VARIANT(lsh_list_within)(const float *values, int count, float limit, int32_t *list)
{
	int listed = 0;

	for (int start = 0; start < count; start += LSH_TILE)
	{
		uint32_t bits = 0;

		for (int v = 0; v < LSH_TILE / LANES; v++)
			bits |= mask_bits(((const Floats *) (values + start))[v] <= limit) << (v * LANES);
		listed = list_before(bits, start, count, list, listed);
	}
	return listed;
}

int
VARIANT(lsh_list_changes)(const int32_t *a, const int32_t *b, int first, int count, int32_t *list)
{
	int end = first + count;
	int listed = 0;

	for (int start = first; start < end; start += LSH_TILE)
	{
		uint32_t bits = 0;

		for (int v = 0; v < LSH_TILE / LANES; v++)
			bits |= mask_bits(((const Ints *) (a + start))[v] != ((const Ints *) (b + start))[v])
					<< (v * LANES);
		listed = list_before(bits, start, end, list, listed);
	}
	return listed;
}
