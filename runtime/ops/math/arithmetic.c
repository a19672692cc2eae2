// Elementwise arithmetic on two or more operands.
#include "ops/families.h"
#include "ops/support/elementwise.h"
#include "ops/support/operands.h"

#include <tgmath.h>

static int divided_by_zero(rw_row *row) {
    row->fault = "integer division by zero";
    return 0;
}

// The least integer over -1 traps in C, and wraps here.
static int64_t truncated_quotient(int64_t x, int64_t y) {
    return y == -1 ? (int64_t)(0 - (uint64_t)x) : x / y;
}

static int64_t truncated_remainder(int64_t x, int64_t y) {
    return y == -1 ? 0 : x % y;
}

static bool floors_lower(int64_t x, int64_t y) {
    return truncated_remainder(x, y) && (x < 0) != (y < 0);
}

static double floored_remainder(double x, double y) {
    double remainder = fmod(x, y);
    return remainder != 0 && (remainder < 0) != (y < 0) ? remainder + y : remainder;
}

static uint64_t wrapped_power(uint64_t base, uint64_t exponent) {
    uint64_t result = 1;
    for (; exponent; exponent >>= 1, base *= base)
        if (exponent & 1)
            result *= base;
    return result;
}

static uint64_t signed_power(rw_row *row, int64_t base, int64_t exponent) {
    if (exponent < 0)
        row->fault = "an integer cannot be raised to a negative power";
    return wrapped_power(base, exponent);
}

