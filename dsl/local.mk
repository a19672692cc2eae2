prelude_in = $(sort $(wildcard $(srcdir)/dsl/prelude/$(1)*.rw))
prelude_folders = tensorflow/ native/ onnx/
prelude_files = $(call prelude_in,) $(foreach folder,$(prelude_folders),$(call prelude_in,$(folder)))

noinst_LTLIBRARIES += dsl/libdsl.la
dsl_libdsl_la_SOURCES = \
	dsl/ast.h dsl/automaton.h dsl/lexer.h dsl/prelude.h \
	dsl/diagnostics.h dsl/diagnostics.c \
	dsl/format.h dsl/format.c \
	dsl/mend.h dsl/mend.c \
	dsl/parser.h dsl/parser.c \
	dsl/render.h dsl/render.c \
	dsl/source.h dsl/source.c \
	dsl/syntax_error.h dsl/syntax_error.c \
	dsl/tree.h dsl/tree.c \
	dsl/workspace.h dsl/workspace.c
nodist_dsl_libdsl_la_SOURCES = dsl/grammar.h dsl/grammar.c dsl/lexer.c dsl/prelude.c
CLEANFILES += $(nodist_dsl_libdsl_la_SOURCES)
EXTRA_DIST += dsl/grammar.y dsl/lexer.re dsl/embed.sh

dsl/grammar.c: dsl/grammar.y
	$(AM_V_GEN)$(MKDIR_P) dsl && $(LEMON) -q -ddsl $(srcdir)/dsl/grammar.y
dsl/grammar.h: dsl/grammar.c
	@touch $@
$(dsl_libdsl_la_OBJECTS): | dsl/grammar.h

dsl/lexer.c: dsl/lexer.re
	$(AM_V_GEN)$(MKDIR_P) dsl && $(RE2C) -W --no-generation-date -o $@ $(srcdir)/dsl/lexer.re

dsl/prelude.c: dsl/embed.sh $(prelude_files) \
	$(addprefix $(srcdir)/dsl/prelude/,. $(prelude_folders:=.))
	$(AM_V_GEN)$(MKDIR_P) dsl && $(SHELL) $(srcdir)/dsl/embed.sh $(prelude_files) >$@.new \
	&& mv $@.new $@

# rwc has the prelude built in. This copy is for reading.
preludedir = $(pkgdatadir)/prelude
dist_prelude_DATA = $(call prelude_in,)
prelude_tensorflowdir = $(preludedir)/tensorflow
dist_prelude_tensorflow_DATA = $(call prelude_in,tensorflow/)
prelude_nativedir = $(preludedir)/native
dist_prelude_native_DATA = $(call prelude_in,native/)
prelude_onnxdir = $(preludedir)/onnx
dist_prelude_onnx_DATA = $(call prelude_in,onnx/)

editorsdir = $(pkgdatadir)/editors
dist_editors_DATA = dsl/editors/neovim.lua dsl/editors/rw.vim dsl/editors/rw.tmLanguage.json \
	dsl/editors/package.json dsl/editors/extension.js dsl/editors/language-configuration.json
