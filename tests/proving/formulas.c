// The solver's version of each elementwise op, against the plain evaluation.
#include "graph/op_ids.h"
#include "ops/dialects.h"
#include "ops/evaluate.h"
#include "ops/infer.h"
#include "proving/decide.h"
#include "tests/support/main.h"

#include <glib.h>
#include <math.h>
#include <string.h>

typedef enum theory { BITS, REALS, LIBM } theory;

typedef struct fixture {
    rw_graph *graph;
    rw_scalars all;
    rw_solver *solver;
    theory judge;
    int checked;
} fixture;

static const rw_dtype dtypes[] = {RW_F32, RW_F64, RW_F16, RW_BF16, RW_I8,
                                  RW_I64, RW_U8,  RW_U64, RW_BOOL};
static const double awkward[] = {NAN, -INFINITY, -0.0, 0, 1, -2.5, 0.3, 6.5, 6e4, 1e-40, 3e9, 1e19};
static const double whole[] = {0, 1, -1, 2, -7, 100, -128, -0x1p63};
static const double unrounded[] = {NAN, INFINITY, -INFINITY, 0, 1, -1};
static const double smooth[] = {-2, -1, -0.5, 0, 0.5, 1, 2, 3, 4};

// Each operand runs through the numbers along an axis of its own.
static rw_value *operand(fixture *test, rw_dtype dtype, int axis, int rank) {
    bool is_float = rw_dtype_is_float(dtype);
    const double *numbers = test->judge == LIBM    ? smooth
                            : !is_float            ? whole
                            : test->judge == REALS ? unrounded
                                                   : awkward;
    int64_t sizes[3] = {1, 1, 1};
    sizes[axis] = test->judge == LIBM    ? RW_COUNT(smooth)
                  : rank == 3            ? 4
                  : test->judge == REALS ? RW_COUNT(unrounded)
                  : is_float && rank < 2 ? RW_COUNT(awkward)
                                         : RW_COUNT(whole);
    rw_tensor *tensor = rw_tensor_new(test->graph->arena, dtype, rank, sizes);
    for (int64_t i = 0; i < sizes[axis]; i++)
        if (is_float)
            rw_tensor_set_real(tensor, i, numbers[i]);
        else
            rw_tensor_set_integer(tensor, i, (int64_t)numbers[i]);
    return rw_constant_new(test->graph, tensor);
}

static bool is_opaque(const rw_scalar *of) {
    bool found = of->kind == RW_S_OPAQUE;
    for (int i = 0; i < of->count; i++)
        found |= is_opaque(of->arguments[i]);
    return found;
}

// A number that only the solver can see through.
static const rw_scalar *disguised(rw_scalars *all, const rw_scalar *number) {
    const rw_scalar *one = rw_number_scalar(all, RW_I8, 1);
    return rw_operate(all, RW_S_IF, rw_operate(all, RW_S_EQUAL, one, one, NULL), number, number);
}

static double approximate(rw_scalars *all, const rw_scalar *of) {
    double x[3] = {0};
    for (int i = 0; i < of->count; i++)
        x[i] = approximate(all, of->arguments[i]);
    switch (of->kind) {
    case RW_S_NUMBER: return of->real;
    case RW_S_OP: return approximate(all, rw_unfolded(all, of));
    case RW_S_ADD: return x[0] + x[1];
    case RW_S_MULTIPLY: return x[0] * x[1];
    case RW_S_DIVIDE: return x[0] / x[1];
    case RW_S_NEGATE: return -x[0];
    case RW_S_ROOT: return sqrt(x[0]);
    case RW_S_LESS: return x[0] < x[1];
    case RW_S_EQUAL: return x[0] == x[1];
    case RW_S_IF: return x[0] != 0 ? x[1] : x[2];
    default: break;
    }
    ck_assert_int_eq(of->kind, RW_S_OPAQUE);
    return !strcmp(of->name, "Exp")   ? exp(x[0])
           : !strcmp(of->name, "Log") ? log(x[0])
           : !strcmp(of->name, "Erf") ? erf(x[0])
                                      : pow(x[0], x[1]);
}

