#include "ops/formals.h"

#include "ops/composite.h"

#include <string.h>

// A change can take a pass to reach each further state. Past this many, nothing is claimed.
enum { MOST_PASSES = 4 };

int rw_loop_counter_rank(const rw_graph *body, int index) {
    const rw_sizes *declared =
        (size_t)index < body->parameters.count
            ? rw_node_sizes(body->parameters.items[index]->node, RW_DECLARED_SHAPE)
            : NULL;
    return declared && declared->rank > 0;
}

// The formals from `first_state` on, `state_count` of them, are the last turn's first results.
typedef struct turn {
    const rw_node *node;
    const rw_graph *body;
    rw_shapes *shapes;
    rw_arena *arena;
    rw_facts *formals;
    int formal_count, first_state, state_count;
} turn;

// Keeps what two shapes have in common as numbers, and gives the rest symbols of the formal's own.
static const rw_shape *common_part(const turn *of, const rw_facts *formal, const rw_shape *a,
                                   const rw_shape *b) {
    if (a->rank < 0 || a->rank != b->rank)
        return rw_facts_own_shape(of->shapes, formal);
    rw_dim dims[RW_MAX_RANK];
    for (int axis = 0; axis < a->rank; axis++)
        dims[axis] = a->dims[axis] >= 0 && a->dims[axis] == b->dims[axis]
                         ? a->dims[axis]
                         : rw_facts_own_size(of->shapes, formal, axis);
    return rw_shape_of(of->shapes, a->rank, dims);
}

static void assume(const turn *of, int index, const rw_shape *shape) {
    of->formals[index].shape = common_part(of, &of->formals[index], shape, shape);
}

static void assume_operand(const turn *of, int index) {
    const rw_value *operand = of->node->inputs[index].value;
    if (operand)
        assume(of, index, operand->facts.shape);
}

static void start_loop(turn *of) {
    for (int i = 0; i < 2; i++)
        assume(of, i, rw_shape_of(of->shapes, rw_loop_counter_rank(of->body, i), &(rw_dim){1}));
    for (int i = 2; i < of->formal_count; i++)
        assume_operand(of, i);
    of->first_state = 1;
    of->state_count = of->formal_count - 1;
}

static void assume_slice(const turn *of, int index, int64_t axis) {
    const rw_value *operand = of->node->inputs[index].value;
    int rank = operand ? operand->facts.shape->rank : -1;
    if (axis < -rank || axis >= rank)
        return;
    rw_dim dims[RW_MAX_RANK];
    for (int i = 0; i < rank - 1; i++)
        dims[i] = operand->facts.shape->dims[i + (i >= (axis + rank) % rank)];
    assume(of, index, rw_shape_of(of->shapes, rank - 1, dims));
}

static void start_scan(turn *of) {
    int64_t count = rw_node_int(of->node, "num_scan_inputs");
    if (count < 1 || count > of->formal_count)
        return;
    of->state_count = of->formal_count - (int)count;
    for (int i = 0; i < of->state_count; i++)
        assume_operand(of, i);
    const rw_attr *axes = rw_node_list(of->node, "scan_input_axes", RW_ATTR_INT);
    for (int i = 0; i < count; i++)
        assume_slice(of, of->state_count + i, i < axes->count ? axes->ints[i] : 0);
}

// NULL if the body does not fit the facts.
static const rw_facts *infer_turn(const turn *of) {
    const rw_node *node = of->node;
    const rw_facts **inputs = RW_NEW(of->arena, const rw_facts *, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = i < of->formal_count ? &of->formals[i] : &node->inputs[i].value->facts;
    int result_count = of->body->results->input_count;
    rw_inference call = {.node = node,
                         .shapes = of->shapes,
                         .arena = of->arena,
                         .inputs = inputs,
                         .outputs = RW_NEW(of->arena, rw_facts, result_count),
                         .input_count = node->input_count,
                         .output_count = result_count};
    return result_count >= of->state_count && rw_infer_through(&call, of->body, of->arena)
               ? call.outputs
               : NULL;
}

// Forgets what a turn does not keep of the states' shapes, until a turn keeps the rest.
static bool settle(const turn *of) {
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        const rw_facts *next = infer_turn(of);
        if (!next)
            return false;
        bool holds = true;
        for (int i = 0; i < of->state_count; i++) {
            rw_facts *state = &of->formals[of->first_state + i];
            const rw_shape *kept = common_part(of, state, state->shape, next[i].shape);
            holds &= kept == state->shape;
            state->shape = kept;
        }
        if (holds)
            return true;
    }
    return false;
}

static bool is_onnx(const rw_node *node, const char *name) {
    const rw_op *op = node->op;
    return op->declaration && !node->invalid && !strcmp(op->dialect, RW_ONNX_DIALECT) &&
           !strcmp(op->name, name);
}

const rw_shape *const *rw_formal_shapes(const rw_node *node, const rw_graph *body,
                                        rw_arena *arena) {
    int count = (int)body->parameters.count - node->capture_count;
    turn of = {node, body, node->graph->shapes, arena, RW_NEW(arena, rw_facts, count), count, 0, 0};
    for (int i = 0; i < count; i++) {
        of.formals[i] = (rw_facts){.dtype = rw_node_dtype(body->parameters.items[i]->node, "dtype"),
                                   .identity = rw_shapes_new_identity(of.shapes)};
        of.formals[i].shape = rw_facts_own_shape(of.shapes, &of.formals[i]);
    }
    bool fits = count == node->input_count - node->capture_count;
    bool is_loop = is_onnx(node, "Loop") && count >= 2;
    if (fits && is_loop)
        start_loop(&of);
    else if (fits && is_onnx(node, "Scan"))
        start_scan(&of);
    if (of.state_count && !settle(&of))
        for (int i = of.first_state; i < of.first_state + of.state_count; i++)
            of.formals[i].shape = rw_facts_own_shape(of.shapes, &of.formals[i]);
    const rw_shape **shapes = RW_NEW(arena, const rw_shape *, count);
    for (int i = 0; i < count; i++)
        shapes[i] = of.formals[i].shape;
    return shapes;
}
