#!/usr/bin/env bash
# Outputs through dump and restore, and through logical replication.
. test/scenario.sh

# digest SERVER RELATION...
digest() {
	local relation
	for relation in "${@:2}"; do
		sql "$1" "SELECT count(*), md5(string_agg(r::text, '' ORDER BY r::text)) FROM $relation r"
	done
}

start_server main 'wal_level = logical'
start_server copy
install_fixtures main
sql main >/dev/null <<'SQL'
SELECT fixtures.generate('points', 3000, dims => 4, k => 5);
CREATE VIEW bare AS TABLE points;
SELECT lshsample.cluster('points', '{x}', 6, output => 'out');
SELECT lshsample.cluster('points', k => 5, output => 'out');
SELECT lshsample.cluster('bare', '{x}', 5, output => 'live');
SELECT lshsample.cluster('bare', '{x}', 5, output => 'copied', options => '{"labels": "table"}');
CREATE TABLE alike (LIKE out INCLUDING ALL);
SQL

sql copy 'CREATE DATABASE restored'
pg_dump -h "$(host main)" -Fc | pg_restore -h "$(host copy)" -d restored --exit-on-error
parts=(out out_centers out_runs live live_centers live_runs copied)
expected=$(digest main "${parts[@]}")
labels=$(digest main out)
export PGDATABASE=restored
is "$(digest copy "${parts[@]}")" "$expected" 'outputs are restored'
sql copy "SELECT lshsample.cluster('points', output => 'out')" >/dev/null
is "$(digest copy out)" "$labels" 'a rerun knows them, and keeps the labels'
is "$(sql copy "SELECT max(cluster) FROM lshsample.cluster('points', k => 6, output => 'out')")" 7 \
	'a number used before the dump is not used again'
is "$(sql copy "SELECT count(*) FROM lshsample.cluster('bare', output => 'live')")" 5 'a view is known too'
contains "$(sql copy "SELECT lshsample.cluster('points', '{x}', 5, output => 'alike')" 2>&1)" \
	'already exists' 'a look-alike is still not ours'
is "$(sql copy "SELECT lshsample.drop_output('out')" "SELECT to_regclass('out_runs') IS NULL" | tail -n 1)" t \
	'drop_output knows them'
export PGDATABASE=postgres

sql main >/dev/null "SELECT pg_create_logical_replication_slot('changes', 'test_decoding')" \
	'DELETE FROM points WHERE id = 7' "SELECT lshsample.cluster('points', output => 'out')"
contains "$(sql main "SELECT data FROM pg_logical_slot_get_changes('changes', NULL, NULL) WHERE data ~ 'DELETE'" \
	"SELECT pg_drop_replication_slot('changes')")" 'table public."out": DELETE: id[bigint]:7' \
	'a plugin that ignores publications sees a rerun'

pg_dump -h "$(host main)" --schema-only | sql copy >/dev/null
sql main 'CREATE PUBLICATION everything FOR ALL TABLES'
sql copy 'SET client_min_messages = warning' \
	"CREATE SUBSCRIPTION everything CONNECTION 'host=$(host main) user=postgres' PUBLICATION everything"
wait_until copy "SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel"
sql main >/dev/null <<'SQL'
DELETE FROM points WHERE id % 10 = 0;
INSERT INTO points SELECT -id, truth, x FROM points WHERE id % 10 = 1;
SELECT lshsample.cluster('bare', k => 4, output => 'live');
SELECT lshsample.cluster('bare', k => 4, output => 'copied', options => '{"labels": "table"}');
SELECT lshsample.cluster('points', k => 4, output => 'out');
SQL
wait_until copy 'SELECT count(*) = 4 FROM out_runs'
for part in "${parts[@]}"; do
	is "$(digest copy "$part")" "$(digest main "$part")" "a rerun reaches the subscriber's $part"
done
