// Reads an ONNX graph: first all that defines a value, then the edges, so that a name which is
// still unknown belongs to an enclosing graph.
#include "formats/onnx/onnx.h"
#include "ops/formals.h"

typedef struct unjoined_node {
    rw_node *node;
    rw_bytes message;
    const char **captures;
} unjoined_node;

typedef struct graph_reader {
    rw_onnx_reader *model;
    rw_decoder *decoder;
    rw_graph *graph;
    rw_onnx_graph_origin *origin;
    rw_onnx_captures *captures;
    RW_ARRAY(unjoined_node) nodes;
    bool is_unsorted;
} graph_reader;

static rw_onnx_node_origin *give_origin(rw_node *node) {
    rw_onnx_node_origin *origin = RW_NEW(node->graph->arena, rw_onnx_node_origin, 1);
    node->origin = origin;
    return origin;
}

static void define(graph_reader *reader, rw_value *value, rw_bytes text) {
    rw_name *name = rw_intern_name(reader->decoder, reader->graph, text);
    if (!text.size)
        RW_REJECT_FILE(reader->decoder, "an input or an initializer has no name");
    // Some exporters define a constant twice. As in ONNX Runtime, the later one counts.
    const rw_op *constant = reader->decoder->module->context->constant;
    if (name->value && name->value->node->op == constant && value->node->op == constant)
        ((rw_onnx_node_origin *)name->value->node->origin)->lost_name = name->text;
    else if (name->value)
        RW_REJECT_FILE(reader->decoder, "the name `%s` is a duplicate: an earlier value has it",
                       name->text);
    rw_value_set_name(value, name);
}

static rw_node *new_source(rw_graph *graph, const rw_op *op, int input_count, rw_dtype dtype,
                           rw_attr second) {
    rw_node *node = rw_node_new(graph, op, input_count, 1);
    rw_attr attrs[] = {rw_type_attr("dtype", dtype), second};
    node->attrs = rw_duplicate(graph->arena, attrs, RW_COUNT(attrs), sizeof *attrs);
    node->attr_count = RW_COUNT(attrs);
    return node;
}

static rw_node *new_constant(rw_graph *graph, rw_attr value) {
    return new_source(graph, graph->module->context->constant, 0, value.tensor->dtype, value);
}

// ---- Inputs and initializers

static void read_initializer(graph_reader *reader, rw_bytes message) {
    rw_decoder *decoder = reader->decoder;
    rw_bytes name = decoder->place.node = rw_find_field(decoder, message, ONNX_TENSOR_NAME).payload;
    rw_attr value = rw_onnx_read_tensor(reader->model, message);
    rw_node *node = new_constant(reader->graph, value);
    if (reader->graph == decoder->module->main)
        ((rw_encoding *)value.origin)->sole_holder = node;
    give_origin(node);
    define(reader, node->outputs, name);
}

static void read_sparse_initializer(graph_reader *reader, const rw_field *field) {
    rw_decoder *decoder = reader->decoder;
    const rw_op *op = rw_module_op(decoder->module, RW_TF_DIALECT, RW_ONNX_SPARSE_INITIALIZER);
    rw_node *node = rw_node_new(reader->graph, op, 0, 1);
    rw_encoder kept = {.arena = decoder->module->arena};
    rw_onnx_carry(reader->model, &kept, &rw_onnx__graph__descriptor, field);
    give_origin(node)->fields = rw_encoder_take(&kept);
    rw_bytes values = rw_find_field(decoder, field->payload, ONNX_SPARSE_VALUES).payload;
    define(reader, node->outputs, rw_find_field(decoder, values, ONNX_TENSOR_NAME).payload);
}

rw_node *rw_onnx_make_overridable(rw_value *constant, const rw_sizes *shape) {
    rw_graph *graph = constant->node->graph;
    const rw_op *op = rw_module_op(graph->module, RW_TF_DIALECT, "PlaceholderWithDefault");
    rw_node *node = new_source(graph, op, 1, rw_node_dtype(constant->node, "dtype"),
                               rw_shape_attr("shape", shape));
    rw_value_replace_uses(constant, node->outputs);
    rw_use_set(node->inputs, constant);
    rw_value_set_name(node->outputs, constant->name);
    // It is part of the model's interface even if nothing reads it.
    rw_node_add_control(graph->results, node);
    return node;
}

