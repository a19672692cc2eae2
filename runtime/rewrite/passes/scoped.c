// Scoped allocation: parallel unary ops of one kind become one op, which works in place on a buffer
// that their producers write into. Nodes are parallel if as many nodes of their op lie on the
// longest path to each, so no merge can close a cycle.
#include "graph/op_ids.h"
#include "rewrite/selection.h"

#include <stdlib.h>
#include <string.h>

enum { FIELD_ALIGNMENT = 64 };

// TensorFlow's kernels for these reuse their operand's memory, with oneDNN on as well.
static const char in_place_ops[] =
    "Abs,Acos,Acosh,Asin,Asinh,Atan,Atanh,Ceil,Cos,Cosh,Erf,Erfc,Exp,Expm1,Floor,Log,Log1p,Neg,"
    "Reciprocal,Rint,Round,Rsqrt,Selu,Sigmoid,Sign,Sin,Sinh,Softplus,Softsign,Sqrt,Square,Tan,Tanh,"
    "Relu,Relu6,Elu";

typedef struct candidate {
    rw_node *node;
    uint32_t level;
} candidate;

static bool is_candidate(rw_rewriter *rewriter, const rw_node *node) {
    const rw_state *state = rw_state_of(rewriter, node);
    const rw_facts *facts = &node->outputs->facts;
    for (int i = 0; i < node->attr_count; i++)
        if (rw_attr_matters(node->op, &node->attrs[i]))
            return false;
    return !node->invalid && state->role == RW_ROLE_PURE && !state->conditional &&
           !rw_is_interface(rewriter, node) && facts->shape->count > 0 &&
           (facts->dtype == RW_F32 || facts->dtype == RW_F64);
}

static size_t scope_length(const rw_node *node) {
    const char *name = rw_node_name(node), *slash = strrchr(name, '/');
    return slash ? (size_t)(slash - name) : 0;
}

static int compare_groups(const candidate *a, const candidate *b) {
    int64_t order = (int64_t)a->level - b->level;
    size_t length = scope_length(a->node);
    if (!order)
        order = (int64_t)a->node->outputs->facts.dtype - b->node->outputs->facts.dtype;
    if (!order)
        order = strcmp(a->node->device ? a->node->device->text : "",
                       b->node->device ? b->node->device->text : "");
    if (!order)
        order = (int64_t)length - (int64_t)scope_length(b->node);
    if (!order)
        order = strncmp(rw_node_name(a->node), rw_node_name(b->node), length);
    return (order > 0) - (order < 0);
}

static int compare_candidates(const void *left, const void *right) {
    const candidate *a = left, *b = right;
    int order = compare_groups(a, b);
    return order ? order : strcmp(rw_node_name(a->node), rw_node_name(b->node));
}

typedef struct group {
    const candidate *members;
    int count;
    int64_t id; // The fields' follow it.
    rw_node *allocator;
    rw_attr shape, shapes;
} group;

static void lay_out(group *plan) {
    rw_arena *arena = plan->members->node->graph->arena;
    int64_t step =
        FIELD_ALIGNMENT / (int64_t)rw_dtype_size(plan->members->node->outputs->facts.dtype);
    int64_t *length = RW_NEW(arena, int64_t, 1);
    rw_sizes *shapes = RW_NEW(arena, rw_sizes, (size_t)plan->count + 1);
    for (int i = 0; i < plan->count; i++) {
        const rw_shape *shape = plan->members[i].node->outputs->facts.shape;
        shapes[i] = (rw_sizes){.rank = shape->rank, .sizes = shape->dims};
        *length += (shape->count + step - 1) / step * step;
    }
    shapes[plan->count] = (rw_sizes){.rank = 1, .sizes = length};
    plan->shape = rw_shape_attr("shape", &shapes[plan->count]);
    plan->shapes = (rw_attr){.name = "shapes",
                             .kind = RW_ATTR_SHAPE,
                             .is_list = true,
                             .count = plan->count,
                             .shapes = shapes};
}

