// The interpreter of elementwise programs. It takes a block of the tile at a time, and each
// instruction is one tight loop over that block, which stays in the first cache.
#ifndef __clang__
// On x86, GCC otherwise leaves independent chains of steps one after the other.
#pragma GCC optimize("schedule-insns", "sched-pressure")
#endif

#include "kernels/integer_vector.h"

enum { BLOCK = 512, MOST_REPEATS = 4 };

// A stretch of one row, or several whole rows. In a buffer they follow each other with no gap, so
// narrow tiles fill the vectors as well as wide ones.
typedef struct block {
    size_t row, column, rows, columns;
    size_t length; // In whole vectors' floats.
} block;

// A row's last vector may overhang.
typedef struct buffer {
    _Alignas(LINE_BYTES) float items[BLOCK + LANES];
} buffer;

// Loops over the lines of the block in memory, which are `columns` long. A dense block is
// one line.
#define EACH_LINE(stride)                                                                          \
    for (size_t lines = (stride) == at->columns ? 1 : at->rows,                                    \
                columns = (stride) == at->columns ? at->rows * at->columns : at->columns;          \
         lines--;)

// Whether memory with this stride can stand in for a buffer.
INLINE bool is_flat(const block *at, size_t stride) {
    return (at->rows == 1 || stride == at->columns) && at->rows * at->columns == at->length;
}

static const float *gather(buffer *spare, const float *from, size_t stride, const block *at) {
    float *to = spare->items;
    vec_store(to + at->length - LANES, (vec){0});
    EACH_LINE(stride) {
        ALONG_ROW(columns, vec_store(to + j, vec_load_lanes(from + j, lanes)));
        from += stride;
        to += columns;
    }
    return spare->items;
}

// `data` is the tile's. Returns where the block's elements are.
INLINE const float *fetch(buffer *spare, const float *data, size_t stride, const block *at) {
    const float *from = data + at->row * stride + at->column;
    return is_flat(at, stride) ? from : gather(spare, from, stride, at);
}

// The same for one number a row.
static const float *spread(buffer *spare, const float *data, size_t stride, const block *at) {
    vec_store(spare->items + at->length - LANES, (vec){0});
    data += at->row * stride;
    for (size_t row = 0, rows = at->rows, columns = at->columns; row < rows; row++) {
        vec value = vec_splat(data[row * stride]);
        for (size_t j = 0; j < columns; j += LANES)
            vec_store(spare->items + row * columns + j, value);
    }
    return spare->items;
}

INLINE const uint8_t *byte_tile_start(const rw_operand *operand, const rw_tile *tile) {
    return operand->bytes + tile->first_row * operand->row_stride + tile->first_column;
}

static const float *fetch_bytes(buffer *spare, const rw_operand *operand, const rw_tile *tile,
                                const block *at) {
    size_t stride = operand->row_stride;
    const uint8_t *from = byte_tile_start(operand, tile) + at->row * stride + at->column;
    int32_t flip = operand->kind == RW_AS_SIGNED_BYTE ? 0x80 : 0;
    float *to = spare->items;
    vec_store(to + at->length - LANES, (vec){0});
    EACH_LINE(stride) {
        ALONG_ROW(columns,
                  vec_store(to + j, __builtin_convertvector(
                                        (vec_load_bytes(from + j, lanes) ^ flip) - flip, vec)));
        from += stride;
        to += columns;
    }
    return spare->items;
}

static void put(float *data, size_t stride, const float *from, const block *at) {
    float *to = data + at->row * stride + at->column;
    EACH_LINE(stride) {
        ALONG_ROW(columns, vec_store_lanes(to + j, vec_load_lanes(from + j, lanes), lanes));
        from += columns;
        to += stride;
    }
}

