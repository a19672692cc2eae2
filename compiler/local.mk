noinst_LTLIBRARIES += compiler/libcompiler.la
compiler_libcompiler_la_SOURCES = \
	compiler/compile.c \
	compiler/compile.h \
	compiler/program/allowances.c \
	compiler/program/c_names.c \
	compiler/program/c_names.h \
	compiler/program/declare.c \
	compiler/program/form.c \
	compiler/program/form.h \
	compiler/program/mentions.c \
	compiler/program/mentions.h \
	compiler/program/namesakes.c \
	compiler/program/op_sets.c \
	compiler/program/ops.c \
	compiler/program/pool.c \
	compiler/program/pool.h \
	compiler/program/program.c \
	compiler/program/program.h \
	compiler/program/types.c \
	compiler/program/types.h \
	compiler/lower/call.c \
	compiler/lower/expr.c \
	compiler/lower/items.c \
	compiler/lower/lower.h \
	compiler/lower/name_checks.c \
	compiler/lower/node.c \
	compiler/lower/pattern.c \
	compiler/lower/record.c \
	compiler/lower/rule.c \
	compiler/lower/scope.c \
	compiler/analysis/analysis.h \
	compiler/analysis/overlap.c \
	compiler/analysis/sketch.c \
	compiler/analysis/sketch.h \
	compiler/analysis/sketch_index.c \
	compiler/analysis/termination.c \
	compiler/analysis/unify.c \
	compiler/emit/c_text.c \
	compiler/emit/decision_tree.c \
	compiler/emit/emit.h \
	compiler/emit/expr.c \
	compiler/emit/form.c \
	compiler/emit/literals.c \
	compiler/emit/function.c \
	compiler/emit/match.c \
	compiler/emit/names.c \
	compiler/emit/node.c \
	compiler/emit/op_ids.c \
	compiler/emit/ops.c \
	compiler/emit/rules.c \
	compiler/emit/statement.c \
	compiler/emit/support.c \
	compiler/emit/unit.c
compiler_libcompiler_la_LIBADD = dsl/libdsl.la -lm -ldl

noinst_LTLIBRARIES += compiler/libfolders.la
compiler_libfolders_la_SOURCES = compiler/cli/folders.c compiler/cli/folders.h
compiler_libfolders_la_CPPFLAGS = $(AM_CPPFLAGS) -DSOURCE_FOLDER='"$(abs_srcdir)"' \
	-DINSTALLED_DATA='"$(pkgdatadir)"' -DINSTALLED_PROGRAMS='"$(bindir)"'

bin_PROGRAMS += rwc
rwc_SOURCES = compiler/cli/main.c compiler/cli/output.c compiler/cli/output.h
rwc_CPPFLAGS = $(AM_CPPFLAGS)
rwc_LDADD = compiler/libcompiler.la compiler/libfolders.la $(GLIB_LIBS)

noinst_LTLIBRARIES += compiler/liblsp.la
compiler_liblsp_la_SOURCES = \
	compiler/lsp/completion.c \
	compiler/lsp/documents.c \
	compiler/lsp/faults.c \
	compiler/lsp/folder.c \
	compiler/lsp/hover.c \
	compiler/lsp/outline.c \
	compiler/lsp/positions.c \
	compiler/lsp/referents.c \
	compiler/lsp/serve.c \
	compiler/lsp/serve.h \
	compiler/lsp/server.h \
	compiler/lsp/sieve.c \
	compiler/lsp/sieve.h \
	compiler/lsp/signatures.c \
	compiler/lsp/values.c \
	compiler/lsp/values.h \
	compiler/lsp/views.c
compiler_liblsp_la_CPPFLAGS = $(AM_CPPFLAGS) $(JSONRPC_CFLAGS)
$(compiler_liblsp_la_OBJECTS): | dsl/grammar.h

# Its GLib is the one that jsonrpc-glib loads, even where GLIB_LIBS names a static one.
bin_PROGRAMS += rwc-lsp
rwc_lsp_SOURCES = compiler/lsp/main.c
rwc_lsp_CPPFLAGS = $(compiler_liblsp_la_CPPFLAGS)
rwc_lsp_LDADD = compiler/liblsp.la compiler/libcompiler.la compiler/libfolders.la $(JSONRPC_LIBS)

# The prelude's ops, meanings and targets, as the rule set rw_prelude.
nodist_librwc_la_SOURCES += runtime/ops/prelude.c
CLEANFILES += runtime/ops/prelude.c runtime/ops/prelude.h
runtime/ops/prelude.c: $(RWC)
	$(AM_V_GEN)$(MKDIR_P) runtime/ops && $(RWC) --prelude --lean --name=rw_prelude -o $@

# The ids of its ops. The copy keeps its date, and what includes it its object, unless they change.
BUILT_SOURCES += runtime/graph/op_ids.h
runtime/graph/op_ids.h: runtime/ops/prelude.c
	$(AM_V_at)$(MKDIR_P) runtime/graph \
	&& { cmp -s runtime/ops/prelude.h $@ || cp runtime/ops/prelude.h $@; }
