// Ops whose output sizes depend on the data. Inference finds those sizes when the data is constant.
#include "ops/families.h"
#include "ops/support/arrange.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// The data of an operand, if it is known and is numbers.
static const rw_tensor *numbers_of(const rw_inference *call, int input) {
    const rw_tensor *constant = call->inputs[input]->constant;
    return constant && rw_wide_dtype(constant->dtype) ? constant : NULL;
}

static rw_dim own_length(rw_inference *call, int output) {
    return rw_facts_own_size(call->shapes, &call->outputs[output], 0);
}

static bool infer_where(rw_inference *call) {
    const rw_tensor *mask = numbers_of(call, 0);
    int rank = call->inputs[0]->shape->rank;
    if (rank < 0)
        return rw_set_rank(call, 2);
    rw_dim dims[] = {mask ? 0 : own_length(call, 0), rank};
    const uint8_t *truths = mask ? rw_read_as(call->arena, mask, RW_BOOL) : NULL;
    for (int64_t i = 0, count = mask ? rw_tensor_count(mask) : 0; i < count; i++)
        dims[0] += truths[i] != 0;
    return rw_set_shape(call, 0, 2, dims);
}

static bool evaluate_where(rw_evaluation *call) {
    const rw_tensor *mask = call->inputs[0];
    int64_t *next = call->outputs[0].data, position[RW_MAX_RANK] = {0};
    const uint8_t *truths = rw_read_as(call->scratch, mask, RW_BOOL);
    // Every position is written, and only a true one is then stepped over.
    for (const int64_t *end = next + rw_tensor_count(call->outputs); next < end; truths++) {
        for (int axis = 0; axis < mask->rank; axis++)
            next[axis] = position[axis];
        next += *truths ? mask->rank : 0;
        for (int axis = mask->rank - 1; ++position[axis] == mask->sizes[axis] && axis; axis--)
            position[axis] = 0;
    }
    return true;
}

typedef struct entry {
    int64_t key, position;
} entry;

static int compare_entries(const void *left, const void *right) {
    const entry *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return a->position < b->position ? -1 : a->position > b->position;
}

// Equal for equal elements. So both zeros have one key, and each NaN has its own.
static int64_t key_of(const rw_tensor *tensor, int64_t index, int64_t position) {
    if (!rw_dtype_is_float(tensor->dtype))
        return rw_tensor_integer(tensor, index);
    double value = rw_tensor_real(tensor, index);
    int64_t key = 0;
    if (value != 0)
        memcpy(&key, &value, sizeof key);
    return isnan(value) ? INT64_MAX - position : key;
}

// For each element of `values`, the first position of its like among those of `before`, if that is
// given, and then those of `values`.
static int64_t *first_positions(rw_arena *arena, const rw_tensor *before, const rw_tensor *values) {
    int64_t skipped = before ? rw_tensor_count(before) : 0;
    int64_t count = skipped + rw_tensor_count(values);
    entry *entries = RW_NEW(arena, entry, count + 1);
    int64_t *firsts = RW_NEW(arena, int64_t, count + 1);
    for (int64_t i = 0; i < count; i++)
        entries[i] =
            (entry){i < skipped ? key_of(before, i, i) : key_of(values, i - skipped, i), i};
    qsort(entries, count, sizeof *entries, compare_entries);
    for (int64_t i = 0, first = 0; i < count; i++) {
        first = entries[i].key == entries[first].key ? first : i;
        firsts[entries[i].position] = entries[first].position;
    }
    return firsts + skipped;
}

// How many of `values` are the first of their kind, or else are not among `before`.
static int64_t count_new(rw_arena *arena, const rw_tensor *before, const rw_tensor *values) {
    rw_arena_mark mark = rw_arena_tell(arena);
    const int64_t *firsts = first_positions(arena, before, values);
    int64_t count = 0;
    for (int64_t i = 0; i < values->sizes[0]; i++)
        count += firsts[i] >= (before ? before->sizes[0] : i);
    rw_arena_rewind(arena, mark);
    return count;
}

static bool infer_unique(rw_inference *call) {
    const rw_shape *input = rw_input_with_rank(call, 0, 1);
    if (!input)
        return false;
    const rw_tensor *values = numbers_of(call, 0);
    rw_dim count = values ? count_new(call->arena, NULL, values) : own_length(call, 0);
    call->outputs[1].shape = input;
    return rw_set_shape(call, 0, 1, &count);
}

static bool evaluate_unique(rw_evaluation *call) {
    const rw_tensor *values = call->inputs[0];
    int64_t *places = first_positions(call->scratch, NULL, values), count = 0;
    for (int64_t i = 0; i < values->sizes[0]; i++) {
        if (places[i] == i)
            rw_copy_run(&call->outputs[0], count, values, i, 1);
        places[i] = places[i] == i ? count++ : places[places[i]];
        rw_tensor_set_integer(&call->outputs[1], i, places[i]);
    }
    return true;
}

