// Comparing what a rule made with what an example expects.
#include "testing/tester.h"

// The two nodes whose nested graphs are being compared.
typedef struct frame {
    const rw_node *a, *b;
    const struct frame *outer;
} frame;

enum { MAX_OPERANDS = 64 };

static bool values_alike(const rw_value *a, const rw_value *b, const frame *within);

static int parameter_index(const rw_value *value) {
    const rw_graph *graph = value->node->graph;
    for (size_t i = 0; i < graph->parameters.count; i++)
        if (graph->parameters.items[i] == value)
            return (int)i;
    return -1;
}

// What the holder passes for a parameter, or NULL if that is a formal.
static const rw_value *capture_for(const rw_node *holder, const rw_value *parameter) {
    int from_end = (int)parameter->node->graph->parameters.count - parameter_index(parameter);
    return from_end <= holder->capture_count ? holder->inputs[holder->input_count - from_end].value
                                             : NULL;
}

static bool results_alike(const rw_graph *a, const rw_graph *b, const frame *within) {
    bool alike = a->results->input_count == b->results->input_count;
    for (int i = 0; alike && i < a->results->input_count; i++)
        alike = values_alike(a->results->inputs[i].value, b->results->inputs[i].value, within);
    return alike;
}

static bool attrs_alike(const rw_node *a, const rw_node *b, const frame *within) {
    const rw_op_declaration *op = a->op->declaration;
    for (int i = 0; i < op->attr_count; i++) {
        const rw_attr_declaration *attr = &op->attrs[i];
        const rw_attr *left = rw_node_attr(a, attr->value.name);
        const rw_attr *right = rw_node_attr(b, attr->value.name);
        if (attr->derived || left == right)
            continue;
        if (!left || !right)
            return false;
        if (left->kind == RW_ATTR_GRAPH && !left->is_list
                ? !results_alike(left->graph, right->graph, &(frame){a, b, within})
                : !rw_attr_equal(left, right))
            return false;
    }
    return true;
}

static bool operands_alike(const rw_node *a, const rw_node *b, const frame *within) {
    int count = a->input_count - a->capture_count;
    bool commutes = (a->op->traits & RW_COMMUTATIVE) && count <= MAX_OPERANDS;
    bool taken[MAX_OPERANDS] = {0};
    for (int i = 0; i < count; i++) {
        int j = commutes ? 0 : i, end = commutes ? count : i + 1;
        while (j < end && ((commutes && taken[j]) ||
                           !values_alike(a->inputs[i].value, b->inputs[j].value, within)))
            j++;
        if (j == end)
            return false;
        taken[commutes ? j : 0] = true;
    }
    return true;
}

static const rw_value *through_identities(const rw_value *value) {
    while (value && value->node->op == value->node->graph->module->context->identity)
        value = value->node->inputs->value;
    return value;
}

static bool values_alike(const rw_value *a, const rw_value *b, const frame *within) {
    a = through_identities(a);
    b = through_identities(b);
    if (!a || !b)
        return a == b;
    const rw_value *outer_a = within && a->fed ? capture_for(within->a, a) : NULL;
    const rw_value *outer_b = within && b->fed ? capture_for(within->b, b) : NULL;
    if (outer_a && outer_b)
        return values_alike(outer_a, outer_b, within->outer);
    const rw_tensor *left = (outer_a ? outer_a : a)->facts.constant;
    const rw_tensor *right = (outer_b ? outer_b : b)->facts.constant;
    if (left || right)
        return left && right && rw_tensors_close(left, right);
    if (a->fed || b->fed)
        return !outer_a && !outer_b && parameter_index(a) == parameter_index(b);
    const rw_node *x = a->node, *y = b->node;
    return a->port == b->port && x->op == y->op &&
           x->input_count - x->capture_count == y->input_count - y->capture_count &&
           attrs_alike(x, y, within) && operands_alike(x, y, within);
}

bool rw_graphs_alike(const rw_graph *a, const rw_graph *b) {
    return results_alike(a, b, NULL);
}
