// Holds the contraction kernels of every instruction set against naive loops, on seeded shapes.
#include "tests/kernels/seeded.h"

// A sink with random options, and what it held before the kernel ran.
typedef struct outcome {
    rw_sink sink;
    size_t rows, columns;
    const float *before;
} outcome;

static outcome random_outcome(size_t rows, size_t columns, bool may_add) {
    rw_sink sink = {.stride = columns + between(0, 1) * 3, .low = -1, .high = 2};
    size_t size = extent(rows, sink.stride, columns);
    sink.data = random_floats(size);
    sink.bias = between(0, 2) ? random_floats(columns) : NULL;
    sink.clamps = between(0, 2) == 0;
    size_t addend = may_add ? between(0, 2) : 0;
    sink.addend_stride = addend == 1 ? sink.stride : columns + 1;
    if (addend)
        sink.addend = addend == 1 ? sink.data : random_rows(rows, sink.addend_stride, columns);
    return (outcome){sink, rows, columns,
                     memcpy(random_floats(size), sink.data, size * sizeof(float))};
}

static void expect(const outcome *result, size_t row, size_t column, double sum, size_t depth) {
    const rw_sink *sink = &result->sink;
    const float *addend = sink->addend == sink->data ? result->before : sink->addend;
    sum += sink->bias ? sink->bias[column] : 0;
    sum += addend ? addend[row * sink->addend_stride + column] : 0;
    if (sink->clamps && !isnan(sum))
        sum = fmin(fmax(sum, sink->low), sink->high);
    size_t at = row * sink->stride + column;
    double got = sink->data[at];
    bool agrees =
        isnan(sum) ? isnan(got) : got == sum || fabs(got - sum) < 4e-6 * (sqrt((double)depth) + 1);
    bool keeps_gap = column + 1 < result->columns || row + 1 == result->rows ||
                     !memcmp(sink->data + at + 1, result->before + at + 1,
                             (sink->stride - result->columns) * sizeof(float));
    if (!agrees || !keeps_gap) // A passing assertion costs libcheck a system call.
        ck_assert_msg(false, "%s: [%zu, %zu] of [%zu, %zu], depth %zu: got %g, not %g%s",
                      kernels->name, row, column, result->rows, result->columns, depth, got, sum,
                      keeps_gap ? "" : ", and the gap after it changed");
}

// Packs [depth][columns] in two parts, from a copy that may be transposed.
static rw_packed pack(const float *matrix, size_t depth, size_t columns, size_t runs) {
    rw_packed packed = kernels->packed_layout(depth, columns, runs);
    packed.data = random_floats(packed.size);
    bool transposed = between(0, 1);
    size_t stride = (transposed ? depth : columns) + between(0, 2),
           cut = between(0, depth) / 16 * 16;
    size_t depth_step = transposed ? 1 : stride, column_step = transposed ? stride : 1;
    float *copy =
        transposed ? random_rows(columns, stride, depth) : random_rows(depth, stride, columns);
    for (size_t i = 0; i < depth * columns; i++)
        copy[i / columns * depth_step + i % columns * column_step] = matrix[i];
    kernels->pack(&packed, (rw_span){0, cut}, copy, stride, transposed);
    kernels->pack(&packed, (rw_span){cut, depth - cut}, copy + cut * depth_step, stride,
                  transposed);
    return packed;
}

static size_t random_columns(void) {
    return between(1, between(0, 2) ? 40 : between(0, 1) ? 4 : 150);
}

static void check_gemm(void) {
    size_t rows = between(0, 5) ? between(1, 20) : 1;
    size_t columns = rows == 1 ? between(1, 600) : random_columns();
    size_t depth = between(0, 7) ? between(1, 80) : between(1000, 2100);
    rw_gemm gemm = {.left_stride = depth + between(0, 2), .goes_backwards = between(0, 1)};
    gemm.left = random_rows(rows, gemm.left_stride, depth);
    const float *right = random_floats(depth * columns);
    gemm.right = pack(right, depth, columns, 1);
    outcome result = random_outcome(rows, columns, true);
    for (size_t half = 0; half < 2; half++) {
        rw_span part = rw_share(columns, gemm.right.panel, 2, half);
        gemm.sink = rw_sink_at(result.sink, 0, part.first);
        kernels->gemm(&gemm, rows, part);
    }
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < columns; j++) {
            double sum = 0;
            for (size_t k = 0; k < depth; k++)
                sum += (double)gemm.left[i * gemm.left_stride + k] * right[k * columns + j];
            expect(&result, i, j, sum, depth);
        }
}

static double to_bfloat16(float value) {
    int exponent = 0;
    double fraction = frexp(value, &exponent);
    return ldexp(nearbyint(fraction * 256), exponent - 8);
}

