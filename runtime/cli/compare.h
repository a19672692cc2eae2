// Running two graphs on the same inputs.
#pragma once

#include <glib.h>
#include <rwc/session.h>

typedef struct difference {
    // The largest error in any output, as a share of that output's largest magnitude. It is
    // infinite if types, integers or values that are not finite differ.
    double share;
    double epsilon;    // The rounding of that output's dtype.
    char *output;      // Its name; g_free it.
    bool is_on_random; // Some input was random.
} difference;

// Runs copies of both, which have the same inputs and outputs; with `plain`, on the plain
// evaluator. Inputs are random but for the tensors among `feeds`, which may be NULL. Exits if
// either cannot run.
difference compare_graphs(const rw_graph *before, const rw_graph *after, const GArray *feeds,
                          bool plain);

// The name is the seed.
rw_tensor *random_input(const char *name, const rw_tensor *type);
