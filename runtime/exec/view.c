#include "exec/view.h"

void rw_view_make_dense(rw_view *view, int rank, const int64_t *sizes) {
    view->rank = rank;
    for (int64_t axis = rank, count = 1; axis--; count *= sizes[axis]) {
        view->sizes[axis] = sizes[axis];
        view->strides[axis] = count;
    }
}

rw_view rw_view_dense(rw_dtype dtype, int rank, const int64_t *sizes, uint32_t region) {
    rw_view view = {.dtype = dtype, .region = region};
    rw_view_make_dense(&view, rank, sizes);
    return view;
}

size_t rw_view_count(const rw_view *view) {
    size_t count = 1;
    for (int axis = 0; axis < view->rank; axis++)
        count *= (size_t)view->sizes[axis];
    return count;
}

size_t rw_view_row_stride(const rw_view *view) {
    for (int axis = view->rank - 2; axis >= 0; axis--)
        if (view->sizes[axis] != 1)
            return (size_t)view->strides[axis];
    return rw_view_columns(view);
}

static bool is_dense(const rw_view *view) {
    int64_t next = 1;
    for (int axis = view->rank - 1; axis >= 0; next *= view->sizes[axis--])
        if (view->strides[axis] != next && view->sizes[axis] != 1)
            return false;
    return true;
}

bool rw_view_has_layout(const rw_view *view, rw_layout layout) {
    if (layout == RW_STRIDED || is_dense(view) || !rw_view_count(view))
        return true;
    int last = view->rank - 1;
    if (layout == RW_DENSE || (view->sizes[last] > 1 && view->strides[last] != 1))
        return false;
    int64_t next = (int64_t)rw_view_row_stride(view);
    if (layout == RW_ROWS && next < view->sizes[last])
        return false;
    for (int axis = last - 1; axis >= 0; axis--) {
        if (view->sizes[axis] == 1)
            continue;
        if (layout == RW_LINES ? view->strides[axis] < 0 : view->strides[axis] != next)
            return false;
        next *= view->sizes[axis];
    }
    return true;
}

bool rw_view_equal(const rw_view *a, const rw_view *b) {
    if (a->region != b->region || a->offset != b->offset || a->dtype != b->dtype ||
        a->rank != b->rank)
        return false;
    for (int axis = 0; axis < a->rank; axis++)
        if (a->sizes[axis] != b->sizes[axis] ||
            (a->sizes[axis] != 1 && a->strides[axis] != b->strides[axis]))
            return false;
    return true;
}

bool rw_view_reshape(const rw_view *view, int rank, const int64_t *sizes, rw_view *result) {
    rw_view made = *view;
    made.rank = rank;
    bool is_empty = !rw_view_count(view);
    // Each axis takes its share of a run of the view's axes that is evenly spaced.
    int next = view->rank - 1;
    int64_t left = 1, stride = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        while (!is_empty && left != sizes[axis] && (left < sizes[axis] || left % sizes[axis])) {
            int64_t size = view->sizes[next], step = view->strides[next];
            next--;
            if (size != 1 && left != 1 && step != stride * left)
                return false;
            stride = size != 1 && left == 1 ? step : stride;
            left *= size;
        }
        made.sizes[axis] = sizes[axis];
        made.strides[axis] = stride;
        left = left == sizes[axis] || is_empty ? 1 : left / sizes[axis];
        stride *= sizes[axis];
    }
    *result = made;
    return true;
}

rw_view rw_view_broadcast(const rw_view *view, int rank, const int64_t *sizes) {
    rw_view result = *view;
    result.rank = rank;
    for (int axis = 0; axis < rank; axis++) {
        result.sizes[axis] = sizes[axis];
        int own = axis - (rank - view->rank);
        result.strides[axis] = own >= 0 && view->sizes[own] != 1 ? view->strides[own] : 0;
    }
    return result;
}

rw_view rw_view_distinct(const rw_view *view) {
    rw_view part = *view;
    for (int axis = 0; axis < part.rank; axis++)
        if (!part.strides[axis])
            part.sizes[axis] = 1;
    return part;
}

rw_view rw_view_slice(const rw_view *view, int axis, int64_t first, int64_t count) {
    rw_view result = *view;
    result.offset += first * view->strides[axis];
    result.sizes[axis] = count;
    return result;
}

rw_view rw_view_transpose(const rw_view *view, const int *order) {
    rw_view result = *view;
    for (int axis = 0; axis < view->rank; axis++) {
        result.sizes[axis] = view->sizes[order[axis]];
        result.strides[axis] = view->strides[order[axis]];
    }
    return result;
}

static bool all_continue(const rw_view *views, int count, int outer, int inner) {
    for (int i = 0; i < count; i++)
        if (views[i].strides[outer] != views[i].strides[inner] * views[i].sizes[inner])
            return false;
    return true;
}

void rw_views_simplify(rw_view *views, int count, int least_rank) {
    int rank = 0;
    for (int axis = 0; axis < views->rank; axis++) {
        int64_t size = views->sizes[axis];
        if (size == 1)
            continue;
        if (rank && all_continue(views, count, rank - 1, axis))
            size *= views->sizes[--rank];
        for (int i = 0; i < count; i++) {
            views[i].sizes[rank] = size;
            views[i].strides[rank] = views[i].strides[axis];
        }
        rank++;
    }
    int added = rank < least_rank ? least_rank - rank : 0;
    for (int i = 0; i < count; i++) {
        views[i].rank = rank + added;
        for (int axis = rank + added - 1; added && axis >= 0; axis--) {
            views[i].sizes[axis] = axis < added ? 1 : views[i].sizes[axis - added];
            views[i].strides[axis] = axis < added ? 0 : views[i].strides[axis - added];
        }
    }
}

int64_t rw_view_locate(const rw_view *view, int axes, size_t index) {
    int64_t offset = 0;
    for (int axis = axes - 1; axis >= 0 && index; axis--) {
        offset += (int64_t)(index % (size_t)view->sizes[axis]) * view->strides[axis];
        index /= (size_t)view->sizes[axis];
    }
    return offset;
}

rw_view rw_view_flip(const rw_view *view) {
    int order[RW_MAX_RANK];
    for (int axis = 0; axis < view->rank; axis++)
        order[axis] = axis < view->rank - 2 ? axis : 2 * view->rank - 3 - axis;
    return rw_view_transpose(view, order);
}

rw_view rw_view_reverse(const rw_view *view, int axis) {
    rw_view reversed = *view;
    reversed.offset += (view->sizes[axis] - 1) * view->strides[axis];
    reversed.strides[axis] = -view->strides[axis];
    return reversed;
}
