fuzz_targets = tests/fuzz/targets.h tests/fuzz/targets.c tests/fuzz/rules.c runtime/cli/npz.c \
	tests/fuzz/lsp.c $(lsp_client)

check_PROGRAMS += tests/fuzz_test
TESTS += tests/fuzz_test
tests_fuzz_test_SOURCES = $(fuzz_targets) tests/fuzz/replay.c
tests_fuzz_test_LDADD = $(lsp_libraries) librwc.la $(test_libraries) $(MINIZIP_LIBS)
tests_fuzz_test_LDFLAGS = $(test_link_flags)

# tests/fuzz/run builds this one, with clang.
EXTRA_PROGRAMS += tests/fuzzer
tests_fuzzer_SOURCES = $(fuzz_targets) tests/fuzz/fuzzer.c tests/support/files.c
tests_fuzzer_CPPFLAGS = $(AM_CPPFLAGS)
tests_fuzzer_LDADD = $(lsp_libraries) librwc.la $(GLIB_LIBS) $(MINIZIP_LIBS)
tests_fuzzer_LDFLAGS = $(test_link_flags) -fsanitize=fuzzer

EXTRA_DIST += tests/fuzz/run tests/fuzz/cases
$(tests_fuzzer_OBJECTS): | $(BUILT_SOURCES)
