/* Opening a source: its features, its key, and the caller's rights. */
#include "postgres.h"

#include "access/genam.h"
#include "access/relation.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteHandler.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/bounds.h"
#include "pg/caseless.h"
#include "pg/key.h"
#include "pg/query.h"
#include "pg/reader.h"
#include "pg/source.h"

static bool
may_read(const LshSource *source, const LshColumn *column)
{
	return pg_class_aclcheck(source->relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK ||
		   pg_attribute_aclcheck(source->relid, column->number, GetUserId(), ACL_SELECT) ==
			   ACLCHECK_OK;
}

static LshColumn *
column_numbered(const LshSource *source, AttrNumber number)
{
	ListCell *cell;

	foreach (cell, source->columns)
		if (((LshColumn *) lfirst(cell))->number == number)
			return lfirst(cell);
	return NULL;
}

/* Its columns in their order, or NIL. */
static List *
primary_key(const LshSource *source)
{
	List *columns = NIL;
	Oid constraint;

	if (get_primary_key_attnos(source->relid, true, &constraint) == NULL)
		return NIL;

	Relation index = index_open(get_constraint_index(constraint), AccessShareLock);

	for (int i = 0; index->rd_index->indisvalid && i < index->rd_index->indnkeyatts; i++)
		columns = lappend(columns, column_numbered(source, index->rd_index->indkey.values[i]));
	index_close(index, AccessShareLock);
	return columns;
}

static void
resolve_key(LshSource *source, List *names)
{
	ListCell *cell;

	source->key = names != NIL ? lsh_find_columns(source->columns, names, source->sql_name)
							   : primary_key(source);
	foreach (cell, source->key)
		if (names == NIL && !may_read(source, lfirst(cell)))
		{
			source->key = NIL;
			break;
		}
	source->key_is_unique = lsh_key_is_guaranteed(source);

	/* The primary key of a parent by inheritance claims nothing about its children's rows. */
	source->key_given = names != NIL || (source->key != NIL && !lsh_has_heirs(source->relid));
}

/* Whether the column identifies or refers to a row, and so measures nothing. */
static bool
is_identifier(const LshSource *source, Relation relation, const LshColumn *column)
{
	Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(relation), column->number - 1);
	ListCell *cell;

	if (attribute->attidentity || list_member_ptr(source->key, column) ||
		list_member_ptr(primary_key(source), column))
		return true;
	if (attribute->atthasdef && !attribute->attgenerated)
	{
		Node *value = strip_implicit_coercions(build_column_default(relation, column->number));

		if (IsA(value, FuncExpr) && ((FuncExpr *) value)->funcid == F_NEXTVAL)
			return true;
	}
	foreach (cell, RelationGetFKeyList(relation))
	{
		const ForeignKeyCacheInfo *reference = lfirst(cell);

		for (int i = 0; i < reference->nkeys; i++)
			if (reference->conkey[i] == column->number)
				return true;
	}
	return false;
}

static bool
has_kind(const LshColumn *column, LshFeatureKind wanted)
{
	LshFeatureKind kind;

	return lsh_type_kind(column->type, &kind) && kind == wanted;
}

static bool
is_default_feature(const LshSource *source, Relation relation, const LshColumn *column)
{
	return (has_kind(column, LSH_NUMBER) || has_kind(column, LSH_ARRAY)) &&
		   column != source->weight && !list_member_ptr(source->groups, column) &&
		   may_read(source, column) && !is_identifier(source, relation, column);
}

