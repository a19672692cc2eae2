// What each elementwise op computes, for the solver. tests/proving/formulas.c holds every formula
// against the plain evaluation. An op with no formula is an opaque function.
#include "graph/op_ids.h"
#include "ops/support/elementwise.h"
#include "proving/scalars.h"
#include "proving/sexpr.h"
#include "terms/term.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROUNDS_NOTHING = 1 << 0, // So it need not widen 16-bit floats.
    STEPS = 1 << 1,
    DIVIDES = 1 << 2,
    TESTS = 1 << 3 | STEPS | ROUNDS_NOTHING,
};

// Each text reads the operands x, y and z, of which the last may be the op's float attribute. A
// name with a capital is another op. `(opaque)` is the function that this op is.
typedef struct formula {
    const char *op;
    int flags;
    const char *computed;
    const char *on_integers; // NULL if that is `computed` too.
    const char *on_reals;    // Likewise.
} formula;

#define FLOORS_LOWER "(and (not (= (rem x y) 0)) (not (= (< x 0) (< y 0))))"

static const formula formulas[] = {
    {"Neg", ROUNDS_NOTHING, .computed = "(neg x)"},
    {"Square", .computed = "(* x x)"},
    {"Abs", ROUNDS_NOTHING, "(abs x)", .on_integers = "(if (< 0 x) x (neg x))"},
    {"Sign", ROUNDS_NOTHING | STEPS, .computed = "(if (< 0 x) 1 (if (< x 0) -1 (if (= x 0) 0 x)))"},
    {"Reciprocal", .computed = "(/ 1 x)"},
    {"Inv", .computed = "(/ 1 x)"},
    {"Sqrt", .computed = "(sqrt x)"},
    {"Rsqrt", .computed = "(/ 1 (sqrt x))"},
    {"Floor", ROUNDS_NOTHING | STEPS, .computed = "(floor x)"},
    {"Ceil", ROUNDS_NOTHING | STEPS, .computed = "(ceil x)"},
    {"Round", ROUNDS_NOTHING | STEPS, "(rint x)", .on_integers = "x"},
    {"Rint", ROUNDS_NOTHING | STEPS, .computed = "(rint x)"},
    {"Invert", .computed = "(~ x)"},
    {"Exp", .computed = "(opaque)"},
    {"Log", .computed = "(opaque)"},
    {"Erf", .computed = "(opaque)"},
    {"Expm1", .computed = "(opaque)", .on_reals = "(+ (Exp x) -1)"},
    {"Log1p", .computed = "(opaque)", .on_reals = "(Log (+ 1 x))"},
    {"Erfc", .computed = "(opaque)", .on_reals = "(+ 1 (neg (Erf x)))"},
    {"Sigmoid", .computed = "(opaque)", .on_reals = "(/ 1 (+ 1 (Exp (neg x))))"},
    {"Relu", ROUNDS_NOTHING, .computed = "(if (<= x 0) 0 x)"},
    {"Relu6", ROUNDS_NOTHING, .computed = "(if (<= x 0) 0 (if (< 6 x) 6 x))"},
    {"LeakyRelu", .computed = "(if (< 0 x) x (* x y))"},
    {"Elu", .computed = "(if (< x 0) (Expm1 x) x)"},
    {"Selu", .computed = "(opaque)",
     .on_reals = "(* 1.0507009873554805 (if (< x 0) (* 1.6732632423543772 (Expm1 x)) x))"},
    {"Softsign", .computed = "(/ x (+ 1 (abs x)))"},
    {"IsNan", TESTS, .computed = "(not (= x x))"},
    {"IsInf", TESTS, .computed = "(= (abs x) inf)"},
    {"IsFinite", TESTS, .computed = "(< (abs x) inf)"},
    {"Add", .computed = "(+ x y)"},
    {"AddV2", .computed = "(+ x y)"},
    {"Sub", .computed = "(+ x (neg y))"},
    {"Mul", .computed = "(* x y)"},
    {"SquaredDifference", .computed = "(Square (Sub x y))"},
    {"Div", DIVIDES, .computed = "(/ x y)"},
    {"RealDiv", DIVIDES, .computed = "(/ x y)"},
    {"TruncateDiv", DIVIDES | STEPS, "(trunc (/ x y))", .on_integers = "(/ x y)"},
    {"FloorDiv", DIVIDES | STEPS, "(floor (/ x y))",
     .on_integers = "(+ (/ x y) (if " FLOORS_LOWER " -1 0))"},
    {"Mod", DIVIDES | STEPS, "(opaque)", .on_integers = "(rem x y)"},
    {"TruncateMod", DIVIDES | STEPS, .computed = "(Mod x y)"},
    {"FloorMod", DIVIDES | STEPS, "(opaque)",
     .on_integers = "(+ (rem x y) (if " FLOORS_LOWER " y 0))"},
    {"Pow", .computed = "(if (= y 0) 1 (if (= y 1) x (opaque)))"},
    {"Maximum", ROUNDS_NOTHING, .computed = "(if (or (< x y) (not (= y y))) y x)"},
    {"Minimum", ROUNDS_NOTHING, .computed = "(if (or (< y x) (not (= y y))) y x)"},
    {"ClipByValue", ROUNDS_NOTHING, .computed = "(if (< (if (< z x) z x) y) y (if (< z x) z x))"},
    {"DivNoNan", STEPS, .computed = "(if (= y 0) 0 (/ x y))"},
    {"MulNoNan", .computed = "(if (= y 0) 0 (* x y))"},
    {"Xdivy", .computed = "(if (= x 0) 0 (/ x y))"},
    {"BitwiseAnd", .computed = "(& x y)"},
    {"BitwiseOr", .computed = "(| x y)"},
    {"BitwiseXor", .computed = "(^ x y)"},
    {"Equal", TESTS, .computed = "(= x y)"},
    {"NotEqual", TESTS, .computed = "(not (= x y))"},
    {"Less", TESTS, .computed = "(< x y)"},
    {"LessEqual", TESTS, .computed = "(<= x y)"},
    {"Greater", TESTS, .computed = "(< y x)"},
    {"GreaterEqual", TESTS, .computed = "(<= y x)"},
    {"LogicalNot", .computed = "(not x)"},
    {"LogicalAnd", .computed = "(and x y)"},
    {"LogicalOr", .computed = "(or x y)"},
    {"SelectV2", ROUNDS_NOTHING, .computed = "(if x y z)"},
    // Not an op: what MaxPool keeps of the greatest so far and the next.
    {"pooled", ROUNDS_NOTHING, .computed = "(if (< x y) y x)"},
};

