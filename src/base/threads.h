/* Sharing pure arithmetic between cores. */
#ifndef LSH_THREADS_H
#define LSH_THREADS_H

typedef void (*LshTask)(void *context, int index);

/*
 * Call task(context, i) for i from 0 to count - 1, on as many cores as a parallel query may use.
 * A task only computes on memory that it was given: it must not allocate, report or check for
 * interrupts, and should take well under 10 ms.  No thread outlives the call.  It can be cancelled.
 */
extern void lsh_parallel_for(int count, LshTask task, void *context);

/* The same, for tasks that take roughly this long in all: work too short to pay gets no thread. */
extern void lsh_parallel_work(int count, double nanoseconds, LshTask task, void *context);

#endif
