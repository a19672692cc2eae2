// The interpreter of elementwise programs.
#include "kernels/integer_vector.h"

// The accumulator's vectors. A quarter of the registers leaves room for a source and constants.
#define SLOTS (REGISTERS / 4)
#define EACH_SLOT UNROLL for (int i = 0; i < SLOTS; i++)

// The part of a tile that the accumulator holds: 2^width vectors across, and as many rows as that
// leaves. So narrow tiles fill it as well as wide ones.
typedef struct block {
    size_t row, column;
    int width;
    const uint8_t *counts; // How many lanes of each slot lie in the tile; NULL if all do.
} block;
enum { WIDEST = SLOTS == 8 ? 3 : 2 };

// Each bit of a slot's number moves it along a row or down the rows.
typedef struct steps {
    size_t by_bit[3];
} steps;

INLINE steps steps_of(const block *at, size_t across, size_t down) {
    steps result;
    UNROLL for (int bit = 0; bit < 3; bit++) result.by_bit[bit] =
        bit < at->width ? across << bit : down << (bit - at->width);
    return result;
}

INLINE size_t offset_of(steps step, int slot) {
    return (slot & 1 ? step.by_bit[0] : 0) + (slot & 2 ? step.by_bit[1] : 0) +
           (slot & 4 ? step.by_bit[2] : 0);
}

INLINE void load(vec *to, const float *data, size_t stride, const block *at) {
    const float *from = data + at->row * stride + at->column;
    steps step = steps_of(at, LANES, stride);
    if (at->counts)
        EACH_SLOT to[i] =
            vec_load_partial(from + (at->counts[i] ? offset_of(step, i) : 0), at->counts[i]);
    else
        EACH_SLOT to[i] = vec_load(from + offset_of(step, i));
}

INLINE void store(float *data, size_t stride, const vec *from, const block *at) {
    float *to = data + at->row * stride + at->column;
    steps step = steps_of(at, LANES, stride);
    if (at->counts)
        EACH_SLOT vec_store_partial(to + (at->counts[i] ? offset_of(step, i) : 0), from[i],
                                    at->counts[i]);
    else
        EACH_SLOT vec_store(to + offset_of(step, i), from[i]);
}

INLINE const uint8_t *byte_tile_start(const rw_operand *operand, const rw_tile *tile) {
    return operand->bytes + tile->first_row * operand->row_stride + tile->first_column;
}

INLINE void load_bytes(vec *to, const rw_operand *operand, const rw_tile *tile, const block *at) {
    size_t stride = operand->row_stride;
    const uint8_t *from = byte_tile_start(operand, tile) + at->row * stride + at->column;
    steps step = steps_of(at, LANES, stride);
    int32_t flip = operand->kind == RW_AS_SIGNED_BYTE ? 0x80 : 0;
    ivec bytes[SLOTS];
    if (at->counts)
        EACH_SLOT bytes[i] =
            vec_load_bytes(from + (at->counts[i] ? offset_of(step, i) : 0), at->counts[i]);
    else
        EACH_SLOT bytes[i] = vec_load_bytes(from + offset_of(step, i), LANES);
    EACH_SLOT to[i] = __builtin_convertvector((bytes[i] ^ flip) - flip, vec);
}

INLINE void store_bytes(uint8_t *data, size_t stride, const vec *from, const block *at) {
    uint8_t *to = data + at->row * stride + at->column;
    steps step = steps_of(at, LANES, stride);
    if (at->counts)
        EACH_SLOT vec_store_bytes(to + (at->counts[i] ? offset_of(step, i) : 0),
                                  (ivec)(from[i] + ROUNDER), at->counts[i]);
    else
        EACH_SLOT vec_store_bytes(to + offset_of(step, i), (ivec)(from[i] + ROUNDER), LANES);
}

INLINE const float *tile_start(const rw_operand *operand, const rw_tile *tile) {
    return operand->data + tile->first_row * operand->row_stride +
           (operand->splat ? 0 : tile->first_column);
}

INLINE void load_operand(vec *to, const rw_operand *operand, const rw_tile *tile, const block *at) {
    if (operand->kind != RW_AS_FLOAT) {
        load_bytes(to, operand, tile, at);
        return;
    }
    const float *data = tile_start(operand, tile);
    if (!operand->splat) {
        load(to, data, operand->row_stride, at);
        return;
    }
    data += at->row * operand->row_stride;
    steps step = steps_of(at, 0, operand->row_stride);
    EACH_SLOT to[i] = vec_splat(data[!at->counts || at->counts[i] ? offset_of(step, i) : 0]);
}

