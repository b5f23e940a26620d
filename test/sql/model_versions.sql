-- Models stored by every release can still be read, and give the answers that they gave then.
\set ECHO none
\i test/data/model_probes.sql
\set ECHO all
CREATE TEMP TABLE stored (name text, json text, bytes bytea, answers text);
\copy stored FROM 'test/data/models_v1.tsv'

SELECT json::jsonb -> 'version' AS version, name,
	   pg_temp.answers(json::lshsample.model) = answers AS from_text,
	   pg_temp.answers(bytes::lshsample.model) = answers AS from_bytes
  FROM stored;

-- The current version is written just as it was.
SELECT name, bytes::lshsample.model::text = json AS text, json::lshsample.model::bytea = bytes AS bytes
  FROM stored
 WHERE json::jsonb -> 'version' = lshsample.from_centers('{{0}}')::jsonb -> 'version';
