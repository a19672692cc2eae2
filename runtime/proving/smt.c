// Questions about scalars in SMT-LIB. Scalar k is `tk`. Integers are bit vectors. A float is either
// IEEE's or a real `tk` beside two flags: `nk` for NaN, and `ik` for the infinity of tk's sign.
#include "proving/decide.h"
#include "proving/sexpr.h"

#include <glib.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SCALARS = 2000, MOST_CALLS = 100 };

typedef struct writer {
    rw_question *question;
    rw_arena *arena;
    bool on_reals;
    GString *text;
    rw_map numbers; // Of each scalar that is written, plus one.
    int count;
    RW_ARRAY(const rw_scalar *) calls; // Of functions that the solver knows nothing about.
    rw_query query;
} writer;

static int number_of(writer *to, const rw_scalar *of);

// In the form, `$0` stands for the first of the numbers, and so on.
static void put(writer *to, const char *form, const int *numbers) {
    for (; *form; form++)
        if (*form == '$')
            g_string_append_printf(to->text, "%d", numbers[*++form - '0']);
        else
            g_string_append_c(to->text, *form);
}

static int bits_of(rw_dtype dtype) {
    return 8 * (int)rw_dtype_size(dtype);
}

static const char *float_format(rw_dtype dtype) {
    return dtype == RW_F32 ? "8 24" : dtype == RW_F64 ? "11 53" : dtype == RW_F16 ? "5 11" : "8 8";
}

static bool is_real(const writer *to, const rw_scalar *of) {
    return to->on_reals && rw_dtype_is_float(of->dtype);
}

static const char *sort_of(writer *to, rw_dtype dtype) {
    if (rw_dtype_is_float(dtype))
        return rw_format(to->arena, "(_ FloatingPoint %s)", float_format(dtype));
    return dtype == RW_BOOL ? "Bool" : rw_format(to->arena, "(_ BitVec %d)", bits_of(dtype));
}

static void define(writer *to, const rw_scalar *of, const char *body, const int *numbers) {
    put(to, rw_format(to->arena, "(define-fun t$0 () %s %s)\n", sort_of(to, of->dtype), body),
        numbers);
}

static void declare(writer *to, const rw_scalar *of, const int *numbers) {
    put(to,
        is_real(to, of)
            ? "(declare-const t$0 Real) (declare-const n$0 Bool) (declare-const i$0 Bool)\n"
              "(assert (=> i$0 (and (not n$0) (or (= t$0 1.0) (= t$0 (- 1.0))))))\n"
            : rw_format(to->arena, "(declare-const t$0 %s)\n", sort_of(to, of->dtype)),
        numbers);
}

// ---- Truth values, integers and IEEE floats

static const char *literal(writer *to, rw_dtype dtype, double real, int64_t integer) {
    if (dtype == RW_BOOL)
        return integer ? "true" : "false";
    rw_tensor scalar = {.dtype = dtype, .data = &(int64_t){0}};
    if (rw_dtype_is_float(dtype))
        rw_tensor_set_real(&scalar, 0, real);
    else
        rw_tensor_set_integer(&scalar, 0, integer);
    const rw_dtype unsigned_dtypes[] = {[1] = RW_U8, [2] = RW_U16, [4] = RW_U32, [8] = RW_U64};
    scalar.dtype = unsigned_dtypes[rw_dtype_size(dtype)];
    const char *bits = rw_format(to->arena, "(_ bv%" PRIu64 " %d)",
                                 (uint64_t)rw_tensor_integer(&scalar, 0), bits_of(dtype));
    return rw_dtype_is_float(dtype)
               ? rw_format(to->arena, "((_ to_fp %s) %s)", float_format(dtype), bits)
               : bits;
}

