/* The type lshsample.sketch, and which sketches can merge.  docs/formats.md gives the bytes. */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "access/detoast.h"
#include "common/base64.h"
#include "libpq/pqformat.h"
#include "utils/fmgrprotos.h"

#include "pg/caseless.h"
#include "pg/compat.h"
#include "pg/sketch_type.h"
#include "sample/pick.h"

#define WHAT "lshsample sketch"
#define FORMAT_VERSION 1

/* Its text is a third longer, and pg_dump fails on a row whose text is over 1 GB. */
#define MOST_MEGABYTES 750

/* Small enough to stay in the cache between being fetched and being read. */
#define SLICE_BYTES (96 * 1024)

typedef struct Slices
{
	LshPieces pieces;
	struct varlena *stored;
	struct varlena *current;
	int32 offset;
} Slices;

void
lsh_sketch_value_remember(LshSketchValue *value, const LshOptions *options)
{
	*value = (LshSketchValue){
		value->sketch,	options->scale,	 options->category_weight, options->feature_weights,
		options->width, options->hashes, options->tables};
}

bool
lsh_sets_scaling(const LshOptions *options)
{
	return options->scale != LSH_SCALE_AUTO || options->feature_weights != NIL ||
		   !isnan(options->category_weight);
}

void
lsh_sketch_value_recall(const LshSketchValue *value, LshOptions *options)
{
	if (value->sketch->design.space->scaled && lsh_sets_scaling(options))
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("a sketch with a template takes its scaling from the template"),
						errhint("Give those options when fitting the template.")));
	if (options->scale == LSH_SCALE_AUTO)
		options->scale = value->scale;
	if (isnan(options->category_weight))
		options->category_weight = value->category_weight;
	if (options->feature_weights == NIL)
		options->feature_weights = value->feature_weights;
	options->width = value->width;
	options->hashes = value->hashes;
	options->tables = value->tables;
}

/* NaN, for unset, is stored as a flag. */
static void
walk_optional(LshCodec *codec, const char *name, double *number, double min, double max)
{
	bool set = !isnan(*number);

	lsh_codec_bool(codec, name, &set);
	if (set)
		lsh_codec_double(codec, name, number, min, max);
	else
		*number = NAN;
}

/* All that comes before the rows. */
static void
walk_head(LshCodec *codec, LshSketchValue *value, LshDesign *design)
{
	int version = FORMAT_VERSION;
	int count = list_length(value->feature_weights);

	lsh_codec_int(codec, "version", &version, 1, PG_INT32_MAX);
	if (version > FORMAT_VERSION)
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("this sketch has format version %d, and version %d is the newest known",
						version, FORMAT_VERSION),
				 errhint("Install the release of lshsample that made it, or a later one.")));
	lsh_design_walk(codec, design);
	lsh_codec_require(codec,
					  design->sampler != LSH_STRATIFIED && !design->grouped && !design->placed &&
						  !design->ids_from_places && !design->deferred && !design->count_repeats,
					  "It has settings that only a scan can have.");

	value->scale = lsh_codec_enum(codec, "scale", value->scale, lsh_scaling_names);
	walk_optional(codec, "category_weight", &value->category_weight, 0, LSH_MAX_FEATURE_WEIGHT);
	lsh_codec_int(codec, "feature_weights", &count, 0, design->space->nfeatures);
	for (int i = 0; i < count; i++)
	{
		LshFeatureWeight *weight;

		if (lsh_codec_reading(codec))
			value->feature_weights =
				lappend(value->feature_weights, palloc0(sizeof(LshFeatureWeight)));
		weight = list_nth(value->feature_weights, i);
		lsh_codec_string(codec, "feature", &weight->feature);
		lsh_codec_require(codec, weight->feature != NULL, "A feature weight has no name.");
		lsh_codec_double(codec, "weight", &weight->weight, 0, LSH_MAX_FEATURE_WEIGHT);
	}
	walk_optional(codec, "width", &value->width, DBL_TRUE_MIN, DBL_MAX);
	lsh_codec_int(codec, "hashes", &value->hashes, 0, LSH_MAX_HASHES);
	lsh_codec_int(codec, "tables", &value->tables, 0, LSH_MAX_TABLES);
}

