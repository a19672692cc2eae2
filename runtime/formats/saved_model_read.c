// Loads one signature of a SavedModel. The model's initializer stays only if something other than
// frozen variables needs it, such as a lookup table or a variable that the signature changes.
#include "formats/formats.h"
#include "formats/saved_model.h"
#include "graph/op_ids.h"

typedef struct model_reader {
    rw_source *source;
    rw_graph *graph;
    const char *folder, *path;
    RwTf__MetaGraph *meta; // Without its graph.
    rw_saved_model *model;
    const rw_restored *restored;
    bool *is_needed; // By node id.
} model_reader;

// ---- The meta graph

// 2 for the serving tag alone, 1 for it among others.
static int serving_rank(rw_source *source, rw_bytes meta_graph) {
    rw_bytes info = rw_find_field(source, meta_graph, TF_META_GRAPH_META_INFO_DEF).payload;
    RW_EACH_FIELD (field, source, info)
        if (field.number == TF_META_INFO_TAGS && rw_bytes_are(field.payload, RW_SERVING_TAG))
            return 1 + (rw_count_fields(source, info, TF_META_INFO_TAGS) == 1);
    return 0;
}

static rw_bytes choose_meta_graph(rw_source *source) {
    rw_bytes best = {0};
    int best_rank = -1;
    RW_EACH_FIELD (field, source, source->file.bytes) {
        int rank =
            field.number == TF_SAVED_MODEL_META_GRAPHS ? serving_rank(source, field.payload) : -1;
        if (rank > best_rank) {
            best = field.payload;
            best_rank = rank;
        }
    }
    if (best_rank < 0)
        RW_REJECT_FILE(source, RW_SAVED_MODEL_FILE " holds no graph");
    return best;
}

