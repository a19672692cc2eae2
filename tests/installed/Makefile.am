bin_PROGRAMS = rewriter
rewriter_SOURCES = rewriter.c
nodist_rewriter_SOURCES = dense_rules.c
rewriter_CFLAGS = $(RWC_CFLAGS)
rewriter_LDADD = $(RWC_LIBS)
BUILT_SOURCES = dense_rules.h

@RWC_RULES@
