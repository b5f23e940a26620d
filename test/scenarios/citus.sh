#!/usr/bin/env bash
# Distributed tables, on a Citus coordinator and two workers.
. test/scenario.sh
has_extension citus || skip_all 'Citus is absent; see docs/shards.md'

# By default Citus calls itself at localhost, and some builds report statistics to their maker.
for name in main east west; do
	start_server $name 'shared_preload_libraries = citus' 'citus.shard_count = 4' \
		"citus.local_hostname = '$(host $name)'" 'citus.enable_statistics_collection = off'
	sql $name 'CREATE EXTENSION citus' 2>/dev/null
done
sql main "SELECT citus_set_coordinator_host('$(host main)', 5432)" \
	"SELECT citus_add_node('$(host east)', 5432), citus_add_node('$(host west)', 5432)" >/dev/null
install_fixtures main 2>/dev/null

# run QUERY...: with notices and errors, so that an unwanted notice fails the check.
run() {
	sql main "$@" 2>&1 || true
}

sql main >/dev/null <<'SQL'
SET client_min_messages = error;
SELECT fixtures.generate('local', 40000, dims => 8, skew => 2, noise => 0.05, sorted => true);
CREATE VIEW whole AS SELECT * FROM local OFFSET 0;
CREATE TABLE points (LIKE local, PRIMARY KEY (id));
SELECT create_distributed_table('points', 'id');
INSERT INTO points SELECT * FROM local;

-- No key, and each cluster on one shard.
CREATE TABLE bare (LIKE local);
SELECT create_distributed_table('bare', 'truth', colocate_with => 'none');
INSERT INTO bare SELECT * FROM local;

SELECT fixtures.generate('plain', 8000, dims => 2, k => 4, layout => 'columns');
CREATE TYPE mood AS ENUM ('calm', 'busy', 'wild');
CREATE TABLE mixed_here AS SELECT id, 'site ' || truth % 2 AS "Site", nullif(c1, c1 * (id % 100 = 1)::int) AS c1,
	c2::numeric(6, 4), (enum_range(NULL::mood))[truth % 3 + 1] AS mood,
	CASE id % 100 WHEN 2 THEN NULL WHEN 3 THEN 'NaN' ELSE 2::float8 END AS weight FROM plain;
CREATE TABLE mixed (LIKE mixed_here, PRIMARY KEY ("Site", id));
SELECT create_distributed_table('mixed', 'Site');
INSERT INTO mixed SELECT * FROM mixed_here;
SQL

