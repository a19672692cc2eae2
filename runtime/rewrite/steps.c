// The steps that compiled matchers take most often.
#include "graph/compact.h"

#include <math.h>
#include <rwc/rules.h>

static bool fails(rw_scope *scope, const rw_check *check, rw_term subject, const void *frame) {
    return !check || rw_fails(scope, check, subject, frame);
}

bool rw_match_op(rw_scope *scope, const rw_check *check, rw_term value, rw_op_set *ops) {
    if (!ops(value) || value.value->port != 0)
        return !fails(scope, check, value, NULL);
    rw_enter(scope, value);
    return true;
}

bool rw_match_guard(rw_scope *scope, const rw_check *check, rw_term result, const void *frame) {
    return rw_is_true(result) || !fails(scope, check, result, frame);
}

bool rw_match_equal(rw_scope *scope, const rw_check *check, rw_term subject, rw_term other,
                    const void *frame) {
    return rw_is_true(rw_term_equal(scope, subject, other)) || !fails(scope, check, subject, frame);
}

bool rw_replace_one(rw_scope *scope, rw_term root, rw_term result) {
    return rw_replace(scope, rw_list(scope, 1, &root), rw_list(scope, 1, &result));
}

rw_term rw_term_at(rw_term root, int path) {
    return path ? rw_operand(rw_term_at(root, path / 8), path % 8 - 1) : root;
}

uint64_t rw_op_key_at(rw_term root, int path) {
    return rw_op_key(rw_term_at(root, path));
}

bool rw_is_constant_at(rw_term root, int path) {
    return rw_is_constant(rw_term_at(root, path));
}

double rw_number_at(rw_term root, int path) {
    rw_term value = rw_term_at(root, path);
    if (value.kind != RW_TERM_VALUE)
        return INFINITY;
    const rw_facts *facts = &value.value->facts;
    if (!facts->constant)
        return facts->elements || rw_value_start(value.value) ? NAN : INFINITY;
    bool is_real = facts->constant->dtype <= RW_BOOL && rw_tensor_count(facts->constant) > 0;
    return is_real ? rw_tensor_real(facts->constant, 0) : NAN;
}
