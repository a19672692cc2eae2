// Products of bytes: laying out both sides, and the sums less what their zero points add.
#include "kernels/tile.h"

// ---- The right side

rw_packed_bytes INTEGER_KERNEL(byte_layout)(size_t depth, size_t columns, bool has_zeros) {
    size_t words = rw_parts(depth, WORD_ITEMS), padded = rw_padded_columns(columns);
    return (rw_packed_bytes){.depth = depth,
                             .columns = columns,
                             .panel = wide_panel(columns),
                             .words = words,
                             .column_bytes = words * WORD_ITEMS,
                             .bytes = rw_round_up(words * WORD_ITEMS * padded, LINE_BYTES) +
                                      2 * padded * sizeof(int32_t),
                             .has_zeros = has_zeros};
}

INLINE size_t width_at(const rw_packed_bytes *right, size_t column) {
    return rw_lesser(right->panel, rw_round_up(right->columns - column, LANES));
}

INLINE char *panel_at(const rw_packed_bytes *right, size_t column) {
    return right->data + column * right->column_bytes;
}

// One word of up to LANES columns. Returns the sums of their items.
INLINE ivec pack_word(char *to, const rw_byte_source *from, size_t first, size_t items,
                      size_t column, size_t count) {
    ivec sums = {0};
    uvec word = {0};
    for (size_t i = 0; i < items; i++) {
        ivec bytes = vec_load_bytes(from->data + (first + i) * from->stride + column, count);
        bytes = (bytes ^ (from->is_signed ? 0x80 : 0)) - 0x80;
        sums += bytes;
        word |= ((uvec)bytes & 0xff) << 8 * i;
    }
#if WORD_ITEMS == 4
    memcpy(to, &word, sizeof word);
#else
    uint16_t pairs __attribute__((vector_size(LANES * 2))) =
        __builtin_convertvector(word, __typeof__(pairs));
    memcpy(to, &pairs, sizeof pairs);
#endif
    return sums;
}

void INTEGER_KERNEL(pack_bytes)(const rw_packed_bytes *right, rw_span columns,
                                const rw_byte_source *from) {
    size_t end = columns.first + columns.count;
    int32_t *sums = rw_column_sums(right), *zeros = rw_column_zeros(right);
    for (size_t column = columns.first; column < rw_round_up(end, LANES); column++) {
        sums[column] = 0;
        zeros[column] = right->has_zeros && column < end
                            ? from->zeros[column] - (from->is_signed ? 0 : 128)
                            : 0;
    }
    for (size_t word = 0, first = 0; word < right->words; word++, first += WORD_ITEMS)
        for (size_t panel = columns.first; panel < end; panel += right->panel) {
            size_t width = width_at(right, panel),
                   items = rw_lesser(WORD_ITEMS, right->depth - first);
            char *to = panel_at(right, panel) + word * width * WORD_ITEMS;
            for (size_t j = panel; j < panel + width; j += LANES, to += (size_t)LANES * WORD_ITEMS)
                ivec_store(sums + j, ivec_load(sums + j) + pack_word(to, from, first, items, j,
                                                                     rw_lesser(LANES, end - j)));
        }
}

// ---- The left side. Each window becomes a row, which costs little beside multiplying it.

enum { ITEM_BYTES = 4 / WORD_ITEMS, VECTOR_ITEMS = LANES * WORD_ITEMS };

// A byte changes its top bit to have the sign that the instruction wants. One that is widened also
// loses its zero point.
typedef struct item_form {
    uint8_t flip;
    int16_t zero;
    const uint8_t *end;
} item_form;

INLINE void put_vector(char *to, const uint8_t *from, item_form form) {
#if WORD_ITEMS == 4
    ivec_store(to, (ivec)((byte_vec)ivec_load(from) ^ form.flip));
#else
    short_vec flip = (short_vec){0} - (int16_t)form.flip;
    short_vec items = vec_load_byte_pairs(from) ^ flip;
    ivec_store(to, (ivec)(items - form.zero));
#endif
}

static void put_last_vector(char *to, const uint8_t *from, size_t count, item_form form) {
    uint8_t own[VECTOR_ITEMS] = {0};
    memcpy(own, from, count);
    put_vector(to, own, form);
}

// These two may write a vector past their items.
INLINE void put_items(char *to, const uint8_t *from, size_t count, item_form form) {
    for (; count > VECTOR_ITEMS; count -= VECTOR_ITEMS, from += VECTOR_ITEMS, to += sizeof(ivec))
        put_vector(to, from, form);
    if (count == VECTOR_ITEMS || (uintptr_t)from + VECTOR_ITEMS <= (uintptr_t)form.end)
        put_vector(to, from, form);
    else
        put_last_vector(to, from, count, form);
}