/* With "prefer_arrays", numbers are taken only if there is no array. */
static List *
default_features(const LshSource *source, Relation relation, List *categorical, bool prefer_arrays)
{
	bool numbers = true;
	List *taken = NIL;
	List *left = NIL;
	ListCell *cell;

	foreach (cell, source->columns)
		if (prefer_arrays && has_kind(lfirst(cell), LSH_ARRAY))
			numbers = false;
	foreach (cell, source->columns)
	{
		LshColumn *column = lfirst(cell);

		if (list_member_ptr(categorical, column) || ((numbers || !has_kind(column, LSH_NUMBER)) &&
													 is_default_feature(source, relation, column)))
			taken = lappend(taken, column);
		else
			left = lappend(left, column);
	}
	if (taken == NIL)
		ereport(
			ERROR,
			(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			 errmsg("%s has no numeric columns to use as features", source->sql_name),
			 errdetail("Its columns are %s.", lsh_column_list(left, "")),
			 errhint("Name the features. If numbers were loaded as text, cast them in a view.")));
	ereport(NOTICE, (errmsg("using features %s", lsh_column_list(taken, "")),
					 left != NIL ? errdetail("Left out: %s.", lsh_column_list(left, "")) : 0));
	return taken;
}

/* Everything but the features.  The caller closes the relation. */
static LshSource *
begin_source(Oid relid, const LshOptions *options, Relation *opened)
{
	LshSource *source = palloc0(sizeof(LshSource));
	Relation relation = try_relation_open(relid, AccessShareLock);

	if (relation == NULL)
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_TABLE),
						errmsg("the relation with OID %u does not exist", relid)));
	source->relid = relid;
	source->relkind = relation->rd_rel->relkind;
	source->name = pstrdup(RelationGetRelationName(relation));
	source->sql_name = lsh_relation_sql(relid);
	source->seed = options->seed;
	if (source->relkind != RELKIND_RELATION && source->relkind != RELKIND_PARTITIONED_TABLE &&
		source->relkind != RELKIND_VIEW && source->relkind != RELKIND_MATVIEW &&
		source->relkind != RELKIND_FOREIGN_TABLE)
		ereport(ERROR, (errcode(ERRCODE_WRONG_OBJECT_TYPE),
						errmsg("\"%s\" cannot be a source", source->name),
						errhint("Name a table, view, materialized view or foreign table.")));

	/* Each query checks its own columns.  This keeps messages from those with no right at all. */
	if (pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) != ACLCHECK_OK &&
		pg_attribute_aclcheck_all(relid, GetUserId(), ACL_SELECT, ACLMASK_ANY) != ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, get_relkind_objtype(source->relkind), source->name);

	source->columns = lsh_columns_of(RelationGetDescr(relation));
	resolve_key(source, options->key);
	source->groups = lsh_find_columns(source->columns, options->by, source->sql_name);
	if (options->weight_column != NULL)
	{
		source->weight = lsh_find_column(source->columns, options->weight_column, source->sql_name);
		lsh_weight_type(source->weight->name, source->weight->type);
	}
	*opened = relation;
	return source;
}

/* Any row will do, since a row of another length is an error.  With none, no length is wrong. */
static void
measure_feature(const LshSource *source, const LshColumn *column, int reduced_dims,
				LshFeature *feature)
{
	const char *name = quote_identifier(column->name);
	Datum value = 0;

	if (feature->kind == LSH_SPARSE ||
		lsh_query_value(psprintf("SELECT %s FROM %s WHERE %s IS NOT NULL LIMIT 1", name,
								 source->sql_name, name),
						&value))
		lsh_feature_measure(feature, column->type, value, reduced_dims);
}

/* The space of source->features as they are. */
static LshSpace *
space_of_features(const LshSource *source, List *categorical, LshMetric metric, LshMissing missing,
				  int reduced_dims)
{
	LshFeature *features = lsh_features_of(source->features, categorical);
	ListCell *cell;

	foreach (cell, source->features)
	{
		LshFeature *feature = &features[foreach_current_index(cell)];

		if (lsh_is_vector_kind(feature->kind))
			measure_feature(source, lfirst(cell), reduced_dims, feature);
	}
	return lsh_space_create(features, list_length(source->features), metric, missing);
}

/* A scan needs one feature.  If there is no default, this gives a column to stand in, else NIL. */
static List *
stand_in_feature(const LshSource *source, Relation relation)
{
	ListCell *cell;

	foreach (cell, source->columns)
		if (is_default_feature(source, relation, lfirst(cell)))
			return NIL;
	return list_truncate(list_concat_copy(source->groups, source->columns), 1);
}

