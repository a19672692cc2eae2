#include "proving/scalars.h"

#include "ops/support/wide.h"
#include "terms/term.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_STEPS = 4 << 20, STEPS_FOR_A_NEW_SCALAR = 8 };

void rw_spend(rw_scalars *all, int64_t steps) {
    all->work += steps;
    if (all->work > MOST_STEPS)
        rw_unwind(all->arena, RW_NO_MEMORY, "the expressions are too large");
}

static int compare_ids(const void *a, const void *b) {
    return (*(const rw_scalar *const *)a)->id - (*(const rw_scalar *const *)b)->id;
}

void rw_sort_scalars(const rw_scalar **items, size_t count) {
    if (count)
        qsort((void *)items, count, sizeof(void *), compare_ids);
}

static bool is_unordered(rw_scalar_kind kind) {
    return kind == RW_S_ADD || kind == RW_S_MULTIPLY || kind == RW_S_EQUAL || kind == RW_S_SUM;
}

static bool same_scalar(const void *item, const void *key) {
    const rw_scalar *a = item, *b = key;
    return a->kind == b->kind && a->dtype == b->dtype && a->source == b->source &&
           a->integer == b->integer && a->count == b->count && a->steps == b->steps &&
           !strcmp(a->name, b->name) &&
           !memcmp((const void *)a->arguments, (const void *)b->arguments,
                   a->count * sizeof(void *));
}

const rw_scalar *rw_scalar_of(rw_scalars *all, rw_scalar outline) {
    if (!outline.dtype || outline.dtype > RW_BOOL)
        RW_GIVE_UP(all->arena, "it meets the dtype %s", rw_dtype_name(outline.dtype));
    rw_spend(all, 1 + outline.count);
    const rw_scalar **arguments = RW_NEW(all->arena, const rw_scalar *, outline.count + 1);
    for (int i = 0; i < outline.count; i++)
        arguments[i] = outline.arguments[i];
    if (is_unordered(outline.kind))
        rw_sort_scalars(arguments, (size_t)outline.count);
    outline.arguments = arguments;
    outline.name = outline.name ? outline.name : "";
    const uint64_t fields[] = {outline.kind, outline.dtype, (uintptr_t)outline.source,
                               (uint64_t)outline.integer, rw_hash_text(outline.name)};
    uint64_t hash = rw_hash((const void *)arguments, outline.count * sizeof(void *),
                            rw_hash(fields, sizeof fields, 0));
    const rw_scalar *found = rw_table_find(&all->table, hash, same_scalar, &outline);
    if (found)
        return found;
    rw_spend(all, STEPS_FOR_A_NEW_SCALAR);
    outline.id = all->count++;
    outline.spelled = outline.unfolded = NULL;
    rw_scalar *made = rw_duplicate(all->arena, &outline, 1, sizeof outline);
    rw_table_add(&all->table, all->arena, hash, made);
    return made;
}

const rw_scalar *rw_variable_scalar(rw_scalars *all, rw_dtype dtype, const void *source,
                                    int64_t index) {
    return rw_scalar_of(all, (rw_scalar){RW_S_VARIABLE, dtype, .source = source, .integer = index});
}

const rw_scalar *rw_element_scalar(rw_scalars *all, const rw_tensor *tensor, int64_t index) {
    rw_scalar number = {RW_S_NUMBER, .dtype = tensor->dtype};
    if (rw_dtype_is_float(tensor->dtype))
        number.real = isnan(rw_tensor_real(tensor, index)) ? NAN : rw_tensor_real(tensor, index);
    else if (tensor->dtype <= RW_BOOL)
        number.integer = rw_tensor_integer(tensor, index);
    return rw_scalar_of(all, number);
}

