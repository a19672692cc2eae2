#include "ops/formals.h"

#include "graph/symbols.h"
#include "ops/composite.h"

#include <string.h>

// A change can take a pass to reach each further state. Past this many, nothing is claimed.
enum { MOST_PASSES = 4 };

// Each loop around a node multiplies the passes over it, so deeper loops claim nothing either.
enum { DEEPEST_LOOP = 3 };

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
    const rw_facts *const *inputs; // The node's.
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
    const rw_facts *operand = of->inputs[index];
    if (!operand)
        return;
    assume(of, index, operand->shape);
    of->formals[index].dtype = operand->dtype;
}

static void start_loop(turn *of) {
    for (int i = 0; i < 2; i++)
        assume(of, i, rw_shape_of(of->shapes, rw_loop_counter_rank(of->body, i), &(rw_dim){1}));
    of->formals[0].dtype = RW_I64;
    of->formals[1].dtype = RW_BOOL;
    for (int i = 2; i < of->formal_count; i++)
        assume_operand(of, i);
    of->first_state = 1;
    of->state_count = of->formal_count - 1;
}

static void assume_slice(const turn *of, int index, int64_t axis) {
    const rw_facts *operand = of->inputs[index];
    int rank = operand ? operand->shape->rank : -1;
    if (operand)
        of->formals[index].dtype = operand->dtype;
    if (axis < -rank || axis >= rank)
        return;
    rw_dim dims[RW_MAX_RANK];
    for (int i = 0; i < rank - 1; i++)
        dims[i] = operand->shape->dims[i + (i >= (axis + rank) % rank)];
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
        inputs[i] = i < of->formal_count ? &of->formals[i] : of->inputs[i];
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

// Forgets what a turn does not keep of the states' shapes, until a turn keeps the rest. Gives
// that turn's results, or NULL.
static const rw_facts *settle(const turn *of) {
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        const rw_facts *next = infer_turn(of);
        if (!next)
            return NULL;
        bool holds = true;
        for (int i = 0; i < of->state_count; i++) {
            rw_facts *state = &of->formals[of->first_state + i];
            const rw_shape *kept = common_part(of, state, state->shape, next[i].shape);
            holds &= kept == state->shape;
            state->shape = kept;
        }
        if (holds)
            return next;
    }
    return NULL;
}

static bool is_onnx(const rw_node *node, const char *name) {
    const rw_op *op = node->op;
    return op->declaration && !op->is_user_op && !strcmp(op->dialect, RW_ONNX_DIALECT) &&
           !strcmp(op->name, name);
}

static void forget(const turn *of, int index) {
    of->formals[index].shape = rw_facts_own_shape(of->shapes, &of->formals[index]);
}

// Finds the formals' facts, and gives the results of any turn, or NULL.
static const rw_facts *follow(turn *of, bool is_known_op) {
    const rw_node *node = of->node;
    int count = of->formal_count = (int)of->body->parameters.count - node->capture_count;
    of->formals = RW_NEW(of->arena, rw_facts, count);
    for (int i = 0; i < count; i++) {
        of->formals[i].identity = rw_shapes_new_identity(of->shapes);
        forget(of, i);
    }
    if (!is_known_op || count != node->input_count - node->capture_count ||
        of->shapes->loop_depth == DEEPEST_LOOP)
        return NULL;
    if (is_onnx(node, "Loop") && count >= 2)
        start_loop(of);
    else if (is_onnx(node, "Scan"))
        start_scan(of);
    else
        return NULL;
    of->shapes->loop_depth++;
    const rw_facts *results = settle(of);
    of->shapes->loop_depth--;
    for (int i = 0; !results && i < of->state_count; i++)
        forget(of, of->first_state + i);
    return results;
}

