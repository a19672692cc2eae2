// Arithmetic, and the built-in functions on numbers and dtypes.
#include "terms/term.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

double rw_round_to(double real, rw_dtype dtype) {
    switch (dtype) {
    case RW_F32: return (float)real;
    case RW_F16: return rw_f16_to_float(rw_f16_from_real(real));
    case RW_BF16: return rw_bf16_to_float(rw_bf16_from_float((float)real));
    default: return rw_dtype_is_integer(dtype) ? trunc(real) : real;
    }
}

double rw_dtype_epsilon(rw_dtype dtype) {
    switch (dtype) {
    case RW_F32:
    case RW_C64: return FLT_EPSILON;
    case RW_F64:
    case RW_C128: return DBL_EPSILON;
    case RW_F16: return 0x1p-10;
    case RW_BF16: return 0x1p-7;
    default: return 0;
    }
}

// It is no more exact than the coarser of its operands.
static rw_term computed_float(double real, rw_term a, rw_term b) {
    rw_dtype first = (rw_dtype)abs(a.count), second = (rw_dtype)abs(b.count);
    rw_term result = rw_float_term(real);
    result.count = -(int)(rw_dtype_epsilon(first) >= rw_dtype_epsilon(second) ? first : second);
    return result;
}

typedef enum operation {
    ADD,
    SUBTRACT,
    MULTIPLY,
    MIN,
    MAX,
    FLOOR_DIVIDE,
    MODULO,
    DIVIDE
} operation;

static double on_floats(operation wanted, double a, double b) {
    switch (wanted) {
    case ADD: return a + b;
    case SUBTRACT: return a - b;
    case MULTIPLY: return a * b;
    case MIN: return a < b || isnan(a) ? a : b;
    case MAX: return a > b || isnan(a) ? a : b;
    case FLOOR_DIVIDE: return floor(a / b);
    case MODULO: return a - b * floor(a / b);
    default: return a / b;
    }
}

static rw_term calculate(rw_scope *scope, operation wanted, rw_term a, rw_term b) {
    static rw_dim (*const on_integers[])(rw_shapes *, rw_dim, rw_dim) = {
        rw_dim_add, rw_dim_subtract,     rw_dim_multiply,    rw_dim_min,
        rw_dim_max, rw_dim_floor_divide, rw_dim_floor_modulo};
    a = rw_term_number(scope, a);
    b = rw_term_number(scope, b);
    RW_PASS_ON(a);
    RW_PASS_ON(b);
    if (wanted >= FLOOR_DIVIDE && (b.kind == RW_TERM_FLOAT ? b.real == 0 : b.integer == 0))
        return rw_undecided("division by zero");
    if (wanted != DIVIDE && a.kind != RW_TERM_FLOAT && b.kind != RW_TERM_FLOAT)
        return rw_int_term(on_integers[wanted](scope->graph->shapes, a.integer, b.integer));
    a = rw_term_needed(scope, a, RW_TERM_FLOAT);
    b = rw_term_needed(scope, b, RW_TERM_FLOAT);
    RW_PASS_ON(a);
    RW_PASS_ON(b);
    return computed_float(on_floats(wanted, a.real, b.real), a, b);
}

rw_term rw_term_negate(rw_scope *scope, rw_term a) {
    a = rw_term_number(scope, a);
    if (a.kind != RW_TERM_FLOAT)
        return calculate(scope, SUBTRACT, rw_int_term(0), a);
    a.real = -a.real;
    return a;
}

static rw_term join_strings(rw_scope *scope, rw_term a, rw_term b) {
    a = rw_term_needed_as(scope, a, RW_TERM_STRING, 0);
    b = rw_term_needed_as(scope, b, RW_TERM_STRING, 0);
    RW_PASS_ON(a);
    RW_PASS_ON(b);
    if (a.count > RW_MAX_LIST - b.count)
        return rw_undecided("a string is too long");
    char *text = rw_alloc(scope->scratch, (size_t)a.count + b.count + 1, 1);
    memcpy(mempcpy(text, a.text, a.count), b.text, b.count);
    return (rw_term){.kind = RW_TERM_STRING, .count = a.count + b.count, .text = text};
}

static bool is_sequence(rw_term term) {
    const rw_tensor *tensor = term.kind > RW_TERM_FLOAT ? rw_term_tensor(term) : NULL;
    return term.kind == RW_TERM_LIST || term.kind == RW_TERM_SHAPE ||
           (tensor && rw_tensor_count(tensor) != 1);
}

rw_term rw_term_add(rw_scope *scope, rw_term a, rw_term b) {
    if (a.kind == RW_TERM_STRING || b.kind == RW_TERM_STRING)
        return join_strings(scope, a, b);
    if (is_sequence(a) || is_sequence(b))
        return rw_list(scope, 2, (rw_term[]){rw_spread(scope, a), rw_spread(scope, b)});
    return calculate(scope, ADD, a, b);
}

rw_term rw_term_subtract(rw_scope *scope, rw_term a, rw_term b) {
    rw_show_witness(scope, a, b);
    return calculate(scope, SUBTRACT, a, b);
}

