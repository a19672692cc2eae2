// Rewriting graphs with compiled rules.
#ifndef RWC_REWRITE_H
#define RWC_REWRITE_H

#include <rwc/graph.h>

RW_BEGIN_DECLARATIONS

// The ops, targets and rules of some .rw files. The header that rwc writes declares one.
typedef struct rw_rule_set rw_rule_set;

// A new context has the stock rules; added ones go before those. The set must outlive the context.
RW_API bool rw_context_add_rules(rw_context *context, const rw_rule_set *rules, rw_error *error);

// How far results may move. Each level includes those before it.
typedef enum rw_numerics {
    RW_DEFAULT_NUMERICS, // As RW_ROUNDING.
    RW_EXACT,
    RW_ROUNDING,
    RW_FAST,
} rw_numerics;

// One rewrite by a rule or a pass. The node may be read only during the call.
typedef void rw_trace_function(void *user, const char *rule, const rw_node *node);

// All zeros asks for the defaults. A list holds names of rules, of rule files' stems and of passes,
// with commas between them.
typedef struct rw_rewrite_options {
    const char *target; // NULL means "tensorflow" or "onnx", as the graph is.
    rw_numerics numerics;
    const char *only;       // Runs just these, opt-in or not, and pruning.
    const char *enable;     // Adds opt-in ones.
    const char *disable;    // Wins over the other two.
    const char *scoped_ops; // The ops that scoped_allocator merges; NULL means all that it can.
    bool lowers_user_ops;   // For `native`: one with no kernel gives way to its meaning.
    bool expands_constants; // The result will be run, not saved, so constants may grow large.
    rw_trace_function *trace;
    void *user;
} rw_rewrite_options;

typedef struct rw_firing {
    const char *name; // Of a rule or a pass.
    size_t count;
} rw_firing;

// Lasts as long as the graph.
typedef struct rw_report {
    const char *target;
    size_t nodes_before, nodes_after; // Functions and nested graphs included.
    const rw_firing *firings;         // The most frequent first.
    size_t firing_count;
} rw_report;

// Rewrites the graph in place until nothing changes, keeping what it feeds and fetches. If nothing
// is fetched, it calls rw_graph_assume_fetches. `options` may be NULL. Returns NULL on failure, as
// when rules loop, and the graph can then only be freed.
RW_API const rw_report *rw_graph_rewrite(rw_graph *graph, const rw_rewrite_options *options,
                                         rw_error *error);

// A node at which a rule came near to firing.
typedef struct rw_miss {
    const char *node, *op;
    const char *file; // With `line`, the test that failed.
    int line;
    const char *reason;
    const char *values; // Of the variables in that test; may be NULL.
} rw_miss;

// Lasts as long as the graph.
typedef struct rw_explanation {
    const char *file; // With `line`, the rule.
    int line;
    const char *disabled; // Why the options leave the rule out, or NULL.
    size_t fired;
    const rw_miss *misses; // The nearest first.
    size_t miss_count;
} rw_explanation;

// Rewrites the graph as rw_graph_rewrite does, watching one rule. Unless `at` is NULL, only matches
// whose root has that name count.
RW_API const rw_explanation *rw_graph_explain(rw_graph *graph, const rw_rewrite_options *options,
                                              const char *rule, const char *at, rw_error *error);

RW_END_DECLARATIONS

#endif
