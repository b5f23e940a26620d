\i test/fixtures.sql
SET client_min_messages = warning;

-- Plain k-means: no pruning, no balancing, no scaling.
CREATE FUNCTION plain(source regclass, features text[], k int, options jsonb = '{}', seed int = 0)
RETURNS lshsample.model LANGUAGE sql
RETURN lshsample.fit(source, features, k, sampler => 'none', seed => seed,
					 options => '{"scale": "none"}' || options);

-- Every way of seeding finds well separated clusters, with any seed.
SELECT fixtures.generate('apart', 3000, dims => 3, k => 12);
SELECT init, min(fixtures.found('apart', plain('apart', '{x}', 12, jsonb_build_object('init', init), seed)))
  FROM unnest('{kmeans++,farthest,rotation}'::text[]) AS init, generate_series(1, 3) AS seed
 GROUP BY init ORDER BY init;

-- No way of seeding takes a point twice, however often it occurs, even on a line.
CREATE TABLE repeated AS
SELECT x FROM (VALUES (0, 9000), (10, 1), (20, 1)) AS v(x, copies), generate_series(1, copies);
SELECT init, array_agg(center[1] ORDER BY center) AS centers
  FROM unnest('{kmeans++,farthest,rotation}'::text[]) AS init,
	   lshsample.centers(plain('repeated', '{x}', 5, jsonb_build_object('init', init)))
 GROUP BY init ORDER BY init;

-- The search leaves the optimum that Lloyd's iterations alone would stay in.
CREATE TABLE line AS SELECT base + v AS x FROM unnest('{0,100,110}'::int[]) AS base, generate_series(-1, 1) AS v;
SELECT array_agg(center[1] ORDER BY center) AS lloyd_alone
  FROM lshsample.centers(plain('line', '{x}', 3, '{"init": [[-1], [0.4], [105]]}'));
SELECT array_agg(center[1] ORDER BY center) AS searched
  FROM lshsample.centers(plain('line', '{x}', 3));

-- Centres that start on one another, or far from every row, are given rows.
SELECT array_agg(center[1] ORDER BY center) AS centers
  FROM lshsample.centers(plain('line', '{x}', 3, '{"init": [[0], [0], [1e9]]}'));

-- A huge row that passes through a cluster leaves no rounding error in its mean.
CREATE TABLE huge AS SELECT unnest('{0.125,0.25,0.375,10,11,12,1e13}'::float8[]) AS x;
SELECT array_agg(center[1] ORDER BY center) AS centers
  FROM lshsample.centers(plain('huge', '{x}', 3, '{"init": [[-5], [-4], [-3]]}'));

-- With max_iter the steps are the textbook's, with few centres, with many, and with long rows.
CREATE FUNCTION textbook_gap(dims int, k int, rows int, steps int) RETURNS float8 LANGUAGE plpgsql AS $$
DECLARE
	centers float8[];
	fitted lshsample.model;
BEGIN
	PERFORM fixtures.generate('blurred', rows, dims, 3, sigma => 0.01, noise => 0.9);
	centers := (SELECT array_agg(x ORDER BY id) FROM blurred WHERE id <= k);
	fitted := plain('blurred', '{x}', k, jsonb_build_object('init', centers, 'max_iter', steps));
	FOR step IN 1 .. steps LOOP
		WITH start AS MATERIALIZED (SELECT lshsample.from_centers(centers) AS model),
			 labelled AS MATERIALIZED (SELECT lshsample.predict(model, x) AS cluster, x FROM blurred, start),
			 means AS (SELECT cluster, q, avg(value) AS mean
						 FROM labelled, unnest(x) WITH ORDINALITY AS numbers(value, q) GROUP BY 1, 2)
		SELECT array_agg(center) INTO centers
		  FROM (SELECT array_agg(mean ORDER BY q) AS center FROM means GROUP BY cluster) AS moved;
	END LOOP;
	RETURN lshsample.ssec(fitted, centers);
END $$;
SELECT dims, k, steps, textbook_gap(dims, k, rows, steps) < 1e-9 AS same
  FROM (VALUES (2, 4, 1000, 1), (2, 4, 1000, 5), (12, 20, 2000, 5), (6, 130, 4000, 5), (70, 10, 600, 5))
	   AS v(dims, k, rows, steps);

-- Long rows are told apart by a difference far below one step of their bytes.
CREATE TABLE faint AS
SELECT id, array_fill((id % 2 * 1000)::real, '{99}') || (id % 4 / 2 * 0.01)::real AS x
  FROM generate_series(1, 200) AS id;
SELECT size, radius < 1e-6 AS tight FROM lshsample.centers(plain('faint', '{x}', 4));

-- Categories alone are clustered by their modes, be the levels few or thousands.
CREATE TABLE tagged AS
SELECT id % 3 AS truth, 'kind ' || id % 3 AS kind,
	   CASE WHEN id % 10 < 4 THEN 'usual ' || id % 3 ELSE 'rare ' || id END AS tag
  FROM generate_series(1, 6000) AS id;
SELECT array_agg(category ORDER BY feature) AS modes
  FROM lshsample.describe(plain('tagged', '{kind,tag}', 3, '{"categorical": ["tag"]}'))
 GROUP BY cluster ORDER BY 1;

-- Under cosine, length does not matter and centres have length 1.
CREATE TABLE rays AS
SELECT ARRAY[a * length, b * length] AS x
  FROM (VALUES (3, 4), (4, 3), (-1, 0)) AS v(a, b), unnest('{1,1000}'::int[]) AS length;
SELECT round(center[1]::numeric, 4) AS x, round(center[2]::numeric, 4) AS y, size
  FROM lshsample.centers(plain('rays', '{x}', 2, '{"metric": "cosine"}'));

-- Threads and instruction sets do not change a model, of short rows or long ones.
SELECT fixtures.generate('short', 20000, dims => 8, k => 30, noise => 0.3);
SELECT fixtures.generate('long', 3000, dims => 100, k => 10, noise => 0.3);
CREATE VIEW both_models AS
SELECT plain('short', '{x}', 120)::text AS short, plain('long', '{x}', 40)::text AS long;
SET max_parallel_workers_per_gather = 4;
CREATE TABLE threaded AS TABLE both_models;
SET max_parallel_workers_per_gather = 0;
SET lshsample.simd = plain;
SELECT a.short = b.short AS short, a.long = b.long AS long FROM threaded AS a, both_models AS b;
RESET lshsample.simd;
RESET max_parallel_workers_per_gather;

-- A solve that is running on threads can be cancelled, and the session goes on.
SELECT fixtures.generate('haze', 20000, dims => 16, k => 1, noise => 0.99);
\set SHOW_CONTEXT never
SET statement_timeout = '200ms';
SELECT count(plain('haze', '{x}', 2000, seed => seed)) FROM generate_series(1, 1000) AS seed;
RESET statement_timeout;
SELECT count(*) FROM lshsample.centers(plain('haze', '{x}', 3));

DROP VIEW both_models;
DROP TABLE apart, repeated, line, huge, blurred, faint, tagged, rays, short, long, threaded, haze;
DROP FUNCTION textbook_gap, plain;
