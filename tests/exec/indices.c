// Work on indices and masks, against naive loops: the plain evaluation is what is tested here.
#include "tests/exec/builder.h"

#include <math.h>

// In the memory of a float tensor that has room for any dtype.
static rw_tensor random_integers(rw_dtype dtype, int low, int high, int rank,
                                 const int64_t *sizes) {
    rw_tensor tensor = rw_tensor_header(dtype, rank, sizes);
    tensor.data = random_tensor(SIZES(2 * rw_tensor_count(&tensor))).data;
    for (int64_t i = 0, count = rw_tensor_count(&tensor); i < count; i++)
        rw_tensor_set_integer(&tensor, i, pick(low, high));
    return tensor;
}

static rw_value *input_like(const rw_tensor *tensor) {
    return add_input(NULL, tensor->dtype, tensor->rank, tensor->sizes);
}

static rw_session *run_by_steps(const rw_tensor *inputs) {
    rw_session *session = make_session(make_model((rw_model_options){0}));
    run(session, inputs);
    return session;
}

static void expect_integer(const rw_session *session, int output, int64_t index, int64_t wanted) {
    int64_t got = rw_tensor_integer(rw_session_output(session, output), index);
    if (got != wanted)
        ck_abort_msg("element %d of output %d is %d, not %d", (int)index, output, (int)got,
                     (int)wanted);
}

static const rw_dtype integer_dtypes[] = {RW_I32, RW_I64, RW_I8};

// Rows of 2 are walked across, and the axis of 3 is one that no input has.
START_TEST(broadcast_integers_are_compared_and_combined) {
    const int64_t columns = _i % 2 ? 2 : 600, rows = 60000 / columns;
    const rw_dtype dtype = integer_dtypes[_i / 2];
    const rw_tensor inputs[] = {random_integers(dtype, -9, 9, SIZES(rows, 1)),
                                random_integers(dtype, -9, 9, SIZES(columns))};
    rw_value *x = OP("BroadcastTo", input_like(&inputs[0]), integers(SIZES(3, rows, 1)));
    rw_value *y = input_like(&inputs[1]);
    rw_value *mask = OP("LogicalOr", OP("Equal", x, y), OP("LogicalNot", OP("Less", x, y)));
    fetch(mask);
    fetch(OP("SelectV2", mask, OP("Mul", x, y), OP("Maximum", OP("Sub", x, y), y)));
    rw_session *session = run_by_steps(inputs);
    for (int64_t i = 0; i < 3 * rows * columns; i++) {
        int64_t a = rw_tensor_integer(&inputs[0], i / columns % rows);
        int64_t b = rw_tensor_integer(&inputs[1], i % columns);
        expect_integer(session, 0, i, a >= b);
        expect_integer(session, 1, i, a >= b ? a * b : MAX(a - b, b));
    }
}
END_TEST

START_TEST(the_upper_half_of_a_long_integer_counts) {
    const int64_t high = (int64_t)1 << 32;
    const rw_tensor inputs[] = {integer_tensor(RW_I64, SIZES(0, high, 1, INT64_MIN, high + 1)),
                                integer_tensor(RW_I64, SIZES(0, 0, high + 1, 0, high + 1))};
    rw_value *x = input_like(&inputs[0]);
    fetch(OP("NotEqual", x, input_like(&inputs[1])));
    fetch(add_op("Cast", OPERANDS(x), ATTRS(rw_type_attr("DstT", RW_BOOL))));
    rw_session *session = run_by_steps(inputs);
    for (int i = 0; i < 5; i++) {
        expect_integer(session, 0, i, i % 4 != 0);
        expect_integer(session, 1, i, i != 0);
    }
}
END_TEST

START_TEST(a_division_by_zero_on_any_thread_is_reported) {
    rw_tensor input = random_integers(RW_I32, 1, 9, SIZES(400, 400));
    rw_tensor_set_integer(&input, _i ? 400 * 400 - 1 : 0, 0);
    fetch(OP("FloorDiv", integer(100), input_like(&input)));
    rw_session *session = make_session(make_model((rw_model_options){0}));
    ck_assert(!rw_session_run(session, &input, NULL, &error));
    ck_assert_ptr_nonnull(g_strrstr(error.message, "division by zero"));
}
END_TEST

