// Dealing out a view's elements to tasks, as rectangles of its last two axes.
#pragma once

#include "exec/step.h"

typedef struct rw_grid {
    size_t planes, rows, columns, tasks;
} rw_grid;

typedef struct rw_patch {
    size_t plane; // Indexes all axes but the last two.
    rw_span rows, columns;
    rw_span remaining; // Rows of the whole view that the task has yet to visit.
} rw_patch;

// For a view of rank 2 or more, whose elements take `cycles` each.
rw_grid rw_bind_grid(const rw_binder *binder, const rw_view *view, double cycles);

//     for (rw_patch patch = rw_grid_start(grid, task); rw_grid_next(grid, &patch);)
rw_patch rw_grid_start(const rw_grid *grid, size_t task);
bool rw_grid_next(const rw_grid *grid, rw_patch *patch);

// The first element of the patch, in any view of the grid's sizes.
void *rw_patch_data(const rw_run *run, const rw_view *view, const rw_patch *patch);
