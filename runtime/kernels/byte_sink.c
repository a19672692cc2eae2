// What follows the sums of bytes: rescaling, a residual, and quantizing again. Each operation
// rounds, as it does in a graph.
#include "kernels/integer_vector.h"

// Four vectors make one of bytes. They are `across` of each of some rows, where a last row repeats.
#define EACH_OF_FOUR UNROLL for (size_t i = 0; i < 4; i++)
#define PLACE(stride) (rows[i / across] * (stride) + i % across * LANES)

INLINE void add_residual(vec y[4], const rw_integer_sink *sink, const size_t *rows, size_t column,
                         size_t across, size_t lanes) {
    const rw_quantizer *how = &sink->rounding;
    size_t stride = sink->floats.addend_stride;
    if (sink->rounds)
        EACH_OF_FOUR y[i] = vec_in_register(
            (vec_round_steps(y[i] * how->multiplier, how->zero, how->is_signed) - ROUNDER) *
            sink->step);
    int32_t flip = sink->addend_is_signed ? 0x80 : 0;
    int32_t zero = (int32_t)sink->addend_steps.zero + flip;
    if (sink->byte_addend)
        EACH_OF_FOUR {
            ivec bytes = vec_load_bytes(sink->byte_addend + column + PLACE(stride), lanes);
            y[i] += vec_in_register(__builtin_convertvector((bytes ^ flip) - zero, vec) *
                                    sink->addend_steps.scale);
        }
    else if (sink->floats.addend)
        EACH_OF_FOUR y[i] += vec_load_lanes(sink->floats.addend + column + PLACE(stride), lanes);
}

// `across` vectors of columns, from `j` on. Only a lone vector may have fewer than all its lanes.
// `is_brief` says that the sink quantizes, and neither rounds nor has an addend.
INLINE void finish_strip(const rw_sums *given, const rw_integer_sink *given_sink, size_t j,
                         size_t across, size_t lanes, bool is_brief) {
    // No store can change these copies.
    const rw_sums sums = *given;
    const rw_integer_sink sink = *given_sink;
    const rw_sink *floats = &sink.floats;
    size_t column = sums.first_column + j, down = 4 / across;
    ivec offsets[4];
    vec scales[4], biases[4];
    UNROLL for (size_t i = 0; i < across; i++) {
        size_t at = column + i * LANES;
        offsets[i] = sums.offsets ? ivec_load(sums.offsets + j + i * LANES) : (ivec){0};
        scales[i] = sink.scales ? vec_load_lanes(sink.scales + at, lanes) : vec_splat(sink.scale);
        biases[i] = floats->bias ? vec_load_lanes(floats->bias + at, lanes) : vec_splat(-0.0F);
    }
    for (size_t row = 0; row < sums.rows; row += down) {
        size_t rows[4];
        UNROLL for (size_t i = 0; i < down; i++) rows[i] =
            i ? rw_lesser(row + i, sums.rows - 1) : row;
        vec y[4];
        EACH_OF_FOUR y[i] =
            (vec)ivec_add(ivec_load(sums.data + j + PLACE(sums.stride)), offsets[i % across]);
        if (is_brief || !sink.keeps_integers) {
            EACH_OF_FOUR y[i] =
                vec_in_register(__builtin_convertvector((ivec)y[i], vec) * scales[i % across]) +
                biases[i % across];
            if (!is_brief)
                add_residual(y, &sink, rows, column, across, lanes);
            if (floats->clamps)
                EACH_OF_FOUR y[i] = vec_clamp(y[i], floats->low, floats->high);
        }
        if (!is_brief && !sink.bytes) {
            EACH_OF_FOUR vec_store_lanes(floats->data + column + PLACE(floats->stride), y[i],
                                         lanes);
            continue;
        }
        EACH_OF_FOUR y[i] *= sink.quantizer.multiplier;
        byte_vec bytes = vec_quantize_four(y, sink.quantizer.zero, sink.quantizer.is_signed);
        UNROLL for (size_t i = 0; i < down; i++) vec_store_part(
            sink.bytes + column + rows[i] * floats->stride, bytes, i, down, across * lanes);
    }
}

INLINE void finish_strips(const rw_sums *sums, const rw_integer_sink *sink, bool is_brief) {
    size_t j = 0, end = sums->columns;
    for (; REGISTERS > 16 && j + 4 * (size_t)LANES <= end; j += 4 * (size_t)LANES)
        finish_strip(sums, sink, j, 4, LANES, is_brief);
    for (; j + 2 * (size_t)LANES <= end; j += 2 * (size_t)LANES)
        finish_strip(sums, sink, j, 2, LANES, is_brief);
    ALONG_ROW(end % (2 * (size_t)LANES),
              finish_strip(sums, sink, end - end % (2 * (size_t)LANES) + j, 1, lanes, is_brief));
}

void KERNEL(finish_sums)(const rw_sums *sums, const rw_integer_sink *sink) {
    if (!IS_BASELINE && sink->bytes && !sink->rounds && !sink->byte_addend && !sink->floats.addend)
        finish_strips(sums, sink, true);
    else
        finish_strips(sums, sink, false);
}
