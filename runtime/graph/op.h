// Ops as a graph sees them, and the context's registry of them.
#pragma once

#include "graph/dialect.h"
#include "graph/table.h"

#include <rwc/graph.h>
#include <rwc/op.h>

#define RW_TF_DIALECT "tf"
#define RW_ONNX_DIALECT "onnx"

// The newest that the prelude describes. A later one may change any op.
enum { RW_LAST_ONNX_OPSET = 28 };

// Version 0 stands for any.
static inline bool rw_versions_have(rw_versions versions, int version) {
    return !version || (versions.first <= version && (!versions.last || version <= versions.last));
}

// One op, over a range of its dialect's versions. Nodes of one op share one pointer.
typedef struct rw_op {
    const char *dialect, *name;
    const rw_op_declaration *declaration; // NULL for an op that nobody declared.
    uint64_t key;     // One of graph/op_ids.h for an op of the prelude; 0 for an undeclared one.
    uint32_t traits;  // An undeclared op counts as stateful.
    uint32_t id;      // Its index in context->ops; 0 for every undeclared op.
    int last_version; // The declaration's, or the newest that its author knew; 0 for no bound.
    bool is_user_op;
    // Of one of our own, whose name a user's rule set declares too.
    bool is_replaced;   // By another op, which is what nodes of that name then are.
    bool is_described;  // As the same op.
    bool runs_anywhere; // So a description says, for users' rules.
    const struct rw_semantics *semantics; // See ops/semantics.h; may be NULL.
    const struct rw_kernel *kernel;       // The application's own, for the executor; may be NULL.
} rw_op;

struct rw_context {
    rw_arena *arena;
    RW_ARRAY(rw_op *) ops; // The first stands for the undeclared ones.
    rw_table ops_by_name, users_ops_by_name, ops_by_key;
    const rw_op *constant, *placeholder, *identity;
    const rw_dialect *base;       // The dialect of those three, and of a graph that names no other.
    struct rw_rulebook *rulebook; // What runtime/rewrite keeps; NULL until it needs one.
};

// An empty registry, which takes over `arena`. Const, Placeholder and Identity must be declared
// before a graph is made.
rw_context *rw_context_new(rw_arena *arena);

// These borrow the declaration, whose op must be new, or its versions. A user's op may have the
// name of one of our own.
rw_op *rw_context_declare(rw_context *context, const rw_op_declaration *declaration);
rw_op *rw_context_declare_for_user(rw_context *context, const rw_op_declaration *declaration);

// One of our own. NULL if there is none. Version 0 asks for any.
rw_op *rw_context_find_op(const rw_context *context, const char *dialect, const char *name,
                          int version);

// Ours or a user's, at one of these versions. NULL if there is none.
rw_op *rw_context_op_with_key(const rw_context *context, uint64_t key, rw_versions versions);

// Whether the op is of the base dialect, whose graph attributes are the bodies of fused nodes.
bool rw_op_is_base(const rw_op *op);

const rw_attr_declaration *rw_op_attr(const rw_op *op, const char *name);

// The outputs that the declaration gives a node with these attributes, or -1 if it does not say.
int rw_op_output_count(const rw_op *op, const rw_attr *attrs, int attr_count);

// All that it declares if the last is optional, or else 0. Its nodes have room for as many.
static inline int rw_op_output_room(const rw_op *op) {
    int count = op->declaration ? op->declaration->output_count : 0;
    return count > 1 && op->declaration->outputs[count - 1].optional ? count : 0;
}

// No node may have more, which bounds what a small file can make us allocate.
enum { RW_MAX_OUTPUTS = 1 << 16 };
