/* Affinity propagation, a row at a time, so that an iteration reads each matrix once. */
#include <float.h>
#include <string.h>

#include "kernel/least.h"
#include "kernel/messages.h"

/* Stands for zero in messages, which damping would otherwise shrink into slow subnormal numbers. */
#define NEARLY_ZERO 1e-20f

ALWAYS_INLINE Floats
greater(Floats a, Floats b)
{
	return -lesser(-a, -b);
}

ALWAYS_INLINE void
update_availability(const LshMessages *messages, int row, float damping)
{
	size_t start = (size_t) row * messages->stride;
	const float *responsibility = messages->responsibility + start;
	float *availability = messages->availability + start;
	float own = damping * availability[row] +
				(1 - damping) * (messages->support[row] - responsibility[row] + NEARLY_ZERO);

	messages->evidence[row] = own + responsibility[row];
	for (int column = 0; column < messages->stride; column += LANES)
	{
		Floats *value = (Floats *) (availability + column);
		Floats others = *(const Floats *) (messages->support + column) +
						lesser(-*(const Floats *) (responsibility + column), (Floats){0});

		*value = damping * *value + (1 - damping) * lesser(others, splat_floats(-NEARLY_ZERO));
	}
	availability[row] = own;
}

/* The least and the second least of cost - availability. */
ALWAYS_INLINE void
two_best(const float *cost, const float *availability, int stride, float *best, float *second)
{
	Floats first = splat_floats(FLT_MAX);
	Floats next = first;
	Ints holds_best;
	int holders = 0;

	for (int column = 0; column < stride; column += LANES)
	{
		Floats net = *(const Floats *) (cost + column) - *(const Floats *) (availability + column);

		next = lesser(next, greater(first, net));
		first = lesser(first, net);
	}
	*best = least_lane(first);
	holds_best = first == *best;
	for (int lane = 0; lane < LANES; lane++)
		holders -= holds_best[lane];
	*second = holders > 1 ? *best : least_lane(select_floats(holds_best, next, first));
}

ALWAYS_INLINE void
update_responsibility(const LshMessages *messages, int row, float damping, float *support)
{
	size_t start = (size_t) row * messages->stride;
	const float *costs = messages->cost + start;
	const float *availability = messages->availability + start;
	float *responsibility = messages->responsibility + start;
	float best;
	float second;

	two_best(costs, availability, messages->stride, &best, &second);
	for (int column = 0; column < messages->stride; column += LANES)
	{
		Floats *value = (Floats *) (responsibility + column);
		Floats cost = *(const Floats *) (costs + column);
		Floats net = cost - *(const Floats *) (availability + column);
		Floats rival = select_floats(net == best, splat_floats(second), splat_floats(best));

		*value = damping * *value + (1 - damping) * (rival - cost + NEARLY_ZERO);
		*(Floats *) (support + column) -= lesser(-*value, (Floats){0});
	}
	if (responsibility[row] < 0)
		support[row] += responsibility[row];
}

void
VARIANT(lsh_pass_messages)(const LshMessages *messages, float damping)
{
	LshMessages local = *messages; /* stores through Floats may alias anything else */
	float *support = local.support + local.stride;

	memset(support, 0, sizeof(float) * local.stride);
	for (int row = 0; row < local.count; row++)
	{
		update_availability(&local, row, damping);
		update_responsibility(&local, row, damping, support);
	}
	memcpy(local.support, support, sizeof(float) * local.stride);
}

float
VARIANT(lsh_project_row)(const float *row, const float *direction, int dims)
{
	Floats sums[LSH_MAX_LANES / LANES] = {0};
	float total = 0;
	int column = 0;

	for (; column + LSH_MAX_LANES <= dims; column += LSH_MAX_LANES)
		for (int part = 0; part < LSH_MAX_LANES / LANES; part++)
			sums[part] += ((const Floats *) (row + column))[part] *
						  ((const Floats *) (direction + column))[part];
	for (int lane = 0; column > 0 && lane < LSH_MAX_LANES; lane++)
		total += sums[lane / LANES][lane % LANES];
	for (; column < dims; column++)
		total += row[column] * direction[column];
	return total;
}
