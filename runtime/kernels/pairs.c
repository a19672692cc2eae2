// Rounds factors to bfloat16. Two neighbours along the depth make a pair as large as a float, so
// a product of pairs is laid out, cut up and run as one of floats with half the depth.
#include "kernels/tile.h"

bool KERNEL(multiplies_pairs)(void) {
#if defined(RW_FOR_AVX512)
    return __builtin_cpu_supports("avx512bf16");
#else
    return HAS_PAIR_TILES;
#endif
}

// To the nearest, ties to even, in the upper half of each lane.
INLINE uvec round_upper(vec value) {
    uvec bits = (uvec)value, rounded = bits + 0x7fff + (bits >> 16 & 1);
    return (uvec)vec_select(vec_is_nan(value), (vec)(bits | 0x400000), (vec)rounded) & 0xffff0000;
}

INLINE vec make_pairs(vec first, vec second) {
    return (vec)(round_upper(first) >> 16 | round_upper(second));
}

// `to` may be `from`.
void KERNEL(pair_rows)(float *to, size_t to_stride, const float *from, size_t from_stride,
                       size_t rows, size_t pairs) {
    for (size_t row = 0; row < rows; row++, to += to_stride, from += from_stride)
        for (size_t i = 0; i < pairs; i += LANES) {
            size_t count = rw_lesser(LANES, pairs - i), split = rw_lesser(LANES, 2 * count);
            vec a = vec_load_partial(from + 2 * i, split);
            vec b = vec_load_partial(from + 2 * i + split, 2 * count - split);
            vec_store_partial(to + i,
                              make_pairs(__builtin_shufflevector(a, b, EVERY_OTHER(0)),
                                         __builtin_shufflevector(a, b, EVERY_OTHER(1))),
                              count);
        }
}

static void pair_columns(float *to, size_t to_stride, const float *from, size_t from_stride,
                         size_t pairs, size_t columns) {
    for (size_t row = 0; row < pairs; row++, to += to_stride, from += 2 * from_stride)
        for (size_t j = 0; j < columns; j += LANES) {
            size_t count = rw_lesser(LANES, columns - j);
            vec_store(to + j, make_pairs(vec_load_partial(from + j, count),
                                         vec_load_partial(from + from_stride + j, count)));
        }
}

void KERNEL(pack_pairs)(const rw_packed *packed, rw_span depth, const float *from, size_t stride,
                        bool transposed) {
    enum { SIDE = TILE_VECTORS * LANES };
    float square[SIDE * SIDE];
    for (size_t k = 0; k < depth.count; k += SIDE)
        for (size_t j = 0; j < packed->columns; j += packed->panel) {
            rw_span part = {depth.first + k, rw_lesser(SIDE, depth.count - k)};
            rw_packed panel = *packed;
            panel.data += j * packed->depth;
            panel.columns = rw_lesser(packed->panel, packed->columns - j);
            if (transposed)
                KERNEL(pair_rows)
            (square, SIDE, from + j * stride + 2 * k, stride, panel.columns, part.count);
            else pair_columns(square, SIDE, from + 2 * k * stride + j, stride, part.count,
                              panel.columns);
            KERNEL(pack)(&panel, part, square, SIDE, transposed);
        }
}
