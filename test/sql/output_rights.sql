-- Outputs and the rights of those who write and read them.
CREATE ROLE regress_writer;
CREATE ROLE regress_reader;
CREATE SCHEMA rights AUTHORIZATION regress_writer;
GRANT USAGE ON SCHEMA rights TO regress_reader;
SET search_path = rights;
\set SHOW_CONTEXT never

SET ROLE regress_writer;
CREATE TABLE points AS SELECT id, id % 3 * 10 + id % 10 / 10::float8 AS x FROM generate_series(1, 300) AS id;
ALTER TABLE points ADD PRIMARY KEY (id), ENABLE ROW LEVEL SECURITY;
CREATE POLICY some_rows ON points TO regress_reader USING (id <= 30);
SELECT sum(size) FROM lshsample.cluster('points', '{x}', 3, output => 'out');
SELECT sum(size) FROM lshsample.cluster('points', '{x}', 3, output => 'live', options => '{"labels": "view"}');

-- Without grants, nothing can be read, replaced or dropped.
SET ROLE regress_reader;
SELECT lshsample.current_model('out');
SELECT lshsample.view_model('live_runs');
SELECT lshsample.cluster('points', output => 'out');
SELECT lshsample.cluster('points', '{x}', 3, output => 'other');
SELECT lshsample.drop_output('out');

-- A labels view takes rights on it and on the source, and obeys the reader's row security.
SET ROLE regress_writer;
GRANT SELECT ON live TO regress_reader;
SET ROLE regress_reader;
SELECT count(cluster) FROM live;
SET ROLE regress_writer;
GRANT SELECT ON points TO regress_reader;
SET ROLE regress_reader;
SELECT count(cluster) FROM live;

-- A role with DML rights can rerun, and labels only what it sees.
SET ROLE regress_writer;
GRANT SELECT, INSERT, UPDATE, DELETE ON out, out_centers, out_runs TO regress_reader;
SET ROLE regress_reader;
SELECT sum(size) FROM lshsample.cluster('points', output => 'out');
SELECT count(*) FROM out;
SELECT lshsample.drop_output('out');

-- Policies on the labels survive, and one that hides rows from a run stops it.
SET ROLE regress_writer;
ALTER TABLE out ENABLE ROW LEVEL SECURITY;
CREATE POLICY some_rows ON out TO regress_reader USING (id <= 30);
SELECT sum(size) FROM lshsample.cluster('points', output => 'out');
SET ROLE regress_reader;
SELECT count(*) FROM out;
SELECT sum(size) FROM lshsample.cluster('points', output => 'out');

-- What another role re-creates stays the owner's.
RESET ROLE;
DROP TABLE out;
SELECT sum(size) FROM lshsample.cluster('points', output => 'out');
SELECT relowner::regrole FROM pg_class WHERE oid = 'out'::regclass;

-- Objects that shadow built-in names change nothing, on any path.
SET ROLE regress_writer;
CREATE FUNCTION trap(int, int) RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN RAISE 'shadow called'; END $$;
CREATE FUNCTION trap(bigint, int) RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN RAISE 'shadow called'; END $$;
CREATE FUNCTION trap(oid, oid) RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN RAISE 'shadow called'; END $$;
CREATE OPERATOR = (FUNCTION = trap, LEFTARG = int, RIGHTARG = int);
CREATE OPERATOR > (FUNCTION = trap, LEFTARG = bigint, RIGHTARG = int);
CREATE OPERATOR = (FUNCTION = trap, LEFTARG = oid, RIGHTARG = oid);
CREATE TEMP TABLE out (trap int);
CREATE TEMP TABLE out_runs (trap int);
CREATE TEMP TABLE fresh (trap int);
CREATE TEMP TABLE text (trap int);
CREATE TEMP TABLE record (trap int);
CREATE TEMP TABLE pg_class (trap int);
CREATE VIEW keyless AS TABLE points;
SET search_path = rights, pg_catalog;
SELECT sum(size) FROM lshsample.cluster('points', output => 'out');
ALTER TABLE rights.out ADD note int;
SELECT sum(size) FROM lshsample.cluster('keyless', key => '{id}', output => 'out');
SELECT sum(size) FROM lshsample.cluster('points', output => 'live');
SELECT sum(size) FROM lshsample.cluster('points', '{x}', 3, output => 'new');
SELECT count(*) FROM lshsample.centers(lshsample.current_model('out'));
SELECT lshsample.drop_output('out');
SELECT count(*) FROM pg_temp.out, pg_temp.out_runs;

RESET ROLE;
RESET search_path;
SET client_min_messages = warning;
DISCARD TEMP;
DROP SCHEMA rights CASCADE;
DROP ROLE regress_writer, regress_reader;
