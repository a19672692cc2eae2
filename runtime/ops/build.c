// The public ways to add to a graph. A node is checked and inferred at once.
#include "ops/composite.h"
#include "ops/editing.h"
#include "ops/given_attrs.h"
#include "ops/infer.h"
#include "ops/schema.h"

#include <string.h>

// ---- Names

static bool check_name(const rw_graph *graph, const char *name, rw_error *error) {
    if (!name)
        return true;
    const rw_name *known = rw_graph_lookup(graph, name, strlen(name));
    if (known && (known->node || known->value))
        return rw_fail(error, RW_INVALID, "the graph already has a %s named `%s`",
                       known->node ? "node" : "value", name);
    bool is_reference =
        !graph->module->dialect->names_values && (*name == '^' || strchr(name, ':'));
    return (*name && !is_reference) || rw_fail(error, RW_INVALID, "`%s` cannot name a node", name);
}

// Where values have names, they get those that would fetch them anyway: `name`, `name:1` and so on.
static void give_names(rw_node *node, const char *name, const char *stem) {
    rw_graph *graph = node->graph;
    name = name ? name : stem + (*stem == '_');
    rw_node_set_name(node, rw_graph_fresh_name(graph, name, strlen(name)));
    for (int port = 0; graph->module->dialect->names_values && port < node->output_count; port++) {
        const char *text = port ? rw_format(graph->arena, "%s:%d", node->name->text, port) : NULL;
        rw_value_set_name(&node->outputs[port],
                          text ? rw_graph_fresh_name(graph, text, strlen(text)) : node->name);
    }
}

// ---- Inputs, constants and outputs

static rw_value *finish_source(rw_value *value, const char *name, const char *stem) {
    give_names(value->node, name, stem);
    rw_infer_node(value->node, NULL);
    rw_note_added(value->node);
    return value;
}

static bool check_input_type(rw_dtype dtype, const rw_sizes *shape, rw_error *error) {
    if (dtype > RW_STRING && dtype < RW_FOREIGN)
        return rw_fail(error, RW_INVALID, "%d is not an rw_dtype", (int)dtype);
    if (shape->rank > RW_MAX_RANK)
        return rw_fail(error, RW_INVALID, "rank %d is more than %d", shape->rank, RW_MAX_RANK);
    return shape->rank <= 0 || shape->sizes ||
           rw_fail(error, RW_INVALID, "an input of rank %d needs sizes", shape->rank);
}

static rw_value *add_input(rw_graph *graph, const char *name, rw_dtype dtype, const rw_sizes *shape,
                           rw_error *error) {
    if (!check_name(graph, name, error) || !check_input_type(dtype, shape, error) ||
        !rw_prepare_edit(graph, error))
        return NULL;
    rw_attr borrowed = rw_shape_attr("shape", shape);
    return finish_source(
        rw_parameter_new(graph, dtype, rw_attr_copy(graph->arena, &borrowed).shape), name, "input");
}

rw_value *rw_graph_add_input(rw_graph *graph, const char *name, rw_dtype dtype, int rank,
                             const int64_t *sizes, rw_error *error) {
    rw_sizes shape = {rank < 0 ? -1 : rank, sizes, NULL};
    rw_value *value = NULL;
    return RW_TRY(graph->arena, error, value = add_input(graph, name, dtype, &shape, error)) ? value
                                                                                             : NULL;
}

static rw_value *add_constant(rw_graph *graph, const char *name, const rw_tensor *tensor,
                              rw_error *error) {
    if (!check_name(graph, name, error) || !rw_prepare_edit(graph, error))
        return NULL;
    const rw_tensor *copy = rw_copy_given_tensor(graph, tensor, error);
    return copy ? finish_source(rw_constant_new(graph, copy), name, "Const") : NULL;
}

rw_value *rw_graph_add_constant(rw_graph *graph, const char *name, const rw_tensor *tensor,
                                rw_error *error) {
    rw_value *value = NULL;
    return RW_TRY(graph->arena, error, value = add_constant(graph, name, tensor, error)) ? value
                                                                                         : NULL;
}

bool rw_graph_add_output(rw_graph *graph, rw_value *value, rw_error *error) {
    return rw_check_value_of(graph, value, "the output", error) &&
           RW_TRY(graph->arena, error, (rw_graph_add_result(graph, value), true));
}

// ---- Ops

