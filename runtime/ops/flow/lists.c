// Lists of tensors, in which loops gather their results. A TensorList is a value that each op makes
// anew; a TensorArray is one that its ops change, in the order of a `flow` number that they pass
// on.
#include "ops/families.h"
#include "ops/support/arrange.h"

#include <string.h>

// TensorFlow's numbers for the two dtypes.
#define RESOURCE ((rw_dtype)(RW_FOREIGN + 20))
#define VARIANT ((rw_dtype)(RW_FOREIGN + 21))

enum { LONGEST_LIST = 1 << 20 };

typedef struct item {
    const rw_tensor *tensor;
    uint64_t version; // Earlier versions of the list do not have it.
} item;

// Successive versions of a list share one shelf while each only fills empty places.
typedef struct shelf {
    item *items;
    int64_t capacity;
    uint64_t latest;
} shelf;

typedef struct list {
    shelf *shelf;
    uint64_t version;
    int64_t length;
    bool grows;
    rw_tensor type; // Of an item, with -1 where it is not yet known.
} list;

static const rw_tensor *item_at(const list *self, int64_t index) {
    if (!self->shelf || index >= self->shelf->capacity)
        return NULL;
    item found = self->shelf->items[index];
    return found.version <= self->version ? found.tensor : NULL;
}

static void move_to_new_shelf(list *self, int64_t capacity, rw_arena *arena) {
    shelf *fresh = RW_NEW(arena, shelf, 1);
    *fresh = (shelf){RW_NEW(arena, item, capacity), capacity, self->version};
    for (int64_t i = 0; i < self->length; i++)
        fresh->items[i].tensor = item_at(self, i);
    self->shelf = fresh;
}

// Fills in what the type leaves open.
static void refine(rw_tensor *type, int rank, const int64_t *sizes) {
    if (type->rank < 0 && rank >= 0 && rank <= RW_MAX_RANK)
        *type = rw_tensor_header(type->dtype, rank, sizes);
    for (int axis = 0; type->rank == rank && axis < rank; axis++)
        if (type->sizes[axis] < 0)
            type->sizes[axis] = sizes[axis];
}

// An operand spells an unknown rank as a scalar.
static void refine_by_operand(rw_evaluation *call, rw_tensor *type, int input) {
    const rw_tensor *sizes = call->inputs[input];
    if (sizes->rank == 1 && sizes->sizes[0] <= RW_MAX_RANK && rw_wide_dtype(sizes->dtype))
        refine(type, (int)sizes->sizes[0], rw_read_as(call->scratch, sizes, RW_I64));
}

static bool put(rw_evaluation *call, list *self, int64_t index, rw_tensor tensor) {
    if (!rw_check_index(call, index, self->grows ? LONGEST_LIST : self->length))
        return false;
    if (tensor.dtype != self->type.dtype)
        return RW_REJECT(call, "a list of %s cannot hold %s", rw_dtype_name(self->type.dtype),
                         rw_dtype_name(tensor.dtype));
    if (!self->shelf || index >= self->shelf->capacity || self->version != self->shelf->latest ||
        item_at(self, index))
        move_to_new_shelf(self, index < self->length ? self->length : 2 * index + 1, call->lasting);
    if (!call->inputs_last)
        tensor.data = rw_keep_data(call->lasting, &tensor);
    self->shelf->latest = ++self->version;
    self->shelf->items[index] =
        (item){rw_duplicate(call->lasting, &tensor, 1, sizeof tensor), self->version};
    self->length = index < self->length ? self->length : index + 1;
    refine(&self->type, tensor.rank, tensor.sizes);
    return true;
}

static int64_t index_among(const rw_tensor *indices, int64_t i) {
    return indices ? rw_tensor_integer(indices, i) : i;
}

// Puts the rows of a tensor at the indices, or with NULL in order.
static bool scatter(rw_evaluation *call, list *self, const rw_tensor *indices,
                    const rw_tensor *rows) {
    if (!rows->rank || (indices && rw_tensor_count(indices) != rows->sizes[0]))
        return RW_REJECT(call, "%s has the wrong number of rows", rw_tensor_type_text(rows).text);
    if (!rw_dtype_size(rows->dtype))
        return rw_lacks_dtype(call, rows->dtype);
    rw_tensor row = rw_tensor_header(rows->dtype, rows->rank - 1, rows->sizes + 1);
    refine(&self->type, row.rank, row.sizes);
    for (int64_t i = 0; i < rows->sizes[0]; i++) {
        row.data = rw_element_at(rows, i * rw_tensor_count(&row));
        if (!put(call, self, index_among(indices, i), row))
            return false;
    }
    return true;
}

