// The built-in functions on the shapes and the data of values.
#include "terms/term.h"

#include <math.h>
#include <string.h>

RW_FUNCTION(shape, rw_term value) {
    return rw_shape_term(value.value->facts.shape);
}

RW_FUNCTION(rank, rw_term value) {
    const rw_shape *shape = value.value->facts.shape;
    return shape && shape->rank >= 0 ? rw_int_term(shape->rank)
                                     : rw_undecided("the rank is unknown");
}

RW_FUNCTION(dim, rw_term value, rw_term axis) {
    return rw_term_index(scope, rw_fn_shape(scope, value), axis);
}

RW_FUNCTION(size, rw_term value) {
    rw_term shape = rw_fn_shape(scope, value);
    RW_PASS_ON(shape);
    return rw_int_term(rw_shape_size(scope->graph->shapes, shape.shape));
}

RW_FUNCTION(is_static, rw_term value) {
    return rw_bool_term(rw_term_is_known(rw_fn_shape(scope, value)));
}

RW_FUNCTION(broadcast, rw_term a, rw_term b) {
    return rw_shape_term(rw_shape_broadcast(scope->graph->shapes, a.shape, b.shape));
}

RW_FUNCTION(is_const, rw_term value) {
    return rw_bool_term(rw_is_constant(value));
}

static bool is_too_large(rw_term data) {
    const rw_tensor *tensor = rw_term_tensor(data);
    return tensor && rw_tensor_count(tensor) > RW_MAX_LIST;
}

RW_FUNCTION(data, rw_term value) {
    if (is_too_large(value))
        return rw_undecided("a constant is too large to read as lists");
    rw_term content = rw_term_content(scope, value), lists = RW_EMPTY_LIST;
    if (content.kind != RW_TERM_LIST)
        return content;
    for (int i = 0; i < content.count; i++)
        rw_list_push(scope, &lists, rw_fn_data(scope, content.items[i]));
    return lists;
}

static void push_leaves(rw_scope *scope, rw_term *leaves, rw_term data) {
    if (data.kind != RW_TERM_LIST)
        rw_list_push(scope, leaves, data);
    for (int i = 0; data.kind == RW_TERM_LIST && i < data.count; i++)
        push_leaves(scope, leaves, data.items[i]);
}

RW_FUNCTION(elements, rw_term value) {
    rw_term leaves = RW_EMPTY_LIST;
    if (value.kind != RW_TERM_NONE)
        push_leaves(scope, &leaves, rw_fn_data(scope, value));
    return leaves;
}

// The elements of a constant, read in place, or else those of lists.
typedef struct element_source {
    const rw_tensor *tensor;
    rw_term list;
    int64_t count;
} element_source;

static element_source elements_of(rw_scope *scope, rw_term value) {
    const rw_tensor *tensor = rw_term_sample(value);
    rw_term list = tensor ? RW_EMPTY_LIST : rw_fn_elements(scope, value);
    return (element_source){tensor, list, tensor ? rw_tensor_count(tensor) : list.count};
}

static rw_term element_at(rw_scope *scope, const element_source *source, int64_t index) {
    RW_PASS_ON(source->list);
    if (index >= source->count)
        return rw_undecided("there are no elements");
    return source->tensor ? rw_tensor_element(scope, source->tensor, index)
                          : rw_term_number(scope, source->list.items[index]);
}

RW_FUNCTION(uniform, rw_term value) {
    element_source source = elements_of(scope, value);
    rw_term first = element_at(scope, &source, 0);
    for (int64_t i = 1; i < source.count && !rw_is_undecided(first); i++) {
        rw_term other = element_at(scope, &source, i);
        // The bits are compared, which tells 0 from -0.
        if (other.kind != first.kind || other.integer != first.integer)
            return rw_undecided("the elements differ");
    }
    return first;
}

static bool is_nan(rw_term number) {
    return number.kind == RW_TERM_FLOAT && isnan(number.real);
}

RW_FUNCTION(all_finite, rw_term value) {
    element_source source = elements_of(scope, value);
    RW_PASS_ON(source.list);
    for (int64_t i = 0; i < source.count; i++) {
        rw_term element = element_at(scope, &source, i);
        if (element.kind == RW_TERM_FLOAT && !isfinite(element.real))
            return rw_bool_term(false);
    }
    return rw_bool_term(true);
}

// Guards ask this of whole weights, which are too many to make a term of each.
static float extreme_float(const char *data, int64_t count, bool largest) {
    float sign = largest ? 1 : -1, best = -INFINITY;
    for (int64_t i = 0; i < count; i++) {
        float element; // A mapped file's tensors may be unaligned.
        memcpy(&element, data + i * (int64_t)sizeof element, sizeof element);
        if (sign * element <= best)
            continue;
        if (isnan(element))
            return NAN;
        best = sign * element;
    }
    return sign * best;
}

// A NaN wins.
static rw_term extreme_element(rw_scope *scope, rw_term value, bool largest) {
    element_source source = elements_of(scope, value);
    if (source.tensor && source.tensor->dtype == RW_F32 && source.count)
        return rw_stored_float(extreme_float(source.tensor->data, source.count, largest), RW_F32);
    rw_term best = element_at(scope, &source, 0);
    for (int64_t i = 1; i < source.count && !is_nan(best); i++) {
        rw_term next = element_at(scope, &source, i);
        rw_term wins = largest ? rw_term_less(scope, best, next) : rw_term_less(scope, next, best);
        RW_PASS_ON(wins);
        if (rw_is_true(wins) || is_nan(next))
            best = next;
    }
    return best;
}

RW_FUNCTION(min_element, rw_term value) {
    return extreme_element(scope, value, false);
}

RW_FUNCTION(max_element, rw_term value) {
    return extreme_element(scope, value, true);
}
