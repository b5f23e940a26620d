/* Bucket counters. */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "miscadmin.h"

#include "base/bounds.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/select.h"
#include "kernel/hash.h"
#include "sample/counters.h"

/* One row counts for no more than this, however heavy. */
#define MOST_UNITS 65536

/* Counts stop here, where a sum of two cannot overflow. */
#define MOST_COUNT ((uint32) PG_INT32_MAX)

/* Counts are stored by runs: a byte each, then four more for each byte that is full. */
#define RUN (1 << LSH_LEAST_BITS)
#define FULL_BYTE 255

/* This many counters give their median closely enough. */
#define DESCRIBED 8192

static inline uint32
capped_sum(uint32 a, uint32 b)
{
	return Min(a + b, MOST_COUNT);
}

LshCounters *
lsh_counters_create(const LshHashing *hashing)
{
	LshCounters *counters = palloc(sizeof(LshCounters));

	counters->hashing = *hashing;
	counters->counts = lsh_big_array(uint32, (Size) hashing->tables << hashing->bits);
	return counters;
}

/*
 * Count one row in "tables" tables, and return how many of its counts are then under "limit".  All
 * the loads come before the stores, since a CPU may make each load wait for every earlier store.
 */
static pg_attribute_always_inline int
add_row(uint32 *counts, const uint32 *slots, int tables, uint32 units, uint32 limit)
{
	uint32 at[LSH_MAX_TABLES];
	int under = 0;

#pragma GCC unroll 8
	for (int table = 0; table < tables; table++)
		at[table] = slots[(Size) table * LSH_TILE];
#pragma GCC unroll 8
	for (int table = 0; table < tables; table++)
	{
		uint32 count = capped_sum(counts[at[table]], units);

		counts[at[table]] = count;
		under += count < limit;
	}
	return under;
}

uint32
lsh_counters_add(LshCounters *counters, const uint32 *slots, const double *weights,
				 const uint32 *limits, int count)
{
	int tables = counters->hashing.tables;
	uint32 sparse = 0;

	for (int r = 0; r < count; r++)
	{
		uint32 limit = limits != NULL ? limits[r] : 0;
		uint32 units = 1;
		int under;

		if (weights != NULL)
			units = (uint32) Max(Min(weights[r] / counters->hashing.weight_unit + 0.5, MOST_UNITS),
								 weights[r] > 0);
		under = tables == LSH_DEFAULT_TABLES
					? add_row(counters->counts, slots + r, LSH_DEFAULT_TABLES, units, limit)
					: add_row(counters->counts, slots + r, tables, units, limit);
		sparse |= (uint32) (under >= (tables + 1) / 2) << r;
	}
	return sparse;
}

/* Keep the least counts in order, without branches. */
static pg_attribute_always_inline uint32
lower_median(const uint32 *counts, const uint32 *slots, int stride, int tables)
{
	int wanted = (tables + 1) / 2;
	uint32 least[LSH_MAX_TABLES / 2];

	memset(least, 0xFF, sizeof(uint32) * wanted);
#pragma GCC unroll 8
	for (int table = 0; table < tables; table++)
	{
		uint32 count = counts[slots[(Size) table * stride]];

#pragma GCC unroll 4
		for (int i = 0; i < wanted; i++)
		{
			uint32 kept = least[i];

			least[i] = Min(kept, count);
			count = Max(kept, count);
		}
	}
	return least[wanted - 1];
}

uint32
lsh_counters_density(const LshCounters *counters, const uint32 *slots, int stride)
{
	return counters->hashing.tables == LSH_DEFAULT_TABLES
			   ? lower_median(counters->counts, slots, stride, LSH_DEFAULT_TABLES)
			   : lower_median(counters->counts, slots, stride, counters->hashing.tables);
}

double
lsh_crowding(const LshHashing *hashing, double density)
{
	double rows = Max(density, 1) + hashing->floor;

	return hashing->exponent == 0.5 ? sqrt(rows) : pow(rows, hashing->exponent);
}

/* The priority is u * (density + floor)^exponent / weight.  Each step here errs upwards. */
void
lsh_density_limits(const LshHashing *hashing, double threshold, const uint64 *ids,
				   const double *weights, int count, uint32 *limits)
{
	float rows[LSH_TILE];
	float floor = (float) (hashing->floor * (1 - 0x1p-20)) - 2;
	float numerator = (float) fmax(fmin(threshold * 0x1p31, FLT_MAX), FLT_MIN);

	for (int r = 0; r < LSH_TILE; r++)
		rows[r] = numerator / (float) (int32) (ids[r] >> 33);
	for (int r = 0; weights != NULL && r < count; r++)
		rows[r] = (float) (threshold * weights[r] / lsh_uniform(ids[r]));
	if (hashing->exponent == 0.5)
		for (int r = 0; r < LSH_TILE; r++)
			rows[r] *= rows[r];
	else
		for (int r = 0; r < count; r++)
			rows[r] =
				hashing->exponent > 0.01 ? (float) pow(rows[r], 1 / hashing->exponent) : INFINITY;
	for (int r = 0; r < LSH_TILE; r++)
	{
		float limit = rows[r] * 1.001F - floor;

		limit = limit > 0 ? limit : 0;
		limits[r] = limit < 0x1p30F ? (uint32) (int32) limit : PG_UINT32_MAX;
	}
}

void
lsh_counters_describe(const LshCounters *counters, double *median, double *sum)
{
	int size = 1 << counters->hashing.bits;
	double *used = palloc(sizeof(double) * (Min(size, DESCRIBED) + 1));
	uint64 total = 0;
	int count = 0;

	for (int i = 0; i < size && count < DESCRIBED; i++)
	{
		used[count] = counters->counts[i];
		count += counters->counts[i] > 0;
	}
	for (int i = 0; i < size; i++)
		total += counters->counts[i];
	*median = count > 0 ? lsh_select(used, count, count / 2) : 1;
	*sum = (double) Max(total, 1);
	pfree(used);
}

static void
write_run(LshCodec *codec, const uint32 *counts)
{
	uint8 bytes[RUN];
	uint32 large[RUN];
	int nlarge = 0;

	for (int i = 0; i < RUN; i++)
	{
		bytes[i] = (uint8) Min(counts[i], FULL_BYTE);
		if (counts[i] >= FULL_BYTE)
			large[nlarge++] = counts[i] - FULL_BYTE;
	}
	lsh_codec_words(codec, bytes, RUN, 1);
	lsh_codec_words(codec, large, nlarge, 4);
}

static void
add_run(LshCodec *codec, uint32 *counts)
{
	uint8 bytes[RUN];
	const uint8 *full = bytes;

	lsh_codec_words(codec, bytes, RUN, 1);
	for (int i = 0; i < RUN; i++)
		counts[i] = capped_sum(counts[i], bytes[i]);
	for (; (full = memchr(full, FULL_BYTE, bytes + RUN - full)) != NULL; full++)
	{
		uint32 rest;

		lsh_codec_words(codec, &rest, 1, 4);
		counts[full - bytes] = capped_sum(counts[full - bytes], Min(rest, MOST_COUNT));
	}
}

void
lsh_counters_walk(LshCodec *codec, LshCounters *counters)
{
	Size size = (Size) counters->hashing.tables << counters->hashing.bits;

	for (Size start = 0; start < size; start += RUN)
	{
		CHECK_FOR_INTERRUPTS();
		if (lsh_codec_reading(codec))
			add_run(codec, counters->counts + start);
		else
			write_run(codec, counters->counts + start);
	}
}
