-- Write the sample models of the current format version, for test/sql/model_versions.sql.
-- Run it once for each new version, from the top of the source tree, and keep the older files:
--     scripts/with-server psql -X -f test/data/write_models.sql
\set ON_ERROR_STOP on
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS lshsample;
\ir model_probes.sql

CREATE TEMP TABLE made (name, model) AS VALUES
	('centers', lshsample.from_centers('{{0,1},{10,2}}', '{"features": ["a", "b"]}')),
	('mixed', lshsample.fit('probes', '{a,v,day,drink}', 3, seed => -1)),
	('cosine', lshsample.fit('probes', '{v}', 2, options => '{"metric": "cosine", "missing": "mean"}')),
	('hdma', lshsample.fit('probes', '{a,b}', 2, 'hdma', options => '{"contamination": 0.1}')),
	('exemplars', lshsample.fit('probes', '{a,b}', 2, 'affinity')),
	('shape', lshsample.fit('probes', '{a,drink}', algorithm => 'nnaf'));

SELECT format('test/data/models_v%s.tsv', model::jsonb -> 'version') AS file FROM made LIMIT 1 \gset
COPY (SELECT name, model, model::bytea, pg_temp.answers(model) FROM made) TO STDOUT \g :file