// `last` is the instruction that quantizes the floats, or NULL if they are whole numbers already.
static void put_bytes(const rw_tile *tile, const float *from, const rw_instruction *last,
                      const block *at) {
    size_t stride = tile->output_stride;
    uint8_t *to = tile->bytes + at->row * stride + at->column;
    const rw_instruction how = last ? *last : (rw_instruction){0};
    EACH_LINE(stride) {
        size_t done = 0;
        for (; last && done + sizeof(byte_vec) <= columns; done += sizeof(byte_vec)) {
            vec steps[4];
            UNROLL for (size_t i = 0; i < 4; i++) steps[i] =
                vec_load(from + done + i * LANES) * how.value;
            byte_vec bytes = vec_quantize_four(steps, how.limit, how.index);
            memcpy(to + done, &bytes, sizeof bytes);
        }
        for (; done < columns; done += LANES) {
            size_t lanes = rw_lesser(LANES, columns - done);
            vec x = vec_load_partial(from + done, lanes);
            vec_store_bytes(to + done,
                            last ? vec_quantize(x * how.value, how.limit, how.index)
                                 : (ivec)(x + ROUNDER),
                            lanes);
        }
        from += columns;
        to += stride;
    }
}

INLINE const float *tile_start(const rw_operand *operand, const rw_tile *tile) {
    return operand->data + tile->first_row * operand->row_stride +
           (operand->splat ? 0 : tile->first_column);
}

INLINE const float *fetch_operand(buffer *spare, const rw_operand *operand, const rw_tile *tile,
                                  const block *at) {
    if (operand->kind != RW_AS_FLOAT)
        return fetch_bytes(spare, operand, tile, at);
    return operand->splat ? spread(spare, tile_start(operand, tile), operand->row_stride, at)
                          : fetch(spare, tile_start(operand, tile), operand->row_stride, at);
}

INLINE vec truth(ivec mask) {
    return (vec)(mask & (ivec)vec_splat(1));
}

// The source moves on by `step` floats for each vector, which is 0 for a single value.
#define CASE(opcode, result)                                                                       \
    case opcode:                                                                                   \
        _Pragma("GCC unroll 2") for (size_t j = 0; j < length; j += LANES, source += step) {       \
            __attribute__((unused)) vec a = vec_load(from + j), s = vec_load(source);              \
            vec_store(to + j, (result));                                                           \
        }                                                                                          \
        break

INLINE void combine(rw_instruction now, float *to, const float *from, const float *source,
                    size_t step, const float *condition, size_t length) {
    switch (now.opcode) {
        CASE(RW_DO_LOAD, s);
        CASE(RW_DO_ADD, a + s);
        CASE(RW_DO_SUBTRACT, a - s);
        CASE(RW_DO_SUBTRACT_FROM, s - a);
        CASE(RW_DO_MULTIPLY, a * s);
        CASE(RW_DO_DIVIDE, a / s);
        CASE(RW_DO_DIVIDE_INTO, s / a);
        CASE(RW_DO_MAXIMUM, vec_maximum(s, a));
        CASE(RW_DO_MINIMUM, vec_minimum(s, a));
        CASE(RW_DO_LESS, truth(a < s));
        CASE(RW_DO_LESS_EQUAL, truth(a <= s));
        CASE(RW_DO_GREATER, truth(a > s));
        CASE(RW_DO_GREATER_EQUAL, truth(a >= s));
        CASE(RW_DO_EQUAL, truth(a == s));
        CASE(RW_DO_NOT_EQUAL, truth(a != s));
        CASE(RW_DO_SELECT, vec_select(vec_load(condition + j) != 0, a, s));
        CASE(RW_DO_LEAKY_RELU, vec_select(a > 0, a, a * s));
    default: break;
    }
}

#undef CASE
#define CASE(opcode, result)                                                                       \
    case opcode:                                                                                   \
        for (; j < length; j += LANES) {                                                           \
            vec a = vec_load(from + j);                                                            \
            vec_store(to + j, (result));                                                           \
        }                                                                                          \
        break

