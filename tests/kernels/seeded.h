// Seeded shapes and data, and running a test on every instruction set.
#pragma once

#include "kernels/kernels.h"
#include "tests/support/main.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static uint64_t seed;
static const rw_kernels *kernels;
static void *allocations[64];
static size_t allocation_count;

static inline size_t between(size_t low, size_t high) {
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    return low + (seed >> 33) % (high - low + 1);
}

// Exactly as large as asked, so that sanitizers see any access past the end.
static inline float *random_floats(size_t count) {
    float *data = malloc(rw_greater(1, count * sizeof(float)));
    for (size_t i = 0; i < count; i++)
        data[i] = (float)between(0, 2000) / 1000 - 1;
    return allocations[allocation_count++] = data;
}

static inline size_t extent(size_t rows, size_t stride, size_t columns) {
    return rows ? (rows - 1) * stride + columns : 0;
}

static inline float *random_rows(size_t rows, size_t stride, size_t columns) {
    return random_floats(extent(rows, stride, columns));
}

static inline void on_every_level(int test, void (*run)(void)) {
    for (size_t level = 0; (kernels = rw_kernels_level(level)); level++) {
        seed = (uint64_t)test * 7919 + 1;
        run();
        while (allocation_count)
            free(allocations[--allocation_count]);
    }
}
