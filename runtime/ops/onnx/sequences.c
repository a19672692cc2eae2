// ONNX's sequences of tensors. Each op makes a new one, and passes on a handle to it.
#include "ops/families.h"
#include "ops/support/arrange.h"

#include <string.h>

// Sequences that each append to the last share one shelf.
typedef struct shelf {
    const rw_tensor **items;
    int64_t used, capacity;
} shelf;

typedef struct sequence {
    shelf *shelf;
    int64_t length;
} sequence;

static bool infer_handle(rw_inference *call) {
    call->outputs->dtype = RW_FOREIGN;
    return true;
}

static bool infer_scalar(rw_inference *call) {
    return rw_set_shape(call, 0, 0, NULL);
}

static sequence *give_handle(rw_evaluation *call, sequence self) {
    *call->outputs =
        (rw_tensor){RW_FOREIGN, .data = rw_duplicate(call->lasting, &self, 1, sizeof self)};
    return call->outputs->data;
}

static sequence *give_empty(rw_evaluation *call, int64_t capacity) {
    shelf *fresh = RW_NEW(call->lasting, shelf, 1);
    *fresh = (shelf){RW_NEW(call->lasting, const rw_tensor *, capacity + 1), 0, capacity};
    return give_handle(call, (sequence){fresh, 0});
}

static void append(sequence *self, const rw_tensor *item) {
    self->shelf->items[self->length++] = item;
    self->shelf->used = self->length;
}

static void append_from(sequence *self, const sequence *source, int64_t first, int64_t end) {
    for (int64_t i = first; i < end; i++)
        append(self, source->shelf->items[i]);
}

static bool append_copy(rw_evaluation *call, sequence *self, const rw_tensor *tensor) {
    if (!rw_dtype_size(tensor->dtype))
        return rw_lacks_dtype(call, tensor->dtype);
    rw_tensor *item = rw_duplicate(call->lasting, tensor, 1, sizeof *tensor);
    item->data = rw_keep_data(call->lasting, tensor);
    append(self, item);
    return true;
}

static const sequence *operand_sequence(rw_evaluation *call) {
    const rw_tensor *handle = call->inputs[0];
    if (handle->dtype == RW_FOREIGN && handle->data)
        return handle->data;
    rw_fail(call->error, RW_UNSUPPORTED, "its first operand is not a sequence that the graph made");
    return NULL;
}

static const rw_tensor *optional_input(const rw_evaluation *call, int input) {
    return input < call->input_count ? call->inputs[input] : NULL;
}

// A position counts from the end if it is negative, and is `last` if it is absent.
static bool read_position(rw_evaluation *call, int input, int64_t length, int64_t last,
                          int64_t *position) {
    const rw_tensor *given = optional_input(call, input);
    if (given && (rw_tensor_count(given) != 1 || !rw_wide_dtype(given->dtype)))
        return RW_REJECT(call, "a position must be one integer");
    *position = given ? rw_index_at(given, 0) : last;
    *position += *position < 0 ? length : 0;
    return rw_check_index(call, *position, last + 1);
}

static bool evaluate_construct(rw_evaluation *call) {
    sequence *self = give_empty(call, call->input_count);
    for (int i = 0; i < call->input_count; i++)
        if (!append_copy(call, self, call->inputs[i]))
            return false;
    return true;
}

static bool evaluate_insert(rw_evaluation *call) {
    const sequence *old = operand_sequence(call);
    int64_t at = 0;
    if (!old || !read_position(call, 2, old->length, old->length, &at))
        return false;
    if (at == old->length && at == old->shelf->used && at < old->shelf->capacity)
        return append_copy(call, give_handle(call, *old), call->inputs[1]);
    sequence *self = give_empty(call, 2 * old->length + 1);
    append_from(self, old, 0, at);
    if (!append_copy(call, self, call->inputs[1]))
        return false;
    append_from(self, old, at, old->length);
    return true;
}

static bool evaluate_erase(rw_evaluation *call) {
    const sequence *old = operand_sequence(call);
    int64_t at = 0;
    if (!old || !read_position(call, 1, old->length, old->length - 1, &at))
        return false;
    sequence *self = give_empty(call, old->length);
    append_from(self, old, 0, at);
    append_from(self, old, at + 1, old->length);
    return true;
}

static bool evaluate_at(rw_evaluation *call) {
    const sequence *self = operand_sequence(call);
    int64_t at = 0;
    if (!self || !read_position(call, 1, self->length, self->length - 1, &at))
        return false;
    *call->outputs = *self->shelf->items[at];
    return true;
}

