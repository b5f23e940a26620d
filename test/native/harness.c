/* Running the checks on every path of this CPU, and printing TAP. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "harness.h"

#define ROUNDS 200
#define MAX_ARRAYS 64

static const char *const path_names[] = {"plain", "avx2", "avx512"};

static struct
{
	void *start;
	size_t compared;
} arrays[MAX_ARRAYS];
static int array_count;
static uint64_t state;
static uint64_t digest;
static bool whole_numbers;
static const char *broken;

static uint64_t
draw(void)
{
	return state = lsh_hash_add(state, 1);
}

int
some(int least, int most)
{
	int span = most - least + 1;

	if (draw() % 2 == 0 && span > 20)
		span = 20;
	return least + (int) (draw() % span);
}

void *
scratch(size_t count, size_t size)
{
	if (array_count == MAX_ARRAYS)
		abort();
	arrays[array_count].compared = 0;
	return arrays[array_count++].start = calloc(count, size);
}

void *
zeros(size_t count, size_t size)
{
	void *array = scratch(count, size);

	arrays[array_count - 1].compared = count * size;
	return array;
}

#define DEFINE_ARRAY(type, name, value)                                                            \
	type *name(size_t count)                                                                       \
	{                                                                                              \
		void *array = zeros(count, sizeof(type));                                                  \
                                                                                                   \
		for (size_t i = 0; i < count; i++)                                                         \
			((type *) array)[i] = (type) (value);                                                  \
		return array;                                                                              \
	}

static double
number(void)
{
	return whole_numbers ? (double) (draw() % 3) - 1 : 6 * lsh_uniform(draw()) - 3;
}

DEFINE_ARRAY(float, some_floats, number())
DEFINE_ARRAY(double, some_doubles, number())
DEFINE_ARRAY(float, positive_floats, fabs(number()) + 0.25)
DEFINE_ARRAY(double, positive_doubles, fabs(number()) + 0.25)

int32_t *
some_indexes(size_t count, int below)
{
	int32_t *indexes = zeros(count, sizeof(int32_t));

	for (size_t i = 0; i < count; i++)
		indexes[i] = (int32_t) (draw() % below);
	return indexes;
}

void
note(double value)
{
	digest = lsh_hash_double(digest, value);
}

void
require(bool holds, const char *claim)
{
	if (!holds)
		broken = claim;
}

static uint64_t
run_on_path(const Check *check, LshIsa path)
{
	lsh_isa = path;
	digest = 0;
	broken = NULL;
	for (int round = 0; round < ROUNDS; round++)
	{
		state = round;
		whole_numbers = round % 3 == 0;
		check->run();
		while (array_count > 0)
		{
			array_count--;
			digest =
				lsh_hash_bytes(digest, arrays[array_count].start, arrays[array_count].compared);
			free(arrays[array_count].start);
		}
	}
	return digest;
}

int
main(void)
{
	int tests = 0;

	for (const Check *check = checks; check->name != NULL; check++)
	{
		uint64_t plain = 0;

		for (LshIsa path = LSH_ISA_PLAIN; path <= lsh_isa_widest(); path++)
		{
			uint64_t result = run_on_path(check, path);

			if (path == LSH_ISA_PLAIN)
				plain = result;
			printf("%s %d - %s, %s: %016" PRIx64 "\n", result == plain && !broken ? "ok" : "not ok",
				   ++tests, check->name, path_names[path], result);
			if (broken)
				printf("# does not hold: %s\n", broken);
		}
	}
#ifdef __x86_64__
	for (LshIsa path = lsh_isa_widest() + 1; path <= LSH_ISA_AVX512; path++)
		printf("ok %d # SKIP this CPU has no %s\n", ++tests, path_names[path]);
#endif
	printf("1..%d\n", tests);
	return 0;
}
