// Holds the row kernels of every instruction set against naive loops in double precision.
#include "tests/kernels/seeded.h"

static void expect(const char *what, float got, double exact, double tolerance) {
    bool right = isfinite(exact) ? fabs(got - exact) <= tolerance
                                 : got == exact || (isnan(got) && isnan(exact));
    if (!right)
        ck_assert_msg(false, "%s: %s gave %.9g, not %.9g", kernels->name, what, got, exact);
}

// One row in four has a special value somewhere.
static rw_rows random_job(float scale, float offset) {
    static const float specials[] = {NAN, INFINITY, -INFINITY};
    rw_rows job = {.rows = between(1, 20),
                   .columns = between(1, (size_t[]){4, 16, 150, 5000}[between(0, 3)])};
    job.input_stride = job.columns + between(0, 3);
    job.output_stride = job.columns + between(0, 3);
    float *input = random_rows(job.rows, job.input_stride, job.columns);
    for (size_t i = 0; i < extent(job.rows, job.input_stride, job.columns); i++)
        input[i] = input[i] * scale + offset;
    for (size_t row = 0; row < job.rows; row++)
        if (!between(0, 3))
            input[row * job.input_stride + between(0, job.columns - 1)] = specials[between(0, 2)];
    job.input = input;
    job.output = random_rows(job.rows, job.output_stride, job.columns);
    return job;
}

static double fold(rw_fold kind, const float *values, size_t step, size_t count) {
    double result = values[0];
    for (size_t i = 1; i < count; i++) {
        double next = values[i * step];
        if (kind == RW_FOLD_SUM)
            result += next;
        else if (isnan(next) || (kind == RW_FOLD_MAX ? next > result : next < result))
            result = next;
    }
    return result;
}

static void check_softmax(void) {
    rw_rows job = random_job(between(0, 1) ? 3 : 200, between(0, 1) ? 0 : -1e4f);
    bool logarithm = between(0, 1);
    float scale = logarithm ? 1 : 0.25f;
    if (logarithm)
        kernels->log_softmax(&job);
    else
        kernels->softmax(&job, scale);
    for (size_t i = 0; i < job.rows; i++) {
        const float *row = job.input + i * job.input_stride;
        double greatest = fold(RW_FOLD_MAX, row, 1, job.columns), sum = 0;
        for (size_t j = 0; j < job.columns; j++)
            sum += exp((row[j] - greatest) * scale);
        for (size_t j = 0; j < job.columns; j++) {
            double exact = (row[j] - greatest) * scale - log(sum);
            expect("softmax", job.output[i * job.output_stride + j], logarithm ? exact : exp(exact),
                   logarithm ? 1e-4 : 1e-5 * exp(exact) + 1e-37);
        }
    }
}

static void check_norm(void) {
    // A mean far above the spread would defeat a variance that is taken in one pass.
    rw_rows job = random_job(1, between(0, 1) ? 0 : 300);
    rw_norm norm = {between(0, 1) ? random_floats(job.columns) : NULL,
                    between(0, 1) ? random_floats(job.columns) : NULL, 1e-2f, between(0, 1)};
    kernels->normalize(&job, norm);
    for (size_t i = 0; i < job.rows; i++) {
        const float *row = job.input + i * job.input_stride;
        double count = (double)job.columns, variance = 0;
        double mean = norm.centers ? fold(RW_FOLD_SUM, row, 1, job.columns) / count : 0;
        for (size_t j = 0; j < job.columns; j++)
            variance += (row[j] - mean) * (row[j] - mean) / count;
        for (size_t j = 0; j < job.columns; j++) {
            double exact = (row[j] - mean) / sqrt(variance + norm.epsilon);
            exact = exact * (norm.scale ? norm.scale[j] : 1) + (norm.shift ? norm.shift[j] : 0);
            expect("a norm", job.output[i * job.output_stride + j], exact, 1e-5);
        }
    }
}

static void check_folds(void) {
    rw_rows job = random_job(1, 0);
    rw_fold kind = (rw_fold)between(RW_FOLD_SUM, RW_FOLD_MIN);
    kernels->fold_rows(&job, kind, 2);
    for (size_t i = 0; i < job.rows; i++)
        expect("a row's fold", job.output[i * job.output_stride],
               fold(kind, job.input + i * job.input_stride, 1, job.columns) / 2, 1e-4);
    kernels->fold_columns(&job, kind, 2);
    for (size_t j = 0; j < job.columns; j++)
        expect("a column's fold", job.output[j],
               fold(kind, job.input + j, job.input_stride, job.rows) / 2, 1e-5);
}

