// A model's training data is carried along, but it refers to the main graph's values by name: its
// graphs read them, and its bindings change initializers.
#include "formats/onnx/onnx.h"

static rw_value *value_named(rw_decoder *decoder, rw_bytes text) {
    const rw_name *name =
        text.size ? rw_graph_lookup(decoder->module->main, text.data, text.size) : NULL;
    return name ? name->value : NULL;
}

static void hold_initializer(rw_decoder *decoder, rw_bytes binding, rw_onnx_origin *origin) {
    rw_module *module = decoder->module;
    rw_value *value = value_named(decoder, rw_find_field(decoder, binding, ONNX_ENTRY_KEY).payload);
    if (!value || value->node->op != module->context->constant)
        return;
    const rw_tensor *tensor = rw_node_tensor(value->node, "value");
    rw_sizes shape = {tensor->rank, tensor->sizes, NULL};
    shape.sizes = rw_duplicate(module->arena, tensor->sizes, 1, sizeof tensor->sizes);
    RW_PUSH(module->arena, origin->trained, value->name->text);
    rw_node *reader = value->node->next;
    rw_node_move_before(
        rw_onnx_make_overridable(value, rw_duplicate(module->arena, &shape, 1, sizeof shape)),
        reader);
}

// Any text counts, since ops such as Gradient name values in their attributes.
static void hold_mentioned(rw_decoder *decoder, const ProtobufCMessageDescriptor *descriptor,
                           rw_bytes message, rw_onnx_origin *origin) {
    RW_EACH_FIELD (field, decoder, message) {
        const ProtobufCFieldDescriptor *known =
            protobuf_c_message_descriptor_get_field(descriptor, field.number);
        if (known && known->type == PROTOBUF_C_TYPE_MESSAGE) {
            hold_mentioned(decoder, known->descriptor, field.payload, origin);
            continue;
        }
        rw_value *value = known ? value_named(decoder, field.payload) : NULL;
        if (!value || value->result_count || value->fed || rw_onnx_is_overridable(value->node))
            continue;
        RW_PUSH(decoder->module->arena, origin->read_by_training, value->name->text);
        rw_graph_add_result(decoder->module->main, value);
    }
}

void rw_onnx_hold_for_training(rw_decoder *decoder, rw_bytes model, rw_onnx_origin *origin) {
    RW_EACH_FIELD (training, decoder, model)
        if (training.number == ONNX_MODEL_TRAINING_INFO)
            RW_EACH_FIELD (field, decoder, training.payload)
                if (field.number == ONNX_TRAINING_INITIALIZATION_BINDING ||
                    field.number == ONNX_TRAINING_UPDATE_BINDING)
                    hold_initializer(decoder, field.payload, origin);
    RW_EACH_FIELD (training, decoder, model)
        if (training.number == ONNX_MODEL_TRAINING_INFO)
            hold_mentioned(decoder, &rw_onnx__training__descriptor, training.payload, origin);
    rw_graph *graph = decoder->module->main;
    rw_onnx_graph_origin *loaded = (rw_onnx_graph_origin *)graph->origin;
    loaded->node_count = graph->node_count;
    loaded->id_limit = graph->id_limit;
    origin->holds_training = true;
}

bool rw_onnx_can_train(const rw_graph *graph) {
    const rw_onnx_origin *origin = graph->module->origin;
    const rw_onnx_graph_origin *loaded = rw_onnx_origin_of(graph);
    size_t first = loaded->outputs.count;
    bool holds = origin->holds_training;
    for (size_t i = 0; holds && i < first + origin->read_by_training.count; i++) {
        const rw_value *result = rw_graph_output(graph, (int)i);
        const char *name =
            i < first ? loaded->outputs.items[i].name : origin->read_by_training.items[i - first];
        holds = result && result == rw_onnx_value(graph, name);
    }
    for (size_t i = 0; holds && i < origin->trained.count; i++) {
        const rw_value *value = rw_onnx_value(graph, origin->trained.items[i]);
        holds = value && rw_onnx_is_overridable(value->node);
    }
    for (size_t i = 0; holds && i < loaded->inputs.count; i++)
        holds = rw_onnx_value(graph, loaded->inputs.items[i].name);
    return holds;
}
