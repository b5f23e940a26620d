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

/* Before 16 each catalog has its own checks of rights.  We check only these two. */
#if PG_VERSION_NUM < 160000
#define object_ownercheck(relations, relid, role) pg_class_ownercheck(relid, role)
#define object_aclcheck(schemas, schema, role, mode) pg_namespace_aclcheck(schema, role, mode)
#define RelationSetNewRelfilenumber RelationSetNewRelfilenode
#endif

#if PG_VERSION_NUM < 170000
#include "catalog/index.h"
#define reindex_relation(statement, relid, flags, params) reindex_relation(relid, flags, params)
#endif

#if PG_VERSION_NUM < 170000
#define INTERVAL_NOT_FINITE(interval) false
#endif

#if PG_VERSION_NUM < 170000
#define TransamVariables ShmemVariableCache
#endif

/* Before 16 the callbacks of the JSON parser return nothing. */
#if PG_VERSION_NUM < 160000
#define LshJsonVerdict void
#define LSH_JSON_GO_ON return
#else
#define LshJsonVerdict JsonParseErrorType
#define LSH_JSON_GO_ON return JSON_SUCCESS
#endif

#if PG_VERSION_NUM < 170000
#include "common/jsonapi.h"
#define makeJsonLexContextCstringLen(unused, ...) makeJsonLexContextCstringLen(__VA_ARGS__)
#endif

#endif