// Out of range, it is the least signed integer, as rw_convert has it.
static const char *float_to_integer(writer *to, rw_dtype from, rw_dtype dtype) {
    int bits = bits_of(dtype);
    double half = ldexp(1, bits - 1);
    const char *limit = literal(to, from, half, 0);
    const char *as_signed = rw_format(
        to->arena,
        "(ite (and (fp.leq (fp.neg %s) t$1) (fp.lt t$1 %s)) ((_ fp.to_sbv %d) RTZ t$1) %s)", limit,
        limit, bits, literal(to, dtype, 0, (int64_t)(UINT64_C(1) << (bits - 1))));
    if (dtype != RW_U64)
        return as_signed;
    return rw_format(to->arena,
                     "(ite (and (fp.leq %s t$1) (fp.lt t$1 %s)) ((_ fp.to_ubv 64) RTZ t$1) %s)",
                     limit, literal(to, from, 2 * half, 0), as_signed);
}

static const char *conversion(writer *to, rw_dtype from, rw_dtype dtype) {
    bool is_unsigned = rw_dtype_is_unsigned(from);
    if (rw_dtype_is_float(dtype))
        return rw_format(to->arena, "((_ to_fp%s %s) RNE t$1)", is_unsigned ? "_unsigned" : "",
                         float_format(dtype));
    if (rw_dtype_is_float(from))
        return float_to_integer(to, from, dtype);
    if (bits_of(dtype) <= bits_of(from))
        return rw_format(to->arena, "((_ extract %d 0) t$1)", bits_of(dtype) - 1);
    return rw_format(to->arena, "((_ %s_extend %d) t$1)", is_unsigned ? "zero" : "sign",
                     bits_of(dtype) - bits_of(from));
}

// By the dtype of the first argument. What is NULL is the same as the column before.
static const struct {
    const char *of_floats, *of_signed, *of_unsigned;
} functions[] = {
    [RW_S_ADD] = {"fp.add RNE", "bvadd", NULL},
    [RW_S_MULTIPLY] = {"fp.mul RNE", "bvmul", NULL},
    [RW_S_DIVIDE] = {"fp.div RNE", "bvsdiv", "bvudiv"},
    [RW_S_REMAINDER] = {"", "bvsrem", "bvurem"},
    [RW_S_NEGATE] = {"fp.neg", "bvneg", NULL},
    [RW_S_MAGNITUDE] = {"fp.abs", NULL, NULL},
    [RW_S_ROOT] = {"fp.sqrt RNE", NULL, NULL},
    [RW_S_FLOOR] = {"fp.roundToIntegral RTN", NULL, NULL},
    [RW_S_CEILING] = {"fp.roundToIntegral RTP", NULL, NULL},
    [RW_S_TRUNCATE] = {"fp.roundToIntegral RTZ", NULL, NULL},
    [RW_S_NEAREST] = {"fp.roundToIntegral RNE", NULL, NULL},
    [RW_S_BIT_AND] = {"bvand", NULL, NULL},
    [RW_S_BIT_OR] = {"bvor", NULL, NULL},
    [RW_S_BIT_XOR] = {"bvxor", NULL, NULL},
    [RW_S_BIT_NOT] = {"bvnot", NULL, NULL},
    [RW_S_LESS] = {"fp.lt", "bvslt", "bvult"},
    [RW_S_AT_MOST] = {"fp.leq", "bvsle", "bvule"},
    [RW_S_EQUAL] = {"fp.eq", "=", NULL},
    [RW_S_NOT] = {"not", NULL, NULL},
    [RW_S_AND] = {"and", NULL, NULL},
    [RW_S_OR] = {"or", NULL, NULL},
    [RW_S_IF] = {"ite", NULL, NULL},
};

