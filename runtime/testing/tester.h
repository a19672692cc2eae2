// The testing of one rule. A specimen is a small graph with data, in a form that is easy to vary.
// Specimens come from examples and from the pattern. One that fails a guard is steered past it, and
// those on which the rule fires are varied further.
#pragma once

#include "terms/map.h"
#include "terms/term.h"

#include <rwc/form.h>
#include <rwc/testing.h>

enum {
    RW_FIRST_TESTED_OPSET = 7,
    RW_USUAL_OPSET = 21,
    RW_MAX_TESTED_RANK = 5,
    RW_SMALL_TENSOR = 1024, // Only the rule's own numbers, and one long axis, lead past this.
    RW_LARGE_TENSOR = 1 << 18,
    RW_MAX_NEARBY = 16,
};

typedef struct rw_watcher rw_watcher;

typedef struct rw_tester {
    const rw_context *context;
    const rw_rule *rule;
    rw_test_options options;
    rw_watcher *watcher; // May be NULL.
    const char *passes;  // That run beside the rule; NULL for the usual ones.
    rw_arena *arena;     // Holds the specimens, and is rewound.
    rw_arena *lasting;
    uint64_t random;
    int64_t work; // In elements, for which each trial counts too.

    // What the rule's text says is worth trying.
    RW_ARRAY(const rw_op *) ops; // All that the pattern names, each at some version.
    RW_ARRAY(int) opsets;        // One for each run of opsets in which its ops stay the same.
    RW_ARRAY(double) numbers;    // Its literals, and the limits of its dtypes.
    RW_ARRAY(rw_dtype) dtypes;
    RW_ARRAY(const char *) words;
    RW_ARRAY(struct rw_goal) goals;
    double nearby[RW_MAX_NEARBY]; // The constants of the specimen that is getting new data.
    int nearby_count;
    bool reads_names; // Of nodes, so some should be named after its words.

    int variable_count, invention_count;
    int judge_calls;
    bool judges_all;         // It has found a difference, which is being shrunk.
    char judges_excuse[256]; // Why it last could not run a graph.
    rw_scope scope;          // For what the pattern computes.
} rw_tester;

typedef struct rw_link {
    int part, port; // The part is -1 for an absent operand.
} rw_link;

typedef struct rw_input {
    const char *name; // NULL for a literal.
    rw_tensor tensor; // Never changed in place. With no dtype, it is yet to be chosen.
    uint32_t hidden_sizes;
    bool hides_rank, constant;
    bool pinned;           // Its data is part of the graph's structure, as a permutation's is.
    const rw_tensor *fill; // What the pattern says of its elements, or NULL.
} rw_input;

// An attribute that the pattern binds. Those with one `variable` must be equal, and one with none
// is spelled out.
typedef struct rw_wish {
    const char *name;
    const void *variable;
} rw_wish;

// A node, or with no op an input.
typedef struct rw_part {
    const rw_op *op;
    const char *name; // Of its node, for a rule that reads names; or NULL.
    rw_link *operands;
    const rw_attr *attrs; // Without the derived ones. Never changed in place.
    int operand_count, capture_count, attr_count;
    int output_count; // The least that it needs.
    const rw_wish *wishes;
    int wish_count;
    bool takes_any_attr; // The pattern has `..`.
    bool is_open;        // Its attributes are yet to be chosen.
    rw_input input;      // Of a node, only `tensor` is set: to its first operand's last type.
} rw_part;

// One side of a comparison that the rule made.
typedef struct rw_comparand {
    double number; // Also a dtype, or the length of the list.
    union {
        int32_t items[2 * RW_MAX_TESTED_RANK];
        char word[40];
    };
} rw_comparand;

typedef struct rw_hint {
    rw_term_kind kind; // RW_TERM_FLOAT for any number, or else DTYPE, STRING or LIST.
    rw_comparand sides[2];
} rw_hint;