// The three special ops share `T`, `id` and `sa_name`, and each has an attribute that counts.
static rw_node *add_special(rw_rewriter *rewriter, const group *plan, uint64_t op, int inputs,
                            int outputs) {
    rw_node *first = plan->members->node;
    rw_node *node = rw_node_new(first->graph, rw_base_op(first->graph, op), inputs, outputs);
    rw_place(rewriter, node, first);
    rw_node_set_attr(node, rw_type_attr("T", first->outputs->facts.dtype));
    rw_node_set_attr(node, rw_int_attr("id", plan->id));
    rw_node_set_attr(node,
                     rw_string_attr("sa_name", rw_node_name(inputs ? plan->allocator : node)));
    rw_node_set_attr(node, rw_int_attr(inputs ? "N" : "expected_call_count", plan->count));
    return node;
}

static rw_attr pair_attr(rw_graph *graph, const char *name, int64_t first, int64_t second) {
    return rw_ints_attr(
        name, rw_duplicate(graph->arena, (int64_t[]){first, second}, 2, sizeof(int64_t)), 2);
}

// The merged op overwrites the field, so a value that anything else can see gets a copy. An
// Identity would make one too, but TensorFlow's own optimizer removes it.
static rw_value *fill_field(rw_rewriter *rewriter, const group *plan, int index) {
    rw_node *member = plan->members[index].node;
    rw_value *value = member->inputs->value;
    rw_node *producer = value->node;
    if (rw_role_of(rewriter, producer) != RW_ROLE_PURE || value->use_count > 1 || value->fed ||
        producer->output_count > 1 || producer->device != member->device ||
        !(producer->op->traits & RW_ELEMENTWISE)) {
        producer = rw_identity_new(value, value->facts.dtype);
        producer->op = rw_base_op(rewriter->graph, RW_OP_DeepCopy);
        rw_place(rewriter, producer, member);
    }
    rw_node_add_control(producer, plan->allocator);
    rw_node_set_attr(producer,
                     pair_attr(member->graph, "_scoped_allocator", 0, plan->id + 1 + index));
    rw_survey(rewriter, producer);
    return producer->outputs;
}

static void merge_group(rw_rewriter *rewriter, group plan) {
    rw_node *first = plan.members->node;
    lay_out(&plan);
    plan.allocator = add_special(rewriter, &plan, RW_OP__ScopedAllocator, 0, 1);
    rw_node *concat = add_special(rewriter, &plan, RW_OP__ScopedAllocatorConcat, plan.count + 1, 1);
    rw_node *split =
        add_special(rewriter, &plan, RW_OP__ScopedAllocatorSplit, plan.count + 1, plan.count);
    rw_node *merged = rw_node_new(first->graph, first->op, 1, 1);
    rw_node_set_attr(plan.allocator, plan.shape);
    rw_node_set_attr(plan.allocator, plan.shapes);
    rw_node_set_attr(concat, plan.shape);
    rw_node_set_attr(split, plan.shapes);
    rw_node_set_attr(merged, rw_type_attr("T", first->outputs->facts.dtype));
    rw_node_set_attr(merged, pair_attr(first->graph, "_forward_input", 0, 0));
    rw_use_set(concat->inputs, plan.allocator->outputs);
    rw_use_set(merged->inputs, concat->outputs);
    rw_use_set(split->inputs, merged->outputs);
    rw_place(rewriter, merged, first);
    for (int i = 0; i < plan.count; i++) {
        rw_node *member = plan.members[i].node;
        rw_value *field = fill_field(rewriter, &plan, i);
        rw_count_pass(rewriter->job, RW_PASS_SCOPED, member);
        rw_use_set(&concat->inputs[i + 1], field);
        rw_use_set(&split->inputs[i + 1], field);
        for (int j = 0; j < member->control_count; j++)
            rw_node_add_control(concat, member->controls[j].value->node);
        rw_value_replace_uses(member->outputs, &split->outputs[i]);
        if (member->control)
            rw_value_replace_uses(member->control, rw_node_control_value(split));
        rw_node_take_tags(merged, member->provenance);
        rw_node_remove(member);
    }
}

static size_t find_candidates(rw_rewriter *rewriter, const rw_op *op, candidate *found,
                              int64_t *free_id) {
    size_t count = 0;
    RW_EACH_NODE (node, rewriter->graph) {
        uint32_t level = 0;
        for (int i = 0; i < rw_edge_count(node); i++)
            if (rw_edge(node, i) && !(rw_edge(node, i)->node->op->traits & RW_LOOP_BACK) &&
                rw_state_of(rewriter, rw_edge(node, i)->node)->place > level)
                level = rw_state_of(rewriter, rw_edge(node, i)->node)->place;
        rw_state_of(rewriter, node)->place = level + (node->op == op);
        if (node->op == op && node->output_count == 1 && is_candidate(rewriter, node))
            found[count++] = (candidate){node, level};
        if (node->op->key != RW_OP__ScopedAllocator)
            continue;
        int64_t end = (int32_t)rw_node_int(node, "id") + 1L +
                      rw_node_list(node, "shapes", RW_ATTR_SHAPE)->count;
        *free_id = end > *free_id ? end : *free_id;
    }
    return count;
}

