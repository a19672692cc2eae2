// ONNX's If and Loop, whose subgraphs take their formal parameters and then the node's captures.
#include "ops/evaluate.h"
#include "ops/families.h"
#include "ops/operands.h"

#include <string.h>

static bool read_single(const rw_evaluation *call, const rw_tensor *tensor, int64_t *value) {
    if (rw_tensor_count(tensor) != 1)
        return RW_REJECT(call, "a condition or a count must have one element, not %s",
                         rw_tensor_type_text(tensor).text);
    *value = rw_tensor_integer(tensor, 0);
    return true;
}

static bool evaluate_if(rw_evaluation *call) {
    int64_t truth = 0;
    if (!read_single(call, call->inputs[0], &truth))
        return false;
    const rw_graph *branch = rw_node_body(call->node, truth ? "then_branch" : "else_branch");
    if (!branch)
        return RW_REJECT(call, "a branch is missing");
    return rw_evaluate_nested(call, branch, call->inputs + 1, call->input_count - 1, call->outputs,
                              call->output_count);
}

// The body takes the turn's number, the condition and the state. It gives the condition, the state,
// and a row for each of the remaining outputs.
typedef struct loop {
    rw_evaluation *call;
    const rw_graph *body;
    int state_count;
    int64_t turn, goes_on;
    const rw_tensor **arguments;
    RW_ARRAY(char) * rows;
} loop;

static bool append_row(const loop *run, int port, const rw_tensor *row) {
    rw_tensor *all = &run->call->outputs[port];
    if (row->rank == RW_MAX_RANK)
        return RW_REJECT(run->call, "output %d has too many axes", port);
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

// Leaves the next state in the outputs, with its data in `arena`.
static bool take_turn(loop *run, rw_arena *arena) {
    rw_evaluation turn = *run->call;
    turn.scratch = arena;
    uint8_t truth = 1;
    int64_t number = run->turn;
    rw_tensor counter = {.dtype = RW_I64, .data = &number};
    rw_tensor condition = {.dtype = RW_BOOL, .data = &truth};
    run->arguments[0] = &counter;
    run->arguments[1] = &condition;
    rw_tensor *results = RW_NEW(arena, rw_tensor, turn.output_count + 1);
    if (!rw_evaluate_nested(&turn, run->body, run->arguments, turn.input_count, results,
                            turn.output_count + 1) ||
        !read_single(&turn, results, &run->goes_on))
        return false;
    for (int port = 0; port < turn.output_count; port++) {
        rw_tensor *result = &results[port + 1];
        if (port >= run->state_count) {
            if (!append_row(run, port, result))
                return false;
            continue;
        }
        result->data = rw_keep_data(arena, result);
        turn.outputs[port] = *result;
    }
    return true;
}

static bool evaluate_loop(rw_evaluation *call) {
    loop run = {.call = call,
                .body = rw_node_body(call->node, "body"),
                .state_count = call->input_count - call->node->capture_count - 2,
                .goes_on = true};
    if (!run.body || run.state_count < 0 || run.state_count > call->output_count)
        return RW_REJECT(call, "it needs a body, and an output for each value that it carries");
    int64_t limit = INT64_MAX;
    if ((call->inputs[0] && !read_single(call, call->inputs[0], &limit)) ||
        (call->inputs[1] && !read_single(call, call->inputs[1], &run.goes_on)))
        return false;
    run.arguments = rw_duplicate(call->scratch, call->inputs, call->input_count, sizeof(void *));
    run.rows = rw_alloc(call->scratch, call->output_count, sizeof *run.rows);
    for (int port = 0; port < run.state_count; port++) {
        if (!call->inputs[port + 2])
            return RW_REJECT(call, "a value that it carries is absent");
        call->outputs[port] = *call->inputs[port + 2];
        run.arguments[port + 2] = &call->outputs[port];
    }
    for (rw_arena *previous = NULL; run.goes_on && run.turn < limit; run.turn++) {
        rw_arena *arena = rw_arena_child(call->scratch);
        if (!take_turn(&run, arena))
            return false;
        rw_arena_free(previous);
        previous = arena;
    }
    if (!run.turn && run.state_count < call->output_count)
        return rw_fail(call->error, RW_UNSUPPORTED, "with no turn, its rows have no known shape");
    return true;
}

const rw_semantics rw_onnx_control_ops[] = {
    {"If", .evaluate = evaluate_if, .makes_outputs = true},
    {"Loop", .evaluate = evaluate_loop, .makes_outputs = true},
    {0},
};
