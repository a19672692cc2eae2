check_PROGRAMS += tests/graph_test
TESTS += tests/graph_test
tests_graph_test_SOURCES = \
	tests/graph/suite.h tests/graph/suite.c \
	tests/graph/memory.c \
	tests/graph/shapes.c \
	tests/graph/edges.c
tests_graph_test_LDADD = librwc.la $(test_libraries)
tests_graph_test_LDFLAGS = $(test_link_flags)
