// Making, comparing and reading attributes.
#pragma once

#include "graph/arena.h"

#include <rwc/graph.h>

// These borrow the name and whatever else they point at.
rw_attr rw_bool_attr(const char *name, bool value);
rw_attr rw_int_attr(const char *name, int64_t value);
rw_attr rw_type_attr(const char *name, rw_dtype value);
rw_attr rw_float_attr(const char *name, float value);
rw_attr rw_string_attr(const char *name, const char *value);
rw_attr rw_ints_attr(const char *name, const int64_t *values, int count);
rw_attr rw_shape_attr(const char *name, const rw_sizes *value);
rw_attr rw_tensor_attr(const char *name, const rw_tensor *value);

// A copy of the name and the value. Graphs are not copied.
rw_attr rw_attr_copy(rw_arena *arena, const rw_attr *attr);

// Of the values, whatever the names. A nested graph equals only itself.
bool rw_attr_equal(const rw_attr *a, const rw_attr *b);
uint64_t rw_attr_hash(const rw_attr *attr);

// Item `index` of a list, as an attribute of its own.
rw_attr rw_attr_item(const rw_attr *list, int index);

// Points `graphs` at the graphs that the attribute holds, if any, and returns their count.
int rw_attr_graphs(const rw_attr *attr, rw_graph *const **graphs);

// Names are short and mostly one pointer, so this beats a call of strcmp.
static inline bool rw_same_attr_name(const char *a, const char *b) {
    if (a == b)
        return true;
    for (; *a == *b; a++, b++)
        if (!*a)
            return true;
    return false;
}

static inline const rw_attr *rw_find_attr(const rw_attr *attrs, int count, const char *name) {
    for (int i = 0; i < count; i++)
        if (attrs[i].name[0] == name[0] && rw_same_attr_name(attrs[i].name, name))
            return &attrs[i];
    return NULL;
}

// A node's attribute, or else its op's default. One that is missing or of another kind reads as
// zero, empty or NULL, so that a malformed node cannot cause a wild read.
int64_t rw_node_int(const rw_node *node, const char *name); // Also a bool.
rw_dtype rw_node_dtype(const rw_node *node, const char *name);
float rw_node_float(const rw_node *node, const char *name);
const char *rw_node_string(const rw_node *node, const char *name);
bool rw_node_string_is(const rw_node *node, const char *name, const char *text);
const rw_sizes *rw_node_sizes(const rw_node *node, const char *name);
const rw_tensor *rw_node_tensor(const rw_node *node, const char *name);
rw_graph *rw_node_body(const rw_node *node, const char *name);
const rw_attr *rw_node_list(const rw_node *node, const char *name,
                            rw_attr_kind kind); // Never NULL.
