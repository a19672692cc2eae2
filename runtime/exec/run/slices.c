// Slices whose bounds come from data, as a loop's do. A segment that took one would have to be
// bound again whenever they move, so it runs between segments, and what follows sees only its
// sizes.
#include "exec/session.h"

#include "ops/evaluate.h"
#include "ops/support/positions.h"

enum { MOST_OPERANDS = 4 };

static bool take_view(rw_activation *activation, const rw_operation *operation, rw_error *error) {
    rw_session *session = activation->session;
    const rw_array *whole = &rw_input_slot(activation, operation, 0)->array;
    rw_tensor type = whole->tensor;
    type.data = NULL;
    const rw_tensor *inputs[MOST_OPERANDS] = {&type};
    for (int i = 1; i < operation->input_count; i++)
        inputs[i] = rw_slot_dense(session, rw_input_slot(activation, operation, i));
    rw_array part = {.buffer = whole->buffer};
    rw_evaluation call = {.node = operation->node,
                          .scratch = session->scratch,
                          .inputs = inputs,
                          .outputs = &part.tensor,
                          .input_count = operation->input_count,
                          .output_count = 1,
                          .error = error};
    if (!rw_type_call(&call, rw_binding_shapes(session->binding)))
        return false;
    int64_t offset = 0;
    if (operation->node->op->key == RW_OP_StridedSlice)
        offset = rw_strided_slice_steps(operation->node, inputs, &part.tensor, whole->strides,
                                        part.strides);
    else
        for (int axis = 0; axis < type.rank; axis++)
            offset +=
                rw_tensor_integer(inputs[1], axis) * (part.strides[axis] = whole->strides[axis]);
    part.tensor.data = whole->tensor.data;
    if (rw_tensor_count(&part.tensor))
        part.tensor.data = (char *)part.tensor.data + offset * (int64_t)rw_dtype_size(type.dtype);
    rw_slot *slot = rw_output_slot(activation, operation, 0);
    rw_slot_set(session, slot, &part, false);
    // A part of a cache must not pass for one.
    if (part.buffer && part.buffer->layout_size)
        rw_slot_copy_out(session, slot);
    return true;
}

bool rw_run_slice(rw_activation *activation, const rw_operation *operation, rw_error *error) {
    rw_arena *scratch = activation->session->scratch;
    rw_arena_mark mark = rw_arena_tell(scratch);
    bool done = take_view(activation, operation, error);
    rw_arena_rewind(scratch, mark);
    return done;
}
