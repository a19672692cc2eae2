// Making a model of a graph, and its interface.
#include "exec/model.h"

#include "exec/threads/pool.h"
#include "ops/evaluate.h"
#include "ops/infer.h"
#include "rewrite/inline.h"

#include <rwc/rewrite.h>
#include <unistd.h>

// Starting the threads costs more than a small model's whole packing.
enum { HEAVY_WEIGHTS = 2 << 20 };

// A body inside a body gets a constant that the outer one had to fold only in a further round.
enum { MOST_SINKING_ROUNDS = 4 };

static void free_threads(void *threads) {
    rw_threads_free(threads);
}

static void free_graph(void *graph) {
    rw_graph_free(graph);
}

// An ONNX initializer that a caller may override is held by a control, but the executor knows what
// is fed.
static void release_defaults(rw_node *results) {
    for (int i = results->control_count - 1; i >= 0; i--)
        if (results->controls[i].value->node->op->key == RW_OP_PlaceholderWithDefault)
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
        if (node->op->key == RW_OP_PlaceholderWithDefault && !rw_node_is_fed(node)) {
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

static bool unpack_constants(rw_module *module) {
    if (module->unpack_constants)
        module->unpack_constants(module);
    return true;
}

static bool rewrite(rw_graph *graph, const rw_rewrite_options *given, rw_error *error) {
    rw_rewrite_options options = given ? *given : (rw_rewrite_options){0};
    options.target = options.target ? options.target : "native";
    options.lowers_user_ops = options.expands_constants = true;
    for (int round = 0; round < MOST_SINKING_ROUNDS; round++) {
        if (!rw_sink_constants(graph) && round)
            break;
        if (!unpack_constants(graph->module) || !rw_graph_rewrite(graph, &options, error))
            return false;
    }
    return true;
}

static bool transform(rw_graph *graph, const rw_model_options *options, rw_error *error) {
    return RW_TRY(graph->arena, error,
                  options->plain
                      ? rw_inline_calls(graph, error) && unpack_constants(graph->module) &&
                            rw_infer_graph(graph, false, error)
                      : rewrite(graph, options->rewrite, error));
}

static bool can_run(const rw_graph *graph, const bool *needed, rw_error *error) {
    rw_lacks lacks = {0};
    RW_EACH_NODE (node, graph)
        if (needed[node->id] && !node->op->kernel)
            rw_note_lacks(&lacks, node);
    return rw_lacks_nothing(&lacks, error);
}

static void type_ports(rw_model *model, const rw_graph *graph, const bool *needed) {
    for (int i = 0; i < model->input_count; i++) {
        model->inputs[i].type = rw_value_type(graph->parameters.items[i]);
        model->inputs[i].optional = true;
        RW_EACH_USE (use, graph->parameters.items[i])
            if (use->user == graph->results || needed[use->user->id])
                model->inputs[i].optional = false;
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
    long cache = sysconf(_SC_LEVEL2_CACHE_SIZE); // 0 where the C library cannot tell
    model->cache_size =
        cache > 0 ? rw_lesser(rw_greater((size_t)cache, 256 << 10), 2 << 20) : 512 << 10;
    model->precision = options->precision;
    model->kernels = rw_kernels_select();
    if (!model->kernels)
        return rw_fail(error, RW_INVALID, "RWC_ISA must be " RW_ISA_NAMES);
    model->threads = options->threads ? options->threads : rw_threads_create(0, error);
    if (model->threads && !options->threads)
        rw_arena_defer(model->arena, free_threads, model->threads);
    return model->threads;
}

static bool compile(rw_model *model, rw_error *error) {
    rw_module *module = model->graph->module;
    rw_workers workers = {.threads = model->threads};
    const rw_compilation start = {.arena = module->arena,
                                  .kernels = model->kernels,
                                  .threads = rw_threads_count(model->threads),
                                  .cache_size = model->cache_size,
                                  .precision = model->precision,
                                  .run = &(rw_run){.kernels = model->kernels, .workers = &workers}};
    if (module->stored_bytes > HEAVY_WEIGHTS)
        rw_workers_acquire(&workers);
    bool done = RW_TRY(module->arena, error,
                       (rw_compile_routines(&model->routines, model->graph, start), true));
    rw_workers_release(&workers);
    return done;
}

static rw_model *build(rw_arena *arena, rw_graph *graph, const rw_model_options *options,
                       rw_error *error) {
    rw_arena_defer(arena, free_graph, graph);
    rw_model *model = RW_NEW(arena, rw_model, 1);
    *model = (rw_model){.arena = arena, .graph = graph, .is_plain = options->plain};
    if (!choose_hardware(model, options, error) || !rw_module_align_tensors(graph->module, error) ||
        !RW_TRY(graph->arena, error, close_inputs(graph)) || !rw_graph_assume_fetches(graph, error))
        return NULL;
    name_ports(model, graph);
    if (!transform(graph, options, error))
        return NULL;
    const bool *needed = rw_needed_nodes(graph, arena);
    if (!can_run(graph, needed, error))
        return NULL;
    type_ports(model, graph, needed);
    index_ports(model, graph);
    return model->is_plain || compile(model, error) ? model : NULL;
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
    const rw_port *port =
        rw_map_get(&model->inputs_by_value, rw_graph_find_value(model->graph, name, true, NULL));
    return port ? (int)(port - model->inputs) : -1;
}

int rw_model_find_output(const rw_model *model, const char *name) {
    const rw_port *port =
        rw_map_get(&model->outputs_by_value, rw_graph_find_value(model->graph, name, false, NULL));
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

bool rw_model_check_inputs(const rw_model *model, const rw_array *inputs, bool with_data,
                           rw_error *error) {
    for (int i = 0; i < model->input_count; i++) {
        const rw_port *port = &model->inputs[i];
        const rw_tensor *input = &inputs[i].tensor;
        if (port->optional && !input->dtype)
            continue;
        if (!input->dtype)
            return rw_fail(error, RW_INVALID, "input `%s` (%s) is not fed", port->name,
                           rw_tensor_type_text(&port->type).text);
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