static void merge_op(rw_rewriter *rewriter, const rw_op *op) {
    candidate *found = rw_block_alloc(rewriter->arena, rewriter->graph->node_count, sizeof *found);
    int64_t id = 1;
    size_t count = find_candidates(rewriter, op, found, &id);
    qsort(found, count, sizeof *found, compare_candidates);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && end - first < RW_MAX_OUTPUTS &&
               !compare_groups(&found[first], &found[end]))
            end++;
        if (end - first < 2)
            continue;
        merge_group(rewriter,
                    (group){.members = &found[first], .count = (int)(end - first), .id = id});
        id += (int64_t)(end - first) + 1;
    }
    rw_block_free(found);
}

bool rw_check_scoped_ops(const rw_job *job) {
    for (const char *list = job->options.scoped_ops; list && *list; list += *list == ',') {
        const char *name = rw_copy_text(job->arena, list, strcspn(list, ","));
        if (!rw_list_has(in_place_ops, name))
            return rw_fail(job->error, RW_INVALID, "scoped_allocator cannot merge `%s`, only %s",
                           name, in_place_ops);
        list += strlen(name);
    }
    return true;
}

void rw_allocate_in_scopes(rw_rewriter *rewriter) {
    const rw_job *job = rewriter->job;
    const rw_context *context = job->module->context;
    const char *wanted = job->options.scoped_ops ? job->options.scoped_ops : in_place_ops;
    bool *present = RW_NEW(rewriter->arena, bool, context->ops.count);
    RW_EACH_NODE (node, rewriter->graph)
        present[node->op->id] = true;
    size_t changes = job->changes;
    for (size_t id = 1; id < context->ops.count && changes == job->changes; id++)
        if (present[id] && rw_list_has(wanted, context->ops.items[id]->name))
            merge_op(rewriter, context->ops.items[id]);
}

// ---- The executor plans all memory itself, and fuses each op with its producer.

static void separate(rw_rewriter *rewriter, rw_node *split, const rw_node *merged) {
    const rw_node *concat = merged->inputs->value->node;
    if (concat->op->key != RW_OP__ScopedAllocatorConcat ||
        concat->input_count != split->input_count)
        return;
    rw_count_pass(rewriter->job, RW_PASS_LOWER, split);
    for (int port = 0; port < split->output_count; port++) {
        rw_value *field = concat->inputs[port + 1].value;
        rw_node *producer = field->node, *copy = rw_node_clone_into(rewriter->graph, merged);
        rw_node_remove_attr(producer, "_scoped_allocator");
        if (producer->op->key == RW_OP_DeepCopy)
            producer->op = rewriter->job->module->context->identity;
        for (int i = producer->control_count - 1; i >= 0; i--)
            if (producer->controls[i].value->node == concat->inputs->value->node)
                rw_node_remove_control(producer, i);
        rw_node_remove_attr(copy, "_forward_input");
        rw_use_set(copy->inputs, field);
        for (int i = 0; i < concat->control_count; i++)
            rw_node_add_control(copy, concat->controls[i].value->node);
        rw_place(rewriter, copy, split);
        rw_value_replace_uses(&split->outputs[port], copy->outputs);
    }
}

void rw_undo_scopes(rw_rewriter *rewriter) {
    RW_EACH_NODE (split, rewriter->graph) {
        if (split->op->key != RW_OP__ScopedAllocatorSplit || split->invalid ||
            rw_is_interface(rewriter, split) || rw_is_awaited(split))
            continue;
        const rw_node *merged = split->inputs->value->node;
        bool fits = (merged->op->traits & RW_ELEMENTWISE) && merged->input_count == 1 &&
                    merged->output_count == 1 && !merged->control_count && !rw_node_is_fed(merged);
        for (int port = 0; fits && port < split->output_count; port++)
            fits = split->outputs[port].facts.shape == split->inputs[port + 1].value->facts.shape;
        if (fits)
            separate(rewriter, split, merged);
    }
}
