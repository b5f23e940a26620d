-- The rows behind the stored sketches, and how each is made from them.  These must never change.
CREATE TEMP TABLE sketched AS
SELECT i % 2 * 10 + i % 5 AS a, ARRAY[i % 2 * 7, i % 3]::real[] AS v, 1 + i % 4 AS w,
	   (ARRAY['tea', 'café', NULL])[1 + i % 3] AS drink,
	   jsonb_build_object((ARRAY['ash', 'oak'])[1 + i % 2], 2, 'leaf', 1) AS words
  FROM generate_series(1, 300) i;

CREATE FUNCTION pg_temp.sketch(options jsonb, template lshsample.model) RETURNS lshsample.sketch
LANGUAGE sql AS 'SELECT lshsample.sketch(r, options || ''{"sample_size": 60}'', template) FROM sketched r';
