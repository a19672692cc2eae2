// Products of bytes: laying out the right side, and the sums less what the zero points add.
//
// Some levels multiply twice as fast into 16-bit sums. Those are exact on narrowed rows, whose
// bytes are within 64 of 64, for as long as the sizes of the weights sum to less than 512. So each
// panel is cut into such runs, and the sums move to 32 bits at the end of each.
#include "kernels/byte_panels.h"

enum { NARROW_MIDDLE = 64, MOST_IN_RUN = INT16_MAX / NARROW_MIDDLE };

#if !defined(X86)
#define PAIR_CYCLES 1.5F
#elif defined(RW_FOR_DOT)
#define PAIR_CYCLES 0.5F
#else
#define PAIR_CYCLES 0.7F
#endif

// ---- The right side

rw_packed_bytes INTEGER_KERNEL(byte_layout)(size_t depth, size_t columns, bool has_zeros) {
    size_t words = rw_parts(depth, 4), panel = wide_panel(columns);
    size_t lengths = HAS_SHORT_SUMS ? words * rw_parts(columns, panel) : 0;
    return (rw_packed_bytes){.depth = depth,
                             .columns = columns,
                             .panel = panel,
                             .words = words,
                             .column_bytes = 4 * words,
                             .bytes = 4 * (words + 2) * padded_columns(columns) +
                                      rw_round_up(lengths, LINE_BYTES),
                             .has_zeros = has_zeros,
                             .word_cycles = HAS_DOT          ? 0.5F
                                            : HAS_SHORT_SUMS ? 0.8F
                                                             : 2 * PAIR_CYCLES,
                             .pair_cycles = PAIR_CYCLES};
}

// One word of up to LANES columns. Returns the sums of their items.
INLINE ivec pack_word(int32_t *to, const rw_byte_source *from, size_t first, size_t items,
                      size_t column, size_t count) {
    ivec sums = {0};
    uvec word = {0};
    for (size_t i = 0; i < items; i++) {
        ivec bytes = vec_load_bytes(from->data + (first + i) * from->stride + column, count);
        bytes = (bytes ^ (from->is_signed ? 0x80 : 0)) - 0x80;
        bytes &= vec_lane_numbers() < (int32_t)count;
        sums += bytes;
        word |= ((uvec)bytes & 0xff) << 8 * i;
    }
    ivec_store(to, (ivec)word);
    return sums;
}

#if HAS_SHORT_SUMS
INLINE uint8_t *run_lengths(const rw_packed_bytes *right, size_t column) {
    return (uint8_t *)(column_zeros(right) + padded_columns(right->columns)) +
           column / right->panel * right->words;
}

static void cut_into_runs(const rw_packed_bytes *right, size_t column) {
    const int32_t *words = panel_at(right, column);
    size_t width = width_at(right, column);
    uint8_t *length = run_lengths(right, column);
    short_vec totals[TILE_VECTORS] = {0};
    *length = 0;
    for (size_t word = 0; word < right->words; word++, words += width) {
        short_vec sizes[TILE_VECTORS] = {0}, over = {0};
        UNROLL for (size_t v = 0; v < TILE_VECTORS; v++) if (v * LANES < width) {
            x86_integers each = X86(abs_epi8)((x86_integers)ivec_load(words + v * LANES));
            sizes[v] = (short_vec)X86(maddubs_epi16)(each, (x86_integers)(1 + (byte_vec){0}));
            over |= (totals[v] += sizes[v]) > MOST_IN_RUN;
        }
        if (vec_any((ivec)over != 0) || *length == UINT8_MAX) {
            UNROLL for (size_t v = 0; v < TILE_VECTORS; v++) totals[v] = sizes[v];
            *++length = 0;
        }
        ++*length;
    }
}
#endif

