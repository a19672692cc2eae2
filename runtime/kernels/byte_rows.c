// The left side of a product of bytes. A window is read where it lies if the instructions can take
// it so, and is otherwise gathered into a row.
#include "kernels/integer_vector.h"

enum { VECTOR_BYTES = sizeof(ivec) };

// ---- Gathering

// A byte changes its top bit to have the sign that the instruction wants.
typedef struct item_form {
    uint8_t flip, zero;
    const uint8_t *end;
} item_form;

INLINE void put_vector(char *to, const uint8_t *from, item_form form) {
    ivec_store(to, (ivec)((byte_vec)ivec_load(from) ^ form.flip));
}

// These two may write a vector past their items.
INLINE void put_items(char *to, const uint8_t *from, size_t count, item_form form) {
    for (; count > VECTOR_BYTES; count -= VECTOR_BYTES, from += VECTOR_BYTES, to += VECTOR_BYTES)
        put_vector(to, from, form);
    if (count == VECTOR_BYTES || (uintptr_t)from + VECTOR_BYTES <= (uintptr_t)form.end)
        put_vector(to, from, form);
    else
        ivec_store(to, (ivec)(vec_load_some_bytes(from, count) ^ form.flip));
}

INLINE void put_padding(char *to, size_t count, item_form form) {
    for (size_t i = 0; i < count; i += VECTOR_BYTES)
        ivec_store(to + i, (ivec)((byte_vec){0} + form.zero));
}

// Most runs are short in a first layer and in narrow groups, where whole vectors would mostly
// straddle two cache lines.
typedef uint8_t short_run __attribute__((vector_size(16)));

// A run from each of some windows, `step` apart. It reads and writes up to 15 bytes past each.
INLINE void put_short_runs(char *to, size_t stride, const uint8_t *from, size_t step, size_t count,
                           size_t length, item_form form) {
    for (size_t j = 0; j < length; j += sizeof(short_run))
        _Pragma("GCC unroll 2") for (size_t i = 0; i < count; i++) {
            short_run run;
            memcpy(&run, from + i * step + j, sizeof run);
            run ^= form.flip;
            memcpy(to + i * stride + j, &run, sizeof run);
        }
}

// One window's part of a line, which is NULL where it is padding.
INLINE void gather_taps(char *to, const rw_windows *windows, const uint8_t *line, size_t x,
                        item_form form) {
    for (size_t tap = 0; tap < windows->x.taps;
         tap++, x += windows->x.dilation, to += windows->channels)
        if (line && x < windows->x.input)
            put_items(to, line + x * windows->pixel_stride, windows->channels, form);
        else
            put_padding(to, windows->channels, form);
}

// Of some outputs, those whose windows lie inside the line, counted from the first.
INLINE rw_span inner_outputs(const rw_slide *slide, rw_span outputs) {
    size_t first = 0, end = outputs.count, reach = rw_slide_reach(slide, 1);
    size_t starts = slide->input >= reach ? slide->input - reach + 1 : 0;
    while (first < end && rw_slide_position(slide, outputs.first + first, 0) >= starts)
        first++;
    while (first < end && rw_slide_position(slide, outputs.first + end - 1, 0) >= starts)
        end--;
    return (rw_span){first, end - first};
}

// What some outputs' windows read of one line.
static void gather_line(char *to, size_t stride, const rw_windows *given, const uint8_t *line,
                        rw_span outputs, item_form form) {
    const rw_windows windows = *given;
    const rw_slide *slide = &windows.x;
    size_t pixel_stride = windows.pixel_stride, step = slide->stride * pixel_stride;
    bool is_one_run = slide->dilation == 1 && pixel_stride == windows.channels;
    size_t runs = is_one_run ? 1 : slide->taps,
           length = windows.channels * (is_one_run ? slide->taps : 1);
    rw_span inner = line ? inner_outputs(slide, outputs) : (rw_span){0};
    for (size_t outer = 0; outer < outputs.count - inner.count; outer++) {
        size_t i = outer < inner.first ? outer : outer + inner.count;
        gather_taps(to + i * stride, &windows, line, rw_slide_position(slide, outputs.first + i, 0),
                    form);
    }
    if (!inner.count)
        return;
    const uint8_t *from =
        line + rw_slide_position(slide, outputs.first + inner.first, 0) * pixel_stride;
    uintptr_t reach = (uintptr_t)line + slide->input * pixel_stride + sizeof(short_run);
    bool are_short = length < VECTOR_BYTES && reach <= (uintptr_t)form.end;
    to += inner.first * stride;
    for (size_t run = 0; run < runs; run++, to += length, from += slide->dilation * pixel_stride)
        if (are_short)
            put_short_runs(to, stride, from, step, inner.count, length, form);
        else
            for (size_t i = 0; i < inner.count; i++)
                put_items(to + i * stride, from + i * step, length, form);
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
                part += x->taps * windows->channels;
            }
        done += outputs.count;
    }
}

