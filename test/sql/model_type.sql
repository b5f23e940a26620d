-- The model type: its forms, and damaged values.
CREATE TABLE mixed AS
SELECT i AS id, (i % 2 * 10 + i % 7 / 7.0)::float8 AS a, ARRAY[i % 3, i % 2 * 5]::real[] AS v,
	   (ARRAY['tea', E'"café"\n\\', NULL])[1 + i % 3] AS "drink ""é"""
  FROM generate_series(1, 200) AS i;
SET client_min_messages = warning;
CREATE TABLE models (name text, model lshsample.model);
INSERT INTO models VALUES
	('extremes', lshsample.from_centers(
		'{{5e-324,1.7976931348623157e308},{-0,0.30000000000000004},{2.2250738585072014e-308,1e23}}')),
	('categories', lshsample.fit('mixed', ARRAY['a', 'v', 'drink "é"'], 3, seed => -1)),
	('cosine', lshsample.fit('mixed', '{a,v}', 2, options => '{"metric": "cosine", "missing": "mean"}')),
	('shape', lshsample.fit('mixed', '{a}', algorithm => 'nnaf'));
RESET client_min_messages;

-- Every form gives back the same bytes.
SELECT name, model::text::lshsample.model::bytea = model::bytea AS text,
	   model::json::lshsample.model::bytea = model::bytea AS json,
	   model::jsonb::lshsample.model::bytea = model::bytea AS jsonb,
	   model::bytea::lshsample.model::bytea = model::bytea AS bytea
  FROM models;

-- So does binary COPY.
\getenv results PG_ABS_BUILDDIR
\set copy_out '\\copy models TO ''' :results '/results/models.bin'' (FORMAT binary)'
\set copy_in '\\copy copied FROM ''' :results '/results/models.bin'' (FORMAT binary)'
CREATE TABLE copied (LIKE models);
:copy_out
:copy_in
SELECT count(*) AS differing FROM (TABLE models EXCEPT TABLE copied) AS missing;

-- Numbers are exact whatever extra_float_digits is.
SET extra_float_digits = -10;
CREATE TABLE rounded AS SELECT model::text::lshsample.model FROM models WHERE name = 'extremes';
RESET extra_float_digits;
SELECT center FROM rounded, lshsample.centers(model);

-- The keys that scripts read, and to_jsonb nests a model as an object.
SELECT j -> 'version' AS version, j -> 'rows' AS rows, j -> 'skipped' AS skipped,
	   j -> 'converged' AS converged, j -> 'features' AS features
  FROM models, to_jsonb(model) AS j WHERE name = 'categories';

-- Models are equal when all their fields are, and other keys are ignored.
SELECT count(*) AS distinct_models
  FROM (SELECT model FROM models
		UNION SELECT (model::jsonb || '{"note": "mine"}')::lshsample.model FROM models
		UNION SELECT (model::jsonb || '{"rows": 12345}')::lshsample.model FROM models) AS both_ways;

-- JSON may be spelt in any valid way, and of two equal keys the last counts.
SELECT (E' {"rows": "\\"]}", "note": [{"]": {}}, [ ], "\\\\"],\n' ||
		replace(replace(substr(model::text, 2), '"rows": 200', '"\u0072ows"	:2.0e2 '), 'é', '\u00e9') ||
		' ')::lshsample.model OPERATOR(lshsample.=) model AS same
  FROM models WHERE name = 'categories';

-- What is wrong with a value, or "accepted" once it has been read and used.
CREATE FUNCTION verdict(damaged anyelement) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	model lshsample.model;
	detail text;
BEGIN
	model := damaged::lshsample.model;
	PERFORM lshsample.centers(model), model::text;
	PERFORM lshsample.assign(model, m) FROM mixed m WHERE id <= 3;
	RETURN 'accepted';
EXCEPTION WHEN OTHERS THEN
	GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
	RETURN SQLSTATE || ' ' || detail;
END $$;

-- Damaged JSON names the field at fault.
SELECT '{"version": 1'::lshsample.model;
SELECT '[]'::lshsample.model;
SELECT path, value, verdict(jsonb_set(model::jsonb, path::text[], value::jsonb))
  FROM models, (VALUES ('{version}', '99'), ('{rows}', '-1'), ('{rows}', '1.5'), ('{rows}', '1e30'),
					   ('{converged}', '1'), ('{metric}', '"manhattan"'), ('{features}', '"a"'),
					   ('{features,0}', '7'), ('{lengths,1}', '3'), ('{hashing}', '[]'),
					   ('{hashing,seed}', '"-1"'), ('{clusters}', '[]'), ('{clusters,1,cluster}', '1'),
					   ('{clusters,0,center,0}', '"NaN"'), ('{clusters,0,center,0}', '1e999'),
					   ('{clusters,0,center,0}', '[1]'), ('{sites,count}', '50000000')) AS v(path, value)
 WHERE name = 'categories';

-- A model that could not be read back is never returned, here from a template of absurd scales.
SELECT lshsample.fit_sketch(lshsample.sketch(ARRAY[i, 1, 2], '{}', (
	lshsample.from_centers('{{1,1,1}}', '{"metric": "cosine"}')::jsonb ||
	'{"scale": [1e300, 1, 1], "gain": 1e258}')::lshsample.model), 1) IS NULL
  FROM generate_series(1, 20) AS i;

-- Every top-level key is needed.
SELECT name, key FROM models, jsonb_object_keys(model::jsonb) AS key
 WHERE verdict(model::jsonb - key) <> format('22P02 Field "%s" is missing.', key);

-- Bytes that stop early, or run on, are refused.
SELECT DISTINCT left(verdict(substr(model::bytea, 1, kept)), 5) AS cut_short
  FROM models, generate_series(0, length(model::bytea) - 1) AS kept WHERE name = 'categories';
SELECT verdict(model::bytea || '\x00'::bytea) FROM models WHERE name = 'categories';

-- With any one byte changed a model is refused or usable, and never an internal error.
SELECT count(*) FILTER (WHERE outcome = 'accepted') > 0 AS some_accepted,
	   count(*) FILTER (WHERE outcome LIKE '22P03%') > 0 AS some_refused,
	   count(*) FILTER (WHERE outcome ~ '^(XX|53)') AS internal_errors
  FROM models, generate_series(0, least(length(model::bytea), 1200) - 1) AS place,
	   unnest('{127,255}'::int[]) AS byte, verdict(set_byte(model::bytea, place, byte)) AS outcome;

DROP FUNCTION verdict;
DROP TABLE mixed, models, copied, rounded;
