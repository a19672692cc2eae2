// Ranges of addresses, to tell whether tensors overlap.
#pragma once

#include "kernels/kernels.h"

#include <rwc/tensor.h>

// All zeros is an empty one.
typedef struct rw_extent {
    uintptr_t start, end;
} rw_extent;

static inline rw_extent rw_extent_at(const void *data, size_t bytes) {
    return data ? (rw_extent){(uintptr_t)data, (uintptr_t)data + bytes} : (rw_extent){0};
}

static inline bool rw_extent_meets(rw_extent extent, const rw_tensor *tensor) {
    uintptr_t start = (uintptr_t)tensor->data;
    return start && start < extent.end && extent.start < start + rw_tensor_bytes(tensor);
}

// The least one that holds them all.
static inline rw_extent rw_extent_of(const rw_tensor *tensors, int count) {
    rw_extent all = {UINTPTR_MAX, 0};
    for (int i = 0; tensors && i < count; i++) {
        rw_extent own =
            rw_extent_at(tensors[i].data, tensors[i].data ? rw_tensor_bytes(&tensors[i]) : 0);
        if (own.end)
            all = (rw_extent){rw_lesser(all.start, own.start), rw_greater(all.end, own.end)};
    }
    return all;
}

// `all` is the extent of the others, which settles most cases at once.
static inline bool rw_overlaps_any(const rw_tensor *tensor, const rw_tensor *others, int count,
                                   rw_extent all) {
    if (!rw_extent_meets(all, tensor))
        return false;
    rw_extent own = rw_extent_of(tensor, 1);
    for (int i = 0; i < count; i++)
        if (rw_extent_meets(own, &others[i]))
            return true;
    return false;
}
