\i test/fixtures.sql
SELECT fixtures.generate('points', 120000, dims => 6, k => 8, skew => 2, noise => 0.05, sorted => true);

-- One model for each group, with its own k.  A group with no usable point gets NULL.
CREATE TABLE tenants (tenant, k, a, b) AS
VALUES (1, 2, NULL, 0), (1, 2, 0, 0), (1, 2, 2, 0), (1, 2, 100, 50), (1, 2, 102, 50),
	   (2, 1, 7, 7), (2, 1, 9, 9), (3, 1, NULL, NULL);
SET client_min_messages = error;
SELECT tenant, center, size
  FROM (SELECT tenant, lshsample.kmeans(ROW(a, b), k) AS m FROM tenants GROUP BY 1) AS models
  LEFT JOIN lshsample.centers(m) ON true ORDER BY 1, 2;
SELECT lshsample.kmeans(a, 2) IS NULL AS no_rows FROM tenants WHERE false;

-- Rows that come before the first point are counted too.
SELECT m -> 'rows' AS rows, m -> 'skipped' AS skipped
  FROM (SELECT lshsample.kmeans(x, 1)::jsonb AS m FROM (VALUES (NULL), ('{1,2}'::int[])) v (x)) f;

-- The options pick or name the fields of a row, and its weight.
SELECT m::jsonb -> 'features' AS features, center
  FROM (SELECT lshsample.kmeans(t, 1, '{"features": ["b"], "weight_column": "a"}') AS m
		  FROM tenants t WHERE tenant = 2) f, lshsample.centers(m);
SELECT m::jsonb -> 'features' AS features, center
  FROM (SELECT lshsample.kmeans(ROW(a, b), 1, '{"features": ["w", "v"], "weight_column": "w"}') AS m
		  FROM tenants WHERE tenant = 2) f, lshsample.centers(m);

-- The weight is the named field with a template too, and each group may name another.
SELECT center
  FROM (SELECT lshsample.sketch(ROW(x, w), '{"weight_column": "f2"}',
								lshsample.from_centers('{{0}}')) AS s
		  FROM (VALUES (10, 1), (20, 3)) v (x, w)) f, lshsample.centers(lshsample.fit_sketch(s, 1));
SELECT g, center
  FROM (SELECT g, lshsample.kmeans(ROW(a, b), 1,
				  jsonb_build_object('features', names, 'weight_column', 'w')) AS m
		  FROM (VALUES (1, '{v,w}'::text[]), (2, '{w,v}')) o (g, names),
			   (VALUES (1::float8, 1::numeric), (3, 7)) v (a, b)
		 GROUP BY g) f, lshsample.centers(m) ORDER BY g;
SELECT lshsample.sketch(ROW(), '{"weight_column": "w"}', lshsample.from_centers('{{0}}'));

-- Groups that arrive mixed give what they give in order.
SET enable_sort = off;
SET work_mem = '1GB';
EXPLAIN (COSTS OFF) SELECT id % 2, lshsample.kmeans(x, 8) FROM points GROUP BY 1;
SELECT fixtures.found('points', lshsample.kmeans(x, 8)) FROM points GROUP BY id % 2;
RESET enable_sort;

-- In parallel, with each sampler, and as a window function.
SET min_parallel_table_scan_size = 0;
SET parallel_setup_cost = 0;
EXPLAIN (COSTS OFF) SELECT lshsample.kmeans(x, 8), lshsample.sketch(x) FROM points;
SELECT fixtures.found('points', lshsample.kmeans(x, 8)) AS density,
	   fixtures.found('points', lshsample.kmeans(x, 8, '{"sampler": "stratified"}')) AS stratified,
	   fixtures.found('points', lshsample.kmeans(x, NULL)) AS chosen,
	   lshsample.fit_sketch(lshsample.sketch(x), 8)::jsonb -> 'rows' AS rows
  FROM points;
SELECT (lshsample.centers(lshsample.kmeans(a, 1) OVER (ORDER BY a))).center
  FROM tenants WHERE tenant = 2;

-- Sketches of sorted slices merge into all the clusters, with a template or without.
SELECT lshsample.fit('points', '{x}', 8) AS template \gset
CREATE TABLE daily AS
SELECT id / 10000 AS day, lshsample.sketch(x, '{"sample_size": 4000}') AS plain,
	   lshsample.sketch(x, '{"sample_size": 4000}', :'template') AS biased
  FROM points GROUP BY 1;
SELECT fixtures.found('points', lshsample.fit_sketch(lshsample.merge(plain), 8)) AS plain,
	   fixtures.found('points', lshsample.fit_sketch(lshsample.merge(biased), 8)) AS biased,
	   lshsample.fit_sketch(lshsample.merge(biased), 8)::jsonb -> 'rows' AS rows
  FROM daily;

-- The order and grouping of merges change no byte, nor does a trip through text or binary.
SELECT count(DISTINCT plain::bytea) AS plain, count(DISTINCT biased::bytea) AS biased
  FROM (SELECT lshsample.merge(plain ORDER BY hashint8(day + s)) AS plain,
			   lshsample.merge(biased ORDER BY hashint8(day + s)) AS biased
		  FROM daily, generate_series(0, 300, 100) s GROUP BY s
		UNION ALL
		SELECT lshsample.merge(plain::text::lshsample.sketch),
			   lshsample.merge(biased::bytea::lshsample.sketch) FROM daily) AS orders;

-- Options for scaling wait in the sketch until it is fitted.
SELECT lshsample.fit_sketch(lshsample.sketch(a, '{"scale": "minmax"}'), 1)::jsonb -> 'scale' AS scale
  FROM tenants WHERE tenant = 2;

-- Sketches that cannot merge say why.
CREATE FUNCTION pair(a lshsample.sketch, b lshsample.sketch) RETURNS lshsample.sketch LANGUAGE sql
RETURN (SELECT lshsample.merge(s) FROM unnest(ARRAY[a, b]) s);
\set SHOW_CONTEXT never
SELECT pair(plain, biased) FROM daily;
SELECT pair(lshsample.sketch(ROW(a, b)), lshsample.sketch(ARRAY[a, b])) FROM tenants;
SELECT pair(lshsample.sketch(a), lshsample.sketch(a, '{"scale": "none"}')) FROM tenants;
SELECT pair(lshsample.sketch(x, '{}', :'template'), lshsample.sketch(x, '{"hashes": 4}', :'template'))
  FROM points WHERE id < 10;
SELECT pair(lshsample.sketch(a, '{"seed": 1}'), lshsample.sketch(a, '{"sample_size": 9}'))
	   IS NOT NULL AS seeds_and_sizes_may_differ FROM tenants;

-- Damage is found on input.
SELECT 'not base64!'::text::lshsample.sketch;
SELECT substr(plain::bytea, 1, 500)::lshsample.sketch FROM daily;
SELECT set_byte(plain::bytea, 0, 99)::lshsample.sketch FROM daily;

DROP TABLE points, tenants, daily;
DROP FUNCTION pair;
