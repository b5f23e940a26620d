-- The view lshsample.progress, as a call sees its own report.
CREATE TABLE progress_points AS SELECT id, id % 2 * 10 + id % 10 / 10::float8 AS x FROM generate_series(1, 10000) AS id;
CREATE FUNCTION own_phase() RETURNS text LANGUAGE sql AS $$
    SELECT pg_stat_clear_snapshot();
    SELECT format('%s %s, %s done', phase, source, done) FROM lshsample.progress WHERE pid = pg_backend_pid() $$;
CREATE FUNCTION watch(id int, fail boolean) RETURNS int LANGUAGE plpgsql AS $$
BEGIN
    IF id IN (1, 10000) THEN
        BEGIN
            RAISE 'an error that is caught inside a call does not end its report';
        EXCEPTION WHEN raise_exception THEN
            RAISE NOTICE '%', own_phase();
        END;
    END IF;
    RETURN id / (NOT fail)::int;
END $$;
CREATE FUNCTION halves() RETURNS lshsample.model LANGUAGE sql
RETURN lshsample.from_centers('{{0},{10}}', '{"features": ["x"]}');
CREATE VIEW watched AS SELECT watch(id, false) AS id, x FROM progress_points;
CREATE VIEW failing AS SELECT watch(id, true) AS id, x FROM progress_points;
\set SHOW_CONTEXT never

-- A call reports as it goes, and no longer when it has returned.
BEGIN;
SELECT sum(size) FROM lshsample.label(halves(), 'watched', 'progress_out', '{id}');
SELECT own_phase();
ROLLBACK;

-- An error ends the report, whether or not it is caught.
SELECT lshsample.label(halves(), 'failing', 'progress_out', '{id}');
SELECT own_phase();
DO $$ BEGIN
    PERFORM lshsample.label(halves(), 'failing', 'progress_out', '{id}');
EXCEPTION WHEN division_by_zero THEN
    RAISE NOTICE 'afterwards: %', own_phase();
END $$;

DROP VIEW watched, failing;
DROP FUNCTION watch, own_phase, halves;
DROP TABLE progress_points;