static const rw_scalar *agreement(fixture *test, const rw_scalar *got, const rw_scalar *wanted) {
    rw_scalars *all = &test->all;
    bool is_float = rw_dtype_is_float(wanted->dtype);
    if (is_float && isnan(wanted->real))
        return rw_operate(all, RW_S_NOT, rw_operate(all, RW_S_EQUAL, got, got, NULL), NULL, NULL);
    if (is_float && isinf(wanted->real) && test->judge == REALS) {
        got = rw_operate(all, RW_S_MAGNITUDE, got, NULL, NULL);
        wanted = rw_number_scalar(all, wanted->dtype, INFINITY);
    }
    const rw_scalar *equal = rw_operate(all, RW_S_EQUAL, got, wanted, NULL);
    if (!is_float || wanted->real != 0 || test->judge == REALS)
        return equal;
    const rw_scalar *inverse =
        rw_operate(all, RW_S_DIVIDE, rw_number_scalar(all, got->dtype, 1), got, NULL);
    return agreement(test, inverse, rw_number_scalar(all, got->dtype, 1 / wanted->real));
}

// NULL if the evaluator refuses these elements, or the solver is not meant to know the result.
static const rw_scalar *claim_at(fixture *test, const rw_node *node, int64_t index) {
    rw_scalars *all = &test->all;
    rw_tensor elements[3], *result = rw_tensor_new(all->arena, node->outputs->facts.dtype, 0, NULL);
    const rw_tensor *inputs[3];
    const rw_scalar *operands[3];
    for (int i = 0; i < node->input_count; i++) {
        const rw_tensor *data = node->inputs[i].value->facts.constant;
        elements[i] =
            (rw_tensor){data->dtype, .data = (char *)data->data +
                                             index % data->sizes[i] * rw_dtype_size(data->dtype)};
        index /= data->sizes[i];
        inputs[i] = &elements[i];
        operands[i] = rw_element_scalar(all, inputs[i], 0);
        if (test->judge == BITS)
            operands[i] = disguised(all, operands[i]);
    }
    if (!rw_evaluate_node(node, inputs, result, all->arena, NULL))
        return NULL;
    const rw_scalar *got = rw_node_scalar(all, node, operands, NULL);
    const rw_scalar *wanted = rw_element_scalar(all, result, 0), *spelled = rw_spelled(all, got);
    if (test->judge == LIBM) {
        double real = approximate(all, got);
        ck_assert_msg(isfinite(wanted->real) ? fabs(real - wanted->real) < 1e-12 : !isfinite(real),
                      "%s gives %g, and its formula %g", node->op->name, wanted->real, real);
        test->checked++;
        return NULL;
    }
    return is_opaque(spelled) ? NULL : agreement(test, test->judge == BITS ? spelled : got, wanted);
}

