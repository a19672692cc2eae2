// Ops that other ops define: by a meaning in their declaration, or by a graph named `body`.
#include "ops/composite.h"

#include "graph/op_ids.h"
#include "graph/symbols.h"
#include "ops/elements.h"
#include "ops/evaluate.h"
#include "ops/infer.h"
#include "ops/support/operands.h"
#include "terms/scope.h"

#include <string.h>

// A meaning may use its own op, and so may never end.
enum { MAX_MEANING_DEPTH = 16 };

// Facts outlive the arena in which they were worked out only if they are copied.
static void adopt_facts(rw_inference *call, int port, const rw_facts *facts) {
    rw_facts *output = &call->outputs[port];
    output->shape = facts->shape;
    if (facts->dtype)
        output->dtype = facts->dtype;
    if (!rw_has_elements(facts))
        return;
    rw_dim elements[RW_MAX_SYMBOLIC_ELEMENTS];
    for (int64_t i = 0; i < facts->shape->count; i++)
        elements[i] = rw_facts_element(call->shapes, facts, i);
    rw_set_elements(call, port, elements);
}

// Nodes may share a body, so its facts for this call are kept beside it, by node id.
static bool infer_in_body(const rw_inference *call, const rw_node *node, rw_facts **known,
                          rw_arena *arena) {
    const rw_facts **inputs = RW_NEW(arena, const rw_facts *, node->input_count);
    for (int i = 0; i < node->input_count; i++) {
        const rw_value *value = node->inputs[i].value;
        if (value && !known[value->node->id])
            return RW_REJECT(call, "its body is not in order");
        inputs[i] = value ? &known[value->node->id][value->port] : NULL;
    }
    rw_facts *outputs = known[node->id] = RW_NEW(arena, rw_facts, node->output_count);
    for (int i = 0; i < node->output_count; i++)
        outputs[i].identity = rw_shapes_new_identity(call->shapes);
    return rw_infer_call(&(rw_inference){.node = node,
                                         .shapes = call->shapes,
                                         .arena = arena,
                                         .inputs = inputs,
                                         .outputs = outputs,
                                         .input_count = node->input_count,
                                         .output_count = node->output_count,
                                         .error = call->error}) ||
           rw_fail_at(node, call->error);
}

static bool body_fits(const rw_inference *call, const rw_graph *body) {
    if (!body || body->parameters.count != (size_t)call->input_count ||
        body->results->input_count != call->output_count)
        return RW_REJECT(call, "it needs a body that takes its operands and gives its outputs");
    return true;
}

bool rw_infer_through(rw_inference *call, const rw_graph *body, rw_arena *arena) {
    if (!body_fits(call, body))
        return false;
    rw_facts **known = RW_NEW(arena, rw_facts *, body->id_limit);
    for (int i = 0; i < call->input_count; i++) {
        const rw_node *parameter = body->parameters.items[i]->node;
        if (parameter->output_count != 1 || !call->inputs[i])
            return RW_REJECT(call, "operand %d does not fit its body", i);
        known[parameter->id] = rw_duplicate(arena, call->inputs[i], 1, sizeof(rw_facts));
    }
    for (const rw_node *node = body->first; node; node = node->next)
        if (!known[node->id] && !infer_in_body(call, node, known, arena))
            return false;
    for (int i = 0; i < call->output_count; i++) {
        const rw_value *result = body->results->inputs[i].value;
        adopt_facts(call, i, &known[result->node->id][result->port]);
    }
    return true;
}

static bool infer_body(rw_inference *call) {
    const rw_graph *body = rw_node_body(call->node, "body");
    if (call->running)
        return body_fits(call, body);
    rw_arena *arena = rw_arena_child(call->arena);
    bool valid = rw_infer_through(call, body, arena);
    rw_arena_free(arena);
    return valid;
}

static bool evaluate_body(rw_evaluation *call) {
    return rw_evaluate_nested(call, rw_node_body(call->node, "body"), call->inputs,
                              call->input_count, call->outputs, call->output_count);
}

typedef struct scratch_module {
    rw_module module;
    rw_error *misfit; // If set, it gets the reason why a node of the meaning was refused.
} scratch_module;

static bool complete_node(rw_node *node, rw_error *error) {
    rw_derive_attrs(node);
    if (rw_infer_node(node, error))
        return true;
    rw_error *misfit = ((scratch_module *)node->graph->module)->misfit;
    if (misfit && error)
        *misfit = *error;
    return false;
}

