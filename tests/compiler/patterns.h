// Random patterns, the same on every run, and their text.
#pragma once

#include <glib.h>
#include <stdbool.h>

enum { RULE_COUNT = 160, MAX_PARTS = 3 };

// Variables 0 to 3 hold values, and later ones lists. Each list has one place in a pattern.
enum { VALUE_VARIABLES = 4, MAX_VARIABLES = 24 };

typedef struct test_op {
    const char *name;
    int arity; // 0 if it takes any number of operands.
    bool commutes;
} test_op;
enum { NEG, ABS, SUB, MUL, ADD, ADD_N, PACK, OP_COUNT };
extern const test_op test_ops[OP_COUNT];

typedef enum pattern_kind {
    WILDCARD,
    VARIABLE, // `variable`.
    LABEL,    // `variable`, of the part.
    CONSTANT,
    ONE,      // The literal 1.0.
    NOT,      // The part, which has no variables.
    EITHER,   // Of two parts.
    NODE,     // One of `ops`, on the parts.
    OPTIONAL, // Likewise, or else the first part.
    NAMED,    // Twisted(a, b), which is `Sub(b, a) | Neg(Mul(a, b))`.
    CHAIN,    // Any links of `ops`, which `variable` lists, on the part.
    TREE,     // Of `ops`, whose leaves are the parts.
    RUN,      // Any number of operands, which `variable` lists.
    FACTORS,  // `Mul(same v0, variable)...`.
} pattern_kind;

typedef struct pattern {
    pattern_kind kind;
    unsigned ops; // A bit for each.
    int variable, part_count;
    struct pattern *parts[MAX_PARTS];
} pattern;

// Of pattern: RULE_COUNT roots, and then their parts.
GPtrArray *random_patterns(void);

unsigned pattern_variables(const pattern *of); // A bit for each.
void append_pattern(GString *text, const pattern *of);
