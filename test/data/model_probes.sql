-- Rows to fit the sample models on, and what a model says about them.
CREATE TEMP TABLE probes AS
SELECT i AS id, (i % 2 * 10 + i % 7 / 8.0)::float8 AS a, i % 5 + i / 60 * 40 AS b,
	   ARRAY[1 + i % 3, i % 2 * 5]::real[] AS v, date '2020-01-01' + i % 2 * 300 + i AS day,
	   (ARRAY['tea', 'café', NULL])[1 + i % 3] AS drink
  FROM generate_series(1, 60) AS i;
CREATE FUNCTION pg_temp.answers(model lshsample.model) RETURNS text LANGUAGE sql AS $$
SELECT string_agg(concat_ws(' ', cluster, distance::real, is_noise), ',' ORDER BY id)
  FROM probes, lshsample.assign(model, probes) WHERE id > 50 $$;
