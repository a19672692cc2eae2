// Depthwise convolutions of bytes. The lines under a window are interleaved, so that each lane
// holds a word of one channel's taps down the window, and a dot product takes them at once.
#include "kernels/integer_vector.h"

enum { VECTOR_BYTES = sizeof(byte_vec) };

// ---- The filter

rw_packed_taps INTEGER_KERNEL(tap_layout)(size_t lines, size_t taps, size_t channels,
                                          bool has_zeros) {
    size_t in_word = HAS_DOT && !has_zeros ? 4 : 2, bands = rw_parts(lines, in_word);
    return (rw_packed_taps){.lines = lines,
                            .taps = taps,
                            .channels = channels,
                            .in_word = in_word,
                            .bands = bands,
                            .bytes = 4 * (bands * taps + 1) * rw_round_up(channels, LANES)};
}

INLINE int32_t *words_at(const rw_packed_taps *filter, size_t channel) {
    return (int32_t *)filter->data + channel * (filter->bands * filter->taps + 1);
}

void INTEGER_KERNEL(pack_taps)(const rw_packed_taps *filter, const rw_byte_source *from) {
    size_t bits = 32 / filter->in_word;
    memset(filter->data, 0, filter->bytes);
    for (size_t line = 0; line < filter->lines; line++)
        for (size_t tap = 0; tap < filter->taps; tap++)
            for (size_t channel = 0; channel < filter->channels; channel++) {
                int32_t byte = from->data[(line * filter->taps + tap) * from->stride + channel];
                uint32_t weight = (uint32_t)((from->is_signed ? (byte ^ 0x80) - 0x80 : byte) -
                                             from->zeros[channel]);
                uint32_t *sum =
                    (uint32_t *)words_at(filter, channel / LANES * LANES) + channel % LANES;
                *sum += weight;
                sum[(1 + line / filter->in_word * filter->taps + tap) * LANES] |=
                    (weight & ((1U << bits) - 1)) << line % filter->in_word * bits;
            }
}

// ---- The input

// The lines of one word. Those that are padding stay at a vector of zero points.
typedef struct band {
    const uint8_t *lines[4];
    size_t moves[4]; // All ones, or 0 for padding.
    uint8_t flip;
} band;

INLINE void interleave_vector(int32_t *to, const band *from, size_t at, size_t count,
                              size_t in_word) {
    byte_vec bytes[4] = {0};
    UNROLL for (size_t i = 0; i < in_word; i++) bytes[i * 4 / in_word] =
        vec_load_some_bytes(from->lines[i] + (at & from->moves[i]), count) ^ from->flip;
    ivec words[4];
    vec_interleave_bytes(bytes, words);
    UNROLL for (size_t i = 0; i < 4; i++) ivec_store(to + i * LANES, words[i]);
}

// These two may write four vectors past their words.
INLINE void interleave_pixels(int32_t *to, band from, const rw_windows *shape, rw_span pixels,
                              size_t in_word) {
    size_t stride = shape->pixel_stride, count = shape->channels, at = pixels.first * stride;
    if (stride == count && pixels.count) {
        count *= pixels.count;
        pixels.count = 1;
    }
    for (size_t pixel = 0; pixel < pixels.count; pixel++, at += stride, to += count) {
        size_t j = 0;
        for (; j + VECTOR_BYTES <= count; j += VECTOR_BYTES)
            interleave_vector(to + j, &from, at + j, VECTOR_BYTES, in_word);
        if (j < count)
            interleave_vector(to + j, &from, at + j, count - j, in_word);
    }
}

INLINE void fill_words(int32_t *to, size_t count, ivec word) {
    for (size_t j = 0; j < count; j += LANES)
        ivec_store(to + j, ivec_in_register(word));
}

// ---- The sums

