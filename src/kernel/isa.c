/* Testing the CPU. */
#include "kernel/isa.h"

LshIsa lsh_isa = LSH_ISA_PLAIN;

LshIsa
lsh_isa_widest(void)
{
#ifdef __x86_64__
	/* These also test that the operating system saves the wide registers. */
	if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
		__builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
		return LSH_ISA_AVX512;
	if (__builtin_cpu_supports("avx2"))
		return LSH_ISA_AVX2;
#endif
	return LSH_ISA_PLAIN;
}
