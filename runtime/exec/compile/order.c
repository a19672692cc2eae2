// Laying a graph out as a list of operations on numbered values.
#include "exec/compile/routine.h"

#include "ops/evaluate.h"
#include "ops/schedule.h"

typedef struct ordering {
    rw_routine *routine;
    rw_arena *arena, *scratch;
    rw_schedule schedule; // Only if the graph has loops.
    bool has_branches, has_loops;
    // By node id.
    uint32_t *first_outputs;
    rw_operation **operations;
    RW_ARRAY(rw_routine_value) values;
    rw_map fed_values; // To their places among the parameters.
} ordering;

// A loop's back edge leads to a later node, so one pass against the order would miss some.
bool *rw_needed_nodes(const rw_graph *graph, rw_arena *arena) {
    bool *needed = RW_NEW(arena, bool, graph->id_limit);
    rw_node_sequence stack = {0};
    RW_PUSH(arena, stack, graph->results);
    while (stack.count) {
        const rw_node *node = stack.items[--stack.count];
        for (int edge = 0; edge < node->input_count + node->control_count; edge++) {
            const rw_node *earlier = rw_needed_for(node, edge);
            if (earlier && !needed[earlier->id]) {
                needed[earlier->id] = true;
                RW_PUSH(arena, stack, earlier);
            }
        }
    }
    rw_block_free((void *)stack.items);
    return needed;
}

static uint32_t add_value(ordering *order, const rw_value *origin) {
    RW_PUSH(order->scratch, order->values,
            (rw_routine_value){.origin = origin,
                               .result = -1,
                               .dtype = origin ? origin->facts.dtype : RW_UNKNOWN_DTYPE});
    return (uint32_t)order->values.count - 1;
}

static uint32_t number_of(const ordering *order, const rw_value *value) {
    if (!value)
        return RW_ABSENT;
    return value->fed ? *(uint32_t *)rw_map_get(&order->fed_values, value)
                      : order->first_outputs[value->node->id] + (uint32_t)value->port;
}

// One that waits for a branch or a loop is an operation, since it may be dead.
static const rw_tensor *lasting_constant(const ordering *order, const rw_node *node) {
    if (node->op->key != RW_OP_Const || node->invalid || node->output_count != 1 ||
        (order->has_branches && node->control_count))
        return NULL;
    const rw_tensor *tensor = rw_node_tensor(node, "value");
    return tensor && (tensor->data || !rw_tensor_bytes(tensor)) ? tensor : NULL;
}

static bool has_token(const ordering *order, const rw_node *node) {
    return order->has_branches &&
           ((node->control && node->control->use_count) || (node->op->traits & RW_CONTROL_FLOW));
}

static void number_outputs(ordering *order, const rw_node *node) {
    uint32_t first = order->first_outputs[node->id] = (uint32_t)order->values.count;
    for (int port = 0; port < node->output_count; port++)
        add_value(order, &node->outputs[port]);
    const rw_tensor *constant = lasting_constant(order, node);
    if (constant) {
        order->values.items[first].constant = constant;
        order->values.items[first].shape = node->outputs->facts.shape;
    } else if (has_token(order, node)) {
        add_value(order, NULL);
    }
}

static void note_read(ordering *order, const rw_node *reader, const rw_node *writer,
                      uint32_t number) {
    rw_routine_value *value = &order->values.items[number];
    // Each turn of a loop reads again what comes from outside it, or from the turn before.
    bool recurs = order->has_loops &&
                  (!writer || (writer->op->traits & RW_LOOP_BACK) ||
                   rw_home_frame(&order->schedule, writer) != order->schedule.frames[reader->id]);
    if (value->last_use != RW_NEVER)
        value->last_use = recurs ? RW_NEVER : order->routine->operation_count - 1;
}

static rw_operation *add_operation(ordering *order) {
    return &order->routine->operations[order->routine->operation_count++];
}

static void add_node(ordering *order, const rw_node *node) {
    if (lasting_constant(order, node))
        return;
    rw_operation *operation = order->operations[node->id] = add_operation(order);
    int controls = order->has_branches ? node->control_count : 0, count = 0;
    uint32_t *inputs = RW_NEW(order->arena, uint32_t, (size_t)node->input_count + controls);
    for (int edge = 0; edge < node->input_count + controls; edge++) {
        const rw_node *writer = rw_needed_for(node, edge);
        if (edge < node->input_count)
            inputs[count] = number_of(order, node->inputs[edge].value);
        else if (writer && !lasting_constant(order, writer))
            inputs[count] = order->first_outputs[writer->id] + (uint32_t)writer->output_count;
        else
            continue;
        note_read(order, node, writer, inputs[count++]);
    }
    uint64_t op = node->op->key;
    bool forwards = op == RW_OP_Enter || op == RW_OP_Exit || op == RW_OP_NextIteration;
    *operation = (rw_operation){
        .node = node,
        .inputs = inputs,
        .first_output = order->first_outputs[node->id],
        .input_count = node->input_count,
        .awaited_count = count - node->input_count,
        .output_count = node->output_count,
        .has_token = has_token(order, node),
        .must_run = (node->op->traits & RW_STATEFUL) || (node->control && node->control->use_count),
        .method = forwards && !node->invalid ? RW_BY_FORWARDING : RW_BY_EVALUATION};
}

