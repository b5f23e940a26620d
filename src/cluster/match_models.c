/*
 * Matching a model's clusters with those of the model before it, so that numbers last.
 *
 * Distances are measured as the earlier model did, since its radii are in those units.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "cluster/match.h"
#include "cluster/score.h"

/* A centre within this many radii of an old one has stayed, and is kept out of any reshuffle. */
#define STAYED_RADII 0.25

/* A centre may move this many radii, or halfway to the next old centre, and keep its number. */
#define RELATED_RADII 3

/* How many of the nearest old clusters each new one is tried with. */
#define CHOICES 16

/* With costs scaled to at most 1, this makes a long chain of moves cheaper than a lost number. */
#define UNMATCHED_COST 16

/* A smaller move, in working units, is rounding.  It matters only to clusters of radius 0. */
#define ROUNDING 1e-9

typedef struct Pairing
{
	const LshModel *before;
	const LshModel *after;
	LshRuler *ruler;
	double *old_centers; /* placed */
	double *new_centers;
	int *old_of; /* [after->k] each new cluster's match, or -1 */
	int *new_of; /* [before->k] */
} Pairing;

static double
distance_to(const Pairing *pairing, int old, const double *centers, int index)
{
	Size width = pairing->before->space->width;

	return lsh_ruler_distance(pairing->ruler, pairing->old_centers + old * width,
							  centers + index * width);
}

static double
move_of(const Pairing *pairing, int old, int new)
{
	return distance_to(pairing, old, pairing->new_centers, new);
}

static double
radius_of(const Pairing *pairing, int old)
{
	return lsh_ruler_working(pairing->ruler, pairing->before->clusters[old].radius);
}

static void
pair(Pairing *pairing, int old, int new)
{
	if (pairing->new_of[old] >= 0)
		pairing->old_of[pairing->new_of[old]] = -1;
	pairing->old_of[new] = old;
	pairing->new_of[old] = new;
}

/* On most reruns this settles every cluster, at the speed of the scoring kernel. */
static void
pair_those_that_stayed(Pairing *pairing)
{
	Size width = pairing->before->space->width;
	LshFinder *finder = lsh_finder_create(pairing->ruler, pairing->old_centers, pairing->before->k);

	for (int new = 0; new < pairing->after->k; new ++)
	{
		CHECK_FOR_INTERRUPTS();

		int old = lsh_finder_one(finder, pairing->new_centers + new *width);

		if (old < 0)
			continue;

		double move = move_of(pairing, old, new);
		int rival = pairing->new_of[old];

		if (move <= STAYED_RADII * radius_of(pairing, old) &&
			(rival < 0 || move < move_of(pairing, old, rival)))
			pair(pairing, old, new);
	}
}

/* How far an old cluster can have moved and still be itself. */
static double
range_of(const Pairing *pairing, int old)
{
	double spacing = INFINITY;

	CHECK_FOR_INTERRUPTS();
	for (int other = 0; other < pairing->before->k; other++)
		if (other != old)
			spacing = fmin(spacing, distance_to(pairing, old, pairing->old_centers, other));
	return fmax(RELATED_RADII * radius_of(pairing, old), spacing / 2);
}

/* Fill CHOICES places with the nearest free old clusters in range.  Returns the longest move. */
static double
list_choices(const Pairing *pairing, int new, const double *range, double *moves, int *targets)
{
	int count = 0;

	CHECK_FOR_INTERRUPTS();
	for (int old = 0; old < pairing->before->k; old++)
	{
		if (pairing->new_of[old] >= 0)
			continue;

		double move = move_of(pairing, old, new);

		if (!(move <= range[old]) || (count == CHOICES && move >= moves[count - 1]))
			continue;

		int place = count < CHOICES ? count++ : count - 1;

		for (; place > 0 && moves[place - 1] > move; place--)
		{
			moves[place] = moves[place - 1];
			targets[place] = targets[place - 1];
		}
		moves[place] = move;
		targets[place] = old;
	}
	return count > 0 ? moves[count - 1] : 0;
}