const rw_shape *const *rw_formal_shapes(const rw_node *node, const rw_graph *body,
                                        rw_arena *arena) {
    const rw_facts **inputs = RW_NEW(arena, const rw_facts *, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = node->inputs[i].value ? &node->inputs[i].value->facts : NULL;
    turn of = {.node = node,
               .inputs = inputs,
               .body = body,
               .shapes = node->graph->shapes,
               .arena = arena};
    follow(&of, !node->invalid);
    const rw_shape **shapes = RW_NEW(arena, const rw_shape *, of.formal_count);
    for (int i = 0; i < of.formal_count; i++)
        shapes[i] = of.formals[i].shape;
    return shapes;
}

// ---- The outputs

// The rows of all turns, joined on a new axis.
static void stack_rows(const turn *of, rw_facts *output, const rw_facts *row, int64_t axis) {
    int rank = row->shape->rank + 1;
    output->dtype = row->dtype;
    if (!rank || rank > RW_MAX_RANK || axis < -rank || axis >= rank)
        return;
    axis = (axis + rank) % rank;
    rw_dim dims[RW_MAX_RANK];
    for (int i = 0; i < rank; i++) {
        rw_dim size = i == axis ? -1 : row->shape->dims[i - (i > axis)];
        dims[i] = size >= 0 ? size : rw_facts_own_size(of->shapes, output, i);
    }
    output->shape = rw_shape_of(of->shapes, rank, dims);
}

static void type_outputs(rw_inference *call, const turn *of, const rw_facts *results) {
    int conditions = of->first_state, carried = of->state_count - conditions;
    if (of->body->results->input_count != conditions + call->output_count)
        return;
    const rw_attr *axes = rw_node_list(call->node, "scan_output_axes", RW_ATTR_INT);
    for (int port = 0; port < call->output_count; port++) {
        rw_facts *output = &call->outputs[port];
        int row = port - carried;
        if (row >= 0) {
            stack_rows(of, output, &results[conditions + port],
                       row < axes->count ? axes->ints[row] : 0);
            continue;
        }
        const rw_facts *state = &of->formals[of->first_state + conditions + port];
        output->dtype = state->dtype;
        output->shape = common_part(of, output, state->shape, state->shape);
    }
}

bool rw_infer_turns(rw_inference *call) {
    const rw_graph *body = rw_node_body(call->node, "body");
    if (call->running || !body)
        return true;
    turn of = {.node = call->node,
               .inputs = call->inputs,
               .body = body,
               .shapes = call->shapes,
               .arena = rw_arena_child(call->arena)};
    const rw_facts *results = follow(&of, true);
    if (results)
        type_outputs(call, &of, results);
    rw_arena_free(of.arena);
    return true;
}

// NULL if the branch does not fit the facts, which is no fault as long as it is not taken.
static const rw_facts *infer_branch(const rw_inference *call, const char *name, rw_arena *arena) {
    rw_inference branch = *call;
    branch.inputs++;
    branch.input_count--;
    branch.outputs = RW_NEW(arena, rw_facts, call->output_count);
    branch.arena = arena;
    branch.error = NULL;
    return rw_infer_through(&branch, rw_node_body(call->node, name), arena) ? branch.outputs : NULL;
}

// Either may be NULL. Both branches must give one dtype, so one that is known speaks for the other.
static void join_results(rw_shapes *shapes, rw_facts *output, const rw_facts *a,
                         const rw_facts *b) {
    rw_dtype first = a ? a->dtype : RW_UNKNOWN_DTYPE, second = b ? b->dtype : RW_UNKNOWN_DTYPE;
    output->dtype = !first ? second : !second || first == second ? first : RW_UNKNOWN_DTYPE;
    if (!a || !b || a->shape->rank < 0 || a->shape->rank != b->shape->rank)
        return;
    rw_dim dims[RW_MAX_RANK];
    for (int axis = 0; axis < a->shape->rank; axis++)
        dims[axis] = a->shape->dims[axis] == b->shape->dims[axis]
                         ? a->shape->dims[axis]
                         : rw_facts_own_size(shapes, output, axis);
    output->shape = rw_shape_of(shapes, a->shape->rank, dims);
}

bool rw_infer_branches(rw_inference *call) {
    if (call->running)
        return true;
    rw_arena *arena = rw_arena_child(call->arena);
    const rw_facts *taken = infer_branch(call, "then_branch", arena);
    const rw_facts *other = infer_branch(call, "else_branch", arena);
    for (int port = 0; port < call->output_count; port++)
        join_results(call->shapes, &call->outputs[port], taken ? &taken[port] : NULL,
                     other ? &other[port] : NULL);
    rw_arena_free(arena);
    return true;
}