// The row must be followed by padding, up to a whole vector.
static int32_t sum_row(const char *row, size_t words, int32_t zero) {
    ivec sums = {0};
    for (size_t word = 0; word < words; word += LANES)
        sums = vec_dot_words(ivec_load(row + 4 * word), 0x01010101 + (ivec){0}, sums);
    typedef uint32_t quarter __attribute__((vector_size(16)));
    quarter parts[LANES / 4], total = {0};
    memcpy(parts, &sums, sizeof parts);
    UNROLL for (size_t i = 0; i < LANES / 4; i++) total += parts[i];
    total += __builtin_shufflevector(total, total, 2, 3, 0, 1);
    uint32_t sum = total[0] + total[1];
    return (int32_t)(sum - 4 * (uint32_t)rw_round_up(words, LANES) * (uint32_t)zero);
}

INLINE bool start_words(const rw_byte_windows *pixels) {
    return pixels->is_signed == LEFT_IS_SIGNED &&
           ((uintptr_t)pixels->data | pixels->shape.pixel_stride) % 4 == 0;
}

INLINE rw_byte_rows point_at_words(const rw_byte_windows *from, rw_span pixels, void *scratch) {
    rw_windows words = from->shape;
    words.data = (const float *)from->data;
    words.pixel_stride /= 4;
    words.channels /= 4;
    words.padding_byte = (uint8_t)from->zero;
    rw_gemm left;
    KERNEL(point_at_windows)(&left, &words, pixels, scratch);
    return (rw_byte_rows){
        .count = pixels.count, left.left_stride, from->zero, .table = left.table, left.runs};
}

// Whether these windows are rows of words where they lie. Changing their form reads whole vectors.
INLINE bool lie_as_words(const rw_byte_windows *from, rw_span pixels) {
    const rw_windows *windows = &from->shape;
    size_t channels = windows->channels, last = pixels.first + pixels.count - 1;
    size_t read = rw_round_up(channels, HAS_DOT ? 4 : VECTOR_BYTES);
    return start_words(from) && rw_slide_is_identity(&windows->z) &&
           rw_slide_is_identity(&windows->y) && rw_slide_is_identity(&windows->x) &&
           (read == channels ||
            (uintptr_t)from->data + last * windows->pixel_stride + read <= (uintptr_t)from->end);
}

// ---- Levels with no dot product of words

INLINE const uint32_t *row_of(const rw_byte_rows *rows, size_t row) {
    return (const uint32_t *)rows->data + row * rows->stride;
}

INLINE void widen_rows(rw_byte_rows *given, size_t words, uint32_t *to, size_t stride) {
    const rw_byte_rows rows = *given;
    for (size_t row = 0; row < rows.count; row++)
        for (size_t word = 0; word < words; word += LANES) {
            ivec bytes = ivec_load(row_of(&rows, row) + word);
            ivec even = vec_half_of_words(bytes, 0, false),
                 odd = vec_half_of_words(bytes, 1, false);
            uint32_t *pairs = to + row * stride + 2 * word;
            ivec_store(pairs, __builtin_shufflevector(even, odd, ZIP(0)));
            ivec_store(pairs + LANES, __builtin_shufflevector(even, odd, ZIP(LANES / 2)));
        }
    given->data = to;
    given->stride = stride;
    given->form = RW_WIDENED_WORDS;
}

#if HAS_SHORT_SUMS
// Most of a layer's inputs lie near its zero point. So a row keeps seven bits of each byte's
// distance from `base`, and the few words where that is wrong are listed.
typedef struct narrowing {
    rw_byte_rows from;
    size_t words;
    uint8_t base;
    uint32_t *to;
    size_t stride;
    // A bit for each word, set for an outlier. A row takes `row_marks` bits.
    char *marks;
    size_t row_marks;
} narrowing;

// Returns the count of outliers.
static size_t narrow_words(narrowing job) {
    size_t count = 0;
    uint32_t last_lanes = (1U << (job.words + LANES - job.row_marks)) - 1;
    char *marks = job.marks;
    for (size_t row = 0; row < job.from.count; row++)
        for (size_t word = 0; word < job.words; word += LANES, marks += LANES / 8) {
            ivec moved = (ivec)((byte_vec)ivec_load(row_of(&job.from, row) + word) - job.base);
            ivec kept = moved & 0x7f7f7f7f;
            ivec_store(job.to + row * job.stride + word, kept);
            uint32_t inside = vec_lane_bits(kept == moved);
            uint32_t outside =
                ~inside & (word + LANES < job.words ? (1U << LANES) - 1 : last_lanes);
            memcpy(marks, &outside, LANES / 8);
            count += (size_t)__builtin_popcount(outside);
        }
    memset(marks, 0, sizeof(uint64_t));
    return count;
}

