// Reading a term as another kind.
#include "graph/compact.h"
#include "terms/term.h"

static bool is_plain(rw_dtype dtype) {
    return rw_dtype_is_float(dtype) || rw_dtype_is_integer(dtype) || dtype == RW_BOOL;
}

static const rw_tensor *any_tensor(rw_term term) {
    if (term.kind == RW_TERM_VALUE)
        return term.value->facts.constant;
    return term.kind == RW_TERM_TENSOR && term.tensor->data ? term.tensor : NULL;
}

const rw_tensor *rw_term_tensor(rw_term term) {
    const rw_tensor *tensor = any_tensor(term);
    return tensor && is_plain(tensor->dtype) ? tensor : NULL;
}

const rw_tensor *rw_term_sample(rw_term term) {
    const rw_tensor *start = term.kind == RW_TERM_VALUE ? rw_value_start(term.value) : NULL;
    return rw_term_tensor(start ? rw_tensor_term(start) : term);
}

rw_term rw_tensor_element(rw_scope *scope, const rw_tensor *tensor, int64_t index) {
    if (rw_dtype_is_float(tensor->dtype))
        return rw_stored_float(rw_tensor_real(tensor, index), tensor->dtype);
    int64_t integer = rw_tensor_integer(tensor, index);
    if (tensor->dtype == RW_U64 && integer < 0)
        return rw_undecided("an integer is too large");
    return tensor->dtype == RW_BOOL ? rw_bool_term(integer)
                                    : rw_int_term(rw_dim_of(scope->graph->shapes, integer));
}

// The parts along the first axis stay tensors, so that reading one row is cheap.
static rw_term tensor_content(rw_scope *scope, const rw_tensor *tensor) {
    if (tensor->rank == 0)
        return rw_tensor_element(scope, tensor, 0);
    if (tensor->sizes[0] > RW_MAX_LIST)
        return rw_undecided("a constant is too long to read as a list");
    int count = (int)tensor->sizes[0];
    rw_term *items = rw_alloc_unzeroed(scope->scratch, count, sizeof *items);
    for (int i = 0; i < count; i++) {
        if (tensor->rank == 1) {
            items[i] = rw_tensor_element(scope, tensor, i);
            RW_PASS_ON(items[i]);
            continue;
        }
        rw_tensor *part = RW_NEW(scope->scratch, rw_tensor, 1);
        *part = rw_tensor_header(tensor->dtype, tensor->rank - 1, tensor->sizes + 1);
        part->data = (char *)tensor->data + i * rw_tensor_bytes(part);
        items[i] = rw_tensor_term(part);
    }
    return rw_list_term(items, count);
}

static rw_term symbolic_content(rw_scope *scope, const rw_facts *facts, int axis, int64_t *next) {
    if (axis == facts->shape->rank)
        return rw_int_term(rw_facts_element(scope->graph->shapes, facts, (*next)++));
    rw_term list = RW_EMPTY_LIST;
    for (int64_t i = 0; i < facts->shape->dims[axis]; i++)
        rw_list_push(scope, &list, symbolic_content(scope, facts, axis + 1, next));
    return list;
}

static rw_term shape_content(rw_scope *scope, const rw_shape *shape) {
    if (shape->rank < 0)
        return rw_undecided("the rank is unknown");
    rw_term *items = rw_alloc_unzeroed(scope->scratch, shape->rank, sizeof *items);
    for (int axis = 0; axis < shape->rank; axis++)
        items[axis] = rw_int_term(shape->dims[axis]);
    return rw_list_term(items, shape->rank);
}

rw_term rw_term_content(rw_scope *scope, rw_term term) {
    if (term.kind == RW_TERM_SHAPE)
        return shape_content(scope, term.shape);
    if (term.kind != RW_TERM_VALUE && term.kind != RW_TERM_TENSOR)
        return term;
    const rw_tensor *tensor = rw_term_tensor(term);
    if (tensor)
        return tensor_content(scope, tensor);
    const rw_facts *facts = term.kind == RW_TERM_VALUE ? &term.value->facts : NULL;
    if (facts && facts->shape && rw_dtype_is_integer(facts->dtype)) {
        int64_t count = facts->shape->count, next = 0;
        if (count == 0 && facts->shape->rank == 1)
            return RW_EMPTY_LIST;
        if (count > 0 && count <= RW_MAX_SYMBOLIC_ELEMENTS)
            return symbolic_content(scope, facts, 0, &next);
    }
    return rw_undecided("a value is not a constant");
}

rw_term rw_convert_to_number(rw_scope *scope, rw_term term) {
    if (term.kind == RW_TERM_VALUE || term.kind == RW_TERM_TENSOR) {
        const rw_tensor *tensor = rw_term_tensor(term);
        if (tensor)
            return rw_tensor_count(tensor) == 1 ? rw_tensor_element(scope, tensor, 0)
                                                : rw_undecided("a constant is not one number");
        term = rw_term_content(scope, term);
        while (term.kind == RW_TERM_LIST && term.count == 1)
            term = term.items[0];
    }
    return term.kind >= RW_TERM_UNDECIDED && term.kind <= RW_TERM_FLOAT
               ? term
               : rw_undecided("a number is wanted");
}

