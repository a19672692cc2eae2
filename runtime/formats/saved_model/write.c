// Saves a graph as a SavedModel that needs no checkpoint.
#include "formats/formats.h"
#include "formats/saved_model/saved_model.h"

typedef struct model_writer {
    rw_encoder *encoder;
    rw_graph *graph;
    const rw_saved_model *model;
    const rw_objects *objects; // May be NULL.
    rw_table inputs, outputs;  // The values that some signature lists, or that none should.
} model_writer;

// ---- The signatures

static void put_tensor_info(model_writer *writer, const rw_value *value,
                            const RwTf__TensorInfo *stated) {
    rw_encoder *encoder = writer->encoder;
    rw_tensor type = rw_value_type(value);
    rw_sizes shape = {type.rank, type.sizes, NULL};
    if (!type.dtype)
        type.dtype =
            stated ? rw_tf_dtype((uint64_t)stated->dtype) : rw_node_dtype(value->node, "T");
    if (type.rank < 0 && stated)
        shape = rw_tf_unpacked_shape(encoder->arena, stated->tensor_shape);
    rw_tf_put_reference(encoder, TF_TENSOR_INFO_NAME, value, true);
    rw_put_integer(encoder, TF_TENSOR_INFO_DTYPE, rw_tf_dtype_code(type.dtype));
    RW_IN_FIELD (encoder, TF_TENSOR_INFO_TENSOR_SHAPE)
        rw_tf_put_shape(encoder, &shape);
}

static void put_entry(model_writer *writer, uint32_t number, const char *key, const rw_value *value,
                      const RwTf__TensorInfo *stated) {
    RW_IN_FIELD (writer->encoder, number) {
        rw_put_text(writer->encoder, TF_TENSOR_INFO_ENTRY_KEY, key);
        RW_IN_FIELD (writer->encoder, TF_TENSOR_INFO_ENTRY_VALUE)
            put_tensor_info(writer, value, stated);
    }
}

// Under a key made of its name, unless it is listed already.
static void put_unlisted(model_writer *writer, uint32_t number, rw_table *listed,
                         const rw_value *value) {
    if (!rw_pointer_set_add(listed, writer->encoder->arena, value))
        return;
    const char *name = rw_tf_name(value->node)->text;
    put_entry(writer, number,
              value->port ? rw_format(writer->encoder->arena, "%s_%d", name, value->port) : name,
              value, NULL);
}

static void put_keys(model_writer *writer, uint32_t number, RwTf__TensorInfoEntry *const *entries,
                     size_t count) {
    for (size_t i = 0; i < count; i++) {
        const rw_value *value = rw_signature_tensor(writer->graph, entries[i]->value->name);
        if (value && (number == TF_SIGNATURE_INPUTS || value->result_count))
            put_entry(writer, number, entries[i]->key, value, entries[i]->value);
    }
}

static void list_tensors(model_writer *writer, rw_table *listed,
                         RwTf__TensorInfoEntry *const *entries, size_t count) {
    for (size_t i = 0; i < count; i++)
        rw_pointer_set_add(listed, writer->encoder->arena,
                           rw_signature_tensor(writer->graph, entries[i]->value->name));
}

// The first signature gets the graph's inputs and outputs that none has.
static void put_signature(model_writer *writer, const RwTf__Signature *stated, bool is_first) {
    const rw_graph *graph = writer->graph;
    put_keys(writer, TF_SIGNATURE_INPUTS, stated->inputs, stated->n_inputs);
    for (const rw_node *node = graph->first; is_first && node; node = node->next)
        for (int port = 0; port < node->output_count; port++)
            if (node->outputs[port].fed || node->op == graph->module->context->placeholder)
                put_unlisted(writer, TF_SIGNATURE_INPUTS, &writer->inputs, &node->outputs[port]);
    put_keys(writer, TF_SIGNATURE_OUTPUTS, stated->outputs, stated->n_outputs);
    for (int i = 0; is_first && i < graph->results->input_count; i++)
        put_unlisted(writer, TF_SIGNATURE_OUTPUTS, &writer->outputs,
                     graph->results->inputs[i].value);
    RwTf__Signature rest = *stated;
    rest.n_inputs = rest.n_outputs = 0;
    rest.method_name = *stated->method_name ? stated->method_name : "tensorflow/serving/predict";
    rw_put_packed(writer->encoder, &rest.base);
}

