// Evaluating a graph node by node, freeing each tensor after its last reader.
#include "ops/evaluate.h"

#include "graph/op_ids.h"
#include "graph/symbols.h"
#include "ops/infer.h"
#include "ops/schedule.h"
#include "ops/support/operands.h"

#include <string.h>

enum { LARGEST_SPARE = 128 << 10, MOST_SHAPES = 1024 };

// Data that several values may share.
typedef struct buffer {
    size_t holders, size;
    struct buffer **spare; // Where it waits for its node's next turn; or NULL.
    _Alignas(64) char data[];
} buffer;

typedef struct slot {
    rw_tensor tensor;
    buffer *owner; // NULL if the data is borrowed.
    buffer *spare;
    size_t readers, unread; // A reader inside a further loop never counts as done.
    bool alive, has_run;
} slot;

typedef struct node_state {
    slot *slots; // One for each output.
    uint64_t calls;
    bool dead; // In a branch that was not taken.
} node_state;

// What all the graphs of one evaluation share.
typedef struct rw_outermost {
    rw_arena *arena, *lasting;
    const rw_module *module;
    rw_probe *probe;       // May be NULL.
    rw_table interpreters; // Of the module's graphs, for their next call.
} rw_outermost;

typedef struct interpreter {
    const rw_graph *graph;
    rw_outermost *outermost;
    rw_arena *work, *scratch;
    rw_shapes *shapes;
    rw_schedule schedule;
    node_state *states;
    int depth;
    bool busy;
    rw_error *error;
} interpreter;

static slot *slot_of(interpreter *run, const rw_value *value) {
    node_state *state = &run->states[value->node->id];
    if (!state->slots)
        state->slots = RW_NEW(run->work, slot, value->node->output_count);
    return &state->slots[value->port];
}

// NULL if the operand is absent.
static slot *input_slot(interpreter *run, const rw_node *node, int index) {
    return node->inputs[index].value ? slot_of(run, node->inputs[index].value) : NULL;
}

// The caller holds it. A node that runs again and again keeps its memory.
static buffer *allocate(interpreter *run, const rw_value *value, rw_tensor *tensor) {
    slot *home = slot_of(run, value);
    size_t size = rw_tensor_bytes(tensor);
    buffer *owner = home->spare;
    home->spare = NULL;
    if (!owner || owner->size != size) {
        rw_block_free(owner);
        owner = rw_block_alloc(run->work, sizeof(buffer) + size, 1);
    }
    *owner = (buffer){1, size, home->has_run && size <= LARGEST_SPARE ? &home->spare : NULL};
    home->has_run = true;
    tensor->data = owner->data;
    return owner;
}

static void let_go(buffer *owner) {
    if (!owner || --owner->holders)
        return;
    if (owner->spare && !*owner->spare)
        *owner->spare = owner;
    else
        rw_block_free(owner);
}

static void vacate(slot *held) {
    let_go(held->owner);
    held->owner = NULL;
    held->alive = false;
}

// Leaves an output that the caller feeds as it was given.
static void publish(interpreter *run, const rw_value *value, const rw_tensor *tensor,
                    buffer *owner) {
    slot *output = slot_of(run, value);
    if (value->fed || !output->readers)
        return;
    if (owner)
        owner->holders++;
    vacate(output);
    output->tensor = *tensor;
    output->owner = owner;
    output->unread = output->readers;
    output->alive = true;
}

static void share(interpreter *run, const rw_value *output, rw_tensor type, const slot *source) {
    type.data = source->tensor.data;
    publish(run, output, &type, source->owner);
}

static void mark_dead(interpreter *run, const rw_node *node) {
    run->states[node->id].dead = true;
    for (int i = 0; i < node->output_count; i++)
        if (!node->outputs[i].fed)
            vacate(slot_of(run, &node->outputs[i]));
}

static bool compute(interpreter *run, rw_evaluation *call, bool already_made) {
    buffer **owners = RW_NEW(call->scratch, buffer *, call->output_count);
    for (int i = 0; i < call->output_count; i++) {
        rw_tensor *output = &call->outputs[i];
        const void *made = output->data;
        if (already_made && !slot_of(run, &call->node->outputs[i])->readers)
            continue;
        owners[i] =
            rw_dtype_size(output->dtype) ? allocate(run, &call->node->outputs[i], output) : NULL;
        if (already_made && rw_tensor_bytes(output))
            memcpy(output->data, made, rw_tensor_bytes(output));
    }
    rw_probe *probe = run->outermost->probe;
    if (probe ? !probe->evaluate(probe, call, already_made)
              : !already_made && !rw_evaluate_call(call))
        return false;
    for (int i = 0; i < call->output_count; i++) {
        publish(run, &call->node->outputs[i], &call->outputs[i], owners[i]);
        let_go(owners[i]);
    }
    return true;
}