rw_term rw_convert_to_list(rw_scope *scope, rw_term term) {
    term = rw_term_content(scope, term);
    return term.kind == RW_TERM_LIST || rw_is_undecided(term) ? term
                                                              : rw_undecided("a list is wanted");
}

static rw_term as_number(rw_scope *scope, rw_term term, rw_term_kind kind) {
    term = rw_term_number(scope, term);
    if (term.kind == kind || rw_is_undecided(term))
        return term;
    if (term.kind == RW_TERM_FLOAT)
        return rw_undecided("a float is no int or bool");
    if (!rw_term_is_known(term))
        return rw_undecided("a size is unknown");
    if (kind == RW_TERM_FLOAT)
        return rw_float_term((double)term.integer);
    return kind == RW_TERM_INT ? rw_int_term(term.integer) : rw_bool_term(term.integer);
}

static rw_term as_shape(rw_scope *scope, rw_term term) {
    rw_term list = rw_term_needed_as(scope, term, RW_TERM_INT, 1);
    RW_PASS_ON(list);
    rw_dim *dims = RW_NEW(scope->scratch, rw_dim, list.count);
    for (int axis = 0; axis < list.count; axis++) {
        dims[axis] = list.items[axis].integer;
        if (list.items[axis].kind != RW_TERM_INT || (dims[axis] < 0 && rw_dim_is_known(dims[axis])))
            return rw_undecided("a shape has a negative size");
    }
    return rw_shape_term(rw_shape_of(scope->graph->shapes, list.count, dims));
}

static rw_term op_of(rw_scope *scope, const rw_value *value) {
    rw_op_name *name = RW_NEW(scope->scratch, rw_op_name, 1);
    const rw_op *op = value->node->op;
    *name = (rw_op_name){op->dialect, op->name, .key = op->key};
    return rw_op_term(name);
}

// Kept apart from rw_term_as, whose common cases then need no stack frame.
__attribute__((noinline)) static rw_term as_single(rw_scope *scope, rw_term term,
                                                   rw_term_kind kind) {
    if (kind >= RW_TERM_BOOL && kind <= RW_TERM_FLOAT)
        return as_number(scope, term, kind);
    if (kind == RW_TERM_SHAPE)
        return as_shape(scope, term);
    if (kind == RW_TERM_LIST)
        return rw_term_list(scope, term);
    if (kind == RW_TERM_STRING && term.kind == RW_TERM_OP)
        return rw_string_term(term.op->name);
    if (kind == RW_TERM_STRING && term.kind == RW_TERM_VALUE)
        return rw_string_term(term.value->node->op->name);
    if (kind == RW_TERM_OP && term.kind == RW_TERM_VALUE)
        return op_of(scope, term.value);
    if (kind == RW_TERM_TENSOR && any_tensor(term))
        return rw_tensor_term(any_tensor(term));
    return rw_undecided("a term is of the wrong type");
}

// Copies the list only if an item changes.
__attribute__((noinline)) static rw_term as_list_of(rw_scope *scope, rw_term term,
                                                    rw_term_kind kind, int depth, bool needed) {
    rw_term list = rw_term_list(scope, term), *copy = NULL;
    RW_PASS_ON(list);
    for (int i = 0; i < list.count && (kind != RW_TERM_NONE || depth > 1); i++) {
        if (depth == 1 && list.items[i].kind == kind)
            continue;
        rw_term item =
            (needed ? rw_term_needed_as : rw_term_as)(scope, list.items[i], kind, depth - 1);
        RW_PASS_ON(item);
        if (!copy)
            copy = rw_duplicate(scope->scratch, list.items, list.count, sizeof *copy);
        copy[i] = item;
    }
    return copy ? rw_list_term(copy, list.count) : list;
}

rw_term rw_term_as(rw_scope *scope, rw_term term, rw_term_kind kind, int list_depth) {
    if (term.kind == RW_TERM_NONE || rw_is_undecided(term))
        return term;
    if (list_depth > 0)
        return as_list_of(scope, term, kind, list_depth, false);
    return kind == RW_TERM_NONE || kind == term.kind ? term : as_single(scope, term, kind);
}

rw_term rw_term_needed_as(rw_scope *scope, rw_term term, rw_term_kind kind, int list_depth) {
    if (list_depth == 1 && kind == RW_TERM_NONE)
        return rw_term_list(scope, term);
    if (list_depth > 0)
        return as_list_of(scope, term, kind, list_depth, true);
    if (term.kind == RW_TERM_NONE && kind != RW_TERM_NONE)
        return rw_undecided("a term is `none`");
    return rw_term_as(scope, term, kind, 0);
}

bool rw_term_is_known(rw_term term) {
    if (term.kind == RW_TERM_SHAPE)
        return term.shape->count >= 0;
    for (int i = 0; term.kind == RW_TERM_LIST && i < term.count; i++)
        if (!rw_term_is_known(term.items[i]))
            return false;
    return term.kind == RW_TERM_INT ? rw_dim_is_known(term.integer) : !rw_is_undecided(term);
}

RW_FUNCTION(op_of, rw_term value) {
    return op_of(scope, value.value);
}

RW_FUNCTION(name, rw_term op) {
    return rw_term_as(scope, op, RW_TERM_STRING, 0);
}
