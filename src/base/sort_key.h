/* Keys by which lsh_order sorts floating-point numbers. */
#ifndef LSH_SORT_KEY_H
#define LSH_SORT_KEY_H

/* Ascends with the value, which is not NaN. */
static inline uint64
lsh_sort_key(double value)
{
	uint64 bits;

	memcpy(&bits, &value, sizeof(bits));
	return bits >> 63 ? ~bits : bits | UINT64CONST(1) << 63;
}

#endif
