-- Input past a limit is refused before any row is read, with next to no memory or disk.
CREATE FUNCTION unread() RETURNS float8 LANGUAGE plpgsql STABLE AS $$BEGIN RAISE 'a row was read'; END$$;
CREATE VIEW endless AS SELECT i + unread() AS v FROM generate_series(1, 2) i;
CREATE VIEW too_wide AS SELECT array_fill(0, '{16001}') AS x;
SELECT format('CREATE TABLE many_kinds (%s)', string_agg('c' || i || ' boolean', ', ')) AS command
  FROM generate_series(1, 1001) i \gset
:command;
SET maintenance_work_mem = '1MB';
SET temp_file_limit = 0;
SET statement_timeout = '1min';
\set VERBOSITY terse

SELECT lshsample.fit('endless', '{v}', 100001);
SELECT lshsample.fit('endless', '{v}', sample_size => 50000001);
SELECT lshsample.fit('endless', '{v}', options => '{"hashes": 65}');
SELECT lshsample.fit('endless', '{v}', options => '{"tables": 65}');
SELECT lshsample.fit('endless', '{v}', sampler => 'stratified', options => '{"strata": 100001}');
SELECT lshsample.fit('too_wide', '{x}');
SELECT lshsample.kmeans(x, 2) FROM too_wide;
SELECT lshsample.fit('many_kinds', ARRAY(SELECT 'c' || i FROM generate_series(1, 1001) i));

-- The largest values allowed cost only what the rows need.
CREATE TABLE three AS SELECT generate_series(1, 3) AS v;
SELECT count(*) FROM lshsample.centers(lshsample.fit('three', '{v}', 100000, sample_size => 50000000,
													options => '{"hashes": 64, "tables": 64}'));

-- What does not fit in memory counts towards temp_file_limit.
CREATE TABLE more AS SELECT generate_series(1, 50000) AS v;
SELECT lshsample.fit('more', '{v}', 2);

RESET ALL;
DROP VIEW endless, too_wide;
DROP TABLE many_kinds, three, more;
DROP FUNCTION unread;
