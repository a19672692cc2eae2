noinst_LTLIBRARIES += compiler/libcompiler.la
compiler_libcompiler_la_SOURCES = \
	compiler/analysis.h \
	compiler/c_names.c \
	compiler/c_names.h \
	compiler/c_text.c \
	compiler/compile.c \
	compiler/compile.h \
	compiler/decision_tree.c \
	compiler/declare.c \
	compiler/emit.h \
	compiler/emit_expr.c \
	compiler/emit_form.c \
	compiler/emit_function.c \
	compiler/emit_match.c \
	compiler/emit_node.c \
	compiler/emit_ops.c \
	compiler/emit_rules.c \
	compiler/emit_support.c \
	compiler/emit_unit.c \
	compiler/form.c \
	compiler/form.h \
	compiler/lower.c \
	compiler/lower.h \
	compiler/lower_call.c \
	compiler/lower_expr.c \
	compiler/lower_node.c \
	compiler/lower_pattern.c \
	compiler/lower_rule.c \
	compiler/op_sets.c \
	compiler/ops.c \
	compiler/output.c \
	compiler/output.h \
	compiler/overlap.c \
	compiler/pool.c \
	compiler/pool.h \
	compiler/program.c \
	compiler/program.h \
	compiler/scope.c \
	compiler/sketch.c \
	compiler/sketch.h \
	compiler/sketch_index.c \
	compiler/termination.c \
	compiler/types.c \
	compiler/types.h \
	compiler/unify.c
compiler_libcompiler_la_LIBADD = dsl/libdsl.la -lm -ldl

bin_PROGRAMS += rwc
rwc_SOURCES = compiler/main.c
rwc_CPPFLAGS = $(AM_CPPFLAGS) -DSOURCE_RULES='"$(abs_srcdir)/rules"' \
	-DINSTALLED_RULES='"$(rulesdir)"'
rwc_LDADD = compiler/libcompiler.la

# The prelude's ops, meanings and targets, as the rule set rw_prelude.
nodist_librwc_la_SOURCES += runtime/ops/prelude.c
CLEANFILES += runtime/ops/prelude.c runtime/ops/prelude.h
runtime/ops/prelude.c: $(RWC)
	$(AM_V_GEN)$(MKDIR_P) runtime/ops && $(RWC) --prelude --name=rw_prelude -o $@