# agree CLAIM QUERY: the query gives the same with the distributed table for @ as with a local one.
agree() {
	is "$(run "${2//@/points}")" "$(sql main "${2//@/whole}" 2>&1)" "$1"
}

fit="SELECT md5(lshsample.fit('@', '{x}', 20, sample_size => 4000, key => '{id}')::text)"
for table in points bare; do
	is "$(run "SELECT fixtures.found('local', lshsample.fit('$table', '{x}', 20))")" 20 "20 of 20 clusters in $table"
done
agree 'the model is that of the same rows in one place' "$fit"
agree 'refine passes' "${fit/4000/4000, options => \'{\"refine_passes\": 2\}\'}"
agree 'sample' "SELECT md5(string_agg(s::text, '' ORDER BY (item).id))
	FROM lshsample.sample(NULL::@, '{x}', 500, 'stratified', key => '{id}') AS s"
is "$(run "SELECT count(DISTINCT (item).id) FROM lshsample.sample(NULL::bare, '{x}', 500, prune => false)")" 500 'sample without a key'
agree 'evaluate' "SELECT rows, cost, ari FROM lshsample.evaluate(lshsample.fit('local', '{x}', 5), '@', 'truth')"
is "$(run "SELECT k FROM lshsample.choose_k('mixed', '{c1,c2}', '{2,4,6}') WHERE chosen")" 4 'choose_k'

# asked QUERY: the statements that the workers get which read the shards of "points".
asked() {
	sql main 'SET citus.log_remote_commands = on' "$1" 2>&1 | grep -E 'issuing .*public.points_[0-9]+'
}
asked "${fit/@/points}" | grep -v 'IS NOT NULL) LIMIT' >"$scratch/asked"
is "$(grep -c scan_shard "$scratch/asked") $(grep -vc scan_shard "$scratch/asked")" '8 0' \
	'each shard is asked for a pilot and a sketch, and for one row at most'

shown="SELECT id, x[1:4] AS \"Half\" FROM @ WHERE id % 7 > 0 AND date '2000-01-01' + truth < current_date"
sql main "CREATE VIEW some_points AS ${shown/@/points}" "CREATE VIEW some_whole AS ${shown/@/whole}" \
	'CREATE VIEW fenced AS SELECT * FROM points ORDER BY id LIMIT 500' 2>/dev/null
of_view="SELECT md5(lshsample.fit('some_@', '{Half}', 20, sample_size => 4000, key => '{id}')::text)"
agree 'the workers apply the filter and the columns of a view' "$of_view"
is "$(asked "${of_view/@/points}" | grep -vcE 'IS NOT NULL.* LIMIT|scan_shard')" 0 'and send none of its rows'
agree 'a sample of a view' "SELECT md5(string_agg(s::text, '' ORDER BY (item).id))
	FROM lshsample.sample(NULL::some_@, '{Half}', 300, 'uniform', key => '{id}') AS s"
ok 'a view that is not simple gets a notice' matches "$(run "SELECT lshsample.fit('fenced', '{x}', 2)::jsonb -> 'rows'")" \
	'*rows of public.fenced over the network*500'

cluster="SELECT count(*) FROM lshsample.cluster('points', '{x}', 20, sample_size => 4000, output => 'out')"
result="SELECT count(*), md5(string_agg(out::text, '' ORDER BY id)) FROM out; SELECT count(*) FROM out_runs"
colocated="SELECT count(*), count(DISTINCT colocationid) FROM pg_dist_partition WHERE logicalrelid IN"

# differing SOURCE OUTPUT COPY [OPTIONS]: rows in which the labels differ from those of a local copy.
differing() {
	local columns='id, cluster, cluster_distance, is_noise'
	sql main "SELECT FROM lshsample.label(lshsample.current_model('$1'), '$2', 'expected', '{id}', '${3:-{\}}')" >/dev/null
	run "CREATE TEMP TABLE got AS SELECT $columns FROM $1" \
		"SELECT count(*) FROM ((TABLE got EXCEPT ALL TABLE expected) UNION ALL (TABLE expected EXCEPT ALL TABLE got)) AS rows"
	sql main "SELECT lshsample.drop_output('expected')" >/dev/null
}

is "$(run "$cluster")" 20 'cluster'
is "$(run "$colocated ('points'::regclass, 'out')")" '2|1' 'the labels are colocated with the source'
is "$(differing out local)" 0 'and are those that a local table gets'
is "$(run 'SELECT bool_and(size = counted) FROM out_centers
	JOIN (SELECT cluster, count(*) AS counted FROM out WHERE NOT is_noise GROUP BY 1) AS labels USING (cluster)')" t \
	'the sizes are exact'
is "$(asked "$cluster" | grep -vcE 'IS NOT NULL. LIMIT|scan_shard|(INSERT INTO|DELETE FROM) public.out_[0-9]+')" 0 'no row leaves its worker'

space="SELECT citus_relation_size('out')"
before=$(sql main "$space")
is "$(run "$cluster" "$space")" $'20\n'"$before" 'a rerun on an unchanged source writes no labels'

sql main 'ALTER TABLE out ADD note text' "UPDATE out SET note = 'mine' WHERE id = 500" \
	'CREATE TABLE first AS SELECT id, cluster FROM out WHERE NOT is_noise'
changes="DELETE FROM @ WHERE id <= 100; INSERT INTO @ SELECT id + 40000, truth, x FROM local WHERE id BETWEEN 101 AND 400"
sql main "${changes//@/points}" "${changes//@/local}"
is "$(run "${cluster/4000/4000, seed => 7}" 'SELECT count(*), min(note) FROM out')" $'20\n40200|mine' \
	'a rerun follows the source and keeps an added column'
is "$(differing out local)" 0 'its labels are right'
is "$(run 'SELECT avg((out.cluster = first.cluster)::int) > 0.995 FROM out JOIN first USING (id)')" t 'and keep their numbers'

before=$(sql main "$result")
is "$(run BEGIN 'INSERT INTO points SELECT id + 50000, truth, x FROM points WHERE id <= 150' "$cluster" \
	'SELECT count(*) FROM out' 'SELECT rows FROM out_runs ORDER BY run DESC LIMIT 1' ROLLBACK)" $'20\n40250\n40250' \
	'rows written earlier in the transaction are seen'
is "$(sql main "$result")" "$before" 'a rollback restores the old result'
sql main 'ALTER TABLE out ADD CONSTRAINT refuses CHECK (id <> 30000) NOT VALID'
contains "$(run "$cluster")" 'violates check constraint' 'a run fails on one shard'
is "$(sql main "$result")" "$before" 'and leaves the old result'
sql main 'ALTER TABLE out DROP CONSTRAINT refuses'
stop_server west immediate
contains "$(run "$cluster")" "$(host west)" 'a lost worker is named'
resume_server west
is "$(sql main "$result")" "$before" 'and the old result is whole'

sql main "SELECT citus_move_shard_placement(shardid, nodename, 5432, '$(host west)', 5432, 'block_writes')
	FROM pg_dist_shard_placement JOIN pg_dist_shard USING (shardid)
	WHERE logicalrelid = 'out'::regclass AND nodename = '$(host east)' LIMIT 1" >/dev/null
is "$(run "$cluster")" 20 'labels can be moved with their shard'

sql main 'DROP TABLE out'
is "$(run "$cluster" 'SELECT avg((out.cluster = first.cluster)::int) > 0.995 FROM out JOIN first USING (id)')" $'20\nt' \
	'dropped labels are made again, with the same numbers'

weighted='{"weight_column": "weight"}'
is "$(run "SELECT count(*) FROM lshsample.cluster('mixed', '{c1,c2,Site,mood}', 4, options => '$weighted')")" 4 \
	'columns, categories and weights, with empty shards'
is "$(differing mixed_clusters mixed_here "$weighted")" 0 'their labels are right, those of skipped rows too'
as_view='{"weight_column": "weight", "labels": "view"}'
sql main "SELECT FROM lshsample.label(lshsample.current_model('mixed_clusters'), 'mixed', 'weighed', options => '$as_view')" >/dev/null
is "$(differing weighed mixed_here "$weighted")" 0 'also in a view'
sql main 'UPDATE mixed SET c2 = NULL WHERE id % 4 = 0'
contains "$(run "SELECT FROM lshsample.label(lshsample.current_model('mixed_clusters'), 'mixed', 'mixed_clusters')")" \
	'mostly because "c2"' 'label warns of many skipped rows'

label="SELECT count(*) FROM lshsample.label(lshsample.current_model('out'), 'bare'"
sql main "${changes//@/bare}"
is "$(run "$label, 'shown')" 'SELECT count(*) FROM shown WHERE id = 500')" $'20\n1' 'without a key the labels are a view'
is "$(differing shown local)" 0 'which is right'
is "$(asked "SELECT FROM lshsample.label(lshsample.current_model('out'), 'points', 'seen', options => '{\"labels\": \"view\"}');
	SELECT cluster, count(*) FROM seen GROUP BY 1" | grep -c 'assign.*GROUP BY')" 4 'and is computed on the workers'
