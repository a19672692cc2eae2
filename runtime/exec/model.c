// Making a model of a graph, and its interface.
#include "exec/model.h"

#include "ops/evaluate.h"
#include "ops/infer.h"
#include "ops/schedule.h"
#include "rewrite/inline.h"

#include <string.h>

static void free_threads(void *threads) {
    rw_threads_free(threads);
}

static void destroy_lock(void *lock) {
    pthread_mutex_destroy(lock);
}

static const char *keep_text(rw_arena *arena, const char *text) {
    return text ? rw_copy_text(arena, text, strlen(text)) : NULL;
}

// Plans rewrite again later, when the caller's strings and trace function may be gone.
static rw_rewrite_options keep_options(rw_arena *arena, const rw_rewrite_options *options) {
    return (rw_rewrite_options){.target =
                                    options->target ? keep_text(arena, options->target) : "native",
                                .numerics = options->numerics,
                                .lowers_user_ops = true,
                                .expands_constants = true,
                                .only = keep_text(arena, options->only),
                                .enable = keep_text(arena, options->enable),
                                .disable = keep_text(arena, options->disable),
                                .scoped_ops = keep_text(arena, options->scoped_ops)};
}

// An ONNX initializer that a caller may override is held by a control, but the executor knows what
// is fed.
static void release_defaults(rw_node *results) {
    for (int i = results->control_count - 1; i >= 0; i--)
        if (rw_op_is(results->controls[i].value->node->op, "PlaceholderWithDefault"))
            rw_node_remove_control(results, i);
}

// From here on nothing more can be fed, so a default that has not been overridden is for good.
static bool close_inputs(rw_graph *graph) {
    const rw_context *context = graph->module->context;
    if (!graph->module->dialect->has_control_edges)
        release_defaults(graph->results);
    RW_EACH_NODE (node, graph) {
        if (node->op == context->placeholder && node->output_count)
            rw_graph_add_parameter(graph, node->outputs);
        if (rw_op_is(node->op, "PlaceholderWithDefault") && !rw_node_is_fed(node)) {
            rw_attr dtype = rw_type_attr("T", rw_node_dtype(node, "dtype"));
            node->op = context->identity;
            node->attr_count = 0;
            rw_node_set_attr(node, dtype);
        }
    }
    return true;
}

static rw_port named_port(rw_arena *arena, const rw_value *value) {
    size_t size = rw_value_name(value, NULL, 0) + 1;
    char *name = rw_alloc(arena, size, 1);
    rw_value_name(value, name, size);
    return (rw_port){.name = name};
}

static void name_ports(rw_model *model, const rw_graph *graph) {
    model->input_count = (int)graph->parameters.count;
    model->output_count = graph->results->input_count;
    model->inputs = RW_NEW(model->arena, rw_port, (size_t)model->input_count);
    model->outputs = RW_NEW(model->arena, rw_port, (size_t)model->output_count);
    for (int i = 0; i < model->input_count; i++)
        model->inputs[i] = named_port(model->arena, graph->parameters.items[i]);
    for (int i = 0; i < model->output_count; i++)
        model->outputs[i] = named_port(model->arena, graph->results->inputs[i].value);
}

static bool transform(const rw_model *model, rw_graph *graph, const rw_model_options *options,
                      rw_error *error) {
    if (options->plain)
        return RW_TRY(graph->arena, error,
                      rw_inline_calls(graph, error) && rw_infer_graph(graph, false, error));
    rw_rewrite_options first = model->rewrite;
    if (options->rewrite) {
        first.trace = options->rewrite->trace;
        first.user = options->rewrite->user;
    }
    return rw_graph_rewrite(graph, &first, error);
}

// A loop's back edge leads to a later node, so one pass against the order would miss some.
static const bool *needed_nodes(rw_model *model, const rw_graph *graph) {
    bool *needed = RW_NEW(model->arena, bool, graph->id_limit);
    RW_ARRAY(const rw_node *) stack = {0};
    RW_PUSH(model->arena, stack, graph->results);
    while (stack.count) {
        const rw_node *node = stack.items[--stack.count];
        for (int edge = 0; edge < node->input_count + node->control_count; edge++) {
            const rw_node *earlier = rw_needed_for(node, edge);
            if (earlier && !needed[earlier->id]) {
                needed[earlier->id] = true;
                RW_PUSH(model->arena, stack, earlier);
            }
        }
    }
    rw_block_free((void *)stack.items);
    return needed;
}

static bool can_run(const rw_graph *graph, const bool *needed, rw_error *error) {
    rw_lacks lacks = {0};
    RW_EACH_NODE (node, graph)
        if (needed[node->id] && !node->op->kernel)
            rw_note_lacks(&lacks, node);
    return rw_lacks_nothing(&lacks, error);
}

static void type_ports(rw_model *model, const rw_graph *graph, const bool *needed) {
    model->first.roles = RW_NEW(model->arena, rw_input_role, (size_t)model->input_count);
    for (int i = 0; i < model->input_count; i++) {
        RW_EACH_USE (use, graph->parameters.items[i])
            if (use->user == graph->results || needed[use->user->id])
                model->first.roles[i] = RW_INPUT_DATA;
        model->inputs[i].type = rw_value_type(graph->parameters.items[i]);
        model->inputs[i].optional = model->first.roles[i] == RW_INPUT_UNUSED;
    }
    for (int i = 0; i < model->output_count; i++) {
        model->outputs[i].type = rw_value_type(graph->results->inputs[i].value);
        model->outputs[i].type.data = NULL;
    }
}

