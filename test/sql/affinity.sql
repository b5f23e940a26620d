\i test/fixtures.sql
SET search_path = public, lshsample;

-- Each centre is the middle row of its group, and the preference decides how many there are.
CREATE TABLE few AS SELECT x::float8 FROM unnest('{0,1,2,10,11,12,30,31,32}'::int[]) AS x;
CREATE FUNCTION exemplars(source regclass, k int, options jsonb) RETURNS float8[] LANGUAGE sql
RETURN (SELECT array_agg(center[1] ORDER BY center[1])
		  FROM centers(fit(source, '{x}', k, 'affinity', prune => false,
						   options => options || '{"scale": "none"}')));
SELECT preference, exemplars('few', NULL, jsonb_build_object('preference', preference))
  FROM unnest('{-20,-0.5,0,5}'::float8[]) AS preference;
SELECT exemplars('few', NULL, '{"preference": -1e300}');

-- Every k is met, up to the number of distinct rows.
SELECT k, cardinality(exemplars('few', k, '{}')) AS found FROM generate_series(1, 10) AS k;

-- max_k bounds the count.
SELECT cardinality(exemplars('few', NULL, '{"preference": -0.5, "max_k": 3}'));

-- Equal rows are one cluster, without a warning.
CREATE TABLE same AS SELECT 7::float8 AS x FROM generate_series(1, 50);
SELECT size, center FROM centers(fit('same', '{x}', algorithm => 'affinity'));

-- Mostly equal rows, whose median similarity is zero, still have their few others told apart.
INSERT INTO same VALUES (20), (20), (20), (20), (20);
SELECT exemplars('same', NULL, '{}');

-- One row is its own exemplar, and of two alike one is chosen.
CREATE VIEW one AS SELECT x FROM few WHERE x = 1;
CREATE VIEW two AS SELECT x FROM few WHERE x <= 1;
SELECT exemplars('one', NULL, '{}'), cardinality(exemplars('two', NULL, '{"preference": -9}'));

-- A heavy row becomes the exemplar.
CREATE TABLE heavy AS SELECT x, CASE x WHEN 2 THEN 100 ELSE 1 END AS w FROM few;
SELECT exemplars('heavy', 3, '{"weight_column": "w"}');

-- A run that is cut short says so.
SELECT fit('few', '{x}', algorithm => 'affinity', options => '{"max_iter": 2}')::jsonb -> 'converged'
	AS converged;

-- A grid makes undamped messages oscillate, and the run raises its damping until they settle.
CREATE TABLE grid AS SELECT a::float8, b::float8 FROM generate_series(1, 12) a, generate_series(1, 12) b;
SELECT fit('grid', '{a,b}', algorithm => 'affinity', options => '{"damping": 0}')::jsonb -> 'converged'
	AS converged;

-- No bucket boundary cuts a cluster, with any sampler, in spite of skew and noise.
SELECT fixtures.generate('many', 40000, dims => 8, k => 12, skew => 1, noise => 0.05);
SELECT sampler, fixtures.found('many', m), (SELECT count(*) FROM centers(m)) AS reported
  FROM unnest('{density,stratified,uniform,none}'::text[]) AS sampler,
	   fit('many', '{x}', algorithm => 'affinity', sampler => sampler, prune => true) AS m;

-- Centres are rows of the table.
SELECT count(*) FROM centers(fit('many', '{x}', 12, 'affinity')) JOIN many ON x::float8[] = center;

-- A k past the size of one bucket is met too.
SELECT count(*) FROM centers(fit('many', '{x}', 1500, 'affinity', sample_size => 4000));

-- Categories alone separate rows.
CREATE TABLE mixed AS
	SELECT i % 7 * 0.01 AS x, 'kind ' || i % 3 AS kind FROM generate_series(1, 3000) AS i;
SELECT ari FROM evaluate(fit('mixed', '{x,kind}', 3, 'affinity', options => '{"scale": "none", "category_weight": 1}'),
						 'mixed', 'kind');

-- Workers do not change the model.
SET max_parallel_workers_per_gather = 0;
CREATE TABLE alone AS SELECT fit('many', '{x}', algorithm => 'affinity')::text AS m;
SET max_parallel_workers_per_gather = 4;
SELECT m = fit('many', '{x}', algorithm => 'affinity')::text AS same FROM alone;

DROP VIEW one, two;
DROP FUNCTION exemplars;
DROP TABLE few, same, heavy, grid, many, mixed, alone;