INLINE vec truth(ivec mask) {
    return (vec)(mask & (ivec)vec_splat(1));
}

#define CASE(opcode, result)                                                                       \
    case opcode: EACH_SLOT a[i] = (result); break

INLINE void combine(const rw_instruction *now, vec *a, const vec *s, const vec *condition) {
    switch (now->opcode) {
        CASE(RW_DO_LOAD, s[i]);
        CASE(RW_DO_ADD, a[i] + s[i]);
        CASE(RW_DO_SUBTRACT, a[i] - s[i]);
        CASE(RW_DO_SUBTRACT_FROM, s[i] - a[i]);
        CASE(RW_DO_MULTIPLY, a[i] * s[i]);
        CASE(RW_DO_DIVIDE, a[i] / s[i]);
        CASE(RW_DO_DIVIDE_INTO, s[i] / a[i]);
        CASE(RW_DO_MAXIMUM, vec_maximum(s[i], a[i]));
        CASE(RW_DO_MINIMUM, vec_minimum(s[i], a[i]));
        CASE(RW_DO_LESS, truth(a[i] < s[i]));
        CASE(RW_DO_LESS_EQUAL, truth(a[i] <= s[i]));
        CASE(RW_DO_GREATER, truth(a[i] > s[i]));
        CASE(RW_DO_GREATER_EQUAL, truth(a[i] >= s[i]));
        CASE(RW_DO_EQUAL, truth(a[i] == s[i]));
        CASE(RW_DO_NOT_EQUAL, truth(a[i] != s[i]));
        CASE(RW_DO_SELECT, vec_select(condition[i] != 0, a[i], s[i]));
        CASE(RW_DO_LEAKY_RELU, vec_select(a[i] > 0, a[i], a[i] * s[i]));
    default: break;
    }
}

INLINE void transform(const rw_instruction *now, vec *a) {
    switch (now->opcode) {
        CASE(RW_DO_CLAMP, vec_clamp(a[i], now->value, now->limit));
        CASE(RW_DO_NEGATE, -a[i]);
        CASE(RW_DO_ABS, vec_abs(a[i]));
        CASE(RW_DO_SQUARE, a[i] * a[i]);
        CASE(RW_DO_ROUND, vec_round(a[i]));
        CASE(RW_DO_FLOOR, vec_floor(a[i]));
        CASE(RW_DO_QUANTIZE,
             vec_round_steps(a[i] * now->value, now->limit, now->index) - (ROUNDER - now->limit));
        CASE(RW_DO_DEQUANTIZE, (a[i] - now->limit) * now->value);
        CASE(RW_DO_SQRT, vec_sqrt(a[i]));
        CASE(RW_DO_RSQRT, 1 / vec_sqrt(a[i]));
        CASE(RW_DO_EXP, vec_exp(a[i]));
        CASE(RW_DO_LOG, vec_log(a[i]));
        CASE(RW_DO_TANH, vec_tanh(a[i]));
        CASE(RW_DO_SIGMOID, vec_sigmoid(a[i]));
        CASE(RW_DO_ERF, vec_erf(a[i]));
        CASE(RW_DO_ERFC, vec_erfc(a[i]));
        CASE(RW_DO_ELU, vec_elu(a[i]));
        CASE(RW_DO_SOFTPLUS, vec_softplus(a[i]));
        CASE(RW_DO_POWER, vec_power(a[i], now->value));
        CASE(RW_DO_SIN, vec_sinusoid(a[i], false));
        CASE(RW_DO_COS, vec_sinusoid(a[i], true));
        CASE(RW_DO_SWISH, vec_swish(a[i]));
        CASE(RW_DO_HARD_SWISH, vec_hard_swish(a[i]));
        CASE(RW_DO_GELU, vec_gelu(a[i]));
        CASE(RW_DO_GELU_TANH, vec_gelu_tanh(a[i]));
    default: break;
    }
}