rw_term rw_term_multiply(rw_scope *scope, rw_term a, rw_term b) {
    return calculate(scope, MULTIPLY, a, b);
}

rw_term rw_term_divide(rw_scope *scope, rw_term a, rw_term b) {
    return calculate(scope, DIVIDE, a, b);
}

rw_term rw_term_floor_divide(rw_scope *scope, rw_term a, rw_term b) {
    return calculate(scope, FLOOR_DIVIDE, a, b);
}

rw_term rw_term_modulo(rw_scope *scope, rw_term a, rw_term b) {
    rw_show_witness(scope, a, b);
    return calculate(scope, MODULO, a, b);
}

RW_FUNCTION(min, rw_term a, rw_term b) {
    return calculate(scope, MIN, a, b);
}

RW_FUNCTION(max, rw_term a, rw_term b) {
    return calculate(scope, MAX, a, b);
}

static rw_term accumulate(rw_scope *scope, operation wanted, rw_term total, rw_term numbers) {
    for (int i = 0; i < numbers.count; i++)
        total = calculate(scope, wanted, total, numbers.items[i]);
    return total;
}

RW_FUNCTION(sum, rw_term numbers) {
    return accumulate(scope, ADD, rw_int_term(0), numbers);
}

RW_FUNCTION(product, rw_term numbers) {
    return accumulate(scope, MULTIPLY, rw_int_term(1), numbers);
}

RW_FUNCTION(sqrt, rw_term x) {
    return computed_float(sqrt(x.real), x, x);
}

RW_FUNCTION(exp, rw_term x) {
    return computed_float(exp(x.real), x, x);
}

RW_FUNCTION(log, rw_term x) {
    return computed_float(log(x.real), x, x);
}

RW_FUNCTION(pow, rw_term x, rw_term y) {
    return computed_float(pow(x.real, y.real), x, y);
}

static rw_term whole_number(rw_scope *scope, double real) {
    return real >= -0x1p63 && real < 0x1p63
               ? rw_int_term(rw_dim_of(scope->graph->shapes, (int64_t)real))
               : rw_undecided("a float is beyond the integers");
}

RW_FUNCTION(floor, rw_term x) {
    return whole_number(scope, floor(x.real));
}

RW_FUNCTION(int, rw_term x) {
    x = rw_term_number(scope, x);
    return x.kind == RW_TERM_FLOAT ? whole_number(scope, x.real)
                                   : rw_term_as(scope, x, RW_TERM_INT, 0);
}

static rw_dtype dtype_of(rw_term term) {
    switch (term.kind) {
    case RW_TERM_DTYPE: return (rw_dtype)term.integer;
    case RW_TERM_VALUE: return term.value->facts.dtype;
    case RW_TERM_TENSOR: return term.tensor->dtype;
    default: return RW_UNKNOWN_DTYPE;
    }
}

static bool is_complex(rw_dtype dtype) {
    return dtype == RW_C64 || dtype == RW_C128;
}

static bool is_signed(rw_dtype dtype) {
    return rw_dtype_is_float(dtype) || is_complex(dtype) ||
           (rw_dtype_is_integer(dtype) && !rw_dtype_is_unsigned(dtype));
}

double rw_dtype_largest(rw_dtype dtype) {
    switch (dtype) {
    case RW_F32:
    case RW_C64: return FLT_MAX;
    case RW_F64:
    case RW_C128: return DBL_MAX;
    case RW_F16: return 0x1.ffcp15;
    case RW_BF16: return 0x1.fep127;
    case RW_BOOL: return 1;
    default: return ldexp(1, 8 * (int)rw_dtype_size(dtype) - is_signed(dtype)) - 1;
    }
}

// Defines a function of `dtype`, which is decided where `known` holds.
#define DTYPE_FUNCTION(name, known, result)                                                        \
    RW_FUNCTION(name, rw_term subject) {                                                           \
        rw_dtype dtype = dtype_of(subject);                                                        \
        return (known) ? (result) : rw_undecided("the dtype is unknown");                          \
    }
DTYPE_FUNCTION(dtype, dtype, rw_dtype_term(dtype))
DTYPE_FUNCTION(is_float, dtype, rw_bool_term(rw_dtype_is_float(dtype)))
DTYPE_FUNCTION(is_integer, dtype, rw_bool_term(rw_dtype_is_integer(dtype)))
DTYPE_FUNCTION(is_signed, dtype, rw_bool_term(is_signed(dtype)))
DTYPE_FUNCTION(is_complex, dtype, rw_bool_term(is_complex(dtype)))
DTYPE_FUNCTION(bits, rw_dtype_size(dtype), rw_int_term(8 * (int64_t)rw_dtype_size(dtype)))
DTYPE_FUNCTION(largest, rw_dtype_size(dtype), rw_float_term(rw_dtype_largest(dtype)))
DTYPE_FUNCTION(epsilon, rw_dtype_size(dtype), rw_float_term(rw_dtype_epsilon(dtype)))

RW_FUNCTION(round_to, rw_term number, rw_term subject) {
    rw_dtype dtype = dtype_of(subject);
    return rw_dtype_size(dtype) ? rw_float_term(rw_round_to(number.real, dtype))
                                : rw_undecided("the dtype is unknown");
}
