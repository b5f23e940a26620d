-- Bucket keys.

-- Users store these keys, so this output must never change.
SELECT lshsample.bucket('{1,2,3}', 4) AS defaults,
	   lshsample.bucket('{-0.5,1e9}', 0.25, 3, -7) AS seeded,
	   lshsample.bucket('{1e308,-1e308}', 1e-300) AS huge;
SELECT lshsample.buckets('{1,2,3}', 4, 10, 3);
SELECT lshsample.cosine_buckets('{1,2,3}', 16, 3, 42);

-- Point i has 1 + i % 70 whole numbers, the last not zero.
CREATE TABLE points AS
SELECT i, ARRAY(SELECT hashint4(i * 100 + j) % 1000 FROM generate_series(1, i % 70) AS j) || 7 AS x
  FROM generate_series(1, 280) AS i;
CREATE VIEW fingerprint AS
SELECT md5(string_agg(lshsample.buckets(x, 300, 1 + i % 64, 1 + i % 7, i % 3)::text ||
					  lshsample.cosine_buckets(x, 1 + i % 64, 1 + i % 7)::text, '' ORDER BY i))
  FROM points;
SELECT * FROM fingerprint;

-- Every instruction set that this CPU has gives those keys.
CREATE FUNCTION paths_agree() RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
	expected text := (TABLE fingerprint);
	path text;
BEGIN
	FOREACH path IN ARRAY '{plain,avx2,avx512}'::text[] LOOP
		BEGIN
			PERFORM set_config('lshsample.simd', path, true);
		EXCEPTION WHEN invalid_parameter_value THEN
			CONTINUE;
		END;
		IF (TABLE fingerprint) <> expected THEN
			RETURN false;
		END IF;
	END LOOP;
	RETURN true;
END $$;
SELECT paths_agree();

-- Keys depend on the values, not on their type, on zeros at the end or on the number of tables.
SELECT bool_and(keys = lshsample.buckets(x::real[], 300)) AS reals,
	   bool_and(keys = lshsample.buckets(x::float8[], 300)) AS doubles,
	   bool_and(keys = lshsample.buckets(x::numeric[], 300)) AS numerics,
	   bool_and(keys = lshsample.buckets(ROW(x[1]::real, x[2:] || 0), 300)) AS rows,
	   bool_and(keys = (lshsample.buckets(x, 300, tables => 20))[1:8]) AS more_tables,
	   bool_and(keys[1] = lshsample.bucket(x, 300)) AS bucket_is_first
  FROM points, lshsample.buckets(x, 300) AS keys;
SELECT lshsample.bucket(5, 1) = lshsample.bucket('{5}', 1) AS number,
	   lshsample.bucket(r, 1) = lshsample.bucket('{5,6}', 1) AS named_row,
	   lshsample.bucket('{-0}', 1) = lshsample.bucket('{0}', 1) AS signed_zero,
	   lshsample.bucket(5, 1, seed => 1) <> lshsample.bucket(5, 1) AS seed_matters
  FROM (SELECT 5 AS id, 6.0 AS b) AS r;

-- Nor do they depend on whether the coefficients fit in memory.
CREATE TABLE wide AS SELECT ARRAY(SELECT hashint4(j) % 100 FROM generate_series(1, 16000) AS j) AS x;
SET maintenance_work_mem = '1MB';
SELECT lshsample.buckets(x, 50, 10, 3) AS drawn FROM wide \gset
SELECT sum(total_bytes) < 1000000 AS bounded FROM pg_backend_memory_contexts WHERE name = 'lshsample keys';
\c
SELECT lshsample.buckets(x, 50, 10, 3) = :'drawn' AS same FROM wide;

-- A key carries its table's number, so keys of different tables are never equal.
SELECT bool_and((key >> 58) & 63 = place - 1)
  FROM points, unnest(lshsample.buckets(x, 300, 1, 64)) WITH ORDINALITY AS k(key, place);

-- An unusable point has no keys.
SELECT x, lshsample.bucket(x, 1) IS NULL AS no_bucket, lshsample.buckets(x, 1) IS NULL AS no_buckets,
	   lshsample.cosine_buckets(x, 4, 2) IS NULL AS no_direction
  FROM (VALUES (NULL::float8[]), ('{}'), ('{1,NULL}'), ('{NaN,1}'), ('{1,-Infinity}'), ('{0,0}')) AS v(x);
SELECT lshsample.bucket(ROW(1, NULL::int), 1) IS NULL AS null_column,
	   lshsample.bucket(ROW(1, NULL::int[]), 1) IS NULL AS null_array;

