// Making a graph of a specimen, and choosing what it leaves open. Nodes are built from the results
// down, so that each can tell its operands what it would like them to be.
#include "ops/composite.h"
#include "ops/schema.h"
#include "testing/tester.h"

enum { REPAIRS = 12, MAX_ELEMENTS = 1 << 20 };

typedef struct assembly {
    rw_tester *tester;
    rw_specimen *specimen;
    rw_instance *instance;
    rw_node **nodes; // By part. An input is made when it is first read.
    bool repairs;
    bool has_open_inputs;
    rw_scope scope;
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
    if (!part->op)
        return part->input.tensor;
    if (!node || link.port >= node->output_count)
        return (rw_tensor){0};
    rw_tensor type = rw_value_type(&node->outputs[link.port]);
    type.rank = type.rank < 0 ? 2 : type.rank;
    for (int axis = 0; axis < type.rank; axis++)
        type.sizes[axis] = type.sizes[axis] < 0 ? 2 : type.sizes[axis];
    return type;
}

// What shows only on the very tensors is checked when the graph runs.
static bool is_valid(assembly *work, const rw_node *node) {
    rw_arena *arena = node->graph->arena;
    if (!node->outputs->facts.dtype || rw_schema_breach(&work->scope, node))
        return false;
    const rw_tensor **inputs = RW_NEW(arena, const rw_tensor *, node->input_count);
    for (int i = 0; i < node->input_count; i++) {
        const rw_value *value = node->inputs[i].value;
        if (value && value->facts.shape->count < 0)
            return true;
        if (!value || (inputs[i] = value->facts.constant))
            continue;
        if (i && node->outputs->facts.shape->count < 0 && !rw_dtype_is_float(value->facts.dtype))
            return true;
        rw_tensor type = rw_value_type(value);
        inputs[i] = rw_duplicate(arena, &type, 1, sizeof type);
    }
    if (node->outputs->facts.shape->count < 0)
        return !node->op->declaration->rules || rw_meaning_of(node, arena);
    rw_tensor output = rw_value_type(node->outputs);
    return !rw_why_invalid(node, inputs, &output, true);
}