static void index_ports(rw_model *model, const rw_graph *graph) {
    model->inputs_by_value = model->outputs_by_value = (rw_map){.arena = model->arena};
    for (int i = 0; i < model->input_count; i++)
        rw_map_put(&model->inputs_by_value, graph->parameters.items[i], &model->inputs[i]);
    // Of two outputs that are one value, the first is found.
    for (int i = model->output_count; i--;)
        rw_map_put(&model->outputs_by_value, graph->results->inputs[i].value, &model->outputs[i]);
}

static bool choose_hardware(rw_model *model, const rw_model_options *options, rw_error *error) {
    model->precision = options->precision;
    model->kernels = rw_kernels_select();
    if (!model->kernels)
        return rw_fail(error, RW_INVALID, "RWC_ISA must be " RW_ISA_NAMES);
    model->threads = options->threads ? options->threads : rw_threads_create(0, error);
    if (model->threads && !options->threads)
        rw_arena_defer(model->arena, free_threads, model->threads);
    return model->threads;
}

static rw_model *build(rw_arena *arena, rw_graph *graph, const rw_model_options *options,
                       rw_error *error) {
    rw_arena_own_graph(arena, graph);
    rw_model *model = RW_NEW(arena, rw_model, 1);
    model->arena = arena;
    pthread_mutex_init(&model->lock, NULL);
    rw_arena_defer(arena, destroy_lock, &model->lock);
    model->rewrite =
        keep_options(arena, options->rewrite ? options->rewrite : &(rw_rewrite_options){0});
    if (!choose_hardware(model, options, error) || !rw_module_align_tensors(graph->module, error) ||
        !RW_TRY(graph->arena, error, close_inputs(graph)) || !rw_graph_assume_fetches(graph, error))
        return NULL;
    name_ports(model, graph);
    if (!transform(model, graph, options, error))
        return NULL;
    model->first = (rw_stage){
        .arena = arena, .graph = graph, .input_count = model->input_count, .plain = options->plain};
    const bool *needed = needed_nodes(model, graph);
    if (!can_run(graph, needed, error))
        return NULL;
    type_ports(model, graph, needed);
    index_ports(model, graph);
    model->first.weights = rw_weights_create(arena, graph->module, NULL);
    return model;
}

rw_model *rw_model_create(rw_graph *graph, const rw_model_options *options, rw_error *error) {
    const rw_model_options defaults = {0};
    rw_arena *arena = rw_arena_create(error);
    if (!arena) {
        rw_graph_free(graph);
        return NULL;
    }
    rw_model *model = NULL;
    if (RW_TRY(arena, error, model = build(arena, graph, options ? options : &defaults, error)))
        return model;
    rw_arena_free(arena);
    return NULL;
}

void rw_model_free(rw_model *model) {
    if (model)
        rw_arena_free(model->arena);
}

int rw_model_input_count(const rw_model *model) {
    return model->input_count;
}

const rw_port *rw_model_input(const rw_model *model, int index) {
    return index >= 0 && index < model->input_count ? &model->inputs[index] : NULL;
}

int rw_model_output_count(const rw_model *model) {
    return model->output_count;
}

const rw_port *rw_model_output(const rw_model *model, int index) {
    return index >= 0 && index < model->output_count ? &model->outputs[index] : NULL;
}

int rw_model_find_input(const rw_model *model, const char *name) {
    const rw_port *port = rw_map_get(&model->inputs_by_value,
                                     rw_graph_find_value(model->first.graph, name, true, NULL));
    return port ? (int)(port - model->inputs) : -1;
}

int rw_model_find_output(const rw_model *model, const char *name) {
    const rw_port *port = rw_map_get(&model->outputs_by_value,
                                     rw_graph_find_value(model->first.graph, name, false, NULL));
    return port ? (int)(port - model->outputs) : -1;
}

static bool fits(const rw_tensor *given, const rw_tensor *wanted) {
    if ((wanted->dtype && given->dtype != wanted->dtype) ||
        (wanted->rank >= 0 && given->rank != wanted->rank))
        return false;
    for (int axis = 0; axis < wanted->rank; axis++)
        if (wanted->sizes[axis] >= 0 && given->sizes[axis] != wanted->sizes[axis])
            return false;
    return true;
}

bool rw_model_check_inputs(const rw_model *model, const rw_tensor *inputs, bool with_data,
                           rw_error *error) {
    for (int i = 0; i < model->input_count; i++) {
        const rw_port *port = &model->inputs[i];
        if (port->optional && !(inputs && inputs[i].dtype))
            continue;
        if (!inputs || !inputs[i].dtype)
            return rw_fail(error, RW_INVALID, "input `%s` (%s) is not fed", port->name,
                           rw_tensor_type_text(&port->type).text);
        const rw_tensor *input = &inputs[i];
        if (!rw_tensor_check_type(input->dtype, input->rank, input->sizes, error))
            return rw_fail_within(error, "input `%s`", port->name);
        if (!fits(input, &port->type))
            return rw_fail(error, RW_INVALID, "input `%s` is fed %s, but the graph wants %s",
                           port->name, rw_tensor_type_text(input).text,
                           rw_tensor_type_text(&port->type).text);
        if (with_data && !input->data && rw_tensor_count(input))
            return rw_fail(error, RW_INVALID, "input `%s` has no data", port->name);
    }
    return true;
}
