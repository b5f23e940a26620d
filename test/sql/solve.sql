\i test/fixtures.sql
SET extra_float_digits = -9;

CREATE FUNCTION pg_temp.line(model lshsample.model) RETURNS text LANGUAGE sql
RETURN (SELECT string_agg(center[1] || ' (' || size || ')', ', ' ORDER BY center[1])
		  FROM lshsample.centers(model));

-- Tiny inputs have the obvious answer and no noise, with k given or chosen.
CREATE TABLE tiny AS SELECT unnest('{0,1,10,11}'::float8[]) AS x;
CREATE TABLE twins AS SELECT unnest('{1,1,1,5,5}'::float8[]) AS x;
CREATE TABLE single AS SELECT 7::float8 AS x;
CREATE TABLE constant AS SELECT 7::float8 AS x FROM generate_series(1, 500);
SELECT source, k, pg_temp.line(lshsample.fit(source, '{x}', k))
  FROM (VALUES ('tiny'::regclass, 2), ('tiny', NULL), ('twins', 2), ('twins', NULL),
			   ('single', NULL), ('constant', NULL)) AS calls (source, k);

-- Fewer distinct points than k give that many clusters and a notice.
SELECT pg_temp.line(lshsample.fit('twins', '{x}', 3));

-- Lone rows get the centres that nothing else can use, pruned or not.
CREATE TABLE heap AS SELECT unnest(array_fill(0::float8, '{1000}') || '{10,20}'::float8[]) AS x;
SELECT prune, pg_temp.line(lshsample.fit('heap', '{x}', 3, prune => prune))
  FROM unnest('{true,false}'::boolean[]) AS prune;

-- One gross outlier is noise, and takes a centre only if pruning is off.
CREATE TABLE gross AS
SELECT id % 2 * 10 + (id / 2 % 5 - 2) / 4::float8 AS x FROM generate_series(0, 999) AS id
 UNION ALL SELECT 1e6;
SELECT k, prune, pg_temp.line(model), (lshsample.assign(model, 1e6)).is_noise
  FROM (VALUES (2, true), (NULL, true), (2, false)) AS calls (k, prune),
	   lshsample.fit('gross', '{x}', k, prune => prune) AS model;

-- A few repeated values are the clusters.
CREATE TABLE steps AS SELECT id % 3 * 10::float8 AS x FROM generate_series(1, 3000) AS id;
SELECT pg_temp.line(lshsample.fit('steps', '{x}'));

-- Given centres lead to their own optimum, which need not be the best.
CREATE TABLE pairs AS SELECT unnest('{0,1,10,11,20,21}'::float8[]) AS x;
SELECT pg_temp.line(lshsample.fit('pairs', '{x}', options => '{"init": [[0], [1], [15]]}'));
SELECT init, pg_temp.line(lshsample.fit('pairs', '{x}', 3, options => jsonb_build_object('init', init)))
  FROM unnest('{kmeans++,farthest,rotation}'::text[]) AS init;

-- A warm start keeps the model's numbers.
SELECT cluster, center FROM lshsample.centers(lshsample.fit('pairs', '{x}', options => jsonb_build_object(
	'init', lshsample.from_centers('{{19},{2},{9}}', '{"features": ["x"]}')::jsonb)));

-- Centres that do not fit the call are refused.
SELECT lshsample.fit('pairs', '{x}', options => '{"init": [[0, 0], [1, 1]]}');
SELECT lshsample.fit('pairs', '{x}', 3, options => '{"init": [[0], [1]]}');
SELECT lshsample.fit('pairs', '{x}', options => jsonb_build_object(
	'init', lshsample.from_centers('{{0,0},{1,1}}')::jsonb));

-- max_iter stops the iterations, and the model says so.
CREATE TABLE ramp AS SELECT id::float8 AS x FROM generate_series(1, 1000) AS id;
SELECT max_iter, lshsample.fit('ramp', '{x}', options => jsonb_build_object(
		   'init', '[[1], [2], [3]]'::jsonb, 'max_iter', max_iter))::jsonb -> 'converged' AS converged
  FROM unnest('{1,500}'::int[]) AS max_iter;

-- A balance of 0 splits the large cluster; 1 and auto find the rare one.
SELECT fixtures.generate('rare', 40000, dims => 8, shares => '{2000,2000,1}', sigma => 0.05);
SELECT balance, fixtures.found('rare', lshsample.fit('rare', '{x}', 3,
								options => jsonb_build_object('balance', balance))) = 3 AS all_found
  FROM unnest(ARRAY['0', '1', '"auto"']::jsonb[]) AS balance;

-- The fullest bucket holds just 16 rows, which is also the level that a dense one must pass.
CREATE TABLE no_core AS
SELECT 0::float8 AS x FROM generate_series(1, 16) UNION ALL
SELECT 1 FROM generate_series(1, 4) UNION ALL
SELECT generate_series(101, 112);
SELECT pg_temp.line(lshsample.fit_sketch(lshsample.sketch(x, '{"width": 0.001}'), 2)) FROM no_core;

-- One row holds most of the weight, and the others pull the centre off it.  It is still no noise.
CREATE TABLE heavy AS
SELECT n ^ 2 AS x, CASE WHEN n = 0 THEN 1e4 ELSE 1 END::float8 AS w FROM generate_series(0, 17) AS n;
SELECT pg_temp.line(lshsample.fit('heavy', '{x}', 1, options => '{"weight_column": "w"}'));
SELECT bool_or((item).x = 0) AS sampled
  FROM lshsample.sample(NULL::heavy, '{x}', 18, options => '{"weight_column": "w"}');

DROP TABLE tiny, twins, single, constant, heap, gross, steps, pairs, ramp, rare, no_core, heavy;
