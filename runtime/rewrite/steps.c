// The steps that compiled matchers take most often.
#include "graph/graph.h"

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
