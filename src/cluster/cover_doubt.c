/*
 * Whether to believe the noise that a cover leaves.
 *
 * Much noise is not believed of a core that is only the commonest values of discrete data, the
 * zeros of a column, or the peak of a broader mass, such as a machine's idle state.
 */
#include "postgres.h"

#include <math.h>

#include "base/loop.h"
#include "base/memory.h"
#include "base/select.h"
#include "cluster/cover.h"
#include "cluster/groups.h"

/* Such a core is doubted if it leaves more of the weight than this as noise. */
#define MUCH_NOISE 0.03

/* Heaps in single columns are judged from so many rows. */
#define HEAP_ROWS 64

/* Noise that thins out outwards by more than this may be a tail, whatever its shells show. */
#define TAIL_THINNING 2.0

/* Around several clusters it is one only if their buckets are at most so many times as full. */
#define TAIL_STEP 12
#define STEP_ROWS 255

double
lsh_cover_noise_share(const LshCover *cover, int *rows)
{
	double noise = 0, total = 0;

	*rows = 0;
	foreach_row (row, cover->points.count)
	{
		total += cover->sample->weight[row];
		noise += cover->sample->weight[row] * lsh_cover_is_noise(cover, row);
		*rows += lsh_cover_is_noise(cover, row);
	}
	return noise / total;
}

/* Whether the core's balls are all pieces of one cluster. */
static bool
core_is_single(const LshCover *cover)
{
	double width = 2 * lsh_cover_usual_radius(cover);

	for (int j = 1; j < cover->core_balls; j++)
		if (lsh_distance2(&cover->balls, cover->balls.values, lsh_point(&cover->balls, j)) >
			width * width)
			return false;
	return true;
}

int
lsh_cover_count_distinct(const LshCover *cover, const int32 *rows, int count)
{
	LshPoints points = lsh_points_subset(&cover->points, rows, count);
	LshGroups equals = lsh_groups_of_equals(&points, cover->sample->weight);
	int distinct = equals.points.count;

	lsh_groups_free(&equals);
	lsh_big_free(points.values);
	return distinct;
}

/* Whether most of these rows have one value in this column. */
static bool
is_heaped(const LshPoints *points, const int32 *rows, int count, int column)
{
	float value = 0;
	int lead = 0;

	/* Boyer and Moore's vote, in which a value with the share p leads by at least 2 p - 1. */
	for (int i = 0; i < count; i++)
	{
		value = lead == 0 ? lsh_point(points, rows[i])[column] : value;
		lead += lsh_point(points, rows[i])[column] == value ? 1 : -1;
	}
	return 2 * lead > count;
}

/* Whether most noise is unusual only in the columns where the core is heaped on one value. */
static bool
noise_only_leaves_heaps(const LshCover *cover, const int32 *core, int count)
{
	const LshPoints *points = &cover->points;
	int32 rows[HEAP_ROWS];
	double others2[HEAP_ROWS] = {0};
	int probes = 0, ordinary = 0;

	for (int row = 0; row < points->count && probes < HEAP_ROWS; row++)
		if (lsh_cover_is_noise(cover, row))
			rows[probes++] = row;
	for (int column = 0; column < points->dims; column++)
		if (!is_heaped(points, core, Min(count, HEAP_ROWS), column))
			for (int i = 0; i < probes; i++)
			{
				double offset = lsh_point(points, rows[i])[column] -
								lsh_point(&cover->balls, cover->ball[rows[i]])[column];

				others2[i] += offset * offset;
			}
	for (int i = 0; i < probes; i++)
		ordinary += sqrt(others2[i]) <= cover->tail_end * cover->radius[cover->ball[rows[i]]];
	return points->dims > 0 && 2 * ordinary > probes;
}

/* The median density of the first rows that are noise, or that are not. */
static double
median_density(const LshCover *cover, bool noise)
{
	double density[STEP_ROWS];
	int count = 0;

	for (int row = 0; row < cover->points.count && count < STEP_ROWS; row++)
		if (lsh_cover_is_noise(cover, row) == noise)
			density[count++] = cover->sample->density[row];
	return count > 0 ? lsh_select(density, count, count / 2) : 0;
}

/* The peak of a skewed cluster gets such small balls that its own slope looks like a background. */
static bool
noise_is_tail(const LshCover *cover)
{
	return lsh_cover_dims(cover) <= LSH_FEW_DIMS &&
		   (core_is_single(cover) ||
			median_density(cover, false) < TAIL_STEP * median_density(cover, true)) &&
		   lsh_cover_thinning(cover, cover->tail_end, INFINITY) > TAIL_THINNING;
}

bool
lsh_cover_is_credible(const LshCover *cover, const int32 *core, int count)
{
	int rows;
	double noise = lsh_cover_noise_share(cover, &rows);

	if (noise > 0.5 && core_is_single(cover))
		return false;
	if (noise > MUCH_NOISE && noise_is_tail(cover))
		return false;
	if (rows == 0 || (rows >= LSH_BACKGROUND_ROWS && noise <= MUCH_NOISE))
		return true;
	return 3 * lsh_cover_count_distinct(cover, core, count) >= 2 * count &&
		   !noise_only_leaves_heaps(cover, core, count);
}
