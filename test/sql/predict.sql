-- predict, assign, centers and from_centers.
CREATE TABLE fixed AS
SELECT lshsample.from_centers('{{0,0},{10,0},{0,10}}') AS plain,
	   lshsample.from_centers('{{0,0},{10,0},{0,10}}', '{"features": ["a", "b"]}') AS named;

-- Centres come back as they were given, in order.
SELECT cluster, size, share, radius, center FROM fixed, lshsample.centers(plain);

-- A point may have any numeric type, or be a row.
SELECT lshsample.predict(plain, '{9,1}') AS literal,
	   lshsample.predict(plain, ARRAY[9, 1]) AS ints,
	   lshsample.predict(plain, ARRAY[9.0, 1.0]) AS numerics,
	   lshsample.predict(plain, '{9,1}'::real[]) AS reals,
	   lshsample.predict(plain, ROW(9, 1.0)) AS row,
	   lshsample.predict(named, ARRAY[9, 1]) AS array_for_columns,
	   lshsample.predict(lshsample.from_centers('{{0},{10}}'), 9) AS number
  FROM fixed;

-- A named row is matched by name, and its other columns are ignored.
SELECT lshsample.predict(named, r) FROM fixed, (SELECT 'x' AS note, 9 AS b, 1 AS a) AS r;

-- A missing column or a wrong length is an error.
\set VERBOSITY sqlstate
SELECT lshsample.predict(named, r) FROM fixed, (SELECT 9 AS b, 1 AS c) AS r;
SELECT lshsample.predict(plain, ARRAY[1, 2, 3]) FROM fixed;
\set VERBOSITY default

-- An unusable point has no cluster and is noise.
SELECT x, lshsample.predict(plain, x), a.*
  FROM fixed, (VALUES ('{3,4}'::float8[]), ('{1,NULL}'), ('{NaN,1}'), ('{Infinity,1}'), (NULL)) AS v(x),
	   LATERAL (SELECT cluster, distance, is_noise, score > 1 AS above_one
				  FROM lshsample.assign(plain, x)) AS a;

-- Without a model there is no answer.
SELECT lshsample.predict(NULL, '{1,2}'), lshsample.assign(NULL, '{1,2}') IS NULL AS assign_is_null,
	   lshsample.from_centers(NULL) IS NULL AS model_is_null;

-- A NULL point is what a NULL in the table was: the mean, or a category.
CREATE TABLE gaps AS
SELECT CASE WHEN i > 1 THEN (i % 4 = 0)::int * 10 END AS v, CASE WHEN i % 4 > 0 THEN 'a' END AS tag
  FROM generate_series(1, 40) AS i;
SELECT lshsample.predict(lshsample.fit('gaps', '{v}', 2, options => '{"missing": "mean"}'), NULL::int),
	   lshsample.predict(lshsample.fit('gaps', '{tag}', 2), NULL::text);

-- A large offset does not blur the answer.
SELECT lshsample.predict(lshsample.from_centers('{{100000},{100001}}'), 100000.125);

-- Cosine distance ignores length, and feature weights change which centre is nearest.
SELECT cluster, round(distance::numeric, 6) AS distance
  FROM lshsample.assign(lshsample.from_centers('{{100,0},{0,1}}', '{"metric": "cosine"}'), '{4,3}');
SELECT weight, lshsample.predict(lshsample.from_centers('{{0,0},{1,10}}', jsonb_build_object(
		   'features', '{a,b}'::text[], 'feature_weights', jsonb_build_object('a', weight))), '{1,2}')
  FROM unnest('{1,100}'::int[]) AS weight;

-- Centres that cannot make a model.
SELECT lshsample.from_centers('{1,2}');
SELECT lshsample.from_centers('{{1,NULL}}');
SELECT lshsample.from_centers('{{1,NaN}}');
SELECT lshsample.from_centers(array_fill(0, '{1,16001}'));
SELECT lshsample.from_centers('{{1,2},{0,0}}', '{"metric": "cosine"}');
SELECT lshsample.from_centers('{{1,2,3}}', '{"features": ["a", "b"]}');
SELECT lshsample.from_centers('{{1,2}}', '{"scale": "standard"}');

