EXTRA_PROGRAMS += rwgraph
rwgraph_SOURCES = \
	runtime/cli/main.c \
	runtime/cli/command.h runtime/cli/command.c \
	runtime/cli/source.h runtime/cli/source.c \
	runtime/cli/dot.h runtime/cli/dot.c \
	runtime/cli/convert.c \
	runtime/cli/show.c
rwgraph_LDADD = librwc.la $(GLIB_LIBS)
