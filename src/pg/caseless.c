/* Putting stored categories into lower case. */
#include "postgres.h"

#include "miscadmin.h"

#include "pg/caseless.h"
#include "pg/category.h"

bool
lsh_space_ignore_case_as(LshSpace *space, const LshSpace *other)
{
	bool changed = false;

	for (int f = 0; f < Min(space->nfeatures, other->nfeatures); f++)
	{
		LshFeature *feature = &space->features[f];

		if (feature->kind == LSH_CATEGORY && !feature->caseless && other->features[f].caseless)
			changed = feature->caseless = true;
	}
	return changed;
}

static void
lower_point(const LshSpace *space, LshNames *names, double *point)
{
	CHECK_FOR_INTERRUPTS();
	for (int f = 0; f < space->nfeatures; f++)
	{
		double *code = &point[space->features[f].offset];
		const char *text = space->features[f].caseless ? lsh_names_text(names, *code) : NULL;

		if (text != NULL)
			*code = lsh_caseless_code(names, text, (int) strlen(text));
	}
}

void
lsh_centers_ignore_case_as(LshModel *model, const LshSpace *other)
{
	if (model == NULL || !lsh_space_ignore_case_as(model->space, other))
		return;
	for (int i = 0; i < model->k; i++)
		lower_point(model->space, model->names, model->clusters[i].center);
}

/* Each row is put again, so that only the names in use remain. */
void
lsh_sketch_lower_case(LshSketch *sketch)
{
	const LshSpace *space = sketch->design.space;
	double *point = palloc_array(double, space->width);
	LshTermNote *notes = palloc_array(LshTermNote, space->nsparse);
	LshNames *before = sketch->names;
	MemoryContext caller = MemoryContextSwitchTo(sketch->context);

	sketch->names = lsh_names_create();
	MemoryContextSwitchTo(caller);
	for (int e = 0; e < sketch->count; e++)
	{
		lsh_store_get(&sketch->points, e, point);
		lower_point(space, before, point);
		if (space->nsparse > 0)
			memcpy(notes, lsh_sketch_notes(sketch, e), sizeof(LshTermNote) * space->nsparse);
		lsh_sketch_put_point(sketch, e, point, notes, before);
	}
	lsh_names_free(before);
	pfree(notes);
	pfree(point);
}