/* Match the clusters still free at the least sum of squared moves; within range if "related". */
static void
pair_the_rest(Pairing *pairing, bool related)
{
	const Size degree = CHOICES + 1; /* the last choice is a column of its own, for no match */
	int old_k = pairing->before->k;
	int new_k = pairing->after->k;
	double *range = palloc0_array(double, old_k);
	double *cost = palloc0_array(double, new_k *degree);
	int *targets = palloc_array(int, new_k *degree);
	double longest = ROUNDING;

	for (int old = 0; old < old_k; old++)
		if (pairing->new_of[old] < 0)
			range[old] = related ? range_of(pairing, old) : INFINITY;
	memset(targets, -1, new_k * degree * sizeof(int));
	for (int new = 0; new < new_k; new ++)
		if (pairing->old_of[new] < 0)
			longest = fmax(longest, list_choices(pairing, new, range, cost + new *degree,
												 targets + new *degree));
	for (Size i = 0; i < new_k * degree; i++)
		cost[i] = (cost[i] / longest) * (cost[i] / longest);
	for (int new = 0; new < new_k; new ++)
	{
		cost[new *degree + CHOICES] = UNMATCHED_COST;
		targets[new *degree + CHOICES] = old_k + new;
	}

	int *chosen = lsh_match_sparse(cost, targets, (int) degree, new_k, old_k + new_k);

	for (int new = 0; new < new_k; new ++)
		if (chosen[new] < old_k)
			pair(pairing, chosen[new], new);
	pfree(chosen);
	pfree(targets);
	pfree(cost);
	pfree(range);
}

static double
drift_of(const Pairing *pairing)
{
	double drift = 0;

	for (int new = 0; new < pairing->after->k; new ++)
	{
		int old = pairing->old_of[new];

		if (old < 0)
			continue;

		double move = move_of(pairing, old, new);
		double radius = pairing->before->clusters[old].radius;

		/* A cluster that was a single point has only its new radius to go by. */
		if (radius_of(pairing, old) <= ROUNDING)
			radius = move > ROUNDING ? pairing->after->clusters[new].radius : INFINITY;
		drift = fmax(drift, lsh_ruler_shown(pairing->ruler, move) / radius);
	}
	return drift;
}

static int *
unmatched(int count)
{
	return memset(palloc_array(int, count), -1, count * sizeof(int));
}

static Pairing
pair_related(const LshModel *before, const LshModel *after)
{
	LshRuler *ruler = lsh_ruler_create(before->space);
	Pairing pairing = {.before = before,
					   .after = after,
					   .ruler = ruler,
					   .old_centers = lsh_placed_centers(before, ruler),
					   .new_centers = lsh_placed_centers(after, ruler),
					   .old_of = unmatched(after->k),
					   .new_of = unmatched(before->k)};

	pair_those_that_stayed(&pairing);
	pair_the_rest(&pairing, true);
	return pairing;
}

static double
finish_with_drift(Pairing *pairing)
{
	pair_the_rest(pairing, false);

	double drift = drift_of(pairing);

	pfree(pairing->old_centers);
	pfree(pairing->new_centers);
	return drift;
}

double
lsh_model_drift(const LshModel *model, const LshModel *previous)
{
	Pairing pairing = pair_related(previous, model);

	return finish_with_drift(&pairing);
}

double
lsh_model_keep_numbers(LshModel *model, const LshModel *previous, int highest_used)
{
	Pairing pairing = pair_related(previous, model);
	int *numbers = palloc_array(int, model->k);

	model->highest_number = Max(highest_used, previous->highest_number);
	for (int new = 0; new < model->k; new ++)
	{
		int old = pairing.old_of[new];

		numbers[new] = old >= 0 ? previous->clusters[old].number : lsh_model_new_number(model);
	}

	double drift = finish_with_drift(&pairing);

	lsh_model_renumber(model, numbers);
	pfree(numbers);
	return drift;
}

int
lsh_model_new_number(LshModel *model)
{
	if (model->highest_number == PG_INT32_MAX)
		ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("no cluster number is left that was never used")));
	return ++model->highest_number;
}