// Powers that are other functions in real arithmetic, and the whole ones also among integers.
static const struct {
    double exponent;
    const char *text;
} powers[] = {
    {0, "1"},
    {1, "x"},
    {2, "(* x x)"},
    {3, "(* x (* x x))"},
    {4, "(Square (* x x))"},
    {-1, "(/ 1 x)"},
    {-2, "(/ 1 (* x x))"},
    {0.5, "(sqrt x)"},
    {-0.5, "(/ 1 (sqrt x))"},
};

static const char *const operators[] = {
    [RW_S_ADD] = "+",          [RW_S_MULTIPLY] = "*",   [RW_S_DIVIDE] = "/",
    [RW_S_REMAINDER] = "rem",  [RW_S_NEGATE] = "neg",   [RW_S_MAGNITUDE] = "abs",
    [RW_S_ROOT] = "sqrt",      [RW_S_FLOOR] = "floor",  [RW_S_CEILING] = "ceil",
    [RW_S_TRUNCATE] = "trunc", [RW_S_NEAREST] = "rint", [RW_S_BIT_AND] = "&",
    [RW_S_BIT_OR] = "|",       [RW_S_BIT_XOR] = "^",    [RW_S_BIT_NOT] = "~",
    [RW_S_LESS] = "<",         [RW_S_AT_MOST] = "<=",   [RW_S_EQUAL] = "=",
    [RW_S_NOT] = "not",        [RW_S_AND] = "and",      [RW_S_OR] = "or",
    [RW_S_IF] = "if",
};

static const formula *find_formula(const char *op) {
    for (size_t i = 0; i < RW_COUNT(formulas); i++)
        if (!strcmp(formulas[i].op, op))
            return &formulas[i];
    return NULL;
}

typedef struct reading {
    rw_scalars *all;
    const rw_scalar *op, *const *operands;
    rw_dtype dtype; // Of the numbers.
} reading;

static const rw_scalar *read_word(const reading *in, const char *word) {
    if (word[0] >= 'x' && word[0] <= 'z')
        return in->operands[word[0] - 'x'];
    return rw_number_scalar(in->all, in->dtype, strtod(word, NULL));
}

