// Turns variables into constants. A handle travels through calls, branches and loops, so all the
// values that may hold the same handle form a class, which is frozen whole or not at all: each of
// its values then carries the tensor itself.
#include "formats/saved_model/saved_model.h"
#include "graph/op_ids.h"

typedef struct handle {
    rw_value *value;
    struct handle *parent; // NULL at a class's root, which holds the rest.
    rw_dtype dtype;        // Of its variables, if it has any.
    bool is_stuck;
} handle;

typedef struct freezer {
    rw_decoder *decoder;
    rw_table by_value, passing_nodes;
    RW_ARRAY(handle *) handles;
    RW_ARRAY(rw_node *) passers;
} freezer;

// The ops that take a variable's handle only to read it, and their twins that take a tensor.
static const struct reading {
    uint64_t op;
    const char *twin, *type_attr;
} readings[] = {
    {RW_OP_ReadVariableOp, "Identity", "T"},
    {RW_OP_ResourceGather, "Gather", "Tparams"},
    {RW_OP_ResourceGatherNd, "GatherNd", "Tparams"},
    {RW_OP_VariableShape, "Shape", "T"},
};

static bool starts_with(const rw_node *node, const char *prefix) {
    return !strncmp(node->op->name, prefix, strlen(prefix));
}

static const struct reading *reading_of(const rw_node *node) {
    for (size_t i = 0; i < RW_COUNT(readings); i++)
        if (node->op->key == readings[i].op && node->output_count == 1)
            return &readings[i];
    return NULL;
}

// ---- Classes

static bool handle_is_of(const void *item, const void *value) {
    return ((const handle *)item)->value == value;
}

static handle *find_class(const freezer *freezer, const rw_value *value) {
    handle *found = rw_table_find(&freezer->by_value, rw_hash_pointer(value), handle_is_of, value);
    for (; found && found->parent; found = found->parent)
        if (found->parent->parent)
            found->parent = found->parent->parent;
    return found;
}

static handle *class_of(freezer *freezer, rw_value *value) {
    rw_arena *arena = freezer->decoder->arena;
    handle *found = find_class(freezer, value);
    if (found)
        return found;
    found = RW_NEW(arena, handle, 1);
    found->value = value;
    rw_table_add(&freezer->by_value, arena, rw_hash_pointer(value), found);
    RW_PUSH(arena, freezer->handles, found);
    return found;
}

static void unite(freezer *freezer, rw_value *a, rw_value *b) {
    handle *left = class_of(freezer, a), *right = class_of(freezer, b);
    if (left != right)
        right->parent = left;
}

// The dtype that the value now has, or unknown if it is no frozen handle.
static rw_dtype frozen_dtype(const freezer *freezer, const rw_value *value) {
    const handle *class = find_class(freezer, value);
    return class && !class->is_stuck ? class->dtype : RW_UNKNOWN_DTYPE;
}

// ---- How handles travel

static bool is_one_of(const char *name, const char *const *names) {
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names;
}

// The first operand that goes to the node's functions, or -1 if it is no call, branch or loop.
static int first_argument(const rw_node *node) {
    static const char *const calls[] = {"PartitionedCall", "StatefulPartitionedCall", "While",
                                        "StatelessWhile", NULL};
    static const char *const branches[] = {"If", "StatelessIf", "Case", "StatelessCase", NULL};
    return is_one_of(node->op->name, calls) ? 0 : is_one_of(node->op->name, branches) ? 1 : -1;
}

static bool is_reference_passer(const rw_node *node) {
    static const char *const ops[] = {"RefIdentity", "RefEnter", "RefSwitch", NULL};
    return is_one_of(node->op->name, ops);
}

static bool is_handle_passer(const rw_node *node) {
    static const char *const ops[] = {"Identity", "Enter", "Switch", NULL};
    return rw_node_dtype(node, "T") == RW_TF_RESOURCE && is_one_of(node->op->name, ops);
}

static bool unite_with_function(freezer *freezer, rw_node *node, const rw_attr *attr) {
    rw_graph *function = rw_module_function(freezer->decoder->module, attr->func->name);
    int first = first_argument(node), count = node->input_count - first;
    bool returns = strcmp(attr->name, "cond") != 0, loops = !strcmp(attr->name, "body");
    if (!function || count < 0 || function->parameters.count != (size_t)count ||
        (returns && function->results->input_count != node->output_count) ||
        (loops && count != node->output_count) ||
        !rw_decoder_afford(freezer->decoder, (size_t)count + (size_t)node->output_count))
        return false;
    const RwTf__Op *signature = ((const rw_tf_function_origin *)function->origin)->signature;
    for (int i = 0; i < count; i++) {
        if (signature->input_arg[i]->type != RW_TF__DATA_TYPE__DT_RESOURCE)
            continue;
        unite(freezer, node->inputs[first + i].value, function->parameters.items[i]);
        if (loops)
            unite(freezer, node->inputs[i].value, &node->outputs[i]);
    }
    for (int i = 0; returns && i < node->output_count; i++)
        if (signature->output_arg[i]->type == RW_TF__DATA_TYPE__DT_RESOURCE)
            unite(freezer, function->results->inputs[i].value, &node->outputs[i]);
    return true;
}

