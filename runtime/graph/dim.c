// Arithmetic on symbolic integers, as polynomials with sorted terms. What does not fit that form
// becomes a symbol of its own, which loses only the chance to prove two sizes equal.
#include "graph/symbols.h"

#include <string.h>

enum { MAX_TERMS = 8, MAX_DEGREE = 6 };

typedef struct term {
    int64_t coefficient;
    int degree;
    rw_dim factors[MAX_DEGREE]; // Sorted symbols.
} term;

typedef struct polynomial {
    int count;
    bool overflowed;
    term terms[MAX_TERMS]; // Sorted, so a constant comes first. No coefficient is zero.
} polynomial;

rw_dim rw_dim_unknown_size(rw_shapes *shapes, const char *tag, const rw_dim *arguments, int count) {
    return rw_record_tagged(shapes, RW_RECORD_SIZE, tag, arguments, count)->key;
}

rw_dim rw_dim_unknown_integer(rw_shapes *shapes, const char *tag, const rw_dim *arguments,
                              int count) {
    return rw_record_tagged(shapes, RW_RECORD_INTEGER, tag, arguments, count)->key;
}

rw_dim rw_dim_of(rw_shapes *shapes, int64_t value) {
    if (rw_dim_is_known(value))
        return value;
    return rw_dim_unknown_integer(shapes, "in band", (rw_dim[]){value - RW_DIM_BAND}, 1);
}

static rw_dim opaque(rw_shapes *shapes, const char *tag, rw_dim a, rw_dim b, bool nonnegative) {
    rw_record_kind kind = nonnegative ? RW_RECORD_SIZE : RW_RECORD_INTEGER;
    return rw_record_tagged(shapes, kind, tag, (rw_dim[]){a, b}, 2)->key;
}

static rw_dim opaque_commutative(rw_shapes *shapes, const char *tag, rw_dim a, rw_dim b,
                                 bool nonnegative) {
    return opaque(shapes, tag, a < b ? a : b, a < b ? b : a, nonnegative);
}

static bool both_nonnegative(const rw_shapes *shapes, rw_dim a, rw_dim b) {
    return rw_dim_is_nonnegative(shapes, a) && rw_dim_is_nonnegative(shapes, b);
}

static int compare_factors(const term *a, const term *b) {
    if (a->degree != b->degree)
        return a->degree - b->degree;
    for (int i = 0; i < a->degree; i++)
        if (a->factors[i] != b->factors[i])
            return a->factors[i] < b->factors[i] ? -1 : 1;
    return 0;
}

static void add_term(polynomial *sum, const term *added) {
    int place = 0;
    while (place < sum->count && compare_factors(&sum->terms[place], added) < 0)
        place++;
    term *there = &sum->terms[place];
    size_t later = (size_t)(sum->count - place);
    if (place < sum->count && !compare_factors(there, added)) {
        sum->overflowed |=
            __builtin_add_overflow(there->coefficient, added->coefficient, &there->coefficient);
        if (!there->coefficient) {
            memmove(there, there + 1, (later - 1) * sizeof *there);
            sum->count--;
        }
    } else if (added->coefficient && sum->count == MAX_TERMS) {
        sum->overflowed = true;
    } else if (added->coefficient) {
        memmove(there + 1, there, later * sizeof *there);
        *there = *added;
        sum->count++;
    }
}

static polynomial expand(const rw_shapes *shapes, rw_dim dim) {
    if (rw_dim_is_known(dim))
        return (polynomial){.count = dim != 0, .terms = {{.coefficient = dim}}};
    const rw_record *record = rw_record_of(shapes, dim);
    if (record->kind != RW_RECORD_POLYNOMIAL)
        return (polynomial){.count = 1, .terms = {{1, 1, {dim}}}};
    polynomial result = {0};
    for (const int64_t *word = record->words; word < record->words + record->count;) {
        term *next = &result.terms[result.count++];
        next->coefficient = *word++;
        next->degree = (int)*word++;
        for (int i = 0; i < next->degree; i++)
            next->factors[i] = *word++;
    }
    return result;
}

static rw_dim intern(rw_shapes *shapes, const polynomial *value) {
    const term *first = value->terms;
    if (!value->count)
        return 0;
    if (value->count == 1 && first->degree == 0)
        return rw_dim_of(shapes, first->coefficient);
    if (value->count == 1 && first->degree == 1 && first->coefficient == 1)
        return first->factors[0];
    int64_t words[MAX_TERMS * (2 + MAX_DEGREE)];
    int count = 0;
    for (const term *each = first; each < first + value->count; each++) {
        words[count++] = each->coefficient;
        words[count++] = each->degree;
        for (int i = 0; i < each->degree; i++)
            words[count++] = each->factors[i];
    }
    return rw_record_intern(shapes, RW_RECORD_POLYNOMIAL, words, count)->key;
}