static void check_node(fixture *test, const rw_op *op, rw_dtype dtype, rw_dtype cast_to) {
    rw_scalars *all = &test->all;
    int count = op->declaration->operands->variadic ? 3 : op->declaration->operand_count;
    rw_node *node = rw_node_new(test->graph, op, count, 1);
    int64_t combinations = 1;
    for (int i = 0; i < count; i++) {
        rw_dtype fixed =
            op->declaration->operands[op->declaration->operands->variadic ? 0 : i].dtype;
        rw_use_set(&node->inputs[i], operand(test, fixed ? fixed : dtype, i, count));
        combinations *= node->inputs[i].value->facts.shape->count;
    }
    if (cast_to)
        rw_node_set_attr(node, (rw_attr){"DstT", RW_ATTR_TYPE, .i = cast_to});
    rw_derive_attrs(node);
    node->outputs->facts.dtype = RW_UNKNOWN_DTYPE;
    rw_tensor type = {0}, scalars[3];
    const rw_tensor *inputs[3];
    for (int i = 0; i < count; i++) {
        scalars[i] = *node->inputs[i].value->facts.constant;
        scalars[i].rank = 0;
        inputs[i] = &scalars[i];
    }
    if (!rw_evaluate_types(node, inputs, &type, all->arena, NULL))
        return;
    node->outputs->facts.dtype = type.dtype;
    const rw_scalar *truth = rw_number_scalar(all, RW_BOOL, 1), *claims = truth;
    for (int64_t i = 0; i < combinations; i++) {
        const rw_scalar *claim = claim_at(test, node, i);
        claims = claim ? rw_operate(all, RW_S_AND, claims, claim, NULL) : claims;
    }
    if (claims == truth)
        return;
    rw_question question = {all, .level = RW_ROUNDING};
    rw_query query =
        (test->judge == BITS ? rw_ieee_query : rw_real_query)(&question, claims, truth);
    const char *values;
    ck_assert_msg(rw_solve(test->solver, &query, &values) == RW_UNSATISFIABLE,
                  "%s differs on %s to %s", op->name, rw_dtype_name(dtype),
                  rw_dtype_name(type.dtype));
    test->checked++;
}

static bool has_word(const char *words, const char *word) {
    g_auto(GStrv) list = g_strsplit(words, " ", -1);
    return g_strv_contains((const char *const *)list, word);
}

// `names` is NULL for all ops.
static bool check_ops(fixture *test, rw_dtype dtype, const char *names) {
    const rw_context *context = test->graph->module->context;
    for (size_t i = 1; i < context->ops.count; i++) {
        const rw_op *op = context->ops.items[i];
        if (!rw_has_scalar_meaning(op) || (names && !has_word(names, op->name)) ||
            op->key == RW_OP__UnaryOpsComposition)
            continue;
        for (rw_dtype to = RW_F32; op->key == RW_OP_Cast && to <= RW_BOOL; to++)
            check_node(test, op, dtype, to);
        if (op->key != RW_OP_Cast)
            check_node(test, op, dtype, RW_UNKNOWN_DTYPE);
    }
    return true;
}

static void check_theory(theory judge, rw_dtype dtype, const char *names, int least) {
    g_autofree char *program = g_find_program_in_path("z3");
    if (!program && judge != LIBM)
        return;
    rw_error error;
    rw_context *context = rw_context_create(&error);
    rw_arena *arena = rw_arena_create(&error);
    fixture test = {.all = {.arena = arena}, .solver = rw_solver_new(program, 120), .judge = judge};
    ck_assert_msg(RW_TRY(arena, &error,
                         (test.graph = rw_module_create(arena, context, &rw_tensorflow)) &&
                             check_ops(&test, dtype, names)),
                  "%s", error.message);
    ck_assert_int_ge(test.checked, least);
    rw_solver_free(test.solver);
    rw_arena_free(arena);
    rw_context_free(context);
}

START_TEST(bits_agree) {
    check_theory(BITS, dtypes[_i], NULL, dtypes[_i] == RW_BOOL ? 15 : 40);
}

START_TEST(reals_agree) {
    check_theory(REALS, RW_F64,
                 "Neg Abs Sqrt AddV2 Sub Mul RealDiv Maximum Minimum Less LessEqual Equal Relu "
                 "SelectV2 Xdivy IsNan IsFinite",
                 17);
}

START_TEST(identities_hold) {
    check_theory(LIBM, RW_F64, "Expm1 Log1p Erfc Sigmoid Elu Selu Pow",
                 (int)(RW_COUNT(smooth) * (6 + RW_COUNT(smooth))));
}

Suite *test_suite(void) {
    Suite *suite = suite_create("formulas");
    TCase *all = tcase_create("all");
    tcase_set_timeout(all, 300);
    tcase_add_loop_test(all, bits_agree, 0, RW_COUNT(dtypes));
    tcase_add_test(all, reals_agree);
    tcase_add_test(all, identities_hold);
    suite_add_tcase(suite, all);
    return suite;
}
