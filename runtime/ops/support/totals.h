// Running totals, which reductions, scans and segment ops share. They are kept in 64 bits, so a sum
// of floats loses nothing to its order.
#pragma once

#include "graph/tensor.h"

typedef enum rw_reducer {
    RW_SUM,
    RW_PRODUCT,
    RW_MAXIMUM,
    RW_MINIMUM,
    RW_SUM_OF_SQUARES
} rw_reducer;

typedef union rw_total {
    double real;
    int64_t integer;
    uint64_t natural;
} rw_total;

typedef struct rw_totals {
    rw_reducer reducer;
    rw_dtype dtype; // RW_F64, RW_I64 or RW_U64.
    rw_total empty; // The total of nothing.
    rw_total *items;
    int64_t count;
} rw_totals;

// Each total starts empty. The elements' dtype has a wide one.
rw_totals rw_totals_new(rw_arena *scratch, rw_reducer reducer, rw_dtype elements, int64_t count);

// Takes `length` elements from `offset` on into the totals from `first` on, or with a `step` of
// zero all into that one.
void rw_totals_take(rw_totals *totals, int64_t first, int64_t step, const rw_tensor *tensor,
                    int64_t offset, int64_t length);

// An integer total is truncated, and stays as it is for a divisor of zero.
void rw_totals_divide(rw_totals *totals, int64_t first, int64_t length, double divisor);

// Writes all the totals to the tensor from `offset` on.
void rw_totals_store(const rw_totals *totals, rw_tensor *tensor, int64_t offset);

// From first to last, takes into each total the one that lies `distance` before it.
void rw_totals_run_on(rw_totals *totals, int64_t distance);
