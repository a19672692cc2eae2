// Writes a graph of objects, through which Python calls a model. Python runs functions and ignores
// the main graph, so each computation's nodes are copied into a function, which the endpoints wrap.
// The weights stay in the main graph alone, and the functions capture them.
#include "formats/saved_model/saved_model.h"

// A smaller constant is copied, so that TensorFlow sees shapes and axes.
enum { SMALLEST_CAPTURED = 256 };

// The objects are these, then the endpoints, and then the captured constants.
enum { ROOT, SIGNATURE_MAP, FIRST_ENDPOINT };

typedef struct copy {
    rw_graph *function;
    RW_ARRAY(int) captures; // Objects.
} copy;

struct rw_objects {
    rw_arena *arena;
    const rw_saved_model *model;
    rw_graph *graph;
    copy *copies; // For each computation.
    RW_ARRAY(rw_node *) constants;
    int *constant_objects; // By node id; 0 if it is none.
};

static rw_dtype dtype_of(const RwTf__TensorInfo *info) {
    return rw_tf_dtype((uint64_t)info->dtype);
}

// ---- Whether the endpoints still hold

static bool has_stated_shape(rw_arena *arena, const rw_node *input, const RwTf__TensorInfo *info) {
    const rw_sizes *declared = rw_node_sizes(input, "shape");
    rw_sizes stated = rw_tf_unpacked_shape(arena, info->tensor_shape);
    rw_attr shapes[] = {rw_shape_attr("shape", &stated), rw_shape_attr("shape", declared)};
    return !declared || declared->rank < 0 || rw_attr_equal(&shapes[0], &shapes[1]);
}

static bool describe_interface(rw_arena *arena, const rw_saved_model *model,
                               const rw_graph *graph) {
    rw_table inputs = {0}, outputs = {0};
    for (size_t i = 0; i < model->computations.count; i++) {
        const rw_computation *computation = &model->computations.items[i];
        for (size_t j = 0; j < computation->inputs.count; j++) {
            const RwTf__TensorInfo *info = computation->inputs.items[j];
            const rw_value *value = rw_signature_tensor(graph, info->name);
            if (!value || value->node->op != graph->module->context->placeholder ||
                !has_stated_shape(arena, value->node, info))
                return false;
            rw_pointer_set_add(&inputs, arena, value);
        }
        for (size_t j = 0; j < computation->outputs.count; j++) {
            const rw_value *value = rw_signature_tensor(graph, computation->outputs.items[j]->name);
            if (!value || !value->result_count)
                return false;
            rw_pointer_set_add(&outputs, arena, value);
        }
    }
    return inputs.count == (size_t)rw_graph_input_count(graph) &&
           outputs.count == (size_t)rw_graph_output_count(graph) && !graph->results->control_count;
}

// ---- Functions

static rw_graph *new_function(const rw_objects *objects, const char *prefix, size_t number) {
    rw_graph *function = rw_graph_new(objects->graph->module, objects->arena);
    function->name = rw_format(objects->arena, "%s%zu", prefix, number);
    return function;
}

// Its parameters are to be there, with their shapes.
static void finish_function(rw_graph *function) {
    rw_arena *arena = function->arena;
    RwTf__Op *signature = RW_NEW(arena, RwTf__Op, 1);
    rw_tf__op__init(signature);
    signature->is_stateful = true;
    rw_sizes *shapes = RW_NEW(arena, rw_sizes, function->parameters.count);
    for (size_t i = 0; i < function->parameters.count; i++)
        shapes[i] = *rw_node_sizes(function->parameters.items[i]->node, "shape");
    rw_encoder fields = {.arena = arena};
    rw_tf_put_attrs(&fields, TF_FUNCTION_ATTR,
                    &(rw_attr){.name = "_input_shapes",
                               .kind = RW_ATTR_SHAPE,
                               .is_list = true,
                               .count = (int)function->parameters.count,
                               .shapes = shapes},
                    1);
    rw_tf_function_origin origin = {signature, rw_encoder_take(&fields)};
    function->origin = rw_duplicate(arena, &origin, 1, sizeof origin);
}

static rw_value *add_parameter(rw_graph *function, rw_dtype dtype, rw_sizes shape) {
    return rw_parameter_new(function, dtype,
                            rw_duplicate(function->arena, &shape, 1, sizeof shape));
}

static rw_node *capture(rw_objects *objects, copy *made, rw_node *constant,
                        const rw_tensor *tensor) {
    int *object = &objects->constant_objects[constant->id];
    if (!*object) {
        *object =
            FIRST_ENDPOINT + (int)(objects->model->endpoints.count + objects->constants.count);
        RW_PUSH(objects->arena, objects->constants, constant);
    }
    RW_PUSH(objects->arena, made->captures, *object);
    rw_node *node = rw_node_new(made->function, objects->graph->module->context->identity, 1, 1);
    rw_use_set(node->inputs, add_parameter(made->function, tensor->dtype,
                                           (rw_sizes){tensor->rank, tensor->sizes, NULL}));
    rw_node_set_attr(node, rw_type_attr("T", tensor->dtype));
    return node;
}

