// The walk over a graph, and the ops that need no file of their own: those with a meaning or a
// body, elementwise ones, and those of which nothing is known.
#include "proving/symbolic.h"

#include "graph/op_ids.h"
#include "ops/evaluate.h"
#include "ops/infer.h"
#include "rewrite/rewriter.h"
#include "terms/term.h"

#include <math.h>
#include <string.h>

enum { DEEPEST = 2000 };

// The outputs of each node of one graph that has been evaluated.
typedef struct frame {
    rw_symbolic_run *run;
    rw_map outputs;
} frame;

static const rw_symbolic *value_in(frame *within, const rw_value *value);

static const rw_scalar **room_for(rw_scalars *all, const rw_tensor *sample) {
    int64_t count = rw_tensor_count(sample);
    rw_spend(all, count);
    return count ? RW_NEW(all->arena, const rw_scalar *, count) : NULL;
}

rw_symbolic rw_symbolic_input(rw_scalars *all, const rw_tensor *sample, const void *source) {
    rw_symbolic input = {*sample, room_for(all, sample)};
    for (int64_t i = 0, count = rw_tensor_count(sample); i < count; i++)
        input.items[i] = rw_variable_scalar(all, sample->dtype, source, i);
    return input;
}

const rw_scalar *rw_item(rw_scalars *all, const rw_symbolic *tensor, int64_t index) {
    return tensor->items ? tensor->items[index] : rw_element_scalar(all, &tensor->sample, index);
}

bool rw_is_structure_operand(const rw_symbolic *tensor) {
    for (int64_t i = 0; tensor && tensor->items && i < rw_tensor_count(&tensor->sample); i++)
        if (tensor->items[i]->kind > RW_S_NUMBER || !rw_dtype_is_integer(tensor->sample.dtype))
            return false;
    return true;
}

// ---- Elementwise ops

// The item that broadcasts to place `index` of the output, if the operand's axes start at `first`.
static const rw_scalar *item_for(const rw_symbolic_call *call, int operand, int first,
                                 int64_t index) {
    const rw_tensor *input = &call->inputs[operand]->sample, *output = &call->outputs->sample;
    int64_t offset = 0, stride = 1;
    for (int axis = output->rank; axis-- > first; index /= output->sizes[axis]) {
        int64_t size = axis - first < input->rank ? input->sizes[axis - first] : 1;
        offset += size == 1 ? 0 : index % output->sizes[axis] * stride;
        stride *= size;
    }
    return rw_item(call->all, call->inputs[operand], offset);
}

static bool apply_elementwise(const rw_symbolic_call *call) {
    const rw_node *node = call->node;
    bool selects = node->op->key == RW_OP_Select;
    bool is_bias = node->op->key == RW_OP_BiasAdd || node->op->key == RW_OP_BiasAddV1;
    int rank = call->outputs->sample.rank;
    if (!selects && !is_bias && !rw_has_scalar_meaning(node->op))
        return false;
    const rw_scalar **operands = RW_NEW(call->all->arena, const rw_scalar *, node->input_count);
    int *firsts = RW_NEW(call->all->arena, int, node->input_count);
    for (int i = 0; i < node->input_count; i++) {
        firsts[i] = rank - call->inputs[i]->sample.rank;
        // Shapes that do not broadcast are simply unequal.
        if (firsts[i] < 0) {
            call->outputs->items = NULL;
            return true;
        }
    }
    if (selects)
        firsts[0] = 0;
    if (is_bias && rw_node_string(node, "data_format") &&
        !strncmp(rw_node_string(node, "data_format"), "NC", 2))
        firsts[1] = 1;
    for (int64_t at = 0, count = rw_tensor_count(&call->outputs->sample); at < count; at++) {
        for (int i = 0; i < node->input_count; i++)
            operands[i] = item_for(call, i, firsts[i], at);
        call->outputs->items[at] = selects   ? rw_op_scalar(call->all, "SelectV2", operands, 3)
                                   : is_bias ? rw_op_scalar(call->all, "AddV2", operands, 2)
                                             : rw_node_scalar(call->all, node, operands, NULL);
    }
    return true;
}

