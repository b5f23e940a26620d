# shellcheck shell=bash
# Throwaway PostgreSQL servers that have this tree's extension.  Source it from the top of the tree.
#
# Nothing is installed into the system.  PostgreSQL finds its files relative to its own program, so
# a "stage" is a copy of that program, beside the extension and links to the rest of the
# installation.  Servers listen on a socket in a private directory and never on a port.

# The caller's settings could otherwise point a client at a real server.
unset PGHOSTADDR PGSERVICE PGOPTIONS PGDATA PGTARGETSESSIONATTRS
export PGPORT=5432 PGUSER=postgres PGDATABASE=postgres

scratch=$(mktemp -d "${TMPDIR:-/tmp}/lshsample.XXXXXX")
export PGHOST=$scratch

# PostgreSQL refuses to run as root.
server_user=
if [ "$(id -u)" = 0 ]; then
	server_user=nobody
	chown "$server_user" "$scratch"
fi

# as_server_user COMMAND...
as_server_user() {
	(
		cd "$scratch" || exit
		exec ${server_user:+setpriv --reuid "$server_user" --regid "$(id -g "$server_user")" --clear-groups} "$@"
	)
}

# Stop every server that this shell started, and delete their files.
remove_servers() {
	local pid_file
	for pid_file in "$scratch"/*/data/postmaster.pid; do
		[ -e "$pid_file" ] || continue
		stop_server "$(basename "${pid_file%/data/*}")" immediate || true
	done
	rm -rf "$scratch"
}
trap remove_servers EXIT
trap 'exit 130' INT
trap 'exit 143' TERM HUP

# build_directory PG_CONFIG: print where to run make.  Any build but the ordinary one gets a tree of
# links under build/, so that objects of different kinds never mix.
build_directory() {
	local directory file
	if [ "$1" = pg_config ] && [ -z "${VARIANT:-}" ]; then
		echo .
		return
	fi
	directory=build/${VARIANT:-default}-$("$1" --bindir --version | cksum | cut -d' ' -f1)
	mkdir -p "$directory"
	find "$directory" -xtype l -delete
	find Makefile lshsample.control src sql test -type f ! -name '*.[od]' ! -name '*.so' \
		! -name kernels ! -path 'sql/lshsample--*' | while read -r file; do
		[ ! -L "$directory/$file" ] || continue
		mkdir -p "$(dirname "$directory/$file")"
		ln -s "$PWD/$file" "$directory/$file"
	done
	echo "$directory"
}

# relocate_conda_server PG_CONFIG STAGE.  conda installs a program by writing its paths into padded
# strings, after which the server no longer looks beside itself.  Do the same to the stage's copy.
relocate_conda_server() {
	local part
	for part in sharedir pkglibdir; do
		STAGE=$2 FOLDER=$("$1" "--$part") perl -0777 -pi -e '
			my $padding = "\0" x length $ENV{STAGE};
			s/\0\Q$ENV{FOLDER}\E\0$padding/\0$ENV{STAGE}$ENV{FOLDER}\0/g' "$2$("$1" --bindir)/postgres"
	done
}

# link_installation PG_CONFIG STAGE: complete a stage and make it the one that servers start from.
# $LSHSAMPLE_EXTRA may name the DESTDIR of other extensions, which are added.
link_installation() {
	local part source
	for part in bindir sharedir pkglibdir; do
		source=$("$1" "--$part")
		mkdir -p "$2$source"
		cp -Rsn "$source/." "$2$source" 2>/dev/null || true # -n fails when it skips a file
		[ ! -d "${LSHSAMPLE_EXTRA:-/nonexistent}$source" ] || cp -Rn "$LSHSAMPLE_EXTRA$source/." "$2$source"
	done
	source=$("$1" --bindir)
	for part in postgres initdb pg_ctl; do
		rm "$2$source/$part"
		cp "$source/$part" "$2$source"
	done
	[ ! -d "$source/../conda-meta" ] || relocate_conda_server "$1" "$2"
	chmod -R a+rX "$2"
	export LSHSAMPLE_BINDIR=$2$source
	export PATH=$source:$PATH
}

# The server is not instrumented, so it must be handed the sanitizers' runtime.  It frees nothing
# at exit, and it measures its stack by the addresses of locals.
preload_sanitizers() {
	(umask 022 && cc -shared -fPIC -Wl,-z,initfirst -o "$scratch/early.so" test/instrument/early.c)
	SERVER_ENV="LD_PRELOAD=$(clang -print-file-name="libclang_rt.asan-$(uname -m).so"):$scratch/early.so"
	SERVER_ENV+=" ASAN_OPTIONS=detect_leaks=0:detect_stack_use_after_return=0:abort_on_error=1"
	SERVER_ENV+=":allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1:abort_on_error=1"
	export SERVER_ENV
}

# stage_extension [PG_CONFIG]: build the extension, and stage it with that PostgreSQL.
stage_extension() {
	local config=${1:-${PG_CONFIG:-pg_config}} stage directory
	stage=$(mktemp -d "$scratch/stage.XXXXXX")
	directory=$(build_directory "$config")
	MAKEFLAGS='' make -s -j "$(getconf _NPROCESSORS_ONLN)" -C "$directory" install \
		PG_CONFIG="$config" DESTDIR="$stage" >&2
	[ -z "${VARIANT:-}" ] || preload_sanitizers
	link_installation "$config" "$stage"
}

# Copy the public sets, if they are present, to where the servers' user can read them.
stage_public_sets() {
	local source=${LSHSAMPLE_DATA:-../shared/data}
	[ -f "$source/index.csv" ] || return 0
	install -d -m 755 "$scratch/sets"
	install -m 644 "$source"/index.csv "$source"/*.csv.gz "$scratch/sets"
	export LSHSAMPLE_DATA=$scratch/sets
}

# Server NAME has its socket in $(host NAME), and there also "data" and "log".
host() {
	echo "$scratch/$1"
}

make_server_directory() {
	as_server_user mkdir "$(host "$1")"
	ln -s "$LSHSAMPLE_BINDIR" "$(host "$1")/bin"
}

# configure_server NAME [SETTING...]: a setting is a line of postgresql.conf.
configure_server() {
	printf '%s\n' "listen_addresses = ''" "unix_socket_directories = '$(host "$1")'" "${@:2}" \
		>>"$(host "$1")/data/postgresql.conf"
}

# create_server NAME [SETTING...]: without starting it.
create_server() {
	make_server_directory "$1"
	as_server_user "$LSHSAMPLE_BINDIR/initdb" --no-sync --auth=trust --username=postgres \
		--encoding=UTF8 --locale=C "$(host "$1")/data" >/dev/null
	configure_server "$1" "fsync = off" "max_wal_size = 4GB" "timezone = 'UTC'" "${@:2}"
}

# resume_server NAME: start one that exists.  SERVER_ENV holds VARIABLE=VALUE words for it.
resume_server() {
	local home
	home=$(host "$1")
	# shellcheck disable=SC2086
	as_server_user env ${SERVER_ENV:-} "$home/bin/pg_ctl" --silent --wait --timeout=300 \
		-D "$home/data" -l "$home/log" start </dev/null && return
	tail "$home/log" >&2
	return 1
}

# start_server NAME [SETTING...]
start_server() {
	create_server "$@"
	resume_server "$1"
}

# start_standby NAME PRIMARY [SETTING...]
start_standby() {
	make_server_directory "$1"
	as_server_user "$LSHSAMPLE_BINDIR/pg_basebackup" --host="$(host "$2")" --checkpoint=fast \
		--no-sync --write-recovery-conf -D "$(host "$1")/data"
	configure_server "$1" "${@:3}"
	resume_server "$1"
}

# stop_server NAME [fast|immediate]
stop_server() {
	as_server_user "$(host "$1")/bin/pg_ctl" --silent -D "$(host "$1")/data" -m "${2:-fast}" stop
}

# sql NAME [QUERY...]: run the queries, or else standard input, and print bare values.
sql() {
	local name=$1 query commands=()
	for query in "${@:2}"; do
		commands+=(-c "$query")
	done
	psql -XAtq -v ON_ERROR_STOP=1 -h "$(host "$name")" "${commands[@]}"
}

# install_fixtures NAME: the extension and schema "fixtures", in database $PGDATABASE.
install_fixtures() {
	sql "$1" 'CREATE EXTENSION lshsample' '\i test/fixtures.sql'
}

# has_extension NAME
has_extension() {
	local control
	control=$("${PG_CONFIG:-pg_config}" --sharedir)/extension/$1.control
	[ -e "$control" ] || [ -e "${LSHSAMPLE_EXTRA:-}$control" ]
}