typedef struct rw_specimen {
    rw_part *parts; // Each after its operands, except that inputs can be anywhere.
    rw_link *results;
    int part_count, result_count;
    const rw_dialect *dialect;
    const char *target;
    int opset;
    rw_tensor theme;               // The type of an input that nothing else decides.
    const rw_form *const *choices; // The alternatives that it was made from; NULL for an example.
    const rw_hint *hints;          // Some of what the rule compared when it fired on this.
    int choice_count, hint_count;
    bool is_example; // As it was written, so its nodes need not be valid. A copy is not.
} rw_specimen;

#define RW_EACH_PART(part, specimen)                                                               \
    for (rw_part *part = (specimen)->parts; (part) < (specimen)->parts + (specimen)->part_count;   \
         (part)++)
#define RW_EACH_INPUT(each, specimen)                                                              \
    RW_EACH_PART (part_, specimen)                                                                 \
        for (rw_input *each = part_->op ? NULL : &part_->input; each; (each) = NULL)
#define RW_EACH_FORM(part, form)                                                                   \
    for (const rw_form *part = (form)->parts;                                                      \
         (part) && (part) < (form)->parts + (form)->part_count; (part)++)

// A specimen as a graph. Free its arena.
typedef struct rw_instance {
    rw_graph *graph;
    const rw_tensor **arguments; // For its parameters.
    rw_map inputs;               // The rw_input of each input's value.
    rw_map names;                // Of the nodes whose parts have one.
    rw_node **nodes;             // By part, if it was made from a specimen.
} rw_instance;

// ---- tester.c

// Follows a search. What either call puts in the tester's arena may go when it returns.
struct rw_watcher {
    void (*begin)(rw_watcher *self, rw_tester *tester); // Before the examples; may be NULL.
    // The rule has fired on the specimen, and the two sides have agreed.
    void (*fired)(rw_watcher *self, rw_tester *tester, const rw_specimen *specimen);
};

// rw_test_rule, with a watcher.
rw_test_result *rw_test_watched(const rw_context *context, const rw_rule *rule,
                                const rw_test_options *options, rw_watcher *watcher,
                                rw_error *error);

// For a watcher: tries the specimen as it is. If the two sides differ, it becomes the search's
// counterexample, and the result is true.
bool rw_offer_specimen(rw_tester *tester, rw_specimen specimen);

// ---- survey.c

void rw_survey_rule(rw_tester *tester);

// The declaration of the op that a graph of this opset gets, or NULL.
const rw_op *rw_op_in_opset(const rw_tester *tester, const rw_op *op, int opset);
int rw_random_opset(rw_tester *tester);

// ---- coverage.c

// Something that the rule allows, and so that some rewrite should have.
typedef struct rw_goal {
    const rw_form *alternative;
    const rw_op *op;
    const char *attr; // Of that op, at another value than its default.
    int opset;
    bool is_possible; // A specimen has had it together with the rest of the pattern.
    bool is_reached;
} rw_goal;

void rw_add_goal(rw_tester *tester, rw_goal goal);
void rw_note_possible(rw_tester *tester, const rw_specimen *specimen);
void rw_note_reached(rw_tester *tester, const rw_specimen *specimen);

// One step of a random choice among candidates, which favours what has not been reached. Start
// `total` at 0, and take the last candidate for which this is true.
bool rw_prefers(rw_tester *tester, rw_goal candidate, int *total);

const char *rw_unreached_text(rw_tester *tester); // NULL if all was reached.

// ---- random.c

int rw_random(rw_tester *tester, int limit); // From 0 to limit - 1.
int rw_random_between(rw_tester *tester, int low, int high);
bool rw_chance(rw_tester *tester, int percent);
#define RW_PICK(tester, array) ((array)[rw_random(tester, (int)RW_COUNT(array))])

typedef enum rw_regime {
    RW_POSITIVE, // From 0.5 to 2.
    RW_SIGNED,
    RW_NEGATIVE,
    RW_TIED,       // Few small integers, zero among them. Up to here, no float is over 10.
    RW_TINY,       // All of one small scale.
    RW_LARGE,      // All of one scale, up to 1e4.
    RW_OFFSET,     // Close together, far from 0.
    RW_MIXED,      // Each of a scale of its own.
    RW_RISING,     // So the greatest is the last.
    RW_BOUNDARY,   // At and beside the rule's numbers, the constants and the dtypes' limits.
    RW_NON_FINITE, // Also NaN and infinities.
    RW_EXTREME,    // Also the largest and the smallest numbers.
} rw_regime;

