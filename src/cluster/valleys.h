/* Whether rows thin out along a line. */
#ifndef LSH_VALLEYS_H
#define LSH_VALLEYS_H

/* Rows are counted in so many bins from one place to another, and so many beyond each. */
#define LSH_BINS_BETWEEN 16
#define LSH_BINS_BEYOND 8
#define LSH_BINS (LSH_BINS_BETWEEN + 2 * LSH_BINS_BEYOND)

typedef struct LshProfile
{
	double counts[LSH_BINS];
} LshProfile;

/* Count a row that lies at "along", which is 0 at one place and 1 at the other. */
static inline void
lsh_profile_add(LshProfile *profile, double along, double count)
{
	double bin = LSH_BINS_BEYOND + LSH_BINS_BETWEEN * along;

	if (bin >= 0 && bin < LSH_BINS)
		profile->counts[(int) bin] += count;
}

/*
 * Whether the counts dip between the two places by more than chance explains.  If values are
 * rounded, "step" is how far that sets them apart along the line.  "pieces" is how many
 * there are to test, since each is a chance to see a valley that is not there.
 */
extern bool lsh_profile_has_valley(const LshProfile *profile, double step, int pieces);

#endif