static void add_input(graph_reader *reader, size_t index) {
    rw_graph *graph = reader->graph;
    const rw_onnx_info *info = &reader->origin->inputs.items[index];
    const rw_name *name = rw_graph_lookup(graph, info->name, strlen(info->name));
    rw_node *node = name && name->value ? name->value->node : NULL;
    if (!node || ((const rw_onnx_node_origin *)node->origin)->input_position) {
        node = rw_parameter_new(graph, info->dtype, reader->captures ? NULL : &info->shape)->node;
        if (reader->captures)
            rw_node_set_attr(node, rw_shape_attr(RW_DECLARED_SHAPE, &info->shape));
        define(reader, node->outputs, rw_bytes_of(info->name));
    } else if (node->op == graph->module->context->constant &&
               reader->model->ir_version >= RW_ONNX_IR_WITH_CONSTANTS) {
        node = rw_onnx_make_overridable(name->value, &info->shape);
    }
    (node->origin ? (rw_onnx_node_origin *)node->origin : give_origin(node))->input_position =
        (int)index + 1;
}

// ---- Nodes

static const rw_op *find_op(rw_decoder *decoder, rw_bytes message) {
    rw_bytes name = rw_find_field(decoder, message, ONNX_NODE_OP_TYPE).payload;
    if (!name.size)
        RW_REJECT_FILE(decoder, "a node has no op");
    const char *domain =
        rw_keep_text(decoder, rw_find_field(decoder, message, ONNX_NODE_DOMAIN).payload);
    const char *dialect = rw_onnx_dialect(decoder, domain);
    const rw_op *op = rw_module_op(decoder->module, dialect, rw_keep_text(decoder, name));
    if (!rw_onnx_is_operation(&(rw_node){.op = op}) || op == decoder->module->context->identity)
        RW_REJECT_FILE(decoder, "`%.*s` is not an op of the domain `%s`", RW_SHOW(name), domain);
    return op;
}

// The value of a Constant node, unless it is text or sparse.
static rw_attr constant_value(rw_graph *graph, const rw_attr *attr) {
    if (attr->kind == RW_ATTR_TENSOR && !attr->is_list)
        return *attr;
    if (attr->kind != RW_ATTR_INT && attr->kind != RW_ATTR_FLOAT)
        return (rw_attr){0};
    int64_t count = attr->count;
    rw_tensor *tensor =
        rw_graph_tensor(graph, attr->kind == RW_ATTR_INT ? RW_I64 : RW_F32, attr->is_list, &count);
    memcpy(tensor->data, attr->is_list ? attr->ints : &attr->i, rw_tensor_bytes(tensor));
    return rw_tensor_attr("value", tensor);
}

// Every subgraph of a node takes all its captures, in one order.
static void add_captures(rw_decoder *decoder, rw_graph *body, const rw_onnx_captures *captures) {
    if (!rw_decoder_afford(decoder, captures->names.count * (sizeof(rw_node) + sizeof(rw_value))))
        RW_REJECT_FILE(decoder, "its subgraphs capture too many values for a file of this size");
    for (size_t i = 0; i < captures->names.count; i++) {
        const char *text = captures->names.items[i];
        const rw_name *name = rw_graph_lookup(body, text, strlen(text));
        bool is_read = name && name->value && !name->value->node->origin;
        rw_value *value = is_read ? name->value : rw_parameter_new(body, RW_UNKNOWN_DTYPE, NULL);
        rw_graph_add_parameter(body, value);
        rw_node_move_before(value->node, body->first);
    }
    rw_onnx_graph_origin *origin = (rw_onnx_graph_origin *)body->origin;
    origin->node_count = body->node_count;
    origin->id_limit = body->id_limit;
}

static const rw_attr *read_attrs(graph_reader *reader, rw_bytes message, const rw_op *op,
                                 int *count, rw_onnx_captures *captures) {
    rw_decoder *decoder = reader->decoder;
    rw_attr *attrs = rw_new_attrs(decoder, message, ONNX_NODE_ATTRIBUTE);
    rw_whereabouts place = decoder->place;
    *count = 0;
    RW_EACH_FIELD (field, decoder, message)
        if (field.number == ONNX_NODE_ATTRIBUTE) {
            attrs[(*count)++] = rw_onnx_read_attr(reader->model, field.payload, op, captures);
            decoder->place = place;
        }
    for (int i = 0; i < *count; i++) {
        rw_graph *const *bodies;
        for (int j = rw_attr_graphs(&attrs[i], &bodies); j--;)
            add_captures(decoder, bodies[j], captures);
    }
    return attrs;
}

static void place_at(rw_decoder *decoder, rw_bytes message) {
    decoder->place.node = rw_find_field(decoder, message, ONNX_NODE_NAME).payload;
    if (!decoder->place.node.size)
        decoder->place.node = rw_find_field(decoder, message, ONNX_NODE_OUTPUT).payload;
}

