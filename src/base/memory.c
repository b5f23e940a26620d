/* Arrays that spill to mapped temporary files. */
#include "postgres.h"

#include <fcntl.h>
#include <math.h>
#include <sys/mman.h>

#include "commands/tablespace.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "storage/shmem.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/wait_event.h"

#include "base/memory.h"

/* Smaller arrays are too few to matter, and are not counted against the budget. */
#define COUNTED_FROM ((Size) 64 * 1024)

/* The rest of maintenance_work_mem is left for centres and for the executor. */
#define BUDGET_SHARE 0.7

#define HUGE_PAGE ((Size) 2 * 1024 * 1024)

/* Large arrays are mapped, to have huge pages.  Sanitizers' builds raise this, to guard them all.
 */
#ifndef LSH_MAPPED_FROM
#define LSH_MAPPED_FROM (HUGE_PAGE / 2)
#endif

/* Copying, and reserving a file's space, go by pieces of this size so that they can be cancelled.
 */
#define PIECE ((Size) 8 * 1024 * 1024)

/* Stands just before each array. */
typedef struct Header
{
	Size bytes;
	MemoryContext owner; /* the context that was current */
	MemoryContext own;	 /* deleting it releases the array; NULL if the array is not counted */
	char padding[40];	 /* to a cache line, so that mapped arrays are aligned */
} Header;

typedef struct Counted
{
	MemoryContextCallback callback;
	Size bytes;
	Size *total;   /* of those below, the one that it counts towards */
	void *mapping; /* NULL if the array is in its memory context */
} Counted;

static Size resident_bytes;
static Size spilled_bytes;

static void
release(void *arg)
{
	Counted *counted = arg;

	if (counted->mapping != NULL)
		munmap(counted->mapping, counted->bytes);
	*counted->total -= counted->bytes;
}

/* A hole in a mapped file would fault once the disk is full.  Sets errno if it returns false. */
static bool
reserve_space(File file, Size bytes)
{
	char zero = 0;

	/* Writing the last byte reports the size to the statistics. */
	if (FileWrite(file, &zero, 1, (off_t) bytes - 1, WAIT_EVENT_BUFFILE_WRITE) != 1)
		return false;
	for (Size done = 0; done < bytes;)
	{
		Size piece = Min(PIECE, bytes - done);

		CHECK_FOR_INTERRUPTS();
		errno = posix_fallocate(FileGetRawDesc(file), (off_t) done, (off_t) piece);
		if (errno == 0)
			done += piece;
		else if (errno != EINTR)
			return false;
	}
	return true;
}

/* The file is closed at once, which unlinks it; its space lasts as long as the mapping. */
static void *
map_temporary_file(Size bytes)
{
	File file;
	void *mapping = MAP_FAILED;

	if (temp_file_limit >= 0 && spilled_bytes + bytes > (Size) temp_file_limit * 1024)
		ereport(ERROR,
				(errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				 errmsg("the sample does not fit in temp_file_limit (%dkB)", temp_file_limit),
				 errhint("Raise maintenance_work_mem or lower sample_size.")));
	PrepareTempTablespaces();
	file = OpenTemporaryFile(false);
	if (reserve_space(file, bytes))
		mapping = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, FileGetRawDesc(file), 0);
	if (mapping == MAP_FAILED)
		ereport(ERROR, (errcode_for_file_access(),
						errmsg("could not spill %zu bytes to a temporary file: %m", bytes),
						errhint("Raise maintenance_work_mem or lower sample_size.")));
	FileClose(file);
	return mapping;
}

/*
 * The first touch of a small page costs more than most of what is then done with it, and huge pages
 * take a sixth of that.  The part of a mapping that is never touched costs nothing.
 */
static void *
map_memory(Size bytes)
{
	void *mapping = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (mapping == MAP_FAILED)
		ereport(ERROR, (errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"),
						errdetail("Failed on request of size %zu.", bytes)));
#ifdef MADV_HUGEPAGE
	(void) madvise(mapping, bytes, MADV_HUGEPAGE);
#endif
	return mapping;
}

static Header *
allocate_counted(MemoryContext owner, Size bytes)
{
	MemoryContext own = AllocSetContextCreate(owner, "lshsample array", ALLOCSET_SMALL_SIZES);
	Counted *counted = MemoryContextAllocZero(own, sizeof(Counted));
	bool large = bytes >= LSH_MAPPED_FROM;
	Header *header;

	counted->bytes = large ? TYPEALIGN(HUGE_PAGE, bytes) : bytes;
	counted->total = &resident_bytes;
	if ((double) resident_bytes + (double) counted->bytes >
		BUDGET_SHARE * 1024 * maintenance_work_mem)
	{
		counted->bytes = bytes;
		counted->total = &spilled_bytes;
		header = counted->mapping = map_temporary_file(bytes);
	}
	else if (large)
		header = counted->mapping = map_memory(counted->bytes);
	else
		header = MemoryContextAllocExtended(own, bytes, MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	*counted->total += counted->bytes;
	counted->callback = (MemoryContextCallback){.func = release, .arg = counted};
	MemoryContextRegisterResetCallback(own, &counted->callback);
	header->own = own;
	return header;
}

static Header *
allocate(MemoryContext owner, Size count, Size element_size)
{
	Size bytes = add_size(mul_size(count, element_size), sizeof(Header));
	Header *header = bytes < COUNTED_FROM ? MemoryContextAllocZero(owner, bytes)
										  : allocate_counted(owner, bytes);

	header->bytes = bytes - sizeof(Header);
	header->owner = owner;
	return header;
}

void *
lsh_big_alloc(Size count, Size element_size)
{
	return allocate(CurrentMemoryContext, count, element_size) + 1;
}

void *
lsh_big_resize(void *array, Size count, Size element_size)
{
	const Header *old = (Header *) array - 1;
	Header *new = allocate(old->owner, count, element_size);
	Size bytes = Min(old->bytes, new->bytes);

	for (Size done = 0; done < bytes; done += PIECE)
	{
		CHECK_FOR_INTERRUPTS();
		memcpy((char *) (new + 1) + done, (char *) array + done, Min(PIECE, bytes - done));
	}
	lsh_big_free(array);
	return new + 1;
}

void
lsh_big_free(void *array)
{
	Header *header;

	if (array == NULL)
		return;
	header = (Header *) array - 1;
	if (header->own == NULL)
	{
		pfree(header);
		return;
	}

	/* Giving back a large array takes a while, and several often go in a row. */
	CHECK_FOR_INTERRUPTS();
	MemoryContextDelete(header->own);
}

void
lsh_require_memory(double bytes, const char *what)
{
	if (bytes > 1024.0 * maintenance_work_mem)
		ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("%s need %.0f MB, but maintenance_work_mem is %d MB", what,
							   ceil(bytes / 0x1p20), maintenance_work_mem / 1024),
						errhint("SET maintenance_work_mem = '%.0fMB';", ceil(bytes / 0x1p20))));
}
