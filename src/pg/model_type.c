/* The type lshsample.model: its stored, text and binary forms, casts and equality. */
#include "postgres.h"

#include "access/detoast.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "common/cryptohash.h"
#include "common/sha2.h"
#include "libpq/pqformat.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "pg/compat.h"
#include "pg/json.h"
#include "pg/model_type.h"

#define WHAT "lshsample model"
#define HEADER_BYTES (VARHDRSZ + sizeof(LshDigest))

LshDigest
lsh_digest(const char *bytes, Size length)
{
	pg_cryptohash_ctx *hash = pg_cryptohash_create(PG_SHA256);
	uint8 full[PG_SHA256_DIGEST_LENGTH];
	LshDigest digest;

	if (pg_cryptohash_init(hash) < 0 ||
		pg_cryptohash_update(hash, (const uint8 *) bytes, length) < 0 ||
		pg_cryptohash_final(hash, full, sizeof(full)) < 0)
		elog(ERROR, "could not compute a digest: %s", pg_cryptohash_error(hash));
	pg_cryptohash_free(hash);
	memcpy(&digest, full, sizeof(digest));
	return digest;
}

/* The bytes after the digest of a detoasted model. */
static const char *
stored_body(struct varlena *stored, Size *length)
{
	if (VARSIZE_ANY_EXHDR(stored) < sizeof(LshDigest))
		ereport(ERROR, (errcode(ERRCODE_DATA_CORRUPTED), errmsg("invalid %s", WHAT),
						errdetail("The stored value is too short.")));
	*length = VARSIZE_ANY_EXHDR(stored) - sizeof(LshDigest);
	return VARDATA_ANY(stored) + sizeof(LshDigest);
}

LshDigest
lsh_model_digest(Datum value)
{
	struct varlena *given = (struct varlena *) DatumGetPointer(value);
	struct varlena *start = given;
	LshDigest digest;
	Size length;

	if (VARATT_IS_EXTERNAL(given) || VARATT_IS_COMPRESSED(given))
		start = detoast_attr_slice(given, 0, sizeof(digest));
	memcpy(&digest, stored_body(start, &length) - sizeof(digest), sizeof(digest));
	if (start != given)
		pfree(start);
	return digest;
}

static LshModel *
read_model(LshCodec *codec)
{
	LshModel *model = NULL;

	lsh_model_walk(codec, &model);
	lsh_codec_finish(codec);
	return model;
}

static void
write_model(LshCodec *codec, LshModel *model)
{
	lsh_model_walk(codec, &model);
	lsh_codec_finish(codec);
}

LshModel *
lsh_model_from_datum(Datum value)
{
	struct varlena *stored = PG_DETOAST_DATUM_PACKED(value);
	Size length;
	const char *body = stored_body(stored, &length);
	LshModel *model = read_model(lsh_codec_from_bytes(body, length, WHAT));

	if ((Pointer) stored != DatumGetPointer(value))
		pfree(stored);
	return model;
}

Datum
lsh_model_to_datum(LshModel *model)
{
	StringInfoData stored;
	LshDigest digest;

	initStringInfo(&stored);
	appendStringInfoSpaces(&stored, HEADER_BYTES);
	write_model(lsh_codec_to_bytes(&stored), model);
	digest = lsh_digest(stored.data + HEADER_BYTES, stored.len - HEADER_BYTES);
	SET_VARSIZE(stored.data, stored.len);
	memcpy(VARDATA(stored.data), &digest, sizeof(digest));

	/* A table that held a model which cannot be read could be neither used nor dumped. */
	MemoryContext check =
		AllocSetContextCreate(CurrentMemoryContext, "lshsample check", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(check);

	lsh_model_from_datum(PointerGetDatum(stored.data));
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(check);
	return PointerGetDatum(stored.data);
}

LshModel *
lsh_model_from_text(const char *json)
{
	return read_model(lsh_codec_from_json(json, WHAT));
}

LshModel *
lsh_model_from_jsonb(Jsonb *document)
{
	return lsh_model_from_text(JsonbToCString(NULL, &document->root, (int) VARSIZE(document)));
}

static char *
model_text(Datum value)
{
	StringInfoData json;

	initStringInfo(&json);
	write_model(lsh_codec_to_json(&json), lsh_model_from_datum(value));
	return json.data;
}

Oid
lsh_type_oid(const char *name)
{
	Oid type = GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid, CStringGetDatum(name),
							   ObjectIdGetDatum(get_namespace_oid("lshsample", false)));

	if (!OidIsValid(type))
		elog(ERROR, "type lshsample.%s does not exist", name);
	return type;
}

