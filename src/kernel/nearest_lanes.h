/* Operations on lanes that the kernels of k-means share. */
#ifndef LSH_NEAREST_LANES_H
#define LSH_NEAREST_LANES_H

#include <math.h>

#include "kernel/least.h"
#include "kernel/nearest.h"

#ifdef __aarch64__
#include <arm_neon.h>
#endif

#if defined(LSH_BUILD_AVX512)
#define X86(operation) _mm512_##operation
#elif defined(LSH_BUILD_AVX2)
#define X86(operation) _mm256_##operation
#elif defined(__x86_64__)
#define X86(operation) _mm_##operation
#endif

typedef float Quad VECTOR_OF(float, 4);

/* Pick lanes from two vectors of four floats. */
#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (int32_t VECTOR_OF(int32_t, 4)){__VA_ARGS__})
#endif

/* A sum along a row is split this many ways on every CPU. */
#define PARTIAL_SUMS 32

ALWAYS_INLINE Floats
greater(Floats a, Floats b)
{
#if defined(X86)
	return X86(max_ps)(a, b);
#elif defined(__aarch64__)
	return vmaxq_f32(a, b);
#else
	return select_floats(a > b, a, b);
#endif
}

ALWAYS_INLINE Floats
blend_floats(Ints mask, Floats yes, Floats no)
{
#ifdef LSH_BUILD_AVX2
	return _mm256_blendv_ps(no, yes, (Floats) mask);
#else
	return select_floats(mask, yes, no);
#endif
}

ALWAYS_INLINE Doubles
widen(HalfFloats values)
{
#if LANES > 4
	return X86(cvtps_pd)(values);
#else
	return __builtin_convertvector(values, Doubles);
#endif
}

/* One bit for each lane in which a comparison held. */
ALWAYS_INLINE uint32_t
mask_bits(Ints mask)
{
#if defined(LSH_BUILD_AVX512)
	return _mm512_movepi32_mask((__m512i) mask);
#elif defined(X86)
	return (uint32_t) X86(movemask_ps)((Floats) mask);
#else
	Ints bits = mask & (Ints){1, 2, 4, 8};

	return (uint32_t) (bits[0] | bits[1] | bits[2] | bits[3]);
#endif
}

ALWAYS_INLINE Floats
square_root(Floats values)
{
#if defined(X86)
	return X86(sqrt_ps)(values);
#elif defined(__aarch64__)
	return vsqrtq_f32(values);
#else
	for (int lane = 0; lane < LANES; lane++)
		values[lane] = __builtin_sqrtf(values[lane]);
	return values;
#endif
}

ALWAYS_INLINE Floats
magnitude(Floats values)
{
	return (Floats) ((Ints) values & INT32_MAX);
}

ALWAYS_INLINE Ints
lane_numbers(void)
{
	static const int32_t numbers[LSH_MAX_LANES] = {0, 1, 2,	 3,	 4,	 5,	 6,	 7,
												   8, 9, 10, 11, 12, 13, 14, 15};

	return *(const Ints *) numbers;
}

ALWAYS_INLINE float
larger(float a, float b)
{
	return a > b ? a : b;
}

ALWAYS_INLINE float
greatest_lane(Floats values)
{
	return -least_lane(-values);
}

/* Fold PARTIAL_SUMS floats in half until four remain, which is the same order at any width. */
ALWAYS_INLINE Quad
fold_partial_sums(Floats *sum)
{
	union
	{
		Floats all;
		Quad part[LANES / 4];
	} rest;

	for (int half = PARTIAL_SUMS / LANES / 2; half > 0; half /= 2)
		for (int v = 0; v < half; v++)
			sum[v] += sum[v + half];
	rest.all = sum[0];
	for (int half = LANES / 8; half > 0; half /= 2)
		for (int v = 0; v < half; v++)
			rest.part[v] += rest.part[v + half];
	return rest.part[0];
}

ALWAYS_INLINE float
add_partial_sums(Floats *sum)
{
	Quad rest = fold_partial_sums(sum);

	return (rest[0] + rest[2]) + (rest[1] + rest[3]);
}

/* Put four columns of four rows in a tile. */
ALWAYS_INLINE void
transpose_quads(const float *const *row, int column, float *out)
{
	Quad a = *(const Quad *) (row[0] + column);
	Quad b = *(const Quad *) (row[1] + column);
	Quad c = *(const Quad *) (row[2] + column);
	Quad d = *(const Quad *) (row[3] + column);
	Quad low_ab = SHUFFLE(a, b, 0, 4, 1, 5);
	Quad low_cd = SHUFFLE(c, d, 0, 4, 1, 5);
	Quad high_ab = SHUFFLE(a, b, 2, 6, 3, 7);
	Quad high_cd = SHUFFLE(c, d, 2, 6, 3, 7);

	*(Quad *) out = SHUFFLE(low_ab, low_cd, 0, 1, 4, 5);
	*(Quad *) (out + LSH_TILE) = SHUFFLE(low_ab, low_cd, 2, 3, 6, 7);
	*(Quad *) (out + (size_t) 2 * LSH_TILE) = SHUFFLE(high_ab, high_cd, 0, 1, 4, 5);
	*(Quad *) (out + (size_t) 3 * LSH_TILE) = SHUFFLE(high_ab, high_cd, 2, 3, 6, 7);
}

/* In each lane, the two least distances offered so far, and whose the least is. */
typedef struct NearestTwo
{
	Ints label;
	Floats first;
	Floats second;
} NearestTwo;

ALWAYS_INLINE NearestTwo
nothing_offered(void)
{
	return (NearestTwo){{0}, splat_floats(INFINITY), splat_floats(INFINITY)};
}

ALWAYS_INLINE void
offer(NearestTwo *best, Floats distance, Ints center)
{
	best->label =
		(Ints) blend_floats(distance < best->first, (Floats) center, (Floats) best->label);
	best->second = lesser(best->second, greater(best->first, distance));
	best->first = lesser(best->first, distance);
}

#endif