// A network spends its time on these, whose long chains of steps run best several abreast.
enum { ABREAST = 4 };
#define WIDE_CASE(opcode, function)                                                                \
    case opcode:                                                                                   \
        for (; j + (size_t)ABREAST * LANES <= length; j += (size_t)ABREAST * LANES) {              \
            vec results[ABREAST];                                                                  \
            UNROLL for (size_t i = 0; i < ABREAST; i++) results[i] =                               \
                function(vec_load(from + j + i * LANES));                                          \
            UNROLL for (size_t i = 0; i < ABREAST; i++) vec_store(to + j + i * LANES, results[i]); \
        }                                                                                          \
        break

static void transform(const rw_instruction *instruction, float *to, const float *from,
                      size_t length) {
    const rw_instruction now = *instruction;
    size_t j = 0;
    switch (now.opcode) {
        WIDE_CASE(RW_DO_SWISH, vec_swish);
        WIDE_CASE(RW_DO_GELU, vec_gelu);
        WIDE_CASE(RW_DO_GELU_TANH, vec_gelu_tanh);
    default: break;
    }
    switch (now.opcode) {
        CASE(RW_DO_CLAMP, vec_clamp(a, now.value, now.limit));
        CASE(RW_DO_NEGATE, -a);
        CASE(RW_DO_ABS, vec_abs(a));
        CASE(RW_DO_SQUARE, a * a);
        CASE(RW_DO_ROUND, vec_round(a));
        CASE(RW_DO_FLOOR, vec_floor(a));
        CASE(RW_DO_QUANTIZE,
             vec_round_steps(a * now.value, now.limit, now.index) - (ROUNDER - now.limit));
        CASE(RW_DO_DEQUANTIZE, (a - now.limit) * now.value);
        CASE(RW_DO_SQRT, vec_sqrt(a));
        CASE(RW_DO_RSQRT, 1 / vec_sqrt(a));
        CASE(RW_DO_EXP, vec_exp(a));
        CASE(RW_DO_LOG, vec_log(a));
        CASE(RW_DO_TANH, vec_tanh(a));
        CASE(RW_DO_SIGMOID, vec_sigmoid(a));
        CASE(RW_DO_ERF, vec_erf(a));
        CASE(RW_DO_ERFC, vec_erfc(a));
        CASE(RW_DO_ELU, vec_elu(a));
        CASE(RW_DO_SOFTPLUS, vec_softplus(a));
        CASE(RW_DO_POWER, vec_power(a, now.value));
        CASE(RW_DO_SIN, vec_sinusoid(a, false));
        CASE(RW_DO_COS, vec_sinusoid(a, true));
        CASE(RW_DO_SWISH, vec_swish(a));
        CASE(RW_DO_HARD_SWISH, vec_hard_swish(a));
        CASE(RW_DO_GELU, vec_gelu(a));
        CASE(RW_DO_GELU_TANH, vec_gelu_tanh(a));
    default: break;
    }
}

typedef struct machine {
    buffer accumulator, source, temporaries[RW_MAX_TEMPORARIES];
    // The first operands, if they are the same in all rows, as the first block found them.
    buffer repeats[MOST_REPEATS];
} machine;

// Returns where the instruction's source is, and sets the step through it.
INLINE const float *find_source(machine *state, const rw_instruction *now,
                                const rw_operand *operands, const rw_tile *tile, const block *at,
                                size_t *step) {
    *step = now->source == RW_FROM_VALUE ? 0 : LANES;
    buffer *spare = now->opcode == RW_DO_LOAD && *step ? &state->accumulator : &state->source;
    if (now->source == RW_FROM_TEMPORARY)
        return state->temporaries[now->index].items;
    if (now->source == RW_FROM_VALUE) {
        vec_store(spare->items, vec_splat(now->value));
        return spare->items;
    }
    const rw_operand *operand = &operands[now->index];
    const float *found;
    if (now->index < MOST_REPEATS && !operand->row_stride && tile->columns <= BLOCK / 2 &&
        tile->rows > 1) {
        buffer *kept = &state->repeats[now->index];
        found = at->row ? kept->items : fetch_operand(kept, operand, tile, at);
    } else {
        found = fetch_operand(spare, operand, tile, at);
    }
    if (now->source != RW_FROM_QUANTIZED)
        return found;
    transform(&(rw_instruction){RW_DO_DEQUANTIZE, .value = now->value, .limit = now->limit},
              spare->items, found, at->length);
    return spare->items;
}

