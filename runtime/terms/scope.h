// What compiled expressions run in.
#pragma once

#include "graph/graph.h"

#include <rwc/terms.h>

typedef enum rw_note_kind {
    RW_MATCHED,  // `node` is part of the match. A node may be noted more than once.
    RW_READ,     // Its attribute `attr` was read; all of them, if that is NULL.
    RW_CARRIED,  // Its attribute `attr`, perhaps the default, went to `heir`; all of them, if NULL.
    RW_BUILT,    // `node` is new, at the end of the graph, with no name or device.
    RW_NAMED,    // The new node `heir` asks for its name.
    RW_CAPTURED, // Bodies read `node` from outside.
    RW_OUT_OF_RANGE, // A number overflowed or underflowed as it became a constant. No `node`.
} rw_note_kind;

typedef struct rw_note {
    rw_note_kind kind;
    rw_node *node;
    const char *attr;
    rw_node *heir;
} rw_note;

// Gives a new node its derived attributes and its facts.
typedef bool rw_completer(rw_node *node, rw_error *error);

// Whether later nodes would notice a change to the last digit, or else to the sign of a zero.
typedef bool rw_noticer(rw_scope *scope, const rw_value *value, bool last_digit);

// Is shown the operands of each comparison, difference and remainder, so that tests can steer by
// them.
typedef struct rw_witness {
    void (*see)(struct rw_witness *self, rw_term a, rw_term b);
    bool saw_name; // The rule has read a node's own name.
} rw_witness;

// Fill in the first group of fields, and leave the rest zero.
struct rw_scope {
    rw_graph *graph;   // Where nodes are built.
    rw_arena *scratch; // Holds the terms. It must be in the tree of the graph's arena.
    rw_completer *complete;
    const char *const *targets; // The target, then its ancestors, then NULL. May be NULL.
    bool builds_twins;          // A TensorFlow op is built as its ONNX twin.
    void *driver;
    rw_noticer *notices; // NULL but in the rewriter.
    rw_witness *witness; // May be NULL.

    RW_ARRAY(rw_note) trail;    // A block of `scratch`, so rewinding that arena keeps it.
    const rw_node *first_built; // Since the last reset, or NULL.
    const rw_node *widest;      // Of those whose operands were asked for since then, or NULL.
    rw_term widest_operands;
    int call_depth, call_count;
    const rw_node *expanded;    // The node whose meaning is being built, or NULL.
    rw_value *const *stand_ins; // For its operands.
};

static inline void rw_show_witness(rw_scope *scope, rw_term a, rw_term b) {
    if (scope->witness)
        scope->witness->see(scope->witness, a, b);
}

// Empties the trail, keeping what was built. The caller may then rewind `scratch`, which ends every
// term.
void rw_scope_reset(rw_scope *scope);

void rw_scope_note(rw_scope *scope, rw_note note);

// Builds the meaning of `node`, which may be in another graph, on `operands` (NULL where absent).
// Sets a result for each of its outputs: NULL where the meaning gives none. If the meaning refuses,
// fails with RW_UNSUPPORTED and leaves nothing built.
bool rw_expand(rw_scope *scope, const rw_node *node, rw_value *const *operands, rw_value **results,
               rw_error *error);

// `term` if it is a value; a new constant if it is data; or else undecided. With RW_UNKNOWN_DTYPE
// the data chooses: i32 (i64 in ONNX's ops), f32 or bool. A fraction never becomes an integer.
rw_term rw_term_to_value(rw_scope *scope, rw_term term, rw_dtype dtype);

// For messages, such as "[1, 2]" or "`conv` (Conv2D, f32[?,4])". Lies in `scratch`.
const char *rw_term_text(rw_scope *scope, rw_term term);

// In a target's name, '-' and '_' are the same.
bool rw_same_target(const char *a, const char *b);
