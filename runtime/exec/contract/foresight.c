#include "exec/contract/foresight.h"

static rw_foresight await_next(rw_binder *binder, size_t tasks) {
    binder->foresight = RW_NEW(binder->arena, rw_memory, binder->threads);
    return (rw_foresight){binder->foresight, binder->threads, tasks};
}

rw_foresight rw_bind_foresight(rw_binder *binder, const rw_tiling *tiling,
                               const rw_right_side *first, size_t groups) {
    size_t tasks = rw_tiling_tasks(tiling), threads = rw_lesser(binder->threads, tasks);
    bool is_known = binder->foresight && first->input.constant;
    for (size_t thread = 0; is_known && thread < threads; thread++) {
        size_t column = rw_task_columns(tiling, tasks * thread / threads).first;
        rw_packed matrix = rw_right_matrix(NULL, first, groups > 1 ? column : 0);
        binder->foresight[thread] = rw_panel_memory(&matrix, groups > 1 ? 0 : column);
    }
    return await_next(binder, tasks);
}

rw_foresight rw_bind_foresight_by_columns(rw_binder *binder, const rw_tiling *tiling,
                                          rw_memory weights) {
    enum { WORTH_FETCHING = 48 << 10 };
    size_t tasks = rw_tiling_tasks(tiling), threads = rw_lesser(binder->threads, tasks);
    for (size_t thread = 0; binder->foresight && thread < threads; thread++) {
        size_t start = weights.bytes / tiling->columns *
                       rw_task_columns(tiling, tasks * thread / threads).first;
        binder->foresight[thread] = (rw_memory){(const char *)weights.start + start,
                                                rw_lesser(WORTH_FETCHING, weights.bytes - start)};
    }
    return await_next(binder, tasks);
}
