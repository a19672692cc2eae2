// Times the matrix product of each instruction set on one core, against that core's measured peak.
#include "kernels/kernels.h"

#include <glib.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct product {
    const rw_kernels *kernels;
    size_t rows;
    rw_gemm gemm;
} product;

static double multiply(const product *job) {
    const rw_packed *right = &job->gemm.right;
    job->kernels->gemm(&job->gemm, job->rows, (rw_span){0, right->columns});
    return 2.0 * (double)job->rows * (double)right->depth * (double)right->columns;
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

int main(void) {
    static const size_t shapes[][3] = {
        {256, 1024, 1024}, {49, 4608, 512}, {784, 64, 256}, {784, 144, 24}, {1, 256, 256}};
    const rw_kernels *kernels = NULL;
    for (size_t level = 0; (kernels = rw_kernels_level(level)); level++)
        for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
            report(kernels, shapes[i][0], shapes[i][1], shapes[i][2]);
    return 0;
}
