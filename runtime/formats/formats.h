// The formats of graphs. Each reads into `source->module`, or writes all of `path`, or unwinds.
#pragma once

#include "formats/sink.h"

typedef void rw_format_reader(rw_source *source, const char *path, const rw_load_options *options);
typedef void rw_format_writer(rw_sink *sink, rw_graph *graph, const char *path);

rw_format_reader rw_read_graphdef;
rw_format_writer rw_write_graphdef;

// Makes the file the source's, and adds to the allowance for it. Rejects an empty one.
void rw_source_open(rw_source *source, const char *path);

// Writes what is left in the sink, which has an output, and commits it.
void rw_sink_finish(rw_sink *sink);
