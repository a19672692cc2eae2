// Seeded bytes and sinks, and the definitions that quantized kernels are held to.
#pragma once

#include "tests/kernels/seeded.h"

static inline uint8_t *random_bytes(size_t count) {
    uint8_t *data = allocations[allocation_count++] = malloc(rw_greater(1, count));
    size_t kind = between(0, 3); // The extremes are where a sum would saturate.
    for (size_t i = 0; i < count; i++)
        data[i] = kind ? (uint8_t)between(0, 255) : (uint8_t[]){0, 127, 128, 255}[between(0, 3)];
    return data;
}

static inline int32_t number(uint8_t byte, bool is_signed) {
    return is_signed && byte >= 128 ? byte - 256 : byte;
}

static inline uint8_t quantized(float steps, float zero, bool is_signed) {
    float least = is_signed ? -128 : 0, whole = nearbyintf(steps) + zero;
    return (uint8_t)(int32_t)(whole > least ? fminf(whole, least + 255) : least);
}

// A passing assertion costs libcheck a system call.
#define EXPECT(condition, format, ...)                                                             \
    do {                                                                                           \
        if (!(condition))                                                                          \
            ck_assert_msg(false, "%s: " format, kernels->name, __VA_ARGS__);                       \
    } while (0)

static inline rw_sink random_sink(size_t rows, size_t columns) {
    rw_sink sink = {.stride = columns + between(0, 1) * 3, .low = -300, .high = 500};
    sink.data = random_rows(rows, sink.stride, columns);
    sink.bias = between(0, 1) ? random_floats(columns) : NULL;
    sink.addend_stride = columns + 1;
    sink.addend = between(0, 2) ? NULL : random_rows(rows, sink.addend_stride, columns);
    sink.clamps = between(0, 2) == 0;
    return sink;
}

static inline float through_sink(const rw_sink *sink, size_t row, size_t column, float sum) {
    sum += sink->bias ? sink->bias[column] : 0;
    sum += sink->addend ? sink->addend[row * sink->addend_stride + column] : 0;
    return sink->clamps ? fminf(fmaxf(sum, sink->low), sink->high) : sum;
}
