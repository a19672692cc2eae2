// ONNX's If, Loop and Scan, whose subgraphs take their formal parameters and then the node's
// captures.
#include "graph/symbols.h"
#include "ops/composite.h"
#include "ops/evaluate.h"
#include "ops/families.h"
#include "ops/formals.h"
#include "ops/support/arrange.h"

#include <string.h>

static bool evaluate_if(rw_evaluation *call) {
    int64_t truth = 0;
    if (!rw_read_single(call->inputs[0], &truth, call->error))
        return false;
    const rw_graph *branch = rw_node_body(call->node, truth ? "then_branch" : "else_branch");
    if (!branch)
        return RW_REJECT(call, "a branch is missing");
    return rw_evaluate_nested(call, branch, call->inputs + 1, call->input_count - 1, call->outputs,
                              call->output_count);
}

// A body gives the next state, and then a row for each of the remaining outputs. That of a Loop
// first gives its condition.
typedef struct loop {
    rw_evaluation *call;
    const rw_graph *body;
    int state_count, condition_count;
    int64_t turn, goes_on;
    rw_tensor condition; // True, in the shape that the last turn gave it.
    const rw_tensor **arguments;
    RW_ARRAY(char) * rows;
    rw_arena *arena; // Holds the state.
} loop;

static bool append_row(const loop *run, int port, const rw_tensor *row) {
    rw_tensor *all = &run->call->outputs[port];
    if (row->rank == RW_MAX_RANK)
        return RW_REJECT(run->call, "output %d has too many axes", port);
    if (!rw_dtype_size(row->dtype))
        return rw_lacks_dtype(run->call, row->dtype);
    rw_tensor grown = {.dtype = row->dtype, .rank = row->rank + 1, .sizes = {run->turn}};
    memcpy(grown.sizes + 1, row->sizes, (size_t)row->rank * sizeof *row->sizes);
    if (run->turn && !rw_tensor_same_type(all, &grown))
        return RW_REJECT(run->call, "the rows of output %d differ in type", port);
    __typeof__(run->rows) bytes = &run->rows[port];
    size_t size = rw_tensor_bytes(row);
    while (bytes->capacity - bytes->count <= size)
        bytes->items = rw_block_grow(run->call->scratch, bytes->items, &bytes->capacity, 1);
    if (size)
        memcpy(bytes->items + bytes->count, row->data, size);
    bytes->count += size;
    grown.sizes[0]++;
    grown.data = bytes->items;
    *all = grown;
    return true;
}

// The state starts as the operands from `first` on, and stays in the node's outputs.
static bool start(loop *run, int first) {
    rw_evaluation *call = run->call;
    run->body = rw_node_body(call->node, "body");
    if (!run->body || run->state_count < 0 || run->state_count > call->output_count)
        return RW_REJECT(call, "it needs a body, and an output for each value that it carries");
    run->arguments = rw_duplicate(call->scratch, call->inputs, call->input_count, sizeof(void *));
    run->rows = rw_alloc(call->scratch, call->output_count, sizeof *run->rows);
    for (int port = 0; port < run->state_count; port++) {
        if (!call->inputs[first + port])
            return RW_REJECT(call, "a value that it carries is absent");
        call->outputs[port] = *call->inputs[first + port];
        run->arguments[first + port] = &call->outputs[port];
    }
    return true;
}

// Leaves the next state's data in `arena`, and frees that of the last.
static bool take_turn(loop *run, rw_arena *arena) {
    rw_evaluation turn = *run->call;
    turn.scratch = arena;
    int result_count = turn.output_count + run->condition_count;
    rw_tensor *results = RW_NEW(arena, rw_tensor, result_count);
    if (!rw_evaluate_nested(&turn, run->body, run->arguments, turn.input_count, results,
                            result_count) ||
        (run->condition_count && !rw_read_single(results, &run->goes_on, turn.error)))
        return false;
    if (run->condition_count) {
        run->condition.rank = results->rank;
        memcpy(run->condition.sizes, results->sizes, sizeof results->sizes);
        results++;
    }
    for (int port = run->state_count; port < turn.output_count; port++)
        if (!append_row(run, port, &results[port]))
            return false;
    for (int port = 0; port < run->state_count; port++) {
        turn.outputs[port] = results[port];
        turn.outputs[port].data = rw_keep_data(arena, &results[port]);
    }
    rw_arena_free(run->arena);
    run->arena = arena;
    run->turn++;
    return true;
}

