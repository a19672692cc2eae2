// Random graphs of views and steps must compute what their plain evaluation does. Values have
// several readers, so aliasing, placement and the reuse of memory all meet.
#include "tests/exec/builder.h"

#include <rwc/rewrite.h>

enum { MOST_VALUES = 64, MOST_ELEMENTS = 60000 };

static rw_value *values[MOST_VALUES];
static int value_count;

static int any_axis(const rw_tensor *type) {
    return pick(0, type->rank - 1);
}

// An earlier value of the same type, if there is one.
static rw_value *peer_of(rw_value *x) {
    for (int start = pick(0, value_count - 1), i = 0; i < value_count; i++) {
        rw_value *other = values[(start + i) % value_count];
        if (other != x && other->facts.shape == x->facts.shape)
            return other;
    }
    return x;
}

static rw_value *small_operand(rw_tensor type) {
    for (int axis = 0; axis < type.rank; axis++)
        type.sizes[axis] = pick(0, 1) ? type.sizes[axis] : 1;
    int dropped = pick(0, type.rank);
    return weights(type.rank - dropped, type.sizes + dropped);
}

static rw_value *unary(rw_value *x, rw_tensor type) {
    (void)type;
    static const char *const ops[] = {"Relu", "Tanh", "Neg",  "Sigmoid",   "Abs",     "Elu",
                                      "Sin",  "Selu", "Atan", "LeakyRelu", "Softmax", "LogSoftmax"};
    return OP(ops[pick(0, G_N_ELEMENTS(ops) - 1)], x);
}

static rw_value *binary(rw_value *x, rw_tensor type) {
    static const char *const ops[] = {"AddV2", "Sub", "Mul", "Maximum", "Minimum"};
    const char *op = ops[pick(0, G_N_ELEMENTS(ops) - 1)];
    rw_value *y = pick(0, 1) ? peer_of(x) : small_operand(type);
    return pick(0, 1) ? OP(op, x, y) : OP(op, y, x);
}

// Both sides meet where the condition changes, so that rounding cannot flip a result.
static rw_value *ternary(rw_value *x, rw_tensor type) {
    rw_value *y = pick(0, 1) ? peer_of(x) : small_operand(type);
    switch (pick(0, 2)) {
    case 0: return OP("SelectV2", OP("Less", x, y), x, y);
    case 1: return OP("ClipByValue", x, number(-0.5f), number(0.25f));
    default: return OP("AddN", x, peer_of(x), peer_of(x));
    }
}

static rw_value *transpose(rw_value *x, rw_tensor type) {
    int64_t order[RW_MAX_RANK];
    for (int axis = 0; axis < type.rank; axis++) {
        int other = pick(0, axis);
        order[axis] = axis;
        order[axis] = order[other];
        order[other] = axis;
    }
    return OP("Transpose", x, integers(type.rank, order));
}

static rw_value *reshape(rw_value *x, rw_tensor type) {
    int rank = pick(1, 4);
    int64_t sizes[] = {1, 1, 1, 1}, left = rw_tensor_count(&type);
    for (int64_t factor = 2; left > 1; factor++)
        for (; left % factor == 0; left /= factor)
            sizes[pick(0, rank - 1)] *= factor;
    return OP("Reshape", x, integers(rank, sizes));
}

static rw_value *slice(rw_value *x, rw_tensor type) {
    int64_t begin[RW_MAX_RANK], end[RW_MAX_RANK], steps[RW_MAX_RANK], sizes[RW_MAX_RANK];
    for (int axis = 0; axis < type.rank; axis++) {
        begin[axis] = pick(0, 1) * pick(0, (int)type.sizes[axis] - 1);
        sizes[axis] = type.sizes[axis] - begin[axis];
        steps[axis] = (int64_t[]){1, 1, 2, -1}[pick(0, 3)];
        end[axis] = steps[axis] * MOST_ELEMENTS * 2;
    }
    if (pick(0, 1))
        return OP("Slice", x, integers(type.rank, begin), integers(type.rank, sizes));
    return OP("StridedSlice", x, integers(type.rank, begin), integers(type.rank, end),
              integers(type.rank, steps));
}

