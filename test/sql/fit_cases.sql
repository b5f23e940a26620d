-- Small inputs that have broken other clustering tools.
CREATE TABLE line (x float8, w float8 DEFAULT 1);
CREATE FUNCTION shown(m lshsample.model) RETURNS TABLE (center float8[], size bigint)
LANGUAGE sql AS 'SELECT center, size FROM lshsample.centers(m) ORDER BY center';
CREATE FUNCTION hold(numbers float8[]) RETURNS void LANGUAGE sql
AS 'DELETE FROM line; INSERT INTO line SELECT unnest(numbers)';

-- Fewer distinct points than k.
SELECT hold('{1,1,1,5,5}') \gset
SELECT * FROM shown(lshsample.fit('line', '{x}', k => 3));

-- Duplicates do not crowd out seeds.
SELECT hold(array_fill(0::float8, '{1000}') || '{10,20}') \gset
SELECT center FROM shown(lshsample.fit('line', '{x}', k => 3, prune => false));

-- Unusable numbers are skipped and counted.
SELECT hold('{0,1,NULL,NaN,Infinity,10,11}') \gset
SELECT lshsample.fit('line', '{x}', k => 2) AS model \gset
SELECT * FROM shown(:'model');
SELECT :'model'::jsonb -> 'rows' AS rows, :'model'::jsonb -> 'skipped' AS skipped;
SELECT x, lshsample.predict(:'model', x) IS NULL AS unlabelled FROM line ORDER BY x;

-- Or replaced by the mean, or refused.
SELECT * FROM shown(lshsample.fit('line', '{x}', k => 3, options => '{"missing": "mean"}'));
SELECT lshsample.fit('line', '{x}', k => 2, options => '{"missing": "error"}');

-- A large offset does not blur clusters that are ten apart.
SELECT hold('{1000000000,1000000001,1000000010,1000000011}') \gset
SELECT center[1] - 1e9 AS center, size FROM shown(lshsample.fit('line', '{x}', k => 2));

-- The cost does not cancel.
SELECT hold('{-1.0001,-0.9999,0.9999,1.0001}') \gset
SELECT round((lshsample.fit('line', '{x}', k => 2, options => '{"scale": "none"}')::jsonb
			  ->> 'cost')::numeric * 1e8, 6) AS cost_times_1e8;

-- The largest and smallest magnitudes.
SELECT hold('{-1.1e300,-0.9e300,0.9e300,1.1e300}') \gset
SELECT round((center[1] / 1e300)::numeric, 9) FROM shown(lshsample.fit('line', '{x}', k => 2));
SELECT hold('{0,2e-200,10e-200,12e-200}') \gset
SELECT round((center[1] * 1e200)::numeric, 9) FROM shown(lshsample.fit('line', '{x}', k => 2));

-- Weights count in seeding.
SELECT hold('{1,1,5,5,100,100}') \gset
UPDATE line SET w = CASE x WHEN 100 THEN 1e-8 ELSE 1e8 END;
SELECT round(center[1]::numeric, 9)
  FROM shown(lshsample.fit('line', '{x}', k => 2, options => '{"weight_column": "w"}'));
UPDATE line SET w = -1 WHERE x = 100;
SELECT lshsample.fit('line', '{x}', k => 2, options => '{"weight_column": "w"}');
UPDATE line SET w = 0;
SELECT lshsample.fit('line', '{x}', k => 2, options => '{"weight_column": "w"}');

-- A constant column adds nothing, and a tiny one still separates.
CREATE TABLE tiny AS
SELECT 14.62::float8 AS constant, 1 + i % 2 * 1e-12::float8 AS small FROM generate_series(1, 100) i;
SELECT center[1], round((center[2] - 1)::numeric * 1e12, 1), size
  FROM shown(lshsample.fit('tiny', '{constant,small}', k => 2));

-- One gross outlier takes no centre, and is noise.
SELECT hold(ARRAY(SELECT i % 2 * 10 + sin(i) / 2 FROM generate_series(1, 1000) i) || 1e6::float8) \gset
SELECT lshsample.fit('line', '{x}', k => 2) AS model \gset
SELECT round(center[1]::numeric, 1), size FROM shown(:'model');
SELECT x FROM line WHERE (lshsample.assign(:'model', x)).is_noise;

-- Under the cosine metric length does not count, and a zero vector is skipped.
CREATE TABLE directions (a, b) AS VALUES (100, 0), (0, 1), (0, 0);
SELECT round(center[1]::numeric, 3), round(center[2]::numeric, 3), size
  FROM shown(lshsample.fit('directions', '{a,b}', k => 1, options => '{"metric": "cosine"}'));

-- Memory follows the rows, not k.
SELECT hold('{1,2,3,4,5,6,7,8,9,10}') \gset
SELECT count(*) FROM shown(lshsample.fit('line', '{x}', k => 10000));

-- Centres that cannot fit are refused before the scan, with the setting that they need.
CREATE VIEW wide AS SELECT array_fill(x::real, '{2000}') AS x FROM line, generate_series(1, 1000);
SELECT lshsample.fit('wide', '{x}', k => 10000);

-- Names are never SQL, and may be given in another letter case.
CREATE SCHEMA "My Data";
CREATE TABLE "My Data"."Sales 2026" ("Unit Price", "order", "a""b", "); DROP TABLE line; --")
AS VALUES (0, 0, 0, 0), (1, 1, 1, 1), (10, 10, 10, 10), (11, 11, 11, 11);
SELECT * FROM shown(lshsample.fit('"My Data"."Sales 2026"',
	ARRAY['unit price', 'ORDER', 'a"b', '); DROP TABLE line; --'], k => 2));
SELECT lshsample.fit('line', '{x + 1}');
SELECT lshsample.fit('line', '{x,X}');

-- NULL is a category.
CREATE TABLE kinds AS
SELECT (ARRAY['a', 'b', 'c', NULL])[i % 4 + 1] AS kind FROM generate_series(1, 40) i;
SELECT lshsample.fit('kinds', '{kind}', k => 4) AS model \gset
SELECT count(DISTINCT lshsample.predict(:'model', kinds)) AS clusters,
	   count(lshsample.predict(:'model', kinds)) AS labelled FROM kinds;

-- Nothing to fit.
SELECT hold('{}') \gset
SELECT lshsample.fit('line', '{x}');
SELECT hold('{NULL,NaN}') \gset
SELECT lshsample.fit('line', '{x}');

SET client_min_messages = warning;
DROP SCHEMA "My Data" CASCADE;
DROP TABLE line, tiny, directions, kinds CASCADE;
DROP ROUTINE shown, hold;