static bool report_missing_op(const rw_graph *graph, const char *dialect, const char *name,
                              const char *as_given, rw_error *error) {
    const rw_context *context = graph->module->context;
    int version = rw_module_opset(graph->module, dialect);
    for (size_t i = 0; version && i < context->ops.count; i++)
        if (!strcmp(context->ops.items[i]->name, name) &&
            !strcmp(context->ops.items[i]->dialect, dialect))
            return rw_fail(error, RW_INVALID, "opset %d has no %s.%s", version, dialect, name);
    if (as_given == name && strcmp(dialect, RW_TF_DIALECT) != 0)
        return rw_fail(error, RW_INVALID, "no op named `%s.%s` is declared", dialect, name);
    return rw_fail(error, RW_INVALID, "no op named `%s` is declared", as_given);
}

// A name with no dot means an op of the graph's dialect, or else a user's op that has no dialect.
static const rw_op *find_op(rw_graph *graph, const char *text, rw_error *error) {
    rw_module *module = graph->module;
    const char *dot = strrchr(text, '.'), *name = dot ? dot + 1 : text;
    char *prefix = dot ? rw_block_alloc(graph->arena, (size_t)(name - text), 1) : NULL;
    if (dot)
        *(char *)mempcpy(prefix, text, (size_t)(dot - text)) = '\0';
    const char *dialect = dot ? prefix : module->dialect->name;
    const rw_op *op = rw_module_op(module, dialect, name);
    if (!dot && !op->declaration && rw_module_op(module, RW_TF_DIALECT, name)->is_user_op)
        op = rw_module_op(module, RW_TF_DIALECT, name);
    bool fits = module->dialect != module->context->base || rw_op_is_base(op);
    if (!op->declaration)
        report_missing_op(graph, dialect, name, text, error);
    else if (!fits)
        rw_fail(error, RW_INVALID,
                "a TensorFlow graph cannot hold %s; make the graph with rw_graph_create_in", text);
    rw_block_free(prefix);
    return op->declaration && fits ? op : NULL;
}

// ---- Nodes

typedef struct request {
    const char *name, *op;
    rw_value *const *operands;
    const rw_attr *attrs;
    int operand_count, attr_count;
    rw_node_options options;
} request;

static bool check_request(const rw_graph *graph, const request *asked, rw_error *error) {
    if (!asked->op || asked->operand_count < 0 || asked->attr_count < 0 ||
        (asked->operand_count && !asked->operands) || (asked->attr_count && !asked->attrs))
        return rw_fail(error, RW_INVALID, "the node's op, operands or attributes are missing");
    int outputs = asked->options.output_count, captures = asked->options.capture_count;
    if (outputs < 0 || outputs > RW_MAX_OUTPUTS)
        return rw_fail(error, RW_INVALID, "a node cannot have %d outputs", outputs);
    if (captures < 0 || captures > asked->operand_count)
        return rw_fail(error, RW_INVALID, "%d operands cannot hold %d captures",
                       asked->operand_count, captures);
    for (int i = 0; i < asked->operand_count; i++)
        if ((asked->operands[i] || i >= asked->operand_count - captures) &&
            !rw_check_value_of(graph, asked->operands[i], "the value", error))
            return rw_fail_within(error, "operand %d", i);
    return check_name(graph, asked->name, error);
}

// Optional outputs at the end are left off.
static int usual_output_count(const rw_node *draft) {
    const rw_op_declaration *declared = draft->op->declaration;
    int count = rw_op_output_count(draft->op, draft->attrs, draft->attr_count);
    for (int port = declared->output_count; count > 1 && declared->outputs[--port].optional;)
        count--;
    return count;
}

// The count of outputs may rest on attributes that follow from the operands, as for ShapeN.
static rw_node *complete_node(rw_node draft, const request *asked, rw_error *error) {
    rw_graph *graph = draft.graph;
    draft.inputs = rw_block_alloc(graph->arena, draft.input_count, sizeof *draft.inputs);
    for (int i = 0; i < draft.input_count; i++)
        draft.inputs[i].value = asked->operands[i];
    rw_derive_attrs(&draft);
    rw_block_free(draft.inputs);
    int output_count =
        asked->options.output_count ? asked->options.output_count : usual_output_count(&draft);
    if (output_count < 0) {
        rw_fail(error, RW_INVALID,
                "the attributes of %s do not give its count of outputs; state it with "
                "rw_graph_add_node_with",
                draft.op->name);
        return NULL;
    }
    rw_node *node = rw_node_new(graph, draft.op, draft.input_count, output_count);
    node->attrs = draft.attrs;
    node->attr_count = draft.attr_count;
    node->capture_count = draft.capture_count;
    for (int i = 0; i < draft.input_count; i++)
        rw_use_set(&node->inputs[i], asked->operands[i]);
    return node;
}

