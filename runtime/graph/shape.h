// Sizes and shapes, known or symbolic. Both are interned in a normal form, so `==` proves two of
// them equal; `!=` proves nothing unless both are known.
#pragma once

#include "graph/arena.h"

#include <rwc/tensor.h>

// An integer: itself if known, else the number of a polynomial over symbols. Those numbers lie in a
// band of negative values that no real graph uses, so `size >= 0` also means that a size is known.
typedef int64_t rw_dim;
#define RW_DIM_BAND (-((int64_t)3 << 61))
#define RW_DIM_BAND_WIDTH ((uint64_t)1 << 32)

static inline bool rw_dim_is_known(rw_dim dim) {
    return (uint64_t)dim - (uint64_t)RW_DIM_BAND >= RW_DIM_BAND_WIDTH;
}

typedef struct rw_shape {
    int rank;      // -1 if unknown: the whole shape is then one symbol.
    int64_t count; // Of elements, or -1 if a size is unknown or there are too many.
    const rw_dim *dims;
} rw_shape;

// The table that interns them.
typedef struct rw_shapes rw_shapes;
rw_shapes *rw_shapes_create(rw_arena *arena);

// A number that no other value with symbols in this table has.
uint32_t rw_shapes_new_identity(rw_shapes *shapes);

// A symbol is an unknown function, named by `tag`, of `arguments`: equal calls give the same one. A
// size is known not to be negative; an integer can be anything.
rw_dim rw_dim_unknown_size(rw_shapes *shapes, const char *tag, const rw_dim *arguments, int count);
rw_dim rw_dim_unknown_integer(rw_shapes *shapes, const char *tag, const rw_dim *arguments,
                              int count);

// Any integer from a tensor or an attribute, even one inside the band.
rw_dim rw_dim_of(rw_shapes *shapes, int64_t value);

// A result that would overflow is a symbol, and so is a quotient by zero.
rw_dim rw_dim_add(rw_shapes *shapes, rw_dim a, rw_dim b);
rw_dim rw_dim_subtract(rw_shapes *shapes, rw_dim a, rw_dim b);
rw_dim rw_dim_multiply(rw_shapes *shapes, rw_dim a, rw_dim b);
rw_dim rw_dim_floor_divide(rw_shapes *shapes, rw_dim a, rw_dim b);
rw_dim rw_dim_ceil_divide(rw_shapes *shapes, rw_dim a, rw_dim b); // For b > 0.
rw_dim rw_dim_floor_modulo(rw_shapes *shapes, rw_dim a, rw_dim b);
rw_dim rw_dim_min(rw_shapes *shapes, rw_dim a, rw_dim b);
rw_dim rw_dim_max(rw_shapes *shapes, rw_dim a, rw_dim b);
rw_dim rw_dim_product(rw_shapes *shapes, const rw_dim *dims, int count);

// These are true only where it is certain.
bool rw_dim_is_nonnegative(const rw_shapes *shapes, rw_dim dim);
bool rw_dim_at_most(rw_shapes *shapes, rw_dim a, rw_dim b);
bool rw_dim_differ(rw_shapes *shapes, rw_dim a, rw_dim b);

// For two sizes that must be equal, or must broadcast. False if they cannot.
bool rw_dim_merge(rw_dim a, rw_dim b, rw_dim *result);
bool rw_dim_broadcast(rw_shapes *shapes, rw_dim a, rw_dim b, rw_dim *result);

// Past RW_MAX_RANK, the shape has an unknown rank.
const rw_shape *rw_shape_of(rw_shapes *shapes, int rank, const rw_dim *dims);
const rw_shape *rw_shape_unknown(rw_shapes *shapes, const char *tag, const rw_dim *arguments,
                                 int count);

// Stands for the shape among a symbol's arguments.
rw_dim rw_shape_key(const rw_shape *shape);

// `shape`, which an op needs to have `rank`: an unknown one gets a symbol for each axis. NULL if it
// has another rank.
const rw_shape *rw_shape_with_rank(rw_shapes *shapes, const rw_shape *shape, int rank);

rw_dim rw_shape_size(rw_shapes *shapes, const rw_shape *shape); // Its element count.

// NULL if they cannot be equal, or cannot broadcast. Broadcasting is associative, commutative and
// idempotent even on unknown shapes.
const rw_shape *rw_shape_merge(rw_shapes *shapes, const rw_shape *a, const rw_shape *b);
const rw_shape *rw_shape_broadcast(rw_shapes *shapes, const rw_shape *a, const rw_shape *b);

// Such as "[?,4]".
rw_text rw_shape_text(const rw_shape *shape);
