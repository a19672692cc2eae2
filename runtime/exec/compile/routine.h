// Routines: graphs as the executor keeps them. A model compiles its graph, and each body and
// function that it can reach, once. From then on they are read-only, and sessions share them.
#pragma once

#include "exec/step.h"
#include "terms/map.h"

// Values are numbered. The first stands for an absent operand.
enum { RW_ABSENT = 0 };
#define RW_NEVER UINT32_MAX

typedef struct rw_routine_value {
    const rw_tensor *constant;
    const rw_shape *shape; // Of a constant.
    const rw_value *origin;
    uint32_t last_use; // The last operation that reads it, or RW_NEVER if it must stay.
    int result;        // Its first place among the results, or -1.
    rw_dtype dtype;    // Unknown if the graph does not say.
    bool is_packed;    // A constant that has no data, since its readers have only its packed forms.
} rw_routine_value;

// How an operation runs if no segment takes it. All but the first work on whole values.
typedef enum rw_method {
    RW_BY_EVALUATION,
    RW_BY_FORWARDING, // Enter, Exit and NextIteration.
    RW_BY_ENTERING,   // These two have no node. They stand around a loop of such nodes.
    RW_BY_REPEATING,
    RW_BY_SLICING,
    RW_BY_LISTING, // Makes a list of a tensor's rows, or reads or writes one item.
    RW_BY_CALLING,
    RW_BY_IF,
    RW_BY_CASE,
    RW_BY_WHILE,
    RW_BY_ONNX_IF,
    RW_BY_LOOP,
    RW_BY_SCAN,
} rw_method;

typedef struct rw_operation {
    const rw_node *node;
    // After the operands come `awaited_count` tokens. In a graph with Switches, a node that others
    // wait for has one after its outputs, which is dead if the node is.
    const uint32_t *inputs;
    uint32_t first_output;
    int input_count, awaited_count, output_count;
    bool has_token;

    bool binds;               // A segment can take it, if its sizes follow from its inputs.
    bool must_run;            // Whether or not its outputs are read.
    bool folds;               // It can be evaluated while binding, if its inputs are known then.
    bool has_packed_inputs;   // So it cannot be evaluated.
    const rw_step_kind *kind; // NULL if its step is an evaluation.
    const void *compiled;
    uint32_t likeness; // Equal for operations that differ only in their inputs; 0 if unique.
    const char *plain_label;

    rw_method method;
    int body_count;
    const struct rw_routine **bodies;
    const struct rw_frame_loop *loop;
} rw_operation;

static inline bool rw_defines(const rw_operation *operation, uint32_t value) {
    return value - operation->first_output <
           (uint32_t)(operation->output_count + operation->has_token);
}

// A loop of Enter, Exit and NextIteration nodes. The lists are of their operations.
typedef struct rw_frame_loop {
    uint32_t start;
    RW_ARRAY(const rw_operation *) variables, advances, exits;
} rw_frame_loop;

typedef struct rw_routine {
    const rw_graph *graph;
    size_t index; // Among the model's.
    rw_operation *operations;
    rw_routine_value *values;
    uint32_t *parameters, *results;
    uint32_t operation_count, value_count;
    int parameter_count, result_count;
    const rw_error *failure; // Why it cannot run, or NULL.
} rw_routine;

typedef struct rw_routines {
    rw_arena *arena;
    RW_ARRAY(rw_routine *) list; // The main graph's is first.
    rw_map by_graph;
    uint32_t most_operations, most_values;
    int most_inputs;
} rw_routines;

// ---- routine.c

// `start` has all but the node and the weights. Frees the constants that are needed only packed.
void rw_compile_routines(rw_routines *routines, rw_graph *main, rw_compilation start);

// The graph's routine, which will be compiled in its turn.
const rw_routine *rw_routine_of(rw_routines *routines, const rw_graph *graph);

// ---- order.c

// By node id, whether the results need the node.
bool *rw_needed_nodes(const rw_graph *graph, rw_arena *arena);

// Numbers the values and lists the operations, with their methods if they belong to frames.
void rw_order_operations(rw_routine *routine, rw_arena *arena);

// ---- bodies.c

// Gives a well-formed node that runs graphs its method and their routines.
void rw_find_bodies(rw_routines *routines, rw_operation *operation);

// ---- captures.c

// Moves the constants that branches and loops are given into their bodies, where rules and steps
// can see them, and the products of a loop's inputs out of it. Returns whether it moved any.
bool rw_sink_constants(rw_graph *main);
