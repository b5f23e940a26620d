-- Scores rank lone rows and bursts, contamination sets the threshold, and HDMA finds its own k.
\i test/fixtures.sql

-- Four regimes, a burst of 1% as cluster 5, and lone rows as 0.
CREATE FUNCTION draw(name text, rows int, draw int DEFAULT 0) RETURNS void LANGUAGE sql
RETURN fixtures.generate(name, rows, dims => 6, shares => '{35,28,20,16,1}', noise => 0.01,
						 seed => 3, draw => draw);
SELECT draw('known', 12000), draw('later', 30000, draw => 1);

CREATE TABLE models AS
SELECT algorithm, lshsample.fit('known', '{x}', k, algorithm) AS m
  FROM (VALUES ('kmeans', 5), ('hdma', NULL), ('affinity', 5), ('canopy', NULL), ('nnaf', NULL))
	   AS runs(algorithm, k);

-- For every algorithm, nearly all of the burst and the lone rows outrank nearly all others.
SELECT algorithm,
	   percentile_disc(0.02) WITHIN GROUP (ORDER BY score) FILTER (WHERE truth IN (0, 5)) >
	   percentile_disc(0.99) WITHIN GROUP (ORDER BY score) FILTER (WHERE truth NOT IN (0, 5))
	   AS ranked, bool_and(is_noise = (score > 1)) AS noise_is_above_1
  FROM models, later, lshsample.assign(m, x) GROUP BY 1 ORDER BY 1;

-- By default a small cluster is a cluster: only lone rows are noise.
SELECT truth, round(avg(is_noise::int), 1) AS flagged
  FROM models, later, lshsample.assign(m, x) WHERE algorithm = 'kmeans' GROUP BY 1 ORDER BY 1;

-- An ordinary cluster has an outlier factor near 1, and the burst stands out.
SELECT cluster, outlier_factor BETWEEN 0.9 AND 1.1 AS ordinary, outlier_factor > 5 AS isolated
  FROM models, lshsample.centers(m) WHERE algorithm = 'hdma';

-- Contamination flags that share of a table used whole, to the row, and first the anomalies.
SELECT algorithm, count(*) FILTER (WHERE is_noise) AS flagged,
	   avg(is_noise::int) FILTER (WHERE truth IN (0, 5)) > 0.99 AS anomalies_first
  FROM unnest('{kmeans,hdma,affinity,canopy}'::text[]) AS algorithm,
	   lshsample.fit('known', '{x}', algorithm => algorithm, options => '{"contamination": 0.03}') AS m,
	   known, lshsample.assign(m, x)
 GROUP BY 1 ORDER BY 1;

-- It holds on new rows when the fit saw only a sample, and after the centres are refined.
SELECT fixtures.generate('large', 100000, dims => 6, k => 3), fixtures.generate('new', 60000, 6, 3, draw => 1);
SELECT sampler, passes, avg(is_noise::int) BETWEEN 0.008 AND 0.012 AS one_in_a_hundred
  FROM (VALUES ('density', 0), ('uniform', 0), ('stratified', 0), ('density', 2)) AS runs(sampler, passes),
	   lshsample.fit('large', '{x}', k => 3, sampler => sampler,
					 options => jsonb_build_object('contamination', 0.01, 'refine_passes', passes)) AS m,
	   new, lshsample.assign(m, x)
 GROUP BY 1, 2 ORDER BY 1, 2;

-- Different rows with the same score are parted, so it holds on discrete data too.
CREATE TABLE grid AS
SELECT i % 2 AS a, i / 2 % 2 AS b, i / 4 % 2 AS c, i / 8 % 2 AS d, i / 16 % 2 AS e, i / 32 % 2 AS f
  FROM generate_series(1, 6400) AS i;
SELECT count(*) FILTER (WHERE is_noise) AS flagged
  FROM lshsample.fit('grid', '{a,b,c,d,e,f}', k => 1, options => '{"contamination": 0.125}') AS m,
	   grid, lshsample.assign(m, grid);

-- Equal rows cannot be parted, and none of them is flagged.
CREATE TABLE flat AS SELECT 7 AS x FROM generate_series(1, 100);
SELECT x, is_noise
  FROM lshsample.fit('flat', '{x}', algorithm => 'hdma', options => '{"contamination": 0.1}') AS m,
	   unnest('{7,8}'::int[]) AS x, lshsample.assign(m, x);

-- A rare category ranks above a common one, and an unseen one above both.
CREATE TABLE shifts AS
SELECT x[1] AS load, CASE WHEN id % 200 = 0 THEN 'holiday' WHEN id % 3 = 0 THEN 'night' ELSE 'day' END
	   AS shift
  FROM known WHERE truth = 1;
SELECT shift
  FROM lshsample.fit('shifts', '{load,shift}', k => 1) AS m,
	   (SELECT avg(load) AS load FROM shifts) AS usual,
	   unnest('{strike,day,holiday,night}'::text[]) AS shift, lshsample.assign(m, ROW(load, shift))
 ORDER BY score;

-- HDMA: with "spread", a centre is added while the furthest row is that share of the widest gap.
CREATE TABLE line AS
SELECT place + i / 100.0 AS x FROM unnest('{0,10,40,100}'::int[]) AS place, generate_series(1, 50) AS i;
CREATE FUNCTION sizes(source regclass, options jsonb, k int DEFAULT NULL) RETURNS bigint[] LANGUAGE sql
RETURN ARRAY(SELECT size FROM lshsample.centers(
				 lshsample.fit(source, '{x}', k, 'hdma', options => options)));
SELECT options, sizes('line', options)
  FROM unnest('{"{\"spread\": 0.5}", "{\"spread\": 0.3}", "{\"spread\": 0.05}", "{}",
				"{\"max_k\": 2}"}'::jsonb[]) AS options;

-- Lone rows do not choose k.
SELECT fixtures.generate('noisy', 8000, dims => 8, k => 7, noise => 0.05, seed => 5);
SELECT count(*) AS k, fixtures.found('noisy', array_agg(center))
  FROM lshsample.centers(lshsample.fit('noisy', '{x}', algorithm => 'hdma'));

-- A cluster with fewer rows than noise_count is noise, whether or not k is given.
INSERT INTO line SELECT 70 + i / 100.0 FROM generate_series(1, 20) AS i;
SELECT sizes('line', '{"noise_count": 20}') AS kept, sizes('line', '{"noise_count": 21}') AS dropped,
	   sizes('line', '{"noise_count": 21}', k => 4) AS with_k;

-- The largest cluster stays, however large noise_count is.
SELECT cardinality(sizes('line', '{"noise_count": 1000}')) AS k;

DROP TABLE known, later, models, large, new, grid, flat, shifts, line, noisy;
DROP FUNCTION draw, sizes;
