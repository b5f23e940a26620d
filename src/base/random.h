/*
 * Hashing.  Stored keys and sketches depend on these bits, so they are the same on every CPU and
 * must never change.  Draws that nothing stored depends on use PostgreSQL's pg_prng.
 */
#ifndef LSH_RANDOM_H
#define LSH_RANDOM_H

#include <stddef.h>
#include <stdint.h>

#include "kernel/mix.h"

/* Bytes are read one by one, so byte order does not matter. */
static inline uint64_t
lsh_hash_bytes(uint64_t hash, const char *bytes, size_t length)
{
	uint64_t word = length;

	for (size_t i = 0; i < length; i++)
	{
		word = word << 8 | (unsigned char) bytes[i];
		if (i % 8 == 6)
		{
			hash = lsh_hash_add(hash, word);
			word = 0;
		}
	}
	return lsh_hash_add(hash ^ length, word);
}

/* A hash as a uniform number, never 0 or 1. */
static inline double
lsh_uniform(uint64_t hash)
{
	return ((double) (int64_t) (hash >> 12) + 0.5) * 0x1p-52;
}

/*
 * A hash as a near-normal number with mean 0 and variance 1: a sum of twelve 16-bit uniforms.
 * Unlike log and cos, integer sums do not vary by C library.
 */
static inline double
lsh_normal(uint64_t hash)
{
	int64_t sum = 0;

	for (uint64_t word = 0; word < 3; word++)
	{
		uint64_t bits = lsh_hash_add(hash, word);

		for (int shift = 0; shift < 64; shift += 16)
			sum += (int64_t) ((bits >> shift) & 0xFFFF);
	}
	return (double) (sum - INT64_C(6) * 0xFFFF) * 0x1p-16;
}

#endif
