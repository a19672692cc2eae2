// Copying between views.
#include "exec/steps/grid.h"
#include "exec/steps/kinds.h"
#include "ops/support/walk.h"

#include <stdlib.h>
#include <string.h>

enum { FROM, TO };

typedef struct copy {
    rw_view views[2];
    rw_grid grid;
} copy;

static void copy_patch(const rw_run *run, const copy *step, const rw_patch *patch) {
    const rw_view *views = step->views;
    const int64_t *from_strides = views[FROM].strides + views->rank - 2;
    const int64_t *to_strides = views[TO].strides + views->rank - 2;
    const char *from = rw_patch_data(run, &views[FROM], patch);
    char *to = rw_patch_data(run, &views[TO], patch);
    int64_t size = (int64_t)rw_dtype_size(views->dtype);
    if (from_strides[1] == 1 && to_strides[1] == 1) {
        for (int64_t row = 0; row < (int64_t)patch->rows.count; row++)
            memcpy(to + row * to_strides[0] * size, from + row * from_strides[0] * size,
                   patch->columns.count * (size_t)size);
    } else if (size == 4 && from_strides[0] == 1 && from_strides[1] > 0 && to_strides[1] == 1) {
        run->kernels->transpose(&(rw_rows){(const float *)from, (float *)to,
                                           (size_t)from_strides[1], (size_t)to_strides[0],
                                           patch->rows.count, patch->columns.count});
    } else if (size == 1 && patch->columns.count == 3 && from_strides[0] == 1 &&
               from_strides[1] > 0 && to_strides[0] == 3 && to_strides[1] == 1) {
        run->kernels->interleave_colours((uint8_t *)to, (const uint8_t *)from,
                                         (size_t)from_strides[1], patch->rows.count);
    } else {
        rw_walk walk;
        const int64_t sizes[] = {(int64_t)patch->rows.count, (int64_t)patch->columns.count};
        int inner = sizes[1] >= 8 || sizes[1] >= sizes[0]; // A short row costs more than it holds.
        rw_walk_over(&walk, 2, (int64_t[]){sizes[!inner], sizes[inner]});
        rw_walk_add(&walk, 0, (int64_t[]){to_strides[!inner], to_strides[inner]});
        rw_walk_add(&walk, 0, (int64_t[]){from_strides[!inner], from_strides[inner]});
        rw_walk_copy(&walk, to, from, (size_t)size);
    }
}

static void copy_task(const rw_run *run, const void *state, size_t index, void *scratch) {
    (void)scratch;
    const copy *step = state;
    for (rw_patch patch = rw_grid_start(&step->grid, index); rw_grid_next(&step->grid, &patch);)
        copy_patch(run, step, &patch);
}

static bool copy_unless_there(const rw_run *run, const void *state) {
    const copy *step = state;
    if (rw_view_data(run, &step->views[FROM]) != rw_view_data(run, &step->views[TO]))
        rw_parallel(run, step->grid.tasks, copy_task, step);
    return true;
}

// Moves the axis along which `views[leader]` is contiguous to `place`, if it lies before that.
static void bring_contiguous_axis(rw_view *views, int leader, int place) {
    int order[RW_MAX_RANK], found = place;
    for (int axis = 0; axis < views->rank; axis++) {
        order[axis] = axis;
        if (axis < place && views[leader].strides[axis] == 1)
            found = axis;
    }
    order[found] = place;
    order[place] = found;
    views[FROM] = rw_view_transpose(&views[FROM], order);
    views[TO] = rw_view_transpose(&views[TO], order);
}

// A patch of a few elements costs more to find than to copy. So the long axis with the shortest
// steps goes last, and the others follow the source, which keeps it in cache.
static void lengthen_rows(rw_view *views) {
    enum { SMALL_PATCH = 16, LONG_AXIS = 16 };
    int last = views->rank - 1, order[RW_MAX_RANK], long_axis = -1;
    if (views->sizes[last] * views->sizes[last - 1] > SMALL_PATCH)
        return;
    for (int axis = 0; axis <= last; axis++) {
        int64_t step = llabs(views[FROM].strides[axis]);
        int place = axis;
        for (; place && llabs(views[FROM].strides[order[place - 1]]) < step; place--)
            order[place] = order[place - 1];
        order[place] = axis;
    }
    for (int place = 0; place <= last; place++)
        long_axis = views->sizes[order[place]] >= LONG_AXIS ? place : long_axis;
    if (long_axis < 0)
        return;
    int moved = order[long_axis];
    memmove(order + long_axis, order + long_axis + 1, (size_t)(last - long_axis) * sizeof *order);
    order[last] = moved;
    views[FROM] = rw_view_transpose(&views[FROM], order);
    views[TO] = rw_view_transpose(&views[TO], order);
}

void rw_bind_copy(rw_binder *binder, const rw_view *from, const rw_view *to) {
    if (rw_view_equal(from, to) || !rw_view_count(from))
        return;
    copy *step = RW_NEW(binder->arena, copy, 1);
    rw_view *views = step->views;
    views[FROM] = *from;
    views[TO] = *to;
    rw_views_simplify(views, 2, 2);
    bring_contiguous_axis(views, TO, views->rank - 1);
    bring_contiguous_axis(views, FROM, views->rank - 2);
    lengthen_rows(views);
    step->grid = rw_bind_grid(binder, views, views[FROM].strides[views->rank - 1] == 1 ? 0.3 : 0.6);
    bool may_coincide = !memcmp(views[FROM].strides, views[TO].strides,
                                (size_t)views->rank * sizeof *views->strides);
    rw_add_step(binder, (rw_step){.run = copy_unless_there,
                                  .task = may_coincide ? NULL : copy_task,
                                  .tasks = step->grid.tasks,
                                  .state = step,
                                  .label = "(copy)"});
}
