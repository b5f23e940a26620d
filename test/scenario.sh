# shellcheck shell=bash
# What a test in test/scenarios sources first: the servers of scripts/lib/server.sh, and checks that
# print TAP.  A command that fails outside a check ends the test as a failure.
set -euo pipefail
. scripts/lib/server.sh

checks=0

finish_scenario() {
	local status=$?
	if [ "$status" != 0 ]; then
		tail -n 15 "$scratch"/*/log 2>/dev/null | sed 's/^/# /' || true
	elif [ "$checks" != 0 ]; then
		echo "1..$checks"
	fi
	remove_servers
}
trap finish_scenario EXIT

# skip_all REASON
skip_all() {
	echo "1..0 # SKIP $1"
	exit 0
}

# require_extension NAME
require_extension() {
	has_extension "$1" || skip_all "$1 is not installed"
}

# ok CLAIM COMMAND...: the command succeeds.
ok() {
	checks=$((checks + 1))
	if "${@:2}"; then
		echo "ok $checks - $1"
	else
		echo "not ok $checks - $1"
	fi
}

# matches TEXT PATTERN: as [[ == ]], but it shows a mismatch.
matches() {
	# shellcheck disable=SC2053
	[[ $1 == $2 ]] && return
	printf '%s\n' "got: $1" "expected: $2" | cut -c1-500 | sed 's/^/# /'
	return 1
}

# is GOT EXPECTED CLAIM: EXPECTED may not be empty, which is what a failed query prints.
is() {
	ok "$3" matches "${1:-(nothing)}" "$(printf '%s' "$2" | sed 's/[][*?\\(]/\\&/g')"
}

# contains GOT PART CLAIM
contains() {
	ok "$3" matches "$1" "*$(printf '%s' "$2" | sed 's/[][*?\\(]/\\&/g')*"
}

# wait_until NAME QUERY: until the query returns true, for at most two minutes.
wait_until() {
	local deadline=$((SECONDS + 120))
	until [ "$(sql "$1" "$2" 2>/dev/null)" = t ]; do
		if [ "$SECONDS" -gt "$deadline" ]; then
			echo "# timed out waiting for: $2"
			return 1
		fi
		sleep 0.1
	done
}

# test/run stages once for all of its tests.
[ -n "${LSHSAMPLE_BINDIR:-}" ] || stage_extension