static rw_node *copy_node(rw_objects *objects, copy *made, rw_node *node) {
    const rw_tensor *tensor = node->op == objects->graph->module->context->constant
                                  ? rw_node_tensor(node, "value")
                                  : NULL;
    rw_node *twin = tensor && tensor->data && rw_tensor_bytes(tensor) >= SMALLEST_CAPTURED
                        ? capture(objects, made, node, tensor)
                        : rw_node_clone_into(made->function, node);
    const rw_name *name = rw_tf_name(node);
    rw_node_set_name(twin, rw_graph_intern(made->function, name->text, name->length));
    return twin;
}

// Fails if the computation reads another's input.
static bool copy_computation(rw_objects *objects, size_t index) {
    const rw_computation *computation = &objects->model->computations.items[index];
    rw_graph *graph = objects->graph;
    copy *made = &objects->copies[index];
    made->function = new_function(objects, RW_SIGNATURE_COPY, index);
    bool *is_needed = RW_NEW(objects->arena, bool, graph->id_limit);
    rw_node **twins = RW_NEW(objects->arena, rw_node *, graph->id_limit);
    for (size_t i = 0; i < computation->inputs.count; i++) {
        const RwTf__TensorInfo *info = computation->inputs.items[i];
        twins[rw_signature_tensor(graph, info->name)->node->id] =
            add_parameter(made->function, dtype_of(info),
                          rw_tf_unpacked_shape(objects->arena, info->tensor_shape))
                ->node;
    }
    for (size_t i = 0; i < computation->outputs.count; i++)
        rw_mark_ancestors(objects->arena,
                          rw_signature_tensor(graph, computation->outputs.items[i]->name)->node,
                          is_needed);
    RW_EACH_NODE (node, graph) {
        if (!is_needed[node->id] || twins[node->id])
            continue;
        if (rw_node_is_fed(node))
            return false;
        twins[node->id] = copy_node(objects, made, node);
    }
    RW_EACH_NODE (node, graph) {
        if (!is_needed[node->id] || rw_node_is_fed(node))
            continue;
        for (int i = 0; i < node->input_count; i++) {
            const rw_value *value = node->inputs[i].value;
            if (value)
                rw_use_set(&twins[node->id]->inputs[i],
                           &twins[value->node->id]->outputs[value->port]);
        }
        for (int i = 0; i < node->control_count; i++)
            rw_node_add_control(twins[node->id], twins[node->controls[i].value->node->id]);
    }
    for (size_t i = 0; i < computation->outputs.count; i++) {
        const rw_value *value = rw_signature_tensor(graph, computation->outputs.items[i]->name);
        rw_value *result = &twins[value->node->id]->outputs[value->port];
        result->facts.dtype = dtype_of(computation->outputs.items[i]);
        rw_graph_add_result(made->function, result);
    }
    finish_function(made->function);
    return true;
}

rw_objects *rw_objects_new(rw_arena *arena, const rw_saved_model *model, rw_graph *graph) {
    if (!model->endpoints.count || model->other_meta_graphs.count ||
        !describe_interface(arena, model, graph))
        return NULL;
    rw_objects *objects = RW_NEW(arena, rw_objects, 1);
    *objects = (rw_objects){arena, model, graph, RW_NEW(arena, copy, model->computations.count),
                            .constant_objects = RW_NEW(arena, int, graph->id_limit)};
    for (size_t i = 0; i < model->computations.count; i++)
        if (!copy_computation(objects, i))
            return NULL;
    return objects;
}

static rw_attr type_list(const char *name, const int64_t *dtypes, int count) {
    return (rw_attr){
        .name = name, .kind = RW_ATTR_TYPE, .is_list = true, .count = count, .ints = dtypes};
}

#define WRAPPER "rwc_endpoint_"

static rw_graph *make_wrapper(const rw_objects *objects, size_t index) {
    rw_arena *arena = objects->arena;
    const rw_endpoint *endpoint = &objects->model->endpoints.items[index];
    const rw_computation *computation = &objects->model->computations.items[endpoint->computation];
    const rw_graph *callee = objects->copies[endpoint->computation].function;
    int input_count = (int)callee->parameters.count, output_count = (int)computation->outputs.count;
    rw_graph *wrapper = new_function(objects, WRAPPER, index);
    rw_node *call = rw_node_new(
        wrapper, rw_module_op(wrapper->module, RW_TF_DIALECT, "StatefulPartitionedCall"),
        input_count, output_count);
    int *places = RW_NEW(arena, int, (size_t)input_count);
    for (int i = 0; i < input_count; i++)
        places[(size_t)i < computation->inputs.count ? endpoint->arguments[i] : i] = i;
    int64_t *dtypes = RW_NEW(arena, int64_t, (size_t)input_count + (size_t)output_count);
    for (int i = 0; i < input_count; i++) {
        const rw_node *formal = callee->parameters.items[places[i]]->node;
        dtypes[places[i]] = rw_node_dtype(formal, "dtype");
        rw_use_set(&call->inputs[places[i]], add_parameter(wrapper, rw_node_dtype(formal, "dtype"),
                                                           *rw_node_sizes(formal, "shape")));
    }
    for (int i = 0; i < output_count; i++)
        dtypes[input_count + i] = call->outputs[i].facts.dtype =
            dtype_of(computation->outputs.items[i]);
    rw_func *name = RW_NEW(arena, rw_func, 1);
    name->name = callee->name;
    rw_node_set_attr(call, type_list("Tin", dtypes, input_count));
    rw_node_set_attr(call, type_list("Tout", dtypes + input_count, output_count));
    rw_node_set_attr(call, (rw_attr){.name = "f", .kind = RW_ATTR_FUNC, .func = name});
    for (int i = 0; i < endpoint->result_count; i++)
        rw_graph_add_result(wrapper, &call->outputs[endpoint->results[i]]);
    finish_function(wrapper);
    return wrapper;
}