// ---- Ops that other ops define

static bool complete_node(rw_node *node, rw_error *error) {
    rw_derive_attrs(node);
    return rw_infer_node(node, error);
}

// Stand-ins for the operands, in a new graph, which show the data of only what does not vary.
static rw_value **stand_ins(frame *inner, const rw_symbolic_call *call, rw_graph *graph,
                            bool shows_structure) {
    rw_value **values = RW_NEW(graph->arena, rw_value *, call->node->input_count + 1);
    for (int i = 0; i < call->node->input_count; i++) {
        const rw_symbolic *input = call->inputs[i];
        if (!input)
            continue;
        values[i] = rw_node_new(graph, graph->module->context->placeholder, 0, 1)->outputs;
        uint32_t identity = values[i]->facts.identity;
        values[i]->facts = rw_facts_of_tensor(graph->shapes, &input->sample);
        values[i]->facts.identity = identity;
        bool shows = !input->items || (shows_structure && i > 0 && rw_is_structure_operand(input));
        values[i]->facts.constant = shows ? &input->sample : NULL;
        if (shows && input->items)
            input =
                rw_duplicate(graph->arena, &(rw_symbolic){input->sample, NULL}, 1, sizeof *input);
        rw_map_put(&inner->outputs, values[i]->node, (void *)input);
    }
    return values;
}

static rw_graph *graph_beside(const rw_symbolic_call *call) {
    rw_module *module = call->node->graph->module;
    return rw_graph_new(module, module->arena);
}

static const rw_symbolic *through_meaning(rw_symbolic_run *run, const rw_symbolic_call *call) {
    const rw_node *node = call->node;
    rw_graph *graph = graph_beside(call);
    rw_scope scope = {.graph = graph, .scratch = graph->arena, .complete = complete_node};
    frame inner = {run, {.arena = run->all->arena}};
    rw_value **results = RW_NEW(run->all->arena, rw_value *, node->output_count);
    rw_error error;
    if (!rw_expand(&scope, node, stand_ins(&inner, call, graph, false), results, NULL) &&
        !rw_expand(&scope, node, stand_ins(&inner, call, graph, true), results, &error))
        RW_GIVE_UP(run->all->arena, "the meaning of %s needs the data: %s", node->op->name,
                   error.message);
    rw_symbolic *outputs = RW_NEW(run->all->arena, rw_symbolic, node->output_count);
    for (int port = 0; port < node->output_count; port++)
        if (results[port])
            outputs[port] = *value_in(&inner, results[port]);
    return outputs;
}

// ---- Ops of which nothing is known

static bool same_sort(const rw_symbolic_call *a, const rw_symbolic_call *b) {
    bool same = a->node->op == b->node->op && a->node->input_count == b->node->input_count &&
                a->node->output_count == b->node->output_count && rw_same_attrs(a->node, b->node);
    for (int i = 0; same && i < a->node->input_count; i++)
        same = a->inputs[i] && b->inputs[i]
                   ? rw_tensor_same_type(&a->inputs[i]->sample, &b->inputs[i]->sample)
                   : a->inputs[i] == b->inputs[i];
    return same;
}

static bool has_fixed_shapes(rw_symbolic_run *run, const rw_symbolic_call *call) {
    rw_graph *graph = graph_beside(call);
    frame unused = {run, {.arena = run->all->arena}};
    rw_value **operands = stand_ins(&unused, call, graph, true);
    rw_node *copy = rw_node_clone_into(graph, call->node);
    for (int i = 0; i < copy->input_count; i++)
        rw_use_set(&copy->inputs[i], operands[i]);
    bool fixed = rw_infer_node(copy, NULL);
    for (int port = 0; fixed && port < copy->output_count; port++)
        fixed = copy->outputs[port].facts.shape->count >= 0;
    return fixed;
}

