check_PROGRAMS += tests/ops_test
TESTS += tests/ops_test
tests_ops_test_SOURCES = tests/ops/notation.h tests/ops/notation.c tests/ops/cases.c \
	tests/ops/suite.h tests/ops/graphs.c tests/ops/examples.c
nodist_tests_ops_test_SOURCES = tests/ops/prelude_examples.c
tests_ops_test_LDADD = librwc.la $(test_libraries)
tests_ops_test_LDFLAGS = $(test_link_flags)
EXTRA_DIST += tests/ops/cases tests/ops/functions.pbtxt

CLEANFILES += tests/ops/prelude_examples.c tests/ops/prelude_examples.h
tests/ops/prelude_examples.c: $(RWC)
	$(AM_V_GEN)$(MKDIR_P) tests/ops && $(RWC) --prelude --examples -o $@
tests/ops/prelude_examples.$(OBJEXT): CFLAGS += -O0

check_PROGRAMS += tests/models_test
TESTS += tests/models_test
tests_models_test_SOURCES = tests/ops/notation.c tests/ops/models/conformance.c \
	tests/ops/models/hints.c tests/ops/models/ways.h tests/ops/models/ways.c
tests_models_test_LDADD = librwc.la $(test_libraries)
tests_models_test_LDFLAGS = $(test_link_flags)
EXTRA_DIST += tests/ops/models/hints.txt tests/ops/models/recurrent.txt