static rw_value *split(rw_value *x, rw_tensor type) {
    int axis = any_axis(&type), size = (int)type.sizes[axis];
    if (type.rank > 1 && !pick(0, 3))
        return OP("GatherV2", x, integer(pick(0, size - 1)), integer(axis));
    if (!pick(0, 4))
        return OP("GatherV2", x, integers(SIZES(size - 1, 0, pick(0, size - 1))),
                  integer(axis - type.rank));
    rw_value *first;
    if (size <= 4 && type.rank > 1)
        first = add_op("Unpack", OPERANDS(x),
                       ATTRS(rw_int_attr("num", size), rw_int_attr("axis", axis)));
    else if (size > 1)
        first = add_op("SplitV", OPERANDS(x, integers(SIZES(pick(1, size - 1), -1)), integer(axis)),
                       ATTRS(rw_int_attr("num_split", 2)));
    else
        return OP("ReverseV2", x, integers(SIZES(0)));
    return &first->node->outputs[pick(0, first->node->output_count - 1)];
}

static rw_value *join(rw_value *x, rw_tensor type) {
    if (type.rank < 4 && !pick(0, 2))
        return add_op("Pack", OPERANDS(x, peer_of(x)),
                      ATTRS(rw_int_attr("axis", pick(-1, type.rank))));
    return OP("ConcatV2", peer_of(x), x, OP("Tanh", x), integer(pick(0, 1) ? -1 : any_axis(&type)));
}

static rw_value *mirror(rw_value *x, rw_tensor type) {
    int gap = pick(0, 1);
    int64_t amounts[2 * RW_MAX_RANK];
    for (int i = 0; i < 2 * type.rank; i++)
        amounts[i] = pick(0, (int)MIN(2, type.sizes[i / 2] - gap));
    rw_value *paddings = OP("Reshape", integers(2 * type.rank, amounts), integers(SIZES(-1, 2)));
    return add_op("MirrorPad", OPERANDS(x, paddings),
                  ATTRS(rw_string_attr("mode", gap ? "REFLECT" : "SYMMETRIC")));
}

static rw_value *enlarge(rw_value *x, rw_tensor type) {
    int64_t amounts[2 * RW_MAX_RANK];
    bool pads = pick(0, 1);
    for (int i = 0; i < 2 * type.rank; i++)
        amounts[i] = pick(0, 1) + !pads;
    if (!pads)
        return OP("Tile", x, integers(type.rank, amounts));
    rw_value *paddings = OP("Reshape", integers(2 * type.rank, amounts), integers(SIZES(-1, 2)));
    if (pick(0, 1))
        return mirror(x, type);
    return pick(0, 1) ? OP("Pad", x, paddings) : OP("PadV2", x, paddings, number(0.5f));
}

static rw_value *reduce(rw_value *x, rw_tensor type) {
    int64_t first = any_axis(&type), second = any_axis(&type);
    const char *op = (const char *[]){"Mean", "Max", "Min"}[pick(0, 2)];
    rw_value *axes = integers(first == second ? 1 : 2, (int64_t[]){first, second});
    rw_value *folded = add_op(op, OPERANDS(x, axes), ATTRS(rw_bool_attr("keep_dims", true)));
    return pick(0, 1) ? folded : OP("Sub", x, folded);
}

static rw_value *image_op(rw_value *x, rw_tensor type) {
    if (type.rank != 4)
        return reshape(x, type);
    if (type.sizes[3] % 4 == 0 && pick(0, 1))
        return add_op("DepthToSpace", OPERANDS(x), ATTRS(rw_int_attr("block_size", 2)));
    if (type.sizes[1] % 2 == 0 && type.sizes[2] % 2 == 0 && pick(0, 1))
        return add_op("SpaceToDepth", OPERANDS(x), ATTRS(rw_int_attr("block_size", 2)));
    if (pick(0, 1))
        return add_op(
            pick(0, 1) ? "ResizeBilinear" : "ResizeNearestNeighbor",
            OPERANDS(x, integers(SIZES(pick(1, 7), pick(1, 7)))),
            ATTRS(rw_bool_attr(pick(0, 1) ? "align_corners" : "half_pixel_centers", pick(0, 1))));
    if (pick(0, 1)) {
        rw_value *margins = integers(SIZES(0, 0, 1, pick(0, 1), pick(0, 2), 2, 0, 0));
        return add_op("MaxPool",
                      OPERANDS(OP("Pad", x, OP("Reshape", margins, integers(SIZES(4, 2))))),
                      ATTRS(rw_ints_attr("ksize", (int64_t[]){1, 2, 3, 1}, 4),
                            rw_ints_attr("strides", (int64_t[]){1, 1, pick(1, 2), 1}, 4),
                            rw_string_attr("padding", "VALID")));
    }
    return add_op(pick(0, 1) ? "MaxPool" : "AvgPool", OPERANDS(x),
                  ATTRS(rw_ints_attr("ksize", (int64_t[]){1, pick(1, 3), pick(1, 3), 1}, 4),
                        rw_ints_attr("strides", (int64_t[]){1, pick(1, 2), pick(1, 2), 1}, 4),
                        rw_string_attr("padding", "SAME")));
}