// The accumulator is read where it lies, and the last instruction writes to the output if it can.
static void run_block(machine *state, const rw_program *program, const rw_operand *operands,
                      const rw_tile *tile, const block *at) {
    static const buffer zeros;
    const float *from =
        tile->input ? fetch(&state->accumulator, tile->input, tile->input_stride, at) : zeros.items;
    float *end = !tile->bytes && is_flat(at, tile->output_stride)
                     ? tile->output + at->row * tile->output_stride + at->column
                     : state->accumulator.items;
    for (size_t next = 0; next < program->count; next++) {
        const rw_instruction *now = &program->instructions[next];
        bool is_last = next + 1 == program->count;
        float *to = is_last ? end : state->accumulator.items;
        if (now->source != RW_NO_SOURCE) {
            size_t step;
            const float *source = find_source(state, now, operands, tile, at, &step);
            if (now->opcode == RW_DO_LOAD && step) {
                from = source;
                continue;
            }
            combine(*now, to, from, source, step, state->temporaries[now->condition].items,
                    at->length);
        } else if (now->opcode == RW_DO_KEEP) {
            to = state->temporaries[now->index].items;
            combine((rw_instruction){.opcode = RW_DO_LOAD}, to, from, from, LANES, NULL,
                    at->length);
            continue;
        } else if (now->opcode == RW_DO_STORE) {
            const rw_operand *target = &operands[now->index];
            put((float *)tile_start(target, tile), target->row_stride, from, at);
            continue;
        } else if (now->opcode == RW_DO_QUANTIZE && is_last && tile->bytes) {
            put_bytes(tile, from, now, at);
            return;
        } else {
            transform(now, to, from, at->length);
        }
        from = to;
    }
    if (tile->bytes)
        put_bytes(tile, from, NULL, at);
    else if (from != end || end == state->accumulator.items)
        put(tile->output, tile->output_stride, from, at);
}

// An activation alone, as most epilogues are, needs no blocks if its lines are whole vectors.
static bool transform_tile(const rw_program *program, const rw_tile *tile) {
    bool is_dense = tile->input_stride == tile->columns && tile->output_stride == tile->columns;
    size_t lines = is_dense ? 1 : tile->rows, length = tile->columns * (is_dense ? tile->rows : 1);
    if (program->count != 1 || program->instructions->opcode < RW_DO_CLAMP || !tile->input ||
        tile->bytes || length % LANES || length < (size_t)ABREAST * LANES)
        return false;
    for (size_t line = 0; line < lines; line++)
        transform(program->instructions, tile->output + line * tile->output_stride,
                  tile->input + line * tile->input_stride, length);
    return true;
}

void KERNEL(program)(const rw_program *program, const rw_operand *operands, const rw_tile *tile) {
    const rw_instruction *first = program->instructions;
    if (program->table && program->count == 1 && first->opcode == RW_DO_LOAD &&
        operands[first->index].kind != RW_AS_FLOAT) {
        const rw_operand *from = &operands[first->index];
        KERNEL(look_up_bytes)(program->table, byte_tile_start(from, tile), from->row_stride, tile);
        return;
    }
    if (transform_tile(program, tile))
        return;
    machine state;
    size_t height = tile->columns && tile->columns < BLOCK ? BLOCK / (unsigned)tile->columns : 1;
    for (size_t row = 0; row < tile->rows; row += height)
        for (size_t column = 0; column < tile->columns; column += BLOCK) {
            block at = {row, column, rw_lesser(height, tile->rows - row),
                        .columns = rw_lesser(BLOCK, tile->columns - column)};
            at.length = rw_round_up(at.rows * at.columns, LANES);
            run_block(&state, program, operands, tile, &at);
        }
    if (program->table)
        KERNEL(look_up_bytes)(program->table, tile->bytes, tile->output_stride, tile);
}
