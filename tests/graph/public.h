// What the tests of the public calls share. They include no other header of librwc's. Each test has
// a context with toy.rw's rules.
#pragma once

#include <check.h>
#include <glib.h>
#include <rwc/rwc.h>

extern rw_context *context;
extern rw_error error;

#define ASSERT_DONE(call) ck_assert_msg(call, "%s", error.message)
#define ASSERT_REFUSED(call, text)                                                                 \
    do {                                                                                           \
        ck_assert(!(call));                                                                        \
        ck_assert_str_eq(error.message, text);                                                     \
    } while (0)

// These last until the test ends.
rw_graph *create(const char *dialect, int opset);
rw_graph *parse(const char *text_graphdef);
rw_graph *reloaded(rw_graph *graph);
rw_bytes saved(rw_graph *graph);

// Vectors of two floats.
rw_value *input(rw_graph *graph, const char *name);
rw_value *constant(rw_graph *graph, const char *name, float first, float second);

// Output 0 of a node with one operand or two.
rw_value *apply(rw_graph *graph, const char *name, const char *op, rw_value *a, rw_value *b);
rw_value *named(const rw_graph *graph, const char *name);

// Runs a copy on [1, -2] for each input.
void assert_gives(const rw_graph *graph, const char *output, float first, float second);

// In the list's order, with spaces between.
void assert_ops(const rw_graph *graph, const char *ops);

void add_building_tests(TCase *tests);
void add_changing_tests(TCase *tests);
void add_tag_tests(TCase *tests);
