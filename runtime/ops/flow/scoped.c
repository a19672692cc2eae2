// The ops that let several tensors share one buffer. TensorFlow's kernels only alias memory; these
// copy, so that they are right wherever their operands lie.
#include "ops/families.h"
#include "ops/support/operands.h"

#include <string.h>

enum { FIELD_ALIGNMENT = 64 };

static bool set_fixed_shape(rw_inference *call, int output, const rw_sizes *sizes) {
    const rw_shape *shape = rw_stated_shape(call->shapes, &call->outputs[output], sizes);
    call->outputs[output].shape = shape;
    return shape->count >= 0 ||
           RW_REJECT(call, "shape %s is not fully known", rw_shape_text(shape).text);
}

static bool infer_buffer(rw_inference *call) {
    return set_fixed_shape(call, 0, rw_node_sizes(call->node, "shape"));
}

static bool infer_concat(rw_inference *call) {
    return rw_node_int(call->node, "reshape") ? infer_buffer(call) : rw_infer_same_shape(call);
}

static bool infer_split(rw_inference *call) {
    const rw_attr *shapes = rw_node_list(call->node, "shapes", RW_ATTR_SHAPE);
    if (shapes->count != call->output_count)
        return RW_REJECT(call, "it has %d shapes for %d outputs", shapes->count,
                         call->output_count);
    for (int i = 0; i < call->output_count; i++)
        if (!set_fixed_shape(call, i, &shapes->shapes[i]))
            return false;
    return true;
}

static bool evaluate_buffer(rw_evaluation *call) {
    memset(call->outputs->data, 0, rw_tensor_bytes(call->outputs));
    return true;
}

// Copies a field into or out of the buffer, and moves `offset` on to the next one.
static bool copy_field(rw_evaluation *call, const rw_tensor *buffer, const rw_tensor *field,
                       size_t *offset, bool into_buffer) {
    size_t bytes = rw_tensor_bytes(field), start = *offset;
    *offset += (bytes + FIELD_ALIGNMENT - 1) / FIELD_ALIGNMENT * FIELD_ALIGNMENT;
    if (!bytes)
        return true;
    if (start + bytes > rw_tensor_bytes(buffer))
        return RW_REJECT(call, "its fields do not fit in %s", rw_tensor_type_text(buffer).text);
    char *place = (char *)buffer->data + start;
    memmove(into_buffer ? place : field->data, into_buffer ? field->data : place, bytes);
    return true;
}

static bool evaluate_concat(rw_evaluation *call) {
    evaluate_buffer(call);
    size_t offset = 0;
    for (int i = 1; i < call->input_count; i++)
        if (!copy_field(call, call->outputs, call->inputs[i], &offset, true))
            return false;
    return true;
}

static bool evaluate_split(rw_evaluation *call) {
    size_t offset = 0;
    for (int i = 0; i < call->output_count; i++)
        if (!copy_field(call, call->inputs[0], &call->outputs[i], &offset, false))
            return false;
    return true;
}

const rw_semantics rw_scoped_ops[] = {
    {"_ScopedAllocator", infer_buffer, .evaluate = evaluate_buffer},
    {"_ScopedAllocatorConcat", infer_concat, .evaluate = evaluate_concat},
    {"_ScopedAllocatorSplit", infer_split, .evaluate = evaluate_split},
    {0},
};
