-- Sums over a scan are accurate, and have the same bits however the rows are split.
\i test/fixtures.sql

SELECT fixtures.generate('drawn', 15000, dims => 11, k => 4, sigma => 0.05, keyed => false);
CREATE TABLE wide AS
SELECT x, (ARRAY['a', 'b', 'c', 'd', 'e'])[1 + (truth + (id % 10 = 0)::int) % 5] AS kind,
	   10::float8 ^ (id % 61 - 30) AS w
  FROM drawn;

CREATE FUNCTION refined(options jsonb) RETURNS lshsample.model LANGUAGE sql
RETURN lshsample.fit('wide', '{x,kind}', k => 4, sample_size => 2000, prune => false,
					 options => '{"refine_passes": 20, "scale": "none"}' || options);

-- Passes run to the end leave each centre at the mean of its rows, under weights of any size.
CREATE TABLE models AS
SELECT weighted, refined(CASE WHEN weighted THEN '{"weight_column": "w"}'::jsonb ELSE '{}' END) AS m
  FROM (VALUES (false), (true)) AS t(weighted);
SELECT weighted, count(*) AS coordinates, max(abs(center[dim] - mean)) < 1e-12 AS at_the_means
  FROM models,
	   LATERAL (SELECT lshsample.predict(m, wide) AS cluster, dim,
					   sum(x[dim] * weight) / sum(weight) AS mean
				  FROM wide, generate_series(1, 11) AS dim,
					   LATERAL (SELECT CASE WHEN weighted THEN w ELSE 1 END) AS t(weight)
				 GROUP BY 1, 2) AS means
	   JOIN LATERAL lshsample.centers(m) USING (cluster)
 GROUP BY 1 ORDER BY 1;

-- A centre's category is its rows' commonest, with the exact share.
SELECT count(*) AS clusters,
	   bool_and(d.category = seen.kind AND abs(d.category_share - seen.share) < 1e-12) AS exact
  FROM models,
	   LATERAL (SELECT DISTINCT ON (cluster) cluster, kind,
					   count(*) / sum(count(*)::float8) OVER (PARTITION BY cluster) AS share
				  FROM wide, lshsample.predict(m, wide) AS cluster
				 GROUP BY 1, 2 ORDER BY 1, 3 DESC) AS seen
	   JOIN LATERAL lshsample.describe(m) AS d USING (cluster)
 WHERE NOT weighted AND d.feature = 'kind';

-- The cost is the weighted sum of squared distances over the rows that are not noise.
SELECT abs(sum(w * a.distance ^ 2) / max((m::jsonb ->> 'cost')::float8) - 1) < 1e-12 AS exact_cost
  FROM models, wide, lshsample.assign(m, wide) AS a WHERE weighted AND NOT a.is_noise;

-- Workers change no bit.
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET max_parallel_workers_per_gather = 0;
SELECT refined('{"weight_column": "w"}')::text = m::text AS same_alone FROM models WHERE weighted;
SET max_parallel_workers_per_gather = 4;
SELECT refined('{"weight_column": "w"}')::text = m::text AS same_with_four FROM models WHERE weighted;

DROP FUNCTION refined;
DROP TABLE drawn, wide, models;