static const rw_operation *with_lasting_token(ordering *order, const rw_node *node) {
    const rw_operation *operation = order->operations[node->id];
    order->values.items[operation->first_output + operation->output_count].last_use = RW_NEVER;
    return operation;
}

static void add_frame(ordering *order, const rw_frame *frame);

static void add_loop(ordering *order, const rw_frame *frame) {
    rw_frame_loop *loop = RW_NEW(order->arena, rw_frame_loop, 1);
    *add_operation(order) = (rw_operation){.method = RW_BY_ENTERING, .loop = loop};
    loop->start = order->routine->operation_count;
    add_frame(order, frame);
    for (size_t i = 0; i < frame->advances.count; i++) {
        add_node(order, frame->advances.items[i]);
        RW_PUSH(order->arena, loop->advances, with_lasting_token(order, frame->advances.items[i]));
    }
    for (size_t i = 0; i < frame->exits.count; i++)
        RW_PUSH(order->arena, loop->exits, with_lasting_token(order, frame->exits.items[i]));
    for (size_t i = 0; i < frame->enters.count; i++)
        if (!rw_node_int(frame->enters.items[i], "is_constant"))
            RW_PUSH(order->arena, loop->variables, order->operations[frame->enters.items[i]->id]);
    *add_operation(order) = (rw_operation){.method = RW_BY_REPEATING, .loop = loop};
}

static void add_frame(ordering *order, const rw_frame *frame) {
    for (const rw_frame_task *task = frame->tasks.items;
         task && task < frame->tasks.items + frame->tasks.count; task++) {
        if (task->node)
            add_node(order, task->node);
        else
            add_loop(order, task->loop);
    }
}

static void number_parameters(ordering *order) {
    rw_routine *routine = order->routine;
    routine->parameter_count = (int)routine->graph->parameters.count;
    routine->parameters = RW_NEW(order->arena, uint32_t, (size_t)routine->parameter_count);
    for (int i = 0; i < routine->parameter_count; i++) {
        routine->parameters[i] = add_value(order, routine->graph->parameters.items[i]);
        rw_map_put(&order->fed_values, routine->graph->parameters.items[i],
                   &routine->parameters[i]);
    }
}

static void number_results(ordering *order) {
    rw_routine *routine = order->routine;
    const rw_node *results = routine->graph->results;
    routine->result_count = results->input_count;
    routine->results = RW_NEW(order->arena, uint32_t, (size_t)results->input_count);
    for (int i = results->input_count; i--;) {
        routine->results[i] = number_of(order, results->inputs[i].value);
        order->values.items[routine->results[i]].last_use = RW_NEVER;
        order->values.items[routine->results[i]].result = i;
    }
}

static bool survey(ordering *order, const bool *needed, size_t *most_operations, rw_error *error) {
    const rw_graph *graph = order->routine->graph;
    rw_lacks lacks = {0};
    RW_EACH_NODE (node, graph) {
        if (!needed[node->id])
            continue;
        if (!node->op->kernel)
            rw_note_lacks(&lacks, node);
        order->has_branches |= (node->op->traits & RW_CONTROL_FLOW) != 0;
        order->has_loops |= node->op->key == RW_OP_Enter || node->op->key == RW_OP_Exit ||
                            (node->op->traits & RW_LOOP_BACK);
        // Each Enter may start a loop, which takes two more.
        *most_operations += node->op->key == RW_OP_Enter ? 3 : 1;
    }
    return rw_lacks_nothing(&lacks, error) &&
           (!order->has_loops || rw_schedule_graph(graph, order->scratch, &order->schedule, error));
}

static void lay_out(ordering *order, const bool *needed) {
    const rw_graph *graph = order->routine->graph;
    order->first_outputs = RW_NEW(order->scratch, uint32_t, graph->id_limit);
    order->operations = RW_NEW(order->scratch, rw_operation *, graph->id_limit);
    RW_EACH_NODE (node, graph)
        if (needed[node->id])
            number_outputs(order, node);
    if (order->has_loops)
        add_frame(order, order->schedule.top);
    else
        RW_EACH_NODE (node, graph)
            if (needed[node->id])
                add_node(order, node);
    number_results(order);
}

void rw_order_operations(rw_routine *routine, rw_arena *arena) {
    rw_arena *scratch = rw_arena_child(arena);
    ordering order = {routine, arena, scratch, .fed_values = {.arena = scratch}};
    const bool *needed = rw_needed_nodes(routine->graph, scratch);
    size_t most_operations = 0;
    rw_error failure;
    add_value(&order, NULL);
    number_parameters(&order);
    if (survey(&order, needed, &most_operations, &failure)) {
        routine->operations = RW_NEW(arena, rw_operation, most_operations);
        lay_out(&order, needed);
    } else {
        routine->failure = rw_duplicate(arena, &failure, 1, sizeof failure);
    }
    routine->value_count = (uint32_t)order.values.count;
    routine->values =
        rw_duplicate(arena, order.values.items, order.values.count, sizeof *routine->values);
    rw_arena_free(scratch);
}
