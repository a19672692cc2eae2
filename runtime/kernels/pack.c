// Lays right sides out as gemm.c reads them.
#include "kernels/tile.h"

rw_packed KERNEL(packed_layout)(size_t depth, size_t columns, size_t runs) {
    size_t panel = columns <= LANES / 4 && depth >= 4 * (size_t)LANES ? 1 : wide_panel(columns);
    if (HAS_INTERLEAVED_TILES && panel > 1 && 2 * columns <= (size_t)TILE_VECTORS * LANES &&
        depth >= 24 && depth / runs % 2 == 0) {
        panel = rw_round_up(columns, LANES / 2);
        return (rw_packed){NULL, depth, columns, panel, depth * panel, .interleaved = true};
    }
    size_t padded = panel == 1 ? columns : rw_round_up(columns, LANES);
    return (rw_packed){.depth = depth,
                       .columns = columns,
                       .panel = panel,
                       .size = rw_round_up(depth * padded, LANES)};
}

static void copy_rows(float *to, size_t width, const float *from, size_t stride, size_t rows,
                      size_t columns) {
    for (size_t k = 0; k < rows; k++, to += width, from += stride) {
        size_t j = 0;
        for (; j + LANES <= columns; j += LANES)
            vec_store(to + j, vec_load(from + j));
        if (j < columns)
            vec_store(to + j, vec_load_partial(from + j, columns - j));
    }
}

// `from` holds each column contiguously.
static void transpose_rows(float *to, size_t width, const float *from, size_t stride, size_t rows,
                           size_t columns) {
    for (size_t j = 0; j < columns; j += LANES) {
        vec square[LANES];
        UNROLL for (size_t i = 0; i < LANES; i++) square[i] =
            j + i < columns ? vec_load_partial(from + (j + i) * stride, rows) : (vec){0};
        vec_transpose(square);
        UNROLL for (size_t k = 0; k < LANES; k++) if (k < rows)
            vec_store(to + k * width + j, square[k]);
    }
}

static void interleave_rows(float *to, size_t width, const float *from, size_t stride, size_t rows,
                            size_t columns) {
    for (size_t k = 0; k < rows; k += 2, to += 2 * width, from += 2 * stride)
        for (size_t j = 0; j < columns; j += LANES) {
            size_t count = rw_lesser(LANES, columns - j);
            vec a = vec_load_partial(from + j, count),
                b = vec_load_partial(from + stride + j, count);
            vec_store(to + 2 * j, __builtin_shufflevector(a, b, ZIP(0)));
            if (count > LANES / 2)
                vec_store(to + 2 * j + LANES, __builtin_shufflevector(a, b, ZIP(LANES / 2)));
        }
}

static void interleave_columns(float *to, size_t width, const float *from, size_t stride,
                               size_t rows, size_t columns) {
    enum { WIDEST = TILE_VECTORS * LANES };
    float turned[LANES * WIDEST];
    transpose_rows(turned, WIDEST, from, stride, rows, columns);
    interleave_rows(to, width, turned, WIDEST, rows, columns);
}

void KERNEL(pack)(const rw_packed *packed, rw_span depth, const float *from, size_t stride,
                  bool transposed) {
    size_t depth_step = transposed ? 1 : stride, column_step = transposed ? stride : 1;
    if (packed->panel == 1) {
        for (size_t j = 0; j < packed->columns; j++)
            for (size_t k = 0; k < depth.count; k++)
                packed->data[j * packed->depth + depth.first + k] =
                    from[k * depth_step + j * column_step];
        return;
    }
    void (*fill)(float *, size_t, const float *, size_t, size_t, size_t) =
        HAS_INTERLEAVED_TILES && packed->interleaved
            ? (transposed ? interleave_columns : interleave_rows)
            : (transposed ? transpose_rows : copy_rows);
    // The order of the loops follows the source, which is the colder side.
    size_t slab = transposed ? depth.count : LANES;
    for (size_t start = 0; start < depth.count; start += slab)
        for (size_t j = 0; j < packed->columns; j += packed->panel) {
            size_t width = panel_width_at(packed, j);
            for (size_t k = start; k < rw_lesser(start + slab, depth.count); k += LANES)
                fill(packed->data + j * packed->depth + (depth.first + k) * width, width,
                     from + k * depth_step + j * column_step, stride,
                     rw_lesser(LANES, depth.count - k), rw_lesser(width, packed->columns - j));
        }
}
