#!/usr/bin/env bash
# ALTER EXTENSION UPDATE takes each released version to exactly what a fresh install gives.
#
# The same checks are also rehearsed on a made-up next version, so that they are known to work before
# the first update is written.
. test/scenario.sh
. test/stored/checks.sh

# Every member of the extension, with whatever an update script could forget to change.
members() {
	sql main "SELECT md5(string_agg(line, '' ORDER BY line)) FROM (
		SELECT concat_ws(' ', pg_describe_object(classid, objid, 0),
			obj_description(objid, classid::regclass::name),
			(SELECT (CASE WHEN prokind <> 'a' THEN pg_get_functiondef(oid) END, proparallel, proacl)
			   FROM pg_proc WHERE (tableoid, oid) = (classid, objid)),
			(SELECT (aggtransfn, aggfinalfn, aggcombinefn, aggserialfn, aggtransspace)
			   FROM pg_aggregate WHERE (classid, aggfnoid) = ('pg_proc'::regclass, objid)),
			(SELECT (pg_get_viewdef(oid), reloptions, relacl)
			   FROM pg_class WHERE (tableoid, oid) = (classid, objid)),
			(SELECT (typinput, typreceive, typstorage, ARRAY(
						SELECT (attname, atttypid::regtype) FROM pg_attribute
						 WHERE attrelid = typrelid AND NOT attisdropped ORDER BY attnum))
			   FROM pg_type WHERE (tableoid, oid) = (classid, objid))) AS line
		  FROM pg_depend WHERE deptype = 'e'
		   AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'lshsample')) AS lines"
}

# install_version [VERSION]: in a new database "test".
install_version() {
	PGDATABASE=postgres sql main 'SET client_min_messages = warning' 'DROP DATABASE IF EXISTS test' \
		'CREATE DATABASE test'
	sql main "CREATE EXTENSION lshsample${1:+ VERSION \"$1\"}"
}

# updated_matches_fresh VERSION
updated_matches_fresh() {
	local fresh
	install_version && fresh=$(members) && install_version "$1" &&
		sql main 'ALTER EXTENSION lshsample UPDATE' && [ "$(members)" = "$fresh" ]
}

differs() {
	! "$@"
}

# are_frozen FOLDER
are_frozen() {
	(cd "$1" && sha256sum --check --status SHA256SUMS)
}

# check_update VERSION
check_update() {
	ok "updating $1 gives what a fresh install does" updated_matches_fresh "$1"
	install_version "$1"
	store main
	sql main 'ALTER EXTENSION lshsample UPDATE'
	check_stored main "updating $1"
}

# The rehearsal changes the installed scripts, so this test has a stage of its own.
stage_extension
start_server main
export PGDATABASE=test

if [ -d sql/updates ]; then
	ok 'released scripts are unchanged' are_frozen sql/updates
	for script in sql/updates/lshsample--*.sql; do
		version=$(basename "${script#*--}" .sql)
		[[ $version == *--* ]] || check_update "$version"
	done
fi

install_version
current=$(sql main "SELECT extversion FROM pg_extension WHERE extname = 'lshsample'")
installed=$(sql main "SELECT setting FROM pg_config WHERE name = 'SHAREDIR'")/extension
tree=$scratch/tree
mkdir "$tree"
cp -R --parents Makefile META.json lshsample.control scripts sql test/instrument "$tree"

install_rehearsal() {
	make -s -C "$tree" sql/lshsample--next.sql
	install -m 644 "$tree"/{lshsample.control,sql/lshsample--next.sql,sql/updates/*.sql} "$installed"
}

"$tree/scripts/start-version" next >/dev/null
addition='CREATE FUNCTION lshsample.added() RETURNS int LANGUAGE sql RETURN 1;'
echo "$addition" >"$tree/sql/parts/99_added.sql"
install_rehearsal
ok 'a change that the update script lacks is noticed' differs updated_matches_fresh "$current"

echo "$addition" >>"$tree/sql/updates/lshsample--$current--next.sql"
install_rehearsal
check_update "$current"

ok 'the released script is frozen' are_frozen "$tree/sql/updates"
echo >>"$tree/sql/updates/lshsample--$current.sql"
ok 'a change to it is noticed' differs are_frozen "$tree/sql/updates"
