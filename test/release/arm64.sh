#!/usr/bin/env bash
# The extension compiles for arm64, and there its kernels, bucket keys included, give the same bits.
. test/scenario.sh

command -v aarch64-linux-gnu-gcc qemu-aarch64 >/dev/null || skip_all 'an arm64 compiler is not installed'

# This machine's PostgreSQL headers serve: both architectures are 64-bit and little-endian.
cross=$(VARIANT=arm64 build_directory "${PG_CONFIG:-pg_config}")
ok 'the library compiles' make -s -j "$(nproc)" -C "$cross" CC=aarch64-linux-gnu-gcc LDFLAGS= \
	all test/native/kernels

make -s test/native/kernels
test/native/kernels | sed -n 's/^ok [0-9]* - \(.*\), plain: /\1: /p' >"$scratch/here"
qemu-aarch64 -L /usr/aarch64-linux-gnu "$cross/test/native/kernels" >"$scratch/there"
while IFS=: read -r name digest; do
	is "$(sed -n "s/^ok [0-9]* - $name, plain://p" "$scratch/there")" "$digest" "$name: the same on arm64"
done <"$scratch/here"