static void list_outliers(narrowing job, rw_outlier *list, const rw_outlier *end) {
    uint32_t last_row = UINT32_MAX, row_marks = (uint32_t)job.row_marks;
    for (uint32_t first = 0; list < end; first += 64) {
        uint64_t marks;
        memcpy(&marks, job.marks + first / 8, sizeof marks);
        for (; marks; marks &= marks - 1) {
            uint32_t place = first + (uint32_t)__builtin_ctzll(marks);
            uint32_t row = place / row_marks, word = place % row_marks, given;
            memcpy(&given, row_of(&job.from, row) + word, sizeof given);
            uint32_t differing = given ^ (job.to[row * job.stride + word] + job.base * 0x01010101U);
            *list++ = (rw_outlier){word, (differing & given) >> 7, (differing & ~given) >> 7,
                                   (uint16_t)row, (int16_t) - (row == last_row)};
            last_row = row;
        }
    }
}

// False if the outliers would cost more than short sums gain. `scratch` has twice the rows' room.
static bool narrow_rows(rw_byte_rows *rows, const rw_packed_bytes *right, uint32_t *scratch) {
    enum { FEWEST_ROWS = 6, FEWEST_WORDS = 8, MOST_WORDS = 1 << 30 };
    size_t stride = rw_gathered_row_bytes(right) / 4, room = rows->count * stride;
    if (rows->count < FEWEST_ROWS || right->words < FEWEST_WORDS || rows->count > UINT16_MAX ||
        room > MOST_WORDS)
        return false;
    // An outlier takes four words, and at most a fifth of the words are listed.
    const narrowing job = {*rows,
                           right->words,
                           (uint8_t)rw_lesser(rw_greater((size_t)rows->zero, 64) - 64, 128),
                           scratch,
                           stride,
                           (char *)(scratch + 2 * room - room / 8),
                           rw_round_up(right->words, LANES)};
    size_t count = narrow_words(job), vectors = rw_parts(right->columns, LANES);
    if (count * (5 * vectors + 24) > rows->count * (right->words - 4) * vectors)
        return false;
    rw_outlier *outliers = (rw_outlier *)(scratch + room);
    list_outliers(job, outliers, outliers + count);
    *rows = (rw_byte_rows){
        scratch,           rows->count,          stride, rows->zero - job.base, rows->sums,
        RW_NARROWED_WORDS, .outliers = outliers, count};
    return true;
}
#endif

rw_byte_rows INTEGER_KERNEL(gather_bytes)(const rw_byte_windows *from, rw_span pixels,
                                          const rw_packed_bytes *right, void *scratch) {
    int shift = 128 * (from->is_signed - LEFT_IS_SIGNED);
    size_t stride = rw_gathered_row_bytes(right), room = pixels.count * stride;
    char *gathered = scratch;
    rw_byte_rows rows = {gathered, pixels.count, stride / 4, .zero = from->zero + shift};
    const item_form form = {shift ? 0x80 : 0, (uint8_t)rows.zero, from->end};
    bool needs_padding = right->has_zeros && right->depth % VECTOR_BYTES;
    if (!needs_padding && lie_as_words(from, pixels)) {
        rows.data = from->data + pixels.first * from->shape.pixel_stride;
        rows.stride = from->shape.pixel_stride / 4;
    } else if (HAS_DOT && !right->has_zeros && start_words(from) && from->shape.channels % 4 == 0) {
        return point_at_words(from, pixels, scratch);
    } else {
        gather_windows(gathered, stride, from, pixels, form);
    }
    if (right->has_zeros) {
        int32_t *sums = (int32_t *)(gathered + 3 * room);
        for (size_t row = 0; needs_padding && row < pixels.count; row++)
            put_padding(gathered + row * stride + right->depth, VECTOR_BYTES, form);
        for (size_t row = 0; row < pixels.count; row++)
            sums[row] =
                sum_row((const char *)rows.data + 4 * row * rows.stride, right->words, rows.zero);
        rows.sums = sums;
    }
    uint32_t *changed = (uint32_t *)(gathered + room);
#if HAS_SHORT_SUMS
    if (narrow_rows(&rows, right, changed))
        return rows;
#endif
    if (!HAS_DOT)
        widen_rows(&rows, right->words, changed, stride / 2);
    return rows;
}
