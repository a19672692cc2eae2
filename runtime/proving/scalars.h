// One element of a tensor, as an expression over the elements of the inputs. Scalars are interned,
// so `==` proves two of them equal.
#pragma once

#include "graph/graph.h"
#include "terms/map.h"

typedef enum rw_scalar_kind {
    RW_S_VARIABLE, // Element `integer` of the input `source`.
    RW_S_NUMBER,
    // IEEE's operations, or those of integers that wrap. A quotient of integers is truncated.
    RW_S_ADD,
    RW_S_MULTIPLY,
    RW_S_DIVIDE,
    RW_S_REMAINDER,
    RW_S_NEGATE,
    RW_S_MAGNITUDE,
    RW_S_ROOT,
    RW_S_FLOOR,
    RW_S_CEILING,
    RW_S_TRUNCATE,
    RW_S_NEAREST,
    RW_S_BIT_AND,
    RW_S_BIT_OR,
    RW_S_BIT_XOR,
    RW_S_BIT_NOT,
    RW_S_LESS,
    RW_S_AT_MOST,
    RW_S_EQUAL,
    RW_S_NOT,
    RW_S_AND,
    RW_S_OR,
    RW_S_IF,
    RW_S_CAST,
    RW_S_SUM,     // Of any number of terms, added up in a way that only `name` tells.
    RW_S_ROUNDED, // Its argument as a real number, worked out in a way that only `name` tells.
    RW_S_OPAQUE,  // Nothing is known of the function `name` but that it is one.
    RW_S_OP,      // The elementwise op `name`, which has a formula.
} rw_scalar_kind;

typedef struct rw_scalar {
    rw_scalar_kind kind;
    rw_dtype dtype;
    const char *name;
    const void *source;
    union {
        double real;
        int64_t integer;
    };
    int count;
    const struct rw_scalar *const *arguments;
    bool steps; // It can turn the last digit of an argument into a whole step.

    int id; // From 0 on, in the order of making.
    const struct rw_scalar *spelled, *unfolded;
} rw_scalar;

// What one side of a rewrite does that its values, as real numbers, do not show.
typedef struct rw_conduct {
    RW_ARRAY(const rw_scalar *) risks; // For some values of each, the evaluation fails.
    double coarsest;                   // The epsilon of its float dtypes.
    bool keeps_small_digits;           // By Log1p or Expm1.
    bool has_inverse_half_power;       // Which gives 0 for -inf, where a root gives NaN.
} rw_conduct;

// Start with only `arena` set. Whatever takes one of these gives up by RW_GIVE_UP.
typedef struct rw_scalars {
    rw_arena *arena;
    rw_table table;
    rw_map formulas;
    int count;
    int64_t work;
    rw_conduct conduct; // Of the ops since it was last cleared.
} rw_scalars;

#define RW_GIVE_UP(arena, ...) rw_unwind(arena, RW_UNSUPPORTED, __VA_ARGS__)

// ---- scalars.c

// Counts steps against a limit, past which it unwinds with RW_NO_MEMORY.
void rw_spend(rw_scalars *all, int64_t steps);

const rw_scalar *rw_scalar_of(rw_scalars *all, rw_scalar outline);
const rw_scalar *rw_variable_scalar(rw_scalars *all, rw_dtype dtype, const void *source,
                                    int64_t index);
const rw_scalar *rw_number_scalar(rw_scalars *all, rw_dtype dtype, double number); // Rounds it.
const rw_scalar *rw_element_scalar(rw_scalars *all, const rw_tensor *tensor, int64_t index);
const rw_scalar *rw_cast_scalar(rw_scalars *all, const rw_scalar *from, rw_dtype dtype);

// One of the kinds from RW_S_ADD to RW_S_IF. Arguments that it lacks are NULL.
const rw_scalar *rw_operate(rw_scalars *all, rw_scalar_kind kind, const rw_scalar *a,
                            const rw_scalar *b, const rw_scalar *c);

// RW_S_SUM, RW_S_ROUNDED or RW_S_OPAQUE, of the first argument's dtype.
const rw_scalar *rw_named_scalar(rw_scalars *all, rw_scalar_kind kind, const char *name,
                                 const rw_scalar *const *arguments, int count);

void rw_sort_scalars(const rw_scalar **items, size_t count);
bool rw_scalar_equals(const rw_scalar *of, double number);

// The float32 that a 16-bit float is computed in. Other scalars stay.
const rw_scalar *rw_widened(rw_scalars *all, const rw_scalar *of);

// The very steps of the plain evaluation, with no RW_S_OP left, in a form that many equal
// expressions share.
const rw_scalar *rw_spelled(rw_scalars *all, const rw_scalar *of);

// ---- formulas.c

// Whether the evaluator computes each result of the op from one element of each operand.
bool rw_has_scalar_meaning(const rw_op *op);

// One result of such a node. `parameter` stands for its float attribute; NULL takes the node's own.
const rw_scalar *rw_node_scalar(rw_scalars *all, const rw_node *node,
                                const rw_scalar *const *operands, const rw_scalar *parameter);

// Likewise for the prelude's op of this name, which must have a formula.
const rw_scalar *rw_op_scalar(rw_scalars *all, const char *name, const rw_scalar *const *operands,
                              int count);

// Of an RW_S_OP: the formula by which it is computed, on these arguments.
const rw_scalar *rw_computation_of(rw_scalars *all, const rw_scalar *op,
                                   const rw_scalar *const *arguments);

// Of an RW_S_OP: what it is in real arithmetic, and whether that has cases.
const rw_scalar *rw_unfolded(rw_scalars *all, const rw_scalar *op);
bool rw_is_piecewise(const rw_scalar *op);