PG_FUNCTION_INFO_V1(lsh_sql_model_in);
Datum
lsh_sql_model_in(PG_FUNCTION_ARGS)
{
	return lsh_model_to_datum(lsh_model_from_text(PG_GETARG_CSTRING(0)));
}

PG_FUNCTION_INFO_V1(lsh_sql_model_out);
Datum
lsh_sql_model_out(PG_FUNCTION_ARGS)
{
	PG_RETURN_CSTRING(model_text(PG_GETARG_DATUM(0)));
}

PG_FUNCTION_INFO_V1(lsh_sql_model_recv);
Datum
lsh_sql_model_recv(PG_FUNCTION_ARGS)
{
	StringInfo message = (StringInfo) PG_GETARG_POINTER(0);
	int length = message->len - message->cursor;

	return lsh_model_to_datum(
		read_model(lsh_codec_from_bytes(pq_getmsgbytes(message, length), length, WHAT)));
}

PG_FUNCTION_INFO_V1(lsh_sql_model_send);
Datum
lsh_sql_model_send(PG_FUNCTION_ARGS)
{
	Size length;
	const char *body = stored_body(PG_GETARG_VARLENA_PP(0), &length);
	StringInfoData message;

	pq_begintypsend(&message);
	pq_sendbytes(&message, body, (int) length);
	PG_RETURN_BYTEA_P(pq_endtypsend(&message));
}

PG_FUNCTION_INFO_V1(lsh_sql_model_from_bytea);
Datum
lsh_sql_model_from_bytea(PG_FUNCTION_ARGS)
{
	bytea *bytes = PG_GETARG_BYTEA_PP(0);

	return lsh_model_to_datum(
		read_model(lsh_codec_from_bytes(VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes), WHAT)));
}

PG_FUNCTION_INFO_V1(lsh_sql_model_from_jsonb);
Datum
lsh_sql_model_from_jsonb(PG_FUNCTION_ARGS)
{
	return lsh_model_to_datum(lsh_model_from_jsonb(PG_GETARG_JSONB_P(0)));
}

PG_FUNCTION_INFO_V1(lsh_sql_model_to_jsonb);
Datum
lsh_sql_model_to_jsonb(PG_FUNCTION_ARGS)
{
	return DirectFunctionCall1(jsonb_in, CStringGetDatum(model_text(PG_GETARG_DATUM(0))));
}

PG_FUNCTION_INFO_V1(lsh_sql_model_to_json);
Datum
lsh_sql_model_to_json(PG_FUNCTION_ARGS)
{
	PG_RETURN_TEXT_P(cstring_to_text(model_text(PG_GETARG_DATUM(0))));
}

PG_FUNCTION_INFO_V1(lsh_sql_model_equal);
Datum
lsh_sql_model_equal(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(lsh_digest_equal(lsh_model_digest(PG_GETARG_DATUM(0)),
									lsh_model_digest(PG_GETARG_DATUM(1))));
}

PG_FUNCTION_INFO_V1(lsh_sql_model_hash);
Datum
lsh_sql_model_hash(PG_FUNCTION_ARGS)
{
	PG_RETURN_UINT32((uint32) lsh_model_digest(PG_GETARG_DATUM(0)).words[0]);
}