static void put_signatures(model_writer *writer) {
    static const RwTf__Signature no_signature = RW_TF__SIGNATURE__INIT;
    const rw_saved_model *model = writer->model;
    rw_encoder *encoder = writer->encoder;
    for (size_t i = 0; i < model->assets.count; i++)
        rw_pointer_set_add(&writer->inputs, encoder->arena,
                           rw_signature_tensor(writer->graph, model->assets.items[i].tensor));
    for (size_t i = 0; i < model->signatures.count; i++) {
        const RwTf__Signature *stated = model->signatures.items[i]->value;
        list_tensors(writer, &writer->inputs, stated->inputs, stated->n_inputs);
        list_tensors(writer, &writer->outputs, stated->outputs, stated->n_outputs);
    }
    for (size_t i = 0; i == 0 || i < model->signatures.count; i++) {
        const RwTf__SignatureEntry *stated =
            model->signatures.count ? model->signatures.items[i] : NULL;
        RW_IN_FIELD (encoder, TF_META_GRAPH_SIGNATURE_DEF) {
            rw_put_text(encoder, TF_SIGNATURE_ENTRY_KEY,
                        stated ? stated->key : RW_DEFAULT_SIGNATURE);
            RW_IN_FIELD (encoder, TF_SIGNATURE_ENTRY_VALUE)
                put_signature(writer, stated ? stated->value : &no_signature, i == 0);
        }
    }
}

// ---- The meta graph

static void put_initializer(rw_encoder *encoder, const char *node) {
    rw_put_text(encoder, TF_COLLECTION_ENTRY_KEY, RW_INITIALIZER_COLLECTION);
    RW_IN_FIELD (encoder, TF_COLLECTION_ENTRY_VALUE)
        RW_IN_FIELD (encoder, TF_COLLECTION_NODE_LIST)
            rw_put_text(encoder, TF_STRINGS_VALUE, node);
}

static void put_meta_info(rw_encoder *encoder, const RwTf__MetaInfo *info) {
    for (size_t i = 0; info && i < info->n_tags; i++)
        rw_put_text(encoder, TF_META_INFO_TAGS, info->tags[i]);
    if (!info || !info->n_tags)
        rw_put_text(encoder, TF_META_INFO_TAGS, RW_SERVING_TAG);
}

static void put_meta_graph(model_writer *writer) {
    rw_encoder *encoder = writer->encoder;
    RW_IN_FIELD (encoder, TF_META_GRAPH_META_INFO_DEF)
        put_meta_info(encoder, writer->model->info);
    RW_IN_FIELD (encoder, TF_META_GRAPH_GRAPH_DEF) {
        rw_tf_put_graph(encoder, writer->graph);
        if (writer->objects) // Readers merge this with the graph's own library.
            RW_IN_FIELD (encoder, TF_GRAPH_LIBRARY)
                rw_put_object_functions(encoder, writer->objects);
    }
    put_signatures(writer);
    if (writer->graph->module->initializer)
        RW_IN_FIELD (encoder, TF_META_GRAPH_COLLECTION_DEF)
            put_initializer(encoder, writer->graph->module->initializer);
    for (size_t i = 0; i < writer->model->assets.count; i++)
        RW_IN_FIELD (encoder, TF_META_GRAPH_ASSET_FILE_DEF) {
            RW_IN_FIELD (encoder, TF_ASSET_TENSOR_INFO)
                rw_put_text(encoder, TF_TENSOR_INFO_NAME, writer->model->assets.items[i].tensor);
            rw_put_text(encoder, TF_ASSET_FILENAME, writer->model->assets.items[i].file_name);
        }
    if (writer->objects)
        RW_IN_FIELD (encoder, TF_META_GRAPH_OBJECT_GRAPH_DEF)
            rw_put_object_graph(encoder, writer->objects);
}

void rw_write_saved_model(rw_encoder *encoder, rw_graph *graph, const char *path) {
    static const rw_saved_model no_model;
    const rw_tf_origin *origin = graph->module->origin;
    const rw_saved_model *model = origin && origin->saved_model ? origin->saved_model : &no_model;
    rw_error error;
    if (!rw_graph_assume_fetches(graph, &error) || !rw_graph_infer_types(graph, &error))
        rw_unwind(encoder->arena, error.status, "%s", error.message);
    model_writer writer = {encoder, graph, model, rw_objects_new(encoder->arena, model, graph),
                           {0},     {0}};
    rw_put_integer(encoder, TF_SAVED_MODEL_SAVED_MODEL_SCHEMA_VERSION, 1);
    RW_IN_FIELD (encoder, TF_SAVED_MODEL_META_GRAPHS)
        put_meta_graph(&writer);
    for (size_t i = 0; i < model->other_meta_graphs.count; i++)
        rw_put_bytes(encoder, TF_SAVED_MODEL_META_GRAPHS, model->other_meta_graphs.items[i]);
    rw_companions companions = {0};
    for (size_t i = 0; i < model->companions.count; i++)
        RW_PUSH(encoder->arena, companions, model->companions.items[i]);
    if (writer.objects) {
        rw_empty_checkpoint checkpoint = rw_make_empty_checkpoint(encoder->arena);
        RW_PUSH(encoder->arena, companions, checkpoint.shard);
        RW_PUSH(encoder->arena, companions, checkpoint.index);
    }
    rw_write_model_folder(encoder, model, companions, path);
}
