pkgconfig_DATA = packaging/rwc.pc
dist_pkgdata_DATA = packaging/rwc.mk
aclocaldir = $(datadir)/aclocal
dist_aclocal_DATA = packaging/rwc.m4
cmakedir = $(libdir)/cmake/rwc
dist_cmake_DATA = packaging/rwc-config.cmake
completionsdir = $(datadir)/bash-completion/completions
completions_DATA = packaging/rwc packaging/rwgraph
CLEANFILES += $(completions_DATA)
dist_doc_DATA = README.md CHANGELOG.md LICENSE
manualdir = $(docdir)/docs
dist_manual_DATA = $(wildcard $(srcdir)/docs/*.*)
internalsdir = $(manualdir)/internals
dist_internals_DATA = $(wildcard $(srcdir)/docs/internals/*.*)
EXTRA_DIST += quickstart packaging/build-packages packaging/install-packages packaging/completion.bash
# Naming a folder in which things are built would ship those too.
EXTRA_DIST += examples/accelerator examples/demo examples/tutorial \
	examples/embed/Makefile examples/embed/main.c examples/embed/squash.rw \
	examples/own_ir/Makefile examples/own_ir/main.c examples/own_ir/calc.rw \
	examples/sentences/Makefile examples/sentences/README.md examples/sentences/main.c \
	examples/sentences/wordpiece.h

# Bash loads a command's completion from the file of that name.
$(completions_DATA): packaging/completion.bash
	$(AM_V_GEN)$(MKDIR_P) packaging && cp $(srcdir)/packaging/completion.bash $@