// These give the tensor new data.
void rw_draw_data(rw_tester *tester, rw_tensor *tensor, rw_regime regime);
void rw_copy_data(rw_tester *tester, rw_tensor *tensor);

// Takes the data of `from`, repeated or cut to fit, starting `shift` along each axis that is cut.
void rw_refit_data(rw_tester *tester, rw_tensor *tensor, const rw_tensor *from, int shift);

// The number itself, or one just under or over it, or further off.
double rw_number_near(rw_tester *tester, double number, bool is_whole);
double rw_rules_number(rw_tester *tester); // Or 1, if it has none.

rw_dtype rw_random_dtype(rw_tester *tester);
rw_tensor rw_random_type(rw_tester *tester);

// ---- specimen.c

// An empty graph in an arena of its own.
rw_graph *rw_test_graph(rw_tester *tester, const rw_dialect *dialect, int opset);
rw_completer rw_complete_node;
void rw_give_name(rw_node *node, const char *stem);
rw_value *rw_add_input(rw_instance *instance, const rw_input *given);

// With room for one more part and one more result.
rw_specimen rw_specimen_copy(rw_tester *tester, const rw_specimen *specimen);
void rw_part_set_attr(rw_tester *tester, rw_part *part, rw_attr attr);
void rw_part_remove_attr(rw_tester *tester, rw_part *part, const char *name);
const rw_attr *rw_part_attr(const rw_part *part, const char *name); // Or its default, or NULL.

// Takes those of the part's attributes that the op has in this opset.
void rw_part_set_op(rw_tester *tester, rw_part *part, const rw_op *op, int opset);

// Whether it holds axes, sizes or the like.
bool rw_is_structure(const rw_input *input);

// Leaves out the data that is drawn afresh for each trial.
uint64_t rw_specimen_hash(rw_tester *tester, const rw_specimen *specimen);

// What the instance's results need. It borrows from the graph.
rw_specimen rw_specimen_of(rw_tester *tester, const rw_instance *instance);

// ---- assemble.c

// False if the graph is not valid. With `repairs`, it first tries other inputs and attributes for a
// node that is not, and keeps those in the specimen.
bool rw_instantiate(rw_tester *tester, rw_specimen *specimen, bool repairs, rw_instance *instance);

// ---- validity.c

// What the standard forbids or leaves open in this call of an op, beyond what its declaration
// says; or NULL. Data may be missing. Without `is_strict`, only what no runtime accepts counts.
const char *rw_why_invalid(const rw_node *node, const rw_tensor *const *inputs,
                           const rw_tensor *output, bool is_strict);

// Whether the attribute is an int that can only be 0 or 1.
bool rw_is_flag(const rw_op *op, const rw_attr_declaration *declared);

// Whether the list has the name between two spaces.
bool rw_names_have(const char *names, const char *name);

// ---- operands.c and attributes.c

// A node whose operands and attributes are being chosen.
typedef struct rw_draft {
    const rw_specimen *specimen;
    rw_part *node;
    rw_tensor *known;        // The types of its operands, with no dtype where they are still open.
    const rw_tensor *wanted; // What its reader would like it to give, or NULL.
} rw_draft;

// Chooses an operand so that the node may be valid.
void rw_choose_operand(rw_tester *tester, const rw_draft *draft, int index, rw_input *input);

// These fill `axes`, and return their count. The second suits the op; a negative `count` is any.
int rw_shuffled_axes(rw_tester *tester, int rank, int64_t *axes);
int rw_choose_axes(rw_tester *tester, const rw_op *op, const rw_tensor *like, int count,
                   int64_t *axes);

const rw_wish *rw_wish_for(const rw_part *node, const char *name); // Or NULL.

