// The state of a rewrite, and the edits that rules and passes share. Each edit queues the nodes
// that it affects, and leaves the graph meaning what it meant.
#pragma once

#include "rewrite/roles.h"
#include "rewrite/sensitivity.h"

#include <rwc/rewrite.h>

#define RW_PASSES(X)                                                                               \
    X(RW_PASS_PRUNE, "prune")                                                                      \
    X(RW_PASS_INLINE, "inline")                                                                    \
    X(RW_PASS_LOWER, "lower")                                                                      \
    X(RW_PASS_FOLD, "fold")                                                                        \
    X(RW_PASS_CSE, "cse")                                                                          \
    X(RW_PASS_IDENTITY, "identity")                                                                \
    X(RW_PASS_CONTROL, "control")                                                                  \
    X(RW_PASS_BRANCHES, "branches")                                                                \
    X(RW_PASS_SCOPED, "scoped_allocator")                                                          \
    X(RW_PASS_PARTITION, "partition")                                                              \
    X(RW_PASS_DEFINE, "define_ops")
#define RW_PASS_CONSTANT(constant, name) constant,
typedef enum rw_pass { RW_PASSES(RW_PASS_CONSTANT) RW_PASS_COUNT } rw_pass;
enum { RW_FIRST_OPT_IN_PASS = RW_PASS_SCOPED };

typedef RW_ARRAY(rw_node *) rw_nodes;
typedef RW_ARRAY(rw_value *) rw_values;

// Nodes of one op that a closed target lacks, for one reason.
typedef struct rw_leftover {
    const rw_op *op;
    const char *reason, *example;
    size_t count;
} rw_leftover;

// One call of rw_graph_rewrite.
typedef struct rw_job {
    rw_module *module;
    rw_arena *arena, *scratch;
    rw_error *error;
    rw_rewrite_options options;
    bool native; // The result is for librwc's own executor.
    bool passes[RW_PASS_COUNT];
    size_t pass_counts[RW_PASS_COUNT];
    size_t changes;      // Grows with every edit.
    size_t stored_bytes; // The module's, after the last collection.
    uint8_t *roles;      // By op id: one more than its role, once that is asked for.
    bool lowering_loops;
    bool overdue; // The module has had so many passes that whatever still fires is looping.
    RW_ARRAY(rw_leftover) leftovers;
    struct rw_selection *selection;
    struct rw_observer *observer;         // May be NULL.
    const struct rw_check *removed_guard; // It always passes, for a mutation test; may be NULL.
    const struct rw_rule *sole_rule; // No other rule runs, whatever the options list; may be NULL.
} rw_job;

// What the rewriter knows of a node. Apart from `age`, `streak` and `epoch`, which only stop loops,
// all of it is worked out afresh in each round.
typedef struct rw_state {
    uint32_t mark;
    uint32_t place;      // Among the nodes of the last match that it was in.
    uint32_t age : 28;   // How many rewrites in a row led to the node.
    uint32_t streak : 4; // How many of the last were in one phase, up to a limit.
    uint8_t epoch;
    uint8_t role;
    uint8_t settled;      // Bit i: as things stand, no rule of phase i fires here.
    uint16_t frames;      // The loops around its outputs.
    bool bound : 1;       // It is, or follows, control flow or an effect: waiting for it matters.
    bool conditional : 1; // It follows control flow, so it may not run.
    bool aliases : 1;     // Its output may be the very memory of a variable.
    bool untidy : 1;      // It waits for rw_tidy.
    bool stale : 1;       // More is known of its operands than when it was inferred.
    bool touched : 1;     // Rules should look at it again.
    bool gathers : 1;     // A rule has handed it another node's readers.
    bool postponed : 1;   // It is wide, and waits for the rules.
} rw_state;

// Lets a sweep pass over a node without loading it.
typedef struct rw_entry {
    rw_node *node;
    uint32_t id, order;
} rw_entry;
typedef RW_ARRAY(rw_entry) rw_entries;

