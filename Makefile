EXTENSION = lshsample
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" lshsample.control)
MODULE_big = lshsample
DATA_built = sql/lshsample--$(EXTVERSION).sql
DATA = $(wildcard sql/updates/*.sql)

# Each *_simd.c is compiled once per instruction set; see src/kernel/isa.h.
SIMD_SOURCES = $(wildcard src/kernel/*_simd.c)
OBJS = $(patsubst %.c,%.o,$(wildcard src/*/*.c))
ifneq (,$(findstring x86_64,$(shell $(firstword $(CC) cc) -dumpmachine)))
OBJS += $(SIMD_SOURCES:.c=.avx2.o) $(SIMD_SOURCES:.c=.avx512.o)
endif

# Without fused multiply-adds every CPU rounds alike, which bucket keys depend on.
PG_CPPFLAGS = -Isrc -idirafter src/pg/fallback -ffp-contract=off -fno-math-errno -MMD -MP
PG_CPPFLAGS += -isystem $(includedir_server)
PG_CFLAGS = -Wno-declaration-after-statement -pthread
SHLIB_LINK = -lm -pthread

NATIVE_OBJS = $(patsubst %.c,%.o,$(wildcard test/native/*.c))
EXTRA_CLEAN = $(OBJS:.o=.d) $(NATIVE_OBJS) $(NATIVE_OBJS:.o=.d) test/native/kernels

# The tests named pgvector* run where that extension is installed.
REGRESS = $(filter-out $(if $(wildcard $(datadir)/extension/vector.control),,pgvector%), \
	$(sort $(basename $(notdir $(wildcard test/sql/*.sql)))))
REGRESS_OPTS = --inputdir=test --load-extension=lshsample --encoding=UTF8
ISOLATION = $(sort $(basename $(notdir $(wildcard test/specs/*.spec))))
ISOLATION_OPTS = $(REGRESS_OPTS) --outputdir=. # where PostgreSQL 15 looks for expected/

# JIT has nothing to inline here, and bitcode would make clang a build dependency.
override with_llvm = no

# Builds for the sanitizers and the fuzzer.
ifdef VARIANT
include test/instrument/variants.mk
endif

# These goals set up what they need, so they must start without PostgreSQL.
TASKS = test demo bench lint fuzz dist deb
ifneq (,$(filter-out $(TASKS),$(or $(MAKECMDGOALS),all)))

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
ifeq (,$(wildcard $(PGXS)))
$(error PostgreSQL's development files are missing: install them, or set PG_CONFIG)
endif
include $(PGXS)

# A packaged PostgreSQL can name a compiler that only its own builders had.
ifeq (,$(shell command -v $(firstword $(CC))))
CC = cc
endif

# Its flags can be those of another compiler, too.
override CFLAGS := $(filter-out $(shell $(CC) $(filter -W% -f%,$(CFLAGS)) -fsyntax-only -xc /dev/null 2>&1 | \
	grep -oE -e '-[Wf][-a-z0-9=]+'),$(CFLAGS))

$(DATA_built): $(sort $(wildcard sql/parts/*.sql))
	cat $^ > $@

# PostgreSQL's -fwrapv would make every int index in a kernel cost a sign extension.
# These come last, since some packagers put an -O2 in CPPFLAGS.
src/kernel/%.o: override CPPFLAGS += -O3 -fno-wrapv
src/sample/counters.o: override CPPFLAGS += -O3 -fno-wrapv -fno-trapping-math

%.avx2.o: %.c
	$(CC) $(CFLAGS) $(CPPFLAGS) -mavx2 -mf16c -DLSH_BUILD_AVX2 -c -o $@ $<

%.avx512.o: %.c
	$(CC) $(CFLAGS) $(CPPFLAGS) -mavx512f -mavx512bw -mavx512dq -mavx512vl -mf16c \
		-DLSH_BUILD_AVX512 -c -o $@ $<

# The kernels need no server, so a program can test them, also under an emulator.
test/native/kernels: $(NATIVE_OBJS) $(filter src/kernel/%,$(OBJS))
	$(CC) $(CFLAGS) -o $@ $^ -lm

-include $(OBJS:.o=.d) $(NATIVE_OBJS:.o=.d)

endif

.PHONY: $(TASKS)

test:
	@scripts/install-packages test
	@test/run $(TESTS)

demo:
	@scripts/install-packages server
	@scripts/with-server -c 'shared_buffers = 512MB' demo/run $(ROWS)

bench:
	@scripts/install-packages server
	@scripts/with-server -c 'shared_buffers = 4GB' -c 'jit = off' test/bench/run $(BENCH)

lint:
	@scripts/install-packages lint
	@scripts/lint

fuzz:
	@scripts/install-packages sanitize
	@test/fuzz/run $(FUZZ)

dist:
	@scripts/package source

deb:
	@scripts/install-packages deb
	@scripts/package deb