static bool make_zeros(rw_evaluation *call, const rw_tensor *type, rw_arena *arena) {
    if (!rw_dtype_size(type->dtype))
        return rw_lacks_dtype(call, type->dtype);
    if (type->rank < 0 || rw_count_sizes(type->rank, type->sizes) < 0)
        return RW_REJECT(call, "it cannot make up a tensor of %s", rw_tensor_type_text(type).text);
    *call->outputs = *rw_tensor_new(arena, type->dtype, type->rank, type->sizes);
    return true;
}

// An item that was never put reads as zeros. The data lasts as long as the list does.
static bool get(rw_evaluation *call, const list *self, int64_t index) {
    if (!rw_check_index(call, index, self->length))
        return false;
    if (!item_at(self, index))
        return make_zeros(call, &self->type, call->lasting);
    *call->outputs = *item_at(self, index);
    return true;
}

// Stacks the items at the indices, or with NULL all of them.
static bool gather(rw_evaluation *call, const list *self, const rw_tensor *indices) {
    int64_t count = indices ? rw_tensor_count(indices) : self->length;
    rw_tensor type = self->type, stack = {type.dtype, -1, .sizes = {count}};
    for (int64_t i = 0; i < count; i++) {
        int64_t index = index_among(indices, i);
        if (!rw_check_index(call, index, self->length))
            return false;
        type = item_at(self, index) ? *item_at(self, index) : type;
    }
    if (type.rank >= 0 && type.rank < RW_MAX_RANK) {
        stack.rank = type.rank + 1;
        memcpy(stack.sizes + 1, type.sizes, type.rank * sizeof *type.sizes);
    }
    if (!make_zeros(call, &stack, call->scratch))
        return false;
    for (int64_t i = 0; i < count; i++) {
        const rw_tensor *tensor = item_at(self, index_among(indices, i));
        if (tensor && !rw_tensor_same_type(tensor, &type))
            return RW_REJECT(call, "items of %s and %s do not stack",
                             rw_tensor_type_text(&type).text, rw_tensor_type_text(tensor).text);
        if (tensor)
            memcpy(rw_element_at(call->outputs, i * rw_tensor_count(tensor)), tensor->data,
                   rw_tensor_bytes(tensor));
    }
    return true;
}

// The type of the items joined along their first axis, on which each has its length in `lengths`.
static bool measure_joined(rw_evaluation *call, const list *self, const rw_tensor *stated,
                           rw_tensor *joined, int64_t *lengths) {
    int64_t total = 0;
    *joined = self->type;
    for (int64_t i = 0; i < self->length; i++) {
        const rw_tensor *tensor = item_at(self, i);
        rw_tensor part = tensor ? *tensor : self->type;
        if (!tensor && stated && i < rw_tensor_count(stated))
            part.sizes[0] = rw_index_at(stated, i);
        joined->sizes[0] = lengths[i] = part.sizes[0];
        if (lengths[i] < 0 || !rw_tensor_same_type(&part, joined) ||
            __builtin_add_overflow(total, lengths[i], &total))
            return RW_REJECT(call, "an item of %s does not join", rw_tensor_type_text(&part).text);
    }
    joined->sizes[0] = total;
    return joined->rank || RW_REJECT(call, "scalars do not join");
}

// Gives the joined items and their lengths. `stated` may have the lengths of those never put.
static bool join(rw_evaluation *call, const list *self, const rw_tensor *stated) {
    call->outputs[1] = *rw_tensor_new(call->scratch, RW_I64, 1, &self->length);
    int64_t *lengths = call->outputs[1].data;
    rw_tensor joined;
    if (!measure_joined(call, self, stated, &joined, lengths) ||
        !make_zeros(call, &joined, call->scratch))
        return false;
    int64_t width = rw_count_axes(&joined, 1, joined.rank);
    for (int64_t i = 0, row = 0; i < self->length; row += lengths[i++])
        if (item_at(self, i))
            rw_copy_run(call->outputs, row * width, item_at(self, i), 0, lengths[i] * width);
    return true;
}

