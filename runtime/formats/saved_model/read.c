// Loads a SavedModel: the graph that it serves, with one of its signatures or all.
#include "formats/formats.h"
#include "formats/saved_model/saved_model.h"
#include "graph/op_ids.h"

typedef struct model_reader {
    rw_decoder *decoder;
    rw_graph *graph;
    const char *path;
    RwTf__MetaGraph *meta; // Without its graph.
    rw_saved_model *model;
} model_reader;

// ---- The meta graph

// 2 for the serving tag alone, 1 for it among others.
static int serving_rank(rw_decoder *decoder, rw_bytes meta_graph) {
    rw_bytes info = rw_find_field(decoder, meta_graph, TF_META_GRAPH_META_INFO_DEF).payload;
    RW_EACH_FIELD (field, decoder, info)
        if (field.number == TF_META_INFO_TAGS && rw_bytes_are(field.payload, RW_SERVING_TAG))
            return 1 + (rw_count_fields(decoder, info, TF_META_INFO_TAGS) == 1);
    return 0;
}

static rw_bytes choose_meta_graph(rw_decoder *decoder) {
    rw_bytes best = {0};
    int best_rank = -1;
    RW_EACH_FIELD (field, decoder, decoder->file.bytes) {
        int rank =
            field.number == TF_SAVED_MODEL_META_GRAPHS ? serving_rank(decoder, field.payload) : -1;
        if (rank > best_rank) {
            best = field.payload;
            best_rank = rank;
        }
    }
    if (best_rank < 0)
        RW_REJECT_FILE(decoder, RW_SAVED_MODEL_FILE " holds no graph");
    return best;
}

static RwTf__MetaGraph *unpack_without_graph(rw_decoder *decoder, rw_bytes meta_graph) {
    rw_encoder rest = {.arena = decoder->arena};
    RW_EACH_FIELD (field, decoder, meta_graph)
        if (field.number != TF_META_GRAPH_GRAPH_DEF && field.number <= TF_META_GRAPH_ASSET_FILE_DEF)
            rw_put_raw(&rest, field.whole);
    return rw_unpack(decoder, decoder->module->arena, &rw_tf__meta_graph__descriptor,
                     rw_encoder_take(&rest));
}

static const RwTf__SignatureEntry *find_signature(const RwTf__MetaGraph *meta, const char *name) {
    for (size_t i = 0; i < meta->n_signature_def; i++)
        if (meta->signature_def[i]->value && !strcmp(meta->signature_def[i]->key, name))
            return meta->signature_def[i];
    return NULL;
}

static const RwTf__Collection *find_collection(const RwTf__MetaGraph *meta, const char *name) {
    for (size_t i = 0; i < meta->n_collection_def; i++)
        if (!strcmp(meta->collection_def[i]->key, name))
            return meta->collection_def[i]->value;
    return NULL;
}

// Those with other names are for the loader.
static bool is_callable(const RwTf__SignatureEntry *entry) {
    return entry->value && strncmp(entry->key, "__", 2) != 0;
}

// Without a name the default one, or the only one, or for a whole model all of them.
static void choose_signatures(model_reader *reader, const char *folder,
                              const rw_load_options *options) {
    rw_decoder *decoder = reader->decoder;
    rw_saved_model *model = reader->model;
    const RwTf__MetaGraph *meta = reader->meta;
    const char *name = options->signature ? options->signature : RW_DEFAULT_SIGNATURE;
    const RwTf__SignatureEntry *found = find_signature(meta, name);
    rw_encoder names = {.arena = decoder->arena};
    size_t count = 0;
    for (size_t i = 0; i < meta->n_signature_def; i++)
        if (is_callable(meta->signature_def[i])) {
            rw_put_raw(&names, rw_bytes_of(count++ ? ", " : ""));
            rw_put_raw(&names, rw_bytes_of(meta->signature_def[i]->key));
        }
    if (found)
        RW_PUSH(decoder->module->arena, model->signatures, found);
    bool takes_all = !options->signature && (options->whole || count == 1);
    for (size_t i = 0; takes_all && i < meta->n_signature_def; i++)
        if (is_callable(meta->signature_def[i]) && meta->signature_def[i] != found)
            RW_PUSH(decoder->module->arena, model->signatures, meta->signature_def[i]);
    rw_bytes list = count ? rw_encoder_take(&names) : rw_bytes_of("none");
    if (!model->signatures.count)
        RW_REJECT_FILE(decoder, "it has no signature `%s`; it has %.*s", name, RW_SHOW(list));
    if (model->signatures.count < count)
        model->fuller_folder = rw_path_real(decoder->module->arena, folder);
}

