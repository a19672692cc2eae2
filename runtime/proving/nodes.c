// The graph of a case: its dtypes, its attributes and its nodes.
#include "proving/cases.h"

#include "graph/op_ids.h"
#include "proving/scalars.h"

#include <string.h>

rw_subject *rw_resolved(rw_subject *of) {
    while (of->same_as)
        of = of->same_as;
    return of;
}

static rw_dtype choose_dtype(rw_case *current) {
    return (rw_dtype)(RW_F32 + rw_decide(current, RW_BOOL - RW_F32 + 1));
}

static rw_leaf *new_leaf(rw_case *current, rw_leaf outline) {
    rw_leaf *leaf = rw_duplicate(current->arena, &outline, 1, sizeof outline);
    RW_PUSH(current->arena, current->all_leaves, leaf);
    return leaf;
}

static rw_value *make_input(rw_case *current, const rw_subject *of, rw_dtype dtype) {
    static const rw_sizes any_shape = {.rank = -1};
    rw_value *value =
        rw_parameter_new(current->scope.graph, dtype ? dtype : choose_dtype(current), &any_shape);
    current->scope.complete(value->node, NULL);
    rw_map_put(&current->leaves, value,
               new_leaf(current, (rw_leaf){value->facts.dtype, value, of->is_constant}));
    return value;
}

rw_value *rw_make_view(rw_case *current, const rw_subject *view, rw_value *below) {
    rw_graph *graph = current->scope.graph;
    rw_node *node = rw_node_new(graph, graph->module->context->identity, 1, 1);
    rw_use_set(node->inputs, below);
    node->outputs->facts.dtype = below->facts.dtype;
    node->outputs->facts.shape = rw_shape_unknown(
        graph->shapes, "view", (rw_dim[]){(intptr_t)view, rw_shape_key(below->facts.shape)}, 2);
    rw_map_put(&current->views, node, (void *)view);
    return node->outputs;
}

// ---- Attributes

const rw_loose_attr *rw_find_loose_attr(const rw_case *current, const rw_node *node,
                                        const char *name) {
    for (size_t i = 0; i < current->loose_attrs.count; i++) {
        const rw_loose_attr *each = &current->loose_attrs.items[i];
        if (each->node == node && (!name || !strcmp(each->name, name)))
            return each;
    }
    return NULL;
}

// The engine refuses a match with another value than the default, unless the rule reads it.
static bool may_differ(const rw_case *current, const rw_subject *of, const char *name) {
    const rw_case_list *list = current->list;
    bool is_read = list->frees_attrs || of->takes_any_attr;
    for (size_t i = 0; i < list->read_attrs.count; i++)
        is_read |= !strcmp(list->read_attrs.items[i], name);
    return is_read;
}

static bool is_closed(const rw_sexpr *expression) {
    bool closed = !rw_sexpr_is(expression, "variable");
    for (int i = 0; closed && i < expression->count; i++)
        closed = is_closed(&expression->items[i]);
    return closed;
}

static bool take_literal(rw_case *current, const rw_subject *of, rw_attr *attr) {
    for (size_t i = 0; i < of->attrs.count; i++) {
        const rw_subject *test = of->attrs.items[i];
        if (strcmp(test->name, attr->name) != 0 || !test->expression ||
            !is_closed(test->expression))
            continue;
        rw_guess literal = rw_guess_of(current, test->expression, false);
        rw_attr declared = *attr;
        if (literal.kind == RW_KNOWN && literal.term.kind >= RW_TERM_BOOL &&
            literal.term.kind <= RW_TERM_DTYPE && !attr->is_list &&
            !(attr->kind == RW_ATTR_FLOAT &&
              rw_is_true(rw_term_equal(&current->scope, literal.term, rw_int_term(0)))) &&
            rw_term_to_attr(&current->scope, literal.term, &declared, attr))
            return true;
    }
    return false;
}

static void choose_attr(rw_case *current, const rw_subject *of, rw_node *node,
                        const rw_attr_declaration *declared) {
    static const rw_bytes formats[] = {{"NHWC", 4}, {"NCHW", 4}};
    rw_attr attr = declared->value;
    if (declared->has_default && !may_differ(current, of, attr.name)) {
        rw_map_put(&current->defaulted, node, node);
        return;
    }
    if (take_literal(current, of, &attr)) {
        // The test that asked for it will pass.
    } else if (attr.kind == RW_ATTR_BOOL && !attr.is_list) {
        attr.i = rw_decide(current, 2);
    } else if (attr.kind == RW_ATTR_TYPE && !attr.is_list) {
        attr.i = choose_dtype(current);
    } else if (node->op->key == RW_OP_BiasAdd && attr.kind == RW_ATTR_STRING) {
        attr.s = formats[rw_decide(current, 2)];
    } else {
        bool is_float = attr.kind == RW_ATTR_FLOAT && !attr.is_list && declared->has_default;
        RW_PUSH(current->arena, current->loose_attrs,
                (rw_loose_attr){node, attr.name,
                                is_float ? new_leaf(current, (rw_leaf){.dtype = RW_F32}) : NULL});
        return;
    }
    rw_node_set_attr(node, attr);
}