INLINE void put_padding(char *to, size_t count, item_form form) {
    byte_vec padding = (byte_vec){0} + (uint8_t)(WORD_ITEMS == 4 ? form.zero : 0);
    for (size_t i = 0; i < count; i += VECTOR_ITEMS, to += sizeof(ivec))
        ivec_store(to, (ivec)padding);
}

// What some outputs' windows read of one line, which is NULL where it is padding.
static void gather_line(char *to, size_t stride, const rw_windows *windows, const uint8_t *line,
                        rw_span outputs, item_form form) {
    const rw_slide slide = windows->x;
    size_t channels = windows->channels, pixel_stride = windows->pixel_stride;
    bool is_one_run = slide.taps == 1 || (slide.dilation == 1 && pixel_stride == channels);
    size_t inside =
        line && is_one_run && slide.input >= slide.taps ? slide.input - slide.taps + 1 : 0;
    size_t x = rw_slide_position(&slide, outputs.first, 0);
    for (size_t i = 0; i < outputs.count; i++, x += slide.stride, to += stride) {
        if (x < inside) {
            put_items(to, line + x * pixel_stride, slide.taps * channels, form);
            continue;
        }
        for (size_t tap = 0, at = x; tap < slide.taps; tap++, at += slide.dilation)
            if (line && at < slide.input)
                put_items(to + tap * channels * ITEM_BYTES, line + at * pixel_stride, channels,
                          form);
            else
                put_padding(to + tap * channels * ITEM_BYTES, channels, form);
    }
}

static void gather_windows(char *to, size_t stride, const rw_byte_windows *from, rw_span pixels,
                           item_form form) {
    const rw_windows *windows = &from->shape;
    const rw_slide *z = &windows->z, *y = &windows->y, *x = &windows->x;
    for (size_t done = 0; done < pixels.count;) {
        size_t line = (pixels.first + done) / x->output, plane = line / y->output;
        rw_span outputs = {.first = (pixels.first + done) % x->output};
        outputs.count = rw_lesser(x->output - outputs.first, pixels.count - done);
        char *part = to + done * stride;
        for (size_t z_tap = 0; z_tap < z->taps; z_tap++)
            for (size_t y_tap = 0; y_tap < y->taps; y_tap++) {
                size_t in_z = rw_slide_position(z, plane % z->output, z_tap);
                size_t in_y = rw_slide_position(y, line % y->output, y_tap);
                size_t in_line = (plane / z->output * z->input + in_z) * y->input + in_y;
                gather_line(part, stride, windows,
                            in_z < z->input && in_y < y->input
                                ? from->data + in_line * x->input * windows->pixel_stride
                                : NULL,
                            outputs, form);
                part += x->taps * windows->channels * ITEM_BYTES;
            }
        done += outputs.count;
    }
}

// The row must be followed by padding, up to a whole vector.
static int32_t sum_row(const char *row, size_t words, int32_t zero) {
    ivec sums = {0}, ones = (ivec){0} + (WORD_ITEMS == 4 ? 0x01010101 : 0x00010001);
    for (size_t word = 0; word < words; word += LANES)
        sums = ivec_less_product(vec_dot_words(ivec_load(row + 4 * word), ones, sums),
                                 (ivec){0} + WORD_ITEMS, zero);
    int32_t sum = 0;
    for (int i = 0; i < LANES; i++)
        sum += sums[i];
    return sum;
}

INLINE bool lies_as_words(const rw_byte_windows *from) {
    const rw_windows *windows = &from->shape;
    return WORD_ITEMS == 4 && from->is_signed == LEFT_IS_SIGNED &&
           ((uintptr_t)from->data | windows->channels | windows->pixel_stride) % 4 == 0 &&
           rw_slide_is_identity(&windows->z) && rw_slide_is_identity(&windows->y) &&
           rw_slide_is_identity(&windows->x);
}

