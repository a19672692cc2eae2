#include "graph/tensor.h"

#include "graph/shape.h"
#include "graph/table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int64_t rw_count_sizes(int rank, const int64_t *sizes) {
    int64_t product = 1;
    bool empty = false;
    for (int axis = 0; axis < rank; axis++) {
        empty |= sizes[axis] == 0;
        if (sizes[axis] < 0)
            return -1;
        if (sizes[axis] &&
            (__builtin_mul_overflow(product, sizes[axis], &product) || product > RW_MAX_ELEMENTS))
            return -1;
    }
    return empty ? 0 : product;
}

int64_t rw_tensor_count(const rw_tensor *tensor) {
    return rw_count_sizes(tensor->rank, tensor->sizes);
}

size_t rw_tensor_bytes(const rw_tensor *tensor) {
    int64_t count = rw_tensor_count(tensor);
    return count < 0 ? 0 : (size_t)count * rw_dtype_size(tensor->dtype);
}

rw_text rw_tensor_type_text(const rw_tensor *tensor) {
    rw_text sizes = rw_shape_text(&(rw_shape){.rank = tensor->rank, .dims = tensor->sizes}), result;
    snprintf(result.text, sizeof result.text, "%s%.270s", rw_dtype_name(tensor->dtype), sizes.text);
    return result;
}

rw_tensor rw_tensor_header(rw_dtype dtype, int rank, const int64_t *sizes) {
    rw_tensor tensor = {.dtype = dtype, .rank = rank};
    for (int axis = 0; axis < rank; axis++)
        tensor.sizes[axis] = sizes[axis];
    return tensor;
}

rw_tensor *rw_tensor_new(rw_arena *arena, rw_dtype dtype, int rank, const int64_t *sizes) {
    rw_tensor *tensor = RW_NEW(arena, rw_tensor, 1);
    *tensor = rw_tensor_header(dtype, rank, sizes);
    tensor->data = rw_alloc(arena, (size_t)rw_tensor_count(tensor), rw_dtype_size(dtype));
    return tensor;
}

bool rw_tensor_check_type(rw_dtype dtype, int rank, const int64_t *sizes, rw_error *error) {
    if (!rw_dtype_size(dtype))
        return rw_fail(error, RW_UNSUPPORTED, "tensors of dtype %s cannot be held",
                       rw_dtype_name(dtype));
    if (rank < 0 || rank > RW_MAX_RANK)
        return rw_fail(error, RW_INVALID, "rank %d is not from 0 to %d", rank, RW_MAX_RANK);
    if (rw_count_sizes(rank, sizes) >= 0)
        return true;
    rw_tensor header = rw_tensor_header(dtype, rank, sizes);
    return rw_fail(error, RW_INVALID, "%s has a negative size or over 2^40 elements",
                   rw_tensor_type_text(&header).text);
}

rw_tensor *rw_tensor_create(rw_dtype dtype, int rank, const int64_t *sizes, rw_error *error) {
    if (!rw_tensor_check_type(dtype, rank, sizes, error))
        return NULL;
    enum { ALIGNMENT = 64 };
    rw_tensor header = rw_tensor_header(dtype, rank, sizes);
    rw_tensor *tensor = calloc(1, sizeof header + ALIGNMENT + rw_tensor_bytes(&header));
    if (!tensor) {
        rw_fail(error, RW_NO_MEMORY, "out of memory for %s", rw_tensor_type_text(&header).text);
        return NULL;
    }
    char *after = (char *)(tensor + 1);
    *tensor = header;
    tensor->data = after + (-(uintptr_t)after & (ALIGNMENT - 1));
    return tensor;
}

void rw_tensor_free(rw_tensor *tensor) {
    free(tensor);
}

bool rw_tensor_same_type(const rw_tensor *a, const rw_tensor *b) {
    return a->dtype == b->dtype && a->rank == b->rank &&
           (a->rank <= 0 || !memcmp(a->sizes, b->sizes, (size_t)a->rank * sizeof *a->sizes));
}

bool rw_tensor_equal(const rw_tensor *a, const rw_tensor *b) {
    if (a == b)
        return true;
    return a->data && b->data && rw_tensor_same_type(a, b) &&
           (a->data == b->data || !memcmp(a->data, b->data, rw_tensor_bytes(a)));
}

uint64_t rw_tensor_hash(const rw_tensor *tensor) {
    const size_t whole = 4096, sample = 256;
    if (!tensor->data)
        return rw_hash_pointer(tensor);
    uint64_t hash = rw_hash(tensor->sizes, (size_t)tensor->rank * sizeof(int64_t), tensor->dtype);
    size_t bytes = rw_tensor_bytes(tensor);
    const char *data = tensor->data;
    if (bytes <= whole)
        return rw_hash(data, bytes, hash);
    hash = rw_hash(data, sample, hash);
    return rw_hash(data + bytes - sample, sample, hash);
}
