/* Single instructions that the nearest-centre kernels need and that compilers do not find alone. */
#ifndef LSH_NEAREST_LANES_H
#define LSH_NEAREST_LANES_H

#include "kernel/simd.h"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#if defined(LSH_BUILD_AVX512)
#define X86(operation) _mm512_##operation
#elif defined(LSH_BUILD_AVX2)
#define X86(operation) _mm256_##operation
#elif defined(__x86_64__)
#define X86(operation) _mm_##operation
#endif

/* Pick lanes from two vectors of four floats. */
#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (int32_t VECTOR_OF(int32_t, 4)){__VA_ARGS__})
#endif

/* A sum along a row is split this many ways on every CPU. */
#define PARTIAL_SUMS 32

ALWAYS_INLINE Floats
lesser(Floats a, Floats b)
{
#if defined(X86)
	return X86(min_ps)(a, b);
#elif defined(__aarch64__)
	return vminq_f32(a, b);
#else
	return select_floats(a < b, a, b);
#endif
}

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

/* Add PARTIAL_SUMS floats by folding them in half, which is the same order at any width. */
ALWAYS_INLINE float
add_partial_sums(Floats *sum)
{
	float lanes[LANES];

	for (int half = PARTIAL_SUMS / LANES / 2; half > 0; half /= 2)
		for (int v = 0; v < half; v++)
			sum[v] += sum[v + half];
	*(Floats *) lanes = sum[0];
	for (int half = LANES / 2; half > 0; half /= 2)
		for (int lane = 0; lane < half; lane++)
			lanes[lane] += lanes[lane + half];
	return lanes[0];
}

#endif
