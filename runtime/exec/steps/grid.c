#include "exec/steps/grid.h"

// Rows are cut at multiples of this, which is a whole block of any program.
enum { COLUMN_UNIT = 128 };

static bool cuts_columns(const rw_grid *grid) {
    return grid->planes * grid->rows < 4 * grid->tasks &&
           grid->columns >= grid->tasks * COLUMN_UNIT;
}

rw_grid rw_bind_grid(const rw_binder *binder, const rw_view *view, double cycles) {
    size_t all_rows = rw_view_rows(view), rows = (size_t)view->sizes[view->rank - 2];
    size_t columns = rw_view_columns(view);
    size_t tasks = rw_count_tasks(binder, cycles * (double)(all_rows * columns),
                                  rw_greater(all_rows, columns / COLUMN_UNIT));
    return (rw_grid){all_rows / rows, rows, columns, tasks};
}

rw_patch rw_grid_start(const rw_grid *grid, size_t task) {
    rw_patch patch = {.columns = {0, grid->columns}, .remaining = {0, grid->planes * grid->rows}};
    if (grid->tasks == 1)
        return patch;
    if (cuts_columns(grid))
        patch.columns = rw_share(grid->columns, COLUMN_UNIT, grid->tasks, task);
    else
        patch.remaining = rw_share(patch.remaining.count, 1, grid->tasks, task);
    return patch;
}

bool rw_grid_next(const rw_grid *grid, rw_patch *patch) {
    if (!patch->remaining.count)
        return false;
    patch->plane = patch->remaining.first / grid->rows;
    size_t first = patch->remaining.first % grid->rows;
    patch->rows = (rw_span){first, rw_lesser(grid->rows - first, patch->remaining.count)};
    patch->remaining.first += patch->rows.count;
    patch->remaining.count -= patch->rows.count;
    return true;
}

void *rw_patch_data(const rw_run *run, const rw_view *view, const rw_patch *patch) {
    int64_t offset = rw_view_locate(view, view->rank - 2, patch->plane) +
                     (int64_t)patch->rows.first * view->strides[view->rank - 2] +
                     (int64_t)patch->columns.first * view->strides[view->rank - 1];
    return (char *)rw_view_data(run, view) + offset * (int64_t)rw_dtype_size(view->dtype);
}
