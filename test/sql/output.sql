-- What cluster and label write on a first run, and what they refuse.
CREATE SCHEMA written;
SET search_path = written;
\set SHOW_CONTEXT never

-- Groups of 300, 200 and 100 rows at 0, 10 and 20.
CREATE TABLE points AS
SELECT id, CASE WHEN id <= 300 THEN 0 WHEN id <= 500 THEN 10 ELSE 20 END + id % 10 / 10::float8 AS x,
       id % 7 / 7::float8 AS y
  FROM generate_series(1, 600) AS id;
ALTER TABLE points ADD PRIMARY KEY (id);

CREATE FUNCTION columns(relation regclass) RETURNS text LANGUAGE sql
RETURN (SELECT string_agg(quote_ident(attname) || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum)
          FROM pg_attribute WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped);
CREATE FUNCTION relations(pattern text) RETURNS text LANGUAGE sql
RETURN (SELECT string_agg(relname || ':' || relkind::text, ' ' ORDER BY relname COLLATE "C") FROM pg_class
         WHERE relname LIKE pattern AND relkind IN ('r', 'v') AND pg_table_is_visible(oid));

-- Clusters are numbered from the largest, and the output is named after the source.
SELECT cluster, size, round(share::numeric, 3) AS share FROM lshsample.cluster('points', '{x}', 3);
SELECT relations('points%');
SELECT columns(r) FROM unnest('{points_clusters,points_clusters_centers,points_clusters_runs}'::regclass[]) AS r;
SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 'points_clusters'::regclass AND contype = 'p';
SELECT run, rows, skipped, noise_rows, sample_size, k, drift, duration > '0' AS timed FROM points_clusters_runs;

-- Every row has what assign gives it.
SELECT count(*) FROM points p JOIN points_clusters l USING (id),
       lshsample.assign(lshsample.current_model('points_clusters'), p) a
 WHERE (l.cluster, l.cluster_distance, l.is_noise) = (a.cluster, a.distance, a.is_noise);

-- The centres are those of the stored model.
SELECT count(*) FROM (TABLE points_clusters_centers INTERSECT
                      SELECT * FROM lshsample.centers(lshsample.current_model('points_clusters'))) AS same;

-- The tables are analysed.
SELECT relname, reltuples FROM pg_class WHERE relname LIKE 'points_clusters%' AND relkind = 'r' ORDER BY reltuples;

-- Sizes and cost are exact although the model saw a sample.
SELECT cluster, size FROM lshsample.cluster('points', '{x}', 3, sampler => 'uniform', sample_size => 90, output => 'sampled');
SELECT abs(cost / (SELECT sum(cluster_distance ^ 2) FROM sampled WHERE NOT is_noise) - 1) < 1e-12 AS exact FROM sampled_runs;

-- Unusable rows are counted and labelled NULL.
CREATE TABLE holes (id int PRIMARY KEY, x float8);
INSERT INTO holes VALUES (1, 0), (2, 1), (3, NULL), (4, 'NaN'), (5, 'Infinity'), (6, 10), (7, 11);
SET client_min_messages = error;
SELECT size FROM lshsample.cluster('holes', '{x}', 2);
RESET client_min_messages;
SELECT id, cluster IS NULL AS unlabelled, cluster_distance IS NULL AS unmeasured, is_noise FROM holes_clusters ORDER BY id;
SELECT rows, skipped FROM holes_clusters_runs;
SELECT size FROM lshsample.label(lshsample.current_model('points_clusters'), 'holes', 'holes_clusters');

-- Weights count in the cost but not in the sizes, and a row without one is skipped.
CREATE VIEW weighted AS SELECT id, x, nullif(id, 1) * 0 + 2 AS w FROM points;
SELECT size FROM lshsample.cluster('weighted', '{x}', 3, key => '{id}', options => '{"weight_column": "w"}');
SELECT skipped, round((cost / (SELECT sum(cluster_distance ^ 2) FROM weighted_clusters))::numeric, 9) AS weight
  FROM weighted_clusters_runs;
SELECT count(*) FROM lshsample.label(lshsample.current_model('weighted_clusters'), 'weighted', 'weighted_view',
									 options => '{"weight_column": "w"}');
SELECT id, cluster, cluster_distance, is_noise FROM weighted_view WHERE cluster IS NULL;
SELECT count(*) AS differing
  FROM (TABLE weighted_clusters EXCEPT SELECT id, cluster, cluster_distance, is_noise FROM weighted_view) AS rows;

