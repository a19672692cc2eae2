// Graphs as short text, a line for each node:
//
//     x = f32[?,3]                 an input
//     n = Clip(x, none, x)         an absent operand
//     c = f32[3]:1,2,3 ^x          a constant, with a control input
//     y = Op(x, c, z:1) ^w attr=value @device
//     feed x
//     fetch y                      `^name` asks only that the node run
//     function f                   the lines that follow are its body, and its inputs its
//     parameters
//
// With a line `opset 17` the graph is ONNX's and its functions are subgraphs. Among a node's words,
// `*2` then gives it two outputs, and `+1` makes its last operand a capture.
#pragma once

#include "graph/graph.h"

#include <rwc/rewrite.h>

rw_graph *parse_listing(const rw_context *context, const char *text);

// Leaves out what is fed and fetched, and attributes that do not matter. g_free it.
char *format_listing(rw_graph *graph);

// Asserts that rewriting the saved graph again changes no byte of it.
void assert_settled(rw_graph *graph, const char *listing, const rw_rewrite_options *options);
