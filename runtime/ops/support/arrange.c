#include "ops/support/arrange.h"

#include <string.h>

bool rw_reject_index(rw_evaluation *call, int64_t index, int64_t size) {
    return RW_REJECT(call, "index %" PRId64 " is not in [0, %" PRId64 ")", index, size);
}

int64_t rw_count_axes(const rw_tensor *tensor, int first, int end) {
    return rw_count_sizes(end - first, tensor->sizes + first);
}

void rw_copy_run(rw_tensor *target, int64_t to, const rw_tensor *source, int64_t from,
                 int64_t count) {
    if (count)
        memcpy(rw_element_at(target, to), rw_element_at(source, from),
               count * rw_dtype_size(target->dtype));
}

void rw_fill(rw_tensor *target, const rw_tensor *scalar) {
    if (scalar)
        rw_broadcast_copy(target, &(rw_tensor){.dtype = scalar->dtype, .data = scalar->data});
    else if (rw_tensor_bytes(target))
        memset(target->data, 0, rw_tensor_bytes(target));
}

static void add_box(rw_walk *walk, const rw_tensor *whole, const int64_t *corner) {
    int64_t strides[RW_MAX_RANK], offset = 0;
    rw_dense_strides(whole->rank, whole->sizes, strides);
    for (int axis = 0; axis < whole->rank; axis++)
        offset += corner[axis] * strides[axis];
    rw_walk_add(walk, offset, strides);
}

void rw_paste(rw_tensor *whole, const int64_t *corner, const rw_tensor *part) {
    rw_walk walk;
    rw_walk_over(&walk, part->rank, part->sizes);
    add_box(&walk, whole, corner);
    rw_walk_add_tensor(&walk, part);
    rw_walk_in_any_order(&walk);
    rw_walk_copy(&walk, whole->data, part->data, rw_dtype_size(part->dtype));
}

void rw_crop(rw_tensor *part, const rw_tensor *whole, const int64_t *corner) {
    rw_walk walk;
    rw_walk_over(&walk, part->rank, part->sizes);
    rw_walk_add_tensor(&walk, part);
    add_box(&walk, whole, corner);
    rw_walk_in_any_order(&walk);
    rw_walk_copy(&walk, part->data, whole->data, rw_dtype_size(part->dtype));
}

rw_tensor *rw_part_along(rw_arena *arena, const rw_tensor *whole, int axis, int64_t start,
                         int64_t length, bool keeps_axis) {
    int64_t corner[RW_MAX_RANK] = {0};
    rw_tensor type = *whole;
    corner[axis] = start;
    type.sizes[axis] = length;
    rw_tensor *part = rw_tensor_new(arena, type.dtype, type.rank, type.sizes);
    rw_crop(part, whole, corner);
    if (!keeps_axis)
        memmove(part->sizes + axis, part->sizes + axis + 1,
                (--part->rank - axis) * sizeof(int64_t));
    return part;
}

void rw_permute(void *target, const void *source, size_t element_size, int rank,
                const int64_t *sizes, const int *order) {
    int64_t dense[RW_WALK_RANK], permuted[RW_WALK_RANK] = {0}, strides[RW_WALK_RANK] = {0};
    rw_dense_strides(rank, sizes, dense);
    for (int axis = 0; axis < rank; axis++) {
        permuted[axis] = sizes[order[axis]];
        strides[axis] = dense[order[axis]];
    }
    rw_dense_strides(rank, permuted, dense);
    // Rows that are gathered from afar go in strips, whose sources stay in the cache.
    enum { STRIP = 32 };
    int last = rank ? rank - 1 : 0;
    int64_t length = rank ? permuted[last] : 1, strip = strides[last] > 1 ? STRIP : length;
    for (int64_t first = 0; first < length; first += strip) {
        permuted[last] = length - first < strip ? length - first : strip;
        rw_walk walk;
        rw_walk_over(&walk, rank, permuted);
        rw_walk_add(&walk, first, dense);
        rw_walk_add(&walk, first * strides[last], strides);
        rw_walk_copy(&walk, target, source, element_size);
    }
}

void rw_remap(rw_evaluation *call,
              int64_t (*source_of)(const rw_evaluation *call, int axis, int64_t position)) {
    const rw_tensor *input = call->inputs[0];
    rw_tensor *output = &call->outputs[0];
    int64_t *sources[RW_MAX_RANK];
    int moving_axes = 0; // Later axes stay as they are, and are copied as one run.
    for (int axis = 0; axis < output->rank; axis++) {
        sources[axis] = RW_NEW(call->scratch, int64_t, output->sizes[axis]);
        for (int64_t i = 0; i < output->sizes[axis]; i++) {
            sources[axis][i] = source_of(call, axis, i);
            if (sources[axis][i] != i || output->sizes[axis] != input->sizes[axis])
                moving_axes = axis + 1;
        }
    }
    int64_t strides[RW_MAX_RANK], run = rw_count_axes(output, moving_axes, output->rank);
    rw_dense_strides(input->rank, input->sizes, strides);
    for (int64_t i = 0, count = rw_count_axes(output, 0, moving_axes); i < count; i++) {
        int64_t from = 0, rest = i;
        for (int axis = moving_axes - 1; axis >= 0; axis--) {
            from += sources[axis][rest % output->sizes[axis]] * strides[axis];
            rest /= output->sizes[axis];
        }
        rw_copy_run(output, i * run, input, from, run);
    }
}