static void check_pairs(void) {
    if (!kernels->multiplies_pairs())
        return;
    size_t rows = between(1, 20), columns = 32 + random_columns(), pairs = between(1, 90);
    size_t depth = 2 * pairs;
    bool transposed = between(0, 1);
    float *left = random_floats(rows * depth), *right = random_floats(depth * columns);
    left[0] = between(0, 1) ? NAN : -INFINITY;
    float *paired = random_floats(rows * pairs);
    kernels->pair_rows(paired, pairs, left, depth, rows, pairs);
    outcome result = random_outcome(rows, columns, true);
    rw_gemm gemm = {paired, pairs, kernels->packed_layout(pairs, columns, 1), .sink = result.sink};
    gemm.right.data = random_floats(gemm.right.size);
    gemm.right.in_pairs = true;
    kernels->pack_pairs(&gemm.right, (rw_span){0, pairs}, right, transposed ? depth : columns,
                        transposed);
    kernels->gemm(&gemm, rows, (rw_span){0, columns});
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < columns; j++) {
            double sum = 0;
            for (size_t k = 0; k < depth; k++)
                sum += to_bfloat16(left[i * depth + k]) *
                       to_bfloat16(right[transposed ? j * depth + k : k * columns + j]);
            expect(&result, i, j, sum, depth);
        }
}

static rw_slide random_slide(size_t outputs, size_t taps, size_t stride, size_t dilation) {
    size_t reach = (taps - 1) * dilation + 1, span = (outputs - 1) * stride + reach;
    size_t before = between(0, reach - 1), after = between(0, reach - 1);
    size_t input = span > before + after ? span - before - after : 1;
    return (rw_slide){input, outputs, taps, stride, dilation, (ptrdiff_t)before};
}

static rw_slide any_slide(size_t most_outputs, size_t most_taps) {
    size_t outputs = between(1, most_outputs), taps = between(1, most_taps);
    size_t stride = between(0, 5) ? between(1, 2) : 3;
    return random_slide(outputs, taps, stride, between(0, 3) ? 1 : 2);
}

// Gives the windows random images, of which a few hold infinities and NaN.
static size_t fill_images(rw_windows *windows, size_t batch) {
    size_t pixels = batch * windows->z.input * windows->y.input * windows->x.input;
    windows->pixel_stride = windows->channels + (between(0, 2) == 0);
    float *data = random_rows(pixels, windows->pixel_stride, windows->channels);
    if (between(0, 3) == 0) {
        data[between(0, pixels - 1) * windows->pixel_stride] = INFINITY;
        data[between(0, pixels - 1) * windows->pixel_stride] = NAN;
    }
    windows->data = data;
    return batch * windows->z.output * windows->y.output * windows->x.output;
}

// NULL for padding.
static const float *pixel_under(const rw_windows *windows, size_t output, size_t tap) {
    const rw_slide *slides[] = {&windows->x, &windows->y, &windows->z};
    size_t pixel = 0, step = 1;
    for (size_t axis = 0; axis < 3; axis++) {
        const rw_slide *slide = slides[axis];
        ptrdiff_t at = (ptrdiff_t)(output % slide->output * slide->stride +
                                   tap % slide->taps * slide->dilation) -
                       slide->padding;
        if (at < 0 || at >= (ptrdiff_t)slide->input)
            return NULL;
        pixel += (size_t)at * step;
        step *= slide->input;
        output /= slide->output;
        tap /= slide->taps;
    }
    return windows->data + (output * step + pixel) * windows->pixel_stride;
}

// A group has as many outputs as inputs; 0 stands for no groups.
static void expect_convolution(const outcome *result, const rw_windows *windows,
                               const float *filter, size_t group) {
    size_t taps = windows->z.taps * windows->y.taps * windows->x.taps;
    size_t channels = group ? group : windows->channels;
    for (size_t i = 0; i < result->rows; i++) {
        double sums[256] = {0};
        for (size_t tap = 0; tap < taps; tap++) {
            const float *pixel = pixel_under(windows, i, tap);
            for (size_t c = 0; pixel && c < channels; c++)
                for (size_t j = 0; j < result->columns; j++)
                    sums[j] += (double)pixel[(group ? j / group * group : 0) + c] *
                               filter[(tap * channels + c) * result->columns + j];
        }
        for (size_t j = 0; j < result->columns; j++)
            expect(result, i, j, sums[j], taps * channels);
    }
}

