// Compiled rules: the tables that rwc writes, and the calls that its matchers make to the driver.
#ifndef RWC_RULES_H
#define RWC_RULES_H

#include <rwc/rewrite.h>
#include <rwc/terms.h>

RW_BEGIN_DECLARATIONS

// Of the interface between generated code and librwc: this header, form.h, op.h and terms.h. It
// grows with each release that changes what a compiled rule set holds or calls. 0.1.0 had none.
#define RW_RULES_VERSION 2

typedef enum rw_phase { RW_LOWER, RW_SIMPLIFY, RW_FUSE, RW_LATE, RW_PHASE_COUNT } rw_phase;

typedef enum rw_check_kind {
    RW_CHECK_OP,       // The subject is not the op, or the port, that the pattern names.
    RW_CHECK_COUNT,    // It has another number of operands or items.
    RW_CHECK_CONSTANT, // It is not a constant.
    RW_CHECK_EQUAL,    // It differs from a literal, or from an earlier use of its variable.
    RW_CHECK_ABSENCE,  // It matches what it must not.
    RW_CHECK_GUARD,    // The subject is the guard's result, false or undecided.
    RW_CHECK_PARTNER,  // No other node could be a further root.
} rw_check_kind;

typedef struct rw_variable {
    const char *name;
    int slot;
} rw_variable;

// One test in a rule, as its author wrote it.
typedef struct rw_check {
    unsigned kind : 3;       // An rw_check_kind.
    unsigned saves_work : 1; // A guard that the rule says is not needed for a right result.
    int progress : 28; // Grows along the rule, so the highest that failed is the nearest miss.
    int line;
    const char *file, *text;
    const rw_variable *variables; // Those that it reads; a NULL name ends them. May be NULL.
} rw_check;

typedef struct rw_example_input {
    const char *name;
    rw_dtype dtype;
    int rank;
    int64_t sizes[RW_MAX_RANK]; // -1 where any size will do.
    uint32_t hidden_sizes;      // Bit i: the graph does not state size i.
    bool hides_rank, constant;
    rw_term (*data)(rw_scope *scope); // A number for all elements, or lists; NULL for random data.
} rw_example_input;

// Builds one side of an example on a value for each input, and gives a value or a list of them.
typedef rw_term rw_example_side(rw_scope *scope, const rw_term *inputs);

typedef struct rw_example {
    int line;
    const char *target; // May be NULL.
    const rw_example_input *inputs;
    int input_count;
    rw_example_side *before, *after; // With no `after`, any result will do.
    bool stays;                      // The rule must not fire.
    int opset;                       // Of ONNX; 0 if it names none.
} rw_example;

// The examples of one declaration of an op. Each one's `after` gives the values of its `before`.
typedef struct rw_op_examples {
    const char *dialect, *name;
    rw_versions versions;
    const char *file;
    const rw_example *examples;
    int example_count;
} rw_op_examples;

typedef struct rw_rule {
    const char *name; // For a rule that has none, its file's stem, a colon and its line.
    const char *stem, *file;
    int line;
    rw_phase phase;
    rw_numerics numerics;
    bool opt_in;
    const char *const *targets; // Runs on these and their extensions; NULL ends it, or means all.
    int depth;                  // Nodes on the longest path of its pattern; a repetition counts 2.
    // Tries each way to match at `root`, an output 0, until rw_replace accepts one. After a failure
    // the caller rewinds the trail.
    bool (*match)(rw_scope *scope, rw_term root);
    const rw_example *examples;
    int example_count;
    const rw_check *checks; // Guards have one for each side of an `and`.
    int check_count;
    const struct rw_form *form; // See form.h.
    const rw_term *literals;    // The numbers, strings, dtypes and ops that it names.
    int literal_count;
} rw_rule;

// In a target's name, '-' and '_' are the same.
typedef struct rw_target {
    const char *name;
    const char *parent; // May be NULL.
} rw_target;