// An empty graph that sees the node's module but cannot change it, so threads can share that.
static rw_graph *scratch_graph(const rw_node *node, rw_shapes *shapes, rw_arena *arena) {
    const rw_module *model = node->graph->module;
    rw_module *module = &RW_NEW(arena, scratch_module, 1)->module;
    *module = (rw_module){.context = model->context,
                          .arena = arena,
                          .shapes = shapes,
                          .dialect = model->dialect,
                          .functions = model->functions,
                          .opsets = model->opsets,
                          .meaning_depth = model->meaning_depth + 1};
    return module->main = rw_graph_new(module, arena);
}

// Gives a value or NULL for each output of the node, or else NULL.
static rw_value **expand(rw_graph *graph, const rw_node *node, rw_value *const *operands,
                         rw_error *error) {
    if (graph->module->meaning_depth > MAX_MEANING_DEPTH) {
        rw_fail(error, RW_UNSUPPORTED, "its meaning nests more than %d ops deep",
                MAX_MEANING_DEPTH);
        return NULL;
    }
    rw_value **results = RW_NEW(graph->arena, rw_value *, node->output_count);
    rw_scope scope = {
        .graph = graph, .scratch = rw_arena_child(graph->arena), .complete = complete_node};
    return rw_expand(&scope, node, operands, results, error) ? results : NULL;
}

static rw_value *operand_with(rw_graph *graph, rw_facts facts) {
    rw_value *value = rw_node_new(graph, graph->module->context->placeholder, 0, 1)->outputs;
    value->facts = facts;
    return value;
}

const rw_graph *rw_meaning_for(const rw_node *node, const rw_tensor *types, rw_arena *arena) {
    rw_graph *graph = scratch_graph(node, rw_shapes_create(arena), arena);
    rw_value **operands = RW_NEW(arena, rw_value *, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i].value)
            operands[i] = operand_with(graph, rw_facts_of_tensor(graph->shapes, &types[i]));
    return expand(graph, node, operands, NULL) ? graph : NULL;
}

static const rw_graph *meaning_of(const rw_node *node, rw_arena *arena, rw_error *misfit,
                                  rw_error *refusal) {
    rw_graph *graph = scratch_graph(node, node->graph->shapes, arena);
    ((scratch_module *)graph->module)->misfit = misfit;
    rw_value **operands = RW_NEW(arena, rw_value *, node->input_count);
    for (int i = 0; i < node->input_count; i++) {
        const rw_value *operand = node->inputs[i].value;
        if (operand && !operand->facts.shape)
            return NULL;
        if (operand)
            rw_graph_add_parameter(graph, operands[i] = operand_with(graph, operand->facts));
    }
    return expand(graph, node, operands, refusal) ? graph : NULL;
}

const rw_graph *rw_meaning_of(const rw_node *node, rw_arena *arena) {
    return meaning_of(node, arena, NULL, NULL);
}

bool rw_check_meaning(const rw_node *node, rw_error *error) {
    const rw_op_declaration *declared = node->op->declaration;
    if (!declared || !declared->rules || !declared->rules->meaning || !node->output_count ||
        node->outputs->facts.shape->rank >= 0)
        return true;
    rw_arena *arena = rw_arena_child(node->graph->arena);
    rw_error misfit = {RW_OK, ""};
    bool fits = meaning_of(node, arena, &misfit, NULL) || misfit.status != RW_INVALID;
    rw_arena_free(arena);
    return fits || rw_fail(error, RW_INVALID, "its operands do not fit: %s", misfit.message) ||
           rw_fail_at(node, error);
}

bool rw_meaning_refuses(const rw_node *node, rw_error *why) {
    if (!rw_has_meaning(node->op) || !node->output_count || node->outputs->facts.shape->rank >= 0)
        return false;
    rw_arena *arena = rw_arena_child(node->graph->arena);
    why->status = RW_OK;
    const rw_graph *meaning = meaning_of(node, arena, NULL, why);
    bool refuses = !meaning && why->status != RW_OK;
    for (const rw_node *part = meaning ? meaning->first : NULL; part && !refuses; part = part->next)
        refuses = rw_meaning_refuses(part, why);
    rw_arena_free(arena);
    return refuses;
}

// These meanings may need numbers for sizes, while those of the ops after them need only a rank.
static bool keeps_rank(const rw_op *op) {
    switch (op->key) {
    case RW_OP_onnx_AveragePool:
    case RW_OP_onnx_Conv:
    case RW_OP_onnx_ConvTranspose:
    case RW_OP_onnx_LpPool:
    case RW_OP_onnx_MaxPool:
    case RW_OP_onnx_Resize:
    case RW_OP_onnx_Upsample: return true;
    default: return false;
    }
}

