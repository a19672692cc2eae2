// Logic and comparison, with a third answer for what cannot be decided.
#include "terms/term.h"

#include <math.h>
#include <string.h>

rw_term rw_term_not(rw_scope *scope, rw_term a) {
    a = rw_term_needed(scope, a, RW_TERM_BOOL);
    return rw_is_undecided(a) ? a : rw_bool_term(!a.integer);
}

rw_term rw_term_and(rw_scope *scope, rw_term a, rw_term b) {
    a = rw_term_needed(scope, a, RW_TERM_BOOL);
    b = rw_term_needed(scope, b, RW_TERM_BOOL);
    return rw_is_true(a) || rw_is_false(b) ? b : a;
}

rw_term rw_term_or(rw_scope *scope, rw_term a, rw_term b) {
    a = rw_term_needed(scope, a, RW_TERM_BOOL);
    b = rw_term_needed(scope, b, RW_TERM_BOOL);
    return rw_is_false(a) || rw_is_true(b) ? b : a;
}

static rw_term verdict(bool holds, bool fails) {
    return holds || fails ? rw_bool_term(holds) : rw_undecided("a size is unknown");
}

static bool floats_equal(rw_term a, rw_term b) {
    if (a.real == b.real || !isfinite(a.real) || !isfinite(b.real))
        return a.real == b.real;
    if (a.count < 0 || b.count < 0) {
        double roundoff = rw_dtype_epsilon((rw_dtype)(a.count < 0 ? -a.count : -b.count)) / 2;
        return fabs(a.real - b.real) <= roundoff * fmin(fabs(a.real), fabs(b.real));
    }
    if (a.count && b.count)
        return false;
    return a.count ? a.real == rw_round_to(b.real, (rw_dtype)a.count)
                   : b.real == rw_round_to(a.real, (rw_dtype)b.count);
}

typedef enum relation { EQUAL, LESS, LESS_EQUAL } relation;

static inline rw_term compare_sizes(rw_shapes *shapes, rw_dim a, rw_dim b, relation wanted) {
    if (rw_dim_is_known(a) && rw_dim_is_known(b))
        return rw_bool_term(a == b ? wanted != LESS : wanted != EQUAL && a < b);
    if (wanted == EQUAL)
        return verdict(a == b, a != b && rw_dim_differ(shapes, a, b));
    if (wanted == LESS)
        a = rw_dim_add(shapes, a, 1);
    return verdict(rw_dim_at_most(shapes, a, b),
                   rw_dim_at_most(shapes, rw_dim_add(shapes, b, 1), a));
}

static rw_term compare_numbers(rw_scope *scope, rw_term a, rw_term b, relation wanted) {
    a = rw_term_number(scope, a);
    b = rw_term_number(scope, b);
    RW_PASS_ON(a);
    RW_PASS_ON(b);
    rw_show_witness(scope, a, b);
    if (a.kind != RW_TERM_FLOAT && b.kind != RW_TERM_FLOAT)
        return compare_sizes(scope->graph->shapes, a.integer, b.integer, wanted);
    a = rw_term_needed(scope, a, RW_TERM_FLOAT);
    b = rw_term_needed(scope, b, RW_TERM_FLOAT);
    RW_PASS_ON(a);
    RW_PASS_ON(b);
    return rw_bool_term(floats_equal(a, b) ? wanted != LESS : wanted != EQUAL && a.real < b.real);
}

static int compare_strings(rw_term a, rw_term b) {
    int order = memcmp(a.text, b.text, a.count < b.count ? a.count : b.count);
    return order ? order : a.count - b.count;
}

rw_term rw_term_less(rw_scope *scope, rw_term a, rw_term b) {
    if (a.kind == RW_TERM_STRING && b.kind == RW_TERM_STRING)
        return rw_bool_term(compare_strings(a, b) < 0);
    return compare_numbers(scope, a, b, LESS);
}

rw_term rw_term_less_equal(rw_scope *scope, rw_term a, rw_term b) {
    if (a.kind == RW_TERM_STRING && b.kind == RW_TERM_STRING)
        return rw_bool_term(compare_strings(a, b) <= 0);
    return compare_numbers(scope, a, b, LESS_EQUAL);
}

static rw_term contents_equal(rw_scope *scope, rw_term a, rw_term b) {
    a = rw_term_content(scope, a);
    b = rw_term_content(scope, b);
    RW_PASS_ON(a);
    RW_PASS_ON(b);
    if (a.kind != RW_TERM_LIST || b.kind != RW_TERM_LIST || a.count != b.count)
        return rw_bool_term(false);
    rw_term all = rw_bool_term(true);
    for (int i = 0; i < a.count && !rw_is_false(all); i++)
        all = rw_term_and(scope, all, rw_term_equal(scope, a.items[i], b.items[i]));
    return all;
}