rw_dim rw_dim_add(rw_shapes *shapes, rw_dim a, rw_dim b) {
    int64_t known;
    if (rw_dim_is_known(a) && rw_dim_is_known(b) && !__builtin_add_overflow(a, b, &known))
        return rw_dim_of(shapes, known);
    polynomial sum = expand(shapes, a), other = expand(shapes, b);
    for (int i = 0; i < other.count; i++)
        add_term(&sum, &other.terms[i]);
    return sum.overflowed ? opaque_commutative(shapes, "+", a, b, both_nonnegative(shapes, a, b))
                          : intern(shapes, &sum);
}

rw_dim rw_dim_subtract(rw_shapes *shapes, rw_dim a, rw_dim b) {
    return rw_dim_add(shapes, a, rw_dim_multiply(shapes, b, -1));
}

static bool multiply_terms(const term *a, const term *b, term *product) {
    product->degree = a->degree + b->degree;
    if (product->degree > MAX_DEGREE)
        return false;
    for (int i = 0, j = 0; i + j < product->degree;) {
        rw_dim *next = &product->factors[i + j];
        bool from_a = j == b->degree || (i < a->degree && a->factors[i] <= b->factors[j]);
        *next = from_a ? a->factors[i++] : b->factors[j++];
    }
    return !__builtin_mul_overflow(a->coefficient, b->coefficient, &product->coefficient);
}

rw_dim rw_dim_multiply(rw_shapes *shapes, rw_dim a, rw_dim b) {
    int64_t known;
    if (rw_dim_is_known(a) && rw_dim_is_known(b) && !__builtin_mul_overflow(a, b, &known))
        return rw_dim_of(shapes, known);
    polynomial left = expand(shapes, a), right = expand(shapes, b), result = {0};
    for (int i = 0; i < left.count; i++)
        for (int j = 0; j < right.count; j++) {
            term product = {0};
            if (multiply_terms(&left.terms[i], &right.terms[j], &product))
                add_term(&result, &product);
            else
                result.overflowed = true;
        }
    return result.overflowed ? opaque_commutative(shapes, "*", a, b, both_nonnegative(shapes, a, b))
                             : intern(shapes, &result);
}

rw_dim rw_dim_product(rw_shapes *shapes, const rw_dim *dims, int count) {
    rw_dim product = 1;
    for (int i = 0; i < count; i++)
        product = rw_dim_multiply(shapes, product, dims[i]);
    return product;
}

static bool divide_term(const term *dividend, const term *divisor, term *quotient) {
    if ((dividend->coefficient == INT64_MIN && divisor->coefficient == -1) ||
        dividend->coefficient % divisor->coefficient)
        return false;
    *quotient = (term){.coefficient = dividend->coefficient / divisor->coefficient};
    int cancelled = 0;
    for (int i = 0; i < dividend->degree; i++)
        if (cancelled < divisor->degree && dividend->factors[i] == divisor->factors[cancelled])
            cancelled++;
        else
            quotient->factors[quotient->degree++] = dividend->factors[i];
    return cancelled == divisor->degree;
}

// Finds a quotient that leaves no remainder, if the divisor or the quotient is a single term.
static bool divide_exactly(rw_shapes *shapes, rw_dim a, rw_dim b, rw_dim *result) {
    polynomial dividend = expand(shapes, a), divisor = expand(shapes, b), quotient = {0};
    int first = divisor.count == 1 || !dividend.count ? 0 : dividend.count - 1;
    for (int i = first; i < dividend.count; i++) {
        term part;
        if (!divide_term(&dividend.terms[i], &divisor.terms[divisor.count - 1], &part))
            return false;
        add_term(&quotient, &part);
    }
    *result = intern(shapes, &quotient);
    return rw_dim_multiply(shapes, *result, b) == a;
}

static int64_t floor_quotient(int64_t a, int64_t b) {
    return a / b - (a % b && (a < 0) != (b < 0));
}

// Takes the whole multiples of `b` out of each term, so that (n + 2) / 2 equals n / 2 + 1.
static rw_dim divide_by_positive(rw_shapes *shapes, rw_dim a, int64_t b) {
    polynomial dividend = expand(shapes, a), whole = {0}, rest = {0};
    for (int i = 0; i < dividend.count; i++) {
        term part = dividend.terms[i];
        int64_t coefficient = part.coefficient;
        part.coefficient = floor_quotient(coefficient, b);
        add_term(&whole, &part);
        part.coefficient = coefficient % b + (coefficient % b < 0 ? b : 0);
        add_term(&rest, &part);
    }
    rw_dim left = intern(shapes, &rest);
    rw_dim fraction =
        rw_dim_is_known(left) ? 0 : opaque(shapes, "/", left, b, both_nonnegative(shapes, left, b));
    return rw_dim_add(shapes, intern(shapes, &whole), fraction);
}