static int64_t length_of_attr(const rw_node *node, const char *name) {
    const rw_attr *list = rw_node_attr(node, name);
    return list && list->is_list ? list->count : -1;
}

// The rank that the first operand must have, by the rest of the node; or negative.
static int64_t implied_rank(const rw_inference *call) {
    const rw_facts *second = call->input_count > 1 ? call->inputs[1] : NULL;
    int64_t count;
    switch (call->node->op->key) {
    case RW_OP_onnx_Conv:
    case RW_OP_onnx_ConvTranspose: return second ? second->shape->rank : -1;
    case RW_OP_onnx_AveragePool:
    case RW_OP_onnx_LpPool:
    case RW_OP_onnx_MaxPool:
        count = length_of_attr(call->node, "kernel_shape");
        return count > 0 ? count + 2 : -1;
    case RW_OP_onnx_Pad:
        count = second ? second->shape->count : length_of_attr(call->node, "pads");
        return count > 0 && !(call->input_count > 3 && call->inputs[3]) ? count / 2 : -1;
    default: return -1;
    }
}

// A meaning that refuses these facts may yet take the tensors, so it only leaves nothing known.
static bool infer_meaning(rw_inference *call) {
    const rw_semantics *own = call->node->op->semantics;
    if (own && own->infer)
        return own->infer(call);
    if (call->running)
        return true;
    rw_arena *arena = rw_arena_child(call->arena);
    rw_graph *graph = scratch_graph(call->node, call->shapes, arena);
    rw_value **operands = RW_NEW(arena, rw_value *, call->input_count);
    for (int i = 0; i < call->input_count; i++)
        operands[i] = call->inputs[i] ? operand_with(graph, *call->inputs[i]) : NULL;
    rw_facts *first = call->input_count && operands[0] ? &operands[0]->facts : NULL;
    int64_t rank = first && first->shape->rank < 0 ? implied_rank(call) : -1;
    if (rank >= 0 && rank <= RW_MAX_RANK)
        first->shape = rw_shape_with_rank(call->shapes, first->shape, (int)rank);
    rw_value **results = expand(graph, call->node, operands, NULL);
    for (int i = 0; results && i < call->output_count; i++)
        if (results[i])
            adopt_facts(call, i, &results[i]->facts);
    if (!results && keeps_rank(call->node->op) && first && first->shape->count < 0)
        rw_set_rank(call, first->shape->rank);
    rw_arena_free(arena);
    return true;
}

static bool evaluate_meaning(rw_evaluation *call) {
    static const rw_tensor unread = {.dtype = RW_F32, .rank = 1};
    const rw_node *node = call->node;
    rw_graph *graph = scratch_graph(node, rw_shapes_create(call->scratch), call->scratch);
    rw_value **operands = RW_NEW(call->scratch, rw_value *, call->input_count);
    for (int i = 0; i < call->input_count; i++)
        operands[i] = call->inputs[i] ? rw_constant_new(graph, call->inputs[i]) : NULL;
    rw_value **results = expand(graph, node, operands, call->error);
    if (!results)
        return false;
    for (int i = 0; i < call->output_count; i++) {
        if (!results[i] && node->outputs[i].use_count)
            return rw_fail(call->error, RW_UNSUPPORTED, "output %d is not implemented", i);
        rw_graph_add_result(graph, results[i] ? results[i] : rw_constant_new(graph, &unread));
    }
    return rw_evaluate_nested(call, graph, NULL, 0, call->outputs, call->output_count);
}

bool rw_has_meaning(const rw_op *op) {
    return op->declaration && op->declaration->rules && op->declaration->rules->meaning;
}

const rw_semantics *rw_semantics_of(const rw_op *op) {
    static const rw_semantics by_meaning = {"", infer_meaning, evaluate_meaning,
                                            .makes_outputs = true};
    static const rw_semantics by_body = {"", infer_body, evaluate_body, .makes_outputs = true};
    if (!op->declaration || (op->semantics && op->semantics->evaluate))
        return op->semantics;
    if (rw_has_meaning(op))
        return &by_meaning;
    if (op->semantics || !rw_op_is_base(op))
        return op->semantics;
    const rw_attr_declaration *body = rw_op_attr(op, "body");
    return body && body->value.kind == RW_ATTR_GRAPH ? &by_body : NULL;
}
