#!/usr/bin/env bash
# The README's examples run when the last commit is installed from each kind of package.
. test/scenario.sh

config=${PG_CONFIG:-pg_config}

# readme_runs STAGE
readme_runs() (
	link_installation "$config" "$1"
	LSHSAMPLE_RESULTS=$scratch/results test/run README.md | sed 's/^/# /' | tee "$scratch/readme" &&
		grep -q '^# [1-9][0-9]* passed' "$scratch/readme"
)

# install_from SOURCE STAGE: as a user would, but for DESTDIR.
install_from() {
	make -s -j "$(nproc)" -C "$1"
	make -s -C "$1" install DESTDIR="$2"
}

git clone --quiet "file://$PWD" "$scratch/clone"
install_from "$scratch/clone" "$scratch/from-git"
ok 'installed from a git URL' readme_runs "$scratch/from-git"

archive=$scratch/clone/$(make -s -C "$scratch/clone" dist)
unzip -q "$archive" -d "$scratch"
unpacked=$scratch/$(basename "$archive" .zip)
is "lshsample-$(perl -MJSON::PP -0777 -ne 'print decode_json($_)->{version}' "$unpacked/META.json")" \
	"$(basename "$unpacked")" 'META.json gives the version of the archive'
install_from "$unpacked" "$scratch/from-zip"
ok 'installed from the PGXN archive' readme_runs "$scratch/from-zip"

deb=$unpacked/$(make -s -C "$unpacked" deb)
contains "$(apt-get install --simulate --reinstall "$deb" 2>&1)" 'Inst postgresql-' \
	'apt can meet the dependencies of the Debian package'
dpkg-deb --extract "$deb" "$scratch/from-deb"
ok 'installed from the Debian package' readme_runs "$scratch/from-deb"
