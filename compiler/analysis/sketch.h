// Rules as plain terms, for comparing them with each other. A sketch leaves out what it cannot say,
// such as guards, and then matches more than its rule does.
#pragma once

#include "compiler/program/program.h"

typedef enum sketch_kind { SKETCH_ANY, SKETCH_CONSTANT, SKETCH_NUMBER, SKETCH_NODE } sketch_kind;

typedef struct sketch {
    sketch_kind kind;
    double number;
    const op_set *ops;
    vector operands;      // Of sketch.
    struct sketch *same;  // An earlier place, which this one repeats.
    struct sketch *bound; // What it stands for, while two sketches are being compared.
    bool is_built;        // Part of a replacement, not of a pattern.
    int uses;             // In the replacement.
} sketch;

// A rule with one choice made among its alternatives.
typedef struct variant {
    const rule *rule;
    guint rank; // The rule's place in the order in which rules are tried.
    sketch *pattern;
    sketch *result; // NULL if it is computed, so that it could also be refused.
    bool is_exact;  // The rule matches whatever the pattern does.
} variant;

// ---- sketch.c

// Of variant. `is_complete` tells whether those are all.
vector sketch_rule(program *whole, const rule *of, guint rank, bool *is_complete);

// ---- unify.c

typedef enum relation {
    COVERS,   // The first matches whatever the second stands for, in some order of operands.
    OVERLAPS, // Something matches both, with operands in the order written.
} relation;

// Calls `then`, if given, for each way in which the relation holds, until it returns true. During
// the call, `instantiate` puts what was matched in place of the parts of the first pattern.
bool sketches_relate(program *whole, sketch *first, sketch *second, relation wanted,
                     bool (*then)(void *user), void *user);
sketch *instantiate(pool *memory, sketch *of);
bool sketches_equal(const sketch *a, const sketch *b);
bool sketch_commutes(program *whole, const sketch *of);

// ---- sketch_index.c

// Finds the few variants that can relate to a sketch, so that comparing all rules takes linear
// time.
typedef struct sketch_index sketch_index;
sketch_index *sketch_index_new(program *whole);
void sketch_index_add(sketch_index *index, const variant *added);

// The first variant that `accepts`, or NULL. It gives up where very many come close.
const variant *sketch_index_find(sketch_index *index, sketch *query, relation wanted,
                                 bool (*accepts)(const variant *candidate, void *user), void *user);