// Gives the declared attribute a value that may suit the operands that are known.
void rw_choose_attr(rw_tester *tester, const rw_draft *draft, const rw_attr_declaration *declared);

// All that an open node needs, and some that the pattern allows.
void rw_choose_attrs(rw_tester *tester, const rw_draft *draft);

// Chooses again, or drops, some of those that a node has which is not valid.
void rw_mend_attrs(rw_tester *tester, const rw_draft *draft);

// ---- invent.c

// A specimen with the pattern's structure, whose inputs are yet to be chosen. False if this try
// leads nowhere.
bool rw_invent(rw_tester *tester, rw_specimen *specimen);

// ---- edit.c. These change a copy of a specimen, which may then need repairs.

// Any part, if there is none of the wanted sort.
int rw_pick_part(rw_tester *tester, const rw_specimen *specimen, bool wants_node);

// Keeps its data as far as it can. Does nothing if the tensor would grow past `limit`.
void rw_retype(rw_tester *tester, rw_input *input, rw_tensor type, int shift, int64_t limit);
rw_tensor rw_with_axis(rw_tensor type, int axis, int64_t size);
rw_tensor rw_without_first_axis(rw_tensor type);

// Everywhere, so that sizes that must agree still do; perhaps in shapes given as data too.
void rw_replace_size(rw_tester *tester, rw_specimen *specimen, int64_t old, int64_t size);

// One axis, or with `everywhere` all of its size. Other axes shrink to make room.
void rw_stretch_axis(rw_tester *tester, rw_specimen *specimen, rw_input *input, int axis,
                     int64_t size, bool everywhere);

// Gives or takes a leading axis of all the inputs of that rank.
void rw_change_rank(rw_tester *tester, rw_specimen *specimen, int rank, bool grows);

// Of the input, and of the others that have its dtype.
void rw_replace_dtype(rw_tester *tester, rw_specimen *specimen, const rw_input *input,
                      rw_dtype dtype);

// Of all elements if `index` is negative. The data then stays as it is.
void rw_set_element(rw_tester *tester, rw_input *input, int64_t index, double number);

// Names one part, perhaps one in focus, so that it fits one of the rule's words, or else none.
void rw_rename_part(rw_tester *tester, rw_specimen *specimen, uint64_t focus);

// Does nothing if an op is not in that opset.
void rw_set_opset(rw_tester *tester, rw_specimen *specimen, int opset);

// ---- vary.c

// Each makes one random change to a copy of a specimen. The second only cuts the data that it has.
void rw_vary(rw_tester *tester, rw_specimen *specimen);
void rw_simplify(rw_tester *tester, rw_specimen *specimen);

void rw_lengthen(rw_tester *tester, rw_specimen *specimen); // One axis.
void rw_redraw(rw_tester *tester, rw_specimen *specimen);
const char *rw_random_target(rw_tester *tester, const rw_dialect *dialect);

// ---- attempt.c

enum { RW_LAST_HINTS = 8, RW_SAMPLED_HINTS = 12 };

// What the matcher did on one specimen.
typedef struct rw_attempt {
    int progress; // Of the furthest check that failed: -1 for none, and INT_MAX for a whole match.
    uint64_t focus;                   // Bit i: that check read part i.
    rw_hint last[RW_LAST_HINTS];      // The comparisons that led up to it, the latest first.
    rw_hint sample[RW_SAMPLED_HINTS]; // Some of all that it made.
    int last_count, sample_count;
    bool met_removed_guard; // Which would have failed.
} rw_attempt;

// An observer that fills in `attempt`. It lies in the instance's arena.
struct rw_observer *rw_observe_attempt(rw_tester *tester, const rw_specimen *specimen,
                                       const rw_instance *instance, rw_attempt *attempt);

// ---- steer.c

// Changes a copy of a specimen so that the check which failed may pass.
void rw_steer(rw_tester *tester, rw_specimen *specimen, const rw_attempt *attempt);

// Moves something that the rule compared to its bound, or to either side of that.
void rw_approach_bound(rw_tester *tester, rw_specimen *specimen);

