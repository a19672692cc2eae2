// Counted buffers, for the values that outlive a segment, and each session's store of spare ones.
#pragma once

#include "graph/arena.h"

#include <rwc/session.h>
#include <stdatomic.h>

struct rw_buffer {
    atomic_size_t holders;
    size_t size;
    struct rw_buffer *next_spare;
    // If a tensor of `layout_size` bytes grows in it, these say how, and else that size is 0.
    // Whoever moves `length` on may fill what it passed. The rest never changes.
    size_t layout_size;
    int axis;
    int64_t capacity;
    _Atomic int64_t length;
    _Alignas(64) char data[];
};

// There are four sizes for each power of two. All zeros is an empty store.
typedef struct rw_spare_buffers {
    rw_buffer *by_size[4 * 64];
} rw_spare_buffers;

// It has one holder. A failure unwinds through `arena`.
rw_buffer *rw_take_buffer(rw_spare_buffers *spares, size_t size, rw_arena *arena);

// As rw_buffer_release, but the last holder leaves it as a spare.
void rw_give_buffer(rw_spare_buffers *spares, rw_buffer *buffer);
void rw_free_spare_buffers(rw_spare_buffers *spares);

bool rw_array_is_dense(const rw_array *array);

// In row-major order.
void rw_array_copy_to(const rw_array *array, void *target);