// The rewriting of one graph.
typedef struct rw_rewriter {
    rw_job *job;
    rw_graph *graph;
    rw_arena *arena;
    bool names_results;   // Its results are fetched by name, not returned by position.
    bool keeps_effects;   // Every stateful node runs, as in a TensorFlow function.
    bool branches;        // Some node may be a branch.
    bool has_scopes;      // Some node has a `_scoped_allocator`.
    bool colocates;       // Some node has a `_class`.
    bool changed_settled; // An operand of a settled node has changed since the round began.
    int depth;            // How many nodes hold the graph, one in another.
    size_t first_node_count;
    unsigned results_matter;
    rw_sensitivities sensitivities;
    struct rw_matcher *matcher;
    rw_state *states; // By node id.
    size_t state_capacity;
    uint32_t last_mark;
    uint8_t epoch;
    rw_entries sequence; // As the round began, so that a node's order is its index.
    rw_entries placed;   // The new nodes since.
    rw_nodes untidy, untidy_wide;
    rw_nodes touched;
    rw_nodes folded; // The constants that the last fold made.
    rw_nodes stack;  // For any walk that calls no other.
    rw_table expressions;
} rw_rewriter;

// ---- driver.c

// rw_graph_rewrite, for a run that has its module, options and error.
const rw_report *rw_rewrite_as(rw_job *job);

// Rewrites a graph that the module does not list, and that calls no function.
bool rw_rewrite_alone(rw_job *job, rw_graph *graph);

// ---- define.c

// Adds a definition to the module for each node of a user's op that has a meaning.
bool rw_define_ops(const rw_job *job);

// ---- loops.c

// Unwinds, naming the rules that are marked as looping.
_Noreturn void rw_report_loop(const rw_job *job, const rw_node *at);

// ---- states.c

void rw_grow_states(rw_rewriter *rewriter);

// Making a node may move the states.
static inline rw_state *rw_state_of(rw_rewriter *rewriter, const rw_node *node) {
    if (node->id >= rewriter->state_capacity)
        rw_grow_states(rewriter);
    return &rewriter->states[node->id];
}

static inline rw_role rw_role_of(rw_rewriter *rewriter, const rw_node *node) {
    return (rw_role)rw_state_of(rewriter, node)->role;
}

// Marks the node, and says whether it had this mark already. `++last_mark` is a new one.
static inline bool rw_visit(rw_rewriter *rewriter, const rw_node *node, uint32_t mark) {
    rw_state *state = rw_state_of(rewriter, node);
    bool had = state->mark == mark;
    state->mark = mark;
    return had;
}

static inline int rw_edge_count(const rw_node *node) {
    return node->input_count + node->control_count;
}

// The operands, and then the controls. NULL for an absent operand.
static inline rw_value *rw_edge(const rw_node *node, int index) {
    return index < node->input_count ? node->inputs[index].value
                                     : node->controls[index - node->input_count].value;
}

// Looking at a wide node after every edit beside it would take quadratic time.
enum { RW_WIDE = 32 };
static inline bool rw_is_wide(const rw_node *node) {
    return rw_edge_count(node) > RW_WIDE || node->output_count > RW_WIDE;
}

static inline size_t rw_reader_count(const rw_node *node) {
    size_t count = 0;
    for (int port = 0; port < node->output_count; port++)
        count += node->outputs[port].use_count;
    return count;
}

static inline bool rw_is_awaited(const rw_node *node) {
    return node->control && node->control->use_count;
}

// Copies `age`, `streak` and `epoch`.
void rw_set_lineage(rw_rewriter *rewriter, const rw_node *node, rw_state from);

void rw_unsettle_all(rw_rewriter *rewriter);

// Works out the node's role, frames, `bound` and `conditional` from its edges.
void rw_survey(rw_rewriter *rewriter, const rw_node *node);

// Whether a reader that no longer needs this operand or control must still wait for it.
bool rw_binds(rw_rewriter *rewriter, const rw_value *value);

// Whether the value may be a reference to a variable, which each reader reads at its own time.
bool rw_may_be_reference(rw_rewriter *rewriter, const rw_value *value);

// Whether callers know the node or the value by name.
bool rw_is_interface(const rw_rewriter *rewriter, const rw_node *node);

// Queues the node for rw_tidy and for the rules.
void rw_touch(rw_rewriter *rewriter, rw_node *node);
void rw_touch_readers(rw_rewriter *rewriter, const rw_value *value, bool stale);

// Into the graph's order.
void rw_sort_nodes(rw_nodes *nodes);