static void check_convolution(void) {
    rw_windows windows = {.channels = between(0, 9) ? between(1, 20) : 150, .z = RW_NO_SLIDE};
    if (between(0, 4) == 0)
        windows.z = any_slide(2, 2);
    windows.y = any_slide(3, 3);
    windows.x = any_slide(9, 5);
    size_t pixels = fill_images(&windows, between(1, 2)), columns = random_columns();
    size_t depth = windows.z.taps * windows.y.taps * windows.x.taps * windows.channels;
    const float *filter = random_floats(depth * columns);
    rw_gemm gemm = {.right = pack(filter, depth, columns, depth / windows.channels)};
    outcome result = random_outcome(pixels, columns, true);
    for (size_t half = 0; half < 2; half++) {
        rw_span part = rw_share(pixels, 1, 2, half);
        void *scratch = random_floats(rw_windows_scratch(&windows, part.count) / sizeof(float));
        kernels->point_at_windows(&gemm, &windows, part, scratch);
        gemm.sink = rw_sink_at(result.sink, part.first, 0);
        kernels->gemm(&gemm, part.count, (rw_span){0, columns});
    }
    expect_convolution(&result, &windows, filter, 0);
}

static const float *margins_of(const float *filter, size_t channels, size_t columns) {
    float *margins = random_floats(columns);
    kernels->winograd_margins(filter, channels, columns, margins);
    return margins;
}

static void check_winograd(void) {
    rw_winograd job = {.windows = {.channels = between(0, 5) ? between(1, 40) : 140}};
    job.windows.z = RW_NO_SLIDE;
    job.windows.y = random_slide(between(1, 6), 3, 1, 1);
    job.windows.x = random_slide(between(1, 10), 3, 1, 1);
    size_t batch = between(1, 2), pixels = fill_images(&job.windows, batch);
    size_t columns = 4 + random_columns(), depth = 9 * job.windows.channels;
    size_t patches =
        batch * rw_parts(job.windows.y.output, RW_PATCH) * rw_parts(job.windows.x.output, RW_PATCH);
    const float *filter = random_floats(depth * columns);
    job.weights = pack(filter, depth, columns, 9);
    job.margins = margins_of(filter, job.windows.channels, columns);
    if (between(0, 1)) {
        float *transformed = random_floats(4 * job.weights.size);
        kernels->winograd_weights(&job.weights, transformed);
        job.transformed = transformed;
    }
    outcome result = random_outcome(pixels, columns, true);
    job.sink = result.sink;
    void *scratch = random_floats(rw_winograd_scratch(&job, patches) / sizeof(float));
    for (size_t quarter = 0; quarter < 4; quarter++) {
        rw_span part = rw_share(patches, 1, 2, quarter / 2);
        if (part.count)
            kernels->winograd(&job, part, rw_share(columns, job.weights.panel, 2, quarter % 2),
                              scratch);
    }
    expect_convolution(&result, &job.windows, filter, 0);
}

enum { SIDE = 12, CHANNELS = 32, COLUMNS = 20, DEPTH = 9 * CHANNELS };

static void make_image_uneven(float *image) {
    static const float spikes[] = {10, 100, 1e4f, 1e8f, 1e-30f, INFINITY, NAN};
    size_t kind = between(0, 3), hot = between(0, SIDE * SIDE - 1);
    float spike = spikes[between(0, 6)];
    for (size_t pixel = 0; pixel < (size_t)SIDE * SIDE; pixel++) {
        bool is_blank = between(0, 15);
        for (size_t c = 0; c < CHANNELS; c++, image++) {
            if (pixel == hot && (kind == 0 || (kind == 1 && c == 5)))
                *image *= spike;
            if (is_blank && (kind == 2 || (kind == 3 && c < CHANNELS / 2)))
                *image = 0;
        }
    }
}

// Columns may have a single tap, faint taps, a single channel, or half of the channels.
static void make_filter_uneven(float *filter) {
    for (size_t column = between(0, COLUMNS); column < COLUMNS; column++)
        for (size_t kind = between(0, 4), k = 0; k < DEPTH; k++) {
            size_t tap = k / CHANNELS, c = k % CHANNELS;
            const float factors[] = {tap == 0, tap == 8 ? 1 : 1e-4f, c == 5, c < CHANNELS / 2, 1};
            filter[k * COLUMNS + column] *= factors[kind];
        }
}