const rw_scalar *rw_number_scalar(rw_scalars *all, rw_dtype dtype, double number) {
    rw_tensor scalar = {.dtype = dtype, .data = &(int64_t){0}};
    if (rw_dtype_is_float(dtype))
        rw_tensor_set_real(&scalar, 0, number);
    else if (dtype <= RW_BOOL)
        rw_tensor_set_integer(&scalar, 0, (int64_t)number);
    return rw_element_scalar(all, &scalar, 0);
}

bool rw_scalar_equals(const rw_scalar *of, double number) {
    return of->kind == RW_S_NUMBER &&
           (rw_dtype_is_float(of->dtype) ? of->real : (double)of->integer) == number;
}

const rw_scalar *rw_cast_scalar(rw_scalars *all, const rw_scalar *from, rw_dtype dtype) {
    if (from->dtype == dtype)
        return from;
    return rw_scalar_of(
        all, (rw_scalar){RW_S_CAST, dtype, .count = 1, .arguments = &from,
                         .steps = rw_dtype_is_float(from->dtype) && !rw_dtype_is_float(dtype)});
}

const rw_scalar *rw_operate(rw_scalars *all, rw_scalar_kind kind, const rw_scalar *a,
                            const rw_scalar *b, const rw_scalar *c) {
    rw_dtype dtype = kind == RW_S_IF ? b->dtype : kind >= RW_S_LESS ? RW_BOOL : a->dtype;
    return rw_scalar_of(all, (rw_scalar){kind, dtype, .count = 1 + !!b + !!c,
                                         .arguments = (const rw_scalar *[]){a, b, c}});
}

const rw_scalar *rw_named_scalar(rw_scalars *all, rw_scalar_kind kind, const char *name,
                                 const rw_scalar *const *arguments, int count) {
    return rw_scalar_of(
        all, (rw_scalar){kind, arguments[0]->dtype, name, .count = count, .arguments = arguments});
}

static bool is_half(rw_dtype dtype) {
    return dtype == RW_F16 || dtype == RW_BF16;
}

const rw_scalar *rw_widened(rw_scalars *all, const rw_scalar *of) {
    return is_half(of->dtype) ? rw_cast_scalar(all, of, RW_F32) : of;
}

// ---- Spelling. Each shortcut here keeps every bit but those of a NaN.

static const rw_scalar *converted_number(rw_scalars *all, const rw_scalar *number, rw_dtype dtype) {
    rw_tensor from = {.dtype = number->dtype, .data = &(int64_t){0}};
    rw_tensor to = {.dtype = dtype, .data = &(int64_t){0}};
    if (rw_dtype_is_float(from.dtype))
        rw_tensor_set_real(&from, 0, number->real);
    else
        rw_tensor_set_integer(&from, 0, number->integer);
    rw_convert(dtype, to.data, from.dtype, from.data, 1, 1);
    return rw_element_scalar(all, &to, 0);
}

// The dtype that rw_convert passes through, if any.
static rw_dtype stopover(rw_dtype from, rw_dtype to) {
    if (is_half(from) || is_half(to))
        return from == RW_F32 || to == RW_F32 ? RW_UNKNOWN_DTYPE : RW_F32;
    if (!rw_dtype_is_float(from) || !rw_dtype_is_integer(to))
        return RW_UNKNOWN_DTYPE;
    return rw_dtype_size(to) < 4 ? RW_I32 : to == RW_U32 ? RW_I64 : RW_UNKNOWN_DTYPE;
}

