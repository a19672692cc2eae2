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
    for (; count >= sizeof(byte_vec); count -= sizeof(byte_vec), to += sizeof(byte_vec)) {
        vec steps[4];
        UNROLL for (size_t i = 0; i < 4; i++, from += LANES) steps[i] = vec_load(from) / scale;
        ivec_store(to, (ivec)vec_quantize_four(steps, zero, false));
    }
    for (size_t j = 0; j < count; j += LANES) {
        size_t lanes = rw_lesser(LANES, count - j);
        vec_store_bytes(
            to + j, vec_quantize(vec_load_partial(from + j, lanes) / scale, zero, false), lanes);
    }
}

#if defined(X86) && LANES > 4
// A shuffle looks up 16 entries, and gives 0 for an index that is negative. So an index that falls
// by 16 each time collects all sixteenths of a half up to its own, which hold differences.
typedef struct lookup {
    ivec parts[16];
} lookup;

INLINE void prepare_lookup(lookup *self, const uint8_t *table) {
    ivec before = {0};
    UNROLL for (size_t part = 0; part < 16; part++) {
        __m128i entries = _mm_loadu_si128((const __m128i *)table + part);
#if LANES == 16
        ivec own = (ivec)_mm512_broadcast_i32x4(entries);
#else
        ivec own = (ivec)_mm256_broadcastsi128_si256(entries);
#endif
        self->parts[part] = part % 8 ? own ^ before : own;
        before = own;
    }
}

INLINE byte_vec look_up(const lookup *self, byte_vec bytes) {
    byte_vec index = bytes & 0x7f, found[2] = {0};
    UNROLL for (size_t part = 0; part < 8; part++, index -= 16)
        UNROLL for (size_t half = 0; half < 2; half++) found[half] ^= (byte_vec)X86(shuffle_epi8)(
            (x86_integers)self->parts[8 * half + part], (x86_integers)index);
    return found[0] ^ ((found[0] ^ found[1]) & (byte_vec)(bytes > 127));
}
#else
typedef struct lookup {
    const uint8_t *table;
} lookup;

INLINE void prepare_lookup(lookup *self, const uint8_t *table) {
    self->table = table;
}

INLINE byte_vec look_up(const lookup *self, byte_vec bytes) {
#if defined(RW_FOR_NEON)
    uint8x16_t found = {0};
    UNROLL for (size_t part = 0; part < 4; part++, bytes -= 64) found =
        vqtbx4q_u8(found, vld1q_u8_x4(self->table + 64 * part), (uint8x16_t)bytes);
    return (byte_vec)found;
#else
    uint8_t each[sizeof bytes];
    memcpy(each, &bytes, sizeof each);
    for (size_t i = 0; i < sizeof each; i++)
        each[i] = self->table[each[i]];
    return (byte_vec)ivec_load(each);
#endif
}
#endif

void KERNEL(look_up_bytes)(const uint8_t *table, const uint8_t *from, size_t stride,
                           const rw_tile *tile) {
    enum { WHOLE = sizeof(byte_vec) };
    lookup entries;
    prepare_lookup(&entries, table);
    bool is_dense = tile->output_stride == tile->columns && stride == tile->columns;
    size_t rows = is_dense ? 1 : tile->rows, count = tile->columns * (is_dense ? tile->rows : 1);
    for (size_t row = 0; row < rows; row++, from += stride) {
        uint8_t *to = tile->bytes + row * tile->output_stride;
        size_t j = 0;
        for (; j + WHOLE <= count; j += WHOLE)
            ivec_store(to + j, (ivec)look_up(&entries, (byte_vec)ivec_load(from + j)));
        for (; j < count; j++)
            to[j] = table[from[j]];
    }
}

void KERNEL(interleave_colours)(uint8_t *to, const uint8_t *from, size_t plane_stride,
                                size_t pixels) {
    typedef uint8_t four_pixels __attribute__((vector_size(16)));
    size_t done = 0;
    // Each store spills into the next two pixels.
    for (; !IS_BASELINE && done + sizeof(byte_vec) + 2 <= pixels; done += sizeof(byte_vec)) {
        byte_vec planes[4] = {0};
        UNROLL for (size_t i = 0; i < 3; i++) planes[i] =
            (byte_vec)ivec_load(from + i * plane_stride + done);
        ivec words[4];
        vec_interleave_bytes(planes, words);
        UNROLL for (size_t i = 0; i < LANES; i++) {
            four_pixels four;
            memcpy(&four, (const char *)words + i * sizeof four, sizeof four);
            four = __builtin_shufflevector(four, four, 0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 3, 3,
                                           3, 3);
            memcpy(to + 3 * (done + 4 * i), &four, sizeof four);
        }
    }
    for (; done < pixels; done++)
        UNROLL for (size_t i = 0; i < 3; i++) to[3 * done + i] = from[i * plane_stride + done];
}

INLINE void sum_strip(float *to, const rw_byte_windows *from, rw_span pixels, size_t channel,
                      size_t vectors, size_t lanes, float divisor) {
    enum { MOST_VECTORS = 4, EXACT_COUNT = 1 << 16 };
    int32_t flip = from->is_signed ? 0x80 : 0;
    size_t stride = from->shape.pixel_stride;
    const uint8_t *at = from->data + pixels.first * stride + channel;
    vec totals[MOST_VECTORS] = {0};
    for (size_t left = pixels.count, count; left; left -= count) {
        ivec sums[MOST_VECTORS] = {0};
        count = rw_lesser(left, EXACT_COUNT);
        for (size_t i = 0; i < count; i++)
            UNROLL for (size_t v = 0; v < vectors; v++) sums[v] +=
                vec_load_bytes(at + (pixels.count - left + i) * stride + v * LANES, lanes) ^ flip;
        UNROLL for (size_t v = 0; v < vectors; v++) totals[v] +=
            __builtin_convertvector(sums[v] - (int32_t)count * (from->zero + flip), vec);
    }
    UNROLL for (size_t v = 0; v < vectors; v++)
        vec_store_lanes(to + channel + v * LANES, totals[v] / divisor, lanes);
}

void KERNEL(sum_bytes)(float *to, const rw_byte_windows *from, rw_span pixels, float divisor) {
    size_t first = 0, channels = from->shape.channels;
    for (; first + sizeof(byte_vec) <= channels; first += sizeof(byte_vec))
        sum_strip(to, from, pixels, first, 4, LANES, divisor);
    ALONG_ROW(channels - first, sum_strip(to, from, pixels, first + j, 1, lanes, divisor));
}

// Changing the top bit puts signed bytes in the order of unsigned ones.
INLINE void pool_vector(const rw_pool_line *shape, const uint8_t *from, size_t taps, uint8_t *to,
                        size_t count, uint8_t flip) {
    byte_vec greatest = {0};
    for (size_t plane = 0; plane < shape->planes; plane++, from += shape->plane_stride)
        for (size_t line = 0; line < shape->lines; line++)
            for (size_t tap = 0; tap < taps; tap++) {
                const uint8_t *at = from + line * shape->line_stride + tap * shape->pixel_stride;
                greatest = vec_max_bytes(greatest, vec_load_some_bytes(at, count) ^ flip);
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
