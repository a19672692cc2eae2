// Saves a graph as a SavedModel with one signature and no variables.
#include "formats/formats.h"
#include "formats/saved_model.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct model_writer {
    rw_sink *sink;
    rw_graph *graph;
    const rw_saved_model *model;
    rw_table listed; // The values that the signature's current list has, or must not have.
} model_writer;

static rw_value *find_tensor(const model_writer *writer, const char *name) {
    return rw_graph_find_value(writer->graph, name, true, NULL);
}

// ---- The signature

static void put_tensor_info(model_writer *writer, const rw_value *value,
                            const RwTf__TensorInfo *stated) {
    rw_sink *sink = writer->sink;
    rw_tensor type = rw_value_type(value);
    rw_sizes shape = {type.rank, type.sizes, NULL};
    if (!type.dtype)
        type.dtype =
            stated ? rw_tf_dtype((uint64_t)stated->dtype) : rw_node_dtype(value->node, "T");
    if (type.rank < 0 && stated)
        shape = rw_tf_unpacked_shape(sink->arena, stated->tensor_shape);
    rw_tf_put_reference(sink, TF_TENSOR_INFO_NAME, value, true);
    rw_put_integer(sink, TF_TENSOR_INFO_DTYPE, rw_tf_dtype_code(type.dtype));
    RW_IN_FIELD (sink, TF_TENSOR_INFO_TENSOR_SHAPE)
        rw_tf_put_shape(sink, &shape);
}

static void put_entry(model_writer *writer, uint32_t number, const char *key, const rw_value *value,
                      const RwTf__TensorInfo *stated) {
    rw_pointer_set_add(&writer->listed, writer->sink->arena, value);
    RW_IN_FIELD (writer->sink, number) {
        rw_put_text(writer->sink, TF_TENSOR_INFO_ENTRY_KEY, key);
        RW_IN_FIELD (writer->sink, TF_TENSOR_INFO_ENTRY_VALUE)
            put_tensor_info(writer, value, stated);
    }
}

// Under a key made of its name, unless it is listed already.
static void put_unlisted(model_writer *writer, uint32_t number, const rw_value *value) {
    if (rw_pointer_set_has(&writer->listed, value))
        return;
    const char *name = rw_tf_name(value->node)->text;
    put_entry(writer, number,
              value->port ? rw_format(writer->sink->arena, "%s_%d", name, value->port) : name,
              value, NULL);
}

// The module's aliases are the loaded signature's inputs and then its outputs.
static void put_keys(model_writer *writer, uint32_t number, size_t first,
                     RwTf__TensorInfoEntry *const *entries, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const rw_alias *alias = writer->graph->module->aliases.items[first + i];
        const rw_value *value =
            rw_graph_find_value(writer->graph, alias->key, alias->is_input, NULL);
        if (value && (alias->is_input || value->result_count))
            put_entry(writer, number, alias->key, value, entries[i]->value);
    }
}

static void put_signature(model_writer *writer, const RwTf__Signature *stated) {
    const rw_graph *graph = writer->graph;
    for (size_t i = 0; i < writer->model->assets.count; i++)
        rw_pointer_set_add(&writer->listed, writer->sink->arena,
                           find_tensor(writer, writer->model->assets.items[i].tensor));
    put_keys(writer, TF_SIGNATURE_INPUTS, 0, stated->inputs, stated->n_inputs);
    RW_EACH_NODE (node, graph)
        for (int port = 0; port < node->output_count; port++)
            if (node->outputs[port].fed || node->op == graph->module->context->placeholder)
                put_unlisted(writer, TF_SIGNATURE_INPUTS, &node->outputs[port]);
    rw_table_clear(&writer->listed);
    put_keys(writer, TF_SIGNATURE_OUTPUTS, stated->n_inputs, stated->outputs, stated->n_outputs);
    for (int i = 0; i < graph->results->input_count; i++)
        put_unlisted(writer, TF_SIGNATURE_OUTPUTS, graph->results->inputs[i].value);
    rw_put_text(writer->sink, TF_SIGNATURE_METHOD_NAME,
                *stated->method_name ? stated->method_name : "tensorflow/serving/predict");
}

static void put_initializer(rw_sink *sink, const char *node) {
    rw_put_text(sink, TF_COLLECTION_ENTRY_KEY, RW_INITIALIZER_COLLECTION);
    RW_IN_FIELD (sink, TF_COLLECTION_ENTRY_VALUE)
        RW_IN_FIELD (sink, TF_COLLECTION_NODE_LIST)
            rw_put_text(sink, TF_STRINGS_VALUE, node);
}

static void put_meta_info(rw_sink *sink, const RwTf__MetaInfo *info) {
    for (size_t i = 0; info && i < info->n_tags; i++)
        rw_put_text(sink, TF_META_INFO_TAGS, info->tags[i]);
    if (!info || !info->n_tags)
        rw_put_text(sink, TF_META_INFO_TAGS, RW_SERVING_TAG);
}

