// Attention and rotary embedding, in seeded sizes and layouts, against their plain evaluation.
#include "tests/exec/builder.h"

#include "kernels/kernels.h"

#include <math.h>
#include <string.h>

enum { QUERIES, KEYS, VALUES, MASK };

static rw_tensor inputs[4];

static rw_value *fed(int index, int rank, const int64_t *sizes) {
    inputs[index] = random_tensor(rank, sizes);
    return add_input(NULL, RW_F32, rank, sizes);
}

static float *data_of(int index) {
    return inputs[index].data;
}

static rw_value *flipped(rw_value *x) {
    return OP("Transpose", x, integers(SIZES(0, 1, 3, 2)));
}

// [batch, heads, rows, columns], which lie in one of three orders.
static rw_value *in_any_layout(int index, int batch, int heads, int rows, int columns) {
    switch (pick(0, 2)) {
    case 0: return fed(index, SIZES(batch, heads, rows, columns));
    case 1: return flipped(fed(index, SIZES(batch, heads, columns, rows)));
    default:
        return OP("Transpose", fed(index, SIZES(batch, rows, heads, columns)),
                  integers(SIZES(0, 2, 1, 3)));
    }
}

static rw_value *repeated(rw_value *x, int times) {
    const rw_dim *sizes = x->facts.shape->dims;
    rw_value *copies = OP("BroadcastTo", OP("ExpandDims", x, integer(2)),
                          integers(SIZES(sizes[0], sizes[1], times, sizes[2], sizes[3])));
    return OP("Reshape", copies, integers(SIZES(sizes[0], sizes[1] * times, sizes[2], sizes[3])));
}

static rw_value *attention(rw_value *scores, rw_value *values, bool clears_nan) {
    rw_value *softmax = OP("Softmax", scores);
    if (clears_nan)
        softmax = OP("SelectV2", OP("IsNan", softmax), number(0), softmax);
    return OP("BatchMatMulV2", softmax, values);
}

// Bars each row's keys from some point on, and now and then some first keys, or all.
static void bar_keys(float barred) {
    int columns = (int)inputs[MASK].sizes[3], limit = pick(1, columns);
    for (float *row = data_of(MASK); row < data_of(MASK) + rw_tensor_count(&inputs[MASK]);
         row += columns) {
        int first = pick(0, 150) ? 0 : pick(0, columns), end = pick(0, 200) ? pick(1, limit) : 0;
        for (int key = 0; key < columns; key++)
            row[key] = key < first || key >= end ? barred : row[key];
    }
}

// What is not finite must be so on both sides. Returns the steps.
static const char *compare_with_plain(rw_value *result) {
    int levels = 0;
    while (rw_kernels_level((size_t)levels))
        levels++;
    setenv("RWC_ISA", rw_kernels_level((size_t)pick(0, levels - 1))->name, 1);
    fetch(result);
    rw_threads *threads = rw_threads_create(pick(1, 3), &error);
    rw_session *fast = make_session(make_model((rw_model_options){.threads = threads}));
    rw_session *plain = make_session(make_model((rw_model_options){.plain = true}));
    run(plain, inputs);
    rw_session_set_profiling(fast, true);
    run(fast, inputs);
    const rw_tensor *got = rw_session_output(fast, 0), *wanted = rw_session_output(plain, 0);
    ck_assert_str_eq(rw_tensor_type_text(got).text, rw_tensor_type_text(wanted).text);
    for (int64_t i = 0; i < rw_tensor_count(wanted); i++) {
        double own = rw_tensor_real(got, i), right = rw_tensor_real(wanted, i);
        if (isfinite(right) ? !(fabs(own - right) <= 2e-5) : isfinite(own))
            ck_abort_msg("element %d is %g, not %g", (int)i, own, right);
    }
    rw_threads_free(threads);
    return steps_of(fast);
}

