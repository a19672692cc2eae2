// Specimens, and the pieces that their graphs are made of.
#include "ops/infer.h"
#include "testing/tester.h"

#include <string.h>

rw_graph *rw_test_graph(rw_tester *tester, const rw_dialect *dialect, int opset) {
    rw_graph *graph = rw_module_create(rw_arena_child(tester->arena), tester->context, dialect);
    RW_PUSH(graph->arena, graph->module->opsets, (rw_opset){RW_ONNX_DIALECT, opset});
    return graph;
}

bool rw_complete_node(rw_node *node, rw_error *error) {
    rw_derive_attrs(node);
    return rw_infer_node(node, error);
}

void rw_give_name(rw_node *node, const char *stem) {
    rw_graph *graph = node->graph;
    rw_node_set_name(node, rw_graph_fresh_name(graph, stem, strlen(stem)));
    for (int port = 0; graph->module->dialect->names_values && port < node->output_count; port++)
        rw_value_set_name(&node->outputs[port],
                          port ? rw_graph_fresh_name(graph, stem, strlen(stem)) : node->name);
}

rw_value *rw_add_input(rw_instance *instance, const rw_input *given) {
    rw_graph *graph = instance->graph;
    rw_input *input = rw_duplicate(graph->arena, given, 1, sizeof *given);
    rw_value *value;
    if (input->constant) {
        value = rw_constant_new(graph, &input->tensor);
    } else {
        int64_t *sizes = RW_NEW(graph->arena, int64_t, input->tensor.rank);
        for (int axis = 0; axis < input->tensor.rank; axis++)
            sizes[axis] = input->hidden_sizes >> axis & 1 ? -1 : input->tensor.sizes[axis];
        rw_sizes *stated = RW_NEW(graph->arena, rw_sizes, 1);
        *stated = (rw_sizes){.rank = input->hides_rank ? -1 : input->tensor.rank, .sizes = sizes};
        value = rw_parameter_new(graph, input->tensor.dtype, stated);
        rw_infer_node(value->node, NULL);
    }
    rw_give_name(value->node, input->name ? input->name : input->constant ? "c" : "x");
    instance->inputs.arena = graph->arena;
    rw_map_put(&instance->inputs, value, input);
    return value;
}