// An output that is an input or an attribute as it stands needs no copy.
static bool produce(interpreter *run, rw_evaluation *call, const rw_semantics *semantics) {
    const rw_node *node = call->node;
    bool is_constant = node->op == node->graph->module->context->constant;
    const rw_tensor *tensor = is_constant ? rw_node_tensor(node, "value") : NULL;
    if (tensor && (tensor->data || !rw_tensor_bytes(tensor))) {
        publish(run, node->outputs, tensor, NULL);
    } else if (node->op->key == RW_OP_Switch) {
        bool port = rw_tensor_integer(call->inputs[1], 0);
        share(run, &node->outputs[port], call->outputs[port], input_slot(run, node, 0));
    } else if (semantics->evaluate == rw_evaluate_copy || (node->op->traits & RW_CONTROL_FLOW)) {
        for (int i = 0; i < node->output_count; i++)
            share(run, &node->outputs[i], call->outputs[i], input_slot(run, node, i));
    } else {
        return compute(run, call, semantics->makes_outputs);
    }
    return true;
}

// A call needs none of the earlier ones' shapes, and a loop may bring new ones on each turn.
static rw_shapes *shapes_for_call(interpreter *run) {
    if (run->shapes->records.count > MOST_SHAPES) {
        rw_arena_free(run->shapes->arena);
        run->shapes = rw_shapes_create(rw_arena_child(run->work));
    }
    return run->shapes;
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
                          .lasting = run->outermost->lasting,
                          .inputs = inputs,
                          .outputs = RW_NEW(scratch, rw_tensor, node->output_count),
                          .input_count = node->input_count,
                          .output_count = node->output_count,
                          .depth = run->depth,
                          .earlier_calls = run->states[node->id].calls++,
                          .outermost = run->outermost,
                          .error = run->error};
    rw_probe *probe = run->outermost->probe;
    bool done = rw_type_call(&call, shapes_for_call(run)) &&
                (!probe || probe->admits(probe, &call)) && produce(run, &call, semantics);
    rw_arena_rewind(scratch, mark);
    if (scratch != run->scratch)
        rw_arena_free(scratch);
    return done || rw_fail_at(node, run->error);
}