void
lsh_sketch_value_write(LshCodec *codec, LshSketchValue *value)
{
	walk_head(codec, value, &value->sketch->design);
	lsh_sketch_walk_rows(codec, value->sketch);
}

static char *
list_features(const LshSpace *space)
{
	StringInfoData list;

	initStringInfo(&list);
	for (int f = 0; f < space->nfeatures; f++)
	{
		const LshFeature *feature = &space->features[f];

		appendStringInfo(&list, "%s%s (%s", f > 0 ? ", " : "",
						 feature->name != NULL ? feature->name : "unnamed",
						 lsh_feature_kind_names[lsh_stored_kind(feature)]);
		if (lsh_is_vector_kind(feature->kind))
			appendStringInfo(&list, " of %d", feature->length);
		appendStringInfoChar(&list, ')');
	}
	return list.data;
}

/* Heads that are stored alike agree in everything. */
static bool
same_head(LshSketchValue a, LshDesign a_design, LshSketchValue b, LshDesign b_design)
{
	StringInfoData bytes[2];

	for (int i = 0; i < 2; i++)
	{
		LshCodec *codec;

		initStringInfo(&bytes[i]);
		codec = lsh_codec_to_bytes(&bytes[i]);
		walk_head(codec, i == 0 ? &a : &b, i == 0 ? &a_design : &b_design);
		lsh_codec_finish(codec);
	}
	return bytes[0].len == bytes[1].len && memcmp(bytes[0].data, bytes[1].data, bytes[0].len) == 0;
}

/* Why the sketches cannot merge, or NULL.  They may differ in size and in the seed of their ids. */
static const char *
obstacle(const LshSketchValue *ours, const LshSketchValue *theirs, LshDesign other)
{
	const LshDesign *own = &ours->sketch->design;

	other.size = own->size;
	other.spare = own->spare;
	if (own->space->scaled != other.space->scaled)
		return "One was made with a template and the other without.";
	if (own->space->metric != other.space->metric)
		return "One has the euclidean metric and the other the cosine metric.";
	if (!lsh_space_same_features(own->space, other.space))
		return psprintf("One has the features %s, and the other has %s.", list_features(own->space),
						list_features(other.space));
	if (own->weighted != other.weighted)
		return "One has row weights and the other has none.";
	if (own->space->missing != other.space->missing)
		return psprintf("The option \"missing\" is \"%s\" in one and \"%s\" in the other.",
						lsh_missing_names[own->space->missing],
						lsh_missing_names[other.space->missing]);
	if (own->sampler != other.sampler)
		return psprintf("One has sampler \"%s\" and the other \"%s\".",
						lsh_sampler_names[own->sampler], lsh_sampler_names[other.sampler]);
	if (same_head(*ours, *own, *theirs, other))
		return NULL;
	return own->space->scaled
			   ? "They were made with different templates, or different hash options."
			   : "They were made with different options for scaling or hashing.";
}

void
lsh_sketch_value_add(LshCodec *codec, LshSketchValue *value, MemoryContext context)
{
	LshSketchValue other = {0};
	LshDesign design;
	bool cases_differ = false;

	if (value->sketch == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(context);

		walk_head(codec, &other, &design);
		other.sketch = lsh_sketch_create(&design);
		*value = other;
		MemoryContextSwitchTo(caller);
	}
	else
	{
		LshDesign *own = &value->sketch->design;
		const char *reason;

		walk_head(codec, &other, &design);

		/* With a template, the rows were counted by their categories as they were. */
		if (!own->hashed)
		{
			cases_differ |= lsh_space_ignore_case_as(own->space, design.space);
			cases_differ |= lsh_space_ignore_case_as(design.space, own->space);
		}
		reason = obstacle(value, &other, design);
		if (reason != NULL)
			ereport(
				ERROR,
				(errcode(ERRCODE_DATA_EXCEPTION), errmsg("these sketches cannot be merged"),
				 errdetail("%s", reason),
				 errhint("Make them from the same features, with the same options and template.")));

		/* The larger size, so that the result does not depend on which came first. */
		own->size = Max(own->size, design.size);
		own->spare = Max(own->spare, design.spare);
	}
	lsh_sketch_walk_rows(codec, value->sketch);
	if (cases_differ)
		lsh_sketch_lower_case(value->sketch);
}

