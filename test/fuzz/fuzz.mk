# The fuzzer runs inside a server process, linked into the extension's own library.
OBJS += test/fuzz/driver.o
SHLIB_LINK += $(shell clang -print-file-name=libclang_rt.fuzzer_no_main-$(shell uname -m).a) -lstdc++

# Inputs are parsed and checked in these folders.  Coverage of the arithmetic would only slow it.
src/base/%.o src/sample/%.o src/pg/%.o src/cluster/model%.o src/cluster/score%.o: \
	CPPFLAGS += -fsanitize=fuzzer-no-link

# The preloaded sanitizer has idle versions of the coverage hooks, which would otherwise win.
SHLIB_LINK += -Wl,-Bsymbolic-functions