// Forwards the first input that is alive, with its index. False if none is.
static bool merge(interpreter *run, const rw_node *node) {
    for (int i = 0; i < node->input_count; i++) {
        const slot *source = input_slot(run, node, i);
        if (!source || !source->alive)
            continue;
        share(run, &node->outputs[0], source->tensor, source);
        rw_tensor index = {.dtype = RW_I32};
        buffer *owner = allocate(run, &node->outputs[1], &index);
        rw_tensor_set_integer(&index, 0, i);
        publish(run, &node->outputs[1], &index, owner);
        let_go(owner);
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
    mark_dead(run, node);
    if (node->op->key == RW_OP_Merge && node->output_count == 2) {
        run->states[node->id].dead = !merge(run, node);
    } else if (!has_dead_edge(run, node)) {
        run->states[node->id].dead = false;
        if (!execute(run, node))
            return false;
    }
    for (int i = 0; i < node->input_count; i++) {
        const rw_value *value = node->inputs[i].value;
        slot *read = value && !value->fed ? slot_of(run, value) : NULL;
        if (read && read->alive &&
            rw_home_frame(&run->schedule, value->node) == run->schedule.frames[node->id] &&
            !--read->unread)
            vacate(read);
    }
    return true;
}

static bool any_alive(const interpreter *run, const rw_node_sequence *nodes) {
    for (size_t i = 0; i < nodes->count; i++)
        if (!run->states[nodes->items[i]->id].dead)
            return true;
    return false;
}

// The graph itself is a frame with no way to go round again.
static bool run_frame(interpreter *run, const rw_frame *frame) {
    for (size_t i = 0; i < frame->advances.count; i++)
        mark_dead(run, frame->advances.items[i]);
    do {
        for (size_t i = 0; i < frame->tasks.count; i++) {
            rw_frame_task task = frame->tasks.items[i];
            if (!(task.node ? step(run, task.node) : run_frame(run, task.loop)))
                return false;
        }
        for (size_t i = 0; i < frame->advances.count; i++)
            if (!step(run, frame->advances.items[i]))
                return false;
        for (size_t i = 0; i < frame->enters.count; i++)
            if (!rw_node_int(frame->enters.items[i], "is_constant"))
                mark_dead(run, frame->enters.items[i]);
    } while (any_alive(run, &frame->advances) && !any_alive(run, &frame->exits));
    return true;
}

static void count_reads(interpreter *run, const rw_node *node) {
    for (int i = 0; i < node->input_count; i++) {
        slot *read = input_slot(run, node, i);
        if (read)
            read->readers++;
    }
}

static bool take_result(interpreter *run, const rw_value *value, rw_tensor *result,
                        rw_arena *arena) {
    const slot *source = slot_of(run, value);
    if (!source->alive)
        return rw_fail(run->error, RW_INVALID, "`%s` is in a branch that was not taken",
                       rw_value_text(value).text);
    if (!run->depth && !rw_dtype_size(source->tensor.dtype))
        return rw_fail(run->error, RW_UNSUPPORTED, "cannot compute `%s`, of type %s",
                       rw_value_text(value).text, rw_dtype_name(source->tensor.dtype));
    *result = source->tensor;
    if (source->owner)
        result->data = rw_keep_data(arena, result);
    return true;
}

static bool prepare(interpreter *run) {
    if (!rw_schedule_graph(run->graph, run->work, &run->schedule, run->error))
        return false;
    for (size_t i = 0; i < run->schedule.nodes.count; i++)
        count_reads(run, run->schedule.nodes.items[i]);
    count_reads(run, run->graph->results);
    return true;
}

static bool feed(interpreter *run, const rw_tensor *const *arguments) {
    for (size_t i = 0; i < run->graph->parameters.count; i++) {
        const rw_value *parameter = run->graph->parameters.items[i];
        slot *fed = slot_of(run, parameter);
        fed->alive = arguments[i];
        if (arguments[i])
            fed->tensor = *arguments[i];
        else if (fed->readers)
            return rw_fail(run->error, RW_INVALID, "`%s` must be fed",
                           rw_value_text(parameter).text);
    }
    return true;
}

static bool is_idle_for(const void *item, const void *graph) {
    const interpreter *run = item;
    return run->graph == graph && !run->busy;
}

// A graph outside the module, such as an op's expanded meaning, does not outlast its call.
static bool is_kept(const rw_outermost *outermost, const rw_graph *graph) {
    return graph->module == outermost->module;
}

static interpreter *find_interpreter(const rw_evaluation *call, const rw_graph *graph) {
    rw_outermost *outermost = call->outermost;
    uint64_t hash = rw_hash((const void *)&graph, sizeof graph, 0);
    interpreter *run = rw_table_find(&outermost->interpreters, hash, is_idle_for, graph);
    if (run)
        return run;
    rw_arena *work = rw_arena_child(is_kept(outermost, graph) ? outermost->arena : call->scratch);
    run = RW_NEW(work, interpreter, 1);
    *run = (interpreter){.graph = graph,
                         .outermost = outermost,
                         .work = work,
                         .scratch = rw_arena_child(work),
                         .shapes = rw_shapes_create(rw_arena_child(work)),
                         .states = RW_NEW(work, node_state, graph->id_limit),
                         .error = call->error};
    if (!prepare(run)) {
        rw_arena_free(work);
        return NULL;
    }
    if (is_kept(outermost, graph))
        rw_table_add(&outermost->interpreters, outermost->arena, hash, run);
    return run;
}

// Of `call`, this needs only the scratch arena, the outermost and the error.
static bool interpret(const rw_evaluation *call, int depth, const rw_graph *graph,
                      const rw_tensor *const *arguments, rw_tensor *results) {
    interpreter *run = find_interpreter(call, graph);
    if (!run)
        return false;
    run->depth = depth;
    run->busy = true;
    bool done = feed(run, arguments) && run_frame(run, run->schedule.top);
    for (int i = 0; done && i < graph->results->input_count; i++)
        done = take_result(run, graph->results->inputs[i].value, &results[i], call->scratch);
    for (size_t i = 0; i < run->schedule.nodes.count; i++)
        mark_dead(run, run->schedule.nodes.items[i]);
    run->busy = false;
    if (!is_kept(call->outermost, graph))
        rw_arena_free(run->work);
    return done;
}

static bool interpret_outermost(rw_evaluation call, rw_probe *probe, int depth,
                                const rw_graph *graph, const rw_tensor *const *arguments,
                                rw_tensor *results) {
    rw_arena *arena = rw_arena_child(call.scratch);
    call.outermost =
        &(rw_outermost){arena, call.lasting ? call.lasting : arena, graph->module, probe, {0}};
    bool done = interpret(&call, depth, graph, arguments, results);
    rw_arena_free(arena);
    return done;
}

bool rw_evaluate_probed(rw_probe *probe, const rw_graph *graph, const rw_tensor *const *arguments,
                        rw_tensor *results, rw_arena *arena, rw_error *error) {
    return interpret_outermost((rw_evaluation){.scratch = arena, .error = error}, probe, 0, graph,
                               arguments, results);
}

bool rw_evaluate_graph(const rw_graph *graph, const rw_tensor *const *arguments, rw_tensor *results,
                       rw_arena *arena, rw_error *error) {
    return rw_evaluate_probed(NULL, graph, arguments, results, arena, error);
}

bool rw_evaluate_nested(const rw_evaluation *call, const rw_graph *graph,
                        const rw_tensor *const *arguments, int argument_count, rw_tensor *results,
                        int result_count) {
    if (call->depth == RW_DEEPEST_NESTING)
        return rw_fail(call->error, RW_UNSUPPORTED, "calls nest more than %d deep",
                       RW_DEEPEST_NESTING);
    if (graph->parameters.count != (size_t)argument_count ||
        graph->results->input_count != result_count)
        return RW_REJECT(call, "its graph takes %zu values and gives %d, not %d and %d",
                         graph->parameters.count, graph->results->input_count, argument_count,
                         result_count);
    return call->outermost
               ? interpret(call, call->depth + 1, graph, arguments, results)
               : interpret_outermost(*call, NULL, call->depth + 1, graph, arguments, results);
}
