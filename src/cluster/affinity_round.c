/* Buckets of bounded size, and damped message passing inside them. */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/select.h"
#include "base/sort_key.h"
#include "base/threads.h"
#include "cluster/affinity_round.h"
#include "cluster/kmeans.h"
#include "kernel/messages.h"

/* Costs are in units of the price.  A greater one is as hopeless, and would swamp a float's sums.
 */
#define MAX_COST 1e4

/* Costs vary at random by this share, so that rows placed alike do not defer to each other. */
#define JITTER 1e-6

/*
 * A message forgets its past in 1 / (1 - damping) iterations.  In those units: how long the
 * exemplars must stay the same (scikit-learn's 15 iterations at damping 0.5), and how long they may
 * keep changing before that counts as oscillation.
 */
#define STABLE_TIME 7.5
#define OSCILLATION_TIME 30

/* Damping is not raised past this. */
#define MAX_DAMPING 0.95

/* Messages that a task updates, and coordinates that it compares, in a few milliseconds. */
#define TASK_MESSAGES 4000000
#define TASK_COORDINATES 8000000

/* Bytes of matrices for the buckets that are worked on together. */
#define BATCH_BYTES (4 << 20)

typedef struct Bucket
{
	const int32 *members;
	LshMessages messages;
	bool *is_exemplar; /* [count] */
	int priced;		   /* rows of the cost matrix that are filled */
	double damping;
	int iterations;
	int since_damped; /* iterations at this damping */
	int unchanged;	  /* iterations with these exemplars */
	bool converged;
	bool done;
} Bucket;

typedef struct Work
{
	const LshGroups *groups;
	LshRound *round;
	float *direction; /* [dims] scratch */
	uint64 *keys;	  /* [count] scratch */
	Bucket *batch;
	int batched;
	int batch_size;
	char *matrices; /* [batch_size * bucket_bytes] */
	Size bucket_bytes;
} Work;

/* Fill some more rows of the cost matrix. */
static void
price_rows(const Work *work, Bucket *bucket)
{
	const LshPoints *points = &work->groups->points;
	const LshMessages *messages = &bucket->messages;
	int rows = Max(1, TASK_COORDINATES / (messages->count * (points->width + LSH_MAX_LANES)));

	for (; rows > 0 && bucket->priced < messages->count; rows--)
	{
		int row = bucket->priced++;
		int group = bucket->members[row];
		float *cost = messages->cost + (Size) row * messages->stride;
		double factor = work->groups->weight[group] / work->round->price;
		uint64 seed = lsh_hash_add(work->round->seed, group);

		for (int column = 0; column < messages->count; column++)
		{
			const float *other = lsh_point(points, bucket->members[column]);
			double exact =
				column == row ? 1 : factor * lsh_distance2(points, lsh_point(points, group), other);

			cost[column] =
				(float) (Min(exact, MAX_COST) * (1 + JITTER * lsh_uniform(lsh_mix(seed + column))));
		}
		for (int column = messages->count; column < messages->stride; column++)
			cost[column] = LSH_UNUSED_COST;
	}
}

static void
iterate(const LshRound *round, Bucket *bucket)
{
	const LshMessages *messages = &bucket->messages;
	double memory = 1 / (1 - bucket->damping);
	int stable_iter =
		round->stable_iter ? round->stable_iter : (int) Min(STABLE_TIME * memory, PG_INT32_MAX);
	int exemplars = 0;

	LSH_KERNEL(lsh_pass_messages)(messages, (float) bucket->damping);
	bucket->unchanged++;
	for (int row = 0; row < messages->count; row++)
	{
		bool is_exemplar = messages->evidence[row] > 0;

		if (is_exemplar != bucket->is_exemplar[row])
			bucket->unchanged = 0;
		bucket->is_exemplar[row] = is_exemplar;
		exemplars += is_exemplar;
	}
	bucket->converged = exemplars > 0 && bucket->unchanged >= stable_iter;
	bucket->done = ++bucket->iterations >= round->max_iter || bucket->converged;

	if (++bucket->since_damped >= OSCILLATION_TIME * memory &&
		bucket->unchanged < stable_iter / 2 && bucket->damping < MAX_DAMPING)
	{
		bucket->damping = Min((1 + bucket->damping) / 2, MAX_DAMPING);
		bucket->since_damped = 0;
	}
}

/* Give each row its cheapest exemplar.  With none yet, the row with the most evidence is one. */
static void
choose_leaders(const LshRound *round, Bucket *bucket)
{
	const LshMessages *messages = &bucket->messages;
	int likeliest = 0;

	for (int row = 1; row < messages->count; row++)
		if (messages->evidence[row] > messages->evidence[likeliest])
			likeliest = row;
	bucket->is_exemplar[likeliest] = true;

	for (int row = 0; row < messages->count; row++)
	{
		const float *cost = messages->cost + (Size) row * messages->stride;
		int best = bucket->is_exemplar[row] ? row : likeliest;

		for (int column = 0; column < messages->count && best != row; column++)
			if (bucket->is_exemplar[column] && cost[column] < cost[best])
				best = column;
		round->leader[bucket->members[row]] = bucket->members[best];
	}
}