static const char *operation(writer *to, const rw_scalar *of) {
    rw_dtype dtype = of->arguments[0]->dtype;
    if (of->kind == RW_S_CAST)
        return conversion(to, dtype, of->dtype);
    if (dtype == RW_BOOL && (of->kind == RW_S_LESS || of->kind == RW_S_AT_MOST))
        return of->kind == RW_S_LESS ? "(and (not t$1) t$2)" : "(=> t$1 t$2)";
    const char *name = functions[of->kind].of_floats;
    if (!rw_dtype_is_float(dtype) && functions[of->kind].of_signed)
        name = functions[of->kind].of_signed;
    if (rw_dtype_is_unsigned(dtype) && functions[of->kind].of_unsigned)
        name = functions[of->kind].of_unsigned;
    // z3 4.8 cannot round so short a significand.
    if (dtype == RW_BF16 && of->kind >= RW_S_FLOOR && of->kind <= RW_S_NEAREST)
        return rw_format(to->arena, "((_ to_fp 8 8) RNE (%s ((_ to_fp 8 24) RNE t$1)))", name);
    return rw_format(to->arena, "(%s%.*s)", name, 4 * of->count, " t$1 t$2 t$3");
}

// ---- Reals

static void define_real(writer *to, const char *nan, const char *infinite, const char *value,
                        const int *numbers) {
    put(to,
        rw_format(
            to->arena,
            "(define-fun n$0 () Bool %s)\n(define-fun i$0 () Bool (and (not n$0) %s))\n"
            "(define-fun t$0 () Real (let ((v %s)) (ite i$0 (ite (< v 0.0) (- 1.0) 1.0) v)))\n",
            nan, infinite, value),
        numbers);
}

static const char *real_literal(writer *to, double real) {
    enum { FRACTION_BITS = 53, MOST_DIGITS = 1074 };
    int exponent = 0;
    double size = isfinite(real) ? fabs(real) : 1;
    frexp(size, &exponent);
    int digits = CLAMP(FRACTION_BITS - exponent, 1, MOST_DIGITS);
    return rw_format(to->arena, real < 0 ? "(- %.*f)" : "%.*f", digits, size);
}

#define ZERO(k) "(= t$" #k " 0.0)"
#define ORDERED(test) "(and (not n$1) (not n$2) " test ")"
#define LOWER "(ite (= i$1 i$2) (< t$1 t$2) (ite i$1 (< t$1 0.0) (> t$2 0.0)))"
#define LEVEL "(and (= i$1 i$2) (= t$1 t$2))"

// Reals have no sign of zero, so either infinity may come of a division by one.
static void write_real_operation(writer *to, const rw_scalar *of, const int *numbers) {
    switch (of->kind) {
    case RW_S_ADD:
        define_real(to, "(or n$1 n$2 (and i$1 i$2 (distinct t$1 t$2)))", "(or i$1 i$2)",
                    "(ite i$1 t$1 (ite i$2 t$2 (+ t$1 t$2)))", numbers);
        break;
    case RW_S_MULTIPLY:
        define_real(to, "(or n$1 n$2 (and i$1 " ZERO(2) ") (and i$2 " ZERO(1) "))", "(or i$1 i$2)",
                    "(* t$1 t$2)", numbers);
        break;
    case RW_S_DIVIDE:
        put(to,
            "(declare-const q$0 Real) (assert (ite " ZERO(2) " (distinct q$0 0.0) "
                                                             "(= (* q$0 t$2) t$1)))\n",
            numbers);
        define_real(to, "(or n$1 n$2 (and i$1 i$2) (and " ZERO(1) " " ZERO(2) "))",
                    "(or i$1 " ZERO(2) ")", "(ite i$2 0.0 q$0)", numbers);
        break;
    case RW_S_ROOT:
        put(to,
            "(declare-const q$0 Real) (assert (and (>= q$0 0.0) "
            "(or (< t$1 0.0) (= (* q$0 q$0) t$1))))\n",
            numbers);
        define_real(to, "(or n$1 (< t$1 0.0))", "i$1", "q$0", numbers);
        break;
    case RW_S_NEGATE: define_real(to, "n$1", "i$1", "(- t$1)", numbers); break;
    case RW_S_MAGNITUDE:
        define_real(to, "n$1", "i$1", "(ite (< t$1 0.0) (- t$1) t$1)", numbers);
        break;
    case RW_S_IF:
        define_real(to, "(ite t$1 n$2 n$3)", "(ite t$1 i$2 i$3)", "(ite t$1 t$2 t$3)", numbers);
        break;
    case RW_S_LESS: define(to, of, ORDERED(LOWER), numbers); break;
    case RW_S_EQUAL: define(to, of, ORDERED(LEVEL), numbers); break;
    default: define(to, of, ORDERED("(or " LOWER " " LEVEL ")"), numbers); break;
    }
}

