// Between specimens and graphs.
#include "ops/infer.h"
#include "testing/tester.h"

#include <string.h>

enum { REPAIRS = 12, MAX_ELEMENTS = 1 << 20 };

rw_graph *rw_test_graph(rw_tester *tester, const rw_dialect *dialect) {
    rw_graph *graph = rw_module_create(rw_arena_child(tester->arena), tester->context, dialect);
    RW_PUSH(graph->arena, graph->module->opsets, (rw_opset){RW_ONNX_DIALECT, RW_TESTED_OPSET});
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
    copy.parts = with_room(tester, copy.parts, copy.part_count, sizeof *copy.parts);
    copy.results = with_room(tester, copy.results, copy.result_count, sizeof *copy.results);
    for (rw_part *part = copy.parts; part < copy.parts + copy.part_count; part++)
        part->operands = with_room(tester, part->operands, part->operand_count, sizeof(rw_link));
    return copy;
}

void rw_part_set_attr(rw_tester *tester, rw_part *part, rw_attr attr) {
    rw_attr *attrs = with_room(tester, part->attrs, part->attr_count, sizeof *attrs);
    const rw_attr *old = rw_find_attr(attrs, part->attr_count, attr.name);
    attrs[old ? old - attrs : part->attr_count++] = attr;
    part->attrs = attrs;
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
                            .theme = {.dtype = RW_F32}};
    int *places = RW_NEW(tester->arena, int, graph->id_limit);
    RW_EACH_NODE (node, graph) {
        places[node->id] = specimen.part_count;
        specimen.parts[specimen.part_count++] = part_of(tester, instance, places, node);
    }
    for (int i = 0; i < specimen.result_count; i++)
        specimen.results[i] = link_to(places, graph->results->inputs[i].value);
    return specimen;
}

// ---- To a graph

typedef struct assembly {
    rw_tester *tester;
    rw_specimen *specimen;
    rw_instance *instance;
    rw_node **nodes; // By part. An input is made when it is first read.
} assembly;

static rw_value *value_at(assembly *work, rw_link link) {
    if (link.part < 0)
        return NULL;
    const rw_part *part = &work->specimen->parts[link.part];
    if (!work->nodes[link.part] && !part->op && part->input.tensor.dtype)
        work->nodes[link.part] = rw_add_input(work->instance, &part->input)->node;
    rw_node *node = work->nodes[link.part];
    return node && link.port < node->output_count ? &node->outputs[link.port] : NULL;
}

// Unknown sizes read as 2, which is as good a guess as any.
static rw_tensor type_at(const assembly *work, rw_link link) {
    if (link.part < 0)
        return (rw_tensor){0};
    const rw_part *part = &work->specimen->parts[link.part];
    const rw_node *node = work->nodes[link.part];
    if (!part->op || !node || link.port >= node->output_count)
        return part->input.tensor;
    rw_tensor type = rw_value_type(&node->outputs[link.port]);
    type.rank = type.rank < 0 ? 2 : type.rank;
    for (int axis = 0; axis < type.rank; axis++)
        type.sizes[axis] = type.sizes[axis] < 0 ? 2 : type.sizes[axis];
    return type;
}

// Chooses what is still open, and with `again` also some of what only this node reads so far.
static void choose_inputs(assembly *work, rw_part *part, const bool *is_own, bool again) {
    rw_tester *tester = work->tester;
    rw_tensor *known = RW_NEW(work->instance->graph->arena, rw_tensor, part->operand_count + 1);
    for (int i = 0; i < part->operand_count; i++)
        if (!again || !is_own[i] || rw_chance(tester, i ? 30 : 70))
            known[i] = type_at(work, part->operands[i]);
    for (int i = 0; i < part->operand_count; i++) {
        if (!is_own[i] || known[i].dtype)
            continue;
        rw_input *input = &work->specimen->parts[part->operands[i].part].input;
        rw_choose_operand(tester, work->specimen, part, known, i, input);
        known[i] = input->tensor;
    }
    const rw_op_declaration *op = part->op->declaration;
    for (int i = 0; i < op->attr_count; i++) {
        const rw_attr_declaration *attr = &op->attrs[i];
        if (!attr->has_default && !attr->derived && !strcmp(op->dialect, RW_TF_DIALECT) &&
            !rw_find_attr(part->attrs, part->attr_count, attr->value.name))
            rw_choose_attr(tester, part, attr, known[0].rank);
    }
}

