check_PROGRAMS += tests/dsl_test
tests_dsl_test_SOURCES = tests/dsl/syntax.c
tests_dsl_test_LDADD = dsl/libdsl.la $(test_libraries)
tests_dsl_test_LDFLAGS = $(test_link_flags)
TESTS += tests/dsl_test tests/dsl/command.sh
EXTRA_DIST += tests/dsl/command.sh tests/dsl/format
