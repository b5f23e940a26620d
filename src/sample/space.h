/*
 * What a point is, and how far apart two are.
 *
 * A raw point is "width" doubles: "dims" numbers in their columns' own units, then "ncat" category
 * codes.  The squared distance in scaled units is
 *
 *     sum over numbers of ((a - b) * scale)^2  +  sum over unequal categories of scale^2.
 *
 * Under the cosine metric the scaled numbers are first brought to unit length, the origin is zero,
 * and users are shown half that squared distance, which is 1 - cos.
 */
#ifndef LSH_SPACE_H
#define LSH_SPACE_H

#include "base/codec.h"
#include "base/options.h"

typedef enum LshFeatureKind
{
	LSH_NUMBER,
	LSH_DATE, /* the three kinds of instant are seconds since 1970-01-01 UTC */
	LSH_TIMESTAMP,
	LSH_TIMESTAMPTZ,
	LSH_INTERVAL, /* seconds, as extract(epoch) counts them */
	LSH_ARRAY,	  /* a numeric array or a dense pgvector value */
	LSH_CATEGORY,
	LSH_SPARSE /* terms, reduced to "length" numbers; see sample/terms.h */
} LshFeatureKind;

extern const char *const lsh_feature_kind_names[];

static inline bool
lsh_is_vector_kind(LshFeatureKind kind)
{
	return kind == LSH_ARRAY || kind == LSH_SPARSE;
}

typedef struct LshFeature
{
	char *name; /* NULL if the points came without names */
	LshFeatureKind kind;
	int length;	   /* doubles that it takes in a point */
	int offset;	   /* of the first of them */
	bool caseless; /* a category whose text is read in lower case */
} LshFeature;

/* A caseless category is stored as a kind of its own. */
#define LSH_STORED_CASELESS (LSH_SPARSE + 1)

/* The feature's place in lsh_feature_kind_names. */
static inline int
lsh_stored_kind(const LshFeature *feature)
{
	return feature->caseless ? LSH_STORED_CASELESS : (int) feature->kind;
}

typedef struct LshSpace
{
	int nfeatures;
	LshFeature *features; /* in the caller's order */
	int dims;
	int ncat;
	int width;	 /* dims + ncat */
	int nsparse; /* features of kind LSH_SPARSE */
	LshMetric metric;
	LshMissing missing;
	bool scaled;	/* false until the arrays below have been fitted to data */
	double *origin; /* [dims] a robust middle, subtracted before rounding to float */
	double *scale;	/* [width] */
	double *mean;	/* [dims] stands in for a missing number under LSH_MISSING_MEAN */
	double gain;	/* a power of two that brings typical scaled distances near 1 */
} LshSpace;

/* Takes name, kind and length from "features" and sets their offsets.  Scales start at 1. */
extern LshSpace *lsh_space_create(LshFeature *features, int nfeatures, LshMetric metric,
								  LshMissing missing);
extern LshSpace *lsh_space_copy(const LshSpace *space);

/* Walks fields into the enclosing object.  Reading allocates *space. */
extern void lsh_space_walk(LshCodec *codec, LshSpace **result);

/* Whether points of one can be read as points of the other: names, kinds, lengths and metric. */
extern bool lsh_space_same_features(const LshSpace *a, const LshSpace *b);

/* Its name, or "x2" if it has none. */
extern char *lsh_space_feature_name(const LshSpace *space, int feature);

/* "methane", "embedding[3]" or "x2", for position 0 to width - 1 of a point. */
extern char *lsh_space_position_name(const LshSpace *space, int position);

/*
 * Apply the rule for missing numbers to a raw point, in place.  Returns -1 if the point is usable,
 * or else the index of the feature at fault.  Under LSH_MISSING_ERROR that is an error if "raise".
 */
extern int lsh_space_clean(const LshSpace *space, double *point, bool raise);

/* A usable raw point in scaled units (less the origin, unit length under cosine), and back. */
extern void lsh_space_scale(const LshSpace *space, const double *raw, double *scaled);
extern void lsh_space_unscale(const LshSpace *space, const double *scaled, double *raw);

/* The distance that users see for a squared one in scaled units, and back. */
extern double lsh_space_shown_distance(const LshSpace *space, double distance2);
extern double lsh_space_distance2_of_shown(const LshSpace *space, double shown);

#endif
