#!/usr/bin/env bash
# A run that is cancelled or dies with its server leaves the old result, and one that commits
# survives a crash and reaches a standby.  Other sessions watch it in lshsample.progress.
. test/scenario.sh

result="SELECT count(*), md5(string_agg(out::text, '' ORDER BY id)),
	(SELECT md5(string_agg(c::text, '' ORDER BY cluster)) FROM out_centers c),
	(SELECT md5(string_agg(r::text, '' ORDER BY run)) FROM out_runs r WHERE run > 0) FROM out"

prepare() {
	install_fixtures "$1"
	sql "$1" >/dev/null <<'SQL'
CREATE ROLE runner LOGIN;
CREATE ROLE stranger LOGIN;
CREATE ROLE monitor LOGIN IN ROLE pg_read_all_stats;
GRANT CREATE ON SCHEMA public TO runner;
SELECT fixtures.generate('points', 30000, dims => 4, k => 5);
ALTER TABLE points OWNER TO runner;
SET ROLE runner;
SELECT lshsample.cluster('points', '{x}', 5, output => 'out');

-- Both stall while someone holds advisory lock 1.
CREATE FUNCTION stall(id bigint) RETURNS bigint IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
	IF id = 20000 THEN PERFORM pg_advisory_xact_lock_shared(1); END IF;
	RETURN id;
END $$;
CREATE VIEW slow AS SELECT stall(id) AS id, x FROM points;
CREATE INDEX ON out (public.stall(id));
SQL
}

# start_stalled SOURCE: start a rerun, and wait until it stalls.
start_stalled() {
	PGAPPNAME=holder sql main 'SELECT pg_advisory_lock(1), pg_sleep(600)' >/dev/null 2>&1 &
	wait_until main "SELECT count(*) = 1 FROM pg_locks WHERE locktype = 'advisory'"
	PGUSER=runner sql main "SELECT lshsample.label(lshsample.fit('points', '{x}', 3), '$1', 'out', '{id}')" \
		>"$scratch/run" 2>&1 &
	runner=$!
	wait_until main "SELECT count(*) = 1 FROM pg_locks WHERE NOT granted"
}

cancel_run() {
	sql main "SELECT pg_cancel_backend(pid) FROM pg_locks WHERE NOT granted" >/dev/null
	wait "$runner" || true
	sql main "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE application_name = 'holder'" >/dev/null
	wait
}

crash() {
	stop_server "$1" immediate
	wait
	resume_server "$1"
}

start_server main
prepare main
start_standby standby main
before=$(sql main "$result")
progress='SELECT source, phase, done > 0 FROM lshsample.progress'

start_stalled slow
is "$(PGUSER=runner sql main "$progress")" 'slow|labeling|t' 'a role sees the progress of its run'
is "$(PGUSER=monitor sql main "$progress")" 'slow|labeling|t' 'so does pg_read_all_stats'
is "$(PGUSER=stranger sql main 'SELECT count(*) FROM lshsample.progress')" 0 'other roles do not'
is "$(sql main "$result")" "$before" 'the old result can be read while rows are labelled'
cancel_run
contains "$(cat "$scratch/run")" 'canceling statement' 'the run is cancelled'
is "$(sql main "$result")" "$before" 'a run cancelled while labelling leaves the old result'
is "$(sql main 'SELECT count(*) FROM lshsample.progress')" 0 'and no report'

start_stalled points
is "$(sql main 'SELECT source, phase FROM lshsample.progress')" 'points|indexing' 'indexing is reported'
cancel_run
is "$(sql main "$result")" "$before" 'a run cancelled after its swap leaves the old result'

for source in slow points; do
	start_stalled $source
	crash main
	is "$(sql main "$result")" "$before" "so does one on $source that dies with the server"
done
is "$(sql main "SELECT count(*) FROM pg_class WHERE relname LIKE 'pg\_temp\_%'")" 0 'no scratch table is left'

rerun="SELECT count(*) FROM lshsample.cluster('points', k => 4, output => 'out')"
is "$(sql main "$rerun")" 4 'the next run works'
after=$(sql main "$result")
crash main
is "$(sql main "$result")" "$after" 'a committed run survives a crash'

wait_until standby "SELECT count(*) = 2 FROM out_runs"
is "$(sql standby "$result")" "$after" 'the standby has the same result'
fit="SELECT md5(lshsample.fit('points', '{x}', 5)::text)"
is "$(sql standby "$fit")" "$(sql main "$fit")" 'fit runs on a standby'
is "$(sql standby "SELECT count(*) FROM lshsample.centers(lshsample.current_model('out'))")" 4 'so does current_model'
contains "$(sql standby "$rerun" 2>&1)" 'read-only transaction' 'cluster says why it cannot'

# Here new storage is synced at commit instead of being logged.
start_server minimal 'wal_level = minimal' 'max_wal_senders = 0' 'wal_skip_threshold = 0'
prepare minimal
sql minimal "$rerun" >/dev/null
after=$(sql minimal "$result")
crash minimal
is "$(sql minimal "$result")" "$after" 'a committed run survives a crash under wal_level = minimal'
