-- One of everything that users keep: models, sketches, bucket indexes and results.

SET client_min_messages = warning;
\set rows 6000
\i demo/readings.sql
CREATE VIEW keyless AS SELECT methane, airflow, temp FROM readings;

CREATE TABLE models AS
SELECT name, lshsample.fit('readings', features, k, algorithm, sample_size => 1500) AS model
  FROM (VALUES ('numbers', '{methane,airflow,temp}'::text[], 6, 'kmeans'),
			   ('categories', '{site,methane,taken}', 4, 'kmeans'),
			   ('anomalies', '{methane,airflow}', 5, 'hdma'),
			   ('exemplars', '{methane,airflow}', NULL, 'affinity'),
			   ('shapes', '{methane,airflow}', NULL, 'canopy')) AS kinds (name, features, k, algorithm);

CREATE TABLE sketches AS
SELECT site, lshsample.sketch(r, '{"features": ["methane", "airflow"], "sample_size": 500}') AS uniform,
	   lshsample.sketch(r, '{"sample_size": 500}',
						(SELECT model FROM models WHERE name = 'numbers')) AS biased
  FROM readings AS r GROUP BY site;

CREATE TABLE items AS SELECT id, ARRAY[methane, airflow, temp] AS x FROM readings;
ALTER TABLE items ADD keys bigint[] GENERATED ALWAYS AS (lshsample.cosine_buckets(x, 12, 4)) STORED;
CREATE INDEX items_one ON items (lshsample.bucket(x, 2));
CREATE INDEX items_any ON items USING gin (lshsample.buckets(x, 2));

SELECT count(*) FROM lshsample.cluster('readings', '{methane,airflow,temp}', 6, output => 'regimes');
SELECT count(*) FROM lshsample.cluster('keyless', '{methane,airflow}', 4, output => 'computed');
CREATE VIEW faulty AS SELECT id FROM regimes WHERE is_noise;