static bool is_number(rw_term term) {
    return term.kind >= RW_TERM_BOOL && term.kind <= RW_TERM_FLOAT;
}

static bool is_tensor(rw_term term) {
    return term.kind == RW_TERM_VALUE || term.kind == RW_TERM_TENSOR;
}

static rw_term all_elements_equal(rw_scope *scope, rw_term data, rw_term number) {
    const rw_tensor *tensor = rw_term_sample(data);
    if (!tensor)
        return compare_numbers(scope, data, number, EQUAL);
    int64_t count = rw_tensor_count(tensor);
    rw_term all = rw_bool_term(count > 0);
    for (int64_t i = 0; i < count && rw_is_true(all); i++)
        all = compare_numbers(scope, rw_tensor_element(scope, tensor, i), number, EQUAL);
    return all;
}

static bool tensors_equal(rw_scope *scope, rw_term a, rw_term b) {
    if (a.kind == RW_TERM_VALUE && b.kind == RW_TERM_VALUE &&
        (a.value == b.value || !a.value->facts.constant || !b.value->facts.constant))
        return a.value == b.value;
    a = rw_term_as(scope, a, RW_TERM_TENSOR, 0);
    b = rw_term_as(scope, b, RW_TERM_TENSOR, 0);
    return !rw_is_undecided(a) && !rw_is_undecided(b) && rw_tensor_equal(a.tensor, b.tensor);
}

static bool names_op(const rw_op_name *a, const rw_op_name *b) {
    for (; a; a = a->twin)
        if (a->key == b->key && !strcmp(a->name, b->name) && !strcmp(a->dialect, b->dialect))
            return true;
    return false;
}

// `a` is of the earlier kind, or of the same.
static rw_term ordered_equal(rw_scope *scope, rw_term a, rw_term b) {
    if (is_number(a) && is_number(b))
        return compare_numbers(scope, a, b, EQUAL);
    if (is_number(a) && is_tensor(b))
        return all_elements_equal(scope, b, a);
    if (is_tensor(a) && is_tensor(b))
        return rw_bool_term(tensors_equal(scope, a, b));
    if (a.kind == RW_TERM_STRING) {
        b = rw_term_needed(scope, b, RW_TERM_STRING);
        return rw_bool_term(b.kind == RW_TERM_STRING && a.count == b.count &&
                            !compare_strings(a, b));
    }
    if (b.kind == RW_TERM_OP) {
        a = rw_term_as(scope, a, RW_TERM_OP, 0);
        return rw_bool_term(a.kind == RW_TERM_OP && (names_op(a.op, b.op) || names_op(b.op, a.op)));
    }
    if (a.kind != b.kind)
        return a.kind == RW_TERM_NONE ? rw_bool_term(false) : contents_equal(scope, a, b);
    switch (a.kind) {
    case RW_TERM_NONE: return rw_bool_term(true);
    case RW_TERM_DTYPE: return rw_bool_term(a.integer == b.integer);
    case RW_TERM_ATTR: return rw_bool_term(rw_attr_equal(a.attr, b.attr));
    case RW_TERM_GRAPH:
        return rw_bool_term(a.closure == b.closure ||
                            (a.closure->graph && a.closure->graph == b.closure->graph));
    case RW_TERM_SHAPE:
        return a.shape == b.shape ? rw_bool_term(true) : contents_equal(scope, a, b);
    default: return contents_equal(scope, a, b);
    }
}

rw_term rw_term_equal(rw_scope *scope, rw_term a, rw_term b) {
    RW_PASS_ON(a);
    RW_PASS_ON(b);
    if (a.kind == RW_TERM_INT && b.kind == RW_TERM_INT && !scope->witness)
        return compare_sizes(scope->graph->shapes, a.integer, b.integer, EQUAL);
    if (!is_number(a) || !is_number(b))
        rw_show_witness(scope, a, b);
    return a.kind <= b.kind ? ordered_equal(scope, a, b) : ordered_equal(scope, b, a);
}

rw_term rw_term_in(rw_scope *scope, rw_term item, rw_term list) {
    RW_PASS_ON(item);
    list = rw_term_list(scope, list);
    RW_PASS_ON(list);
    rw_term found = rw_bool_term(false);
    for (int i = 0; i < list.count && !rw_is_true(found); i++) {
        rw_term equal = rw_term_equal(scope, item, list.items[i]);
        found = rw_is_false(equal) ? found : equal;
    }
    return found;
}
