#include "exec/steps/widen.h"

enum { LONG_ENOUGH = 48, LONGEST = 512, WHOLE_VECTORS = 16 };

size_t rw_rows_to_join(size_t rows, size_t columns) {
    size_t best = 1;
    for (size_t count = 2; columns < LONG_ENOUGH && count * columns <= LONGEST; count++) {
        if (rows % count)
            continue;
        best = count;
        if (count * columns >= LONG_ENOUGH && count * columns % WHOLE_VECTORS == 0)
            break;
    }
    return best;
}

// [..., rows, columns] as [..., rows / count, count, columns].
static rw_view in_groups(const rw_view *view, int64_t count) {
    rw_view grouped = *view;
    int rows = view->rank - 2;
    for (int axis = grouped.rank++; axis > rows; axis--) {
        grouped.sizes[axis] = view->sizes[axis - 1];
        grouped.strides[axis] = view->strides[axis - 1];
    }
    grouped.sizes[rows] /= count;
    grouped.strides[rows] *= count;
    grouped.sizes[rows + 1] = count;
    return grouped;
}

static bool rows_are_adjacent(const rw_view *view) {
    int last = view->rank - 1;
    return view->strides[last - 1] == view->strides[last] * view->sizes[last];
}

// What a copy must hold: the last two axes in full, and the others where they do not repeat.
static rw_view part_to_copy(const rw_view *grouped) {
    rw_view part = rw_view_distinct(grouped);
    for (int axis = part.rank - 2; axis < part.rank; axis++)
        part.sizes[axis] = grouped->sizes[axis];
    return part;
}

static bool is_worth_joining(const rw_view *views, int count, int64_t rows) {
    for (int i = 0; i < count; i++) {
        rw_view grouped = in_groups(&views[i], rows), part = part_to_copy(&grouped);
        if (!rows_are_adjacent(&grouped) && 16 * rw_view_count(&part) > rw_view_count(&grouped))
            return false;
    }
    return true;
}

static bool join_rows(rw_binder *binder, rw_view *views, int count) {
    int64_t rows =
        (int64_t)rw_rows_to_join((size_t)views->sizes[views->rank - 2], rw_view_columns(views));
    if (rows == 1 || rw_view_columns(views) == 1 || views->rank == RW_MAX_RANK ||
        !is_worth_joining(views, count, rows))
        return false;
    for (int i = 0; i < count; i++) {
        rw_view grouped = in_groups(&views[i], rows), part = part_to_copy(&grouped);
        views[i] = rows_are_adjacent(&grouped)
                       ? grouped
                       : rw_view_broadcast(rw_bind_arrange(binder, &part, RW_DENSE), grouped.rank,
                                           grouped.sizes);
    }
    rw_views_simplify(views, count, 2);
    return true;
}

void rw_widen_rows(rw_binder *binder, rw_view *views, int count) {
    while (join_rows(binder, views, count))
        continue;
}
