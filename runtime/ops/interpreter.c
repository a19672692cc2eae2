// Evaluating a graph node by node, freeing each tensor after its last reader.
#include "ops/evaluate.h"

#include "ops/infer.h"
#include "ops/operands.h"

#include <string.h>

enum { DEEPEST_CALL = 100 };

// Data that several values may share.
typedef struct buffer {
    void *block;
    size_t readers; // The reads of those values that are still to come.
} buffer;

typedef struct slot {
    rw_tensor tensor;
    buffer *owner; // NULL if the data is borrowed.
    size_t readers;
    bool given, alive;
} slot;

typedef enum progress { UNSEEN, OPEN, SCHEDULED } progress;

typedef struct node_state {
    slot *slots; // One for each output.
    int next_edge;
    uint8_t progress;
    bool dead; // In a branch that was not taken.
} node_state;

typedef RW_ARRAY(const rw_node *) node_list;

typedef struct interpreter {
    rw_arena *tensors, *work, *scratch;
    rw_shapes *shapes;
    node_state *states;
    node_list schedule;
    int depth;
    rw_error *error;
} interpreter;

static slot *slot_of(interpreter *run, const rw_value *value) {
    node_state *state = &run->states[value->node->id];
    if (!state->slots)
        state->slots = RW_NEW(run->work, slot, value->node->output_count);
    return &state->slots[value->port];
}

static bool is_given(interpreter *run, const rw_node *node) {
    for (int i = 0; i < node->output_count; i++)
        if (!slot_of(run, &node->outputs[i])->given)
            return false;
    return node->output_count > 0;
}

// Counts the node's next read, and returns the node that must run first for it, if any.
static const rw_node *follow_edge(interpreter *run, const rw_node *node, int edge) {
    if (edge >= node->input_count) {
        const rw_node *earlier = node->controls[edge - node->input_count].value->node;
        return is_given(run, earlier) ? NULL : earlier;
    }
    const rw_value *value = node->inputs[edge].value;
    if (!value)
        return NULL;
    slot *read = slot_of(run, value);
    read->readers++;
    return read->given ? NULL : value->node;
}

// A loop's nodes come out in no useful order, but its ops are then found lacking.
static bool schedule_nodes(interpreter *run, const rw_node *results) {
    node_list stack = {0};
    rw_lacks lacks = {""};
    const rw_node *cyclic = NULL;
    RW_PUSH(run->work, stack, results);
    while (stack.count) {
        const rw_node *node = stack.items[stack.count - 1];
        node_state *state = &run->states[node->id];
        if (state->next_edge == node->input_count + node->control_count) {
            state->progress = SCHEDULED;
            stack.count--;
            if (node != results) {
                rw_note_lacks(&lacks, node);
                RW_PUSH(run->work, run->schedule, node);
            }
            continue;
        }
        const rw_node *needed = follow_edge(run, node, state->next_edge++);
        if (needed && run->states[needed->id].progress == OPEN)
            cyclic = needed;
        if (needed && run->states[needed->id].progress == UNSEEN) {
            run->states[needed->id].progress = OPEN;
            RW_PUSH(run->work, stack, needed);
        }
    }
    if (!rw_lacks_nothing(&lacks, run->error))
        return false;
    return !cyclic ||
           rw_fail(run->error, RW_INVALID, "`%s` depends on itself", rw_node_text(cyclic).text);
}

static void release(buffer *owner, size_t reads) {
    if (!owner)
        return;
    owner->readers -= reads;
    if (!owner->readers)
        rw_block_free(owner->block);
}

// Leaves an output that the caller feeds as it was given.
static void publish(interpreter *run, const rw_value *value, const rw_tensor *tensor,
                    buffer *owner) {
    slot *output = slot_of(run, value);
    if (output->given)
        return;
    output->tensor = *tensor;
    output->owner = owner;
    output->alive = true;
    if (owner)
        owner->readers += output->readers;
}

static buffer *allocate(interpreter *run, rw_tensor *tensor) {
    buffer *owner = RW_NEW(run->work, buffer, 1);
    tensor->data = rw_block_alloc(run->tensors, rw_tensor_bytes(tensor), 1);
    owner->block = tensor->data;
    return owner;
}

static slot *input_slot(interpreter *run, const rw_node *node, int index) {
    return slot_of(run, node->inputs[index].value);
}

static void share(interpreter *run, const rw_value *output, rw_tensor type, const slot *source) {
    type.data = source->tensor.data;
    publish(run, output, &type, source->owner);
}

static bool compute(interpreter *run, rw_evaluation *call, bool is_made) {
    buffer **owners = RW_NEW(call->scratch, buffer *, call->output_count);
    for (int i = 0; i < call->output_count; i++) {
        rw_tensor *output = &call->outputs[i];
        const void *made = output->data;
        owners[i] = allocate(run, output);
        if (is_made && rw_tensor_bytes(output))
            memcpy(output->data, made, rw_tensor_bytes(output));
    }
    if (!is_made && !rw_evaluate_call(call))
        return false;
    for (int i = 0; i < call->output_count; i++) {
        publish(run, &call->node->outputs[i], &call->outputs[i], owners[i]);
        release(owners[i], 0);
    }
    return true;
}

// An output that is an input or an attribute as it stands needs no copy.
static bool produce(interpreter *run, rw_evaluation *call, const rw_semantics *semantics) {
    const rw_node *node = call->node;
    if (node->op == node->graph->module->context->constant) {
        const rw_tensor *tensor = rw_node_tensor(node, "value");
        if (!tensor->data && rw_tensor_bytes(tensor))
            return rw_fail(run->error, RW_UNSUPPORTED, "its value cannot be read");
        publish(run, node->outputs, tensor, NULL);
    } else if (rw_op_is(node->op, "Switch")) {
        bool port = rw_tensor_integer(call->inputs[1], 0);
        share(run, &node->outputs[port], call->outputs[port], input_slot(run, node, 0));
    } else if (semantics->evaluate == rw_evaluate_copy) {
        for (int i = 0; i < node->output_count; i++)
            share(run, &node->outputs[i], call->outputs[i], input_slot(run, node, i));
    } else {
        return compute(run, call, semantics->makes_outputs);
    }
    return true;
}