-- Tenant t has t centres at 1 to t, so its last cluster is nearest to a far point.  The models are
-- short, inline, toasted and compressed, and there are 40 sets of features.
CREATE TABLE tenants (tenant int, dims int, model lshsample.model);
CREATE FUNCTION tenant_model(k int, dims int) RETURNS lshsample.model LANGUAGE sql
RETURN lshsample.from_centers(ARRAY(SELECT array_fill(c, ARRAY[dims]) FROM generate_series(1, k) AS c));
INSERT INTO tenants SELECT t, t % 40 + 1, tenant_model(t, t % 40 + 1) FROM generate_series(1, 100) AS t;
ALTER TABLE tenants ALTER model SET STORAGE extended;
INSERT INTO tenants SELECT t, t % 40 + 1, tenant_model(t, t % 40 + 1) FROM generate_series(101, 200) AS t;
CREATE VIEW turns AS
SELECT count(*) AS calls,
	   count(*) FILTER (WHERE lshsample.predict(model, array_fill(999, ARRAY[dims])) = tenant) AS right
  FROM (SELECT t.* FROM generate_series(1, 5) AS turn, tenants t ORDER BY turn, tenant OFFSET 0) AS taking;

-- Models that take turns are never confused, whether or not they all fit in the cache.
SET maintenance_work_mem = '1MB';
SELECT * FROM turns;
RESET maintenance_work_mem;
SELECT * FROM turns;

-- A model that is replaced takes effect at once, also within a transaction.
BEGIN;
SELECT lshsample.predict(model, array_fill(999, ARRAY[dims])) FROM tenants WHERE tenant = 79;
UPDATE tenants SET model = tenant_model(78, dims) WHERE tenant = 79;
SELECT lshsample.predict(model, array_fill(999, ARRAY[dims])) FROM tenants WHERE tenant = 79;
ROLLBACK;

-- A trigger's row is read as the table is now, even if that changed earlier in the transaction.
CREATE TABLE arrivals (a int, b int, cluster int);
CREATE FUNCTION label_arrival() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
	model lshsample.model := (SELECT named FROM fixed);
BEGIN
	NEW.cluster := lshsample.predict(model, NEW);
	RETURN NEW;
END $$;
CREATE TRIGGER label BEFORE INSERT ON arrivals FOR EACH ROW EXECUTE FUNCTION label_arrival();
BEGIN;
INSERT INTO arrivals VALUES (9, 1);
ALTER TABLE arrivals ALTER a TYPE numeric, ALTER b TYPE real;
INSERT INTO arrivals VALUES (1, 9);
COMMIT;
TABLE arrivals;
DROP TABLE arrivals;
DROP FUNCTION label_arrival;

-- Both functions can stand in an index.
CREATE TABLE indexed AS SELECT ARRAY[i % 10, 0] AS x FROM generate_series(1, 100) AS i;
CREATE INDEX ON indexed (lshsample.predict(lshsample.from_centers('{{0,0},{9,0}}'), x));
CREATE INDEX ON indexed (((lshsample.assign(lshsample.from_centers('{{0,0},{9,0}}'), x)).distance));

-- A table that is joined to a model is read in parallel, also in a new connection.
CREATE TABLE one_model AS SELECT lshsample.from_centers('{{0,0},{9,0}}') AS model;
ALTER TABLE one_model SET (parallel_workers = 0);
ANALYZE one_model, indexed;
\c
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
EXPLAIN (COSTS OFF) SELECT sum(lshsample.predict(model, x)) FROM indexed, one_model;
SELECT sum(lshsample.predict(model, x)) FROM indexed, one_model;
SELECT count(*), sum((lshsample.assign(model, x)).cluster)
  FROM indexed LEFT JOIN one_model ON x[1] < 5;

-- Calls leave no memory behind: with one model, a new model each time, or a failure each time.
CREATE FUNCTION call_often(first int, last int) RETURNS numeric LANGUAGE plpgsql AS $$
DECLARE
	same lshsample.model := lshsample.from_centers('{{0,0},{1,1}}', '{"features": ["a", "b"]}');
	fresh lshsample.model;
	result int;
BEGIN
	FOR i IN first .. last LOOP
		fresh := lshsample.from_centers(ARRAY[[0, 0], [i, 1]]);
		result := lshsample.predict(same, ARRAY[i, 1]) + (lshsample.assign(fresh, ROW(i, 1))).cluster;
		BEGIN
			result := lshsample.predict(same, ROW(i, 1, 2));
		EXCEPTION WHEN OTHERS THEN
		END;
	END LOOP;
	RETURN (SELECT sum(used_bytes) FROM pg_backend_memory_contexts);
END $$;
\c
SELECT call_often(1, 1000) AS warm \gset
SELECT call_often(1001, 11000) - :warm < 200000 AS flat;

DROP VIEW turns;
DROP FUNCTION tenant_model, call_often;
DROP TABLE fixed, gaps, tenants, indexed, one_model;
