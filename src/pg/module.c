/* Loading the library. */
#include "postgres.h"

#include "fmgr.h"
#include "utils/guc.h"

#include "kernel/isa.h"
#include "pg/aggregate_plan.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

static const struct config_enum_entry isa_names[] = {{"plain", LSH_ISA_PLAIN, false},
													 {"avx2", LSH_ISA_AVX2, false},
													 {"avx512", LSH_ISA_AVX512, false},
													 {NULL, 0, false}};

static int isa_setting;

static bool
check_isa(int *value, void **extra, GucSource source)
{
	if (*value <= (int) lsh_isa_widest())
		return true;
	GUC_check_errdetail("This CPU supports no more than %s.", isa_names[lsh_isa_widest()].name);
	return false;
}

static void
assign_isa(int value, void *extra)
{
	lsh_isa = (LshIsa) value;
}

void
_PG_init(void)
{
	/* A server with assertions insists that the variable starts at its default. */
	isa_setting = (int) lsh_isa_widest();
	DefineCustomEnumVariable("lshsample.simd", "The vector instructions to use.",
							 "Every choice gives the same results.", &isa_setting, isa_setting,
							 isa_names, PGC_USERSET, 0, check_isa, assign_isa, NULL);
	MarkGUCPrefixReserved("lshsample");
	lsh_watch_aggregate_plans();
}