static bool infer_list_diff(rw_inference *call) {
    if (!rw_input_with_rank(call, 0, 1) || !rw_input_with_rank(call, 1, 1))
        return false;
    const rw_tensor *values = numbers_of(call, 0), *removed = numbers_of(call, 1);
    rw_dim count =
        values && removed ? count_new(call->arena, removed, values) : own_length(call, 0);
    return rw_set_shape(call, 0, 1, &count) && rw_set_shape(call, 1, 1, &count);
}

static bool evaluate_list_diff(rw_evaluation *call) {
    const rw_tensor *values = call->inputs[0], *removed = call->inputs[1];
    const int64_t *firsts = first_positions(call->scratch, removed, values);
    for (int64_t i = 0, count = 0; i < values->sizes[0]; i++)
        if (firsts[i] >= removed->sizes[0]) {
            rw_copy_run(&call->outputs[0], count, values, i, 1);
            rw_tensor_set_integer(&call->outputs[1], count++, i);
        }
    return true;
}

// Sets `rows` to [0, the rest of the data's shape], for data whose shape starts with that of its
// indices. Its rank is 0 if that is unknown.
static bool shape_of_rows(rw_inference *call, int data_input, int indices_input, rw_dims *rows) {
    const rw_shape *data = call->inputs[data_input]->shape;
    const rw_shape *indices = call->inputs[indices_input]->shape;
    *rows = (rw_dims){0};
    if (data->rank < 0 || indices->rank < 0)
        return true;
    if (!rw_require_rank(call, data_input, indices->rank) ||
        !rw_agree_shapes(call, &indices, rw_shape_of(call->shapes, indices->rank, data->dims)))
        return false;
    rows->rank = 1;
    rw_dims_append(rows, data, indices->rank, data->rank);
    return rw_require_few_dims(call, rows);
}

static bool infer_partition(rw_inference *call) {
    const rw_tensor *parts = numbers_of(call, 1);
    rw_dims rows;
    if (!shape_of_rows(call, 0, 1, &rows))
        return false;
    int64_t *counts = RW_NEW(call->arena, int64_t, call->output_count);
    for (int64_t i = 0, count = parts ? rw_tensor_count(parts) : 0; i < count; i++) {
        int64_t part = rw_index_at(parts, i);
        if (part < 0 || part >= call->output_count)
            return RW_REJECT(call, "there is no partition %" PRId64, part);
        counts[part]++;
    }
    for (int i = 0; rows.rank && i < call->output_count; i++) {
        rows.dims[0] = parts ? counts[i] : own_length(call, i);
        rw_set_dims(call, i, &rows);
    }
    return true;
}

static bool evaluate_partition(rw_evaluation *call) {
    const rw_tensor *data = call->inputs[0], *parts = call->inputs[1];
    int64_t *filled = RW_NEW(call->scratch, int64_t, call->output_count);
    int64_t run = rw_count_axes(data, parts->rank, data->rank);
    for (int64_t i = 0, count = rw_tensor_count(parts); i < count; i++) {
        int64_t part = rw_index_at(parts, i);
        rw_copy_run(&call->outputs[part], run * filled[part]++, data, run * i, run);
    }
    return true;
}

// One more than the largest index, or the output's own symbol.
static rw_dim stitched_length(rw_inference *call) {
    int64_t length = 0;
    for (int i = 0; i < call->input_count / 2; i++) {
        const rw_tensor *indices = numbers_of(call, i);
        if (!indices)
            return own_length(call, 0);
        for (int64_t k = 0, count = rw_tensor_count(indices); k < count; k++)
            if (rw_index_at(indices, k) >= length)
                length = rw_index_at(indices, k) + 1;
    }
    return length;
}

static bool infer_stitch(rw_inference *call) {
    int count = call->input_count / 2;
    rw_dim length = stitched_length(call);
    rw_set_rank(call, -1);
    for (int i = 0; i < count; i++) {
        rw_dims rows;
        if (!shape_of_rows(call, count + i, i, &rows))
            return false;
        rows.dims[0] = length;
        if (rows.rank && !rw_agree_shapes(call, &call->outputs[0].shape,
                                          rw_shape_of(call->shapes, rows.rank, rows.dims)))
            return false;
    }
    return true;
}

static bool evaluate_stitch(rw_evaluation *call) {
    rw_tensor *output = &call->outputs[0];
    int64_t run = rw_count_axes(output, 1, output->rank);
    rw_fill(output, NULL);
    for (int i = 0, count = call->input_count / 2; i < count; i++)
        for (int64_t k = 0, rows = rw_tensor_count(call->inputs[i]); k < rows; k++) {
            int64_t row = rw_index_at(call->inputs[i], k);
            if (!rw_check_index(call, row, output->sizes[0]))
                return false;
            rw_copy_run(output, row * run, call->inputs[count + i], k * run, run);
        }
    return true;
}

const rw_semantics rw_filter_ops[] = {
    {"Where", infer_where, .evaluate = evaluate_where},
    {"Unique", infer_unique, .evaluate = evaluate_unique},
    {"ListDiff", infer_list_diff, .evaluate = evaluate_list_diff},
    {"DynamicPartition", infer_partition, .evaluate = evaluate_partition},
    {"DynamicStitch", infer_stitch, .evaluate = evaluate_stitch},
    {"ParallelDynamicStitch", infer_stitch, .evaluate = evaluate_stitch},
    {0},
};
