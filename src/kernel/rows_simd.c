/* Row conversions.  These loops are simple enough for the compiler to vectorise. */
#include <math.h>
#include <string.h>

#include "kernel/rows.h"
#include "kernel/simd.h"

#define EXPONENT_BITS UINT64_C(0x7FF0000000000000)
#define EXPONENT_ONE UINT64_C(0x0010000000000000)

/* Fixed, so that the order of additions does not depend on the CPU. */
#define PARTIAL_SUMS 16

bool
VARIANT(lsh_all_finite)(const double *values, size_t count)
{
	uint64_t carries = 0;

	/* Adding one to the exponent carries into the sign only if all its bits are set. */
	for (size_t i = 0; i < count; i++)
	{
		uint64_t bits;

		memcpy(&bits, &values[i], sizeof(bits));
		carries |= (bits & EXPONENT_BITS) + EXPONENT_ONE;
	}
	return carries >> 63 == 0;
}

void
VARIANT(lsh_widen)(const void *restrict floats, int count, double *restrict doubles)
{
	typedef float Unaligned __attribute__((aligned(1), may_alias));

	for (int i = 0; i < count; i++)
		doubles[i] = ((const Unaligned *) floats)[i];
}

void
VARIANT(lsh_widen_halves)(const void *restrict halves, int count, double *restrict doubles)
{
	typedef uint16_t Unaligned __attribute__((aligned(1), may_alias));

	/* Put the bits in a float's places, and then correct the exponent's bias. */
	for (int i = 0; i < count; i++)
	{
		uint32_t half = ((const Unaligned *) halves)[i];
		uint32_t bits = (half & 0x8000) << 16 | (half & 0x7FFF) << 13;
		float value;

		memcpy(&value, &bits, sizeof(value));
		doubles[i] = (double) value * 0x1p112;
	}
}

bool
VARIANT(lsh_narrow)(const double *restrict doubles, int count, float *restrict floats)
{
	uint64_t changed = 0;

	for (int i = 0; i < count; i++)
		floats[i] = (float) doubles[i];
	for (int i = 0; i < count; i++)
	{
		double back = floats[i];
		uint64_t before;
		uint64_t after;

		memcpy(&before, &doubles[i], sizeof(before));
		memcpy(&after, &back, sizeof(after));
		changed |= before ^ after;
	}
	return changed == 0;
}

/* A NaN becomes the limit. */
ALWAYS_INLINE Doubles
clamp(Doubles values, double limit)
{
	values = select_doubles(values < limit, values, splat_doubles(limit));
	return select_doubles(values > -limit, values, splat_doubles(-limit));
}

void
VARIANT(lsh_scale_numbers)(const double *raw, const double *origin, const double *scale, int count,
						   double *scaled)
{
	int i = 0;

	for (; i + DOUBLE_LANES <= count; i += DOUBLE_LANES)
	{
		Doubles offset = *(const Doubles *) &raw[i] - *(const Doubles *) &origin[i];

		*(Doubles *) &scaled[i] = clamp(offset * *(const Doubles *) &scale[i], LSH_DOUBLE_LIMIT);
	}
	for (; i < count; i++)
		scaled[i] = clamp(splat_doubles((raw[i] - origin[i]) * scale[i]), LSH_DOUBLE_LIMIT)[0];
}

ALWAYS_INLINE double
squared_length(const double *values, int count)
{
	double sums[PARTIAL_SUMS] = {0};
	double sum = 0;
	int i = 0;

	for (; i + PARTIAL_SUMS <= count; i += PARTIAL_SUMS)
		for (int part = 0; part < PARTIAL_SUMS; part += DOUBLE_LANES)
			*(Doubles *) &sums[part] +=
				*(const Doubles *) &values[i + part] * *(const Doubles *) &values[i + part];
	for (int part = 0; i > 0 && part < PARTIAL_SUMS; part++)
		sum += sums[part];
	for (; i < count; i++)
		sum += values[i] * values[i];
	return sum;
}

ALWAYS_INLINE void
multiply(double *values, int count, double factor)
{
	for (int i = 0; i < count; i++)
		values[i] *= factor;
}

void
VARIANT(lsh_to_unit_length)(double *values, int count)
{
	double length2 = squared_length(values, count);

	if (length2 < 0x1p-900 || length2 > 0x1p900) /* the squares may have left float8's range */
	{
		multiply(values, count, length2 < 1 ? 0x1p600 : 0x1p-600);
		length2 = squared_length(values, count);
	}
	if (length2 > 0)
		multiply(values, count, 1 / sqrt(length2));
}

void
VARIANT(lsh_round_to_floats)(const double *scaled, double gain, int count, float *floats)
{
	int i = 0;

	for (; i + DOUBLE_LANES <= count; i += DOUBLE_LANES)
		*(HalfFloats *) &floats[i] = __builtin_convertvector(
			clamp(*(const Doubles *) &scaled[i] * gain, LSH_FLOAT_LIMIT), HalfFloats);
	for (; i < count; i++)
		floats[i] = (float) clamp(splat_doubles(scaled[i] * gain), LSH_FLOAT_LIMIT)[0];
}
