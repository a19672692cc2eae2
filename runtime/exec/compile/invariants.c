#include "exec/compile/invariants.h"

#include "graph/op_ids.h"

static bool is_made_by(const rw_value *value, uint64_t op) {
    return value && !value->fed && value->node->op->key == op && value->node->input_count;
}

static rw_value *behind_identities(rw_value *value) {
    // The graph may be yet to be checked for cycles.
    for (int depth = 0; depth < 16 && is_made_by(value, RW_OP_Identity); depth++)
        value = value->node->inputs->value;
    return value;
}

rw_graph *rw_loop_function(const rw_node *loop, const char *name) {
    const rw_attr *attr = rw_node_attr(loop, name);
    rw_graph *function = attr && attr->kind == RW_ATTR_FUNC && !attr->is_list
                             ? rw_module_function(loop->graph->module, attr->func->name)
                             : NULL;
    return function && (int)function->parameters.count == loop->input_count ? function : NULL;
}

bool rw_is_handed_on(const rw_node *loop, int index) {
    const rw_graph *body = rw_loop_function(loop, "body");
    return body && index < body->results->input_count &&
           behind_identities(body->results->inputs[index].value) == body->parameters.items[index];
}

// What an invariant value of a loop of Enter nodes is outside it, or NULL.
static rw_value *before_frame(rw_value *value) {
    value = behind_identities(value);
    if (is_made_by(value, RW_OP_Enter) && rw_node_int(value->node, "is_constant"))
        return value->node->inputs->value;
    if (!is_made_by(value, RW_OP_Switch) || value->port != 1)
        return NULL;
    const rw_value *merged = value->node->inputs->value;
    if (!is_made_by(merged, RW_OP_Merge) || merged->node->input_count != 2)
        return NULL;
    const rw_value *entered = merged->node->inputs[0].value, *next = merged->node->inputs[1].value;
    return is_made_by(entered, RW_OP_Enter) && is_made_by(next, RW_OP_NextIteration) &&
                   next->use_count == 1 && behind_identities(next->node->inputs->value) == value
               ? entered->node->inputs->value
               : NULL;
}

// The same for a While, if there is one. Also gives the value's place among its operands.
static rw_value *before_loop(const rw_node *loop, rw_value *value, int *index) {
    if (!loop)
        return before_frame(value);
    const rw_graph *body = rw_loop_function(loop, "body");
    for (*index = 0; *index < loop->input_count; ++*index)
        if (body->parameters.items[*index] == behind_identities(value))
            return rw_is_handed_on(loop, *index) ? loop->inputs[*index].value : NULL;
    return NULL;
}

// Whether a list only goes round its loop, but for one reader. A body hands it on as `result`.
static bool is_read_only_by(const rw_value *list, const rw_node *reader, const rw_use *result,
                            int depth) {
    RW_EACH_USE (use, list) {
        const rw_node *user = use->user;
        if (user == reader || use == result)
            continue;
        if (user == user->graph->results || !depth)
            return false;
        uint64_t op = user->op->key;
        if (op == RW_OP_NextIteration) {
            const rw_use *back = user->output_count ? user->outputs->uses : NULL;
            const rw_value *current = behind_identities(reader->inputs->value);
            if (!back || !is_made_by(current, RW_OP_Switch) ||
                back->user != current->node->inputs->value->node)
                return false;
            continue;
        }
        if (op != RW_OP_Identity && !(user->op->traits & RW_CONTROL_FLOW))
            return false;
        for (int port = 0; port < user->output_count; port++)
            if (!is_read_only_by(&user->outputs[port], reader, result, depth - 1))
                return false;
    }
    return true;
}

static bool has_one_reader(const rw_node *loop, int index, const rw_value *list,
                           const rw_node *reader) {
    enum { DEEPEST = 8 };
    if (!loop)
        return is_read_only_by(list, reader, NULL, DEEPEST);
    const rw_graph *body = rw_loop_function(loop, "body"), *test = rw_loop_function(loop, "cond");
    return test && list->use_count == 1 && !test->parameters.items[index]->use_count &&
           (index >= loop->output_count || !loop->outputs[index].use_count) &&
           is_read_only_by(body->parameters.items[index], reader, &body->results->inputs[index],
                           DEEPEST);
}

// An operand spells an unknown shape as a scalar.
static void forget_shape(rw_use *operand) {
    rw_graph *graph = operand->user->graph;
    rw_dtype dtype = rw_node_dtype(operand->user, "shape_type");
    rw_tensor *unknown = rw_graph_tensor(graph, dtype ? dtype : RW_I32, 0, NULL);
    rw_tensor_set_integer(unknown, 0, -1);
    rw_value *constant = rw_constant_new(graph, unknown);
    rw_node_set_name(constant->node, rw_graph_fresh_name(graph, "any_shape", 9));
    rw_use_set(operand, constant);
}

static void multiply_rows(rw_node *maker, rw_value *weights) {
    rw_graph *graph = maker->graph;
    const rw_op *op = rw_context_find_op(graph->module->context, RW_TF_DIALECT, "BatchMatMulV2", 0);
    rw_node *product = rw_node_new(graph, op, 2, 1);
    rw_node_set_name(product, rw_graph_fresh_name(graph, "all_turns", 9));
    rw_node_set_attr(product, rw_type_attr("T", RW_F32));
    rw_use_set(&product->inputs[0], maker->inputs->value);
    rw_use_set(&product->inputs[1], weights);
    rw_use_set(maker->inputs, product->outputs);
    forget_shape(&maker->inputs[1]);
}

static bool hoist(const rw_node *loop, rw_node *product) {
    if (product->op->key != RW_OP_MatMul || product->input_count != 2 ||
        product->output_count != 1 || product->outputs->fed || product->control_count ||
        rw_node_dtype(product, "T") != RW_F32 || rw_node_int(product, "transpose_a") ||
        rw_node_int(product, "transpose_b"))
        return false;
    rw_value *item = product->inputs->value;
    if (!is_made_by(item, RW_OP_TensorListGetItem) || item->use_count != 1 ||
        item->node->input_count != 3)
        return false;
    int index = 0;
    rw_value *weights = before_loop(loop, product->inputs[1].value, &index);
    rw_value *list = before_loop(loop, item->node->inputs->value, &index);
    // Other weights might come of the list itself.
    const rw_value *source = behind_identities(weights);
    if (!source || source->node->input_count || source->node->control_count ||
        !is_made_by(list, RW_OP_TensorListFromTensor) || list->node->input_count != 2 ||
        !has_one_reader(loop, index, list, item->node))
        return false;
    multiply_rows(list->node, weights);
    forget_shape(&item->node->inputs[2]);
    rw_node_remove_attr(item->node, "_output_shapes");
    rw_value *operands[] = {item};
    rw_node_set_inputs(product, operands, 1);
    product->op = product->graph->module->context->identity;
    product->attr_count = 0;
    rw_node_set_attr(product, rw_type_attr("T", RW_F32));
    return true;
}

bool rw_hoist_products(rw_node *node) {
    if (node->op->key == RW_OP_MatMul)
        return hoist(NULL, node);
    const rw_graph *body = rw_loop_function(node, "body");
    bool any = false;
    for (rw_node *inner = body ? body->first : NULL; inner; inner = inner->next)
        any |= hoist(node, inner);
    return any;
}