// Puts runs of rows of these lengths, in order.
static bool split(rw_evaluation *call, list *self, const rw_tensor *rows,
                  const rw_tensor *lengths) {
    if (!rw_dtype_size(rows->dtype))
        return rw_lacks_dtype(call, rows->dtype);
    if (!rows->rank)
        return RW_REJECT(call, "a scalar does not split");
    int64_t left = rows->sizes[0], width = rw_count_axes(rows, 1, rows->rank);
    for (int64_t i = 0; i < rw_tensor_count(lengths); i++) {
        rw_tensor part = *rows;
        part.sizes[0] = rw_index_at(lengths, i);
        part.data = rw_element_at(rows, (rows->sizes[0] - left) * width);
        if (!rw_check_index(call, part.sizes[0], left + 1) || !put(call, self, i, part))
            return false;
        left -= part.sizes[0];
    }
    return !left || RW_REJECT(call, "the lengths do not add up to the number of rows");
}

static bool read_integer(rw_evaluation *call, int input, int64_t *integer) {
    if (rw_tensor_count(call->inputs[input]) != 1 || !rw_wide_dtype(call->inputs[input]->dtype))
        return RW_REJECT(call, "operand %d should be one integer", input);
    *integer = rw_tensor_integer(call->inputs[input], 0);
    return true;
}

static bool give_number(rw_evaluation *call, int output, rw_dtype dtype, int64_t number) {
    call->outputs[output] = *rw_tensor_new(call->scratch, dtype, 0, NULL);
    rw_tensor_set_integer(&call->outputs[output], 0, number);
    return true;
}

// Makes the first output a handle to a copy of the list.
static list *give_list(rw_evaluation *call, rw_dtype dtype, list self) {
    *call->outputs = (rw_tensor){dtype, .data = rw_duplicate(call->lasting, &self, 1, sizeof self)};
    return call->outputs->data;
}

static list *give_empty(rw_evaluation *call, rw_dtype dtype, const char *item_dtype,
                        int64_t length) {
    if (!rw_check_index(call, length, LONGEST_LIST))
        return NULL;
    return give_list(
        call, dtype,
        (list){.length = length, .type = {rw_node_dtype(call->node, item_dtype), .rank = -1}});
}

// The list that the first operand is a handle to.
static list *operand_list(rw_evaluation *call) {
    const rw_tensor *handle = call->inputs[0];
    if ((handle->dtype == RESOURCE || handle->dtype == VARIANT) && handle->data)
        return handle->data;
    rw_fail(call->error, RW_UNSUPPORTED, "its first operand is not a list that the graph made");
    return NULL;
}

static bool evaluate_length(rw_evaluation *call) {
    const list *self = operand_list(call);
    return self && give_number(call, 0, RW_I32, self->length);
}

// ---- TensorArray

static bool evaluate_array(rw_evaluation *call) {
    int64_t length = 0;
    list *self =
        read_integer(call, 0, &length) ? give_empty(call, RESOURCE, "dtype", length) : NULL;
    if (!self)
        return false;
    const rw_sizes *shape = rw_node_sizes(call->node, "element_shape");
    if (shape)
        refine(&self->type, shape->rank, shape->sizes);
    self->grows = rw_node_int(call->node, "dynamic_size");
    return give_number(call, 1, RW_F32, 0);
}

static bool evaluate_array_write(rw_evaluation *call) {
    list *self = operand_list(call);
    int64_t index = 0;
    return self && read_integer(call, 1, &index) && put(call, self, index, *call->inputs[2]) &&
           give_number(call, 0, RW_F32, 0);
}

static bool evaluate_array_read(rw_evaluation *call) {
    const list *self = operand_list(call);
    int64_t index = 0;
    return self && read_integer(call, 1, &index) && get(call, self, index);
}

static bool evaluate_array_scatter(rw_evaluation *call) {
    list *self = operand_list(call);
    return self && scatter(call, self, call->inputs[1], call->inputs[2]) &&
           give_number(call, 0, RW_F32, 0);
}

static bool evaluate_array_gather(rw_evaluation *call) {
    list *self = operand_list(call);
    const rw_sizes *shape = rw_node_sizes(call->node, "element_shape");
    if (self && shape)
        refine(&self->type, shape->rank, shape->sizes);
    return self && gather(call, self, call->inputs[1]);
}

