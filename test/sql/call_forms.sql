-- Calls that leave something unsaid: untyped fields, features, names or k.
CREATE TABLE steps AS
SELECT i % 3 * 10 + i % 7 / 7.0 AS x, i % 3 * 10 + i % 11 / 11.0 AS y, i AS other
  FROM generate_series(1, 600) AS i;
CREATE TABLE saved AS SELECT lshsample.fit('steps', '{x,y}', 3) AS model;

-- An untyped field of a row is read as its feature is.
SELECT lshsample.predict(model, ROW(NULL, 1)) IS NULL AS null_field,
       lshsample.predict(model, ROW('10', '10')) = lshsample.predict(model, ROW(10, 10)) AS quoted,
       lshsample.predict(lshsample.from_centers('{{0,0},{9,9}}'), ROW('8', 8)) AS for_an_array
  FROM saved;
SELECT lshsample.predict(model, ROW('2020-01-31', 1)) FROM saved;

-- A model in "init" gives the features, and is resized to another k without losing its numbers.
SELECT k, array_agg(cluster ORDER BY cluster) AS numbers, max(cardinality(center)) AS features
  FROM saved, unnest('{3,4}'::int[]) AS k,
       lshsample.centers(lshsample.fit('steps', k => k, options => jsonb_build_object('init', model)))
 GROUP BY k ORDER BY k;
SELECT count(*) FROM saved,
       lshsample.centers(lshsample.fit('steps', k => 2, options => jsonb_build_object('init', model)));

-- One without names is matched by position.
SELECT cluster, round(center[1]) AS x
  FROM lshsample.centers(lshsample.fit('steps', '{x,y}', options => jsonb_build_object(
       'init', lshsample.from_centers('{{20,20},{0,0},{10,10}}'))));

-- fit_sketch can scale a sketch as it likes, unless a template has done so.
SELECT lshsample.fit_sketch(lshsample.sketch(ROW(x, y), '{"scale": "minmax"}'), 3,
                            options => '{"scale": "none"}')::jsonb -> 'scale' AS scale
  FROM steps;
SELECT lshsample.fit_sketch(lshsample.sketch(steps, '{}', model), 3, options => '{"scale": "none"}')
  FROM steps, saved;

-- A uniform sample, or one by columns, needs no numbers.
CREATE TABLE words (id int PRIMARY KEY, kind text);
INSERT INTO words SELECT i, CASE WHEN i > 2 THEN 'common' ELSE 'rare' END FROM generate_series(1, 200) AS i;
SELECT count(*), sum(sample_weight) FROM lshsample.sample(NULL::words, NULL, 10, 'uniform');
SELECT (item).kind, count(*), sum(sample_weight)
  FROM lshsample.sample(NULL::words, NULL, 10, 'stratified', options => '{"by": ["kind"]}')
 GROUP BY 1 ORDER BY 1;

-- Blobs of whole numbers: no stratum is starved until it looks like noise, and the steps of the
-- lattice are no clusters.
CREATE TABLE lattice AS
SELECT i % 3 * 10 + (i / 3 % 4 + 1) / 2 AS x, (i % 3 = 1)::int * 10 + (i / 12 % 4 + 1) / 2 AS y
  FROM generate_series(1, 3000) AS i;
SELECT count(*) AS clusters, round(sum(size), -2) AS rows
  FROM generate_series(1, 20) AS seed,
       lshsample.centers(lshsample.fit('lattice', '{x,y}', NULL, 'kmeans', 'stratified', 300, seed => seed));
SELECT size FROM lshsample.centers(lshsample.fit('lattice', '{x,y}', algorithm => 'hdma'));

-- Two plain groups in a small table are two clusters, whatever the algorithm.
SELECT setseed(0.5);
CREATE TABLE twins AS
SELECT i % 2 * 20 + 2 * (random() + random() + random()) AS x FROM generate_series(1, 200) AS i;
SELECT algorithm, count(*)
  FROM unnest('{affinity,hdma}'::text[]) AS algorithm,
       lshsample.centers(lshsample.fit('twins', '{x}', algorithm => algorithm))
 GROUP BY 1 ORDER BY 1;

-- Messages that are stopped in mid swing leave no exemplars that are not worth their price.
SET client_min_messages = error;
SELECT max(jsonb_array_length(lshsample.fit('steps', '{x,y}', algorithm => 'affinity',
           options => jsonb_build_object('preference', -50, 'max_iter', n))::jsonb -> 'clusters'))
  FROM generate_series(5, 60, 5) AS n;
RESET client_min_messages;

-- Features that have nothing to do with three plain groups neither cut nor multiply them.
CREATE TABLE idle AS
SELECT i % 3 AS truth, i % 3 * 10 + random() AS x, i % 3 * 10 + random() AS y,
       random() < 0.5 AS coin, 'z' || floor(random() * 100) AS zip, random() AS blur
  FROM generate_series(1, 1500) AS i;
SELECT features, k, algorithm, ari > 0.99 AS found
  FROM (VALUES ('{x,y,coin}'::text[], 3, 'kmeans'), ('{x,y,coin}', NULL, 'kmeans'),
               ('{x,blur}', 3, 'kmeans'), ('{x,blur}', NULL, 'kmeans'),
               ('{x,y,zip}', NULL, 'affinity')) AS calls (features, k, algorithm),
       lshsample.evaluate(lshsample.fit('idle', features, k, algorithm), 'idle', 'truth');
SELECT ari > 0.99 AS found_after_refining
  FROM lshsample.evaluate(lshsample.fit('idle', '{x,y,coin}', 3, options => '{"refine_passes": 2}'), 'idle', 'truth');

-- A column that is nearly all zeros is scaled by its spread, not by its few smallest other values.
SELECT zeros, (lshsample.kmeans(ROW(i % 2, z), 2)::jsonb -> 'scale' ->> 1)::float8 * stddev(z) < 2 AS scaled
  FROM unnest('{0.93,0.945,0.949,0.97}'::float8[]) AS zeros, generate_series(1, 3000) AS i,
       greatest(i * 7919 % 3000 - 3000 * zeros, 0) AS z
 GROUP BY zeros ORDER BY zeros;

-- An output's name is spelt as in SQL.
SELECT * FROM lshsample.cluster('steps', '{x}', 3, output => 'My Clusters');

DROP TABLE steps, saved, words, lattice, twins, idle;
