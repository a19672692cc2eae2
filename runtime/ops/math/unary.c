// Elementwise ops of one operand.
#include "ops/families.h"
#include "ops/support/elementwise.h"
#include "ops/support/operands.h"
#include "ops/support/wide.h"

#include <tgmath.h>

// Plain lgamma writes a global.
static double log_gamma(double x) {
    int sign;
    return lgamma_r(x, &sign);
}

static double softplus(double x) {
    return x > 0 ? x + log1p(exp(-x)) : log1p(exp(x));
}

#define SELU_SCALE 1.0507009873554805
#define SELU_ALPHA 1.6732632423543772

RW_WRAPPING_ROWS(negate, -x)
RW_WRAPPING_ROWS(square, (x) * (x))
RW_REAL_ROWS(magnitude, fabs(x))
RW_INTEGER_ROWS(magnitude, x > 0 ? (uint64_t)x : -(uint64_t)x)
RW_REAL_ROWS(sign, x > 0 ? 1 : x < 0 ? -1 : x == 0 ? 0 : x)
RW_INTEGER_ROWS(sign, x > 0 ? 1 : -(x != 0))
RW_REAL_ROWS(reciprocal, 1 / x)
RW_REAL_ROWS(root, sqrt(x))
RW_REAL_ROWS(inverse_root, 1 / sqrt(x))
RW_REAL_ROWS(down, floor(x))
RW_REAL_ROWS(up, ceil(x))
RW_REAL_ROWS(nearest, rint(x))
RW_INTEGER_ROWS(nearest, x)
RW_ROW(invert_u64, uint64_t, uint64_t, ~x)

RW_REAL_ROWS(exp, exp(x))
RW_REAL_ROWS(expm1, expm1(x))
RW_REAL_ROWS(log, log(x))
RW_REAL_ROWS(log1p, log1p(x))
RW_REAL_ROWS(sin, sin(x))
RW_REAL_ROWS(cos, cos(x))
RW_REAL_ROWS(tan, tan(x))
RW_REAL_ROWS(asin, asin(x))
RW_REAL_ROWS(acos, acos(x))
RW_REAL_ROWS(atan, atan(x))
RW_REAL_ROWS(sinh, sinh(x))
RW_REAL_ROWS(cosh, cosh(x))
RW_REAL_ROWS(tanh, tanh(x))
RW_REAL_ROWS(asinh, asinh(x))
RW_REAL_ROWS(acosh, acosh(x))
RW_REAL_ROWS(atanh, atanh(x))
RW_REAL_ROWS(erf, erf(x))
RW_REAL_ROWS(erfc, erfc(x))
RW_REAL_ROWS(lgamma, log_gamma(x))

// Each of these lets a NaN through.
RW_NUMBER_ROWS(relu, x <= 0 ? 0 : x)
RW_NUMBER_ROWS(relu6, x <= 0 ? 0 : x > 6 ? 6 : x)
RW_REAL_ROWS(leaky_relu, x > 0 ? x : x * row->parameter)
RW_REAL_ROWS(elu, x < 0 ? expm1(x) : x)
RW_REAL_ROWS(selu, SELU_SCALE *(x < 0 ? SELU_ALPHA * expm1(x) : x))
RW_REAL_ROWS(sigmoid, 1 / (1 + exp(-x)))
RW_REAL_ROWS(softplus, softplus(x))
RW_REAL_ROWS(softsign, x / (1 + fabs(x)))

