/*
 * Comparing a kernel's vector paths with its plain one.
 *
 * A check draws its inputs from the functions below and calls kernels.  It is run many times on
 * each path, with the same draws; every array that it drew must end up with the same bits on all of
 * them.
 */
#ifndef LSH_HARNESS_H
#define LSH_HARNESS_H

#include "kernel/isa.h"

typedef struct Check
{
	const char *name;
	void (*run)(void);
} Check;

extern const Check checks[]; /* ends with a NULL name */

/* From "least" to "most", both included, and more often small. */
extern int some(int least, int most);

/* Arrays of exactly this length.  In some rounds the numbers are whole, so that there are ties. */
extern float *some_floats(size_t count);
extern double *some_doubles(size_t count);
extern float *positive_floats(size_t count);
extern double *positive_doubles(size_t count);
extern int32_t *some_indexes(size_t count, int below);
extern void *zeros(size_t count, size_t size);

/* Zeroed too, but its contents may differ between paths. */
extern void *scratch(size_t count, size_t size);

/* A returned value, which must be the same on every path. */
extern void note(double value);

/* Something that must hold on every path, the plain one included. */
#define REQUIRE(holds) require(holds, #holds)
extern void require(bool holds, const char *claim);

#endif
