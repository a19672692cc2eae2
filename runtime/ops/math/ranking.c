// Ops that pick or place elements by their order. Of equal elements, the earlier comes first.
#include "graph/op_ids.h"
#include "ops/families.h"
#include "ops/support/operands.h"
#include "ops/support/walk.h"
#include "ops/support/wide.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define TOP_BIT ((uint64_t)1 << 63)

// Keys order the elements of any dtype as unsigned integers, the wanted end highest.
typedef struct ordering {
    rw_dtype wide; // Of 64 bits.
    bool wants_least;
    uint64_t nan_key;
} ordering;

static ordering ordering_of(const rw_tensor *tensor, bool wants_least, uint64_t nan_key) {
    return (ordering){rw_dtype_is_float(tensor->dtype) ? RW_F64 : rw_wide_dtype(tensor->dtype),
                      wants_least, nan_key};
}

typedef union wide_element {
    double real;
    uint64_t bits;
} wide_element;

static inline uint64_t key_of(ordering order, wide_element element) {
    uint64_t key = element.bits;
    if (order.wide == RW_F64) {
        uint64_t negative = 0 - (key >> 63);
        key = ((key ^ negative) - negative) ^ (TOP_BIT & ~negative); // The two zeros are equal.
        if (isnan(element.real))
            return order.nan_key;
    } else if (order.wide == RW_I64) {
        key ^= TOP_BIT;
    }
    return order.wants_least ? ~key : key;
}

static uint64_t *order_keys(rw_arena *scratch, const rw_tensor *tensor, ordering order) {
    int64_t count = rw_tensor_count(tensor);
    const wide_element *elements = rw_read_as(scratch, tensor, order.wide);
    uint64_t *keys = RW_NEW(scratch, uint64_t, count);
    for (int64_t i = 0; i < count; i++)
        keys[i] = key_of(order, elements[i]);
    return keys;
}

static bool infer_arg_extreme(rw_inference *call) {
    const rw_shape *shape = call->inputs[0]->shape;
    int64_t named;
    if (!rw_input_integer(call, 1, &named))
        return !call->running || RW_REJECT(call, "its axis should be one integer");
    if (shape->rank < 0) {
        call->outputs->shape = rw_shape_unknown(call->shapes, "without axis",
                                                (rw_dim[]){rw_shape_key(shape), named}, 2);
        return true;
    }
    int axis = 0;
    if (!rw_resolve_axis(named, shape->rank, &axis, call->error))
        return false;
    if (shape->dims[axis] == 0)
        return RW_REJECT(call, "axis %d of shape %s is empty", axis, rw_shape_text(shape).text);
    rw_dim dims[RW_MAX_RANK];
    for (int i = 0; i + 1 < shape->rank; i++)
        dims[i] = shape->dims[i + (i >= axis)];
    return rw_set_shape(call, 0, shape->rank - 1, dims);
}

// A NaN is passed over, as in TensorFlow.
static bool evaluate_arg_extreme(rw_evaluation *call) {
    const rw_tensor *input = call->inputs[0];
    int axis = 0;
    if (!rw_resolve_axis(rw_tensor_integer(call->inputs[1], 0), input->rank, &axis, call->error))
        return false;
    rw_slab slab = rw_slab_around(input, axis);
    const uint64_t *keys = order_keys(call->scratch, input,
                                      ordering_of(input, call->node->op->key == RW_OP_ArgMin, 0));
    for (int64_t outer = 0; outer < slab.outer; outer++)
        for (int64_t inner = 0; inner < slab.inner; inner++) {
            const uint64_t *line = keys + outer * slab.length * slab.inner + inner;
            int64_t best = 0;
            for (int64_t i = 1; i < slab.length; i++)
                if (line[i * slab.inner] > line[best * slab.inner])
                    best = i;
            rw_tensor_set_integer(call->outputs, outer * slab.inner + inner, best);
        }
    return true;
}

typedef struct ranked {
    uint64_t key;
    int64_t index;
} ranked;

// Without branches, which would go either way.
static bool ranks_below(ranked a, ranked b) {
    return (a.key < b.key) | ((a.key == b.key) & (a.index > b.index));
}

