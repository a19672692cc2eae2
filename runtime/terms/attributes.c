// Attributes as terms, and terms as attributes.
#include "terms/term.h"

#include <string.h>

static rw_term sizes_term(rw_scope *scope, const rw_node *node, const rw_sizes *sizes) {
    rw_shapes *shapes = scope->graph->shapes;
    rw_dim identity = node->outputs->facts.identity, dims[RW_MAX_RANK];
    if (sizes->rank < 0 || sizes->rank > RW_MAX_RANK)
        return rw_shape_term(rw_shape_unknown(shapes, "attribute", &identity, 1));
    for (int axis = 0; axis < sizes->rank; axis++)
        dims[axis] = sizes->sizes[axis] >= 0
                         ? sizes->sizes[axis]
                         : rw_dim_unknown_size(shapes, "attribute", (rw_dim[]){identity, axis}, 2);
    return rw_shape_term(rw_shape_of(shapes, sizes->rank, dims));
}

static rw_term attr_term(rw_scope *scope, const rw_node *node, rw_attr attr) {
    if (attr.is_list) {
        rw_term list = RW_EMPTY_LIST;
        for (int i = 0; i < attr.count; i++)
            rw_list_push(scope, &list, attr_term(scope, node, rw_attr_item(&attr, i)));
        return list;
    }
    switch (attr.kind) {
    case RW_ATTR_BOOL: return rw_bool_term(attr.i);
    case RW_ATTR_INT: return rw_int_term(rw_dim_of(scope->graph->shapes, attr.i));
    case RW_ATTR_TYPE: return rw_dtype_term((rw_dtype)attr.i);
    case RW_ATTR_FLOAT: return rw_stored_float(attr.f, RW_F32);
    case RW_ATTR_STRING:
        return (rw_term){.kind = RW_TERM_STRING, .count = (int)attr.s.size, .text = attr.s.data};
    case RW_ATTR_SHAPE: return sizes_term(scope, node, attr.shape);
    case RW_ATTR_TENSOR: return rw_tensor_term(attr.tensor);
    case RW_ATTR_GRAPH: return rw_closure_of(scope, node, attr.graph);
    default:
        return (rw_term){.kind = RW_TERM_ATTR,
                         .attr = rw_duplicate(scope->scratch, &attr, 1, sizeof attr)};
    }
}

static bool names(const char *declared, const char *name) {
    return declared && !strcmp(declared, name);
}

// For a node that leaves out an attribute that follows from its operands, as ONNX's all do.
static rw_term implied_attribute(const rw_scope *scope, const rw_node *node, const char *name) {
    const rw_op_declaration *declared = node->op->declaration;
    for (int i = 0; i < declared->operand_count; i++) {
        rw_port_span span = rw_operand_span(node, node->input_count - node->capture_count, i);
        if (names(declared->operands[i].count_attr, name))
            return rw_int_term(span.count);
        if (!span.count || !names(declared->operands[i].type_attr, name))
            continue;
        const rw_value *operand =
            node == scope->expanded ? scope->stand_ins[span.first] : node->inputs[span.first].value;
        if (operand)
            return operand->facts.dtype ? rw_dtype_term(operand->facts.dtype)
                                        : rw_undecided("the dtype is unknown");
    }
    return RW_NONE;
}

rw_term rw_attribute(rw_scope *scope, rw_term value, const char *name) {
    if (value.kind != RW_TERM_VALUE)
        return value.kind <= RW_TERM_UNDECIDED ? value : rw_undecided("only a node has attributes");
    rw_node *node = value.value->node;
    rw_scope_note(scope, (rw_note){.kind = RW_READ, .node = node, .attr = name});
    if (!name)
        return RW_NONE;
    const rw_attr_declaration *declared = rw_op_attr(node->op, name);
    const rw_attr *own = rw_find_attr(node->attrs, node->attr_count, name);
    if (!own && declared && declared->derived) {
        rw_term implied = implied_attribute(scope, node, name);
        if (implied.kind != RW_TERM_NONE)
            return implied;
    }
    if (!own && !(declared && declared->has_default))
        return RW_NONE;
    rw_attr attr = own ? *own : declared->value;
    // ONNX writes truth values as integers.
    if (declared && attr.kind == RW_ATTR_INT && declared->value.kind == RW_ATTR_BOOL)
        attr.kind = RW_ATTR_BOOL;
    return attr_term(scope, node, attr);
}