// A node may be built for a target if a permission for its op, on that target or an ancestor,
// holds. If there is no such permission at all, it may be unless its op has the trait
// RW_RESTRICTED.
typedef struct rw_permission {
    const char *target;
    uint64_t op_key;
    int first_version, last_version; // As in the op's declaration, of which there may be several.
    rw_node_function *condition;     // NULL if it always holds.
} rw_permission;

// One of the prelude's ops, which the rule files declare too, and in no way differently.
typedef struct rw_description {
    const rw_op_name *op;
    bool runs_anywhere; // They name no targets for it, so their rules may build it for any.
} rw_description;

struct rw_rule_set {
    uintptr_t version; // RW_RULES_VERSION. It always comes first, where 0.1.0 had a pointer.
    const char *name;
    const rw_op_declaration *ops; // Those of imported files too, which another set may repeat.
    const rw_description *descriptions;
    const rw_target *targets;
    const rw_permission *permissions;
    const rw_rule *rules; // In the order in which to try them.
    int op_count, description_count, target_count, permission_count, rule_count;
    // The decision tree. Calls rw_propose, in no order, for each rule that the ops at and below
    // `root` leave possible. NULL if there are no rules.
    void (*select)(rw_scope *scope, rw_term root);
    const rw_op_examples *op_examples;
    int op_examples_count;
};

// ---- The driver's side. The scope is one that the driver made.

// May be called more than once for a rule.
RW_API void rw_propose(rw_scope *scope, int rule);

// Reports a failed check, whose variables are in `slots`, for explanations. Returns true, unless it
// is a guard that a mutation test has removed.
RW_API bool rw_fails(rw_scope *scope, const rw_check *check, rw_term subject, const rw_term *slots);

// Where further roots may be: output 0 of each node from one to `depth` edges after `value`, once
// each and in the graph's order, without the nodes that are in the match already.
RW_API rw_term rw_readers(rw_scope *scope, rw_term value, int depth);

// Of two values that all roots share, the better one to search from.
RW_API rw_term rw_rarer(rw_term a, rw_term b);

// Replaces each value of the list `roots` by its partner in the list `results`, if the engine's
// guarantees allow it. A partner is a value, data for a constant of the root's dtype, or a list of
// values for the outputs of the root's node. `results` may be undecided. The trail gives the
// matched nodes, the attributes that were read or carried, and the new nodes, some of which may be
// unused.
RW_API bool rw_replace(rw_scope *scope, rw_term roots, rw_term results);

// ---- The commonest steps of a match, as one call each, since a C compiler takes long over the
// branches of thousands of rules. With a NULL `check`, a failure is not reported.

// Whether `value` is output 0 of one of `ops`. If so, enters it.
RW_API bool rw_match_op(rw_scope *scope, const rw_check *check, rw_term value, rw_op_set *ops);

// `frame` holds the slots.
RW_API bool rw_match_guard(rw_scope *scope, const rw_check *check, rw_term result,
                           const void *frame);
RW_API bool rw_match_equal(rw_scope *scope, const rw_check *check, rw_term subject, rw_term other,
                           const void *frame);

RW_API bool rw_replace_one(rw_scope *scope, rw_term root, rw_term result);

// For the decision tree. Each octal digit of `path` picks an operand, counting from 1, on the way
// down from `root`. The tree must learn of the graph through these alone, and of a term only its
// op.
RW_API rw_term rw_term_at(rw_scope *scope, rw_term root, int path);
RW_API uint64_t rw_op_key_at(rw_scope *scope, rw_term root, int path);
RW_API bool rw_is_constant_at(rw_scope *scope, rw_term root, int path);

// A constant's first element. Infinity if the value equals no number, and NaN if only a full
// comparison can tell.
RW_API double rw_number_at(rw_scope *scope, rw_term root, int path);

RW_END_DECLARATIONS

#endif