// Puts `moved` in the place of item `at` of a heap that has the lowest in rank on top.
static void sift_down(ranked *heap, int64_t size, int64_t at, ranked moved) {
    for (int64_t child; (child = 2 * at + 1) < size; at = child) {
        if (child + 1 < size)
            child += ranks_below(heap[child + 1], heap[child]);
        if (!ranks_below(heap[child], moved))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

// The first of the elements from `i` on that may outrank `bar`. Most of a long row cannot.
static int64_t next_contender(ordering order, const wide_element *elements, int64_t i, int64_t end,
                              double bar) {
    if (order.wide == RW_F64 && order.wants_least)
        while (i < end && elements[i].real >= bar)
            i++;
    else if (order.wide == RW_F64)
        while (i < end && elements[i].real <= bar)
            i++;
    return i;
}

// Leaves in `top` the `count` highest of the elements from `first` on, the highest first.
static void rank_top(const rw_tensor *tensor, ordering order, int64_t first, int64_t length,
                     ranked *top, int64_t count) {
    enum { RUN = 256 };
    wide_element elements[RUN];
    double bar = NAN; // The lowest of the heap, once that is full.
    for (int64_t done = 0; done < length; done += RUN) {
        int64_t end = length - done < RUN ? length - done : RUN;
        rw_convert(order.wide, elements, tensor->dtype, rw_element_at(tensor, first + done), 1,
                   end);
        for (int64_t i = 0; (i = next_contender(order, elements, i, end, bar)) < end; i++) {
            ranked next = {key_of(order, elements[i]), done + i};
            // The heap fills from its last leaf up.
            if (next.index < count)
                sift_down(top, count, count - 1 - next.index, next);
            else if (next.key > top->key)
                sift_down(top, count, 0, next);
            if (next.index >= count && order.wide == RW_F64)
                bar = rw_tensor_real(tensor, first + top->index);
        }
    }
    for (int64_t size = count - 1; size > 0; size--) {
        ranked lowest = *top;
        sift_down(top, size, 0, top[size]);
        top[size] = lowest;
    }
}

// Reads a scalar operand that may be at most the last size less `margin`.
static bool read_rank(rw_inference *call, int margin, rw_dim *rank) {
    const rw_shape *shape = call->inputs[0]->shape;
    if (!rw_input_with_rank(call, 1, 0))
        return false;
    if (!shape->rank)
        return RW_REJECT(call, "it cannot rank a scalar");
    *rank = rw_facts_element(call->shapes, call->inputs[1], 0);
    rw_dim length = shape->rank > 0 ? shape->dims[shape->rank - 1] : -1;
    if (rw_dim_is_known(*rank) && (*rank < 0 || (length >= 0 && *rank > length - margin)))
        return RW_REJECT(call, "%" PRId64 " is out of range for shape %s", *rank,
                         rw_shape_text(shape).text);
    return true;
}

static bool infer_top_k(rw_inference *call) {
    const rw_shape *shape = call->inputs[0]->shape;
    rw_dim dims[RW_MAX_RANK], count = 0;
    if (!read_rank(call, 0, &count))
        return false;
    if (shape->rank < 0)
        return true;
    memcpy(dims, shape->dims, shape->rank * sizeof *dims);
    dims[shape->rank - 1] = count;
    return rw_set_shape(call, 0, shape->rank, dims) && rw_set_shape(call, 1, shape->rank, dims);
}

static bool infer_nth_element(rw_inference *call) {
    const rw_shape *shape = call->inputs[0]->shape;
    rw_dim place;
    return read_rank(call, 1, &place) &&
           (shape->rank < 0 || rw_set_shape(call, 0, shape->rank - 1, shape->dims));
}

// Gives places `first` to `count` of each row in order, and their indices if there is an output.
static bool pick_ranked(rw_evaluation *call, bool wants_least, int64_t first, int64_t count) {
    const rw_tensor *input = call->inputs[0];
    rw_slab slab = rw_slab_around(input, input->rank - 1);
    const ordering order = ordering_of(input, wants_least, wants_least ? 0 : UINT64_MAX);
    ranked *top = RW_NEW(call->scratch, ranked, count);
    for (int64_t row = 0, written = 0; row < slab.outer; row++) {
        rank_top(input, order, row * slab.length, slab.length, top, count);
        for (int64_t i = first; i < count; i++, written++) {
            memcpy(rw_element_at(call->outputs, written),
                   rw_element_at(input, row * slab.length + top[i].index),
                   rw_dtype_size(input->dtype));
            if (call->output_count > 1)
                rw_tensor_set_integer(&call->outputs[1], written, top[i].index);
        }
    }
    return true;
}

static bool evaluate_top_k(rw_evaluation *call) {
    return pick_ranked(call, false, 0, rw_tensor_integer(call->inputs[1], 0));
}

static bool evaluate_nth_element(rw_evaluation *call) {
    int64_t place = rw_tensor_integer(call->inputs[1], 0);
    return pick_ranked(call, !rw_node_int(call->node, "reverse"), place, place + 1);
}

static bool infer_search(rw_inference *call) {
    const rw_shape *sorted = rw_input_with_rank(call, 0, 2);
    const rw_shape *values = sorted ? rw_input_with_rank(call, 1, 2) : NULL;
    return values && rw_agree(call, &(rw_dim){sorted->dims[0]}, values->dims[0], "the rows") &&
           rw_set_shape(call, 0, 2, values->dims);
}

// No NaN is less than anything, and nothing is less than one.
static bool is_less(const rw_tensor *a, int64_t i, const rw_tensor *b, int64_t j) {
    if (rw_dtype_is_float(a->dtype))
        return rw_tensor_real(a, i) < rw_tensor_real(b, j);
    int64_t x = rw_tensor_integer(a, i), y = rw_tensor_integer(b, j);
    return a->dtype == RW_U64 ? (uint64_t)x < (uint64_t)y : x < y;
}

static bool evaluate_search(rw_evaluation *call) {
    const rw_tensor *sorted = call->inputs[0], *values = call->inputs[1];
    bool after_equals = call->node->op->key == RW_OP_UpperBound;
    for (int64_t i = 0, count = rw_tensor_count(values); i < count; i++) {
        int64_t row = i / values->sizes[1] * sorted->sizes[1], low = 0, high = sorted->sizes[1];
        while (low < high) {
            int64_t middle = low + (high - low) / 2;
            if (after_equals ? !is_less(values, i, sorted, row + middle)
                             : is_less(sorted, row + middle, values, i))
                low = middle + 1;
            else
                high = middle;
        }
        rw_tensor_set_integer(call->outputs, i, low);
    }
    return true;
}

const rw_semantics rw_ranking_ops[] = {
    {"ArgMax", infer_arg_extreme, .evaluate = evaluate_arg_extreme},
    {"ArgMin", infer_arg_extreme, .evaluate = evaluate_arg_extreme},
    {"TopKV2", infer_top_k, .evaluate = evaluate_top_k},
    {"NthElement", infer_nth_element, .evaluate = evaluate_nth_element},
    {"LowerBound", infer_search, .evaluate = evaluate_search},
    {"UpperBound", infer_search, .evaluate = evaluate_search},
    {0},
};