// A vector of the columns of a transposed source, which already hold words.
static void pack_transposed(const rw_packed_bytes *right, const rw_byte_source *from,
                            size_t column) {
    size_t panel = column - column % right->panel, width = width_at(right, panel);
    size_t count = rw_lesser(LANES, right->columns - column);
    uint8_t flip = from->is_signed ? 0 : 0x80;
    ivec sums = {0};
    for (size_t first = 0; first < right->depth; first += sizeof(vec)) {
        size_t items = rw_lesser(sizeof(vec), right->depth - first);
        vec square[LANES];
        memset(square, flip, sizeof square);
        for (size_t j = 0; j < count; j++)
            if (items == sizeof(vec))
                memcpy(&square[j], from->data + (column + j) * from->stride + first, sizeof(vec));
            else
                memcpy(&square[j], from->data + (column + j) * from->stride + first, items);
        vec_transpose(square);
        int32_t *to = panel_at(right, panel) + first / 4 * width + column - panel;
        for (size_t word = 0; 4 * word < items; word++) {
            ivec bytes = (ivec)((byte_vec)square[word] ^ flip);
            ivec_store(to + word * width, bytes);
            sums = vec_dot_words(0x01010101 + (ivec){0}, bytes, sums);
        }
    }
    ivec_store(column_sums(right) + column, sums);
}

void INTEGER_KERNEL(pack_bytes)(const rw_packed_bytes *right, rw_span columns,
                                const rw_byte_source *from) {
    size_t end = columns.first + columns.count;
    int32_t *sums = column_sums(right), *zeros = column_zeros(right);
    for (size_t column = columns.first; column < rw_round_up(end, LANES); column++) {
        sums[column] = 0;
        zeros[column] = right->has_zeros && column < end
                            ? from->zeros[column] - (from->is_signed ? 0 : 128)
                            : 0;
    }
    for (size_t column = columns.first; from->is_transposed && column < end; column += LANES)
        pack_transposed(right, from, column);
    for (size_t word = 0, first = 0; !from->is_transposed && word < right->words;
         word++, first += 4)
        for (size_t panel = columns.first; panel < end; panel += right->panel) {
            size_t width = width_at(right, panel), items = rw_lesser(4, right->depth - first);
            int32_t *to = panel_at(right, panel) + word * width;
            for (size_t j = panel; j < panel + width; j += LANES, to += LANES)
                ivec_store(sums + j, ivec_load(sums + j) + pack_word(to, from, first, items, j,
                                                                     rw_lesser(LANES, end - j)));
        }
#if HAS_SHORT_SUMS
    for (size_t panel = columns.first; panel < end; panel += right->panel)
        cut_into_runs(right, panel);
#endif
}

// ---- Short sums

#if HAS_SHORT_SUMS
#define EACH_VECTOR UNROLL for (size_t v = 0; v < TILE_VECTORS; v++) if (v * LANES < width)

// A run's sums start from minus what a row of NARROW_MIDDLE would give. Returns the count of runs.
INLINE size_t find_starts(const rw_panel_job *job, size_t words, int32_t *starts, size_t width) {
    const float *right = job->right;
    size_t run = 0;
    for (; words; words -= job->run_lengths[run++], starts += width) {
        ivec sums[TILE_VECTORS] = {0};
        for (size_t i = job->run_lengths[run]; i; i--, right += width)
            EACH_VECTOR sums[v] =
                ivec_accumulate(sums[v],
                                vec_dot_to_shorts((ivec)(NARROW_MIDDLE + (byte_vec){0}),
                                                  ivec_load(right + v * LANES)),
                                16);
        EACH_VECTOR ivec_store(starts + v * LANES, (ivec)(-(ushort_vec)sums[v]));
    }
    return run;
}

INLINE void start_with_outliers(const rw_panel_job *job, const rw_byte_rows *left, size_t width) {
    const float *right = job->right;
    float *to = job->sink.data;
    size_t stride = job->sink.stride;
    ivec sums[TILE_VECTORS] = {0}, zero = ivec_in_register((ivec){0}); // Too few for memset.
    for (size_t row = 0, rows = left->count; row < rows; row++)
        EACH_VECTOR ivec_store(to + row * stride + v * LANES, zero);
    for (const rw_outlier *at = left->outliers, *end = at + left->outlier_count; at < end; at++) {
        const rw_outlier own = *at;
        ivec above = ivec_repeat(&at->above), below = ivec_repeat(&at->below);
        ivec follows = (ivec)(own.follows + (short_vec){0});
        EACH_VECTOR {
            ivec weights = ivec_load(right + own.word * width + v * LANES);
            short_vec net = (short_vec)vec_dot_to_shorts(above, weights) -
                            (short_vec)vec_dot_to_shorts(below, weights);
            sums[v] = ivec_add(sums[v] & follows,
                               vec_dot_shorts((ivec)net, (ivec)(128 + (short_vec){0})));
            ivec_store(to + own.row * stride + v * LANES, sums[v]);
        }
    }
}

