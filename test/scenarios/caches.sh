#!/usr/bin/env bash
# Calls on a server that drops its caches at every chance, as other sessions' DDL can make it do.
. test/scenario.sh

start_server main
[ "$(sql main 'SHOW debug_assertions')" = on ] || skip_all 'this server has no assertions'
sql main >/dev/null <<'SQL'
CREATE EXTENSION lshsample;
CREATE TYPE mood AS ENUM ('calm', 'busy');
CREATE TABLE points (id serial PRIMARY KEY, x real[], mood mood);
INSERT INTO points (x, mood) SELECT ARRAY[i % 2], 'calm' FROM generate_series(1, 9) AS i;
CREATE VIEW most AS SELECT * FROM points WHERE id > 1;
SELECT lshsample.cluster('points', '{x,mood}', 2), lshsample.cluster('most', '{x}', 2);
SQL

# gives RESULT QUERY CLAIM
gives() {
	is "$(sql main 'SET debug_discard_caches = 1' "$2" 2>&1)" "$1" "$3"
}

gives 1 "SELECT lshsample.predict(lshsample.current_model('points_clusters'), points) FROM points WHERE id = 1" 'predict'
gives 8 'SELECT count(cluster) FROM most_clusters' 'a labels view'
gives 3 "SELECT count(*) FROM lshsample.sample(NULL::most, '{x}', 3, key => '{id}')" 'a sample of a view'
gives 8 "SELECT lshsample.kmeans(most, 2)::jsonb -> 'rows' FROM most" 'an aggregate'
gives 2 "SELECT count(*) FROM lshsample.cluster('points')" 'a rerun that swaps'
sql main 'ALTER TABLE points_clusters ADD note text'
gives 2 "SELECT count(*) FROM lshsample.cluster('points')" 'a rerun by DML'
gives 2 "SELECT count(*) FROM lshsample.cluster('most', key => '{id}')" 'a view that becomes a table'
