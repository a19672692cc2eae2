EXTRA_PROGRAMS += rwc
rwc_SOURCES = compiler/main.c compiler/output.h compiler/output.c compiler/compile.h
rwc_LDADD = dsl/libdsl.la

# The prelude's ops, meanings and targets, as the rule set rw_prelude.
CLEANFILES += runtime/ops/prelude.c runtime/ops/prelude.h
runtime/ops/prelude.c: $(RWC)
	$(AM_V_GEN)$(MKDIR_P) runtime/ops && $(RWC) --prelude --name=rw_prelude -o $@