static const char exponential_facts[] =
    "(assert (and (= n$0 n$1) (or n$1 (ite i$1 (ite (> t$1 0.0) (and i$0 (> t$0 0.0)) (= t$0 0.0)) "
    "(and (not i$0) (> t$0 0.0) (= (< t$1 0.0) (< t$0 1.0)) (= (= t$1 0.0) (= t$0 1.0)))))))\n";

// ---- Functions that the solver does not know

static void put_same(writer *to, const rw_scalar *a, const rw_scalar *b) {
    put(to,
        is_real(to, a) ? " (ite n$0 n$1 (and (not n$1) (= i$0 i$1) (= t$0 t$1)))" : " (= t$0 t$1)",
        (int[]){number_of(to, a), number_of(to, b)});
}

static bool same_function(const rw_scalar *a, const rw_scalar *b) {
    bool same = a->kind == b->kind && a->dtype == b->dtype && a->count == b->count &&
                !strcmp(a->name, b->name);
    for (int i = 0; same && i < a->count; i++)
        same = a->arguments[i]->dtype == b->arguments[i]->dtype;
    return same;
}

// Ackermann's reduction leaves a theory that has a complete procedure.
static void relate_calls(writer *to) {
    if (to->calls.count > MOST_CALLS)
        RW_GIVE_UP(to->arena, "the sides have different normal forms, and are too large for z3");
    for (size_t i = 0; i < to->calls.count; i++)
        for (size_t j = 0; j < i; j++) {
            const rw_scalar *a = to->calls.items[i], *b = to->calls.items[j];
            if (!same_function(a, b))
                continue;
            put(to, "(assert (=> (and true", NULL);
            for (int k = 0; k < a->count; k++)
                put_same(to, a->arguments[k], b->arguments[k]);
            put(to, ")", NULL);
            put_same(to, a, b);
            put(to, "))\n", NULL);
        }
}

// ---- Scalars

// Whether it is the same real number however floats are rounded.
static bool is_unrounded(const rw_scalar *of) {
    return !of->count || !rw_dtype_is_float(of->dtype) ||
           (of->kind == RW_S_NEGATE && is_unrounded(of->arguments[0]));
}

static bool follows_roundings(const rw_scalar *of) {
    for (int i = 0; of->steps && i < of->count; i++)
        if (!is_unrounded(of->arguments[i]))
            return true;
    return false;
}

static bool is_call(const writer *to, const rw_scalar *of) {
    if (of->kind >= RW_S_SUM)
        return true;
    return to->on_reals && ((of->kind >= RW_S_FLOOR && of->kind <= RW_S_NEAREST) ||
                            (of->kind == RW_S_CAST && (is_real(to, of) || of->steps)));
}