static void *with_room(rw_tester *tester, const void *items, int count, size_t size) {
    void *copy = rw_alloc(tester->arena, (size_t)count + 1, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

rw_specimen rw_specimen_copy(rw_tester *tester, const rw_specimen *specimen) {
    rw_specimen copy = *specimen;
    copy.is_example = false;
    copy.parts = with_room(tester, copy.parts, copy.part_count, sizeof *copy.parts);
    copy.results = with_room(tester, copy.results, copy.result_count, sizeof *copy.results);
    RW_EACH_PART (part, &copy)
        part->operands = with_room(tester, part->operands, part->operand_count, sizeof(rw_link));
    return copy;
}

void rw_part_set_attr(rw_tester *tester, rw_part *part, rw_attr attr) {
    rw_attr *attrs = with_room(tester, part->attrs, part->attr_count, sizeof *attrs);
    const rw_attr *old = rw_find_attr(attrs, part->attr_count, attr.name);
    attrs[old ? old - attrs : part->attr_count++] = attr;
    part->attrs = attrs;
}

void rw_part_remove_attr(rw_tester *tester, rw_part *part, const char *name) {
    const rw_attr *old = rw_find_attr(part->attrs, part->attr_count, name);
    if (!old)
        return;
    rw_attr *attrs = with_room(tester, part->attrs, part->attr_count, sizeof *attrs);
    attrs[old - part->attrs] = attrs[--part->attr_count];
    part->attrs = attrs;
}

const rw_attr *rw_part_attr(const rw_part *part, const char *name) {
    const rw_attr *own = rw_find_attr(part->attrs, part->attr_count, name);
    const rw_attr_declaration *declared = own ? NULL : rw_op_attr(part->op, name);
    return declared && declared->has_default ? &declared->value : own;
}

void rw_part_set_op(rw_tester *tester, rw_part *part, const rw_op *op, int opset) {
    const rw_part old = *part;
    part->op = op;
    part->attr_count = 0;
    for (int i = 0; i < old.attr_count; i++) {
        const rw_attr_declaration *declared = rw_op_attr(op, old.attrs[i].name);
        if (declared && rw_versions_have(declared->versions, opset))
            rw_part_set_attr(tester, part, old.attrs[i]);
    }
}

bool rw_is_structure(const rw_input *input) {
    return input->pinned && (input->tensor.dtype == RW_I32 || input->tensor.dtype == RW_I64);
}

static uint64_t hash_input(const rw_input *input) {
    const rw_tensor *tensor = &input->tensor;
    uint64_t facts[] = {tensor->dtype, input->constant,
                        input->constant     ? (input->pinned ? rw_tensor_hash(tensor) : 0)
                        : input->hides_rank ? UINT32_MAX
                                            : input->hidden_sizes & ((1U << tensor->rank) - 1)};
    return rw_hash(tensor->sizes, tensor->rank * sizeof(int64_t), rw_hash(facts, sizeof facts, 0));
}

// `known` has the hashes of the parts that were visited.
static uint64_t hash_link(const rw_specimen *specimen, rw_link link, uint64_t *known,
                          uint64_t seed) {
    const rw_part *part = link.part < 0 ? NULL : &specimen->parts[link.part];
    if (part && !known[link.part]) {
        uint64_t hash = part->op ? part->op->id : hash_input(&part->input);
        for (int i = 0; i < part->attr_count; i++)
            hash += part->attrs[i].kind == RW_ATTR_GRAPH ? 0 : rw_attr_hash(&part->attrs[i]);
        for (int i = 0; i < part->operand_count; i++)
            hash = hash_link(specimen, part->operands[i], known, hash);
        known[link.part] = hash | 1;
    }
    uint64_t own = part ? known[link.part] + 2 * (uint64_t)link.port : 0;
    return rw_hash(&own, sizeof own, seed);
}

uint64_t rw_specimen_hash(rw_tester *tester, const rw_specimen *specimen) {
    uint64_t *known = RW_NEW(tester->arena, uint64_t, specimen->part_count);
    uint64_t hash = rw_hash(specimen->target, strlen(specimen->target), (uint64_t)specimen->opset);
    for (int i = 0; i < specimen->result_count; i++)
        hash = hash_link(specimen, specimen->results[i], known, hash);
    return hash;
}

// ---- From a graph

static rw_link link_to(const int *places, const rw_value *value) {
    return value ? (rw_link){places[value->node->id], value->port} : (rw_link){-1, 0};
}

static rw_part part_of(rw_tester *tester, const rw_instance *instance, const int *places,
                       const rw_node *node) {
    const rw_input *input = rw_map_get(&instance->inputs, node->outputs);
    if (input)
        return (rw_part){.input = *input};
    if (node->op == tester->context->constant)
        return (rw_part){
            .input = {.tensor = *node->outputs->facts.constant, .constant = true, .pinned = true}};
    rw_part part = {.op = node->op,
                    .operands = RW_NEW(tester->arena, rw_link, node->input_count),
                    .operand_count = node->input_count,
                    .capture_count = node->capture_count,
                    .output_count = node->output_count};
    for (int i = 0; i < node->input_count; i++)
        part.operands[i] = link_to(places, node->inputs[i].value);
    for (int i = 0; i < node->attr_count; i++) {
        const rw_attr_declaration *declared = rw_op_attr(node->op, node->attrs[i].name);
        if (!declared || !declared->derived)
            rw_part_set_attr(tester, &part, node->attrs[i]);
    }
    return part;
}

rw_specimen rw_specimen_of(rw_tester *tester, const rw_instance *instance) {
    rw_graph *graph = instance->graph;
    for (rw_node *node = graph->last, *previous; node; node = previous) {
        previous = node->previous;
        if (!rw_node_is_used(node))
            rw_node_remove(node);
    }
    rw_specimen specimen = {.parts = RW_NEW(tester->arena, rw_part, graph->node_count),
                            .results = RW_NEW(tester->arena, rw_link, graph->results->input_count),
                            .result_count = graph->results->input_count,
                            .dialect = graph->module->dialect,
                            .opset = rw_module_opset(graph->module, RW_ONNX_DIALECT),
                            .is_example = true,
                            .theme = {.dtype = RW_F32}};
    int *places = RW_NEW(tester->arena, int, graph->id_limit);
    RW_EACH_NODE (node, graph) {
        places[node->id] = specimen.part_count;
        rw_part *part = &specimen.parts[specimen.part_count++];
        *part = part_of(tester, instance, places, node);
        if (node->name && !(part->input.name && !strcmp(part->input.name, node->name->text)))
            part->name = node->name->text;
    }
    for (int i = 0; i < specimen.result_count; i++)
        specimen.results[i] = link_to(places, graph->results->inputs[i].value);
    return specimen;
}
