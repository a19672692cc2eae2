// Evaluating a graph on symbols. Each tensor also has a sample, from the plain evaluator, which
// gives its shape and the values of axes, sizes and indices.
#pragma once

#include "proving/scalars.h"

typedef struct rw_symbolic {
    rw_tensor sample;
    const rw_scalar **items; // NULL if it is just the sample, whatever the inputs are.
} rw_symbolic;

// One node, whose outputs have their samples and room for their items.
typedef struct rw_symbolic_call {
    rw_scalars *all;
    const rw_node *node;
    const rw_symbolic *const *inputs; // NULL where absent.
    rw_symbolic *outputs;
} rw_symbolic_call;

// Start with `all` set, and with `variable_of` if constants are to vary.
typedef struct rw_symbolic_run {
    rw_scalars *all;
    // What names the elements of this constant, or NULL if they keep their values.
    const void *(*variable_of)(struct rw_symbolic_run *self, const rw_tensor *constant);
    bool keeps_sums; // Of float constants, whose terms bound the error of a folded one.
    RW_ARRAY(rw_symbolic_call) opaque_calls; // One of each sort.
    bool has_extreme_number; // Some constant that kept its value is not finite, or hardly so.
    int depth;
} rw_symbolic_run;

// ---- symbolic.c

rw_symbolic rw_symbolic_input(rw_scalars *all, const rw_tensor *sample, const void *source);
const rw_scalar *rw_item(rw_scalars *all, const rw_symbolic *tensor, int64_t index);

// The graph's results. Unwinds with RW_INVALID if it cannot run on the samples.
const rw_symbolic *rw_run_on_symbols(rw_symbolic_run *run, const rw_graph *graph,
                                     const rw_symbolic *const *arguments);

// Whether the elements are known, or are an input's very integers, which then keep their values.
bool rw_is_structure_operand(const rw_symbolic *tensor);

// ---- probes.c and statistics.c. Each fills in the outputs, or returns false for another op.

bool rw_probe_call(const rw_symbolic_call *call);
bool rw_spell_statistics(const rw_symbolic_call *call);
