/* Labels that stay on the workers of Citus. */
#include "postgres.h"

#include "access/table.h"
#include "catalog/namespace.h"
#include "executor/spi.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/varlena.h"

#include "pg/output_citus.h"
#include "pg/output_rows.h"
#include "pg/query.h"
#include "pg/shards.h"

/* Whether the labels have the column that spreads the source.  A primary key must hold it. */
static bool
can_follow(const LshShape *shape, const LshDistribution *source)
{
	for (int i = 0; i < list_length(shape->columns) - LSH_LABEL_COLUMNS; i++)
		if (strcmp(((LshColumn *) list_nth(shape->columns, i))->name, source->column) == 0)
			return true;
	return false;
}

void
lsh_citus_colocate(const LshOutput *output, const LshShape *shape)
{
	const LshPart *labels = &output->parts[LSH_PART_LABELS];
	const LshDistribution *source = lsh_citus_distribution(shape->source->relid);

	if (source == NULL || !source->by_hash || isAnyTempNamespace(output->schema))
		return;
	if (!can_follow(shape, source))
	{
		ereport(NOTICE, (errmsg("reading the rows of %s over the network to label them",
								shape->source->sql_name),
						 errhint("To keep the labels on the workers, put column \"%s\" in the key.",
								 source->column)));
		return;
	}

	/* Citus refuses triggers because they see one shard.  The mark does nothing. */
	int level = NewGUCNestLevel();

	lsh_set_for_now("citus.enable_unsafe_triggers", "on");
	lsh_execute(psprintf("SELECT pg_catalog.create_distributed_table(%s, %s, colocate_with => %s)",
						 quote_literal_cstr(labels->sql_name), quote_literal_cstr(source->column),
						 quote_literal_cstr(shape->source->sql_name)));
	AtEOXact_GUC(true, level);
}

void
lsh_citus_keep_local(const char *sql)
{
	const char *propagation = "citus.enable_ddl_propagation";
	int level = NewGUCNestLevel();

	/* Citus would come to the same end, but with a warning. */
	if (GetConfigOption(propagation, true, false) != NULL)
		lsh_set_for_now(propagation, "off");
	lsh_execute(sql);
	AtEOXact_GUC(true, level);
}

static void
check_distributed_labels(const LshPart *labels, const LshShape *shape, const LshDistribution *kept)
{
	const LshDistribution *source = lsh_citus_distribution(shape->source->relid);

	if (source == NULL || source->colocation != kept->colocation ||
		strcmp(source->column, kept->column) != 0 || !can_follow(shape, source))
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("the labels in %s cannot be colocated with %s", labels->sql_name,
							   shape->source->sql_name),
						errdetail("Both must be in one colocation group, and be distributed by the "
								  "same column of the key."),
						errhint("Drop that table, which keeps the cluster numbers, or use another "
								"output.")));

	/* Policies skip rows in silence, which would leave a mix of two runs. */
	if (check_enable_rls(labels->relid, InvalidOid, true) == RLS_ENABLED)
		ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
						errmsg("row security keeps this run from replacing every row of %s",
							   labels->sql_name),
						errhint("Run as a role that bypasses it, or use another output.")));
}

void
lsh_citus_check_table(const LshPart *part, const LshShape *shape)
{
	Relation table = table_open(part->relid, NoLock);
	bool managed = lsh_citus_manages(table);

	table_close(table, NoLock);
	if (!managed)
		return;

	const LshDistribution *kept = lsh_citus_distribution(part->relid);

	/* Citus cannot read the rows that a run has gathered, nor analyze a table after writing it
	 * here. */
	if (part->kind != LSH_PART_LABELS || kept == NULL)
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("cannot write to %s, because Citus manages it", part->sql_name),
						errhint("Drop any foreign key between it and a table of Citus, or call "
								"undistribute_table on it.")));
	check_distributed_labels(part, shape, kept);
}

static char *
insert_sql(const LshPart *labels, const LshShape *shape)
{
	int count = list_length(labels->written);

	return psprintf("INSERT INTO %s AS kept (%s) SELECT %s", labels->sql_name,
					lsh_written_sql(labels, 0, count, ""),
					lsh_labels_select_sql(shape->source, shape->columns, "$1"));
}

/* A DELETE asks each table that it joins for row addresses, but not one inside a DISTINCT. */
static char *
keys_sql(const LshSource *source)
{
	if (lsh_has_addresses(source->relid))
		return source->sql_name;
	return psprintf("(SELECT DISTINCT %s FROM %s)", lsh_column_list(source->key, ""),
					source->sql_name);
}

List *
lsh_citus_label_sql(const LshPart *labels, const LshShape *shape)
{
	int count = list_length(labels->written);
	char *insert = insert_sql(labels, shape);

	if (labels->nkey == 0)
		return list_make2(psprintf("DELETE FROM %s", labels->sql_name), insert);
	return list_make2(
		psprintf("DELETE FROM %s AS kept WHERE NOT EXISTS (SELECT FROM %s AS fresh WHERE %s)",
				 labels->sql_name, keys_sql(shape->source), lsh_same_key_sql(labels)),
		psprintf("%s ON CONFLICT (%s) DO UPDATE SET (%s) = ROW(%s) WHERE %s", insert,
				 lsh_written_sql(labels, 0, labels->nkey, ""),
				 lsh_written_sql(labels, labels->nkey, count, ""),
				 lsh_written_sql(labels, labels->nkey, count, "excluded."),
				 lsh_differ_sql(labels, "excluded.")));
}

bool
lsh_citus_analyze_here(const LshPart *labels)
{
	Oid schema = get_rel_namespace(labels->relid);

	lsh_query_latest(
		psprintf("SELECT pg_catalog.shard_name(logicalrelid, shardid) FROM pg_catalog.pg_dist_shard"
				 " JOIN pg_catalog.pg_dist_placement USING (shardid)"
				 " JOIN pg_catalog.pg_dist_local_group USING (groupid)"
				 " WHERE logicalrelid OPERATOR(pg_catalog.=) '%u'::pg_catalog.oid",
				 labels->relid));

	const SPITupleTable *shards = SPI_tuptable;

	for (uint64 i = 0; i < shards->numvals; i++)
	{
		text *name = cstring_to_text(SPI_getvalue(shards->vals[i], shards->tupdesc, 1));
		Oid shard = get_relname_relid(strVal(llast(textToQualifiedNameList(name))), schema);

		/* If Citus made or locked it over a connection to this server, it is left to autovacuum. */
		if (OidIsValid(shard))
			lsh_execute(psprintf("ANALYZE (SKIP_LOCKED) %s", lsh_relation_sql(shard)));
	}
	return shards->numvals > 0;
}
