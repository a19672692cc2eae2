// Making constants of numbers, lists and tensors.
#include "terms/term.h"

#include <math.h>

rw_dtype rw_natural_dtype(rw_scope *scope, rw_term data, rw_dtype integers) {
    if (data.kind == RW_TERM_VALUE || data.kind == RW_TERM_TENSOR)
        return data.kind == RW_TERM_VALUE ? data.value->facts.dtype : data.tensor->dtype;
    if (data.kind == RW_TERM_FLOAT || data.kind == RW_TERM_BOOL)
        return data.kind == RW_TERM_FLOAT ? RW_F32 : RW_BOOL;
    if (data.kind == RW_TERM_INT)
        return integers == RW_I32 && data.integer != (int32_t)data.integer ? RW_I64 : integers;
    rw_term list = rw_term_list(scope, data);
    for (int i = 0; list.kind == RW_TERM_LIST && i < list.count; i++) {
        rw_dtype item = rw_natural_dtype(scope, list.items[i], integers);
        if (!rw_dtype_is_integer(item))
            return item;
        integers = item == RW_I64 ? item : integers;
    }
    return integers;
}

static void store_real(rw_scope *scope, rw_tensor *tensor, int64_t index, double real) {
    rw_tensor_set_real(tensor, index, real);
    double stored = rw_tensor_real(tensor, index);
    if (isinf(stored) ? isfinite(real) : stored == 0 && real != 0)
        rw_scope_note(scope, (rw_note){.kind = RW_OUT_OF_RANGE});
}

static bool store_number(rw_scope *scope, rw_tensor *tensor, int64_t index, rw_term number) {
    if (number.kind < RW_TERM_BOOL || number.kind > RW_TERM_FLOAT || !rw_term_is_known(number))
        return false;
    bool is_float = number.kind == RW_TERM_FLOAT;
    if (rw_dtype_is_float(tensor->dtype)) {
        store_real(scope, tensor, index, is_float ? number.real : (double)number.integer);
        return true;
    }
    if (is_float && (number.real != trunc(number.real) || fabs(number.real) >= 0x1p63))
        return false;
    int64_t integer = is_float ? (int64_t)number.real : number.integer;
    rw_tensor_set_integer(tensor, index, integer);
    return rw_tensor_integer(tensor, index) == integer && (integer >= 0 || tensor->dtype != RW_U64);
}

static bool store_data(rw_scope *scope, rw_tensor *tensor, rw_term data, int axis, int64_t *next) {
    data = rw_term_content(scope, data);
    if (axis == tensor->rank)
        return store_number(scope, tensor, (*next)++, data);
    if (data.kind != RW_TERM_LIST || data.count != tensor->sizes[axis])
        return false;
    for (int i = 0; i < data.count; i++)
        if (!store_data(scope, tensor, data.items[i], axis + 1, next))
            return false;
    return true;
}

rw_term rw_term_to_tensor(rw_scope *scope, rw_term data, rw_dtype dtype) {
    RW_PASS_ON(data);
    rw_term ready = rw_term_as(scope, data, RW_TERM_TENSOR, 0);
    if (ready.kind == RW_TERM_TENSOR && ready.tensor->dtype == dtype)
        return rw_tensor_term(
            rw_duplicate(scope->graph->arena, ready.tensor, 1, sizeof(rw_tensor)));

    rw_tensor header = {.dtype = dtype};
    if (ready.kind == RW_TERM_TENSOR)
        header = rw_tensor_header(dtype, ready.tensor->rank, ready.tensor->sizes);
    rw_term inner = ready.kind == RW_TERM_TENSOR ? RW_NONE : rw_term_content(scope, data);
    while (inner.kind == RW_TERM_LIST && header.rank < RW_MAX_RANK) {
        header.sizes[header.rank++] = inner.count;
        inner = inner.count ? rw_term_content(scope, inner.items[0]) : RW_NONE;
    }
    RW_PASS_ON(inner);
    int64_t next = 0, count = rw_count_sizes(header.rank, header.sizes);
    bool is_plain = rw_dtype_is_float(dtype) || rw_dtype_is_integer(dtype) || dtype == RW_BOOL;
    if (is_plain && count >= 0 && count <= RW_MAX_LIST) {
        rw_tensor *tensor = rw_graph_tensor(scope->graph, dtype, header.rank, header.sizes);
        if (store_data(scope, tensor, data, 0, &next))
            return rw_tensor_term(tensor);
    }
    return rw_undecided(rw_format(scope->scratch, "%s cannot be a constant of %s",
                                  rw_term_text(scope, data), rw_dtype_name(dtype)));
}

RW_FUNCTION(constant, rw_term data, rw_term dtype) {
    rw_term tensor = rw_term_to_tensor(scope, data, (rw_dtype)dtype.integer);
    RW_PASS_ON(tensor);
    rw_value *value = rw_constant_new(scope->graph, tensor.tensor);
    rw_scope_note(scope, (rw_note){.kind = RW_BUILT, .node = value->node});
    return rw_value_term(value);
}

rw_term rw_term_to_value(rw_scope *scope, rw_term term, rw_dtype dtype) {
    if (term.kind == RW_TERM_VALUE)
        return term;
    if (!dtype)
        dtype = rw_natural_dtype(scope, term, scope->builds_twins ? RW_I64 : RW_I32);
    return rw_fn_constant(scope, term, rw_dtype_term(dtype));
}