static rw_node *add_node(assembly *work, const rw_part *part) {
    rw_node outline = {.op = part->op,
                       .attrs = part->attrs,
                       .attr_count = part->attr_count,
                       .input_count = part->operand_count,
                       .capture_count = part->capture_count,
                       .output_count = rw_op_output_count(part->op, part->attrs, part->attr_count)};
    const rw_port_declaration *outputs = part->op->declaration->outputs;
    if (outline.output_count < 0 ||
        (outline.output_count && outputs[part->op->declaration->output_count - 1].optional))
        outline.output_count = part->output_count;
    for (int i = 0; i < part->operand_count; i++)
        if (!value_at(work, part->operands[i]) && part->operands[i].part >= 0)
            return NULL;
    rw_node *node = rw_node_clone_into(work->instance->graph, &outline);
    for (int i = 0; i < part->operand_count; i++)
        rw_use_set(&node->inputs[i], value_at(work, part->operands[i]));
    if (node->output_count && rw_complete_node(node, NULL) &&
        node->outputs->facts.shape->count <= MAX_ELEMENTS) {
        rw_give_name(node, node->op->name);
        return node;
    }
    rw_node_remove(node);
    return NULL;
}

static void remove_own_inputs(assembly *work, const rw_part *part, const bool *is_own,
                              size_t parameter_count) {
    work->instance->graph->parameters.count = parameter_count;
    for (int i = 0; i < part->operand_count; i++) {
        rw_node **node = is_own[i] ? &work->nodes[part->operands[i].part] : NULL;
        if (node && *node) {
            rw_node_remove(*node);
            *node = NULL;
        }
    }
}

static rw_node *add_repaired_node(assembly *work, rw_part *part) {
    rw_graph *graph = work->instance->graph;
    bool *is_own = RW_NEW(graph->arena, bool, part->operand_count);
    for (int i = 0; i < part->operand_count; i++) {
        int source = part->operands[i].part;
        is_own[i] = source >= 0 && !work->nodes[source] && !work->specimen->parts[source].op;
    }
    size_t parameter_count = graph->parameters.count;
    const rw_part original = *part;
    for (int attempt = 0; attempt < REPAIRS; attempt++) {
        *part = original;
        choose_inputs(work, part, is_own, attempt > 0);
        rw_node *node = add_node(work, part);
        if (node)
            return node;
        remove_own_inputs(work, part, is_own, parameter_count);
    }
    return NULL;
}

static bool *find_needed(rw_arena *arena, const rw_specimen *specimen) {
    bool *needed = RW_NEW(arena, bool, specimen->part_count);
    for (int i = 0; i < specimen->result_count; i++)
        needed[specimen->results[i].part] = true;
    for (int i = specimen->part_count; i-- > 0;)
        for (int j = 0; needed[i] && j < specimen->parts[i].operand_count; j++)
            if (specimen->parts[i].operands[j].part >= 0)
                needed[specimen->parts[i].operands[j].part] = true;
    return needed;
}

bool rw_instantiate(rw_tester *tester, rw_specimen *specimen, bool repairs, rw_instance *instance) {
    rw_graph *graph = rw_test_graph(tester, specimen->dialect);
    *instance = (rw_instance){.graph = graph};
    assembly work = {tester, specimen, instance,
                     RW_NEW(graph->arena, rw_node *, specimen->part_count)};
    const bool *needed = find_needed(graph->arena, specimen);
    for (int i = 0; i < specimen->part_count; i++) {
        rw_part *part = &specimen->parts[i];
        if (part->op && needed[i] &&
            !(work.nodes[i] = repairs ? add_repaired_node(&work, part) : add_node(&work, part)))
            return false;
    }
    for (int i = 0; i < specimen->result_count; i++) {
        rw_value *result = value_at(&work, specimen->results[i]);
        if (!result)
            return false;
        if (!result->result_count)
            rw_graph_add_result(graph, result);
    }
    instance->arguments = RW_NEW(graph->arena, const rw_tensor *, graph->parameters.count);
    for (size_t i = 0; i < graph->parameters.count; i++)
        instance->arguments[i] =
            &((rw_input *)rw_map_get(&instance->inputs, graph->parameters.items[i]))->tensor;
    return true;
}
