// The cases of a rule: each way to choose among its alternatives, ops, dtypes, attributes and the
// outcomes of its tests. A case is a graph whose inputs have unknown shapes. Cases are listed by
// running through the rule again and again, with the next series of choices each time.
//
// Whatever is not understood must allow more: a constraint may be dropped, and a value be unknown.
#pragma once

#include "proving/sexpr.h"
#include "terms/map.h"
#include "terms/term.h"

// An input of the case, or a float attribute that may have any value.
typedef struct rw_leaf {
    rw_dtype dtype;
    rw_value *value; // NULL for an attribute.
    bool is_constant;
} rw_leaf;

typedef enum rw_relation { RW_EQUALS, RW_IS_BELOW, RW_IS_AT_MOST, RW_IS_FINITE } rw_relation;

// Of every element of the leaf.
typedef struct rw_leaf_fact {
    const rw_leaf *leaf;
    rw_relation relation;
    bool is_reversed; // The number is on the left.
    bool holds;
    rw_tensor number;
} rw_leaf_fact;

typedef enum rw_guess_kind {
    RW_KNOWN,     // It is `term`, which may be undecided.
    RW_UNKNOWN,   // It may be anything.
    RW_ELEMENT,   // The number that all elements of `leaf` are.
    RW_LEAST,     // The least of those, or undecided.
    RW_GREATEST,  // Likewise.
    RW_STRETCHED, // The value `term`, broadcast to some shape.
    RW_VIEW_PART, // The links of the chain `term`, or with `is_rest` its later operands.
} rw_guess_kind;

// What an expression gives in one case.
typedef struct rw_guess {
    rw_guess_kind kind;
    rw_term term;
    const rw_leaf *leaf;
    bool is_negated, is_computed, is_rest;
} rw_guess;

// An attribute that may have any value.
typedef struct rw_loose_attr {
    const rw_node *node;
    const char *name;
    const rw_leaf *leaf; // If it is a float.
} rw_loose_attr;

typedef enum rw_subject_kind {
    RW_SUBJECT_VALUE,
    RW_SUBJECT_ABSENT,
    RW_SUBJECT_ATTR,    // `name`, of `owner`.
    RW_SUBJECT_DEFINED, // What `expression` gives, or with none anything.
    RW_SUBJECT_LINKS,   // Of the chain `owner`.
    RW_SUBJECT_REST,    // The last operands of `owner`.
} rw_subject_kind;

// What a part of the pattern describes.
typedef struct rw_subject {
    rw_subject_kind kind;
    struct rw_subject *owner;
    const char *name;
    const rw_sexpr *expression;
    struct rw_subject *same_as; // Or NULL.

    const rw_op *op; // NULL for a leaf.
    const rw_sexpr *ops;
    struct rw_subject **operands;
    int operand_count;
    bool is_view; // It only rearranges its first operand, in a way that is left open.
    bool has_rest, is_constant, takes_any_attr, is_being_made;
    RW_ARRAY(struct rw_subject *) attrs; // Those that the pattern tests.

    bool is_made;
    rw_guess guess;
} rw_subject;

// A guard, or with a subject a test that it equals the expression.
typedef struct rw_case_test {
    rw_subject *subject;
    const rw_sexpr *expression;
} rw_case_test;

typedef struct rw_decision {
    int taken, count;
} rw_decision;

// What lasts from case to case.
typedef struct rw_case_list {
    const rw_context *context;
    rw_arena *arena;
    const rw_sexpr *statements, *rule;
    bool order_matters; // Of the operands of the prelude's commutative ops.
    RW_ARRAY(rw_decision) decisions;
    RW_ARRAY(int) last_opsets; // Of each run of opsets in which the rule's ops stay the same.
    RW_ARRAY(const char *) read_attrs;
    // A case that sets one of these unwinds, and the list must start again.
    bool frees_attrs; // Otherwise only those that the rule reads differ from their defaults.
    bool has_twins;   // Otherwise an op stands for its twins too.
} rw_case_list;

typedef struct rw_case {
    rw_case_list *list;
    rw_arena *arena;
    size_t next_decision;
    rw_scope scope;
    int first_opset; // The module has the last. 0 until one is chosen.
    rw_subject **slots;
    RW_ARRAY(rw_case_test) tests;
    rw_map leaves, subjects; // By value, and by node.
    rw_map views;            // By node: the subject of the pattern's view that it is or repeats.
    rw_map defaulted;        // Nodes with an attribute that is taken to be at its default.
    RW_ARRAY(rw_leaf *) all_leaves;
    RW_ARRAY(rw_loose_attr) loose_attrs;
    RW_ARRAY(rw_leaf_fact) facts;
    int call_depth, steps;
    bool is_dismissed;
} rw_case;

// ---- cases.c

void rw_survey_statement(rw_case_list *list);
const rw_sexpr *rw_stated_function(const rw_case_list *list, const rw_sexpr *call);
bool rw_next_case(rw_case_list *list); // False after the last.

int rw_decide(rw_case *current, int count); // From 0 to count - 1.

// The rule cannot fire in this case. Unwinds.
_Noreturn void rw_dismiss_case(rw_case *current);

// Sets one of the list's flags, and unwinds if it was not set.
void rw_widen_cases(rw_case *current, bool *flag);

// The declaration of `(op ...)` in the case's opset, which this may choose; or NULL.
const rw_op *rw_op_in_case(rw_case *current, const rw_sexpr *op);

// Chooses the pattern's structure, and gives its root.
rw_subject *rw_choose_structure(rw_case *current);

// ---- nodes.c

rw_subject *rw_resolved(rw_subject *of);

// Adds the subject's nodes to the graph. The dtype is chosen unless it is given.
rw_value *rw_make_value(rw_case *current, rw_subject *of, rw_dtype dtype);

// A node that rearranges `below` as the pattern's `view` does its own operand.
rw_value *rw_make_view(rw_case *current, const rw_subject *view, rw_value *below);

const rw_loose_attr *rw_find_loose_attr(const rw_case *current, const rw_node *node,
                                        const char *name);

// ---- guesses.c

// Dismisses the case if it surely fails.
void rw_apply_test(rw_case *current, rw_case_test test);

// Of an expression of the rule. One that `builds` is followed down both arms of an unknown choice.
rw_guess rw_guess_of(rw_case *current, const rw_sexpr *expression, bool builds);

// ---- operators.c

extern const rw_guess rw_unknown;
rw_guess rw_known(rw_term term);

// With `must_hold`, a comparison is assumed to be true, where otherwise that would be chosen.
rw_guess rw_guess_operator(rw_case *current, const char *name, const rw_guess *operands,
                           bool must_hold);
rw_guess rw_guess_builtin(rw_case *current, const char *name, const rw_guess *arguments, int count,
                          bool must_hold);
rw_guess rw_guess_conversion(rw_case *current, rw_guess from, const char *type, int list_depth);
rw_guess rw_guess_attribute(rw_case *current, rw_guess value, const char *name);

// The fact that says which number the leaf's elements are, or NULL.
const rw_leaf_fact *rw_fixing_fact(const rw_case *current, const rw_leaf *leaf);

// The pattern's node that gives this value, if its op is known; or NULL.
const rw_node *rw_matched_node(rw_case *current, rw_guess value);
