# Part of rwgraph and of its test, and not of librwc.
noinst_LTLIBRARIES += runtime/proving/libproving.la
runtime_proving_libproving_la_SOURCES = \
	runtime/proving/prove.h runtime/proving/prover.h runtime/proving/prove.c \
	runtime/proving/all_shapes.c \
	runtime/proving/cases.h runtime/proving/cases.c \
	runtime/proving/nodes.c \
	runtime/proving/guesses.c \
	runtime/proving/operators.c \
	runtime/proving/some_shapes.c \
	runtime/proving/symbolic.h runtime/proving/symbolic.c \
	runtime/proving/probes.c \
	runtime/proving/statistics.c \
	runtime/proving/scalars.h runtime/proving/scalars.c \
	runtime/proving/formulas.c \
	runtime/proving/decide.h runtime/proving/decide.c \
	runtime/proving/polynomials.c \
	runtime/proving/smt.c \
	runtime/proving/solver.c \
	runtime/proving/sexpr.h runtime/proving/sexpr.c
runtime_proving_libproving_la_LIBADD = $(GLIB_LIBS)
$(runtime_proving_libproving_la_OBJECTS): | $(BUILT_SOURCES)
