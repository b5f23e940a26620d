/* The differences between PostgreSQL versions.  Callers use the newest spelling. */
#ifndef LSH_COMPAT_H
#define LSH_COMPAT_H

#include "fmgr.h"
#include "funcapi.h"

#if PG_VERSION_NUM < 150000
#error "lshsample needs PostgreSQL 15 or later"
#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#if PG_VERSION_NUM < 160000
#define pgstat_get_local_beentry_by_index pgstat_fetch_stat_local_beentry
#endif

#endif