rw_dim rw_dim_floor_divide(rw_shapes *shapes, rw_dim a, rw_dim b) {
    if (b == -1)
        return rw_dim_multiply(shapes, a, -1);
    if (b && rw_dim_is_known(a) && rw_dim_is_known(b))
        return rw_dim_of(shapes, floor_quotient(a, b));
    if (b > 0)
        return divide_by_positive(shapes, a, b);
    rw_dim exact;
    if (b && divide_exactly(shapes, a, b, &exact))
        return exact;
    return opaque(shapes, "/", a, b, both_nonnegative(shapes, a, b));
}

rw_dim rw_dim_ceil_divide(rw_shapes *shapes, rw_dim a, rw_dim b) {
    if (a > 0 && b > 0)
        return (a - 1) / b + 1;
    return rw_dim_floor_divide(shapes, rw_dim_add(shapes, a, rw_dim_add(shapes, b, -1)), b);
}

rw_dim rw_dim_floor_modulo(rw_shapes *shapes, rw_dim a, rw_dim b) {
    if (!b)
        return opaque(shapes, "%", a, b, false);
    return rw_dim_subtract(shapes, a,
                           rw_dim_multiply(shapes, rw_dim_floor_divide(shapes, a, b), b));
}

bool rw_dim_is_nonnegative(const rw_shapes *shapes, rw_dim dim) {
    if (rw_dim_is_known(dim))
        return dim >= 0;
    polynomial value = expand(shapes, dim);
    for (const term *each = value.terms; each < value.terms + value.count; each++) {
        if (each->coefficient < 0)
            return false;
        for (int i = 0; i < each->degree; i++)
            if (rw_record_of(shapes, each->factors[i])->kind == RW_RECORD_INTEGER)
                return false;
    }
    return true;
}

bool rw_dim_at_most(rw_shapes *shapes, rw_dim a, rw_dim b) {
    if (rw_dim_is_known(a) && rw_dim_is_known(b))
        return a <= b;
    // Formats write the extremes for "no bound".
    return a == b || a == INT64_MIN || b == INT64_MAX ||
           rw_dim_is_nonnegative(shapes, rw_dim_subtract(shapes, b, a));
}

bool rw_dim_differ(rw_shapes *shapes, rw_dim a, rw_dim b) {
    if (rw_dim_is_known(a) && rw_dim_is_known(b))
        return a != b;
    rw_dim difference = rw_dim_subtract(shapes, a, b);
    return rw_dim_at_most(shapes, 1, difference) || rw_dim_at_most(shapes, difference, -1);
}

rw_dim rw_dim_min(rw_shapes *shapes, rw_dim a, rw_dim b) {
    if (rw_dim_at_most(shapes, a, b))
        return a;
    if (rw_dim_at_most(shapes, b, a))
        return b;
    return opaque_commutative(shapes, "min", a, b, both_nonnegative(shapes, a, b));
}

rw_dim rw_dim_max(rw_shapes *shapes, rw_dim a, rw_dim b) {
    if (rw_dim_at_most(shapes, a, b))
        return b;
    if (rw_dim_at_most(shapes, b, a))
        return a;
    return opaque_commutative(shapes, "max", a, b,
                              rw_dim_is_nonnegative(shapes, a) || rw_dim_is_nonnegative(shapes, b));
}

bool rw_dim_merge(rw_dim a, rw_dim b, rw_dim *result) {
    *result = rw_dim_is_known(b) ? b : a;
    return a == b || !rw_dim_is_known(a) || !rw_dim_is_known(b);
}

bool rw_dim_broadcast(rw_shapes *shapes, rw_dim a, rw_dim b, rw_dim *result) {
    if (a == 1 || b == 1 || a == b) {
        *result = a == 1 ? b : a;
        return true;
    }
    if (rw_dim_is_known(a) || rw_dim_is_known(b))
        return rw_dim_merge(a, b, result);
    rw_dim set[2 * RW_MAX_BROADCAST_PARTS];
    int count = rw_record_unite(shapes, RW_RECORD_BROADCAST_SIZE, a, set, 0);
    count = rw_record_unite(shapes, RW_RECORD_BROADCAST_SIZE, b, set, count);
    *result = count > RW_MAX_BROADCAST_PARTS
                  ? opaque_commutative(shapes, "broadcast", a, b, true)
                  : rw_record_intern(shapes, RW_RECORD_BROADCAST_SIZE, set, count)->key;
    return true;
}