// ---- Nodes

static const rw_port_declaration *operand_port(const rw_op *op, int index) {
    const rw_op_declaration *declared = op->declaration;
    return &declared->operands[declared->operands->variadic ? 0 : index];
}

// The op stands for its twins, of any version.
static uint32_t allowed_dtypes(const rw_case *current, const rw_subject *of, int index) {
    uint32_t allowed = rw_port_dtypes(operand_port(of->op, index), 0);
    for (const rw_sexpr *op = of->ops->items; op < of->ops->items + of->ops->count; op++) {
        if ((uint64_t)rw_sexpr_integer(&op->items[3]) != of->op->key)
            continue;
        for (int version = 0; version <= RW_LAST_ONNX_OPSET; version++) {
            const rw_op *twin = rw_context_op_with_key(current->list->context,
                                                       (uint64_t)rw_sexpr_integer(&op->items[2]),
                                                       (rw_versions){version, version});
            allowed |= twin ? rw_port_dtypes(operand_port(twin, index), 0) : 0;
        }
    }
    return allowed;
}

static bool share_dtype(const rw_port_declaration *a, const rw_port_declaration *b) {
    return a->type_attr && b->type_attr && !strcmp(a->type_attr, b->type_attr);
}

// The dtype that the declaration ties the operand to, if that is known yet.
static rw_dtype tied_dtype(const rw_op *op, rw_value *const *operands, int index, rw_dtype result) {
    const rw_port_declaration *port = operand_port(op, index);
    const rw_attr_declaration *type = port->type_attr ? rw_op_attr(op, port->type_attr) : NULL;
    if (port->dtype || (type && type->value.is_list))
        return port->dtype;
    for (int i = 0; i < index; i++)
        if (operands[i] && share_dtype(port, operand_port(op, i)))
            return operands[i]->facts.dtype;
    return share_dtype(port, op->declaration->outputs) ? result : RW_UNKNOWN_DTYPE;
}

static rw_value *make_node(rw_case *current, rw_subject *of, rw_dtype dtype) {
    int count = of->operand_count;
    while (count && rw_resolved(of->operands[count - 1])->kind == RW_SUBJECT_ABSENT)
        count--;
    rw_value **operands = RW_NEW(current->arena, rw_value *, count + 1);
    for (int i = 0; i < count; i++) {
        operands[i] =
            rw_make_value(current, of->operands[i], tied_dtype(of->op, operands, i, dtype));
        uint32_t bit = operands[i] ? 1U << operands[i]->facts.dtype : 0;
        if (bit && !(rw_port_dtypes(operand_port(of->op, i), 0) & bit) &&
            !(allowed_dtypes(current, of, i) & bit))
            rw_dismiss_case(current);
    }
    rw_node *node = rw_node_new(current->scope.graph, of->op, count, 1);
    for (int i = 0; i < count; i++)
        rw_use_set(&node->inputs[i], operands[i]);
    const rw_op_declaration *declared = of->op->declaration;
    for (int i = 0; i < declared->attr_count; i++)
        if (!declared->attrs[i].derived)
            choose_attr(current, of, node, &declared->attrs[i]);
    rw_error error;
    bool is_valid = current->scope.complete(node, &error);
    // Such a node has stand-ins for some attributes, which prove nothing.
    if (rw_find_loose_attr(current, node, NULL) && !rw_has_scalar_meaning(of->op) &&
        (!is_valid || !declared->rules))
        RW_GIVE_UP(current->arena, "%s is not elementwise, or has open attributes", of->op->name);
    if (!is_valid && error.status == RW_INVALID)
        rw_dismiss_case(current);
    if (!is_valid || !node->outputs->facts.dtype)
        RW_GIVE_UP(current->arena, "nothing is known of what %s gives", of->op->name);
    rw_map_put(&current->subjects, node, of);
    return node->outputs;
}

rw_value *rw_make_value(rw_case *current, rw_subject *of, rw_dtype dtype) {
    of = rw_resolved(of);
    if (of->kind == RW_SUBJECT_ABSENT)
        return NULL;
    if (of->is_being_made)
        RW_GIVE_UP(current->arena, "its pattern has a value equal to its own operand");
    if (!of->is_made) {
        of->is_being_made = true;
        rw_value *made =
            of->is_view ? rw_make_view(current, of, rw_make_value(current, of->operands[0], dtype))
            : of->op    ? make_node(current, of, dtype)
                        : make_input(current, of, dtype);
        of->guess = rw_known(rw_value_term(made));
        of->is_made = true;
        of->is_being_made = false;
    }
    if (dtype && of->guess.term.value->facts.dtype != dtype)
        rw_dismiss_case(current);
    return of->guess.term.value;
}
