#!/usr/bin/env bash
# What users keep survives pg_upgrade, from this PostgreSQL to that of NEWEST_PG_CONFIG.
. test/scenario.sh
. test/stored/checks.sh

[ -n "${NEWEST_PG_CONFIG:-}" ] || skip_all 'a newer PostgreSQL is not installed (NEWEST_PG_CONFIG)'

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
	--new-bindir="$(host new)/bin" --new-datadir="$(host new)/data" | sed 's/^/# /'
resume_server new
check_stored new "pg_upgrade to $(sql new 'SHOW server_version')"
