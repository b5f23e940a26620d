/* Every argument and option: its type, its range and where it applies. */
#ifndef LSH_OPTION_TABLE_H
#define LSH_OPTION_TABLE_H

#include "pg/arguments.h"

typedef enum LshOptionType
{
	LSH_OPTION_BOOL,
	LSH_OPTION_INT,
	LSH_OPTION_SEED,
	LSH_OPTION_NUMBER,
	LSH_OPTION_CHOICE,	/* an enum */
	LSH_OPTION_NAME,	/* of a column */
	LSH_OPTION_NAMES,	/* a List of them */
	LSH_OPTION_WEIGHTS, /* a List of LshFeatureWeight */
	LSH_OPTION_INIT		/* a choice, centres or a model */
} LshOptionType;

#define LSH_BIT(member) (1U << (member))

typedef struct LshOption
{
	const char *name;
	LshOptionType type;
	Size field;			 /* its offset in LshOptions */
	const char *example; /* a valid value, in JSON */

	bool is_argument; /* in some calls */
	Size position;	  /* its offset in LshPositions */

	/* Sets of LSH_BIT.  No algorithms or no samplers means all of them. */
	unsigned calls; /* where it may stand in "options" */
	unsigned algorithms;
	unsigned samplers;
	bool serves_pruning; /* applies with any sampler while pruning is on */

	double min;
	double max;
	bool above_min; /* the end itself is out of range */
	bool below_max;
	bool takes_auto; /* "auto" leaves it unset */

	const char *const *choices; /* ends with NULL */
	int first_choice;			/* the enum's value for choices[0] */
} LshOption;

/* Ends with a NULL name.  The arguments come first. */
extern const LshOption lsh_option_table[];

/* Where the call has this argument, counting from 1, or 0. */
static inline int
lsh_option_position(const LshOption *option, const LshPositions *positions)
{
	return option->is_argument ? *(const int *) ((const char *) positions + option->position) : 0;
}

/* The entry for a key of "options".  A name that this call does not take is an error. */
extern const LshOption *lsh_option_find(const char *name, LshCall call,
										const LshPositions *positions);

/* Raise an error unless the option has an effect with this algorithm and sampler. */
extern void lsh_option_check_applies(const LshOption *option, const LshOptions *options);

/* The enum's value for one of option->choices, in any letter case.  Other text is an error. */
extern int lsh_option_choose(const LshOption *option, const char *text);

#endif
