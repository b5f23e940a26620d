/* Balls that hold the ordinary rows of a sample, whatever their shape and however many clusters. */
#ifndef LSH_COVER_H
#define LSH_COVER_H

#include "cluster/kmeans.h"
#include "cluster/spread.h"

/* The most balls that lsh_cover_create gives the core. */
#define LSH_CORE_BALLS 64

/* Up to so many dimensions, a background and a tail differ little in their shells of remoteness. */
#define LSH_FEW_DIMS 3

/* Fewer rows of noise than this are outliers, and no background. */
#define LSH_BACKGROUND_ROWS 32

typedef struct LshCover
{
	const LshSample *sample;
	LshPoints points;  /* the sample's; where there are numbers, categories add no distance */
	LshKmeans *kmeans; /* the caller's, or NULL */
	float *no_mismatch;
	LshPoints balls; /* those of the core, then those of groups found outside it */
	float *radius;
	int core_balls;
	int isolated_balls; /* up to here, the groups lie beyond the core's tail */
	double typical_radius;
	double dense_level; /* a bucket with more rows than this is too full for chance */

	int32 *ball;		  /* [count] the ball that the row is deepest in, or least far outside */
	float *remoteness;	  /* [count] its distance from that ball's centre, in radii */
	double tail_end;	  /* a row more remote than this is noise */
	double trusted_end;	  /* and one more remote than this may be */
	bool near_background; /* much noise begins so close to the balls that it passes for a tail */
} LshCover;

/*
 * NULL if the sample is too small or too scattered to call any row unusual.  Some row is never
 * noise.  If the caller has prepared the sample's points, "kmeans" saves time; else it is NULL.
 */
extern LshCover *lsh_cover_create(const LshSample *sample, LshKmeans *kmeans, uint64 seed);

/* A new cover of the same sample, with these k cells as its core; or NULL. */
extern LshCover *lsh_cover_refit(const LshCover *cover, const float *centers,
								 const LshSpread *spread, int k);

/* Accepts NULL. */
extern void lsh_cover_free(LshCover *cover);

/* The columns that count towards its distances. */
static inline int
lsh_cover_dims(const LshCover *cover)
{
	return cover->points.dims > 0 ? cover->points.dims : cover->points.ncat;
}

static inline bool
lsh_cover_is_noise(const LshCover *cover, int row)
{
	return cover != NULL && cover->remoteness[row] > cover->tail_end;
}

/* A heap of equal rows has no fence, and yet lies off a centre that other rows pull. */
static inline double
lsh_cover_radius(const LshSpread *spread, double least)
{
	return Max(Max(spread->fence, least), 1.001 * spread->upper);
}

/* The most that a whole cluster's radius may be, if the typical ball is a piece of it. */
extern double lsh_cover_usual_radius(const LshCover *cover);

/* In cover_core.c: the density above which a row is no background, and the weight's share there. */
extern double lsh_dense_level(const LshSample *sample, double *share);

/* A density that at least this share of the weight exceeds. */
extern double lsh_level_of_densest(const LshSample *sample, double share);

/* In cover_doubt.c: the share of the weight that is noise.  Sets *rows to its rows. */
extern double lsh_cover_noise_share(const LshCover *cover, int *rows);
extern int lsh_cover_count_distinct(const LshCover *cover, const int32 *rows, int count);

/* Whether its noise is to be believed.  "core" lists the rows that its balls were fitted to. */
extern bool lsh_cover_is_credible(const LshCover *cover, const int32 *core, int count);

/* For cover_groups.c: fit cells to some rows, from "k" seeds or, with no "random", the first k. */
extern LshSpread *lsh_cover_fit(const LshCover *cover, const int32 *rows, int count, int *k,
								pg_prng_state *random, float **centers);
extern void lsh_cover_add_ball(LshCover *cover, const float *center, double radius);

/*
 * Move each row that is in no ball, and no more remote than "from", to one of the balls from
 * "first" on, if it is within "limit" radii of that.
 */
extern void lsh_cover_claim(LshCover *cover, int first, double from, double limit);

/*
 * In cover_groups.c: of the rows with a remoteness between these, how many times as thick the inner
 * half lies as the outer.  NaN if they are too few to tell.
 */
extern double lsh_cover_thinning(const LshCover *cover, double from, double to);

/* In cover_groups.c: give balls to the groups among the rows more remote than "beyond". */
extern void lsh_cover_groups(LshCover *cover, double beyond);

#endif
