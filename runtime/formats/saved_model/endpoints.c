// TensorFlow 2 describes a model to Python as a graph of objects. Its signatures are functions that
// wrap traced methods, often the same one. Peeling the wrappers shows which compute the same.
#include "formats/saved_model/saved_model.h"
#include "graph/op_ids.h"

#include <stdlib.h>

// A function, as a call of the innermost one that it wraps.
typedef struct core {
    const rw_graph *function;
    int *sources; // For each parameter: an argument's index, or the complement of an object's.
    int *results; // For each of the wrapper's results, which of the function's that is.
    int argument_count, result_count;
    const rw_attr *shapes; // Of the wrapper's parameters.
} core;

typedef struct endpoint_reader {
    rw_decoder *decoder;
    rw_saved_model *model;
    RW_ARRAY(rw_bytes) objects, traces;
    RW_ARRAY(core) cores; // For each of the model's computations.
} endpoint_reader;

// ---- Wrappers

static const rw_value *before_identities(const rw_value *value) {
    const rw_op *identity = value->node->graph->module->context->identity;
    while (value && value->node->op == identity)
        value = rw_node_input(value->node, 0);
    return value;
}

// The function's one call, if it does nothing else.
static const rw_node *sole_call(const rw_graph *function) {
    const rw_node *call = NULL;
    RW_EACH_NODE (node, function) {
        if (rw_node_is_fed(node) || node->op == function->module->context->identity ||
            node->op->key == RW_OP_NoOp)
            continue;
        if (call || (node->op->key != RW_OP_PartitionedCall &&
                     node->op->key != RW_OP_StatefulPartitionedCall))
            return NULL;
        call = node;
    }
    return call;
}

static bool peel(rw_decoder *decoder, core *outer) {
    const rw_graph *function = outer->function;
    const rw_node *call = sole_call(function);
    const rw_attr *callee = call ? rw_node_attr(call, "f") : NULL;
    if (!callee || callee->kind != RW_ATTR_FUNC || callee->is_list)
        return false;
    core inner = *outer;
    inner.function = rw_module_function(decoder->module, callee->func->name);
    if (!inner.function || inner.function->parameters.count != (size_t)call->input_count ||
        inner.function->results->input_count < call->output_count)
        return false;
    int *by_node = RW_NEW(decoder->arena, int, function->id_limit);
    for (size_t i = 0; i < function->parameters.count; i++)
        by_node[function->parameters.items[i]->node->id] = outer->sources[i];
    inner.sources = RW_NEW(decoder->arena, int, (size_t)call->input_count);
    inner.results = RW_NEW(decoder->arena, int, (size_t)outer->result_count);
    for (int i = 0; i < call->input_count; i++) {
        const rw_value *value = before_identities(call->inputs[i].value);
        if (!value || !value->fed)
            return false;
        inner.sources[i] = by_node[value->node->id];
    }
    for (int i = 0; i < outer->result_count; i++) {
        const rw_value *value = before_identities(rw_graph_output(function, outer->results[i]));
        if (!value || value->node != call)
            return false;
        inner.results[i] = value->port;
    }
    *outer = inner;
    return true;
}

static rw_bytes find_trace(const endpoint_reader *reader, rw_bytes name) {
    for (size_t i = 0; i < reader->traces.count; i++) {
        rw_bytes entry = reader->traces.items[i];
        if (rw_bytes_equal(rw_find_field(reader->decoder, entry, TF_TRACE_ENTRY_KEY).payload, name))
            return rw_find_field(reader->decoder, entry, TF_TRACE_ENTRY_VALUE).payload;
    }
    return (rw_bytes){0};
}

static bool find_core(const endpoint_reader *reader, rw_bytes name, core *found) {
    enum { MOST_WRAPPERS = 8 };
    rw_decoder *decoder = reader->decoder;
    const rw_graph *function = rw_module_function(decoder->module, rw_keep_text(decoder, name));
    rw_bytes trace = find_trace(reader, name);
    size_t bound =
        rw_read_numbers(decoder, trace, TF_SAVED_TRACE_BOUND_INPUTS, RW_VARINT, NULL, 0, 0);
    if (!function || !trace.size || bound > function->parameters.count ||
        !rw_decoder_afford(decoder, sizeof(int) * MOST_WRAPPERS * function->id_limit))
        return false;
    int count = (int)function->parameters.count, attr_count;
    const rw_attr *attrs =
        rw_tf_read_attrs(decoder, ((const rw_tf_function_origin *)function->origin)->fields,
                         TF_FUNCTION_ATTR, &attr_count);
    *found = (core){function,
                    RW_NEW(decoder->arena, int, (size_t)count),
                    RW_NEW(decoder->arena, int, (size_t)function->results->input_count),
                    count - (int)bound,
                    function->results->input_count,
                    rw_find_attr(attrs, attr_count, "_input_shapes")};
    if (found->argument_count && (!found->shapes || found->shapes->kind != RW_ATTR_SHAPE ||
                                  found->shapes->count < found->argument_count))
        return false;
    rw_read_numbers(decoder, trace, TF_SAVED_TRACE_BOUND_INPUTS, RW_VARINT,
                    found->sources + found->argument_count, sizeof(int), bound);
    for (int i = 0; i < count; i++) {
        if (found->sources[i] < 0)
            return false;
        found->sources[i] = i < found->argument_count ? i : ~found->sources[i];
    }
    for (int i = 0; i < found->result_count; i++)
        found->results[i] = i;
    for (int i = 0; i < MOST_WRAPPERS && peel(decoder, found);)
        i++;
    return true;
}

