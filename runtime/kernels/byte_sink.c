// What follows the sums of bytes: rescaling, a residual, and quantizing again. Each operation
// rounds, as it does in a graph.
#include "kernels/integer_vector.h"

// Four vectors make one of bytes. They are two of each of two rows, and a last row comes twice.
#define EACH_OF_FOUR UNROLL for (size_t i = 0; i < 4; i++)
#define PLACE(stride) ((i < 2 ? row : other) * (stride) + i % 2 * across)
#define LANES_OF(i) ((i) % 2 ? second : first)

// Up to two vectors of columns, from `j` on, which have `first` and `second` lanes. `is_brief` says
// that the sink neither rounds nor has an addend.
INLINE void finish_strip(const rw_sums *given, const rw_integer_sink *given_sink, size_t j,
                         size_t first, size_t second, bool is_brief) {
    // No store can change these copies.
    const rw_sums sums = *given;
    const rw_integer_sink sink = *given_sink;
    const rw_sink *floats = &sink.floats;
    size_t column = sums.first_column + j, across = second ? LANES : 0;
    ivec offsets[2];
    vec scales[2], biases[2];
    UNROLL for (size_t i = 0; i < 2; i++) {
        size_t at = column + i * across;
        offsets[i] = sums.offsets ? ivec_load(sums.offsets + j + i * across) : (ivec){0};
        scales[i] =
            sink.scales ? vec_load_lanes(sink.scales + at, LANES_OF(i)) : vec_splat(sink.scale);
        biases[i] =
            floats->bias ? vec_load_lanes(floats->bias + at, LANES_OF(i)) : vec_splat(-0.0F);
    }
    for (size_t row = 0; row < sums.rows; row += 2) {
        size_t other = rw_lesser(row + 1, sums.rows - 1);
        vec y[4];
        EACH_OF_FOUR y[i] = (vec)ivec_load((const int32_t *)sums.data + j + PLACE(sums.stride));
        if (!sums.are_floats)
            EACH_OF_FOUR y[i] = (vec)ivec_add((ivec)y[i], offsets[i % 2]);
        if (is_brief || !sink.keeps_integers) {
            if (!sums.are_floats)
                EACH_OF_FOUR y[i] = __builtin_convertvector((ivec)y[i], vec);
            EACH_OF_FOUR y[i] = vec_in_register(y[i] * scales[i % 2]) + biases[i % 2];
        }
        if (!is_brief && !sink.keeps_integers) {
            const rw_quantizer *how = &sink.rounding;
            if (sink.rounds)
                EACH_OF_FOUR y[i] = vec_in_register(
                    (vec_round_steps(y[i] * how->multiplier, how->zero, how->is_signed) - ROUNDER) *
                    sink.step);
            int32_t flip = sink.addend_is_signed ? 0x80 : 0;
            int32_t zero = (int32_t)sink.addend_steps.zero + flip;
            if (sink.byte_addend)
                EACH_OF_FOUR {
                    ivec bytes = vec_load_bytes(
                        sink.byte_addend + column + PLACE(floats->addend_stride), LANES_OF(i));
                    y[i] += vec_in_register(__builtin_convertvector((bytes ^ flip) - zero, vec) *
                                            sink.addend_steps.scale);
                }
            else if (floats->addend)
                EACH_OF_FOUR y[i] += vec_load_lanes(
                    floats->addend + column + PLACE(floats->addend_stride), LANES_OF(i));
        }
        if (floats->clamps && (is_brief || !sink.keeps_integers))
            EACH_OF_FOUR y[i] = vec_clamp(y[i], floats->low, floats->high);
        if (!sink.bytes) {
            EACH_OF_FOUR if (LANES_OF(i))
                vec_store_lanes(floats->data + column + PLACE(floats->stride), y[i], LANES_OF(i));
            continue;
        }
        EACH_OF_FOUR y[i] *= sink.quantizer.multiplier;
        byte_vec bytes = vec_quantize_four(y, sink.quantizer.zero, sink.quantizer.is_signed);
        uint8_t *to = sink.bytes + column;
        if (second == LANES) {
            memcpy(to + row * floats->stride, &bytes, sizeof bytes / 2);
            memcpy(to + other * floats->stride, (char *)&bytes + sizeof bytes / 2,
                   sizeof bytes / 2);
        } else if (first == LANES && !second) {
            memcpy(to + row * floats->stride, &bytes, LANES);
            memcpy(to + other * floats->stride, (char *)&bytes + sizeof bytes / 2, LANES);
        } else {
            uint8_t own[sizeof bytes];
            memcpy(own, &bytes, sizeof own);
            memcpy(to + row * floats->stride, own, first + second);
            memcpy(to + other * floats->stride, own + sizeof own / 2, first + second);
        }
    }
}

void KERNEL(finish_sums)(const rw_sums *sums, const rw_integer_sink *sink) {
    bool is_brief =
        !sink->keeps_integers && !sink->rounds && !sink->byte_addend && !sink->floats.addend;
    size_t j = 0;
    for (; j + 2 * (size_t)LANES <= sums->columns; j += 2 * (size_t)LANES)
        if (is_brief)
            finish_strip(sums, sink, j, LANES, LANES, true);
        else
            finish_strip(sums, sink, j, LANES, LANES, false);
    size_t rest = sums->columns - j, first = rw_lesser(rest, LANES);
    if (rest == LANES)
        finish_strip(sums, sink, j, LANES, 0, false);
    else if (rest)
        finish_strip(sums, sink, j, first, rest - first, false);
}
