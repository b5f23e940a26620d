-- Cluster the generated readings and look at the result.  Variables: rows, picture.
\set ON_ERROR_STOP on
\set QUIET on
\pset footer off
\pset pager off

\echo Generating :rows sensor readings: three common regimes, three rare ones, and 2% faulty rows.
\ir readings.sql
\echo
SELECT * FROM readings ORDER BY id LIMIT 3;

\set ECHO queries
\timing on
SELECT * FROM lshsample.cluster('readings', '{methane,airflow,temp}', k => 6, output => 'regimes');
\timing off
\set ECHO none

\echo
\echo That time includes writing a label for every row.  The run is on record:
\set ECHO queries
SELECT rows, noise_rows, sample_size, k, duration FROM regimes_runs;
SELECT cluster, feature, value::numeric(9, 2), overall::numeric(9, 2), z::numeric(9, 1)
  FROM lshsample.describe(lshsample.current_model('regimes')) WHERE abs(z) >= 1;
\pset format unaligned
\pset tuples_only on
SELECT lshsample.plot(lshsample.current_model('regimes'), 'readings');
\set ECHO none

SELECT lshsample.plot(lshsample.current_model('regimes'), 'readings', 'svg') \g :picture
\echo The same picture is in :picture