-- With no key the labels are a view, which labels new rows too.
CREATE TABLE bare AS TABLE points;
SELECT count(*) FROM lshsample.cluster('bare', '{x,y}', 3, options => '{"scale": "none"}');
SELECT relations('bare%'), columns('bare_clusters');
INSERT INTO bare VALUES (601, 20.5, 0.5), (602, NULL, 0.5), (603, 900, 0.5);
SELECT id, cluster, is_noise FROM bare_clusters WHERE id > 600 ORDER BY id;

-- A table with no key copies the source's columns, and "none" writes no labels but counts exactly.
SELECT count(*) FROM lshsample.cluster('bare', '{x}', 3, options => '{"labels": "table"}', output => 'copied');
SELECT columns('copied'), count(*) FROM copied;
SELECT cluster, size FROM lshsample.cluster('points', '{x}', 3, sampler => 'uniform', sample_size => 90,
                                            options => '{"labels": "none"}', output => 'unwritten');
SELECT relations('unwritten%');

-- label applies a model to other rows, with its numbers and their sizes.
CREATE VIEW far_points AS SELECT * FROM points WHERE id > 450;
SELECT cluster, size FROM lshsample.label(lshsample.current_model('points_clusters'), 'far_points', 'far', '{id}');
SELECT cluster, size FROM lshsample.label(lshsample.current_model('points_clusters'), 'far_points', 'far_view');
SELECT cluster, count(*) FROM far_view GROUP BY 1 ORDER BY 1;

-- A model from elsewhere labels a table too.
CREATE TABLE pairs AS SELECT id::text, ARRAY[x, y] AS pair FROM points;
SELECT cluster, size FROM lshsample.label(lshsample.from_centers('{{20,0},{0,0}}'), 'pairs', 'given', '{id}');
SELECT count(*) FROM lshsample.label(lshsample.from_centers('{{20,0},{0,0}}'), 'pairs', 'given_view');
SELECT count(*) FROM given JOIN given_view USING (id, cluster, cluster_distance, is_noise);

-- Threads share wide points and change nothing.
CREATE TABLE wide AS
SELECT id, ARRAY(SELECT (hashint4(id * 200 + d) % 1000)::real FROM generate_series(1, 128) AS d) AS x
  FROM generate_series(1, 2500) AS id;
SELECT lshsample.from_centers(array_agg(x::float8[])) AS model FROM wide WHERE id <= 64 \gset
SET max_parallel_workers_per_gather = 3;
SELECT sum(size) FROM lshsample.label(:'model', 'wide', 'shared', '{id}');
RESET max_parallel_workers_per_gather;
SELECT count(*) FROM wide JOIN shared l USING (id), lshsample.assign(:'model', x) a
 WHERE (l.cluster, l.cluster_distance) = (a.cluster, a.distance);

-- A key keeps its types, modifiers and collations, and may be long enough to be toasted.
CREATE TYPE mood AS ENUM ('calm', 'wild');
CREATE DOMAIN code AS varchar(9000) NOT NULL;
CREATE TABLE odd AS
SELECT (repeat('k', 5000) || id)::code AS code, 'calm'::mood AS mood, id::numeric(8, 2) AS amount,
       ARRAY[id] AS list, id::text COLLATE "POSIX" AS word, x FROM points;
SELECT count(*) FROM lshsample.cluster('odd', '{x}', 3, key => '{word,code,mood,amount,list}');
SELECT columns('odd_clusters'), count(*), min(pg_collation_for(word)) FROM odd JOIN odd_clusters USING (word, code, mood, amount, list);

-- Names stay names.
CREATE SCHEMA "My Data";
CREATE TABLE "My Data"."Sales 2026" AS SELECT id AS "order", x AS "Unit Price", y AS "a""b", 1 AS "'); --" FROM points;
SELECT count(*) FROM lshsample.cluster('"My Data"."Sales 2026"', '{Unit Price,"a\"b"}', 3, key => '{order}');
SELECT count(*) FROM "Sales 2026_clusters";
SELECT count(*) FROM lshsample.cluster('"My Data"."Sales 2026"', '{Unit Price,"a\"b"}', 3, output => '"My Data"."it''s; DROP"');
SELECT count(cluster) FROM "My Data"."it's; DROP";
SELECT lshsample.drop_output('"My Data"."it''s; DROP"');
DROP TABLE "My Data"."Sales 2026";
DROP SCHEMA "My Data";

-- A partitioned table is one source.
CREATE TABLE parted (LIKE points INCLUDING ALL) PARTITION BY HASH (id);
CREATE TABLE parted_0 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE parted_1 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO parted TABLE points;
SELECT cluster, size FROM lshsample.cluster('parted', '{x}', 3);