static bool evaluate_array_concat(rw_evaluation *call) {
    const list *self = operand_list(call);
    return self && join(call, self, NULL);
}

static bool evaluate_array_split(rw_evaluation *call) {
    list *self = operand_list(call);
    return self && split(call, self, call->inputs[1], call->inputs[2]) &&
           give_number(call, 0, RW_F32, 0);
}

// ---- TensorList

static bool evaluate_reserve(rw_evaluation *call) {
    int64_t length = 0;
    list *self =
        read_integer(call, 1, &length) ? give_empty(call, VARIANT, "element_dtype", length) : NULL;
    if (self)
        refine_by_operand(call, &self->type, 0);
    return self;
}

static bool evaluate_from_tensor(rw_evaluation *call) {
    const rw_tensor *rows = call->inputs[0];
    list *self = give_empty(call, VARIANT, "element_dtype", rows->rank ? rows->sizes[0] : 0);
    return self && scatter(call, self, NULL, rows);
}

static bool evaluate_split(rw_evaluation *call) {
    list *self = give_empty(call, VARIANT, "element_dtype", rw_tensor_count(call->inputs[2]));
    return self && split(call, self, call->inputs[0], call->inputs[2]);
}

static bool evaluate_set_item(rw_evaluation *call) {
    const list *old = operand_list(call);
    int64_t index = 0;
    if (!old || !read_integer(call, 1, &index))
        return false;
    list *self = give_list(call, VARIANT, *old);
    self->grows = rw_node_int(call->node, "resize_if_index_out_of_bounds");
    return put(call, self, index, *call->inputs[2]);
}

static bool evaluate_scatter(rw_evaluation *call) {
    const list *old = operand_list(call);
    if (!old)
        return false;
    list *self = give_list(call, VARIANT, *old);
    self->grows = true;
    return scatter(call, self, call->inputs[2], call->inputs[1]);
}

// A copy of the list that also knows what an operand says of its items' shape.
static bool read_list(rw_evaluation *call, int shape_input, list *copy) {
    const list *self = operand_list(call);
    if (!self)
        return false;
    *copy = *self;
    refine_by_operand(call, &copy->type, shape_input);
    return true;
}

static bool evaluate_get_item(rw_evaluation *call) {
    list self;
    int64_t index = 0;
    return read_list(call, 2, &self) && read_integer(call, 1, &index) && get(call, &self, index);
}

static bool evaluate_stack(rw_evaluation *call) {
    list self;
    return read_list(call, 1, &self) && gather(call, &self, NULL);
}

static bool evaluate_gather(rw_evaluation *call) {
    list self;
    return read_list(call, 2, &self) && gather(call, &self, call->inputs[1]);
}

static bool evaluate_concat(rw_evaluation *call) {
    list self;
    return read_list(call, 1, &self) && join(call, &self, call->inputs[2]);
}

#define LIST_OP(name, evaluation)                                                                  \
    { name, .evaluate = (evaluation), .makes_outputs = true }

const rw_semantics rw_list_ops[] = {
    LIST_OP("TensorArrayV3", evaluate_array),
    LIST_OP("TensorArrayWriteV3", evaluate_array_write),
    LIST_OP("TensorArrayReadV3", evaluate_array_read),
    LIST_OP("TensorArrayScatterV3", evaluate_array_scatter),
    LIST_OP("TensorArrayGatherV3", evaluate_array_gather),
    LIST_OP("TensorArrayConcatV3", evaluate_array_concat),
    LIST_OP("TensorArraySplitV3", evaluate_array_split),
    LIST_OP("TensorArraySizeV3", evaluate_length),
    LIST_OP("TensorListReserve", evaluate_reserve),
    LIST_OP("TensorListFromTensor", evaluate_from_tensor),
    LIST_OP("TensorListSplit", evaluate_split),
    LIST_OP("TensorListSetItem", evaluate_set_item),
    LIST_OP("TensorListGetItem", evaluate_get_item),
    LIST_OP("TensorListStack", evaluate_stack),
    LIST_OP("TensorListScatterIntoExistingList", evaluate_scatter),
    LIST_OP("TensorListGather", evaluate_gather),
    LIST_OP("TensorListConcatV2", evaluate_concat),
    LIST_OP("TensorListLength", evaluate_length),
    {0},
};
