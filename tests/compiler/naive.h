// A matcher that shares nothing with the compiler: it lists every way in which a pattern matches.
#pragma once

#include "graph/graph.h"
#include "tests/compiler/patterns.h"

// A value or a list of them, as one number. `none` and the empty list are 0.
static inline uint64_t fold_value(uint64_t earlier, const rw_value *value) {
    return value ? earlier * 1000003 + value->node->id + 1 : earlier;
}

// Adds to `found`, for each match, a number made of its nodes and variables.
void match_naively(const pattern *of, rw_value *root, GHashTable *found);

// That number, from a bit for each node's id and from each variable in turn.
static inline uint64_t fold_variable(uint64_t earlier, uint64_t variable) {
    return (earlier ^ earlier >> 31) * 0x9e3779b97f4a7c15U + variable;
}
