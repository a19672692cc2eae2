// The testing of one rule. A specimen is a small graph with data, in a form that is easy to vary.
// Specimens come from examples and from the pattern; varied ones on which the rule fires are varied
// further.
#pragma once

#include "terms/map.h"
#include "terms/term.h"

#include <rwc/form.h>
#include <rwc/testing.h>

enum { RW_TESTED_OPSET = 21, RW_MAX_TESTED_RANK = 5 };

typedef struct rw_tester {
    const rw_context *context;
    const rw_rule *rule;
    rw_test_options options;
    rw_arena *arena; // Holds the specimens.
    uint64_t random;
    RW_ARRAY(const rw_op *) ops; // All that the pattern names.
    int variable_count, invention_count;
    rw_scope scope; // For what the pattern computes.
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

// A node, or with no op an input.
typedef struct rw_part {
    const rw_op *op;
    rw_link *operands;
    const rw_attr *attrs; // Without the derived ones. Never changed in place.
    int operand_count, capture_count, attr_count;
    int output_count; // The least that it needs.
    rw_input input;
} rw_part;

typedef struct rw_specimen {
    rw_part *parts; // Each after its operands, except that inputs can be anywhere.
    rw_link *results;
    int part_count, result_count;
    const rw_dialect *dialect;
    const char *target;
    rw_tensor theme; // The type of an input that nothing else decides.
} rw_specimen;

// A specimen as a graph. Free its arena.
typedef struct rw_instance {
    rw_graph *graph;
    const rw_tensor **arguments; // For its parameters.
    rw_map inputs;               // The rw_input of each input's value.
} rw_instance;

// ---- random.c

int rw_random(rw_tester *tester, int limit); // From 0 to limit - 1.
int rw_random_between(rw_tester *tester, int low, int high);
bool rw_chance(rw_tester *tester, int percent);
#define RW_PICK(tester, array) ((array)[rw_random(tester, (int)RW_COUNT(array))])

typedef enum rw_regime {
    RW_POSITIVE, // From 0.5 to 2.
    RW_SIGNED,
    RW_TIED,       // Few small integers, zero among them.
    RW_NON_FINITE, // Also NaN and infinities.
    RW_EXTREME,    // Also the largest and the smallest numbers.
} rw_regime;

// These give the tensor new data.
void rw_draw_data(rw_tester *tester, rw_tensor *tensor, rw_regime regime);
void rw_copy_data(rw_tester *tester, rw_tensor *tensor);

// Takes the data of `from`, repeated or cut to fit, starting `shift` along each axis that is cut.
void rw_refit_data(rw_tester *tester, rw_tensor *tensor, const rw_tensor *from, int shift);

rw_dtype rw_random_dtype(rw_tester *tester);
rw_tensor rw_random_type(rw_tester *tester);

// ---- specimen.c

// An empty graph in an arena of its own.
rw_graph *rw_test_graph(rw_tester *tester, const rw_dialect *dialect);
rw_completer rw_complete_node;
void rw_give_name(rw_node *node, const char *stem);
rw_value *rw_add_input(rw_instance *instance, const rw_input *given);

// With room for one more part and one more result.
rw_specimen rw_specimen_copy(rw_tester *tester, const rw_specimen *specimen);
void rw_part_set_attr(rw_tester *tester, rw_part *part, rw_attr attr);

// What the instance's results need. It borrows from the graph.
rw_specimen rw_specimen_of(rw_tester *tester, const rw_instance *instance);

// False if the graph is not valid. With `repairs`, it first tries other inputs and attributes for a
// node that is not, and keeps those in the specimen.
bool rw_instantiate(rw_tester *tester, rw_specimen *specimen, bool repairs, rw_instance *instance);

// ---- operands.c and attributes.c

// Chooses input `index` of the node so that it may be valid. `known` has the types of its other
// operands, with no dtype where they are yet to be chosen.
void rw_choose_operand(rw_tester *tester, const rw_specimen *specimen, const rw_part *node,
                       const rw_tensor *known, int index, rw_input *input);

// Gives the declared attribute a value that may suit a first operand of this rank.
void rw_choose_attr(rw_tester *tester, rw_part *node, const rw_attr_declaration *declared,
                    int rank);

// ---- invent.c

void rw_survey_pattern(rw_tester *tester);

// A specimen with the pattern's structure, whose inputs are yet to be chosen. False if this try
// leads nowhere.
bool rw_invent(rw_tester *tester, rw_specimen *specimen);

// ---- vary.c

// Each makes one random change to a copy of a specimen. The second only cuts the data that it has.
void rw_vary(rw_tester *tester, rw_specimen *specimen);
void rw_simplify(rw_tester *tester, rw_specimen *specimen);

void rw_redraw(rw_tester *tester, rw_specimen *specimen, rw_regime regime);
const char *rw_random_target(rw_tester *tester, const rw_dialect *dialect);

// ---- trial.c

typedef enum rw_outcome {
    RW_NOT_VALID,
    RW_DID_NOT_FIRE,
    RW_NOT_COMPARED, // It fired, but a side cannot run, or overflows.
    RW_AGREED,
    RW_DIFFERED,
} rw_outcome;

typedef struct rw_trial {
    rw_outcome outcome;
    const char *rule_name;
    bool fired, pattern_ran;
    bool fired_inside; // On a node that others read.
    char reason[1024];
} rw_trial;

// A target extends itself.
bool rw_target_extends(const rw_tester *tester, const char *name, const char *ancestor);

// The first runs only the clean-up passes. The second adds the rule, and says whether it fired.
void rw_clean_up(rw_tester *tester, rw_graph *graph, const char *target);
bool rw_rewrite_instance(rw_tester *tester, rw_graph *graph, const char *target, rw_trial *trial);

rw_trial rw_try_specimen(rw_tester *tester, rw_specimen *specimen, bool repairs);

// Why the rule does not fire on a valid specimen.
const char *rw_explain_miss(rw_tester *tester, rw_specimen *specimen);

// ---- agreement.c

// Evaluates both graphs, which it spoils for other uses, and sets the outcome and the reason.
void rw_compare_results(const rw_instance *instance, rw_graph *rewritten, rw_numerics numerics,
                        rw_trial *trial);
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
