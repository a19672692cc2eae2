# `make python-package` lays out the package in python/site, mostly as links. It can be imported
# from there, and the wheel is a copy of it. The build must be configured --with-pic.
PYTHON = python3
python_modules = $(wildcard $(srcdir)/python/rwgraph/*.py* $(srcdir)/python/rwgraph/py.typed)
python_includes = $(shell $(PYTHON) -c 'import numpy, sysconfig; \
	print("-isystem", numpy.get_include(), "-isystem", sysconfig.get_path("include"))')

# As a program, the extension needs no second set of objects, and builds with --disable-shared. It
# exports all of librwc, since users' rules link against it.
EXTRA_PROGRAMS += python/_rwgraph.abi3.so
python__rwgraph_abi3_so_SOURCES = \
	python/src/arrays.c \
	python/src/context.c \
	python/src/extension.h \
	python/src/graph.c \
	python/src/judge.c \
	python/src/model.c \
	python/src/module.c
python__rwgraph_abi3_so_CPPFLAGS = $(AM_CPPFLAGS) $(python_includes)
python__rwgraph_abi3_so_CFLAGS = $(AM_CFLAGS) -fPIC
python__rwgraph_abi3_so_LDADD = $(librwc_la_OBJECTS) $(librwc_la_LIBADD) runtime/loader/libloader.la
python__rwgraph_abi3_so_DEPENDENCIES = $(rwgraph_DEPENDENCIES)
python__rwgraph_abi3_so_LDFLAGS = -Wc,-shared -Wl,-Bsymbolic,-soname,_rwgraph.abi3.so
$(python__rwgraph_abi3_so_OBJECTS): | $(BUILT_SOURCES)

.PHONY: python-package
python-package: python/_rwgraph.abi3.so $(bin_PROGRAMS)
	$(AM_V_GEN)rm -rf python/site \
	&& $(MKDIR_P) $(addprefix python/site/rwgraph/,bin include/rwc share/rwc/rules share/rwc/editors) \
	&& ln -sr python/_rwgraph.abi3.so $(python_modules) python/site/rwgraph \
	&& ln -sr $(bin_PROGRAMS) python/site/rwgraph/bin \
	&& ln -sr $(addprefix $(srcdir)/,$(pkginclude_HEADERS)) python/site/rwgraph/include/rwc \
	&& ln -sr $(stock_rule_files) python/site/rwgraph/share/rwc/rules \
	&& ln -sr $(addprefix $(srcdir)/,$(dist_editors_DATA)) python/site/rwgraph/share/rwc/editors \
	&& cp -R --no-preserve=mode $(srcdir)/dsl/prelude python/site/rwgraph/share/rwc

mostlyclean-local:
	rm -rf python/site

EXTRA_DIST += pyproject.toml python/wheel_hook.py $(python_modules) \
	$(wildcard $(srcdir)/python/tests/*.py) python/tests/refused.txt