static const char *initializer_name(const RwTf__MetaGraph *meta) {
    static const char *const collections[] = {RW_INITIALIZER_COLLECTION, "legacy_init_op"};
    const RwTf__SignatureEntry *signature = find_signature(meta, "__saved_model_init_op");
    if (signature && signature->value->n_outputs && signature->value->outputs[0]->value)
        return signature->value->outputs[0]->value->name;
    for (size_t i = 0; i < RW_COUNT(collections); i++) {
        const RwTf__Collection *collection = find_collection(meta, collections[i]);
        if (collection && collection->node_list && collection->node_list->n_value)
            return collection->node_list->value[0];
    }
    return "";
}

// The name may end in a port. NULL for an empty one.
static rw_node *find_node(const model_reader *reader, const char *name) {
    const rw_name *found = rw_graph_lookup(reader->graph, name, strcspn(name, ":"));
    if (*name && (!found || !found->node))
        RW_REJECT_FILE(reader->decoder, "it names the node `%s`, which its graph lacks", name);
    return *name ? found->node : NULL;
}

// ---- The signatures

rw_value *rw_signature_tensor(const rw_graph *graph, const char *name) {
    const char *colon = strrchr(name, ':');
    const rw_name *found = rw_graph_lookup(graph, name, strlen(name));
    int port = 0;
    if (colon && (!found || !found->node)) {
        found = rw_graph_lookup(graph, name, (size_t)(colon - name));
        port = rw_tf_parse_port(rw_bytes_of(colon + 1));
    }
    return found && found->node ? rw_node_output(found->node, port) : NULL;
}

static rw_value *find_tensor(const model_reader *reader, const char *name) {
    rw_value *value = rw_signature_tensor(reader->graph, name);
    if (!value)
        RW_REJECT_FILE(reader->decoder, "the graph has no tensor named `%s`", name);
    return value;
}

// A signature may feed a tensor that the graph would compute, and then nothing before it runs.
static rw_value *cut_at(model_reader *reader, rw_value *value, const RwTf__TensorInfo *info) {
    rw_graph *graph = reader->graph;
    rw_sizes *shape = RW_NEW(graph->arena, rw_sizes, 1);
    *shape = rw_tf_unpacked_shape(graph->arena, info->tensor_shape);
    rw_value *input = rw_parameter_new(graph, rw_tf_dtype((uint64_t)info->dtype), shape);
    rw_node *node = value->node;
    rw_name *name = node->name;
    rw_node_move_before(input->node, node);
    rw_value_replace_uses(value, input);
    // The input keeps its name if it can, and the node gets another.
    rw_node_set_name(node->output_count == 1 ? node : input->node,
                     rw_graph_fresh_name(graph, name->text, name->length));
    if (node->output_count == 1)
        rw_node_set_name(input->node, name);
    return input;
}

static const RwTf__TensorInfoEntry *signature_entry(const RwTf__Signature *signature,
                                                    size_t index) {
    return index < signature->n_inputs ? signature->inputs[index]
                                       : signature->outputs[index - signature->n_inputs];
}

static void read_graph(model_reader *reader, rw_bytes message) {
    rw_decoder *decoder = reader->decoder;
    RW_ARRAY(rw_bytes) names = {0};
    for (size_t i = 0; i < reader->model->signatures.count; i++) {
        const RwTf__SignatureEntry *named = reader->model->signatures.items[i];
        for (size_t j = 0; j < named->value->n_inputs + named->value->n_outputs; j++) {
            const RwTf__TensorInfoEntry *entry = signature_entry(named->value, j);
            if (!entry->value || !*entry->value->name)
                rw_unwind(decoder->arena, RW_UNSUPPORTED,
                          "`%s` of the signature `%s` is not a dense tensor", entry->key,
                          named->key);
            RW_PUSH(decoder->arena, names, rw_bytes_of(entry->value->name));
        }
    }
    rw_tf_read_graph(decoder, message, names.items, names.count)->saved_model = reader->model;
}

// An input with a default need not be fed, but must stay. What one of several signatures feeds,
// another may need computed.
static void add_input(model_reader *reader, RwTf__TensorInfo *info) {
    rw_graph *graph = reader->graph;
    rw_value *value = find_tensor(reader, info->name);
    if (value->node->op->key == RW_OP_PlaceholderWithDefault)
        rw_node_add_control(graph->results, value->node);
    else if (value->node->op->key == RW_OP_Placeholder || reader->model->signatures.count > 1)
        rw_graph_add_parameter(graph, value);
    else
        info->name = cut_at(reader, value, info)->node->name->text;
}

