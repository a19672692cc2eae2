check_PROGRAMS += tests/examples_test
TESTS += tests/examples_test
tests_examples_test_SOURCES = tests/examples/wordpiece.c examples/sentences/wordpiece.c
# Flags of its own keep its objects apart from the example's.
tests_examples_test_CFLAGS = $(AM_CFLAGS)
tests_examples_test_LDADD = $(test_libraries)
tests_examples_test_LDFLAGS = $(test_link_flags)