static LshSource *
open_source(Oid relid, const LshOptions *options, bool needs_features)
{
	Relation relation;
	LshSource *source = begin_source(relid, options, &relation);
	List *categorical = lsh_find_columns(source->columns, options->categorical, source->sql_name);
	ListCell *cell;

	if (options->features != NIL)
		source->features = lsh_find_columns(source->columns, options->features, source->sql_name);
	else if (!needs_features && categorical == NIL)
		source->features = categorical = stand_in_feature(source, relation);
	if (source->features == NIL)
		source->features = default_features(source, relation, categorical, false);
	relation_close(relation, NoLock);

	source->space = space_of_features(source, categorical, options->metric, options->missing,
									  options->reduced_dims);
	lsh_centers_ignore_case_as(options->init_model, source->space);
	source->unlisted_text = palloc(sizeof(bool) * list_length(source->features));
	foreach (cell, source->features)
		source->unlisted_text[foreach_current_index(cell)] =
			lsh_is_unlisted_text(lfirst(cell), categorical);
	return source;
}

LshSource *
lsh_source_open(Oid relid, const LshOptions *options)
{
	return open_source(relid, options, true);
}

LshSource *
lsh_source_open_to_sample(Oid relid, const LshOptions *options)
{
	LshSource *source = open_source(
		relid, options, options->prune || (options->sampler != LSH_UNIFORM && options->by == NIL));

	source->whole_rows = true;
	return source;
}

/* A space of bare points takes on the source's default features, if they are as many numbers. */
static void
adopt_features(LshSource *source, Relation relation, LshSpace *space)
{
	bool one_array = space->nfeatures == 1 && space->features[0].kind == LSH_ARRAY;
	const LshSpace *own;

	source->features = default_features(source, relation, NIL, one_array);
	own = space_of_features(source, NIL, space->metric, space->missing, LSH_MAX_DIMS);
	if (own->dims != space->dims || space->ncat > 0 || own->nsparse > 0)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("the model's features have no names, and do not match those of %s",
						source->sql_name),
				 errdetail("It has %d numbers and %d categories, and the source has %d numbers.",
						   space->dims, space->ncat, own->dims),
				 errhint("Name them with the option \"features\" when making the model.")));
	space->features = own->features;
	space->nfeatures = own->nfeatures;
}

/* A bare sparse point is read from the source's only column that could hold one. */
static void
adopt_sparse_feature(LshSource *source, LshSpace *space)
{
	ListCell *cell;

	foreach (cell, source->columns)
	{
		LshNumberType type;

		if (lsh_number_type(((LshColumn *) lfirst(cell))->type, &type) && lsh_is_sparse_type(&type))
			source->features = lappend(source->features, lfirst(cell));
	}
	if (space->nfeatures > 1 || list_length(source->features) != 1)
		ereport(
			ERROR,
			(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			 errmsg("the model's features have no names, and cannot be found in %s",
					source->sql_name),
			 errdetail(
				 "That takes a model of one sparse feature, and a source with one sparse column."),
			 errhint("Name them with the option \"features\" when making the model.")));
	space->features[0].name = ((LshColumn *) linitial(source->features))->name;
}

LshSource *
lsh_source_open_as(Oid relid, LshSpace *space, const LshOptions *options)
{
	Relation relation;
	LshSource *source = begin_source(relid, options, &relation);

	source->space = space;
	if (space->features[0].name == NULL && space->nsparse > 0)
		adopt_sparse_feature(source, space);
	else if (space->features[0].name == NULL)
		adopt_features(source, relation, space);
	else
		for (int f = 0; f < space->nfeatures; f++)
			source->features = lappend(
				source->features, lsh_find_column(source->columns, lsh_space_feature_name(space, f),
												  source->sql_name));
	relation_close(relation, NoLock);
	return source;
}