// Where signatures share a key, it means the first one's tensor.
static void add_interface(model_reader *reader, const RwTf__Signature *signature) {
    rw_graph *graph = reader->graph;
    for (size_t i = 0; i < signature->n_inputs + signature->n_outputs; i++) {
        const RwTf__TensorInfoEntry *entry = signature_entry(signature, i);
        bool is_input = i < signature->n_inputs;
        if (is_input)
            add_input(reader, entry->value);
        else if (!find_tensor(reader, entry->value->name)->result_count)
            rw_graph_add_result(graph, find_tensor(reader, entry->value->name));
        rw_alias alias = {entry->key, entry->value->name, is_input};
        rw_module_add_alias(graph->module, rw_duplicate(graph->arena, &alias, 1, sizeof alias));
    }
}

// ---- Other files and graphs

static void read_asset(model_reader *reader, const RwTf__Asset *asset) {
    rw_decoder *decoder = reader->decoder;
    const char *tensor = asset->tensor_info ? asset->tensor_info->name : "";
    rw_value *value = rw_signature_tensor(reader->graph, tensor);
    if (!value || value->fed)
        return;
    rw_graph_add_parameter(reader->graph, value);
    if (strchr(asset->filename, '/'))
        RW_REJECT_FILE(decoder, "assets/%s: an asset's name cannot hold a folder", asset->filename);
    rw_keep_file(decoder, reader->model, reader->path,
                 rw_format(decoder->arena, "assets/%s", asset->filename));
    RW_PUSH(decoder->module->arena, reader->model->assets, (rw_asset){tensor, asset->filename});
}

static void read_assets(model_reader *reader) {
    rw_decoder *decoder = reader->decoder;
    for (size_t i = 0; i < reader->meta->n_asset_file_def; i++)
        read_asset(reader, reader->meta->asset_file_def[i]);
    const RwTf__Collection *old = find_collection(reader->meta, "saved_model_assets");
    for (size_t i = 0; old && old->any_list && i < old->any_list->n_value; i++) {
        ProtobufCBinaryData packed = old->any_list->value[i]->value;
        read_asset(reader, rw_unpack(decoder, decoder->module->arena, &rw_tf__asset__descriptor,
                                     (rw_bytes){(const char *)packed.data, packed.len}));
    }
}

// Other meta graphs are carried along as they are, with the variables that they restore.
static void keep_the_rest(model_reader *reader, rw_bytes served) {
    rw_decoder *decoder = reader->decoder;
    rw_saved_model *model = reader->model;
    RW_EACH_FIELD (field, decoder, decoder->file.bytes)
        if (field.number == TF_SAVED_MODEL_META_GRAPHS && field.payload.data != served.data)
            RW_PUSH(decoder->module->arena, model->other_meta_graphs,
                    rw_keep_bytes(decoder, field.payload));
    rw_keep_folder(decoder, model, reader->path, "assets");
    rw_keep_folder(decoder, model, reader->path, "assets.extra");
    if (model->other_meta_graphs.count)
        rw_keep_folder(decoder, model, reader->path, "variables");
}

void rw_read_saved_model(rw_decoder *decoder, const char *path, const rw_load_options *options) {
    rw_saved_model *model = RW_NEW(decoder->module->arena, rw_saved_model, 1);
    model_reader reader = {.decoder = decoder,
                           .graph = decoder->module->main,
                           .path = rw_format(decoder->arena, "%s/" RW_SAVED_MODEL_FILE, path),
                           .model = model};
    decoder->place.file = rw_bytes_of(RW_SAVED_MODEL_FILE);
    rw_decoder_open(decoder, reader.path);
    rw_bytes meta_graph = choose_meta_graph(decoder);
    reader.meta = unpack_without_graph(decoder, meta_graph);
    decoder->place.file = (rw_bytes){0};
    model->info = reader.meta->meta_info_def;
    choose_signatures(&reader, path, options);
    if (model->signatures.count > 1)
        decoder->way_around = "--signature picks one signature";
    read_graph(&reader, rw_find_field(decoder, meta_graph, TF_META_GRAPH_GRAPH_DEF).payload);
    rw_read_endpoints(decoder, model,
                      rw_find_field(decoder, meta_graph, TF_META_GRAPH_OBJECT_GRAPH_DEF).payload);
    const RwTf__Saver *saver = reader.meta->saver_def;
    rw_node *restore = find_node(&reader, saver ? saver->restore_op_name : "");
    rw_node *initializer = find_node(&reader, initializer_name(reader.meta));
    for (size_t i = 0; i < model->signatures.count; i++)
        add_interface(&reader, model->signatures.items[i]->value);
    rw_load_state(decoder, path, restore, initializer);
    if (options->whole && !options->signature)
        keep_the_rest(&reader, meta_graph);
    read_assets(&reader);
}
