-- describe, and the summary of a cluster.
CREATE TABLE mine AS
SELECT g, (ARRAY[0.2, 0.9, 0.2])[g] + i % 10 / 100.0 AS methane,
       (ARRAY[6, 2, 4])[g] + i % 7 / 10.0 AS airflow, 14.62 AS constant,
       (ARRAY['day', 'night', NULL])[g] AS shift,
       timestamptz '2026-03-01 00:00+00' + g * interval '5 hours' AS taken,
       date '2026-01-01' + 100 * g AS day, g * g * interval '20 minutes' AS wait
  FROM generate_series(1, 600) AS i, width_bucket(i, '{0,301,501}'::int[]) AS g;
CREATE FUNCTION summaries(features text[], k int) RETURNS TABLE (size bigint, summary text)
LANGUAGE sql AS $$
    SELECT size, summary FROM lshsample.centers(lshsample.fit('mine', features, k))
$$;

-- A summary names what is high or low, and not what never varies.
SELECT * FROM summaries('{methane,airflow,constant}', 3);

-- A cluster in the middle says so, and so does the only one.
SELECT * FROM summaries('{airflow}', 3);
SELECT * FROM summaries('{methane,airflow}', 1);

-- Categories are named, NULL included.
SELECT * FROM summaries('{methane,shift}', 3);

-- Times are shown as times, whatever the session's settings.
SET timezone = 'Asia/Tokyo';
SELECT * FROM summaries('{taken}', 3);
SELECT * FROM summaries('{day,wait}', 3);
RESET timezone;

-- A cluster that is nearly the whole table is described against the rest.
CREATE TABLE lopsided AS SELECT i % 10 + 100 * (i > 990)::int AS v FROM generate_series(1, 1000) AS i;
SELECT size, summary FROM lshsample.centers(lshsample.fit('lopsided', '{v}', 2));

-- A long vector is told by its most unusual elements.
CREATE TABLE vectors AS
SELECT ARRAY(SELECT CASE j WHEN 10 * g THEN 5 WHEN 10 * g + 1 THEN -5 ELSE 0 END
               FROM generate_series(1, 100) AS j) AS embedding
  FROM mine;
SELECT size, summary FROM lshsample.centers(lshsample.fit('vectors', '{embedding}', 3));

-- describe has a row for each cluster and feature, in the order given.
CREATE TABLE fitted AS SELECT lshsample.fit('mine', '{shift,methane,constant,taken}', 3) AS model;
SELECT cluster, feature, value::numeric(20, 3), overall::numeric(20, 3), z::numeric(9, 2), category,
       category_share::numeric(9, 2), shown
  FROM fitted, lshsample.describe(model);

-- z is the distance from the overall mean in standard deviations.
SELECT abs(z - (SELECT (avg(methane) FILTER (WHERE g = 2) - avg(methane)) / stddev_pop(methane)
                  FROM mine)) < 1e-9 AS z
  FROM fitted, lshsample.describe(model) WHERE cluster = 2 AND feature = 'methane';

-- Unnamed features are numbered.
SELECT cluster, feature, value, z FROM lshsample.describe(lshsample.from_centers('{{0,5},{2,5}}'));

DROP FUNCTION summaries;
DROP TABLE mine, lopsided, vectors, fitted;