static void check_uneven_winograd(void) {
    const rw_slide slide = {SIDE, SIDE, 3, 1, 1, 1};
    float *image = random_rows((size_t)SIDE * SIDE, CHANNELS, CHANNELS);
    float *filter = random_rows(DEPTH, COLUMNS, COLUMNS);
    make_image_uneven(image);
    make_filter_uneven(filter);
    rw_winograd job = {
        {image, CHANNELS, CHANNELS, RW_NO_SLIDE, slide, .x = slide},
        pack(filter, DEPTH, COLUMNS, 9),
        .margins = margins_of(filter, CHANNELS, COLUMNS),
        .sink = {random_rows((size_t)SIDE * SIDE, COLUMNS, COLUMNS), .stride = COLUMNS}};
    rw_span patches = {0, SIDE * SIDE / 16};
    kernels->winograd(&job, patches, (rw_span){0, COLUMNS},
                      random_floats(rw_winograd_scratch(&job, patches.count) / sizeof(float)));
    for (size_t at = 0; at < (size_t)SIDE * SIDE * COLUMNS; at++) {
        double sum = 0, terms = 0, got = job.sink.data[at];
        for (size_t k = 0; k < DEPTH; k++) {
            size_t y = rw_slide_position(&slide, at / COLUMNS / SIDE, k / CHANNELS / 3);
            size_t x = rw_slide_position(&slide, at / COLUMNS % SIDE, k / CHANNELS % 3);
            if (y >= SIDE || x >= SIDE)
                continue;
            double term = (double)image[(y * SIDE + x) * CHANNELS + k % CHANNELS] *
                          filter[k * COLUMNS + at % COLUMNS];
            sum += term;
            terms += fabs(term);
        }
        if (isfinite(sum) ? !(fabs(got - sum) <= 1e-5 * terms) : isfinite(got))
            ck_assert_msg(false, "%s: output %zu is %g, not %g; its terms make %g", kernels->name,
                          at, got, sum, terms);
    }
}

static void check_depthwise(void) {
    rw_depthwise job = {.windows = {.channels = between(1, 40), .z = RW_NO_SLIDE}};
    job.windows.y = any_slide(4, between(0, 5) ? 5 : 40);
    job.windows.x = any_slide(20, 7);
    if (between(0, 5) == 0)
        job.windows.x = random_slide(between(8, 40), 2 * between(1, 3) + 1, 1, between(2, 5));
    if (between(0, 3) == 0) {
        job.windows.group = 4 * between(1, 2);
        job.windows.channels = rw_round_up(job.windows.channels, job.windows.group);
        job.windows.y = any_slide(4, 3);
        job.windows.x = random_slide(between(1, 20), 3, between(1, 2), 1);
    }
    size_t group = rw_greater(job.windows.group, 1);
    size_t pixels = fill_images(&job.windows, 1), channels = job.windows.channels;
    job.ring = job.windows.y.input;
    job.weights = random_floats(job.windows.y.taps * job.windows.x.taps * group * channels);
    job.weight_stride = group * channels;
    outcome result = random_outcome(pixels, channels, false);
    for (size_t half = 0; half < 2; half++) {
        rw_span lines = rw_share(job.windows.y.output, 1, 2, half);
        job.sink = rw_sink_at(result.sink, lines.first * job.windows.x.output, 0);
        kernels->depthwise(&job, lines);
    }
    expect_convolution(&result, &job.windows, job.weights, group);
}

START_TEST(products_match_naive_loops) {
    on_every_level(_i, check_gemm);
}
END_TEST

START_TEST(bfloat16_products_round_only_their_factors) {
    on_every_level(_i, check_pairs);
}
END_TEST

START_TEST(convolutions_match_naive_loops) {
    on_every_level(_i, check_convolution);
}
END_TEST

START_TEST(winograd_matches_naive_loops) {
    on_every_level(_i, check_winograd);
}
END_TEST

START_TEST(winograd_errs_little_beside_the_terms_of_each_output) {
    on_every_level(_i, check_uneven_winograd);
}
END_TEST

START_TEST(depthwise_matches_naive_loops) {
    on_every_level(_i, check_depthwise);
}
END_TEST

START_TEST(the_environment_caps_the_level) {
    const rw_kernels *level = NULL;
    for (size_t i = 0; rw_kernels_level(i); i++) {
        level = rw_kernels_level(i);
        setenv("RWC_ISA", level->name, 1);
        ck_assert(rw_kernels_select() == level);
    }
    setenv("RWC_ISA", "mmx", 1);
    ck_assert(rw_kernels_select() == NULL);
    unsetenv("RWC_ISA");
    ck_assert(rw_kernels_select() == level);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("contraction kernels");
    TCase *cases = tcase_create("all");
    tcase_add_loop_test(cases, products_match_naive_loops, 0, 200);
    tcase_add_loop_test(cases, bfloat16_products_round_only_their_factors, 0, 40);
    tcase_add_loop_test(cases, convolutions_match_naive_loops, 0, 100);
    tcase_add_loop_test(cases, winograd_matches_naive_loops, 0, 50);
    tcase_add_loop_test(cases, winograd_errs_little_beside_the_terms_of_each_output, 0, 100);
    tcase_add_loop_test(cases, depthwise_matches_naive_loops, 0, 200);
    tcase_add_test(cases, the_environment_caps_the_level);
    suite_add_tcase(suite, cases);
    return suite;
}