RW_FUNCTION(attr, rw_term value, rw_term name) {
    return rw_attribute(scope, value, name.text);
}

// Each of these writes one item, in the form that an attribute's list has.

static bool store_integer(rw_scope *scope, rw_term term, rw_term_kind kind, int64_t *item) {
    term = rw_term_needed_as(scope, term, kind, 0);
    *item = term.integer;
    return rw_term_is_known(term);
}

static bool store_float(rw_scope *scope, rw_term term, float *item) {
    term = rw_term_needed_as(scope, term, RW_TERM_FLOAT, 0);
    *item = rw_is_undecided(term) ? 0 : (float)term.real;
    return !rw_is_undecided(term);
}

static bool store_string(rw_scope *scope, rw_term term, rw_bytes *item) {
    term = rw_term_needed_as(scope, term, RW_TERM_STRING, 0);
    if (rw_is_undecided(term))
        return false;
    *item = (rw_bytes){rw_copy_text(scope->graph->arena, term.text, term.count), term.count};
    return true;
}

static bool store_sizes(rw_scope *scope, rw_term term, rw_sizes *item) {
    *item = (rw_sizes){.rank = -1};
    if (term.kind == RW_TERM_SHAPE && term.shape->rank < 0)
        return true;
    rw_term list = rw_term_needed_as(scope, term, RW_TERM_INT, 1);
    if (rw_is_undecided(list))
        return false;
    int64_t *sizes = RW_NEW(scope->graph->arena, int64_t, list.count);
    for (int axis = 0; axis < list.count; axis++)
        sizes[axis] = list.items[axis].integer >= 0 ? list.items[axis].integer : -1;
    *item = (rw_sizes){.rank = list.count, .sizes = sizes};
    return true;
}

static bool store_tensor(rw_scope *scope, rw_term term, rw_tensor *item) {
    term = rw_term_to_tensor(scope, term, rw_natural_dtype(scope, term, RW_I32));
    if (rw_is_undecided(term))
        return false;
    *item = *term.tensor;
    return true;
}

static bool store_item(rw_scope *scope, rw_term term, rw_attr_kind kind, void *item) {
    switch (kind) {
    case RW_ATTR_BOOL: return store_integer(scope, term, RW_TERM_BOOL, item);
    case RW_ATTR_INT: return store_integer(scope, term, RW_TERM_INT, item);
    case RW_ATTR_TYPE: return store_integer(scope, term, RW_TERM_DTYPE, item);
    case RW_ATTR_FLOAT: return store_float(scope, term, item);
    case RW_ATTR_STRING: return store_string(scope, term, item);
    case RW_ATTR_SHAPE: return store_sizes(scope, term, item);
    case RW_ATTR_TENSOR: return store_tensor(scope, term, item);
    default: return false;
    }
}

bool rw_term_to_attr(rw_scope *scope, rw_term term, const rw_attr *declared, rw_attr *attr) {
    static const size_t item_sizes[RW_ATTR_FUNC + 1] = {
        [RW_ATTR_BOOL] = sizeof(int64_t),    [RW_ATTR_INT] = sizeof(int64_t),
        [RW_ATTR_TYPE] = sizeof(int64_t),    [RW_ATTR_FLOAT] = sizeof(float),
        [RW_ATTR_STRING] = sizeof(rw_bytes), [RW_ATTR_SHAPE] = sizeof(rw_sizes),
        [RW_ATTR_TENSOR] = sizeof(rw_tensor)};
    if (term.kind == RW_TERM_ATTR) {
        *attr = *term.attr;
        attr->name = declared->name;
        return true;
    }
    rw_term list = declared->is_list ? rw_term_list(scope, term) : rw_list_term(&term, 1);
    if (rw_is_undecided(list))
        return false;
    size_t size = item_sizes[declared->kind];
    char *items = rw_alloc(scope->graph->arena, list.count, size);
    for (int i = 0; i < list.count; i++)
        if (!store_item(scope, list.items[i], declared->kind, items + i * size))
            return false;
    *attr = (rw_attr){
        .kind = declared->kind, .is_list = true, .count = list.count, .ints = (void *)items};
    if (!declared->is_list)
        *attr = rw_attr_item(attr, 0);
    attr->name = declared->name;
    return true;
}
