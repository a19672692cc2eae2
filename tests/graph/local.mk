check_PROGRAMS += tests/graph_test
TESTS += tests/graph_test
tests_graph_test_SOURCES = \
	tests/graph/suite.h tests/graph/suite.c \
	tests/graph/memory.c \
	tests/graph/shapes.c \
	tests/graph/edges.c
tests_graph_test_LDADD = librwc.la $(test_libraries)
tests_graph_test_LDFLAGS = $(test_link_flags)

check_PROGRAMS += tests/public_test
TESTS += tests/public_test
tests_public_test_SOURCES = $(trap_checks) \
	tests/graph/public.h tests/graph/public.c \
	tests/graph/building.c \
	tests/graph/changing.c \
	tests/graph/tags.c
nodist_tests_public_test_SOURCES = tests/graph/toy.c
tests_public_test_LDADD = librwc.la $(test_libraries)
tests_public_test_LDFLAGS = $(test_link_flags) $(trap_check_flags)
EXTRA_DIST += tests/graph/toy.rw

CLEANFILES += tests/graph/toy.c tests/graph/toy.h
tests/graph/toy.c: tests/graph/toy.rw $(RWC)
	$(AM_V_GEN)$(MKDIR_P) tests/graph && $(RWC) -o $@ $(srcdir)/tests/graph/toy.rw
tests/graph/public.$(OBJEXT): tests/graph/toy.c
