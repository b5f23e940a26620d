/* Mixing 64-bit words.  Stored keys and sketches depend on these bits, so they must never change.
 */
#ifndef LSH_MIX_H
#define LSH_MIX_H

#include <stdint.h>
#include <string.h>

/* A bijection that spreads every input bit over the output (the SplitMix64 finaliser). */
static inline uint64_t
lsh_mix(uint64_t x)
{
	x = (x ^ (x >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
	x = (x ^ (x >> 27)) * UINT64_C(0x94D049BB133111EB);
	return x ^ (x >> 31);
}

/* Fold one more value into a hash; also derives independent streams from one seed. */
static inline uint64_t
lsh_hash_add(uint64_t hash, uint64_t value)
{
	return lsh_mix(hash * UINT64_C(0x9E3779B97F4A7C15) + value + UINT64_C(0x632BE59BD9B4E019));
}

static inline uint64_t
lsh_hash_double(uint64_t hash, double value)
{
	uint64_t bits;

	value += 0.0; /* -0 becomes 0 */
	memcpy(&bits, &value, sizeof(bits));
	return lsh_hash_add(hash, bits);
}

#endif