static bool execute(interpreter *run, const rw_node *node) {
    const rw_semantics *semantics = rw_semantics_of(node->op);
    rw_arena *scratch = semantics->makes_outputs ? rw_arena_child(run->work) : run->scratch;
    rw_arena_mark mark = rw_arena_tell(scratch);
    const rw_tensor **inputs = RW_NEW(scratch, const rw_tensor *, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = node->inputs[i].value ? &input_slot(run, node, i)->tensor : NULL;
    rw_evaluation call = {.node = node,
                          .scratch = scratch,
                          .inputs = inputs,
                          .outputs = RW_NEW(scratch, rw_tensor, node->output_count),
                          .input_count = node->input_count,
                          .output_count = node->output_count,
                          .depth = run->depth,
                          .error = run->error};
    bool done = rw_type_call(&call, run->shapes) && produce(run, &call, semantics);
    rw_arena_rewind(scratch, mark);
    if (scratch != run->scratch)
        rw_arena_free(scratch);
    return done || rw_fail_at(node, run->error);
}

// Forwards the first input that is alive, with its index. False if none is.
static bool merge(interpreter *run, const rw_node *node) {
    for (int i = 0; i < node->input_count; i++) {
        const slot *source = node->inputs[i].value ? input_slot(run, node, i) : NULL;
        if (!source || !source->alive)
            continue;
        rw_tensor *index = rw_tensor_new(run->tensors, RW_I32, 0, NULL);
        rw_tensor_set_integer(index, 0, i);
        share(run, &node->outputs[0], source->tensor, source);
        publish(run, &node->outputs[1], index, NULL);
        return true;
    }
    return false;
}

static bool has_dead_edge(interpreter *run, const rw_node *node) {
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i].value && !input_slot(run, node, i)->alive)
            return true;
    for (int i = 0; i < node->control_count; i++)
        if (run->states[node->controls[i].value->node->id].dead)
            return true;
    return false;
}

static bool step(interpreter *run, const rw_node *node) {
    bool *dead = &run->states[node->id].dead;
    if (rw_op_is(node->op, "Merge") && node->output_count == 2)
        *dead = !merge(run, node);
    else if (has_dead_edge(run, node))
        *dead = true;
    else if (!execute(run, node))
        return false;
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i].value)
            release(input_slot(run, node, i)->owner, 1);
    return true;
}

static bool take_result(interpreter *run, const rw_value *value, rw_tensor *result) {
    const slot *source = slot_of(run, value);
    if (!source->alive)
        return rw_fail(run->error, RW_INVALID, "`%s` is in a branch that was not taken",
                       rw_value_text(value).text);
    if (!run->depth && !rw_dtype_size(source->tensor.dtype))
        return rw_fail(run->error, RW_UNSUPPORTED, "cannot compute `%s`, of type %s",
                       rw_value_text(value).text, rw_dtype_name(source->tensor.dtype));
    *result = source->tensor;
    return true;
}

static bool interpret(interpreter *run, const rw_graph *graph, const rw_tensor *const *arguments,
                      rw_tensor *results) {
    for (size_t i = 0; i < graph->parameters.count; i++)
        if (arguments[i])
            *slot_of(run, graph->parameters.items[i]) =
                (slot){.tensor = *arguments[i], .given = true, .alive = true};
    if (!schedule_nodes(run, graph->results))
        return false;
    for (size_t i = 0; i < run->schedule.count; i++)
        if (!step(run, run->schedule.items[i]))
            return false;
    for (int i = 0; i < graph->results->input_count; i++)
        if (!take_result(run, graph->results->inputs[i].value, &results[i]))
            return false;
    return true;
}

static bool evaluate_at_depth(const rw_graph *graph, const rw_tensor *const *arguments,
                              rw_tensor *results, rw_arena *arena, int depth, rw_error *error) {
    rw_arena *work = rw_arena_child(arena);
    interpreter run = {.tensors = arena,
                       .work = work,
                       .scratch = rw_arena_child(work),
                       .shapes = rw_shapes_create(work),
                       .states = RW_NEW(work, node_state, graph->id_limit),
                       .depth = depth,
                       .error = error};
    bool done = interpret(&run, graph, arguments, results);
    rw_arena_free(work);
    return done;
}

bool rw_evaluate_graph(const rw_graph *graph, const rw_tensor *const *arguments, rw_tensor *results,
                       rw_arena *arena, rw_error *error) {
    return evaluate_at_depth(graph, arguments, results, arena, 0, error);
}

bool rw_evaluate_nested(const rw_evaluation *call, const rw_graph *graph,
                        const rw_tensor *const *arguments, int argument_count, rw_tensor *results,
                        int result_count) {
    if (call->depth == DEEPEST_CALL)
        return rw_fail(call->error, RW_UNSUPPORTED, "calls nest more than %d deep", DEEPEST_CALL);
    if (graph->parameters.count != (size_t)argument_count ||
        graph->results->input_count != result_count)
        return RW_REJECT(call, "its graph takes %zu values and gives %d, not %d and %d",
                         graph->parameters.count, graph->results->input_count, argument_count,
                         result_count);
    return evaluate_at_depth(graph, arguments, results, call->scratch, call->depth + 1,
                             call->error);
}