copy="$label, 'copied', options => '{\"labels\": \"table\"}')"
is "$(run "$copy" "$copy" "$colocated ('bare'::regclass, 'copied')")" $'20\n20\n2|1' 'a table without a key is colocated too'
is "$(differing copied local)" 0 'and right after a rerun'
contains "$(run "$label, 'apart', '{id}')")" 'put column "truth" in the key' 'a key without the distribution column gets a notice'
is "$(differing apart local)" 0 'and labels on the coordinator'
contains "$(run "$label, 'false_key', '{truth}')")" 'is not unique' 'a false key is refused'
contains "$(run "$label, 'out', '{id}')")" 'cannot be colocated' 'so is a source that lies elsewhere than the labels'

sql main 'CREATE TABLE parted (LIKE local) PARTITION BY RANGE (id)' \
	'CREATE TABLE early PARTITION OF parted FOR VALUES FROM (0) TO (10001)' 'CREATE TABLE late PARTITION OF parted DEFAULT' \
	"SELECT create_distributed_table('parted', 'id')" 'INSERT INTO parted SELECT * FROM local' >/dev/null
rows="SELECT rows FROM lshsample.evaluate(lshsample.current_model('out'), '@')"
is "$(run "${rows/@/parted}" "${rows/@/early}")" $'40200\n9900' 'a partitioned table, and one of its partitions'

