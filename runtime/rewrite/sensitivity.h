// Where a small change to a float would grow into a large one further on. These facts flow from
// readers to operands. Each node takes each of them once, so finding them takes linear time.
#pragma once

#include "rewrite/functions.h"

enum {
    RW_DIGIT_MATTERS = 1, // A floor, a cast to an integer or a comparison comes of it.
    RW_SIGN_MATTERS = 2,  // So does a division or a root, which tells the two sides of zero apart.
    RW_ALL_MATTERS = RW_DIGIT_MATTERS | RW_SIGN_MATTERS,
};

// A `costly` op multiplies this many operands, and adds the others to the product.
enum { RW_FACTOR_COUNT = 2 };

// Of one graph. Fill in the first group of fields, and leave the rest zero. Between two calls of
// rw_forget_sensitivities the facts only grow, so an edit can leave one too many, but none too few.
typedef struct rw_sensitivities {
    rw_arena *arena;
    const rw_graph *graph;
    const rw_library *library;
    int depth; // How many graphs are being looked into.

    uint8_t *matters; // By node id.
    size_t capacity;
    RW_ARRAY(const rw_node *) noted;   // They may ask something of their operands.
    RW_ARRAY(const rw_node *) pending; // They have facts to hand back.
    const rw_node *owner;              // Of a nested graph, if its captures are known.
} rw_sensitivities;

// Starts afresh from what matters of the graph's results. Each node must then be noted.
void rw_forget_sensitivities(rw_sensitivities *facts, unsigned of_results);

// For a node that has been inferred, and whose operands may be new.
void rw_note_sensitivity(rw_sensitivities *facts, const rw_node *node);

// For a value that is about to take over the other's readers.
void rw_pass_sensitivity(rw_sensitivities *facts, const rw_value *old, const rw_value *replacement);

// What matters of the value, to the nodes after it.
unsigned rw_what_matters(rw_sensitivities *facts, const rw_value *value);

// What matters of an operand to this node alone.
unsigned rw_what_matters_to(rw_sensitivities *facts, const rw_node *node, int operand);

// What matters of the values that the node gives to the graphs that it holds or calls, to those
// graphs. A product's result is such a value, if a fused node computes more from it.
unsigned rw_what_matters_inside(rw_sensitivities *facts, const rw_node *node);

// What matters of those graphs' results.
unsigned rw_what_matters_of_bodies(rw_sensitivities *facts, const rw_node *node);