// ---- trial.c

typedef enum rw_outcome {
    RW_NOT_VALID,
    RW_DID_NOT_FIRE,
    RW_NOT_COMPARED, // It fired, but a side cannot run, or the level promises nothing of this data.
    RW_AGREED,
    RW_DIFFERED,
} rw_outcome;

typedef struct rw_trial {
    rw_outcome outcome;
    const char *rule_name;
    bool fired, pattern_ran;
    bool fired_inside; // On a node that others read.
    bool is_vacuous;   // No result has a finite element.
    bool was_judged;
    rw_attempt attempt;
    char reason[1024];
} rw_trial;

// A target extends itself.
bool rw_target_extends(const rw_tester *tester, const char *name, const char *ancestor);

// The first runs only the clean-up passes. The second adds the rule, and says whether it fired.
void rw_clean_up(rw_tester *tester, rw_graph *graph, const char *target);
bool rw_rewrite_instance(rw_tester *tester, rw_graph *graph, const char *target,
                         struct rw_observer *observer, rw_trial *trial);

rw_trial rw_try_specimen(rw_tester *tester, rw_specimen *specimen, bool repairs);

// Why the rule does not fire on a valid specimen.
const char *rw_explain_miss(rw_tester *tester, rw_specimen *specimen);

// ---- measure.c

// A plain evaluation of a graph, and what happened in it.
typedef struct rw_run {
    rw_tester *tester;
    const rw_graph *graph;
    const rw_tensor *const *arguments;
    rw_tensor *results;
    bool left_the_reals; // Some value was not finite.
    bool left_the_range; // Something overflowed or underflowed.
    bool overflowed;     // Arithmetic made an infinity of finite numbers, and not at a pole.
    bool cast_overflowed;
    bool had_empty_operand;
    RW_ARRAY(rw_tensor) steps; // What floors, comparisons and the like gave, in order.
} rw_run;

// What it makes lies in the graph's arena. An original is held strictly to rw_why_invalid.
bool rw_measure(rw_run *run, bool is_original, rw_error *error);

// Runs the graph again, with random errors as large as the level allows in each op's operands and
// results. How far an element then moves is how far it may be off. Equal turns give equal results.
bool rw_disturb(const rw_run *run, rw_numerics numerics, int turn, rw_tensor *results);

// ---- judge.c

bool rw_wants_judge(rw_tester *tester, const rw_specimen *specimen);

// The results, in the graph's arena; or NULL, with RW_INVALID or RW_UNSUPPORTED.
const rw_tensor *rw_ask_judge(rw_tester *tester, rw_graph *graph, const rw_tensor *const *arguments,
                              rw_error *error);

// ---- agreement.c

// Evaluates both graphs, and sets the outcome and the reason.
void rw_compare_results(rw_tester *tester, const rw_instance *instance, rw_graph *rewritten,
                        bool asks_judge, rw_trial *trial);
bool rw_tensors_close(const rw_tensor *a, const rw_tensor *b);

// ---- likeness.c

// Whether the results are the same expressions, up to rounding and the order of commutative
// operands.
bool rw_graphs_alike(const rw_graph *a, const rw_graph *b);

// ---- print.c

const char *rw_number_text(rw_arena *arena, const rw_tensor *tensor, int64_t index);

// The instance's results as an expression. With a target, as a whole `example` clause.
const char *rw_instance_text(rw_arena *arena, const rw_instance *instance, const char *target);

// ---- examples.c

// Gives the input its data. Returns NULL, or else what is wrong with it.
const char *rw_example_input_of(rw_tester *tester, const rw_example_input *given, rw_input *input);

// That of an example that names none.
const char *rw_usual_target(const rw_rule *rule, const rw_dialect *dialect);

// Makes the example's specimen. Returns NULL, or else how the rule fails the example.
const char *rw_run_example(rw_tester *tester, const rw_example *example, rw_specimen *specimen);

// ---- shrink.c

// A smaller specimen on which the two sides still differ.
rw_specimen rw_shrink(rw_tester *tester, rw_specimen specimen);