sql main 'CREATE EXTENSION IF NOT EXISTS citus_columnar' "SELECT alter_table_set_access_method('early', 'columnar')" \
	'CREATE TABLE columns (LIKE local) USING columnar' "SELECT create_distributed_table('columns', 'id')" \
	'INSERT INTO columns SELECT * FROM local' &>/dev/null
is "$(run "${fit/@/columns}")" "$(run "${fit/@/whole}")" 'columnar shards give the same model'
is "$(run "${rows/@/parted}" "SELECT count(DISTINCT (item).id) FROM lshsample.sample(NULL::parted, '{x}', 500, prune => false)")" \
	$'40200\n500' 'a columnar partition, without a key'
stored="SELECT count(*) FROM lshsample.cluster('columns', '{x}', 4, sample_size => 1000, key => '{id}')"
is "$(run 'SET default_table_access_method = columnar' "$stored" "$stored")" $'4\n4' 'results are heaps, whatever the default'

small="SELECT count(*) FROM lshsample.cluster('plain', '{c1,c2}', 4, key => '{id}', output => 'managed')"
sql main "$small" >/dev/null
for table in managed managed_centers managed_runs; do
	contains "$(run BEGIN "SELECT citus_add_local_table_to_metadata('$table')" "$small")" \
		"cannot write to public.$table," "$table is refused if Citus manages it"
done
sql main "SELECT citus_add_local_table_to_metadata('managed_runs')" >/dev/null
is "$(run "SELECT count(*) FROM lshsample.centers(lshsample.current_model('managed'))")" 4 'but the last model is still read'

sql main 'CREATE ROLE analyst LOGIN' 'CREATE SCHEMA own AUTHORIZATION analyst'
contains "$(PGUSER=analyst run "${fit/@/points}")" 'permission denied' 'a role needs rights on the source'
sql main 'GRANT SELECT ON points TO analyst'
is "$(PGUSER=analyst run "${cluster/\'out/\'own.out}" "$colocated ('points'::regclass, 'own.out')")" $'20\n2|1' 'and no others'
sql main 'ALTER TABLE points ENABLE ROW LEVEL SECURITY' 'CREATE POLICY few ON points USING (id % 10 = 0)'
is "$(PGUSER=analyst run "${cluster/\'out/\'own.out}" 'SELECT count(*) FROM own.out' \
	'SELECT rows FROM own.out_runs WHERE run = 2')" $'20\n4020\n4020' 'row security holds'

is "$(run "SELECT lshsample.drop_output('out'), lshsample.drop_output('shown')" \
	"SELECT count(*) FROM pg_class WHERE relname ~ '^(out|shown)' AND relnamespace = 'public'::regnamespace")" $'|\n0' 'drop_output'
is "$(sql west 'SET citus.override_table_visibility = off' "SET citus.show_shards_for_app_name_prefixes = '*'" \
	"SELECT count(*) FROM pg_class WHERE relname ~ '^out' AND relnamespace = 'public'::regnamespace")" 0 'drops the shards too'

sql main "SELECT citus_set_node_property('$(host main)', 5432, 'shouldhaveshards', true)" \
	'CREATE TABLE own.spread (LIKE local, PRIMARY KEY (id))' "SELECT create_distributed_table('own.spread', 'id', colocate_with => 'none')" \
	'INSERT INTO own.spread SELECT * FROM local WHERE id % 10 = 0' >/dev/null
spread="SELECT count(*) FROM lshsample.cluster('own.spread', '{x}', 4, output => 'own.\"Spread\"')"
is "$(run "$spread" "SET citus.show_shards_for_app_name_prefixes = '*'" \
	"SELECT count(DISTINCT tablename) > 0 FROM pg_stats WHERE tablename ~ '^Spread_[0-9]+'")" $'4\nt' \
	'shards on the coordinator are labelled and analyzed'
is "$(run 'SET citus.enable_local_execution = off' "${spread/4/3}" "${spread/Spread/other}" \
	'SELECT count(*), count(DISTINCT cluster) FROM own."Spread"')" $'3\n4\n4020|3' 'also over a connection to itself'
