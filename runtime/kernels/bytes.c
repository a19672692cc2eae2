// Making bytes of floats, and the work on them that is no product.
#include "kernels/integer_vector.h"

rw_range KERNEL(find_range)(const float *from, size_t count) {
    enum { WIDE = 4 };
    vec lows[WIDE] = {0}, highs[WIDE] = {0};
    ivec nans = {0};
    for (; count >= (size_t)WIDE * LANES; count -= (size_t)WIDE * LANES)
        UNROLL for (size_t i = 0; i < WIDE; i++, from += LANES) {
            vec x = vec_load(from);
            lows[i] = vec_min(x, lows[i]);
            highs[i] = vec_max(x, highs[i]);
            nans |= vec_is_nan(x);
        }
    vec low = vec_min(vec_min(lows[0], lows[1]), vec_min(lows[2], lows[3]));
    vec high = vec_max(vec_max(highs[0], highs[1]), vec_max(highs[2], highs[3]));
    for (size_t j = 0; j < count; j += LANES) {
        vec x = vec_load_partial(from + j, rw_lesser(LANES, count - j));
        low = vec_min(x, low);
        high = vec_max(x, high);
        nans |= vec_is_nan(x);
    }
    return vec_any(nans) ? (rw_range){NAN, NAN}
                         : (rw_range){-vec_greatest(-low), vec_greatest(high)};
}

void KERNEL(quantize)(uint8_t *to, const float *from, size_t count, float scale, float zero) {
    ALONG_ROW(count, vec_store_bytes(
                         to + j, vec_quantize(vec_load_lanes(from + j, lanes) / scale, zero, false),
                         lanes));
}

void KERNEL(center_bytes)(float *to, const uint8_t *from, size_t count, int32_t zero,
                          bool is_signed) {
    int32_t flip = is_signed ? 0x80 : 0;
    ALONG_ROW(count,
              vec_store_lanes(to + j,
                              __builtin_convertvector(
                                  (vec_load_bytes(from + j, lanes) ^ flip) - (zero + flip), vec),
                              lanes));
}

// Changing the top bit puts signed bytes in the order of unsigned ones.
INLINE void pool_vector(const rw_pool_line *shape, const uint8_t *from, size_t taps, uint8_t *to,
                        size_t count, uint8_t flip) {
    byte_vec greatest = {0};
    for (size_t plane = 0; plane < shape->planes; plane++, from += shape->plane_stride)
        for (size_t line = 0; line < shape->lines; line++)
            for (size_t tap = 0; tap < taps; tap++) {
                byte_vec bytes = {0};
                memcpy(&bytes, from + line * shape->line_stride + tap * shape->pixel_stride, count);
                greatest = vec_max_bytes(greatest, bytes ^ flip);
            }
    greatest ^= flip;
    memcpy(to, &greatest, count);
}

void KERNEL(pool_bytes)(const rw_byte_pool_line *job) {
    enum { WHOLE = sizeof(byte_vec), NARROW = 16 };
    const rw_pool_line shape = job->shape;
    uint8_t flip = job->is_signed ? 0x80 : 0;
    for (size_t x = 0; x < shape.output_width; x++) {
        rw_span inside =
            rw_clip_window(x * shape.step, shape.taps, shape.before, shape.input_width);
        const uint8_t *from = job->input + inside.first * shape.pixel_stride;
        uint8_t *to = job->output + x * shape.output_stride;
        size_t j = 0;
        for (; j + WHOLE <= shape.channels; j += WHOLE)
            pool_vector(&shape, from + j, inside.count, to + j, WHOLE, flip);
        for (; j < shape.channels && shape.channels >= NARROW; j += NARROW) {
            size_t at = rw_lesser(j, shape.channels - NARROW); // The last may overlap.
            pool_vector(&shape, from + at, inside.count, to + at, NARROW, flip);
        }
        if (j < shape.channels)
            pool_vector(&shape, from, inside.count, to, shape.channels, flip);
    }
}