// Another scalar that is written in its place, or NULL.
static const rw_scalar *stand_in(writer *to, const rw_scalar *of) {
    rw_scalars *all = to->question->all;
    const rw_scalar *first = of->arguments[0];
    if (of->kind == RW_S_SUM && (to->on_reals || !rw_dtype_is_float(of->dtype))) {
        for (int i = 1; i < of->count; i++)
            first = rw_operate(all, RW_S_ADD, first, of->arguments[i], NULL);
        return first;
    }
    if (!to->on_reals || !of->count || follows_roundings(of))
        return NULL;
    if (of->kind == RW_S_OP)
        return rw_unfolded(all, of);
    if ((of->kind == RW_S_CAST || of->kind == RW_S_ROUNDED) && is_real(to, of) &&
        is_real(to, first))
        return first;
    if (of->kind == RW_S_CAST && first->dtype == RW_BOOL)
        return rw_operate(all, RW_S_IF, first, rw_number_scalar(all, of->dtype, 1),
                          rw_number_scalar(all, of->dtype, 0));
    if (of->kind == RW_S_CAST && of->dtype == RW_BOOL)
        return rw_op_scalar(all, "NotEqual",
                            (const rw_scalar *[]){first, rw_number_scalar(all, first->dtype, 0)},
                            2);
    return NULL;
}

static void write_variable(writer *to, const rw_scalar *of, const int *numbers) {
    const char *names = is_real(to, of) ? "t%d n%d i%d" : "t%d";
    if (rw_dtype_is_float(of->dtype) && !to->on_reals) {
        put(to, rw_format(to->arena, "(declare-const b$0 (_ BitVec %d))\n", bits_of(of->dtype)),
            numbers);
        define(to, of, rw_format(to->arena, "((_ to_fp %s) b$0)", float_format(of->dtype)),
               numbers);
        names = "b%d";
    } else {
        declare(to, of, numbers);
    }
    RW_PUSH(to->arena, to->query.variables, of);
    to->query.unknowns = rw_format(to->arena, "%s %s", to->query.unknowns,
                                   rw_format(to->arena, names, *numbers, *numbers, *numbers));
}

static int write_scalar(writer *to, const rw_scalar *of) {
    // What follows roundings may be anything, since real numbers cannot tell.
    bool is_free = to->on_reals && follows_roundings(of);
    int numbers[4] = {0};
    for (int i = 0; !is_free && i < of->count; i++)
        numbers[MIN(i + 1, 3)] = number_of(to, of->arguments[i]);
    numbers[0] = to->count++;
    if (to->count > MOST_SCALARS)
        RW_GIVE_UP(to->arena, "the sides have different normal forms, and are too large for z3");
    if (of->kind == RW_S_VARIABLE) {
        write_variable(to, of, numbers);
    } else if (of->kind == RW_S_NUMBER && is_real(to, of)) {
        define_real(to, isnan(of->real) ? "true" : "false", isinf(of->real) ? "true" : "false",
                    real_literal(to, of->real), numbers);
    } else if (of->kind == RW_S_NUMBER) {
        define(to, of, literal(to, of->dtype, of->real, of->integer), numbers);
    } else if (is_free || is_call(to, of)) {
        declare(to, of, numbers);
        if (!is_free)
            RW_PUSH(to->arena, to->calls, of);
        if (is_real(to, of) && !strcmp(of->name, "Exp"))
            put(to, exponential_facts, numbers);
    } else if (is_real(to, of) || is_real(to, of->arguments[0])) {
        write_real_operation(to, of, numbers);
    } else {
        define(to, of, operation(to, of), numbers);
    }
    return numbers[0];
}

static int number_of(writer *to, const rw_scalar *of) {
    int number = GPOINTER_TO_INT(rw_map_get(&to->numbers, of)) - 1;
    if (number >= 0)
        return number;
    const rw_scalar *other = stand_in(to, of);
    number = other ? number_of(to, other) : write_scalar(to, of);
    rw_map_put(&to->numbers, of, GINT_TO_POINTER(number + 1));
    return number;
}

// ---- Queries

static void free_text(void *text) {
    g_string_free(text, true);
}

static writer begin_query(rw_question *question, bool on_reals) {
    rw_arena *arena = question->all->arena;
    writer to = {question,
                 arena,
                 on_reals,
                 g_string_new(NULL),
                 .numbers = {.arena = arena},
                 .query = {.unknowns = ""}};
    rw_arena_defer(arena, free_text, to.text);
    for (size_t i = 0; i < question->assumptions.count; i++) {
        const rw_scalar *fact = question->assumptions.items[i];
        int number = number_of(&to, on_reals ? fact : rw_spelled(question->all, fact));
        put(&to, "(assert t$0)\n", &number);
    }
    return to;
}

