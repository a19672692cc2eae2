#include "ops/support/walk.h"

#include <string.h>

void rw_walk_over(rw_walk *walk, int rank, const int64_t *sizes) {
    walk->rank = rank;
    walk->operand_count = 0;
    walk->started = walk->in_any_order = false;
    for (int axis = 0; axis < rank; axis++) {
        walk->sizes[axis] = sizes[axis];
        walk->position[axis] = 0;
    }
}

void rw_walk_add(rw_walk *walk, int64_t offset, const int64_t *strides) {
    int operand = walk->operand_count++;
    walk->offsets[operand] = offset;
    for (int axis = 0; axis < walk->rank; axis++)
        walk->strides[operand][axis] = strides[axis];
}

void rw_walk_add_tensor(rw_walk *walk, const rw_tensor *tensor) {
    int operand = walk->operand_count++;
    walk->offsets[operand] = 0;
    int64_t stride = 1;
    for (int axis = walk->rank - 1, own = tensor->rank - 1; axis >= 0; axis--, own--) {
        int64_t size = own >= 0 ? tensor->sizes[own] : 1;
        walk->strides[operand][axis] = size == 1 ? 0 : stride;
        stride *= size;
    }
}

static bool continues(const rw_walk *walk, int outer, int inner) {
    for (int i = 0; i < walk->operand_count; i++)
        if (walk->strides[i][outer] != walk->strides[i][inner] * walk->sizes[inner])
            return false;
    return true;
}

static void swap_last_two(int64_t *items, int count) {
    int64_t last = items[count - 1];
    items[count - 1] = items[count - 2];
    items[count - 2] = last;
}

// Merges the axes that every operand crosses evenly, and takes the last one as the row.
static bool start(rw_walk *walk) {
    int rank = 0;
    for (int axis = 0; axis < walk->rank; axis++) {
        int64_t size = walk->sizes[axis];
        if (size == 0)
            return false;
        if (size == 1)
            continue;
        if (rank > 0 && continues(walk, rank - 1, axis))
            size *= walk->sizes[--rank];
        walk->sizes[rank] = size;
        for (int i = 0; i < walk->operand_count; i++)
            walk->strides[i][rank] = walk->strides[i][axis];
        rank++;
    }
    enum { SHORT_ROW = 8 };
    if (walk->in_any_order && rank > 1 && walk->sizes[rank - 1] <= SHORT_ROW &&
        walk->sizes[rank - 2] > 2 * walk->sizes[rank - 1]) {
        swap_last_two(walk->sizes, rank);
        for (int i = 0; i < walk->operand_count; i++)
            swap_last_two(walk->strides[i], rank);
    }
    walk->length = rank ? walk->sizes[rank - 1] : 1;
    for (int i = 0; i < walk->operand_count; i++)
        walk->steps[i] = rank ? walk->strides[i][rank - 1] : 1;
    walk->rank = rank ? rank - 1 : 0;
    walk->started = true;
    return true;
}

bool rw_walk_next(rw_walk *walk) {
    if (!walk->started)
        return start(walk);
    for (int axis = walk->rank - 1; axis >= 0; axis--) {
        bool wraps = ++walk->position[axis] == walk->sizes[axis];
        int64_t move = wraps ? 1 - walk->sizes[axis] : 1;
        for (int i = 0; i < walk->operand_count; i++)
            walk->offsets[i] += move * walk->strides[i][axis];
        if (!wraps)
            return true;
        walk->position[axis] = 0;
    }
    return false;
}

RW_SIZED void copy_each(char *target, int64_t target_step, const char *source, int64_t source_step,
                        int64_t count, int64_t size) {
    for (int64_t i = 0; i < count; i++)
        memcpy(target + i * target_step * size, source + i * source_step * size, size);
}

void rw_copy_elements(void *target, int64_t target_step, const void *source, int64_t source_step,
                      int64_t count, int64_t element_size) {
    enum { FIRST_COPIES = 16, LONGEST_STRETCH = 2048 };
    if (target_step == 1 && source_step == 1) {
        memcpy(target, source, count * element_size);
        return;
    }
    // One element is spread by copying what is filled already.
    int64_t done = target_step == 1 && !source_step && count > FIRST_COPIES ? FIRST_COPIES : count;
    RW_WITH_SIZE(element_size, copy_each, target, target_step, source, source_step, done);
    for (int64_t stretch; done < count; done += stretch) {
        stretch = done < LONGEST_STRETCH ? done : LONGEST_STRETCH;
        stretch = stretch < count - done ? stretch : count - done;
        memcpy((char *)target + done * element_size, target, stretch * element_size);
    }
}

void rw_walk_copy(rw_walk *walk, void *target, const void *source, size_t element_size) {
    int64_t size = (int64_t)element_size;
    while (rw_walk_next(walk))
        rw_copy_elements((char *)target + walk->offsets[0] * size, walk->steps[0],
                         (const char *)source + walk->offsets[1] * size, walk->steps[1],
                         walk->length, size);
}

void rw_broadcast_copy(rw_tensor *target, const rw_tensor *source) {
    rw_walk walk;
    rw_walk_over(&walk, target->rank, target->sizes);
    rw_walk_add_tensor(&walk, target);
    rw_walk_add_tensor(&walk, source);
    rw_walk_in_any_order(&walk);
    rw_walk_copy(&walk, target->data, source->data, rw_dtype_size(target->dtype));
}

void rw_dense_strides(int rank, const int64_t *sizes, int64_t *strides) {
    int64_t stride = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        strides[axis] = stride;
        stride *= sizes[axis];
    }
}

rw_slab rw_slab_around(const rw_tensor *tensor, int axis) {
    rw_slab slab = {1, tensor->sizes[axis], 1};
    for (int i = 0; i < axis; i++)
        slab.outer *= tensor->sizes[i];
    for (int i = axis + 1; i < tensor->rank; i++)
        slab.inner *= tensor->sizes[i];
    return slab;
}
