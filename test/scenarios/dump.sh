#!/usr/bin/env bash
# Models, sketches, bucket indexes and results survive pg_dump and restore.
. test/scenario.sh
. test/stored/checks.sh

start_server main
PGHOST=$(host main)
sql main 'CREATE EXTENSION lshsample' 'CREATE DATABASE script' 'CREATE DATABASE archive'
store main

# A lossy float setting must not reach our types.
sql main 'ALTER DATABASE postgres SET extra_float_digits = -10'
pg_dump | PGDATABASE=script sql main >/dev/null
PGDATABASE=script check_stored main 'restoring a script'

pg_dump --format=custom --file="$scratch/archive"
pg_restore --exit-on-error --jobs=2 --dbname=archive "$scratch/archive"
PGDATABASE=archive check_stored main 'restoring an archive in parallel'
