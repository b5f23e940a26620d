-- Every kind of source gives one result for one seed, however it is read.
\i test/fixtures.sql
SELECT fixtures.generate('base', 24000, dims => 6, k => 5, skew => 1, noise => 0.03);
CREATE TABLE keyless AS SELECT * FROM base;
CREATE TABLE parted (x real[], truth int, id bigint PRIMARY KEY) PARTITION BY HASH (id);
CREATE TABLE parted0 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE parted1 (id bigint NOT NULL, truth int, x real[]);
ALTER TABLE parted ATTACH PARTITION parted1 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO parted SELECT x, truth, id FROM base;
CREATE TABLE parent (LIKE base);
CREATE TABLE child (more text) INHERITS (parent);
INSERT INTO parent SELECT * FROM base WHERE id <= 1000;
INSERT INTO child SELECT * FROM base WHERE id > 1000;
CREATE TEMPORARY TABLE scratch AS SELECT * FROM base;
CREATE MATERIALIZED VIEW stored AS SELECT * FROM base;
CREATE VIEW filtered AS SELECT id, truth, x[1:6] AS x FROM base WHERE id % 3 > 0;
CREATE VIEW joined AS SELECT a.truth, b.x FROM base a JOIN keyless b USING (id);
CREATE VIEW repeating AS SELECT truth, x FROM base, generate_series(1, 6) WHERE id <= 1000;

CREATE FUNCTION results(source regclass, workers int, memory text) RETURNS text
LANGUAGE plpgsql SET client_min_messages = warning AS $$
DECLARE
	result text := '';
	sampler text;
	rows text;
BEGIN
	PERFORM set_config('max_parallel_workers_per_gather', workers::text, true),
			set_config('maintenance_work_mem', memory, true);
	FOREACH sampler IN ARRAY '{density,stratified,uniform}'::text[] LOOP
		EXECUTE format('SELECT md5(string_agg(s::text, '''' ORDER BY s::text))
						  FROM lshsample.sample(NULL::%s, ''{x}'', 300, $1, false) s', source)
		   INTO rows USING sampler;
		result := result || rows || lshsample.fit(source, '{x}', 5, sampler => sampler,
			sample_size => 1500, options => '{"refine_passes": 1}');
	END LOOP;
	RETURN result;
END $$;

SET min_parallel_table_scan_size = 0;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
CREATE TABLE serial AS
SELECT source, results(source, 0, '64MB') AS result
  FROM unnest('{base,keyless,parted,parent,scratch,stored,filtered,joined,repeating}'::regclass[]) source;
ANALYZE base, keyless, parted, parent;
SELECT source, fixtures.found('base', lshsample.fit(source, '{x}', 5)),
	   results(source, 3, '1MB') = result AS same
  FROM serial;
SELECT results('base', 1, '64MB') = result AS one, results('base', 4, '1GB') = result AS four
  FROM serial WHERE source = 'base'::regclass;

-- Those were real workers.
SET client_min_messages = debug1;
SELECT lshsample.fit('base', '{x}', 5) IS NOT NULL AS fitted;
RESET client_min_messages;

-- A table can decline them.
ALTER TABLE base SET (parallel_workers = 0);
SET client_min_messages = debug1;
SELECT lshsample.fit('base', '{x}', 5) IS NOT NULL AS fitted;
RESET client_min_messages;
ALTER TABLE base RESET (parallel_workers);

-- The instruction set changes nothing either, and the seed does.
SET lshsample.simd = plain;
SELECT results(source, 0, '64MB') = result AS same FROM serial WHERE source = 'base'::regclass;
RESET lshsample.simd;
SELECT lshsample.fit('base', '{x}', 5, seed => 1)::text = lshsample.fit('base', '{x}', 5)::text;

-- Wide points are fetched after the scan, and more than 100 columns travel as one row.
SELECT fixtures.generate('wide', 3000, dims => 150, k => 4, skew => 1, layout => 'columns');
CREATE VIEW fenced AS SELECT * FROM wide OFFSET 0;
SELECT source, fixtures.found('wide', lshsample.fit(source, fixtures.columns(150), 4, sample_size => 500))
  FROM unnest('{wide,fenced}'::regclass[]) source;

-- A key must be unique.
\set VERBOSITY terse
SELECT lshsample.fit('joined', '{x}', 5, key => '{truth}');
\set VERBOSITY default

-- A deployment swaps schemas between two scans, and the name comes to mean another table.
CREATE SCHEMA live CREATE TABLE stock (id int, x real[]);
CREATE SCHEMA next CREATE VIEW items AS SELECT 1 AS id, 1 AS x;
INSERT INTO live.stock VALUES (1, '{1}'), (2, '{2}');
CREATE FUNCTION deploy(id int) RETURNS int LANGUAGE plpgsql AS $$
BEGIN
	IF id = 2 AND to_regnamespace('next') IS NOT NULL THEN
		ALTER SCHEMA live RENAME TO past;
		ALTER SCHEMA next RENAME TO live;
	END IF;
	RETURN id;
END $$;
CREATE VIEW live.items AS SELECT deploy(id) AS id, x FROM live.stock;
\set SHOW_CONTEXT never
SELECT lshsample.cluster('live.items', '{x}', 2, key => '{id}');
SELECT lshsample.sample(NULL::live.items, '{x}', 2, 'uniform');
\set SHOW_CONTEXT errors

-- Grants and row security hold.
CREATE ROLE regress_reader;
SET ROLE regress_reader;
SELECT lshsample.fit('base', '{x}', 5);
RESET ROLE;
GRANT SELECT (x) ON base TO regress_reader;
GRANT SELECT ON filtered, keyless TO regress_reader;
ALTER TABLE keyless ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON keyless USING (truth = 2);
SET ROLE regress_reader;
SELECT fixtures.found('base', lshsample.fit('base', '{x}', 5)) AS by_column,
	   fixtures.found('base', lshsample.fit('filtered', '{x}', 5)) AS by_view,
	   fixtures.found('base', lshsample.fit('keyless', '{x}', 1)) AS own_rows;
SELECT lshsample.fit('base', '{truth}', 5);
SELECT count(*) FROM lshsample.sample(NULL::base, '{x}', 10);
SELECT DISTINCT (item).truth FROM lshsample.sample(NULL::keyless, '{x}', 500, prune => false);
RESET ROLE;
SELECT count(*) FROM lshsample.sample(NULL::keyless, '{x}', 10, prune => false);

SET client_min_messages = warning;
DROP TABLE base, keyless, parted, parent, scratch, serial, wide CASCADE;
DROP SCHEMA live, next CASCADE;
DROP FUNCTION results, deploy;
DROP ROLE regress_reader;

-- No option fills in a missing weight, so the hint names none.
CREATE TABLE half_weighed AS SELECT x, nullif(x % 2, 0) AS w FROM generate_series(1, 8) AS x;
SELECT lshsample.fit('half_weighed', '{x}', 2, options => '{"weight_column": "w"}')::jsonb -> 'rows' AS rows;
DROP TABLE half_weighed;