static RwTf__MetaGraph *unpack_without_graph(rw_source *source, rw_bytes meta_graph) {
    rw_sink rest = {.arena = source->arena};
    RW_EACH_FIELD (field, source, meta_graph)
        if (field.number != TF_META_GRAPH_GRAPH_DEF && field.number <= TF_META_GRAPH_ASSET_FILE_DEF)
            rw_put_raw(&rest, field.whole);
    return rw_unpack(source, source->module->arena, &rw_tf__meta_graph__descriptor,
                     rw_sink_take(&rest));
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

// Without a name: the default one, or the only one.
static const RwTf__SignatureEntry *choose_signature(rw_source *source, const RwTf__MetaGraph *meta,
                                                    const char *name) {
    const RwTf__SignatureEntry *found = find_signature(meta, name ? name : RW_DEFAULT_SIGNATURE);
    const RwTf__SignatureEntry *last = NULL;
    rw_sink names = {.arena = source->arena};
    int count = 0;
    for (size_t i = 0; !found && i < meta->n_signature_def; i++) {
        if (!meta->signature_def[i]->value || !strncmp(meta->signature_def[i]->key, "__", 2))
            continue;
        last = meta->signature_def[i];
        rw_put_raw(&names, rw_bytes_of(count++ ? ", " : ""));
        rw_put_raw(&names, rw_bytes_of(last->key));
    }
    if (found || (!name && count == 1))
        return found ? found : last;
    rw_bytes list = count ? rw_sink_take(&names) : rw_bytes_of("none");
    RW_REJECT_FILE(source, "it has no signature `%s`; it has %.*s",
                   name ? name : RW_DEFAULT_SIGNATURE, RW_SHOW(list));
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
        RW_REJECT_FILE(reader->source, "it names the node `%s`, which its graph lacks", name);
    return *name ? found->node : NULL;
}

// ---- The signature

static rw_value *find_tensor(const model_reader *reader, const char *name) {
    rw_error error;
    rw_value *value = rw_graph_find_value(reader->graph, name, true, &error);
    if (!value)
        RW_REJECT_FILE(reader->source, "%s", error.message);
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
    rw_source *source = reader->source;
    const RwTf__Signature *signature = reader->model->signature->value;
    size_t count = signature->n_inputs + signature->n_outputs;
    rw_bytes *names = RW_NEW(source->arena, rw_bytes, count);
    for (size_t i = 0; i < count; i++) {
        const RwTf__TensorInfoEntry *entry = signature_entry(signature, i);
        if (!entry->value || !*entry->value->name)
            rw_unwind(source->arena, RW_UNSUPPORTED, "the signature's `%s` is not a dense tensor",
                      entry->key);
        names[i] = rw_bytes_of(entry->value->name);
    }
    rw_tf_read_graph(source, message, names, count)->saved_model = reader->model;
}

static void add_interface(model_reader *reader) {
    rw_graph *graph = reader->graph;
    const RwTf__Signature *signature = reader->model->signature->value;
    size_t count = signature->n_inputs + signature->n_outputs;
    rw_alias *aliases = RW_NEW(graph->arena, rw_alias, count);
    for (size_t i = 0; i < count; i++) {
        const RwTf__TensorInfoEntry *entry = signature_entry(signature, i);
        rw_value *value = find_tensor(reader, entry->value->name);
        aliases[i] = (rw_alias){entry->key, entry->value->name, i < signature->n_inputs};
        if (!aliases[i].is_input) {
            if (!value->result_count)
                rw_graph_add_result(graph, value);
        } else if (value->node->op == graph->module->context->placeholder) {
            rw_graph_add_parameter(graph, value);
        } else if (value->node->op->key != RW_OP_PlaceholderWithDefault) {
            aliases[i].tensor = cut_at(reader, value, entry->value)->node->name->text;
        }
    }
    for (size_t i = 0; i < count; i++)
        rw_module_add_alias(graph->module, &aliases[i]);
}

// ---- What the signature needs

static bool is_variable(const rw_node *node) {
    return node->op->key == RW_OP_VarHandleOp || node->op->key == RW_OP_VariableV2 ||
           node->op->key == RW_OP_Variable;
}

static bool holds_state(const rw_node *node) {
    return !node->input_count && node->output_count &&
           (is_variable(node) || strstr(node->op->name, "Table") ||
            strstr(node->op->name, "Resource") || strstr(node->op->name, "Handle"));
}

static const rw_restored *restoring(const model_reader *reader, const rw_node *node) {
    static const rw_restored nothing;
    return holds_state(node) ? &reader->restored[node->id] : &nothing;
}

static void mark_needed(model_reader *reader, rw_node *initializer) {
    rw_graph *graph = reader->graph;
    rw_arena *arena = reader->source->arena;
    reader->is_needed = RW_NEW(arena, bool, graph->id_limit);
    rw_mark_ancestors(arena, graph->results, reader->is_needed);
    for (size_t i = 0; i < graph->parameters.count; i++)
        rw_mark_ancestors(arena, graph->parameters.items[i]->node, reader->is_needed);
    bool needs_initializer = false;
    RW_EACH_NODE (node, graph)
        needs_initializer |=
            reader->is_needed[node->id] && holds_state(node) && !restoring(reader, node)->key.size;
    if (!needs_initializer || !initializer)
        return;
    rw_mark_ancestors(arena, initializer, reader->is_needed);
    rw_node_add_control(graph->results, initializer);
    graph->module->initializer = initializer->name->text;
}

// TensorFlow refuses a node that is to be placed with one that is not there.
static void drop_lost_colocation(rw_node *node) {
    const rw_attr *groups = rw_node_list(node, "_class", RW_ATTR_STRING);
    for (int i = 0; i < groups->count; i++) {
        const char *at = strchr(groups->strings[i].data, '@');
        if (at && !rw_graph_find_node(node->graph, at + 1))
            rw_node_remove_attr(node, "_class");
    }
}

static void keep_function(rw_source *source, rw_table *kept, const char *name);

static void keep_named_functions(rw_source *source, rw_table *kept, const rw_attr *attrs,
                                 int count) {
    for (const rw_attr *attr = attrs; attr && attr < attrs + count; attr++)
        for (int i = 0; attr->kind == RW_ATTR_FUNC && i < (attr->is_list ? attr->count : 1); i++) {
            keep_function(source, kept, attr->funcs[i].name);
            keep_named_functions(source, kept, attr->funcs[i].attrs, attr->funcs[i].attr_count);
        }
}

static void keep_callees(rw_source *source, rw_table *kept, const rw_graph *graph) {
    rw_source_descend(source);
    RW_EACH_NODE (node, graph) {
        keep_named_functions(source, kept, node->attrs, node->attr_count);
        if (!node->op->declaration)
            keep_function(source, kept, node->op->name);
    }
    rw_source_ascend(source);
}

static void keep_function(rw_source *source, rw_table *kept, const char *name) {
    const rw_graph *function = rw_module_function(source->module, name);
    if (function && rw_pointer_set_add(kept, source->arena, function))
        keep_callees(source, kept, function);
}

static void prune(model_reader *reader) {
    rw_module *module = reader->source->module;
    RW_EACH_NODE (node, reader->graph)
        if (!reader->is_needed[node->id])
            rw_node_remove(node);
    RW_EACH_NODE (node, reader->graph)
        drop_lost_colocation(node);
    rw_tf_origin *origin = (rw_tf_origin *)module->origin;
    if (origin->generic_functions.count)
        return;
    rw_table kept = {0};
    keep_callees(reader->source, &kept, reader->graph);
    size_t count = module->functions.count;
    rw_module_clear_functions(module);
    for (size_t i = 0; i < count; i++)
        if (rw_pointer_set_has(&kept, module->functions.items[i]))
            rw_module_add_function(module, module->functions.items[i]);
    // A served model needs no gradients.
    origin->library_fields = (rw_bytes){0};
    origin->has_library = module->has_opaque_functions = false;
}

// ---- Variables and assets

static rw_node *add_named_node(rw_graph *graph, const char *op, int input_count, int output_count) {
    rw_node *node = rw_node_new(graph, rw_module_op(graph->module, RW_TF_DIALECT, op), input_count,
                                output_count);
    rw_node_set_name(node, rw_graph_fresh_name(graph, "restore", strlen("restore")));
    return node;
}

// A variable that the signature changes stays one, and the initializer gives it its first value.
static void assign_on_loading(rw_node *variable, const rw_tensor *tensor, rw_node *restore) {
    rw_graph *graph = variable->graph;
    bool is_handle = variable->op->key == RW_OP_VarHandleOp;
    rw_value *value = rw_constant_new(graph, tensor);
    rw_node *assign =
        add_named_node(graph, is_handle ? "AssignVariableOp" : "Assign", 2, !is_handle);
    rw_node_set_inputs(assign, (rw_value *[]){variable->outputs, value}, 2);
    rw_node_set_attr(assign, rw_type_attr(is_handle ? "dtype" : "T", tensor->dtype));
    rw_node_add_control(restore, assign);
}

static void keep_variables(model_reader *reader, const rw_tensor *const *values,
                           uint32_t id_limit) {
    rw_graph *graph = reader->graph;
    rw_module *module = graph->module;
    rw_node *restore = NULL;
    RW_EACH_NODE (node, graph) {
        if (node->id >= id_limit || !values[node->id])
            continue;
        if (module->initializer)
            rw_unwind(graph->arena, RW_UNSUPPORTED,
                      "the variable `%s` cannot be frozen, in a model that also has an initializer",
                      node->name->text);
        restore = restore ? restore : add_named_node(graph, "NoOp", 0, 0);
        assign_on_loading(node, values[node->id], restore);
    }
    if (!restore)
        return;
    rw_node_move_before(restore, NULL);
    rw_node_add_control(graph->results, restore);
    module->initializer = restore->name->text;
}

static void read_variables(model_reader *reader) {
    rw_source *source = reader->source;
    uint32_t id_limit = reader->graph->id_limit;
    const rw_tensor **values = RW_NEW(source->arena, const rw_tensor *, id_limit);
    rw_checkpoint *checkpoint = rw_checkpoint_new(source, reader->folder);
    RW_EACH_NODE (node, reader->graph) {
        const rw_restored *restored = restoring(reader, node);
        if (!restored->is_touched)
            continue;
        source->place.node = rw_bytes_of(node->name->text);
        if (!restored->key.size || !is_variable(node) || node->output_count != 1)
            rw_unwind(source->arena, RW_UNSUPPORTED, "the state of a %s cannot be restored",
                      node->op->name);
        values[node->id] = rw_checkpoint_read(checkpoint, restored->key, restored->slice);
        if (values[node->id]->dtype != rw_node_dtype(node, "dtype"))
            RW_REJECT_FILE(source, "the checkpoint has another dtype for it");
    }
    source->place.node = (rw_bytes){0};
    rw_freeze_variables(source, values);
    keep_variables(reader, values, id_limit);
}

static void read_asset(model_reader *reader, const RwTf__Asset *asset) {
    rw_source *source = reader->source;
    const char *tensor = asset->tensor_info ? asset->tensor_info->name : "";
    rw_value *value = rw_graph_find_value(reader->graph, tensor, true, NULL);
    if (!value || value->fed)
        return;
    rw_graph_add_parameter(reader->graph, value);
    const char *relative = rw_format(source->arena, "assets/%s", asset->filename);
    source->place.file = rw_bytes_of(relative);
    if (strchr(asset->filename, '/'))
        RW_REJECT_FILE(source, "an asset's name cannot hold a folder");
    rw_arena *arena = rw_arena_child(source->arena);
    rw_bytes contents = rw_file_open(arena, rw_path_inside(arena, reader->path, relative)).bytes;
    RW_PUSH(source->module->arena, reader->model->assets,
            (rw_asset){tensor, asset->filename, rw_keep_bytes(source, contents)});
    rw_arena_free(arena);
    source->place.file = (rw_bytes){0};
}

static void read_assets(model_reader *reader) {
    rw_source *source = reader->source;
    for (size_t i = 0; i < reader->meta->n_asset_file_def; i++)
        read_asset(reader, reader->meta->asset_file_def[i]);
    const RwTf__Collection *old = find_collection(reader->meta, "saved_model_assets");
    for (size_t i = 0; old && old->any_list && i < old->any_list->n_value; i++) {
        ProtobufCBinaryData packed = old->any_list->value[i]->value;
        read_asset(reader, rw_unpack(source, source->module->arena, &rw_tf__asset__descriptor,
                                     (rw_bytes){(const char *)packed.data, packed.len}));
    }
}

void rw_read_saved_model(rw_source *source, const char *path, const rw_load_options *options) {
    model_reader reader = {.source = source,
                           .graph = source->module->main,
                           .folder = path,
                           .path = rw_format(source->arena, "%s/" RW_SAVED_MODEL_FILE, path),
                           .model = RW_NEW(source->module->arena, rw_saved_model, 1)};
    source->place.file = rw_bytes_of(RW_SAVED_MODEL_FILE);
    rw_source_open(source, reader.path);
    rw_bytes meta_graph = choose_meta_graph(source);
    reader.meta = unpack_without_graph(source, meta_graph);
    source->place.file = (rw_bytes){0};
    reader.model->info = reader.meta->meta_info_def;
    reader.model->signature = choose_signature(source, reader.meta, options->signature);
    read_graph(&reader, rw_find_field(source, meta_graph, TF_META_GRAPH_GRAPH_DEF).payload);
    rw_node *initializer = find_node(&reader, initializer_name(reader.meta));
    const RwTf__Saver *saver = reader.meta->saver_def;
    reader.restored =
        rw_trace_restore(source, find_node(&reader, saver ? saver->restore_op_name : ""));
    add_interface(&reader);
    mark_needed(&reader, initializer);
    prune(&reader);
    read_variables(&reader);
    read_assets(&reader);
}
