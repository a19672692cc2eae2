// Winograd's F(4x4, 3x3) in whole numbers, which needs a quarter of the multiplications.
//
// The transforms are scaled so that they have no fractions. Transformed inputs are then at most 100
// times a difference of bytes, and weights 49 times, so both fit 16 bits. The rest wraps at 32
// bits, and ends as 576 = 9 * 64 times each sum. Nine has an inverse, so sums below 2^25 are exact.
//
// Weights are transformed as they are needed, from the panels of the direct method. Both sides take
// the channels by vectors of words: the words' even bytes, and then their odd ones.
#include "kernels/byte_panels.h"

enum { SIDE = 6, TAPS = 3, SUM_BITS = 25 };
#define INVERSE_OF_NINE 0x38e38e39U
#define EACH(i, count) UNROLL for (size_t i = 0; (i) < (count); (i)++)

// Each column's zero point, twice in its lane.
INLINE ushort_vec zeros_at(const rw_packed_bytes *right, size_t column) {
    uvec zeros = (uvec)ivec_load(column_zeros(right) + column);
    return (ushort_vec)((zeros & 0xffff) | zeros << 16);
}

bool KERNEL(suits_points)(const rw_packed_bytes *right) {
    enum { MOST_SIZES = ((1 << SUM_BITS) - 1) / 255 };
    if (!HAS_POINTS || right->depth % ((size_t)4 * TAPS * TAPS) || right->depth > MOST_SIZES)
        return false;
    for (size_t column = 0; column < right->columns; column += LANES) {
        size_t panel = column - column % right->panel, width = width_at(right, panel);
        const int32_t *words = panel_at(right, panel) + column - panel;
        ushort_vec zeros = zeros_at(right, column);
        ivec sizes = {0};
        for (size_t word = 0; word < right->words; word++, words += width)
            EACH (half, 2) {
                short_vec weights =
                    (short_vec)((ushort_vec)vec_half_of_words(ivec_load(words), half, true) -
                                zeros);
                sizes += vec_dot_shorts((ivec)weights, (ivec)(weights >> 15 | 1));
            }
        if (vec_any(sizes > MOST_SIZES))
            return false;
    }
    return true;
}

// ---- Inputs

INLINE void spread_inputs(ushort_vec x[SIDE]) {
    ushort_vec d[SIDE];
    EACH (i, SIDE)
        d[i] = x[i];
    ushort_vec even = d[4] - d[2], odd = d[3] - d[1];
    ushort_vec low_even = d[4] - (d[2] << 2), low_odd = d[3] - (d[1] << 2);
    x[0] = ((d[0] - d[2]) << 2) + even;
    x[1] = low_even + low_odd;
    x[2] = low_even - low_odd;
    x[3] = even + (odd + odd);
    x[4] = even - (odd + odd);
    x[5] = d[5] - d[3] - (odd << 2);
}

// Some words of a patch's pixels, which are NULL where they are padding.
static void transform_words(const rw_byte_windows *from, const uint8_t *const *pixels, size_t word,
                            size_t count, uint32_t *to, size_t point_stride) {
    uint8_t flip = from->is_signed ? 0x80 : 0;
    byte_vec zero = (uint8_t)(from->zero + flip) + (byte_vec){0};
    ushort_vec zeros = (ushort_vec)zero & 0xff, lines[2][SIDE][SIDE];
    for (size_t y = 0; y < SIDE; y++) {
        byte_vec bytes[SIDE];
        EACH (x, SIDE) {
            const uint8_t *pixel = pixels[y * SIDE + x];
            bytes[x] = pixel ? (byte_vec)ivec_load_words(pixel + 4 * word, count) ^ flip : zero;
        }
        EACH (half, 2) {
            ushort_vec line[SIDE];
            EACH (x, SIDE)
                line[x] = (ushort_vec)vec_half_of_words((ivec)bytes[x], half, false) - zeros;
            spread_inputs(line);
            EACH (x, SIDE)
                lines[half][y][x] = line[x];
        }
    }
    for (size_t half = 0; half < 2; half++, to += count)
        for (size_t x = 0; x < SIDE; x++) {
            ushort_vec column[SIDE];
            EACH (y, SIDE)
                column[y] = lines[half][y][x];
            spread_inputs(column);
            EACH (y, SIDE)
                ivec_store(to + (y * SIDE + x) * point_stride, (ivec)column[y]);
        }
}

void KERNEL(transform_patches)(const rw_byte_windows *from, size_t first_patch,
                               const rw_byte_points *to) {
    const rw_slide *y = &from->shape.y, *x = &from->shape.x;
    size_t across = rw_parts(x->output, RW_PATCH), down = rw_parts(y->output, RW_PATCH);
    size_t words = to->channels / 4, point_stride = rw_point_stride(to->patches, to->channels);
    for (size_t i = 0; HAS_POINTS && i < to->patches; i++) {
        size_t patch = first_patch + i, band = patch / across, image = band / down;
        size_t top = rw_slide_position(y, band % down * RW_PATCH, 0);
        size_t left = rw_slide_position(x, patch % across * RW_PATCH, 0);
        const uint8_t *pixels[RW_PATCH_POINTS], **next = pixels;
        for (size_t line = top; line != top + SIDE; line++)
            for (size_t at = left; at != left + SIDE; at++)
                *next++ = line < y->input && at < x->input
                              ? from->data + ((image * y->input + line) * x->input + at) *
                                                 from->shape.pixel_stride
                              : NULL;
        for (size_t word = 0; word < words; word += LANES)
            transform_words(from, pixels, word, rw_lesser(LANES, words - word),
                            to->data + 2 * (i * words + word), point_stride);
    }
}