-- An output can be temporary, and the view of a temporary table is.
SELECT count(*) FROM lshsample.cluster('points', '{x}', 3, output => 'pg_temp.brief');
SELECT count(*) FROM lshsample.cluster('points', output => 'pg_temp.brief');
SELECT count(*), (SELECT count(*) FROM pg_temp.brief_runs) AS runs FROM pg_temp.brief;
CREATE TEMP TABLE passing AS TABLE points;
SELECT count(*) FROM lshsample.cluster('passing', '{x}', 3);
SELECT count(cluster), lshsample.predict(lshsample.current_model('passing_clusters'), 20) FROM pg_temp.passing_clusters;
SELECT lshsample.cluster('passing', '{x}', 3, output => 'written.lasting');

-- Parallel workers can read a temporary view whose model is toasted.
SELECT count(*) FROM lshsample.label(
	(SELECT lshsample.from_centers(array_agg(ARRAY[sqrt(i)]), '{"features": ["x"]}') FROM generate_series(1, 500) i),
	'points', 'pg_temp.large', options => '{"labels": "view"}');
BEGIN;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
SET LOCAL parallel_leader_participation = off;
SELECT count(cluster) > 0 AS labelled FROM pg_temp.large;
ROLLBACK;

-- A key must identify every row.
CREATE VIEW repeated AS SELECT least(id, 599) AS id, nullif(id, 7) AS gap, to_json(id) AS doc, x FROM points;
SELECT lshsample.cluster('repeated', '{x}', 3, key => '{id}');
SELECT lshsample.label(lshsample.current_model('points_clusters'), 'repeated', 'repeated_ids', '{id}');
SELECT lshsample.cluster('repeated', '{x}', 3, key => '{gap}');
\set VERBOSITY sqlstate
SELECT lshsample.label(lshsample.current_model('points_clusters'), 'repeated', 'repeated_docs', '{doc}');
\set VERBOSITY default
SELECT relations('repeated%');

-- These are refused before a row is read, which here would divide by zero.
CREATE VIEW unreadable AS SELECT id, x / (id - id) AS x, 0 AS cluster FROM points;
SELECT lshsample.cluster('unreadable', '{x}', 3);
SELECT lshsample.cluster('unreadable', '{x}', 3, key => '{id}', output => repeat('n', 56));
SELECT lshsample.cluster('unreadable', '{x}', 3, key => '{id}', output => 'mood');
SELECT lshsample.cluster('unreadable', '{x}', 3, key => '{id}', output => 'nowhere.labels');
SELECT lshsample.cluster('points_clusters', '{cluster_distance}', 3, output => 'points_clusters');
BEGIN READ ONLY;
SELECT lshsample.cluster('unreadable', '{x}', 3, key => '{id}');
ROLLBACK;
SELECT count(*) FROM lshsample.cluster('points', '{x}', 3, output => repeat('n', 55));

-- Relations that are not ours are never touched: look-alikes, and parts of another output.
CREATE TABLE alike (LIKE points_clusters INCLUDING ALL);
CREATE TABLE mine_runs (note text);
SELECT lshsample.cluster('points', '{x}', 3, output => 'alike');
SELECT lshsample.cluster('points', '{x}', 3, output => 'mine');
SELECT lshsample.cluster('points', '{x}', 3, output => 'points_clusters_centers');
SELECT lshsample.drop_output('alike');
SELECT lshsample.current_model('mine');
DROP TABLE sampled;
CREATE TABLE sampled (note text);
SELECT lshsample.drop_output('sampled');
SELECT relations('sampled%');

-- drop_output drops all three or none.
CREATE VIEW leaning AS TABLE points_clusters_centers;
SELECT lshsample.drop_output('points_clusters');
DROP VIEW leaning;
SELECT lshsample.drop_output('points_clusters'), lshsample.drop_output('bare_clusters'), lshsample.drop_output('unwritten');
SELECT relations('points%'), relations('bare%'), relations('unwritten%');
SELECT lshsample.drop_output('points_clusters', missing_ok => true);

-- Looking an output up creates nothing, as it could not in a parallel query or on a standby.
SELECT count(*) FROM lshsample.cluster('points', '{x}', 3);
DISCARD TEMP;
\connect
SET search_path = pg_temp, written;
SELECT lshsample.current_model('points_clusters') IS NOT NULL AS found, pg_my_temp_schema();

SET client_min_messages = warning;
DROP SCHEMA written CASCADE;