// Both tell of a change that is about to be made.
void rw_announce(rw_job *job, const char *name, const rw_node *node);
void rw_count_pass(rw_job *job, rw_pass pass, const rw_node *node);
const char *rw_pass_name(rw_pass pass);

// ---- sequence.c

// Prunes and sorts the graph, and leaves every node untidy.
bool rw_start_round(rw_rewriter *rewriter);

void rw_note_placed(rw_rewriter *rewriter, rw_node *node);

// Sets `nodes` to those of the round that lack one of the `settled` bits, in order. Some may have
// been removed.
void rw_list_nodes(rw_rewriter *rewriter, unsigned settled, rw_nodes *nodes);

enum { RW_FETCH_DISTANCE = 16 };

// ---- edit.c

// A name for the node that nothing bears, in the same scope as `other`, which may be NULL.
rw_name *rw_name_beside(const rw_node *node, const rw_name *other);

// Puts a new node before `neighbour`, on its device, and names, surveys and queues it.
void rw_place(rw_rewriter *rewriter, rw_node *node, rw_node *neighbour);

// Inferred, but not placed.
rw_node *rw_identity_new(rw_value *value, rw_dtype dtype);

// Makes `node` wait for what gives `value`, an operand or a control. It must not be a Merge.
void rw_wait_for(rw_rewriter *rewriter, rw_node *node, rw_value *value);

// Makes `node` wait for whatever binds `other`.
void rw_wait_like(rw_rewriter *rewriter, rw_node *node, const rw_node *other);

void rw_move_readers(rw_rewriter *rewriter, rw_value *old, rw_value *replacement);

// Gives the new node `heir` the name, colocation and control readers of `node`.
void rw_inherit(rw_rewriter *rewriter, rw_node *heir, rw_node *node);

// ---- prune.c

bool rw_is_needed(rw_rewriter *rewriter, const rw_node *node);

// Removes the node, and then whatever only it needed. Returns the tags of them all, for whatever
// takes its place.
const rw_provenance *rw_discard(rw_rewriter *rewriter, rw_node *node);

// Removes all that the results and the feeds do not need, dead loops included.
void rw_prune(rw_rewriter *rewriter);

// ---- tidy.c

// Infers and tidies each node, at the start of a round.
void rw_tidy_all(rw_rewriter *rewriter);

// Tidies the queued nodes, and those that this affects.
void rw_tidy(rw_rewriter *rewriter, bool wide_too);

// ---- The passes that rw_tidy runs on one node. Each says whether it replaced the node.

void rw_drop_needless_controls(rw_rewriter *rewriter, rw_node *node);
bool rw_bypass(rw_rewriter *rewriter, rw_node *node);
bool rw_fold(rw_rewriter *rewriter, rw_node *node);
bool rw_merge_duplicate(rw_rewriter *rewriter, rw_node *node);

// Evaluates a pure node as rw_fold would, but only notes the results in its facts. With no job, it
// does only what every job would.
bool rw_learn_constants(rw_node *node, const rw_job *job);

bool rw_reads_only_constants(const rw_node *node);

// Whether a file would grow if the node's results took its place. Those that are not yet known
// count in full.
bool rw_folding_grows(const rw_node *node);

// Whether the results may turn out to repeat one value, and so take no room in a file.
bool rw_may_be_stored_short(const rw_node *node);

// Apart from hints.
bool rw_same_attrs(const rw_node *a, const rw_node *b);

// ---- Passes on a whole graph.

// Points each `_class` that names a node that is gone at one that is left.
void rw_repair_colocation(rw_rewriter *rewriter);

void rw_resolve_branches(rw_rewriter *rewriter);

// Merges the groups of one op, and leaves a graph that needs a new round.
void rw_allocate_in_scopes(rw_rewriter *rewriter);
void rw_undo_scopes(rw_rewriter *rewriter);
bool rw_check_scoped_ops(const rw_job *job);

// Gives a Placeholder the dtype, and those of the sizes that are known.
void rw_declare_parameter(rw_node *parameter, const rw_facts *facts);

// Tells the node's nested graphs the types of what they capture, and their formals' shapes.
void rw_declare_captures(const rw_node *node);

// Drops the captures that the node's nested graphs no longer read, or read twice.
void rw_trim_captures(rw_job *job, rw_node *node);