// An example is taken as it was written.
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
    if (outline.output_count > RW_SMALL_TENSOR)
        return NULL;
    for (int i = 0; i < part->operand_count; i++)
        if (!value_at(work, part->operands[i]) && part->operands[i].part >= 0)
            return NULL;
    rw_node *node = rw_node_clone_into(work->instance->graph, &outline);
    for (int i = 0; i < part->operand_count; i++)
        rw_use_set(&node->inputs[i], value_at(work, part->operands[i]));
    if (node->output_count && rw_complete_node(node, NULL) &&
        node->outputs->facts.shape->count <= MAX_ELEMENTS &&
        (work->specimen->is_example || is_valid(work, node))) {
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

// Chooses again some of the attributes, and some of the inputs that only this node reads so far.
static void choose_again(assembly *work, const rw_draft *draft, const bool *is_own, bool was_open) {
    rw_tester *tester = work->tester;
    rw_part *part = draft->node;
    for (int i = 0; i < part->operand_count; i++) {
        bool stays = !is_own[i] || rw_chance(tester, i ? 30 : 70);
        draft->known[i] = stays ? type_at(work, part->operands[i]) : (rw_tensor){0};
    }
    for (int i = 0; i < part->operand_count; i++) {
        if (is_own[i] && !draft->known[i].dtype) {
            rw_input *input = &work->specimen->parts[part->operands[i].part].input;
            rw_choose_operand(tester, draft, i, input);
            draft->known[i] = input->tensor;
        }
        if (!i && rw_chance(tester, was_open ? 60 : 40))
            rw_mend_attrs(tester, draft);
    }
}

static rw_node *add_repaired_node(assembly *work, const rw_draft *draft, bool was_open) {
    rw_graph *graph = work->instance->graph;
    rw_part *part = draft->node;
    bool *is_own = RW_NEW(graph->arena, bool, part->operand_count);
    for (int i = 0; i < part->operand_count; i++) {
        int source = part->operands[i].part;
        is_own[i] = source >= 0 && !work->nodes[source] && !work->specimen->parts[source].op;
    }
    size_t parameter_count = graph->parameters.count;
    const rw_part original = *part;
    for (int attempt = 0; attempt < (was_open ? REPAIRS : REPAIRS / 2); attempt++) {
        *part = original;
        if (attempt)
            choose_again(work, draft, is_own, was_open);
        rw_node *node = add_node(work, part);
        if (node)
            return node;
        remove_own_inputs(work, part, is_own, parameter_count);
    }
    return NULL;
}

static bool build(assembly *work, int index, const rw_tensor *wanted);

static bool prepare_operand(assembly *work, const rw_draft *draft, int index) {
    int source = draft->node->operands[index].part;
    rw_part *operand = source < 0 ? NULL : &work->specimen->parts[source];
    if (operand && !operand->op && !operand->input.tensor.dtype && work->repairs)
        rw_choose_operand(work->tester, draft, index, &operand->input);
    if (!operand || !operand->op || work->nodes[source])
        return true;
    rw_input suggestion = {0};
    if (work->has_open_inputs)
        rw_choose_operand(work->tester, draft, index, &suggestion);
    return build(work, source,
                 suggestion.tensor.dtype && !suggestion.pinned ? &suggestion.tensor : NULL);
}

// Attributes are chosen for the first operand, and the other operands for both.
static bool build(assembly *work, int index, const rw_tensor *wanted) {
    rw_part *part = &work->specimen->parts[index];
    rw_draft draft = {work->specimen, part,
                      RW_NEW(work->instance->graph->arena, rw_tensor, part->operand_count + 1),
                      wanted};
    bool was_open = part->is_open;
    for (int i = 0; i < part->operand_count; i++)
        draft.known[i] = type_at(work, part->operands[i]);
    for (int i = 0; i < part->operand_count || !i; i++) {
        if (i < part->operand_count && !prepare_operand(work, &draft, i))
            return false;
        if (i < part->operand_count)
            draft.known[i] = type_at(work, part->operands[i]);
        if (!i && work->repairs)
            rw_choose_attrs(work->tester, &draft);
    }
    work->nodes[index] =
        work->repairs ? add_repaired_node(work, &draft, was_open) : add_node(work, part);
    part->input.tensor =
        rw_tensor_header(draft.known->dtype, draft.known->rank, draft.known->sizes);
    return work->nodes[index];
}

bool rw_instantiate(rw_tester *tester, rw_specimen *specimen, bool repairs, rw_instance *instance) {
    rw_graph *graph = rw_test_graph(tester, specimen->dialect, specimen->opset);
    *instance = (rw_instance){.graph = graph,
                              .nodes = RW_NEW(graph->arena, rw_node *, specimen->part_count)};
    assembly work = {
        tester,   specimen,
        instance, instance->nodes,
        repairs,  .scope = {.graph = graph, .scratch = graph->arena, .complete = rw_complete_node}};
    RW_EACH_INPUT (input, specimen)
        work.has_open_inputs |= repairs && !input->tensor.dtype;
    for (int i = 0; i < specimen->result_count; i++) {
        int part = specimen->results[i].part;
        if (specimen->parts[part].op && !work.nodes[part] && !build(&work, part, NULL))
            return false;
        rw_value *result = value_at(&work, specimen->results[i]);
        if (!result)
            return false;
        if (!result->result_count)
            rw_graph_add_result(graph, result);
    }
    instance->names.arena = graph->arena;
    for (int i = 0; i < specimen->part_count; i++)
        if (specimen->parts[i].name && work.nodes[i]) {
            rw_give_name(work.nodes[i], specimen->parts[i].name);
            rw_map_put(&instance->names, work.nodes[i], work.nodes[i]->name->text);
        }
    instance->arguments = RW_NEW(graph->arena, const rw_tensor *, graph->parameters.count);
    for (size_t i = 0; i < graph->parameters.count; i++)
        instance->arguments[i] =
            &((rw_input *)rw_map_get(&instance->inputs, graph->parameters.items[i]))->tensor;
    return true;
}
