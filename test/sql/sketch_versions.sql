-- Sketches stored by every release can still be fitted, and merged with new ones.
\set ECHO none
\i test/data/sketch_rows.sql
\set ECHO all
CREATE TEMP TABLE stored (name text, options jsonb, template lshsample.model, sketch lshsample.sketch);
\copy stored FROM 'test/data/sketches_v1.tsv'

SELECT get_byte(sketch::bytea, 0) AS version, name, model::jsonb -> 'rows' AS rows,
	   (SELECT lshsample.ari(lshsample.predict(model, r), a >= 10) FROM sketched r),
	   (SELECT lshsample.fit_sketch(lshsample.merge(s), 2)::jsonb -> 'rows'
		  FROM unnest(ARRAY[sketch, pg_temp.sketch(options, template)]) s) AS merged_rows
  FROM stored, lshsample.fit_sketch(sketch, 2) AS model;

-- The current version is written just as it was, so the hash functions have not changed.
SELECT name, pg_temp.sketch(options, template)::bytea = sketch::bytea AS same FROM stored;
