/*
 * Picking an instruction set.
 *
 * A kernel is written once, in a *_simd.c file, and compiled for the baseline and, on x86-64, for
 * AVX2 and AVX-512.  Lanes hold independent results, or a number of partial sums that does not
 * depend on the CPU, and nothing is fused, so every path gives the same bits.
 */
#ifndef LSH_ISA_H
#define LSH_ISA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum LshIsa
{
	LSH_ISA_PLAIN,
	LSH_ISA_AVX2,
	LSH_ISA_AVX512
} LshIsa;

/* Floats in the widest vector.  Arrays that kernels read by whole vectors are padded to it. */
#define LSH_MAX_LANES 16
#define LSH_PADDED(n) (((n) + LSH_MAX_LANES - 1) / LSH_MAX_LANES * LSH_MAX_LANES)

/* The path in use. */
extern LshIsa lsh_isa;

/* The widest path that this CPU and operating system support. */
extern LshIsa lsh_isa_widest(void);

/* Declare with LSH_DECLARE_KERNEL(void, name, (int a)) and call with LSH_KERNEL(name)(a). */
#ifdef __x86_64__
#define LSH_DECLARE_KERNEL(result, name, parameters)                                               \
	extern result name##_plain parameters, name##_avx2 parameters, name##_avx512 parameters
#define LSH_KERNEL(name)                                                                           \
	(lsh_isa == LSH_ISA_AVX512 ? name##_avx512                                                     \
	 : lsh_isa == LSH_ISA_AVX2 ? name##_avx2                                                       \
							   : name##_plain)
#else
#define LSH_DECLARE_KERNEL(result, name, parameters) extern result name##_plain parameters
#define LSH_KERNEL(name) name##_plain
#endif

#endif
