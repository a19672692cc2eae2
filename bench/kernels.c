// Times the products of each instruction set on one core, against that core's measured peak in
// float32.
#include "kernels/kernels.h"

#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct product {
    const rw_kernels *kernels;
    size_t rows;
    rw_gemm gemm;
    rw_byte_windows windows;
    rw_packed_bytes bytes;
    rw_block_product blocks;
    void *left_scratch, *scratch, *output;
} product;

enum { CHUNK = 48 }; // Of rows or patches, as the steps take them.

static double multiply(const product *job) {
    const rw_packed *right = &job->gemm.right;
    job->kernels->gemm(&job->gemm, job->rows, (rw_span){0, right->columns});
    return 2.0 * (double)job->rows * (double)right->depth * (double)right->columns;
}

static double byte_operations(const product *job) {
    return 2.0 * (double)job->rows * (double)job->bytes.depth * (double)job->bytes.columns;
}

static rw_integer_sink quantizing_sink(const product *job) {
    return (rw_integer_sink){.scale = 1e-3F,
                             .floats = {.stride = job->bytes.columns},
                             .bytes = job->output,
                             .quantizer = {.multiplier = 1}};
}

static double multiply_bytes(const product *job) {
    const rw_integer_sink sink = quantizing_sink(job);
    for (size_t row = 0; row < job->rows; row += CHUNK) {
        rw_byte_rows left = job->kernels->gather_bytes(
            &job->windows, (rw_span){row, rw_lesser(CHUNK, job->rows - row)}, &job->bytes,
            job->left_scratch);
        job->kernels->multiply_bytes(&left, &job->bytes, (rw_span){0, job->bytes.columns}, &sink,
                                     (rw_memory){0}, job->scratch);
    }
    return byte_operations(job);
}

static double multiply_patches(const product *job) {
    const rw_integer_sink sink = quantizing_sink(job);
    size_t patches = job->rows / RW_PATCH / RW_PATCH, columns = job->bytes.columns;
    int32_t *sums = (int32_t *)job->output + job->rows * columns;
    for (size_t first = 0; first < patches; first += CHUNK) {
        const rw_byte_points points = {job->left_scratch, rw_lesser(CHUNK, patches - first),
                                       job->windows.shape.channels};
        job->kernels->transform_patches(&job->windows, first, &points);
        job->kernels->multiply_points(&points, &job->bytes, (rw_span){0, columns}, sums, columns,
                                      (rw_memory){0}, job->scratch);
        job->kernels->finish_sums(
            &(rw_sums){sums, columns, points.patches * RW_PATCH * RW_PATCH, .columns = columns},
            &sink);
    }
    return byte_operations(job);
}

static double multiply_nibbles(const product *job) {
    rw_block_product rounded = job->blocks;
    job->kernels->round_rows(job->left_scratch, &rounded);
    rounded.left = job->left_scratch;
    rounded.left_stride = rw_rounded_row_words(&rounded.right);
    job->kernels->multiply_nibbles(&rounded, (rw_span){0, rounded.right.columns});
    return 2.0 * (double)rounded.rows * (double)rounded.right.depth * (double)rounded.right.columns;
}

static double only_multiply_add(const product *job) {
    return job->kernels->peak_flops(100000);
}

// The best of many short turns, since whatever else runs can only slow one down.
static double gigaflops(double (*work)(const product *), const product *job) {
    double best = 0;
    for (int turn = 0; turn < 20; turn++) {
        gint64 start = g_get_monotonic_time(), microseconds = 0;
        double flops = 0;
        for (; microseconds < 3000; microseconds = g_get_monotonic_time() - start)
            flops += work(job);
        best = fmax(best, flops / (double)microseconds / 1e3);
    }
    return best;
}

static float *random_floats(size_t count) {
    float *data = aligned_alloc(64, rw_round_up(count * sizeof(float), 64));
    g_assert(data);
    for (size_t i = 0; i < count; i++)
        data[i] = (float)g_random_double_range(-1, 1);
    return data;
}

static void report(const rw_kernels *kernels, size_t rows, size_t depth, size_t columns) {
    float *left = random_floats(rows * depth), *bias = random_floats(columns);
    product job = {kernels, rows,
                   .gemm = {left, depth, kernels->packed_layout(depth, columns, 1),
                            .sink = {random_floats(rows * columns), columns, bias, .clamps = true,
                                     .high = INFINITY}}};
    job.gemm.right.data = random_floats(job.gemm.right.size);
    double peak = gigaflops(only_multiply_add, &job), rate = gigaflops(multiply, &job);
    printf("%-8s %4zu x %4zu x %4zu %7.1f GFLOP/s, %3.0f%% of %.1f\n", kernels->name, rows, depth,
           columns, rate, 100 * rate / peak, peak);
    free(left);
    free(bias);
    free(job.gemm.right.data);
    free(job.gemm.sink.data);
}

