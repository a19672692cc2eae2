// Weights come from memory, and a step would wait for its first ones. So each contraction has its
// threads fetch them for the next one while they finish their own work.
#pragma once

#include "exec/contract/packing.h"
#include "exec/contract/tiling.h"

typedef struct rw_foresight {
    const rw_memory *next; // For each thread; filled in when the next contraction is bound.
    size_t threads, tasks;
} rw_foresight;

// Tells the contraction before this one what each thread reads first: its part of `first`.
// With several groups, the tiling's columns are the groups.
rw_foresight rw_bind_foresight(rw_binder *binder, const rw_tiling *tiling,
                               const rw_right_side *first, size_t groups);

// The same for weights that lie in the order of the tiling's columns.
rw_foresight rw_bind_foresight_by_columns(rw_binder *binder, const rw_tiling *tiling,
                                          rw_memory weights);

// Empty unless the task is the last of a thread's share.
static inline rw_memory rw_foreseen(const rw_foresight *foresight, size_t task) {
    size_t threads = rw_lesser(foresight->threads, foresight->tasks);
    size_t done = (task + 1) * threads, thread = done / foresight->tasks;
    return thread && done % foresight->tasks < threads ? foresight->next[thread - 1]
                                                       : (rw_memory){0};
}
