/*
 * Arrays that grow with the sample.
 *
 * While the process is within its memory budget they are ordinary memory.  Past it they are
 * temporary files mapped into memory, which the kernel may write out and drop.  Callers cannot tell
 * the difference, so no result depends on the memory setting.
 */
#ifndef LSH_MEMORY_H
#define LSH_MEMORY_H

/* Zeroed, and may pass 1 GB.  Released by lsh_big_free or with the current memory context. */
extern void *lsh_big_alloc(Size count, Size element_size);
extern void *lsh_big_resize(void *array, Size count, Size element_size);
extern void lsh_big_free(void *array); /* accepts NULL */

#define lsh_big_array(type, count) ((type *) lsh_big_alloc((count), sizeof(type)))

/* Refuse a job whose "bytes" must stay in memory but exceed the setting.  "what" is a plural. */
extern void lsh_require_memory(double bytes, const char *what);

#endif