static bool check_attrs(const rw_node *node, rw_error *error) {
    const rw_op_declaration *declared = node->op->declaration;
    for (int i = 0; i < declared->attr_count; i++)
        if (declared->attrs[i].required && !rw_node_attr(node, declared->attrs[i].value.name))
            return rw_fail(error, RW_INVALID, "%s needs the attribute `%s`", node->op->name,
                           declared->attrs[i].value.name);
    for (int i = 0; i < node->attr_count; i++) {
        rw_graph *const *bodies = NULL;
        for (int j = rw_attr_graphs(&node->attrs[i], &bodies); j--;)
            if (bodies[j]->parameters.count < (size_t)node->capture_count)
                return rw_fail(error, RW_INVALID, "`%s` needs an input for each of the %d captures",
                               node->attrs[i].name, node->capture_count);
    }
    return true;
}

static bool has_named_dtypes(const rw_node *node) {
    for (int i = 0; i < node->input_count + node->output_count; i++) {
        const rw_value *value =
            i < node->input_count ? node->inputs[i].value : &node->outputs[i - node->input_count];
        if (value && (!value->facts.dtype || value->facts.dtype > RW_STRING))
            return false;
    }
    return true;
}

// The executor takes more dtypes than TensorFlow does, so a graph of its ops is held to less.
static bool check_schema(const rw_node *node, rw_error *error) {
    if ((rw_op_is_base(node->op) && !node->op->is_user_op) || !has_named_dtypes(node))
        return true;
    rw_scope scope = {.graph = node->graph,
                      .scratch = rw_arena_child(node->graph->arena),
                      .complete = rw_infer_node};
    const char *breach = rw_schema_breach(&scope, node);
    bool is_valid = !breach || rw_fail(error, RW_INVALID, "%s", breach) || rw_fail_at(node, error);
    rw_arena_free(scope.scratch);
    return is_valid;
}

// Only TensorFlow's files have a place for these.
static void drop_derived_attrs(rw_node *node) {
    const rw_op_declaration *declared = node->op->declaration;
    for (int i = 0; !rw_op_is_base(node->op) && i < declared->attr_count; i++)
        if (declared->attrs[i].derived)
            rw_node_remove_attr(node, declared->attrs[i].value.name);
}

static bool fits(rw_node *node, rw_error *error) {
    return rw_infer_node(node, error) && rw_check_meaning(node, error);
}

// Sets `*made` as soon as there is a node, which the caller takes back on any failure.
static bool add_node(rw_graph *graph, const request *asked, rw_node *volatile *made,
                     rw_error *error) {
    if (!check_request(graph, asked, error) || !rw_prepare_edit(graph, error))
        return false;
    rw_node draft = {.op = find_op(graph, asked->op, error),
                     .graph = graph,
                     .input_count = asked->operand_count,
                     .capture_count = asked->options.capture_count};
    if (!draft.op || !rw_copy_given_attrs(&draft, asked->attrs, asked->attr_count, error))
        return false;
    rw_node *node = *made = complete_node(draft, asked, error);
    if (!node)
        return false;
    give_names(node, asked->name, node->op->name);
    if (!check_attrs(node, error))
        return false;
    // An earlier change may have given the operands other shapes.
    if (!fits(node, error) &&
        !(graph->editing.has_stale_facts && rw_refresh_facts(graph, error) && fits(node, error)))
        return false;
    if (!check_schema(node, error))
        return false;
    drop_derived_attrs(node);
    rw_note_added(node);
    return true;
}

rw_node *rw_graph_add_node_with(rw_graph *graph, const char *name, const char *op,
                                rw_value *const *operands, int operand_count, const rw_attr *attrs,
                                int attr_count, const rw_node_options *options, rw_error *error) {
    request asked = {name,
                     op,
                     operands,
                     attrs,
                     operand_count,
                     attr_count,
                     options ? *options : (rw_node_options){0}};
    rw_node *volatile node = NULL;
    if (RW_TRY(graph->arena, error, add_node(graph, &asked, &node, error)))
        return node;
    if (node)
        rw_take_back(node);
    return NULL;
}

rw_node *rw_graph_add_node(rw_graph *graph, const char *name, const char *op,
                           rw_value *const *operands, int operand_count, const rw_attr *attrs,
                           int attr_count, rw_error *error) {
    return rw_graph_add_node_with(graph, name, op, operands, operand_count, attrs, attr_count, NULL,
                                  error);
}