// Whether `own` computes some of what `known` does, on arguments of the same shapes. Fills in how.
static bool match(rw_arena *arena, const core *own, const core *known, rw_endpoint *endpoint) {
    if (own->function != known->function || own->argument_count != known->argument_count)
        return false;
    endpoint->arguments = RW_NEW(arena, int, (size_t)own->argument_count);
    endpoint->results = RW_NEW(arena, int, (size_t)own->result_count);
    endpoint->result_count = own->result_count;
    int *partners = RW_NEW(arena, int, (size_t)own->argument_count), paired = 0; // From 1.
    for (size_t i = 0; i < own->function->parameters.count; i++) {
        int mine = own->sources[i], theirs = known->sources[i];
        if (mine < 0 || theirs < 0 ? mine != theirs
                                   : partners[mine] && partners[mine] != theirs + 1)
            return false;
        if (mine < 0)
            continue;
        rw_attr shapes[] = {rw_attr_item(own->shapes, mine), rw_attr_item(known->shapes, theirs)};
        if (!rw_attr_equal(&shapes[0], &shapes[1]))
            return false;
        paired += !partners[mine];
        partners[mine] = theirs + 1;
        endpoint->arguments[theirs] = mine;
    }
    for (int i = 0; i < own->argument_count; i++)
        if (paired != own->argument_count || partners[endpoint->arguments[i]] != i + 1)
            return false;
    for (int i = 0; i < own->result_count; i++) {
        int *same = &endpoint->results[i];
        while (*same < known->result_count && known->results[*same] != own->results[i])
            ++*same;
        if (*same == known->result_count)
            return false;
    }
    return true;
}

static bool find_computation(const endpoint_reader *reader, const core *own,
                             rw_endpoint *endpoint) {
    for (endpoint->computation = 0; endpoint->computation < reader->cores.count;
         endpoint->computation++)
        if (match(reader->decoder->module->arena, own, &reader->cores.items[endpoint->computation],
                  endpoint))
            return true;
    return false;
}

// ---- Endpoints

// Empty if there is none.
static rw_bytes child_object(const endpoint_reader *reader, rw_bytes child) {
    uint64_t id = rw_find_field(reader->decoder, child, TF_CHILD_NODE_ID).value;
    return id < reader->objects.count ? reader->objects.items[id] : (rw_bytes){0};
}

static rw_bytes find_child(const endpoint_reader *reader, rw_bytes object, const char *name) {
    rw_decoder *decoder = reader->decoder;
    RW_EACH_FIELD (field, decoder, object)
        if (field.number == TF_OBJECT_CHILDREN &&
            rw_bytes_are(rw_find_field(decoder, field.payload, TF_CHILD_LOCAL_NAME).payload, name))
            return child_object(reader, field.payload);
    return (rw_bytes){0};
}

static int compare_keys(const void *a, const void *b) {
    return strcmp((*(RwTf__TensorInfoEntry *const *)a)->key,
                  (*(RwTf__TensorInfoEntry *const *)b)->key);
}

// In the order of its function, which takes them by keywords and returns a sorted dictionary.
static rw_computation list_tensors(rw_decoder *decoder, const RwTf__Signature *signature,
                                   rw_bytes object) {
    rw_arena *arena = decoder->module->arena;
    rw_computation tensors = {0};
    RW_EACH_FIELD (field, decoder, object)
        for (size_t i = 0;
             field.number == TF_BARE_TRACE_ARGUMENT_KEYWORDS && i < signature->n_inputs; i++)
            if (rw_bytes_are(field.payload, signature->inputs[i]->key))
                RW_PUSH(arena, tensors.inputs, signature->inputs[i]->value);
    if (signature->n_outputs)
        qsort((void *)signature->outputs, signature->n_outputs, sizeof *signature->outputs,
              compare_keys);
    for (size_t i = 0; i < signature->n_outputs; i++)
        RW_PUSH(arena, tensors.outputs, signature->outputs[i]->value);
    return tensors;
}

static void add_endpoint(endpoint_reader *reader, rw_endpoint endpoint, rw_bytes object,
                         rw_bytes function) {
    _Static_assert(TF_BARE_TRACE_CONCRETE_FUNCTION_NAME == TF_TRACES_CONCRETE_FUNCTIONS, "");
    rw_decoder *decoder = reader->decoder;
    endpoint.object = rw_keep_fields(decoder, object, RW_FIELD(TF_TRACES_CONCRETE_FUNCTIONS));
    endpoint.trace = rw_keep_fields(decoder, find_trace(reader, function),
                                    RW_FIELD(TF_SAVED_TRACE_BOUND_INPUTS));
    RW_PUSH(decoder->module->arena, reader->model->endpoints, endpoint);
}

