// What a file of runtime/ops gives for each op: shape inference beside plain evaluation.
#pragma once

#include "graph/graph.h"

// The driver has checked the node's operand count, attribute kinds and dtypes against its
// declaration. It starts each output with the dtype that the declaration implies and a shape of
// unknown rank, which stands in until `infer` returns, and `infer` adds what it can.
typedef struct rw_inference {
    const rw_node *node; // For its op and attributes only: operands come from `inputs`.
    rw_shapes *shapes;
    rw_arena *arena;               // For `elements`.
    const rw_facts *const *inputs; // NULL where absent.
    rw_facts *outputs;
    int input_count, output_count;
    bool running; // The inputs are the very tensors that the node is about to run on.
    rw_error *error;
} rw_inference;

// The driver has run `infer` on these very inputs, and made the outputs, which are not zeroed. So
// `evaluate` needs no shape logic, and checks only what depends on the data, such as indices. It is
// not called if there are outputs and all are empty.
typedef struct rw_evaluation {
    const rw_node *node;
    rw_arena *scratch; // Rewound after the call; use rw_alloc, not blocks.
    rw_arena *lasting; // For ops that make their outputs: lasts until the outermost graph ends.
    const rw_tensor *const *inputs; // NULL where absent.
    rw_tensor *outputs;
    int input_count, output_count;
    bool inputs_last;               // As long as `lasting`, so they need no copy there.
    int depth;                      // Of nested graphs and function calls.
    uint64_t earlier_calls;         // Of this node, since the outermost graph began.
    struct rw_outermost *outermost; // What nested graphs share; may be NULL.
    rw_error *error;
} rw_evaluation;

typedef struct rw_semantics {
    const char *op;
    // Fails with RW_INVALID only if the node cannot run on any inputs that fit the facts. When all
    // inputs are constants, every output's shape must come out known.
    bool (*infer)(rw_inference *call);
    // Fails with RW_UNSUPPORTED for a dtype or an attribute value that it lacks.
    bool (*evaluate)(rw_evaluation *call);
    // For the family's own use, through node->op->semantics.
    const void *detail;
    // Bit i is set if the op only copies the elements of input i, where bit 31 stands for all later
    // inputs too. The driver then follows symbolic elements through it by evaluating it on them.
    uint32_t moved_inputs;
    // The driver lets strings, complex numbers and foreign types through to it. Only the complex
    // ones have data.
    bool takes_any_dtype;
    // For ops whose shapes show only by running: `evaluate` itself makes the outputs, with their
    // data in `scratch`. The data of a foreign dtype is a handle to something in `lasting`.
    bool makes_outputs;
} rw_semantics;

// The op's own, or else what goes through its meaning or its body. NULL if it has none of these.
const rw_semantics *rw_semantics_of(const rw_op *op);
