/* Counting rows by stratum. */
#include "postgres.h"

#include "base/memory.h"
#include "base/random.h"
#include "sample/batch.h"
#include "sample/strata.h"

typedef struct StratumIndex
{
	double code;
	int index;
	char status;
} StratumIndex;

#define SH_PREFIX index_table
#define SH_ELEMENT_TYPE StratumIndex
#define SH_KEY_TYPE double
#define SH_KEY code
#define SH_HASH_KEY(table, key) ((uint32) lsh_hash_double(0, key))
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline pg_attribute_unused()
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

LshStrata *
lsh_strata_create(const LshStrataPlan *plan)
{
	LshStrata *strata = palloc0(sizeof(LshStrata));

	strata->plan = plan;
	strata->items = lsh_big_array(LshStratum, 0);
	strata->indexes = index_table_create(CurrentMemoryContext, 16, NULL);
	for (int p = 0; p < plan->npivots; p++)
		lsh_strata_index(strata, p);
	return strata;
}

int
lsh_strata_index(LshStrata *strata, double code)
{
	const LshStrataPlan *plan = strata->plan;
	bool found;
	StratumIndex *entry = index_table_insert(strata->indexes, code, &found);
	int known;

	if (found)
		return entry->index;
	if (strata->count == plan->most)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("the rows fall into more than %d strata", plan->most),
				 errdetail("Every stratum must appear in the sample."),
				 errhint("Raise sample_size, or name columns with fewer values in \"by\".")));
	if (strata->count == strata->capacity)
	{
		strata->capacity = 2 * strata->capacity + 64;
		strata->items = lsh_big_resize(strata->items, strata->capacity, sizeof(LshStratum));
	}
	known = lsh_codes_find(plan->codes, plan->nknown, code);
	strata->items[strata->count] = (LshStratum){
		.code = code, .spread = known < 0 ? 1 : plan->spreads[known], .least_id = PG_UINT64_MAX};
	return entry->index = strata->count++;
}

double
lsh_stratum_claim(const LshStrata *strata, const LshStratum *stratum, double rows)
{
	if (strata->plan->allocation == LSH_EQUAL)
		return 1;
	return strata->plan->allocation == LSH_NEYMAN ? rows * stratum->spread : rows;
}

void
lsh_strata_walk(LshCodec *codec, LshStrata *strata)
{
	bool reading = lsh_codec_reading(codec);
	int count = strata->count;

	lsh_codec_int(codec, "strata", &count, 0, strata->plan->most);
	for (int i = 0; i < count; i++)
	{
		LshStratum stored = reading ? (LshStratum){0} : strata->items[i];
		int index;

		lsh_codec_double(codec, "stratum", &stored.code, 0, LSH_MAX_CODE);
		lsh_codec_uint64(codec, "least id", &stored.least_id);
		index = lsh_strata_index(strata, stored.code);
		strata->items[index].least_id = Min(strata->items[index].least_id, stored.least_id);
		lsh_count_walk(codec, "stratum size", &strata->items[index].rows);
	}
}