static int *count_up(rw_arena *arena, int count) {
    int *numbers = RW_NEW(arena, int, (size_t)count);
    for (int i = 0; i < count; i++)
        numbers[i] = i;
    return numbers;
}

static bool add_signature(endpoint_reader *reader, const RwTf__SignatureEntry *entry,
                          rw_bytes signature_map) {
    rw_decoder *decoder = reader->decoder;
    rw_arena *arena = decoder->module->arena;
    rw_bytes object = rw_find_field(decoder, find_child(reader, signature_map, entry->key),
                                    TF_OBJECT_BARE_CONCRETE_FUNCTION)
                          .payload;
    rw_bytes function =
        rw_find_field(decoder, object, TF_BARE_TRACE_CONCRETE_FUNCTION_NAME).payload;
    rw_computation tensors = list_tensors(decoder, entry->value, object);
    core own;
    if (!find_core(reader, function, &own) || tensors.inputs.count != entry->value->n_inputs ||
        tensors.inputs.count != (size_t)own.argument_count ||
        tensors.outputs.count != (size_t)own.result_count)
        return false;
    rw_endpoint endpoint = {entry->key, .is_signature = true};
    if (!find_computation(reader, &own, &endpoint)) {
        endpoint.arguments = count_up(arena, own.argument_count);
        endpoint.results = count_up(arena, endpoint.result_count = own.result_count);
        RW_PUSH(decoder->arena, reader->cores, own);
        RW_PUSH(arena, reader->model->computations, tensors);
    }
    const rw_computation *first = &reader->model->computations.items[endpoint.computation];
    for (int i = 0; i < own.argument_count; i++)
        tensors.inputs.items[endpoint.arguments[i]]->name = first->inputs.items[i]->name;
    for (int i = 0; i < own.result_count; i++)
        tensors.outputs.items[i]->name = first->outputs.items[endpoint.results[i]]->name;
    add_endpoint(reader, endpoint, object, function);
    return true;
}

static void add_method(endpoint_reader *reader, rw_bytes child) {
    rw_decoder *decoder = reader->decoder;
    rw_bytes object =
        rw_find_field(decoder, child_object(reader, child), TF_OBJECT_FUNCTION).payload;
    RW_EACH_FIELD (field, decoder, object) {
        core own;
        rw_endpoint endpoint = {0};
        if (field.number != TF_TRACES_CONCRETE_FUNCTIONS ||
            !find_core(reader, field.payload, &own) || !find_computation(reader, &own, &endpoint))
            continue;
        endpoint.name =
            rw_keep_text(decoder, rw_find_field(decoder, child, TF_CHILD_LOCAL_NAME).payload);
        add_endpoint(reader, endpoint, object, field.payload);
        return;
    }
}

// A function names the outputs that a graph numbers. For an undeclared op only the copy that an
// earlier save made of the node still has that name.
static void recall_output_names(rw_module *module, const rw_graph *copy) {
    RW_EACH_NODE (node, copy) {
        const rw_tf_node_origin *named = node->origin;
        rw_node *original = rw_graph_find_node(module->main, node->name->text);
        if (!named || named->outputs.count != 1 || !original || original->op != node->op)
            continue;
        rw_tf_node_origin origin =
            original->origin ? *(const rw_tf_node_origin *)original->origin : *named;
        origin.outputs = named->outputs;
        original->origin = rw_duplicate(module->arena, &origin, 1, sizeof origin);
    }
}

void rw_read_endpoints(rw_decoder *decoder, rw_saved_model *model, rw_bytes object_graph) {
    rw_module *module = decoder->module;
    endpoint_reader reader = {.decoder = decoder, .model = model};
    RW_EACH_FIELD (field, decoder, object_graph)
        if (field.number == TF_OBJECT_GRAPH_NODES)
            RW_PUSH(decoder->arena, reader.objects, field.payload);
        else if (field.number == TF_OBJECT_GRAPH_CONCRETE_FUNCTIONS)
            RW_PUSH(decoder->arena, reader.traces, field.payload);
    // With generic functions none is ever removed, so each save would add more.
    if (!reader.objects.count || ((const rw_tf_origin *)module->origin)->generic_functions.count)
        return;
    rw_bytes root = reader.objects.items[0],
             signature_map = find_child(&reader, root, "signatures");
    for (size_t i = 0; i < model->signatures.count; i++)
        if (!add_signature(&reader, model->signatures.items[i], signature_map)) {
            model->endpoints.count = 0;
            return;
        }
    RW_EACH_FIELD (field, decoder, root)
        if (field.number == TF_OBJECT_CHILDREN)
            add_method(&reader, field.payload);
    for (size_t i = 0; i < module->functions.count; i++)
        if (!strncmp(module->functions.items[i]->name, RW_SIGNATURE_COPY,
                     strlen(RW_SIGNATURE_COPY)))
            recall_output_names(module, module->functions.items[i]);
}
