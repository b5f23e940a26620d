-- evaluate and ssec.
\i test/fixtures.sql

-- Three overlapping groups, and a fourth class that no cluster stands for.
CREATE TABLE plane AS
SELECT i AS id, CASE WHEN i % 11 = 0 THEN 'd' ELSE chr(97 + i % 3) END AS class,
       ARRAY[i % 3 * 4 + i * 37 % 101 / 20.0, i % 3 % 2 * 3 + i * i % 53 / 13.0]::float8[] AS x
  FROM generate_series(1, 3000) AS i;
CREATE TABLE models AS
SELECT lshsample.from_centers('{{2,2},{6,5},{10,2}}', '{"features": ["x"]}') AS plain,
       lshsample.from_centers('{{2,2},{6,5},{10,2}}', '{"features": ["x"], "metric": "cosine"}')
           AS cosine,
       lshsample.from_centers('{{2,2},{900,900}}', '{"features": ["x"]}') AS one_used;

-- The figures are scikit-learn's for the same labels.
SELECT rows, cost::numeric(20, 4), silhouette::numeric(9, 5), davies_bouldin::numeric(9, 5),
       accuracy::numeric(11, 9), ari::numeric(11, 9), nmi::numeric(11, 9), f_measure::numeric(11, 9)
  FROM models, lshsample.evaluate(plain, 'plane', 'class');

-- So is the silhouette with metric='cosine'.
SELECT silhouette::numeric(9, 4) FROM models, lshsample.evaluate(cosine, 'plane');

-- Without a truth, or with one cluster in use, what is undefined is NULL.
SELECT rows, silhouette, davies_bouldin, accuracy, ari, nmi, f_measure
  FROM models, lshsample.evaluate(one_used, 'plane');

-- An empty source has no rows and no cost.
CREATE TABLE nothing (LIKE plane);
SELECT e.* FROM models, lshsample.evaluate(plain, 'nothing', 'class') AS e;

-- An unusable row is not counted, and a NULL truth is left out of the agreement only.
-- A row alone in its cluster has silhouette 0: here (0.9 + 0.8889 + 0) / 3.
INSERT INTO nothing VALUES (1, 'a', '{0,2}'), (2, NULL, '{1,2}'), (3, 'b', '{10,2}'),
                           (4, 'b', '{NaN,2}'), (5, 'b', NULL);
SELECT rows, cost, silhouette::numeric(9, 4), accuracy, ari
  FROM models, lshsample.evaluate(plain, 'nothing', 'class');

-- The truth can be of any type, and the source a view.
CREATE VIEW typed AS
SELECT x, class, ascii(class) / 7.0::float8 AS number, md5(class)::uuid AS "A ""B""" FROM plane;
SELECT count(DISTINCT e.ari) AS results
  FROM models, unnest('{class,number,"A \"B\""}'::text[]) AS truth,
       lshsample.evaluate(plain, 'typed', truth) AS e;

-- Unequal categories are a distance apart: alone, they separate perfectly.
SELECT silhouette, davies_bouldin, accuracy
  FROM lshsample.evaluate(lshsample.fit('plane', '{class}', k => 4), 'plane', 'class');

-- Twenty copies of each row are sampled, yet the indexes hardly move and the counts are exact.
CREATE TABLE copies AS SELECT class, x FROM plane, generate_series(1, 20);
SELECT many.rows, abs(many.cost / few.cost - 20) < 1e-9 AS cost,
       abs(many.silhouette - few.silhouette) < 0.01 AS silhouette,
       abs(many.davies_bouldin - few.davies_bouldin) < 0.01 AS davies_bouldin,
       many.accuracy = few.accuracy AS accuracy
  FROM models, lshsample.evaluate(plain, 'plane', 'class') AS few,
       lshsample.evaluate(plain, 'copies', 'class') AS many;

-- A view with few distinct rows is sampled as evenly as a table.
CREATE VIEW repeats AS
SELECT ARRAY[i % 3 * 4 + i % 2, i % 5]::float8[] AS x FROM generate_series(1, 60000) AS i;
CREATE TABLE stored AS TABLE repeats;
SELECT abs(many.silhouette - few.silhouette) < 0.02 AS silhouette
  FROM models, lshsample.evaluate(plain, 'repeats') AS many, lshsample.evaluate(plain, 'stored') AS few;
DROP VIEW repeats;
DROP TABLE stored;

-- Workers, memory and vector instructions change nothing.
SET max_parallel_workers_per_gather = 0;
CREATE TABLE alone AS SELECT e.* FROM models, lshsample.evaluate(plain, 'copies', 'class') AS e;
SET max_parallel_workers_per_gather = 4;
SET parallel_setup_cost = 0;
SET min_parallel_table_scan_size = 0;
SET maintenance_work_mem = '1MB';
SET lshsample.simd = plain;
SELECT e = alone AS same FROM models, lshsample.evaluate(plain, 'copies', 'class') AS e, alone;
RESET ALL;

-- Cost leaves out noise, as the model's own does; accuracy counts every row.
SELECT fixtures.generate('noisy', 5000, dims => 8, k => 4, noise => 0.1);
SELECT e.rows, abs(e.cost / (SELECT sum(size * radius ^ 2) FROM lshsample.centers(m)) - 1) < 1e-6 AS cost,
       e.accuracy = (SELECT avg((truth > 0)::int::float8) FROM noisy) AS accuracy
  FROM lshsample.fit('noisy', '{x}', k => 4) AS m, lshsample.evaluate(m, 'noisy', 'truth') AS e;

SELECT e.* FROM models, lshsample.evaluate(plain, 'plane', 'clas') AS e;
SELECT lshsample.evaluate(NULL, 'plane');

-- ssec takes the best matching (9 + 9), where the nearest pair first would give 1 + 49.
SELECT lshsample.ssec(lshsample.from_centers('{{0},{4}}'), '{{7},{3}}');

-- With unequal numbers of centres, the spare ones stay unmatched.
SELECT lshsample.ssec(plain, '{{10,3}}') AS fewer,
       lshsample.ssec(plain, '{{10,3},{50,50},{6,5},{2,4}}') AS more
  FROM models;

SELECT lshsample.ssec(plain, '{{1,2,3}}') FROM models;
\set VERBOSITY sqlstate
SELECT lshsample.ssec(plain, '{{1,NaN}}') FROM models;
SELECT lshsample.ssec(plain, '{{1,NULL}}') FROM models;
SELECT lshsample.ssec(plain, '{}') FROM models;
SELECT lshsample.ssec(plain, '{{1e300,1}}') FROM models;

DROP VIEW typed;
DROP TABLE plane, models, nothing, copies, alone, noisy;
