// The last resort for an op whose meaning needs numbers for sizes, as some of ONNX's resizes and
// pools do. It could not be lowered when the model was compiled, and its plain evaluation is slow.
// So the session makes a model of that one node, which serves while its operands' types stay.
#include "exec/session.h"

#include <rwc/rewrite.h>

// Below the first, plain evaluation is quicker. Up to the second, an operand may list sizes.
enum { LEAST_ELEMENTS = 4096, MOST_SIZES = 2 * RW_MAX_RANK };

typedef struct rw_lowered {
    rw_arena *arena;
    rw_tensor *operands; // Their types, with data if they are constants of the model.
    rw_array *inputs, *outputs;
    rw_session *session; // NULL if the node is faulty.
} lowered;

static bool is_lasting(const rw_activation *activation, const rw_operation *operation, int index) {
    return activation->routine->values[operation->inputs[index]].constant;
}

static bool could_be_sizes(const rw_tensor *tensor) {
    return tensor->rank <= 1 && rw_tensor_count(tensor) <= MOST_SIZES;
}

static const rw_tensor *operand_of(rw_activation *activation, const rw_operation *operation,
                                   int index) {
    if (operation->inputs[index] == RW_ABSENT)
        return NULL;
    rw_slot *slot = rw_input_slot(activation, operation, index);
    return could_be_sizes(&slot->array.tensor) ? rw_slot_dense(activation->session, slot)
                                               : &slot->array.tensor;
}

static bool is_worth_lowering(rw_activation *activation, const rw_operation *operation) {
    bool is_large = false;
    for (int i = 0; i < operation->input_count; i++) {
        const rw_tensor *operand = operand_of(activation, operation, i);
        if (operand && !rw_dtype_size(operand->dtype))
            return false;
        is_large |= operand && rw_tensor_count(operand) >= LEAST_ELEMENTS;
    }
    return is_large;
}

static bool still_serves(const lowered *own, rw_activation *activation,
                         const rw_operation *operation) {
    for (int i = 0; i < operation->input_count; i++) {
        const rw_tensor *operand = operand_of(activation, operation, i), *seen = &own->operands[i];
        if (operand &&
            !(seen->data ? rw_tensor_equal(seen, operand) : rw_tensor_same_type(seen, operand)))
            return false;
    }
    return true;
}

static rw_value *add_operand(rw_graph *graph, const rw_tensor *type) {
    const rw_sizes sizes = {type->rank, type->sizes, NULL};
    rw_value *value = type->data
                          ? rw_constant_new(graph, type)
                          : rw_parameter_new(graph, type->dtype,
                                             rw_duplicate(graph->arena, &sizes, 1, sizeof sizes));
    rw_node_set_name(value->node, rw_graph_fresh_name(graph, "operand", 7));
    return value;
}

static bool fill_graph(rw_graph *graph, const rw_node *original, const rw_tensor *operands) {
    graph->module->dialect = original->graph->module->dialect;
    graph->module->opsets = original->graph->module->opsets;
    rw_node *node = rw_node_clone_into(graph, original);
    rw_node_set_name(node, rw_graph_fresh_name(graph, "node", 4));
    for (int i = 0; i < node->input_count; i++)
        if (original->inputs[i].value)
            rw_use_set(&node->inputs[i], add_operand(graph, &operands[i]));
    for (int port = 0; port < node->output_count; port++)
        if (original->outputs[port].use_count)
            rw_graph_add_result(graph, &node->outputs[port]);
    return graph->results->input_count;
}

static void free_model(void *model) {
    rw_model_free(model);
}

static void free_session(void *session) {
    rw_session_free(session);
}

// The rules cannot see what reads the node, so they may not round.
static rw_session *open_session(const lowered *own, const rw_model *outer, const rw_node *node) {
    const rw_model_options options = {outer->threads, outer->precision,
                                      .rewrite = &(rw_rewrite_options){.numerics = RW_EXACT}};
    rw_graph *graph = rw_graph_create(node->graph->module->context, NULL);
    if (!graph || !RW_TRY(graph->arena, NULL, fill_graph(graph, node, own->operands))) {
        rw_graph_free(graph);
        return NULL;
    }
    rw_model *model = rw_model_create(graph, &options, NULL);
    if (!model)
        return NULL;
    model->has_all_sizes = true;
    rw_arena_defer(own->arena, free_model, model);
    rw_session *session = rw_session_create(model, NULL);
    rw_arena_defer(own->arena, free_session, session);
    return session;
}

static lowered *lower(rw_activation *activation, const rw_operation *operation) {
    rw_arena *arena = rw_arena_child(activation->session->arena);
    lowered *own = RW_NEW(arena, lowered, 1);
    *own = (lowered){arena, RW_NEW(arena, rw_tensor, (size_t)operation->input_count),
                     RW_NEW(arena, rw_array, (size_t)operation->input_count),
                     .outputs = RW_NEW(arena, rw_array, (size_t)operation->output_count)};
    for (int i = 0; i < operation->input_count; i++) {
        const rw_tensor *operand = operand_of(activation, operation, i);
        if (!operand)
            continue;
        own->operands[i] = *operand;
        if (could_be_sizes(operand))
            own->operands[i].data = rw_duplicate(arena, operand->data, rw_tensor_bytes(operand), 1);
        else if (!is_lasting(activation, operation, i))
            own->operands[i].data = NULL;
    }
    own->session = open_session(own, activation->session->model, operation->node);
    return own;
}

bool rw_run_lowered(rw_activation *activation, const rw_operation *operation) {
    rw_session *session = activation->session;
    if (!operation->awaits_sizes || session->model->has_all_sizes ||
        !is_worth_lowering(activation, operation))
        return false;
    // The other model takes the pool meanwhile.
    rw_workers_release(&session->workers);
    lowered **own = &activation->states[operation - activation->routine->operations].lowered;
    if (*own && !still_serves(*own, activation, operation)) {
        rw_arena_free((*own)->arena);
        *own = NULL;
    }
    if (!*own)
        *own = lower(activation, operation);
    rw_array *input = (*own)->inputs, *output = (*own)->outputs;
    for (int i = 0; i < operation->input_count; i++)
        if (operation->inputs[i] != RW_ABSENT && !(*own)->operands[i].data)
            *input++ = rw_input_slot(activation, operation, i)->array;
    // Once there is a result, nothing may fail before a slot holds it.
    for (int port = 0; port < operation->output_count; port++)
        rw_output_slot(activation, operation, port);
    if (!(*own)->session || !rw_session_call((*own)->session, (*own)->inputs, output, NULL))
        return false;
    for (int port = 0; port < operation->output_count; port++) {
        if (!operation->node->outputs[port].use_count)
            continue;
        rw_slot_set(session, rw_output_slot(activation, operation, port), output, false);
        rw_buffer_release(output++->buffer);
    }
    return true;
}