START_TEST(attention_agrees_with_its_parts) {
    g_rand_set_seed(dice, (guint32)_i);
    int batch = pick(1, 2), heads = pick(1, 3), group = pick(1, 3);
    int rows = _i % 2 ? pick(1, 3) : pick(4, 110), depth = pick(1, 40), width = pick(1, 80);
    int keys = pick(0, 1) ? pick(1, 40) : pick(200, rows < 4 ? 1500 : 600);
    rw_value *q = in_any_layout(QUERIES, batch, heads * group, rows, depth);
    rw_value *k = repeated(in_any_layout(KEYS, pick(1, batch), heads, keys, depth), group);
    rw_value *v = repeated(in_any_layout(VALUES, batch, heads, keys, width), group);
    rw_value *mask = fed(
        MASK, SIZES(pick(1, batch), pick(0, 2) ? 1 : heads * group, pick(0, 2) ? rows : 1, keys));
    bar_keys(pick(0, 1) ? -INFINITY : -3.4e38f);
    for (int index = QUERIES; index <= VALUES; index++)
        if (!pick(0, 5))
            data_of(index)[pick(0, (int)rw_tensor_count(&inputs[index]) - 1)] =
                pick(0, 1) ? NAN : INFINITY;
    rw_value *scores = OP("Mul", OP("BatchMatMulV2", q, flipped(k)), number(0.3f));
    scores = OP("AddV2", pick(0, 3) ? scores : OP("Tanh", scores), mask);
    const char *steps = compare_with_plain(attention(scores, v, pick(0, 1)));
    ck_assert_msg(strstr(steps, "_Attention") && !strstr(steps, "plain"), "%s", steps);
}
END_TEST

START_TEST(grouped_heads_are_read_in_place) {
    rw_value *q = fed(QUERIES, SIZES(2, 6, _i ? 20 : 1, 8));
    rw_value *k = repeated(fed(KEYS, SIZES(2, 2, 30, 8)), 3);
    rw_value *v = repeated(fed(VALUES, SIZES(2, 2, 30, 8)), 3);
    rw_value *scores = OP("BatchMatMulV2", q, OP("Mul", flipped(k), number(0.5f)));
    ck_assert_str_eq(compare_with_plain(attention(scores, v, true)), "_Attention");
}
END_TEST

// Keys that a mask bars are passed over only if they could not show in the result.
START_TEST(barred_keys_still_count) {
    const size_t keys = 600, size = 4;
    rw_value *q = fed(QUERIES, SIZES(1, 1, 12, size)), *k = fed(KEYS, SIZES(1, 1, keys, size));
    rw_value *v = fed(VALUES, SIZES(1, 1, keys, size)), *mask = fed(MASK, SIZES(1, 1, 1, keys));
    for (size_t key = 100; key < keys; key++)
        data_of(MASK)[key] = -1e30f;
    data_of(KEYS)[(keys - 1) * size] = (float[]){NAN, 1e35f, 1, 1e5f}[_i];
    data_of(VALUES)[(keys - 1) * size] = _i == 2 ? INFINITY : 5;
    data_of(QUERIES)[0] = _i == 3 ? 1e30f : 1;
    compare_with_plain(attention(OP("AddV2", OP("BatchMatMulV2", q, flipped(k)), mask), v, false));
}
END_TEST

START_TEST(rotary_agrees_with_its_meaning) {
    g_rand_set_seed(dice, (guint32)_i);
    int batch = pick(1, 2), rows = pick(1, 200), columns = 2 * pick(1, 40);
    rw_value *x = in_any_layout(0, pick(1, batch), pick(1, 9), rows, columns);
    rw_value *cosines = in_any_layout(1, batch, 1, rows, columns);
    rw_value *sines = fed(2, SIZES(pick(0, 1) ? rows : 1, columns));
    const char *steps = compare_with_plain(
        add_op("_Rotary", OPERANDS(x, cosines, sines), ATTRS(rw_bool_attr("interleaved", _i % 2))));
    ck_assert_msg(strstr(steps, "_Rotary") && !strstr(steps, "plain"), "%s", steps);
}
END_TEST

void add_attention_tests(TCase *cases) {
    tcase_add_loop_test(cases, attention_agrees_with_its_parts, 0, 80);
    tcase_add_loop_test(cases, grouped_heads_are_read_in_place, 0, 2);
    tcase_add_loop_test(cases, barred_keys_still_count, 0, 4);
    tcase_add_loop_test(cases, rotary_agrees_with_its_meaning, 0, 16);
}