// What the body would give for arguments of these types, and these very captures.
static const rw_facts *infer_results(const loop *run) {
    const rw_evaluation *call = run->call;
    rw_inference body = {.node = call->node,
                         .shapes = rw_shapes_create(call->scratch),
                         .arena = call->scratch,
                         .input_count = call->input_count,
                         .output_count = call->output_count + run->condition_count};
    const rw_facts **inputs = RW_NEW(call->scratch, const rw_facts *, body.input_count);
    for (int i = 0; i < body.input_count; i++) {
        rw_facts facts = rw_facts_of_tensor(body.shapes, run->arguments[i]);
        facts.identity = rw_shapes_new_identity(body.shapes);
        if (i < body.input_count - call->node->capture_count)
            facts.constant = NULL;
        inputs[i] = rw_duplicate(call->scratch, &facts, 1, sizeof facts);
    }
    body.inputs = inputs;
    body.outputs = RW_NEW(call->scratch, rw_facts, body.output_count);
    return rw_infer_through(&body, run->body, call->scratch) ? body.outputs + run->condition_count
                                                             : NULL;
}

// With no turn, a row has the type that inference finds, and zero for a size that it does not.
static bool finish(const loop *run) {
    rw_evaluation *call = run->call;
    if (run->turn || run->state_count == call->output_count)
        return true;
    const rw_facts *rows = infer_results(run);
    for (int port = run->state_count; port < call->output_count; port++) {
        const rw_shape *shape = rows && rw_dtype_size(rows[port].dtype) ? rows[port].shape : NULL;
        if (!shape || shape->rank < 0 || shape->rank == RW_MAX_RANK)
            return rw_fail(call->error, RW_UNSUPPORTED,
                           "with no turn, its rows have no known shape");
        int64_t sizes[RW_MAX_RANK] = {0};
        for (int axis = 0; axis < shape->rank; axis++)
            sizes[axis + 1] = rw_dim_is_known(shape->dims[axis]) ? shape->dims[axis] : 0;
        call->outputs[port] =
            *rw_tensor_new(call->scratch, rows[port].dtype, shape->rank + 1, sizes);
    }
    return true;
}

// The body takes the turn's number, the condition and the state.
static bool evaluate_loop(rw_evaluation *call) {
    loop run = {.call = call,
                .state_count = call->input_count - call->node->capture_count - 2,
                .condition_count = 1,
                .goes_on = true};
    int64_t limit = INT64_MAX;
    if (!start(&run, 2) ||
        (call->inputs[0] && !rw_read_single(call->inputs[0], &limit, call->error)) ||
        (call->inputs[1] && !rw_read_single(call->inputs[1], &run.goes_on, call->error)))
        return false;
    run.arguments[0] = &(rw_tensor){.dtype = RW_I64,
                                    .rank = rw_loop_counter_rank(run.body, 0),
                                    .sizes = {1},
                                    .data = &run.turn};
    run.condition = (rw_tensor){.dtype = RW_BOOL,
                                .rank = rw_loop_counter_rank(run.body, 1),
                                .sizes = {1},
                                .data = &(uint8_t){1}};
    run.arguments[1] = &run.condition;
    while (run.goes_on && run.turn < limit)
        if (!take_turn(&run, rw_arena_child(call->scratch)))
            return false;
    return finish(&run);
}

static int64_t listed(const rw_evaluation *call, const char *name, int index) {
    const rw_attr *list = rw_node_attr(call->node, name);
    return list && index < list->count ? list->ints[index] : 0;
}

static int64_t from_the_end(const rw_evaluation *call, int axis, int64_t position) {
    return axis ? position : call->outputs->sizes[0] - 1 - position;
}

