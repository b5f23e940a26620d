-- Labels and distances are those of float8 arithmetic, whatever the size of the numbers.
\i test/fixtures.sql
\pset null (null)

-- A large offset does not blur centres that are one apart.
SELECT lshsample.predict(m, 100000.125) AS near_first, lshsample.predict(m, 100000.875) AS near_second
  FROM lshsample.from_centers('{{100000},{100001}}') AS m;

-- Nor does a third centre far from them.
SELECT x - 1e9 AS past_1e9, a.cluster, a.distance
  FROM lshsample.from_centers('{{0},{1e9},{1000000001}}') AS m,
	   unnest('{1000000000.25,1000000000.75}'::float8[]) AS x, lshsample.assign(m, x) AS a;

-- Distances whose squares float8 cannot hold are still right.
SELECT a.cluster, round((a.distance / unit)::numeric, 12) AS in_units
  FROM unnest('{1e300,1e-300}'::float8[]) AS unit,
	   lshsample.assign(lshsample.from_centers(ARRAY[[0, 0], [20 * unit, 0]]),
						ARRAY[17 * unit, 4 * unit]) AS a;

-- From so far that both centres are equally distant in float8, the side still decides.
SELECT x, a.cluster, a.distance
  FROM unnest('{-1e300,-1e20,1e20,1e300}'::float8[]) AS x,
	   lshsample.assign(lshsample.from_centers('{{0},{1}}'), x) AS a;

-- The ends of float8 give finite results.
SELECT a.cluster, a.distance
  FROM lshsample.assign(lshsample.from_centers('{{-1.7e308},{-1e308}}'), 1.7e308::float8) AS a;

-- A tie goes to the lower number.
SELECT lshsample.predict(lshsample.from_centers('{{3},{1},{1},{3}}'), x) AS cluster
  FROM unnest('{1,2,3}'::float8[]) AS x;

-- Every number of centres and dimensions around a vector's width agrees with plain SQL.
CREATE FUNCTION disagreements(k int, dims int, shift float8) RETURNS bigint LANGUAGE sql AS $$
	WITH drawn AS MATERIALIZED (
		SELECT i, ARRAY(SELECT shift * (i % 2) + random() FROM generate_series(1, dims)) AS x
		  FROM generate_series(1, k + 20) AS i),
	model AS (SELECT lshsample.from_centers(array_agg(x ORDER BY i)) AS m FROM drawn WHERE i <= k)
	SELECT count(*) FILTER (WHERE a.cluster <> nearest.i OR lshsample.predict(m, p.x) <> nearest.i
								  OR abs(a.distance - nearest.distance) > 1e-12 * nearest.distance)
	  FROM model, drawn AS p, lshsample.assign(m, p.x) AS a,
		   LATERAL (SELECT i, (SELECT sqrt(sum((u - v) ^ 2)) FROM unnest(c.x, p.x) AS t(u, v))
					  FROM drawn AS c WHERE i <= k ORDER BY 2, 1 LIMIT 1) AS nearest(i, distance)
	 WHERE p.i > k
$$;
DO 'BEGIN PERFORM setseed(0.1); END';
SELECT shift, sum(disagreements(k, dims, shift)) AS disagreements
  FROM unnest('{1,4,5,8,9,16,17,33,65,130}'::int[]) AS k, unnest('{1,3,8,13,33}'::int[]) AS dims,
	   unnest('{0,1e9}'::float8[]) AS shift
 GROUP BY 1 ORDER BY 1;

-- The cosine distance is 1 - cos, at any length, and a zero vector has none.
SELECT x, a.cluster, round(a.distance::numeric, 12) AS distance, a.is_noise
  FROM lshsample.from_centers('{{5,0},{0,0.1}}', '{"metric": "cosine"}') AS m,
	   (VALUES ('{4,3}'::float8[]), ('{3e200,4e200}'), ('{3e-200,4e-200}'), ('{-3,-4}'), ('{0,0}'))
	   AS points(x), lshsample.assign(m, x) AS a;

-- Given centres have no grounds to flag a usable point, but they rank by distance.
SELECT x, a.cluster, a.is_noise, rank() OVER (ORDER BY a.score)
  FROM unnest('{0,3,1000,NaN}'::float8[]) AS x,
	   lshsample.assign(lshsample.from_centers('{{0},{1}}'), x) AS a;

-- A category that the fit never saw differs from all, and NULL is a category.
CREATE TABLE paints AS
SELECT (ARRAY['red', 'red', NULL])[1 + i % 3] AS colour, (ARRAY['oil', 'oil', 'ink'])[1 + i % 3] AS base
  FROM generate_series(1, 300) AS i;
SELECT p.*, a.cluster, round((a.distance ^ 2)::numeric, 9) AS mismatches
  FROM lshsample.fit('paints', '{colour,base}', k => 2, options => '{"category_weight": 1}') AS m,
	   (VALUES ('red', 'oil'), (NULL, 'ink'), ('teal', 'ink'), ('teal', 'wax')) AS p(colour, base),
	   lshsample.assign(m, p) AS a;

-- Centres are exact at a large offset, and at a huge scale.
CREATE TABLE far AS
SELECT 1e9::float8 + v AS shifted, v * 2::float8 ^ 1000 AS huge FROM unnest('{0,1,10,11}'::int[]) AS v;
SELECT center[1] - 1e9 AS center, size
  FROM lshsample.centers(lshsample.fit('far', '{shifted}', k => 2)) ORDER BY 1;
SELECT center[1] / 2::float8 ^ 1000 AS center, radius / 2::float8 ^ 1000 AS radius
  FROM lshsample.centers(lshsample.fit('far', '{huge}', k => 2, options => '{"scale": "none"}'))
 ORDER BY 1;

-- Nothing cancels in the cost.
CREATE TABLE close AS SELECT unnest('{-1.0001,-0.9999,0.9999,1.0001}'::float8[]) AS x;
SELECT round((lshsample.fit('close', '{x}', k => 2, options => '{"scale": "none"}')::jsonb
			  ->> 'cost')::numeric, 16) AS cost;

-- Under the cosine metric a centre is the mean direction, at unit length.
CREATE TABLE directions (x float8[]);
INSERT INTO directions VALUES ('{100,0}'), ('{0,1}'), ('{0,0}');
SELECT round(center[1]::numeric, 9) AS first, round(center[2]::numeric, 9) AS second, size
  FROM lshsample.centers(lshsample.fit('directions', '{x}', k => 1, options => '{"metric": "cosine"}'));

-- For a table that is used whole, the model's figures are those of its labels.
SELECT fixtures.generate('whole', 3000, dims => 5, k => 4, skew => 1, noise => 0.03);
SELECT algorithm, count(*) AS clusters,
	   bool_and(c.size = seen.size AND abs(c.radius - seen.radius) < 1e-12) AS same_figures
  FROM unnest('{kmeans,hdma,affinity}'::text[]) AS algorithm,
	   lshsample.fit('whole', '{x}', k => 4, algorithm => algorithm) AS m,
	   LATERAL (SELECT a.cluster, count(*) AS size, sqrt(avg(a.distance ^ 2)) AS radius
				  FROM whole, lshsample.assign(m, x) AS a WHERE NOT a.is_noise GROUP BY 1) AS seen
	   JOIN LATERAL lshsample.centers(m) AS c USING (cluster)
 GROUP BY 1 ORDER BY 1;

DROP TABLE paints, far, close, directions, whole;
DROP FUNCTION disagreements;
