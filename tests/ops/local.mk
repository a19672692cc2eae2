check_PROGRAMS += tests/ops_test
TESTS += tests/ops_test
tests_ops_test_SOURCES = tests/ops/notation.h tests/ops/notation.c tests/ops/cases.c \
	tests/ops/suite.h tests/ops/graphs.c
tests_ops_test_LDADD = librwc.la $(test_libraries)
tests_ops_test_LDFLAGS = $(test_link_flags)
EXTRA_DIST += tests/ops/cases tests/ops/functions.pbtxt

check_PROGRAMS += tests/models_test
TESTS += tests/models_test
tests_models_test_SOURCES = tests/ops/notation.c tests/ops/models/conformance.c \
	tests/ops/models/hints.c tests/ops/models/ways.h tests/ops/models/ways.c
tests_models_test_LDADD = librwc.la $(test_libraries)
tests_models_test_LDFLAGS = $(test_link_flags)
EXTRA_DIST += tests/ops/models/hints.txt
