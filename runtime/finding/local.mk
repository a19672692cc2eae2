# Part of rwgraph and of its fuzzer, and not of librwc.
noinst_LTLIBRARIES += runtime/finding/libfinding.la
runtime_finding_libfinding_la_SOURCES = \
	runtime/finding/find.h runtime/finding/find.c \
	runtime/finding/report.c \
	runtime/finding/stated.h runtime/finding/stated.c \
	runtime/finding/vocabulary.c
runtime_finding_libfinding_la_LIBADD = $(GLIB_LIBS)
$(runtime_finding_libfinding_la_OBJECTS): | $(BUILT_SOURCES)
