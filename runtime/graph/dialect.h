// How graphs of one family of ops differ from others. Code that treats graphs alike asks this, and
// never which file a graph came from.
#pragma once

#include <rwc/tensor.h>

typedef struct rw_dialect {
    const char *name;          // Of its ops, as the rule language's `dialect()` gives it.
    const char *title;         // For messages.
    const char *target;        // The default, which runs its ops.
    const char *closed_target; // A target that extends this one runs only what it lists.
    rw_dtype index_dtype;      // Of an axis or a size that a rule writes as a number.
    // Each value has a name of its own, and nodes need none. Otherwise each node has one, and a
    // value goes by its node and its port.
    bool names_values;
    bool names_results;   // Callers fetch the main graph's results by name, not by position.
    bool has_stock_rules; // And a target in the prelude.
    bool has_control_edges;
    // A node holds the graphs that it runs, and they capture outer values. Otherwise it names
    // functions, which return by position and run all their effects.
    bool nests_graphs;
    bool states_dtypes;    // In attributes, as on an Identity or a call.
    bool shortens_repeats; // A constant that repeats one value is stored as that value.
    bool has_twins;        // The base dialect's ops are spelled as their twins in it.
} rw_dialect;
