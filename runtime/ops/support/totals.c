#include "ops/support/totals.h"

#include "ops/support/vectorize.h"
#include "ops/support/wide.h"

#include <math.h>

static rw_total extreme(rw_dtype dtype, bool greatest) {
    if (rw_dtype_is_float(dtype))
        return (rw_total){.real = greatest ? INFINITY : -INFINITY};
    if (dtype == RW_BOOL)
        return (rw_total){.natural = greatest};
    uint64_t ones = UINT64_MAX >> (64 - 8 * rw_dtype_size(dtype));
    if (rw_dtype_is_unsigned(dtype))
        return (rw_total){.natural = greatest ? ones : 0};
    return (rw_total){.natural = greatest ? ones >> 1 : ~(ones >> 1)};
}

rw_totals rw_totals_new(rw_arena *scratch, rw_reducer reducer, rw_dtype elements, int64_t count) {
    bool real = rw_dtype_is_float(elements);
    rw_totals totals = {.reducer = reducer,
                        .dtype = real ? RW_F64 : rw_wide_dtype(elements),
                        .items = RW_NEW(scratch, rw_total, count),
                        .count = count};
    if (reducer == RW_PRODUCT)
        totals.empty = real ? (rw_total){.real = 1} : (rw_total){.integer = 1};
    else if (reducer == RW_MAXIMUM || reducer == RW_MINIMUM)
        totals.empty = extreme(elements, reducer == RW_MINIMUM);
    for (int64_t i = 0; totals.empty.natural && i < count; i++)
        totals.items[i] = totals.empty;
    return totals;
}

#define COMBINE(field, expression)                                                                 \
    for (int64_t i = 0; i < length; i++) {                                                         \
        __typeof__(items->field) total = items[i * step].field, x = elements[i].field;             \
        items[i * step].field = (expression);                                                      \
    }                                                                                              \
    break

static void combine_reals(rw_reducer reducer, rw_total *items, int64_t step,
                          const rw_total *elements, int64_t length) {
    switch (reducer) {
    case RW_SUM: COMBINE(real, total + x);
    case RW_PRODUCT: COMBINE(real, (total) * (x));
    case RW_MAXIMUM: COMBINE(real, x > total || isnan(x) ? x : total);
    case RW_MINIMUM: COMBINE(real, x < total || isnan(x) ? x : total);
    case RW_SUM_OF_SQUARES: COMBINE(real, total + x * x);
    }
}

// Flipping the top bit of signed numbers orders them as unsigned ones.
static void combine_integers(rw_reducer reducer, rw_total *items, int64_t step,
                             const rw_total *elements, int64_t length, uint64_t flip) {
    switch (reducer) {
    case RW_SUM: COMBINE(natural, total + x);
    case RW_PRODUCT: COMBINE(natural, (total) * (x));
    case RW_MAXIMUM: COMBINE(natural, (x ^ flip) > (total ^ flip) ? x : total);
    case RW_MINIMUM: COMBINE(natural, (x ^ flip) < (total ^ flip) ? x : total);
    case RW_SUM_OF_SQUARES: COMBINE(natural, total + x * x);
    }
}

static void combine(const rw_totals *totals, rw_total *items, int64_t step,
                    const rw_total *elements, int64_t length) {
    if (totals->dtype == RW_F64)
        combine_reals(totals->reducer, items, step, elements, length);
    else
        combine_integers(totals->reducer, items, step, elements, length,
                         totals->dtype == RW_I64 ? (uint64_t)1 << 63 : 0);
}

void rw_totals_take(rw_totals *totals, int64_t first, int64_t step, const rw_tensor *tensor,
                    int64_t offset, int64_t length) {
    enum { RUN = 256 };
    rw_total elements[RUN];
    for (int64_t done = 0; done < length; done += RUN) {
        int64_t count = length - done < RUN ? length - done : RUN;
        rw_total *items = totals->items + first + done * step;
        rw_convert(totals->dtype, elements, tensor->dtype, rw_element_at(tensor, offset + done), 1,
                   count);
        combine(totals, items, step, elements, count);
    }
}

void rw_totals_run_on(rw_totals *totals, int64_t distance) {
    if (distance != 1 || totals->dtype != RW_F64 || totals->reducer != RW_SUM) {
        combine(totals, totals->items + distance, 1, totals->items, totals->count - distance);
        return;
    }
    // A sum that went through memory at each step would wait for it.
    double sum = totals->items->real;
    for (int64_t i = 1; i < totals->count; i++)
        totals->items[i].real = sum += totals->items[i].real;
}

void rw_totals_divide(rw_totals *totals, int64_t first, int64_t length, double divisor) {
    for (rw_total *item = totals->items + first; length--; item++)
        if (totals->dtype == RW_F64)
            item->real /= divisor;
        else if (divisor >= 1 && totals->dtype == RW_I64)
            item->integer /= (int64_t)divisor;
        else if (divisor >= 1)
            item->natural /= (uint64_t)divisor;
}

void rw_totals_store(const rw_totals *totals, rw_tensor *tensor, int64_t offset) {
    rw_convert(tensor->dtype, rw_element_at(tensor, offset), totals->dtype, totals->items, 1,
               totals->count);
}
