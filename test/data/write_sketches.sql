-- Write the sample sketches of the current format version, for test/sql/sketch_versions.sql.
-- Run it once for each new version, from the top of the source tree, and keep the older files:
--     scripts/with-server psql -X -f test/data/write_sketches.sql
\set ON_ERROR_STOP on
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS lshsample;
\ir sketch_rows.sql

CREATE TEMP TABLE made AS
SELECT name, options::jsonb, template, pg_temp.sketch(options::jsonb, template) AS sketch
  FROM (VALUES
	('plain', '{"features": ["a", "v"]}', NULL),
	('weighted', '{"features": ["a", "drink"], "weight_column": "w", "scale": "none"}', NULL),
	('template', '{"tables": 1}', lshsample.fit('sketched', '{a,v,drink}', 2)),
	('sparse', '{"tables": 1}',
	 lshsample.fit('sketched', '{words}', 2, options => '{"metric": "cosine", "reduced_dims": 16}'))
  ) AS cases (name, options, template);

SELECT format('test/data/sketches_v%s.tsv', get_byte(sketch::bytea, 0)) AS file FROM made LIMIT 1 \gset
COPY made TO STDOUT \g :file