void rw_put_object_functions(rw_encoder *encoder, const rw_objects *objects) {
    for (size_t i = 0; i < objects->model->computations.count; i++)
        RW_IN_FIELD (encoder, TF_LIBRARY_FUNCTION)
            rw_tf_put_function(encoder, objects->copies[i].function);
    for (size_t i = 0; i < objects->model->endpoints.count; i++)
        RW_IN_FIELD (encoder, TF_LIBRARY_FUNCTION)
            rw_tf_put_function(encoder, make_wrapper(objects, i));
}

// ---- Objects

static void put_child(rw_encoder *encoder, size_t object, const char *name) {
    RW_IN_FIELD (encoder, TF_OBJECT_CHILDREN) {
        rw_put_integer(encoder, TF_CHILD_NODE_ID, (int64_t)object);
        rw_put_text(encoder, TF_CHILD_LOCAL_NAME, name);
    }
}

// The root, or the map of signatures.
static void put_holder(rw_encoder *encoder, const rw_saved_model *model, bool of_signatures) {
    for (size_t i = 0; i < model->endpoints.count; i++)
        if (model->endpoints.items[i].is_signature == of_signatures)
            put_child(encoder, FIRST_ENDPOINT + i, model->endpoints.items[i].name);
    if (!of_signatures)
        put_child(encoder, SIGNATURE_MAP, "signatures");
    RW_IN_FIELD (encoder, TF_OBJECT_USER_OBJECT) {
        rw_put_text(encoder, TF_USER_OBJECT_IDENTIFIER,
                    of_signatures ? "signature_map" : "_generic_user_object");
        RW_IN_FIELD (encoder, TF_USER_OBJECT_VERSION) {
            rw_put_integer(encoder, TF_VERSIONS_PRODUCER, 1);
            rw_put_integer(encoder, TF_VERSIONS_MIN_CONSUMER, 1);
        }
    }
}

static void put_trace(rw_encoder *encoder, const rw_objects *objects, size_t index) {
    const rw_endpoint *endpoint = &objects->model->endpoints.items[index];
    const copy *callee = &objects->copies[endpoint->computation];
    rw_put_text(encoder, TF_TRACE_ENTRY_KEY, rw_format(encoder->arena, WRAPPER "%zu", index));
    RW_IN_FIELD (encoder, TF_TRACE_ENTRY_VALUE) {
        for (size_t i = 0; i < callee->captures.count; i++)
            rw_put_integer(encoder, TF_SAVED_TRACE_BOUND_INPUTS, callee->captures.items[i]);
        rw_put_raw(encoder, endpoint->trace);
    }
}

void rw_put_object_graph(rw_encoder *encoder, const rw_objects *objects) {
    const rw_saved_model *model = objects->model;
    for (int object = ROOT; object < FIRST_ENDPOINT; object++)
        RW_IN_FIELD (encoder, TF_OBJECT_GRAPH_NODES)
            put_holder(encoder, model, object == SIGNATURE_MAP);
    for (size_t i = 0; i < model->endpoints.count; i++) {
        const rw_endpoint *endpoint = &model->endpoints.items[i];
        RW_IN_FIELD (encoder, TF_OBJECT_GRAPH_NODES)
            RW_IN_FIELD (encoder, endpoint->is_signature ? TF_OBJECT_BARE_CONCRETE_FUNCTION
                                                         : TF_OBJECT_FUNCTION) {
                rw_put_text(encoder, TF_TRACES_CONCRETE_FUNCTIONS,
                            rw_format(encoder->arena, WRAPPER "%zu", i));
                rw_put_raw(encoder, endpoint->object);
            }
    }
    for (size_t i = 0; i < objects->constants.count; i++)
        RW_IN_FIELD (encoder, TF_OBJECT_GRAPH_NODES)
            RW_IN_FIELD (encoder, TF_OBJECT_CONSTANT)
                rw_put_text(encoder, TF_CONSTANT_OPERATION,
                            objects->constants.items[i]->name->text);
    for (size_t i = 0; i < model->endpoints.count; i++)
        RW_IN_FIELD (encoder, TF_OBJECT_GRAPH_CONCRETE_FUNCTIONS)
            put_trace(encoder, objects, i);
}
