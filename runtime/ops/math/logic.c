// Comparing, combining truth values, and choosing by them.
#include "graph/op_ids.h"
#include "ops/families.h"
#include "ops/support/elementwise.h"
#include "ops/support/operands.h"
#include "ops/support/walk.h"
#include "ops/support/wide.h"

#include <string.h>
#include <tgmath.h>

#define SHORT_COMPARISON(name, test)                                                               \
    RW_ROW(name##_f32, bool, float, test)                                                          \
    RW_ROW(name##_f64, bool, double, test)                                                         \
    RW_ROW(name##_i32, bool, int32_t, test)
#define COMPARISON(name, test)                                                                     \
    SHORT_COMPARISON(name, test)                                                                   \
    RW_ROW(name##_i64, bool, int64_t, test)                                                        \
    RW_ROW(name##_u64, bool, uint64_t, test)
SHORT_COMPARISON(equal, x == y)
SHORT_COMPARISON(unequal, x != y)
RW_ROW(equal_u64, bool, uint64_t, !rw_has_bits(x ^ y))
RW_ROW(unequal_u64, bool, uint64_t, rw_has_bits(x ^ y))
COMPARISON(less, x < y)
COMPARISON(at_most, x <= y)
COMPARISON(greater, x > y)
COMPARISON(at_least, x >= y)
RW_ROW(near_f32, bool, float, fabs(x - y) <= row->parameter)
RW_ROW(near_f64, bool, double, fabs(x - y) <= row->parameter)
RW_ROW(both, uint8_t, uint8_t, (x != 0) & (y != 0))
RW_ROW(either, uint8_t, uint8_t, (x | y) != 0)

static rw_dim equal_dims(rw_shapes *shapes, const rw_dim *operands) {
    if (operands[0] == operands[1])
        return 1;
    return rw_dim_differ(shapes, operands[0], operands[1])
               ? 0
               : rw_dim_unknown_size(shapes, "equal", operands, 2);
}

static rw_dim unequal_dims(rw_shapes *shapes, const rw_dim *operands) {
    return rw_dim_subtract(shapes, 1, equal_dims(shapes, operands));
}

static rw_dim at_most_dims(rw_shapes *shapes, const rw_dim *operands) {
    if (rw_dim_at_most(shapes, operands[0], operands[1]))
        return 1;
    return rw_dim_at_most(shapes, rw_dim_add(shapes, operands[1], 1), operands[0])
               ? 0
               : rw_dim_unknown_size(shapes, "at most", operands, 2);
}

static rw_dim at_least_dims(rw_shapes *shapes, const rw_dim *operands) {
    return at_most_dims(shapes, (rw_dim[]){operands[1], operands[0]});
}

static rw_dim greater_dims(rw_shapes *shapes, const rw_dim *operands) {
    return rw_dim_subtract(shapes, 1, at_most_dims(shapes, operands));
}

static rw_dim less_dims(rw_shapes *shapes, const rw_dim *operands) {
    return rw_dim_subtract(shapes, 1, at_least_dims(shapes, operands));
}

static rw_dim both_dims(rw_shapes *shapes, const rw_dim *operands) {
    return rw_dim_multiply(shapes, operands[0], operands[1]);
}

static rw_dim either_dims(rw_shapes *shapes, const rw_dim *operands) {
    return rw_dim_subtract(shapes, rw_dim_add(shapes, operands[0], operands[1]),
                           both_dims(shapes, operands));
}

// On request, shapes that do not broadcast are simply unequal.
static bool infer_equality(rw_inference *call) {
    if (rw_node_int(call->node, "incompatible_shape_error"))
        return rw_infer_elementwise(call);
    const rw_shape *a = call->inputs[0]->shape, *b = call->inputs[1]->shape;
    if (!rw_shape_broadcast(call->shapes, a, b))
        return rw_set_shape(call, 0, 0, NULL);
    bool surely_broadcast = a == b || !a->rank || !b->rank || (a->count >= 0 && b->count >= 0);
    return !surely_broadcast || rw_infer_elementwise(call);
}

static bool evaluate_equality(rw_evaluation *call) {
    if (call->outputs->rank || !(call->inputs[0]->rank || call->inputs[1]->rank))
        return rw_evaluate_elementwise(call);
    rw_tensor_set_integer(call->outputs, 0, call->node->op->key == RW_OP_NotEqual);
    return true;
}

static rw_dim select_dims(rw_shapes *shapes, const rw_dim *operands) {
    if (rw_dim_is_known(operands[0]) || operands[1] == operands[2])
        return operands[0] ? operands[1] : operands[2];
    return rw_dim_unknown_integer(shapes, "select", operands, 3);
}

static bool infer_select_v2(rw_inference *call) {
    if (!rw_infer_broadcast(call))
        return false;
    rw_map_elements(call, select_dims);
    return true;
}

// The condition is a scalar, has the choices' shape, or picks whole rows.
static bool infer_select(rw_inference *call) {
    const rw_shape *condition = call->inputs[0]->shape;
    const rw_shape *shape =
        rw_shape_merge(call->shapes, call->inputs[1]->shape, call->inputs[2]->shape);
    bool picks_rows = shape && condition->rank == 1 && shape->rank != 1;
    rw_dim rows;
    if (picks_rows && shape->rank >= 0 &&
        (!shape->rank || !rw_dim_merge(condition->dims[0], shape->dims[0], &rows)))
        shape = NULL;
    if (shape && !picks_rows && condition->rank > 0)
        shape = rw_shape_merge(call->shapes, shape, condition);
    if (!shape)
        return RW_REJECT(call, "a condition of shape %s cannot choose between %s and %s",
                         rw_shape_text(condition).text, rw_shape_text(call->inputs[1]->shape).text,
                         rw_shape_text(call->inputs[2]->shape).text);
    call->outputs->shape = shape;
    if (!picks_rows)
        rw_map_elements(call, select_dims);
    return true;
}

// An index in place of a branch, which no processor could predict.
RW_SIZED void select_row(const rw_walk *walk, const uint8_t *conditions, const char *yes,
                         const char *no, char *target, int64_t size) {
    const int64_t steps[] = {walk->steps[0], walk->steps[1], walk->steps[2], walk->steps[3]};
    for (int64_t i = 0, length = walk->length; i < length; i++) {
        const char *choices[] = {no + i * steps[2] * size, yes + i * steps[1] * size};
        memmove(target + i * steps[3] * size, choices[conditions[i * steps[0]] != 0], size);
    }
}

static bool select_by(rw_evaluation *call, const rw_tensor *condition) {
    const rw_tensor *operands[] = {condition, call->inputs[1], call->inputs[2], call->outputs};
    rw_walk walk;
    rw_walk_over(&walk, call->outputs->rank, call->outputs->sizes);
    for (size_t i = 0; i < RW_COUNT(operands); i++)
        rw_walk_add_tensor(&walk, operands[i]);
    rw_walk_in_any_order(&walk);
    int64_t size = (int64_t)rw_dtype_size(call->outputs->dtype);
    while (rw_walk_next(&walk)) {
        void *rows[RW_COUNT(operands)];
        for (size_t i = 0; i < RW_COUNT(operands); i++)
            rows[i] = rw_element_at(operands[i], walk.offsets[i]);
        RW_WITH_SIZE(size, select_row, &walk, rows[0], rows[1], rows[2], rows[3]);
    }
    return true;
}

static bool evaluate_select_v2(rw_evaluation *call) {
    return select_by(call, call->inputs[0]);
}

static bool evaluate_select(rw_evaluation *call) {
    rw_tensor condition = *call->inputs[0];
    while (condition.rank < call->outputs->rank)
        condition.sizes[condition.rank++] = 1;
    return select_by(call, &condition);
}

#define PREDICATE(name, ...) RW_ELEMENTWISE_OP(name, __VA_ARGS__, .is_predicate = true)

static const rw_elementwise equal = {RW_REALS(equal), RW_BITS(equal), RW_INDICES(equal),
                                     .is_predicate = true, .symbolic = equal_dims};
static const rw_elementwise unequal = {RW_REALS(unequal), RW_BITS(unequal), RW_INDICES(unequal),
                                       .is_predicate = true, .symbolic = unequal_dims};

const rw_semantics rw_logic_ops[] = {
    {"Equal", infer_equality, evaluate_equality, .detail = &equal},
    {"NotEqual", infer_equality, evaluate_equality, .detail = &unequal},
    PREDICATE("Less", RW_NUMBERS(less), RW_INDICES(less), .symbolic = less_dims),
    PREDICATE("LessEqual", RW_NUMBERS(at_most), RW_INDICES(at_most), .symbolic = at_most_dims),
    PREDICATE("Greater", RW_NUMBERS(greater), RW_INDICES(greater), .symbolic = greater_dims),
    PREDICATE("GreaterEqual", RW_NUMBERS(at_least), RW_INDICES(at_least),
              .symbolic = at_least_dims),
    PREDICATE("ApproximateEqual", RW_REALS(near), .parameter = "tolerance"),
    PREDICATE("LogicalAnd", .truths = both, .symbolic = both_dims),
    PREDICATE("LogicalOr", .truths = either, .symbolic = either_dims),
    {"Select", infer_select, .evaluate = evaluate_select},
    {"SelectV2", infer_select_v2, .evaluate = evaluate_select_v2},
    {0},
};
