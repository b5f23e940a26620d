/*
 * Sharing pure arithmetic between cores.
 *
 * The backend is not thread-safe, so helper threads live only inside one call, block every signal,
 * and are joined before an interrupt is served.
 */
#include "postgres.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <unistd.h>

#include "access/parallel.h"
#include "miscadmin.h"
#include "optimizer/cost.h"
#include "port/atomics.h"

#include "base/threads.h"

#define MAX_HELPERS 63

/* Tasks keep their scratch space on the stack, and some C libraries give threads very little. */
#define STACK_BYTES ((size_t) 2 * 1024 * 1024)

/* Starting and joining a thread takes some 50 microseconds, so each must get several times that. */
#define NANOSECONDS_PER_THREAD 250e3

typedef struct Job
{
	LshTask task;
	void *context;
	uint32 count;
	pg_atomic_uint32 next;
	pg_atomic_uint32 paused;
} Job;

static int
cpu_count(void)
{
#ifdef CPU_COUNT
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0)
		return CPU_COUNT(&allowed);
#endif
	return (int) Max(sysconf(_SC_NPROCESSORS_ONLN), 1);
}

static int
helpers_for(int count, double nanoseconds)
{
	int helpers = (int) Min(nanoseconds / NANOSECONDS_PER_THREAD, count) - 1;

	helpers = Min(helpers, Min(max_parallel_workers_per_gather, max_parallel_workers));
	if (helpers <= 0 || IsParallelWorker())
		return 0;
	helpers = Min(helpers, MAX_HELPERS);
	return Min(helpers + 1, cpu_count()) - 1;
}

/* Run the next task, if there is one. */
static bool
run_one(Job *job)
{
	uint32 index = pg_atomic_fetch_add_u32(&job->next, 1);

	if (index >= job->count)
		return false;
	job->task(job->context, (int) index);
	return true;
}

static void *
help(void *job)
{
	while (!pg_atomic_read_u32(&((Job *) job)->paused) && run_one(job))
		;
	return NULL;
}

/* Returns how many started.  The caller does the work of any that the system refused. */
static int
start_helpers(Job *job, pthread_t *threads, int wanted)
{
	pthread_attr_t attributes;
	sigset_t all;
	sigset_t before;
	int started = 0;

	if (pthread_attr_init(&attributes) != 0)
		return 0;
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	while (started < wanted && pthread_create(&threads[started], &attributes, help, job) == 0)
		started++;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	return started;
}

void
lsh_parallel_work(int count, double nanoseconds, LshTask task, void *context)
{
	int helpers = helpers_for(count, nanoseconds);
	Job job = {.task = task, .context = context, .count = count};

	if (helpers == 0)
	{
		for (int i = 0; i < count; i++)
		{
			CHECK_FOR_INTERRUPTS();
			task(context, i);
		}
		return;
	}

	pg_atomic_init_u32(&job.next, 0);
	pg_atomic_init_u32(&job.paused, 0);
	while (pg_atomic_read_u32(&job.next) < job.count)
	{
		pthread_t threads[MAX_HELPERS];
		int started = start_helpers(&job, threads, helpers);

		while (run_one(&job) && !(INTERRUPTS_PENDING_CONDITION() && INTERRUPTS_CAN_BE_PROCESSED()))
			;
		pg_atomic_write_u32(&job.paused, 1);
		for (int i = 0; i < started; i++)
			pthread_join(threads[i], NULL);
		pg_atomic_write_u32(&job.paused, 0);
		CHECK_FOR_INTERRUPTS();
	}
}

void
lsh_parallel_for(int count, LshTask task, void *context)
{
	lsh_parallel_work(count, count * NANOSECONDS_PER_THREAD, task, context);
}
