/*
 * Models that this backend has read, kept ready to score.
 *
 * The cache is keyed by content, so it never needs invalidating, and it outlives the statement, so
 * a trigger in one-row transactions finds its model there.  It starts small and grows, up to
 * maintenance_work_mem, only when a model that it dropped is asked for again: a thousand tenants
 * that take turns end up cached, while a million models used once each leave nothing behind.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/transam.h"
#include "access/xact.h"
#include "lib/ilist.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "pg/compat.h"
#include "pg/model_cache.h"

#define FIRST_BUDGET ((Size) 256 * 1024)

/* Dropped models that are remembered; about as many as the default maintenance_work_mem holds. */
#define DROPPED_SLOTS 16384

/* Toast pointers that are remembered.  Prime, so that oids at any stride get different slots. */
#define POINTER_SLOTS 16381

/*
 * A toast pointer means the same value until the oid counter comes round to it again.  One that is
 * half a turn away cannot be reached in this many microseconds.
 */
#define POINTER_LIFE (10 * USECS_PER_SEC)

typedef struct Entry
{
	LshDigest digest;
	LshReadyModel ready;
	bool used; /* since it last joined the queue */
	Size bytes;
	MemoryContext context; /* holds the entry itself */
	dlist_node queued;
} Entry;

typedef struct ModelSlot
{
	LshDigest digest;
	Entry *entry;
	char status;
} ModelSlot;

#define SH_PREFIX models
#define SH_ELEMENT_TYPE ModelSlot
#define SH_KEY_TYPE LshDigest
#define SH_KEY digest
#define SH_HASH_KEY(table, key) ((uint32) (key).words[0])
#define SH_EQUAL(table, a, b) lsh_digest_equal(a, b)
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

/* Saves fetching a toasted model's digest, which costs as much as the query that found the model.
 */
typedef struct PointerSlot
{
	Oid table;
	Oid value;
	TimestampTz expires; /* for transactions that start later */
	LshDigest digest;
} PointerSlot;

static MemoryContext cache_context;
static models_hash *models;
static dlist_head queue = DLIST_STATIC_INIT(queue); /* oldest first */
static Entry *latest;
static Size held_bytes;
static Size budget = FIRST_BUDGET;
static uint32 dropped[DROPPED_SLOTS];
static PointerSlot pointers[POINTER_SLOTS];

static pg_noinline void
remember_pointer(PointerSlot *slot, Datum value, Oid table, Oid value_id)
{
	bool is_far = (Oid) (value_id - TransamVariables->nextOid) > OID_MAX / 2;

	slot->digest = lsh_model_digest(value);
	slot->table = table;
	slot->value = value_id;
	slot->expires = GetCurrentTransactionStartTimestamp() + (is_far ? POINTER_LIFE : 0);
}

static inline LshDigest
digest_of(Datum value)
{
	const struct varlena *stored = (const struct varlena *) DatumGetPointer(value);
	LshDigest digest;

	if (VARATT_IS_EXTERNAL_ONDISK(stored))
	{
		struct varatt_external toast;

		VARATT_EXTERNAL_GET_POINTER(toast, stored);

		PointerSlot *slot = &pointers[toast.va_valueid % POINTER_SLOTS];

		if (slot->value != toast.va_valueid || slot->table != toast.va_toastrelid ||
			slot->expires < GetCurrentTransactionStartTimestamp())
			remember_pointer(slot, value, toast.va_toastrelid, toast.va_valueid);
		return slot->digest;
	}
	if (VARATT_IS_EXTERNAL(stored) || VARATT_IS_COMPRESSED(stored) ||
		VARSIZE_ANY_EXHDR(stored) < sizeof(digest))
		return lsh_model_digest(value);
	memcpy(&digest, VARDATA_ANY(stored), sizeof(digest));
	return digest;
}

static LshDigest
digest_of_features(const LshSpace *space)
{
	LshSpace layout = *space;
	LshSpace *walked = &layout;
	StringInfoData bytes;

	layout.scaled = false;
	initStringInfo(&bytes);

	LshCodec *codec = lsh_codec_to_bytes(&bytes);

	lsh_space_walk(codec, &walked);
	lsh_codec_finish(codec);

	LshDigest digest = lsh_digest(bytes.data, bytes.len);

	pfree(bytes.data);
	return digest;
}

/* The entry's context is a child of the current one, so that an error releases it. */
static Entry *
read_entry(Datum value, LshDigest digest)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "lshsample model", ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	Entry *entry = palloc0(sizeof(Entry));

	/* Detoast outside the entry, which would keep the freed space. */
	MemoryContextSwitchTo(caller);

	struct varlena *stored = PG_DETOAST_DATUM_PACKED(value);

	MemoryContextSwitchTo(context);
	entry->ready.model = lsh_model_from_datum(PointerGetDatum(stored));
	entry->ready.scorer = lsh_scorer_create(entry->ready.model);
	MemoryContextSwitchTo(caller);
	if ((Pointer) stored != DatumGetPointer(value))
		pfree(stored);

	entry->ready.features = digest_of_features(entry->ready.model->space);
	entry->digest = digest;
	entry->context = context;
	entry->bytes = MemoryContextMemAllocated(context, true);
	return entry;
}

static uint32 *
dropped_slot(LshDigest digest)
{
	return &dropped[digest.words[0] % DROPPED_SLOTS];
}

/* Drop the oldest entries until "bytes" more fit.  One that was used gets a second chance. */
static void
make_room(Size bytes)
{
	while (held_bytes + bytes > budget && !dlist_is_empty(&queue))
	{
		Entry *entry = dlist_container(Entry, queued, dlist_pop_head_node(&queue));

		if (entry->used)
		{
			entry->used = false;
			dlist_push_tail(&queue, &entry->queued);
			continue;
		}
		*dropped_slot(entry->digest) = (uint32) entry->digest.words[1];
		models_delete(models, entry->digest);
		held_bytes -= entry->bytes;
		MemoryContextDelete(entry->context);
	}
}

static pg_noinline Entry *
add_entry(Datum value, LshDigest digest)
{
	Entry *entry = read_entry(value, digest);
	bool found;

	if (cache_context == NULL)
		cache_context =
			AllocSetContextCreate(TopMemoryContext, "lshsample models", ALLOCSET_SMALL_SIZES);
	if (models == NULL)
		models = models_create(cache_context, 16, NULL);

	if (*dropped_slot(digest) == (uint32) digest.words[1])
		budget = Max(budget, held_bytes) + entry->bytes;
	budget = Min(budget, (Size) maintenance_work_mem * 1024);
	latest = NULL;
	make_room(entry->bytes);

	models_insert(models, digest, &found)->entry = entry;
	MemoryContextSetParent(entry->context, cache_context);
	dlist_push_tail(&queue, &entry->queued);
	held_bytes += entry->bytes;
	return entry;
}

const LshReadyModel *
lsh_model_ready(Datum value)
{
	LshDigest digest = digest_of(value);

	if (latest == NULL || !lsh_digest_equal(latest->digest, digest))
	{
		ModelSlot *slot = models ? models_lookup(models, digest) : NULL;

		if (slot != NULL)
			slot->entry->used = true;
		latest = slot ? slot->entry : add_entry(value, digest);
	}
	return &latest->ready;
}
