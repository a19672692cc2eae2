noinst_LTLIBRARIES += dsl/libdsl.la
dsl_libdsl_la_SOURCES = dsl/source.h dsl/source.c dsl/diagnostics.h dsl/diagnostics.c
dsl_libdsl_la_LIBADD = $(GLIB_LIBS)