static rw_query end_query(writer *to) {
    relate_calls(to);
    rw_spend(to->question->all, (int64_t)to->text->len / 64);
    to->query.text = to->text->str;
    return to->query;
}

rw_query rw_ieee_query(rw_question *question, const rw_scalar *before, const rw_scalar *after) {
    writer to = begin_query(question, false);
    int first = number_of(&to, before), sides[] = {first, number_of(&to, after)};
    put(&to,
        rw_dtype_is_float(before->dtype) ? "(assert (not (or (= t$0 t$1) (fp.eq t$0 t$1))))\n"
                                         : "(assert (distinct t$0 t$1))\n",
        sides);
    return end_query(&to);
}

rw_query rw_real_query(rw_question *question, const rw_scalar *before, const rw_scalar *after) {
    writer to = begin_query(question, true);
    int first = number_of(&to, before), sides[] = {first, number_of(&to, after)};
    put(&to, "(define-fun finite () Bool (and true", NULL);
    for (size_t i = 0; i < to.query.variables.count; i++)
        if (is_real(&to, to.query.variables.items[i]))
            put(&to, " (not n$0) (not i$0)", (int[]){number_of(&to, to.query.variables.items[i])});
    put(&to, "))\n", NULL);
    put(&to,
        !is_real(&to, before) ? "(assert (and finite (distinct t$0 t$1)))\n"
        : question->level == RW_FAST
            ? "(assert (and finite (not (or n$0 i$0 n$1 i$1)) (distinct t$0 t$1)))\n"
            : "(assert (ite (or n$1 i$1) (and finite (not (or n$0 i$0))) "
              "(or n$0 i$0 (distinct t$0 t$1))))\n",
        sides);
    return end_query(&to);
}

// ---- Witnesses

static double real_value(const rw_sexpr *of) {
    if (rw_sexpr_is(of, "-") && of->count == 1)
        return -real_value(of->items);
    return strtod(of->head, NULL);
}

static const rw_scalar *bits_value(rw_scalars *all, rw_dtype dtype, const char *word) {
    if (word[0] != '#')
        return rw_number_scalar(all, dtype, !strcmp(word, "true"));
    const rw_dtype unsigned_dtypes[] = {[1] = RW_U8, [2] = RW_U16, [4] = RW_U32, [8] = RW_U64};
    rw_tensor scalar = {.dtype = unsigned_dtypes[rw_dtype_size(dtype)], .data = &(int64_t){0}};
    rw_tensor_set_integer(&scalar, 0, (int64_t)strtoull(word + 2, NULL, 16));
    scalar.dtype = dtype;
    return rw_element_scalar(all, &scalar, 0);
}

void rw_read_witness(rw_question *question, const rw_query *query, const char *values) {
    rw_scalars *all = question->all;
    rw_sexpr answers = rw_read_sexprs(all->arena, values);
    if (answers.count != 1)
        return;
    const rw_sexpr *pair = answers.items->items, *end = pair + answers.items->count;
    for (size_t i = 0; i < query->variables.count && pair < end && pair->count; i++, pair++) {
        const rw_scalar *variable = query->variables.items[i], *number;
        if (pair + 2 < end && pair[1].head[0] == 'n' && pair[1].count && pair[2].count) {
            double real = real_value(pair->items);
            real = !strcmp(pair[1].items->head, "true")   ? NAN
                   : !strcmp(pair[2].items->head, "true") ? copysign(INFINITY, real)
                                                          : real;
            number = rw_number_scalar(all, variable->dtype, real);
            pair += 2;
        } else {
            number = bits_value(all, variable->dtype, pair->items->head);
        }
        RW_PUSH(all->arena, question->witness, (rw_assignment){variable, number});
    }
}
