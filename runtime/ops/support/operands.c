#include "ops/support/operands.h"

#include "ops/support/wide.h"

#include <inttypes.h>
#include <string.h>

bool rw_reject_dtype(rw_inference *call, rw_dtype dtype) {
    return RW_REJECT(call, "it is not defined for %s", rw_dtype_name(dtype));
}

bool rw_resolve_axis(int64_t axis, int rank, int *result, rw_error *error) {
    if (axis < -rank || axis >= rank)
        return rw_fail(error, RW_INVALID, "axis %" PRId64 " is out of range for rank %d", axis,
                       rank);
    *result = (int)(axis < 0 ? axis + rank : axis);
    return true;
}

bool rw_resolve_axes(const rw_tensor *axes, int rank, bool may_repeat, uint32_t *set,
                     rw_error *error) {
    *set = 0;
    for (int64_t i = 0, count = rw_tensor_count(axes); i < count; i++) {
        int axis = 0;
        if (!rw_resolve_axis(rw_tensor_integer(axes, i), rank, &axis, error))
            return false;
        if (!may_repeat && (*set >> axis & 1))
            return rw_fail(error, RW_INVALID, "axis %d is named twice", axis);
        *set |= 1U << axis;
    }
    return true;
}

const rw_shape *rw_input_with_rank(rw_inference *call, int input, int rank) {
    const rw_shape *given = call->inputs[input]->shape;
    const rw_shape *shape = rw_shape_with_rank(call->shapes, given, rank);
    if (!shape)
        RW_REJECT(call, "operand %d has shape %s, but needs rank %d", input,
                  rw_shape_text(given).text, rank);
    return shape;
}

int rw_input_integers(rw_inference *call, int input, rw_dim *integers, int capacity) {
    const rw_facts *facts = call->inputs[input];
    int64_t count = facts->shape->count;
    if (count < 0 || count > capacity)
        return -1;
    for (int i = 0; i < count; i++)
        integers[i] = rw_facts_element(call->shapes, facts, i);
    return (int)count;
}

bool rw_input_integer(const rw_inference *call, int input, int64_t *integer) {
    const rw_facts *facts = call->inputs[input];
    if (!facts->constant || facts->shape->count != 1 || !rw_dtype_is_integer(facts->dtype))
        return false;
    *integer = rw_tensor_integer(facts->constant, 0);
    return true;
}

const rw_shape *rw_input_as_shape(rw_inference *call, int input) {
    rw_dim dims[RW_MAX_RANK];
    int rank = rw_input_integers(call, input, dims, RW_MAX_RANK);
    if (rank < 0)
        return rw_shape_unknown(call->shapes, "spelled", &(rw_dim){call->inputs[input]->identity},
                                1);
    for (int axis = 0; axis < rank; axis++)
        if (rw_dim_is_known(dims[axis]) && dims[axis] < 0) {
            RW_REJECT(call, "size %" PRId64 " is negative", dims[axis]);
            return NULL;
        }
    return rw_shape_of(call->shapes, rank, dims);
}

const rw_shape *rw_stated_shape(rw_shapes *shapes, const rw_facts *output, const rw_sizes *sizes) {
    if (!sizes || sizes->rank < 0 || sizes->rank > RW_MAX_RANK)
        return rw_facts_own_shape(shapes, output);
    rw_dim dims[RW_MAX_RANK];
    // No runtime holds feeds to the sizes' names, so two with one name may differ.
    for (int axis = 0; axis < sizes->rank; axis++)
        dims[axis] =
            sizes->sizes[axis] >= 0 ? sizes->sizes[axis] : rw_facts_own_size(shapes, output, axis);
    return rw_shape_of(shapes, sizes->rank, dims);
}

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

bool rw_set_shape(rw_inference *call, int output, int rank, const rw_dim *dims) {
    call->outputs[output].shape = rw_shape_of(call->shapes, rank, dims);
    return true;
}

bool rw_set_elements(rw_inference *call, int output, const rw_dim *elements) {
    rw_facts *facts = &call->outputs[output];
    int64_t count = facts->shape->count;
    if (count >= 0 && count <= RW_MAX_SYMBOLIC_ELEMENTS)
        facts->elements = rw_duplicate(call->arena, elements, count, sizeof *elements);
    return true;
}

bool rw_infer_same_shape(rw_inference *call) {
    for (int i = 0; i < call->output_count; i++)
        call->outputs[i].shape = call->inputs[0]->shape;
    return true;
}

bool rw_infer_broadcast(rw_inference *call) {
    const rw_shape *shape = call->inputs[0]->shape;
    for (int i = 1; i < call->input_count; i++) {
        const rw_shape *other = call->inputs[i]->shape;
        const rw_shape *both =
            other == shape ? shape : rw_shape_broadcast(call->shapes, shape, other);
        if (!both)
            return RW_REJECT(call, "shapes %s and %s do not broadcast", rw_shape_text(shape).text,
                             rw_shape_text(other).text);
        shape = both;
    }
    call->outputs[0].shape = shape;
    return true;
}

bool rw_read_truth(const rw_tensor *tensor, bool *truth, rw_error *error) {
    if (tensor->rank == 0 && !rw_dtype_size(tensor->dtype))
        return rw_fail(error, RW_UNSUPPORTED, "its condition is of type %s",
                       rw_dtype_name(tensor->dtype));
    *truth = tensor->rank ? rw_tensor_count(tensor) > 0 : rw_tensor_real(tensor, 0) != 0;
    return true;
}

bool rw_read_single(const rw_tensor *tensor, int64_t *value, rw_error *error) {
    if (rw_tensor_count(tensor) != 1 || !rw_wide_dtype(tensor->dtype))
        return rw_fail(error, RW_INVALID, "a condition or a count must have one element, not %s",
                       rw_tensor_type_text(tensor).text);
    *value = rw_tensor_integer(tensor, 0);
    return true;
}

void *rw_keep_data(rw_arena *arena, const rw_tensor *tensor) {
    if (!rw_dtype_size(tensor->dtype))
        return tensor->data;
    return rw_duplicate(arena, tensor->data, rw_tensor_bytes(tensor), 1);
}

bool rw_evaluate_copy(rw_evaluation *call) {
    for (int i = 0; i < call->output_count; i++) {
        size_t bytes = rw_tensor_bytes(&call->outputs[i]);
        if (bytes)
            memmove(call->outputs[i].data, call->inputs[i]->data, bytes);
    }
    return true;
}