static void check_pool(void) {
    rw_pool_line job = {.planes = 1,
                        .lines = between(1, 3),
                        .input_width = between(3, 20),
                        .channels = between(1, 150),
                        .taps = between(1, 3),
                        .step = between(1, 3),
                        .averages = between(0, 1)};
    job.start = job.averages ? 0 : -9;
    job.clipped_start = job.averages ? 0 : 0.5F;
    job.before = between(0, job.taps - 1);
    job.output_width = (job.input_width + job.before - 1) / job.step + 1;
    job.pixel_stride = job.output_stride = job.channels + between(0, 2);
    job.line_stride = job.input_width * job.pixel_stride;
    float *input = random_rows(job.lines * job.input_width, job.pixel_stride, job.channels);
    input[between(0, job.channels - 1)] = NAN;
    job.input = input;
    job.output = random_rows(job.output_width, job.output_stride, job.channels);
    kernels->pool(&job);
    for (size_t i = 0; i < job.output_width * job.channels; i++) {
        size_t x = i / job.channels, channel = i % job.channels, count = 0;
        float window[9] = {0};
        for (size_t tap = 0; tap < job.lines * job.taps; tap++) {
            size_t at = x * job.step + tap % job.taps - job.before;
            if (at < job.input_width)
                window[count++] =
                    input[tap / job.taps * job.line_stride + at * job.pixel_stride + channel];
        }
        float greatest = count < job.lines * job.taps ? job.clipped_start : job.start;
        for (size_t j = 0; j < count; j++)
            greatest = fmaxf(greatest, window[j]);
        expect("a pool", job.output[x * job.output_stride + channel],
               job.averages ? fold(RW_FOLD_SUM, window, 1, count) / (double)count : greatest, 1e-6);
    }
}

static void check_transpose(void) {
    rw_rows job = {.rows = between(1, between(0, 2) ? 50 : 5)};
    job.columns = between(1, job.rows > 5 && between(0, 1) ? 5 : 50);
    job.input_stride = job.rows + between(0, 1) * between(0, 3);
    job.output_stride = job.columns + between(0, 1) * between(0, 3);
    job.input = random_rows(job.columns, job.input_stride, job.rows);
    job.output = random_rows(job.rows, job.output_stride, job.columns);
    kernels->transpose(&job);
    for (size_t i = 0; i < job.rows; i++)
        for (size_t j = 0; j < job.columns; j++)
            expect("a transposition", job.output[i * job.output_stride + j],
                   job.input[j * job.input_stride + i], 0);
}

static void check_resize(void) {
    size_t channels = between(1, 40);
    const float *image = random_floats(4 * channels);
    const rw_mix pixels[] = {{0, channels, 0.25f}, {channels, channels, 0}};
    float *output = random_floats(2 * channels);
    kernels->resize(
        &(rw_resize_line){image, output, {0, 2 * channels, 0.5f}, pixels, 2, channels, channels});
    for (size_t j = 0; j < channels; j++) {
        double left = (image[j] + image[2 * channels + j]) / 2.0;
        double right = (image[channels + j] + image[3 * channels + j]) / 2.0;
        expect("a resize", output[j], 0.75 * left + 0.25 * right, 1e-6);
        expect("a resize", output[channels + j], right, 1e-6);
    }
}

static void (*const checks[])(void) = {check_softmax, check_norm,      check_folds,
                                       check_pool,    check_transpose, check_resize};

START_TEST(kernels_match_naive_loops) {
    for (int trial = 0; trial < 40; trial++)
        on_every_level(trial, checks[_i]);
}
END_TEST

static void check_long_sum(void) {
    const size_t count = 1 << 21;
    float *tenths = random_floats(count), sum;
    for (size_t i = 0; i < count; i++)
        tenths[i] = 0.1f;
    kernels->fold_rows(&(rw_rows){tenths, &sum, 0, 0, 1, count}, RW_FOLD_SUM, (float)count);
    expect("a long row's mean", sum, 0.1, 2e-6);
    kernels->fold_columns(&(rw_rows){tenths, &sum, 2, 0, count / 2, 1}, RW_FOLD_SUM,
                          (float)count / 2);
    expect("a long column's mean", sum, 0.1, 1e-5);
}

START_TEST(long_sums_do_not_drift) {
    on_every_level(0, check_long_sum);
}
END_TEST

static void check_constant_rows(void) {
    size_t count = between(1, 1000);
    float *row = random_floats(count), *result = random_floats(count);
    float value = (float)between(1, 255), fraction = value / 77;
    for (size_t i = 0; i < count; i++)
        row[i] = fraction;
    kernels->normalize(&(rw_rows){row, result, 0, 0, 1, count},
                       (rw_norm){.epsilon = 1e-12f, .centers = true});
    for (size_t i = 0; i < count; i++) {
        expect("a constant row's norm", result[i], 0, 0);
        row[i] = value;
    }
    kernels->pool(&(rw_pool_line){row, result, 1, 1, .pixel_stride = 1, .input_width = count,
                                  .output_width = 1, .channels = 1, .taps = count, .step = 1,
                                  .averages = true});
    expect("a constant window's mean", *result, value, 0);
}

START_TEST(constant_rows_come_out_exactly) {
    on_every_level(_i, check_constant_rows);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("row kernels");
    TCase *cases = tcase_create("all");
    tcase_add_loop_test(cases, kernels_match_naive_loops, 0, (int)(sizeof checks / sizeof *checks));
    tcase_add_loop_test(cases, constant_rows_come_out_exactly, 0, 40);
    tcase_add_test(cases, long_sums_do_not_drift);
    suite_add_tcase(suite, cases);
    return suite;
}
