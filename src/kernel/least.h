/* Minima for *_simd.c files, which compilers do not turn into one instruction by themselves. */
#ifndef LSH_LEAST_H
#define LSH_LEAST_H

#include <math.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "kernel/simd.h"

/* Lane by lane; "b" where either is NaN. */
ALWAYS_INLINE Floats
lesser(Floats a, Floats b)
{
#if defined(LSH_BUILD_AVX512)
	return _mm512_min_ps(a, b);
#elif defined(LSH_BUILD_AVX2)
	return _mm256_min_ps(a, b);
#elif defined(__x86_64__)
	return _mm_min_ps(a, b);
#else
	return select_floats(a < b, a, b);
#endif
}

ALWAYS_INLINE float
least_lane(Floats lanes)
{
#if defined(LSH_BUILD_AVX512)
	return _mm512_reduce_min_ps(lanes);
#elif defined(__x86_64__)
#if defined(LSH_BUILD_AVX2)
	__m128 four = _mm_min_ps(_mm256_castps256_ps128(lanes), _mm256_extractf128_ps(lanes, 1));
#else
	__m128 four = lanes;
#endif
	four = _mm_min_ps(four, _mm_movehl_ps(four, four));
	return _mm_cvtss_f32(_mm_min_ss(four, _mm_shuffle_ps(four, four, 1)));
#else
	return fminf(fminf(lanes[0], lanes[1]), fminf(lanes[2], lanes[3]));
#endif
}

#endif