static void name_node(graph_reader *reader, rw_node *node, rw_bytes message,
                      rw_onnx_node_origin *origin) {
    rw_decoder *decoder = reader->decoder;
    int port = 0;
    RW_EACH_FIELD (field, decoder, message)
        if (field.number == ONNX_NODE_OUTPUT && (port++, field.payload.size))
            define(reader, &node->outputs[port - 1], field.payload);
    uint64_t modelled = RW_FIELD(ONNX_NODE_INPUT) | RW_FIELD(ONNX_NODE_OUTPUT) |
                        RW_FIELD(ONNX_NODE_OP_TYPE) | RW_FIELD(ONNX_NODE_ATTRIBUTE);
    // Nothing refers to a node's name, so a duplicate does no harm.
    rw_name *name = rw_intern_name(decoder, reader->graph,
                                   rw_find_field(decoder, message, ONNX_NODE_NAME).payload);
    if (name->length && !name->node) {
        rw_node_set_name(node, name);
        modelled |= RW_FIELD(ONNX_NODE_NAME);
    }
    origin->fields = rw_keep_fields(decoder, message, modelled);
    if (rw_find_field(decoder, origin->fields, ONNX_NODE_METADATA_PROPS).number)
        node->provenance = rw_provenance_new(reader->graph->arena, origin);
}

static void read_node(graph_reader *reader, rw_bytes message) {
    rw_decoder *decoder = reader->decoder;
    place_at(decoder, message);
    const rw_op *stated_op = find_op(decoder, message);
    const rw_op *op = rw_onnx_instantiate(reader->model, stated_op, message);
    rw_onnx_captures captures = {0};
    int attr_count, input_count = rw_count_fields(decoder, message, ONNX_NODE_INPUT);
    int output_count = rw_count_fields(decoder, message, ONNX_NODE_OUTPUT);
    if (output_count > RW_MAX_OUTPUTS)
        RW_REJECT_FILE(decoder, "it has more than %d outputs", RW_MAX_OUTPUTS);
    const rw_attr *attrs = read_attrs(reader, message, op, &attr_count, &captures);
    rw_attr value = {0};
    if (!strcmp(op->name, "Constant") && !strcmp(op->dialect, RW_ONNX_DIALECT) && attr_count == 1 &&
        !input_count && output_count == 1 &&
        rw_find_field(decoder, message, ONNX_NODE_OUTPUT).payload.size)
        value = constant_value(reader->graph, attrs);
    rw_node *node;
    if (value.kind) {
        value.name = "value";
        node = new_constant(reader->graph, value);
    } else {
        node =
            rw_node_new(reader->graph, op, input_count + (int)captures.names.count, output_count);
        node->capture_count = (int)captures.names.count;
        node->attrs = attrs;
        node->attr_count = attr_count;
        RW_PUSH(decoder->arena, reader->nodes,
                (unjoined_node){node, message, captures.names.items});
    }
    rw_onnx_node_origin *origin = give_origin(node);
    origin->op = stated_op;
    origin->loaded_op = node->op;
    origin->value = value.kind ? attrs : NULL;
    name_node(reader, node, message, origin);
}

// ---- Edges

static rw_value *find_value(graph_reader *reader, rw_bytes text, const char *role) {
    rw_decoder *decoder = reader->decoder;
    rw_graph *graph = reader->graph;
    rw_name *name = rw_intern_name(decoder, graph, text);
    if (name->value)
        return name->value;
    if (!reader->captures || !text.size)
        RW_REJECT_FILE(decoder, "the %s `%s` is dangling: no value has that name", role,
                       name->text);
    const char *kept = rw_keep_text(decoder, text);
    if (rw_pointer_set_add(&reader->captures->known, decoder->arena, kept))
        RW_PUSH(decoder->arena, reader->captures->names, kept);
    static const rw_sizes unknown = {.rank = -1};
    rw_node *node = new_source(graph, graph->module->context->placeholder, 0, RW_UNKNOWN_DTYPE,
                               rw_shape_attr("shape", &unknown));
    rw_node_move_before(node, graph->first);
    rw_value_set_name(node->outputs, name);
    return node->outputs;
}

static void join(graph_reader *reader, rw_use *use, rw_bytes name) {
    if (!name.size)
        return;
    rw_use_set(use, find_value(reader, name, "input"));
    const rw_node *producer = use->value->node;
    reader->is_unsorted |= producer->origin && producer->id >= use->user->id;
}

