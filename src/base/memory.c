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
#include "base/threads.h"

/* Smaller arrays are too few to matter, and are not counted against the budget. */
#define COUNTED_FROM ((Size) 64 * 1024)

/* The rest of maintenance_work_mem is left for centres and for the executor. */
#define BUDGET_SHARE 0.7

/* Zeroing and copying go by pieces of this size, so that they can be cancelled. */
#define PIECE ((Size) 2 * 1024 * 1024)

/* Smaller arrays mostly reuse pages that the process has touched before. */
#define SHARED_FROM (8 * PIECE)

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
	void *mapping;
} Counted;

typedef struct Span
{
	char *start;
	Size bytes;
	bool mapped;
} Span;

static Size resident_bytes;
static Size mapped_bytes;

static void
release(void *arg)
{
	Counted *counted = arg;

	if (counted->mapping == NULL)
		resident_bytes -= counted->bytes;
	else
	{
		munmap(counted->mapping, counted->bytes);
		mapped_bytes -= counted->bytes;
	}
}

/* The file is closed at once, which unlinks it; its space lasts as long as the mapping. */
static void *
map_temporary_file(Size bytes)
{
	char zero = 0;
	File file;
	void *mapping = MAP_FAILED;

	if (temp_file_limit >= 0 && mapped_bytes + bytes > (Size) temp_file_limit * 1024)
		ereport(ERROR,
				(errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				 errmsg("the sample does not fit in temp_file_limit (%dkB)", temp_file_limit),
				 errhint("Raise maintenance_work_mem or lower sample_size.")));
	PrepareTempTablespaces();
	file = OpenTemporaryFile(false);

	/* Writing the last byte reports the size to the statistics.  A hole could later fault. */
	if (FileWrite(file, &zero, 1, (off_t) bytes - 1, WAIT_EVENT_BUFFILE_WRITE) == 1)
	{
		do
			errno = posix_fallocate(FileGetRawDesc(file), 0, (off_t) bytes);
		while (errno == EINTR);
		if (errno == 0)
			mapping =
				mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, FileGetRawDesc(file), 0);
	}
	if (mapping == MAP_FAILED)
		ereport(ERROR, (errcode_for_file_access(),
						errmsg("could not spill %zu bytes to a temporary file: %m", bytes),
						errhint("Raise maintenance_work_mem or lower sample_size.")));
	FileClose(file);
	return mapping;
}

/* The first touch of a page costs more than most of what is then done with it, so cores share that.
 */
static void
prepare_piece(void *context, int piece)
{
	const Span *span = context;
	char *start = span->start + piece * PIECE;
	Size bytes = Min(PIECE, span->bytes - piece * PIECE);

	if (!span->mapped)
		memset(start, 0, bytes);
#ifdef MADV_POPULATE_WRITE
	else
		(void) madvise(start, bytes, MADV_POPULATE_WRITE);
#endif
}

static Header *
allocate_counted(MemoryContext owner, Size bytes)
{
	MemoryContext own = AllocSetContextCreate(owner, "lshsample array", ALLOCSET_SMALL_SIZES);
	Counted *counted = MemoryContextAllocZero(own, sizeof(Counted));
	char *start;

	if ((double) (resident_bytes + bytes) <= BUDGET_SHARE * 1024 * maintenance_work_mem)
	{
		start = MemoryContextAllocHuge(own, bytes);
		resident_bytes += bytes;
	}
	else
	{
		start = counted->mapping = map_temporary_file(bytes);
		mapped_bytes += bytes;
	}
	counted->bytes = bytes;
	counted->callback = (MemoryContextCallback){.func = release, .arg = counted};
	MemoryContextRegisterResetCallback(own, &counted->callback);
	lsh_parallel_work((int) ((bytes + PIECE - 1) / PIECE),
					  bytes >= SHARED_FROM ? (double) bytes / 2 : 0, prepare_piece,
					  &(Span){start, bytes, counted->mapping != NULL});
	((Header *) start)->own = own;
	return (Header *) start;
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
	if (header->own != NULL)
		MemoryContextDelete(header->own);
	else
		pfree(header);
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
