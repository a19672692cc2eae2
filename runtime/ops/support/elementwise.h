// An elementwise op is one expression, made into a loop over a dense row for each wide type.
#pragma once

#include "ops/elements.h"
#include "ops/support/vectorize.h"

enum { RW_MAX_ROW_OPERANDS = 3 };

typedef struct rw_row {
    void *result;
    const void *operands[RW_MAX_ROW_OPERANDS]; // Those that the op lacks repeat the first.
    int64_t length;
    int bits;          // In an element of the operands' own dtype.
    float parameter;   // The op's float attribute.
    const char *fault; // A row sets this if the data is wrong.
} rw_row;

typedef void rw_row_function(rw_row *row);

typedef struct rw_elementwise {
    rw_row_function *f32, *f64, *i64, *u64; // NULL where the op has no meaning.
    rw_row_function *i32, *truths;          // Optional: these spare indices and masks the widening.
    bool is_predicate;                      // Its rows give bool.
    const char *parameter;
    rw_element_function *symbolic; // May be NULL.
} rw_elementwise;

// The expression reads `x`, `y` and `z`, of the type `number`, and `row`.
#define RW_ROW(name, result_type, operand_type, ...)                                               \
    static void name(rw_row *row) {                                                                \
        typedef operand_type number;                                                               \
        typedef result_type outcome;                                                               \
        outcome *results = row->result;                                                            \
        const number *xs = row->operands[0], *ys = row->operands[1], *zs = row->operands[2];       \
        for (int64_t i = 0, length = row->length; i < length; i++) {                               \
            __attribute__((unused)) number x = xs[i], y = ys[i], z = zs[i];                        \
            results[i] = (outcome)(__VA_ARGS__);                                                   \
        }                                                                                          \
    }

#define RW_REAL_ROWS(name, ...)                                                                    \
    RW_ROW(name##_f32, float, float, __VA_ARGS__) RW_ROW(name##_f64, double, double, __VA_ARGS__)
#define RW_INTEGER_ROWS(name, ...)                                                                 \
    RW_ROW(name##_i64, int64_t, int64_t, __VA_ARGS__)                                              \
    RW_ROW(name##_u64, uint64_t, uint64_t, __VA_ARGS__)
#define RW_NUMBER_ROWS(name, ...) RW_REAL_ROWS(name, __VA_ARGS__) RW_INTEGER_ROWS(name, __VA_ARGS__)

// Unsigned arithmetic wraps, and gives the same bits for signed numbers.
#define RW_WRAPPING_ROWS(name, ...)                                                                \
    RW_REAL_ROWS(name, __VA_ARGS__) RW_ROW(name##_u64, uint64_t, uint64_t, __VA_ARGS__)

// The fields of an rw_elementwise for each of those.
#define RW_REALS(name) .f32 = name##_f32, .f64 = name##_f64
#define RW_INTEGERS(name) .i64 = name##_i64, .u64 = name##_u64
#define RW_NUMBERS(name) RW_REALS(name), RW_INTEGERS(name)
#define RW_BITS(name) .i64 = name##_u64, .u64 = name##_u64
#define RW_WRAPPING(name) RW_REALS(name), RW_BITS(name)
#define RW_INDICES(name) .i32 = name##_i32

#define RW_ELEMENTWISE_OP(name, ...)                                                               \
    {                                                                                              \
        name, rw_infer_elementwise, rw_evaluate_elementwise, .detail = &(const rw_elementwise) {   \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

bool rw_infer_elementwise(rw_inference *call);
bool rw_evaluate_elementwise(rw_evaluation *call);

// Fills the call's first output from operands that broadcast to it. One of them may be that output.
bool rw_apply_elementwise(rw_evaluation *call, const rw_elementwise *op,
                          const rw_tensor *const *operands, int count);
