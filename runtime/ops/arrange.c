#include "ops/arrange.h"

#include <string.h>

int64_t rw_index_at(const rw_tensor *tensor, int64_t index) {
    const int64_t limit = 4 * RW_MAX_ELEMENTS;
    int64_t value = rw_tensor_integer(tensor, index);
    return value > limit ? limit : value < -limit ? -limit : value;
}

int rw_input_indices(rw_inference *call, int input, rw_dim *indices, int capacity) {
    const rw_tensor *constant = call->inputs[input]->constant;
    int count = rw_input_integers(call, input, indices, capacity);
    for (int i = 0; constant && i < count; i++)
        indices[i] = rw_index_at(constant, i);
    return count;
}

bool rw_input_counted(rw_inference *call, int input, rw_dim *indices, int count) {
    const rw_facts *facts = call->inputs[input];
    if (facts->shape->count >= 0 && facts->shape->count != count)
        return RW_REJECT(call, "operand %d has shape %s, but needs %d elements", input,
                         rw_shape_text(facts->shape).text, count);
    if (rw_input_indices(call, input, indices, count) < 0)
        for (int i = 0; i < count; i++)
            indices[i] = rw_facts_element(call->shapes, facts, i);
    return true;
}

bool rw_input_axis(rw_inference *call, int input, int rank, int *axis) {
    rw_dim value;
    *axis = -1;
    return rw_input_counted(call, input, &value, 1) &&
           (rank < 0 || !rw_dim_is_known(value) || rw_resolve_axis(value, rank, axis, call->error));
}

int rw_checked_axis(int64_t axis, int rank) {
    return (int)(axis < 0 ? axis + rank : axis);
}

bool rw_agree(rw_inference *call, rw_dim *size, rw_dim other, const char *what) {
    rw_dim given = *size;
    return rw_dim_merge(given, other, size) ||
           RW_REJECT(call, "%s differ: %" PRId64 " and %" PRId64, what, given, other);
}

bool rw_agree_shapes(rw_inference *call, const rw_shape **shape, const rw_shape *other) {
    const rw_shape *both = *shape == other ? other : rw_shape_merge(call->shapes, *shape, other);
    if (!both)
        return RW_REJECT(call, "shapes %s and %s must be equal", rw_shape_text(*shape).text,
                         rw_shape_text(other).text);
    *shape = both;
    return true;
}

bool rw_require_at_least(rw_inference *call, rw_dim value, int64_t least, const char *what) {
    return !rw_dim_is_known(value) || value >= least ||
           RW_REJECT(call, "%s is %" PRId64 ", and must be at least %" PRId64, what, value, least);
}

bool rw_divide_evenly(rw_inference *call, rw_dim *size, rw_dim divisor) {
    if (*size >= 0 && divisor > 0 && *size % divisor)
        return RW_REJECT(call, "size %" PRId64 " is not a multiple of %" PRId64, *size, divisor);
    *size = rw_dim_floor_divide(call->shapes, *size, divisor);
    return true;
}

bool rw_require_rank(rw_inference *call, int input, int least) {
    const rw_shape *shape = call->inputs[input]->shape;
    return shape->rank < 0 || shape->rank >= least ||
           RW_REJECT(call, "operand %d has shape %s, but needs a rank of at least %d", input,
                     rw_shape_text(shape).text, least);
}

bool rw_require_arithmetic(rw_inference *call) {
    return call->outputs[0].dtype != RW_BOOL || rw_reject_dtype(call, RW_BOOL);
}

bool rw_set_rank(rw_inference *call, int rank) {
    for (int i = 0; i < call->output_count; i++) {
        const rw_shape *own = rw_facts_own_shape(call->shapes, &call->outputs[i]);
        call->outputs[i].shape =
            rank < 0 || rank > RW_MAX_RANK ? own : rw_shape_with_rank(call->shapes, own, rank);
    }
    return true;
}

void rw_dims_append(rw_dims *dims, const rw_shape *shape, int first, int end) {
    for (int axis = first; axis < end; axis++)
        dims->dims[dims->rank++] = shape->dims[axis];
}

bool rw_set_dims(rw_inference *call, int output, const rw_dims *dims) {
    return dims->rank > RW_MAX_RANK || rw_set_shape(call, output, dims->rank, dims->dims);
}

bool rw_require_few_dims(rw_inference *call, const rw_dims *dims) {
    return dims->rank <= RW_MAX_RANK ||
           rw_fail(call->error, RW_UNSUPPORTED, "a shape would have more than %d axes",
                   RW_MAX_RANK);
}

bool rw_check_index(rw_evaluation *call, int64_t index, int64_t size) {
    return (index >= 0 && index < size) ||
           RW_REJECT(call, "index %" PRId64 " is not in [0, %" PRId64 ")", index, size);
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
    rw_walk_copy(&walk, whole->data, part->data, rw_dtype_size(part->dtype));
}

void rw_crop(rw_tensor *part, const rw_tensor *whole, const int64_t *corner) {
    rw_walk walk;
    rw_walk_over(&walk, part->rank, part->sizes);
    rw_walk_add_tensor(&walk, part);
    add_box(&walk, whole, corner);
    rw_walk_copy(&walk, part->data, whole->data, rw_dtype_size(part->dtype));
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