// Each result is some function of all the operands, the same one for nodes of one sort.
static void apply_opaque(rw_symbolic_run *run, const rw_symbolic_call *call) {
    rw_scalars *all = run->all;
    const rw_node *node = call->node;
    if (!has_fixed_shapes(run, call))
        RW_GIVE_UP(all->arena, "the shape that %s gives depends on the data", node->op->name);
    size_t sort = 0;
    while (sort < run->opaque_calls.count && !same_sort(&run->opaque_calls.items[sort], call))
        sort++;
    if (sort == run->opaque_calls.count)
        RW_PUSH(all->arena, run->opaque_calls, *call);
    RW_ARRAY(const rw_scalar *) items = {0};
    bool reads_integers = false;
    for (int i = 0; i < node->input_count; i++) {
        const rw_symbolic *input = call->inputs[i];
        reads_integers |= input && input->items && rw_dtype_is_integer(input->sample.dtype);
        for (int64_t at = 0; input && at < rw_tensor_count(&input->sample); at++)
            RW_PUSH(all->arena, items, rw_item(all, input, at));
    }
    const rw_scalar *whole = rw_scalar_of(
        all, (rw_scalar){RW_S_OPAQUE, RW_I64, rw_format(all->arena, "sort %zu", sort),
                         .count = (int)items.count, .arguments = items.items, .steps = true});
    if (reads_integers)
        RW_PUSH(all->arena, all->conduct.risks, whole);
    for (int port = 0; port < node->output_count; port++) {
        rw_symbolic *output = &call->outputs[port];
        for (int64_t at = 0; at < rw_tensor_count(&output->sample); at++)
            output->items[at] = rw_scalar_of(
                all, (rw_scalar){RW_S_OPAQUE, output->sample.dtype,
                                 rw_format(all->arena, "output %d at %lld", port, (long long)at),
                                 .count = 1, .arguments = &whole});
    }
}

// ---- The walk

static void take_samples(const rw_symbolic_call *call) {
    const rw_node *node = call->node;
    rw_arena *arena = call->all->arena, *scratch = rw_arena_child(arena);
    const rw_tensor **inputs = RW_NEW(arena, const rw_tensor *, node->input_count);
    rw_tensor *outputs = RW_NEW(arena, rw_tensor, node->output_count);
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = call->inputs[i] ? &call->inputs[i]->sample : NULL;
    rw_error error;
    bool runs = rw_evaluate_types(node, inputs, outputs, scratch, &error);
    for (int port = 0; runs && port < node->output_count; port++) {
        rw_spend(call->all, rw_tensor_count(&outputs[port]) / 8);
        outputs[port].data = rw_alloc(arena, rw_tensor_bytes(&outputs[port]) + 1, 1);
        call->outputs[port].sample = outputs[port];
    }
    if (!runs || !rw_evaluate_node(node, inputs, outputs, scratch, &error))
        rw_unwind(arena, error.status, "%s", error.message);
    rw_arena_free(scratch);
}

static bool ignores_elements(const rw_op *op) {
    return op->key == RW_OP_Shape || op->key == RW_OP_ShapeN || op->key == RW_OP_Size ||
           op->key == RW_OP_Rank || op->key == RW_OP_ZerosLike || op->key == RW_OP_OnesLike;
}

static void note_operand(rw_symbolic_run *run, const rw_symbolic *input) {
    const rw_tensor *sample = &input->sample;
    if (!rw_dtype_is_float(sample->dtype) || input->items)
        return;
    double limit = sample->dtype == RW_F16 ? 0x1p12 : 0x1p60;
    for (int64_t i = 0, count = rw_tensor_count(sample); i < count; i++) {
        double size = fabs(rw_tensor_real(sample, i));
        run->has_extreme_number |= !(size < limit) || (size > 0 && size < 1 / limit);
    }
}