static const rw_scalar *read_formula(const reading *in, const rw_sexpr *text) {
    if (!text->is_list)
        return read_word(in, text->head);
    if (rw_sexpr_is(text, "opaque"))
        return rw_scalar_of(in->all,
                            (rw_scalar){RW_S_OPAQUE, in->dtype, in->op->name,
                                        .count = in->op->count, .arguments = in->operands});
    const rw_scalar *parts[3] = {0};
    for (int i = 0; i < text->count; i++)
        parts[i] = read_formula(in, &text->items[i]);
    for (rw_scalar_kind kind = RW_S_ADD; kind <= RW_S_IF; kind++)
        if (!strcmp(operators[kind], text->head))
            return rw_operate(in->all, kind, parts[0], parts[1], parts[2]);
    return rw_op_scalar(in->all, text->head, parts, text->count);
}

// The formulas are few, and are read very often.
static const rw_sexpr *parsed(rw_scalars *all, const char *text) {
    all->formulas.arena = all->arena;
    rw_sexpr *found = rw_map_get(&all->formulas, text);
    if (!found) {
        found = (rw_sexpr *)rw_read_sexprs(all->arena, text).items;
        rw_map_put(&all->formulas, text, found);
    }
    return found;
}

static const char *text_of(const rw_scalar *op, rw_dtype dtype, bool on_reals) {
    const formula *own = op->source;
    bool is_float = rw_dtype_is_float(dtype);
    for (size_t i = 0; !strcmp(own->op, "Pow") && i < RW_COUNT(powers); i++)
        if (rw_scalar_equals(op->arguments[1], powers[i].exponent) &&
            (is_float ? on_reals || powers[i].exponent == 0 || powers[i].exponent == 1
                      : powers[i].exponent >= 0))
            return powers[i].text;
    const char *text = !is_float ? own->on_integers : on_reals ? own->on_reals : NULL;
    return text ? text : own->computed;
}

// That of the operands that are numbers, and not a condition or an attribute.
static rw_dtype working_dtype(const rw_scalar *op) {
    return op->dtype == RW_BOOL ? op->arguments[0]->dtype : op->dtype;
}

static const rw_scalar *expand(rw_scalars *all, const rw_scalar *op,
                               const rw_scalar *const *arguments, rw_dtype dtype, bool on_reals) {
    const rw_scalar *operands[3] = {0};
    for (int i = 0; i < op->count; i++)
        operands[i] = rw_dtype_is_float(arguments[i]->dtype)
                          ? rw_cast_scalar(all, arguments[i], dtype)
                          : arguments[i];
    const rw_sexpr *text = parsed(all, text_of(op, dtype, on_reals));
    return rw_cast_scalar(all, read_formula(&(reading){all, op, operands, dtype}, text), op->dtype);
}

const rw_scalar *rw_computation_of(rw_scalars *all, const rw_scalar *op,
                                   const rw_scalar *const *arguments) {
    rw_dtype dtype = working_dtype(op);
    bool widens = (dtype == RW_F16 || dtype == RW_BF16) &&
                  !(((const formula *)op->source)->flags & ROUNDS_NOTHING);
    return expand(all, op, arguments, widens ? RW_F32 : dtype, false);
}

const rw_scalar *rw_unfolded(rw_scalars *all, const rw_scalar *op) {
    if (!op->unfolded)
        ((rw_scalar *)op)->unfolded = expand(all, op, op->arguments, working_dtype(op), true);
    return op->unfolded;
}

bool rw_is_piecewise(const rw_scalar *op) {
    return strstr(text_of(op, working_dtype(op), true), "(if") != NULL;
}

const rw_scalar *rw_op_scalar(rw_scalars *all, const char *name, const rw_scalar *const *operands,
                              int count) {
    const formula *own = find_formula(name);
    rw_dtype dtype = operands[!strcmp(name, "SelectV2")]->dtype;
    return rw_scalar_of(all, (rw_scalar){RW_S_OP, (own->flags & TESTS) == TESTS ? RW_BOOL : dtype,
                                         own->op, own, .count = count, .arguments = operands,
                                         .steps = own->flags & STEPS && rw_dtype_is_float(dtype)});
}

// ---- Nodes

static const rw_elementwise *rows_of(const rw_op *op) {
    bool has_rows = op->semantics && (op->semantics->evaluate == rw_evaluate_elementwise ||
                                      op->key == RW_OP_Equal || op->key == RW_OP_NotEqual);
    return has_rows ? op->semantics->detail : NULL;
}

bool rw_has_scalar_meaning(const rw_op *op) {
    switch (op->key) {
    case RW_OP_Cast:
    case RW_OP_SelectV2:
    case RW_OP_AddN:
    case RW_OP_AccumulateNV2:
    case RW_OP__UnaryOpsComposition: return true;
    default: return rows_of(op) != NULL;
    }
}

