-- A join sees one model for each group, however many processes there are.
CREATE TABLE facts AS SELECT i % 4 AS site, (i * 7919 % 10007)::float8 AS x FROM generate_series(1, 20000) AS i;
CREATE TABLE history AS SELECT * FROM facts LIMIT 2000;
ANALYZE facts, history;
ALTER TABLE history SET (parallel_workers = 0);
SET min_parallel_table_scan_size = 0;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;

-- Whether a plan has the aggregate's first step, or all of it, under a Gather.
CREATE FUNCTION in_workers(query text, mode text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
	plan jsonb;
BEGIN
	EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
	RETURN jsonb_path_exists(plan, '$.** ? (@."Node Type" starts with "Gather").** ? (@."Partial Mode" == $mode)',
							 jsonb_build_object('mode', mode));
END $$;

\set joined 'SELECT model, lshsample.predict(model, x) FROM facts JOIN (SELECT site, lshsample.kmeans(x, 2, ''{"sample_size": 20}'') AS model FROM history GROUP BY site) AS models USING (site)'
SELECT in_workers(:'joined', 'Simple');
SELECT count(DISTINCT model::bytea) FROM (:joined) AS labelled;

-- Workers still share the rows of an aggregate in a subquery.
SELECT in_workers('SELECT model::text FROM (SELECT lshsample.kmeans(x, 2) AS model FROM facts) AS models', 'Partial');

-- The same holds for a connection's first query, which has yet to load the library.
\c
SET min_parallel_table_scan_size = 0;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SELECT in_workers('SELECT model, x FROM facts JOIN (SELECT site, lshsample.kmeans(x, 2) AS model FROM history GROUP BY site) AS models USING (site)', 'Simple');

DROP TABLE facts, history;
DROP FUNCTION in_workers;
