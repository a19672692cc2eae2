bin_PROGRAMS += rwgraph
rwgraph_SOURCES = \
	runtime/cli/main.c \
	runtime/cli/command.h runtime/cli/command.c \
	runtime/cli/graph_source.h runtime/cli/graph_source.c \
	runtime/cli/feeds.h runtime/cli/feeds.c \
	runtime/cli/npz.h runtime/cli/npz.c \
	runtime/cli/dot.h runtime/cli/dot.c \
	runtime/cli/choices.h runtime/cli/choices.c \
	runtime/cli/compare.h runtime/cli/compare.c \
	runtime/cli/free_sizes.h runtime/cli/free_sizes.c \
	runtime/cli/rules.h runtime/cli/rules.c \
	runtime/cli/runner.h runtime/cli/runner.c \
	runtime/cli/json.h runtime/cli/json.c \
	runtime/cli/opt.c \
	runtime/cli/run.c \
	runtime/cli/bench.c \
	runtime/cli/test.c \
	runtime/cli/prove.c \
	runtime/cli/explain.c \
	runtime/cli/find.c \
	runtime/cli/convert.c \
	runtime/cli/channels.c \
	runtime/cli/prune.c \
	runtime/cli/ops.c \
	runtime/cli/show.c
# All of librwc is linked in and exported, since the code that --rules loads may call any of it.
rwgraph_LDADD = $(librwc_la_OBJECTS) runtime/proving/libproving.la $(librwc_la_LIBADD) \
	runtime/finding/libfinding.la runtime/loader/libloader.la $(MINIZIP_LIBS)
rwgraph_DEPENDENCIES = $(librwc_la_OBJECTS) $(kernel_libraries) runtime/loader/libloader.la \
	runtime/proving/libproving.la runtime/finding/libfinding.la
rwgraph_LDFLAGS = -export-dynamic