static const rw_symbolic *evaluate_call(rw_symbolic_run *run, rw_symbolic_call call) {
    rw_scalars *all = run->all;
    const rw_node *node = call.node;
    const rw_op *op = node->op;
    bool varies = false, is_primitive = op->semantics && op->semantics->evaluate;
    if (!rw_can_evaluate(op) || op->traits & RW_CONTROL_FLOW ||
        (is_primitive && op->traits & (RW_STATEFUL | RW_RANDOM)))
        RW_GIVE_UP(all->arena, "%s has no meaning as a function of its operands", op->name);
    for (int i = 0; i < node->input_count; i++)
        if (call.inputs[i]) {
            varies |= call.inputs[i]->items != NULL;
            note_operand(run, call.inputs[i]);
        }
    if (varies && !is_primitive)
        return op->declaration->rules && op->declaration->rules->meaning
                   ? through_meaning(run, &call)
                   : rw_run_on_symbols(run, rw_node_body(node, "body"), call.inputs);
    take_samples(&call);
    if (node->op->key == RW_OP_Const) {
        const void *source = run->variable_of(run, node->outputs->facts.constant);
        if (source)
            *call.outputs = rw_symbolic_input(all, &call.outputs->sample, source);
    }
    varies |= run->keeps_sums && op->traits & RW_ADDS && rw_has_scalar_meaning(op) &&
              rw_dtype_is_float(call.outputs->sample.dtype);
    if (!varies || ignores_elements(op))
        return call.outputs;
    varies = false;
    for (int port = 0; port < node->output_count; port++) {
        const rw_tensor *sample = &call.outputs[port].sample;
        call.outputs[port].items = room_for(all, sample);
        varies |= call.outputs[port].items != NULL;
        if (rw_dtype_is_float(sample->dtype))
            all->conduct.coarsest = fmax(all->conduct.coarsest, rw_dtype_epsilon(sample->dtype));
    }
    if (varies && !apply_elementwise(&call) && !rw_probe_call(&call) && !rw_spell_statistics(&call))
        apply_opaque(run, &call);
    return call.outputs;
}

static const rw_symbolic *value_in(frame *within, const rw_value *value) {
    rw_symbolic_run *run = within->run;
    rw_arena *arena = run->all->arena;
    const rw_node *node = value->node;
    const rw_symbolic *outputs = rw_map_get(&within->outputs, node);
    if (!outputs) {
        if (++run->depth > DEEPEST)
            RW_GIVE_UP(arena, "the graph is too deep");
        const rw_symbolic **inputs = RW_NEW(arena, const rw_symbolic *, node->input_count + 1);
        for (int i = 0; i < node->input_count; i++)
            inputs[i] = node->inputs[i].value ? value_in(within, node->inputs[i].value) : NULL;
        outputs =
            evaluate_call(run, (rw_symbolic_call){run->all, node, inputs,
                                                  RW_NEW(arena, rw_symbolic, node->output_count)});
        rw_map_put(&within->outputs, node, (void *)outputs);
        run->depth--;
    }
    if (!outputs[value->port].sample.dtype)
        RW_GIVE_UP(arena, "output %d of %s has no meaning", value->port, node->op->name);
    return &outputs[value->port];
}

const rw_symbolic *rw_run_on_symbols(rw_symbolic_run *run, const rw_graph *graph,
                                     const rw_symbolic *const *arguments) {
    frame within = {run, {.arena = run->all->arena}};
    for (size_t i = 0; i < graph->parameters.count; i++)
        rw_map_put(&within.outputs, graph->parameters.items[i]->node, (void *)arguments[i]);
    rw_symbolic *results = RW_NEW(run->all->arena, rw_symbolic, graph->results->input_count);
    for (int i = 0; i < graph->results->input_count; i++)
        results[i] = *value_in(&within, graph->results->inputs[i].value);
    return results;
}