START_TEST(single_elements_are_gathered_along_any_axis) {
    const int64_t sizes[] = {6, 50, 70}, strides[] = {(int64_t)50 * 70, 70, 1};
    const int size = (int)sizes[_i];
    const rw_tensor inputs[] = {random_integers(RW_I32, -999, 999, 3, sizes),
                                random_integers(RW_I64, -size, size - 1, 3, sizes)};
    fetch(add_op("_GatherAlong", OPERANDS(input_like(&inputs[0]), input_like(&inputs[1])),
                 ATTRS(rw_int_attr("axis", _i))));
    rw_session *session = run_by_steps(inputs);
    for (int64_t i = 0; i < rw_tensor_count(inputs); i++) {
        int64_t moved = (rw_tensor_integer(&inputs[1], i) + size) % size - i / strides[_i] % size;
        expect_integer(session, 0, i, rw_tensor_integer(inputs, i + moved * strides[_i]));
    }
}
END_TEST

// NaN ranks highest, and the earlier of equals first.
static bool outranks(const rw_tensor *tensor, int64_t i, int64_t j) {
    double a = rw_tensor_real(tensor, i), b = rw_tensor_real(tensor, j);
    return a == b || (isnan(a) && isnan(b)) ? i < j : isnan(a) || a > b;
}

START_TEST(the_top_elements_come_in_order) {
    g_rand_set_seed(dice, (guint32)_i);
    const int length = pick(1, 700), count = _i % 5 ? pick(1, MIN(length, 20)) : length;
    rw_tensor input = random_integers(_i % 3 ? RW_F32 : RW_I64, -40, 40, SIZES(2, length));
    const double odd[] = {NAN, -0.0, INFINITY, -INFINITY};
    for (int i = 0; input.dtype == RW_F32 && i < _i; i++)
        rw_tensor_set_real(&input, pick(0, 2 * length - 1), odd[i % 4]);
    fetch(&OP("TopKV2", input_like(&input), integer(count))->node->outputs[1]);
    rw_session *session = run_by_steps(&input);
    for (int64_t i = 0; i < 2 * (int64_t)length; i++) {
        int64_t row = i / length, place = 0;
        for (int64_t j = row * length; j < (row + 1) * length; j++)
            place += outranks(&input, j, i);
        if (place < count)
            expect_integer(session, 0, row * count + place, i % length);
    }
}
END_TEST

START_TEST(the_first_extreme_that_is_a_number_wins) {
    g_rand_set_seed(dice, (guint32)_i);
    rw_tensor input = random_integers(RW_F32, -9, 9, SIZES(3, pick(1, 70), _i % 2 ? 300 : 1));
    const double odd[] = {NAN, NAN, INFINITY, -INFINITY};
    for (int64_t i = 0, count = rw_tensor_count(&input); i < count / 40; i++)
        rw_tensor_set_real(&input, pick(0, (int)count - 1), odd[i % 4]);
    fetch(OP(_i / 2 % 2 ? "ArgMax" : "ArgMin", input_like(&input), integer(1)));
    expect_agreement(&input, (rw_model_options){0});
}
END_TEST

void add_index_tests(TCase *cases) {
    tcase_add_loop_test(cases, broadcast_integers_are_compared_and_combined, 0,
                        2 * G_N_ELEMENTS(integer_dtypes));
    tcase_add_test(cases, the_upper_half_of_a_long_integer_counts);
    tcase_add_loop_test(cases, a_division_by_zero_on_any_thread_is_reported, 0, 2);
    tcase_add_loop_test(cases, single_elements_are_gathered_along_any_axis, 0, 3);
    tcase_add_loop_test(cases, the_top_elements_come_in_order, 0, 12);
    tcase_add_loop_test(cases, the_first_extreme_that_is_a_number_wins, 0, 12);
}
