#!/usr/bin/env bash
# What users keep survives pg_upgrade, from the PostgreSQL of OLDEST_PG_CONFIG to that of
# NEWEST_PG_CONFIG.  Take both from one packager: another's can store settings that these lack.
. test/scenario.sh
. test/stored/checks.sh

[[ -n ${OLDEST_PG_CONFIG:-} && -n ${NEWEST_PG_CONFIG:-} ]] ||
	skip_all 'two versions of PostgreSQL are not installed (OLDEST_PG_CONFIG, NEWEST_PG_CONFIG)'

stage_extension "$OLDEST_PG_CONFIG"
start_server old
sql old 'CREATE EXTENSION lshsample'
store old
checksums=$(sql old 'SHOW data_checksums')
stop_server old

stage_extension "$NEWEST_PG_CONFIG"
create_server new
[ "$checksums" = on ] ||
	as_server_user "$LSHSAMPLE_BINDIR/pg_checksums" --disable --no-sync "$(host new)/data" >/dev/null
as_server_user env -u PGHOST "$LSHSAMPLE_BINDIR/pg_upgrade" --no-sync --socketdir="$scratch" \
	--old-bindir="$(host old)/bin" --old-datadir="$(host old)/data" \
	--new-bindir="$(host new)/bin" --new-datadir="$(host new)/data" >"$scratch/upgrade" || {
	tail -n 12 "$scratch/upgrade"
	grep -h -A 3 error: "$(host new)"/data/pg_upgrade_output.d/*/log/pg_upgrade_dump_*.log
	exit 1
}
resume_server new
check_stored new "pg_upgrade to $(sql new 'SHOW server_version')"