// ---- Weights

INLINE ushort_vec spread_weight(const ushort_vec g[TAPS], size_t point) {
    switch (point) {
    case 0: return g[0] * 6;
    case 1: return g[0] + g[2] + g[1];
    case 2: return g[0] + g[2] - g[1];
    case 3: return g[0] + (g[2] << 2) + (g[1] + g[1]);
    case 4: return g[0] + (g[2] << 2) - (g[1] + g[1]);
    default: return g[2] * 6;
    }
}

// One line of points, for a vector of columns: [point][pair of channels][width].
INLINE void spread_line(const int32_t *from, size_t words, size_t width, ushort_vec zeros,
                        int32_t *to, size_t line) {
    size_t tap_stride = words * width, point_stride = (2 * words + 1) * width;
    zeros = spread_weight((ushort_vec[]){zeros, zeros, zeros}, line);
    for (size_t first = 0; first < words; first += LANES) {
        size_t count = rw_lesser(LANES, words - first);
        for (size_t word = 0; word < count; word++, from += width) {
            ushort_vec spread[2][TAPS];
            EACH (x, TAPS)
                EACH (half, 2) {
                    ushort_vec g[TAPS];
                    EACH (y, TAPS)
                        g[y] = (ushort_vec)vec_half_of_words(
                            ivec_load(from + (y * TAPS + x) * tap_stride), half, true);
                    spread[half][x] = spread_weight(g, line) - zeros;
                }
            EACH (half, 2)
                EACH (x, SIDE)
                    ivec_store(to + x * point_stride + (2 * first + half * count + word) * width,
                               (ivec)spread_weight(spread[half], x));
        }
    }
}

static void spread_panel_line(const rw_packed_bytes *right, size_t column, size_t line,
                              int32_t *to) {
    size_t width = width_at(right, column), words = right->words / TAPS / TAPS;
    for (size_t j = 0; j < width; j += LANES)
        EACH (each, SIDE)
            if (each == line)
                spread_line(panel_at(right, column) + j, words, width, zeros_at(right, column + j),
                            to + j, each);
}

// ---- Outputs

INLINE void gather_outputs(const uvec m[SIDE], uvec y[RW_PATCH]) {
    uvec low_sum = (m[1] + m[2]) << 2, low_difference = (m[1] - m[2]) << 2;
    uvec sum = m[3] + m[4], difference = m[3] - m[4];
    y[0] = m[0] - low_sum + sum;
    y[1] = difference + difference - low_difference;
    y[2] = (sum << 2) - low_sum;
    y[3] = ((difference + difference + m[5]) << 2) - low_difference;
}

static void finish_patches(const int32_t *products, size_t patches, size_t width, int32_t *sums,
                           size_t stride) {
    size_t point_stride = (patches | 1) * width, line_stride = patches * RW_PATCH * stride;
    for (size_t patch = 0; patch < patches; patch++, products += width, sums += RW_PATCH * stride)
        for (size_t j = 0; j < width; j += LANES) {
            uvec lines[SIDE][RW_PATCH], m[SIDE], outputs[RW_PATCH];
            const int32_t *from = products + j;
            for (size_t y = 0; y < SIDE; y++, from += SIDE * point_stride) {
                EACH (x, SIDE)
                    m[x] = (uvec)ivec_load(from + x * point_stride);
                gather_outputs(m, lines[y]);
            }
            for (size_t x = 0; x < RW_PATCH; x++) {
                EACH (y, SIDE)
                    m[y] = lines[y][x];
                gather_outputs(m, outputs);
                EACH (y, RW_PATCH)
                    ivec_store(sums + y * line_stride + x * stride + j,
                               (ivec)(outputs[y] * INVERSE_OF_NINE) >> (31 - SUM_BITS));
            }
        }
}

void KERNEL(multiply_points_with)(panel_multiplier *multiply, const rw_byte_points *left,
                                  const rw_packed_bytes *right, rw_span columns, int32_t *sums,
                                  size_t stride, rw_memory next, void *scratch) {
    size_t pairs = left->channels / 2, end = columns.first + columns.count;
    size_t point_stride = rw_point_stride(left->patches, left->channels);
    int32_t *weights = scratch, *products = weights + SIDE * (pairs + 1) * right->panel;
    rw_panel_job job = {.left_stride = pairs, .runs = 1, .run_length = pairs};
    for (size_t column = columns.first; HAS_POINTS && column < end; column += right->panel) {
        size_t width = job.columns = job.sink.stride = width_at(right, column);
        size_t after = column + right->panel;
        fetch_during(&job, after < end ? rw_byte_panel_memory(right, after) : next,
                     tile_count(left->patches, width) * pairs * RW_PATCH_POINTS);
        for (size_t point = 0; point < RW_PATCH_POINTS; point++) {
            if (point % SIDE == 0)
                spread_panel_line(right, column, point / SIDE, weights);
            job.left = (const float *)left->data + point * point_stride;
            job.right = (const float *)weights + point % SIDE * (pairs + 1) * width;
            job.sink.data = (float *)products + point * (left->patches | 1) * width;
            multiply(&job, left->patches);
        }
        finish_patches(products, left->patches, width, sums + column - columns.first, stride);
    }
}
