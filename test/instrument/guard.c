/*
 * Showing the extension's allocations to AddressSanitizer.
 *
 * A memory context carves small chunks out of one malloc'd block, which hides overruns and uses
 * after free.  The linker sends our calls here, where each is made large enough to get a block of
 * its own, and the excess is poisoned.
 */
#include "postgres.h"

#include <sanitizer/asan_interface.h>

#include "utils/memutils.h"

/* Chunks are rounded up, so without this an overrun of a few bytes could stay inside one. */
#define MARGIN 16

static Size
padded(Size size)
{
	/* Near a limit, leave the request as it is, to be granted or refused as usual. */
	if (size > MaxAllocSize - MARGIN)
		return size;
	return Max(size, ALLOCSET_SEPARATE_THRESHOLD) + MARGIN;
}

#define GUARD(name, parameters, arguments)                                                         \
	extern void *__real_##name parameters, *__wrap_##name parameters;                              \
	void *__wrap_##name parameters                                                                 \
	{                                                                                              \
		char *chunk = __real_##name arguments;                                                     \
                                                                                                   \
		if (chunk)                                                                                 \
			ASAN_POISON_MEMORY_REGION(chunk + size, padded(size) - size);                          \
		return chunk;                                                                              \
	}

GUARD(palloc, (Size size), (padded(size)))
GUARD(palloc0, (Size size), (padded(size)))
GUARD(palloc_extended, (Size size, int flags), (padded(size), flags))
GUARD(repalloc, (void *old, Size size), (old, padded(size)))
GUARD(repalloc_huge, (void *old, Size size), (old, padded(size)))
GUARD(MemoryContextAlloc, (MemoryContext context, Size size), (context, padded(size)))
GUARD(MemoryContextAllocZero, (MemoryContext context, Size size), (context, padded(size)))
GUARD(MemoryContextAllocHuge, (MemoryContext context, Size size), (context, padded(size)))
GUARD(MemoryContextAllocExtended, (MemoryContext context, Size size, int flags),
	  (context, padded(size), flags))
