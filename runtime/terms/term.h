// What the files of this folder share.
#pragma once

#include "terms/scope.h"

// No list is longer, so that a rule cannot turn a large tensor into a far larger list.
enum { RW_MAX_LIST = 1 << 22 };

// A built-in function, as dsl/prelude/functions.rw declares it.
#define RW_FUNCTION(name, ...)                                                                     \
    RW_API rw_term rw_fn_##name(__attribute__((unused)) rw_scope *scope, ##__VA_ARGS__)

static inline bool rw_is_undecided(rw_term term) {
    return term.kind == RW_TERM_UNDECIDED;
}

// Returns from the caller with the term, if it is undecided.
#define RW_PASS_ON(term)                                                                           \
    do {                                                                                           \
        if (rw_is_undecided(term))                                                                 \
            return term;                                                                           \
    } while (0)

static inline rw_term rw_list_term(const rw_term *items, int count) {
    return (rw_term){.kind = RW_TERM_LIST, .count = count, .items = items};
}

static inline rw_term rw_shape_term(const rw_shape *shape) {
    return shape ? (rw_term){.kind = RW_TERM_SHAPE, .shape = shape}
                 : rw_undecided("there is no such shape");
}

// A float's `count` says how it compares. It is 0 for a number taken at its word, a dtype for one
// that was stored in that dtype, and minus the dtype for one computed from such a number.
static inline rw_term rw_stored_float(double real, rw_dtype dtype) {
    return (rw_term){.kind = RW_TERM_FLOAT, .count = (int)dtype, .real = real};
}

// ---- convert.c

// The tensor of a constant value or of a tensor term, if it has real or integer data; or NULL.
const rw_tensor *rw_term_tensor(rw_term term);

// Likewise, where only which elements occur matters: of a compact constant, its start.
const rw_tensor *rw_term_sample(rw_term term);
rw_term rw_tensor_element(rw_scope *scope, const rw_tensor *tensor, int64_t index);

// Most terms are already what is wanted of them, which these see without a call.
rw_term rw_convert_to_number(rw_scope *scope, rw_term term);
rw_term rw_convert_to_list(rw_scope *scope, rw_term term);

// A bool, an int or a float.
static inline rw_term rw_term_number(rw_scope *scope, rw_term term) {
    return term.kind >= RW_TERM_UNDECIDED && term.kind <= RW_TERM_FLOAT
               ? term
               : rw_convert_to_number(scope, term);
}

static inline rw_term rw_term_list(rw_scope *scope, rw_term term) {
    return term.kind == RW_TERM_LIST ? term : rw_convert_to_list(scope, term);
}

static inline rw_term rw_term_needed(rw_scope *scope, rw_term term, rw_term_kind kind) {
    return term.kind == kind ? term : rw_term_needed_as(scope, term, kind, 0);
}

// A value or a tensor as its number or its outermost list, and a shape as a list. Other terms stay.
rw_term rw_term_content(rw_scope *scope, rw_term term);

// ---- lists.c

// All zeros is an empty one. Pop by lowering `count`.
typedef struct rw_stack {
    rw_term *items;
    size_t count, capacity;
} rw_stack;
void rw_stack_push(rw_scope *scope, rw_stack *stack, rw_term item);

// ---- numbers.c

double rw_round_to(double real, rw_dtype dtype);
double rw_dtype_epsilon(rw_dtype dtype);
double rw_dtype_largest(rw_dtype dtype);

// ---- values.c

RW_FUNCTION(data, rw_term value);

// ---- nodes.c

typedef struct rw_port_span {
    int first, count;
} rw_port_span;

// Which of a node's `total` operands belong to the declared port. The node needs only its op and
// its attributes.
rw_port_span rw_operand_span(const rw_node *node, int total, int port);

RW_FUNCTION(outputs, rw_term value);

// ---- attributes.c

// An attribute of the declared kind and name. Returns false if the term does not convert.
bool rw_term_to_attr(rw_scope *scope, rw_term term, const rw_attr *declared, rw_attr *attr);

// ---- constants.c

// The dtype that the data would choose for itself, where integers are at least `integers`.
rw_dtype rw_natural_dtype(rw_scope *scope, rw_term data, rw_dtype integers);

// A tensor for the scope's graph, or undecided.
rw_term rw_term_to_tensor(rw_scope *scope, rw_term data, rw_dtype dtype);

RW_FUNCTION(constant, rw_term data, rw_term dtype);

// ---- bodies.c

// Nodes that stay where they are until they are copied into a nested graph, or inlined.
typedef struct rw_closure {
    rw_term formals, results; // Lists of values, like the rest.
    rw_term nodes;            // Output 0 of each, in an order that follows the edges.
    rw_term captured;         // What the nodes read from elsewhere.
    rw_term captures;         // What stands for each of those in the scope's graph.
    const rw_graph *graph;    // The nested graph that holds the nodes, if one does.
} rw_closure;

rw_term rw_closure_of(rw_scope *scope, const rw_node *holder, const rw_graph *graph);

// Appends to the list `captures` those of the closure that it lacks.
void rw_closure_collect(rw_scope *scope, const rw_closure *closure, rw_term *captures);

// A nested graph whose parameters are the formals and then all of `captures`.
rw_graph *rw_closure_graph(rw_scope *scope, const rw_closure *closure, rw_term captures);

// ---- build.c

// Notes a new node and infers it. Gives `none`, or undecided if the node is not valid.
rw_term rw_finish_node(rw_scope *scope, rw_node *node);

// ---- halves.c

// Whether the op rounds once and has a 16-bit float among these operands, and its meaning then.
bool rw_needs_widening(const rw_node *node, rw_term operands);
rw_term rw_widened_meaning(rw_scope *scope, const rw_node *node, rw_term operands);
