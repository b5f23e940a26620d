# VARIANT=sanitize builds with AddressSanitizer and UBSan; VARIANT=fuzz adds libFuzzer's coverage.

override CC = clang
SANITIZERS = -fsanitize=address,undefined -shared-libasan
PG_CPPFLAGS += -U_FORTIFY_SOURCE -DLSH_MAPPED_FROM=MaxAllocHugeSize
PG_CFLAGS += $(SANITIZERS) -fno-sanitize-recover=all -fno-omit-frame-pointer -fno-wrapv -O1 \
	-gline-tables-only -Wno-unknown-warning-option -Wno-ignored-optimization-argument

OBJS += test/instrument/guard.o
GUARDED = palloc palloc0 palloc_extended repalloc repalloc_huge MemoryContextAlloc \
	MemoryContextAllocZero MemoryContextAllocExtended MemoryContextAllocHuge
SHLIB_LINK += $(GUARDED:%=-Wl,--wrap=%)

ifeq ($(VARIANT),fuzz)
include test/fuzz/fuzz.mk
endif
