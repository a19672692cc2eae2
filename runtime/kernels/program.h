// Programs: chains of float32 elementwise ops that run over a tile in one pass.
//
// The machine has one accumulator, which starts as the tile's input and ends as its output. It
// holds many vectors, so an instruction is decoded once for all of them.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { RW_MAX_TEMPORARIES = 16, RW_MAX_OPERANDS = 32 };

// `a` is the accumulator and `s` the instruction's source. Truth is 1 and falsehood 0.
typedef enum rw_opcode {
    RW_DO_LOAD,          // s
    RW_DO_ADD,           // a + s
    RW_DO_SUBTRACT,      // a - s
    RW_DO_SUBTRACT_FROM, // s - a
    RW_DO_MULTIPLY,      // a * s
    RW_DO_DIVIDE,        // a / s
    RW_DO_DIVIDE_INTO,   // s / a
    RW_DO_MAXIMUM,       // A NaN on either side is kept.
    RW_DO_MINIMUM,
    RW_DO_LESS, // a < s
    RW_DO_LESS_EQUAL,
    RW_DO_GREATER,
    RW_DO_GREATER_EQUAL,
    RW_DO_EQUAL,
    RW_DO_NOT_EQUAL,
    RW_DO_SELECT,     // temporary `condition` ? a : s
    RW_DO_LEAKY_RELU, // a > 0 ? a : a * s

    // The rest have no source.
    RW_DO_KEEP,  // Copies a to temporary `index`.
    RW_DO_STORE, // Copies a to operand `index`, which must be full and writable.
    RW_DO_CLAMP, // To [value, limit], keeping NaN: Relu, Relu6 and clips.
    RW_DO_NEGATE,
    RW_DO_ABS,
    RW_DO_SQUARE,
    RW_DO_ROUND, // To the nearest integer, or the even one of two.
    RW_DO_FLOOR,
    // As an rw_quantizer with the multiplier `value` and the zero point `limit`, signed if `index`.
    RW_DO_QUANTIZE,
    RW_DO_DEQUANTIZE, // (a - limit) * value
    RW_DO_SQRT,
    RW_DO_RSQRT,
    RW_DO_EXP,
    RW_DO_LOG,
    RW_DO_TANH,
    RW_DO_SIGMOID,
    RW_DO_ERF,
    RW_DO_ERFC,
    RW_DO_ELU,
    RW_DO_SOFTPLUS,
    RW_DO_POWER, // To `value`, which is no integer.
    RW_DO_SIN,
    RW_DO_COS,
    RW_DO_SWISH,
    RW_DO_HARD_SWISH,
    RW_DO_GELU,
    RW_DO_GELU_TANH,
} rw_opcode;

typedef enum rw_source {
    RW_NO_SOURCE,
    RW_FROM_VALUE,     // The instruction's own `value`.
    RW_FROM_OPERAND,   // Operand `index`.
    RW_FROM_TEMPORARY, // Temporary `index`.
    RW_FROM_QUANTIZED, // (operand `index` - limit) * value
} rw_source;

typedef struct rw_instruction {
    uint8_t opcode; // An rw_opcode.
    uint8_t source; // An rw_source.
    uint8_t index, condition;
    float value, limit;
} rw_instruction;

static inline bool rw_reads_operand(const rw_instruction *instruction) {
    return instruction->source == RW_FROM_OPERAND || instruction->source == RW_FROM_QUANTIZED;
}

typedef struct rw_program {
    const rw_instruction *instructions;
    size_t count;
    const uint8_t *table; // If set, the result is bytes, and each is replaced by its entry here.
} rw_program;

// What memory holds for each float. Only whole numbers in range may be stored as bytes.
typedef enum rw_operand_kind { RW_AS_FLOAT, RW_AS_BYTE, RW_AS_SIGNED_BYTE } rw_operand_kind;

// Its element for (row, column) is data[row * row_stride + (splat ? 0 : column)]. So a scalar is
// {p, 0, true}, a bias {p, 0, false}, one value a row {p, 1, true} and a residual {p, n, false}.
typedef struct rw_operand {
    const float *data;
    size_t row_stride;
    bool splat;
    uint8_t kind; // An rw_operand_kind. Bytes lie at `bytes`, and cannot be stored to or splat.
    const uint8_t *bytes;
} rw_operand;

typedef struct rw_tile {
    const float *input; // At the tile's first element. May be `output`, or NULL for zeros.
    float *output;
    size_t input_stride, output_stride; // From row to row, in floats.
    size_t rows, columns;
    size_t first_row, first_column; // Where the tile lies in the operands.
    uint8_t *bytes;                 // If set, in place of `output`, whose stride then counts bytes.
} rw_tile;