// Both operands of a quotient are read as unsigned by the second expression.
#define DIVISION_ROWS(name, as_signed, as_unsigned)                                                \
    RW_ROW(name##_i64, int64_t, int64_t, y ? (as_signed) : divided_by_zero(row))                   \
    RW_ROW(name##_u64, uint64_t, uint64_t, y ? (as_unsigned) : (number)divided_by_zero(row))

// A NaN on either side wins.
#define GREATER(a, b) ((a) < (b) || (b) != (b) ? (b) : (a))
#define LESSER(a, b) ((b) < (a) || (b) != (b) ? (b) : (a))

// TensorFlow holds a shift to the width of the dtype.
#define SHIFT (y <= 0 ? 0 : y < (number)row->bits ? (int)y : row->bits - 1)

RW_WRAPPING_ROWS(add, x + y)
RW_WRAPPING_ROWS(subtract, x - y)
RW_WRAPPING_ROWS(multiply, (x) * (y))
RW_ROW(add_i32, uint32_t, uint32_t, x + y)
RW_ROW(subtract_i32, uint32_t, uint32_t, x - y)
RW_ROW(multiply_i32, uint32_t, uint32_t, (x) * (y))
RW_WRAPPING_ROWS(squared_difference, (x - y) * (x - y))
RW_REAL_ROWS(divide, x / y)
DIVISION_ROWS(divide, truncated_quotient(x, y), x / y)
RW_REAL_ROWS(truncate_divide, trunc(x / y))
RW_REAL_ROWS(floor_divide, floor(x / y))
DIVISION_ROWS(floor_divide, truncated_quotient(x, y) - floors_lower(x, y), x / y)
RW_REAL_ROWS(modulo, fmod(x, y))
DIVISION_ROWS(modulo, truncated_remainder(x, y), x % y)
RW_REAL_ROWS(floor_modulo, floored_remainder(x, y))
DIVISION_ROWS(floor_modulo, truncated_remainder(x, y) + (floors_lower(x, y) ? y : 0), x % y)
RW_REAL_ROWS(power, pow(x, y))
RW_ROW(power_i64, int64_t, int64_t, signed_power(row, x, y))
RW_ROW(power_u64, uint64_t, uint64_t, wrapped_power(x, y))
RW_REAL_ROWS(maximum, GREATER(x, y))
RW_INTEGER_ROWS(maximum, x < y ? y : x)
RW_REAL_ROWS(minimum, LESSER(x, y))
RW_INTEGER_ROWS(minimum, y < x ? y : x)
RW_ROW(maximum_i32, int32_t, int32_t, x < y ? y : x)
RW_ROW(minimum_i32, int32_t, int32_t, y < x ? y : x)
RW_NUMBER_ROWS(clip, (z < x ? z : x) < y ? y : (z < x ? z : x))
RW_REAL_ROWS(atan2, atan2(x, y))
RW_REAL_ROWS(divide_no_nan, y == 0 ? 0 : x / y)
RW_REAL_ROWS(multiply_no_nan, y == 0 ? 0 : x * y)
RW_REAL_ROWS(x_div_y, x == 0 ? 0 : x / y)
RW_REAL_ROWS(x_log_y, x == 0 ? 0 : x * log(y))
RW_REAL_ROWS(x_log1p_y, x == 0 ? 0 : x * log1p(y))
RW_ROW(and_u64, uint64_t, uint64_t, (x) & (y))
RW_ROW(or_u64, uint64_t, uint64_t, x | y)
RW_ROW(xor_u64, uint64_t, uint64_t, x ^ y)
RW_INTEGER_ROWS(shift_left, (uint64_t)x << SHIFT)
RW_INTEGER_ROWS(shift_right, x >> SHIFT)

#define SYMBOLIC(name, function)                                                                   \
    static rw_dim name(rw_shapes *shapes, const rw_dim *operands) {                                \
        return function(shapes, operands[0], operands[1]);                                         \
    }
SYMBOLIC(add_dims, rw_dim_add)
SYMBOLIC(subtract_dims, rw_dim_subtract)
SYMBOLIC(multiply_dims, rw_dim_multiply)
SYMBOLIC(floor_divide_dims, rw_dim_floor_divide)
SYMBOLIC(floor_modulo_dims, rw_dim_floor_modulo)
SYMBOLIC(maximum_dims, rw_dim_max)
SYMBOLIC(minimum_dims, rw_dim_min)

// Truncating is flooring where nothing is negative.
static bool are_nonnegative(const rw_shapes *shapes, const rw_dim *operands) {
    return rw_dim_is_nonnegative(shapes, operands[0]) && rw_dim_is_nonnegative(shapes, operands[1]);
}

static rw_dim divide_dims(rw_shapes *shapes, const rw_dim *operands) {
    return are_nonnegative(shapes, operands) ? floor_divide_dims(shapes, operands)
                                             : rw_dim_unknown_integer(shapes, "Div", operands, 2);
}

static rw_dim modulo_dims(rw_shapes *shapes, const rw_dim *operands) {
    return are_nonnegative(shapes, operands) ? floor_modulo_dims(shapes, operands)
                                             : rw_dim_unknown_integer(shapes, "Mod", operands, 2);
}

static bool infer_sum(rw_inference *call) {
    if (!call->input_count)
        return RW_REJECT(call, "it has no operands");
    call->outputs->shape = call->inputs[0]->shape;
    for (int i = 1; i < call->input_count; i++)
        if (!rw_agree_shapes(call, &call->outputs->shape, call->inputs[i]->shape))
            return false;
    return rw_require_arithmetic(call);
}

static bool evaluate_sum(rw_evaluation *call) {
    static const rw_elementwise add = {RW_WRAPPING(add)};
    if (call->input_count == 1)
        return rw_evaluate_copy(call);
    for (int i = 1; i < call->input_count; i++) {
        const rw_tensor *pair[] = {i == 1 ? call->inputs[0] : call->outputs, call->inputs[i]};
        if (!rw_apply_elementwise(call, &add, pair, 2))
            return false;
    }
    return true;
}

const rw_semantics rw_arithmetic_ops[] = {
    RW_ELEMENTWISE_OP("Add", RW_WRAPPING(add), RW_INDICES(add), .symbolic = add_dims),
    RW_ELEMENTWISE_OP("AddV2", RW_WRAPPING(add), RW_INDICES(add), .symbolic = add_dims),
    RW_ELEMENTWISE_OP("Sub", RW_WRAPPING(subtract), RW_INDICES(subtract),
                      .symbolic = subtract_dims),
    RW_ELEMENTWISE_OP("Mul", RW_WRAPPING(multiply), RW_INDICES(multiply),
                      .symbolic = multiply_dims),
    RW_ELEMENTWISE_OP("SquaredDifference", RW_WRAPPING(squared_difference)),
    RW_ELEMENTWISE_OP("Div", RW_NUMBERS(divide), .symbolic = divide_dims),
    RW_ELEMENTWISE_OP("RealDiv", RW_NUMBERS(divide), .symbolic = divide_dims),
    RW_ELEMENTWISE_OP("TruncateDiv", RW_REALS(truncate_divide), RW_INTEGERS(divide),
                      .symbolic = divide_dims),
    RW_ELEMENTWISE_OP("FloorDiv", RW_NUMBERS(floor_divide), .symbolic = floor_divide_dims),
    RW_ELEMENTWISE_OP("Mod", RW_NUMBERS(modulo), .symbolic = modulo_dims),
    RW_ELEMENTWISE_OP("TruncateMod", RW_NUMBERS(modulo), .symbolic = modulo_dims),
    RW_ELEMENTWISE_OP("FloorMod", RW_NUMBERS(floor_modulo), .symbolic = floor_modulo_dims),
    RW_ELEMENTWISE_OP("Pow", RW_NUMBERS(power)),
    RW_ELEMENTWISE_OP("Maximum", RW_NUMBERS(maximum), RW_INDICES(maximum),
                      .symbolic = maximum_dims),
    RW_ELEMENTWISE_OP("Minimum", RW_NUMBERS(minimum), RW_INDICES(minimum),
                      .symbolic = minimum_dims),
    RW_ELEMENTWISE_OP("ClipByValue", RW_NUMBERS(clip)),
    RW_ELEMENTWISE_OP("Atan2", RW_REALS(atan2)),
    RW_ELEMENTWISE_OP("DivNoNan", RW_REALS(divide_no_nan)),
    RW_ELEMENTWISE_OP("MulNoNan", RW_REALS(multiply_no_nan)),
    RW_ELEMENTWISE_OP("Xdivy", RW_REALS(x_div_y)),
    RW_ELEMENTWISE_OP("Xlogy", RW_REALS(x_log_y)),
    RW_ELEMENTWISE_OP("Xlog1py", RW_REALS(x_log1p_y)),
    RW_ELEMENTWISE_OP("BitwiseAnd", RW_BITS(and)),
    RW_ELEMENTWISE_OP("BitwiseOr", RW_BITS(or)),
    RW_ELEMENTWISE_OP("BitwiseXor", RW_BITS(xor)),
    RW_ELEMENTWISE_OP("LeftShift", RW_INTEGERS(shift_left)),
    RW_ELEMENTWISE_OP("RightShift", RW_INTEGERS(shift_right)),
    {"AddN", infer_sum, .evaluate = evaluate_sum},
    {"AccumulateNV2", infer_sum, .evaluate = evaluate_sum},
    {0},
};