static const rw_scalar *shorter_cast(rw_scalars *all, const rw_scalar *from, rw_dtype dtype) {
    const rw_scalar *inner = from->arguments[0];
    if (from->kind == RW_S_NUMBER)
        return converted_number(all, from, dtype);
    if (from->dtype == RW_BOOL)
        return rw_operate(all, RW_S_IF, from, rw_number_scalar(all, dtype, 1),
                          rw_number_scalar(all, dtype, 0));
    if (dtype == RW_BOOL) {
        const rw_scalar *zero = rw_number_scalar(all, from->dtype, 0);
        return rw_operate(all, RW_S_NOT, rw_operate(all, RW_S_EQUAL, from, zero, NULL), NULL, NULL);
    }
    if (stopover(from->dtype, dtype))
        return rw_cast_scalar(all, rw_cast_scalar(all, from, stopover(from->dtype, dtype)), dtype);
    if (!rw_dtype_is_float(from->dtype))
        return NULL;
    if (from->kind == RW_S_NEGATE && rw_dtype_is_float(dtype))
        return rw_operate(all, RW_S_NEGATE, rw_cast_scalar(all, inner, dtype), NULL, NULL);
    bool follows_widening = from->kind == RW_S_CAST && rw_dtype_is_float(inner->dtype) &&
                            rw_dtype_size(inner->dtype) < rw_dtype_size(from->dtype);
    return follows_widening && (inner->dtype == dtype || inner->dtype == RW_F32)
               ? rw_cast_scalar(all, inner, dtype)
               : NULL;
}

static bool has_exact_inverse(const rw_scalar *of) {
    int exponent;
    return of->kind == RW_S_NUMBER && rw_dtype_is_float(of->dtype) &&
           fabs(frexp(of->real, &exponent)) == 0.5 && isfinite(1 / of->real) &&
           rw_round_to(1 / of->real, of->dtype) == 1 / of->real;
}

// NULL if there is none.
static const rw_scalar *shorter(rw_scalars *all, const rw_scalar *of) {
    const rw_scalar *a = of->arguments[0], *b = of->count > 1 ? of->arguments[1] : a;
    switch (of->kind) {
    case RW_S_CAST: return shorter_cast(all, a, of->dtype);
    case RW_S_SUM: // It starts from 0, and so turns -0 into that.
        return of->count == 1
                   ? rw_operate(all, RW_S_ADD, a, rw_number_scalar(all, a->dtype, 0), NULL)
                   : NULL;
    case RW_S_NOT: return a->kind == RW_S_NOT ? a->arguments[0] : NULL;
    case RW_S_MULTIPLY: return rw_scalar_equals(a, 1) ? b : rw_scalar_equals(b, 1) ? a : NULL;
    case RW_S_IF: return a->kind == RW_S_NUMBER ? of->arguments[a->integer ? 1 : 2] : NULL;
    case RW_S_NEGATE:
        if (a->kind == RW_S_NUMBER && rw_dtype_is_float(a->dtype))
            return rw_number_scalar(all, a->dtype, -a->real);
        return a->kind == RW_S_NEGATE ? a->arguments[0] : NULL;
    case RW_S_ADD:
        return a == b ? rw_operate(all, RW_S_MULTIPLY, a, rw_number_scalar(all, a->dtype, 2), NULL)
                      : NULL;
    case RW_S_DIVIDE:
        if (has_exact_inverse(b))
            return rw_operate(all, RW_S_MULTIPLY, a, rw_number_scalar(all, a->dtype, 1 / b->real),
                              NULL);
        return rw_scalar_equals(b, 1) ? a : NULL;
    default: return NULL;
    }
}

const rw_scalar *rw_spelled(rw_scalars *all, const rw_scalar *of) {
    if (of->spelled || !of->count)
        return of->count ? of->spelled : of;
    const rw_scalar **arguments = RW_NEW(all->arena, const rw_scalar *, of->count);
    for (int i = 0; i < of->count; i++)
        arguments[i] = rw_spelled(all, of->arguments[i]);
    rw_scalar outline = *of;
    outline.arguments = arguments;
    const rw_scalar *plain = rw_scalar_of(all, outline);
    const rw_scalar *other =
        of->kind == RW_S_OP ? rw_computation_of(all, of, arguments) : shorter(all, plain);
    const rw_scalar *spelled = other ? rw_spelled(all, other) : plain;
    ((rw_scalar *)of)->spelled = ((rw_scalar *)spelled)->spelled = spelled;
    return spelled;
}
