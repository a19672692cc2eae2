// Drawing graphs for Graphviz.
#pragma once

#include <glib.h>
#include <rwc/graph.h>

// The graph as it is now, with types on its edges and fused nodes marked.
GString *draw_graph(rw_graph *graph);
