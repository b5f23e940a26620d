/*
 * Locking an output against its readers.
 *
 * Readers lock its relations in any order, so no order of ours is safe.  Instead each attempt gives
 * up, and lets go of what it took, within half of deadlock_timeout.  Whoever queued behind it has
 * then moved on before looking for a deadlock.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "utils/guc.h"
#include "utils/resowner.h"
#include "utils/timestamp.h"

#include "pg/output.h"
#include "pg/query.h"

/* The longest that one attempt holds up new readers. */
#define ATTEMPT_MS 500

/* Enough for a dashboard's queries to end, and far short of a backup. */
#define PATIENCE_MS 5000

/* Readers that keep coming in every order defeat each attempt at once, and would go on doing so. */
#define MAX_ATTEMPTS 20

/* Take free locks, the labels' first as most queries do.  Returns a busy relation or InvalidOid. */
static Oid
lock_free_parts(const LshOutput *output)
{
	for (int kind = LSH_PARTS - 1; kind >= 0; kind--)
	{
		Oid relid = output->parts[kind].relid;

		if (OidIsValid(relid) && !ConditionalLockRelationOid(relid, AccessExclusiveLock))
			return relid;
	}
	return InvalidOid;
}

static bool
is_on(const LockInstanceData *lock, Oid relid)
{
	return lock->locktag.locktag_type == LOCKTAG_RELATION &&
		   lock->locktag.locktag_field1 == MyDatabaseId && lock->locktag.locktag_field2 == relid;
}

/* Whether a session that holds "busy" is waiting for another part, and so most likely for us. */
static bool
holder_waits(const LshOutput *output, Oid busy)
{
	const LockData *all = GetLockStatusData();
	List *waiting = NIL;

	for (int i = 0; i < all->nelements; i++)
		for (int kind = 0; kind < LSH_PARTS; kind++)
			if (all->locks[i].waitLockMode != NoLock &&
				is_on(&all->locks[i], output->parts[kind].relid))
				waiting = lappend_int(waiting, all->locks[i].pid);
	for (int i = 0; i < all->nelements; i++)
		if (all->locks[i].holdMask != 0 && is_on(&all->locks[i], busy) &&
			list_member_int(waiting, all->locks[i].pid))
			return true;
	return false;
}

/* Raises ERRCODE_LOCK_NOT_AVAILABLE at the deadline. */
static void
wait_for_lock(Oid relid, TimestampTz deadline)
{
	long left = TimestampDifferenceMilliseconds(GetCurrentTimestamp(), deadline);
	int level = NewGUCNestLevel();

	lsh_set_for_now("lock_timeout", psprintf("%ld", Max(left, 1)));
	LockRelationOid(relid, AccessExclusiveLock);

	/* A timeout that fired as the lock came must be raised here, where it is caught. */
	CHECK_FOR_INTERRUPTS();
	AtEOXact_GUC(true, level);
}

/*
 * Wait up to "wait_ms" in all, for *busy first, so as not to hold what its reader may want next.
 * On failure *busy is the relation that could not be had.
 */
static bool
attempt(const LshOutput *output, int wait_ms, volatile Oid *busy)
{
	TimestampTz deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), wait_ms);
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;

	BeginInternalSubTransaction(NULL);
	PG_TRY();
	{
		do
		{
			if (OidIsValid(*busy))
				wait_for_lock(*busy, deadline);
			*busy = lock_free_parts(output);
		} while (OidIsValid(*busy) && wait_ms > 0 && !holder_waits(output, *busy));
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);

		ErrorData *error = CopyErrorData();

		FlushErrorState();
		if (error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE)
		{
			RollbackAndReleaseCurrentSubTransaction();
			MemoryContextSwitchTo(context);
			CurrentResourceOwner = owner;
			ReThrowError(error);
		}
	}
	PG_END_TRY();

	if (OidIsValid(*busy))
		RollbackAndReleaseCurrentSubTransaction();
	else
		ReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;
	return !OidIsValid(*busy);
}

bool
lsh_output_try_exclusive(const LshOutput *output)
{
	int patience = LockTimeout > 0 ? Min(LockTimeout, PATIENCE_MS) : PATIENCE_MS;
	int wait_ms = Max(1, Min(Min(ATTEMPT_MS, DeadlockTimeout / 2), patience));
	TimestampTz started = GetCurrentTimestamp();
	volatile Oid busy = InvalidOid;

	if (attempt(output, 0, &busy))
		return true;
	for (int attempts = 0; attempts < MAX_ATTEMPTS; attempts++)
	{
		if (TimestampDifferenceExceeds(started, GetCurrentTimestamp(), patience))
			break;
		/* The reader in the way may be the next run, which cannot end before this one. */
		if (LockHasWaiters(&output->name_lock, ExclusiveLock, false))
			break;
		if (attempt(output, wait_ms, &busy))
			return true;
	}
	return false;
}

void
lsh_output_lock_exclusive(const LshOutput *output)
{
	if (lsh_output_try_exclusive(output))
		return;

	/* The labels first, as a query through a labels view takes them. */
	for (int kind = LSH_PARTS - 1; kind >= 0; kind--)
		if (OidIsValid(output->parts[kind].relid))
			LockRelationOid(output->parts[kind].relid, AccessExclusiveLock);
}