static void note_conduct(rw_scalars *all, const rw_op *op, const rw_scalar *const *operands) {
    rw_conduct *conduct = &all->conduct;
    const formula *own = find_formula(op->name);
    bool is_power = op->key == RW_OP_Pow;
    conduct->keeps_small_digits |= op->key == RW_OP_Log1p || op->key == RW_OP_Expm1;
    conduct->has_inverse_half_power |= is_power && rw_scalar_equals(operands[1], -0.5);
    if (!rw_dtype_is_integer(operands[0]->dtype) || !(is_power || (own && own->flags & DIVIDES)))
        return;
    const rw_scalar *second = operands[1];
    if (second->kind != RW_S_NUMBER || (is_power ? second->integer < 0 : !second->integer))
        RW_PUSH(all->arena, conduct->risks,
                rw_named_scalar(all, RW_S_OPAQUE, is_power ? "exponent" : "divisor", &second, 1));
}

static const rw_scalar *apply_op(rw_scalars *all, const rw_op *op, const rw_scalar *const *operands,
                                 int count) {
    note_conduct(all, op, operands);
    if (find_formula(op->name))
        return rw_op_scalar(all, op->name, operands, count);
    const rw_scalar *wide[RW_MAX_ROW_OPERANDS + 1] = {0};
    for (int i = 0; i < count; i++)
        wide[i] = rw_widened(all, operands[i]);
    bool tests = rows_of(op)->is_predicate;
    rw_scalar call = {RW_S_OPAQUE,       tests ? RW_BOOL : rw_widened(all, operands[0])->dtype,
                      op->name,          .count = count,
                      .arguments = wide, .steps = tests || op->traits & RW_DISCONTINUOUS};
    return rw_cast_scalar(all, rw_scalar_of(all, call), tests ? RW_BOOL : operands[0]->dtype);
}

static const rw_scalar *cast(rw_scalars *all, const rw_node *node, const rw_scalar *from) {
    rw_dtype dtype = rw_node_dtype(node, "DstT");
    if (rw_node_int(node, "Truncate") && rw_dtype_is_float(from->dtype) &&
        rw_dtype_is_float(dtype) && rw_dtype_size(dtype) < rw_dtype_size(from->dtype))
        return rw_scalar_of(
            all, (rw_scalar){RW_S_OPAQUE, dtype, "truncated", .count = 1, .arguments = &from});
    return rw_cast_scalar(all, from, dtype);
}

static const rw_scalar *composition(rw_scalars *all, const rw_node *node, const rw_scalar *below) {
    const rw_attr *names = rw_node_list(node, "op_names", RW_ATTR_STRING);
    for (int i = 0; i < names->count; i++) {
        const char *name = names->strings[i].data;
        const rw_op *op = rw_context_find_op(node->graph->module->context, RW_TF_DIALECT, name, 0);
        const rw_elementwise *rows = op ? rows_of(op) : NULL;
        if (!rows || rows->is_predicate || rows->parameter || op->declaration->operand_count != 1)
            RW_GIVE_UP(all->arena, "`%s` is not an op that can be composed", name);
        below = apply_op(all, op, &below, 1);
    }
    return below;
}

const rw_scalar *rw_node_scalar(rw_scalars *all, const rw_node *node,
                                const rw_scalar *const *operands, const rw_scalar *parameter) {
    const rw_scalar *total = operands[0], *with_parameter[RW_MAX_ROW_OPERANDS + 1];
    switch (node->op->key) {
    case RW_OP_Cast: return cast(all, node, operands[0]);
    case RW_OP_SelectV2: return rw_op_scalar(all, "SelectV2", operands, 3);
    case RW_OP__UnaryOpsComposition: return composition(all, node, operands[0]);
    case RW_OP_AddN:
    case RW_OP_AccumulateNV2:
        for (int i = 1; i < node->input_count; i++)
            total = rw_op_scalar(all, "AddV2", (const rw_scalar *[]){total, operands[i]}, 2);
        return total;
    default: break;
    }
    const char *attribute = rows_of(node->op)->parameter;
    if (!attribute)
        return apply_op(all, node->op, operands, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        with_parameter[i] = operands[i];
    with_parameter[node->input_count] =
        parameter ? parameter : rw_number_scalar(all, RW_F32, rw_node_float(node, attribute));
    return apply_op(all, node->op, with_parameter, node->input_count + 1);
}
