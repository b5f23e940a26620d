#!/usr/bin/env bash
# Values cross to a client and back, in text and in binary.
. test/scenario.sh

for python in python3 /usr/bin/python3 ''; do
	[ -n "$python" ] || skip_all 'psycopg is not installed'
	! "$python" -c 'import psycopg' 2>/dev/null || break
done

start_server main
install_fixtures main
PGHOST=$(host main) "$python" -B test/clients/round_trips.py