// Reverses each output's rows, and moves their axis, as the attributes say.
static bool arrange_rows(rw_evaluation *call, int index, rw_tensor *output) {
    int axis = 0, order[RW_MAX_RANK];
    if (!rw_resolve_axis(listed(call, "scan_output_axes", index), output->rank, &axis, call->error))
        return false;
    rw_tensor rows = *output;
    if (listed(call, "scan_output_directions", index) && rw_tensor_count(output)) {
        rows.data = rw_alloc(call->scratch, rw_tensor_bytes(output), 1);
        rw_remap(&(rw_evaluation){.scratch = call->scratch,
                                  .inputs = &(const rw_tensor *){output},
                                  .outputs = &rows},
                 from_the_end);
    }
    for (int i = 0; i < rows.rank; i++) {
        order[i] = i < axis ? i + 1 : i == axis ? 0 : i;
        output->sizes[i] = rows.sizes[order[i]];
    }
    output->data = rw_alloc(call->scratch, rw_tensor_bytes(output), 1);
    rw_permute(output->data, rows.data, rw_dtype_size(rows.dtype), rows.rank, rows.sizes, order);
    return true;
}

// The body takes the state, and a slice of each of the operands after that.
static bool evaluate_scan(rw_evaluation *call) {
    int64_t count = rw_node_int(call->node, "num_scan_inputs"), length = 0;
    int operand_count = call->input_count - call->node->capture_count;
    if (count < 1 || count > operand_count)
        return RW_REJECT(call, "it cannot scan %" PRId64 " of its operands", count);
    loop run = {.call = call, .state_count = operand_count - (int)count};
    const rw_tensor *const *scanned = call->inputs + run.state_count;
    int *axes = RW_NEW(call->scratch, int, count);
    for (int i = 0; i < count; i++) {
        if (!rw_require_number(call, scanned[i]->dtype) ||
            !rw_resolve_axis(listed(call, "scan_input_axes", i), scanned[i]->rank, &axes[i],
                             call->error))
            return false;
        if (i && scanned[i]->sizes[axes[i]] != length)
            return RW_REJECT(call, "the operands that it scans differ in length");
        length = scanned[i]->sizes[axes[i]];
    }
    if (!length)
        return rw_fail(call->error, RW_UNSUPPORTED, "it has nothing to scan");
    bool done = start(&run, 0);
    while (done && run.turn < length) {
        rw_arena *arena = rw_arena_child(call->scratch);
        for (int i = 0; i < count; i++) {
            int64_t at =
                listed(call, "scan_input_directions", i) ? length - 1 - run.turn : run.turn;
            run.arguments[run.state_count + i] =
                rw_part_along(arena, scanned[i], axes[i], at, 1, false);
        }
        done = take_turn(&run, arena);
    }

    for (int port = run.state_count; done && port < call->output_count; port++)
        done = arrange_rows(call, port - run.state_count, &call->outputs[port]);
    return done;
}

static bool infer_recurrence(rw_inference *call) {
    int state_count = call->output_count - 1;
    if (state_count < 1 || call->input_count - call->node->capture_count - state_count !=
                               rw_node_int(call->node, "num_scan_inputs"))
        return RW_REJECT(call, "it needs an output for each part of its state, and one more");
    if (call->input_count == state_count || !rw_require_rank(call, state_count, 1))
        return RW_REJECT(call, "it has nothing to scan");
    for (int port = 0; port < state_count; port++) {
        call->outputs[port].dtype = call->inputs[port]->dtype;
        call->outputs[port].shape = call->inputs[port]->shape;
    }
    const rw_shape *row = call->inputs[0]->shape, *scanned = call->inputs[state_count]->shape;
    call->outputs[state_count].dtype = call->inputs[0]->dtype;
    if (row->rank < 0 || scanned->rank < 0)
        return true;
    rw_dims rows = {0};
    rw_dims_append(&rows, scanned, 0, 1);
    rw_dims_append(&rows, row, 0, row->rank);
    return rw_set_dims(call, state_count, &rows);
}

const rw_semantics rw_recurrence_ops[] = {
    {"_Recurrence", infer_recurrence, evaluate_scan, .makes_outputs = true},
    {0},
};

const rw_semantics rw_onnx_control_ops[] = {
    {"If", rw_infer_branches, .evaluate = evaluate_if, .makes_outputs = true},
    {"Loop", rw_infer_turns, .evaluate = evaluate_loop, .makes_outputs = true},
    {"Scan", rw_infer_turns, .evaluate = evaluate_scan, .makes_outputs = true},
    {0},
};