// Returns whether the node does nothing with a handle but pass it on.
static bool unite_through(freezer *freezer, rw_node *node) {
    if (node->input_count && (is_handle_passer(node) || is_reference_passer(node))) {
        for (int port = 0; port < node->output_count; port++)
            unite(freezer, node->inputs->value, &node->outputs[port]);
        return true;
    }
    bool passes = first_argument(node) >= 0;
    for (int i = 0; passes && i < node->attr_count; i++) {
        const rw_attr *attr = &node->attrs[i];
        for (int j = 0; attr->kind == RW_ATTR_FUNC && j < (attr->is_list ? attr->count : 1); j++) {
            rw_attr item = attr->is_list ? rw_attr_item(attr, j) : *attr;
            passes &= unite_with_function(freezer, node, &item);
        }
    }
    return passes;
}

static void unite_in(freezer *freezer, rw_graph *graph) {
    RW_EACH_NODE (node, graph)
        if (unite_through(freezer, node)) {
            rw_pointer_set_add(&freezer->passing_nodes, freezer->decoder->arena, node);
            RW_PUSH(freezer->decoder->arena, freezer->passers, node);
        }
}

// Any op can read one of TensorFlow 1's references; these need the reference itself.
static bool needs_reference(const rw_use *use) {
    const rw_node *node = use->user;
    if (starts_with(node, "Apply") || starts_with(node, "SparseApply") || starts_with(node, "Ref"))
        return true;
    return use == node->inputs &&
           (starts_with(node, "Assign") || strstr(node->op->name, "StridedSliceAssign") ||
            (starts_with(node, "Scatter") && node->op->key != RW_OP_ScatterNd) ||
            node->op->key == RW_OP_CountUpTo || node->op->key == RW_OP_IsVariableInitialized);
}

static bool only_reads(const freezer *freezer, const rw_use *use, bool is_reference) {
    const rw_node *user = use->user;
    if (rw_pointer_set_has(&freezer->passing_nodes, user))
        return true;
    if (is_reference)
        return !needs_reference(use);
    return user == user->graph->results ? user->graph->name != NULL
                                        : use == user->inputs && reading_of(user);
}

static void judge(freezer *freezer, rw_value *value, const rw_tensor *const *values) {
    handle *class = class_of(freezer, value);
    const rw_node *node = value->node;
    const rw_tensor *tensor = node->graph->name ? NULL : values[node->id];
    if (tensor) {
        class->is_stuck |= class->dtype && class->dtype != tensor->dtype;
        class->dtype = tensor->dtype;
    } else if (!(node->graph->name && value->fed)) {
        class->is_stuck |= !rw_pointer_set_has(&freezer->passing_nodes, node);
    }
    bool is_reference = tensor ? node->op->key != RW_OP_VarHandleOp : is_reference_passer(node);
    RW_EACH_USE (use, value)
        class->is_stuck |= !only_reads(freezer, use, is_reference);
}

// ---- Freezing

// Forgets all that spoke of handles.
static void set_op(rw_node *node, const char *name) {
    static const char *const stale[] = {"_output_shapes", "_class", "_read_only_resource_inputs"};
    node->op = rw_module_op(node->graph->module, RW_TF_DIALECT, name);
    for (size_t i = 0; i < RW_COUNT(stale); i++)
        rw_node_remove_attr(node, stale[i]);
    if (node->origin)
        ((rw_tf_node_origin *)node->origin)->fields = (rw_bytes){0};
}

// Functions order their reads among their writes, of which there are none now.
static void drop_ordering(rw_node *node) {
    if (!node->graph->name || node->control_count)
        return;
    while (node->control && node->control->uses) {
        rw_use *use = node->control->uses;
        rw_node_remove_control(use->user, (int)(use - use->user->controls));
    }
}

static void freeze_reader(rw_node *node, const struct reading *reading, rw_dtype dtype) {
    int64_t batch_axes = rw_node_int(node, "batch_dims");
    set_op(node, batch_axes ? "GatherV2" : reading->twin);
    rw_node_remove_attr(node, "dtype");
    rw_node_remove_attr(node, batch_axes ? "validate_indices" : "batch_dims");
    rw_node_set_attr(node, rw_type_attr(reading->type_attr, dtype));
    drop_ordering(node);
    if (!batch_axes || node->input_count != 2)
        return;
    rw_tensor *axis = rw_graph_tensor(node->graph, RW_I32, 0, NULL);
    rw_tensor_set_integer(axis, 0, batch_axes);
    rw_value *operands[] = {node->inputs[0].value, node->inputs[1].value,
                            rw_constant_new(node->graph, axis)};
    rw_node_move_before(operands[2]->node, node);
    rw_node_set_inputs(node, operands, RW_COUNT(operands));
    rw_node_set_attr(node, rw_type_attr("Taxis", RW_I32));
}

