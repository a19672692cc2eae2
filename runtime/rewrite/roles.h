// What an op's traits, and a node's attributes, mean to the passes.
#pragma once

#include "graph/graph.h"

typedef enum rw_role {
    RW_ROLE_PURE,     // Its outputs follow from its operands.
    RW_ROLE_CONSTANT, // Pure too, as is the next.
    RW_ROLE_IDENTITY, // Each output is the operand at its place.
    RW_ROLE_SOURCE,   // An input or a handle: not to be merged, but its running means nothing.
    RW_ROLE_EFFECT,   // Stateful or unknown.
    RW_ROLE_SWITCH,   // This and the rest are control flow.
    RW_ROLE_MERGE,
    RW_ROLE_ENTER,
    RW_ROLE_EXIT,
    RW_ROLE_LOOP, // NextIteration and the like.
} rw_role;

rw_role rw_op_role(const rw_op *op);

static inline bool rw_role_is_pure(rw_role role) {
    return role <= RW_ROLE_IDENTITY;
}

static inline bool rw_role_is_control_flow(rw_role role) {
    return role >= RW_ROLE_SWITCH;
}

// Whether the attribute has a bearing on what the node computes: it is not a hint, does not follow
// from the operands, and is not at its default.
bool rw_attr_matters(const rw_op *op, const rw_attr *attr);
bool rw_attr_is_hint(const char *name);