static void join_node(graph_reader *reader, const unjoined_node *unjoined) {
    place_at(reader->decoder, unjoined->message);
    rw_use *use = unjoined->node->inputs;
    RW_EACH_FIELD (field, reader->decoder, unjoined->message)
        if (field.number == ONNX_NODE_INPUT)
            join(reader, use++, field.payload);
    for (int i = 0; i < unjoined->node->capture_count; i++)
        join(reader, use++, rw_bytes_of(unjoined->captures[i]));
}

// The scales and zero points that annotations name must outlast pruning.
static void keep_annotated(graph_reader *reader, const RwOnnx__Annotation *annotation) {
    for (size_t i = 0; i < annotation->n_quant_parameter_tensor_names; i++) {
        const rw_value *value =
            rw_onnx_value(reader->graph, annotation->quant_parameter_tensor_names[i]->value);
        if (value)
            rw_node_add_control(reader->graph->results, value->node);
    }
}

// Returns the part of the message that has the nodes. A second pass over the initializers would map
// much of the file again, at the moment when all of the weights are in memory.
static rw_bytes read_declarations(graph_reader *reader, rw_bytes message) {
    rw_bytes nodes = {0};
    rw_decoder *decoder = reader->decoder;
    rw_onnx_graph_origin *origin = reader->origin;
    rw_arena *arena = decoder->module->arena;
    rw_encoder kept = {.arena = arena};
    RW_EACH_FIELD (field, decoder, message) {
        decoder->place.node = (rw_bytes){0};
        switch (field.type == RW_DELIMITED ? field.number : 0) {
        case ONNX_GRAPH_NODE:
            nodes.data = nodes.data ? nodes.data : field.whole.data;
            nodes.size = (size_t)(field.whole.data - nodes.data) + field.whole.size;
            break;
        case ONNX_GRAPH_INITIALIZER: read_initializer(reader, field.payload); break;
        case ONNX_GRAPH_SPARSE_INITIALIZER: read_sparse_initializer(reader, &field); break;
        case ONNX_GRAPH_INPUT:
            RW_PUSH(arena, origin->inputs, rw_onnx_read_info(decoder, field.payload));
            break;
        case ONNX_GRAPH_OUTPUT:
            RW_PUSH(arena, origin->outputs, rw_onnx_read_info(decoder, field.payload));
            break;
        case ONNX_GRAPH_VALUE_INFO:
            RW_PUSH(arena, origin->values, rw_onnx_read_info(decoder, field.payload));
            break;
        case ONNX_GRAPH_QUANTIZATION_ANNOTATION:
            RW_PUSH(arena, origin->annotations,
                    rw_unpack(decoder, arena, &rw_onnx__annotation__descriptor, field.payload));
            break;
        default: rw_onnx_carry(reader->model, &kept, &rw_onnx__graph__descriptor, &field);
        }
    }
    decoder->place.node = (rw_bytes){0};
    origin->fields = rw_encoder_take(&kept);
    return nodes;
}

void rw_onnx_read_graph(rw_onnx_reader *model, rw_bytes message, rw_graph *graph,
                        rw_onnx_captures *captures) {
    rw_decoder *decoder = model->decoder;
    rw_onnx_graph_origin *origin = RW_NEW(graph->arena, rw_onnx_graph_origin, 1);
    graph_reader reader = {model, decoder, graph, origin, captures, {0}, false};
    graph->origin = origin;
    decoder->place = (rw_whereabouts){.function = decoder->place.function};
    rw_decoder_descend(decoder);
    rw_bytes nodes = read_declarations(&reader, message);
    for (size_t i = 0; i < origin->inputs.count; i++)
        add_input(&reader, i);
    RW_EACH_FIELD (field, decoder, nodes)
        if (field.number == ONNX_GRAPH_NODE)
            read_node(&reader, field.payload);
    for (size_t i = 0; i < reader.nodes.count; i++)
        join_node(&reader, &reader.nodes.items[i]);
    decoder->place = (rw_whereabouts){.function = decoder->place.function};
    for (size_t i = 0; i < origin->outputs.count; i++)
        rw_graph_add_result(
            graph, find_value(&reader, rw_bytes_of(origin->outputs.items[i].name), "output"));
    for (size_t i = 0; i < origin->annotations.count; i++)
        keep_annotated(&reader, origin->annotations.items[i]);
    if (reader.is_unsorted)
        rw_reject_cycles(decoder, graph);
    origin->node_count = graph->node_count;
    origin->id_limit = graph->id_limit;
    rw_block_free(reader.nodes.items);
    rw_decoder_ascend(decoder);
}