// About normal around 128, since the speed of some levels depends on the values.
static uint8_t *random_bytes(size_t count, double deviation) {
    uint8_t *data = (uint8_t *)random_floats(count / 4 + 1);
    for (size_t i = 0; i < count; i++) {
        double sum = g_random_double() + g_random_double() + g_random_double() - 1.5;
        data[i] = (uint8_t)fmin(fmax(128.5 + 2 * deviation * sum, 0), 255);
    }
    return data;
}

static void print_rate(const char *what, double (*work)(const product *), const product *job,
                       size_t depth, size_t columns) {
    double peak = gigaflops(only_multiply_add, job), rate = gigaflops(work, job);
    printf("%-8s %4zu x %4zu x %4zu %7.1f GOP/s,   %3.0f%% of %.1f, %s\n", job->kernels->name,
           job->rows, depth, columns, rate, 100 * rate / peak, peak, what);
}

// A convolution of a square image.
static void report_bytes(const rw_kernels *kernels, size_t side, size_t taps, size_t channels,
                         size_t columns) {
    enum { SCRATCH_FLOATS = 1 << 20 };
    size_t rows = side * side, depth = taps * taps * channels;
    const rw_slide slide = {side, side, taps, 1, 1, (ptrdiff_t)taps / 2};
    uint8_t *weights = random_bytes(depth * columns, 30), *near = random_bytes(rows * channels, 15);
    uint8_t *spread = random_bytes(rows * channels, 60);
    product job = {kernels,
                   rows,
                   .windows = {{.pixel_stride = channels, channels, RW_NO_SLIDE, slide, slide},
                               near,
                               .zero = 128},
                   kernels->byte_layout(depth, columns, false),
                   .left_scratch = random_floats(SCRATCH_FLOATS),
                   random_floats(SCRATCH_FLOATS),
                   random_floats(2 * rows * columns)};
    job.bytes.data = (char *)random_bytes(job.bytes.bytes, 0);
    kernels->pack_bytes(&job.bytes, (rw_span){0, columns},
                        &(rw_byte_source){weights, .stride = columns});
    print_rate("bytes near their zero point", multiply_bytes, &job, depth, columns);
    job.windows.data = spread;
    print_rate("bytes of any size", multiply_bytes, &job, depth, columns);
    if (taps == 3 && kernels->suits_points(&job.bytes))
        print_rate("bytes by Winograd's algorithm", multiply_patches, &job, depth, columns);
    void *all[] = {weights,          near,        spread,    job.bytes.data,
                   job.left_scratch, job.scratch, job.output};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        free(all[i]);
}

static void report_nibbles(const rw_kernels *kernels, size_t rows, size_t depth, size_t columns) {
    float *left = random_floats(rows * depth), *scales = random_floats(depth * columns / 32);
    uint8_t *weights = random_bytes(depth * columns / 2, 60);
    product job = {kernels, rows,
                   .blocks = {left, depth, rows,
                              kernels->block_layout(depth, columns, 4, 32, false),
                              .sink = {random_floats(rows * columns), .stride = columns}},
                   .left_scratch = random_floats(rows * depth)};
    rw_packed_blocks *right = &job.blocks.right;
    right->data = memset(random_bytes(right->bytes, 0), 0, right->bytes);
    kernels->pack_blocks(right, (rw_span){0, columns},
                         &(rw_block_source){weights, scales, &(uint8_t){8}, .block_bytes = 16});
    print_rate("4-bit weights", multiply_nibbles, &job, depth, columns);
    void *all[] = {left, scales, weights, right->data, job.blocks.sink.data, job.left_scratch};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        free(all[i]);
}

int main(void) {
    static const size_t shapes[][3] = {
        {256, 1024, 1024}, {49, 4608, 512}, {784, 64, 256}, {784, 144, 24}, {1, 256, 256}};
    const rw_kernels *kernels = NULL;
    for (size_t level = 0; (kernels = rw_kernels_level(level)); level++) {
        for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
            report(kernels, shapes[i][0], shapes[i][1], shapes[i][2]);
        report_bytes(kernels, 16, 1, 1024, 1024);
        report_bytes(kernels, 28, 3, 128, 128);
        report_nibbles(kernels, 64, 1024, 1024);
    }
    return 0;
}
