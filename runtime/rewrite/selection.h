// The rules of a context, and those of them that one rewrite runs, for one target.
#pragma once

#include "rewrite/rewriter.h"

#include <rwc/rules.h>

struct rw_rulebook {
    RW_ARRAY(const rw_rule_set *) sets; // The prelude, the stock rules, and then the application's.
};
enum { RW_OWN_SETS = 2 };

typedef struct rw_choice {
    const rw_rule *rule;
    uint8_t phase_bit; // 0 if it does not run.
    bool is_users;
    bool looping;     // It has fired on nodes that came from very many rewrites.
    bool only_lowers; // It is for closed targets, and fires only at a node that they lack.
    size_t count;
} rw_choice;

typedef struct rw_chosen_set {
    const rw_rule_set *set;
    rw_choice *choices;
    bool enabled;             // Some rule of it is.
    struct rw_routes *routes; // See proposals.c.
} rw_chosen_set;

typedef struct rw_permit {
    rw_node_function *condition;
    const struct rw_permit *next;
} rw_permit;

enum { RW_MAX_TARGET_DEPTH = 16 };

typedef struct rw_selection {
    rw_chosen_set *sets; // In the order in which to try them.
    int set_count;
    int depth;                                    // Of the deepest rule.
    unsigned phases;                              // Bit i: phase i has work to do.
    const char *targets[RW_MAX_TARGET_DEPTH + 1]; // The target and its ancestors, up to a NULL.
    const char *dialect;                          // Whose ops it runs unless told otherwise.
    const rw_permit **permits;                    // By op id.
    bool is_closed;                               // The target runs only what `permits` allow.
    bool lists_own_dialect;                       // A closed one runs all standard ops too.
} rw_selection;

// Watches one rule's attempts.
typedef struct rw_observer {
    const rw_rule *rule;
    const char *disabled; // The driver sets it to why the options leave the rule out.
    void (*begin)(struct rw_observer *self, const rw_node *root);
    void (*miss)(struct rw_observer *self, rw_scope *scope, const rw_check *check, rw_term subject,
                 const rw_term *slots);
    void (*refuse)(struct rw_observer *self, const char *reason);
    // In a rehearsal: the rule would fire, and this node is part of its match.
    void (*would_take)(struct rw_observer *self, const rw_node *member);
    // Any rule or pass is about to change the node.
    void (*change)(struct rw_observer *self, const char *name, const rw_node *node);
    struct rw_witness *witness; // Of the rehearsal; may be NULL.
} rw_observer;

// Fills in the job's selection, passes and roles from its options.
bool rw_select(rw_job *job);

// By its name, or by the stem of a file that has no other.
const rw_rule *rw_find_rule(const rw_context *context, const char *name, rw_error *error);

// Whether the comma-separated list has the name.
bool rw_list_has(const char *list, const char *name);

const rw_report *rw_make_report(const rw_job *job, size_t nodes_before, size_t nodes_after);

// rw_graph_explain, for a job as rw_rewrite_as takes it.
const rw_explanation *rw_explain_as(rw_job *job, const rw_rule *rule, const char *at);

// NULL if there is none.
const rw_target *rw_find_target(const struct rw_rulebook *book, const char *name);