static void put_meta_graph(model_writer *writer) {
    static const RwTf__Signature no_signature = RW_TF__SIGNATURE__INIT;
    rw_sink *sink = writer->sink;
    const RwTf__SignatureEntry *stated = writer->model->signature;
    RW_IN_FIELD (sink, TF_META_GRAPH_META_INFO_DEF)
        put_meta_info(sink, writer->model->info);
    RW_IN_FIELD (sink, TF_META_GRAPH_GRAPH_DEF)
        rw_tf_put_graph(sink, writer->graph);
    RW_IN_FIELD (sink, TF_META_GRAPH_SIGNATURE_DEF) {
        rw_put_text(sink, TF_SIGNATURE_ENTRY_KEY, stated ? stated->key : RW_DEFAULT_SIGNATURE);
        RW_IN_FIELD (sink, TF_SIGNATURE_ENTRY_VALUE)
            put_signature(writer, stated ? stated->value : &no_signature);
    }
    if (writer->graph->module->initializer)
        RW_IN_FIELD (sink, TF_META_GRAPH_COLLECTION_DEF)
            put_initializer(sink, writer->graph->module->initializer);
    for (size_t i = 0; i < writer->model->assets.count; i++)
        RW_IN_FIELD (sink, TF_META_GRAPH_ASSET_FILE_DEF) {
            RW_IN_FIELD (sink, TF_ASSET_TENSOR_INFO)
                rw_put_text(sink, TF_TENSOR_INFO_NAME, writer->model->assets.items[i].tensor);
            rw_put_text(sink, TF_ASSET_FILENAME, writer->model->assets.items[i].file_name);
        }
}

// ---- The folder

typedef struct folder {
    rw_arena *arena;
    rw_outputs *outputs;
    const char *path;
    bool is_temporary;
} folder;

static void remove_path(void *path) {
    remove(path);
}

// In a temporary folder it is removed in the end, unless the folder has been renamed by then.
static const char *path_in(const folder *folder, const char *name) {
    char *path = rw_format(folder->arena, "%s/%s", folder->path, name);
    if (folder->is_temporary)
        rw_arena_defer(folder->arena, remove_path, path);
    return path;
}

static bool exists(const char *path) {
    return !access(path, F_OK);
}

static void remove_if_empty(void *path) {
    rmdir(path);
}

static void make_folder(const folder *parent, const char *name) {
    char *path = rw_format(parent->arena, "%s/%s", parent->path, name);
    if (exists(path))
        return;
    rw_arena_defer(parent->arena, remove_if_empty, path);
    if (mkdir(path, ACCESSPERMS))
        rw_unwind_errno(parent->arena, "create it");
}

static void write_files(model_writer *writer, const folder *folder) {
    rw_sink *sink = writer->sink;
    for (size_t i = 0; i < writer->model->assets.count; i++) {
        const rw_asset *asset = &writer->model->assets.items[i];
        make_folder(folder, "assets");
        rw_output *output =
            rw_output_open(folder->outputs,
                           path_in(folder, rw_format(sink->arena, "assets/%s", asset->file_name)));
        rw_output_write(output, asset->contents.data, asset->contents.size);
        rw_output_close(output);
    }
    sink->output = rw_output_open(folder->outputs, path_in(folder, RW_SAVED_MODEL_FILE));
    rw_put_integer(sink, TF_SAVED_MODEL_SAVED_MODEL_SCHEMA_VERSION, 1);
    RW_IN_FIELD (sink, TF_SAVED_MODEL_META_GRAPHS)
        put_meta_graph(writer);
    rw_sink_finish(sink);
    rw_outputs_commit(folder->outputs);
}

// What described the model that was here before. Other files are the user's.
static void remove_stale_files(const folder *folder) {
    remove(path_in(folder, "fingerprint.pb"));
    DIR *variables = opendir(path_in(folder, "variables"));
    if (!variables)
        return;
    for (const struct dirent *entry; (entry = readdir(variables));)
        if (!strncmp(entry->d_name, "variables.", strlen("variables.")))
            unlinkat(dirfd(variables), entry->d_name, 0);
    closedir(variables);
}

void rw_write_saved_model(rw_sink *sink, rw_graph *graph, const char *path) {
    static const rw_saved_model no_model;
    const rw_tf_origin *origin = graph->module->origin;
    model_writer writer = {
        sink, graph, origin && origin->saved_model ? origin->saved_model : &no_model, {0}};
    rw_error error;
    if (!rw_graph_assume_fetches(graph, &error) || !rw_graph_infer_types(graph, &error))
        rw_unwind(sink->arena, error.status, "%s", error.message);
    rw_outputs *outputs = rw_outputs_new(sink->arena);
    if (exists(path)) {
        folder existing = {sink->arena, outputs, path, false};
        bool held_model = exists(path_in(&existing, RW_SAVED_MODEL_FILE));
        write_files(&writer, &existing);
        if (held_model)
            remove_stale_files(&existing);
        return;
    }
    char *target = rw_format(sink->arena, "%s", path);
    for (size_t end = strlen(target); end > 1 && target[end - 1] == '/';)
        target[--end] = '\0';
    folder fresh = {sink->arena, outputs, rw_outputs_temporary(outputs, target), true};
    make_folder(&fresh, "");
    write_files(&writer, &fresh);
    if (rename(fresh.path, target))
        rw_unwind_errno(sink->arena, "create it");
}
