#include "exec/run/buffers.h"

#include "ops/support/walk.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { SIZES_A_DOUBLING = 4, SMALLEST = 64, HUGE_PAGE = 2 << 20 };

static size_t size_of_class(size_t index) {
    return (SIZES_A_DOUBLING + index % SIZES_A_DOUBLING) << index / SIZES_A_DOUBLING;
}

// The first that is large enough.
static size_t class_of_size(size_t size) {
    size_t below = (size < SMALLEST ? SMALLEST : size) - 1;
    size_t shift = (size_t)(61 - __builtin_clzll(below));
    return shift * SIZES_A_DOUBLING + (below >> shift) - SIZES_A_DOUBLING + 1;
}

static rw_buffer *pop(rw_spare_buffers *spares, size_t first, size_t end) {
    for (size_t index = first; index < end; index++) {
        rw_buffer *buffer = spares->by_size[index];
        if (buffer) {
            spares->by_size[index] = buffer->next_spare;
            return buffer;
        }
    }
    return NULL;
}

static rw_buffer *allocate(size_t size, rw_arena *arena) {
    void *memory;
    size_t bytes = sizeof(rw_buffer) + size;
    bool is_huge = size >= 2 * (size_t)HUGE_PAGE;
    if (posix_memalign(&memory, is_huge ? HUGE_PAGE : _Alignof(rw_buffer), bytes))
        rw_out_of_memory(arena, (double)size);
    if (is_huge)
        madvise(memory, bytes - bytes % HUGE_PAGE, MADV_HUGEPAGE);
    ((rw_buffer *)memory)->size = size;
    return memory;
}

rw_buffer *rw_take_buffer(rw_spare_buffers *spares, size_t size, rw_arena *arena) {
    if (size > PTRDIFF_MAX / 4)
        rw_out_of_memory(arena, (double)size);
    size_t index = class_of_size(size);
    rw_buffer *buffer = pop(spares, index, index + SIZES_A_DOUBLING + 1);
    if (!buffer) {
        // A tensor that keeps growing would leave a spare of each size behind.
        free(pop(spares, index - SIZES_A_DOUBLING, index));
        buffer = allocate(size_of_class(index), arena);
    }
    atomic_store_explicit(&buffer->holders, 1, memory_order_relaxed);
    buffer->layout_size = 0;
    return buffer;
}

// A sole holder can have no rival, which saves most of the atomic writes.
static bool was_last_holder(rw_buffer *buffer) {
    return buffer &&
           (atomic_load(&buffer->holders) == 1 || atomic_fetch_sub(&buffer->holders, 1) == 1);
}

void rw_give_buffer(rw_spare_buffers *spares, rw_buffer *buffer) {
    if (!was_last_holder(buffer))
        return;
    rw_buffer **list = &spares->by_size[class_of_size(buffer->size)];
    buffer->next_spare = *list;
    *list = buffer;
}

void rw_free_spare_buffers(rw_spare_buffers *spares) {
    for (size_t index = 0; index < RW_COUNT(spares->by_size); index++)
        while (spares->by_size[index])
            free(pop(spares, index, index + 1));
}

void rw_buffer_retain(rw_buffer *buffer) {
    if (buffer)
        atomic_fetch_add_explicit(&buffer->holders, 1, memory_order_relaxed);
}

void rw_buffer_release(rw_buffer *buffer) {
    if (was_last_holder(buffer))
        free(buffer);
}

rw_array rw_array_of(const rw_tensor *tensor) {
    rw_array array = {.tensor = *tensor};
    // Unsigned, since the tensor may be yet to be checked.
    uint64_t stride = 1;
    for (int axis = tensor->rank <= RW_MAX_RANK ? tensor->rank - 1 : -1; axis >= 0; axis--) {
        array.strides[axis] = (int64_t)stride;
        stride *= (uint64_t)tensor->sizes[axis];
    }
    return array;
}

bool rw_array_is_dense(const rw_array *array) {
    int64_t stride = 1;
    bool is_dense = true;
    for (int axis = array->tensor.rank - 1; axis >= 0; axis--) {
        is_dense &= array->tensor.sizes[axis] == 1 || array->strides[axis] == stride;
        stride *= array->tensor.sizes[axis];
    }
    return is_dense || !stride;
}

void rw_array_copy_to(const rw_array *array, void *target) {
    const rw_tensor *tensor = &array->tensor;
    size_t bytes = rw_tensor_bytes(tensor);
    if (!bytes)
        return;
    if (rw_array_is_dense(array)) {
        memmove(target, tensor->data, bytes);
        return;
    }
    rw_walk walk;
    rw_walk_over(&walk, tensor->rank, tensor->sizes);
    rw_walk_add_tensor(&walk, tensor);
    rw_walk_add(&walk, 0, array->strides);
    rw_walk_copy(&walk, target, tensor->data, rw_dtype_size(tensor->dtype));
}
