/* Bucket counters. */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "base/bounds.h"
#include "base/memory.h"
#include "base/select.h"
#include "kernel/hash.h"
#include "sample/counters.h"

/* One row counts for no more than this, however heavy. */
#define MOST_UNITS 65536

/* Counts are stored by runs: a byte each, then four more for each byte that is full. */
#define RUN (1 << LSH_LEAST_BITS)
#define FULL_BYTE 255

/* This many counters give their median closely enough. */
#define DESCRIBED 8192

static inline uint32
capped_sum(uint32 a, uint32 b)
{
	return a + b < a ? PG_UINT32_MAX : a + b;
}

LshCounters *
lsh_counters_create(const LshHashing *hashing)
{
	LshCounters *counters = palloc(sizeof(LshCounters));

	counters->hashing = *hashing;
	counters->counts = lsh_big_array(uint32, (Size) hashing->tables << hashing->bits);
	return counters;
}

void
lsh_counters_add(LshCounters *counters, const uint32 *slots, const double *weights, int count)
{
	uint32 *counts = counters->counts;
	int end = counters->hashing.tables * LSH_TILE;

	for (int r = 0; r < count; r++)
	{
		uint32 units = 1;

		if (weights != NULL)
			units = (uint32) fmax(
				fmin(weights[r] / counters->hashing.weight_unit + 0.5, MOST_UNITS), weights[r] > 0);
		for (int at = r; at < end; at += LSH_TILE)
			counts[slots[at]] = capped_sum(counts[slots[at]], units);
	}
}

uint32
lsh_counters_density(const LshCounters *counters, const uint32 *slots, int stride)
{
	int tables = counters->hashing.tables;
	int wanted = (tables + 1) / 2;
	uint32 least[LSH_MAX_TABLES / 2];

	/* Keep the least counts in order, without branches. */
	memset(least, 0xFF, sizeof(least));
	for (int table = 0; table < tables; table++)
	{
		uint32 count = counters->counts[slots[(Size) table * stride]];

		for (int i = 0; i < wanted; i++)
		{
			uint32 kept = least[i];

			least[i] = Min(kept, count);
			count = Max(kept, count);
		}
	}
	return least[wanted - 1];
}

double
lsh_crowding(const LshHashing *hashing, double density)
{
	double rows = Max(density, 1) + hashing->floor;

	return hashing->exponent == 0.5 ? sqrt(rows) : pow(rows, hashing->exponent);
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
		counts[full - bytes] = capped_sum(counts[full - bytes], rest);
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
