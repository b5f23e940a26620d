/* Testing a histogram for a valley: a run of bins with a clearly fuller run on either side. */
#include "postgres.h"

#include <math.h>

#include "cluster/valleys.h"

/* Peaks and valleys are runs of 1, 2, 4 ... bins. */
#define WIDEST_RUN 8

/* Rows in a valley are at most this share as thick as on either side. */
#define VALLEY_DEPTH 0.75

/* It needs so much evidence for each factor of e in the rows, since more rows show more quirks. */
#define VALLEY_EVIDENCE 0.25

/* Rounded values are blurred by this many steps, which fills the gaps between them. */
#define STEP_BLUR 0.4

typedef struct Run
{
	double count;
	int bins;
} Run;

/* The log-likelihood ratio for "low" being a valley beside "peak". */
static double
evidence(Run peak, Run low)
{
	double share = VALLEY_DEPTH * low.bins / (VALLEY_DEPTH * low.bins + peak.bins);
	double both = peak.count + low.count;

	if (low.count >= share * both)
		return 0;
	return peak.count * log(peak.count / (both * (1 - share))) +
		   (low.count > 0 ? low.count * log(low.count / (both * share)) : 0);
}

/* Whether some run of the bins from "first" to before "end" stands above the low one. */
static bool
has_peak(const double *before, int first, int end, Run low, float needed)
{
	for (Run peak = {0, 1}; peak.bins <= WIDEST_RUN; peak = (Run){0, 2 * peak.bins})
	{
		for (int bin = first; bin + peak.bins <= end; bin++)
			peak.count = Max(peak.count, before[bin + peak.bins] - before[bin]);

		/* Rounding to float hides the last bits, in which C libraries differ. */
		if ((float) evidence(peak, low) > needed)
			return true;
	}
	return false;
}

/* Spread each bin's count over the others, by a Gaussian with a deviation of so many bins. */
static LshProfile
blur(const LshProfile *profile, double deviation)
{
	LshProfile blurred = {{0}};
	double kernel[LSH_BINS] = {1}, sum = 1;

	for (int apart = 1; apart < LSH_BINS && deviation > 0; apart++)
	{
		kernel[apart] = (float) exp(-0.5 * (apart / deviation) * (apart / deviation));
		sum += 2 * kernel[apart];
	}
	for (int from = 0; from < LSH_BINS; from++)
		for (int to = 0; to < LSH_BINS; to++)
			blurred.counts[to] += profile->counts[from] * kernel[abs(to - from)] / sum;
	return blurred;
}

bool
lsh_profile_has_valley(const LshProfile *profile, double step, int pieces)
{
	LshProfile blurred = blur(profile, STEP_BLUR * step * LSH_BINS_BETWEEN);
	double before[LSH_BINS + 1] = {0};

	for (int bin = 0; bin < LSH_BINS; bin++)
		before[bin + 1] = before[bin] + blurred.counts[bin];

	float needed = (float) (VALLEY_EVIDENCE * log1p(before[LSH_BINS]) + log(pieces / 2.0));

	for (int bins = 1; bins <= WIDEST_RUN; bins *= 2)
		for (int first = LSH_BINS_BEYOND; first + bins <= LSH_BINS - LSH_BINS_BEYOND; first++)
		{
			Run low = {before[first + bins] - before[first], bins};

			if (has_peak(before, 0, first, low, needed) &&
				has_peak(before, first + bins, LSH_BINS, low, needed))
				return true;
		}
	return false;
}