// Runs `repeats` blocks, each after the last: along the row if they are one row high, else below.
static void run_blocks(const rw_program *program, const rw_operand *operands, const rw_tile *tile,
                       block at, size_t repeats) {
    vec temporaries[RW_MAX_TEMPORARIES][SLOTS];
    const rw_instruction *first = program->instructions;
    for (; repeats; repeats--) {
        vec a[SLOTS], s[SLOTS];
        if (tile->input)
            load(a, tile->input, tile->input_stride, &at);
        else
            EACH_SLOT a[i] = vec_splat(0);
        for (size_t next = 0; next < program->count; next++) {
            const rw_instruction *now = &first[next];
            if (now->source != RW_NO_SOURCE) {
                if (rw_reads_operand(now))
                    load_operand(s, &operands[now->index], tile, &at);
                else if (now->source == RW_FROM_VALUE)
                    EACH_SLOT s[i] = vec_splat(now->value);
                else
                    EACH_SLOT s[i] = temporaries[now->index][i];
                if (now->source == RW_FROM_QUANTIZED)
                    EACH_SLOT s[i] = vec_in_register((s[i] - now->limit) * now->value);
                combine(now, a, s, temporaries[now->condition]);
            } else if (now->opcode == RW_DO_KEEP) {
                EACH_SLOT temporaries[now->index][i] = a[i];
            } else if (now->opcode == RW_DO_STORE) {
                const rw_operand *to = &operands[now->index];
                store((float *)tile_start(to, tile), to->row_stride, a, &at);
            } else {
                transform(now, a);
            }
        }
        if (tile->bytes)
            store_bytes(tile->bytes, tile->output_stride, a, &at);
        else
            store(tile->output, tile->output_stride, a, &at);
        if (at.width == WIDEST)
            at.column += (size_t)SLOTS * LANES;
        else
            at.row += SLOTS >> at.width;
    }
}

// All rows of a strip that is at most 2^width vectors wide.
static void run_strip(const rw_program *program, const rw_operand *operands, const rw_tile *tile,
                      block at, size_t end_row, size_t columns) {
    size_t height = SLOTS >> at.width, whole = (end_row - at.row) / height;
    uint8_t counts[SLOTS];
    EACH_SLOT {
        size_t start = (size_t)(i & ((1 << at.width) - 1)) * LANES;
        counts[i] = start >= columns ? 0 : columns - start < LANES ? columns - start : LANES;
    }
    if (columns < (size_t)LANES << at.width)
        at.counts = counts;
    if (whole)
        run_blocks(program, operands, tile, at, whole);
    at.row += whole * height;
    if (at.row == end_row)
        return;
    EACH_SLOT if (at.row + (i >> at.width) >= end_row) counts[i] = 0;
    at.counts = counts;
    run_blocks(program, operands, tile, at, 1);
}

// The columns from `column` on, which are too few for a block of one row.
static void run_narrow(const rw_program *program, const rw_operand *operands, const rw_tile *tile,
                       size_t row, size_t end_row, size_t column) {
    for (int width = WIDEST - 1; column < tile->columns; width--) {
        size_t left = tile->columns - column, full = (size_t)LANES << width;
        // A strip that is nearly full is cheaper than the several narrower ones in its place.
        if (left + LANES <= full && width > 0)
            continue;
        size_t columns = left < full ? left : full;
        run_strip(program, operands, tile, (block){row, column, width, NULL}, end_row, columns);
        column += columns;
        width += width == 0;
    }
}

void KERNEL(program)(const rw_program *program, const rw_operand *operands, const rw_tile *tile) {
    const rw_instruction *first = program->instructions;
    if (program->table && program->count == 1 && first->opcode == RW_DO_LOAD &&
        operands[first->index].kind != RW_AS_FLOAT) {
        const rw_operand *from = &operands[first->index];
        KERNEL(look_up_bytes)(program->table, byte_tile_start(from, tile), from->row_stride, tile);
        return;
    }
    size_t wide = tile->columns / ((size_t)SLOTS * LANES);
    // Bands of rows keep the strips of one row together in the cache.
    const size_t band = (size_t)4 * SLOTS;
    for (size_t row = 0; row < tile->rows; row += band) {
        size_t end_row = row + band < tile->rows ? row + band : tile->rows;
        for (size_t each = row; wide && each < end_row; each++)
            run_blocks(program, operands, tile, (block){each, 0, WIDEST, NULL}, wide);
        run_narrow(program, operands, tile, row, end_row, wide * SLOTS * LANES);
    }
    if (program->table)
        KERNEL(look_up_bytes)(program->table, tile->bytes, tile->output_stride, tile);
}
