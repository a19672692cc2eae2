check_PROGRAMS += tests/proving_test
TESTS += tests/proving_test tests/proving/verdicts.sh
tests_proving_test_SOURCES = tests/proving/formulas.c
tests_proving_test_LDADD = runtime/proving/libproving.la librwc.la $(test_libraries)
tests_proving_test_LDFLAGS = $(test_link_flags)
EXTRA_DIST += tests/proving/verdicts.sh $(wildcard $(srcdir)/tests/proving/*.rw)