INLINE void filter_strip(int32_t *to, size_t stride, const int32_t *words, size_t band_words,
                         const rw_windows *shape, const rw_packed_taps *filter,
                         const int32_t *weights, ivec start, size_t in_word) {
    size_t step = shape->x.stride * shape->channels, hop = shape->x.dilation * shape->channels;
    ivec sums[RW_FILTERED_STRIP];
    UNROLL for (size_t i = 0; i < RW_FILTERED_STRIP; i++) sums[i] = start;
    for (size_t bands = filter->bands; bands--; words += band_words) {
        const int32_t *at = words;
        for (size_t taps = filter->taps; taps--; at += hop, weights += LANES) {
            ivec weight = ivec_in_register(ivec_load(weights));
            UNROLL for (size_t i = 0; i < RW_FILTERED_STRIP; i++) sums[i] =
                in_word == 4
                    ? ivec_in_register(vec_dot_words(ivec_load(at + i * step), weight, sums[i]))
                    : vec_add_dot_shorts(weight, ivec_load(at + i * step), sums[i]);
        }
    }
    UNROLL for (size_t i = 0; i < RW_FILTERED_STRIP; i++) ivec_store(to + i * stride, sums[i]);
}

INLINE void filter_line(const rw_byte_windows *from, const rw_packed_taps *given, size_t first,
                        rw_span pixels, int32_t *sums, int32_t *words, size_t in_word) {
    const rw_windows shape = from->shape;
    const rw_packed_taps filter = *given;
    const rw_slide *y = &shape.y, *x = &shape.x;
    size_t line = pixels.first / x->output, start = pixels.first % x->output * x->stride;
    size_t reach = rw_slide_reach(x, pixels.count), channels = shape.channels;
    rw_span inside = rw_clip_window(start, reach, (size_t)x->padding, x->input);
    size_t before = inside.count ? inside.first + (size_t)x->padding - start : 0;
    int32_t shift = 128 * (from->is_signed - (in_word == 4 && LEFT_IS_SIGNED));
    int32_t zero = from->zero + shift;
    const byte_vec padding = (uint8_t)from->zero + (byte_vec){0};
    ivec padding_word = in_word == 4 ? (ivec)((uint8_t)zero + (byte_vec){0})
                                     : (ivec)((int16_t)zero + (short_vec){0});
    size_t band_words = rw_band_words(&shape, pixels.count);
    const uint8_t *image = from->data + line / y->output * y->input * x->input * shape.pixel_stride;
    for (size_t index = 0; index < filter.bands; index++) {
        band lines = {.flip = shift ? 0x80 : 0};
        UNROLL for (size_t i = 0; i < in_word; i++) {
            size_t tap = index * in_word + i, at = rw_slide_position(y, line % y->output, tap);
            bool is_inside = tap < y->taps && at < y->input;
            lines.lines[i] =
                is_inside ? image + at * x->input * shape.pixel_stride : (const uint8_t *)&padding;
            lines.moves[i] = -(size_t)is_inside;
        }
        int32_t *to = words + index * band_words;
        size_t after = before + inside.count;
        fill_words(to, before * channels, padding_word);
        interleave_pixels(to + before * channels, lines, &shape, inside, in_word);
        fill_words(to + after * channels, (reach - after) * channels, padding_word);
    }
    size_t stride = rw_round_up(channels, 16);
    for (size_t j = 0; j < channels; j += LANES) {
        const int32_t *weights = words_at(&filter, first + j);
        ivec offset = ivec_less_product((ivec){0}, ivec_load(weights), zero);
        for (size_t done = 0; done < pixels.count; done += RW_FILTERED_STRIP)
            filter_strip(sums + done * stride + j, stride, words + done * x->stride * channels + j,
                         band_words, &shape, &filter, weights + LANES, offset, in_word);
    }
}

void INTEGER_KERNEL(filter_bytes)(const rw_byte_windows *from, const rw_packed_taps *filter,
                                  size_t first_channel, rw_span pixels, int32_t *sums,
                                  void *scratch) {
    if (HAS_DOT && filter->in_word == 4)
        filter_line(from, filter, first_channel, pixels, sums, scratch, 4);
    else
        filter_line(from, filter, first_channel, pixels, sums, scratch, 2);
}