-- Huge points stay apart at any width, and share a bucket when the width is huge too.
SELECT width, count(DISTINCT lshsample.bucket(ARRAY[sign * 1.7e308 / i, 1e308], width))
  FROM generate_series(1, 50) AS i, unnest('{1,-1}'::int[]) AS sign, unnest('{5e-324,1}'::float8[]) AS width
 GROUP BY width ORDER BY width;
SELECT lshsample.buckets('{1.7e308,1.7e308}', 1e308) && lshsample.buckets('{1.699e308,1.7e308}', 1e308);

-- A direction has the same keys at any length.
SELECT count(DISTINCT lshsample.cosine_buckets(ARRAY[3 * s, -4 * s, s], 32, 4))
  FROM unnest('{5e-324,1e-200,1,4e307}'::float8[]) AS s;

-- Over 6,400 projections, two points collide as often as theory says, to within 0.02.
SELECT distance, theory, abs(avg((a = b)::int) - theory) < 0.02 AS agrees
  FROM (VALUES (0.1, 0.920), (0.5, 0.610), (1, 0.369), (4, 0.099)) AS v(distance, theory),
	   generate_series(1, 100) AS seed,
	   unnest(lshsample.buckets(ARRAY[5, -2, 9], 1, 1, 64, seed),
			  lshsample.buckets(ARRAY[5 + 0.6 * distance, -2, 9 - 0.8 * distance], 1, 1, 64, seed)) AS k(a, b)
 GROUP BY 1, 2 ORDER BY 1;
SELECT degrees, abs(avg((a = b)::int) - (1 - degrees / 180.0)) < 0.02 AS agrees
  FROM unnest('{10,45,90,150}'::int[]) AS degrees, generate_series(1, 100) AS seed,
	   unnest(lshsample.cosine_buckets(ARRAY[1, 0], 1, 64, seed),
			  lshsample.cosine_buckets(ARRAY[cosd(degrees), sind(degrees)], 1, 64, seed)) AS k(a, b)
 GROUP BY 1 ORDER BY 1;

-- A table's projections are independent: five at 0.84 each all agree 42% of the time.
SELECT abs(avg((a = b)::int) - 0.419) < 0.02 AS agrees
  FROM generate_series(1, 100) AS seed,
	   unnest(lshsample.buckets('{1,1}', 1, 5, 64, seed), lshsample.buckets('{1.2,1}', 1, 5, 64, seed)) AS k(a, b);

-- A GIN index on the keys finds over 98% of the pairs within a tenth of the width, and looks at
-- under 2% of all pairs.
SELECT FROM setseed(0.25);
CREATE TABLE cloud AS SELECT i, random() AS a, random() AS b, random() AS c FROM generate_series(1, 1500) AS i;
CREATE INDEX ON cloud USING gin (lshsample.buckets(ARRAY[a, b, c], 0.25));
CREATE VIEW pairs AS
SELECT (p.a - q.a) ^ 2 + (p.b - q.b) ^ 2 + (p.c - q.c) ^ 2 < 0.025 ^ 2 AS near,
	   ARRAY[p.a, p.b, p.c] AS p, ARRAY[q.a, q.b, q.c] AS q
  FROM cloud p JOIN cloud q ON p.i < q.i;
SELECT count(*) AS exact FROM pairs WHERE near \gset
SET enable_seqscan = off;
SET jit = off;
EXPLAIN (COSTS OFF) SELECT i FROM cloud WHERE lshsample.buckets(ARRAY[a, b, c], 0.25) && '{1}';
SELECT :exact > 50 AS enough_pairs, count(*) FILTER (WHERE near) > 0.98 * :exact AS recall,
	   count(*) < 0.02 * 1500 * 1499 / 2 AS selective
  FROM pairs WHERE lshsample.buckets(p, 0.25) && lshsample.buckets(q, 0.25);
RESET enable_seqscan;
RESET jit;

-- Bad arguments.
SELECT lshsample.bucket('{1}', 0);
SELECT lshsample.buckets('{1}', 'NaN');
SELECT lshsample.bucket('{1}', 1, hashes => 0);
SELECT lshsample.cosine_buckets('{1}', 8, 65);
SELECT lshsample.bucket(array_fill(1, '{16001}'), 1);
SELECT lshsample.bucket(ROW(1, 'a'::text), 1);

DROP VIEW fingerprint, pairs;
DROP FUNCTION paths_agree;
DROP TABLE points, wide, cloud;