static void multiply_narrowed(rw_panel_job *job, const rw_byte_rows *left, size_t words) {
    int32_t *starts = (int32_t *)job->sink.data + left->count * job->sink.stride;
    job->starts = starts;
    if (job->columns == (size_t)TILE_VECTORS * LANES) {
        job->runs = find_starts(job, words, starts, (size_t)TILE_VECTORS * LANES);
        start_with_outliers(job, left, (size_t)TILE_VECTORS * LANES);
    } else {
        job->runs = find_starts(job, words, starts, job->columns);
        start_with_outliers(job, left, job->columns);
    }
    KERNEL(multiply_narrowed_panel)(job, left->count);
}
#endif

// ---- The product

static void take_off_row_sums(const rw_sums *sums, const int32_t *zeros, const int32_t *row_sums) {
    for (size_t j = 0; j < sums->columns; j += LANES) {
        ivec zero = ivec_load(zeros + j);
        int32_t *at = (int32_t *)sums->data + j;
        for (size_t row = 0, rows = sums->rows, stride = sums->stride; row < rows;
             row++, at += stride)
            ivec_store(at, ivec_less_product(ivec_load(at), zero, row_sums[row]));
    }
}

void INTEGER_KERNEL(multiply_bytes)(const rw_byte_rows *left, const rw_packed_bytes *right,
                                    rw_span columns, const rw_integer_sink *sink, rw_memory next,
                                    void *scratch) {
    rw_panel_job job = {.left = left->data,
                        .table = left->table,
                        .left_stride = left->stride,
                        .runs = left->table ? left->runs : 1,
                        .run_start = left->run_offset,
                        .run_length = left->table ? right->words / left->runs
                                                  : right->words * (HAS_DOT ? 1 : 2),
                        .sink = {scratch, .stride = HAS_DOT ? width_at(right, 0) : right->panel}};
    bool is_narrowed = HAS_SHORT_SUMS && left->form == RW_NARROWED_WORDS;
    int32_t zero = left->zero - (is_narrowed ? NARROW_MIDDLE : 0), offsets[TILE_VECTORS * LANES];
    size_t end = columns.first + columns.count;
    for (size_t column = columns.first; column < end; column += right->panel) {
        size_t after = column + right->panel;
        job.right = (const float *)panel_at(right, column);
        job.columns = width_at(right, column);
        rw_memory ahead = after < end ? rw_byte_panel_memory(right, after) : next;
        fetch_during(&job, ahead, tile_count(left->count, job.columns) * right->words);
#if HAS_SHORT_SUMS
        job.run_lengths = run_lengths(right, column);
        if (is_narrowed)
            multiply_narrowed(&job, left, right->words);
#endif
        if (!is_narrowed)
            INTEGER_KERNEL(multiply_byte_panel)(&job, left->count);
        for (size_t j = 0; j < job.columns; j += LANES)
            ivec_store(
                offsets + j,
                ivec_less_product((ivec){0}, ivec_load(column_sums(right) + column + j), zero));
        const rw_sums sums = {scratch,
                              job.sink.stride,
                              left->count,
                              rw_lesser(right->panel, end - column),
                              .first_column = column - columns.first,
                              .offsets = offsets};
        if (left->sums)
            take_off_row_sums(&sums, column_zeros(right) + column, left->sums);
        KERNEL(finish_sums)(&sums, sink);
    }
}

void INTEGER_KERNEL(multiply_points)(const rw_byte_points *left, const rw_packed_bytes *right,
                                     rw_span columns, int32_t *sums, size_t stride, rw_memory next,
                                     void *scratch) {
    panel_multiplier *multiply = NULL;
#if HAS_POINTS
    multiply = INTEGER_KERNEL(multiply_short_panel);
#endif
    KERNEL(multiply_points_with)(multiply, left, right, columns, sums, stride, next, scratch);
}