static rw_value *normalize(rw_value *x, rw_tensor type) {
    const int64_t *width = &type.sizes[type.rank - 1];
    return add_op(pick(0, 1) ? "_LayerNorm" : "_RmsNorm", pick(1, 3),
                  (rw_value *[]){x, weights(1, width), weights(1, width)},
                  ATTRS(rw_float_attr("epsilon", 0.1f)));
}

static rw_value *multiply(rw_value *x, rw_tensor type) {
    int64_t depth = type.sizes[type.rank - 1];
    if (type.rank < 2 || depth > 100 || type.sizes[type.rank - 2] > 100)
        return unary(x, type);
    if (pick(0, 1))
        return OP("Tanh", OP("BatchMatMulV2", x, weights(SIZES(depth, pick(1, 40)))));
    rw_value *scores =
        add_op("BatchMatMulV2", OPERANDS(x, peer_of(x)), ATTRS(rw_bool_attr("adj_y", true)));
    scores = OP("Mul", scores, number(0.125f));
    if (pick(0, 1))
        scores = OP("AddV2", small_operand(rw_value_type(scores)), scores);
    return OP("BatchMatMulV2", OP("Softmax", scores), peer_of(x));
}

static rw_value *(*const makers[])(rw_value *, rw_tensor) = {
    unary, unary, binary, binary,  binary, ternary,  transpose, reshape, slice,
    split, join,  join,   enlarge, reduce, image_op, normalize, multiply};

static void grow_graph(int steps) {
    for (int step = 0; step < steps; step++) {
        rw_value *x = values[value_count - 1 - pick(0, MIN(value_count - 1, 3))];
        rw_value *y = makers[pick(0, G_N_ELEMENTS(makers) - 1)](x, rw_value_type(x));
        ck_assert(rw_graph_infer_types(graph, &error));
        if (y->facts.shape->count > 0 && y->facts.shape->count <= MOST_ELEMENTS)
            values[value_count++] = y;
    }
}

START_TEST(random_graphs_match_their_plain_evaluation) {
    g_rand_set_seed(dice, (guint32)_i);
    rw_threads *threads = rw_threads_create(pick(1, 3), &error);
    const int64_t sizes[] = {pick(1, 2), pick(1, 4) * pick(1, 4), pick(1, 12),
                             pick(1, 3) * pick(1, 24)};
    int rank = pick(2, 4);
    const rw_tensor inputs[] = {random_tensor(rank, sizes + 4 - rank),
                                random_tensor(rank, sizes + 4 - rank)};
    values[0] = add_input("a", RW_F32, rank, inputs->sizes);
    values[1] = add_input("b", RW_F32, rank, inputs->sizes);
    if (_i % 4 == 3)
        values[0] = sized_by_data(values[0]);
    value_count = 2;
    grow_graph(pick(3, 30));
    for (int i = 0; i < value_count; i++)
        if (!values[i]->use_count || !pick(0, 9))
            fetch(values[i]);
    // Without rules, the planner meets the ops just as they were made.
    const rw_rewrite_options folding_only = {.only = "fold"};
    expect_agreement(inputs, (rw_model_options){.threads = threads, .rewrite = &folding_only});
    expect_agreement(inputs, (rw_model_options){.threads = threads});
    rw_threads_free(threads);
}
END_TEST

void add_random_graph_tests(TCase *cases) {
    const char *count = g_getenv("RWC_RANDOM_GRAPHS");
    tcase_add_loop_test(cases, random_graphs_match_their_plain_evaluation, 0,
                        count ? (int)g_ascii_strtoll(count, NULL, 10) : 200);
}