// Updates a list that has an item for each of the node's outputs, or else of its last operands.
static bool retype_list(const freezer *freezer, rw_node *node, const char *name, bool of_outputs) {
    const rw_attr *list = rw_node_attr(node, name);
    int first = (of_outputs ? node->output_count : node->input_count) - (list ? list->count : 0);
    if (!list || !list->count || first < 0 ||
        (list->kind != RW_ATTR_TYPE && list->kind != RW_ATTR_SHAPE))
        return false;
    rw_attr copy = rw_attr_copy(node->graph->arena, list);
    copy.origin = NULL;
    bool changed = false;
    for (int i = 0; i < copy.count; i++) {
        rw_dtype dtype = frozen_dtype(freezer, of_outputs ? &node->outputs[first + i]
                                                          : node->inputs[first + i].value);
        if (dtype && copy.kind == RW_ATTR_TYPE)
            ((int64_t *)copy.ints)[i] = dtype;
        else if (dtype)
            ((rw_sizes *)copy.shapes)[i] = (rw_sizes){.rank = -1};
        changed |= dtype != RW_UNKNOWN_DTYPE;
    }
    if (changed)
        rw_node_set_attr(node, copy);
    return changed;
}

static void freeze_passer(const freezer *freezer, rw_node *node) {
    if (first_argument(node) >= 0) {
        int changes = retype_list(freezer, node, "Tin", false) +
                      retype_list(freezer, node, "T", false) +
                      retype_list(freezer, node, "Tout", true) +
                      retype_list(freezer, node, "output_shapes", true);
        if (changes)
            set_op(node, node->op->name);
    } else if (frozen_dtype(freezer, node->inputs->value)) {
        set_op(node, node->op->name + (is_reference_passer(node) ? strlen("Ref") : 0));
        rw_node_set_attr(node, rw_type_attr("T", frozen_dtype(freezer, node->inputs->value)));
    }
}

static void freeze_function(const freezer *freezer, rw_graph *function) {
    rw_tf_function_origin *origin = (rw_tf_function_origin *)function->origin;
    size_t input_count = function->parameters.count;
    bool changed = false;
    for (size_t i = 0; i < input_count + (size_t)function->results->input_count; i++) {
        bool is_input = i < input_count;
        rw_value *value = is_input ? function->parameters.items[i]
                                   : function->results->inputs[i - input_count].value;
        rw_dtype dtype = frozen_dtype(freezer, value);
        if (!dtype)
            continue;
        RwTf__Arg *argument = is_input ? origin->signature->input_arg[i]
                                       : origin->signature->output_arg[i - input_count];
        char *name = argument->name;
        rw_tf__arg__init(argument);
        argument->name = name;
        argument->type = (RwTf__DataType)rw_tf_dtype_code(dtype);
        if (is_input)
            rw_node_set_attr(value->node, rw_type_attr("dtype", dtype));
        changed = true;
    }
    if (changed)
        origin->fields = rw_tf_untyped_fields(freezer->decoder, origin->fields);
}

static void freeze_variable(rw_node *node, const rw_tensor *tensor) {
    set_op(node, "Const");
    node->attr_count = 0;
    rw_node_set_attr(node, rw_type_attr("dtype", tensor->dtype));
    rw_node_set_attr(node, rw_tensor_attr("value", tensor));
}

void rw_freeze_variables(rw_decoder *decoder, const rw_tensor **values) {
    rw_module *module = decoder->module;
    freezer freezer = {.decoder = decoder};
    RW_EACH_NODE (node, module->main)
        if (values[node->id])
            class_of(&freezer, node->outputs);
    size_t variable_count = freezer.handles.count;
    unite_in(&freezer, module->main);
    for (size_t i = 0; i < module->functions.count; i++)
        unite_in(&freezer, module->functions.items[i]);
    for (size_t i = 0; i < freezer.handles.count; i++)
        judge(&freezer, freezer.handles.items[i]->value, values);
    for (size_t i = 0; i < freezer.passers.count; i++)
        freeze_passer(&freezer, freezer.passers.items[i]);
    for (size_t i = 0; i < module->functions.count; i++)
        freeze_function(&freezer, module->functions.items[i]);
    RW_ARRAY(rw_node *) readers = {0};
    for (size_t i = 0; i < freezer.handles.count; i++) {
        rw_value *value = freezer.handles.items[i]->value;
        if (!frozen_dtype(&freezer, value))
            continue;
        RW_EACH_USE (use, value)
            if (use == use->user->inputs && reading_of(use->user))
                RW_PUSH(decoder->arena, readers, use->user);
        if (i < variable_count) {
            freeze_variable(value->node, values[value->node->id]);
            values[value->node->id] = NULL;
        }
    }
    for (size_t i = 0; i < readers.count; i++) {
        rw_node *reader = readers.items[i];
        freeze_reader(reader, reading_of(reader), frozen_dtype(&freezer, reader->inputs->value));
    }
}