/* A task: take one bucket a few milliseconds further. */
static void
advance_bucket(void *context, int index)
{
	const Work *work = context;
	Bucket *bucket = &work->batch[index];
	int steps = TASK_MESSAGES / (bucket->messages.count * bucket->messages.stride);

	if (bucket->done)
		return;
	price_rows(work, bucket);
	if (bucket->priced < bucket->messages.count)
		return;
	for (int step = 0; step <= steps && !bucket->done; step++)
		iterate(work->round, bucket);
	if (bucket->done)
		choose_leaders(work->round, bucket);
}

static void
finish_batch(Work *work)
{
	LshRound *round = work->round;

	for (int index = 0; index < work->batched; index++)
	{
		const Bucket *bucket = &work->batch[index];

		while (!bucket->done)
			lsh_parallel_for(work->batched, advance_bucket, work);
		round->iterations = Max(round->iterations, bucket->iterations);
		round->converged &= bucket->converged;
	}
	work->batched = 0;
}

static Size
bucket_bytes(int count)
{
	return CACHELINEALIGN(sizeof(float) * LSH_PADDED(count) * (3 * (Size) count + 4));
}

static void
add_bucket(Work *work, const int32 *members, int count)
{
	float *memory = (float *) (work->matrices + work->batched * work->bucket_bytes);
	int stride = LSH_PADDED(count);
	Size cells = (Size) count * stride;
	float *rest = memory + 3 * cells;

	if (count == 1)
	{
		work->round->leader[members[0]] = members[0];
		return;
	}
	memset(memory, 0, bucket_bytes(count));
	work->batch[work->batched++] = (Bucket){
		.members = members,
		.messages = {count, stride, memory, memory + cells, memory + 2 * cells, rest,
					 rest + 2 * stride},
		.is_exemplar = (bool *) (rest + 3 * stride),
		.damping = work->round->damping,
	};
	if (work->batched == work->batch_size)
		finish_batch(work);
}

/*
 * Sort members by a 2-stable projection, under which near rows have near values.  A category counts
 * as a corner of a simplex with edges as long as a mismatch.
 */
static void
sort_by_projection(Work *work, int32 *members, int count, uint64 seed)
{
	const LshPoints *points = &work->groups->points;
	int32 *order;

	for (int column = 0; column < points->dims; column++)
		work->direction[column] = (float) lsh_normal(lsh_hash_add(seed, column));
	for (int i = 0; i < count; i++)
	{
		const float *point = lsh_point(points, members[i]);
		double value = LSH_KERNEL(lsh_project_row)(point, work->direction, points->dims);

		CHECK_FOR_INTERRUPTS();
		for (int column = points->dims; column < points->width; column++)
			value += sqrt(points->mismatch[column - points->dims] / 2) *
					 lsh_normal(lsh_hash_double(lsh_hash_add(seed, column), point[column]));
		work->keys[i] = lsh_sort_key(value);
	}
	order = lsh_order(work->keys, count);
	for (int i = 0; i < count; i++)
		order[i] = members[order[i]];
	memcpy(members, order, sizeof(int32) * count);
	lsh_big_free(order);
}

/*
 * A bucket that is too large is cut by one more hash function, as in an LSH forest.  One width for
 * all would leave dense places with more rows than a matrix can hold.
 */
static void
hash_into_buckets(Work *work, int32 *members, int count, uint64 seed)
{
	int buckets = (count + work->round->bucket_size - 1) / work->round->bucket_size;
	int lower = (int) ((int64) count * (buckets / 2) / buckets);

	if (buckets == 1)
	{
		add_bucket(work, members, count);
		return;
	}
	sort_by_projection(work, members, count, seed);
	hash_into_buckets(work, members, lower, lsh_mix(seed + 1));
	hash_into_buckets(work, members + lower, count - lower, lsh_mix(seed + 2));
}

void
lsh_affinity_round(const LshGroups *groups, LshRound *round)
{
	int count = groups->points.count;
	int32 *members = lsh_big_array(int32, count);
	Work work = {
		.groups = groups,
		.round = round,
		.direction = palloc(sizeof(float) * groups->points.dims),
		.keys = lsh_big_array(uint64, count),
		.bucket_bytes = bucket_bytes(Min(count, round->bucket_size)),
	};

	work.batch_size =
		(int) Min(BATCH_BYTES / work.bucket_bytes, (Size) (count / round->bucket_size)) + 1;
	work.batch = palloc(sizeof(Bucket) * work.batch_size);
	work.matrices = lsh_big_alloc(work.batch_size, work.bucket_bytes);
	round->leader = lsh_big_array(int32, count);
	round->exemplars = round->iterations = 0;
	round->converged = true;

	for (int group = 0; group < count; group++)
		members[group] = group;
	hash_into_buckets(&work, members, count, round->seed);
	finish_batch(&work);
	for (int group = 0; group < count; group++)
		round->exemplars += round->leader[group] == group;

	lsh_big_free(members);
	lsh_big_free(work.keys);
	lsh_big_free(work.matrices);
	pfree(work.direction);
	pfree(work.batch);
}
