// What can be wrong between rules, each of which is right by itself. An error is certain: where a
// guard or the engine could keep a rule from firing, these passes say nothing.
#pragma once

#include "compiler/analysis/sketch.h"

typedef struct sketched_rule {
    const rule *rule;
    vector variants; // Of variant.
    bool is_complete;
} sketched_rule;

// Each takes a vector of sketched_rule, in the order in which rules are tried.

// ---- overlap.c

// Reports rules that never get their turn, and warns of those whose turn depends on file order.
void check_overlaps(program *whole, const vector *rules);

// ---- termination.c

// Reports rules, and pairs of them, that rewrite for ever.
void check_loops(program *whole, const vector *rules);

// Warns of each rule for which no measure is seen to fall.
void warn_of_unproven(program *whole, const vector *rules);
