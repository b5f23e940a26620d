/* Vector types and helpers for *_simd.c files, at the width that the file is being compiled for. */
#ifndef LSH_SIMD_H
#define LSH_SIMD_H

#include "kernel/isa.h"

/* Define a kernel as VARIANT(name). */
#if defined(LSH_BUILD_AVX512)
#define LANES 16
#define VARIANT(name) name##_avx512
#elif defined(LSH_BUILD_AVX2)
#define LANES 8
#define VARIANT(name) name##_avx2
#else
#define LANES 4
#define VARIANT(name) name##_plain
#endif

#define DOUBLE_LANES (LANES / 2)

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* These need only their element's alignment, so any array can be read through them. */
#define VECTOR_OF(type, count)                                                                     \
	__attribute__((vector_size(sizeof(type) * (count)), aligned(sizeof(type)), may_alias))

typedef float Floats VECTOR_OF(float, LANES);
typedef int32_t Ints VECTOR_OF(int32_t, LANES);
typedef uint32_t Uints VECTOR_OF(uint32_t, LANES);
typedef double Doubles VECTOR_OF(double, DOUBLE_LANES);
typedef int64_t Longs VECTOR_OF(int64_t, DOUBLE_LANES);
typedef float HalfFloats VECTOR_OF(float, DOUBLE_LANES); /* as many floats as Doubles has lanes */

ALWAYS_INLINE Floats
splat_floats(float value)
{
	return value - (Floats){0};
}

ALWAYS_INLINE Doubles
splat_doubles(double value)
{
	return value - (Doubles){0};
}

/* "mask" is the result of a comparison: take "yes" where it held and "no" elsewhere. */
ALWAYS_INLINE Ints
select_ints(Ints mask, Ints yes, Ints no)
{
	return (mask & yes) | (~mask & no);
}

ALWAYS_INLINE Floats
select_floats(Ints mask, Floats yes, Floats no)
{
	return (Floats) select_ints(mask, (Ints) yes, (Ints) no);
}

ALWAYS_INLINE Doubles
select_doubles(Longs mask, Doubles yes, Doubles no)
{
	return (Doubles) ((mask & (Longs) yes) | (~mask & (Longs) no));
}

#endif