static bool evaluate_length(rw_evaluation *call) {
    const sequence *self = operand_sequence(call);
    if (!self)
        return false;
    *call->outputs = *rw_tensor_new(call->scratch, RW_I64, 0, NULL);
    rw_tensor_set_integer(call->outputs, 0, self->length);
    return true;
}

// `split` is a list of lengths, or one length for all the parts but the last.
static bool evaluate_split(rw_evaluation *call) {
    const rw_tensor *whole = call->inputs[0], *split = optional_input(call, 1);
    int axis = 0;
    if (!rw_resolve_axis(rw_node_int(call->node, "axis"), whole->rank, &axis, call->error) ||
        !rw_require_number(call, whole->dtype) || (split && !rw_require_number(call, split->dtype)))
        return false;
    bool is_listed = split && split->rank;
    int64_t size = whole->sizes[axis], even = split && !is_listed ? rw_index_at(split, 0) : 1;
    if (even < 1)
        return RW_REJECT(call, "the parts must have a positive length");
    int64_t count = is_listed ? rw_tensor_count(split) : size / even + (size % even != 0);
    int64_t start = 0;
    sequence *self = give_empty(call, count);
    for (int64_t i = 0; i < count; i++) {
        int64_t left = size - start;
        int64_t length = is_listed ? rw_index_at(split, i) : even < left ? even : left;
        if (length < 0 || length > left)
            break;
        append(self, rw_part_along(call->lasting, whole, axis, start, length,
                                   split || rw_node_int(call->node, "keepdims")));
        start += length;
    }
    return (self->length == count && start == size) ||
           RW_REJECT(call, "the lengths do not add up to %" PRId64, size);
}

// With `stacks`, the item has a new axis.
static rw_tensor as_part(const rw_tensor *item, int axis, bool stacks) {
    rw_tensor part = *item;
    if (stacks && axis <= part.rank && part.rank < RW_MAX_RANK) {
        memmove(part.sizes + axis + 1, part.sizes + axis, (part.rank++ - axis) * sizeof(int64_t));
        part.sizes[axis] = 1;
    } else if (stacks) {
        part.rank = -1;
    }
    return part;
}

static bool evaluate_concat(rw_evaluation *call) {
    const sequence *self = operand_sequence(call);
    if (!self)
        return false;
    bool stacks = rw_node_int(call->node, "new_axis");
    const rw_tensor *const *items = self->shelf->items;
    if (!self->length || items[0]->rank + stacks > RW_MAX_RANK)
        return RW_REJECT(call, "the sequence is empty, or the result has too many axes");
    int axis = 0;
    if (!rw_resolve_axis(rw_node_int(call->node, "axis"), items[0]->rank + stacks, &axis,
                         call->error))
        return false;
    rw_tensor type = as_part(items[0], axis, stacks);
    int64_t total = 0, corner[RW_MAX_RANK] = {0};
    for (int64_t i = 0; i < self->length; i++) {
        rw_tensor part = as_part(items[i], axis, stacks);
        type.sizes[axis] = part.sizes[axis];
        if (!rw_tensor_same_type(&part, &type) ||
            __builtin_add_overflow(total, part.sizes[axis], &total))
            return RW_REJECT(call, "item %" PRId64 " does not fit the others", i);
    }
    type.sizes[axis] = total;
    if (rw_count_sizes(type.rank, type.sizes) < 0)
        return RW_REJECT(call, "the result is too large");
    *call->outputs = *rw_tensor_new(call->scratch, type.dtype, type.rank, type.sizes);
    for (int64_t i = 0; i < self->length; i++) {
        rw_tensor part = as_part(items[i], axis, stacks);
        rw_paste(call->outputs, corner, &part);
        corner[axis] += part.sizes[axis];
    }
    return true;
}

const rw_semantics rw_onnx_sequence_ops[] = {
    {"SequenceEmpty", infer_handle, evaluate_construct, .makes_outputs = true},
    {"SequenceConstruct", infer_handle, evaluate_construct, .makes_outputs = true},
    {"SequenceInsert", infer_handle, evaluate_insert, .makes_outputs = true},
    {"SequenceErase", infer_handle, evaluate_erase, .makes_outputs = true},
    {"SplitToSequence", infer_handle, evaluate_split, .makes_outputs = true},
    {"SequenceLength", infer_scalar, evaluate_length, .makes_outputs = true},
    {"SequenceAt", .evaluate = evaluate_at, .makes_outputs = true},
    {"ConcatFromSequence", .evaluate = evaluate_concat, .makes_outputs = true},
    {0},
};
