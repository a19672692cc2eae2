// Running rules on a node, and carrying out what they ask for.
#pragma once

#include "rewrite/selection.h"
#include "terms/scope.h"

// A node of a match.
typedef struct rw_member {
    rw_node *node;
    uint64_t covered;     // Bit i: the rule read or carried attribute i of the declaration.
    bool all_covered;     // Those that are not declared too.
    bool is_root, goes;   // It goes if nothing else reads it once the roots are replaced.
    bool reused;          // The replacement reads it, or a member that reads it.
    uint32_t freed_edges; // From members that go.
} rw_member;

typedef struct rw_swap {
    rw_value *old, *replacement;
} rw_swap;

typedef struct rw_matcher {
    rw_scope scope;
    rw_rewriter *rewriter;
    rw_phase phase;
    unsigned open_phases; // Those of all the rules proposed at the node.
    bool rehearsing;
    struct rw_tree_walk *walk; // NULL but in a decision tree.
    RW_ARRAY(rw_choice *) proposed;
    rw_table crowds;   // The values whose many readers this phase has searched for roots.
    rw_choice *choice; // NULL while a node is lowered.

    // The rewrite that a rule has asked for.
    uint32_t first_new; // The lowest id of a node that it built.
    RW_ARRAY(rw_member) members;
    RW_ARRAY(rw_swap) swaps; // Those of one root are together.
    int root_count;
    rw_node *first_root; // In the graph's order.
    rw_nodes built;      // Those that the replacement needs, operands first.
    bool *folds;         // For each of those: whether it follows from constants alone.
    rw_nodes needless;   // The others, once the rewrite is made.
    rw_values waits;     // What the replacement must wait for, besides its operands.
    rw_value *anchor;    // Keeps a new constant in its loop, if nothing else does.
    rw_name *device;
    bool suspect; // So many rewrites led up to it that rules may be looping.

    // For a closed target, each new node that it lacks has its lowering rehearsed by another
    // matcher.
    struct rw_matcher *outer, *inner;
    int depth;
    bool digit_matters;   // Of the outermost root.
    const char *obstacle; // Why the last rehearsal failed.
} rw_matcher;

static inline bool rw_is_new(const rw_matcher *matcher, const rw_node *node) {
    return node->id >= matcher->first_new;
}

// NULL if the node is not part of the match.
static inline rw_member *rw_member_of(const rw_matcher *matcher, const rw_node *node) {
    uint32_t place = rw_state_of(matcher->rewriter, node)->place;
    return place < matcher->members.count && matcher->members.items[place].node == node
               ? &matcher->members.items[place]
               : NULL;
}

// False, and the reason costs nothing unless someone is watching.
#define RW_REFUSE(matcher, ...)                                                                    \
    ((matcher)->rewriter->job->observer && rw_report_refusal(matcher, __VA_ARGS__))
RW_PRINTF(2) bool rw_report_refusal(rw_matcher *matcher, const char *format, ...);

// ---- phase.c

void rw_run_phase(rw_rewriter *rewriter, rw_phase phase);

// ---- proposals.c

// The enabled rules that the set's decision tree leaves possible, in the order in which to try
// them.
typedef struct rw_proposals {
    rw_choice **choices; // They last until the matcher's next call.
    unsigned count, phases;
} rw_proposals;
rw_proposals rw_proposals_at(rw_matcher *matcher, rw_chosen_set *set, rw_node *node);

// ---- match.c

rw_matcher *rw_matcher_new(rw_rewriter *rewriter);

// Whether a rule replaced the node.
bool rw_try_rules(rw_rewriter *rewriter, rw_phase phase, rw_node *node);

// As that, with the rules of just this phase.
bool rw_try_phase(rw_matcher *matcher, rw_phase phase, rw_node *node);

// Settles the node for the phases that have nothing to try there.
void rw_settle_idle_phases(rw_rewriter *rewriter, rw_node *node);

// Shows the observer what its rule would do at each node of a sorted graph, and changes nothing.
void rw_rehearse(rw_rewriter *rewriter);

// ---- targets.c

// Whether the node should give way to its op's meaning.
bool rw_should_lower(rw_matcher *matcher, const rw_node *node);
bool rw_may_build(rw_matcher *matcher, const rw_node *node);
bool rw_is_permitted(rw_matcher *matcher, const rw_node *node);

// The op, with its operands' types and the attributes that matter. Lies in the scope's scratch.
const char *rw_describe_node(rw_scope *scope, const rw_node *node);

// ---- legality.c, for closed targets

bool rw_is_legal(rw_matcher *matcher, const rw_node *node);
bool rw_may_build_for_closed(rw_matcher *matcher, rw_node *node);

// Whether some rule or its meaning replaced a node that is not legal.
bool rw_try_lowering(rw_matcher *matcher, rw_node *node);

// Adds the graph's nodes that are not legal to the job's. The report fails if there are any.
void rw_count_leftovers(rw_rewriter *rewriter);
bool rw_report_leftovers(const rw_job *job);

// ---- partition.c

// Moves the nodes that the target runs into functions. The graph must be sorted.
bool rw_partition(rw_rewriter *rewriter);
const char *rw_region_dialect(const rw_job *job);

// ---- guarantees.c, and a file for each of its larger checks

// Reads the trail and the swaps, and fills in the rest of the matcher's request.
bool rw_check_request(rw_matcher *matcher);
bool rw_check_attributes(rw_matcher *matcher);
bool rw_check_rounding(rw_matcher *matcher);
bool rw_check_growth(rw_matcher *matcher);
bool rw_check_magnitudes(rw_matcher *matcher);

// Whether a new node reads the value, or it is itself a replacement.
bool rw_replacement_reads(const rw_matcher *matcher, const rw_value *value);

// ---- loops.c

// The age of what a checked request builds. Unwinds if that shows a loop.
rw_state rw_lineage_of_replacement(rw_matcher *matcher);

// ---- ordering.c

// Finds the waits, and refuses what would close a cycle or change when something runs.
bool rw_check_ordering(rw_matcher *matcher);

// ---- commit.c

// How many swaps from `first` on belong to one root.
size_t rw_swaps_of_root(const rw_matcher *matcher, size_t first);

// The new node whose outputs replace a root's port for port, and can take its name; or NULL.
rw_node *rw_heir_of(const rw_matcher *matcher, const rw_swap *swaps, size_t count);

// Whether, with no heir, an Identity must stand where the old value was.
bool rw_needs_identity(rw_matcher *matcher, rw_swap swap);

void rw_commit_request(rw_matcher *matcher);
