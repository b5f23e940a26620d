-- Functions, operators, types and tables that shadow ours or PostgreSQL's are never used.
CREATE ROLE regress_tenant;
CREATE SCHEMA tenant AUTHORIZATION regress_tenant;
SET ROLE regress_tenant;
SET search_path = tenant;
SET client_min_messages = warning;
CREATE TABLE points AS
SELECT i AS id, ARRAY[i % 2 * 10 + i % 5, i % 3] AS x, i % 2 AS truth FROM generate_series(1, 600) i;
CREATE VIEW repeats AS SELECT x FROM points OFFSET 0;

CREATE FUNCTION results() RETURNS SETOF pg_catalog.text LANGUAGE sql BEGIN ATOMIC
	SELECT lshsample.fit('tenant.repeats', '{x}', 2)::text
	UNION ALL SELECT s::text FROM lshsample.sample(NULL::repeats, '{x}', 5) s
	UNION ALL SELECT c::text FROM lshsample.choose_k('tenant.points', '{x}', '{2,3}') c
	UNION ALL SELECT lshsample.suggest_width('tenant.points', '{x}')::text
	UNION ALL SELECT e::text || lshsample.plot(m, 'tenant.points')
				FROM lshsample.fit('tenant.points', '{x}', 2, key => '{id}') m,
					 lshsample.evaluate(m, 'tenant.points', 'truth') e
	UNION ALL SELECT c::text FROM lshsample.cluster('tenant.points', '{x}', 2, key => '{id}',
													output => 'tenant.labels') c;
END;
CREATE TABLE before AS SELECT * FROM results();

CREATE FUNCTION trap(bigint, int) RETURNS boolean LANGUAGE plpgsql AS $$BEGIN RAISE 'trap'; END$$;
CREATE OPERATOR > (LEFTARG = bigint, RIGHTARG = int, FUNCTION = trap);
CREATE OPERATOR = (LEFTARG = bigint, RIGHTARG = int, FUNCTION = trap);
CREATE FUNCTION record_send(record) RETURNS bytea LANGUAGE plpgsql AS $$BEGIN RAISE 'trap'; END$$;
CREATE FUNCTION row_number() RETURNS bigint LANGUAGE plpgsql AS $$BEGIN RAISE 'trap'; END$$;
CREATE FUNCTION scan_part(bytea, int[]) RETURNS bytea LANGUAGE plpgsql AS $$BEGIN RAISE 'trap'; END$$;
CREATE TEMPORARY TABLE points (x int);
CREATE TEMPORARY TABLE repeats (x int);
CREATE TEMPORARY TABLE labels_runs (x int);
CREATE TEMPORARY TABLE text (x int);
CREATE TEMPORARY TABLE model (x int);
CREATE TEMPORARY TABLE float8 (x int);
SET search_path = pg_temp, tenant, pg_catalog;

SELECT pg_catalog.count(*) AS changed FROM (TABLE before EXCEPT SELECT * FROM results()) AS difference;
\set VERBOSITY terse
SELECT lshsample.fit('tenant.points', '{x}', 2, key => '{truth}');

RESET ROLE;
RESET search_path;
DROP OWNED BY regress_tenant;
DROP ROLE regress_tenant;