rw_byte_rows INTEGER_KERNEL(gather_bytes)(const rw_byte_windows *from, rw_span pixels,
                                          const rw_packed_bytes *right, void *scratch) {
    if (!right->has_zeros && lies_as_words(from))
        return (rw_byte_rows){from->data + pixels.first * from->shape.pixel_stride, pixels.count,
                              from->shape.pixel_stride / 4, .zero = from->zero};
    int shift = 128 * (from->is_signed - LEFT_IS_SIGNED);
    const item_form form = {shift ? 0x80 : 0, (int16_t)(from->zero + shift), from->end};
    size_t stride = rw_gather_scratch(right, 1) - sizeof(int32_t);
    char *rows = scratch;
    int32_t *sums = (int32_t *)(rows + pixels.count * stride),
            zero = WORD_ITEMS == 4 ? form.zero : 0;
    gather_windows(rows, stride, from, pixels, form);
    for (size_t row = 0; right->has_zeros && row < pixels.count; row++) {
        put_padding(rows + row * stride + right->depth * ITEM_BYTES, VECTOR_ITEMS, form);
        sums[row] = sum_row(rows + row * stride, right->words, zero);
    }
    return (rw_byte_rows){rows, pixels.count, stride / 4, zero, right->has_zeros ? sums : NULL};
}

// ---- The product

typedef enum outcome { INTEGERS, FLOATS, BYTES } outcome;

// A vector of the columns of `sums`, for all rows. Each operation rounds, as it does in a graph.
INLINE void finish_strip(const rw_integer_sink *given, const rw_byte_rows *left,
                         const rw_packed_bytes *right, size_t column, const int32_t *sums, size_t j,
                         size_t lanes, outcome wanted) {
    const rw_integer_sink own = *given, *sink = &own; // No store can change this copy.
    const rw_sink *floats = &sink->floats;
    const int32_t *row_sums = left->sums;
    ivec offset =
        ivec_less_product((ivec){0}, ivec_load(rw_column_sums(right) + column), left->zero);
    ivec zeros = ivec_load(rw_column_zeros(right) + column);
    vec scale = sink->scales ? vec_load_lanes(sink->scales + j, lanes) : vec_splat(sink->scale);
    vec bias = floats->bias ? vec_load_lanes(floats->bias + j, lanes) : vec_splat(-0.0F);
    for (size_t row = 0, rows = left->count, at = j, stride = right->panel; row < rows;
         row++, at += floats->stride) {
        ivec whole = ivec_add(ivec_load(sums + row * stride), offset);
        if (row_sums)
            whole = ivec_less_product(whole, zeros, row_sums[row]);
        if (wanted == INTEGERS) {
            vec_store_lanes(floats->data + at, (vec)whole, lanes);
            continue;
        }
        vec y = vec_in_register(__builtin_convertvector(whole, vec) * scale) + bias;
        if (floats->addend)
            y += vec_load_lanes(floats->addend + row * floats->addend_stride + j, lanes);
        if (floats->clamps)
            y = vec_clamp(y, floats->low, floats->high);
        const rw_quantizer *how = &sink->quantizer;
        if (wanted == BYTES)
            vec_store_bytes(sink->bytes + at,
                            vec_quantize(y * how->multiplier, how->zero, how->is_signed), lanes);
        else
            vec_store_lanes(floats->data + at, y, lanes);
    }
}

// `first` is where the panel lies in the sink.
static void finish_panel(const rw_integer_sink *sink, const rw_byte_rows *left,
                         const rw_packed_bytes *right, rw_span columns, size_t first,
                         const int32_t *sums) {
#define FINISH(wanted)                                                                             \
    ALONG_ROW(columns.count, finish_strip(sink, left, right, columns.first + j, sums + j,          \
                                          first + j, lanes, wanted))
    if (sink->keeps_integers)
        FINISH(INTEGERS);
    else if (sink->bytes)
        FINISH(BYTES);
    else
        FINISH(FLOATS);
}

void INTEGER_KERNEL(multiply_bytes)(const rw_byte_rows *left, const rw_packed_bytes *right,
                                    rw_span columns, const rw_integer_sink *sink, rw_memory next,
                                    void *scratch) {
    rw_panel_job job = {.left = left->data,
                        .left_stride = left->stride,
                        .runs = 1,
                        .run_length = right->words,
                        .sink = {scratch, .stride = right->panel}};
    size_t end = columns.first + columns.count;
    for (size_t column = columns.first; column < end; column += right->panel) {
        size_t after = column + right->panel;
        job.right = (const float *)panel_at(right, column);
        job.columns = width_at(right, column);
        rw_memory ahead = after < end ? rw_byte_panel_memory(right, after) : next;
        fetch_during(&job, ahead, tile_count(left->count, job.columns) * right->words);
        INTEGER_KERNEL(multiply_byte_panel)(&job, left->count);
        finish_panel(sink, left, right, (rw_span){column, rw_lesser(right->panel, end - column)},
                     column - columns.first, scratch);
    }
}
