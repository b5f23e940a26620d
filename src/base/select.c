/* Selection and sorting of numbers. */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "base/loop.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/select.h"

#define RADIX_BITS 11
#define RADIX_FROM 400 /* below this many keys a comparison sort is faster */

/*
 * Move the items for which "test" holds to the front of [low, high), leaving "split" after them.
 * Swapping every item avoids a branch that could not be predicted.
 */
#define PARTITION(type, items, low, high, split, test)                                             \
	do                                                                                             \
	{                                                                                              \
		(split) = (low);                                                                           \
		for (int i_ = (low); i_ < (high); i_++)                                                    \
		{                                                                                          \
			type item = (items)[i_];                                                               \
			(items)[i_] = (items)[split];                                                          \
			(items)[split] = item;                                                                 \
			(split) += (test);                                                                     \
		}                                                                                          \
	} while (0)

static int
pivot_index(int low, int high, int round)
{
	CHECK_FOR_INTERRUPTS();
	return low + (int) (((lsh_hash_add(round, high) >> 32) * (uint64) (high - low)) >> 32);
}

double
lsh_select(double *values, int count, int rank)
{
	int low = 0;
	int high = count;

	for (int round = 0; high - low > 1; round++)
	{
		double pivot = values[pivot_index(low, high, round)];
		int split;

		PARTITION(double, values, low, high, split, item < pivot);
		if (rank < split)
			high = split;
		else if (split > low)
			low = split;
		else
		{
			/* The pivot is the least, so set its equals aside. */
			PARTITION(double, values, low, high, split, !(item > pivot));
			if (rank < split)
				return pivot;
			low = split;
		}
	}
	return values[low];
}

static double
total_weight(const LshWeighted *items, int low, int high)
{
	double total = 0;

	for (int i = low; i < high; i++)
		total += items[i].weight;
	return total;
}

double
lsh_weighted_quantile(LshWeighted *items, int count, double share)
{
	double wanted = share * total_weight(items, 0, count);
	int low = 0;
	int high = count;

	for (int round = 0; high - low > 1; round++)
	{
		double pivot = items[pivot_index(low, high, round)].value;
		double below;
		int split;
		bool least;

		PARTITION(LshWeighted, items, low, high, split, item.value < pivot);
		least = split == low;
		if (least)
			PARTITION(LshWeighted, items, low, high, split, !(item.value > pivot));
		below = total_weight(items, low, split);
		if (least && (wanted <= below || split == high))
			return pivot;
		if (wanted <= below)
			high = split;
		else
		{
			wanted -= below;
			low = split;
		}
	}
	return items[low].value;
}

#define ST_SORT sort_indexes
#define ST_ELEMENT_TYPE int32
#define ST_COMPARE_ARG_TYPE const uint64
#define ST_COMPARE(a, b, keys)                                                                     \
	((keys)[*(a)] != (keys)[*(b)] ? ((keys)[*(a)] < (keys)[*(b)] ? -1 : 1) : *(a) - *(b))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* A stable counting sort on one digit. */
static void
sort_by_digit(const uint64 *keys, const int32 *from, int32 *to, int count, int shift)
{
	int starts[(1 << RADIX_BITS) + 1] = {0};
	const uint64 mask = (1 << RADIX_BITS) - 1;

	foreach_row (i, count)
		starts[((keys[i] >> shift) & mask) + 1]++;
	for (int digit = 0; digit < 1 << RADIX_BITS; digit++)
		starts[digit + 1] += starts[digit];
	foreach_row (i, count)
		to[starts[(keys[from[i]] >> shift) & mask]++] = from[i];
}

/* Sort by as many leading digits as leave few ties, then each run of ties by comparison. */
int32 *
lsh_order(const uint64 *keys, int count)
{
	int32 *order = lsh_big_array(int32, count);
	int32 *other;
	uint64 varying = 0;
	int digits;
	int lowest;

	foreach_row (i, count)
	{
		order[i] = i;
		varying |= keys[i] ^ keys[0];
	}
	if (varying == 0)
		return order;
	if (count < RADIX_FROM)
	{
		sort_indexes(order, count, keys);
		return order;
	}

	digits = count < 1 << (2 * RADIX_BITS) ? 2 : 3;
	lowest = Max(pg_leftmost_one_pos64(varying) + 1 - digits * RADIX_BITS, 0);
	other = lsh_big_array(int32, count);
	for (int digit = 0; digit < digits; digit++)
	{
		int32 *sorted = other;

		sort_by_digit(keys, order, sorted, count, lowest + digit * RADIX_BITS);
		other = order;
		order = sorted;
	}
	lsh_big_free(other);

	for (int start = 0, end = 1; start < count; start = end++)
	{
		CHECK_FOR_INTERRUPTS();
		while (end < count && keys[order[end]] >> lowest == keys[order[start]] >> lowest)
			end++;
		if (end - start > 1)
			sort_indexes(order + start, end - start, keys);
	}
	return order;
}