#define REAL_TEST(name, test)                                                                      \
    RW_ROW(name##_f32, bool, float, test) RW_ROW(name##_f64, bool, double, test)
REAL_TEST(is_nan, isnan(x))
REAL_TEST(is_inf, isinf(x))
REAL_TEST(is_finite, isfinite(x))
RW_ROW(untrue, uint8_t, uint8_t, !x)

static rw_dim negate_dim(rw_shapes *shapes, const rw_dim *operands) {
    return rw_dim_subtract(shapes, 0, operands[0]);
}

static rw_dim magnitude_dim(rw_shapes *shapes, const rw_dim *operands) {
    return rw_dim_max(shapes, operands[0], negate_dim(shapes, operands));
}

static rw_dim not_dim(rw_shapes *shapes, const rw_dim *operands) {
    return rw_dim_subtract(shapes, 1, operands[0]);
}

static bool evaluate_composition(rw_evaluation *call) {
    const rw_attr *names = rw_node_list(call->node, "op_names", RW_ATTR_STRING);
    const rw_tensor *operand = call->inputs[0];
    for (int i = 0; i < names->count; i++, operand = call->outputs) {
        const char *name = names->strings[i].data;
        const rw_op *op =
            rw_context_find_op(call->node->graph->module->context, RW_TF_DIALECT, name, 0);
        const rw_elementwise *rows =
            op && op->semantics && op->semantics->evaluate == rw_evaluate_elementwise
                ? op->semantics->detail
                : NULL;
        if (!rows || rows->is_predicate || rows->parameter || op->declaration->operand_count != 1)
            return RW_REJECT(call, "`%s` is not an op that can be composed", name);
        if (!rw_apply_elementwise(call, rows, &operand, 1))
            return false;
    }
    return names->count || RW_REJECT(call, "it names no ops");
}

static bool infer_conjugate(rw_inference *call) {
    rw_dtype dtype = call->outputs->dtype;
    return rw_wide_dtype(dtype) ? rw_reject_dtype(call, dtype) : rw_infer_same_shape(call);
}

static bool evaluate_conjugate(rw_evaluation *call) {
    if (!rw_dtype_size(call->outputs->dtype))
        return rw_lacks_dtype(call, call->outputs->dtype);
    rw_evaluate_copy(call);
    rw_conjugate(call->outputs);
    return true;
}

const rw_semantics rw_unary_ops[] = {
    RW_ELEMENTWISE_OP("Neg", RW_WRAPPING(negate), .symbolic = negate_dim),
    RW_ELEMENTWISE_OP("Square", RW_WRAPPING(square)),
    RW_ELEMENTWISE_OP("Abs", RW_NUMBERS(magnitude), .symbolic = magnitude_dim),
    RW_ELEMENTWISE_OP("Sign", RW_NUMBERS(sign)),
    RW_ELEMENTWISE_OP("Reciprocal", RW_REALS(reciprocal)),
    RW_ELEMENTWISE_OP("Inv", RW_REALS(reciprocal)),
    RW_ELEMENTWISE_OP("Sqrt", RW_REALS(root)),
    RW_ELEMENTWISE_OP("Rsqrt", RW_REALS(inverse_root)),
    RW_ELEMENTWISE_OP("Floor", RW_REALS(down)),
    RW_ELEMENTWISE_OP("Ceil", RW_REALS(up)),
    RW_ELEMENTWISE_OP("Round", RW_NUMBERS(nearest)),
    RW_ELEMENTWISE_OP("Rint", RW_REALS(nearest)),
    RW_ELEMENTWISE_OP("Invert", RW_BITS(invert)),
    RW_ELEMENTWISE_OP("Exp", RW_REALS(exp)),
    RW_ELEMENTWISE_OP("Expm1", RW_REALS(expm1)),
    RW_ELEMENTWISE_OP("Log", RW_REALS(log)),
    RW_ELEMENTWISE_OP("Log1p", RW_REALS(log1p)),
    RW_ELEMENTWISE_OP("Sin", RW_REALS(sin)),
    RW_ELEMENTWISE_OP("Cos", RW_REALS(cos)),
    RW_ELEMENTWISE_OP("Tan", RW_REALS(tan)),
    RW_ELEMENTWISE_OP("Asin", RW_REALS(asin)),
    RW_ELEMENTWISE_OP("Acos", RW_REALS(acos)),
    RW_ELEMENTWISE_OP("Atan", RW_REALS(atan)),
    RW_ELEMENTWISE_OP("Sinh", RW_REALS(sinh)),
    RW_ELEMENTWISE_OP("Cosh", RW_REALS(cosh)),
    RW_ELEMENTWISE_OP("Tanh", RW_REALS(tanh)),
    RW_ELEMENTWISE_OP("Asinh", RW_REALS(asinh)),
    RW_ELEMENTWISE_OP("Acosh", RW_REALS(acosh)),
    RW_ELEMENTWISE_OP("Atanh", RW_REALS(atanh)),
    RW_ELEMENTWISE_OP("Erf", RW_REALS(erf)),
    RW_ELEMENTWISE_OP("Erfc", RW_REALS(erfc)),
    RW_ELEMENTWISE_OP("Lgamma", RW_REALS(lgamma)),
    RW_ELEMENTWISE_OP("Relu", RW_NUMBERS(relu)),
    RW_ELEMENTWISE_OP("Relu6", RW_NUMBERS(relu6)),
    RW_ELEMENTWISE_OP("LeakyRelu", RW_REALS(leaky_relu), .parameter = "alpha"),
    RW_ELEMENTWISE_OP("Elu", RW_REALS(elu)),
    RW_ELEMENTWISE_OP("Selu", RW_REALS(selu)),
    RW_ELEMENTWISE_OP("Sigmoid", RW_REALS(sigmoid)),
    RW_ELEMENTWISE_OP("Softplus", RW_REALS(softplus)),
    RW_ELEMENTWISE_OP("Softsign", RW_REALS(softsign)),
    RW_ELEMENTWISE_OP("IsNan", RW_REALS(is_nan), .is_predicate = true),
    RW_ELEMENTWISE_OP("IsInf", RW_REALS(is_inf), .is_predicate = true),
    RW_ELEMENTWISE_OP("IsFinite", RW_REALS(is_finite), .is_predicate = true),
    RW_ELEMENTWISE_OP("LogicalNot", .truths = untrue, .is_predicate = true, .symbolic = not_dim),
    {"_UnaryOpsComposition", rw_infer_same_shape, .evaluate = evaluate_composition},
    {"Conj", infer_conjugate, evaluate_conjugate, .takes_any_dtype = true},
    {0},
};
