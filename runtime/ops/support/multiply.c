#include "ops/support/multiply.h"

enum { VECTOR_BYTES = 16, WIDE_STRIP = 8 }; // What every instruction set keeps in registers.

// Handles strips of `count` units, which are vectors or elements, from `column` on while they fit.
// Returns the first column left over.
#define DEFINE_STRIPS(name, element, unit, count)                                                  \
    static int64_t name(rw_matrix sum, rw_matrix left, rw_matrix right, int64_t rows,              \
                        int64_t depth, int64_t column, int64_t columns) {                          \
        typedef element scalar;                                                                    \
        typedef unit part;                                                                         \
        const int64_t width = sizeof(part[count]) / (sizeof(scalar));                              \
        for (; column + width <= columns; column += width)                                         \
            for (int64_t row = 0; row < rows; row++) {                                             \
                const scalar *a = (const scalar *)left.data + left.offset + row * left.stride;     \
                const scalar *b = (const scalar *)right.data + right.offset + column;              \
                part *y = (part *)((scalar *)sum.data + sum.offset + row * sum.stride + column);   \
                part strip[count] = {0};                                                           \
                for (int64_t k = 0; k < depth; k++) {                                              \
                    UNROLL for (int i = 0; i < (count); i++) {                                     \
                        strip[i] += a[k] * ((const part *)(b + k * right.stride))[i];              \
                    }                                                                              \
                }                                                                                  \
                UNROLL for (int i = 0; i < (count); i++) {                                         \
                    y[i] += strip[i];                                                              \
                }                                                                                  \
            }                                                                                      \
        return column;                                                                             \
    }
#define UNROLL _Pragma("GCC unroll 8")

#define DEFINE_MULTIPLY_ADD(name, element)                                                         \
    typedef element name##_vector                                                                  \
        __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(element)), may_alias));           \
    DEFINE_STRIPS(name##_wide, element, name##_vector, WIDE_STRIP)                                 \
    DEFINE_STRIPS(name##_narrow, element, name##_vector, 1)                                        \
    DEFINE_STRIPS(name##_single, element, element, 1)                                              \
    static void name(rw_matrix sum, rw_matrix left, rw_matrix right, int64_t rows, int64_t depth,  \
                     int64_t columns) {                                                            \
        int64_t column = name##_wide(sum, left, right, rows, depth, 0, columns);                   \
        column = name##_narrow(sum, left, right, rows, depth, column, columns);                    \
        name##_single(sum, left, right, rows, depth, column, columns);                             \
    }

DEFINE_MULTIPLY_ADD(multiply_floats, float)
DEFINE_MULTIPLY_ADD(multiply_doubles, double)
DEFINE_MULTIPLY_ADD(multiply_integers, uint64_t) // Wraps, which is right for signed ones too.

void rw_multiply_add(rw_dtype dtype, rw_matrix sum, rw_matrix left, rw_matrix right, int64_t rows,
                     int64_t depth, int64_t columns) {
    enum { PIECE = 128 }; // So many rows of a strip of `right` stay in the cache.
    for (; depth > 0; depth -= PIECE, left.offset += PIECE, right.offset += PIECE * right.stride) {
        int64_t piece = depth < PIECE ? depth : PIECE;
        if (dtype == RW_F32)
            multiply_floats(sum, left, right, rows, piece, columns);
        else if (dtype == RW_F64)
            multiply_doubles(sum, left, right, rows, piece, columns);
        else
            multiply_integers(sum, left, right, rows, piece, columns);
    }
}