Datum
lsh_sketch_value_to_datum(LshSketchValue *value)
{
	StringInfoData bytes;
	LshCodec *codec;

	lsh_sketch_settle(value->sketch);
	pq_begintypsend(&bytes);
	codec = lsh_codec_to_bytes(&bytes);
	lsh_sketch_value_write(codec, value);
	lsh_codec_finish(codec);
	if (bytes.len > MOST_MEGABYTES * 1024 * 1024)
		ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("a sketch cannot take more than %d MB", MOST_MEGABYTES),
						errdetail("A larger one could not be dumped."),
						errhint("Lower the option \"sample_size\".")));
	return PointerGetDatum(pq_endtypsend(&bytes));
}

static const char *
next_slice(LshPieces *pieces, Size *length)
{
	Slices *slices = (Slices *) pieces;

	if (slices->current != NULL)
		pfree(slices->current);
	slices->current = detoast_attr_slice(slices->stored, slices->offset, SLICE_BYTES);
	*length = VARSIZE_ANY_EXHDR(slices->current);
	if (*length == 0)
		elog(ERROR, "a stored sketch is shorter than its pointer says");
	slices->offset += (int32) *length;
	return VARDATA_ANY(slices->current);
}

/* Of a sketch in a table, a merge needs only the start: its counters and its first rows. */
void
lsh_sketch_value_add_datum(Datum stored, LshSketchValue *value, MemoryContext context)
{
	Slices slices = {{next_slice}, (struct varlena *) DatumGetPointer(stored), NULL, 0};
	Size length = toast_raw_datum_size(stored) - VARHDRSZ;
	LshCodec *codec;

	if (VARATT_IS_EXTERNAL_ONDISK(slices.stored) && toast_datum_size(stored) >= length)
		codec = lsh_codec_from_pieces(&slices.pieces, length, WHAT);
	else /* in memory, or compressed at the user's wish */
	{
		bytea *bytes = DatumGetByteaPP(stored);

		codec = lsh_codec_from_bytes(VARDATA_ANY(bytes), length, WHAT);
	}
	lsh_sketch_value_add(codec, value, context);
	lsh_codec_finish(codec);
}

static Datum
checked(bytea *bytes)
{
	LshSketchValue value = {0};

	lsh_sketch_value_add_datum(PointerGetDatum(bytes), &value, CurrentMemoryContext);
	lsh_sketch_free(value.sketch);
	return PointerGetDatum(bytes);
}

PG_FUNCTION_INFO_V1(lsh_sql_sketch_in);
Datum
lsh_sql_sketch_in(PG_FUNCTION_ARGS)
{
	const char *text = PG_GETARG_CSTRING(0);
	int length = (int) strlen(text);
	int room = length / 4 * 3 + 3;
	bytea *bytes = palloc(VARHDRSZ + room);
	int decoded = pg_b64_decode(text, length, (void *) VARDATA(bytes), room);

	if (decoded < 0)
		ereport(ERROR, (errcode(ERRCODE_INVALID_TEXT_REPRESENTATION), errmsg("invalid %s", WHAT),
						errdetail("The text of a sketch is base64, without blanks.")));
	SET_VARSIZE(bytes, VARHDRSZ + decoded);
	return checked(bytes);
}

PG_FUNCTION_INFO_V1(lsh_sql_sketch_out);
Datum
lsh_sql_sketch_out(PG_FUNCTION_ARGS)
{
	bytea *bytes = PG_GETARG_BYTEA_PP(0);
	int length = (int) VARSIZE_ANY_EXHDR(bytes);
	int room = (length / 3 + 1) * 4;
	char *text = palloc(room + 1);

	text[pg_b64_encode((void *) VARDATA_ANY(bytes), length, text, room)] = '\0';
	PG_RETURN_CSTRING(text);
}

PG_FUNCTION_INFO_V1(lsh_sql_sketch_recv);
Datum
lsh_sql_sketch_recv(PG_FUNCTION_ARGS)
{
	return checked(DatumGetByteaP(DirectFunctionCall1(bytearecv, PG_GETARG_DATUM(0))));
}

PG_FUNCTION_INFO_V1(lsh_sql_sketch_from_bytea);
Datum
lsh_sql_sketch_from_bytea(PG_FUNCTION_ARGS)
{
	return checked(PG_GETARG_BYTEA_P(0));
}
