// What the tests of the file formats share. Each test has a context and an empty folder.
#pragma once

#include "graph/graph.h"

#include <check.h>
#include <glib.h>

extern rw_context *context;

// These last until the test ends.
const char *scratch_path(const char *name);
const char *data_path(const char *name);
rw_bytes read_file(const char *path);
rw_bytes encode(const char *text, bool is_onnx);
rw_graph *load(const char *path);
rw_graph *load_with(const char *path, rw_load_options options);
const char *load_error(const char *path); // Without the path.

// These return the path in the scratch folder.
const char *write_file(const char *name, rw_bytes bytes);
const char *save(rw_graph *graph, const char *name);
const char *rewrite(const char *path, const char *name);
const char *rewrite_whole(const char *path, const char *name);

// The paths of the files in a folder of test data, ending with NULL.
char **data_files(const char *name);

const rw_tensor *constant_named(const rw_graph *graph, const char *name);
void assert_same_bytes(rw_bytes a, rw_bytes b);

// Loads the file cut short at every byte, and with every byte changed.
void assert_survives_damage(const char *name, rw_bytes bytes, const char *load_path);

void add_bytes_tests(TCase *tests);
void add_graphdef_tests(TCase *tests);
void add_no_memory_tests(TCase *tests);
void add_npy_tests(TCase *tests);
void add_onnx_tests(TCase *tests);
void add_onnx_saving_tests(TCase *tests);
void add_saved_model_tests(TCase *tests);
