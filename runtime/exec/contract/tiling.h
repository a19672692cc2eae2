// Cutting contractions up for threads and caches. Costs are in rough cycles of one core.
#pragma once

#include "exec/step.h"

// The cost of a product, when it runs at the peak of two multiply-add units.
double rw_product_cycles(const rw_binder *binder, size_t rows, size_t depth, size_t columns);

// The cost of waiting for weights that come from memory.
static inline double rw_fetching_cycles(size_t bytes) {
    return 0.25 * (double)bytes;
}

// Rows and columns, of whatever unit, cut into tasks.
typedef struct rw_tiling {
    size_t rows, columns;
    size_t column_unit; // Parts start at its multiples.
    size_t row_parts, column_parts;
    double cycles; // Of the slowest part.
} rw_tiling;

typedef double rw_part_cost(const rw_binder *binder, const void *context, size_t rows,
                            size_t columns);

// Gives `tiling` the parts, one a thread at most, that finish soonest.
void rw_choose_parts(const rw_binder *binder, rw_tiling *tiling, rw_part_cost *cost,
                     const void *context);

// Cuts the parts into more tasks, of at least `least_rows`, so that threads can help each other.
void rw_refine_parts(const rw_binder *binder, rw_tiling *tiling, size_t least_rows);

static inline size_t rw_tiling_tasks(const rw_tiling *tiling) {
    return tiling->row_parts * tiling->column_parts;
}

static inline rw_span rw_task_rows(const rw_tiling *tiling, size_t task) {
    return rw_share(tiling->rows, 1, tiling->row_parts, task % tiling->row_parts);
}

static inline rw_span rw_task_columns(const rw_tiling *tiling, size_t task) {
    return rw_share(tiling->columns, tiling->column_unit, tiling->column_parts,
                    task / tiling->row_parts);
}

// Steps `chunk`, which starts as zeros, through `whole` in nearly equal multiples of `unit`. None
// is longer than `most`, which is such a multiple.
static inline bool rw_next_chunk(rw_span whole, size_t most, size_t unit, rw_span *chunk) {
    size_t first = chunk->count ? chunk->first + chunk->count : whole.first;
    size_t left = whole.first + whole.count - first;
    size_t even = left <= most ? left : rw_round_up(rw_parts(left, rw_parts(left, most)), unit);
    *chunk = (rw_span){first, even};
    return left > 0;
}
